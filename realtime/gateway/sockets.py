"""One client's WebSocket, as something to write to. Writing never waits, so no client can slow another."""

import asyncio
import os
from collections.abc import Iterable

from realtime.core.rights import Login, Rights
from realtime.core.services import Caller
from realtime.gateway import frames
from realtime.gateway.frames import Close

MOST_BACKLOG = 4 * 2**20
"""Bytes waiting for a client that does not read. They are mostly shared with the room's other sockets."""
CLOSE_GRACE = 10.0


class Socket:
    __slots__ = (
        "_abort_timer",
        "_answering",
        "_descriptor",
        "_farewell",
        "_transport",
        "caller",
        "close_code",
        "login",
        "login_id",
        "rights",
        "rights_version",
        "silent_rounds",
        "user",
    )

    def __init__(self, transport: asyncio.Transport, caller: Caller) -> None:
        self._transport = transport
        self._descriptor: int = transport.get_extra_info("socket").fileno()
        self.caller = caller
        self.user = caller.require_token().user
        self.login_id = caller.require_token().login
        # These three are the pump's: set from one snapshot, and trusted only after it checks Access.
        self.login: Login | None = None
        self.rights: Rights | None = None
        self.rights_version = 0
        self.close_code: Close | None = None
        self.silent_rounds = 0
        self._answering = False
        self._farewell = b""
        self._abort_timer: asyncio.TimerHandle | None = None

    def send(self, data: bytes) -> None:
        transport = self._transport
        if self.close_code is not None or transport.is_closing():
            return
        if transport.get_write_buffer_size() > MOST_BACKLOG:
            self.close(Close.TOO_SLOW, "You fell too far behind. Reconnect and resume.")
        else:
            transport.write(data)

    def expect_answer(self) -> None:
        """A command is under way. If it removes its own sender, they get its answer before the close."""
        self._answering = True

    def answer(self, payload: bytes) -> None:
        self._answering = False
        if self.close_code is None:
            self.send(frames.text(payload))
        elif self._farewell:
            self._say_farewell(frames.text(payload))

    def close(self, code: Close, reason: str = "") -> None:
        """Nothing is pushed from this moment on."""
        if self.close_code is not None:
            return
        self.close_code = code
        self._farewell = frames.close(code, reason)
        if not self._answering:
            self._say_farewell(b"")

    def stop_reading(self) -> None:
        self._transport.pause_reading()

    def hang_up(self) -> None:
        """Stop waiting for the client's reply to a close, unless it is still owed an answer."""
        if not self._answering:
            self._transport.abort()

    def finish(self) -> None:
        """Close the connection once its backlog is written, or the grace has passed."""
        self.close(Close.NORMAL)
        if self._abort_timer and (
            self._transport.is_closing() or not self._transport.get_write_buffer_size()
        ):
            self._abort_timer.cancel()
        self._transport.close()

    def _say_farewell(self, last_answer: bytes) -> None:
        farewell, self._farewell = self._farewell, b""
        if not self._transport.is_closing():
            self._transport.write(last_answer + farewell)
        self._abort_timer = asyncio.get_running_loop().call_later(CLOSE_GRACE, self._transport.abort)


def send_to_all(sockets: Iterable[Socket], data: bytes) -> None:
    """Like `send` on each. As the node's hottest loop, it writes to idle sockets past their transports.

    A descriptor is the socket's only until its transport closes, so nothing here may wait. The node speaks
    no TLS, which would have to go through the transport.
    """
    idle, descriptors, size = [], [], len(data)
    for socket in sockets:
        transport = socket._transport
        if socket.close_code is not None or transport.is_closing() or transport.get_write_buffer_size():
            socket.send(data)
        else:
            idle.append(transport)
            descriptors.append(socket._descriptor)
    for place, descriptor in enumerate(descriptors):
        try:
            written = os.write(descriptor, data)
        except OSError:  # The transport meets the same error, and knows what to do about it.
            written = 0
        if written < size:
            idle[place].write(data[written:])
