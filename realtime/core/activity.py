"""Which users and rooms this node has seen in use, so that the clean-up leaves them alone."""

from collections import Counter

from consistency import Database

# A user who is seen all day long is written once in this many seconds.
_PRECISION = 3600.0
_WRITE = """
INSERT INTO last_seen (id) SELECT unnest($1::text[]) ON CONFLICT (id) DO UPDATE SET at = excluded.at
"""


class Activity:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._connected: Counter[str] = Counter()
        self._written: set[str] = set()
        self._written_since = 0.0

    def note(self, *ids: str) -> None:
        self._seen.update(ids)

    def count_socket(self, change: int, *ids: str) -> None:
        self.note(*ids)
        for each in ids:
            self._connected[each] += change
            if not self._connected[each]:
                del self._connected[each]

    async def write(self, database: Database, now: float) -> None:
        if now - self._written_since >= _PRECISION:
            self._written, self._written_since = set(), now
            self._seen.update(self._connected)
        if fresh := self._seen - self._written:
            # In order, so that two nodes cannot deadlock.
            await database.fetch(_WRITE, sorted(fresh))
            self._written |= fresh
        self._seen -= self._written
