import asyncio
import time

import pytest
from playwright.async_api import expect

from tests.browser.test_hosting import confirm
from tests.browser.viewer import PATIENCE
from tests.support.api import Room, refused


async def ask_to_join(visitor, host, name, password=None):
    """Opens the host's first link, as someone who has never been on this server."""
    await visitor.page.goto(f"{visitor.base}/r/{host.room}#invite={host.invite}")
    await visitor.page.get_by_role("textbox", name="Your name").fill(name)
    if password:
        await visitor.page.get_by_label("Room password").fill(password)
    await visitor.button("Join").click()


async def is_inside(visitor):
    await expect(visitor.page.get_by_role("textbox", name="Message")).to_be_visible()


async def stop_waiting_during_a_poll(visitor):
    """The page hears "waiting" once more after it has withdrawn."""
    page, polled, withdrawn = visitor.page, asyncio.Event(), asyncio.Event()

    async def hold_back(route):
        response = await route.fetch()
        polled.set()
        await withdrawn.wait()
        await route.fulfill(response=response)

    await visitor.sees("Waiting to be let in")
    await page.route("**/door", hold_back, times=1)
    await asyncio.wait_for(polled.wait(), PATIENCE)
    await visitor.button("Stop waiting").click()
    await visitor.sees("Ask to come back")
    async with page.expect_response("**/door") as outdated:
        withdrawn.set()
    await (await outdated.value).finished()


@pytest.mark.parametrize("password", [None, "rosebud"])
async def test_an_invite_works_in_an_empty_browser(cluster, visit, password):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.create_room(settings={"password": password})
    await ask_to_join(guest, host, "<i>ليلى</i>", password)
    await is_inside(guest)
    await guest.page.reload()
    await guest.tab("People")
    await guest.sees("<i>ليلى</i>")

    await guest.button("Leave the room").click()
    await guest.button("Leave").click()
    await guest.sees("You left this room")


async def test_a_kicked_guest_loses_both_tabs_and_stays_out(cluster, visit):
    host, guest, private = await visit(cluster.a), await visit(cluster.a), await visit(cluster.b)
    await host.open_room()
    await ask_to_join(guest, host, "Eve")
    await is_inside(guest)
    other_tab = await guest.page.context.new_page()
    await other_tab.goto(f"{cluster.b.url}/r/{host.room}")  # Cookies ignore the port.
    await expect(other_tab.get_by_role("textbox", name="Message")).to_be_visible()

    await host.tab("People")
    await host.sees("2 of 2 here now")
    await host.button("Manage Eve").click()
    await host.button("Remove").click()
    await host.page.get_by_role("dialog", name="Remove Eve?").get_by_role("button", name="Remove").click()

    for page in (guest.page, other_tab):
        await expect(page.get_by_text("You were removed from this room")).to_be_visible()
        await page.reload()
        await expect(page.get_by_text("You were removed from this room")).to_be_visible()
    await host.sees("1 of 1 here now")
    await ask_to_join(private, host, "Not Eve")
    await private.sees("Waiting to be let in")

    await host.button("1 waiting").click()
    await host.button("Turn down Not Eve").click()
    await private.sees("You were not let in")
    await guest.button("Ask to come back").click()
    await guest.button("Join").click()
    await stop_waiting_during_a_poll(guest)
    await guest.button("Ask to come back").click()
    await guest.button("Join").click()
    await host.button("1 waiting").click()
    await host.sees("Was removed before")
    await host.button("Let in Eve").click()
    await is_inside(guest)


async def test_the_form_tries_again_by_itself_and_someone_who_left_returns_by_a_link(cluster, visit):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room()
    bare = f"{guest.base}/r/{host.room}"
    general, host.invite = host.invite, (await host.command("invite.create", uses=1))["code"]
    busy = {"type": "error", "code": "unavailable", "reason": "server.busy", "params": {}, "retryable": True}
    attempts, explained = [], asyncio.Event()

    async def refuse_once(route):
        attempts.append(time.monotonic())
        if len(attempts) > 1:
            await explained.wait()
            await route.continue_()
        else:
            await route.fulfill(
                status=503, headers={"Retry-After": "3"}, json=busy | {"message": "Any words"}
            )

    await guest.page.route("**/api/guests", refuse_once)
    await guest.page.route("**/join", lambda route: route.abort(), times=1)
    await ask_to_join(guest, host, "Ada")
    await guest.sees("The server is too busy. Still trying…")
    explained.set()
    await is_inside(guest)
    assert attempts[1] - attempts[0] >= 3
    await guest.page.wait_for_url(bare)

    await guest.tab("People")
    await guest.button("Leave the room").click()
    await guest.button("Leave").click()
    await guest.sees("You left this room")
    await guest.page.goto(f"{bare}#invite={general}")
    await guest.button("Join").click()
    await guest.tab("People")
    await guest.page.wait_for_url(bare)


async def addresses(visitor):
    """The tab's whole history, without visiting it."""
    session = await visitor.page.context.new_cdp_session(visitor.page)
    return [entry["url"] for entry in (await session.send("Page.getNavigationHistory"))["entries"]]


async def test_no_invite_is_in_a_request_line_or_stays_in_an_address(cluster, visit):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    requested = []
    for visitor in (host, guest):
        visitor.page.on("request", lambda request: requested.append(request.url.partition("#")[0]))
        visitor.page.on("websocket", lambda socket: requested.append(socket.url))
    await host.page.goto(host.base)
    await host.page.get_by_role("textbox", name="Your name").fill("Host")
    await host.button("Create room").click()
    await is_inside(host)
    host.room = host.page.url.partition("/r/")[2].partition("#")[0]
    code = (await host.read("invites"))["items"][0]["code"]
    await host.command("settings.update", settings={"approval": True})
    bare = f"{guest.base}/r/{host.room}"

    await guest.page.goto(f"{bare}#invite={code}")
    await guest.sees("You are invited to")
    await guest.page.reload()
    await guest.page.get_by_role("textbox", name="Your name").fill("Ada")
    await guest.button("Join").click()
    await guest.page.wait_for_url(bare)
    await guest.page.reload()
    await guest.button("Stop waiting").click()
    await guest.button("Join").click()
    await host.button("1 waiting").click()
    await host.button("Let in Ada").click()
    await is_inside(guest)
    await guest.page.goto(f"{bare}#invite={code}")
    await guest.page.wait_for_url(bare)

    assert [url for url in [*requested, *await addresses(host), *await addresses(guest)] if code in url] == []


async def test_a_guest_who_signs_out_leaves_no_invite_behind_and_can_be_banned(cluster, visit, api):
    phone = {"viewport": {"width": 375, "height": 667}}
    host, guest = await visit(cluster.a, **phone), await visit(cluster.b, **phone)
    await host.open_room()
    await ask_to_join(guest, host, "Troll")
    await is_inside(guest)
    await guest.button("Account").click()
    await guest.button("Sign out").click()
    await guest.button("Sign out for good").click()
    await guest.sees("This room cannot be opened")
    await guest.page.reload()
    await guest.sees("This room cannot be opened")

    await host.button("Room settings").click()
    await host.button("Removed").click()
    await host.sees("Deleted user")
    await confirm(host, "Ban")
    await expect(host.button("Unban")).to_be_visible()
    assert await (await api.guest(cluster.b)).join(Room(host.room, host.invite, "")) == "waiting"


async def test_a_troll_gains_nothing_by_leaving_in_time_or_by_waiting_in_a_crowd(cluster, visit, api):
    host = await visit(cluster.a)
    await host.open_room()
    room = Room(host.room, host.invite, "")
    troll = await api.member(cluster.b, room, "Troll")
    await troll.command(room, "member.leave")
    await host.button("Room settings").click()
    await host.button("Removed").click()
    await confirm(host, "Ban")
    await expect(host.button("Unban")).to_be_visible()
    with refused("forbidden", "banned"):
        await troll.join(room)

    pest, pupil = await api.guest(cluster.b, "Pest"), await api.guest(cluster.b, "Pupil")
    await pest.join(room)
    await host.command("member.kick", user=pest.id)
    assert [await pest.join(room), await pupil.join(room)] == ["waiting", "waiting"]
    await host.button("Close").click()
    await host.button("2 waiting").click()
    await host.page.get_by_role("button", name="Let in all").click()
    await expect(host.button("Let in Pupil")).to_be_hidden()
    assert [item["name"] for item in (await host.read("waiting"))["items"]] == ["Pest"]
