"""The hosts' form for slow mode, the notice and the filter."""

from playwright.async_api import expect

from tests.browser.test_host_pages import room_of
from tests.support.api import refused


async def test_a_moderator_of_the_chat_sets_its_rules(cluster, visit, api):
    host, helper = await visit(cluster.a), await visit(cluster.b, viewport={"width": 360, "height": 740})
    await host.open_room()
    await helper.enter(host, "Helper")
    room, field = room_of(host), helper.page.get_by_label
    ann = await api.member(cluster.a, room, "Ann")
    await host.command("member.permissions", user=(await helper.read("me"))["user"], grant=["chat.moderate"])

    await helper.button("Room settings").click()
    await field("Pinned notice", exact=True).fill("No spoilers <b>please</b>")
    await field("Slow mode").select_option("3600")
    await field("Blocked words").fill("rosebud, the sled\n\n*\n")
    await field("Block links").check()
    await helper.button("Save").click()
    await expect(helper.page.get_by_role("alert")).to_contain_text("“*” cannot be blocked")
    assert (await host.read("settings"))["notice"] == ""

    await helper.page.reload()
    await helper.button("Room settings").click()
    await expect(field("Block links")).to_be_checked()
    await field("Blocked words").fill("rosebud, the sled\n\n")
    await helper.button("Save").dblclick()
    await helper.saw("Settings saved")
    await expect(field("Blocked words")).to_have_value("rosebud\nthe sled")
    assert (await host.read("settings"))["notice"] == "No spoilers <b>please</b>"
    for text in ("The sled!", "example.org/x"):
        with refused("forbidden", "not allowed"):
            await ann.command(room, "chat.send", text=text)
    await ann.command(room, "chat.send", text="Hello")
    with refused("rate_limited"):
        await ann.command(room, "chat.send", text="Hello")

    await host.command("chat.pin", text="")
    await expect(helper.page.get_by_role("textbox", name="Pinned notice")).to_have_value("")
    await host.button("Room settings").click()
    await host.button("History").click()
    await expect(host.page.get_by_role("list", name="History").locator("> li")).to_contain_text(
        [
            "Host removed the pinned notice",
            "Helper changed slow mode",
            "Helper pinned a notice",
            "links are blocked · blocked words: 2",
        ]
    )
