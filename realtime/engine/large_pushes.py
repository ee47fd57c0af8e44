"""Spaces out the large states that one user's sockets are sent.

Others may cause them, so this is apart from the user's budget, and only ever delays.
"""

import time

from cachetools import TTLCache

from consistency import Rate
from realtime.engine.limits import LocalBucket
from realtime.engine.services import Services
from realtime.files import MIB

LARGE_FRAME = 64 * 2**10
LARGE_PUSHES = Rate("large pushes", burst=32 * MIB, every=1 / (4 * MIB))
"""In bytes."""
RETRY_SECONDS = 0.25


class _Buckets(TTLCache[str, LocalBucket]):
    def __init__(self) -> None:
        super().__init__(maxsize=50_000, ttl=LARGE_PUSHES.burst * LARGE_PUSHES.every)


def may_push(services: Services, user: str, size: int) -> bool:
    if not services.config.rate_limits:
        return True
    buckets = services.local(_Buckets)
    bucket = buckets[user] = buckets.get(user) or LocalBucket(LARGE_PUSHES)
    return bucket.take(time.monotonic(), size)
