"""Links about which the browser says little, or something misleading."""

import shutil

from playwright.async_api import expect

from tests.browser.media_host import FILES
from tests.browser.test_files import remux
from tests.browser.test_films import record_requests
from tests.library.helpers import add_film_as_viewer
from tests.media.films import Sound, make_film

PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nmpeg2.ts\n#EXT-X-ENDLIST\n"
HIDDEN = 'Object.defineProperty(document, "hidden", {value: true, configurable: true})'
NOTE_FLICKER = """window.flickered = false;
new MutationObserver(() => {
    flickered ||= !document.body.textContent.includes("loads no video in a background tab");
}).observe(document.body, {subtree: true, childList: true, characterData: true})"""


async def test_what_may_be_missing_is_said_and_an_upload_is_offered(cluster, visit, media, tmp_path):
    media.folder = tmp_path
    shutil.copy(make_film(seconds=2, video="libx265"), tmp_path / "download")
    shutil.copy(make_film(seconds=2, sounds=[Sound("eac3")]), tmp_path / "eac3.mkv")
    shutil.copy(make_film("ts", seconds=2, video="mpeg2video"), tmp_path / "mpeg2.ts")
    (tmp_path / "mpeg2.m3u8").write_text(PLAYLIST)
    expected = {
        "mpeg2.m3u8": ("cannot show the picture, which is MPEG-2", []),
        "no-cors/eac3.mkv": ("finds no sound", ["No sound"]),
        "no-cors/download": ("finds no picture", ["No picture"]),
        "no-cors/unplayable.mkv": ("in a format this browser lacks", []),
    }
    host = await visit(cluster.a)
    items = await host.open_room(*map(media.url, expected))
    for item, (notice, badge) in zip(items, expected.values(), strict=True):
        await host.command("playback.select", media=item)
        await host.sees(notice)
        await expect(host.page.locator(".sync")).to_contain_text(badge)
        await host.button("Upload it…").click()
        await host.sees("Let the server convert it")


async def test_a_recording_that_the_page_cannot_read_is_measured(cluster, visit, media, tmp_path):
    media.folder = tmp_path
    remux(make_film("webm", video="libvpx-vp9", sounds=[]), tmp_path / "recording.webm", live="1")
    host = await visit(cluster.a)
    [item] = await host.create_room(media.url("no-cors/recording.webm"))
    await host.command("playback.seek", media=item, position=8)
    await host.show()
    await host.sees("0:08 / 0:1")
    await host.until_video(lambda video: video.position == 8)


async def test_going_back_before_a_cut_plays_again(cluster, visit, media, tmp_path):
    media.folder = tmp_path
    whole = (FILES / "clip.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 2 // 3])
    host = await visit(cluster.a)
    [item] = await host.create_room(media.url("cut.mp4"))
    await host.command("playback.seek", media=item, position=110)
    await host.show()
    await host.until_reported()
    await host.command("playback.play", media=item)
    await host.sees("This file is cut off")
    await host.command("playback.seek", media=item, position=5)
    await host.until_video(lambda video: not video.paused and 5 < video.position < 80)


async def test_a_tab_that_was_never_shown_does_not_blame_the_host(cluster, visit, media):
    """Chromium loads nothing in such a tab, but Playwright shows every tab."""
    host = await visit(cluster.a)
    answer = media.hold("clip.mp4")
    await host.page.add_init_script(HIDDEN)
    await host.page.clock.install()
    await host.open_room(media.url("clip.mp4"))
    await host.sees("Loading the video")
    await host.page.clock.fast_forward(10_000)
    await host.sees("loads no video in a background tab")
    await host.peek("delete document.hidden")
    await host.sees("Loading the video")
    answer.set()
    await host.sees("In sync")

    # Nor does it blame the connection for one of the server's films, and take a smaller picture.
    large = make_film("mp4", seconds=1, size=(854, 480), rate=6, noise=100)
    film = await add_film_as_viewer(host, cluster, large)
    urls = record_requests(host)
    await host.peek(HIDDEN + ".hidden")
    await host.page.route("**/file?*", lambda _: None)
    async with host.page.expect_request("**/file?*"):
        await host.command("playback.select", media=film)
    await host.page.clock.run_for(11_000)
    await host.sees("loads no video in a background tab")
    await host.peek(NOTE_FLICKER)
    await host.page.clock.run_for(2_000)
    assert not await host.peek("flickered")
    assert [url for url in urls if "/hls/" in url] == []
    await host.page.unroute_all(behavior="ignoreErrors")
