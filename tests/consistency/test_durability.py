"""No answer, first or repeated, and no read comes before the synchronous standby has the commit."""

import asyncio
import os
import signal
from contextlib import suppress
from dataclasses import replace

import asyncpg
import pytest

from consistency import OutcomeUnknown, Request, Timing, Unavailable
from consistency.stores import postgres
from consistency.write import attempt
from examples.coupons.shop import OFFER
from tests.consistency.copies import base_backup, new_shop, promote
from tests.consistency.tools import CODE
from tests.support.library import returning
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.waiting import until

WAITING = "SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
SETTING = "SELECT current_setting('synchronous_commit')"


def ban(node):
    async def body(transaction):
        if (answer := transaction.replay()) is not None:
            return answer
        transaction.append(OFFER(CODE), "banned")
        transaction.answer(b"done")
        return b"done"

    return node.write(body, exclusive=[OFFER(CODE)], request=Request("bans", "1", b""))


def ban_unless_banned(node):
    """With no request."""

    async def body(transaction):
        if not await transaction.connection.fetch("TABLE consistency_log"):
            transaction.append(OFFER(CODE), "banned")
        return b"done"

    return node.write(body, exclusive=[OFFER(CODE)])


async def configure(url, name, value):
    await sql(url, f"ALTER SYSTEM SET {name} = '{value}'")
    await sql(url, "SELECT pg_reload_conf()")

    async def has_effect():
        return (await sql(url, f"SHOW {name}"))[0][0] == value

    await until(has_effect)


async def require_standby(server):
    """From now on every commit waits, until a standby is there."""
    await sql(server.url(), "CREATE TABLE probe ()")
    await configure(server.url(), "synchronous_standby_names", "*")

    async def commits_wait():
        probe = asyncio.create_task(sql(server.url(), "INSERT INTO probe DEFAULT VALUES"))
        await until(lambda: probe.done() or sql(server.url(), WAITING))
        waited = not probe.done()
        await sql(server.url(), WAITING.replace("SELECT", "SELECT pg_cancel_backend(pid)"))
        await probe
        return waited

    await until(commits_wait)


@pytest.fixture
def skip_the_wait(monkeypatch):
    def skip():
        for module in (postgres, attempt):
            monkeypatch.setattr(module, "ENSURE_WAL", "")

    return skip


@both_ways
@pytest.mark.parametrize("write", [ban, ban_unless_banned])
async def test_a_repeat_after_a_restart_waits_for_the_standby(
    broken, write, skip_the_wait, monkeypatch, stack, start
):
    swap(monkeypatch, postgres.confirm_durable, returning())  # It would keep the repeat from being tried.
    server = await new_shop(stack)
    node = await start(None, url=server.url())
    standby = await base_backup(stack, server, standby=True)
    await asyncio.to_thread(standby.stop)
    await require_standby(server)
    first = asyncio.create_task(write(node))
    await until(lambda: sql(server.url(), WAITING))
    await asyncio.to_thread(server.crash)
    with pytest.raises(OutcomeUnknown):
        await first
    await asyncio.to_thread(server.start)

    if broken:
        skip_the_wait()
    repeat = asyncio.create_task(write(node))
    await until(lambda: repeat.done() or sql(server.url(), WAITING))
    if not repeat.done():
        await asyncio.to_thread(standby.start)
    assert await repeat == b"done"
    await asyncio.to_thread(server.crash)
    await asyncio.to_thread(standby.start)
    await promote(standby)
    assert len(await sql(standby.url(), "TABLE consistency_log")) == (0 if broken else 1)


@both_ways
async def test_a_restart_does_not_show_a_commit_that_the_standby_lacks(broken, monkeypatch, stack, start):
    server = await new_shop(stack)
    node = await start(None, url=server.url())
    await require_standby(server)
    if broken:
        swap(monkeypatch, postgres.confirm_durable, returning())

    async def say():
        with suppress(Unavailable):
            async with node.transaction(exclusive=[OFFER(CODE)]) as transaction:
                transaction.append(OFFER(CODE), "said")

    async def count():
        with suppress(Unavailable):
            return await node.database.fetchval("SELECT count(*) FROM consistency_log")

    async def is_waiting():
        with suppress(OSError, asyncpg.PostgresError):
            return await sql(server.url(), WAITING.replace("SELECT", "SELECT pid"))

    for commits, whole_server in enumerate((True, False), 1):
        write = asyncio.create_task(say())
        [(pid,)] = await until(is_waiting)
        if whole_server:
            await asyncio.to_thread(server.crash)
            await asyncio.to_thread(server.start)
        else:  # The server then recovers by itself, and keeps its start time.
            os.kill(pid, signal.SIGKILL)
        await write
        read = asyncio.create_task(until(count))
        await until(lambda read=read: read.done() or is_waiting())
        assert read.done() == broken
        await configure(server.url(), "synchronous_standby_names", "")
        assert await read == commits
        await sql(server.url(), "DROP TABLE probe")
        await require_standby(server)


async def test_a_node_that_cannot_start_without_the_standby_says_so(stack, start):
    server = await new_shop(stack)
    await require_standby(server)

    async def blames_the_standby():
        with pytest.raises(Unavailable) as refusal:
            await start(None, url=server.url(), timing=replace(Timing(), write_patience=1))
        return "synchronous standby" in str(refusal.value)

    await until(blames_the_standby)  # On a slow machine, connecting may use up the time.


@both_ways
async def test_a_commit_whose_wait_was_ended_is_not_settled_by_its_receipt_alone(
    broken, skip_the_wait, stack, start
):
    server = await new_shop(stack)
    node = await start(None, url=server.url())
    await require_standby(server)
    if broken:
        skip_the_wait()
    write = asyncio.create_task(ban(node))
    await until(lambda: sql(server.url(), WAITING))
    await sql(server.url(), WAITING.replace("SELECT", "SELECT pg_terminate_backend(pid, 30000)"))
    await until(lambda: write.done() or sql(server.url(), WAITING))
    assert write.done() == broken
    await configure(server.url(), "synchronous_standby_names", "")
    assert await write == b"done"


async def test_the_servers_default_can_strengthen_our_commits_but_not_weaken_them(stack, start):
    server = await new_shop(stack)
    early = await start(None, url=server.url(), pool_size=1)
    await early.database.fetch("SELECT")
    for default, ours in (("off", "on"), ("local", "on"), ("remote_apply", "remote_apply")):
        await configure(server.url(), "synchronous_commit", default)
        late = await start(None, url=server.url())
        assert await late.database.fetchval(SETTING) == ours
        assert await early.database.fetchval(SETTING) == "on"
        for node in (early, late):
            async with node.transaction(exclusive=[OFFER(CODE)]) as transaction:
                assert await transaction.connection.fetchval(SETTING) == ours
