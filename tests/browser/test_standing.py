"""Whoever is outside a room is told the true reason, and has a way on."""

from functools import partial

from playwright.async_api import expect

from tests.browser.test_joining import ask_to_join, is_inside
from tests.browser.viewer import until
from tests.support.api import Room

ACCOUNT = {"username": "standing-ada", "password": "correct horse"}


async def test_someone_turned_down_is_never_called_removed(cluster, visit):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room(settings={"approval": True})
    await ask_to_join(guest, host, "Ada")
    await host.button("1 waiting").click()
    await host.button("Turn down Ada").click()
    await guest.sees("You were not let in")
    await guest.page.reload()
    await guest.sees("You were not let in")

    await host.button("Room settings").click()
    await host.button("History").click()
    await host.sees("Host turned down Ada")
    await host.button("Removed").click()
    await host.sees("Turned down")
    await guest.button("Ask again").click()
    await guest.button("Join").click()
    await host.sees("Nobody has been removed")
    await host.button("Close").click()
    await host.button("1 waiting").click()
    await host.sees("Was turned down before")

    await host.command("room.delete")
    await guest.sees("This room was deleted")
    await guest.page.reload()
    await guest.sees("This room was deleted")


async def test_someone_removed_can_ask_without_their_link_and_walks_in_once_forgiven(cluster, visit):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room()
    await guest.enter(host, "Eve")
    await is_inside(guest)
    await host.command("member.kick", user=guest.user)
    await guest.button("Ask to come back").click()
    await guest.button("Join").click()
    await guest.button("Stop waiting").click()
    await guest.sees("You were removed from this room")

    await host.button("Room settings").click()
    await host.button("Removed").click()
    await host.button("Forgive").click()
    await host.sees("Forgiven")
    await guest.sees("You may come back")
    await guest.button("Join").click()
    await is_inside(guest)


async def test_someone_forgiven_whose_link_is_gone_is_told_to_get_another(cluster, visit):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.create_room()
    await guest.enter(host)
    await host.command("invite.revoke", invite=(await host.read("invites"))["items"][0]["id"])
    for command in ("member.ban", "member.unban"):
        await host.command(command, user=guest.user)
    await guest.page.reload()
    await guest.sees("You may come back")
    await guest.sees("Ask a host for a new link")


async def test_a_new_owner_is_told_even_if_they_were_away(cluster, visit):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room()
    await guest.enter(host)
    for viewer, role in ((host, "owner"), (guest, "member")):
        await until(partial(viewer.peek, f"Object.values(localStorage).includes('\"{role}\"')"))
    await until(lambda: host.read("presence"), lambda presence: presence["count"] == 2)
    await guest.look_away()
    # The old page may outlive the navigation for a moment, and would take the news.
    await until(lambda: host.read("presence"), lambda presence: presence["count"] == 1)
    await host.command("room.transfer", user=guest.user)
    assert '"member"' in await guest.peek("Object.values(localStorage)")
    await guest.show()
    await guest.saw("The room was handed to you")
    await host.saw("You are now a moderator")
    await guest.command("room.transfer", user=host.user)
    await host.saw("The room was handed to you")


async def test_the_join_form_follows_a_password_that_is_set_or_removed_after_it_opened(cluster, visit):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.create_room()
    await guest.page.goto(f"{guest.base}/r/{host.room}#invite={host.invite}")
    await guest.page.get_by_role("textbox", name="Your name").fill("Ada")
    await host.command("settings.update", settings={"password": "rosebud"})
    await guest.button("Join").click()
    await expect(guest.page.get_by_label("Room password")).to_be_visible()
    await host.command("settings.update", settings={"password": None})
    await guest.button("Join").click()
    await is_inside(guest)


async def test_a_signed_out_member_is_told_to_sign_in(cluster, visit, api):
    member = await visit(cluster.a)
    await member.create_room()
    await member.api("POST", "accounts", ACCOUNT)
    await member.show()
    await is_inside(member)
    elsewhere = await api.anonymous(cluster.b).sign_in("/api/sessions", **ACCOUNT)
    await elsewhere.data(Room(member.room, "", ""), "me")
    await elsewhere.request("DELETE", "/api/sessions")
    await member.sees("You were signed out")
    await expect(member.button("Sign in to open the room")).to_be_visible()

    await member.page.reload()
    await member.button("Sign in to open the room").click()
    await member.page.get_by_label("Username").fill(ACCOUNT["username"])
    await member.page.get_by_label("Password").fill(ACCOUNT["password"])
    await member.page.keyboard.press("Enter")
    await is_inside(member)
