"""Waiting lines for the work that crowds bring at once, such as a class that is told to open a link now.

A write waits only a few seconds for its turn, which is right for a pause or a seek. Someone at the door would
rather wait longer than be told to try again, so they queue here, holding nothing, and go in a few at a time.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from consistency import Overloaded
from realtime.core.services import Services

LONGEST_WAIT = 25.0
"""Short of the time after which the browser client and most proxies give up."""


class _Lines(WeakValueDictionary[str, asyncio.Semaphore]):
    """A line lasts as long as someone is in it."""


@asynccontextmanager
async def in_line(services: Services, name: str, *, at_once: int) -> AsyncIterator[None]:
    line = services.local(_Lines).setdefault(name, asyncio.Semaphore(at_once))
    try:
        async with asyncio.timeout(LONGEST_WAIT):
            await line.acquire()
    except TimeoutError:
        raise Overloaded(f"the line for {name} is too long") from None
    try:
        yield
    finally:
        line.release()
