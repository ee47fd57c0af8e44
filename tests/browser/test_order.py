"""A moderator faces a troll: a timeout, a wait for newcomers, and a ban that leaves the door open."""

from playwright.async_api import expect

from tests.browser.viewer import until
from tests.support.api import Room


async def test_a_moderator_keeps_order(cluster, visit, api):
    host, deputy = await visit(cluster.a), await visit(cluster.b)
    await host.create_room(settings={"join_policy": "open"})
    room, page = Room(host.room, host.invite, ""), deputy.page
    troll = await api.member(cluster.a, room, "Troll")
    await troll.command(room, "chat.send", text="Buy now")
    await deputy.enter(host, "Deputy")
    await host.command("member.role", user=deputy.user, role="moderator")
    await deputy.tab("People")
    dialog = page.get_by_role("dialog").last
    rows = page.get_by_role("list", name="Members").get_by_role("listitem")
    await expect(rows.locator(".role-badge")).to_have_text(["Owner", "Moderator"])

    await deputy.button("Manage Troll").click()
    await deputy.button("Mute").click()
    await page.get_by_label("For how long").select_option("1 hour")
    await page.get_by_label("Newcomers may write").select_option("When a host lets them")
    await dialog.get_by_role("button", name="Mute").dblclick()
    await expect(rows.nth(1)).to_contain_text("timed out until")
    await expect(dialog).to_be_hidden()

    pupil, _ = [await api.member(cluster.a, room, name) for name in ("Pupil", "Stranger")]
    await deputy.button("2 waiting").click()
    await deputy.button("Let write: Pupil").click()
    await expect(deputy.button("Let write: Pupil")).to_be_hidden()
    await pupil.command(room, "chat.send", text="Hello")
    await page.keyboard.press("Escape")
    await deputy.button("Room settings").click()
    await deputy.button("Muted").click()
    await deputy.button("End timeout").click()
    await page.get_by_label("Newcomers may write").select_option("At once")
    await deputy.button("Save").click()
    await deputy.sees("Nobody is muted, or waiting to write.")
    await deputy.button("Close").click()

    await deputy.button("Manage Troll").click()
    await troll.command(room, "member.leave")
    await deputy.sees("They have left the room.")
    await expect(page.get_by_label("Role")).to_be_hidden()
    await deputy.button("Ban").click()
    await expect(dialog).to_contain_text("Turns on approval for the whole room.")
    await page.get_by_label("Guard the ways in").uncheck()
    await expect(dialog).to_contain_text("No invite, bot or setting changes.")
    await page.get_by_label("Delete all their messages").check()
    await dialog.get_by_role("button", name="Ban").click()
    await until(lambda: host.read("chat"), lambda chat: "Buy now" not in str(chat))
    await api.member(cluster.a, room)

    await deputy.button("Room settings").click()
    await deputy.button("History").click()
    history = page.get_by_role("list", name="History")
    for words in (
        "Deputy banned Troll",
        "the ways in were left as they were",
        "their messages were deleted",
        "Deputy ended the wait to write for Pupil",
        "newcomers need approval to write",
        "Deputy timed out Troll",
        "1 hour",
    ):
        await expect(history).to_contain_text(words)
