"""Compares fences and strong reads with PostgreSQL: a sample of recent writes, or every row on request."""

import logging
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from typing import Any

from consistency.cache.fences import Committed, FenceStore, Pending
from consistency.cache.reads import Reader
from consistency.cache.repair import Repairer
from consistency.domains import Domain, Fence
from consistency.epochs.rules import Epoch
from consistency.errors import Unavailable
from consistency.node import Node
from consistency.stores.postgres import Database
from consistency.stores.redis import RedisUnavailable
from consistency.views import Entry, View, at_least, version_view

log = logging.getLogger(__name__)

_SAMPLE = 16
_PAGE = 500
_RELATIONS = ("equal", "fence_behind_db", "fence_ahead_db", "pending_ahead_db", "pending_settled_in_db")
_CHANGED = "SELECT DISTINCT key[1] FROM consistency_changes WHERE key[1] = ANY($1)"
_RECORD_CHANGE = "INSERT INTO consistency_changes (domain, key) VALUES ($1, $2)"


async def compare_fences(
    database: Database, store: FenceStore, epoch: Epoch, versions: dict[Fence, int]
) -> dict[Fence, tuple[str, Committed | Pending]]:
    """Each fence's relation to its row, given the versions that were just read from the rows.

    Leaves out missing fences, and owners that another program has changed, which only promise to converge.
    """
    changed = {owner for (owner,) in await database.fetch(_CHANGED, {fence.key[0] for fence in versions})}
    replid, states = await store.peek(epoch.id, [fence for fence in versions if fence.key[0] not in changed])
    if not epoch.uses(replid):
        raise RedisUnavailable(ConnectionError("another Redis answered"))
    found: dict[Fence, tuple[str, Committed | Pending]] = {}
    for fence, state in states.items():
        version = state.reserved if isinstance(state, Pending) else state.version
        # The row was read first, so a newer fence may only mean a write since then.
        is_ahead = version > versions[fence] and version > await database.fetchval(
            fence.domain.version_query, *fence.key
        )
        if isinstance(state, Pending):
            relation = "pending_ahead_db" if is_ahead else "pending_settled_in_db"
        else:
            relation = (
                "fence_ahead_db" if is_ahead else "fence_behind_db" if version < versions[fence] else "equal"
            )
        found[fence] = relation, state
    return found


async def _all_versions(database: Database, domain: Domain) -> AsyncIterator[dict[Fence, int]]:
    """Every row's version, a page at a time."""
    key = ", ".join(domain.key)
    after = ", ".join(f"${number + 1}" for number in range(len(domain.key)))
    query = f"SELECT {domain.version}, {key} FROM {domain.table} {{}} ORDER BY {key} LIMIT {_PAGE}"
    rows = await database.fetch(query.format(""))
    while rows:
        yield {domain(*row[1:]): row[0] for row in rows}
        rows = await database.fetch(query.format(f"WHERE ({key}) > ({after})"), *rows[-1][1:])


class Auditor:
    def __init__(
        self,
        node: Node,
        fences: FenceStore,
        reader: Reader,
        repairer: Repairer,
        domains: Sequence[Domain],
        views: Sequence[View[Any]],
    ) -> None:
        self._node = node
        self._fences = fences
        self._reader = reader
        self._repairer = repairer
        self._views = {
            domain: [version_view(domain), *(view for view in views if domain in view.sources)]
            for domain in domains
        }
        self._recent: deque[Fence] = deque(maxlen=_SAMPLE)
        for domain in domains:  # An alert on an increase needs to have seen the zero.
            node.metrics.violations.labels(domain.name)

    def note(self, written: Iterable[Fence]) -> None:
        self._recent.extend(written)

    async def audit(self) -> None:
        sample = set(self._recent)
        self._recent.clear()
        relations: Counter[tuple[Domain, str]] = Counter()
        if sample and (epoch := self._node.epochs.lease()):
            versions = {f: await self._node.database.fetchval(f.domain.version_query, *f.key) for f in sample}
            with suppress(RedisUnavailable):  # The reads below must be right without Redis too.
                found = await compare_fences(self._node.database, self._fences, epoch, versions)
                if self._node.epochs.lease() == epoch:
                    relations.update((fence.domain, relation) for fence, (relation, _) in found.items())
        for fence in sample:
            for view in self._views.get(fence.domain, ()):
                if all(len(source.key) <= len(fence.key) for source in view.sources):
                    await self._check(fence, view(*fence.key))
        for domain in self._views:
            for name in _RELATIONS:
                self._node.metrics.compared.labels(domain.name, name).set(relations[domain, name])

    async def check_every_fence(self, epoch: Epoch) -> Counter[str]:
        """Repairs the pending ones, and records those that are behind as if the triggers had seen them."""
        found: Counter[str] = Counter()
        for domain in self._views:
            async for versions in _all_versions(self._node.database, domain):
                found += await self._check_page(epoch, versions)
                if found["ahead"]:  # The epoch has ended, and every fence with it.
                    return found
        return found

    async def _check_page(self, epoch: Epoch, versions: dict[Fence, int]) -> Counter[str]:
        found = await compare_fences(self._node.database, self._fences, epoch, versions)
        if self._node.epochs.lease() != epoch:
            raise Unavailable("the epoch ended while its fences were being checked")
        relations = Counter(relation for relation, _ in found.values())
        for fence, (relation, _) in found.items():
            if relation == "fence_ahead_db":
                await self._node.epochs.end_as_rewound(epoch, fence)
                return Counter(ahead=relations[relation])
            if relation == "fence_behind_db":
                await self._node.database.fetch(_RECORD_CHANGE, fence.domain.name, fence.key)
        pending = {fence: state for fence, (_, state) in found.items() if isinstance(state, Pending)}
        await self._repairer.repair(epoch, pending)
        return Counter(equal=relations["equal"], behind=relations["fence_behind_db"], pending=len(pending))

    async def _check(self, fence: Fence, entry: Entry[Any]) -> None:
        async with self._node.database.connection() as connection:
            truth = await entry.load(connection)
            # A change by another program is only promised to converge.
            if await connection.fetch(_CHANGED, fence.key[:1]):
                return
        read = (await self._reader.read([entry]))[entry]
        self._node.metrics.audits.labels(fence.domain.name).inc()
        stale = not at_least(read.versions, truth.versions)
        if read.versions == truth.versions and read.value != truth.value:
            # Something was written without its fence, unless another program did it between the two reads.
            async with self._node.database.connection() as connection:
                capturing = await connection.fetch(_CHANGED, fence.key[:1])
                stale = not capturing and await entry.load(connection) == truth
        if stale:
            self._node.metrics.violations.labels(fence.domain.name).inc()
            log.error(
                "Stale strong read of %s: got %s, expected %s.", entry.name, read.versions, truth.versions
            )
