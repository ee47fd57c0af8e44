"""Ending a login keeps the Sealed promise on a node that hears nothing from the bus."""

import pytest

from realtime.features.accounts import sessions, store
from realtime.features.accounts.rules import NewPassword
from realtime.features.rooms.removal import bots_of
from tests.accounts.people import PASSWORD, operator, sign_in, sign_up
from tests.rooms.scenes import make_bot
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.protections import change_users_without_their_rooms

pytestmark = pytest.mark.usefixtures("silent_bus")


async def sign_out(node, victim, other):
    await victim.on(node).request("DELETE", "/api/sessions/current")


async def sign_out_everywhere(node, victim, other):
    await other.request("DELETE", "/api/sessions")


async def change_password(node, victim, other):
    await other.request("PUT", "/api/users/me/password", {"password": PASSWORD, "new_password": "a new one"})


async def reset_password(node, victim, other):
    await operator(node).reset_password(victim.id, NewPassword("a new one"))


async def ban(node, victim, other):
    await operator(node).ban(victim.id)


@both_ways
async def test_nothing_committed_after_a_login_ends_reaches_it(api, start_node, monkeypatch, broken):
    a, b = await start_node(), await start_node()
    if broken:
        change_users_without_their_rooms(monkeypatch)
    for end in (sign_out, sign_out_everywhere, change_password, reset_password, ban):
        other = await sign_up(api.anonymous(a), end.__name__)
        victim = await sign_in(api.anonymous(b), end.__name__)
        # Their own room, from which a ban does not also kick them.
        room = await victim.create_room()
        speaker = await api.member(a, room)
        socket, witness = await victim.connect(room, "chat"), await speaker.on(b).connect(room, "chat")
        await victim.read(room, "chat")

        await end(a, victim, other)
        with refused("unauthenticated"):
            await victim.read(room, "chat")
        with refused("unauthenticated"):
            await victim.command(room, "chat.send", text="let me in")
        await speaker.command(room, "chat.send", text="secret")
        await witness.hear("secret")
        if broken:
            await socket.hear("secret")
        else:
            assert (await socket.closed(), socket.texts) == (4401, []), end.__name__


@both_ways
async def test_bots_end_in_the_commit_that_ends_their_makers_logins(api, start_node, monkeypatch, broken):
    a, b = await start_node(), await start_node()

    async def find_none(*_):
        return []

    if broken:
        swap(monkeypatch, bots_of, find_none)
    for end in (sign_out_everywhere, change_password, reset_password):
        host, room = await api.host(a)
        maker = await sign_up(await api.member(a, room), end.__name__)
        await host.command(room, "member.role", user=maker.id, role="moderator")
        bot, spared = [(await make_bot(each, room, "chat.read")).on(b) for each in (maker, host)]
        socket, witness = await bot.connect(room, "chat"), await spared.connect(room, "chat")
        await bot.read(room, "chat")

        await end(a, maker, maker)
        await host.command(room, "chat.send", text="secret")
        await witness.hear("secret")
        if broken:
            await socket.hear("secret")
            continue
        assert (await socket.closed() in (4401, 4403), socket.texts) == (True, []), end.__name__
        with pytest.raises(
            ApiError, match=r"forbidden|unauthenticated"
        ):  # The latter once it is tidied away.
            await bot.read(room, "chat")
        latest = (await host.request("GET", f"/api/rooms/{room.id}/audit"))["items"][0]
        assert (latest["action"], latest["target"]["id"]) == ("bot.revoke", bot.id)


async def test_a_sign_in_that_raced_a_password_change_gets_no_login(api, start_node, monkeypatch):
    node = await start_node(redis_url=None)
    owner = await sign_up(api.anonymous(node), "ann")
    check = sessions.check_guess

    async def check_then_lose_the_race(*arguments):
        right = await check(*arguments)
        await reset_password(node, owner, None)
        return right

    monkeypatch.setattr(sessions, "check_guess", check_then_lose_the_race)
    with refused("unauthenticated"):
        await sign_in(api.anonymous(node), "ann")


async def test_one_login_too_many_ends_the_oldest(api, start_node, monkeypatch):
    monkeypatch.setattr(store, "MAX_LOGINS", 2)
    node = await start_node()
    oldest = await sign_up(api.anonymous(node), "ann")
    room = await oldest.create_room()
    socket = await oldest.connect(room)
    newer = [await sign_in(api.anonymous(node), "ann") for _ in range(2)]
    assert await socket.closed() == 4401
    assert [(await each.data(room, "me"))["role"] for each in newer] == ["owner", "owner"]
