"""Carries commands, reads of resources and the features' endpoints between HTTP and the engine."""

import asyncio
from typing import Any

import msgspec
from aiohttp import hdrs, web
from cachetools import LRUCache

from consistency import View
from realtime.engine.budgets import Budget
from realtime.engine.decoding import MAX_JSON_BYTES, parse_object
from realtime.engine.endpoints import Call, Chunks, Document, Endpoint, Redirect, Stream, run_endpoint
from realtime.engine.engine import Engine
from realtime.engine.long_requests import SHORT_BYTES, parse_long
from realtime.engine.resources import State, read_resource
from realtime.engine.services import Caller
from realtime.errors import Refusal
from realtime.transports.http.callers import identify, set_cookie
from realtime.transports.http.replies import JSON, SMALL_BYTES, LargeResponse, json_response
from realtime.transports.http.streaming import StreamedResponse, Streams

_MAX_ENCODED_BYTES = 2**23
_STALL_SECONDS = 30.0
BODY = web.RequestKey("body", dict[str, Any])
"""The request's JSON, whose `id` an error carries back."""
HOLDS_LONG_BODY = web.RequestKey("holds_long_body", bool)
"""Its body counts against a memory budget that others share, until the request ends."""


class _LargeReadings(LRUCache[tuple[object, ...], bytes]):
    """By resource, room, stream and version, so that all who read a cached value are sent the same bytes."""

    def __init__(self) -> None:
        super().__init__(_MAX_ENCODED_BYTES, getsizeof=len)


async def _next_chunk(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(_STALL_SECONDS):
            return await request.content.readany()
    except (web.RequestPayloadError, ConnectionError, TimeoutError):
        raise Refusal("body.cut_short") from None


async def _read_body(request: web.Request, max_bytes: int) -> Chunks:
    size = 0
    while max(request.content_length or 0, size) <= max_bytes:
        if not (chunk := await _next_chunk(request)):
            return
        if (size := size + len(chunk)) <= max_bytes:
            yield chunk
    raise Refusal("body.too_large", kib=max_bytes // 1024)


async def _read_object(
    engine: Engine, caller: Caller, request: web.Request, max_bytes: int = MAX_JSON_BYTES
) -> dict[str, Any]:
    """It is read before the caller's token is checked."""
    text, budget = bytearray(), None
    async for chunk in _read_body(request, max_bytes):
        text += chunk
        if budget is None and len(text) > SHORT_BYTES:
            budget = Budget(engine.services, caller, anonymous=True)
            budget.hold_for_task(request.content_length or max_bytes)
            request[HOLDS_LONG_BODY] = True
    body = request[BODY] = {} if budget else parse_object(text or b"{}")
    if budget:
        await parse_long(budget, text, body)
    return body


async def handle_command(engine: Engine, request: web.Request) -> web.Response:
    caller = identify(request)
    frame = await _read_object(engine, caller, request)
    return json_response(await engine.handle_alone(caller, request.match_info["room"], frame))


async def handle_read(engine: Engine, request: web.Request) -> web.StreamResponse:
    services, room = engine.services, request.match_info["room"]
    resource = services.catalog.resource(request.match_info["resource"], if_unknown="resource.not_found")
    caller, stream = identify(request), None
    while stream != services.coordinator.stream:  # A version means nothing under another stream's name.
        stream = services.coordinator.stream
        version, data = await read_resource(services, caller, room, resource)
    large, key = services.local(_LargeReadings), (resource.name, room, stream, version)
    if (body := large.get(key)) is None:
        body = msgspec.json.encode({"version": version, "stream": stream, "data": data})
        if len(body) <= SMALL_BYTES:
            return web.Response(body=body, content_type=JSON)
        if isinstance(resource, State) and isinstance(resource.source, View) and len(body) <= large.maxsize:
            large[key] = body
    return LargeResponse(request, Budget(services, caller), body, JSON, 200)


def _reply(request: web.Request, call: Call, document: Document, status: int) -> web.StreamResponse:
    if len(document.body) > SMALL_BYTES:
        return LargeResponse(request, call.budget(), document.body, document.content_type, status)
    return web.Response(body=document.body, status=status, headers={hdrs.CONTENT_TYPE: document.content_type})


async def handle_endpoint(
    engine: Engine, streams: Streams, endpoint: Endpoint, request: web.Request
) -> web.StreamResponse:
    if endpoint.result is Stream:
        streams.cancel_when_abandoned(request)
    caller = identify(request)
    call = Call(engine.services, caller, request.match_info, caller.token)
    raw, max_bytes = endpoint.body in (None, bytes), endpoint.max_bytes
    body = _read_body(request, max_bytes) if raw else await _read_object(engine, caller, request, max_bytes)
    query = request.query if endpoint.query else {}
    response: web.StreamResponse
    match await run_endpoint(call, endpoint, query, body, request.content_length if endpoint.body else None):
        case Stream() as stream:
            response = StreamedResponse(request, stream, streams)
        case None:
            response = web.Response(status=endpoint.status)
        case Document() as document:
            response = _reply(request, call, document, 200)
        case Redirect(url):
            response = web.Response(status=303, headers={hdrs.LOCATION: url})
        case result:
            response = _reply(request, call, Document(JSON, msgspec.json.encode(result)), endpoint.status)
    if call.browser_token is not caller.token:
        set_cookie(request, response, call.browser_token)
    elif call.renew_cookie:
        set_cookie(request, response, caller.token, renewal=True)
    return response
