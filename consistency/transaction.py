"""What the body of a write sees. `writes.py` owns its beginning and its end."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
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
from consistency.statements import Statements
from consistency.timing import steady
from consistency.views import Entry, V

# The arrays are inside subqueries so that their lengths do not make PostgreSQL plan this afresh each time.
_LOOK = """
SELECT id, replid, draining, extract(epoch FROM clock_timestamp())::float8 AS now, ARRAY(
    SELECT (SELECT json_build_array(head, latest) FROM consistency_log_heads WHERE log = name)
    FROM unnest((SELECT $1::text[])) AS name
) AS heads, ARRAY(
    SELECT (SELECT (digest, result) FROM consistency_receipts WHERE (scope, request) = (its_scope, its_id))
    FROM unnest((SELECT $2::text[]), (SELECT $3::text[])) AS asked (its_scope, its_id)
) AS receipts
FROM consistency_epoch
"""
_HEADS = """
INSERT INTO consistency_log_heads (log, head, latest)
SELECT * FROM unnest($1::text[], $2::bigint[], $3::jsonb[])
ON CONFLICT (log) DO UPDATE SET head = excluded.head, latest = excluded.latest
"""
_EVENTS = """
INSERT INTO consistency_log (log, seq, topic, prev, payload)
SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[], $4::bigint[], $5::bytea[])
"""
_RECEIPTS = """
INSERT INTO consistency_receipts (scope, request, digest, result, attempt)
SELECT * FROM unnest($1::text[], $2::text[], $3::bytea[], $4::bytea[], $5::text[])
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
        requests: Sequence[Request],
        effects: Effects,
    ) -> None:
        self._statements = Statements(connection)
        self._fences = fences
        self._epochs = epochs
        self._requests = requests
        self._request = requests[0] if requests else None
        self._effects = effects
        self._locks: dict[Owner, Lock] = {}
        self._heads: dict[str, Head] = {}
        self._asked_for: set[Fence] = set()
        self._stored: set[Fence] = set()
        self._receipts: dict[Request, Receipt] = {}
        self._results = dict.fromkeys(requests[:1], b"")
        self.now = 0.0
        """PostgreSQL's time, in Unix seconds, just after the locks were taken."""

    @property
    def connection(self) -> Connection:
        """For the body's own SQL. What it reads under the locks is current."""
        self._statements.require_open()
        return self._statements

    @property
    def is_open(self) -> bool:
        return self._statements.is_open

    async def defer(self, statement: str, *arguments: object) -> None:
        """Like `connection.execute`, but the write travels with others, and its error may surface later.

        It must be a plain INSERT, UPDATE or DELETE that reads no other table. Do not change its arguments.
        """
        await self._statements.hold(statement, *arguments)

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
        if self._request is None or self._request not in self._receipts:
            return None
        if self._receipts[self._request].digest != self._request.digest:
            raise RequestReused(f"the request id {self._request.id!r} was used for something else")
        return self._receipts[self._request].result

    def answer(self, result: bytes) -> None:
        """Set the result that goes into the receipt."""
        if self._request:
            self._results[self._request] = result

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
        await self._statements.hold(
            f"UPDATE {domain.table} SET {changes} WHERE {domain.where} AND {domain.version} = ${first - 1}",
            *fence.key,
            version if fence in self._stored else version - 1,
            *values.values(),
            if_no_row=Unavailable(
                f"{fence.name} has no row at version {version - 1}: "
                "another program changed it, or it was never inserted"
            ),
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
        unwritten = self._effects.events.get(owner.name, [])
        unwritten[:] = [Event(seq, e.topic, e.prev, payload) if e.seq == seq else e for e in unwritten]
        await self.connection.execute(
            "UPDATE consistency_log SET payload = $3 WHERE log = $1 AND seq = $2", owner.name, seq, payload
        )

    def after_commit(self, callback: Callable[[], Awaitable[object]]) -> None:
        """Run this only once the commit is certain. Its errors are logged and counted, never raised."""
        self._statements.require_open()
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
        requests = self._requests
        [row] = await self.connection.fetch(
            _LOOK, logs, [r.scope for r in requests], [r.id for r in requests]
        )
        self._effects.epoch = Epoch(row["id"], row["replid"], row["draining"])
        self._receipts = {
            r: Receipt(*found) for r, found in zip(requests, row["receipts"], strict=True) if found
        }
        self._heads |= {
            log: Head(*orjson.loads(head)) for log, head in zip(logs, row["heads"], strict=True) if head
        }
        self.now = row["now"]

    async def record(self) -> bool:
        """For `writes.py`: write the events and the receipt. False for a repeat, which must not commit."""
        if self.replay() is not None:
            return False
        if self._asked_for - self._effects.reserved.keys():
            raise FencesUnavailable("a reservation failed, and the body went on without it")
        if unstored := self._effects.reserved.keys() - self._stored:
            raise ProtocolViolation(f"reserved but never stored: {sorted(fence.name for fence in unstored)}")
        logs, attempt = self._effects.events, self._effects.attempt
        heads = [(log, self._heads[log].seq, orjson.dumps(self._heads[log].latest).decode()) for log in logs]
        events = [(log, e.seq, e.topic, e.prev, e.payload) for log, own in logs.items() for e in own]
        receipts = [(r.scope, r.id, r.digest, result, attempt) for r, result in self._results.items()]
        for statement, rows in ((_HEADS, heads), (_EVENTS, events), (_RECEIPTS, receipts)):
            if rows:
                await self._statements.hold(statement, *zip(*rows, strict=True))
        await self._statements.flush()
        return True

    def is_repeat(self, request: Request) -> bool:
        """For `groups.py`: whether one of the transaction's requests already has a receipt."""
        return request in self._receipts

    def turn_to(self, request: Request) -> None:
        """For `groups.py`: make this the request that `replay` and `answer` mean."""
        self._request = request
        self._results.setdefault(request, b"")

    def close(self) -> None:
        """For `writes.py`."""
        self._statements.is_open = False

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

    def _require_exclusive(self, owner: Owner) -> None:
        self._statements.require_open()
        if owner not in self._locks or not self._locks[owner].exclusive:
            raise ProtocolViolation(f"this needs the exclusive lock on {owner.name}")
