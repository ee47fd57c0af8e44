"""A timeout is a mute that ends by itself, and frees nobody whom something else holds."""

from contextlib import nullcontext

import pytest

from realtime.access.mutes import Mute, MuteReason
from realtime.features.rooms import member_rules
from tests.rooms.scenes import ids, make_bot, moderator, page
from tests.rooms.test_ways_in import caught_up, new_account
from tests.support.api import refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.waiting import until

HOUR = 3600


async def mute_of(person, room):
    return (await person.data(room, "me"))["muted"]


async def reasons(room, *people):
    return [mute and mute["reason"] for mute in [await mute_of(person, room) for person in people]]


async def skip_ahead(database_url, room):
    """Make the room's timers due, and wait until they have fired."""
    await sql(database_url, "UPDATE timers SET due = 0 WHERE room_id = $1", room.id)

    async def fired():
        return not await sql(database_url, "SELECT FROM timers WHERE room_id = $1", room.id)

    await until(fired)


async def test_a_timeout_ends_by_itself_and_both_sides_are_told(api, cluster):
    host, room = await api.host(cluster.a)
    guest = await api.member(cluster.b, room)
    socket = await guest.connect(room, "me")
    await host.command(room, "member.timeout", user=guest.id, seconds=HOUR)

    me = await socket.state("me", lambda me: me["muted"])
    [entry] = (await page(host, room, "audit"))["items"]
    assert (entry["action"], entry["details"]) == ("member.timeout", {"seconds": HOUR})
    assert me["muted"] == {"reason": "timeout", "until": pytest.approx(entry["at"] + HOUR * 1000, abs=60_000)}
    assert {"chat.send", "voice.talk"}.isdisjoint(me["permissions"])
    with refused("forbidden"):
        await socket.call("chat.send", text="Hello")
    owner, listed = (await host.data(room, "members"))["items"]
    assert ("mute" in owner, listed["muted"], listed["mute"]) == (False, True, me["muted"])
    assert [item["mute"] for item in (await page(host, room, "people", status="muted"))["items"]] == [
        me["muted"]
    ]

    await host.command(room, "member.timeout", user=guest.id, seconds=1)
    await socket.state("me", lambda me: me["muted"] is None)
    await socket.call("chat.send", text="Hello")
    assert ids(await page(host, room, "people", status="muted")) == []


async def test_what_happens_during_a_timeout(api, cluster):
    host, room = await api.host(cluster.a)
    people = [await api.member(cluster.b, room) for _ in range(7)]
    muted, unmuted, edited, returned, by_hand, guest, heir = people
    bot = await make_bot(host, room, "chat.send")
    for person in (*people, bot):
        await host.command(room, "member.timeout", user=person.id, seconds=HOUR)

    await host.command(room, "member.mute", user=muted.id)
    await host.command(room, "member.mute", user=unmuted.id, muted=False)
    await host.command(room, "member.permissions", user=edited.id, revoke=["chat.send", "playlist.add"])
    await returned.command(room, "member.leave")
    await returned.join(room)
    for revoked in ([], ["chat.send"]):
        await sql(
            cluster.database_url, "UPDATE members SET revoked = $2 WHERE user_id = $1", by_hand.id, revoked
        )
    await caught_up(cluster)
    account, bring = await new_account(api, cluster.a)
    await bring(guest)
    await host.command(room, "room.transfer", user=heir.id)

    everyone = (muted, by_hand, unmuted, heir, edited, returned, account, bot)
    assert await reasons(room, *everyone) == ["muted"] * 2 + [None] * 2 + ["timeout"] * 4
    await skip_ahead(cluster.database_url, room)
    assert await reasons(room, *everyone) == ["muted"] * 2 + [None] * 6
    assert (await page(host, room, f"people/{edited.id}"))["revoke"] == ["playlist.add"]


@both_ways
async def test_a_timeout_does_not_free_someone_who_is_muted(
    api, start_node, database_url, monkeypatch, broken
):
    if broken:
        timeout = Mute(MuteReason.TIMEOUT, 2**50)
        swap(monkeypatch, member_rules.with_timeout, lambda _, old, __: member_rules.with_mute(old, timeout))
    host, room = await api.host(node := await start_node())
    guest = await api.member(node, room)
    await host.command(room, "member.mute", user=guest.id)
    with nullcontext() if broken else refused("conflict", "would change nothing"):
        await host.command(room, "member.timeout", user=guest.id, seconds=HOUR)
    await skip_ahead(database_url, room)
    assert await reasons(room, guest) == [None if broken else "muted"]
    assert len((await page(host, room, "audit"))["items"]) == 1 + broken


async def test_a_mute_reaches_someone_who_left_and_outlasts_their_accounts_timeout(api, cluster):
    host, room = await api.host(cluster.a)
    guest, (account, bring) = await api.member(cluster.b, room), await new_account(api, cluster.a)
    await account.join(room)
    await account.command(room, "member.leave")
    await host.command(room, "member.mute", user=account.id)
    await host.command(room, "member.timeout", user=guest.id, seconds=HOUR)
    await bring(guest)
    assert await reasons(room, account) == ["muted"]
    assert await sql(cluster.database_url, "SELECT FROM timers WHERE key = $1", account.id) == []


async def test_who_may_time_out_whom_and_for_how_long(api, cluster):
    host, room = await api.host(cluster.a)
    deputy, guest = await moderator(api, cluster.b, host, room), await api.member(cluster.b, room)
    await make_bot(deputy, room, "chat.send")
    for above in (host, deputy):
        with refused("forbidden"):
            await deputy.command(room, "member.timeout", user=above.id, seconds=60)
    for seconds in (0, -1, 29 * 24 * HOUR, "60"):
        with refused("invalid", "seconds"):
            await deputy.command(room, "member.timeout", user=guest.id, seconds=seconds)

    plan = {"commands": [{"type": "member.timeout", "fields": {"user": deputy.id, "seconds": HOUR}}]}
    assert len((await host.request("POST", f"/api/rooms/{room.id}/effects", plan))["bots"]) == 1
    assert await mute_of(deputy, room) is None
    await host.command(room, "member.timeout", user=deputy.id, seconds=HOUR)
    assert ids(await host.data(room, "bots")) == []

    await deputy.command(room, "member.timeout", user=guest.id, seconds=HOUR)
    with refused("forbidden", "chat.send"):  # Cutting it short would give what the deputy lacks.
        await deputy.command(room, "member.timeout", user=guest.id, seconds=1)
