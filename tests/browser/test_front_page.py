"""The front page and the account dialogs recover by themselves, and say what is at stake."""

import pytest
from playwright.async_api import expect

from tests.accounts.people import administrator
from tests.browser.test_accounts import choose, sign_in
from tests.rooms.test_listings import put_on
from tests.rooms.test_seats import an_hour_passes, is_turned_away
from tests.support.waiting import until


async def test_the_front_page_recovers_from_failed_first_requests(cluster, visit):
    host = await visit(cluster.a)
    await host.create_room()
    for path in ("**/api/sessions/current", "**/api/users/me/rooms"):
        await host.page.route(path, lambda route: route.abort(), times=1)
    await host.page.goto(host.base)
    await expect(host.page.get_by_role("link", name="Film club")).to_be_visible()
    await expect(host.button("Account")).to_be_visible()


async def test_a_namesake_gives_up_a_seat_and_comes_back_from_the_front_page(api, cluster, visit):
    host, room = await api.host(cluster.a, join_policy="open", max_members=2)
    twin = await visit(cluster.a)
    await twin.page.clock.install()
    await twin.page.goto(f"{twin.base}/r/{room.id}")
    await twin.page.get_by_label("Your name").fill("Host")
    await twin.button("Join").click()
    await twin.saw("Host (2)")
    await twin.tab("People")
    await twin.sees("Someone had a name like yours here first")

    socket = await host.connect(room, "presence")
    await socket.state("presence", lambda data: data["count"] == 2)
    await twin.page.goto(twin.base)
    link = twin.page.get_by_role("region", name="My rooms").get_by_role("link")
    await expect(link).to_contain_text("watching")
    await socket.state("presence", lambda data: data["count"] == 1)
    await put_on(host, room)
    await twin.page.clock.fast_forward(10_000)
    await expect(link).to_contain_text("The Lighthouse")
    await expect(link).to_contain_text("1 watching")

    newcomer = await api.guest(cluster.a)

    async def takes_the_seat():  # The node may write the page's last requests late.
        await an_hour_passes(cluster.database_url, room)
        return not await is_turned_away(newcomer, room)

    await until(takes_the_seat)
    await newcomer.command(room, "member.leave")
    await twin.page.clock.fast_forward(10_000)
    await expect(link).to_contain_text("join again")
    await link.click()
    await twin.sees("your seat went to a newcomer")
    await twin.button("Join").click()
    await twin.tab("People")
    await twin.sees("2 of 2 here now")


@pytest.mark.parametrize("action", ["create", "rename"])
async def test_the_front_page_notices_that_its_login_has_ended(cluster, visit, action):
    host = await visit(cluster.a)
    await host.create_room()
    await host.page.goto(host.base)
    await host.sees("Film club")
    await host.page.get_by_label("Room name").fill("Sequel")
    await host.page.route("**/api/users/me/rooms", lambda _: None)  # Or its refreshing might notice first.
    await host.page.context.clear_cookies()
    if action == "create":
        await host.button("Create room").click()
        await host.sees("You were signed out")
    else:
        await choose(host, "Change name")
        await host.button("Save").click()
        await host.sees("Sign in again")
        await host.button("Cancel").click()
    await expect(host.button("Sign in")).to_be_visible()
    await expect(host.page.get_by_role("region", name="My rooms")).to_be_hidden()
    await expect(host.page.get_by_label("Room name")).to_have_value("Sequel")


async def test_leaving_a_guests_rooms_behind_comes_with_a_warning(cluster, visit):
    guest = await visit(cluster.a)
    await guest.create_room()
    await guest.page.goto(guest.base)
    await choose(guest, "Sign in")
    await guest.page.get_by_label("Bring the rooms").uncheck()
    warning = guest.page.get_by_role("dialog").get_by_role("alert")
    await expect(warning).to_contain_text("for good")
    await expect(warning).to_contain_text("Film club")


async def test_an_administrator_tells_apart_two_users_with_one_name(api, start_node, visit):
    node = await start_node()
    await administrator(api, node)
    sams = {room: await api.guest(node, "Sam") for room in ("Westerns", "Musicals")}
    for room, sam in sams.items():
        await sam.create_room(room)
    admin = await visit(node, viewport={"width": 320, "height": 640})
    await admin.page.goto(admin.base)
    await sign_in(admin, "root")
    await choose(admin, "Administration")
    row = admin.page.get_by_role("list", name="Users").get_by_role("listitem").filter(has_text="Musicals")
    tag = f"Sam #{sams['Musicals'].id[:6]}"
    await expect(row).to_contain_text(tag)
    await admin.page.get_by_label("Search").fill(tag.removeprefix("Sam "))
    await expect(admin.page.get_by_role("list", name="Users").get_by_role("listitem")).to_have_count(1)
    await row.get_by_role("button", name="Ban").click()
    await expect(admin.page.get_by_role("dialog", name="Ban from this server?")).to_contain_text(tag)
