"""A node's worker processes. They start when needed, and one that crashes or overruns costs only its task."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
import time
from contextlib import suppress

import msgspec

from consistency import Overloaded
from realtime.errors import Refusal
from realtime.media import worker
from realtime.media.source import MissingBytes
from realtime.media.worker import Answer, Task

MAX_IDLE_SECONDS = 300.0
_NICENESS = 5
_REAP_SECONDS = 0.02
# The node's other variables hold its passwords.
_VARIABLES = ("PATH", "PYTHONPATH", "PYTHONHOME", "HOME", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")


class WorkerBug(Exception):
    """Its text is the worker's traceback."""


class _Process:
    """Started by `subprocess`, since uvloop's way copies the node's page tables, which stalls every room."""

    def __init__(
        self, link: socket.socket, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.reader, self.writer = reader, writer
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {worker.__name__} import main; main()"],
            stdin=link.fileno(),
            stdout=link.fileno(),
            stderr=subprocess.DEVNULL,
            env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
        )
        self.pid = self._popen.pid
        with suppress(ProcessLookupError):  # From here, so that its imports give way to the node too.
            os.setpriority(os.PRIO_PROCESS, self.pid, os.nice(0) + _NICENESS)

    @classmethod
    async def start(cls) -> "_Process":
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours)
            try:
                return cls(theirs, reader, writer)
            except OSError:
                writer.close()
                raise

    @property
    def is_running(self) -> bool:
        return self._popen.poll() is None

    def kill(self) -> None:
        self._popen.kill()
        self.writer.transport.abort()
        self._reap()

    def _reap(self) -> None:
        if self.is_running:
            asyncio.get_running_loop().call_later(_REAP_SECONDS, self._reap)


class Pool:
    def __init__(self) -> None:
        self._idle: list[tuple[_Process, float]] = []
        self._running: set[_Process] = set()
        self._closed = False

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self._running if process.is_running]

    async def run(self, task: Task) -> bytes:
        """Returns the result if the task has no target. Cancelling it ends the worker."""
        try:
            return await self._run_once(task)
        except Refusal as refusal:
            if refusal.reason != "film.crashed":
                raise
        # The system or the operator may have ended the worker, so only a second death is the file's fault.
        return await self._run_once(task)

    async def _run_once(self, task: Task) -> bytes:
        process = await self._take()
        try:
            async with asyncio.timeout(task.seconds):
                process.writer.write(pickle.dumps(task))
                answer = msgspec.json.decode(await process.reader.readline(), type=Answer)
                result = b"" if task.target else await process.reader.readexactly(answer.size)
        except BaseException as error:
            process.kill()
            if isinstance(error, TimeoutError):
                raise Refusal("film.too_demanding") from None
            if isinstance(error, msgspec.DecodeError | asyncio.IncompleteReadError | ConnectionError):
                raise Refusal("film.crashed") from None
            raise
        self._idle.append((process, time.monotonic()))
        if answer.missing_offset is not None:
            raise MissingBytes(answer.missing_offset)
        if answer.reason:
            raise Refusal(answer.reason, **answer.params)
        if answer.bug:
            raise WorkerBug(answer.bug)
        return result

    async def _take(self) -> _Process:
        if self._closed:  # Background work goes on a little longer, and nobody would end its worker.
            raise Overloaded("the node is stopping")
        while self._idle:
            if (process := self._idle.pop()[0]).is_running:
                return process
            process.kill()
        process = await _Process.start()
        self._running.add(process)
        return process

    def retire_idle(self) -> None:
        while self._idle and time.monotonic() - self._idle[0][1] > MAX_IDLE_SECONDS:
            self._idle.pop(0)[0].kill()
        self._running = {process for process in self._running if process.is_running}

    async def close(self) -> None:
        self._closed = True
        for process in (*self._running, *(process for process, _ in self._idle)):
            process.kill()
        self._idle.clear()
        while self.pids:  # noqa: ASYNC110 (nothing tells the loop of these children's end)
            await asyncio.sleep(_REAP_SECONDS)
