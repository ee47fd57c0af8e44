"""Nodes of the coupon shop that move only when a test moves them, and ways to stop them in mid-step."""

import asyncio
import inspect
from dataclasses import replace
from urllib.parse import urlsplit

from redis.asyncio import Redis

from consistency import Coordinator, Request, Timing
from consistency.stores.postgres import _POOL_LOCK
from examples.coupons.shop import COUPON, OFFER, PAGE, STOCK, take
from tests.support.nodes import total
from tests.support.waiting import PATIENCE

HOUR = 3600.0
CODE = "spring"

# No worker ever runs and no timeout ever strikes, so the order of events is the test's alone.
STILL = Timing(
    poll=HOUR,
    lease=HOUR,
    agreement=0,
    node_expiry=HOUR,
    redis_timeout=PATIENCE,
    write_patience=PATIENCE,
    idle_in_transaction=HOUR,
    lock_timeout=PATIENCE,
    query_timeout=PATIENCE,
    sweep=HOUR,
    audit=HOUR,
    prune=HOUR,
    hold_age=HOUR,
)
# Every worker runs, and Redis is left quickly.
BRISK = replace(STILL, poll=0.05, lease=0.3, drain_margin=0.05, sweep=0.05, audit=0.05)


class Node(Coordinator):
    """A coordinator with its parts laid open."""

    def __getattr__(self, name):
        """`node.epochs` for `node._epochs`, and so on."""
        return object.__getattribute__(self, f"_{name}")

    @property
    def fences(self):
        return self._reader._fences

    @property
    def writer(self):
        return self._scheduler._writer

    @property
    def epoch(self):
        return self._epochs._state.epoch

    def metric(self, name, **labels):
        return total(self.registry.collect(), name, **labels)

    async def poll(self):
        await self._epochs.poll()

    async def sweep(self):
        await self._repairer.sweep(self._domains, age=0)

    async def title(self, code=CODE):
        """By a strong read."""
        page = (await self.read(PAGE(code))).value
        return page and page.title

    async def rename(self, title, code=CODE):
        """One attempt at a write that fills no cache."""
        async with self.transaction(exclusive=[OFFER(code)]) as transaction:
            return await transaction.store(COUPON(code), title=title)

    async def redeem_then(self, more, customer="ann", code=CODE):
        """One attempt to redeem, with more work in the same transaction."""
        async with self.transaction(
            exclusive=[OFFER(code)],
            request=Request(f"{code}/{customer}", "1", b"redeem"),
            claims=[STOCK.claim(code, holder=customer)],
        ) as transaction:
            await take(transaction, code, customer)
            if inspect.isawaitable(result := more(transaction)):
                await result

    async def fence(self, fence=None):
        """As Redis holds it: a committed version, "pending", or None."""
        value = await self._link.call("GET", f"{self.epoch.id}:fence:{(fence or COUPON(CODE)).name}")
        return value and (int(value[41:]) if value[40:41] == b"c" else "pending")

    async def lose_fence(self, fence=None):
        assert await self._link.call("DEL", f"{self.epoch.id}:fence:{(fence or COUPON(CODE)).name}")

    async def stock(self, code=CODE):
        """As Redis holds it: the free units, and the holds that are out."""
        fields = await self._link.call("HGETALL", f"{self.epoch.id}:stock:coupons:{code}")
        return int(dict(zip(fields[::2], fields[1::2], strict=True))[b"free"]), len(fields) // 2 - 1

    async def count(self, table):
        return await self.database.fetchval(f"SELECT count(*) FROM {table}")

    async def locks(self, condition="true"):
        """In this database only: other tests' nodes share the server."""
        return await self.count(
            "pg_locks JOIN pg_database ON oid = database"
            f" WHERE locktype = 'advisory' AND datname = current_database() AND {condition}"
            f" AND (classid::bigint << 32 | objid::bigint) <> {_POOL_LOCK}"
        )

    async def lock_waiters(self):
        return await self.locks("NOT granted")


class Gate:
    """Stops the next call of an async method, before or after it runs, until `finish`."""

    def __init__(self, owner, name, *, after=False, when=lambda *_: True):
        self.arguments = None
        self._reached, self._open = asyncio.Event(), asyncio.Event()
        original = getattr(owner, name)

        async def gated(*arguments, **keywords):
            if not when(*arguments):
                return await original(*arguments, **keywords)
            setattr(owner, name, original)
            self.arguments = arguments
            result = await original(*arguments, **keywords) if after else None
            self._reached.set()
            await self._open.wait()
            return result if after else await original(*arguments, **keywords)

        setattr(owner, name, gated)

    async def stop(self, coroutine):
        """Run the coroutine until it stands at the gate."""
        self.task = asyncio.create_task(coroutine)
        self.task.add_done_callback(lambda _: self._reached.set())
        await asyncio.wait_for(self._reached.wait(), PATIENCE)
        assert not self.task.done(), f"it never came to the gate: {self.task.result()!r}"
        return self

    def open(self):
        self._open.set()

    async def finish(self):
        self.open()
        return await self.task


async def fail_after_reserving(transaction):
    """Redis hears of a write only when its body has ended, so this fails in the statement after that."""
    await transaction.defer("INSERT INTO vouchers (code, customer) VALUES ($1, $2)", "no such coupon", "x")


async def skip_the_barrier(_repairer, _connection, tokens):
    return list(tokens)


def before_commit(node):
    return Gate(node.writer, "_commit")


def before_settling(node):
    return Gate(node.post_commit, "committed")


def through(proxy, url):
    return url.replace(f":{urlsplit(url).port}", f":{proxy.port}")


async def ask(server, *command, **options):
    async with Redis(host="127.0.0.1", port=server.port, protocol=2, **options) as client:
        return await client.execute_command(*command)
