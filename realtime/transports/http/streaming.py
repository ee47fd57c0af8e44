"""Sends a `Stream`. Files go by sendfile, and only threads wait for a disk, so films don't delay a pause."""

import asyncio
import errno
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from typing import Any

from aiohttp import hdrs, web

from realtime.engine.endpoints import FilePart, Stream
from realtime.engine.engine import error_frame
from realtime.transports.http.replies import break_off, write_in_slices

MAX_STALL_SECONDS = 300.0
"""A paused player reads nothing. It asks for the rest again once it goes on."""
_WATCH_SECONDS = 0.25
_BUSY_SECONDS = _REST_SECONDS = 0.001
_THREADS = ThreadPoolExecutor(16, thread_name_prefix="sendfile")


class Streams:
    """What a node's streams share."""

    def __init__(self) -> None:
        self._requests: dict[asyncio.Task[Any], web.Request] = {}
        self._watching = self._stopping = False
        self._turn = asyncio.Lock()
        self._busy_seconds = 0.0

    def cancel_when_abandoned(self, request: web.Request) -> None:
        """A stream may wait or run for long, and is of no use once its client or this node is going."""
        task = asyncio.current_task()
        assert task is not None
        self._requests[task] = request
        task.add_done_callback(self._requests.pop)
        if not self._watching:
            self._watch_later()

    async def stop(self, _app: web.Application) -> None:
        self._stopping = True

    def _watch(self) -> None:
        for task, request in self._requests.items():
            if (self._stopping or request.transport is None) and not task.cancelling():
                task.cancel()
        self._watch_later()

    def _watch_later(self) -> None:
        self._watching = bool(self._requests)
        if self._watching:
            asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._watch)

    async def send_on_loop(self, request: web.Request, file: int, start: int, stop: int) -> int:
        """All streams rest after each millisecond of this. A command takes many passes of the loop."""
        if self._busy_seconds >= _BUSY_SECONDS or self._turn.locked():
            async with self._turn:
                if self._busy_seconds >= _BUSY_SECONDS:
                    await asyncio.sleep(_REST_SECONDS)
                    self._busy_seconds = 0.0
        began = time.perf_counter()
        count = _sendfile(_socket(request), file, start, stop)
        self._busy_seconds += time.perf_counter() - began
        return count


class StreamedResponse(web.StreamResponse):
    """It writes in `write_eof`, which aiohttp calls once the server has added its headers."""

    def __init__(self, request: web.Request, stream: Stream, streams: Streams) -> None:
        super().__init__(
            headers={
                hdrs.CONTENT_TYPE: stream.content_type,
                hdrs.CACHE_CONTROL: f"private, max-age={stream.max_age}"
                if stream.max_age
                else "private, no-store",
                # Or nginx would fetch up to 1 GiB ahead of a reader, who keeps it after their removal.
                "X-Accel-Buffering": "no",
            }
        )
        start, stop = 0, stream.size
        if (size := stream.size) is not None:
            self.headers[hdrs.ACCEPT_RANGES] = "bytes"
            if wanted := _range_asked(request):
                start, stop, _ = wanted.indices(size)
                if start >= stop:
                    raise web.HTTPRequestRangeNotSatisfiable(headers={hdrs.CONTENT_RANGE: f"bytes */{size}"})
                self.set_status(206)
                self.headers[hdrs.CONTENT_RANGE] = f"bytes {start}-{stop - 1}/{size}"
            self.content_length = (stop or 0) - start
        self._request, self._streams, self._chunks = request, streams, stream.read(start, stop)

    async def write_eof(self, data: bytes = b"") -> None:
        try:
            async with aclosing(self._chunks) as chunks:
                if self._request.method != hdrs.METH_HEAD:
                    async for chunk in chunks:
                        if isinstance(chunk, bytes):
                            await write_in_slices(self._request, chunk, MAX_STALL_SECONDS)
                        else:
                            await self._send(chunk)
        except Exception as error:
            if not isinstance(error, ConnectionError | TimeoutError):
                error_frame(error, {})  # Logs it, if it is a bug.
            break_off(self._request)
        else:
            await super().write_eof(data)

    async def _send(self, part: FilePart) -> None:
        """It writes past the transport, which needs a known length, and a node that speaks no TLS."""
        assert self.content_length is not None
        request, loop, pause = self._request, asyncio.get_running_loop(), 0.0
        while (transport := request.transport) and transport.get_write_buffer_size():
            await asyncio.sleep(pause)
            pause = min(pause * 2 + 0.0001, _WATCH_SECONDS)
        file, offset, stop = part.file.fileno(), part.offset, part.offset + part.length
        in_memory = _is_in_memory(file, offset, stop)
        while True:
            if in_memory:  # This costs the event loop less than calling a thread would.
                offset += await self._streams.send_on_loop(request, file, offset, stop)
            else:
                # Shielded, since a call that never ran would not close its descriptors.
                copies = os.dup(_socket(request)), os.dup(file)
                sending = loop.run_in_executor(_THREADS, _send_and_close, *copies, offset, stop)
                sending.add_done_callback(asyncio.Future.exception)  # Nobody may be waiting by then.
                offset += await asyncio.shield(sending)
            if offset == stop:
                return
            await _wait_until_writable(request)


def _socket(request: web.Request) -> int:
    """Copy it before a wait: once the transport has closed it, the number is another client's."""
    if (transport := request.transport) is None or transport.is_closing():
        raise ConnectionResetError
    return int(transport.get_extra_info("socket").fileno())


async def _wait_until_writable(request: web.Request) -> None:
    loop, writable, descriptor = asyncio.get_running_loop(), asyncio.Event(), os.dup(_socket(request))
    try:
        loop.add_writer(descriptor, writable.set)
        async with asyncio.timeout(MAX_STALL_SECONDS):
            await writable.wait()
    finally:
        loop.remove_writer(descriptor)
        os.close(descriptor)


def _is_in_memory(file: int, start: int, stop: int) -> bool:
    """Judged by the two ends. A network's file system refuses the question, and other systems lack it."""
    if sys.platform != "linux":
        return False
    try:
        byte = [bytearray(1)]
        return bool(
            os.preadv(file, byte, start, os.RWF_NOWAIT) and os.preadv(file, byte, stop - 1, os.RWF_NOWAIT)
        )
    except OSError:
        return False


def _sendfile(socket: int, file: int, start: int, stop: int) -> int:
    """Returns how much the socket took."""
    try:
        if count := os.sendfile(socket, file, start, stop - start):
            return count
    except BlockingIOError:
        return 0
    raise ConnectionAbortedError(errno.EIO, "the file has become shorter")


def _send_and_close(socket: int, file: int, start: int, stop: int) -> int:
    try:
        return _sendfile(socket, file, start, stop)
    finally:
        os.close(socket)
        os.close(file)


def _range_asked(request: web.Request) -> slice | None:
    """HTTP lets a server ignore a range that it cannot read, and requires that if `If-Range` may not hold."""
    if hdrs.RANGE in request.headers and hdrs.IF_RANGE not in request.headers:
        with suppress(ValueError):
            return request.http_range
    return None
