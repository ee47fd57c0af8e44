"""The least that a durable, fenced command can be: lock, reserve, update with a log row, commit and settle.

No sockets, rights or receipts. It is a process of its own, as a node is, and prints its commands a second.
"""

import asyncio
import sys
import time

import asyncpg
import uvloop
from redis.asyncio import Redis

_TABLES = """
DROP TABLE IF EXISTS bare_rooms, bare_log;
CREATE TABLE bare_rooms (id int PRIMARY KEY, version bigint, position float8);
INSERT INTO bare_rooms SELECT generate_series(0, 99), 0, 0;
CREATE TABLE bare_log (room int, seq bigint, PRIMARY KEY (room, seq));
"""
_WRITE = """
WITH changed AS (UPDATE bare_rooms SET version = version + 1, position = $2 WHERE id = $1 RETURNING version)
INSERT INTO bare_log SELECT $1, version FROM changed RETURNING seq
"""
_RESERVE = "redis.call('SET', KEYS[1], 'p' .. ARGV[1]) return 1"
_SETTLE = (
    "if redis.call('GET', KEYS[1]) == 'p' .. ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end return 1"
)


async def main(database_url, redis_url, writers, rooms, seconds):
    connections = [await asyncpg.connect(database_url) for _ in range(writers)]
    await connections[0].execute(_TABLES)
    redis = Redis.from_url(redis_url)
    reserve, settle = redis.register_script(_RESERVE), redis.register_script(_SETTLE)

    async def write(number, connection, until):
        room, done = number % rooms, 0
        while time.perf_counter() < until:
            token = f"{number}.{done}"
            await connection.execute(f"BEGIN; SELECT pg_advisory_xact_lock({room})")
            await reserve([f"bare:{room}"], [token])
            version = await connection.fetchval(_WRITE, room, done)
            await connection.execute("COMMIT")
            await settle([f"bare:{room}"], [token, version])
            done += 1
        return done

    async def rate(seconds):
        began = time.perf_counter()
        counts = await asyncio.gather(*(write(*each, began + seconds) for each in enumerate(connections)))
        return sum(counts) / (time.perf_counter() - began)

    await rate(0.5)  # Its connections are new, and the node's are warm.
    print(await rate(seconds))
    for connection in connections:
        await connection.close()
    await redis.aclose()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:3], *map(int, sys.argv[3:])))
