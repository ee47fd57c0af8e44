"""Replies, mentions, spoilers, emoji, times, and messages across the picture."""

import re
from itertools import combinations

import pytest
from playwright.async_api import expect

from tests.browser.test_chat import add_lines, history
from tests.browser.test_typing import box
from tests.browser.viewer import until
from tests.support.nodes import sql

# A headless browser has no tab in the background, and no desktop to show a notification on.
BACKGROUND = """
let hidden = sessionStorage.hidden === "true";
Object.defineProperty(document, "hidden", {get: () => hidden});
window.hide = (value) => {
    sessionStorage.hidden = hidden = value;
    document.dispatchEvent(new Event("visibilitychange"));
};
window.notified = [];
window.Notification = class extends Notification {
    constructor(title, options) { super(title, options); notified.push(this); }
    close() { this.closed = true; super.close(); }
};
"""
NOTIFIED = "notified.map((it) => [it.title, it.body, it.closed ?? false])"
# Each message's box at several moments of its way, all on one clock.
# Not the timeline's, which may still be short of the newest message's start.
PATHS = """(layer) => {
    const animations = layer.getAnimations({subtree: true}).filter((it) => it.effect.target !== layer);
    const starts = animations.map((it) => it.startTime), now = performance.now();
    const moments = [0, 1000, 2000, 4000].map((ahead) => animations.flatMap((it, place) => {
        it.currentTime = now + ahead - starts[place];
        return it.playState === "running" ? it.effect.target.getBoundingClientRect().toJSON() : [];
    }));
    animations.forEach((it, place) => it.startTime = starts[place]);
    return moments;
}"""


def row(viewer, text):
    return history(viewer).locator(".message", has=viewer.page.locator(".message-text", has_text=text))


@pytest.mark.full_chromium  # The headless shell refuses notifications.
async def test_replies_mentions_spoilers_and_emoji(cluster, visit):
    host, guest = await visit(cluster.a, permissions=["notifications"]), await visit(cluster.b)
    await host.page.add_init_script(BACKGROUND)
    await host.open_room(name="Ann Lee")
    await expect(host.page.get_by_text("1 of 1 here now")).to_be_attached()
    await guest.enter(host, "דן")
    await expect(history(host).locator(".chat-arrival")).to_have_text("דן arrived")

    await box(host.page).press_sequentially("He dies")
    for _ in "dies":
        await host.page.keyboard.press("Shift+ArrowLeft")
    await host.button("Mark as spoiler").click()
    await host.page.keyboard.press("Enter")
    await expect(row(guest, "He").locator(".role-badge")).to_have_text("Owner")
    await host.button("Notify me of mentions").click()
    await expect(host.button("Notify me of mentions")).to_have_attribute("aria-pressed", "true")
    await host.peek("hide(true)")

    # By keyboard alone: a reply, with an emoji.
    keys = guest.page.keyboard
    await box(guest.page).press("Shift+Tab")
    await keys.press("Enter")
    await expect(guest.page.locator(".composer .quote")).to_have_text("In reply to: Ann Lee He [spoiler]")
    await keys.type("||Really|| ")
    assert not await guest.peek("performance.getEntries().some((it) => it.name.includes('/data-'))")
    for key in ("Tab", "Tab", "Enter"):
        await keys.press(key)
    await expect(guest.page.get_by_role("searchbox", name="Search emoji")).to_be_focused()
    await keys.type("popcorn")
    await expect(guest.button("popcorn")).to_be_visible()
    await keys.press("ArrowDown")
    await keys.press("Enter")
    await expect(box(guest.page)).to_have_value("||Really|| 🍿")
    await keys.press("Enter")
    await expect(host.page).to_have_title("(1) Film club · Matinee")
    assert await host.peek(NOTIFIED) == [["\u2068דן\u2069 mentioned you", "[spoiler] 🍿", False]]
    await expect(row(host, "🍿")).to_have_attribute("data-for-me", "true")
    await expect(row(guest, "🍿").locator(".quote")).to_contain_text("He [spoiler]")
    assert not re.search("dies|Really", await guest.page.content())
    await row(guest, "🍿").locator(".quote").click()
    await expect(row(guest, "He")).to_be_focused()
    await row(guest, "He").get_by_role("button", name="Show spoiler").click()
    await expect(row(guest, "He").locator(".message-text")).to_have_text("He dies")
    await expect(row(guest, "🍿")).not_to_contain_text("dies")

    await host.tab("People")
    await host.settle()  # Until then, coming back would mark the chat as read.
    await host.peek("hide(false)")
    await box(guest.page).press_sequentially("Hi @an")
    await expect(guest.page.get_by_role("option", selected=True)).to_have_accessible_name("Ann Lee")
    await keys.press("Enter")
    await keys.type("<b>hello</b>\n")
    await expect(host.page.get_by_role("tab", name="Chat 2 unread mentions")).to_be_visible()
    await host.tab("Chat")
    await expect(host.page).to_have_title("Film club · Matinee")
    await expect(row(host, "Hi @Ann Lee <b>hello</b>").locator(".mention")).to_have_text("@Ann Lee")
    await host.settle()
    assert await host.peek(NOTIFIED) == [["\u2068דן\u2069 mentioned you", "[spoiler] 🍿", True]]

    # A reload brings no notice of old mentions, and no note of an arrival.
    await host.peek("hide(true)")
    await host.page.goto(host.base)
    await expect(guest.page.get_by_text("1 of 2 here now")).to_be_attached()
    await host.show()
    await expect(guest.page.get_by_text("2 of 2 here now")).to_be_attached()
    await expect(row(host, "hello")).to_be_visible()
    sent = await guest.command("chat.send", text="Again", mentions=[host.user])
    await expect(row(host, "Again")).to_be_visible()
    await expect(host.page).to_have_title("(1) Film club · Matinee")
    await guest.command("chat.delete", message=sent["id"])
    await expect(host.page).to_have_title("Film club · Matinee")
    assert await host.peek(NOTIFIED) == [["\u2068דן\u2069 mentioned you", "Again", True]]
    await expect(history(guest).locator(".chat-arrival")).to_have_count(0)

    async def shown_typing():
        await box(host.page).press("a")
        return await guest.page.locator(".typists").text_content()

    assert await until(shown_typing) == "Ann Lee is typing…"
    await host.command("chat.delete", message=await row(host, "He ").first.get_attribute("data-id"))
    await expect(row(guest, "🍿").locator(".quote")).to_have_text("In reply to: The message was deleted")
    await guest.button("Emoji").click()
    await expect(guest.page.get_by_role("group", name="Recently used")).to_have_text("🍿")


async def test_a_crowd_is_searched_for_a_mention_and_old_messages_are_read_on_request(cluster, visit):
    host = await visit(cluster.a)
    await host.create_room()
    await add_lines(cluster, host, 450)
    await host.command("chat.send", text="About id2", reply_to="id2")
    await host.show()
    # While the room is small, the page reads the original by itself.
    await expect(history(host).locator(".quote")).to_have_text("In reply to: Host line 2")
    await host.command("chat.delete", message="id2")
    await expect(history(host).locator(".quote")).to_have_text("In reply to: The message was deleted")
    await host.page.goto(host.base)
    host.sent.clear()

    # As a coordinated write, or the shared nodes would be kept busy by 4,000 changes from outside.
    await sql(
        cluster.database_url,
        """WITH people AS (
            INSERT INTO users (id, version, name)
            SELECT $1 || n, 1, 'Viewer ' || n FROM generate_series(1, 2000) AS n
            WHERE set_config('consistency.coordinated', 'on', true) = 'on' RETURNING id
        ), seats AS (UPDATE room_access SET member_count = member_count + 2000 WHERE room_id = $1)
        INSERT INTO members (room_id, user_id, status, membership_version, permission_version)
        SELECT $1, id, 'member', 1, 1 FROM people""",
        host.room,
    )
    await host.api("PATCH", "users/me", {"name": "Renamed"})  # So that the list of members is read again.
    for original in ("id1", "id300"):
        await host.command("chat.send", text=f"About {original}", reply_to=original)
    await host.show()

    await box(host.page).press_sequentially("@viewer 999")
    await host.page.get_by_role("option", name="Viewer 999").click()
    await host.page.keyboard.press("Enter")
    await expect(row(host, "@Viewer 999")).to_be_visible()
    assert (await host.read("chat"))["items"][-1]["mentions"] == [f"{host.room}999"]
    assert not [frame for frame in host.sent if "typing" in (frame.get("resource") or frame["type"])]

    await expect(row(host, "About id1").locator(".quote")).to_have_text("In reply to: An earlier message")
    await row(host, "About id1").locator(".quote").click()
    await expect(host.page.get_by_role("dialog", name="Earlier message")).to_contain_text("line 1")
    await host.page.keyboard.press("Escape")
    await row(host, "About id300").locator(".quote").click()
    await expect(row(host, "line 300")).to_be_focused()
    await expect(row(host, "line 300")).to_be_in_viewport()


async def test_times_seek_and_messages_cross_the_picture(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b, reduced_motion="reduce")
    first, second = await host.open_room(media.url("clip.mp4"), media.url("clip.mp4?second"), preset="hosts")
    await guest.enter(host)
    for viewer in (host, guest):
        await viewer.until_video()
    await guest.say("See 0:07, not 9:59:59 or https://a.example/?t=0:05")
    await expect(history(host).locator(".seek-link")).to_have_text(["0:07"])
    await expect(row(guest, "See")).to_be_visible()
    await expect(history(guest).locator(".seek-link")).to_have_count(0)
    await host.button("0:07").click()
    await guest.until_video(lambda video: video.position == 7)
    # The room moves on, and leaves no note of it.
    await host.command("playlist.remove", media=first)
    await expect(history(host).locator(".seek-link")).to_have_count(0)
    await host.show()
    await guest.command("chat.send", text="Now 0:03")
    await expect(history(host).locator(".seek-link")).to_have_text(["0:03"])
    assert (await host.read("playback"))["media"] == second

    await expect(host.page.locator(".danmaku")).to_have_count(0)
    await host.button("Full screen").click()
    await expect(host.page.locator(".player")).to_have_attribute("data-fullscreen", "true")
    for viewer in (host, guest):
        await viewer.button("Show chat across the picture").first.press("Enter")
    moving, still = host.page.locator(".danmaku"), guest.page.locator(".danmaku")

    async def on_both():
        sent = await guest.command("chat.send", text="<i>שלום</i> ||secret||")
        await expect(row(guest, "שלום").last).to_have_attribute("data-id", sent["id"])
        await expect(row(host, "שלום").last).to_have_attribute("data-id", sent["id"])
        shown = [
            await each.locator(f"[data-id='{sent['id']}']").all_text_contents() for each in (moving, still)
        ]
        return sent["id"] if shown == [["Guest <i>שלום</i> [spoiler]"]] * 2 else None

    await host.command("chat.delete", message=(deleted := await until(on_both)))
    await expect(row(host, "שלום").and_(host.page.locator(f"[data-id='{deleted}']"))).to_have_count(0)
    await host.settle()  # To wait for it to go would prove nothing, since it leaves the picture anyway.
    assert await moving.locator(f"[data-id='{deleted}']").count() == 0
    assert "secret" not in await host.page.content()

    async def flooded():
        for length in range(20):
            await guest.command("chat.send", text="wש"[length % 5 == 0] * (1 + length * 37 % 90))
        return [await each.evaluate(PATHS) for each in (moving, still)]

    paths = await until(flooded, lambda both: all(len(moments[1]) > 3 for moments in both))
    for viewer, moments in zip((host, guest), paths, strict=True):
        picture = await viewer.page.locator(".player").bounding_box()
        for boxes in moments:
            assert all(each["bottom"] <= picture["y"] + picture["height"] / 2 + 1 for each in boxes)
            for one, other in combinations(boxes, 2):
                apart = one["right"] <= other["left"] or other["right"] <= one["left"]
                assert apart or abs(one["top"] - other["top"]) > one["height"] - 1
    assert paths[0][1][-1] not in paths[0][0]
    assert all(each in paths[1][0] for each in paths[1][1])
