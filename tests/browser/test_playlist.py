"""The playlist, and waiting for one another, in real browsers."""

import asyncio
import json
import re
import time

from playwright.async_api import expect

from tests.browser.viewer import PATIENCE, until

# Where each source was when it first began to move, and when that was.
NOTE_STARTS = """window.starts = {};
addEventListener("play", ({target}) => {
    starts[target.currentSrc] ??= [target.currentTime, Date.now() / 1000];
}, true)"""
# Whether Safari's Enter at the end of an input method's word is left to it.
ACCEPTS_A_WORD = """box => box.dispatchEvent(
    new KeyboardEvent("keydown", {key: "Enter", keyCode: 229, cancelable: true}))"""
LIST = """#EXTM3U
#EXTINF:-1 group-title="Films, old",Amélie, again
https://films.example/1.mp4
C:\\Films\\home.mkv
#EXTINF:10,Private
https://ann:secret@films.example/2.mp4
"""


async def test_slow_short_clips_are_each_seen_from_0_and_the_list_then_ends(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await guest.page.add_init_script(NOTE_STARTS)
    names = ("short.webm?1", "short.webm?2")
    held = [media.hold(name) for name in names]
    items = await host.create_room(*map(media.url, names))
    await host.command("playback.options", max_wait=30)
    await guest.enter(host)
    await guest.until_reported()
    await host.command("playback.play", media=items[0])

    loaded_at = []
    for item, loading in zip(items, held, strict=True):
        state = await until(lambda: host.read("playback"), lambda state, item=item: state["media"] == item)
        assert (state["playing"], state["position"]) == (False, 0)
        await guest.sees("Waiting for you")
        assert await host.read("playback") == state
        loading.set()
        loaded_at.append(time.time())
    await expect(guest.button("Replay")).to_be_visible()
    await until(lambda: host.read("playback"), lambda state: state["ended"])
    starts = await guest.peek("starts")
    for name, loaded in zip(names, loaded_at, strict=True):
        # It is 0, unless this machine is so busy that the word to start came late.
        position, started = starts[media.url(name)]
        assert position <= started - loaded
    assert guest.playback_commands == []


async def test_a_ready_check_and_a_vote_to_skip(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room(media.url("clip.mp4"), media.url("long.webm"))
    await guest.enter(host, "Ann")
    await guest.until_reported()
    await host.button("Ready check").click()
    await host.sees(re.compile("1 of 2 ready. Waiting for .Ann"))
    await guest.button("I'm ready").press("Enter")
    await host.saw("Starting in")
    await guest.until_video(lambda video: not video.paused)

    await guest.button("Vote to skip").click()
    await host.button("Vote to skip 1 of 2").click()
    await guest.until_video(lambda video: video.source.endswith("long.webm"))
    await expect(guest.button("Vote to skip")).to_have_attribute("aria-pressed", "false")


async def test_adding_arranging_importing_and_exporting(cluster, visit, media):
    host = await visit(cluster.a)
    page = host.page
    await host.open_room()
    await host.tab("Playlist")

    async def titles():
        return [item["title"] for item in (await host.read("playlist"))["items"]]

    async def listed(*expected):
        await until(titles, lambda seen: seen == list(expected))
        await expect(page.get_by_role("list", name="Playlist").locator("bdi")).to_have_text(list(expected))

    box = page.get_by_role("tabpanel").get_by_label("Video URL")
    await box.fill("\n".join(media.url(name) for name in "abc"))
    assert await box.evaluate(ACCEPTS_A_WORD)
    await box.press("Enter")
    await listed(*"abc")

    # Without moveBefore, as in WebKit, a dialog in a row that moves would stop being modal.
    await host.peek("delete Element.prototype.moveBefore")
    a, _, c = [item["id"] for item in (await host.read("playlist"))["items"]]
    await host.button("Rename c").click()
    for before, order in (a, "cab"), (None, "abc"):
        await host.command("playlist.move", media=c, before=before)
        await expect(page.locator(".entry-select bdi")).to_have_text(list(order))
        await expect(page.locator("dialog:modal")).to_have_count(1)
    await host.button("Cancel").click()

    await host.button("Move a").press("ArrowDown")
    await page.keyboard.press("ArrowDown")
    await listed(*"bca")
    await expect(host.button("Move a")).to_be_focused()
    await host.button("Move c").drag_to(host.button("Move b"), target_position={"x": 5, "y": 1})
    await listed(*"cba")
    await host.button("Previous").click()
    await expect(page.locator(".entry[aria-current=true] bdi")).to_have_text("b")
    await host.button("Remove b").press("Enter")
    await listed(*"ca")

    async with page.expect_file_chooser() as chooser:
        await host.button("Import an M3U list").click()
    await (await chooser.value).set_files({"name": "a.m3u", "mimeType": "", "buffer": LIST.encode()})
    await host.sees("Everyone in the room will be able to see it")
    await host.sees("is a file on someone's computer")
    assert await titles() == ["c", "a"]
    await host.button("Add anyway").click()
    await listed("c", "a", "Amélie, again", "Private")

    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export as M3U").click()
    saved = await (await download.value).path()
    assert "#EXTINF:-1,Amélie, again\nhttps://films.example/1.mp4\n" in saved.read_text("utf-8")
    await host.button("Clear the playlist").click()
    await host.button("Clear").click()
    await host.sees("The playlist is empty")


async def test_a_report_is_repeated_after_a_passing_refusal_a_new_cue_and_a_reconnect(cluster, visit, media):
    host = await visit(cluster.a)
    [item] = await host.create_room(media.url("clip.mp4"))
    sockets, ready = [], asyncio.Queue()

    def hold_ready_reports(socket):
        server = socket.connect_to_server()
        sockets.append(socket)

        def forward(text):
            frame = json.loads(text)
            if frame["type"] == "player.report" and frame["status"] == "ready":
                ready.put_nowait((frame, server))
            else:
                server.send(text)

        socket.on_message(forward)

    async def next_report():
        return await asyncio.wait_for(ready.get(), PATIENCE)

    await host.page.route_web_socket("**/ws", hold_ready_reports)
    await host.show()
    first, _ = await next_report()
    busy = {"code": "unavailable", "reason": "server.busy", "params": {}, "message": "", "retryable": True}
    sockets[0].send(json.dumps({"type": "error", "id": first["id"], **busy}))
    second, server = await next_report()
    assert second | {"id": first["id"]} == first

    await host.command("playback.seek", media=item, position=2)
    await host.until_video(lambda video: video.position == 2)
    server.send(json.dumps(second))  # Its cue is outdated by now.
    third, _ = await next_report()
    assert third["cue"] == (await host.read("playback"))["cue"] != first["cue"]

    sockets[0].send(json.dumps({"type": "ack", "id": third["id"], "result": {}}))
    await sockets[0].close(code=1001)
    fourth, _ = await next_report()
    assert (len(sockets), fourth["cue"]) == (2, third["cue"])
