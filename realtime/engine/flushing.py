"""When a pump writes events and signals to its sockets.

A write costs the same for one message as for twenty. So each room has a token bucket of time, from which a
write to everyone takes an amount for each socket. While it is empty, news waits, and then goes out together.
"""

from collections import deque
from collections.abc import Iterable, Sequence

from consistency import Event, Signal

SECONDS_PER_SOCKET = 30e-6
"""About six times what a write takes, which leaves the rest of the node's time to others."""
MAX_WINDOW = 0.25
_BURST = 0.25
"""The bucket's size, in seconds."""
_MAX_SIGNALS = 256


def size_of(events: Iterable[Event]) -> int:
    return sum(len(event.payload) for event in events)


class FlushWindow:
    def __init__(self) -> None:
        self.until = 0.0
        self.events: list[Event] = []
        self.size = 0
        """Of the events, in bytes."""
        self.signals: deque[Signal] = deque(maxlen=_MAX_SIGNALS)

    def is_over(self, now: float) -> bool:
        return now >= self.until

    def add(self, events: Sequence[Event], signals: Iterable[Signal]) -> None:
        self.events += events
        self.size += size_of(events)
        self.signals += signals

    def flushed(self, now: float, sockets: int) -> None:
        self.until = min(max(self.until, now - _BURST) + sockets * SECONDS_PER_SOCKET, now + MAX_WINDOW)
        self.events.clear()
        self.size = 0
        self.signals.clear()
