"""Lets calls that arrive together share one query or transaction, so that a crowd costs few of them.

A call joins only a batch that has not begun, so what it reads is never older than the call. Batches of one
kind run one after another, which leaves the rest of the pool to those who are already here.
"""

import asyncio
import contextvars
import itertools
import time
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from consistency import Overloaded, Unavailable
from realtime.engine import limits
from realtime.engine.services import Services

T = TypeVar("T")
R = TypeVar("R")

MAX_BATCH = 50
BUSY_PAUSE = 0.05
"""Seconds to wait after a batch of several calls, and after the next, so that more calls gather."""
_CROWD = 10


class _Call(NamedTuple):
    item: Any
    result: asyncio.Future[Any]
    deadline: float
    is_abandoned: Callable[[], bool] | None


class _Queue:
    def __init__(self) -> None:
        self.groups: dict[str, deque[_Call]] = {}
        self.task: asyncio.Task[None] | None = None

    def take(self, size: int) -> list[_Call]:
        """The next batch, from each group in turn."""
        calls: list[_Call] = []
        now = time.monotonic()
        while self.groups and len(calls) < size:
            name = next(iter(self.groups))
            group = self.groups.pop(name)
            call = group.popleft()
            if group:
                self.groups[name] = group
            if call.is_abandoned and call.is_abandoned():
                _finish(call, ConnectionResetError())
            elif call.deadline < now:
                _finish(call, Overloaded("too many are waiting"))
            elif not call.result.done():
                calls.append(call)
        return calls


class _Queues(dict[Hashable, _Queue]):
    """A queue lasts as long as its task."""


def _finish(call: _Call, result: object) -> None:
    if call.result.done():  # Its caller was cancelled.
        return
    if isinstance(result, Exception):
        call.result.set_exception(result)
    else:
        call.result.set_result(result)


class Batched(Generic[T, R]):
    """Decorates `async def work(services, items)`, which returns a result or an error for each item.

    If it raises anything but `Unavailable`, it is run again for each half, so it must then have done no harm.
    """

    def __init__(
        self,
        work: Callable[[Services, list[T]], Awaitable[Sequence[R | Exception]]],
        size: int = MAX_BATCH,
        pause: float = BUSY_PAUSE,
        passes: int = 0,
    ) -> None:
        """With `passes`, callers are answered ten at a time, with that many loop passes each in between."""
        self.work, self._size, self._pause, self._passes = work, size, pause, passes

    async def __call__(
        self,
        services: Services,
        item: T,
        *,
        group: str,
        queue: str = "",
        is_abandoned: Callable[[], bool] | None = None,
    ) -> R:
        """Groups take turns, so that one's crowd delays no other. Different queues never share a batch.

        If the caller has abandoned it by its turn, it raises `ConnectionResetError` and costs nothing.
        """
        loop, queues = asyncio.get_running_loop(), services.local(_Queues)
        if (own := queues.get((self, queue))) is None:
            own = queues[self, queue] = _Queue()
            # An empty context, since the batches belong to no one caller.
            own.task = loop.create_task(self._run(services, queue), context=contextvars.Context())
        result: asyncio.Future[R] = loop.create_future()
        deadline = time.monotonic() + limits.MAX_QUEUE_SECONDS
        own.groups.setdefault(group, deque()).append(_Call(item, result, deadline, is_abandoned))
        return await result

    async def _run(self, services: Services, queue: str) -> None:
        queues, previous = services.local(_Queues), 0
        own, calls = queues[self, queue], list[_Call]()
        try:
            while calls := own.take(self._size):
                await self._answer(services, calls)
                await self._rest(len(calls), previous)
                previous = len(calls)
        finally:
            del queues[self, queue]
            for call in itertools.chain(calls, *own.groups.values()):  # Any are left only by a cancellation.
                _finish(call, Unavailable("the batch was interrupted"))

    async def _answer(self, services: Services, calls: list[_Call]) -> None:
        try:
            results = await self.work(services, [call.item for call in calls])
        except Exception as error:
            if len(calls) > 1 and not isinstance(error, Unavailable):  # One item may have caused it.
                await self._answer(services, calls[: len(calls) // 2])
                await self._answer(services, calls[len(calls) // 2 :])
                return
            results = [error] * len(calls)
        for count, (call, result) in enumerate(zip(calls, results, strict=True), 1):
            _finish(call, result)
            for _ in range(0 if count % _CROWD else _CROWD * self._passes):
                await asyncio.sleep(0)

    async def _rest(self, size: int, previous: int) -> None:
        if max(size, previous) > 1 and size < self._size:
            await asyncio.sleep(self._pause)
