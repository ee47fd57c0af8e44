"""ASS, judged by the pixels on the screen. The films are grey, and the subtitles are not."""

import io
from types import SimpleNamespace

import av
import numpy as np
import pytest
from playwright.async_api import expect

from realtime.transports.http.pages import CLIENT
from tests.browser.test_files import remux
from tests.browser.test_subtitles import captions
from tests.browser.viewer import until
from tests.library.helpers import add_film_as_viewer
from tests.media.films import make_film
from tests.subtitles.films import Subtitles, block_font, script, subtitled

WIDTH, HEIGHT = 320, 180
RED, GREEN = 0, 1


async def drawn(viewer, channel):
    """Where the picture has this colour, in the film's own pixels, and how much of that box it fills."""
    if not (box := await viewer.page.locator("video").bounding_box()):
        return None
    with av.open(io.BytesIO(await viewer.page.screenshot(clip=box))) as image:
        pixels = next(image.decode(video=0)).to_ndarray(format="rgb24").astype(int)
    rows, columns = np.nonzero(pixels[..., channel] - np.delete(pixels, channel, 2).max(2) > 150)
    if not len(rows):
        return None
    scale = min(box["width"] / WIDTH, box["height"] / HEIGHT)
    left, top = (box["width"] - WIDTH * scale) / 2, (box["height"] - HEIGHT * scale) / 2
    width, height = np.ptp(columns) + 1, np.ptp(rows) + 1
    return SimpleNamespace(
        box=((columns.min() - left) / scale, (rows.min() - top) / scale, width / scale, height / scale),
        filled=len(rows) / (width * height),
    )


async def shows_block(viewer, channel, left, top):
    """Only the attached font draws an "o" as a solid square."""
    box = pytest.approx((left, top, 20, 20), abs=2)
    await until(lambda: drawn(viewer, channel), lambda seen: seen and seen.box == box and seen.filled > 0.95)


async def shows_none(viewer, channel):
    await until(lambda: drawn(viewer, channel), lambda seen: seen is None)


async def test_a_films_own_ass_is_drawn_in_its_font_and_follows_the_picture(cluster, visit, tmp_path):
    cues = [(1, 3, r"{\pos(40,50)}o"), (8, 25, r"{\pos(250,60)\c&H00FF00&}o"), (28, 36, r"{\pos(60,20)}o")]
    track, fonts = Subtitles(cues, "ass", "jpn", marked="default"), [("Blocks.ttf", block_font())]
    host = await visit(cluster.a)
    await host.create_room()
    item = await add_film_as_viewer(
        host, cluster, subtitled(tmp_path / "a.mkv", track, fonts=fonts, seconds=36)
    )
    await host.command("playback.seek", media=item, position=22)
    await host.show()
    await shows_block(host, GREEN, 250, 60)  # It began two windows earlier.
    await expect(captions(host)).to_have_count(0)

    await host.command("playback.seek", media=item, position=2)
    await shows_block(host, RED, 40, 50)
    await shows_none(host, GREEN)
    await host.button("Full screen").click()
    await until(lambda: host.peek("Boolean(document.fullscreenElement)"))
    await shows_block(host, RED, 40, 50)
    await host.peek("document.exitFullscreen()")
    await host.page.set_viewport_size({"width": 700, "height": 900})
    await shows_block(host, RED, 40, 50)

    await host.button("Subtitles").click()
    await host.page.get_by_label("Author’s styling").uncheck()
    await expect(captions(host)).to_have_text("o")
    await shows_none(host, RED)
    await host.page.get_by_label("Author’s styling").check()
    await host.page.get_by_label("Delay in seconds").fill("-8")
    await host.page.keyboard.press("Enter")
    await host.page.keyboard.press("Escape")
    await shows_block(host, GREEN, 250, 60)

    await host.command("playback.seek", media=item, position=19)
    await shows_none(host, GREEN)
    await host.command("playback.play", media=item)
    await shows_block(host, RED, 60, 20)


async def test_an_uploaded_ass_is_drawn_in_the_fallback_font_or_else_as_plain_text(cluster, visit):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.create_room()
    item = await add_film_as_viewer(host, cluster, make_film())
    file = script((0, 9, r"{\pos(200,50)\fs60}o")).encode()
    await host.api("POST", f"rooms/{host.room}/media/{item}/subtitles", file)
    await host.show()

    def is_ring_in_place(seen):
        left, top, width, height = seen.box
        return 200 < left < left + width < 240 and 50 < top < top + height < 110 and seen.filled < 0.7

    await until(lambda: drawn(host, RED), lambda seen: seen and is_ring_in_place(seen))

    await guest.page.route("**/ass-worker-*", lambda route: route.abort())
    await guest.enter(host)
    await guest.saw("Styled subtitles cannot be drawn here")
    await expect(captions(guest)).to_have_text("o")


async def test_ass_counts_from_the_first_frame_of_a_file_that_starts_late(cluster, visit, media, tmp_path):
    media.folder = tmp_path
    remux(make_film("mp4", sounds=[]), tmp_path / "late.mp4", delay=30)
    host = await visit(cluster.a)
    [item] = await host.open_room(media.url("late.mp4"))
    file = script((0, 1, r"{\pos(40,50)}o"), (1, 11, r"{\pos(200,50)\fs60\c&H00FF00&}o")).encode()
    await host.api("POST", f"rooms/{host.room}/media/{item}/subtitles", file)
    await until(lambda: drawn(host, RED))
    await host.command("playback.play", media=item)
    await until(lambda: drawn(host, GREEN))


async def test_only_the_worker_may_compile_webassembly_and_it_reaches_no_other_server(cluster, api):
    async def policy(path):
        async with api.http.get(cluster.a.url + path) as reply:
            return reply.headers["Content-Security-Policy"]

    [worker] = CLIENT.glob("assets/ass-worker-*.js.gz")
    assert "wasm" not in await policy("/")
    assert "img-src 'self' data:;" in await policy("/")
    expected = "default-src 'none'; script-src 'wasm-unsafe-eval'; connect-src 'self'"
    assert await policy(f"/assets/{worker.stem}") == expected
