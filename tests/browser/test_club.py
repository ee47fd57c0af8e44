"""Polls, a scheduled start and attendance, as a teacher and a pupil use them."""

import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from playwright.async_api import expect

from tests.browser.viewer import until
from tests.support.nodes import sql

TOOLS = "Polls, schedule and attendance"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
SOUND_OFFER = """[...document.querySelectorAll(".countdown button")]
    .find((it) => it.textContent === "Start with sound")?.getBoundingClientRect().toJSON()"""


def answer(page, text):
    return page.get_by_role("region", name="Poll").get_by_role("button", name=text)


async def test_a_poll_on_a_phone_in_full_screen_and_in_a_second_tab(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b, **PHONE)
    await host.open_room(media.url("clip.mp4"))
    await guest.enter(host)
    await guest.button("Full screen").tap()
    second = await guest.page.context.new_page()
    await second.goto(guest.page.url)

    await host.button(TOOLS).click()
    await host.page.get_by_label("Question").fill("Was it <b>good</b>?")
    await host.button("Add an answer").click()
    await expect(host.page.get_by_label("Answer 3", exact=True)).to_be_focused()
    for number, text in enumerate(["Yes", "No", "In parts"], 1):
        await host.page.get_by_label(f"Answer {number}", exact=True).fill(text)
    await host.page.keyboard.press("Enter")
    await expect(
        guest.page.locator(".player").get_by_role("heading", name="Was it <b>good</b>?")
    ).to_be_visible()
    await guest.sees("Nobody, not even a host, is shown who chose what.")
    await expect(answer(second, "No")).to_be_visible()

    await answer(guest.page, "Yes").tap()
    await expect(answer(host.page, "Yes")).to_have_text("Yes1100%")
    await answer(guest.page, "In parts").tap()
    await expect(answer(second, "In parts")).to_have_attribute("aria-pressed", "true")
    await second.close()
    await guest.page.reload()
    await expect(answer(guest.page, "In parts")).to_have_attribute("aria-pressed", "true")
    await expect(answer(guest.page, "Yes")).to_have_text("Yes00%")

    # With all of a host's buttons and the poll unfolded, the header keeps to one row and the chat shows.
    await host.command("member.role", user=guest.user, role="moderator")
    await host.command("chat.send", text="Vote, please")
    for part in (guest.button(TOOLS), guest.page.get_by_role("textbox", name="Message")):
        await expect(part).to_be_in_viewport(ratio=1)
    await expect(guest.page.get_by_role("log").get_by_text("Vote, please")).to_be_in_viewport(ratio=1)
    assert (await guest.page.locator(".room-header").bounding_box())["height"] < 60

    await guest.button("Hide the poll").tap()
    await expect(guest.button("Show the poll")).to_be_visible()
    await host.button("Close voting").click()
    await expect(answer(guest.page, "In parts")).to_be_disabled()
    await host.button("Remove poll").click()
    await host.page.get_by_role("dialog").get_by_role("button", name="Remove poll").click()
    await expect(answer(guest.page, "In parts")).to_have_count(0)


async def test_a_class_is_told_of_attendance_counts_down_and_starts(cluster, visit, media):
    host = await visit(cluster.a, timezone_id="Europe/Paris")
    guest = await visit(cluster.b, timezone_id="Asia/Tokyo", locale="en-GB", **PHONE)
    _, lesson = await host.open_room(media.url("long.webm"), media.url("clip.mp4"))
    at = (datetime.now(ZoneInfo("Europe/Paris")) + timedelta(days=3)).replace(hour=9, minute=30)
    in_tokyo = f"{at.astimezone(ZoneInfo('Asia/Tokyo')):%H:%M}"

    await host.button(TOOLS).click()
    await host.button("Attendance").click()
    await host.page.get_by_label("Keep attendance").click()
    await host.button("Schedule").click()
    await host.page.get_by_label("Video", exact=True).select_option(lesson)
    await host.page.get_by_label("Start time").fill(f"{at:%Y-%m-%dT%H:%M}")
    await host.button("Schedule the start").click()
    async with host.page.expect_download() as download:
        await host.page.get_by_role("region", name="Scheduled start").get_by_text("Add to calendar").click()
    assert "BEGIN:VEVENT" in Path(await (await download.value).path()).read_text()

    await guest.page.goto(f"{guest.base}/r/{host.room}#invite={host.invite}")
    await guest.sees("Attendance is kept")
    await guest.sees(in_tokyo)
    await guest.page.get_by_label("Your name").fill("=Ann")
    await guest.button("Join").click()
    await expect(guest.page.get_by_role("timer")).to_contain_text("days")
    await guest.sees(in_tokyo)
    await guest.sees("Attendance is kept")

    await host.command("schedule.set", media=lesson, at=round(time.time() + 3600) * 1000)
    await expect(guest.page.get_by_role("timer")).not_to_contain_text("days")

    # Playwright's own calls would count as a click, so this page is only peeked at.
    early = await visit(cluster.a)
    await early.enter(host, "Early")
    offer = await until(lambda: early.peek(SOUND_OFFER))
    assert not await early.peek("navigator.userActivation.hasBeenActive")
    await early.page.mouse.click(offer["x"] + offer["width"] / 2, offer["y"] + offer["height"] / 2)
    await until(lambda: early.peek(SOUND_OFFER), lambda found: not found)

    moved = "UPDATE scheduled_starts SET at = $2 WHERE room_id = $1"
    await sql(cluster.database_url, moved, host.room, round(time.time()) * 1000)
    await host.command("poll.create", question="Ready?", answers=["Yes", "No"])
    await expect(guest.button("Show the poll")).to_be_attached()
    await expect(guest.page.get_by_text("Starting…")).to_be_in_viewport(ratio=1)

    await sql(cluster.database_url, "UPDATE timers SET due = 0 WHERE room_id = $1", host.room)
    for each in (early, guest):
        await each.until_video(lambda video: "clip.mp4" in video.source and not (video.paused or video.muted))
    await expect(guest.page.get_by_role("timer")).to_have_count(0)

    await until(lambda: host.api("GET", f"rooms/{host.room}/attendance"), lambda page: page["count"] == 3)
    await host.button(TOOLS).click()
    await host.button("Attendance").click()
    await expect(host.page.get_by_role("rowheader")).to_have_count(3)
    async with host.page.expect_download() as download:
        await host.page.get_by_text("Download CSV").click()
    text = Path(await (await download.value).path()).read_text()
    assert "First seen (Europe/Paris)" in text
    assert '\n"\'=Ann",' in text
