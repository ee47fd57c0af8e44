"""An action happens once, and when it was asked for."""

import pytest
from playwright.async_api import expect

from tests.support.proxy import Proxy

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
# Taps take their time from the test, so that a busy machine cannot make one late.
SET_TIME = """Object.defineProperty(PointerEvent.prototype, "timeStamp", {
    get() { return this.time ??= window.now ?? 0 },
})"""


async def centre(button):
    await button.hover()
    box = await button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


async def double_click(button, between=None):
    """Waits for `between` after the first click, so that the page has changed under the pointer."""
    mouse = button.page.mouse
    await button.hover()
    for count in (1, 2):
        await mouse.down(click_count=count)
        await mouse.up(click_count=count)
        if count == 1 and between:
            await between()


async def fill_playlist(host, media):
    await host.create_room()
    for title in "ABCD":
        await host.command("playlist.add", url=media.url(f"clip.mp4?{title}"), title=title)
    await host.show()
    await host.tab("Playlist")


async def sent_after_a_message(viewer, type_):
    """The frames of one type. Commands keep their order, so none is still to come."""
    await viewer.tab("Chat")
    await viewer.page.get_by_role("textbox", name="Message").fill("Done")
    await viewer.page.keyboard.press("Control+Enter")
    await expect(viewer.page.locator(".message-text")).to_have_text("Done")
    return [frame for frame in viewer.sent if frame["type"] == type_]


async def test_a_double_click_acts_once_except_where_it_is_meant(cluster, visit, media):
    host = await visit(cluster.a)
    await fill_playlist(host, media)

    await double_click(host.button("Remove B"), expect(host.button("Remove B")).to_be_hidden)
    assert len(await sent_after_a_message(host, "playlist.remove")) == 1
    assert await host.titles() == ["A", "C", "D"]

    await host.button("React").click()
    await double_click(host.button("Laugh"))
    await host.saw("Host: Laugh", times=2)
    await host.page.keyboard.press("Escape")

    await host.until_video()
    controls = host.page.locator(".controls")
    play, pause = (controls.get_by_role("button", name=name, exact=True) for name in ("Play", "Pause"))
    await double_click(play, expect(pause).to_be_visible)
    await expect(play).to_be_visible()
    assert host.playback_commands == ["playback.play", "playback.pause"]

    await host.page.locator("video").dblclick(position={"x": 60, "y": 120})
    await expect(host.button("Show chat")).to_be_visible()


async def test_a_double_click_neither_undoes_a_ban_nor_passes_a_question(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.a)
    [item] = await host.open_room(media.url("clip.mp4"))
    await guest.enter(host)
    await host.command("member.kick", user=guest.user)
    track = b"1\n00:00:01,000 --> 00:00:02,000\nHello\n"
    await host.api("POST", f"rooms/{host.room}/media/{item}/subtitles?label=English", track)

    await host.button("Subtitles").click()
    await host.button("Add or remove…").click()
    really = host.button("Really remove English")
    await double_click(host.button("Remove English"), expect(really).to_be_visible)
    await host.button("Close").click()

    await host.button("Room settings").click()
    await host.page.get_by_text("Removed", exact=True).click()
    ban = host.page.get_by_role("dialog").get_by_role("button", name="Ban").filter(has_text="Ban").last
    await double_click(ban, expect(host.page.get_by_role("dialog", name="Ban Guest?")).to_be_visible)
    await double_click(ban, expect(host.page.get_by_role("button", name="Unban")).to_be_visible)
    await host.button("Close").click()
    assert await sent_after_a_message(host, "subtitles.remove") == []
    assert [frame["type"] for frame in host.sent if frame["type"].startswith("member.")] == ["member.ban"]


async def test_a_double_tap_removes_one_row_and_a_later_tap_the_next(cluster, visit, media):
    host = await visit(cluster.a, **PHONE)
    await host.page.add_init_script(SET_TIME)
    await fill_playlist(host, media)
    place = await centre(host.button("Remove B"))

    await host.page.touchscreen.tap(*place)
    await expect(host.button("Remove B")).to_be_hidden()
    await host.page.touchscreen.tap(*place)
    await host.peek("now = 1000")
    await host.page.touchscreen.tap(*place)
    assert len(await sent_after_a_message(host, "playlist.remove")) == 2
    assert await host.titles() == ["A", "D"]


async def test_a_click_on_a_dead_link_is_refused_and_never_runs(cluster, visit, media):
    async with Proxy(cluster.a.port) as network:
        host = await visit(f"http://127.0.0.1:{network.port}")
        await fill_playlist(host, media)
        refusal = host.page.get_by_role("alert").filter(has_text="did not answer")
        await expect(host.button("Remove B")).to_be_visible()

        # The page cannot tell yet that this link is dead, and what it sends arrives later.
        network.black_hole()
        await host.button("Remove B").click()
        await expect(refusal).to_be_visible()
        network.heal()
        [late] = [frame for frame in host.sent if frame["type"] == "playlist.remove"]
        with pytest.raises(AssertionError, match="too long to reach"):
            await host.api("POST", f"rooms/{host.room}/commands", late)

        network.refuse()
        network.cut()
        await host.sees("Offline")
        await host.button("Remove C").click()
        network.heal()
        await host.peek('dispatchEvent(new Event("online"))')
        assert await sent_after_a_message(host, "playlist.remove") == [late]
        assert await host.titles() == ["A", "B", "C", "D"]
