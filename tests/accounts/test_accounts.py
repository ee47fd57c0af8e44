import asyncio
import unicodedata

import pytest

from realtime.features.chat.upkeep import anonymize
from tests.accounts.people import ODD_NAMES, PASSWORD, my_rooms, new_username, session, sign_in, sign_up
from tests.support.api import ApiError, refused
from tests.support.catalog import ENDPOINTS
from tests.support.waiting import until


@pytest.fixture
def nobody(api, cluster):
    return api.anonymous(cluster.a)


@pytest.fixture
def username():
    return new_username()


async def test_an_account_signs_in_on_another_node_however_its_name_is_typed(cluster, nobody, username):
    first = await sign_up(nobody, f"Zoë-{username}", "crème brûlée")
    typed, password = (unicodedata.normalize("NFD", text) for text in (f"ZOË-{username} ", "crème brûlée"))
    second = await sign_in(nobody.on(cluster.b), typed, password)
    assert (second.id, second.token != first.token) == (first.id, True)
    assert (await session(second))["account"] == {
        "username": f"Zoë-{username}",
        "admin": False,
        "guest_ids": [],
        "sso": False,
    }


async def test_a_wrong_password_and_an_unknown_username_get_the_same_answer(nobody, username):
    await sign_up(nobody, username)
    answers = []
    for name in (username, new_username()):
        with refused("unauthenticated") as caught:
            await sign_in(nobody, name, "not the password")
        answers.append(caught.value.body)
    assert answers[0] == answers[1]


async def test_one_of_several_racing_for_a_username_gets_it(cluster, nobody, username):
    spellings = [username, username.upper(), f"\u200b{username}", username]
    tries = [
        sign_up(nobody.on(node), name)
        for node, name in zip([cluster.a, cluster.b] * 2, spellings, strict=True)
    ]
    results = await asyncio.gather(*tries, return_exceptions=True)
    assert [result.code for result in results if isinstance(result, ApiError)] == ["conflict"] * 3


@pytest.mark.parametrize(
    ("name", "password", "code", "cause"),
    [
        ("", PASSWORD, "invalid", "empty"),
        (" ann", PASSWORD, "invalid", "space"),
        ("a\nb", PASSWORD, "invalid", "one line"),
        ("a" * 65, PASSWORD, "too_large", "username"),
        ("ann", "1234567", "invalid", "at least 8"),
        ("ann", "x" * 257, "too_large", "password"),
    ],
)
async def test_senseless_credentials_are_refused_with_the_cause(nobody, name, password, code, cause):
    with refused(code, cause):
        await sign_up(nobody, name, password)


async def test_a_guest_becomes_an_account_without_leaving_their_room(api, cluster, nobody, username):
    guest, room = await api.host(cluster.a)
    socket = await guest.connect(room, "chat")
    await sign_up(guest, username)
    elsewhere = await sign_in(nobody.on(cluster.b), username)
    assert (await session(elsewhere))["user"] == {"id": guest.id, "name": "Host"}
    assert await my_rooms(elsewhere) == {room.id: "owner"}
    await elsewhere.command(room, "chat.send", text="still here")
    await socket.hear("still here")


async def test_a_guest_brings_their_rooms_to_an_account_but_cannot_undo_its_ban(
    api, cluster, nobody, username
):
    account = await sign_up(nobody, username)
    guest, own = await api.host(cluster.a)
    bot = await guest.command(own, "bot.create", name="Bot", permissions=["chat.read"])
    host, visited = await api.host(cluster.a)
    barred = await host.create_room()
    await guest.join(visited)
    await host.command(visited, "member.mute", user=guest.id)
    await guest.join(barred)
    await account.join(barred)
    await host.command(barred, "member.ban", user=account.id)

    account = await sign_in(guest, username, bring_rooms=True)
    assert await my_rooms(account) == {own.id: "owner", visited.id: "member"}
    assert "chat.send" not in (await account.data(visited, "me"))["permissions"]
    assert {each["id"] for each in (await account.data(own, "members"))["items"]} == {
        account.id,
        bot["user"]["id"],
    }
    assert (await host.data(visited, "members"))["count"] == 2
    assert (await session(guest))["user"] is None


async def test_a_new_password_needs_the_old_one_and_ends_only_the_other_logins(cluster, nobody, username):
    here, there = await sign_up(nobody, username), await sign_in(nobody.on(cluster.b), username)
    change = {"password": "a guess", "new_password": "something else"}
    with refused("forbidden", "current password"):
        await here.request("PUT", "/api/users/me/password", change)
    assert (await session(there))["user"]
    await here.request("PUT", "/api/users/me/password", change | {"password": PASSWORD})
    assert [bool((await session(client))["user"]) for client in (here, there)] == [True, False]
    with refused("unauthenticated"):
        await sign_in(nobody, username)
    assert (await sign_in(nobody, username, "something else")).id == here.id


async def test_signing_out_ends_one_login_and_signing_out_everywhere_ends_all(cluster, nobody, username):
    logins = [await sign_up(nobody, username), *[await sign_in(nobody, username) for _ in range(2)]]
    await logins[0].request("DELETE", "/api/sessions/current")
    assert [bool((await session(each.on(cluster.b)))["user"]) for each in logins] == [False, True, True]
    await logins[1].request("DELETE", "/api/sessions")
    assert [bool((await session(each.on(cluster.b)))["user"]) for each in logins] == [False, False, False]


async def test_names_in_any_script_or_full_of_markup_come_back_as_sent(api, cluster, nobody, username):
    host, room = await api.host(cluster.a)
    socket = await host.connect(room, "members")
    guest = await api.member(cluster.b, room)
    for name in ODD_NAMES:
        await guest.request("PATCH", "/api/users/me", {"name": name})
        await socket.state("members", lambda members, name=name: members["items"][-1]["name"] == name)
        account = await sign_up(nobody, name + username)
        assert (await session(account))["account"]["username"] == name + username


async def test_deleting_an_account_frees_its_seats_and_spares_shared_rooms_unless_told(
    api, cluster, nobody, username
):
    host, visited = await api.host(cluster.a, max_members=2)
    account = await sign_up(nobody, username)
    await account.join(visited)
    own = await account.create_room("Ours")
    socket = await (await api.member(cluster.b, own)).connect(own)
    with refused("forbidden", "current password"):
        await account.request("DELETE", "/api/users/me", {"delete_rooms": True})
    with refused("conflict", "Ours"):
        await account.request("DELETE", "/api/users/me", {"password": PASSWORD})
    assert await my_rooms(account) == {own.id: "owner", visited.id: "member"}

    await account.request("DELETE", "/api/users/me", {"password": PASSWORD, "delete_rooms": True})
    assert await socket.closed() == 4404
    assert (await session(account))["user"] is None
    await api.member(cluster.b, visited)
    assert (await host.data(visited, "members"))["count"] == 2
    assert (await sign_up(nobody, username)).id != account.id


async def test_a_deleted_account_leaves_its_messages_but_not_its_name(api, start_node):
    node = await start_node()
    host, present = await api.host(node)
    past, account = await host.create_room(), await sign_up(api.anonymous(node), "Rumpelstiltskin")
    for room in (present, past):
        await account.join(room)
        media = (await host.command(room, "playlist.add", url="https://example.org/a.mp4"))["media"]
        await account.command(room, "playback.play", media=media)
        for author in (account, host):
            await author.command(room, "chat.send", text='"سلام" 🍿')
    await account.command(past, "member.leave")
    await account.request("DELETE", "/api/users/me", {"password": PASSWORD})
    await anonymize(node.node.engine.services)

    async def unnamed():  # The node's own run of the job may be holding a room.
        pages = [await host.request("GET", f"/api/rooms/{room.id}/chat/history") for room in (present, past)]
        return "Rumpelstiltskin" not in str(pages)

    await until(unnamed)
    said = [(item["user"]["name"], item["text"]) for item in (await host.data(past, "chat"))["items"]]
    assert said == [("[deleted-user]", '"سلام" 🍿'), ("Host", '"سلام" 🍿')]


async def test_a_bot_can_use_no_account_endpoint_but_signing_out(api, cluster, nobody, username):
    host, room = await api.host(cluster.a)
    made = await host.command(room, "bot.create", name="Bot", permissions=["chat.read"])
    bot = type(host)(api, host.base, made["token"])
    await sign_up(nobody, username)
    values = {
        "name": "Bot",
        "username": username,
        "password": PASSWORD,
        "new_password": PASSWORD,
        "secret": "x",
    }
    mine = tuple(f"realtime.features.{name}" for name in ("accounts", "admin", "rooms.lifecycle"))
    endpoints = [e for e in ENDPOINTS if e.handler.__module__.startswith(mine) or "/users/" in e.path]
    assert len(endpoints) > 15
    assert ("POST", "/api/rooms") in [(e.method, e.path) for e in endpoints]
    for each in endpoints:
        if (each.method, each.path) != ("DELETE", "/api/sessions/current"):
            body = each.body and {k: v for k, v in values.items() if k in each.body.__struct_fields__}
            with refused("forbidden", "only inside its own room"):
                await bot.request(each.method, each.path.format(user=host.id, room=room.id), body)
    await bot.request("DELETE", "/api/sessions/current")
    with refused("unauthenticated"):
        await bot.read(room, "me")


@pytest.mark.parametrize(("preset", "controls"), [("everyone", True), ("hosts", False)])
async def test_a_preset_decides_whether_newcomers_control_playback(api, cluster, preset, controls):
    host = await api.guest(cluster.a)
    created = await host.request("POST", "/api/rooms", {"name": "Class", "preset": preset})
    guest, path = await api.guest(cluster.b), f"/api/rooms/{created['room']['id']}"
    await guest.request("POST", f"{path}/join", {"invite": created["invite"]["code"]})
    permissions = (await guest.request("GET", f"{path}/me"))["data"]["permissions"]
    assert ("playback.control" in permissions, "playlist.add" in permissions) == (controls, controls)
    assert "chat.send" in permissions


async def test_only_open_rooms_that_ask_for_it_are_listed(api, start_node, monkeypatch):
    monkeypatch.setattr("realtime.features.rooms.listings.LISTING_AGE", 0.05)
    node = await start_node(redis_url=None)
    host, room = await api.host(node, join_policy="open", listed=True, password="sesame")
    await host.create_room(join_policy="open")
    await host.command(
        await host.create_room(join_policy="open", listed=True),
        "settings.update",
        settings={"join_policy": "invite"},
    )

    async def listed():
        return (await api.anonymous(node).request("GET", "/api/rooms"))["items"]

    async def none_listed():
        return not await listed()

    shown = {"id": room.id, "name": "Film night", "members": 1, "password": True, "approval": False}
    assert await listed() == [shown | {"watching": 0, "showing": None}]
    await host.command(room, "room.delete")
    await until(none_listed)
