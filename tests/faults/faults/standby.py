"""Faults of a primary with a synchronous standby. One is attached only for the fault, to keep runs cheap."""

import asyncio
from contextlib import asynccontextmanager

from consistency import Timing
from tests.faults.faults.links import healing, sever
from tests.faults.faults.registry import fault
from tests.support.proxy import Proxy
from tests.support.waiting import until

_SYNCHRONOUS_TRAFFIC = 0.3
_CHANCE_OF_TIMEOUTS = 0.15


async def _require_standby(primary, names):
    async def has_effect():
        return (await primary.run("SHOW synchronous_standby_names"))[0][0] == names

    await primary.run(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
    await primary.run("SELECT pg_reload_conf()")
    await until(has_effect, timeout=60, what="PostgreSQL to take a setting")
    # It is the checkpointer that tells the other processes whether to wait.
    await primary.run("CHECKPOINT")


@asynccontextmanager
async def _standby(cluster):
    """Gives the standby, which has every commit, and its link. Whichever is not the primary then goes."""
    primary = cluster.postgres
    async with Proxy(primary.port) as link:
        standby = await asyncio.to_thread(primary.start_copy, follows=link.port)
        try:
            await _require_standby(primary, "*")
            # The WAL is sent in order, so this commit waits for those that did not.
            async with asyncio.timeout(60):
                await primary.run("SELECT pg_logical_emit_message(true, 'harness', '')")
            await asyncio.sleep(_SYNCHRONOUS_TRAFFIC)
            yield standby, link
        finally:
            await asyncio.to_thread((standby if cluster.postgres is primary else primary).__exit__)


async def _fail_over(cluster, standby):
    await asyncio.to_thread(cluster.postgres.crash)
    [(promoted,)] = await standby.run("SELECT pg_promote()")
    assert promoted
    cluster.use_postgres(standby)


@fault("postgres", 0.1, 1.5)
async def standby_promoted(target):
    """The standby is cut off first, so the primary dies with commits that only it has."""
    async with _standby(target.cluster) as (standby, link):
        sever(link)
        await target.endure()
        if target.random.random() < _CHANCE_OF_TIMEOUTS:
            # A node that gave up on a commit by cancelling it would make it visible.
            await asyncio.sleep(Timing().query_timeout + 0.5)
        await _fail_over(target.cluster, standby)


@fault("postgres", 1.5, 3.0)
async def standby_left_behind(target):
    """The same, but the primary first runs again for a while. A restart shows the commits that waited."""
    async with _standby(target.cluster) as (standby, link):
        sever(link)
        await asyncio.sleep(_SYNCHRONOUS_TRAFFIC)
        await asyncio.to_thread(target.cluster.postgres.crash)
        await asyncio.to_thread(target.cluster.postgres.start)
        await target.endure()
        await _fail_over(target.cluster, standby)


@fault("postgres", 1.0, 3.5)
async def standby_down(target):
    async with _standby(target.cluster) as (_, link):
        async with healing(link):
            sever(link)
            await target.endure()
        await asyncio.sleep(_SYNCHRONOUS_TRAFFIC)
        await _require_standby(target.cluster.postgres, "")
