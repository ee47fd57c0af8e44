"""Bytes that wait for their socket, because it is slow or they are many.

The sockets take turns, a slice at a time, so that a large frame for a crowd delays nobody else. What waits
is never copied, so the node can count each frame once, however many wait for it, and keep to a limit.
"""

import asyncio
import contextlib
import functools
import itertools
import socket
from collections import deque
from collections.abc import Callable
from typing import cast

from aiohttp.base_protocol import BaseProtocol

MAX_NODE_BYTES = 32 * 2**20
SLICE = 64 * 2**10
_SLICES_AT_ONCE = 16
"""In one round of the event loop."""
_FRAMES_IN_A_SLICE = 256
# About what Python takes to keep a frame, and to keep it for one more socket.
_FRAME_OVERHEAD, _REFERENCE = 160, 8


class Backlogs:
    """Of all the sockets on one event loop."""

    def __init__(self) -> None:
        self.waiting: dict[object, Backlog] = {}
        """By socket. The one that has taken nothing for longest is first."""
        self.size = 0
        self.turns = asyncio.Semaphore(_SLICES_AT_ONCE)
        self._holders: dict[int, int] = {}

    def retain(self, data: bytes) -> None:
        holders = self._holders.get(id(data), 0)
        self._holders[id(data)] = holders + 1
        self.size += _REFERENCE if holders else _REFERENCE + _FRAME_OVERHEAD + len(data)
        while self.size > MAX_NODE_BYTES:
            next(iter(self.waiting.values())).abort()

    def release(self, data: bytes) -> None:
        if others := self._holders.pop(id(data)) - 1:
            self._holders[id(data)] = others
        self.size -= _REFERENCE if others else _REFERENCE + _FRAME_OVERHEAD + len(data)


@functools.lru_cache(maxsize=1)
def backlogs_of(_: asyncio.AbstractEventLoop) -> Backlogs:
    return Backlogs()


class Backlog:
    """One socket's. It is in `Backlogs.waiting` until all is written, or the connection is lost."""

    def __init__(
        self, node: Backlogs, owner: object, transport: asyncio.Transport, raw: socket.socket
    ) -> None:
        self._node, self._owner, self._transport, self._raw = node, owner, transport, raw
        self._frames: deque[bytes] = deque()
        self._written = 0
        """Of the first frame."""
        self.size = 0
        self.when_drained: set[Callable[[], None]] = set()
        node.waiting[owner] = self
        transport.set_write_buffer_limits(0)
        self._task = asyncio.create_task(self._write())
        self._task.add_done_callback(lambda _: self._discard())

    def add(self, data: bytes, written: int = 0) -> None:
        """Only the first frame may have been partly `written`."""
        self._frames.append(data)
        self._written += written
        self.size += len(data) - written
        self._node.retain(data)

    def abort(self) -> None:
        self._transport.abort()
        self._task.cancel()
        self._discard()

    async def _write(self) -> None:
        with contextlib.suppress(ConnectionError):
            while self._frames and not self._transport.is_closing():
                await cast(BaseProtocol, self._transport.get_protocol())._drain_helper()
                async with self._node.turns:
                    if not (self._transport.is_closing() or self._transport.get_write_buffer_size()):
                        self._write_slice()
                    await asyncio.sleep(0)
        self._discard()
        for callback in self.when_drained:
            callback()

    def _write_slice(self) -> None:
        views: list[memoryview] = []
        start, space = self._written, SLICE
        for frame in itertools.islice(self._frames, _FRAMES_IN_A_SLICE):
            views.append(memoryview(frame)[start : start + space])
            start, space = 0, space - len(views[-1])
            if not space:
                break
        try:
            written = self._raw.sendmsg(views)
        except OSError:
            # One byte is enough for the transport to wait until there is space, or to meet the same error.
            self._transport.write(bytes(views[0][: (written := 1)]))
        else:
            self._node.waiting[self._owner] = self._node.waiting.pop(self._owner)
        self.size -= written
        self._written += written
        while self._frames and self._written >= len(self._frames[0]):
            self._written -= len(self._frames[0])
            self._node.release(self._frames.popleft())

    def _discard(self) -> None:
        while self._frames:
            self._node.release(self._frames.pop())
        if self._node.waiting.get(self._owner) is self:
            del self._node.waiting[self._owner]
