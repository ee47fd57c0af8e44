"""One TCP connection: its lines and their limits, TLS, and the `Hello` that admits it."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine
from typing import Protocol, cast

from consistency import Rate
from realtime.engine import limits
from realtime.engine.admission import identify_player
from realtime.engine.engine import Engine, error_frame
from realtime.errors import Code, Refusal
from realtime.transports.http.addresses import client_address
from realtime.transports.http.replies import MAX_UNSENT_IN_KERNEL, limit_unsent
from realtime.transports.syncplay import wire
from realtime.transports.syncplay.certificate import Certificate
from realtime.transports.syncplay.session import Session
from realtime.transports.syncplay.updates import UpdateCodec

CONNECTIONS = Rate("connections from one address", burst=600, every=0.1)
LINES = Rate("lines", burst=600, every=0.02)
BYTES_PER_LINE = 1024
"""A long line counts once more for each of these."""
HELLO_SECONDS = 10.0
SILENCE_SECONDS = 12.5
MAX_HELLO_BYTES = 4096
MAX_BACKLOG = 256 * 2**10
_SET_OR_LIST_COST = 16
"""Either may get a long answer."""
_LINES_BETWEEN_PAUSES = 16
_RETRY_PAUSE = 2.0
"""Before a refusal that the client will retry, which it does at once."""
_CLOSE_GRACE = 2.0


class Server(Protocol):
    engine: Engine
    codec: UpdateCodec
    certificate: Certificate | None
    connections: dict["Connection", None]
    tasks: set[asyncio.Task[None]]


class Connection(asyncio.Protocol):
    def __init__(self, server: Server) -> None:
        self._server = server
        self._config = server.engine.services.config
        self._transport: asyncio.Transport
        self._address = ""
        self._buffer = bytearray()
        self._allowed = limits.LocalBucket(LINES)
        self._session: Session | None = None
        self._deadline = time.monotonic() + HELLO_SECONDS
        self._is_secure = self._is_admitted = self._is_paused = self._is_closed = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._server.connections[self] = None
        self._address = client_address((transport.get_extra_info("peername") or [""])[0], (), ())
        if not limits.take_here(self._server.engine.services, CONNECTIONS, self._address):
            self.abort()
            return
        limit_unsent(transport, MAX_UNSENT_IN_KERNEL)
        self._transport.set_write_buffer_limits(0)  # Or uvloop would write only once a whole room is served.

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_closed = True
        self._server.connections.pop(self, None)
        if self._session:
            self._session.client_left(for_good=False)

    def eof_received(self) -> None:
        """A dropped link ends in silence, so this is a viewer who has closed their player."""
        if self._session:
            self._session.client_left(for_good=True)

    def data_received(self, data: bytes) -> None:
        if self._is_closed:  # It has been told why, and only its leaving is still of interest.
            self._transport.pause_reading()
        else:
            self._buffer += data
            self._read_lines()

    def _read_lines(self) -> None:
        buffer = self._buffer
        for _ in range(_LINES_BETWEEN_PAUSES):
            if self._is_paused or self._is_closed or not buffer:
                return
            limit = wire.MAX_LINE_BYTES if self._is_admitted else MAX_HELLO_BYTES
            if (end := buffer.find(b"\n", 0, limit)) < 0:
                if len(buffer) >= limit:
                    self.hang_up(f"A line may have at most {limit // 1024} KiB.")
                elif not self._spend(1):  # Or a line that comes a byte at a time would be free.
                    self._refuse_flood()
                return
            line = bytes(buffer[:end])
            del buffer[: end + 1]
            self._take(line)
        if not self._is_paused:  # A pause for TLS or for admission must last until that is done.
            self._pause()  # Other connections get a turn.
            asyncio.get_running_loop().call_soon(self._resume)

    def _pause(self) -> None:
        if not (self._is_paused or self._is_closed):
            self._is_paused = True
            self._transport.pause_reading()

    def _resume(self) -> None:
        if not self._is_closed:
            self._is_paused = False
            self._transport.resume_reading()
            self._read_lines()

    def _spend(self, units: int) -> bool:
        return not self._config.rate_limits or self._allowed.take(time.monotonic(), units)

    def _refuse_flood(self) -> None:
        self.hang_up("You sent too many lines.")

    def _take(self, text: bytes) -> None:
        try:
            line = wire.parse(text if text.strip() else b"{}")
        except wire.Malformed:
            self.hang_up("That is not Syncplay's protocol. Browsers use the server's other port.")
            return
        if not self._spend(1 + len(text) // BYTES_PER_LINE + _SET_OR_LIST_COST * bool(line.list or line.set)):
            self._refuse_flood()
        elif line.error:
            self.hang_up()
        elif self._session:
            if line.state:
                self._deadline = time.monotonic() + SILENCE_SECONDS
            self._session.hear(line)
        elif line.tls:
            self._answer_tls()
        elif line.hello:
            self._pause()
            self._deadline = time.monotonic() + limits.MAX_QUEUE_SECONDS + HELLO_SECONDS
            self._start(self._serve(line.hello))
        elif text.strip():
            self.hang_up("Begin with a Hello.")

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._server.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._server.tasks.discard)

    def _answer_tls(self) -> None:
        if (certificate := self._server.certificate) and not self._is_secure:
            self._pause()
            self._start(self._start_tls(certificate))
        else:
            self.write(wire.encode(TLS={"startTLS": "false"}))

    async def _start_tls(self, certificate: Certificate) -> None:
        if self._is_closed:
            return
        if (context := certificate.context()) is None:
            # Told that there is no TLS, Syncplay would go on to send its key in the clear.
            self.hang_up("This server has no certificate yet. Try again soon.")
            return
        self._drop_unread()  # Anyone on the way could have added what came in the clear.
        self.write(wire.encode(TLS={"startTLS": "true"}))
        loop = asyncio.get_running_loop()
        try:
            secure = await loop.start_tls(self._transport, self, context, server_side=True)
        except (OSError, RuntimeError):
            secure = None
        if secure is None:
            self.abort()
            return
        self._transport, self._is_secure, self._is_paused = secure, True, False
        self._read_lines()

    def _drop_unread(self) -> None:
        self._buffer.clear()

    async def _serve(self, hello: wire.Hello) -> None:
        engine, room = self._server.engine, hello.room.name.strip() if hello.room else ""
        try:
            if self._server.certificate and not (self._is_secure or self._config.syncplay_plain_text):
                raise Refusal("player_key.needs_tls")
            caller = await identify_player(engine.services, (hello.password or "").lower(), self._address)
            if not (room.isascii() and room.isalnum()):
                raise Refusal("room.not_found")
            await engine.admit(caller, room, lambda: self._is_closed)
            if not self._is_closed:
                self._session = Session(engine, self._server.codec, self, caller, room)
                await self._session.run()
        except ConnectionResetError:
            pass
        except Exception as error:
            refusal = error_frame(error, {})
            if refusal.retryable or refusal.code is Code.INTERNAL:
                await asyncio.sleep(_RETRY_PAUSE)
            else:
                self.hang_up(_explain(refusal.reason) or refusal.message)
        finally:
            self.hang_up()

    def begin(self) -> None:
        self._is_admitted, self._deadline = True, time.monotonic() + SILENCE_SECONDS
        self._resume()

    def tick(self, now: float) -> None:
        if now > self._deadline:
            self.abort()
        elif self._session:
            self._session.tick()

    def write(self, data: bytes) -> None:
        transport = self._transport
        if data and not (self._is_closed or transport.is_closing()):
            transport.write(data)
            if transport.get_write_buffer_size() > MAX_BACKLOG:
                self.abort()

    def hang_up(self, error: str | None = None) -> None:
        if error:
            self.write(wire.encode(Error={"message": error}))
        if self._is_closed:
            return
        self._is_closed, self._deadline = True, time.monotonic() + _CLOSE_GRACE
        self._drop_unread()
        if self._session:
            self._session.client_left(for_good=False)
        if self._transport.is_closing():
            return
        if not error:
            self._transport.close()
            return
        # The client closes first. Closing with lines unread would reset the connection, and lose the reason.
        self._transport.resume_reading()
        if self._transport.can_write_eof():
            with contextlib.suppress(OSError):
                self._transport.write_eof()

    def abort(self) -> None:
        if self in self._server.connections:
            self._transport.abort()
            self.connection_lost(None)  # During TLS's handshake, the transport would tell nobody.


def _explain(reason: str) -> str | None:
    """In the words of Syncplay's own dialog."""
    if reason == "room.not_found":
        return (
            "This key is not for that room. Copy the room's id from “Open in a desktop player” on its page."
        )
    return Refusal("player_key.ended").message if reason == "login.ended" else None
