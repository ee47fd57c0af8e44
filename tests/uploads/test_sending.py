"""Sending parts: their order, mistakes, repeats, and who may."""

import asyncio
import random

import aiohttp
import pytest

from realtime.engine.endpoints import Call
from realtime.errors import Refusal
from realtime.features.accounts.store import is_same_person
from realtime.features.uploads import origin
from realtime.files import MIB
from realtime.media.source import Span
from tests.support.api import refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import NodeProcess, sql
from tests.support.waiting import until
from tests.uploads.sending import Sender, listed, parts_in, services_of, stored, upload


async def test_parts_come_in_any_order_to_any_node_and_everyone_sees_how_far_it_is(
    api, start, folder, film, silent_bus
):
    a, b = await start(), await start()
    host, room = await api.host(a)
    socket = await (await api.member(b, room)).connect(room, "uploads", "playlist")
    sender = await Sender.start(host, room, film, "The.Long.Night.1999.1080p.wav")
    [item] = (await socket.state("playlist", lambda playlist: playlist["items"]))["items"]
    assert (item["url"], item["title"]) == (f"upload:{sender.media}", "The Long Night (1999)")
    assert (await sender.needed())[:4] == [0, 11, 10, 1]

    await asyncio.gather(sender.send(7), sender.on(b).send(3))
    progress = await socket.state("uploads", lambda data: data["unfinished"][0]["received"] == 2 * MIB)
    assert progress["unfinished"][0]["status"] == "sending"
    await sender.on(b).finish()
    await socket.state("uploads", lambda data: not data["unfinished"])
    assert stored(folder, sender.media) == film
    assert len(socket.of("state", "playlist")) <= 3  # Empty, with the item, and with its length.
    assert [path for path in [folder, *folder.rglob("*")] if path.stat().st_mode & 0o077] == []


async def test_a_wait_on_another_node_reaches_the_uploader(api, start, film, silent_bus):
    a, b = await start(), await start()
    host, room = await api.host(a)
    sender = await Sender.start(host, room, film)
    whole = asyncio.create_task(origin.wait_for(services_of(b), sender.media, Span(0, len(film))))
    for part in (0, 11, 10, 1):
        await sender.send(part)
    waiting = asyncio.create_task(origin.wait_for(services_of(b), sender.media, Span(8 * MIB, 9 * MIB)))

    async def wanted_first():
        return (await sender.needed())[0] == 8

    await until(wanted_first)
    assert not waiting.done()
    await sender.send(8)
    await waiting
    assert not whole.done()
    await sender.finish()
    await whole


async def test_the_file_is_served_while_it_arrives_and_gets_its_length(api, start, film):
    a, b = await start(), await start()
    host, room = await api.host(a)
    viewer = await api.member(b, room)
    sender = await Sender.start(host, room, film)
    socket = await viewer.connect(room, "playlist")
    await sender.send(0)
    async with api.http.get(f"{b.url}{sender.path}/file", headers=viewer.headers) as reply:
        _, content = await asyncio.gather(sender.finish(), reply.read())
    assert content == film
    playlist = await socket.state("playlist", lambda data: data["items"][0]["duration"])
    assert playlist["items"][0]["duration"] == pytest.approx(len(film) / 4 / 48_000, abs=0.1)


async def test_it_goes_on_from_the_rooms_position(api, start, film, database_url):
    host, room = await api.host(await start())
    sender = await Sender.start(host, room, film)
    await sql(database_url, "UPDATE media SET duration = 60")
    await host.command(room, "playback.seek", media=sender.media, position=31)
    assert await sender.needed() == [0, 11, 10, 6, 7, 8, 9, 1]


async def test_a_wait_ends_when_the_item_is_removed(api, start, film):
    node = await start()
    host, room = await api.host(node)
    sender = await Sender.start(host, room, film)
    waiting = asyncio.create_task(origin.wait_for(services_of(node), sender.media, Span(0, MIB)))
    await host.command(room, "playlist.clear")
    with pytest.raises(Refusal, match="may have been removed"):
        await waiting


async def test_wrong_parts_are_refused_and_repeats_change_nothing(api, start, folder, film):
    host, room = await api.host(await start())
    sender = await Sender.start(host, room, film)
    for number, data in [(3, b""), (3, bytes(MIB - 1)), (3, bytes(MIB + 1)), (11, bytes(MIB))]:
        with refused("invalid", f"Part {number} must be exactly {len(sender.part(number))} bytes"):
            await sender.send(number, data)
    for number in ("12", "-1", "1.0", "incoming", "²"):
        with refused("not_found", "from 0 to 11"):
            await sender.send(number, bytes(MIB))
    with refused("too_large"):
        await sender.send(3, bytes(5 * MIB))
    assert [path for path in folder.rglob("*") if path.is_file()] == []

    await sender.send(3)
    await asyncio.gather(sender.send(3), sender.send(3, bytes(MIB)))
    assert parts_in(folder, sender.media) == {3: sender.part(3)}
    assert (await host.data(room, "uploads"))["unfinished"][0]["received"] == MIB
    assert list(folder.glob("*/incoming/*")) == []
    with refused("conflict", "not the file that was being uploaded. Choose “Film.mkv”"):
        await host.request("POST", f"{sender.path}/upload", {"fingerprint": "another"})


async def test_a_part_whose_beginning_was_deleted_as_stale_is_not_kept(api, start, folder, film):
    host, room = await api.host(await start())
    sender = await Sender.start(host, room, film)

    async def halves():
        yield sender.part(3)[: MIB // 2]
        [begun] = await until(lambda: [path for path in folder.glob("*/incoming/*") if path.stat().st_size])
        begun.unlink()
        yield sender.part(3)[MIB // 2 :]

    with refused("unavailable", "upload folder"):
        await sender.send(3, halves())
    await sender.send(3)
    assert parts_in(folder, sender.media) == {3: sender.part(3)}


async def test_a_repeated_start_adds_one_item(api, start):
    host, room = await api.host(await start())
    fields = {"id": "once", "files": [{"name": "a.mkv", "size": 5, "fingerprint": "x"}]}
    first, second = [await host.command(room, "upload.start", **fields) for _ in range(2)]
    assert first == second == {"media": await listed(host, room)}


async def test_what_is_not_a_film_is_refused_long_before_its_end(api, start):
    host, room = await api.host(await start())
    sender = await Sender.start(host, room, b"PK\3\4" + random.Random(1).randbytes(30 * MIB))
    needed = await sender.needed()
    with refused("invalid") as caught:
        for _ in range(4):
            needed = await sender.send(needed[0])
    assert caught.value.reason.startswith("film.")
    assert await listed(host, room) == []
    assert (await host.data(room, "playback"))["media"] is None


async def test_a_playlist_posing_as_a_film_is_refused(api, start):
    host, room = await api.host(await start())
    with refused("invalid") as caught:
        await upload(host, room, b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n")
    assert caught.value.reason.startswith("film.")


@both_ways
async def test_only_the_uploader_sends_parts(api, start, folder, film, monkeypatch, broken):
    if broken:
        swap(monkeypatch, is_same_person, lambda *_: asyncio.sleep(0, True))
    node = await start()
    host, room = await api.host(node)
    sender = await Sender.start(await api.member(node, room), room, film)
    await asyncio.gather(Sender(host, room, sender.media, film).send(3), return_exceptions=True)
    assert bool(parts_in(folder, sender.media)) == broken


async def test_an_upload_is_reached_only_through_its_own_room_and_with_the_right(api, start, film):
    node = await start()
    host, room = await api.host(node)
    member = await api.member(node, room)
    sender = await Sender.start(member, room, film)
    own_room = await member.create_room()
    await host.command(room, "member.role", user=member.id, role="viewer")
    with refused("forbidden", "playlist.add"):
        await sender.send(3)
    with refused("not_found"):
        await Sender(member, own_room, sender.media, film).send(3)
    with refused("invalid"):
        await member.command(own_room, "playlist.add", url=f"upload:{sender.media}")


@both_ways
async def test_a_part_under_way_is_not_kept_after_a_kick(
    api, start, folder, film, silent_bus, monkeypatch, broken
):
    a, b = await start(), await start()
    host, room = await api.host(a)
    member = await api.member(b, room)
    sender = await Sender.start(member, room, film)
    checks, admitted = [], asyncio.Event()

    async def require(call, need):
        if "part" not in call.path or not (broken and checks):
            await original(call, need)
        if "part" in call.path:
            checks.append(need)
            admitted.set()

    async def body():
        yield sender.part(3)[:1000]
        await admitted.wait()
        await host.command(room, "member.kick", user=member.id)
        yield sender.part(3)[1000:]

    original = swap(monkeypatch, Call.require, require)
    [outcome] = await asyncio.gather(sender.send(3, body()), return_exceptions=True)
    assert bool(parts_in(folder, sender.media)) == broken
    assert broken or outcome.reason == "member.kicked"


async def test_the_room_sees_that_an_upload_waits_or_has_stalled(api, start, film, database_url):
    host, room = await api.host(await start())
    socket = await host.connect(room, "uploads")
    first, second = [await Sender.start(host, room, film) for _ in range(2)]

    async def statuses_become(*expected):
        wanted = dict(zip([first.media, second.media], expected, strict=True))
        await socket.state(
            "uploads", lambda data: {u["media"]: u["status"] for u in data["unfinished"]} == wanted
        )

    await sql(database_url, "UPDATE uploads SET active_at = now() - interval '16 s'")
    await statuses_become("stalled", "stalled")
    await first.send(3)
    await statuses_become("sending", "queued")


async def test_an_upload_survives_a_node_that_is_killed_in_mid_part(
    api, start, folder, film, database_url, redis
):
    options = ["--uploaders", "anyone", "--upload-dir", str(folder)]
    with NodeProcess(database_url, redis.url, *options) as doomed:
        host, room = await api.host(await start())
        sender = await Sender.start(host, room, film)
        await asyncio.to_thread(doomed.wait_until_ready)
        await sender.on(doomed).send(2)

        async def body():
            yield sender.part(3)[: MIB // 2]
            await until(lambda: any(path.stat().st_size for path in folder.glob("*/incoming/*")))
            await asyncio.to_thread(doomed.kill)
            yield sender.part(3)[MIB // 2 :]

        with pytest.raises(aiohttp.ClientError):
            await sender.on(doomed).send(3, body())
    assert parts_in(folder, sender.media) == {2: sender.part(2)}
    await sender.finish()
    assert stored(folder, sender.media) == film


async def test_a_header_that_a_full_cache_kept_from_being_read_is_checked_later(api, start, monkeypatch):
    async def full(*_, **__):
        raise Refusal("film.disk_full")

    host, room = await api.host(await start())
    sender = await Sender.start(host, room, b"Some text\n" * (MIB // 4))
    with monkeypatch.context() as patch:
        patch.setattr("realtime.media.scheduler.Scheduler.get", full)
        await sender.send(0)
    with refused("invalid", "not video or sound"):
        await sender.finish()
