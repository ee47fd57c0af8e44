"""Faults of one node's links to PostgreSQL, to Redis and to its clients."""

import asyncio
from contextlib import asynccontextmanager, suppress

from tests.faults.faults.registry import fault
from tests.support.proxy import Proxy

_COMMIT = b"COMMIT\0"  # The whole statement, not the end of READ COMMITTED.
_SCRIPT = b"EVALSHA"


@asynccontextmanager
async def healing(*proxies):
    try:
        yield
    finally:
        for proxy in proxies:
            proxy.heal()


def sever(*proxies):
    for proxy in proxies:
        proxy.refuse()
        proxy.cut()


async def _cut_off(target, *proxies):
    async with healing(*proxies):
        sever(*proxies)
        await target.endure()


async def _silence(target, *proxies):
    """Nothing passes and nothing is closed. Afterwards, what was held back arrives late, or never."""
    async with healing(*proxies):
        for proxy in proxies:
            proxy.black_hole()
        await target.endure()
        for proxy in proxies if target.random.random() < 0.5 else ():
            proxy.cut()


async def _delay(target, longest, *proxies):
    delay = target.random.uniform(0.01, longest)
    async with healing(*proxies):
        for proxy in proxies:
            proxy.delay(delay)
        await target.endure()


async def _ambush(target, trigger, text, *proxies):
    """Keep setting a trigger, for as long as the fault lasts."""
    fired = []

    async def keep_armed(proxy):
        while True:
            fired.append(await trigger(proxy, text))
            await asyncio.sleep(target.random.uniform(0.05, 0.5))

    async with healing(*proxies):
        with suppress(TimeoutError):
            async with asyncio.timeout(target.seconds):
                await asyncio.gather(*map(keep_armed, proxies))
        # A connection whose replies are being dropped would stay deaf after the fault.
        for proxy in proxies if trigger is Proxy.drop_reply else ():
            proxy.cut()
    return bool(fired)


@fault("postgres link")
async def cut_before_commit(target):
    return await _ambush(target, Proxy.cut_before, _COMMIT, target.site.postgres)


@fault("postgres link")
async def cut_after_commit(target):
    return await _ambush(target, Proxy.cut_after, _COMMIT, target.site.postgres)


@fault("postgres link")
async def commit_reply_lost(target):
    return await _ambush(target, Proxy.drop_reply, _COMMIT, target.site.postgres)


@fault("postgres link", 1.0, 4.0)
async def postgres_cut_off(target):
    await _cut_off(target, target.site.postgres)


@fault("postgres link", 1.0, 5.5)
async def postgres_silent(target):
    await _silence(target, target.site.postgres)


@fault("postgres link")
async def postgres_slow(target):
    await _delay(target, 0.08, target.site.postgres)


@fault("redis link", 1.0, 4.0)
async def redis_cut_off(target):
    await _cut_off(target, *target.site.redis.servers)


@fault("redis link", 1.0, 4.0)
async def redis_silent(target):
    await _silence(target, *target.site.redis.servers)


@fault("redis link")
async def redis_slow(target):
    await _delay(target, 0.5, *target.site.redis.servers)


@fault("redis link")
async def redis_reply_lost(target):
    trigger = target.random.choice([Proxy.drop_reply, Proxy.cut_after])
    return await _ambush(target, trigger, _SCRIPT, *target.site.redis.servers)


@fault("client link")
async def client_reply_lost(target):
    return await _ambush(target, Proxy.cut_after, b"POST /api/rooms/", target.site.clients)


@fault("client link")
async def clients_slow(target):
    await _delay(target, 0.5, target.site.clients, target.site.players)
