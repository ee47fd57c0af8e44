"""Puts the request's id, and its room's, on every record that is logged while it is handled."""

import re
import secrets
import time

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from realtime.gateway.gateway import GATEWAY

log = structlog.get_logger(__name__)

HEADER = "X-Request-ID"
_PLAIN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


@web.middleware
async def trace(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A proxy's id is kept, to link the two logs. Nothing is unbound: each request has its own context."""
    request_id = request.headers.get(HEADER, "")
    if not _PLAIN_ID.fullmatch(request_id):
        request_id = secrets.token_hex(8)
    structlog.contextvars.bind_contextvars(request=request_id)
    if _PLAIN_ID.fullmatch(request.match_info.get("room", "")):
        structlog.contextvars.bind_contextvars(room=request.match_info["room"])
    began = time.perf_counter()
    response = await handler(request)
    if not response.prepared:
        response.headers[HEADER] = request_id
    if request.app[GATEWAY].services.config.log_requests:
        # The route's pattern, never the address asked for, which may hold a secret.
        resource = request.match_info.route.resource
        log.info(
            "Answered",
            method=request.method,
            route=resource and resource.canonical,
            status=response.status,
            ms=round((time.perf_counter() - began) * 1000, 1),
        )
    return response
