"""The routes, and what happens around every request."""

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from realtime.core.decoding import check_storable
from realtime.core.endpoints import ENDPOINTS
from realtime.core.errors import Code, Refusal
from realtime.gateway import api, frames, pages
from realtime.gateway.callers import path_prefix, require_own_origin
from realtime.gateway.gateway import GATEWAY, Gateway, explain
from realtime.gateway.policy import SECURITY_HEADERS
from realtime.gateway.tracing import trace
from realtime.gateway.websocket import handle_socket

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
_LONGEST_ID = 128


def _check(request: web.Request) -> None:
    if request.method not in (hdrs.METH_GET, hdrs.METH_HEAD):
        require_own_origin(request)
    for value in request.match_info.values():
        check_storable(value)
        if len(value) > _LONGEST_ID:
            raise web.HTTPNotFound


def _refuse(request: web.Request, error: Exception) -> web.Response:
    if isinstance(error, web.HTTPMethodNotAllowed):
        allowed = ", ".join(sorted(error.allowed_methods))
        response = api.json_response(
            frames.error_json(Refusal(Code.INVALID, f"This address takes {allowed}.")), 405
        )
        response.headers[hdrs.ALLOW] = allowed
        return response
    if isinstance(error, web.HTTPNotFound):
        error = Refusal(Code.NOT_FOUND, "There is nothing at this address. Check the link.")
    elif isinstance(error, ConnectionError):
        error = Refusal(Code.INVALID, "The connection was closed before the reply.")
    refusal = explain(error)
    response = api.json_response(
        frames.error_json(refusal, request.get(api.REQUEST_ID)), STATUS[refusal.code]
    )
    if refusal.retryable:
        response.headers[hdrs.RETRY_AFTER] = str(refusal.retry_after)
    return response


@web.middleware
async def _around(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        _check(request)
        response = await handler(request)
    except Exception as error:
        response = _refuse(request, error)
    request.app[GATEWAY].metrics.requests.labels(response.status).inc()
    if not response.prepared:
        response.headers.update(SECURITY_HEADERS)
        response.headers.setdefault(hdrs.CACHE_CONTROL, "no-store")
    return response


async def _alive(request: web.Request) -> web.Response:
    return api.json_response(b'{"status":"alive"}')


async def _ready(request: web.Request) -> web.Response:
    gateway = request.app[GATEWAY]
    if gateway.hub.closing:
        raise Refusal(Code.UNAVAILABLE, "This node is shutting down.")
    if not gateway.services.coordinator.ready:
        raise Refusal(Code.UNAVAILABLE, "This node cannot reach PostgreSQL.")
    return api.json_response(b'{"status":"ready"}')


def make_app(gateway: Gateway) -> web.Application:
    routes: list[tuple[str, str, Handler]] = [
        ("GET", "/", pages.handle_page),
        ("GET", "/r/{room}", pages.handle_page),
        ("GET", "/assets/{name}", pages.handle_asset),
        ("GET", "/healthz", _alive),
        ("GET", "/readyz", _ready),
        *((endpoint.method, endpoint.path, api.handler_for(endpoint)) for endpoint in ENDPOINTS),
        ("GET", "/api/rooms/{room}/ws", handle_socket),
        ("POST", "/api/rooms/{room}/commands", api.handle_command),
        ("GET", "/api/rooms/{room}/{resource}", api.handle_read),
    ]
    app = web.Application(middlewares=[trace, _around])
    app[GATEWAY] = gateway
    # A proxy may strip the public URL's path or keep it, so everything answers in both places.
    prefix = path_prefix(gateway.services.config)
    for mount in {prefix: None, "": None}:
        app.add_routes(web.route(method, mount + path, handler) for method, path, handler in routes)
    if prefix:
        app.router.add_get(prefix, pages.handle_page)
    return app
