"""Talks to the provider: its discovery document and keys, and trading a code for claims."""

import asyncio
import base64
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec
import structlog

from consistency import Rate
from realtime import outbound
from realtime.config import Config
from realtime.engine.limits import LocalBucket
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.sso.attempts import Attempt
from realtime.features.sso.claims import Claims, bad_token, check_id_token, groups_in, name_in
from realtime.features.sso.signatures import Jwk, verify
from realtime.network import is_loopback, is_safe_url

log = structlog.get_logger(__name__)
T = TypeVar("T")

CALLBACK_PATH, LOGOUT_PATH = "/api/sso/callback", "/api/sso/logout"
KEPT_SECONDS = 600.0
"""So also how long a key that the provider has withdrawn is still believed."""
ALIVE_SECONDS = 5.0
"""A browser is sent only to a provider that answered this recently, or it would show an error of its own."""
FAILURE_SECONDS = 1.0
EARLY_FETCHES, EARLY_FETCH_EVERY = 5, 10
"""Of the keys, for tokens that name an unknown one, which anyone can send."""
_BASIC, _POST = "client_secret_basic", "client_secret_post"
GOOGLE = "https://accounts.google.com"
"""It has no `prompt=login`."""


class Metadata(msgspec.Struct, frozen=True):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None
    claims_supported: list[str] | None = None
    backchannel_logout_supported: bool | None = None


class _KeySet(msgspec.Struct, frozen=True):
    keys: list[Jwk]


class _Tokens(msgspec.Struct, frozen=True):
    id_token: str
    access_token: str = ""


class _Error(msgspec.Struct, frozen=True):
    error: str


class Trouble(Refusal):
    """The provider's fault or the operator's. `detail` is for the log and `doctor`, and holds no secret."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason)
        self.detail = detail


def error_name(error: str) -> str:
    """It may come from a stranger's link, so no sentence gets through."""
    return error if re.fullmatch(r"[a-z_]{1,40}", error) else "unknown"


async def _ask(
    url: str, headers: Mapping[str, str] = {}, form: Mapping[str, str] | None = None
) -> outbound.Answer:
    try:
        answer = await outbound.fetch(url, headers, form)
    except outbound.NoAnswer as error:
        raise Trouble("sso.unreachable", f"{url} cannot be read: {error}") from None
    if answer.status >= 500 or answer.status == 429:
        raise Trouble("sso.unreachable", f"{url} answers with status {answer.status}")
    return answer


def _decode(url: str, answer: outbound.Answer, kind: type[T]) -> T:
    if answer.status != 200:
        raise Trouble("sso.misconfigured", f"{url} answers with status {answer.status}")
    try:
        return msgspec.json.decode(answer.body, type=kind)
    except (ValueError, RecursionError):
        raise Trouble("sso.misconfigured", f"{url} does not answer as OpenID Connect requires") from None


class _Cached(Generic[T]):
    """Those who ask at once share one fetch, or its failure."""

    def __init__(self, load: Callable[[], Awaitable[T]]) -> None:
        self._load = load
        self._lock = asyncio.Lock()
        self._value: tuple[float, T] | None = None
        self._failure: tuple[float, Trouble] | None = None

    async def get(self, max_age: float) -> T:
        oldest = time.monotonic() - max_age
        if self._value and self._value[0] >= oldest:
            return self._value[1]
        async with self._lock:
            if self._value and self._value[0] >= oldest:
                return self._value[1]
            if self._failure and time.monotonic() - self._failure[0] < FAILURE_SECONDS:
                raise Trouble(self._failure[1].reason, self._failure[1].detail)
            try:
                value = await self._load()
            except Trouble as trouble:
                self._failure = time.monotonic(), trouble
                log.warning("Single sign-on does not work", cause=trouble.detail)
                raise
            self._value = time.monotonic(), value
            return value

    async def latest(self) -> T:
        """Waits for a fetch that is under way."""
        async with self._lock:
            pass
        return await self.get(KEPT_SECONDS)


class Provider:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._redirect_uri = f"{config.public_url}{CALLBACK_PATH}"
        self._early_fetches = LocalBucket(Rate("fetches of keys", EARLY_FETCHES, EARLY_FETCH_EVERY))
        self._methods = [_BASIC, _POST]
        self.metadata = _Cached(self._discover)
        self.keys = _Cached(self._fetch_keys)

    async def authorization_url(self, attempt: Attempt, *, fresh: bool) -> str:
        url = (await self.metadata.get(ALIVE_SECONDS)).authorization_endpoint
        query = {
            "response_type": "code",
            "client_id": self._config.sso_client_id,
            "redirect_uri": self._redirect_uri,
            "scope": self._config.sso_scopes,
            "state": attempt.state,
            "nonce": attempt.nonce,
            "code_challenge": attempt.challenge,
            "code_challenge_method": "S256",
        }
        if fresh:
            is_google = self._config.sso_issuer == GOOGLE
            query |= {"prompt": "select_account"} if is_google else {"prompt": "login", "max_age": "0"}
        return f"{url}{'&' if '?' in url else '?'}{urlencode(query, quote_via=quote)}"

    async def identify(self, attempt: Attempt, code: str, now: Callable[[], float]) -> tuple[Claims, Claims]:
        """The ID token's claims, checked, and then the same with any more that describe the person."""
        tokens = await self.redeem(code, attempt.verifier)
        claims = await self.verified(tokens.id_token)
        check_id_token(self._config, claims, now(), attempt.nonce)
        config, more = self._config, {}
        uses_groups = config.sso_group or config.sso_admin_group
        if uses_groups and groups_in(claims, config.sso_groups_claim) is None:
            more = await self._userinfo(tokens, claims["sub"])
        elif not name_in(claims):
            with suppress(Trouble):  # They can choose a name themselves.
                more = await self._userinfo(tokens, claims["sub"])
        return claims, more | claims

    async def redeem(self, code: str, verifier: str) -> _Tokens:
        """Discovery does not say which method this client has, and some providers misread a Basic secret."""
        metadata = await self.metadata.get(KEPT_SECONDS)
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": self._redirect_uri,
            "code_verifier": verifier,
        }
        offered = metadata.token_endpoint_auth_methods_supported or []
        for method in [each for each in self._methods if each in offered] or [_BASIC]:
            answer, error = await self._post_as_client(metadata.token_endpoint, form, method), ""
            with suppress(ValueError, RecursionError):
                error = msgspec.json.decode(answer.body, type=_Error).error
            if error == "invalid_grant":
                raise Refusal("sso.code_refused")
            if error in ("invalid_client", "unauthorized_client") or answer.status == 401:
                continue
            if error:
                raise Refusal("sso.provider_error", error=error_name(error))
            self._methods.sort(key=method.__ne__)  # Next time, it is tried first.
            return _decode(metadata.token_endpoint, answer, _Tokens)
        raise Trouble("sso.wrong_secret", "the provider refuses the client id or the client secret")

    async def _post_as_client(self, url: str, form: dict[str, str], method: str) -> outbound.Answer:
        client = {"client_id": self._config.sso_client_id, "client_secret": self._config.sso_client_secret}
        if method == _POST:
            return await _ask(url, {}, form | client)
        pair = ":".join(quote(part, safe="") for part in client.values())
        return await _ask(url, {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}, form)

    async def verified(self, token: str) -> Claims:
        claims = verify(token, await self.keys.get(KEPT_SECONDS))
        if claims is None:
            may_fetch = self._early_fetches.take(time.monotonic())
            claims = verify(token, await self.keys.get(0) if may_fetch else await self.keys.latest())
        if claims is None:
            raise bad_token("signature")
        return claims

    async def _discover(self) -> Metadata:
        issuer = self._config.sso_issuer
        url = f"{issuer.removesuffix('/')}/.well-known/openid-configuration"
        found = _decode(url, await _ask(url), Metadata)
        if found.issuer != issuer:
            raise Trouble("sso.misconfigured", f"its issuer is {found.issuer[:200]!r}, not {issuer!r}")
        is_local = is_loopback(urlsplit(issuer).hostname or "")
        for name in ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint"):
            address = getattr(found, name)
            if address is not None and not is_safe_url(address, loopback_too=is_local):
                raise Trouble("sso.misconfigured", f"its {name} is not an https:// address")
        return found

    async def _fetch_keys(self) -> list[Jwk]:
        url = (await self.metadata.get(KEPT_SECONDS)).jwks_uri
        return _decode(url, await _ask(url), _KeySet).keys

    async def _userinfo(self, tokens: _Tokens, subject: str) -> Claims:
        url = (await self.metadata.get(KEPT_SECONDS)).userinfo_endpoint
        if not (url and tokens.access_token):
            return {}
        found = _decode(url, await _ask(url, {"Authorization": f"Bearer {tokens.access_token}"}), Claims)
        if found.get("sub") != subject:
            raise bad_token("sub")
        return found


class _OnThisNode:
    provider: Provider | None = None


def provider_of(services: Services) -> Provider:
    if not services.config.sso_issuer:
        raise Refusal("sso.off")
    held = services.local(_OnThisNode)
    held.provider = held.provider or Provider(services.config)
    return held.provider
