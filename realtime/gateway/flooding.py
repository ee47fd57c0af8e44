"""Limits on sockets that each node keeps by itself, so that checking them costs no round trip."""

from collections import Counter
from dataclasses import dataclass

from consistency import Rate
from realtime.core.background import when_socket_comes_or_goes
from realtime.core.errors import Code, Refusal
from realtime.core.services import Services

MOST_SOCKETS_PER_USER = 50
FRAMES = Rate("frames", burst=300, every=0.02)
REFUSED_FRAMES = Rate("refused frames", burst=1000, every=0.1)
"""A socket that empties this as well is not listening to its errors, and is closed."""
BYTES_PER_FRAME = 4096
"""A long frame counts once more for each of these."""


@dataclass(slots=True)
class Allowance:
    rate: Rate
    full_at: float = 0.0

    def take(self, now: float, units: int = 1) -> bool:
        full_at = max(self.full_at, now) + units * self.rate.every
        if full_at - now > self.rate.burst * self.rate.every:
            return False
        self.full_at = full_at
        return True


class _SocketsByUser(Counter[str]):
    pass


@when_socket_comes_or_goes
def _count(services: Services, room: str, user: str, change: int) -> None:
    sockets = services.local(_SocketsByUser)
    sockets[user] += change
    if not sockets[user]:
        del sockets[user]


def require_room_for_socket(services: Services, user: str) -> None:
    if services.config.rate_limits and services.local(_SocketsByUser)[user] >= MOST_SOCKETS_PER_USER:
        message = f"One user can have {MOST_SOCKETS_PER_USER} connections open. Close some tabs."
        raise Refusal(Code.RATE_LIMITED, message, retry_after=10)
