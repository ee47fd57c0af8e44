"""What a token must say, once its signature is known to be good, and what Matinee takes from it."""

import hashlib
import json
import re
import unicodedata
from typing import Any, NamedTuple

from realtime.access.names import is_reserved
from realtime.config import Config
from realtime.errors import Refusal

Claims = dict[str, Any]

MAX_SKEW_SECONDS = 600
"""Between a token's `iat` and the cluster's clock. Entra ID dates every token 5 minutes back."""
EXPIRY_LEEWAY_SECONDS = 60
MAX_AUTHENTICATION_AGE = 120
"""Seconds from typing the password to the token, for a confirmation. Both are by the provider's clock."""
LOGOUT_EVENT = "http://schemas.openid.net/event/backchannel-logout"
_NAME_LENGTH, _USERNAME_LENGTH, _ID_LENGTH = 64, 40, 255


class Party(NamedTuple):
    """Whom a token is about, as hashes. Either is empty if the token does not name it."""

    subject: str
    session: str


def bad_token(part: str) -> Refusal:
    return Refusal("sso.bad_token", part=part)


def _is_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= _ID_LENGTH and value.isprintable()


def _time(claims: Claims, name: str) -> float:
    value = claims.get(name)
    if not isinstance(value, int | float) or not 0 < value < 2**53:
        raise bad_token(name)
    return value


def _audiences(claims: Claims) -> list[object]:
    return claims["aud"] if isinstance(claims.get("aud"), list) else [claims.get("aud")]


def _check_common(config: Config, claims: Claims, now: float) -> None:
    if claims.get("iss") != config.sso_issuer:
        raise bad_token("iss")
    if config.sso_client_id not in _audiences(claims):
        raise bad_token("aud")
    if claims.get("azp", config.sso_client_id) != config.sso_client_id:
        raise bad_token("azp")
    for name in ("sub", "sid"):
        if claims.get(name) is not None and not _is_id(claims[name]):
            raise bad_token(name)
    if (skew := abs(_time(claims, "iat") - now)) > MAX_SKEW_SECONDS:
        raise Refusal("sso.wrong_clock", minutes=round(skew / 60))
    if "exp" in claims and _time(claims, "exp") + EXPIRY_LEEWAY_SECONDS <= now:
        raise Refusal("sso.token_expired")
    if "nbf" in claims and claims["nbf"] != 0 and _time(claims, "nbf") > now + MAX_SKEW_SECONDS:
        raise bad_token("nbf")


def check_id_token(config: Config, claims: Claims, now: float, nonce: str) -> None:
    _check_common(config, claims, now)
    for name in ("sub", "exp", *(["azp"] if len(_audiences(claims)) > 1 else [])):
        if claims.get(name) is None:
            raise bad_token(name)
    if claims.get("nonce") != nonce:
        raise bad_token("nonce")


def check_logout_token(config: Config, claims: Claims, now: float) -> None:
    """The event, and the lack of a nonce, are what keep an ID token from passing for one."""
    _check_common(config, claims, now)
    events = claims.get("events")
    if not (isinstance(events, dict) and isinstance(events.get(LOGOUT_EVENT), dict)):
        raise bad_token("events")
    if "nonce" in claims:
        raise bad_token("nonce")
    if not _is_id(claims.get("jti")):
        raise bad_token("jti")
    if not (claims.get("sub") or claims.get("sid")):
        raise bad_token("sub")


def require_fresh(claims: Claims, supported: list[str] | None) -> None:
    """Asking for a fresh sign-in proves nothing, since the request passes through the browser.

    If the provider's list of claims lacks `auth_time`, the trip itself is all the proof that there can be.
    """
    if "auth_time" not in claims and supported and "auth_time" not in supported:
        return
    if "auth_time" not in claims or claims["iat"] - _time(claims, "auth_time") > MAX_AUTHENTICATION_AGE:
        raise Refusal("sso.not_fresh")


def hashed(claims: Claims, name: str) -> str:
    if not claims.get(name):
        return ""
    return hashlib.sha256(json.dumps([claims["iss"], name, claims[name]]).encode()).hexdigest()[:32]


def party_of(claims: Claims) -> Party:
    return Party(hashed(claims, "sub"), hashed(claims, "sid"))


def groups_in(claims: Claims, claim: str) -> list[str] | None:
    """None if the claim is missing. A name with dots may also be a path, as in realm_access.roles."""
    value: object = claims
    for step in [claim] if claim in claims else claim.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    if value is None:
        return None
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _first_text(claims: Claims, *names: str) -> str:
    """On one line, and with something to see."""
    for text in (claims[name] for name in names if isinstance(claims.get(name), str)):
        kept = "".join(" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
        if (line := " ".join(kept.split())) and any(char.isprintable() and char != " " for char in line):
            return line
    return ""


def name_in(claims: Claims) -> str:
    """Others will see it, so of an e-mail address it keeps only what comes before the @."""
    name = _first_text(claims, "name", "given_name", "nickname", "preferred_username", "email")
    name = re.sub(r"(?<=\S)@\S+\.\S+$", "", name)[:_NAME_LENGTH].strip()
    return "" if is_reserved(name) else name


def username_for(claims: Claims, user: str) -> str:
    """It ends in the start of a new random id, so nobody can choose one that means someone else."""
    wanted = _first_text(claims, "preferred_username", "email", "name")
    plain = re.sub(r"[^\w@.-]+", "-", wanted).strip("-")[:_USERNAME_LENGTH]
    return f"{plain or 'sso'}#{user[:6]}"
