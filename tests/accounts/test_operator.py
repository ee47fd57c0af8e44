from dataclasses import replace

from realtime.accounts.cleanup import delete_abandoned_guests
from realtime.core.activity import Activity
from realtime.core.endpoints import ENDPOINTS
from realtime.core.ids import Token
from realtime.core.policy import Policy
from realtime.rooms.cleanup import delete_unused_rooms, erase_deleted_rooms
from tests.accounts.people import (
    PASSWORD,
    administrator,
    everything_stored,
    my_rooms,
    operator,
    session,
    sign_in,
    sign_up,
)
from tests.support.api import refused


async def test_a_closed_server_admits_only_whom_an_administrator_adds(api, start_node):
    node = await start_node(policy=Policy(guests=False, sign_up=False, room_creators="admins"))
    nobody = api.anonymous(node)
    assert set((await session(nobody))["may"].values()) == {False}
    with refused("forbidden", "no guests"):
        await api.guest(node)
    with refused("forbidden", "closed"):
        await sign_up(nobody, "ann")
    with refused("unauthenticated"):
        await nobody.request("GET", "/api/rooms")
    admin = await administrator(api, node)
    await admin.request("POST", "/api/admin/users", {"username": "ann", "password": PASSWORD})
    ann = await sign_in(nobody, "ann")
    with refused("forbidden", "only administrators"):
        await ann.create_room()
    assert await ann.join(await admin.create_room()) == "member"


async def test_only_the_banned_learn_of_their_ban_and_a_new_name_does_not_shed_it(api, start_node):
    node = await start_node()
    troll = await api.guest(node)
    await operator(node).ban(troll.id)
    assert (await session(troll))["banned"]
    assert not (await session(replace(troll, token=Token.new(troll.id).text)))["banned"]
    for attempt in (troll.sign_in("/api/guests", name="Not me"), sign_up(troll, "not-me")):
        with refused("forbidden", "banned"):
            await attempt
    await operator(node).unban(troll.id)
    assert not (await session(troll))["banned"]


async def test_rooms_can_be_kept_to_accounts(api, start_node):
    guest = await api.guest(await start_node(redis_url=None, policy=Policy(room_creators="accounts")))
    with refused("forbidden", "with an account"):
        await guest.create_room()
    await (await sign_up(guest, "ann")).create_room()


async def test_only_a_present_administrator_administers(api, start_node):
    node = await start_node()
    admin, former = await administrator(api, node), await administrator(api, node, "former")
    host, room = await api.host(node)
    with refused("forbidden", "matinee admin"):
        await former.request("PUT", f"/api/admin/users/{admin.id}/ban")
    await operator(node).set_admin(former.id, admin=False)
    values = {"username": "ann", "password": PASSWORD, "new_password": PASSWORD}
    for each in (each for each in ENDPOINTS if each.path.startswith("/api/admin/")):
        body = each.body and {name: values[name] for name in each.body.__struct_fields__}
        for client, code in (
            (former, "forbidden"),
            (host, "forbidden"),
            (api.anonymous(node), "unauthenticated"),
        ):
            with refused(code):
                await client.request(each.method, each.path.format(user=host.id, room=room.id), body)
    with refused("not_found"):
        await admin.read(room, "chat")

    [found] = (await admin.request("GET", "/api/admin/rooms?search=FILM"))["items"]
    assert (found["id"], found["owner"]["id"]) == (room.id, host.id)
    assert (await admin.request("GET", "/api/admin/users?search=%25"))["items"] == []
    socket = await host.connect(room)
    await admin.request("DELETE", f"/api/admin/rooms/{room.id}")
    assert await socket.closed() == 4404


async def test_a_ban_frees_seats_and_closes_doors_but_keeps_the_rooms_of_the_banned(api, start_node):
    node = await start_node()
    admin, (host, visited) = await administrator(api, node), await api.host(node)
    troll = await sign_up(api.anonymous(node), "troll")
    await troll.join(visited)
    own = await troll.create_room()
    pupil = await api.member(node, own)
    bot = await troll.command(own, "bot.create", name="Bot", permissions=["chat.read"])

    await admin.request("PUT", f"/api/admin/users/{troll.id}/ban")
    with refused("forbidden", "banned"):
        await sign_in(api.anonymous(node), "troll")
    with refused("forbidden"):
        await type(troll)(api, node.url, bot["token"]).read(own, "chat")
    assert (await host.data(visited, "members"))["count"] == 1
    assert await (await api.guest(node, "Private window")).join(visited) == "waiting"
    await pupil.command(own, "chat.send", text="the room goes on")

    await admin.request("DELETE", f"/api/admin/users/{troll.id}/ban")
    assert await my_rooms(troll) == {own.id: "owner"}
    assert await operator(node).ban(troll.id) == [own.id]
    await operator(node).hand_over(own.id, pupil.id)
    assert [(each["id"], each["role"]) for each in (await pupil.data(own, "members"))["items"]] == [
        (pupil.id, "owner")
    ]


async def _let_a_year_pass(node):
    services = node.node.gateway.services
    activity = services.local(Activity)
    await activity.write(node.coordinator.database, node.coordinator.now())
    for table, column in (("users", "created_at"), ("rooms", "created_at"), ("last_seen", "at")):
        await node.coordinator.database.fetch(f"UPDATE {table} SET {column} = now() - interval '1 year'")
    activity._written_since = 0
    return services


async def test_by_default_only_guests_who_own_nothing_and_stayed_away_are_deleted(api, start_node):
    node = await start_node()
    owner, room = await api.host(node)
    gone, back, connected, account = [await api.member(node, room) for _ in range(4)]
    await sign_up(account, "ann")
    forgotten = await owner.create_room()
    await connected.connect(room)
    services = await _let_a_year_pass(node)
    await session(back)

    await delete_abandoned_guests(services)
    await delete_unused_rooms(services)
    assert (await session(gone))["user"] is None
    members = await owner.data(room, "members")
    assert [each["id"] for each in members["items"]] == [
        each.id for each in (owner, back, connected, account)
    ]
    assert members["count"] == 4
    assert forgotten.id in await my_rooms(owner)


async def test_a_retention_deletes_only_unused_rooms_and_then_their_content(
    api, start_node, database_url, monkeypatch
):
    monkeypatch.setattr("realtime.rooms.cleanup._STEP", 2)
    node = await start_node(policy=Policy(room_days=30))
    owner, watched = await api.host(node)
    unused = await owner.create_room("old-name", password="sesame")
    for room, word in ((unused, "old"), (watched, "kept")):
        await owner.command(room, "chat.send", text=f"{word}-chat")
        await owner.command(room, "invite.create", label=f"{word}-label")
        for number in range(3):
            await owner.command(room, "playlist.add", url=f"https://example.org/{word}-{number}.mp4")
    await owner.connect(watched)
    services = await _let_a_year_pass(node)

    await delete_unused_rooms(services)
    assert list(await my_rooms(owner)) == [watched.id]
    await erase_deleted_rooms(services)
    # The library prunes these two by itself.
    for table in ("consistency_log", "consistency_receipts"):
        await node.coordinator.database.fetch(f"DELETE FROM {table}")
    stored = await everything_stored(database_url)
    assert [text for text in ("old-", unused.code, "$argon2") if text in stored] == []
    assert all(text in stored for text in ("kept-chat", "kept-label", "kept-2.mp4"))
    with refused("not_found"):
        await owner.read(unused, "playlist")
