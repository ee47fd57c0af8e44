"""Strong reads fetch the fences once, then use L1, L2 or PostgreSQL.

Eventual reads use this node's memory. They are for listings, never for deciding who may do what.
"""

import contextlib
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
from cachetools import LRUCache

from consistency.cache.fences import Committed, FenceStore, Pending, Reply, Settlement, Shared
from consistency.cache.local import LocalCache
from consistency.cache.repair import Repairer
from consistency.cache.singleflight import Batcher, SingleFlight
from consistency.domains import Domain, Fence
from consistency.errors import Unavailable
from consistency.node import Node
from consistency.stores.redis import RedisUnavailable
from consistency.timing import steady
from consistency.views import Encoded, Entry, Eventual, Strong, V, Versioned, Versions, at_least

_MAX_GUARD_READS = 8
_MAX_EVENTUAL_RESULTS = 1024


class Readings:
    """The results of one read, by entry."""

    def __init__(self, found: Mapping[Entry[Any], Versioned[Any]]) -> None:
        self._found = found

    def __getitem__(self, entry: Entry[V]) -> Strong[V]:
        return Strong(*self._found[entry])


class _Lookup(msgspec.Struct, frozen=True):
    """What the fences said about one entry."""

    source: str
    """The level that was hit, or the reason for going to PostgreSQL."""
    hit: Versioned[Any] | None = None
    exact: bool = False
    epoch: str | None = None
    """Where to put a loaded value; None while Redis is not to be used."""
    pending: dict[Fence, Pending] = {}
    cause: Domain | None = None
    """The source whose fence ruled the caches out, if one did."""


_Lookups = Mapping[Entry[Any], _Lookup]


def _held_up(epoch: str, states: Mapping[Fence, Committed | Pending]) -> _Lookup:
    pending = {fence: state for fence, state in states.items() if isinstance(state, Pending)}
    written = [fence for fence, state in pending.items() if state.reserved]
    reason, cause = ("pending", written[0]) if written else ("fence_missing", next(iter(pending)))
    return _Lookup(reason, epoch=epoch, pending=pending, cause=cause.domain)


def _is_fresh(copy: Versioned[Any] | Shared, fences: Versions) -> bool:
    return at_least(copy.versions, fences)


def _has_changed(before: Versioned[Any], after: Versioned[Any]) -> bool:
    return before.versions != after.versions


class Reader:
    def __init__(
        self, node: Node, fences: FenceStore, repairer: Repairer, local: LocalCache, loads: SingleFlight
    ) -> None:
        self._node = node
        self._fences = fences
        self._repairer = repairer
        self._local = local
        self._loads = loads
        self._batcher = Batcher(self._read_fences)
        self._eventual: LRUCache[object, tuple[float, Any]] = LRUCache(_MAX_EVENTUAL_RESULTS)

    async def read(self, content: Sequence[Entry[Any]], guards: Sequence[Entry[Any]] = ()) -> Readings:
        """Read `content`, then `guards`, which reflect every commit that came before any of the content."""
        lookups = await self._check_fences([*content, *guards])
        found, read_again = {}, False
        for entry in content:
            found[entry] = self._hit(entry, lookup := lookups[entry]) or await self._miss(entry, lookup)
            # A value at exactly its fence was committed before the guards' fences were read. Any newer one
            # may follow a revocation which that read of the fences did not see.
            read_again |= not lookup.exact
        for _ in range(_MAX_GUARD_READS):
            if guards and read_again:
                lookups = await self._check_fences(guards)
            read_again = False
            for entry in guards:
                checked = self._hit(entry, lookup := lookups[entry]) or await self._miss(entry, lookup)
                # A guard that is also content may have moved on, and its new value needs guarding in turn.
                read_again |= entry in content and _has_changed(found[entry], checked)
                found[entry] = checked
            if not read_again:
                return Readings(found)
        raise Unavailable("a guard kept changing while it was read")

    def _check_fences(self, entries: Sequence[Entry[Any]]) -> Awaitable[_Lookups]:
        """All in one call, which is sent after this one. Other readers' entries may be in the result too."""
        return self._batcher.join(entries)

    async def _read_fences(
        self, entries: Collection[Entry[Any]], outdated: Collection[Entry[Any]] = ()
    ) -> _Lookups:
        """L2 is asked only for what L1 lacks, or has been found to hold `outdated`."""
        epoch = self._node.epochs.lease()
        if epoch is None:
            return dict.fromkeys(entries, _Lookup("bypass"))
        local = [(entry, entry.fences, self._local.get(epoch.id, entry)) for entry in entries]
        fences = list({fence: None for _, own, _ in local for fence in own})
        wanted = [(e, copy.versions if copy else ()) for e, _, copy in local if not copy or e in outdated]
        try:
            reply = await self._fences.read(epoch.id, fences, wanted)
        except RedisUnavailable:
            return dict.fromkeys(entries, _Lookup("redis_error"))
        # Checked after the reply, because this node may have been frozen while it waited.
        if self._node.epochs.lease() != epoch:
            return dict.fromkeys(entries, _Lookup("lease_expired"))
        if not epoch.uses(reply.replid):
            return dict.fromkeys(entries, _Lookup("other_redis"))
        lookups = {entry: self._look_up(epoch.id, entry, own, copy, reply) for entry, own, copy in local}
        stale = {e for e, lookup in lookups.items() if lookup.source == "stale" and e not in reply.entries}
        return await self._read_fences(entries, stale) if stale and not outdated else lookups

    def _look_up(
        self, epoch: str, entry: Entry[V], fences: Sequence[Fence], local: Versioned[V] | None, reply: Reply
    ) -> _Lookup:
        floor: Versions = ()
        for fence in fences:
            if not isinstance(state := reply.fences[fence], Committed):
                return _held_up(epoch, {fence: reply.fences[fence] for fence in fences})
            floor += (state.version,)
        if local and _is_fresh(local, floor):
            return _Lookup("l1", local, exact=local.versions == floor)
        shared = reply.entries.get(entry)
        if shared and _is_fresh(shared, floor):
            try:
                copy = Versioned(entry.view.decode(shared.data), shared.versions)
            except msgspec.DecodeError:  # Written by a release whose view has another shape.
                return _Lookup("undecodable", epoch=epoch)
            self._local.set_if_version_at_least(epoch, Encoded(entry, copy, shared.data))
            return _Lookup("l2", copy, exact=copy.versions == floor)
        if old := shared or local:
            sources = zip(entry.view.sources, old.versions, floor, strict=True)
            return _Lookup(
                "stale", epoch=epoch, cause=next(d for d, cached, least in sources if cached < least)
            )
        return _Lookup("miss", epoch=epoch)

    def _hit(self, entry: Entry[V], lookup: _Lookup) -> Versioned[V] | None:
        """Also counts it, or its absence."""
        counts = self._node.metrics.hits if lookup.hit else self._node.metrics.fallbacks
        counts[(lookup.cause or entry.view.sources[0]).name, lookup.source] += 1
        return lookup.hit

    async def _miss(self, entry: Entry[V], lookup: _Lookup) -> Versioned[V]:
        return await self._loads.join(entry, partial(self._load, entry, lookup))

    async def _load(self, entry: Entry[V], lookup: _Lookup) -> Versioned[V]:
        """Load from PostgreSQL, repairing on the way: the load is step 3 in `repair.py`."""
        async with self._node.database.connection() as connection:
            if lookup.epoch is None:
                return await entry.load(connection)
            passed = await self._repairer.pass_barrier(connection, lookup.pending)
            loaded = await entry.load(connection)
        # The load may have been the first to reach another server, whose rows are not this epoch's.
        if not self._node.epochs.is_current(lookup.epoch):
            return loaded
        versions = dict(zip(entry.fences, loaded.versions, strict=True))
        settlements = [Settlement(fence, lookup.pending[fence], versions[fence]) for fence in passed]
        encoded = Encoded.of(entry, loaded)
        self._local.set_if_version_at_least(lookup.epoch, encoded)
        with contextlib.suppress(RedisUnavailable):  # The value is right either way.
            await self._repairer.settle(lookup.epoch, settlements, [encoded])
        return loaded

    async def read_eventual(
        self, load: Callable[..., Awaitable[V]], key: tuple[Hashable, ...], max_age: float
    ) -> Eventual[V]:
        began = steady()

        def young_enough() -> tuple[float, V] | None:
            cached: tuple[float, V] | None = self._eventual.get((load, key))
            return cached if cached and began - cached[0] <= max_age else None

        async def refresh() -> tuple[float, V]:
            if cached := young_enough():
                return cached
            # The age counts from before the query, so the bound holds however slow that is.
            asked = steady()
            async with self._node.database.connection() as connection:
                cached = self._eventual[load, key] = (asked, await load(connection, *key))
            return cached

        # The latest caller's `refresh` is the one that runs, so all who share it must have the same bound.
        asked, value = young_enough() or await self._loads.join((load, key, max_age), refresh)
        return Eventual(value, max(began - asked, 0.0))
