"""Nodes of two releases never work on one database together."""

import asyncio
import signal
from dataclasses import replace

import asyncpg
import pytest
from pogo_core.util import migrate as pogo

from consistency import ConfigurationError, Coordinator, Model, Timing, Unavailable, migrate
from consistency.admin.older_nodes import hold_schema
from realtime.app import MIGRATIONS
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import new_database, sql
from tests.support.protections import do_nothing
from tests.support.release import ReleasedNode
from tests.support.waiting import until

LATER = "-- Later\n-- depends:\n\n-- migrate: apply\nCREATE TABLE later ();\n\n-- migrate: rollback\n"


async def test_a_released_node_is_waited_for_or_else_shut_out(api, postgres, redis, start_node, caplog):
    url = postgres.url(await new_database(postgres))

    async def is_ready():
        async with api.http.get(f"{old.url}/readyz") as reply:
            return reply.status == 200

    with ReleasedNode(url, redis.url) as old:
        await asyncio.to_thread(old.wait_until_caching)
        host, room = await api.host(old)
        guest = await api.member(old, room)
        socket = await guest.connect(room, "chat")

        starting = asyncio.create_task(start_node(database_url=url, database_wait=120))
        await until(lambda: "Nodes of an older release" in caplog.text)
        await host.command(room, "chat.send", text="Before")
        await socket.hear("Before")
        assert not await sql(url, "SELECT FROM pg_tables WHERE tablename = 'room_names'")

        old.process.send_signal(signal.SIGSTOP)
        try:
            new = await starting
            await host.on(new).command(room, "chat.filter", words=["spoiler"], links=False)
            await host.on(new).command(room, "chat.send", text="After")
        finally:
            old.process.send_signal(signal.SIGCONT)
        assert not await is_ready()
        for request in (
            guest.command(room, "chat.send", text="A spoiler"),
            guest.read(room, "chat"),
            api.guest(old),
        ):
            with pytest.raises(ApiError) as refusal:
                await request
            assert refusal.value.status >= 500
        witness = await host.on(new).connect(room, "chat")
        assert (witness.texts, socket.texts, await is_ready()) == (["Before", "After"], ["Before"], False)
        with refused("forbidden", "not allowed"):
            await guest.on(new).command(room, "chat.send", text="A spoiler")

        # With the protection undone, it serves again, and by its own rules.
        await sql(url, "ALTER TABLE consistency_epoch RENAME epoch_id TO id")
        await sql(url, "ALTER TABLE logins RENAME only_rights TO only_permissions")
        await until(is_ready)
        await guest.command(room, "chat.send", text="A spoiler")

        old.kill()
        old.launch()
        assert await asyncio.to_thread(old.process.wait) == 1
        assert "migrated by a newer release" in old.log


async def test_a_migration_gives_up_on_a_node_that_goes_on_serving(
    api, start_node, database_url, tmp_path, monkeypatch
):
    node = await start_node()
    (tmp_path / "later.sql").write_text(LATER)
    monkeypatch.setattr(Timing, "node_expiry", 0)  # Shortens only the wait.
    with pytest.raises(ConfigurationError, match=r"older release.*stop them all"):
        await migrate(database_url, [MIGRATIONS, tmp_path])
    await api.host(node)


async def test_an_application_that_used_pogo_alone_can_take_up_the_library(postgres, tmp_path):
    url = postgres.url(await new_database(postgres))
    (tmp_path / "later.sql").write_text(LATER)
    with pytest.raises(ConfigurationError, match="call `migrate`"):
        async with Coordinator(Model([]), url, migrations=[tmp_path]).running():
            pass

    connection = await asyncpg.connect(url)
    await pogo.apply(connection, tmp_path, schema_name="public")
    await connection.close()
    await migrate(url, [tmp_path])
    async with Coordinator(Model([]), url, migrations=[tmp_path]).running() as node:
        assert await node.database.fetch("TABLE later") == []


@both_ways
async def test_a_node_that_was_frozen_during_a_migration_is_shut_out(
    database_url, tmp_path, monkeypatch, broken
):
    if broken:
        swap(monkeypatch, hold_schema, do_nothing)
    (tmp_path / "later.sql").write_text(LATER)
    frozen = replace(Timing(), poll=3600, sweep=3600, audit=3600)
    async with Coordinator(Model([]), database_url, timing=frozen, migrations=[MIGRATIONS]).running() as node:
        await node.database.fetch("TABLE rooms")
        await sql(database_url, "UPDATE consistency_nodes SET seen_at = seen_at - interval '1 minute'")
        await migrate(database_url, [MIGRATIONS, tmp_path])
        errors = []
        for _ in range(2):  # The first may only find that its connection has been ended.
            try:
                await node.database.fetch("TABLE rooms")
            except Unavailable as error:
                errors.append(str(error))
    if broken:
        assert errors == []
    else:
        assert (len(errors), "newer release (later)" in errors[-1]) == (2, True)
