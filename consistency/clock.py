"""The cluster's clock: PostgreSQL's, kept as an offset so that the nodes' own clocks do not matter."""

import time
from collections import deque

from consistency.timing import steady


class ClusterClock:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque(maxlen=16)
        self._offset = time.time() - steady()

    def sample(self, sent: float, received: float, database_time: float) -> None:
        """Note a reading. The quickest recent round trip leaves the least room for error."""
        self._samples.append((received - sent, database_time - (sent + received) / 2))
        _, self._offset = min(self._samples)

    def now(self) -> float:
        """Unix time in seconds."""
        return steady() + self._offset
