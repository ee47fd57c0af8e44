"""One interleaving for each rule about epochs. Each shows a stale read once the rule is gone."""

from contextlib import suppress
from dataclasses import replace

import asyncpg
import pytest

from consistency import FencesUnavailable, Timing, migrate
from consistency.cache.fences import FenceStore
from consistency.cache.local import LocalCache
from consistency.cache.repair import Repairer
from consistency.epochs import keeper as epochs
from consistency.epochs.keeper import EpochKeeper
from consistency.epochs.rules import Epoch, NodeState, Step, drained_at, next_step, observe
from consistency.stores.redis import RedisAddress
from consistency.write.attempt import Attempt
from examples.coupons.shop import COUPON, MIGRATIONS, MODEL, OFFER, offer
from tests.consistency.tools import (
    BRISK,
    CODE,
    HOUR,
    STILL,
    Gate,
    Node,
    before_commit,
    skip_the_barrier,
    through,
)
from tests.support.mutation import both_ways, swap
from tests.support.nodes import new_database, sql
from tests.support.waiting import until

DRAIN = HOUR + 1
BEGIN_DRAINING = "UPDATE consistency_epoch SET draining = true"


@pytest.fixture
def bypass(psql, skip_ahead):
    """Has one node take the cluster out of Redis, and hear nothing more."""

    async def bypass(node):
        await psql.execute(BEGIN_DRAINING)
        await node.poll()
        skip_ahead(DRAIN)
        await node.poll()
        assert node.epoch.replid is None

    return bypass


def go_by_epoch(monkeypatch, known):
    """A writer that already knows an epoch ignores the one that it reads under its locks."""

    async def keep_the_known_epoch(attempt, *arguments):
        epoch = known(attempt)
        await read(attempt, *arguments)
        attempt.effects.epoch = epoch or attempt.effects.epoch

    read = swap(monkeypatch, Attempt.read_after_locking, keep_the_known_epoch)


async def enter(node):
    await node.poll()
    assert node.caching


@both_ways
async def test_a_slow_node_finishes_a_drain_that_is_long_over(broken, monkeypatch, pair, psql, skip_ahead):
    if broken:

        async def set_without_comparing(database, _, new):
            [row] = await database.fetch("SELECT epoch_id AS id, replid, draining FROM consistency_epoch")
            return await compare_and_set(database, Epoch(*row), new)

        compare_and_set = swap(monkeypatch, epochs.swap, set_without_comparing)
    a, b = pair
    await psql.execute(BEGIN_DRAINING)
    await a.poll()
    await b.poll()
    skip_ahead(DRAIN)
    slow = await Gate(epochs, "swap").stop(a.poll())
    await b.poll()
    await enter(b)
    await b.title()
    await slow.finish()
    await a.rename("new")
    assert await b.title() == ("old" if broken else "new")


@pytest.mark.parametrize("mutation", [None, "epoch_reused", "keys_without_epoch"])
async def test_the_same_redis_is_entered_again(mutation, monkeypatch, start, start_redis, bypass):
    if mutation == "epoch_reused":
        after = swap(
            monkeypatch,
            EpochKeeper._after,
            lambda keeper, step: replace(after(keeper, step), id=keeper._state.epoch.id),
        )
    if mutation == "keys_without_epoch":
        run = swap(
            monkeypatch,
            FenceStore._run,
            lambda store, name, script, _, *rest: run(store, name, script, "", *rest),
        )
    node = await start(start_redis().url)
    await offer(node, CODE, "old", 3)
    await node.title()
    await bypass(node)
    await node.rename("new")
    await enter(node)
    assert await node.title() == ("old" if mutation else "new")


@both_ways
async def test_l1_holds_a_future_that_a_restore_undid(broken, monkeypatch, start_pair, psql, bypass):
    if broken:
        get = swap(monkeypatch, LocalCache.get, lambda cache, _, entry: get(cache, "", entry))
        put = swap(monkeypatch, LocalCache.set_if_version_at_least, lambda cache, _, new: put(cache, "", new))
    a, b = await start_pair()
    await a.rename("lost")
    await b.title()
    stream = b.stream
    await psql.execute(
        "SET session_replication_role = replica; UPDATE coupons SET title = 'old', version = 1"
    )
    await a.epochs.end()
    await bypass(b)
    await enter(b)
    assert b.stream != stream
    assert [await b.title(), await b.title()] == ["old", "lost" if broken else "old"]


@both_ways
async def test_a_reader_is_frozen_past_its_lease(broken, monkeypatch, pair, bypass):
    if broken:
        swap(
            monkeypatch,
            EpochKeeper.lease,
            lambda keeper: keeper._state.epoch if keeper._state.epoch.caching else None,
        )
    a, b = pair
    await bypass(a)
    await a.rename("new")
    assert await b.title() == ("old" if broken else "new")


@both_ways
async def test_the_reply_to_a_poll_is_slow(broken, monkeypatch, pair, bypass):
    if broken:

        async def count_from_the_reply(keeper):
            await read_row(keeper)
            keeper._polled_at = epochs.steady()

        read_row = swap(monkeypatch, EpochKeeper._read_row, count_from_the_reply)
    a, b = pair
    slow = await Gate(asyncpg.Connection, "fetch", after=True).stop(b.poll())
    await bypass(a)
    await a.rename("new")
    await slow.finish()
    assert await b.title() == ("old" if broken else "new")


@both_ways
async def test_a_drain_outlasts_every_lease(broken, monkeypatch, pair, psql, skip_ahead):
    if broken:
        real = swap(monkeypatch, drained_at, lambda state, timing: real(state, timing) - timing.lease)
    a, b = pair
    await psql.execute(BEGIN_DRAINING)
    await a.poll()
    skip_ahead(HOUR / 2)
    await a.poll()
    with suppress(FencesUnavailable):
        await a.rename("new")
    assert await b.title() == "old"
    assert await psql.fetchval("SELECT title FROM coupons") == ("new" if broken else "old")


@both_ways
async def test_an_epoch_begins_while_a_writer_waits_for_its_lock(broken, monkeypatch, pair, bypass):
    if broken:  # The writer goes by what it knew beforehand.
        go_by_epoch(monkeypatch, lambda _: pair[0].epoch)
    a, b = pair
    await bypass(a)
    writer = await Gate(a.database, "begin").stop(a.rename("new"))
    await enter(b)
    await b.title()
    await writer.finish()
    assert await b.title() == ("old" if broken else "new")


@both_ways
async def test_an_epoch_begins_between_a_writers_locks(broken, monkeypatch, pair, bypass):
    if broken:
        go_by_epoch(monkeypatch, lambda attempt: attempt.effects.epoch)
    a, b = pair
    await bypass(a)
    async with a.transaction(exclusive=[OFFER("autumn")]) as transaction:
        await enter(b)
        await b.title()
        await transaction.lock([OFFER(CODE)])
        await transaction.store(COUPON(CODE), title="new")
    assert await b.title() == ("old" if broken else "new")


@both_ways
async def test_a_writer_reaches_a_second_master(
    broken, monkeypatch, start_pair, start_redis, redis, proxy_to
):
    if broken:
        swap(monkeypatch, Epoch.uses, lambda *_: True)
    proxy = await proxy_to(redis)
    a, b = await start_pair(through(proxy, redis.url), redis.url)
    proxy.target_port = start_redis().port
    await a.link.aclose()
    with suppress(FencesUnavailable):
        await a.rename("new")
    assert await b.title() == "old"
    assert await a.database.fetchval("SELECT title FROM coupons") == ("new" if broken else "old")


@both_ways
async def test_a_writer_is_frozen_past_its_lease_and_into_a_new_epoch(broken, monkeypatch, pair, bypass):
    if broken:
        swap(monkeypatch, Repairer.pass_barrier, skip_the_barrier)
    a, b = pair
    frozen = await before_commit(a).stop(a.rename("new"))
    await bypass(b)
    await enter(b)
    assert await b.title() == "old"
    await frozen.finish()
    assert await b.title() == ("old" if broken else "new")


@both_ways
async def test_two_databases_of_one_redis_are_not_one_redis(broken, monkeypatch, start, redis, bypass):
    if broken:
        swap(monkeypatch, RedisAddress.identity, lambda _, replid: replid.decode())
    a = await start()
    await bypass(a)
    b = await start(f"{redis.url}/1")
    await a.poll()
    await offer(a, CODE, "old", 3)
    await a.title()
    await b.rename("new")
    assert await a.title() == ("old" if broken else "new")


@both_ways
async def test_a_copy_of_the_database_uses_the_same_redis(broken, start, postgres, redis):
    name = await new_database(postgres)
    await sql(postgres.url(name), f"CREATE ROLE {name}")  # It takes no superuser to notice.
    await sql(postgres.url(name), f"GRANT CREATE ON SCHEMA public TO {name}")
    await sql(postgres.url(name), f"GRANT CREATE ON DATABASE {name} TO {name}")
    url = f"{postgres.url(name)}?role={name}"
    await migrate(url, [MIGRATIONS])
    async with Node(MODEL, url, redis.url, timing=STILL).running() as first:
        await offer(first, CODE, "old", 3)
    copy_url = f"{postgres.url(await new_database(postgres, name))}?role={name}"
    if broken:
        await sql(copy_url, "UPDATE consistency_epoch SET home = (SELECT here FROM consistency_epoch_here)")
    original = await start(url=url)
    await original.rename("not in the copy")
    await original.title()
    # A short lease makes the drain quick. Where there is none, a lapse of it could hide the anomaly.
    copy = await start(url=copy_url, timing=STILL if broken else BRISK)
    await until(lambda: copy.caching)
    assert first.stream == original.stream
    assert (copy.stream == original.stream) == broken
    assert await copy.title() == ("not in the copy" if broken else "old")


def test_redis_is_entered_only_after_all_nodes_have_agreed_for_a_while():
    timing, row = Timing(), Epoch("e", None, draining=False)
    state = observe(NodeState(row, 0), row, ["r", None], 1)
    assert next_step(state, "r", 100, timing) is None
    state = observe(state, row, ["r", "r"], 100)
    assert [next_step(state, "r", now, timing) for now in (101.9, 102)] == [None, Step.ENTER]


def test_a_redis_that_keeps_failing_must_prove_itself_for_longer():
    timing, state, now, waits = Timing(), NodeState(Epoch("", None, draining=False), 0), 0, []
    for lifetime in (1, 1, 1, 1, 1, 1, 61):
        state = observe(state, Epoch(f"in {now}", "r", draining=False), ["r"], now)
        now += lifetime
        state = observe(state, Epoch(f"out {now}", None, draining=False), ["r"], now)
        waits.append(next(wait for wait in range(100) if next_step(state, "r", now + wait, timing)))
        now += waits[-1]
    assert waits == [2, 4, 8, 16, 32, 32, 2]
