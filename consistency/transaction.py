"""What the body of a write sees. `writes.py` owns its beginning and its end."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

from consistency.database import Connection, lock_statements
from consistency.domains import Fence, Lock, Owner, lock_order
from consistency.epoch_rules import Epoch
from consistency.epochs import EpochKeeper
from consistency.errors import FencesUnavailable, ProtocolViolation, RequestReused, Unavailable
from consistency.events import Event
from consistency.fences import FenceStore, Pending
from consistency.holds import Hold
from consistency.receipts import Receipt, Request
from consistency.redis_link import RedisUnavailable
from consistency.timing import steady
from consistency.views import Entry, V

_LOOK = """
SELECT epoch.id, replid, draining, digest, result, extract(epoch FROM clock_timestamp())::float8 AS now, (
    SELECT json_object_agg(log, json_build_array(head, latest)) FROM consistency_log_heads WHERE log = ANY($1)
) AS heads
FROM consistency_epoch AS epoch LEFT JOIN consistency_receipts ON scope = $2 AND request = $3
"""
_RECORD = """
WITH heads AS (
    INSERT INTO consistency_log_heads (log, head, latest)
    SELECT * FROM unnest($1::text[], $2::bigint[], $3::jsonb[])
    ON CONFLICT (log) DO UPDATE SET head = excluded.head, latest = excluded.latest
), events AS (
    INSERT INTO consistency_log (log, seq, topic, prev, payload)
    SELECT * FROM unnest($4::text[], $5::bigint[], $6::text[], $7::bigint[], $8::bytea[])
)
INSERT INTO consistency_receipts (scope, request, digest, result, attempt)
SELECT $9::text, $10, $11, $12, $13 WHERE $9 IS NOT NULL
"""


@dataclass(slots=True)
class Head:
    """The end of a log: its last event, and the last on each topic."""

    seq: int = 0
    latest: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Effects:
    """All that one attempt has done outside PostgreSQL, or means to do once it has committed."""

    attempt: str
    epoch: Epoch | None = None
    reserved: dict[Fence, int] = field(default_factory=dict)
    reserved_at: float = 0.0
    sent: list[Fence] = field(default_factory=list)
    """The fences that Redis was asked to reserve, whether or not it answered."""
    tokens: dict[Fence, Pending] = field(default_factory=dict)
    fills: dict[Entry[Any], Any] = field(default_factory=dict)
    events: dict[str, list[Event]] = field(default_factory=dict)
    callbacks: list[Callable[[], Awaitable[object]]] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    holds_used: bool = True


class Transaction:
    def __init__(
        self,
        connection: Connection,
        fences: FenceStore | None,
        epochs: EpochKeeper,
        request: Request | None,
        effects: Effects,
    ) -> None:
        self._connection = connection
        self._fences = fences
        self._epochs = epochs
        self._request = request
        self._effects = effects
        self._locks: dict[Owner, Lock] = {}
        self._heads: dict[str, Head] = {}
        self._asked_for: set[Fence] = set()
        self._stored: set[Fence] = set()
        self._receipt: Receipt | None = None
        self._result = b""
        self.is_open = True
        self.now = 0.0
        """PostgreSQL's time, in Unix seconds, just after the locks were taken."""

    @property
    def connection(self) -> Connection:
        """For the body's own SQL. What it reads under the locks is current."""
        self._require_open()
        return self._connection

    async def lock(self, owners: Iterable[Owner]) -> None:
        """Exclusively lock owners that could only be listed under the first locks, and sort after those."""
        locks = lock_order((), owners)
        if not locks:
            return
        if self._effects.reserved or (self._locks and locks[0][0] <= max(self._locks)):
            raise ProtocolViolation("take locks once each, in order, and before any reservation")
        await self.connection.execute(lock_statements(lock for _, lock in locks))
        await self.look(locks)

    def replay(self) -> bytes | None:
        """The request's first result, if it has one. Nothing that this transaction does is then kept."""
        if self._request and self._receipt and self._receipt.digest != self._request.digest:
            raise RequestReused(f"the request id {self._request.id!r} was used for something else")
        return self._receipt.result if self._receipt else None

    def answer(self, result: bytes) -> None:
        """Set the result that goes into the receipt."""
        self._result = result

    async def reserve(self, observed: Mapping[Fence, int]) -> None:
        """Reserve the version after each one given, which must have been read under the owner's lock.

        A fence is reserved once in a transaction, however often it is named, and must then be stored.
        """
        effects = self._effects
        wanted = {fence: version + 1 for fence, version in observed.items() if fence not in effects.reserved}
        for fence in wanted:
            self._require_exclusive(fence.owner)
        if not wanted:
            return
        self._asked_for.update(wanted)
        if effects.epoch is None or effects.epoch.draining:
            raise FencesUnavailable("the cluster is leaving its Redis")
        if effects.epoch.replid is not None:
            await self._make_pending(effects.epoch, wanted)
        effects.reserved |= wanted

    async def store(self, fence: Fence, **columns: object) -> int:
        """Write the reserved version, and any other columns, to the fence's row. Returns that version.

        It reserves first if need be. Calling `reserve` beforehand, for all fences at once, saves round trips.
        """
        domain = fence.domain
        if fence not in self._effects.reserved:
            await self.reserve({fence: await self.connection.fetchval(domain.version_query, *fence.key)})
        version = self._effects.reserved[fence]
        values = {**columns, domain.version: version}
        first = len(fence.key) + 2
        changes = ", ".join(f"{column} = ${number}" for number, column in enumerate(values, first))
        status = await self.connection.execute(
            f"UPDATE {domain.table} SET {changes} WHERE {domain.where} AND {domain.version} = ${first - 1}",
            *fence.key,
            version if fence in self._stored else version - 1,
            *values.values(),
        )
        if status != "UPDATE 1":
            raise Unavailable(
                f"{fence.name} has no row at version {version - 1}: "
                "another program changed it, or it was never inserted"
            )
        self._stored.add(fence)
        # A value offered earlier no longer describes this version.
        self._effects.fills = {e: value for e, value in self._effects.fills.items() if fence not in e.fences}
        return version

    def fill(self, entry: Entry[V], value: V) -> None:
        """Offer the caches what a load would now give, to spare the first reader that load."""
        if not self._stored.issuperset(entry.fences):
            raise ProtocolViolation(f"store every source of {entry.view.name} before filling it")
        self._effects.fills[entry] = value

    def append(self, owner: Owner, topic: str, payload: bytes = b"") -> Event:
        """Add an event to the owner's log."""
        self._require_exclusive(owner)
        head = self._heads.setdefault(owner.name, Head())
        head.seq += 1
        event = Event(head.seq, topic, head.latest.get(topic, 0), payload)
        head.latest[topic] = head.seq
        self._effects.events.setdefault(owner.name, []).append(event)
        return event

    async def redact(self, owner: Owner, seq: int, payload: bytes) -> None:
        """Replace the payload of an earlier event, if the log still holds it."""
        self._require_exclusive(owner)
        await self.connection.execute(
            "UPDATE consistency_log SET payload = $3 WHERE log = $1 AND seq = $2", owner.name, seq, payload
        )

    def after_commit(self, callback: Callable[[], Awaitable[object]]) -> None:
        """Run this only once the commit is certain. Its errors are logged and counted, never raised."""
        self._require_open()
        self._effects.callbacks.append(callback)

    def forgo_holds(self) -> None:
        """Say that the claimed units were not needed after all, so that they go back even on a commit."""
        self._effects.holds_used = False

    async def look(self, taken: list[tuple[Owner, Lock]]) -> None:
        """For `writes.py`: read what depends on locks that were just taken.

        The epoch is read again after every lock. One begun in between may have seeded that owner's fences.
        """
        self._locks.update(taken)
        logs = [owner.name for owner, lock in taken if lock.exclusive]
        scope, request = (self._request.scope, self._request.id) if self._request else (None, None)
        [row] = await self.connection.fetch(_LOOK, logs, scope, request)
        self._effects.epoch = Epoch(row["id"], row["replid"], row["draining"])
        self._receipt = Receipt(row["digest"], row["result"]) if row["digest"] is not None else None
        self._heads |= {log: Head(*head) for log, head in orjson.loads(row["heads"] or "{}").items()}
        self.now = row["now"]

    async def record(self) -> bool:
        """For `writes.py`: write the events and the receipt. False for a repeat, which must not commit."""
        if self.replay() is not None:
            return False
        if self._asked_for - self._effects.reserved.keys():
            raise FencesUnavailable("a reservation failed, and the body went on without it")
        if unstored := self._effects.reserved.keys() - self._stored:
            raise ProtocolViolation(f"reserved but never stored: {sorted(fence.name for fence in unstored)}")
        logs, request = self._effects.events, self._request
        if logs or request:
            events = [(log, e.seq, e.topic, e.prev, e.payload) for log, own in logs.items() for e in own]
            await self.connection.execute(
                _RECORD,
                list(logs),
                [self._heads[log].seq for log in logs],
                [orjson.dumps(self._heads[log].latest).decode() for log in logs],
                *(zip(*events, strict=True) if events else [()] * 5),
                *((request.scope, request.id, request.digest) if request else (None, None, None)),
                self._result,
                self._effects.attempt,
            )
        return True

    async def _make_pending(self, epoch: Epoch, versions: Mapping[Fence, int]) -> None:
        if self._fences is None:
            raise FencesUnavailable("the cluster uses a Redis, and this node has none")
        effects = self._effects
        effects.reserved_at = effects.reserved_at or steady()
        effects.sent += versions
        try:
            replid, tokens = await self._fences.reserve(epoch.id, effects.attempt, versions)
        except RedisUnavailable as error:
            self._epochs.note_reservation(error)
            raise FencesUnavailable(str(error)) from error
        if replid != epoch.replid:
            raise FencesUnavailable("the Redis that answered is not the one the cluster uses")
        self._epochs.note_reservation(None)
        effects.tokens |= tokens

    def _require_open(self) -> None:
        if not self.is_open:
            raise ProtocolViolation("this transaction has ended")

    def _require_exclusive(self, owner: Owner) -> None:
        self._require_open()
        if owner not in self._locks or not self._locks[owner].exclusive:
            raise ProtocolViolation(f"this needs the exclusive lock on {owner.name}")
