"""Logs, the bus under them, and retention."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from consistency import LogLost, ProtocolViolation, Signal
from consistency.admin import retention
from examples.coupons.shop import OFFER, redeem
from tests.consistency.tools import BRISK, CODE, HOUR, STILL, before_settling
from tests.support.waiting import until

LOG = OFFER(CODE)


async def append(node, *topics, payload=b""):
    async with node.transaction(exclusive=[LOG]) as transaction:
        return [transaction.append(LOG, topic, payload) for topic in topics]


@asynccontextmanager
async def observing(node):
    """A list that fills as the follower is woken."""
    seen, woken = [], asyncio.Event()

    async def pump():
        while await woken.wait():
            woken.clear()
            events = await follower.peek()
            seen.extend(events + follower.take_signals())
            follower.advance(events)

    async with node.follow(LOG, woken.set) as follower, asyncio.TaskGroup() as tasks:
        pumping = tasks.create_task(pump())
        yield seen
        pumping.cancel()


async def test_a_node_dies_between_commit_and_publish(pair, start):
    a, b = pair
    observer = await start(timing=replace(BRISK, lease=HOUR))
    async with observing(observer) as seen:
        dead = await before_settling(a).stop(redeem(a, CODE, "ann", "1"))
        await until(lambda: seen)
        await dead.finish()  # Even if it was only slow, and its message comes after all.
        await a.bus.send()
        await redeem(b, CODE, "bob", "1")
        await until(lambda: seen[-1].payload == b"bob")
    assert [(event.seq, event.payload) for event in seen] == [(1, b"ann"), (2, b"bob")]


async def test_concurrent_writers_make_one_order_without_gaps(start):
    nodes = [await start(timing=BRISK) for _ in range(2)]
    async with observing(nodes[0]) as first, observing(nodes[1]) as second:
        batches = await asyncio.gather(*(append(nodes[n % 2], *"aba" * 10) for n in range(20)))
        await until(lambda: len(first) >= 600 <= len(second))
    assert first == second == sorted((event for batch in batches for event in batch), key=lambda e: e.seq)
    assert [event.seq for event in first] == list(range(1, 601))
    for topic in "ab":
        own = [event for event in first if event.topic == topic]
        assert [event.prev for event in own] == [0] + [event.seq for event in own[:-1]]


@pytest.mark.parametrize("transport", ["redis", "notify"])
async def test_the_bus_alone_brings_events_and_signals(start, redis, psql, transport):
    url = redis.url if transport == "redis" else None
    a, b = [await start(url, timing=replace(BRISK, lease=HOUR)) for _ in range(2)]
    [heads] = [job for job in b.workers._scheduler if job.get_name() == "heads"]
    await heads.close()
    async with observing(b) as seen:
        await until(lambda: a.signal(LOG, "hello", b"\xff") or seen)
        assert seen[0] == Signal("hello", b"\xff")
        for payload in (b"small", b"too large for NOTIFY" * 1000):
            [event] = await append(a, "news", payload=payload)
            await until(lambda event=event: event in seen)
    sent = "consistency_bus_messages_total"
    assert a.metric(sent, transport=transport, result="sent") == a.metric(sent) > 0


async def test_a_node_gets_only_the_messages_of_logs_that_it_follows(start, monkeypatch):
    timing = replace(BRISK, lease=HOUR, bus_subscription=0.6)
    a, b, others = await start(timing=timing), await start(timing=timing), OFFER("autumn")
    received = []
    monkeypatch.setattr(
        b.logs, "receive", lambda message, to=b.logs.receive: (received.append(message), to(message))
    )

    async def subscribed(owner):
        return await a.link.call("ZRANGEBYSCORE", f"{a.epoch.id}:subscribers:{owner.name}", 0, "+inf")

    async def has_lapsed():
        return not await subscribed(others)

    async with observing(b) as seen:
        async with b.follow(others, lambda: None):
            await until(lambda: a.signal(others, "followed") or received)
        await until(has_lapsed)  # The other subscription is older, so it must have been renewed.
        await until(lambda: a.signal(others, "not followed") or a.signal(LOG, "hello") or seen)
    assert {message.signal.topic for message in received} == {"followed", "hello"}


async def test_a_node_that_is_alone_sends_nothing_until_another_greets_it(start, shop_url, psql):
    a = await start()
    listening = asyncio.create_task(a.bus.listen(shop_url))
    listeners = "FROM pg_stat_activity WHERE datname = current_database() AND query ~ '^LISTEN'"
    await until(lambda: psql.fetch(f"SELECT {listeners} AND state = 'idle'"))

    async def sent_in_all():
        a.signal(LOG, "hello")
        await a.bus.send()
        return a.metric("consistency_bus_messages_total")

    assert await sent_in_all() == 0
    b = await start()
    await until(sent_in_all)  # Its own next poll is an hour away.
    await a.poll()
    assert await sent_in_all() == 2
    await b.epochs.leave()
    await a.poll()
    assert await sent_in_all() == 2
    listening.cancel()


async def test_notifications_resume_after_their_connection_is_lost(start, psql):
    a, b = [await start(None, timing=BRISK) for _ in range(2)]
    async with observing(b) as seen:
        await until(lambda: a.signal(LOG, "before") or seen)
        listeners = "FROM pg_stat_activity WHERE datname = current_database() AND query ~ '^(LISTEN|SELECT$)'"
        assert await psql.fetch(f"SELECT pg_terminate_backend(pid, 30000) {listeners}")
        await until(lambda: a.signal(LOG, "after") or Signal("after") in seen)


async def test_a_batch_comes_again_until_it_is_taken_and_can_be_redacted(pair):
    a, b = pair
    async with b.follow(LOG, lambda: None) as follower:
        await append(a, "chat", payload=b"rude")
        async with a.transaction(exclusive=[LOG]) as transaction:
            await transaction.redact(LOG, 1, b"")
        await b.logs.check_heads()
        [event] = await follower.peek()
        assert (event.payload, await follower.peek()) == (b"", [event])
        follower.advance([event])
        assert await follower.peek() == []


@pytest.mark.parametrize("cause", ["pruned", "rewound", "new_stream"])
async def test_a_follower_is_told_when_its_place_is_gone(pair, psql, cause):
    a, b = pair
    await append(a, "one")
    async with b.follow(LOG, lambda: None) as follower:
        await append(a, "two", "three")
        if cause == "pruned":
            await psql.execute("DELETE FROM consistency_log WHERE seq = 2")
        elif cause == "rewound":
            await psql.execute("DELETE FROM consistency_log_heads")
        else:
            await a.epochs.end()
        await b.logs.check_heads()
        with pytest.raises(LogLost):
            await follower.peek()


async def test_retention_prunes_only_what_is_old_in_small_steps(pair, psql, monkeypatch):
    a, _ = pair
    await redeem(a, CODE, "ann", "1")
    await psql.execute("""
        INSERT INTO consistency_log SELECT 'old', n, '', 0, '', now() - interval '61 minutes'
        FROM generate_series(1, 2500) AS n;
        INSERT INTO consistency_receipts SELECT 'old', n, '', '', '', now() - n * interval '1 hour'
        FROM unnest('{24, 26}'::int[]) AS n;
        INSERT INTO consistency_rates VALUES ('full', now()), ('in use', now() + interval '1 hour');
        INSERT INTO consistency_nodes VALUES ('long dead', NULL, now() - interval '1 day');
    """)
    steps, fetchval = [], a.database.fetchval

    async def noting(*arguments):
        steps.append(await fetchval(*arguments))
        return steps[-1]

    monkeypatch.setattr(a.database, "fetchval", noting)
    await retention.prune(a.database, STILL)
    assert steps == [1000, 1000, 500, 1, 1, 1]
    left = [await a.count(f"consistency_{table}") for table in ("log", "receipts", "rates", "nodes")]
    assert left == [1, 2, 1, 2]


async def test_the_numbering_outlives_the_pruning_worker(start):
    node = await start(timing=replace(STILL, prune=0.02, log_retention=0))

    async def is_empty():
        return not await node.count("consistency_log")

    await append(node, "one")
    await until(is_empty)
    assert [(event.seq, event.prev) for event in await append(node, "one")] == [(2, 1)]


async def test_a_flood_of_signals_is_bounded_and_cannot_evict_an_empty_one(start):
    node = await start()
    async with node.follow(OFFER(CODE), lambda: None) as follower:
        node.signal(OFFER(CODE), "look")
        for number in range(1000):
            node.signal(OFFER(CODE), "cheer", b"%d" % number)
        topics = [signal.topic for signal in follower.take_signals()]
    assert (topics.count("look"), topics.count("cheer")) == (1, 64)


@pytest.mark.parametrize("transport", ["redis", "notify"])
async def test_the_largest_signal_reaches_another_node(start, redis, transport):
    a, b = [await start(redis.url if transport == "redis" else None, timing=BRISK) for _ in range(2)]
    largest = Signal("\x01" * 100, b"\xff" * 4096)  # JSON needs six bytes for each of these characters.
    async with observing(b) as seen:
        await until(lambda: a.signal(LOG, largest.topic, largest.payload) or seen)
    assert seen[0] == largest


@pytest.mark.parametrize(
    ("owner", "topic", "size", "message"),
    [
        (CODE, "t", 4097, "4096 bytes"),
        (CODE, "t" * 101, 0, "100 characters"),
        ("x" * 3000, "t", 4096, "owner's id"),
    ],
    ids=["payload", "topic", "owner"],
)
async def test_a_signal_that_may_not_fit_is_refused(start, owner, topic, size, message):
    node = await start()
    async with node.follow(OFFER(owner), lambda: None) as follower:
        with pytest.raises(ProtocolViolation, match=message):
            node.signal(OFFER(owner), topic, b"x" * size)
        assert not follower.take_signals()


async def test_a_whole_log_is_redacted_and_no_other(pair, psql):
    a, _ = pair
    await append(a, "one", "two", payload=b"private")
    other = OFFER("autumn")
    async with a.transaction(exclusive=[LOG, other]) as transaction:
        transaction.append(other, "one", b"other")
    async with a.transaction(exclusive=[LOG]) as transaction:
        transaction.append(LOG, "three", b"private")
        await transaction.redact_all(LOG)
        transaction.append(LOG, "four", b"later")
        with pytest.raises(ProtocolViolation, match="exclusive lock"):
            await transaction.redact_all(other)
    payloads = await psql.fetchval("SELECT array_agg(payload ORDER BY log, seq) FROM consistency_log")
    assert payloads == [b"other", b"", b"", b"", b"later"]


async def test_a_loop_over_a_follower_waits_resumes_and_ends_when_the_log_is_lost(start):
    a, b = [await start(timing=BRISK) for _ in range(2)]

    async def take(count):
        seen = []
        async for event in follower:
            seen.append(event.topic)
            if len(seen) == count:
                break
        return seen

    async with b.follow(LOG) as follower:
        waiting = asyncio.create_task(take(2))
        await append(a, "1")
        await append(a, "2", "3", "4")
        assert [await waiting, await take(2)] == [["1", "2"], ["3", "4"]]
        waiting = asyncio.create_task(take(1))
        await a.start_afresh()
        with pytest.raises(LogLost):
            await waiting
