import asyncio
from random import Random

import pytest

from consistency import Database
from realtime.engine.jobs import start_jobs
from realtime.features.rooms import presence
from tests.support.mutation import swap
from tests.support.nodes import NodeProcess, sql
from tests.support.protections import do_nothing
from tests.support.waiting import until

ROWS_READ = """
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace
"""


def just(*people):
    ids = [person.id for person in people]
    return lambda data: data["count"] == len(ids) and [item["id"] for item in data["items"]] == ids


@pytest.mark.parametrize("settings", [{}, {"redis_url": None}], ids=["redis", "postgres alone"])
async def test_people_are_counted_once_across_nodes(start_node, api, settings):
    a, b = await start_node(**settings), await start_node(**settings)
    host, room = await api.host(a)
    guest, marker = await api.member(b, room), await api.member(b, room)
    watching = await host.connect(room, "presence")
    first, second = await guest.connect(room), await guest.on(a).connect(room)
    await watching.state("presence", just(host, guest))

    await first.close()
    await marker.connect(room)  # Once this shows, so has the closing of the first tab on the same node.
    await watching.state("presence", just(host, guest, marker))
    await second.close()
    await watching.state("presence", just(host, marker))
    async with a.coordinator.database.connection() as connection:
        assert await presence.connected_users(connection, room.id) == {host.id, marker.id}
    versions = [frame["version"] for frame in watching.of("state", "presence")]
    assert versions == sorted(set(versions))


@pytest.mark.parametrize("by_hand", [False, True], ids=["by the user", "by hand"])
async def test_a_new_name_shows_in_every_room(api, cluster, by_hand):
    host, room = await api.host(cluster.a)
    rooms = [room, await host.create_room()]
    watching = [await host.on(cluster.b).connect(each, "presence") for each in rooms]
    for socket in watching:
        await socket.state("presence", just(host))

    if by_hand:
        await sql(cluster.database_url, "UPDATE users SET name = 'Renamed' WHERE id = $1", host.id)
    else:
        await host.request("PATCH", "/api/users/me", {"name": "Renamed"})

    for socket in watching:
        await socket.state("presence", lambda data: data["items"] == [{"id": host.id, "name": "Renamed"}])


async def test_it_converges_with_the_bus_cut_and_after_the_tables_are_lost(
    silent_bus, start_node, api, database_url
):
    a, b = await start_node(), await start_node()
    host, room = await api.host(a)
    guest = await api.member(b, room)
    watching = await host.connect(room, "presence")
    await watching.state("presence", just(host))
    await guest.connect(room)
    await watching.state("presence", just(host, guest))
    before = watching.of("state", "presence")[-1]["version"]

    await sql(database_url, "TRUNCATE presence_leases, presence, presence_versions")
    late = await api.member(b, room)
    await late.connect(room)

    await watching.state("presence", just(host, guest, late))
    assert watching.of("state", "presence")[-1]["version"] > before


async def test_the_people_on_a_killed_node_go(start_node, api, database_url, monkeypatch):
    survivor = await start_node(redis_url=None)
    host, room = await api.host(survivor)
    watching = await host.connect(room, "presence")
    with NodeProcess(database_url) as doomed:
        await asyncio.to_thread(doomed.wait_until_ready)
        guest = await api.member(doomed, room)
        await guest.connect(room)
        await watching.state("presence", just(host, guest))
        doomed.kill()
    monkeypatch.setattr(presence, "LEASE_SECONDS", 1.0)
    await watching.state("presence", just(host))


async def test_idle_rooms_cost_no_statements_of_their_own(start_node, api, monkeypatch):
    node = await start_node()
    host = await api.guest(node)
    for _ in range(12):
        socket = await host.connect(await host.create_room(), "presence")
    await socket.state("presence", just(host))
    statements, fetch = [], Database.fetch

    async def recorded(database, query, *arguments):
        if "presence" in query:
            statements.append(query)
        return await fetch(database, query, *arguments)

    monkeypatch.setattr(Database, "fetch", recorded)
    await until(lambda: any("dead" in query for query in statements))
    assert len(statements) <= 3


async def test_it_follows_memberships_even_while_no_node_reports_a_change(start_node, api, monkeypatch):
    swap(monkeypatch, start_jobs, do_nothing)
    node = await start_node()
    coordinator, (host, room) = node.coordinator, await api.host(node)
    guest = await api.member(node, room)
    await presence.take_lease(coordinator.database, "lease")
    await presence.report(coordinator.database, "lease", [(room.id, host.id), (room.id, guest.id)], [])
    watching = await host.connect(room, "presence")
    await watching.state("presence", just(host, guest))
    await guest.command(room, "member.leave")
    await watching.state("presence", just(host))
    await guest.join(room)
    await watching.state("presence", just(host, guest))


async def test_the_count_stays_exact_while_nodes_report_and_die_at_once(
    start_node, api, database_url, monkeypatch
):
    swap(monkeypatch, start_jobs, do_nothing)
    database = (await start_node()).coordinator.database
    random, places = Random(1), [(room, user) for room in "ab" for user in "uvw"]
    counted = "SELECT room_id, people FROM presence_versions WHERE people <> 0 ORDER BY 1"
    recounted = "SELECT room_id, count(DISTINCT user_id) FROM presence GROUP BY 1 ORDER BY 1"

    async def live(lease):
        await presence.take_lease(database, lease)
        for _ in range(8):
            came = set(random.sample(places, 3))
            await presence.report(database, lease, came, set(places) - came)

    for generation in range(4):
        await database.fetch("UPDATE presence_leases SET renewed_at = now() - interval '1 day'")
        nodes = [live(f"{generation}.{number}") for number in range(3)]
        await asyncio.gather(*nodes, presence.expire_leases(database, 3600))
        truth = list(map(tuple, await database.fetch(recounted)))
        assert list(map(tuple, await database.fetch(counted))) == truth != []
    await presence.expire_leases(database, -1)
    assert await database.fetch(counted) == []


@pytest.mark.parametrize(("planned", "most_rows"), [("when full", 1000), ("when empty", 20_000)])
async def test_a_large_room_is_counted_without_reading_everyone(
    start_node, api, database_url, monkeypatch, planned, most_rows
):
    """A plan from when the table was empty lasts until it is next analyzed, and must not be quadratic."""
    swap(monkeypatch, start_jobs, do_nothing)
    node = await start_node()
    database, (_, room) = node.coordinator.database, await api.host(node)
    users = [f"{number:04}" for number in range(3000)]
    await database.fetch("INSERT INTO users (id, name) SELECT unnest($1::text[]), 'Guest'", users)
    for insert in (
        "INSERT INTO room_names SELECT $1, id, 'Guest', id::bytea, 1 FROM unnest($2::text[]) AS id",
        "INSERT INTO members (room_id, user_id, status) SELECT $1, unnest($2::text[]), 'member'",
    ):
        await database.fetch(insert, room.id, users)
    await sql(database_url, "ANALYZE")
    async with database.connection() as connection:
        await connection.execute("SET plan_cache_mode = force_generic_plan")
        await presence._load(connection, room.id)
        for lease in "ab":
            await presence.take_lease(database, lease)
            await presence.report(database, lease, [(room.id, user) for user in users[500:]], [])
        if planned == "when full":
            await sql(database_url, "ANALYZE")
        async with connection.transaction():
            before = await connection.fetchval(ROWS_READ)
            loaded = (await presence._load(connection, room.id)).value
            assert await connection.fetchval(ROWS_READ) - before < most_rows
    assert (loaded.count, [person.id for person in loaded.items]) == (2500, users[500:600])
