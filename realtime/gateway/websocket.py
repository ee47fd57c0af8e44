"""Reads a client's frames, one at a time, so that they take effect in the order sent."""

import asyncio
import time
from typing import Any

import orjson
from aiohttp import WebSocketError, WSMessage, WSMsgType, web

from realtime.core import limits
from realtime.core.decoding import MOST_BYTES, Count, Fields, Id, convert, parse_object
from realtime.core.errors import Code, Refusal
from realtime.core.execution import open_envelope
from realtime.core.ids import Token
from realtime.core.lines import in_line
from realtime.core.resources import Events, find_resource
from realtime.core.rights import admit, authenticate
from realtime.core.rights_store import load_actor
from realtime.core.services import Caller, Services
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
    user = await _admit(gateway.services, caller.require_token(), room)
    await limits.spend(gateway.services, (limits.NEW_SOCKETS, user))
    flooding.require_room_for_socket(gateway.services, user)
    reader = _Reader(gateway, room)
    if not reader.can_prepare(request):
        raise Refusal(
            Code.INVALID, "This is not a WebSocket request. A proxy may be dropping the Upgrade header."
        )
    await reader.open(request, caller)
    return reader


async def _admit(services: Services, token: Token, room: str) -> str:
    """Returns the user. It reads past the caches, which would keep two entries that no socket asks for again.

    The line leaves the rest of the pool to those who are already here, when a dead node's crowd arrives.
    """
    coordinator = services.coordinator
    async with in_line(services, "sockets", at_once=4), coordinator.database.connection() as connection:
        login, standing = await load_actor(connection, token, room)
    return admit(authenticate(login, coordinator.now()), standing, room).user


class _Reader(web.WebSocketResponse):
    """It reads in `write_eof`, which aiohttp calls once the handler and the middlewares have returned.

    Reading in the handler would keep all their coroutines for as long as the socket.
    """

    __slots__ = ("_allowance", "_frames_read", "_gateway", "_patience", "_room", "_socket")

    def __init__(self, gateway: Gateway, room: str) -> None:
        # Compression would cost a socket many times its memory. All writing, closing included, is `Socket`'s.
        super().__init__(compress=False, max_msg_size=MOST_BYTES + 1, autoclose=False, autoping=False)
        self._gateway = gateway
        self._room = room
        self._allowance = flooding.Allowance(flooding.FRAMES)
        self._patience = flooding.Allowance(flooding.REFUSED_FRAMES)
        self._frames_read = 0

    async def open(self, request: web.Request, caller: Caller) -> None:
        if request.transport is None:
            raise ConnectionResetError
        self._socket = Socket(request.transport, caller)
        await self.prepare(request)
        self.headers.clear()  # They have been sent, and would be kept for as long as the socket.

    async def write_eof(self) -> None:  # type: ignore[override]
        try:
            pump = await self._gateway.hub.seat(self._room, self._socket)
            while await self._take(pump, await self.receive()):
                pass
        finally:
            self._gateway.hub.unseat(self._room, self._socket)
            self._socket.finish()
        await super().write_eof()

    async def _take(self, pump: Pump, message: WSMessage) -> bool:
        """Returns whether to read on."""
        gateway, socket = self._gateway, self._socket
        if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY, WSMsgType.PING, WSMsgType.PONG):
            if isinstance(message.data, WebSocketError):
                socket.close(Close(message.data.code))  # Only for the record: aiohttp has sent it.
            return False
        socket.silent_rounds = 0
        now, units = time.monotonic(), 1 + len(message.data) // flooding.BYTES_PER_FRAME
        allowed = not gateway.services.config.rate_limits or self._allowance.take(now, units)
        if not allowed and not self._patience.take(now, units):
            socket.close(Close.TOO_SLOW, "You sent too many frames. Reconnect, and send fewer.")
            # Hanging up with frames unread resets the connection, which could lose that reason.
            socket.stop_reading()
            await asyncio.sleep(_SECONDS_TO_READ_THE_CLOSE)
            return False
        if message.type is WSMsgType.PING:
            socket.send(frames.pong(bytes(message.data)))
        elif message.type is not WSMsgType.PONG and socket.close_code is None:
            await _handle_frame(gateway, pump, socket, self._room, message.data, allowed=allowed)
        self._frames_read = (self._frames_read + 1) % _FRAMES_PER_TURN
        if not self._frames_read:
            await asyncio.sleep(0)
        return True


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
