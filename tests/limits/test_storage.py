"""What bounds the database. Rows are put there in bulk, as if they had been sent over weeks."""

from dataclasses import replace

import asyncpg
import pytest
from redis.asyncio import Redis

from consistency import Versioned, View, connect, version_view
from realtime.access.tokens import Token
from realtime.engine import storage
from realtime.features.subtitles.tracks import TEXT_VIEW
from realtime.features.watching import removal, store
from realtime.files import MIB
from tests.support.api import refused
from tests.support.mutation import both_ways
from tests.support.nodes import sql
from tests.support.waiting import until

LINK = "https://example.org/film.mp4"
CUE = b"00:00:01,000 --> 00:00:02,000\nHello\n"
QUOTA = {"database_quota": 20 / 1024}
# Each row takes about 1 KiB.
BULK = {
    "subtitles": "INSERT INTO subtitles"
    " SELECT $1, (SELECT min(id) FROM media), n, $2, repeat('x', 900)::bytea",
    "items": "INSERT INTO media (room_id, id, url, title, added_by) SELECT $1, n, repeat('x', 850), '', $2",
    "chat": "INSERT INTO chat_events (room_id, seq, prev, kind, author, data)"
    " SELECT $1, -n, 0, 'message', $2, to_json(repeat('x', 900))",
    "receipts": "INSERT INTO consistency_receipts"
    " SELECT $2::text || ':' || $1::text, n, '', repeat('x', 800)::bytea, ''",
}


async def fill(database_url, kind, room, who, mib):
    connection = await asyncpg.connect(database_url, server_settings={"consistency.coordinated": "on"})
    await connection.execute(f"{BULK[kind]} FROM generate_series(1, {round(mib * 1024)}) AS n", room.id, who)
    await connection.close()


async def measure(*nodes):
    for node in nodes:
        await storage.measure(node.node.engine.services)


async def diagnosis(node):
    config = node.node.engine.services.config
    connection = await connect(config.database_url)
    try:
        return await storage.diagnose_storage(connection, config)
    finally:
        await connection.close()


def upload(client, room, media, body=CUE):
    return client.request("POST", f"/api/rooms/{room.id}/media/{media}/subtitles", data=body)


async def test_a_full_server_takes_nothing_new_and_still_lets_people_watch_moderate_and_delete(
    start_node, api, database_url
):
    node = await start_node(**QUOTA)
    host, room = await api.host(node)
    guest, outsider = await api.member(node, room), await api.guest(node)
    added = await host.command(room, "playlist.add", id="first", url=LINK)
    media, said = added["media"], await guest.command(room, "chat.send", text="Hello")
    await measure(node)
    assert (await diagnosis(node)).level == "ok"

    await fill(database_url, "subtitles", room, guest.id, 21)
    await measure(node)
    assert 20 * MIB == node.metric("matinee_database_quota_bytes") < node.metric("matinee_database_bytes")
    assert (await diagnosis(node)).level == "problem"
    for attempt in (
        lambda: host.command(room, "playlist.add", url=LINK),
        lambda: host.command(room, "chat.send", text="Hello"),
        lambda: host.command(room, "invite.create"),
        lambda: host.command(room, "bot.create", name="Bot", permissions=[]),
        lambda: host.request("POST", f"/api/rooms/{room.id}/playlist/m3u", data=LINK.encode()),
        host.create_room,
        lambda: outsider.join(room),
        lambda: api.guest(node),
    ):
        with refused("full", "raise --database-quota"):
            await attempt()

    assert await host.command(room, "playlist.add", id="first", url=LINK) == added
    await guest.command(room, "member.leave")
    assert await guest.join(room) == "member"
    socket = await guest.connect(room, "playback", "chat")
    await host.command(room, "playback.seek", media=media, position=60)
    await host.command(room, "playback.pause", media=media)
    await socket.state("playback", lambda state: state["position"] == 60)
    await host.command(room, "chat.delete", message=said["id"])
    await host.command(room, "member.ban", user=guest.id)
    await host.command(room, "playlist.remove", media=media)
    await measure(node)
    await host.command(room, "playlist.add", url=LINK)


@pytest.mark.parametrize("kind", BULK)
async def test_one_user_is_stopped_long_before_the_server_is_full_with_their_bots(
    start_node, api, database_url, kind
):
    node = await start_node(**QUOTA)
    host, room = await api.host(node)
    other = await api.member(node, room)
    media = (await host.command(room, "playlist.add", url=LINK))["media"]
    made = await host.command(room, "bot.create", name="Bot", permissions=["chat.send"])
    bot = replace(host, token=made["token"], id=made["user"]["id"])
    await fill(database_url, kind, room, Token.parse(bot.token).login if kind == "receipts" else bot.id, 2.5)
    await measure(node)
    for client in (host, bot):
        with refused("full", "as much on this server as one user may"):
            await client.command(room, "chat.send", text="Hello")
    await other.command(room, "chat.send", text="Hello")
    await host.command(room, "playback.pause", media=media)
    assert host.id in (await diagnosis(node)).text


async def test_every_node_stops_that_user_and_slows_their_commands(
    start_node, api, database_url, monkeypatch
):
    monkeypatch.setattr(
        storage, "COMMANDS_OVER_SHARE", replace(storage.COMMANDS_OVER_SHARE, burst=2, every=3600)
    )
    nodes = [await start_node(rate_limits=True, **QUOTA) for _ in range(2)]
    host, room = await api.host(nodes[0])
    media = (await host.command(room, "playlist.add", url=LINK))["media"]
    await fill(database_url, "chat", room, host.id, 2.5)
    await measure(*nodes)
    for node in nodes:
        with refused("full"):
            await upload(host.on(node), room, media)
        await host.on(node).command(room, "playback.pause", media=media)
    with refused("rate_limited", "over your share"):
        await host.command(room, "playback.pause", media=media)


async def test_a_large_table_is_measured_from_a_sample(start_node, api, database_url, monkeypatch):
    node = await start_node()
    host, room = await api.host(node)
    await fill(database_url, "chat", room, host.id, 10)
    database = node.coordinator.database
    exact = await storage.find_usage(database, 50 * MIB)
    monkeypatch.setattr(storage, "_SAMPLE_BYTES", 2 * MIB)
    sampled = await storage.find_usage(database, 50 * MIB)
    assert exact.total != sampled.total == pytest.approx(exact.total, rel=0.25)
    assert sampled.over_share == exact.over_share == {host.id: host.id}


def test_however_many_take_their_share_some_space_is_left():
    total = 0
    for _ in range(40):
        total += storage.share(10**9, total)
    assert 0.9 * 10**9 < total < 10**9


async def test_subtitles_and_items_are_stored_no_faster_than_a_rate(start_node, api, monkeypatch):
    monkeypatch.setattr(storage, "STORED", replace(storage.STORED, burst=8, every=3600))
    monkeypatch.setattr(
        storage, "STORED_FROM_ADDRESS", replace(storage.STORED_FROM_ADDRESS, burst=12, every=3600)
    )
    node = await start_node(rate_limits=True)
    host, room = await api.host(node)
    await host.command(room, "playlist.add", url=LINK)
    await host.command(room, "playlist.clear")
    added = await host.command(room, "playlist.add", id="second", url=LINK)
    with refused("rate_limited", "subtitles and playlist items[.]"):
        await upload(host, room, added["media"])
    assert await host.command(room, "playlist.add", id="second", url=LINK) == added
    await (await api.member(node, room)).command(room, "playlist.add", url=LINK)
    with refused("rate_limited", "from one address"):
        await (await api.member(node, room)).command(room, "playlist.add", url=LINK)


async def test_only_old_tombstones_are_dropped(start_node, api, database_url, monkeypatch):
    node = await start_node()
    host, room = await api.host(node)
    kept, hidden, erased = (await host.command(room, "playlist.add_many", items=[{"url": LINK}] * 3))["media"]
    undo = await host.command(room, "playlist.remove", media=hidden, undoable=True)
    await host.command(room, "playlist.remove", media=erased)

    async def left_after_dropping():
        await removal.drop_tombstones(node.node.engine.services)
        return {row["id"] for row in await sql(database_url, "SELECT id FROM media")}

    assert await left_after_dropping() == {kept, hidden, erased}
    monkeypatch.setattr(removal, "TOMBSTONE_SECONDS", 0)
    assert await left_after_dropping() == {kept, hidden}
    await host.command(room, "playlist.restore", **undo)
    assert len((await host.data(room, "playlist"))["items"]) == 2


@both_ways
async def test_a_dropped_tombstone_does_not_bring_a_cached_item_back(
    start_node, api, redis, silent_bus, monkeypatch, broken
):
    monkeypatch.setattr(removal, "TOMBSTONE_SECONDS", 0)
    writer, reader = await start_node(), await start_node()
    host, room = await api.host(writer)
    media = (await host.command(room, "playlist.add", url=LINK))["media"]
    track = (await upload(host, room, media))["id"]
    entries = [store.ITEM_VIEW(room.id, media), TEXT_VIEW(room.id, media, track)]
    if broken:
        entries = [by_item_alone(entry.view)(*entry.key) for entry in entries]
    for entry in entries * 2:
        assert (await reader.coordinator.read(entry)).value
    await host.command(room, "playlist.remove", media=media)
    await removal.drop_tombstones(writer.node.engine.services)
    async with Redis.from_url(redis.url) as client:  # As when the fence's time is up.
        await client.delete(*await client.keys(f"*:fence:*{media}"))
    await reader.coordinator.read(version_view(store.MEDIA)(room.id, media))
    assert [bool((await reader.coordinator.read(entry)).value) for entry in entries] == [broken] * 2


async def test_a_fence_that_outlives_its_tombstone_does_no_harm(start_node, api, database_url, monkeypatch):
    monkeypatch.setattr(removal, "TOMBSTONE_SECONDS", 0)
    node = await start_node()
    host, room = await api.host(node)
    ours, theirs, kept = (await host.command(room, "playlist.add_many", items=[{"url": LINK}] * 3))["media"]
    stream, entries = node.coordinator.stream, [store.ITEM_VIEW(room.id, media) for media in (ours, theirs)]
    for entry in entries:
        assert (await node.coordinator.read(entry)).value
    await host.command(room, "playlist.remove", media=ours)
    await sql(database_url, "DELETE FROM media WHERE id = $1", theirs)

    async def is_captured():
        return not await sql(database_url, "SELECT FROM consistency_changes")

    await until(is_captured)
    await removal.drop_tombstones(node.node.engine.services)
    assert [row["id"] for row in await sql(database_url, "SELECT id FROM media")] == [kept]

    assert not (await node.coordinator.repair_fences())["ahead"]
    assert [(await node.coordinator.read(entry)).value for entry in entries] == [None, None]
    with refused("not_found"):
        await host.command(room, "playlist.rename", media=ours, title="Back")
    await host.command(room, "playlist.clear")
    assert node.coordinator.stream == stream


def by_item_alone(view):
    async def load(connection, *key):
        value, versions = await view.load(connection, *key)
        return Versioned(value, versions[:1])

    return View(view.name, object, sources=[store.MEDIA], load=load)
