"""Rows that another program changes."""

from dataclasses import replace

import asyncpg
import pytest

from consistency import FencesUnavailable
from examples.coupons.shop import COUPON, HELD, MODEL, OFFER, offer, redeem
from tests.consistency.tools import BRISK, CODE, HOUR, through
from tests.support.waiting import until


async def test_the_worker_brings_a_change_to_every_cache_and_the_log(pair, start, psql):
    async def announce(transaction, fences):
        for fence in fences:
            transaction.append(fence.owner, "changed", fence.name.encode())

    _, b = pair
    async with b.follow(OFFER(CODE), lambda: None) as follower:
        await psql.execute("UPDATE coupons SET title = 'by hand'")
        assert await b.title() == "old"
        worker = await start(timing=replace(BRISK, lease=HOUR), model=replace(MODEL, on_change=announce))
        await until(lambda: worker.metric("consistency_captured_changes_total", domain="Coupon"))
        await b.logs.check_heads()
        assert [event.payload for event in await follower.peek()] == [COUPON(CODE).name.encode()]
    assert [await node.title() for node in pair] == ["by hand"] * 2
    assert await b.count("consistency_changes") == 0


async def test_a_delete_leaves_a_tombstone_from_which_a_rejoin_continues(pair, psql):
    a, b = pair
    await redeem(a, CODE, "ann", "1")
    seen = [await b.read(HELD(CODE, "ann"))]
    await psql.execute("DELETE FROM vouchers")
    await a.capture.sweep()
    seen.append(await b.read(HELD(CODE, "ann")))
    await redeem(a, CODE, "ann", "2")
    seen.append(await b.read(HELD(CODE, "ann")))
    assert [(each.value, each.version) for each in seen] == [(True, 1), (False, 3), (True, 4)]


async def test_an_insert_ends_a_cached_absence(pair, psql):
    a, b = pair
    assert await b.title("autumn") is None
    await psql.execute("SET search_path = ''; INSERT INTO public.coupons VALUES ('autumn', 'by hand', 1)")
    await a.capture.sweep()
    assert await b.title("autumn") == "by hand"


async def test_no_edit_can_hide_or_turn_a_version_back(pair, psql):
    for statement, message in {
        "TRUNCATE coupons CASCADE": "use DELETE",
        "UPDATE coupons SET code = 'other'": "cannot change",
    }.items():
        with pytest.raises(asyncpg.RaiseError, match=message):
            await psql.execute(statement)
    assert await psql.fetchval("UPDATE coupons SET version = 0 RETURNING version") == 2


async def test_the_librarys_own_writes_are_not_captured(pair):
    a, _ = pair
    await redeem(a, CODE, "ann", "1")
    assert await a.count("consistency_changes") == 0


async def test_a_bulk_change_is_caught_up_in_one_sweep(pair, psql):
    a, b = pair
    assert not (await b.read(HELD(CODE, "210"))).value
    await psql.execute("INSERT INTO vouchers SELECT $1, n, true FROM generate_series(1, 210) AS n", CODE)
    await a.capture.sweep()
    assert (await b.read(HELD(CODE, "210"))).value
    assert a.metric("consistency_captured_changes_total", domain="Voucher") == 210


@pytest.mark.parametrize(
    "bulk",
    [
        "INSERT INTO coupons SELECT n, '', 1 FROM generate_series(1, 3000) AS n",
        f"INSERT INTO vouchers SELECT '{CODE}', n, true FROM generate_series(1, 3000) AS n",
    ],
    ids=["many_owners", "one_owner"],
)
async def test_a_change_does_not_wait_for_a_bulk_change_before_it(start, psql, bulk):
    async def until_it_is_seen(_, fences):
        if COUPON(CODE) in fences:
            raise FencesUnavailable("This ends the sweep.")

    node = await start(model=replace(MODEL, on_change=until_it_is_seen))
    await offer(node, CODE, "old", 3)
    await psql.execute(bulk)
    await psql.execute("UPDATE coupons SET title = 'by hand' WHERE code = $1", CODE)
    with pytest.raises(FencesUnavailable):
        await node.capture.sweep()
    assert await node.count("consistency_changes") > 2900


async def test_the_record_stays_until_the_fence_has_moved(start_pair, redis, proxy_to, psql):
    proxy = await proxy_to(redis)
    a, b = await start_pair(through(proxy, redis.url), redis.url)
    await psql.execute("UPDATE coupons SET title = 'by hand'")
    proxy.cut_before(b"EVALSHA")
    with pytest.raises(FencesUnavailable):
        await a.capture.sweep()
    assert await b.count("consistency_changes") == 1
    await a.capture.sweep()
    assert await b.title() == "by hand"


async def test_owners_whose_hook_fails_do_not_hold_up_the_others(start, psql):
    async def fussy(_, fences):
        if fences[0].key != (CODE,):
            raise KeyError

    node = await start(model=replace(MODEL, on_change=fussy))
    await offer(node, CODE, "old", 3)
    await node.title()
    await psql.execute("INSERT INTO coupons SELECT n, '', 1 FROM generate_series(1, 120) AS n")
    await psql.execute("UPDATE coupons SET title = 'by hand' WHERE code = $1", CODE)
    with pytest.raises(KeyError):
        await node.capture.sweep()
    assert (await node.title(), await node.count("consistency_changes")) == ("by hand", 120)
