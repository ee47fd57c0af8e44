"""Finds every point at which a write gives way to the event loop, and injects a fault at one of them.

Nothing here names a step of the write path, so a new await is tested as soon as it is written.
"""

import asyncio
import gc
import types
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from consistency.stores.redis import RedisUnavailable
from consistency.write import attempt, scheduler

_PROJECT = Path(attempt.__file__).parents[2]
_STEPPED = (attempt.__file__, scheduler.__file__)
_OURS = (str(_PROJECT / "consistency"), str(_PROJECT / "examples"))

CANCEL = "cancel"
FAIL_AT_ONCE = "fail_at_once"
LOSE_THE_REPLY = "lose_the_reply"


class Point(NamedTuple):
    """An await, by the calls that led to it, and how often the write had come there before."""

    stack: tuple[str, ...]
    visit: int

    def within(self, function):
        return any(frame.startswith(f"{function}:") for frame in self.stack)


def _stack(awaitable):
    while awaitable is not None:
        if type(awaitable).__name__.startswith("async_generator_a"):  # A step of an async context manager.
            awaitable = next(
                x for x in gc.get_referents(awaitable) if isinstance(x, types.AsyncGeneratorType)
            )
        frame = getattr(awaitable, "cr_frame", None) or getattr(awaitable, "ag_frame", None)
        if frame and frame.f_code.co_filename.startswith(_OURS):
            yield f"{frame.f_code.co_qualname}:{frame.f_lineno}"
        awaitable = getattr(awaitable, "cr_await", None) or getattr(awaitable, "ag_await", None)


class Injector:
    """Steps one write, and the tasks in which it runs and ends. With no target it only lists the points.

    The fault is one of those above, or a function to call at the point.
    """

    def __init__(self, target=None, fault=None):
        self.points = []
        self._target, self._fault = target, fault
        self._visits = Counter()

    async def run(self, write):
        """The write's result or error, once its ending has ended too."""
        loop, endings = asyncio.get_running_loop(), []

        def make_task(loop, coroutine, **options):
            if getattr(getattr(coroutine, "cr_code", None), "co_filename", None) not in _STEPPED:
                return asyncio.Task(coroutine, loop=loop, **options)
            endings.append(asyncio.Task(self._stepped(coroutine), loop=loop, **options))
            return endings[-1]

        loop.set_task_factory(make_task)
        try:
            self._caller = asyncio.create_task(self._stepped(write))
            [result] = await asyncio.gather(self._caller, return_exceptions=True)
            while running := [task for task in endings if not task.done()]:
                await asyncio.wait(running)
            await asyncio.gather(*(task for task in endings if not task.cancelled()))
        finally:
            loop.set_task_factory(None)
        return result

    async def _stepped(self, coroutine):
        return await self._step(coroutine)

    @types.coroutine
    def _step(self, coroutine):
        error = previous = None
        while True:
            try:
                awaited = coroutine.throw(error) if error else coroutine.send(None)
            except StopIteration as stop:
                return stop.value
            stack, error, fault = tuple(_stack(coroutine)), None, None
            # One call into a driver is one point, however many round trips it happens to need.
            if stack != previous:
                self.points.append(Point(stack, self._visits[stack]))
                self._visits[stack] += 1
                fault = self._fault if self.points[-1] == self._target else None
            previous = stack
            if fault == CANCEL:
                self._caller.cancel()
            elif callable(fault):
                fault()
            if fault != FAIL_AT_ONCE:
                try:
                    yield awaited
                except BaseException as thrown:
                    error = thrown
            if fault in (FAIL_AT_ONCE, LOSE_THE_REPLY):
                error = ConnectionResetError("injected")
                if stack[-1].startswith("RedisLink."):
                    error = RedisUnavailable(error)
