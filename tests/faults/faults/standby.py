"""Faults of a primary with a synchronous standby. One is attached only for the fault, to keep runs cheap."""

import asyncio
from contextlib import asynccontextmanager

from consistency import Timing
from tests.faults.checker import Promise
from tests.faults.faults.links import healing, sever
from tests.faults.faults.registry import fault
from tests.faults.history import Outcome, now
from tests.faults.model import WRITES
from tests.support.proxy import Proxy
from tests.support.waiting import until

_TIME_FOR_WRITES = 0.5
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
            await asyncio.sleep(_TIME_FOR_WRITES)
            yield standby, link
        finally:
            await asyncio.to_thread((standby if cluster.postgres is primary else primary).__exit__)


def _acknowledged_since(history, at):
    """The acks of writes that were first sent after this time."""
    for room in history.rooms.values():
        if room.operations and room.operations[-1].start > at:
            writes = [operation for operation in room.operations if operation.kind in WRITES]
            earlier = {write.request for write in writes if write.start <= at}
            yield from (w for w in writes if w.outcome is Outcome.SUCCEEDED and w.request not in earlier)


@asynccontextmanager
async def _failover(target):
    """The standby is cut off first, so the primary dies with commits that only it has."""
    cluster = target.cluster
    async with _standby(cluster) as (standby, link):
        sever(link)
        cut_at = now()
        yield
        await asyncio.to_thread(cluster.postgres.crash)
        [(promoted,)] = await standby.run("SELECT pg_promote()")
        assert promoted
        for ack in _acknowledged_since(target.history, cut_at):
            text = f"The {ack.kind} {ack.request} was acknowledged, but the standby never got it."
            target.history.findings.append((Promise.ONCE, text))
        cluster.use_postgres(standby)


@fault("postgres", 0.1, 1.5)
async def standby_promoted(target):
    async with _failover(target):
        await target.endure()
        if target.random.random() < _CHANCE_OF_TIMEOUTS:
            # A node that gave up on a commit by cancelling it would make it visible.
            await asyncio.sleep(Timing().query_timeout + 0.5)


@fault("postgres", 1.5, 3.0)
async def standby_left_behind(target):
    """Before the failover the primary is restarted, which makes the commits that waited visible."""
    async with _failover(target):
        await asyncio.sleep(_TIME_FOR_WRITES)
        await asyncio.to_thread(target.cluster.postgres.crash)
        await asyncio.to_thread(target.cluster.postgres.start)
        await target.endure()


@fault("postgres", 1.0, 3.5)
async def standby_down(target):
    async with _standby(target.cluster) as (_, link):
        async with healing(link):
            sever(link)
            await target.endure()
        await asyncio.sleep(_TIME_FOR_WRITES)
        await _require_standby(target.cluster.postgres, "")
