"""Keeps a secret result in a receipt, such that only the token that asked for it can read it.

Tokens are stored only as hashes, so the database alone reveals nothing. The pad is SHAKE256 over a fresh salt
and the token. It gives secrecy, not integrity: whoever can write receipts can write logins too.
"""

import hashlib
import secrets

from realtime.core.ids import Token

_SALT_BYTES = 16


def _padded(token: Token, salt: bytes, data: bytes) -> bytes:
    pad = hashlib.shake_256(salt + token.text.encode()).digest(len(data))
    return bytes(left ^ right for left, right in zip(data, pad, strict=True))


def seal(token: Token, secret: bytes) -> bytes:
    salt = secrets.token_bytes(_SALT_BYTES)
    return salt + _padded(token, salt, secret)


def unseal(token: Token, sealed: bytes) -> bytes:
    return _padded(token, sealed[:_SALT_BYTES], sealed[_SALT_BYTES:])
