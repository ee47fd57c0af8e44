"""Newcomers who arrive muted, for a wait or until a host lets them write."""

from consistency.write.statements import Statements
from realtime.features.rooms import joining, newcomers
from tests.rooms.scenes import another_invite, ids, make_bot, moderator, page
from tests.rooms.test_crowds import together
from tests.rooms.test_timeouts import HOUR, mute_of, reasons, skip_ahead
from tests.rooms.test_ways_in import new_account
from tests.support.api import refused
from tests.support.mutation import swap
from tests.support.waiting import until

HELD = "newcomer_approval"


async def test_newcomers_read_and_do_not_write_until_a_host_lets_them(api, cluster):
    host, room = await api.host(cluster.a)
    deputy, regular = await moderator(api, cluster.b, host, room), await api.member(cluster.b, room)
    await deputy.command(room, "newcomers.configure", approval=True)
    first, pest, promoted = [await api.member(cluster.b, room, name) for name in ("Ada", "Buy now", "Bo")]
    socket = await pest.connect(room, "chat", "me")
    await regular.command(room, "chat.send", text="Welcome")
    await socket.hear("Welcome")
    assert "voice.talk" not in (await socket.state("me"))["permissions"]
    for name, fields in (("chat.send", {"text": "Hi"}), ("chat.react", {"reaction": "laugh"})):
        with refused("forbidden"):
            await socket.call(name, **fields)
    media = (await host.command(room, "playlist.add", url="https://example.org/a.mp4"))["media"]
    await host.command(room, "playback.select", media=media)
    await pest.command(room, "playback.seek", media=media, position=600)
    [note] = await socket.wait(lambda: [f for f in socket.of("event", "chat") if pest.id in str(f)])
    assert note["data"]["user"]["name"] == ""
    waiting = await deputy.data(room, "newcomers")
    assert (waiting["count"], ids(waiting)) == (3, [first.id, pest.id, promoted.id])

    await deputy.command(room, "member.mute", user=pest.id)
    await host.command(room, "member.role", user=promoted.id, role="moderator")
    await deputy.command(room, "newcomers.release", users=[first.id, first.id, pest.id, host.id, "nobody"])

    assert await reasons(room, regular, first, promoted, pest) == [None, None, None, "muted"]
    entry = (await page(host, room, "audit"))["items"][0]
    assert (entry["action"], entry["target"]["id"]) == ("newcomers.release", first.id)


async def test_no_way_in_gets_round_it(api, cluster):
    lists = {"member": ["chat.read", "chat.send", "members.manage"]}
    host, room = await api.host(cluster.a, role_permissions=lists)
    queue = await another_invite(host, room, approval=True)
    regular, withdrew, queued = await api.member(cluster.b, room), *[await api.guest(cluster.b) for _ in "ab"]
    for person in (withdrew, queued):
        await person.join(queue)
    await withdrew.request("DELETE", f"/api/rooms/{room.id}/join")
    await host.command(room, "settings.update", settings={"newcomer_approval": True})
    returned, guest = await api.member(cluster.b, room), await api.member(cluster.b, room)

    for person in (regular, returned):
        await person.command(room, "member.leave")
    for person in (regular, returned, withdrew):
        await person.join(room)
    await host.command(room, "member.approve", user=queued.id)
    with refused("conflict", "would change nothing"):
        await host.command(room, "member.timeout", user=queued.id, seconds=1)
    account, bring = await new_account(api, cluster.a)
    await bring(guest)
    with refused("forbidden", "chat.send"):
        await make_bot(returned, room, "chat.send")
    with refused("forbidden", "chat.send"):
        await returned.command(room, "newcomers.configure", approval=False)

    bot = await make_bot(host, room, "chat.send")
    assert await reasons(room, regular, bot, returned, withdrew, queued, account) == [None] * 2 + [HELD] * 4


async def test_a_wait_ends_by_itself_and_changing_the_setting_frees_only_newcomers(api, cluster):
    host, room = await api.host(cluster.a, newcomer_approval=True)
    early, away = await api.member(cluster.b, room), await api.member(cluster.b, room)
    await away.command(room, "member.leave")
    await host.command(room, "newcomers.configure", approval=False, wait=HOUR)
    late = await api.member(cluster.b, room)
    assert await reasons(room, early, late) == ["newcomer_wait"] * 2
    await skip_ahead(cluster.database_url, room)
    assert await reasons(room, early, late) == [None, None]

    waits, timed_out = await api.member(cluster.b, room), await api.member(cluster.b, room)
    end = (await mute_of(timed_out, room))["until"]
    await host.command(room, "member.timeout", user=timed_out.id, seconds=1)
    await host.command(room, "settings.update", settings={"newcomer_wait": 0})
    await away.join(room)
    assert await reasons(room, waits, away) == [None, None]
    assert await mute_of(timed_out, room) == {"reason": "timeout", "until": end}


async def test_a_crowd_takes_no_more_round_trips_than_a_few_and_is_freed_in_steps(
    api, start_node, monkeypatch
):
    node, trips = await start_node(), []
    host, room = await api.host(node, newcomer_wait=HOUR)

    def count(self, writes):
        kinds = [tuple(write.statement for write in combined.values()) for combined in writes]
        trips.extend(kind for kind, before in zip(kinds, [None, *kinds], strict=False) if kind != before)
        return send(self, writes)

    send = swap(monkeypatch, Statements._send, count)

    async def trips_to_admit(number):
        guests = [await api.guest(node) for _ in range(number)]
        trips.clear()
        await together(monkeypatch, node, joining._enter_together, (guest.join(room) for guest in guests))
        return len([trip for trip in trips if "members" in str(trip) or "timers" in str(trip)])

    assert 0 < await trips_to_admit(3) == await trips_to_admit(12)

    monkeypatch.setattr(newcomers, "_STEP", 6)
    await host.command(room, "newcomers.configure", wait=0)

    async def all_free():
        return not any(item["muted"] for item in (await host.data(room, "members"))["items"])

    await until(all_free)
