"""Limits that each node keeps by itself, so that checking them costs no round trip."""

import time
from dataclasses import dataclass

from cachetools import LRUCache

from consistency import Rate
from realtime.core.activity import Activity
from realtime.core.errors import Code, Refusal
from realtime.core.ids import Token
from realtime.core.limits import too_many
from realtime.core.services import Services

MOST_SOCKETS_PER_USER = 50
REQUESTS = Rate("requests", burst=1000, every=0.01)
FRAMES = Rate("frames", burst=600, every=0.02)
REFUSED_FRAMES = Rate("refused frames", burst=1000, every=0.1)
"""A socket that empties this as well is not listening to its errors, and is closed."""
BYTES_PER_FRAME = 4096
"""A long frame counts once more for each of these."""


@dataclass(slots=True)
class Allowance:
    rate: Rate
    full_at: float = 0.0

    def take(self, now: float, units: int = 1) -> bool:
        owed = max(self.full_at - now, 0) + units * self.rate.every
        if owed > self.rate.burst * self.rate.every:
            return False
        self.full_at = now + owed
        return True


class _RequestsByLogin(LRUCache[str, Allowance]):
    def __init__(self) -> None:
        super().__init__(maxsize=10_000)


def count_request(services: Services, token: Token | None) -> None:
    """It need not be authenticated first, since only the token's holder can name its bucket."""
    if token is not None and services.config.rate_limits:
        allowance = services.local(_RequestsByLogin).setdefault(token.login, Allowance(REQUESTS))
        if not allowance.take(time.monotonic()):
            raise too_many(REQUESTS.name, REQUESTS.every)


def require_room_for_socket(services: Services, user: str) -> None:
    if services.config.rate_limits and len(services.local(Activity).rooms_of(user)) >= MOST_SOCKETS_PER_USER:
        message = f"One user can have {MOST_SOCKETS_PER_USER} connections open. Close some tabs."
        raise Refusal(Code.RATE_LIMITED, message, retry_after=10)
