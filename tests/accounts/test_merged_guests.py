"""What a guest wrote and added belongs to the account that they sign in to."""

from realtime.features.chat.upkeep import anonymize
from tests.accounts.people import PASSWORD, new_username, session, sign_in, sign_up
from tests.subtitles.test_tracks import tracks, upload
from tests.support.api import refused
from tests.support.waiting import until


async def merged(api, node, guest):
    username = new_username()
    await sign_up(api.anonymous(node), username)
    return await sign_in(guest, username, bring_rooms=True)


async def history(host, room):
    return (await host.request("GET", f"/api/rooms/{room.id}/audit"))["items"]


async def test_the_account_alone_can_delete_it_even_in_a_room_that_the_guest_had_left(api, cluster):
    host, room = await api.host(cluster.a)
    film = (await host.command(room, "playlist.add", url="https://example.org/film.mp4"))["media"]
    guest = await api.member(cluster.b, room)
    message = (await guest.command(room, "chat.send", text="oops"))["id"]
    item = (await guest.command(room, "playlist.add", url="https://example.org/mine.mp4"))["media"]
    await upload(guest, room, film)
    await upload(host, room, item)
    [track], [hosts_track] = (
        await tracks(host, room),
        (await host.data(room, "playlist"))["items"][1]["subtitles"],
    )
    await guest.command(room, "member.leave")

    account = await merged(api, cluster.a, guest)
    other = await merged(api, cluster.a, await api.member(cluster.a, room))
    assert (await session(account))["account"]["guest_ids"] == [guest.id]
    await account.join(room)
    for name, fields in (
        ("chat.delete", {"message": message}),
        ("subtitles.remove", {"media": film, "track": track["id"]}),
        ("subtitles.remove", {"media": item, "track": hosts_track["id"]}),
        ("playlist.remove", {"media": item}),
    ):
        with refused("forbidden"):
            await other.command(room, name, **fields)
        await account.command(room, name, **fields)
    assert (await host.data(room, "chat"))["items"] == []
    assert [(each["id"], each["subtitles"]) for each in (await host.data(room, "playlist"))["items"]] == [
        (film, [])
    ]


async def test_history_names_the_account_and_deleting_it_erases_the_guests_name(api, start_node):
    node = await start_node()
    host, present = await api.host(node)
    past, guest = await host.create_room(), await api.guest(node, "Rumpelstiltskin")
    for room in (present, past):
        await guest.join(room)
        await guest.command(room, "chat.send", text="hello")
    await host.command(past, "member.role", user=guest.id, role="moderator")
    await guest.command(past, "invite.create")
    await guest.command(past, "member.leave")

    account = await merged(api, node, guest)
    invited, promoted = await history(host, past)
    assert invited["actor"] == promoted["target"] == (await session(account))["user"]

    await account.request("DELETE", "/api/users/me", {"password": PASSWORD})
    await anonymize(node.node.engine.services)

    async def unnamed():  # The node's own run of the job may be holding a room.
        chats = [await host.data(room, "chat") for room in (present, past)]
        return [chat["items"][0]["user"]["name"] for chat in chats] == ["[deleted-user]"] * 2

    await until(unnamed)
