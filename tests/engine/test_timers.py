"""A timer fires once, whichever nodes run, and only if it still stands."""

import time

import pytest

from realtime.access.domains import ROOM
from realtime.app import FEATURES
from realtime.engine import timers
from realtime.engine.feature import Feature
from tests.support.mutation import both_ways
from tests.support.nodes import sql
from tests.support.waiting import until


@timers.timer("note")
async def note(services, transaction, room, keys):
    await transaction.connection.execute(
        "INSERT INTO fired SELECT unnest($1::text[]), $2", keys, transaction.now
    )
    if "bad" in keys:
        raise ValueError("this one always fails")


WITH_NOTES = [*FEATURES, Feature(timers=[note])]


@pytest.fixture
async def fired(database_url, monkeypatch):
    monkeypatch.setattr(timers, "JOB", timers.JOB._replace(every=0.02))
    await sql(database_url, "CREATE TABLE fired (key text, at float8)")

    async def read():
        return [tuple(row) for row in await sql(database_url, "SELECT * FROM fired ORDER BY key")]

    return read


async def set_timers(node, room, **times):
    async def write(transaction):
        for key, at in times.items():
            await (note.set(transaction, room.id, at, key) if at else note.cancel(transaction, room.id, key))

    await node.coordinator.write(write, exclusive=[ROOM(room.id)])


@both_ways
async def test_a_timer_fires_once_on_three_nodes_and_never_early(api, start_node, fired, broken, monkeypatch):
    if broken:
        monkeypatch.setattr(
            timers, "_TAKE", timers._TAKE.replace("DELETE FROM timers", "UPDATE timers SET due = due + 0.05")
        )
    nodes = [await start_node(WITH_NOTES) for _ in range(3)]
    _, room = await api.host(nodes[0])
    at = time.time() + 0.2
    await set_timers(nodes[0], room, first=at, last=at + 0.3)

    async def all_have_fired():
        rows = await fired()
        return "last" in dict(rows) and len(rows) >= 2 + broken

    await until(all_have_fired)
    assert min(when for _, when in await fired()) >= at
    assert ([key for key, _ in await fired()] != ["first", "last"]) == broken


async def has(fired, key):
    return key in dict(await fired())


async def test_only_timers_that_stand_fire_and_one_that_fails_holds_up_no_other(api, start_node, fired):
    first = await start_node()
    (_, room), (_, failing), (host, deleted) = [await api.host(first) for _ in range(3)]
    await set_timers(first, failing, bad=1)
    await set_timers(first, deleted, gone=2)
    await host.command(deleted, "room.delete")
    await set_timers(first, room, cancelled=3, moved=3, overdue=4)
    await set_timers(first, room, cancelled=None, moved=time.time() + 3600)
    await start_node(WITH_NOTES)
    await until(lambda: has(fired, "overdue"))
    assert [key for key, _ in await fired()] == ["overdue"]
