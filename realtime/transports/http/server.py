"""The routes, what happens around every request, and listening."""

import random
import re
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import cache, partial

import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from prometheus_client import Counter

from realtime.engine.budgets import pace_refusals
from realtime.engine.decoding import check_storable
from realtime.engine.engine import Engine, error_frame
from realtime.engine.services import Services
from realtime.errors import Code, Refusal
from realtime.network import LISTEN_BACKLOG
from realtime.transports.http import handlers, pages
from realtime.transports.http.callers import ENGINE, address_of, path_prefix, require_own_origin
from realtime.transports.http.discarding import Discarding
from realtime.transports.http.idle import IdleConnections
from realtime.transports.http.replies import json_response, wait_for_earlier_replies
from realtime.transports.http.routing import Router
from realtime.transports.http.streaming import Streams

log = structlog.get_logger(__name__)

STATUS = {
    Code.INVALID: 400,
    Code.UNAUTHENTICATED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.CONFLICT: 409,
    Code.FULL: 409,
    Code.TOO_LARGE: 413,
    Code.RATE_LIMITED: 429,
    Code.INTERNAL: 500,
    Code.UNAVAILABLE: 503,
}
_ID_HEADER = "X-Request-ID"
_PLAIN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_MAX_ID_LENGTH = 128
_SHUTDOWN_SECONDS = 10.0
# Longer than the minute for which proxies keep idle connections, so that it is they who close them.
# For browsers, see `idle.py`.
_IDLE_SECONDS = 75.0
# Each upload that waits for the disk holds a few times this much.
_READ_AHEAD_BYTES = 2**15


def _check(request: web.Request) -> None:
    if request.method not in (hdrs.METH_GET, hdrs.METH_HEAD):
        require_own_origin(request)
    if values := request.match_info.values():
        check_storable("".join(values))
        if max(map(len, values)) > _MAX_ID_LENGTH:
            raise web.HTTPNotFound


def _refuse(request: web.Request, error: Exception) -> web.Response:
    status, headers = 0, {}
    match error:
        case web.HTTPMethodNotAllowed():
            allowed = ", ".join(sorted(error.allowed_methods))
            status, headers = error.status, {hdrs.ALLOW: allowed}
            error = Refusal("http.method", methods=allowed)
        case web.HTTPRequestRangeNotSatisfiable():
            status, headers = error.status, {hdrs.CONTENT_RANGE: error.headers[hdrs.CONTENT_RANGE]}
            error = Refusal("http.range")
        case web.HTTPNotFound():
            error = Refusal("http.no_route")
        case ConnectionError():
            error = Refusal("http.closed")
    frame = error_frame(error, request.get(handlers.BODY, {}))
    response = json_response(frame, status or STATUS[frame.code])
    response.headers.update(headers)
    if frame.retryable:
        response.headers[hdrs.RETRY_AFTER] = str(frame.params.get("seconds", 1))
    return response


def _bind_log_context(request: web.Request) -> str:
    """A proxy's id is kept, to link the two logs. Nothing is unbound: each request has its own context."""
    request_id, room = request.headers.get(_ID_HEADER), request.match_info.get("room", "")
    if not (request_id and _PLAIN_ID.fullmatch(request_id)):
        request_id = f"{random.getrandbits(64):016x}"
    if _PLAIN_ID.fullmatch(room):
        structlog.contextvars.bind_contextvars(request=request_id, room=room)
    else:
        structlog.contextvars.bind_contextvars(request=request_id)
    return request_id


class _Around:
    """What happens before and after every handler."""

    def __init__(self, services: Services, discarding: Discarding) -> None:
        self._services, self._config = services, services.config
        self._idle = IdleConnections()
        self._discarding = discarding
        registry = services.coordinator.registry
        replies = Counter("matinee_http_requests", "HTTP replies, by status.", ["status"], registry=registry)
        self._replies = cache(replies.labels)

    def wrap(self, handler: Handler) -> Handler:
        return partial(self._handle, handler)

    async def _handle(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        request_id, began = _bind_log_context(request), time.perf_counter()
        self._idle.note(request)
        try:
            _check(request)
            if (transport := request.transport) and transport.get_write_buffer_size():
                await wait_for_earlier_replies(request, transport)
            response = await handler(request)
        except Exception as error:
            response = _refuse(request, error)
            if response.status == STATUS[Code.RATE_LIMITED]:
                may_wait = handlers.HOLDS_LONG_BODY not in request
                await pace_refusals(self._services, address_of(request, self._config), may_wait=may_wait)
        self._replies(response.status).inc()
        if not response.prepared:
            headers = response.headers
            for name, value in pages.DATA_HEADERS.items():
                headers.setdefault(name, value)
            headers[_ID_HEADER] = request_id
        if self._config.log_requests:
            # The route's pattern, never the address asked for, which may hold a secret.
            resource = request.match_info.route.resource
            log.info(
                "Answered",
                method=request.method,
                route=resource and resource.canonical,
                status=response.status,
                ms=round((time.perf_counter() - began) * 1000, 1),
            )
        if response.status >= 400 and not request.content.is_eof():
            await self._discarding.answer_and_discard(request, response)
        return response


async def _alive(request: web.Request) -> web.Response:
    return json_response({"status": "alive"})


async def _ready(request: web.Request) -> web.Response:
    engine = request.app[ENGINE]
    if engine.closing:
        raise Refusal("node.stopping")
    if not engine.services.coordinator.ready:
        raise Refusal("node.not_ready")
    return json_response({"status": "ready"})


def make_app(engine: Engine, upgrades: Mapping[str, Handler]) -> web.Application:
    """`upgrades` are the paths at which another transport takes the connection over."""
    services, streams, discarding = engine.services, Streams(), Discarding()
    handle_endpoint = partial(handlers.handle_endpoint, engine, streams)
    routes: list[tuple[str, str, Handler]] = [
        ("GET", "/", pages.handle_page),
        ("GET", "/r/{room}", pages.handle_page),
        ("GET", "/assets/{name}", pages.handle_asset),
        ("GET", "/third-party-notices.txt", pages.handle_notices),
        ("GET", "/healthz", _alive),
        ("GET", "/readyz", _ready),
        *((e.method, e.path, partial(handle_endpoint, e)) for e in services.catalog.endpoints),
        *(("GET", path, handler) for path, handler in upgrades.items()),
        ("POST", "/api/rooms/{room}/commands", partial(handlers.handle_command, engine)),
        ("GET", "/api/rooms/{room}/{resource}", partial(handlers.handle_read, engine)),
    ]
    app, router = web.Application(), Router(_Around(services, discarding).wrap)
    app[ENGINE], app._router = engine, router
    app.on_shutdown.extend([streams.stop, discarding.stop])
    # A proxy may strip the public URL's path or keep it, so everything answers in both places.
    prefix = path_prefix(services.config)
    for mount in {prefix: None, "": None}:
        for method, path, handler in routes:
            router.add(method, mount + path, handler)
    if prefix:
        router.add("GET", prefix, pages.handle_page)
    return app


async def listen(
    stack: AsyncExitStack, app: web.Application, host: str, port: int, *, shared: bool = False
) -> int:
    # No access log: addresses may hold secrets.
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=_SHUTDOWN_SECONDS,
        keepalive_timeout=_IDLE_SECONDS,
        read_bufsize=_READ_AHEAD_BYTES,
    )
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, host, port, backlog=LISTEN_BACKLOG, reuse_port=shared).start()
    return int(runner.addresses[0][1])
