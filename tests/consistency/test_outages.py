"""Whole clusters, with every worker running, while Redis fails under them."""

import asyncio
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import count

import pytest
from redis.exceptions import ResponseError

from consistency import Timing, Unavailable
from examples.coupons.shop import MODEL, offer
from tests.consistency.tools import BRISK, Node, ask
from tests.support.servers import free_port
from tests.support.waiting import until

# All that a waiting write depends on is at its default. Only the return to Redis is hastened.
DEFAULT = replace(Timing(), agreement=0)


class Traffic:
    """Each node writes its own coupon without a pause, and the next must then read what it wrote.

    `Coordinator.write` gives up after its patience, so a run without errors is one in which no write had to
    wait longer than that.
    """

    def __init__(self, nodes):
        self.nodes = nodes
        self.rounds = [0] * len(nodes)
        self.tasks = [asyncio.create_task(self._run(place)) for place in range(len(nodes))]

    async def _run(self, place):
        writer, reader = self.nodes[place], self.nodes[place - 1]
        for title in map(str, count()):
            await offer(writer, f"code {place}", title, 1)
            for _ in range(2):
                assert await reader.title(f"code {place}") == title
            self.rounds[place] += 1
            await asyncio.sleep(0.02)

    async def until(self, condition):
        await until(lambda: any(task.done() for task in self.tasks) or condition())
        for task in filter(asyncio.Task.done, self.tasks):
            task.result()

    async def flows(self):
        began = list(self.rounds)
        await self.until(lambda: all(now > then + 2 for now, then in zip(self.rounds, began, strict=True)))

    async def flows_through_the_cache(self, *, other_than=None):
        await self.until(lambda: all(node.caching and node.epoch.id != other_than for node in self.nodes))
        hits = {node: node.metric("cache_hits_total") for node in self.nodes}
        await self.until(lambda: all(node.metric("cache_hits_total") > hits[node] for node in self.nodes))
        return self.nodes[0].epoch

    async def flows_past_the_cache(self):
        state = "consistency_epoch_state"
        await self.until(lambda: all(node.metric(state, state="bypass") for node in self.nodes))
        await self.flows()


@asynccontextmanager
async def traffic_on(*nodes):
    traffic = Traffic(nodes)
    try:
        yield traffic
        await traffic.flows()
    finally:
        for task in traffic.tasks:
            task.cancel()
        await asyncio.wait(traffic.tasks)
    assert [node.metric("consistency_audit_violations_total") for node in nodes] == [0] * len(nodes)


@pytest.mark.parametrize(("harm", "heal"), [("kill", "start"), ("freeze", "thaw")])
async def test_writes_outlast_a_failed_redis_and_caching_returns(start, start_redis, harm, heal):
    server = start_redis()
    async with traffic_on(*[await start(server.url, timing=DEFAULT) for _ in range(2)]) as traffic:
        first = await traffic.flows_through_the_cache()
        getattr(server, harm)()
        await traffic.flows_past_the_cache()
        await asyncio.to_thread(getattr(server, heal))
        await traffic.flows_through_the_cache(other_than=first.id)


async def test_a_sentinel_failover(start, start_redis):
    secured = ("--requirepass", "s3cret", "--masterauth", "s3cret", "--repl-diskless-sync", "no")
    master = start_redis(*secured)
    replica = start_redis(*secured, "--replicaof", "127.0.0.1", master.port)

    async def replication(server):
        return await ask(server, "INFO", "replication", password="s3cret")

    async def tell(*command):
        return await ask(sentinel, *command, password="watch")

    async def in_sync():
        return (await replication(replica))["master_link_status"] == "up"

    async def fails_over():
        with suppress(ResponseError):  # Until the Sentinel has met the replica.
            return await tell("SENTINEL", "FAILOVER", "shop")

    await until(in_sync)
    sentinel = start_redis("--sentinel", "--requirepass", "watch")
    await tell("SENTINEL", "MONITOR", "shop", "127.0.0.1", master.port, 1)
    await tell("SENTINEL", "SET", "shop", "auth-pass", "s3cret")
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}"  # The first is down.
    url = f"redis+sentinel://:s3cret@{hosts}/shop?sentinel_password=watch"
    async with traffic_on(*[await start(url, timing=DEFAULT) for _ in range(2)]) as traffic:
        first = await traffic.flows_through_the_cache()
        await until(fails_over)
        await traffic.until(lambda: all(n.link.address.master[1] == replica.port for n in traffic.nodes))
        promoted = (await replication(replica))["master_replid"]
        assert promoted != first.replid
        await traffic.until(lambda: all(node.epoch.replid == promoted for node in traffic.nodes))
        await traffic.flows_through_the_cache()
        sentinel.kill()
        await traffic.flows_through_the_cache()


async def test_a_quick_restart_from_a_snapshot_begins_a_new_epoch(start, start_redis):
    server = start_redis()
    async with traffic_on(*[await start(server.url, timing=BRISK) for _ in range(2)]) as traffic:
        first = await traffic.flows_through_the_cache()
        await ask(server, "SAVE")
        await traffic.flows()
        server.kill()
        server.start()
        await traffic.flows_through_the_cache(other_than=first.id)


@pytest.mark.parametrize(
    ("harm", "heal"),
    [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
        ("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"),
        ("ACL SETUSER default -info", "ACL SETUSER default +info"),
        ("ACL SETUSER default -zadd", "ACL SETUSER default +zadd"),
    ],
    ids=["full", "read_only", "no_info", "passes_the_probe"],
)
async def test_a_redis_that_answers_but_refuses_is_left(start, start_redis, harm, heal):
    server = start_redis()
    timing = replace(BRISK, agreement=0.2)
    async with traffic_on(*[await start(server.url, timing=timing) for _ in range(2)]) as traffic:
        first = await traffic.flows_through_the_cache()
        await ask(server, *harm.split())
        await traffic.until(lambda: all(node.epoch.id != first.id for node in traffic.nodes))
        await traffic.flows()
        await ask(server, *heal.split())
        await traffic.flows_through_the_cache(other_than=first.id)


async def test_flushes_and_lost_scripts_cost_only_misses(start, start_redis):
    server = start_redis()
    async with traffic_on(*[await start(server.url, timing=BRISK) for _ in range(2)]) as traffic:
        first = await traffic.flows_through_the_cache()
        for command in ("FLUSHALL", "SCRIPT FLUSH") * 2:
            await ask(server, *command.split())
            await traffic.flows()
        assert await traffic.flows_through_the_cache() == first


async def test_an_acl_without_info_is_bypassed_and_named(start, start_redis, caplog):
    server = start_redis()
    await ask(server, "ACL", "SETUSER", "shop", "on", ">s3cret", "~*", "+@all", "-info")
    node = await start(server.url.replace("//", "//shop:s3cret@"), timing=BRISK)
    async with traffic_on(node) as traffic:
        await traffic.flows_past_the_cache()
    assert caplog.text.count("its user may run INFO") == 1
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize("other", ["another_server", "another_database", "none"])
async def test_nodes_with_different_redis_stay_right_and_say_why(start, start_redis, redis, caplog, other):
    first = await start(redis.url, timing=BRISK)
    await until(lambda: first.caching)
    url = start_redis().url if other == "another_server" else f"{redis.url}/1" if other != "none" else None
    async with traffic_on(first, await start(url, timing=BRISK)) as traffic:
        await traffic.flows_past_the_cache()
        await until(lambda: "give all nodes the same Redis URL" in caplog.text)
        assert not first.caching


async def test_caching_returns_when_the_odd_node_has_gone(start, shop_url):
    node = await start(timing=BRISK)
    async with Node(MODEL, shop_url, timing=BRISK).running():
        await until(lambda: node.epoch.replid is None)
    await until(lambda: node.caching)


async def test_a_node_starts_while_redis_is_down(start, start_redis):
    server = start_redis()
    server.kill()
    async with traffic_on(await start(server.url, timing=BRISK)) as traffic:
        await traffic.flows_past_the_cache()
        server.start()
        await traffic.flows_through_the_cache()


async def test_a_listener_that_is_refused_a_connection_counts_it_as_an_outage(start, shop_url):
    with pytest.raises(Unavailable, match="does not exist"):
        await (await start()).bus.listen(f"{shop_url.rpartition('/')[0]}/missing")
