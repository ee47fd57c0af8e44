"""Faults of the PostgreSQL server."""

import asyncio
from contextlib import suppress

import asyncpg

from tests.faults.faults.registry import fault
from tests.faults.postgres_server import MAX_CONNECTIONS


@fault("postgres", 0.1, 1.5)
async def postgres_crashed(target):
    await asyncio.to_thread(target.cluster.postgres.crash)
    await target.endure()
    await asyncio.to_thread(target.cluster.postgres.start)


@fault("postgres", 0.1, 1.0)
async def postgres_restarted(target):
    await asyncio.to_thread(target.cluster.postgres.stop)
    await target.endure()
    await asyncio.to_thread(target.cluster.postgres.start)


@fault("postgres", 2.0, 6.0)
async def pool_exhausted(target):
    """Another program locks a table, and every pooled connection ends up waiting for it."""
    connection = await asyncpg.connect(target.cluster.postgres.url())
    try:
        await connection.execute("BEGIN; LOCK TABLE members")
        await target.endure()
    except asyncpg.DeadlockDetectedError:
        return False
    finally:
        connection.terminate()


@fault("postgres")
async def postgres_full(target):
    """Another program takes every free connection, and then those that one node loses."""
    taken = []

    async def take_all():
        with suppress(asyncpg.TooManyConnectionsError):
            while len(taken) < MAX_CONNECTIONS:
                taken.append(await asyncpg.connect(target.cluster.postgres.url()))

    try:
        await take_all()
        target.site.postgres.cut()
        await take_all()
        await target.endure()
    finally:
        await asyncio.gather(*(connection.close() for connection in taken))
