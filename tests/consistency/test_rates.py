"""Shared rate limits behave alike in Redis and in PostgreSQL."""

import asyncio

import pytest

from consistency import Rate
from tests.consistency.tools import HOUR, through
from tests.support.waiting import until

SLOW = Rate("slow", burst=5, every=HOUR)


@pytest.fixture(params=["redis", "postgres"])
async def nodes(request, start, redis):
    return [await start(redis.url if request.param == "redis" else None) for _ in range(2)]


async def test_nodes_share_one_bucket_for_each_key(nodes):
    waits = await asyncio.gather(*(nodes[n % 2].spend(SLOW, "ann") for n in range(20)))
    assert waits.count(0) == 5
    assert await nodes[0].spend(SLOW, "ann") == pytest.approx(HOUR, abs=60)
    assert await nodes[0].spend(SLOW, "bob") == await nodes[0].spend(Rate("other", 1, HOUR), "ann") == 0
    assert bool(await nodes[0].count("consistency_rates")) != nodes[0].caching


async def test_units_come_back_but_never_past_the_burst(nodes):
    a, b = nodes
    assert await a.spend(SLOW, "ann", 6) == float("inf")
    assert [await a.spend(SLOW, "ann", units) > 0 for units in (4, 2, -1, 2, 1)] == [0, 1, 0, 0, 1]
    assert [await b.spend(SLOW, "ann", units) > 0 for units in (-50, 5, 1)] == [0, 0, 1]


async def test_a_bucket_refills(nodes):
    quick = Rate("quick", burst=1, every=0.05)

    async def allowed():
        return await nodes[1].spend(quick, "ann") == 0

    assert await nodes[0].spend(quick, "ann") == 0
    await until(allowed)


async def test_any_text_is_a_key(nodes):
    for key in ("a\0b", "\ud800", "".join(map(str, range(5000)))):
        assert [await node.spend(SLOW, key, 5) > 0 for node in nodes] == [False, True]


async def test_the_limit_holds_while_redis_fails(start, redis, proxy_to):
    proxy = await proxy_to(redis)
    node = await start(through(proxy, redis.url))
    proxy.refuse()
    proxy.cut()
    assert [await node.spend(SLOW, "ann", 5) > 0 for _ in range(2)] == [False, True]
