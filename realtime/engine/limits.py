"""Limits on clients: rates that all nodes share, rates that a node keeps alone, and queues.

A shared bucket is keyed by a user only once that user is authenticated, or anyone could empty another's.
Buckets for an address are deep enough for a school behind one, so the tight limits are those on a user.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import TTLCache

from consistency import Overloaded, Rate
from realtime.engine.services import Services
from realtime.errors import Refusal

T = TypeVar("T")

COMMANDS = Rate("commands", burst=500, every=0.05)
"""For commands and messages that name no limit of their own."""
UPLOADS = Rate("uploads", burst=40, every=10)
NEW_CONNECTIONS = Rate("new connections", burst=60, every=1)
PREPAID_SHARE = 16
"""`spend_prepaid` takes a bucket in this many parts."""
MAX_CONNECTIONS_PER_USER = 50
MAX_QUEUE_SECONDS = 25.0
"""Short of the time after which the browser client and most proxies give up."""

_SLICE_SECONDS = 0.0005
_MAX_KEYS = 50_000

Bucket = tuple[Rate, str]


def too_many(rate: Rate, wait: float) -> Refusal:
    return Refusal("rate.exceeded", limit=rate.name, seconds=math.ceil(wait))


async def spend(services: Services, *buckets: Bucket, units: int = 1) -> None:
    """Take from every bucket, or from none and refuse."""
    if not services.config.rate_limits:
        return
    for place, (rate, key) in enumerate(buckets):
        if wait := await services.coordinator.spend(rate, key, units):
            await refund(services, buckets[:place], units)
            raise too_many(rate, wait)


def until_refilled(*rates: Rate, max_debt: float = 0) -> TTLCache[str, T]:
    """A table that forgets a key once its buckets must be full, and so no different from new ones.

    The time counts from when the key was last set. So memory follows who is here, not all who ever came.
    """
    return TTLCache(_MAX_KEYS, max(rate.burst * rate.every for rate in rates) + max_debt, time.monotonic)


class _ByRate(dict[Rate, TTLCache[str, T]]):
    """A table for each rate, so that keys which a stranger can invent push out no others."""

    def __missing__(self, rate: Rate) -> TTLCache[str, T]:
        return self.setdefault(rate, until_refilled(rate))


class _Prepaid(_ByRate[int]):
    pass


async def spend_prepaid(services: Services, rate: Rate, key: str) -> None:
    """`spend`, but a deep bucket is drawn on for several requests at once, which spares their round trips."""
    if not services.config.rate_limits:
        return
    prepaid, ahead = services.local(_Prepaid)[rate], rate.burst // PREPAID_SHARE
    left = prepaid.get(key, 0)
    if ahead and not left:
        paid = 0 if await services.coordinator.spend(rate, key, ahead) else ahead
        left = prepaid.get(key, 0) + paid
    if left:
        prepaid[key] = left - 1
    else:
        await spend(services, (rate, key))


async def refund(services: Services, buckets: Sequence[Bucket], units: int = 1) -> None:
    if services.config.rate_limits:
        for rate, key in buckets:
            await services.coordinator.spend(rate, key, -units)


@dataclass(slots=True)
class LocalBucket:
    """A bucket in this node's memory, so that checking it costs no round trip."""

    rate: Rate
    full_at: float = 0.0

    def take(self, now: float, units: int = 1) -> bool:
        owed = max(self.full_at - now, 0) + units * self.rate.every
        if owed > self.rate.burst * self.rate.every:
            return False
        self.full_at = now + owed
        return True


class _Buckets(_ByRate[LocalBucket]):
    pass


def take_here(services: Services, rate: Rate, key: str, units: int = 1) -> bool:
    """Take from a bucket of this node alone, where a round trip would cost more than the request does."""
    if not services.config.rate_limits:
        return True
    buckets = services.local(_Buckets)[rate]
    bucket = buckets[key] = buckets.get(key) or LocalBucket(rate)
    return bucket.take(time.monotonic(), units)


def spend_here(services: Services, rate: Rate, key: str) -> None:
    if not take_here(services, rate, key):
        raise too_many(rate, rate.every)


class _Queues(WeakValueDictionary[str, asyncio.Semaphore]):
    """A queue lasts as long as someone is in it."""


@asynccontextmanager
async def queued(services: Services, name: str, *, at_once: int) -> AsyncIterator[None]:
    """Let a crowd through a few at a time, such as a class that is told to open a link now.

    A write waits only a few seconds, which is right for a pause. Someone who is joining would rather wait
    longer than be told to try again, so they queue here first, holding no lock and no connection.
    """
    queue = services.local(_Queues).setdefault(name, asyncio.Semaphore(at_once))
    try:
        async with asyncio.timeout(MAX_QUEUE_SECONDS):
            await queue.acquire()
    except TimeoutError:
        raise Overloaded(f"the queue for {name} is too long") from None
    try:
        yield
    finally:
        queue.release()


async def in_slices(items: Iterable[T]) -> AsyncIterator[T]:
    """For a long loop that never waits. It lets everything else on the node run every so often."""
    began = time.perf_counter()
    for item in items:
        yield item
        if time.perf_counter() - began > _SLICE_SECONDS:
            await asyncio.sleep(0)
            began = time.perf_counter()
