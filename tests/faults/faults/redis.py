"""Faults of the Redis servers."""

import asyncio
from contextlib import asynccontextmanager, suppress

from tests.faults.faults.links import healing, sever
from tests.faults.faults.registry import fault


@fault("redis", 0.2, 3.5)
async def redis_killed(target):
    """It comes back empty, unless Sentinel has replaced it by then."""
    server = (await target.cluster.redis.master()).server
    server.kill()
    (server.directory / "dump.rdb").unlink(missing_ok=True)
    await target.endure()
    await asyncio.to_thread(server.start)
    await target.cluster.redis.mend()


@fault("redis", 0.3, 3.5)
async def redis_frozen(target):
    server = (await target.cluster.redis.master()).server
    server.freeze()
    await target.endure()
    server.thaw()
    await target.cluster.redis.mend()


@fault("redis")
async def redis_flushed(target):
    master = await target.cluster.redis.master()
    for _ in range(5):
        await master.client.flushall()
        await master.client.script_flush()
        await asyncio.sleep(target.seconds / 5)


@asynccontextmanager
async def _short_of_memory(target, policy):
    redis = (await target.cluster.redis.master()).client
    await redis.config_set("maxmemory-policy", policy)
    try:
        yield redis
    finally:
        await redis.config_set("maxmemory", 0)


@fault("redis")
async def redis_evicting(target):
    async with _short_of_memory(target, "allkeys-random") as redis:
        before = (await redis.info("stats"))["evicted_keys"]
        for _ in range(10):
            memory = await redis.info("memory")
            counted = memory["used_memory"] - memory["mem_not_counted_for_evict"]
            await redis.config_set("maxmemory", counted - 4096)
            await asyncio.sleep(target.seconds / 10)
        return (await redis.info("stats"))["evicted_keys"] > before


@fault("redis")
async def redis_full(target):
    async with _short_of_memory(target, "noeviction") as redis:
        await redis.config_set("maxmemory", 1)
        await target.endure()


@fault("redis", 0.5, 1.5)
async def redis_rewound(target):
    """Restarted from an old snapshot, so quickly that neither Sentinel nor a node need notice a gap."""
    master = await target.cluster.redis.master()
    await master.client.save()
    await target.endure()
    # Without yielding: the proxies run in this event loop, so no node is refused a connection meanwhile.
    master.server.kill()
    master.server.start()
    await target.cluster.redis.mend()


@fault("redis", 2.0, 4.0)
async def redis_split(target):
    """A failover with two masters: one node cannot reach Sentinel, and keeps to the old one."""
    group = target.cluster.redis
    old, links = await group.master(), [target.site.redis.sentinel]
    async with healing(old.peers, *links):
        sever(old.peers, *links)
        with suppress(TimeoutError):
            async with asyncio.timeout(15):
                while await group.master() is old:
                    await asyncio.sleep(0.1)
        await target.endure()
        roles = [(await member.client.role())[0] for member in group.members]
    await group.mend()
    return roles == ["master", "master"]
