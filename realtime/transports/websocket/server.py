"""Accepts sockets, and reads each one's frames so that they take effect in the order sent.

That means one at a time, and programs written for release 0.1.0 count on answers in that order. A client that
asks for patches is newer: its observes of different resources go to the pump together, and its change of
playback does not wait for their answers.
"""

import asyncio
import time
from typing import Any

from aiohttp import WebSocketError, WSMessage, WSMsgType, web
from prometheus_client import Counter

from consistency import Rate
from realtime.engine import limits
from realtime.engine.audience import Subscriber
from realtime.engine.budgets import Budget
from realtime.engine.commands import Command
from realtime.engine.decoding import MAX_JSON_BYTES, parse_object
from realtime.engine.engine import Engine, error_frame
from realtime.engine.long_requests import SHORT_BYTES, parse_long
from realtime.engine.peers import send
from realtime.errors import Refusal
from realtime.transports.http.callers import identify, require_own_origin
from realtime.transports.websocket.peer import PING, PONG, CloseCode, Socket, framed

HEARTBEAT = 20.0
"""Well inside the 60 s after which proxies usually drop a silent connection."""
FRAMES = Rate("frames", burst=600, every=0.02)
REFUSED_FRAMES = Rate("refused frames", burst=1000, every=0.1)
"""A socket that empties this as well is not listening to its errors, and is closed."""
BYTES_PER_FRAME = 4096
"""A long frame counts once more for each of these."""
MAX_READS_AT_ONCE = 16
_MAX_SILENT_ROUNDS = 3
# Frames that have already arrived are handed over without a pause, which would starve other sockets.
_FRAMES_BETWEEN_PAUSES = 16
_SECONDS_TO_READ_THE_CLOSE = 1.0


class WebSockets:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.silent_rounds: dict[Socket, int] = {}
        """For each open socket, the pings since it last said anything."""
        registry = engine.services.coordinator.registry
        self.closed = Counter(
            "matinee_sockets_closed", "Sockets closed, by code.", ["code"], registry=registry
        )

    async def accept(self, request: web.Request) -> web.StreamResponse:
        require_own_origin(request)
        caller, room = identify(request), request.match_info["room"]
        await self.engine.admit(caller, room, lambda: request.transport is None)
        if request.transport is None:
            raise ConnectionResetError
        socket = Socket(request.transport)
        reader = _Reader(self, socket, Subscriber(caller, room, socket))
        if not reader.can_prepare(request):
            raise Refusal("websocket.no_upgrade")
        await reader.prepare(request)
        reader.headers.clear()  # They have been sent, and would be kept for as long as the socket.
        return reader

    async def ping_all(self) -> None:
        """Also drops those who have not answered for a while. One timer serves all sockets."""
        ping = framed(PING)
        for socket, rounds in self.silent_rounds.items():
            self.silent_rounds[socket] = rounds + 1
            if rounds >= _MAX_SILENT_ROUNDS:
                socket.close_with(CloseCode.TOO_SLOW, "Pings went unanswered. Reconnect and resume.")
            socket.send(ping)


class _Reader(web.WebSocketResponse):
    """It reads in `write_eof`, which aiohttp calls once the handler and the middlewares have returned.

    Reading in the handler would keep all their coroutines for as long as the socket.
    """

    __slots__ = (
        "_allowed",
        "_frames_read",
        "_in_order",
        "_reads",
        "_refused",
        "_server",
        "_socket",
        "_subscriber",
    )

    def __init__(self, server: WebSockets, socket: Socket, subscriber: Subscriber) -> None:
        # Compression would cost a socket many times its memory. All writing, closing included, is `Socket`'s.
        super().__init__(compress=False, max_msg_size=MAX_JSON_BYTES + 1, autoclose=False, autoping=False)
        self._server = server
        self._socket = socket
        self._subscriber = subscriber
        self._allowed = limits.LocalBucket(FRAMES)
        self._refused = limits.LocalBucket(REFUSED_FRAMES)
        self._frames_read = 0
        self._in_order = True
        self._reads: dict[str, asyncio.Task[None]] = {}
        """By resource, the observes that have yet to be answered, and any `time` that is behind them."""

    async def write_eof(self) -> None:  # type: ignore[override]
        server, socket = self._server, self._socket
        server.silent_rounds[socket] = 0
        try:
            await server.engine.attach(self._subscriber)
            while await self._take(await self.receive()):
                pass
        finally:
            for task in self._reads.values():
                task.cancel()
            del server.silent_rounds[socket]
            server.engine.detach(self._subscriber)
            server.closed.labels(int(socket.close_code or CloseCode.NORMAL)).inc()
            socket.finish()
        await super().write_eof()
        self._exception = None  # Its traceback leads back here, and garbage in a cycle is freed rarely.

    async def _take(self, message: WSMessage) -> bool:
        """Returns whether to read on."""
        server, socket = self._server, self._socket
        if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY, WSMsgType.PING, WSMsgType.PONG):
            if isinstance(message.data, WebSocketError):
                socket.close_with(CloseCode(message.data.code))  # Only for the record: aiohttp has sent it.
            return False
        server.silent_rounds[socket] = 0
        now, units = time.monotonic(), 1 + len(message.data) // BYTES_PER_FRAME
        allowed = not server.engine.services.config.rate_limits or self._allowed.take(now, units)
        if not allowed and not self._refused.take(now, units):
            socket.close_with(CloseCode.TOO_SLOW, "You sent too many frames. Reconnect, and send fewer.")
            # Hanging up with frames unread resets the connection, which could lose that reason.
            socket.stop_reading()
            await asyncio.sleep(_SECONDS_TO_READ_THE_CLOSE)
            return False
        if message.type is WSMsgType.PING:
            socket.send(framed(PONG, bytes(message.data)))
        elif message.type is not WSMsgType.PONG and socket.close_code is None:
            await self._handle_frame(message.data, allowed=allowed)
        self._frames_read = (self._frames_read + 1) % _FRAMES_BETWEEN_PAUSES
        if not self._frames_read:
            await asyncio.sleep(0)
        return True

    async def _handle_frame(self, data: str | bytes, *, allowed: bool) -> None:
        frame: dict[str, Any] = {}
        if self._in_order and self._reads:
            await asyncio.wait(self._reads.values())
        try:
            if not isinstance(data, str):
                raise Refusal("websocket.binary")
            if len(data) <= SHORT_BYTES:
                frame = parse_object(data)
            else:
                budget = Budget(self._server.engine.services, self._subscriber.caller)
                await parse_long(budget, data, frame)
            if not allowed:
                raise limits.too_many(FRAMES, 1)
            kind, resource = frame.get("type"), frame.get("resource")
            if kind == "observe" and isinstance(resource, str):
                self._in_order &= frame.get("patches") is not True
                await self._start_read(resource, frame, after=[])
            elif self._reads and kind == "time":  # Clients use its answer to learn that the others have come.
                await self._start_read("", frame, after=list(self._reads.values()))
            else:
                if self._reads and not self._may_pass_reads(kind):
                    await asyncio.wait(self._reads.values())
                if self._socket.close_code is None:
                    self._socket.expect_answer()
                    self._socket.answer(await self._server.engine.handle(self._subscriber, frame))
        except Exception as error:
            self._socket.answer(error_frame(error, frame))

    def _may_pass_reads(self, kind: object) -> bool:
        request = self._server.engine.services.catalog.requests.get(str(kind))
        return isinstance(request, Command) and request.brief and not request.can_wait

    async def _start_read(self, key: str, frame: dict[str, Any], *, after: list[asyncio.Task[None]]) -> None:
        if key in self._reads or len(self._reads) >= MAX_READS_AT_ONCE:
            await asyncio.wait(self._reads.values())
        self._reads[key] = asyncio.create_task(self._read(key, frame, after))

    async def _read(self, key: str, frame: dict[str, Any], after: list[asyncio.Task[None]]) -> None:
        """It changes nothing, so a close need not wait for its answer."""
        try:
            if after:
                await asyncio.wait(after)
            if answer := await self._server.engine.handle(self._subscriber, frame):
                send(self._socket, answer)
        except Exception as error:
            send(self._socket, error_frame(error, frame))
        finally:
            del self._reads[key]
            if not self._reads:
                self._reads.clear()  # An emptied dict would keep its table for as long as the socket.
