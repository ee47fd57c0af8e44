import asyncio
import threading

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from realtime.access.store import rights_under_lock
from realtime.access.tokens import new_id
from realtime.features.subtitles import rules
from realtime.features.subtitles.conversion import MAX_FILE_BYTES, convert
from tests.subtitles.samples import ass, served, srt
from tests.subtitles.test_conversion import LINES, damaged_files
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing
from tests.support.waiting import PATIENCE, until

HELLO = srt("Hello").encode()


async def scene(api, node):
    host, room = await api.host(node)
    media = (await host.command(room, "playlist.add", url="https://example.org/film.mp4"))["media"]
    return host, room, media


async def upload(client, room, media, body=HELLO, path="", **query):
    address = f"/api/rooms/{room.id}/media/{media}/subtitles{path}"
    return await client.request("POST", address, data=body, params=query)


async def fetch(client, added):
    return await client.request("GET", added["url"][added["url"].index("/api/") :])


async def tracks(client, room):
    return (await client.data(room, "playback"))["item"]["subtitles"]


async def test_an_upload_reaches_members_on_every_node_and_nobody_else(cluster, api):
    host, room, media = await scene(api, cluster.a)
    guest = await api.member(cluster.b, room)
    socket = await guest.connect(room, "playback", "playlist")
    texts = LINES["cp1251"]
    body = ass(*texts).encode("cp1251")

    preview = await upload(host, room, media, body, "/preview")
    assert preview == {
        "encoding": "windows-1251",
        "cues": 4,
        "sample": [{"start": start, "text": text} for start, text in enumerate(texts, 1)],
        "damaged_lines": 0,
        "problems": [],
        "warnings": [],
    }
    assert await tracks(host, room) == []

    added = await upload(host, room, media, body, label="Русский <b>")
    assert added == await upload(host, room, media, body, label="Русский <b>")
    async with api.http.get(added["url"], headers=guest.headers) as reply:
        assert reply.headers["Content-Type"] == "text/vtt; charset=utf-8"
        assert (await reply.read()).decode() == served(*texts)
    [track] = (await socket.state("playback", lambda state: state["item"]["subtitles"]))["item"]["subtitles"]
    assert (track["label"], f"{host.base}/{track['url']}") == ("Русский <b>", added["url"])
    await socket.state("playlist", lambda playlist: playlist["items"][0]["subtitles"] == [track])

    with refused("unauthenticated"):
        await fetch(api.anonymous(cluster.b), added)
    stranger, own_room = await api.host(cluster.b)
    for url in (added["url"], added["url"].replace(room.id, own_room.id)):
        with refused("not_found"):
            await fetch(stranger, {"url": url})
    await fetch(guest, added)
    await host.command(room, "member.kick", user=guest.id)
    with refused("forbidden"):
        await fetch(guest, added)


async def test_an_ass_file_keeps_its_script_and_that_counts_against_the_room(start_node, api, monkeypatch):
    host, room, media = await scene(api, await start_node())
    red, blue = (ass("Да").replace("&H00FFFFFF", colour) for colour in ("&H000000FF", "&H00FF0000"))
    for script in (red, blue):
        added = await upload(host, room, media, script.replace("\n", "\r\n").encode("utf-16"))
        text = await fetch(host, {"url": added["url"] + "/text"})
        assert (text["ass"], text["vtt"]) == (script, served("Да"))
    monkeypatch.setattr(rules, "MAX_BYTES_OF_ROOM", 3 * len(red))
    with refused("too_large", "MiB of subtitles"):
        await upload(host, room, media, red.encode(), label="more")
    added = await upload(host, room, media)
    assert (await fetch(host, {"url": added["url"] + "/text"}))["ass"] is None


async def test_removing_a_track_or_its_item_ends_cached_reads_and_frees_the_space(cluster, api):
    host, room, media = await scene(api, cluster.a)
    ann, bob = [await api.member(cluster.b, room) for _ in range(2)]
    first, second, third = [await upload(ann, room, media, label=label) for label in "abc"]
    for added in (first, second, third):
        assert await fetch(bob, added) == served("Hello")

    with refused("forbidden"):
        await bob.command(room, "subtitles.remove", media=media, track=first["id"])
    for client, added in ((ann, first), (host, second)):
        await client.on(cluster.a).command(room, "subtitles.remove", media=media, track=added["id"])
        with refused("not_found"):
            await fetch(bob, added)
    assert [track["label"] for track in await tracks(bob, room)] == ["c"]

    await fetch(bob, third)
    await host.command(room, "playlist.remove", media=media)
    with refused("not_found"):
        await fetch(bob, third)
    with refused("not_found"):
        await upload(ann, room, media)
    assert await sql(cluster.database_url, "SELECT FROM subtitles WHERE room_id = $1", room.id) == []


async def test_a_file_changed_by_another_program_is_served_afresh(cluster, api):
    host, room, media = await scene(api, cluster.a)
    added = await upload(host, room, media)
    await fetch(host, added)
    await sql(cluster.database_url, "UPDATE subtitles SET vtt = 'WEBVTT' WHERE room_id = $1", room.id)

    async def changed():
        return await fetch(host, added) == "WEBVTT"

    await until(changed)


@both_ways
async def test_rights_are_checked_before_parsing_and_again_after(start_node, api, broken, monkeypatch):
    parsing, go_on = threading.Event(), threading.Event()

    def held_up(body, encoding):
        parsing.set()
        assert go_on.wait(PATIENCE)
        return convert(body, encoding)

    monkeypatch.setattr("realtime.features.subtitles.uploaded.convert", held_up)
    node = await start_node()
    host, room, media = await scene(api, node)
    guest = await api.member(node, room)
    attempt = asyncio.gather(upload(guest, room, media), return_exceptions=True)
    await until(parsing.is_set)
    # The node answers meanwhile, so parsing holds neither the event loop nor the room's lock.
    await host.command(room, "member.role", user=guest.id, role="viewer")
    if broken:
        swap(monkeypatch, rights_under_lock, do_nothing)
    go_on.set()
    await attempt
    assert bool(await tracks(host, room)) == broken

    parsing.clear()
    for path in ("", "/preview"):
        with refused("forbidden"):
            await upload(guest, room, media, path=path)
    assert not parsing.is_set()


async def test_limits_hold_under_concurrent_uploads(start_node, api, monkeypatch):
    host, room, media = await scene(api, await start_node())
    with refused("too_large", "4096 KiB"):
        await upload(host, room, media, chunks(MAX_FILE_BYTES + 1))
    for query, code in (({"label": " "}, "invalid"), ({"label": "x" * 101}, "too_large")):
        with refused(code, "label"):
            await upload(host, room, media, **query)

    attempts = (upload(host, room, media, label=str(n)) for n in range(rules.MAX_TRACKS_OF_ITEM + 3))
    outcomes = await asyncio.gather(*attempts, return_exceptions=True)
    assert [error.code for error in outcomes if isinstance(error, ApiError)] == ["too_large"] * 3
    assert len(await tracks(host, room)) == rules.MAX_TRACKS_OF_ITEM

    other = (await host.command(room, "playlist.add", url="https://example.org/other.mp4"))["media"]
    monkeypatch.setattr(rules, "MAX_BYTES_OF_ROOM", 21 * len(served("Hello")))
    await upload(host, room, other)
    with refused("too_large", "MiB of subtitles"):
        await upload(host, room, other, label="more")
    monkeypatch.setattr(rules, "MAX_TRACKS_OF_ROOM", 21)
    with refused("too_large", "21 subtitle tracks"):
        await upload(host, room, other, label="more")


async def chunks(size):
    yield b"x" * size


async def test_no_upload_is_an_internal_error(cluster, api):
    host, room, media = await scene(api, cluster.a)
    loop = asyncio.get_running_loop()
    names = st.sampled_from(["utf-16", "utf-32", "cp037", "iso2022_jp", "idna", ""]) | st.text(max_size=9)

    async def attempt(body, query):
        try:
            added = await upload(host, room, media, body, id=new_id(), **query)
        except ApiError as error:
            return error.status
        assert (await fetch(host, added)).startswith("WEBVTT\n")
        await host.command(room, "subtitles.remove", media=media, track=added["id"])
        return 201

    seen = set()

    @seed(2)
    @settings(max_examples=60, deadline=None, database=None)
    @given(damaged_files, st.fixed_dictionaries({}, optional={"label": st.text(), "encoding": names}))
    def fuzz(body, query):
        seen.add(asyncio.run_coroutine_threadsafe(attempt(body, query), loop).result(PATIENCE))

    await asyncio.to_thread(fuzz)
    assert {201, 400} <= seen <= {201, 400, 413}


async def test_a_repeated_upload_does_not_bring_back_a_removed_track(cluster, api):
    host, room, media = await scene(api, cluster.a)
    ann = await api.member(cluster.b, room)
    plain, named = await upload(ann, room, media), await upload(ann, room, media, label="b", id="first")
    for added in (plain, named):
        await host.command(room, "subtitles.remove", media=media, track=added["id"])

    with refused("conflict", "a new `id`"):
        await upload(ann.on(cluster.a), room, media)
    assert await upload(ann, room, media, label="b", id="first") == named
    with refused("conflict"):
        await upload(ann, room, media, label="c", id="first")
    assert await tracks(host, room) == []

    assert await upload(ann, room, media, id="on purpose") == plain
    assert await fetch(host, plain) == served("Hello")


async def test_removing_anothers_subtitles_from_ones_own_item_is_recorded(cluster, api):
    host, room = await api.host(cluster.a)
    ann, bob = [await api.member(cluster.b, room) for _ in range(2)]
    media = (await ann.command(room, "playlist.add", url="https://example.org/film.mp4"))["media"]
    for uploader, label in ((ann, "a"), (bob, "b")):
        added = await upload(uploader, room, media, label=label)
        await ann.command(room, "subtitles.remove", media=media, track=added["id"])
    for uploader, label in ((ann, "c"), (host, "d")):
        await upload(uploader, room, media, label=label)
    await ann.command(room, "playlist.remove", media=media)

    trail = (await host.request("GET", f"/api/rooms/{room.id}/audit"))["items"]
    removals = [(e["actor"]["id"], e["target"]["id"]) for e in trail if e["action"] == "subtitles.remove"]
    assert removals == [(ann.id, host.id), (ann.id, bob.id)]
