import asyncio

import pytest

from consistency import Database
from realtime.rooms import presence
from tests.support.nodes import NodeProcess, sql
from tests.support.waiting import until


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
    cut_bus, start_node, api, database_url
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

    await watching.wait(lambda: watching.of("state", "presence")[-1]["version"] > before)
    await watching.state("presence", just(host, guest))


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
