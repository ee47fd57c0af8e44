"""Replies that are whole in memory. A client that leaves one unread costs little, and not for long."""

import asyncio
import contextlib
import socket

import msgspec
from aiohttp import hdrs, web

from realtime.engine.budgets import Budget
from realtime.errors import Refusal

JSON = "application/json"
SMALL_BYTES = 2**14
"""The limit on requests is enough for replies up to this size."""
STALL_SECONDS = 30.0
_SLICE_BYTES = 2**16
_UNCOUNTED_SECONDS = 5.0
MAX_UNSENT_IN_KERNEL = 2 * _SLICE_BYTES
"""Left alone, the kernel takes megabytes for each client that does not read."""


def limit_unsent(transport: asyncio.BaseTransport | None, size: int) -> None:
    """0 lifts the limit."""
    if transport and not transport.is_closing():
        with contextlib.suppress(OSError):  # Not every socket is TCP.
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, size)


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type=JSON)


async def write_in_slices(request: web.Request, data: bytes, stall: float) -> None:
    """The transport never has more than a slice or two. Raises `TimeoutError` if one is not taken."""
    view = memoryview(data)
    for start in range(0, len(data), _SLICE_BYTES):
        await request.writer.write(view[start : start + _SLICE_BYTES], drain=False)  # type: ignore[call-arg]
        if request.protocol.writing_paused:
            async with asyncio.timeout(stall):
                await request.writer.drain()


async def wait_for_earlier_replies(request: web.Request, transport: asyncio.Transport) -> None:
    """For a client that asks again without reading, so that small replies do not pile up either."""
    transport.set_write_buffer_limits(0)
    try:
        async with asyncio.timeout(STALL_SECONDS):
            await request.writer.drain()
    except TimeoutError:
        break_off(request)
    if transport.is_closing():
        raise ConnectionResetError
    transport.set_write_buffer_limits(_SLICE_BYTES)


def break_off(request: web.Request) -> None:
    """Once the status has been sent, only a broken connection can say that the reply is not whole."""
    if transport := request.transport:
        transport.abort()


class LargeResponse(web.StreamResponse):
    """It is paid for, and counted as held until it has gone. Only a read is refused: a write has happened."""

    def __init__(
        self, request: web.Request, budget: Budget, body: bytes, content_type: str, status: int
    ) -> None:
        super().__init__(status=status, headers={hdrs.CONTENT_TYPE: content_type})
        self.content_length = len(body)
        self._request, self._content = request, b"" if request.method == hdrs.METH_HEAD else body
        self._max_seconds: float | None = None
        try:
            budget.check()
            self._content = budget.hold_reply(self._content)
        except Refusal:
            if request.method in (hdrs.METH_GET, hdrs.METH_HEAD):
                raise
            self._max_seconds = _UNCOUNTED_SECONDS
        budget.charge(len(body))

    async def write_eof(self, data: bytes = b"") -> None:
        content, self._content = self._content, b""  # An idle connection keeps its last response.
        limit_unsent(self._request.transport, MAX_UNSENT_IN_KERNEL)
        try:
            async with asyncio.timeout(self._max_seconds):
                await write_in_slices(self._request, content, STALL_SECONDS)
        except TimeoutError:
            break_off(self._request)
        else:
            limit_unsent(self._request.transport, 0)  # A film may follow, which is sent in far larger pieces.
            await super().write_eof(data)
