"""A removal that also deletes all that the person said."""

import json

from consistency import Transaction
from realtime.access.rights import Person
from realtime.client import Client, Reset
from realtime.features.chat.deleting import MAX_ANNOUNCED
from realtime.features.chat.events import ChatMessage
from tests.accounts.test_merged_guests import merged
from tests.chat.helpers import assert_whole_chain, kinds, page, post, replayed
from tests.client.test_following import heard
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing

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


@both_ways
async def test_a_large_purge_makes_everyone_start_afresh(start_node, api, database_url, broken, monkeypatch):
    if broken:
        swap(monkeypatch, Transaction.leave_gap, lambda *_: None)
        swap(monkeypatch, Transaction.redact_each, do_nothing)
    node = await start_node()
    host, room = await api.host(node)
    spammer = await api.member(node, room)
    await host.command(room, "chat.send", text="Before")
    author = Person(spammer.id, "Spammer")
    await post(node, room, [ChatMessage(f"id{n}", author, "Spam", n) for n in range(MAX_ANNOUNCED + 20)])
    await host.command(room, "chat.send", text="After")
    live = await replayed(host, room)
    cursor = live.of("event")[-1]["seq"]

    async with Client(node.url, host.token) as client, client.connect(room.id, "chat") as following:
        await heard(following, "After")
        await host.command(room, "member.kick", user=spammer.id, purge=True)
        await host.command(room, "chat.send", text="Quiet")
        assert (Reset in await heard(following, "Quiet")) != broken
    await live.hear("Quiet")
    assert kinds(live).count("deletion") == MAX_ANNOUNCED
    assert (live.of("event")[-MAX_ANNOUNCED - 1]["prev"] > cursor) != broken
    resumed = await replayed(host, room, after=cursor)
    assert bool(resumed.of("reset")) != broken
    assert bool(await traces(database_url, room)) == broken
    if not broken:
        assert resumed.texts == ["Before", "After", "Quiet"]
        assert_whole_chain(resumed)
