"""In a full open room, people who have drifted away give up their seats."""

import asyncio

import pytest

from realtime.engine.activity import Activity
from realtime.features.accounts.lifecycle import write_activity
from realtime.features.rooms import presence, seats
from tests.rooms.scenes import ids, make_bot, moderator, page
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing
from tests.support.waiting import until

# As the server itself would, so that no change is captured.
_AN_HOUR_PASSES = """
WITH coordinated AS (SELECT set_config('consistency.coordinated', 'on', true)),
     joined AS (
         UPDATE members SET since = since - interval '1 hour'
         WHERE room_id = $1 AND EXISTS (TABLE coordinated)
     ), visited AS (UPDATE last_visits SET at = at - interval '1 hour' WHERE room_id = $1)
INSERT INTO serving (since) VALUES (now() - interval '1 day')
ON CONFLICT (one) DO UPDATE SET since = excluded.since, at = now()
"""


@pytest.fixture(autouse=True)
def no_background_visits(monkeypatch):
    """A write of the job's that was under way would land after the hour had passed."""
    swap(monkeypatch, write_activity, do_nothing)


async def an_hour_passes(database_url, room, *local_nodes):
    for node in local_nodes:
        activity = node.node.engine.services.activity
        await activity.write_visits(node.coordinator.database, node.coordinator.now())
        activity._visits_written.clear()
    await sql(database_url, _AN_HOUR_PASSES, room.id)


async def is_turned_away(guest, room):
    try:
        await guest.join(room)
    except ApiError as error:
        if error.reason != "room.full":
            raise
        return True
    return False


async def test_only_plain_members_who_are_away_give_up_their_seats(api, start_node, database_url):
    a, b = await start_node(), await start_node()
    plain = ["playlist.read", "members.read", "chat.read", "chat.send", "members.manage"]
    host, room = await api.host(a, join_policy="open", max_members=10, role_permissions={"member": plain})
    await moderator(api, a, host, room)
    granted, maker, connected, polling, just_left, longer, shorter = [
        await api.member(a, room) for _ in range(7)
    ]
    await host.command(room, "member.permissions", user=granted.id, grant=["playlist.add"])
    await make_bot(maker, room)
    await connected.on(b).connect(room)
    socket = await just_left.on(b).connect(room, "presence")
    await socket.state("presence", lambda data: data["count"] == 2)
    newcomers = [await api.guest(node) for node in (a, b, a)]
    assert await is_turned_away(newcomers[0], room)

    await an_hour_passes(database_url, room, a, b)
    await shorter.read(room, "me")
    await an_hour_passes(database_url, room, a, b)
    await polling.read(room, "playback")
    await socket.close()
    await until(lambda: sql(database_url, "SELECT FROM last_visits WHERE user_id = $1", just_left.id))
    await a.node.engine.services.activity.write_visits(a.coordinator.database, a.coordinator.now())
    for newcomer, gone in zip(newcomers, ([longer], [shorter, longer], [shorter, longer]), strict=True):
        assert await is_turned_away(newcomer, room) == (newcomer is newcomers[-1])
        assert ids(await page(host, room, "people", status="left")) == [each.id for each in gone]
    assert (await host.data(room, "members"))["count"] == 10


async def test_they_return_with_no_approval_and_with_their_role_name_and_mute(api, start_node, database_url):
    node = await start_node()
    host, room = await api.host(node, join_policy="open", max_members=2, newcomer_role="viewer")
    anna = await api.member(node, room, "Anna")
    await host.command(room, "member.role", user=anna.id, role="member")
    await host.command(room, "member.mute", user=anna.id)
    before = await anna.data(room, "me")
    await host.command(room, "settings.update", settings={"approval": True, "newcomer_approval": True})
    await an_hour_passes(database_url, room, node)
    newcomer = await api.guest(node, "Anna")
    assert await newcomer.join(room) == "waiting"
    assert (await host.data(room, "members"))["count"] == 2
    await host.command(room, "member.approve", user=newcomer.id)

    with refused("forbidden"):
        await anna.read(room, "me")
    door = await anna.request("POST", f"/api/rooms/{room.id}/door", {})
    assert (door["status"], door["outcome"], door["may_join"]) == ("left", "away", True)
    assert (await anna.request("GET", "/api/users/me/rooms"))["away"] == [
        {"id": room.id, "name": "Film night"}
    ]
    assert await is_turned_away(anna, room)
    await an_hour_passes(database_url, room, node)
    assert await anna.join(room) == "member"
    assert await anna.data(room, "me") == before


@both_ways
async def test_nobody_is_away_because_the_server_was(api, start_node, database_url, monkeypatch, broken):
    if broken:
        monkeypatch.setattr(seats, "_AWAY", seats._AWAY.replace(seats.SERVING_SINCE, "'-infinity'"))
    node = await start_node()
    _, room = await api.host(node, join_policy="open", max_members=2)
    await api.member(node, room)
    await an_hour_passes(database_url, room, node)
    await sql(database_url, "UPDATE serving SET at = now() - interval '1 hour'")
    await Activity().write(node.coordinator.database, node.coordinator.now())  # As a new node does.
    assert await sql(database_url, "SELECT 1 FROM serving WHERE at > now() - interval '30 minutes'")
    assert await is_turned_away(await api.guest(node), room) != broken


async def test_the_people_of_a_node_that_died_have_only_just_gone(api, start_node, database_url):
    node = await start_node()
    _, room = await api.host(node, join_policy="open", max_members=2)
    member, database = await api.member(node, room), node.coordinator.database
    await presence.take_lease(database, "dead")
    await presence.report(database, "dead", [(room.id, member.id)], [])
    await an_hour_passes(database_url, room, node)
    await presence.expire_leases(database, 0)
    assert await is_turned_away(await api.guest(node), room)


@pytest.mark.parametrize(
    ("join_policy", "seats_left", "let_in"), [("open", 5, 4), ("open", 1, 0), ("invite", 9, 0)]
)
async def test_a_rush_gets_exactly_the_seats_that_can_be_freed(api, cluster, join_policy, seats_left, let_in):
    host, room = await api.host(cluster.a, join_policy=join_policy)
    await asyncio.gather(*(api.member(cluster.a, room) for _ in range(8)))
    await host.command(room, "settings.update", settings={"max_members": seats_left})
    await an_hour_passes(cluster.database_url, room)
    guests = await asyncio.gather(*(api.guest(node) for node in (cluster.a, cluster.b) * 6))
    turned_away = await asyncio.gather(*(is_turned_away(guest, room) for guest in guests))
    assert turned_away.count(False) == let_in
    assert (await host.data(room, "members"))["count"] == (seats_left if let_in else 9)
