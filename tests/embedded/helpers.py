import asyncio
import sys
import time

import asyncpg
import psutil


def query(url, sql):
    async def run():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetchval(sql)
        finally:
            await connection.close()

    return asyncio.run(run())


def eventually(condition, *, ignoring=(), seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except ignoring:
            pass
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)


def have_ended(processes):
    def has_ended(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def cluster_state(data_dir):
    """PostgreSQL's own record of how it ended: the fifth word of its control file."""
    state = int.from_bytes((data_dir / "postgres/global/pg_control").read_bytes()[16:20], sys.byteorder)
    return {1: "shut down", 6: "in production"}.get(state, state)
