"""Rows changed in psql reach every cache and socket."""

import pytest

from tests.support.api import refused
from tests.support.nodes import sql


@pytest.fixture
async def watching(api, cluster):
    host, room = await api.host(cluster.a)
    guest = await api.member(cluster.b, room)
    resources = ("settings", "members", "me", "playlist", "playback")
    return host, guest, room, await host.connect(room, *resources), await guest.connect(room, *resources)


async def test_a_deleted_member_is_cut_off_and_frees_their_seat(cluster, watching):
    _, guest, room, hosts, guests = watching
    version = (await guest.read(room, "me"))["version"]
    await sql(cluster.database_url, "DELETE FROM members WHERE user_id = $1", guest.id)
    assert await guests.closed() == 4403
    await hosts.state("members", lambda data: data["count"] == len(data["items"]) == 1)
    with refused("forbidden"):
        await guest.read(room, "playback")

    assert await guest.join(room) == "member"
    assert (await guest.read(room, "me"))["version"] > version


async def test_a_renamed_room_and_a_changed_role_are_pushed(cluster, watching):
    host, guest, room, hosts, guests = watching
    await sql(cluster.database_url, "UPDATE rooms SET name = 'By hand', version = 0 WHERE id = $1", room.id)
    await sql(cluster.database_url, "UPDATE members SET role = 'viewer' WHERE user_id = $1", guest.id)
    for client, socket in ((host, hosts), (guest, guests)):
        await socket.state("settings", lambda data: data["name"] == "By hand")
        assert (await client.data(room, "settings"))["name"] == "By hand"
    await guests.state("me", lambda me: me["role"] == "viewer")


async def test_a_deleted_item_leaves_the_playlist_and_the_screen(cluster, watching):
    host, _, room, _, guests = watching
    first, second = [
        (await host.command(room, "playlist.add", url=f"https://example.org/{n}"))["media"] for n in "ab"
    ]
    await sql(cluster.database_url, "DELETE FROM media WHERE id = $1", first)
    await guests.state("playback", lambda data: data["media"] == second)
    await guests.state("playlist", lambda data: [item["id"] for item in data["items"]] == [second])


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("DELETE FROM logins WHERE user_id = $1", 4401),
        ("UPDATE users SET banned = true WHERE id = $1", 4401),
        ("DELETE FROM rooms WHERE id IN (SELECT room_id FROM members WHERE user_id = $1)", 4404),
    ],
)
async def test_other_revocations_close_the_socket(cluster, watching, statement, code):
    _, guest, _, _, guests = watching
    await sql(cluster.database_url, statement, guest.id)
    assert await guests.closed() == code
