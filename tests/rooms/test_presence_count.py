"""The count that triggers keep must equal a recount, whatever removes the rows."""

import asyncio

import asyncpg
import pytest

from realtime.engine.jobs import start_jobs
from realtime.features.rooms import presence
from tests.support.mutation import swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing
from tests.support.waiting import until

COUNTED = "SELECT coalesce(sum(people), 0) FROM presence_versions"
# Holds an expiry after it has taken its snapshot, and before it locks any lease.
PAUSE = """
CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
CREATE TRIGGER pause BEFORE DELETE ON presence_leases EXECUTE FUNCTION pause();
SELECT pg_advisory_lock(1)
"""
WAITING = """
SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
"""


@pytest.fixture
async def database(start_node, monkeypatch):
    swap(monkeypatch, start_jobs, do_nothing)
    database = (await start_node()).coordinator.database
    for lease in "ab":
        await presence.take_lease(database, lease)
    return database


@pytest.fixture
async def other(database_url):
    connection = await asyncpg.connect(database_url)
    yield connection
    await connection.close()


@pytest.mark.parametrize(
    "statement",
    ["TRUNCATE presence_leases CASCADE", "DELETE FROM presence_leases", "DELETE FROM presence"],
)
async def test_emptying_the_tables_by_hand_leaves_nobody_counted(database, database_url, statement):
    for lease in "ab":
        await presence.report(database, lease, [("room", "both"), ("room", lease)], [])
    assert await database.fetchval(COUNTED) == 3
    await sql(database_url, statement)
    assert await database.fetchval(COUNTED) == 0


async def test_an_expiry_spares_a_lease_whose_report_it_has_not_seen(database, other):
    """Or it would remove people from a room without locking its count or advancing its version."""
    await other.execute(PAUSE)
    expiry = asyncio.create_task(presence.expire_leases(database, -3600))
    await until(lambda: database.fetchval(WAITING))
    await presence.report(database, "a", [("room", "user")], [])
    await other.execute("SELECT pg_advisory_unlock(1)")
    await expiry
    assert [row["id"] for row in await database.fetch("SELECT id FROM presence_leases")] == ["a"]
    assert await database.fetchval(COUNTED) == 1


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
async def test_two_nodes_that_report_one_person_at_once_count_one(
    start_node, database_url, other, monkeypatch, isolation
):
    name = await other.fetchval("SELECT current_database()")
    await other.execute(f"ALTER DATABASE {name} SET default_transaction_isolation = '{isolation}'")
    swap(monkeypatch, start_jobs, do_nothing)
    database, place = (await start_node()).coordinator.database, [("room", "user")]
    for lease in "ab":
        await presence.take_lease(database, lease)

    async def both_waiting():
        return await database.fetchval(WAITING) == 2

    for came, went, people in ((place, [], 1), ([], place, 0)):
        async with other.transaction():
            await other.execute(
                "INSERT INTO presence_versions (room_id, version) VALUES ('room', 1)"
                " ON CONFLICT (room_id) DO UPDATE SET version = 1"
            )
            reports = asyncio.gather(*(presence.report(database, lease, came, went) for lease in "ab"))
            await until(both_waiting)
        await reports
        assert await database.fetchval(COUNTED) == people


async def test_the_list_names_nobody_twice_and_nobody_who_was_removed(start_node, api, monkeypatch):
    swap(monkeypatch, start_jobs, do_nothing)
    node = await start_node()
    database, (host, room) = node.coordinator.database, await api.host(node)
    back, removed = await api.member(node, room), await api.member(node, room)
    for lease in "ab":
        await presence.take_lease(database, lease)
        await presence.report(database, lease, [(room.id, back.id), (room.id, removed.id)], [])
    await database.fetch("UPDATE presence SET since = NULL WHERE lease = 'a'")  # As an older node writes it.
    await host.command(room, "member.kick", user=removed.id)
    async with database.connection() as connection:
        loaded = (await presence._load(connection, room.id)).value
    assert (loaded.count, [person.id for person in loaded.items]) == (1, [back.id])
