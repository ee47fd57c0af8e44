"""What the room page gives a desktop player, and what it makes of one."""

import json
import re

from playwright.async_api import expect

from tests.browser.media_host import FILES
from tests.browser.test_uploads import choose, drop
from tests.browser.viewer import until
from tests.support.api import Room

OPEN = "Open in a desktop player"


def value(viewer, label):
    return viewer.page.locator("dl").filter(has_text=label).get_by_role("definition")


def key_rows(viewer):
    return viewer.page.get_by_role("list", name="Your keys").get_by_role("listitem")


async def stored_keys(viewer):
    return (await viewer.api("GET", f"rooms/{viewer.room}/player-keys"))["items"]


async def test_a_member_copies_the_steps_sees_a_key_once_and_revokes_one_at_a_time(cluster, visit):
    host = await visit(cluster.b)
    guest = await visit(cluster.a, permissions=["clipboard-read", "clipboard-write"])
    await host.open_room()
    await guest.enter(host, name="$(touch x); `y`")
    await guest.button(OPEN).click()
    await expect(guest.button("Copy server password")).to_be_disabled()
    assert await stored_keys(guest) == []

    await guest.button("Make a key").dblclick()
    await expect(value(guest, "Server password")).to_have_text(re.compile("^[0-9a-f]{32}$"))
    key = await value(guest, "Server password").inner_text()
    listed = await guest.api("GET", f"rooms/{guest.room}/player-keys")
    assert len(listed["items"]) == 1
    address = f"127.0.0.1:{listed['port']}"
    for label, text in {
        "Server address": address,
        "Server password": key,
        "Default room": guest.room,
        "Command line": f"syncplay -a {address} -r {guest.room} -n viewer --password={key}",
        "Trusted domains": f"127.0.0.1:{cluster.a.port}\n127.0.0.1",
    }.items():
        await guest.button(f"Copy {label.lower()}").click()
        await guest.saw(f"{label} copied")
        assert await guest.page.evaluate("navigator.clipboard.readText()") == text

    later = [(await guest.command("player_key.create"))["id"] for _ in range(2)]
    await guest.page.keyboard.press("Escape")
    await guest.button(OPEN).click()
    await expect(key_rows(guest)).to_have_count(3)
    assert key not in await guest.page.content()
    await key_rows(guest).first.get_by_role("button", name="Revoke").click()
    await expect(key_rows(guest)).to_have_count(2)
    # The second half of a double click, once the next row has moved under the pointer.
    await key_rows(guest).first.get_by_role("button", name="Revoke").hover()
    await guest.page.mouse.down(click_count=2)
    await guest.page.mouse.up(click_count=2)

    # This node has no port.
    await expect(host.button("Copy invite link")).to_be_visible()
    await expect(host.button(OPEN)).to_have_count(0)
    assert [each["id"] for each in await stored_keys(guest)] == later


async def test_a_lost_reply_makes_one_key_and_never_shows_a_revoked_one(cluster, visit):
    host, lost, losing = await visit(cluster.a), [], True

    def relay(socket):
        def forward(payload):
            frame = json.loads(payload)
            if losing and "key" in (frame.get("result") or {}):
                lost.append(frame["result"])
                # What the page makes of silence, without the ten seconds.
                failure = {"code": "unavailable", "message": "No answer", "params": {}, "retryable": True}
                payload = json.dumps({"type": "error", "id": frame["id"], **failure})
            socket.send(payload)

        socket.connect_to_server().on_message(forward)

    async def make_key(*, lose):
        nonlocal losing
        losing = lose
        await host.button("Make a key").press("Enter")
        await host.sees("No answer" if lose else "Copy it now")

    async def reopen_and_revoke():
        await host.page.keyboard.press("Escape")
        await host.button(OPEN).click()
        await key_rows(host).get_by_role("button", name="Revoke").click()
        await expect(key_rows(host)).to_have_count(0)

    await host.page.route_web_socket("**/ws", relay)
    await host.open_room()
    await host.sees("What shall we watch?")
    await host.button(OPEN).click()
    await make_key(lose=True)
    await make_key(lose=False)
    await expect(value(host, "Server password")).to_have_text(lost[0]["key"])
    assert len(await stored_keys(host)) == 1

    await reopen_and_revoke()
    await make_key(lose=True)
    await reopen_and_revoke()
    await make_key(lose=False)
    assert await value(host, "Server password").inner_text() != lost[1]["key"]
    assert len(await stored_keys(host)) == 1


async def test_a_desktop_players_file_and_troubles_reach_the_page(cluster, visit, api):
    host, clip = await visit(cluster.a), FILES / "clip.mp4"
    _, unsized = await host.open_room(f"local:{clip.stat().st_size}:0123abcd", "local:0:0123abcd")
    await choose(host, FILES / "long.webm", button="Choose file")
    await host.sees("Your file differs")
    await choose(host, clip, button="Choose another")
    await expect(host.page.get_by_text("Your file differs")).to_have_count(0)

    await host.command("playlist.rename", media=unsized, title="Film.mp4")
    await host.command("playback.select", media=unsized)
    await host.sees("Film.mp4")
    await host.sees("Choose your copy")
    await drop(host, {"Film.mp4": clip.read_bytes()})
    await host.command("playback.play", media=unsized)
    await host.until_video(lambda video: not video.paused)
    await expect(host.page.get_by_text("Your file differs")).to_have_count(0)

    room, cue = Room(host.room, host.invite, ""), (await host.read("playback"))["cue"]
    ann = await (await api.member(cluster.b, room, "Ann")).connect(room)
    await ann.call("player.report", cue=cue, status="ready", trouble="other_file")

    async def report_own():
        """A later report from the page, as after a stall, replaces it."""
        await host.command("player.report", cue=cue, status="ready", trouble="one_speed", page="desktop")
        return await host.page.get_by_role("region", name="Player").inner_text()

    await until(
        report_own, re.compile("Your desktop player cannot follow.*Ann. is playing a different").search
    )
    playback = await host.read("playback")
    assert (playback["playing"], playback["hold"]) == (True, None)
