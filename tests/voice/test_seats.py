"""The roster and the set-up messages, as any client sees them."""

import asyncio
import json
import re
import time

import pytest

from realtime.app import MIGRATIONS
from realtime.engine.timers import fire_due
from realtime.features.voice import roster, rules, signaling
from realtime.features.voice.rules import MAX_SEATS, RENEW_SECONDS, Seat
from tests.rooms.scenes import make_bot
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.waiting import until
from tests.voice.seats import pass_time


async def join(person, room):
    return (await person.command(room, "voice.join"))["seat"]


async def seats(person, room):
    return [seat["id"] for seat in (await person.data(room, "voice"))["seats"]]


async def test_eight_get_a_seat_when_twelve_ask_at_once_on_two_nodes(api, cluster):
    host, room = await api.host(cluster.a)
    people = [await api.member(node, room) for node in (cluster.a, cluster.b) * 6]
    answers = await asyncio.gather(*(join(each, room) for each in people), return_exceptions=True)
    refusals = [(each.code, each.reason) for each in answers if isinstance(each, ApiError)]
    assert refusals == [("full", "voice.full")] * 4
    seated = [(person, seat) for person, seat in zip(people, answers, strict=True) if isinstance(seat, str)]
    assert {*await seats(host, room)} == {seat for _, seat in seated}

    # A reload takes its own seat over, full or not, and the old page can neither keep nor free it.
    (first, old), (second, seconds), (third, _) = seated[:3]
    held = await first.command(room, "voice.join")
    assert (len(held["seats"]), old in held["seats"], held["ice_servers"]) == (MAX_SEATS, False, [])
    for seat in (old, seconds):
        await first.command(room, "voice.leave", seat=seat)
        with refused("conflict", "not in the call"):
            await first.command(room, "voice.stay", seat=seat)
    assert await seats(host, room) == held["seats"]

    # A muted person's seat is free at once, and is not theirs again if someone took it.
    await host.command(room, "member.mute", user=third.id)
    await join(host, room)
    await host.command(room, "member.mute", user=third.id, muted=False)
    await second.command(room, "voice.leave", seat=seconds)
    assert len(await seats(host, room)) == MAX_SEATS - 1


async def test_a_read_that_overlaps_two_changes_gives_a_roster_that_existed(api, start_node, monkeypatch):
    node = await start_node()
    host, room = await api.host(node)
    second, changes = await api.member(node, room), []

    async def load_late(*arguments):
        while changes:
            await changes.pop()()
        return await load_audience(*arguments)

    load_audience = swap(monkeypatch, roster.load_audience, load_late)
    await join(host, room)
    changes.append(lambda: asyncio.gather(join(second, room), api.member(node, room)))
    assert await host.read(room, "voice") == await host.read(room, "voice")


def endings(host, room, person):
    def order(name, **fields):
        return lambda: host.command(room, name, user=person.id, **fields)

    return {
        "mute": order("member.mute"),
        "timeout": order("member.timeout", seconds=600),
        "revoke": order("member.permissions", revoke=["voice.talk"]),
        "role": order("member.role", role="viewer"),
        "leave": lambda: person.command(room, "member.leave"),
        "sign out": lambda: person.request("DELETE", "/api/sessions/current"),
        "kick": order("member.kick", guard=False),
        "ban": order("member.ban", guard=False),
        "list": lambda: host.command(room, "settings.update", settings={"role_permissions": {"member": []}}),
    }


@both_ways
@pytest.mark.usefixtures("silent_bus")
async def test_whoever_may_not_talk_leaves_the_roster_and_is_sent_no_set_up(
    api, start_node, broken, monkeypatch
):
    if broken:
        swap(monkeypatch, roster._may_talk, lambda seat, *_: roster.Person(seat.user, "Guest"))
    a, b = await start_node(), await start_node()
    host, room = await api.host(a)
    own, listener = await join(host, room), await host.on(b).connect(room, "voice")
    for way in ["mute"] if broken else endings(host, room, host):
        person = await api.member(a, room)
        seat = await join(person, room)
        await listener.state("voice", lambda call, seat=seat: seat in json.dumps(call))
        await endings(host, room, person)[way]()
        assert (seat in await seats(host, room)) == broken, way
        if not broken:
            await listener.state("voice", lambda call: len(call["seats"]) == 1)
            with refused("conflict", "That person"):
                await listener.call("voice.signal", seat=own, to=seat, attempt=1, sdp="address")
            with pytest.raises(ApiError):
                await person.command(room, "voice.signal", seat=seat, to=own, attempt=1, sdp="address")
            await listener.call("voice.stay", seat=own)


@both_ways
async def test_set_up_passes_only_between_two_who_have_joined(api, start_node, broken, monkeypatch):
    if broken:
        swap(monkeypatch, signaling._recipient, lambda *_: "")
    a, b = await start_node(), await start_node()
    host, room = await api.host(a)
    people = [host, *[await api.member(b, room) for _ in range(3)]]
    sender, recipient, third, outsider = [await each.connect(room, "voice_setup") for each in people]
    own, theirs, thirds = [await join(each, room) for each in people[:3]]
    outsiders = await join(people[3], room)

    async def send(socket, seat, to, sdp):
        try:
            await socket.call("voice.signal", seat=seat, to=to, attempt=1, sdp=sdp)
        except ApiError as error:
            return error.reason
        return None

    async def deliver(socket, to, sdp):
        """Returns all else that the socket has heard."""

        async def is_heard():  # A signal may be lost.
            await send(sender, own, to, sdp)
            return any(frame["data"]["sdp"] == sdp for frame in socket.of("signal"))

        await until(is_heard)
        return {frame["data"]["sdp"] for frame in socket.of("signal")} - {sdp}

    await people[3].command(room, "voice.leave", seat=outsiders)
    refusals = [
        await send(outsider, outsiders, theirs, "from outside"),
        await send(third, own, theirs, "in another's name"),
        await send(sender, own, outsiders, "to outside"),
        await send(sender, own, theirs, "x" * 4090),
    ]
    await deliver(recipient, theirs, "address")
    outsiders = await join(people[3], room)
    seated = (recipient, theirs), (third, thirds), (outsider, outsiders)
    heard = [await deliver(socket, seat, seat) for socket, seat in seated]
    assert (heard != [{"address"}, set(), set()]) == broken
    assert broken or refusals == [*["voice.not_in_call"] * 2, "voice.peer_left", "signal.too_large"]


async def test_a_seat_outlasts_any_outage_but_not_its_page_and_then_nothing_runs(
    api, start_node, database_url
):
    node = await start_node()
    host, room = await api.host(node)
    gone = await api.member(node, room)
    kept, lost = await join(host, room), await join(gone, room)

    async def after(seconds):
        await pass_time(database_url, seconds)
        await fire_due(node.node.engine.services)
        return await seats(host, room)

    assert await after(3600) == [kept, lost]
    await host.command(room, "voice.stay", seat=kept)
    assert await after(RENEW_SECONDS) == [kept]
    await host.command(room, "voice.leave", seat=kept)
    assert await sql(database_url, "SELECT * FROM timers WHERE kind = 'voice seats'") == []


def test_one_seats_timer_leaves_the_others_alone():
    now = time.time()
    due, later = Seat("a", "ann", "", now), Seat("b", "bob", "", now + 1, overdue=True)
    assert rules.after_timer([due, later], now) == [Seat("a", "ann", "", now + RENEW_SECONDS, True), later]


async def test_a_bot_that_may_write_can_still_end_a_mute(api, cluster):
    host, room = await api.host(cluster.a)
    bot, person = await make_bot(host, room, "members.manage", "chat.send"), await api.member(cluster.a, room)
    for muted in (True, False):
        await bot.command(room, "member.mute", user=person.id, muted=muted)
        assert ("voice.talk" in (await person.data(room, "me"))["permissions"]) != muted


OLD_VIEWER = ["playlist.read", "members.read", "chat.read", "chat.send"]
OLD_MEMBER = [*OLD_VIEWER, "playback.control", "playlist.add"]
OLD_MODERATOR = [*OLD_MEMBER, "playlist.manage", "chat.moderate", "members.manage", "invites.manage"]
OLD_OWNER = [*OLD_MODERATOR, "settings.manage"]
OLD_LISTS = {"viewer": OLD_VIEWER, "member": OLD_MEMBER, "moderator": OLD_MODERATOR, "owner": OLD_OWNER}


async def save_lists(actor, room, lists):
    """Returns the roles that may then talk."""
    await actor.command(room, "settings.update", settings={"role_permissions": lists})
    saved = (await actor.data(room, "settings"))["role_permissions"]
    return {role for role, own in saved.items() if "voice.talk" in own}


async def test_those_who_may_not_talk_still_give_roles_but_not_the_permission_itself(api, cluster):
    host, room = await api.host(cluster.a, newcomer_role="viewer")
    moderator, person = [await api.member(cluster.a, room) for _ in range(2)]
    await host.command(room, "member.role", user=moderator.id, role="moderator")
    await host.command(
        room, "member.permissions", user=moderator.id, grant=["settings.manage"], revoke=["voice.talk"]
    )
    bot = await make_bot(host, room, "members.manage", "settings.manage", "playback.control", "playlist.add")
    for actor in (bot, moderator):
        for role in ("member", "viewer"):
            await actor.command(room, "member.role", user=person.id, role=role)
            await actor.command(room, "settings.update", settings={"newcomer_role": role})
            assert ("voice.talk" in (await person.data(room, "me"))["permissions"]) == (role == "member")
        with refused("forbidden", "voice.talk"):
            await actor.command(room, "member.permissions", user=person.id, grant=["voice.talk"])
    with refused("forbidden", "voice.talk"):
        await make_bot(moderator, room, "voice.talk")


async def test_programs_that_do_not_know_the_permission_still_save_role_lists(api, cluster):
    host, room = await api.host(cluster.a, role_permissions={"owner": OLD_OWNER})
    bot, talkers = await make_bot(host, room, *OLD_OWNER), {"member", "moderator", "owner"}
    assert await save_lists(bot, room, OLD_LISTS | {"member": OLD_VIEWER}) == talkers

    # Silencing a role silences its call too, and what was read can be put back.
    before = (await bot.data(room, "settings"))["role_permissions"]
    assert await save_lists(bot, room, {"member": ["chat.read"]}) == talkers - {"member"}
    assert await save_lists(bot, room, before) == talkers

    # A person's list says all that it gives, and a bot's next one does not undo that.
    assert await save_lists(host, room, OLD_LISTS) == {"owner"}
    assert await save_lists(bot, room, OLD_LISTS) == {"owner"}
    with refused("forbidden"):
        await save_lists(bot, room, {"moderator": [*OLD_MODERATOR, "voice.talk"]})


async def test_stored_lists_gain_the_permission_where_members_or_moderators_may_write(database_url):
    migration = (MIGRATIONS / "0020_voice.sql").read_text()
    lists = {"viewer": ["chat.send"], "member": ["chat.read"], "moderator": ["chat.read", "chat.send"]}
    rooms = (
        "INSERT INTO rooms (id, name, role_permissions) VALUES ('a', '', $1), ('b', '', $2), ('c', '', '{}')"
    )
    await sql(database_url, rooms, json.dumps(lists), '{"member": ["chat.send"]}')
    for statement in re.findall(r"UPDATE .*?;", migration, re.DOTALL):
        await sql(database_url, statement)
    stored = await sql(database_url, "SELECT role_permissions FROM rooms ORDER BY id")
    assert [json.loads(each) for [each] in stored] == [
        lists | {"moderator": ["chat.read", "chat.send", "voice.talk"]},
        {"member": ["chat.send", "voice.talk"]},
        {},
    ]
