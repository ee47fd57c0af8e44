"""What the body of a write sees. `attempt.py` owns its beginning and its end."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from consistency.domains import Domain, Fence, Owner, lock_order
from consistency.errors import ProtocolViolation, RowChanged
from consistency.log.events import Event
from consistency.stores.postgres import Connection, lock_statements
from consistency.views import Entry, V, Versioned, Versions
from consistency.write.attempt import Attempt, Plan
from consistency.write.statements import Head

T = TypeVar("T")

_REDACT = """
UPDATE consistency_log SET payload = given.payload
FROM unnest($2::bigint[], $3::bytea[]) AS given (seq, payload)
WHERE log = $1 AND consistency_log.seq = given.seq
"""
_REDACT_ALL = "UPDATE consistency_log SET payload = '' WHERE log = $1"


@lru_cache(maxsize=512)
def _store_statement(domain: Domain, *columns: str) -> str:
    """Its parameters are the key, the old version, the new version, and the columns."""
    old = len(domain.key) + 1
    changes = ", ".join(f"{name} = ${n}" for n, name in enumerate((domain.version, *columns), old + 1))
    return f"UPDATE {domain.table} SET {changes} WHERE {domain.where} AND {domain.version} = ${old}"


@lru_cache(maxsize=128)
def _insert_statement(table: str, *columns: str) -> str:
    values = ", ".join(f"${number + 1}" for number in range(len(columns)))
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})"


class Transaction:
    def __init__(self, attempt: Attempt, plan: Plan) -> None:
        """For one body. `plan` is that body's own, though the attempt may be a whole batch's."""
        self._attempt = attempt
        self._statements = attempt.statements
        self._effects = attempt.effects
        self._request = plan.requests[0] if plan.requests else None
        self._has_checked_receipt = False
        self._versions_read: dict[Entry[Any], Versions] = {}
        self._statements.begin_body([*plan.exclusive, *plan.shared])
        attempt.bodies += 1
        self.answer(b"")

    @property
    def now(self) -> float:
        """PostgreSQL's time, in Unix seconds, just after the locks were taken."""
        return self._attempt.now

    @property
    def connection(self) -> Connection:
        """For the body's own SQL. What it reads under the locks is current."""
        self._statements.require_open()
        return self._statements

    async def defer(self, statement: str, *arguments: object) -> None:
        """Like `connection.execute`, but sent along with other writes, so its error may surface later.

        It must be a plain INSERT, UPDATE or DELETE that reads no other table. Do not change its arguments.
        """
        self._statements.defer(statement, *arguments)

    async def defer_row(self, template: str, types: tuple[str, ...], *values: object) -> None:
        """Like `defer`, for an INSERT that takes its rows `FROM {}`, and so those of a whole batch at once.

        It is sent last, unless its table is written again, so no other deferred write may depend on the row.
        """
        self._statements.add_row(template, types, values)

    async def lock(self, owners: Iterable[Owner]) -> None:
        """Exclusively lock owners that could only be listed under the first locks, and sort after those."""
        locks = lock_order((), owners)
        if not locks:
            return
        self._statements.mark_used()  # If an earlier body makes this fail, the batch must be split.
        if self._effects.reserved or (self._attempt.locks and locks[0][0] <= max(self._attempt.locks)):
            raise ProtocolViolation("take locks once each, in order, and before any reservation")
        self._statements.owners.update(owner for owner, _ in locks)
        await self.connection.execute(lock_statements(lock for _, lock in locks))
        await self._attempt.read_after_locking(locks)

    def replay(self) -> bytes | None:
        """The request's first result, if it has one. Nothing that this transaction does is then kept."""
        self._has_checked_receipt = True
        return self._attempt.first_result(self._request) if self._request else None

    def answer(self, result: bytes) -> None:
        """Set the result that goes into the receipt."""
        if self._request:
            self._attempt.results[self._request] = result

    async def read(self, entry: Entry[V]) -> Versioned[V]:
        """A view's value, from PostgreSQL under this transaction's locks, as of its last `store`.

        It costs no round trip if the write named it in `reads`, or has filled it.
        """
        self._statements.require_open()
        for owner in entry.owners:
            if owner not in self._attempt.locks:
                raise ProtocolViolation(f"reading {entry.view.name} needs a lock on {owner.name}")
        if entry in self._attempt.prefetched and self._is_unchanged(entry):
            found = self._attempt.prefetched[entry]
        else:
            found = self._effects.fills.get(entry) or await entry.load(self._statements)
        self._versions_read[entry] = found.versions
        return found

    async def reserve(self, observed: Mapping[Fence, int]) -> None:
        """Reserve the version after each one given, which must have been read under the owner's lock.

        A fence is reserved once in a transaction, however often it is named, and must then be stored. Redis
        is told of them all at once, before the commit.
        """
        for fence, version in observed.items():
            self._require_exclusive(fence.owner)
            self._effects.reserved.setdefault(fence, version + 1)

    async def store(self, fence: Fence, **columns: object) -> int:
        """Write the reserved version, and any other columns, to the fence's row. Returns that version.

        It reserves first if need be. Calling `reserve` with a version already read saves that round trip.
        """
        domain = fence.domain
        if fence not in self._effects.reserved:
            await self.reserve({fence: await self.connection.fetchval(domain.version_query, *fence.key)})
        version = self._effects.reserved[fence]
        self._statements.defer(
            _store_statement(domain, *columns),
            *fence.key,
            version if fence in self._attempt.stored else version - 1,
            version,
            *columns.values(),
            if_no_row=lambda: RowChanged(
                f"{fence.name} has no row at version {version - 1}: "
                "another program changed it, or it was never inserted"
            ),
        )
        # A value offered earlier no longer describes this version.
        self._effects.fills = {e: value for e, value in self._effects.fills.items() if fence not in e.fences}
        self._attempt.stored.add(fence)
        return version

    async def insert(self, *fences: Fence, **columns: object) -> None:
        """Like `store`, for a row that does not exist yet. Name every fence whose version is in that row.

        The table's key must be unique, which is what fails the write if the row does exist.
        """
        await self.reserve(dict.fromkeys(fences, 0))
        for fence in fences:
            columns |= zip(fence.domain.key, fence.key, strict=True)
            columns[fence.domain.version] = self._effects.reserved[fence]
        self._statements.defer(_insert_statement(fences[0].domain.table, *columns), *columns.values())
        self._attempt.stored.update(fences)

    def fill(self, entry: Entry[V], value: V) -> None:
        """Offer the caches what a load would now give, to spare the first reader that load.

        Store the sources that change first. If there are others, make the value from `read(entry)`.
        """
        fences = entry.fences
        versions = dict(zip(fences, self._versions_read.get(entry, ()), strict=False))
        versions |= {
            fence: self._effects.reserved[fence] for fence in fences if fence in self._attempt.stored
        }
        if self._attempt.stored.isdisjoint(fences) or not all(fence in versions for fence in fences):
            raise ProtocolViolation(
                f"store every source of {entry.view.name} before filling it, or read it and store some"
            )
        self._statements.mark_used()
        self._effects.fills[entry] = Versioned(value, tuple(versions[fence] for fence in fences))

    def append(self, owner: Owner, topic: str, payload: bytes = b"") -> Event:
        """Add an event to the owner's log."""
        self._require_exclusive(owner)
        head = self._attempt.heads.setdefault(owner.name, Head())
        head.seq += 1
        event = Event(head.seq, topic, head.latest.get(topic, 0), payload)
        head.latest[topic] = head.seq
        self._effects.events.setdefault(owner.name, []).append(event)
        return event

    async def redact(self, owner: Owner, seq: int, payload: bytes) -> None:
        """Replace the payload of an earlier event, if the log still holds it."""
        await self.redact_each(owner, {seq: payload})

    async def redact_each(self, owner: Owner, payloads: Mapping[int, bytes]) -> None:
        """The same for many, by their `seq`, in one statement."""
        self._redact_unwritten(owner, lambda event: payloads.get(event.seq, event.payload))
        await self.connection.execute(_REDACT, owner.name, list(payloads), list(payloads.values()))

    async def redact_all(self, owner: Owner) -> None:
        """Empty the payload of every event so far in the owner's log."""
        self._redact_unwritten(owner, lambda event: b"")
        await self.connection.execute(_REDACT_ALL, owner.name)

    def after_commit(self, callback: Callable[[], Awaitable[object]]) -> None:
        """Run this only once the commit is certain. Its errors are logged and counted, never raised."""
        self._statements.mark_used()
        self._effects.callbacks.append(callback)

    def forgo_holds(self) -> None:
        """Say that the claimed units were not needed after all, so that they go back even on a commit."""
        self._effects.holds_used = False

    def _redact_unwritten(self, owner: Owner, payload_of: Callable[[Event], bytes]) -> None:
        self._require_exclusive(owner)
        self._effects.redacted.add(owner.name)
        unwritten = self._effects.events.get(owner.name, [])
        unwritten[:] = [Event(e.seq, e.topic, e.prev, payload_of(e)) for e in unwritten]

    def _is_unchanged(self, entry: Entry[Any]) -> bool:
        return self._attempt.stored.isdisjoint(entry.fences)

    def _require_exclusive(self, owner: Owner) -> None:
        self._statements.mark_used()
        if owner not in self._attempt.locks or not self._attempt.locks[owner].exclusive:
            raise ProtocolViolation(f"this needs the exclusive lock on {owner.name}")


async def run_request(body: Callable[[Transaction], Awaitable[T]], transaction: Transaction) -> T:
    """A repeat is rolled back, so a result that it worked out afresh would describe what never happened."""
    result = await body(transaction)
    if result is not None and not transaction._has_checked_receipt and transaction.replay() is not None:
        raise ProtocolViolation(
            "this request was committed before, but its body never asked for the first result: "
            "save the result with `transaction.answer`, and return `transaction.replay()` if it is not None"
        )
    return result
