"""Reads a client's frames, one at a time, so that they take effect in the order sent."""

import asyncio
import itertools
from typing import Any

import orjson
from aiohttp import WSMsgType, web

from realtime.core import limits
from realtime.core.decoding import MOST_BYTES, Count, Fields, Id, convert, parse_object
from realtime.core.errors import Code, Refusal
from realtime.core.execution import open_envelope
from realtime.core.permissions import MEMBER
from realtime.core.resources import Events, find_resource
from realtime.gateway import flooding, frames
from realtime.gateway.callers import identify, require_own_origin
from realtime.gateway.frames import Close
from realtime.gateway.gateway import GATEWAY, Gateway, explain, id_to_echo
from realtime.gateway.pump import Pump
from realtime.gateway.sockets import Socket

# Frames that have already arrived are handed over without a pause, which would starve other sockets.
_FRAMES_PER_TURN = 16
_SECONDS_TO_READ_THE_CLOSE = 1.0


class Unobserve(Fields, frozen=True):
    resource: Id


class Observe(Unobserve, frozen=True):
    version: Count | None = None
    after: Count | None = None
    stream: Id | None = None


async def handle_socket(request: web.Request) -> web.StreamResponse:
    gateway, room = request.app[GATEWAY], request.match_info["room"]
    require_own_origin(request)
    caller = identify(request)
    user = (await gateway.services.authorize(caller, room, MEMBER)).rights.user
    await limits.spend(gateway.services, (limits.NEW_SOCKETS, user))
    flooding.require_room_for_socket(gateway.services, user)
    # Compression would cost each socket many times its memory. All writing, closing included, is `Socket`'s.
    reader = web.WebSocketResponse(
        compress=False, max_msg_size=MOST_BYTES + 1, autoclose=False, autoping=False
    )
    if not reader.can_prepare(request):
        raise Refusal(
            Code.INVALID, "This is not a WebSocket request. A proxy may be dropping the Upgrade header."
        )
    transport = request.transport
    await reader.prepare(request)
    reader.headers.clear()  # They have been sent, and would be kept for as long as the socket.
    if transport is None:
        return reader
    socket = Socket(transport, caller)
    try:
        async with gateway.hub.seat(room, socket) as pump:
            if await _read_frames(gateway, reader, pump, socket, room):
                socket.close(Close.TOO_SLOW, "You sent too many frames. Reconnect, and send fewer.")
                # Hanging up with frames unread resets the connection, which could lose that reason.
                transport.pause_reading()
                await asyncio.sleep(_SECONDS_TO_READ_THE_CLOSE)
    finally:
        socket.finish()
    return reader


async def _read_frames(
    gateway: Gateway, reader: web.WebSocketResponse, pump: Pump, socket: Socket, room: str
) -> bool:
    """Until the client leaves, or floods. Returns whether it flooded."""
    loop, limited = asyncio.get_running_loop(), gateway.services.config.rate_limits
    allowance, patience = flooding.Allowance(flooding.FRAMES), flooding.Allowance(flooding.REFUSED_FRAMES)
    for count in itertools.count(1):
        if count % _FRAMES_PER_TURN == 0:
            await asyncio.sleep(0)
        message = await reader.receive()
        if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY, WSMsgType.PING, WSMsgType.PONG):
            break
        socket.silent_rounds = 0
        units = 1 + len(message.data) // flooding.BYTES_PER_FRAME
        allowed = not limited or allowance.take(loop.time(), units)
        if not allowed and not patience.take(loop.time(), units):
            return True
        if message.type is WSMsgType.PING:
            socket.send(frames.pong(bytes(message.data)))
        elif message.type is not WSMsgType.PONG and socket.close_code is None:
            await _handle_frame(gateway, pump, socket, room, message.data, allowed=allowed)
        del message  # Or an idle socket would keep its last frame, however large.
    return False


async def _handle_frame(
    gateway: Gateway, pump: Pump, socket: Socket, room: str, data: str | bytes, *, allowed: bool
) -> None:
    frame: dict[str, Any] = {}
    try:
        if not isinstance(data, str):
            raise Refusal(Code.INVALID, "Send JSON in text frames, not binary ones.")
        frame = parse_object(data)
        if not allowed:
            raise limits.too_many(flooding.FRAMES.name, 1)
        envelope, fields = open_envelope(frame)
        if envelope.type == "observe":
            wish = convert(fields, Observe)
            resource = find_resource(wish.resource, Code.INVALID)
            cursor = wish.after if isinstance(resource, Events) else wish.version
            await pump.observe(socket, envelope.id, resource, cursor, wish.stream)
        elif envelope.type == "unobserve":
            pump.unobserve(socket, find_resource(convert(fields, Unobserve).resource, Code.INVALID))
            socket.answer(frames.ack_json(envelope.id))
        elif envelope.type == "time":
            convert(fields, Fields)
            now = round(gateway.services.coordinator.now() * 1000, 1)
            socket.answer(frames.ack_json(envelope.id, orjson.dumps({"now": now})))
        else:
            socket.expect_answer()
            socket.answer(await gateway.run_command(socket.caller, room, envelope, fields))
    except Exception as error:
        socket.answer(frames.error_json(explain(error), id_to_echo(frame)))
