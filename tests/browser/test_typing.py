"""What is typed into the chat goes there, stays there until it is sent, and can be read."""

import json

import pytest
from playwright.async_api import expect

from tests.browser.viewer import until
from tests.support.proxy import Proxy

LONG_NAME = "Alexandra Featherstonehaugh-Cholmondeley"
IS_CUT = "(text) => text.scrollWidth > text.clientWidth + 1 || text.scrollHeight > text.clientHeight + 1"


def box(within):
    return within.get_by_role("textbox", name="Message")


async def said(viewer):
    page = await viewer.api("GET", f"rooms/{viewer.room}/chat/history?before=1000000")
    return [entry["data"]["text"] for entry in page["items"] if entry["data"]["kind"] == "message"]


async def test_waiting_messages_show_survive_a_reload_and_arrive_once(cluster, visit):
    async with Proxy(cluster.a.port) as network:
        host = await visit(f"http://127.0.0.1:{network.port}")
        losing_acks, lost = True, []

        def relay(socket):
            def to_page(payload):
                frame = json.loads(payload)
                if losing_acks and frame["type"] == "ack" and "id" in (frame.get("result") or {}):
                    lost.append(frame)
                else:
                    socket.send(payload)

            socket.connect_to_server().on_message(to_page)

        await host.page.route_web_socket("**/ws", relay)
        await host.open_room()
        await host.say("Arrived unanswered")
        await host.sees("Sending…")
        await until(lambda: said(host))
        network.refuse()
        network.cut()
        await host.say("Written offline")
        await box(host.page).fill("Half a thou")
        waiting = host.page.locator(".unsent")
        await expect(waiting).to_have_text(
            [f"{text}Will be sent when you reconnect" for text in ("Arrived unanswered", "Written offline")]
        )

        await host.look_away()
        losing_acks = False
        network.heal()
        await host.show()
        await expect(host.page.locator(".message-text").last).to_have_text("Written offline")
        await expect(waiting).to_have_count(0)
        await expect(box(host.page)).to_have_value("Half a thou")
        assert lost
        assert await said(host) == ["Arrived unanswered", "Written offline"]


async def test_a_refused_message_can_be_tried_again_edited_or_discarded(cluster, visit):
    async with Proxy(cluster.a.port) as network:
        host, guest = await visit(cluster.a), await visit(f"http://127.0.0.1:{network.port}")
        await host.create_room()
        await guest.enter(host)
        await expect(box(guest.page)).to_be_visible()
        network.refuse()
        network.cut()
        for text in ("One", "Two", "Three"):
            await guest.say(text)
        await host.command("member.mute", user=guest.user)
        network.heal()
        await guest.page.reload()
        await expect(guest.page.get_by_role("alert").filter(has_text="Not sent")).to_have_count(3)

        await host.command("member.mute", user=guest.user, muted=False)
        await guest.button("Discard").last.click()
        await expect(guest.page.get_by_text("Three")).to_have_count(0)
        await guest.button("Undo").click()
        await expect(guest.button("Undo")).to_have_count(0)
        await guest.button("Edit").last.click()
        await expect(box(guest.page)).to_have_value("Three")
        await expect(box(guest.page)).to_be_focused()
        await guest.button("Try again").first.click()
        assert await until(lambda: said(host)) == ["One"]
        await expect(guest.page.locator(".unsent-text")).to_have_text(["Two"])


async def test_a_message_takes_several_lines(cluster, visit):
    host = await visit(cluster.a)
    await host.open_room()
    page = host.page
    await box(page).press_sequentially("  one")
    await page.keyboard.press("Shift+Enter")
    await page.keyboard.type("two")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        await box(page).dispatch_event("keydown", {"key": "Enter", **composing})
    await expect(box(page)).to_have_value("  one\ntwo")
    assert not await box(page).evaluate(IS_CUT)
    await page.keyboard.press("Enter")
    assert await page.locator(".message-text").inner_text() == "  one\ntwo"

    await page.keyboard.insert_text("line\n" * 100)
    assert (await box(page).bounding_box())["height"] < 150
    await page.keyboard.press("Enter")
    long = page.locator(".message-text").nth(1)
    assert (await long.bounding_box())["height"] < 150
    await host.button("Show all").click()
    await expect(host.button("Show less")).to_be_attached()
    assert not await long.evaluate(IS_CUT)

    await host.say("😀" * 4001)
    await host.sees("This is 1 character too long.")
    await page.keyboard.press("Backspace")
    await page.keyboard.press("Enter")
    await expect(page.locator(".message-text").nth(2)).to_have_text("😀" * 4000)


async def test_typing_in_full_screen_goes_to_the_chat_and_is_kept(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.a)
    await host.create_room(media.url("clip.mp4"))
    await guest.enter(host)
    await guest.until_video()
    page, player = guest.page, guest.page.get_by_role("region", name="Player")
    await guest.button("Full screen").click()
    await guest.button("Show chat").click()
    await page.keyboard.type("look, ")
    for elsewhere in (player.get_by_role("log"), player.locator("video")):
        await elsewhere.click(position={"x": 20, "y": 100})
        await page.keyboard.type("j k ")
    draft = "look, j k j k "
    await expect(box(player)).to_have_value(draft)
    await guest.button("Hide chat").click()
    await guest.button("Show chat").click()
    await expect(box(player)).to_have_value(draft)

    await host.command("member.mute", user=guest.user)
    await expect(box(player)).to_have_count(0)
    for key in ("l", "Space", "ArrowRight"):
        await page.keyboard.press(key)
    await host.command("member.mute", user=guest.user, muted=False)
    await guest.peek("document.exitFullscreen()")
    await guest.tab("People")
    await guest.tab("Chat")
    await expect(box(page.get_by_role("complementary"))).to_have_value(draft)
    assert guest.playback_commands == []


@pytest.mark.parametrize(
    ("width", "height", "above_keyboard"),
    [(320, 568, 270), (360, 740, 380), (390, 844, 480), (568, 320, 150)],
)
async def test_a_phone_shows_names_and_with_its_keyboard_up_messages(
    cluster, visit, media, width, height, above_keyboard
):
    host = await visit(cluster.a, viewport={"width": width, "height": height}, has_touch=True, is_mobile=True)
    page = host.page
    # As on an iPhone. A real full screen could not be resized.
    await page.add_init_script("Object.defineProperty(document, 'fullscreenEnabled', {value: false})")
    await host.create_room(name=LONG_NAME)
    await host.command("playlist.add", url=media.url("clip.mp4"), title="The Grand Budapest Hotel")
    await host.command("settings.update", settings={"name": "Friday night film club"})
    await host.command("chat.send", text="First")
    await host.show()
    await host.sees("First")
    await host.until_video()
    for name in (".room-name", ".now-playing h2", ".message-heading bdi"):
        assert not await page.locator(name).evaluate(IS_CUT), name

    async def write_in(chat, reply):
        await box(chat).tap()
        await page.set_viewport_size({"width": width, "height": above_keyboard})
        await page.keyboard.type("Two\nlines")
        await chat.get_by_role("button", name="Send").tap()
        await expect(box(chat)).to_be_focused()
        await until(lambda: said(host), lambda texts: texts[-1] == "Two\nlines")
        await host.command("chat.send", text=reply)
        await expect(chat.locator(".message-text").last).to_have_text(reply)
        for latest in (-1, -2):
            await expect(chat.locator(".message-text").nth(latest)).to_be_in_viewport(ratio=0.9)
        await page.set_viewport_size({"width": width, "height": height})

    await write_in(page.get_by_role("complementary"), "beside")
    await host.button("Full screen").press("Enter")
    await host.button("Show chat").tap()
    await write_in(page.get_by_role("region", name="Chat"), "over")


async def test_a_crowded_header_fits_the_narrowest_phone(cluster, visit):
    host = await visit(cluster.a, viewport={"width": 320, "height": 568}, has_touch=True, is_mobile=True)
    guest = await visit(cluster.a)
    await host.open_room()
    invite = await host.command("invite.create", approval=True)
    await guest.api("POST", "guests", {"name": "Guest"})
    await guest.api("POST", f"rooms/{host.room}/join", {"invite": invite["code"]})
    for name in ("1 waiting", "Account"):
        await expect(host.button(name)).to_be_in_viewport(ratio=1)
    assert not await host.page.locator(".room-name").evaluate(IS_CUT)
