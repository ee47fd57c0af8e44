"""Uploading from the page, and watching while it arrives."""

import asyncio
import base64
import re
from functools import partial
from math import inf
from uuid import uuid4

import pytest
from playwright.async_api import expect

from tests.browser.viewer import until
from tests.library.helpers import promote_viewer
from tests.media.films import Sound, make_film
from tests.support.nodes import sql
from tests.uploads.sending import stored

CUE = b"1\n00:00:00,000 --> 00:01:00,000\nHello\n"
BUFFERED = """(({buffered}) => buffered.length && buffered.end(buffered.length - 1))(
    document.querySelector("video"))"""
DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, content] of files)
        dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture(scope="module")
def film():
    """It has about ten parts."""
    return make_film(seconds=160, video="libx265", size=(160, 96), sounds=[Sound("ac3", "5.1")])


@pytest.fixture
async def host(cluster, visit):
    host = await visit(cluster.a)
    await host.create_room()
    await promote_viewer(host, cluster.database_url)
    await host.show()
    return host


async def choose(viewer, *files, button="Use a file from this device"):
    async with viewer.page.expect_file_chooser() as chooser:
        await viewer.button(button).first.click()
    # By path: Playwright's own way copies a file into the page's memory, which is slow.
    mark = uuid4().hex
    await (await chooser.value).element.evaluate("(input, mark) => { input.id = mark; }", mark)
    devtools = await viewer.page.context.new_cdp_session(viewer.page)
    found = await devtools.send("Runtime.evaluate", {"expression": f"document.getElementById('{mark}')"})
    assert "objectId" in found["result"], found
    paths = list(map(str, files))
    await devtools.send("DOM.setFileInputFiles", {"objectId": found["result"]["objectId"], "files": paths})


async def drop(viewer, files):
    await viewer.page.evaluate(
        DROP, [(name, base64.b64encode(data).decode()) for name, data in files.items()]
    )


async def throttle(viewer, bytes_a_second):
    devtools = await viewer.page.context.new_cdp_session(viewer.page)
    link = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": bytes_a_second}
    await devtools.send("Network.enable")
    await devtools.send("Network.emulateNetworkConditions", link)


async def hold_parts(viewer, held=lambda number: True):
    """Each part that `held` accepts waits in the queue, as (item, number, route), until it is let through."""
    queue = asyncio.Queue()

    async def intercept(route):
        media, _, number = route.request.url.split("/")[-3:]
        await (queue.put((media, int(number), route)) if held(int(number)) else route.continue_())

    await viewer.page.route(re.compile(r"/upload/\d+$"), intercept)
    return queue


async def unfinished(viewer):
    return (await viewer.read("uploads"))["unfinished"]


async def first_item(viewer):
    return (await until(lambda: viewer.read("playlist"), lambda data: data["items"]))["items"][0]["id"]


def agree(frames, between):
    return (
        None not in frames and between[0] <= min(frames) and max(frames) <= min(between[1], min(frames) + 1)
    )


@pytest.mark.both_cores
async def test_two_browsers_show_the_same_frame_of_hevc_with_ac3_before_its_upload_ends(
    cluster, visit, host, film
):
    guest = await visit(cluster.b)
    await guest.enter(host)
    await throttle(host, 2**20)
    # However slow this machine is, the upload cannot end before the test lets it.
    withheld = await hold_parts(host, lambda number: number == 7)
    await choose(host, film)
    await host.button("Upload").click()
    media = await first_item(host)
    await guest.sees(re.compile(r"Uploading \d+%"))

    async def frames():
        return await asyncio.gather(host.frame_number(), guest.frame_number())

    for position in (0, 85):
        await host.command("playback.seek", media=media, position=position)
        for viewer in (host, guest):  # A busy machine transcodes more slowly than the film plays.
            await until(partial(viewer.peek, BUFFERED), lambda end, start=position: end > start + 6)
        await host.command("playback.play", media=media)
        await asyncio.gather(host.hears(440), guest.hears(440))
        await until(frames, partial(agree, between=(position * 24 + 12, inf)))
        await host.command("playback.pause", media=media)
        paused_at = int((await host.read("playback"))["position"] * 24)
        await until(frames, partial(agree, between=(paused_at - 1, paused_at + 1)))
    assert await unfinished(guest)

    await (await withheld.get())[2].continue_()
    await expect(guest.page.get_by_role("region", name="Uploads")).to_be_hidden()
    assert stored(cluster.uploads, media) == film.read_bytes()


async def test_an_upload_resumes_after_a_cut_link_and_after_a_reload(cluster, visit, host, film, tmp_path):
    guest = await visit(cluster.b)
    await guest.enter(host)
    parts = await hold_parts(host, lambda number: number in (3, 4))
    await choose(host, film)
    await host.button("Upload").dblclick()
    media = await first_item(host)
    _, number, route = await parts.get()
    await route.abort("connectionreset")
    await host.sees("The server cannot be reached")
    assert number in [(await parts.get())[1] for _ in range(2)]

    async with host.page.expect_event("dialog") as warning:
        host.page.once("dialog", lambda dialog: dialog.accept())
        await host.page.reload()
    assert (await warning.value).type == "beforeunload"
    await host.page.unroute_all(behavior="ignoreErrors")
    await sql(cluster.database_url, "UPDATE uploads SET active_at = active_at - interval '1 minute'")
    await guest.sees("The uploader has left")

    (other := tmp_path / film.name).write_bytes(film.read_bytes()[:-1] + b"?")
    await choose(host, other, button="Resume")
    await host.sees("This is not the file that was being uploaded")
    await choose(host, film, button="Resume")
    await until(lambda: unfinished(host), lambda uploads: not uploads)
    assert stored(cluster.uploads, media) == film.read_bytes()
    assert len((await host.read("playlist"))["items"]) == 1


async def test_the_current_item_is_sent_first_until_it_is_removed_or_its_file_goes(host, film, tmp_path):
    for name in ("1.mkv", "2.mkv"):
        (tmp_path / name).write_bytes(film.read_bytes())
    parts = await hold_parts(host)
    await choose(host, tmp_path / "2.mkv", tmp_path / "1.mkv")
    await host.button("Upload").click()
    under_way = [await parts.get() for _ in range(2)]
    first, second = (item["id"] for item in (await host.read("playlist"))["items"])
    assert [media for media, _, _ in under_way] == [first, first]

    await host.command("playback.select", media=second)
    await expect(host.page.get_by_role("heading", level=2, name="2", exact=True)).to_be_visible()
    for _, _, route in under_way:
        await route.continue_()
    under_way = [await parts.get() for _ in range(2)]
    assert [media for media, _, _ in under_way] == [second, second]
    await host.command("playlist.remove", media=second)
    for _, _, route in under_way:
        await route.continue_()
    under_way = [await parts.get() for _ in range(2)]
    assert [media for media, _, _ in under_way] == [first, first]
    await expect(host.page.get_by_text("was not uploaded")).to_have_count(0)

    (tmp_path / "1.mkv").unlink()
    for _, _, route in under_way:
        await route.continue_()
    await host.page.unroute_all(behavior="ignoreErrors")
    await host.sees("“1.mkv” was not uploaded. The file was moved or changed.")


async def test_a_dropped_season_gets_its_order_subtitles_pictures_and_titles(host):
    clip = make_film(seconds=4).read_bytes()
    await host.page.set_viewport_size({"width": 320, "height": 640})
    await host.sees("What shall we watch?")
    files = {"Ep 10.mkv": clip, "Ep 2.mkv": clip, "Ep 2.fr.srt": CUE, "Ep 3.mkv": b"Some text", "a.nfo": b"x"}
    await drop(host, files)
    await host.sees(re.compile("Left out.*a.nfo"))
    await host.button("Upload").click()
    await host.sees("“Ep 3.mkv” was not uploaded. This file is not")

    async def tracks():
        items = (await host.read("playlist"))["items"]
        return [(item["title"], [track["label"] for track in item["subtitles"]]) for item in items]

    await until(tracks, lambda seen: seen == [("Ep 2", ["Ep 2.fr"]), ("Ep 10", [])])
    await host.tab("Playlist")
    row = host.page.get_by_role("list", name="Playlist").get_by_role("listitem").first
    await expect(row).to_contain_text(re.compile("0:0[34]"))
    await expect(row.locator("img")).to_have_css("opacity", "1")
    # Saving a marker's wording unchanged must not store it.
    await host.command("playlist.rename", media=(await host.read("playback"))["media"], title="[video]")
    await host.button("Rename Video").click()
    await host.button("Save").click()
    await expect(host.page.get_by_role("dialog")).to_have_count(0)
    assert (await tracks())[0][0] == "[video]"
    await host.button("Rename Video").click()
    await host.page.get_by_label("Title", exact=True).fill("<b>Pilot</b>")
    await host.page.keyboard.press("Enter")
    await expect(row).to_contain_text("<b>Pilot</b>")
    assert await host.peek("document.documentElement.scrollWidth") == 320
    await host.button("Remove Ep 10").click()
    await host.button("Delete").click()
    await until(tracks, lambda seen: len(seen) == 1)


async def test_the_page_says_why_a_room_takes_no_uploads_and_offers_own_copies(cluster, visit):
    host = await visit(cluster.a)
    await host.open_room()
    await host.sees("What shall we watch?")
    await drop(host, {"Film.mp4": make_film("mp4", seconds=4).read_bytes(), "Other name.srt": CUE})
    await host.sees("This room takes no uploads")
    await expect(host.button("Upload")).to_be_disabled()
    await host.button("Everyone has their own copy").click()
    await host.until_video(lambda video: video.source.startswith("blob:"))
    await until(lambda: host.read("playback"), lambda state: state["item"]["subtitles"])
    await host.peek("""{
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(4 * 2 ** 20 + 1)], "Pictures.sub"));
        dispatchEvent(new DragEvent("drop", {dataTransfer}));
    }""")
    await host.saw("Check that this is the right file")
