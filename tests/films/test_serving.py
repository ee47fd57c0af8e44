"""A film over HTTP, through real nodes and workers."""

import asyncio
import gc
import io
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import av
import psutil
import pytest

from consistency import Overloaded
from realtime.features.films import durations, segments
from realtime.features.subtitles import film_tracks
from realtime.features.watching.playback_rules import Playback
from realtime.media.pool import WorkerBug
from realtime.transports.http import streaming
from tests.library.helpers import place, url_of
from tests.media.films import Sound, make_film, number_in
from tests.support.api import refused
from tests.support.nodes import NodeProcess
from tests.support.waiting import until


def two_languages(video="libx264"):
    return make_film(video=video, sounds=[Sound("ac3", "5.1", language="eng"), Sound(language="jpn")])


@pytest.mark.parametrize(("video", "renditions"), [("libx264", ["copy"]), ("libx265", ["copy", "h360"])])
async def test_any_node_makes_any_segment(start, show, video, renditions):
    a, b = await start(), await start()
    showing = await show(a, two_languages(video))
    folders = await showing.folders()
    assert [folder.rpartition("/")[2] for folder in folders] == ["audio1", "audio2", *renditions]
    pieces, hosts = await showing.pieces(folders[-1]), [showing.host, showing.host.on(b)]
    joined = b"".join([await showing.bytes(name, hosts[at % 2]) for at, name in enumerate(pieces)])
    with av.open(io.BytesIO(joined)) as container:
        assert [number_in(frame) for frame in container.decode(video=0)] == list(range(12 * 24))


async def test_a_player_that_knows_only_the_master_playlist_gets_picture_and_sound(start, show):
    showing = await show(await start(), two_languages())

    def play():
        url = f"{showing.host.base}{showing.path}/hls/master.m3u8?audio=2"
        headers = f"Authorization: Bearer {showing.host.token}\r\n"
        with av.open(url, options={"headers": headers}) as container:
            frames = list(container.decode(video=0, audio=0))
            return container.streams.audio[0].language, frames

    language, frames = await asyncio.to_thread(play)
    assert language == "ja"
    assert [number_in(f) for f in frames if isinstance(f, av.VideoFrame)] == list(range(12 * 24))
    assert sum(f.samples / f.rate for f in frames if isinstance(f, av.AudioFrame)) == pytest.approx(
        12, abs=0.1
    )


@pytest.mark.parametrize("in_memory", [True, False])
async def test_the_original_comes_in_ranges_and_never_as_a_page(
    start, show, tmp_path, monkeypatch, in_memory
):
    monkeypatch.setattr(streaming, "_is_in_memory", lambda *_: in_memory)
    (page := tmp_path / "page.mkv").write_bytes(b"<script>alert(1)</script>" + os.urandom(9 * 2**20))
    showing, content = await show(await start(), page), page.read_bytes()
    for first, last in [(0, len(content) - 1), (2**22 - 1, 2**23), (5, 5)]:
        async with showing.fetch(showing.host, "file", Range=f"bytes={first}-{last}") as reply:
            assert (reply.status, await reply.read() == content[first : last + 1]) == (206, True)
    assert (reply.content_type, reply.headers["X-Content-Type-Options"]) == ("video/x-matroska", "nosniff")
    assert reply.headers["Cache-Control"] == "private, no-store"
    with refused("invalid", "not video or sound"):
        await showing.read("film")


async def test_a_send_that_fails_after_its_viewer_has_gone_is_not_logged(start, show, monkeypatch, caplog):
    begun, gone, tasks = threading.Event(), threading.Event(), []

    def fail_late(*_):
        begun.set()
        gone.wait()
        raise BrokenPipeError

    monkeypatch.setattr(streaming, "_is_in_memory", lambda *_: tasks.append(asyncio.current_task()))
    monkeypatch.setattr(streaming, "_sendfile", fail_late)
    monkeypatch.setattr(streaming, "_THREADS", threads := ThreadPoolExecutor(1))
    showing = await show(await start(), make_film())
    try:
        async with showing.fetch(showing.host, "file") as reply:
            await until(begun.is_set)
            reply.close()
        await asyncio.wait([tasks.pop()])
    finally:
        gone.set()
    await asyncio.wrap_future(threads.submit(gc.collect))
    gc.collect()
    assert "never retrieved" not in caplog.text


async def test_the_server_knows_the_length_and_needs_no_vote(api, start, show):
    node = await start()
    showing = await show(node, make_film(seconds=2))
    host, room = showing.host, showing.room
    watching = await host.connect(room, "playback", "playlist")
    listed = await watching.state("playlist", lambda playlist: playlist["items"][0]["duration"])
    assert listed["items"][0]["duration"] == pytest.approx(2, abs=0.05)
    await host.command(room, "playback.play", media=showing.media)
    cue = (await host.data(room, "playback"))["cue"]
    await watching.call("player.report", cue=cue, status="ready", duration=5000)
    ended = await watching.state("playback", lambda playback: playback["ended"])
    assert ended["position"] == listed["items"][0]["duration"]


@pytest.mark.parametrize("error", [Overloaded("busy"), WorkerBug("a traceback")])
async def test_a_film_that_cannot_be_measured_costs_no_other_its_length(
    start, show, films, monkeypatch, error
):
    showing = await show(await start(), make_film())
    host, measure = showing.host, durations._duration
    good, bad = [await url_of(host, films, place(films, make_film())) for _ in range(2)]

    async def fail_on_one(services, url):
        if url == bad:
            raise error
        return await measure(services, url)

    async def measured():
        return (await host.data(showing.room, "playlist"))["items"][1]["duration"]

    monkeypatch.setattr(durations, "_duration", fail_on_one)
    await host.command(showing.room, "playlist.add_many", items=[{"url": good}, {"url": bad}])
    await until(measured)


async def test_a_thumbnail_is_a_picture_of_the_film(start, show):
    node = await start()
    with av.open(io.BytesIO(await (await show(node, make_film())).bytes("thumbnail"))) as picture:
        assert picture.streams.video[0].name == "mjpeg"
    with refused("not_found", "no picture"):
        await (await show(node, make_film("flac", video=None, sounds=[Sound("flac")]))).read("thumbnail")


async def test_what_a_film_does_not_have_is_not_found(start, show):
    showing = await show(await start(), make_film())
    *_, folder = await showing.folders()
    wrong = [f"{folder}/{name}" for name in ("99.m4s", "-1.m4s", "01.m4s", "٣.m4s", "x", "9" * 100 + ".m4s")]
    wrong += [folder + "x/index.m3u8", "hls/master.m3u8?video=copy,", "hls/master.m3u8?audio=0"]
    for name in wrong:
        with refused("not_found", "no such rendition"):
            await showing.read(name)
    link = await showing.host.command(showing.room, "playlist.add", url="https://example.org/a.mp4")
    showing.media = link["media"]
    with refused("not_found", "is a link"):
        await showing.read("file")


async def reason_for(showing, name):
    async with showing.fetch(showing.host, name) as reply:
        return (await reply.json())["reason"] if reply.status >= 400 else None


async def test_a_file_that_vanishes_or_changes_in_mid_play(start, show):
    showing = await show(await start(), make_film())
    pieces = await showing.pieces((await showing.folders())[-1])
    await showing.bytes(pieces[1])
    away = showing.file.rename(showing.file.with_suffix(".away"))
    assert await reason_for(showing, pieces[2]) == "film.gone"
    away.rename(showing.file)
    await showing.bytes(pieces[2])

    edition = (await showing.read("film"))["edition"]
    showing.file.write_bytes(make_film(seconds=2).read_bytes())
    assert await reason_for(showing, pieces[3]) == "film.changed"

    async def shorter():
        return (await showing.host.data(showing.room, "playback"))["item"]["duration"] < 3

    await until(lambda: _is(reason_for(showing, pieces[1]), "film.changed"))
    assert await reason_for(showing, f"hls/master.m3u8?edition={edition}&audio=9") == "film.changed"
    assert (await showing.read("film"))["duration"] < 3
    await until(shorter)


async def _is(answer, expected):
    return await answer == expected


async def test_a_film_that_is_moved_and_leaves_a_link_goes_on_playing(start, show, films):
    showing = await show(await start(), make_film())
    pieces = await showing.pieces((await showing.folders())[-1])
    showing.file.symlink_to(showing.file.rename(films / "Moved.mkv"))
    await until(lambda: _is(reason_for(showing, pieces[2]), None))


async def test_a_folder_that_becomes_a_link_out_is_not_followed(start, show, tmp_path):
    showing = await show(await start(), make_film())
    pieces = await showing.pieces((await showing.folders())[-1])
    showing.file.parent.symlink_to(showing.file.parent.rename(tmp_path / "outside"))
    assert await reason_for(showing, pieces[2]) == "film.gone"


@pytest.mark.parametrize(
    "text", ["#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n", "ffconcat version 1.0\nfile {}\n"]
)
async def test_a_playlist_that_poses_as_a_film_reads_nothing_else(start, show, tmp_path, text):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        node, posing = await start(), tmp_path / "posing.mkv"
        for target in (make_film("ts"), f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"):
            posing.write_text(text.format(target))
            showing = await show(node, posing)
            assert {await reason_for(showing, name) for name in ("film", "thumbnail")} == {"film.not_a_film"}
        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_a_crowd_that_asks_for_a_subtitle_file_does_not_each_hold_it(start, show, monkeypatch):
    showing = await show(await start(), make_film())
    showing.file.with_suffix(".srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    [track] = (await showing.read("film/subtitles"))["tracks"]
    parse, holding, peaks = film_tracks.parse_in_turn, [], []

    async def parse_slowly(call, work, *rest):
        holding.append(work)
        peaks.append(len(holding))
        await asyncio.sleep(0.05)
        try:
            return await parse(call, work, *rest)
        finally:
            holding.pop()

    monkeypatch.setattr(film_tracks, "parse_in_turn", parse_slowly)
    texts = await asyncio.gather(*(showing.read(f"film/subtitles/{track['id']}") for _ in range(12)))
    assert all("Hello" in text["vtt"] for text in texts)
    assert max(peaks) <= 2


async def test_a_transcode_works_ahead_of_its_viewers(start, show):
    node = await start()
    showing = await show(node, two_languages("libx265"))
    pieces = await showing.pieces((await showing.folders())[-1])
    await showing.bytes(pieces[1])
    cache = node.node.engine.services.config.data_dir / "cache/recent"
    await until(lambda: sum(not path.suffix for path in cache.iterdir()) == 1 + segments.SEGMENTS_AHEAD)


def test_what_the_room_needs_next_is_most_urgent():
    state = Playback(media="a", playing=True, position=100, rate=2, at=0)

    def within(start, media="a"):
        return segments.seconds_until_needed(state, media, start, start + 4, now=5000)

    assert (within(108), within(120)) == (0, 5)
    assert within(140) < min(within(100), within(108, "another"))


async def test_a_node_stops_at_once_under_a_paused_download_and_leaves_no_worker(
    api, show, films, database_url, redis, tmp_path
):
    (large := tmp_path / "large.mkv").write_bytes(make_film().read_bytes() + bytes(2**26))
    with NodeProcess(database_url, redis.url, "--media", str(films)) as node:
        await asyncio.to_thread(node.wait_until_ready)
        showing = await show(node, large)
        await showing.bytes("thumbnail")
        workers = psutil.Process(node.process.pid).children()
        async with showing.fetch(showing.host, "file") as reply:
            await reply.content.readany()
            assert await asyncio.to_thread(node.stop) == 0
        assert "Traceback" not in node.log
    assert workers
    assert not any(worker.is_running() for worker in workers)


async def test_a_request_leaves_nothing_for_the_garbage_collector(start, show):
    """A node collects rarely, so cycles would look like a leak."""
    showing = await show(await start(), make_film())
    piece = (await showing.pieces((await showing.folders())[-1]))[1]
    gc.collect()
    gc.disable()
    try:
        for name in (piece, piece, "file"):
            await showing.bytes(name)
        await showing.read("film")  # The connection keeps its last request.
        await until(
            lambda: not any(isinstance(each, streaming.StreamedResponse) for each in gc.get_objects())
        )
    finally:
        gc.enable()
