"""Full disks. On a machine that cannot mount one, these faults say so and are not counted."""

import asyncio
import sys
from contextlib import suppress

import asyncpg

from realtime.runtime.embedded.system import EmbeddedError
from tests.faults.faults.registry import fault
from tests.support.waiting import until

_DOWN = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError)


def _is_missing(disk):
    if disk.problem:
        sys.stderr.write(f"A full disk is left out, as no tmpfs can be mounted here: {disk.problem}\n")
    return bool(disk.problem)


@fault("postgres")
async def disk_full(target):
    """No table can grow. Half of the time the WAL then needs a new file too, and PostgreSQL panics."""
    disk, postgres = target.cluster.postgres_disk, target.cluster.postgres
    if _is_missing(disk):
        return False

    async def is_back():
        with suppress(*_DOWN, EmbeddedError):
            await asyncio.to_thread(postgres.start)
            # One that answers reads may yet be about to end.
            await postgres.run("CHECKPOINT")
            return True

    # Otherwise a checkpoint could make room, by removing old WAL.
    await postgres.run("CHECKPOINT")
    async with disk.full():
        await asyncio.sleep(target.seconds * 0.7)
        if target.random.random() < 0.5:
            with suppress(*_DOWN):
                await postgres.run("SELECT pg_switch_wal()")
        await asyncio.sleep(target.seconds * 0.3)
    await until(is_back, timeout=120, what="PostgreSQL to recover from a full disk")
    return True


@fault("files")
async def files_disk_full(target):
    """The one that holds the uploads and the caches of films."""
    if _is_missing(target.cluster.files_disk):
        return False
    async with target.cluster.files_disk.full():
        await target.endure()
    return True
