"""Catches up with rows that other programs changed. The triggers are in `migrations/`."""

from collections.abc import Awaitable, Callable, Mapping

from consistency.domains import Domain, Fence, Owner
from consistency.errors import FencesUnavailable
from consistency.node import Node
from consistency.write.attempt import Plan
from consistency.write.scheduler import Scheduler
from consistency.write.transaction import Transaction

OnChange = Callable[[Transaction, list[Fence]], Awaitable[None]]
"""Called under one owner's lock, before the changed fences advance, to update dependents and add events."""

# Both queries take from both ends of the backlog, so that a change does not wait for a bulk update before it.
_OWNERS = """
WITH changed AS (
    SELECT domain, key[1] AS owner, min(id) AS oldest, max(id) AS newest FROM consistency_changes
    WHERE domain = ANY($1) AND key[1] <> ALL($2) GROUP BY 1, 2
)
(SELECT domain, owner FROM changed ORDER BY oldest LIMIT 25)
UNION (SELECT domain, owner FROM changed ORDER BY newest DESC LIMIT 25)
"""
# In the transaction that advances the fences, so that the record goes only if they do.
_TAKE_RECORDS = """
DELETE FROM consistency_changes WHERE id IN (
    (SELECT id FROM consistency_changes WHERE domain = ANY($1) AND key[1] = $2 ORDER BY id LIMIT 100)
    UNION
    (SELECT id FROM consistency_changes WHERE domain = ANY($1) AND key[1] = $2 ORDER BY id DESC LIMIT 100)
) RETURNING domain, key
"""
_BACKLOG = """
SELECT count(*), coalesce(extract(epoch FROM clock_timestamp() - min(at))::float8, 0)
FROM consistency_changes WHERE domain = ANY($1)
"""


class Capture:
    def __init__(
        self, node: Node, scheduler: Scheduler, domains: Mapping[str, Domain], on_change: OnChange | None
    ) -> None:
        self._node = node
        self._scheduler = scheduler
        self._domains = domains
        self._on_change = on_change

    async def sweep(self) -> None:
        # Owners that fail are set aside until the next sweep, so that they cannot starve the others.
        failures: dict[str, Exception] = {}
        while rows := await self._node.database.fetch(_OWNERS, list(self._domains), list(failures)):
            await self._measure()
            for owner in {self._domains[row["domain"]].owner(row["owner"]) for row in rows}:
                try:
                    await self._catch_up(owner)
                except FencesUnavailable:
                    raise
                except Exception as error:
                    failures[owner.id] = error
        if failures:
            await self._measure()
            raise next(iter(failures.values()))
        self._node.metrics.capture_backlog.set(0)
        self._node.metrics.capture_lag.set(0)

    async def _measure(self) -> None:
        [(count, age)] = await self._node.database.fetch(_BACKLOG, list(self._domains))
        self._node.metrics.capture_backlog.set(count)
        self._node.metrics.capture_lag.set(age)

    async def _catch_up(self, owner: Owner) -> None:
        names = [name for name, domain in self._domains.items() if domain.owner.name == owner.kind]
        async with self._scheduler.transaction(Plan((), [owner], ())) as transaction:
            rows = await transaction.connection.fetch(_TAKE_RECORDS, names, owner.id)
            fences = list({self._domains[row["domain"]](*row["key"]): None for row in rows})
            if fences and self._on_change:
                await self._on_change(transaction, fences)
            for fence in fences:
                # An ordinary write of the next version: whatever was cached before it is then too old.
                if version := await transaction.connection.fetchval(fence.domain.version_query, *fence.key):
                    await transaction.reserve({fence: version})
                    await transaction.store(fence)
        for fence in fences:
            self._node.metrics.captured.labels(fence.domain.name).inc()
