"""Random ids, and the tokens that stand for logins."""

import hashlib
import re
import secrets
from dataclasses import dataclass, field

_TOKEN = re.compile(r"([0-9a-f]{20})\.[\w-]{43}", re.ASCII)


def new_id() -> str:
    return secrets.token_hex(10)


def new_secret() -> str:
    return secrets.token_urlsafe(16)


@dataclass(frozen=True, slots=True)
class Token:
    """Well formed, which does not mean valid. It names its user, so that their fence can be read at once."""

    user: str
    login: str
    """A hash of the token, and all that is stored."""
    text: str = field(repr=False)

    @classmethod
    def new(cls, user: str) -> "Token":
        return cls._of(user, f"{user}.{secrets.token_urlsafe(32)}")

    @classmethod
    def parse(cls, text: str) -> "Token | None":
        match = _TOKEN.fullmatch(text)
        return cls._of(match[1], text) if match else None

    @classmethod
    def _of(cls, user: str, text: str) -> "Token":
        return cls(user, hashlib.sha256(text.encode()).hexdigest()[:32], text)
