"""Checks a token's signature against the provider's published keys."""

import json
from typing import Any

from realtime.features.sso.claims import Claims, bad_token

Jwk = dict[str, Any]

# No `none`, and no HS256, whose key would be the client secret or, worse, a public key.
ALGORITHMS = [
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
    "Ed25519",
]
_MAX_HEADER_BYTES = 16 * 1024
"""Some providers put their certificates in it."""


def verify(token: str, keys: list[Jwk]) -> Claims | None:
    """None if the keys may be out of date: none has the token's `kid`, or it has none and no key fits."""
    # Not at the top, so that a server without single sign-on never loads it.
    from joserfc import jwk, jws
    from joserfc.errors import JoseError

    malformed = (JoseError, ValueError, TypeError, LookupError, AttributeError, RecursionError)
    registry = jws.JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
    registry.max_header_length = _MAX_HEADER_BYTES
    try:
        parsed = jws.extract_compact(token.encode(), registry=registry)
        algorithm, kid = parsed.headers()["alg"], parsed.headers().get("kid")
        claims = json.loads(parsed.payload)
    except malformed:
        raise bad_token("format") from None
    if not isinstance(claims, dict):
        raise bad_token("format")
    if algorithm not in ALGORITHMS:
        raise bad_token("alg")
    candidates = [key for key in keys if kid is None or key.get("kid") == kid]
    for key in candidates:
        try:
            if jws.validate_compact(parsed, jwk.import_key(key), registry=registry):
                return claims
        except malformed:  # Such as a key of another type, or one for encrypting.
            continue
    if candidates and kid is not None:
        raise bad_token("signature")
    return None
