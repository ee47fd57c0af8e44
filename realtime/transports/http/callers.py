"""Who sent a request and from where: tokens, the cookie, and the Origin check."""

import functools
import re
import sys
from urllib.parse import urlsplit

import structlog
from aiohttp import hdrs, web
from aiohttp._cookie_helpers import parse_cookie_header

from consistency import Rate
from realtime.access.tokens import Token
from realtime.config import Config
from realtime.engine import limits
from realtime.engine.engine import Engine
from realtime.engine.services import Caller
from realtime.errors import Refusal
from realtime.network import is_loopback
from realtime.transports.http.addresses import client_address, is_proxy

log = structlog.get_logger()

COOKIE = "matinee"
# The same token, but never renewed, and believed first. A renewal whose reply arrives after a later sign-in
# overwrites only the other cookie, and so cannot undo that sign-in.
_SIGN_IN_COOKIE = "matinee_sign_in"
_COOKIE_SECONDS = 400 * 24 * 3600  # The most that browsers allow.
_PROXY_HEADERS = ("x-forwarded-", "forwarded", "x-real-ip", "via")
_LOCAL_HOST = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])(?::[0-9]+)?", re.IGNORECASE)
ENGINE = web.AppKey("engine", Engine)
REQUESTS = Rate("requests", burst=1000, every=0.01)


def path_prefix(config: Config) -> str:
    return urlsplit(config.public_url or "").path.rstrip("/")


def _origin_of(url: str) -> str:
    parts = urlsplit(url.lower())
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def _is_own(request: web.Request, origin: str) -> bool:
    public_url = request.app[ENGINE].services.config.public_url
    if public_url:
        # With a known address, another scheme on the same host is a stranger.
        public = _origin_of(public_url)
        if origin.partition("://")[2] == public.partition("://")[2]:
            return origin == public
    return origin in (f"http://{request.host.lower()}", f"https://{request.host.lower()}")


def require_own_origin(request: web.Request) -> None:
    """Browsers name the page behind every write and socket. Scripts name none, and have no cookie."""
    origin = request.headers.get(hdrs.ORIGIN)
    if origin is not None and not _is_own(request, origin):
        raise Refusal("http.cross_site")


def is_from_this_machine(request: web.Request) -> bool:
    """Proxies and tunnels also connect from loopback, but add a header or pass another host's name on."""
    proxied = any(name.lower().startswith(_PROXY_HEADERS) for name in request.headers)
    return not proxied and is_loopback(request.remote or "") and bool(_LOCAL_HOST.fullmatch(request.host))


def _scheme(request: web.Request, config: Config) -> str:
    secure = request.headers.get(hdrs.X_FORWARDED_PROTO) == "https"
    # A node speaks no TLS itself.
    return "https" if secure and is_proxy(request.remote or "", config.trusted_proxies) else "http"


@functools.cache
def _warn_of_unnamed_proxy() -> None:
    log.warning(
        "Requests carry X-Forwarded-For, which is ignored, so everyone behind that proxy shares one address's"
        " rate limits. If the proxy is yours, name it with --trusted-proxies."
    )


def address_of(request: web.Request, config: Config) -> str:
    forwarded_for = request.headers.getall(hdrs.X_FORWARDED_FOR, ())
    if forwarded_for and config.rate_limits and not config.trusted_proxies:
        _warn_of_unnamed_proxy()
    return client_address(request.remote or "", forwarded_for, config.trusted_proxies)


def base_url(request: web.Request, config: Config) -> str:
    if public_url := config.public_url:
        return public_url.rstrip("/")
    # Behind a proxy that ends TLS, the browser knows the scheme best.
    origin = request.headers.get(hdrs.ORIGIN)
    base = origin if origin and _is_own(request, origin) else f"{_scheme(request, config)}://{request.host}"
    if not (base.isascii() and base.isprintable()):
        raise Refusal("http.bad_host")
    return sys.intern(base)  # Every socket keeps it.


def _bearer(authorization: str) -> str | None:
    scheme, _, text = authorization.partition(" ")
    # Any other scheme is meant for a proxy in front, such as one that asks for a site password.
    return text.strip() if scheme.lower() == "bearer" else None


@functools.lru_cache(maxsize=1024)
def _token(authorization: str, cookie: str) -> Token | None:
    """Parsing cookies costs as much as the check of rights, and a client sends the same ones each time."""
    if (text := _bearer(authorization)) is None:
        cookies = {name: morsel.value for name, morsel in parse_cookie_header(cookie)}
        text = cookies.get(_SIGN_IN_COOKIE) or cookies.get(COOKIE, "")
    return Token.parse(text)


def identify(request: web.Request) -> Caller:
    """Call it once for a request, which it counts against the caller's limit."""
    services, headers = request.app[ENGINE].services, request.headers
    link = request.match_info.get("link")  # A desktop player can send neither a header nor a cookie.
    token = Token.parse_link(link) if link else None
    token = token or _token(headers.get(hdrs.AUTHORIZATION, ""), headers.get(hdrs.COOKIE, ""))
    # It need not be authenticated first, since only the token's holder can name its bucket.
    if token:
        limits.spend_here(services, REQUESTS, token.login)
    return Caller(token, base_url(request, services.config), address_of(request, services.config))


def set_cookie(
    request: web.Request, response: web.StreamResponse, token: Token | None, *, renewal: bool = False
) -> None:
    if _bearer(request.headers.get(hdrs.AUTHORIZATION, "")) is not None:
        return
    config = request.app[ENGINE].services.config
    for name in [COOKIE] if renewal else [COOKIE, _SIGN_IN_COOKIE]:
        response.set_cookie(
            name,
            token.text if token else "",
            max_age=_COOKIE_SECONDS if token else 0,
            path=path_prefix(config) or "/",
            secure=base_url(request, config).startswith("https:"),
            httponly=True,
            samesite="Lax",
        )
