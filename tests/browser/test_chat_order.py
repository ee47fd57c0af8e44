"""What a chat shows of the ways to keep order in it."""

import re

from playwright.async_api import expect

from tests.browser.test_chat import history
from tests.browser.test_conversation import row
from tests.browser.test_typing import box, said

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


async def test_a_host_on_a_phone_keeps_order_and_a_guest_loses_no_draft(cluster, visit):
    host, guest = await visit(cluster.a, **PHONE), await visit(cluster.b)
    await host.open_room(settings={"newcomer_approval": True})
    await guest.enter(host)
    page = guest.page
    await guest.sees("Newcomers can write here once a host approves them.")
    await host.command("member.mute", user=guest.user, muted=False)

    await guest.say("Rules: https://a.example/rules ||no spoilers||")
    await row(host, "Rules").tap(position={"x": 10, "y": 10})
    await host.page.get_by_role("button", name="Pin message").tap()
    notice = page.get_by_role("region", name="Pinned notice")
    await expect(notice.get_by_role("link")).to_have_attribute("href", "https://a.example/rules")
    await expect(notice).not_to_contain_text("no spoilers")
    await expect(guest.button("Unpin")).to_have_count(0)
    await guest.button("Collapse notice").click()
    await expect(notice).to_have_text("Rules: https://a.example/rules [spoiler]")
    await host.button("Unpin").tap()
    await expect(notice).to_have_count(0)

    await host.command("chat.filter", words=["turnip"], links=True)
    for text, refusal in (("You turnip", "has a word that is not"), ("https://a.example", "Links are not")):
        await guest.say(text)
        await expect(page.get_by_role("alert")).to_contain_text(refusal)
        await expect(box(page)).to_have_value(text)

    await host.command("chat.slow_mode", seconds=600)
    await expect(page.get_by_role("timer")).to_have_text("Slow mode: one message every 10 minutes.")
    await expect(host.page.get_by_role("timer")).to_have_count(0)
    countdown = re.compile(r"Slow mode: send again in \d+:\d\d\.")
    await guest.say("One")
    await expect(page.get_by_role("timer")).to_have_text(countdown)
    await guest.say("Two")
    await guest.sees("Not sent yet")
    await guest.show()
    await expect(page.get_by_role("timer")).to_have_text(countdown)
    # As on another device, which learns of the wait only from the refusal.
    await guest.peek("localStorage.clear()")
    await guest.show()
    await expect(page.get_by_role("timer")).to_contain_text("one message every")
    await box(page).press("Enter")
    await expect(page.get_by_role("timer")).to_have_text(countdown)
    await expect(box(page)).to_have_value("Two")
    assert (await said(host))[1:] == ["One"]

    await host.command("member.timeout", user=guest.user, seconds=600)
    await guest.sees("A host has given you a timeout.")
    await expect(page.get_by_role("timer")).to_have_text(re.compile(r"You can write in \d+:\d\d\."))
    await expect(page.get_by_role("timer")).not_to_have_text(await page.get_by_role("timer").text_content())
    await host.command("member.mute", user=guest.user, muted=False)
    await host.command("chat.slow_mode", seconds=0)
    await expect(page.get_by_role("timer")).to_have_count(0)
    await box(page).press("Enter")

    await row(host, "Two").tap(position={"x": 10, "y": 10})
    await row(host, "Two").get_by_role("button", name="Moderate Guest").tap()
    await host.button("Ban").tap()
    await host.page.get_by_role("checkbox", name="Delete all their messages").check()
    await host.button("Ban").last.tap()
    await expect(history(host).locator(".message")).to_have_count(0)
    await host.sees("3 messages deleted")
