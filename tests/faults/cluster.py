"""Three nodes and their stores, with a proxy on every link."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import asyncpg

from tests.faults.disk import Disk
from tests.faults.launcher import Conditions
from tests.faults.media import Media
from tests.faults.node import LaunchedNode
from tests.faults.postgres_server import Postgres
from tests.faults.redis_group import RedisGroup, RedisRoute
from tests.support.nodes import sql, total
from tests.support.proxy import Proxy
from tests.support.servers import free_port

NODES = 3
# A cluster that keeps losing Redis backs off for half a minute, and would meet most faults with no cache to
# get wrong. The lease, the drain and every timeout keep their defaults.
TIMING = {"agreement": 0.05, "hold_age": 3.0}
_COUNTED = {
    "cache hits": ("cache_hits_total", {}),
    "commands committed with other rooms'": ("consistency_carpool_writes_total", {"result": "done"}),
}
# A short lease, so that a stray node's first drain is soon over.
_STRAY_TIMING = TIMING | {"lease": 0.75, "poll": 0.15}
_TIME_TO_CACHE = 3.0
_STATE = "consistency_epoch_state"
_METRICS = [_STATE, "consistency_reconciliation_backlog"]
_METRICS += [metric for metric, _ in _COUNTED.values()]


class Site:
    """One node, and its links to its clients and to the stores."""

    def __init__(self, postgres, redis, conditions, options):
        self.postgres = Proxy(postgres.port)
        self.redis = RedisRoute(redis)
        url = postgres.url().replace(f":{postgres.port}/", f":{self.postgres.port}/")
        self.players = Proxy(free_port())
        syncplay = ("--syncplay-port", str(self.players.target_port))
        self.node = LaunchedNode(url, self.redis.url, conditions, *options, *syncplay)
        self.clients = Proxy(self.node.port)
        self._earlier, self._counts = Counter(), Counter()

    @property
    def counts(self):
        """As of the last look, over all the node's lives."""
        return self._earlier + self._counts

    async def start(self, stack):
        await stack.enter_async_context(self.postgres)
        await self.redis.start(stack)
        await stack.enter_async_context(self.clients)
        await stack.enter_async_context(self.players)
        stack.enter_context(self.node)

    async def look(self):
        """The node's metrics, or none if it does not answer."""
        with suppress(OSError):
            metrics = await self.node.scrape(_METRICS)
            for name, (metric, labels) in _COUNTED.items():
                self._counts[name] = int(total(metrics, metric, **labels))
            return metrics
        return []

    async def revive(self):
        """Start the node until it stays up, as a supervisor would: its database may be away."""
        self._earlier, self._counts = self.counts, Counter()
        async with asyncio.timeout(90):
            while not await self.look():
                if not self.node.running:
                    self.node.launch()
                await asyncio.sleep(0.1)


class Cluster:
    def __init__(self, build, timing, postgres_disk, files_disk):
        self.postgres_disk = postgres_disk
        self.files_disk = files_disk
        self.files = files_disk.path
        """For the nodes' uploads and caches of films."""
        self.postgres = Postgres(postgres_disk)
        self.redis = RedisGroup()
        # The traffic has too few writers to make a node busy, so all but the first behave as if it did.
        conditions = [
            Conditions(timing=TIMING | timing, build=build, shares_eagerly=n > 0) for n in range(NODES)
        ]
        self.media = Media(self)
        self.sites = [Site(self.postgres, self.redis, own, self.media.options) for own in conditions]
        for number, site in enumerate(self.sites):
            site.node.keep_data_in(self.files / f"node-{number}")
        self._build = build

    def use_postgres(self, server):
        """Send the nodes' new connections to another server."""
        self.postgres = server
        for site in self.sites:
            site.postgres.target_port = server.port

    def remove_postgres(self):
        self.postgres.__exit__()

    @asynccontextmanager
    async def stray_node(self, postgres):
        """A node of another database, on this cluster's Redis. It caches, unless a fault prevents that."""
        async with AsyncExitStack() as stack:
            route = RedisRoute(self.redis)
            await route.start(stack)
            conditions = Conditions(timing=_STRAY_TIMING, build=self._build)
            node = stack.enter_context(LaunchedNode(postgres.url(), route.url, conditions))
            await asyncio.to_thread(node.wait_until_ready)
            with suppress(TimeoutError):
                async with asyncio.timeout(_TIME_TO_CACHE):
                    while not total(await node.scrape([_STATE]), _STATE, state="caching"):
                        await asyncio.sleep(0.1)
            yield node

    async def is_caching(self):
        looks = await asyncio.gather(*(site.look() for site in self.sites))
        return all(total(metrics, _STATE, state="caching") for metrics in looks)

    async def wait_until_caching(self, timeout):
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not await self.is_caching():
                    await asyncio.sleep(0.25)
                return True
        return False

    async def leftovers(self):
        """What a healed and idle cluster should not have. This alone looks behind the public interface."""
        try:
            [epoch] = await sql(self.postgres.url(), "SELECT epoch_id AS id, replid FROM consistency_epoch")
        except (OSError, asyncpg.PostgresError) as error:
            return [f"PostgreSQL does not answer: {error}"]
        if epoch["replid"] is None or not await self.is_caching():
            return ["The cluster has not gone back to caching."]
        redis = (await self.redis.master()).client
        fences = await redis.keys(f"{epoch['id']}:fence:*")
        found = [] if fences else ["Redis holds no fence at all, so the search for pending ones is blind."]
        for key, value in zip(fences, await redis.mget(fences) if fences else [], strict=True):
            if value and value.startswith(f"{epoch['replid']}p"):
                found.append(f"The fence {key} is still pending.")
        found += [f"A hold is left: {mark}" for mark in await redis.zrange(f"{epoch['id']}:holds", 0, -1)]
        for number, site in enumerate(self.sites):
            if backlog := total(await site.look(), "consistency_reconciliation_backlog"):
                found.append(f"Node {number} has {backlog:.0f} outcomes or holds still to settle.")
        return found


@asynccontextmanager
async def running_cluster(build, timing):
    async with AsyncExitStack() as stack:
        cluster = Cluster(build, timing, stack.enter_context(Disk()), stack.enter_context(Disk()))
        stack.callback(cluster.remove_postgres)
        cluster.media.fill_library()
        await asyncio.gather(asyncio.to_thread(cluster.postgres.start), cluster.redis.start(stack))
        for site in cluster.sites:
            site.node.wrapper = cluster.files_disk.entry
            await site.start(stack)
        await cluster.redis.mend()
        for site in cluster.sites:
            await asyncio.to_thread(site.node.wait_until_ready)
        assert await cluster.wait_until_caching(60), f"The cluster does not cache:\n{site.node.log}"
        yield cluster
