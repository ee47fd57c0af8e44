"""The library's entry point: it puts the parts together and runs their background work."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Hashable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from prometheus_client import CollectorRegistry

from consistency.admin.migrations import check_capture, check_migrated, check_redis, known_migrations
from consistency.admin.older_nodes import hold_schema
from consistency.admin.retention import prune
from consistency.cache.auditor import Auditor
from consistency.cache.fences import FenceStore
from consistency.cache.local import LocalCache
from consistency.cache.reads import Reader, Readings
from consistency.cache.repair import Repairer
from consistency.cache.singleflight import SingleFlight
from consistency.domains import Domain, Owner
from consistency.epochs.keeper import EpochKeeper
from consistency.errors import Unavailable
from consistency.log.bus import Bus
from consistency.log.events import Message, Signal
from consistency.log.follower import Follower, Logs
from consistency.metrics import Metrics
from consistency.node import Node, Work, Workers
from consistency.rates import Rate, spend
from consistency.stores.postgres import Connection, Database
from consistency.stores.redis import RedisLink
from consistency.timing import Timing, steady
from consistency.views import Entry, Eventual, Strong, V, View
from consistency.write.attempt import Plan, Writer
from consistency.write.capture import Capture, OnChange
from consistency.write.holds import Claim, Holds, Stock
from consistency.write.outcomes import PostCommit
from consistency.write.receipts import Request
from consistency.write.scheduler import Scheduler
from consistency.write.transaction import Transaction, run_request

T = TypeVar("T")


@dataclass(frozen=True)
class Model:
    """What an application keeps consistent."""

    domains: Sequence[Domain]
    stocks: Sequence[Stock] = ()
    audited: Sequence[View[Any]] = ()
    """Views for the auditor to compare by value. Each is keyed exactly like its longest-keyed source."""
    on_change: OnChange | None = None


class Coordinator:
    """One node's access to the stores. Make it inside the event loop, and use it inside `running()`."""

    def __init__(
        self,
        model: Model,
        database_url: str,
        redis_url: str | None = None,
        *,
        registry: CollectorRegistry | None = None,
        timing: Timing | None = None,
        pool_size: int = 16,
        local_cache_bytes: int = 32 * 2**20,
        migrations: Sequence[Path | str] | None = None,
    ) -> None:
        """Given `migrations`, the folders passed to `migrate`, it never runs beside a newer schema."""
        self._migrations = None if migrations is None else known_migrations([*map(Path, migrations)])
        self.registry = registry or CollectorRegistry()
        self._url = database_url
        self._timing = timing = timing or Timing()
        self._domains = {domain.name: domain for domain in model.domains}
        metrics = Metrics(self.registry)
        self.database = database = Database(database_url, pool_size, timing)
        """For reads that need no cache, and for tables that no view depends on."""
        # Leases and log heads have their own connections, so that a busy pool cannot starve them.
        self._control = Database(database_url, 2, timing)
        self._link = link = RedisLink(redis_url, timing.redis_timeout)
        self._logs = Logs(database, self._control, metrics)
        self._epochs = epochs = EpochKeeper(
            self._control, link, timing, metrics, on_move=self._reconnect, on_stream=self._logs.begin_stream
        )
        database.on_connect = self._control.on_connect = self._check_connection
        self._node = node = Node(database, link, epochs, timing, metrics)
        self._bus = bus = Bus(node, self._receive, self._logs.names)

        fences = FenceStore(link, timing, metrics)
        self._loads = loads = SingleFlight()
        self._local = local = LocalCache(local_cache_bytes, metrics)
        self._repairer = repairer = Repairer(node, fences)
        self._reader = reader = Reader(node, fences, repairer, local, loads)
        self._auditor = Auditor(node, fences, reader, repairer, model.domains, model.audited)

        holds = Holds(node, {stock.name: stock for stock in model.stocks}, loads)
        self._post_commit = PostCommit(node, fences, holds, local, bus, self._auditor)
        # Writers may wait on locks, so some connections are always left to readers.
        writer = Writer(node, max(pool_size * 2 // 3, 1), fences, holds, self._post_commit)
        self._scheduler = Scheduler(node, writer)
        self._capture = Capture(node, self._scheduler, self._domains, model.on_change)
        self._workers = Workers(metrics)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Coordinator"]:
        """Connect and start the workers. The database must have been migrated."""
        async with contextlib.AsyncExitStack() as stack:
            for database in (self.database, self._control):
                await database.open()
                stack.callback(database.close)
            await check_migrated(self._control)
            await check_capture(self._control, self._domains.values())
            if self._link.address.is_configured:
                stack.push_async_callback(self._link.aclose)
                await check_redis(self._link)
            stack.push_async_callback(self._stop)
            await self._epochs.poll()
            await self._bus.announce_node()
            await self._start_workers()
            if not self._epochs.writable:  # The last epoch's Redis or PostgreSQL is gone.
                await self._epochs.wait_until_writable(steady() + self._timing.write_patience)
            yield self

    async def read(self, entry: Entry[V]) -> Strong[V]:
        """A committed value at least as new as PostgreSQL's is now. Failing that, `Unavailable`."""
        return (await self._reader.read([entry]))[entry]

    async def read_many(
        self, content: Sequence[Entry[Any]], *, guards: Sequence[Entry[Any]] = ()
    ) -> Readings:
        """Strong reads that share one round trip when warm.

        The guards are read as if after the content: if they allow it to be shown, none of it was committed
        after a revocation.
        """
        return await self._reader.read(content, guards)

    async def read_eventual(
        self, load: Callable[..., Awaitable[V]], *key: Hashable, max_age: float
    ) -> Eventual[V]:
        """The result of `load(connection, *key)`, from at most `max_age` seconds ago.

        Results are cached by `load` and `key`, so `load` must be the same function each time, and no closure.
        """
        return await self._reader.read_eventual(load, key, max_age)

    def transaction(
        self,
        *,
        shared: Collection[Owner] = (),
        exclusive: Collection[Owner] = (),
        request: Request | None = None,
        claims: Sequence[Claim] = (),
    ) -> AbstractAsyncContextManager[Transaction]:
        """One attempt at a write. It commits if the block ends normally. Most callers want `write`."""
        return self._scheduler.transaction(
            Plan(shared, exclusive, [request] if request else [], claims=claims)
        )

    async def write(
        self,
        body: Callable[[Transaction], Awaitable[T]],
        *,
        shared: Collection[Owner] = (),
        exclusive: Collection[Owner] = (),
        request: Request | None = None,
        claims: Sequence[Claim] = (),
        reads: Collection[Entry[Any]] = (),
        together: bool = False,
        brief: bool = False,
        can_wait: bool = False,
    ) -> T:
        """Run `body` in a transaction. If Redis fails, wait for the cluster to leave it, then rerun.

        It gives up `Timing.write_patience` after this call, whatever it has waited for.
        `reads` are entries that the body will ask `Transaction.read` for. A `RowView` costs no extra query.
        `together` lets it share a transaction with other such writes queued for the same owner. It then runs
        in another task, and may be rerun because another write of its batch failed.
        `brief` adds that it is quick enough for other owners' writes to wait behind it as well.
        `can_wait` adds that the owner's other writes go first, and that a busy owner may hold it for 40 ms.
        """
        plan = Plan(shared, exclusive, [request] if request else [], reads, claims)
        if request:
            body = partial(run_request, body)
        return await self._scheduler.write(body, plan, together=together, brief=brief, can_wait=can_wait)

    def follow(
        self, owner: Owner, wake: Callable[[], None] | None = None
    ) -> AbstractAsyncContextManager[Follower]:
        """Follow an owner's log from its present end."""
        return self._logs.follow(owner, wake, self._bus.subscribe)

    def signal(self, owner: Owner, topic: str, payload: bytes = b"") -> None:
        """Tell the owner's followers, on all nodes, something that may be lost.

        Raises `ProtocolViolation` for a payload over 4 KiB or a topic over 100 characters.
        """
        self._bus.signal(owner.name, Signal(topic, payload))

    async def spend(self, rate: Rate, key: str, units: int = 1) -> float:
        """Take from a bucket that all nodes share, or give back. Returns 0, or else the seconds to wait."""
        return await spend(self._node, rate, key, units)

    async def repeat(self, name: str, work: Work, every: float | Work) -> None:
        """Run background work until the coordinator stops. `every` is seconds, or something to wait for."""
        await self._workers.start(name, work, every)

    async def repair_fences(self) -> Counter[str] | None:
        """Check every row's fence. Counts those `equal`, `pending`, `behind` and `ahead`. None in BYPASS.

        Those behind are repaired as captured changes are. One that is ahead ends the epoch and the stream.
        """
        epoch = self._epochs.lease()
        if epoch is None:
            return None
        found = await self._auditor.check_every_fence(epoch)
        if not found["ahead"]:
            await self._capture.sweep()
        return found

    async def start_afresh(self) -> None:
        """Begin a new epoch and stream, so that no earlier cache or cursor is believed."""
        await self._epochs.end()
        drain = self._timing.lease + self._timing.drain_margin
        if not await self._epochs.wait_until_writable(steady() + drain + self._timing.write_patience):
            raise Unavailable("the old epoch has ended, but the new one has not begun")

    def now(self) -> float:
        """The cluster's clock, in Unix seconds."""
        return self._epochs.clock.now()

    @property
    def stream(self) -> str:
        """Versions and log positions compare only within one stream."""
        return self._epochs.stream

    @property
    def caching(self) -> bool:
        return self._epochs.lease() is not None

    @property
    def ready(self) -> bool:
        """Whether PostgreSQL is answering. Redis is never needed."""
        return self._epochs.database_is_up

    def _receive(self, message: Message) -> None:
        self._local.invalidate(message.invalidations)
        self._logs.receive(message)

    async def _check_connection(self, connection: Connection) -> None:
        if self._migrations is not None:
            await hold_schema(connection, self._migrations)
        await self._epochs.check_connection(connection)

    async def _reconnect(self) -> None:
        """The server that was left may still answer, and a node must not mix the two."""
        await self.database.reconnect()
        await self._control.reconnect()

    async def _start_workers(self) -> None:
        start, timing = self._workers.start, self._timing
        await start("epoch", self._epochs.poll, self._epochs.pause)
        await start("heads", self._logs.check_heads, timing.poll)
        await start("stalled", self._control.end_stalled, timing.idle_in_transaction / 2)
        await start("bus-send", self._bus.send, self._bus.wait_for_messages)
        await start("bus-notify", partial(self._bus.listen, self._url), timing.poll / 10)
        await start("reconcile", self._post_commit.reconcile, timing.sweep)
        await start("capture", self._capture.sweep, timing.sweep)
        await start("audit", self._auditor.audit, timing.audit)
        await start("prune", partial(prune, self.database, timing), timing.prune)
        if self._link.address.is_configured:
            await start("bus-trim", self._bus.trim, self._bus.wait_for_redaction)
            await start("bus-stream", self._bus.read_stream, timing.poll / 10)
            await start("repair", partial(self._repairer.sweep, self._domains, timing.sweep), timing.sweep)

    async def _stop(self) -> None:
        await self._workers.close()
        await self._scheduler.close()
        await self._loads.close()
        with contextlib.suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(self._timing.poll):
                await self._bus.send()
                await self._epochs.leave()
