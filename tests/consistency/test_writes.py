"""What a transaction stores and refuses, how writers queue, and how their fences are repaired."""

import asyncio
from dataclasses import replace

import pytest
from asyncpg import ForeignKeyViolationError, UniqueViolationError

from consistency import FencesUnavailable, Overloaded, ProtocolViolation, Request, Stock, Unavailable
from consistency.domains import lock_order
from examples.coupons.shop import COUPON, OFFER, PAGE, STOCK, VOUCHER, offer, redeem
from tests.consistency.tools import (
    BRISK,
    CODE,
    STILL,
    Gate,
    before_commit,
    before_settling,
    fail_after_reserving,
    through,
)
from tests.support.waiting import until

REQUEST = Request("ann", "1", b"")


def repairs(node, result):
    return node.metric("cache_fence_repair_total", domain="Coupon", result=result)


async def test_postgres_stores_exactly_the_reserved_version(pair):
    a, b = pair

    async def store_twice(transaction):
        await transaction.reserve({COUPON(CODE): 1})
        return [await transaction.store(COUPON(CODE), title=title) for title in ("middle", "new")]

    writer = await before_commit(a).stop(a.write(store_twice, exclusive=[OFFER(CODE)]))
    pending = (await b.fences.read(b.epoch.id, [COUPON(CODE)])).fences[COUPON(CODE)]
    stored = await writer.finish()
    in_postgres = await b.database.fetchval("SELECT version FROM coupons")
    assert [pending.reserved, *stored, in_postgres, await b.fence()] == [2] * 5


async def test_a_store_is_guarded_by_the_old_version(pair, psql):
    a, b = pair
    with pytest.raises(Unavailable, match="another program"):  # noqa: PT012
        async with a.transaction(exclusive=[OFFER(CODE)]) as transaction:
            await transaction.reserve({COUPON(CODE): 1})
            await psql.execute("UPDATE coupons SET title = 'by hand'")
            await transaction.store(COUPON(CODE), title="new")
    assert await b.title() == "by hand"


async def test_an_insert_outdates_a_cached_absence_and_never_replaces_a_row(pair, psql):
    a, b = pair

    async def create(code):
        async with a.transaction(exclusive=[OFFER(code)]) as transaction:
            await transaction.insert(COUPON(code), title="New", remaining=1)

    assert await b.title("new") is None
    await create("new")
    assert (await b.title("new"), await b.fence(COUPON("new"))) == ("New", 1)
    await psql.execute("INSERT INTO coupons VALUES ('taken', 'by hand', 1)")
    with pytest.raises(UniqueViolationError):
        await create("taken")
    assert await b.title("taken") == "by hand"


async def test_a_change_moves_no_other_fence(pair):
    a, _ = pair
    await redeem(a, CODE, "ann", "1")
    await redeem(a, CODE, "bob", "1")
    assert [await a.fence(VOUCHER(CODE, customer)) for customer in ("ann", "bob")] == [1, 1]


async def test_a_reservation_whose_reply_is_lost_is_aborted_as_a_whole(start_pair, redis, proxy_to):
    proxy = await proxy_to(redis)
    a, b = await start_pair(through(proxy, redis.url), redis.url)
    await b.fences.read(b.epoch.id, [VOUCHER(CODE, "ann")])
    proxy.cut_after(b":fence:Voucher")
    with pytest.raises(FencesUnavailable):
        await a.redeem_then(lambda _: None)
    assert [await b.fence(), await b.fence(VOUCHER(CODE, "ann")), await b.stock()] == [None, None, (3, 0)]


async def test_a_write_that_cannot_reserve_commits_nothing(pair, psql):
    a, b = pair
    await psql.execute("UPDATE consistency_epoch SET draining = true")
    with pytest.raises(FencesUnavailable):  # noqa: PT012
        async with a.transaction(exclusive=[OFFER(CODE)]) as transaction:
            await transaction.connection.execute("INSERT INTO vouchers VALUES ($1, 'ann', true)", CODE)
            await transaction.store(VOUCHER(CODE, "ann"))
    assert await b.count("vouchers") == 0


async def _fill_unstored(_, transaction):
    transaction.fill(PAGE(CODE), None)


MISTAKES = {
    "needs the exclusive lock on offer:shared": lambda _, transaction: transaction.store(COUPON("shared")),
    "needs the exclusive lock on offer:other": lambda _, transaction: transaction.store(COUPON("other")),
    "reserved but never stored": lambda _, transaction: transaction.reserve({COUPON(CODE): 1}),
    "needs a lock on offer:other": lambda _, transaction: transaction.read(PAGE("other")),
    "in order": lambda _, transaction: transaction.lock([OFFER("autumn")]),
    "do not nest": lambda node, _: node.rename("inner", "other"),
    "store every source": _fill_unstored,
}


async def test_breaking_the_protocol_is_refused(pair):
    a, b = pair
    for message, mistake in MISTAKES.items():
        with pytest.raises(ProtocolViolation, match=message):
            async with a.transaction(shared=[OFFER("shared")], exclusive=[OFFER(CODE)]) as transaction:
                await mistake(a, transaction)
    with pytest.raises(ProtocolViolation, match="has ended"):
        await transaction.store(COUPON(CODE))
    unlisted = Stock("unlisted", OFFER, "SELECT 1").claim(CODE, holder="ann")
    for message, options in {
        "needs a request": {"claims": [STOCK.claim(CODE, holder="ann")]},
        "needs an exclusive lock": {"shared": [OFFER(CODE)], "request": REQUEST},
        "list the stock": {"exclusive": [OFFER(CODE)], "request": REQUEST, "claims": [unlisted]},
    }.items():
        with pytest.raises(ProtocolViolation, match=message):
            await a.transaction(**options).__aenter__()
    assert (await b.read(PAGE(CODE))).versions == (1,)


def test_each_owner_is_locked_once_in_its_strongest_mode():
    locks = lock_order([OFFER("b"), OFFER("a"), OFFER("a")], [OFFER("b")])
    assert [(owner.id, lock.exclusive) for owner, lock in locks] == [("a", False), ("b", True)]


async def test_a_busy_owner_takes_one_connection_and_a_cancelled_waiter_nothing(start):
    node = await start(pool_size=3)
    await offer(node, CODE, "old", 3)
    first = await before_commit(node).stop(node.rename("first"))
    waiting = [asyncio.create_task(node.rename(f"number {n}")) for n in range(20)]
    await offer(node, "autumn", "unhindered", 1)
    assert await node.title("autumn") == "unhindered"
    waiting.pop(7).cancel()
    await first.finish()
    assert await asyncio.gather(*waiting) == list(range(3, 22))


async def test_a_write_waits_only_so_long_for_its_turn(pair, monkeypatch):
    a, _ = pair
    first = await before_commit(a).stop(a.rename("first"))
    monkeypatch.setattr(a.scheduler, "_patience", 0.01)
    with pytest.raises(Overloaded):
        await a.rename("second")
    await first.finish()


async def test_writes_without_an_exclusive_lock_do_not_queue(pair):
    a, _ = pair

    async def share():
        async with a.transaction(shared=[OFFER(CODE)]) as transaction:
            return transaction.now

    first = await before_commit(a).stop(share())
    assert await share() > await first.finish()


async def test_a_frozen_writer_loses_its_lock_and_its_write(pair, start):
    _, b = pair
    sleepy = await start(timing=replace(STILL, idle_in_transaction=60))
    frozen = await before_commit(sleepy).stop(sleepy.redeem_then(lambda _: None))
    _, connection, _ = frozen.arguments
    assert await connection.fetchval("SHOW idle_in_transaction_session_timeout") == "1min"
    await connection.execute("SET LOCAL idle_in_transaction_session_timeout = 50")  # In place of waiting.
    assert await b.rename("new") == 2
    with pytest.raises(Unavailable):
        await frozen.finish()
    assert (await b.count("vouchers"), await b.fence(), await b.stock()) == (0, 2, (3, 0))


async def test_so_does_one_that_froze_between_preparing_a_statement_and_running_it(pair, start, psql):
    a, b = pair
    frozen = await before_commit(a).stop(a.redeem_then(lambda _: None))
    for connection in (psql, frozen.arguments[1]):
        await connection.prepare("SELECT 'never run'")
    await start(timing=replace(STILL, idle_in_transaction=0.5))
    assert await b.rename("new") == 2
    with pytest.raises(Unavailable):
        await frozen.finish()
    assert await psql.fetchval("SELECT count(*) FROM vouchers") == 0  # Another program's is left alone.


async def test_a_pending_fence_that_the_sweep_cannot_find_expires_soon(pair):
    a, b = pair
    dead = await before_settling(a).stop(a.rename("new"))
    assert 0 < await b.link.call("TTL", f"{b.epoch.id}:fence:{COUPON(CODE).name}") <= 30
    await dead.finish()
    assert await b.link.call("TTL", f"{b.epoch.id}:fence:{COUPON(CODE).name}") > 30


@pytest.mark.parametrize("by", ["title", "sweep"])
async def test_a_finished_writes_fence_is_finalized(pair, by):
    a, b = pair
    dead = await before_settling(a).stop(a.rename("new"))
    await getattr(b, by)()
    assert (await b.fence(), repairs(b, "finalized")) == (2, 1)
    await dead.finish()


@pytest.mark.parametrize("by", ["title", "sweep"])
async def test_an_abandoned_fence_is_cleared(pair, by):
    a, b = pair
    dead = await Gate(a.post_commit, "rolled_back").stop(a.redeem_then(fail_after_reserving))
    await getattr(b, by)()
    assert (await b.fence(), repairs(b, "expired")) == (1, 1)
    with pytest.raises(ForeignKeyViolationError):
        await dead.finish()
    assert await b.fence() == 1


async def test_a_live_writers_fence_is_left_alone_however_old(pair):
    a, b = pair
    writer = await before_commit(a).stop(a.rename("new"))
    await b.link.call("ZADD", f"{b.epoch.id}:pending", "XX", 0, f"{b.epoch.id}:fence:Coupon:{CODE}")
    await b.sweep()
    assert [await b.title(), await b.fence(), repairs(b, "writer_alive")] == ["old", "pending", 2]
    assert b.metric("cache_fence_pending", domain="Coupon") == 1
    await writer.finish()
    await b.sweep()
    assert (await b.fence(), b.metric("cache_fence_pending")) == (2, 0)


async def test_the_workers_clean_up_after_a_dead_node(pair, start):
    a, _ = pair
    dead = await before_settling(a).stop(redeem(a, CODE, "ann", "1"))
    heir = await start(timing=replace(BRISK, lease=STILL.lease, hold_age=0))
    await until(lambda: repairs(heir, "finalized") and heir.metric("consistency_holds_total"))
    assert (await heir.fence(), await heir.stock()) == (2, (2, 0))
    await dead.finish()


async def test_a_body_sees_only_what_it_may_call(pair):
    async with pair[0].transaction(exclusive=[OFFER(CODE)]) as transaction:
        public = {name for name in dir(transaction) if not name.startswith("_")}
    assert public == {
        *("now", "connection", "defer", "defer_row", "lock", "read", "reserve", "store", "insert", "fill"),
        *("append", "redact", "redact_all", "replay", "answer", "after_commit", "forgo_holds"),
        "redact_each",
    }
