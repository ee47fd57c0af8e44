"""Times a warm strong read, beside a plain Redis GET and a PostgreSQL SELECT of the same coupon.

Give it an empty database: python -m examples.coupons.benchmark DATABASE_URL REDIS_URL
"""

import argparse
import asyncio
import contextlib
import secrets
import statistics
import time
from collections.abc import Awaitable, Callable

import msgspec
from redis.asyncio import Redis

from consistency import ConfigurationError, Coordinator, connect, migrate
from examples.coupons.shop import MIGRATIONS, MODEL, PAGE, Page, load_page, offer

READERS, ROUNDS = 16, 7
COLUMNS = ("Read", "Latency with one reader, µs", f"Reads a second with {READERS} readers")

Read = Callable[[int], Awaitable[Page | None]]
"""Takes the reader's number. Each reader has a coupon of its own, so that no two share a result."""


async def reads_a_second(read: Read, readers: int, seconds: float) -> float:
    async def keep_reading(reader: int) -> int:
        count = 0
        while count == 0 or time.perf_counter() < began + seconds:
            if await read(reader) is None:
                raise RuntimeError("a read did not find its coupon")
            count += 1
        return count

    began = time.perf_counter()
    return sum(await asyncio.gather(*map(keep_reading, range(readers)))) / (time.perf_counter() - began)


def count_of(node: Coordinator, metric: str) -> float:
    return sum(s.value for family in node.registry.collect() for s in family.samples if s.name == metric)


async def measure(database_url: str, redis_url: str, seconds: float = 0.4) -> dict[str, tuple[int, int]]:
    """The figures in `COLUMNS` for each kind of read: medians of rounds in which the kinds take turns."""
    await migrate(database_url, [MIGRATIONS])
    async with contextlib.AsyncExitStack() as stack:
        node = await stack.enter_async_context(Coordinator(MODEL, database_url, redis_url).running())
        redis = await stack.enter_async_context(Redis.from_url(redis_url))
        await redis.ping()
        async with asyncio.timeout(60):
            while not node.caching:  # noqa: ASYNC110
                await asyncio.sleep(0.1)

        codes, connections = [secrets.token_hex(4) for _ in range(READERS)], []
        for code in codes:
            await offer(node, code, "Half price", remaining=5)
            await redis.set(f"benchmark:{code}", msgspec.msgpack.encode(Page("Half price", 5)), ex=600)
            connections.append(await connect(database_url))
            stack.push_async_callback(connections[-1].close)
        decode = msgspec.msgpack.Decoder(Page).decode

        async def strong(reader: int) -> Page | None:
            return (await node.read(PAGE(codes[reader]))).value

        async def get(reader: int) -> Page | None:
            data = await redis.get(f"benchmark:{codes[reader]}")
            return decode(data) if isinstance(data, bytes) else None

        async def select(reader: int) -> Page | None:
            return (await load_page(connections[reader], codes[reader])).value

        kinds: dict[str, Read] = {"Warm strong read": strong, "Redis GET": get, "PostgreSQL SELECT": select}
        for read in kinds.values():
            await reads_a_second(read, READERS, seconds)  # Fills caches, and prepares statements.
        cold = count_of(node, "cache_db_fallback_total")
        rates: dict[tuple[str, int], list[float]] = {(k, n): [] for k in kinds for n in (1, READERS)}
        for _ in range(ROUNDS):
            for (kind, readers), rounds in rates.items():
                rounds.append(await reads_a_second(kinds[kind], readers, seconds))
        if missed := count_of(node, "cache_db_fallback_total") - cold:
            print(f"{missed:.0f} strong reads went to PostgreSQL, so the figures are not all warm.")
    rate = {key: statistics.median(rounds) for key, rounds in rates.items()}
    return {kind: (round(1e6 / rate[kind, 1]), round(rate[kind, READERS])) for kind in kinds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m examples.coupons.benchmark", description=__doc__)
    parser.add_argument("database_url")
    parser.add_argument("redis_url")
    parser.add_argument("--seconds", type=float, default=0.4, help="how long each timing lasts")
    try:
        figures = asyncio.run(measure(**vars(parser.parse_args())))
    except ConfigurationError as error:
        raise SystemExit(str(error)) from None
    print(f"| {' | '.join(COLUMNS)} |\n|---|---|---|")
    for kind, (latency, throughput) in figures.items():
        print(f"| {kind} | {latency:,} | {throughput:,} |")
