"""L1: this node's copies of committed values, bounded in size and scoped to an epoch."""

from typing import Any

from cachetools import LRUCache

from consistency.metrics import Metrics
from consistency.views import Encoded, Entry, V, Versioned, at_least

# Charged to each entry for its key and objects, so that many tiny values are bounded too.
_OVERHEAD = 512


class LocalCache:
    def __init__(self, capacity: int, metrics: Metrics) -> None:
        self._metrics = metrics
        # Entries of past epochs can never be asked for again, and are the first to be evicted.
        self._entries: LRUCache[tuple[str, Entry[Any]], tuple[Versioned[Any], int]] = LRUCache(
            capacity, getsizeof=lambda held: held[1]
        )

    def get(self, epoch: str, entry: Entry[V]) -> Versioned[V] | None:
        held = self._entries.get((epoch, entry))
        return held[0] if held else None

    def set_if_version_at_least(self, epoch: str, offered: Encoded) -> None:
        held = self.get(epoch, offered.entry)
        size = len(offered.data) + _OVERHEAD
        if held and not at_least(offered.versioned.versions, held.versions):
            self._metrics.stale_writes.labels(offered.entry.view.name, "l1").inc()
        elif size <= self._entries.maxsize:
            self._entries[epoch, offered.entry] = (offered.versioned, size)
            self._metrics.local_bytes.set(self._entries.currsize)
