"""A removal that also deletes all that the person said."""

import asyncio
import json

from consistency import Transaction
from realtime.access.rights import Person
from realtime.client import Client, Reset
from realtime.engine.resources import Events
from realtime.engine.subscriptions import Missed
from realtime.features.chat import history
from realtime.features.chat.deleting import MAX_ANNOUNCED
from realtime.features.chat.events import ChatMessage
from tests.accounts.test_merged_guests import merged
from tests.chat.helpers import assert_whole_chain, kinds, page, post, replayed
from tests.client.test_following import heard
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing
from tests.support.waiting import until

TRACES = """
SELECT (SELECT count(*) FROM chat_events WHERE room_id = $1 AND strpos(data::text, 'Spam') > 0)
     + (SELECT count(*) FROM consistency_log WHERE strpos(log, $1) > 0 AND position('Spam' IN payload) > 0)
"""


async def traces(database_url, room):
    [(count,)] = await sql(database_url, TRACES, room.id)
    return count


async def test_a_purge_takes_all_of_a_persons_messages_and_notes_from_every_road(cluster, api):
    host, room = await api.host(cluster.a)
    film = (await host.command(room, "playlist.add", url="https://example.org/film.mp4"))["media"]
    ann, guest = [await api.member(cluster.b, room, name) for name in ("Ann", "Spammer")]
    live, elsewhere = await ann.connect(room, "chat"), await guest.create_room()
    await guest.command(elsewhere, "chat.send", text="Spam at home")
    await guest.command(room, "chat.send", text="Spam as a guest")
    await guest.command(room, "playback.select", media=film)
    await sql(cluster.database_url, "UPDATE chat_events SET author = NULL WHERE room_id = $1", room.id)
    account = await merged(api, cluster.b, guest)
    await account.command(room, "chat.send", text="Spam with an account")
    await ann.command(room, "chat.send", text="Stop")
    await live.hear("Stop")
    *theirs, last = live.of("event")

    await host.command(room, "member.ban", user=account.id, purge=True)
    await live.wait(lambda: kinds(live).count("deletion") == 3)
    resumed, fresh = await replayed(ann, room, after=last["seq"]), await replayed(ann, room)
    for socket in (live, resumed, fresh):
        deleted = [frame["data"]["message"] for frame in socket.of("event")[-3:]]
        assert deleted == [frame["data"]["id"] for frame in theirs]
        assert_whole_chain(socket)
        assert not socket.of("reset")
    assert kinds(fresh) == [*["deleted"] * 3, "message", *["deletion"] * 3]
    assert "Spam" not in json.dumps([fresh.frames, await page(ann, room), await ann.data(room, "chat")])
    assert await traces(cluster.database_url, room) == 0
    assert len((await account.data(elsewhere, "chat"))["items"]) == 1
    await host.command(room, "chat.delete", message=theirs[0]["data"]["id"])


async def test_a_purge_unpins_a_message_of_theirs_but_no_notice_that_they_repeated(cluster, api):
    host, room = await api.host(cluster.a)
    author, parrot = [await api.member(cluster.b, room) for _ in range(2)]
    socket = await host.connect(room, "settings")
    await author.command(room, "chat.send", text="Rules")
    await host.command(room, "chat.pin", text="Rules")
    await socket.state("settings", lambda settings: settings["notice"] == "Rules")
    await parrot.command(room, "chat.send", text="Rules")
    await host.command(room, "member.ban", user=parrot.id, purge=True)
    assert (await host.data(room, "settings"))["notice"] == "Rules"
    await host.command(room, "member.ban", user=author.id, purge=True)
    assert (await host.data(room, "settings"))["notice"] == ""
    await socket.wait(lambda: [frame["data"]["notice"] for frame in socket.of("state")][-1] == "")


async def flooded(api, node):
    host, room = await api.host(node)
    spammer = await api.member(node, room)
    await host.command(room, "chat.send", text="Before")
    author = Person(spammer.id, "Spammer")
    await post(node, room, [ChatMessage(f"id{n}", author, "Spam", n) for n in range(MAX_ANNOUNCED + 20)])
    await host.command(room, "chat.send", text="After")
    return host, room, spammer


def shown(socket):
    """As a program would that follows the protocol to the letter, and takes a gap for a fault."""
    texts, last = {}, None
    for frame in socket.frames:
        if frame["type"] == "reset":
            texts, last = {}, None
        elif frame["type"] == "event":
            assert last in (None, frame["prev"])
            last, data = frame["seq"], frame["data"]
            texts.pop(data.get("message"), None)
            if data["kind"] == "message":
                texts[data["id"]] = data["text"]
    return list(texts.values())


@both_ways
async def test_a_large_purge_makes_everyone_start_afresh(start_node, api, database_url, broken, monkeypatch):
    if broken:
        monkeypatch.setattr(Events, "reset_topic", "unheard")
        swap(monkeypatch, Transaction.redact_each, do_nothing)
    node, other = await start_node(), await start_node()
    host, room, spammer = await flooded(api, node)
    live, reader = await replayed(host.on(other), room), await api.member(other, room)
    sealed = await replayed(reader, room)
    await live.hear("After")
    cursor = live.of("event")[-1]["seq"]

    async with Client(node.url, host.token) as client, client.connect(room.id, "chat") as following:
        await heard(following, "After")
        await host.command(room, "member.permissions", user=reader.id, revoke=["chat.read"])
        await host.command(room, "member.kick", user=spammer.id, purge=True)
        await host.command(room, "chat.send", text="Quiet")
        assert (Reset in await heard(following, "Quiet")) != broken
    await host.command(room, "chat.send", text="Last")
    await live.hear("Last")
    resumed = await replayed(host, room, after=cursor)
    await resumed.hear("Last")
    assert shown(resumed) == ["Before", "After", "Quiet", "Last"]
    assert (shown(live) == shown(resumed)) != broken
    assert bool(await traces(database_url, room)) == broken
    await sealed.wait(lambda: sealed.of("ended"))
    assert not sealed.of("reset")


@both_ways
async def test_history_that_was_loaded_before_a_large_purge_is_not_sent_after_it(
    start_node, api, broken, monkeypatch
):
    if broken:
        monkeypatch.setattr(Missed, "replay", property(lambda missed: missed.loaded))
    node, loaded, go_on = await start_node(), asyncio.Event(), asyncio.Event()

    async def first_is_slow(*given):
        events = await recent(*given)
        if not loaded.is_set():
            loaded.set()
            await go_on.wait()
        return events

    recent = swap(monkeypatch, history._recent, first_is_slow)
    host, room, spammer = await flooded(api, node)
    late = asyncio.create_task(replayed(host, room))
    await loaded.wait()
    [load] = node.node.engine._pumps[room.id]._replays._loads
    await host.command(room, "member.ban", user=spammer.id, purge=True)
    await until(lambda: load.passed.reset)
    go_on.set()
    socket = await late
    await host.command(room, "chat.send", text="Quiet")
    await socket.hear("Quiet")
    assert (shown(socket) == ["Before", "After", "Quiet"]) != broken
