"""Waiting on conditions."""

import asyncio
import inspect
import time
from contextlib import AsyncExitStack, asynccontextmanager

PATIENCE = 30
_TICK = 0.05


def poll_interval(waited, least=0.01):
    """Longer in a long wait, since a poll may cost a request or a new connection to PostgreSQL."""
    return min(max(least, waited / 10), 0.1)


async def until(condition, *, timeout=PATIENCE, what=None):
    """Poll `condition`, which may be async, until it is true, and return its value."""
    began = time.monotonic()
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if (waited := time.monotonic() - began) > timeout:
            raise AssertionError(f"Waited {timeout} s for {what or inspect.getsource(condition).strip()}")
        await asyncio.sleep(poll_interval(waited))


async def within(seconds, awaitable):
    """For a promise about time. It counts in ticks, so a stall of the machine uses up only one."""
    task = asyncio.ensure_future(awaitable)
    try:
        for _ in range(round(seconds / _TICK)):
            await asyncio.wait([task], timeout=_TICK)
            if task.done():
                return task.result()
    finally:
        task.cancel()
    raise AssertionError(f"It took over {seconds} s")


@asynccontextmanager
async def patient_stack():
    """Gives up on closing. A failed test may have left a write stuck, and by then has no time limit."""
    stack = AsyncExitStack()
    try:
        yield stack
    finally:
        async with asyncio.timeout(PATIENCE):
            await stack.aclose()
