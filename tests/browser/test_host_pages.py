"""The hosts' dialogs and lists say what is so, keep what was typed, and fit a phone."""

from playwright.async_api import expect

from tests.browser.test_hosting import confirm
from tests.browser.viewer import until
from tests.rooms.scenes import another_invite, make_bot
from tests.support.api import Room


def room_of(host):
    return Room(host.room, host.invite, "")


async def open_section(host, name):
    await host.button("Room settings").click()
    await host.button(name).click()


async def test_confirmations_and_history_name_the_invites_and_bots_that_go(cluster, visit, api):
    host = await visit(cluster.a)
    await host.open_room()
    room, dialog = room_of(host), host.page.get_by_role("dialog").last
    deputy = await api.member(cluster.b, room, "Deputy")
    await host.command("member.role", user=deputy.id, role="moderator")
    await another_invite(deputy, room, label="Cousins")
    await another_invite(await make_bot(deputy, room, "invites.manage"), room, label="Neighbours")
    await host.tab("People")
    await host.button("Manage Deputy").click()

    await host.button("Remove").click()
    for name in ("Usher", "Cousins", "Neighbours"):
        await expect(dialog).to_contain_text(name)
    await host.button("Cancel").click()
    await host.page.get_by_label("Role").select_option("Member")
    await host.button("Save").click()
    await expect(dialog).to_contain_text("Revokes the bot Usher")
    await expect(dialog).not_to_contain_text("Cousins")
    assert len((await host.read("bots"))["items"]) == 1
    await dialog.get_by_role("button", name="Save").dblclick()
    await expect(host.button("Manage Usher")).to_be_hidden()

    await open_section(host, "Invites")
    await host.button("Revoke Cousins").click()
    await host.button("History").click()
    entries = host.page.get_by_role("list", name="History").locator("> li")
    await expect(entries.first).to_contain_text("Host revoked the invite Cousins")
    await expect(entries.nth(1)).to_contain_text("Revoked the bot Usher")
    await expect(entries.nth(1)).to_contain_text("Revoked the invite Neighbours")
    await host.sees("Deputy made the invite Cousins")


async def test_a_new_password_with_remove_ticked_is_not_saved(cluster, visit, api):
    host = await visit(cluster.a)
    await host.open_room(settings={"password": "rosebud"})
    await open_section(host, "Room")
    await host.page.get_by_label("New password").fill("swordfish")
    await host.page.get_by_label("Remove the password").check()
    await host.button("Save").click()
    await expect(host.page.get_by_role("alert")).to_contain_text("not both")
    await expect(host.page.get_by_label("New password")).to_have_value("swordfish")
    assert "swordfish" not in await host.page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert await (await api.guest(cluster.b)).join(room_of(host), password="rosebud") == "member"


async def test_an_invite_shows_as_expired_when_its_time_comes(cluster, visit):
    host = await visit(cluster.a)
    await host.open_room()
    await open_section(host, "Invites")
    await host.command("invite.create", label="Brief", expires_in=2)
    row = host.page.get_by_role("listitem").filter(has_text="Brief")
    await expect(row).to_contain_text("Expired")
    await expect(row.get_by_role("button", name="Copy")).to_be_disabled()


async def test_settings_keep_edits_across_sections_a_reload_and_another_hosts_change(cluster, visit):
    host = await visit(cluster.a)
    await host.open_room()
    field = host.page.get_by_label
    typed = {"Room": "Room name", "Invites": "Who it is for", "Bots": "Bot's name"}
    await open_section(host, "Roles")
    await field("Viewer: Add videos").check()
    for section, label in typed.items():
        await host.button(section).click()
        await field(label).fill("Mine")
    await host.page.keyboard.press("Escape")
    await host.page.reload()
    await open_section(host, "Room")
    theirs = {"name": "Theirs", "max_members": 7, "role_permissions": {"viewer": ["chat.read"]}}
    await host.command("settings.update", settings=theirs)
    await expect(field("Seats")).to_have_value("7")

    for section, label in typed.items():
        await host.button(section).click()
        await expect(field(label)).to_have_value("Mine")
    await host.button("Roles").click()
    await host.sees("Not saved yet")
    await host.button("Save").click()
    saved = await until(lambda: host.read("settings"), lambda now: len(now["role_permissions"]["viewer"]) > 1)
    assert (saved["name"], saved["role_permissions"]["viewer"]) == ("Theirs", ["chat.read", "playlist.add"])
    await host.button("Room").click()
    await host.button("Discard").click()
    await expect(field("Room name")).to_have_value("Theirs")


async def test_a_persons_dialog_keeps_edits_through_mute_and_closing(cluster, visit, api):
    host = await visit(cluster.a)
    await host.open_room()
    guest, field = await api.member(cluster.b, room_of(host)), host.page.get_by_label
    await host.tab("People")
    await host.button("Manage Guest").click()
    await field("Delete messages").check()
    await confirm(host, "Mute")
    await expect(host.button("End timeout")).to_be_visible()
    await host.page.keyboard.press("Escape")
    await host.button("Manage Guest").click()
    await host.command("member.role", user=guest.id, role="viewer")
    await expect(field("Role")).to_have_value("viewer")
    await host.button("Save").click()

    me = await until(lambda: guest.data(room_of(host), "me"), lambda me: "chat.moderate" in me["permissions"])
    assert (me["role"], "chat.send" in me["permissions"]) == ("viewer", False)


_CUT_OR_SQUEEZED = """(list) => [...list.querySelectorAll("li")].filter((row) => {
    const name = row.querySelector("bdi").parentElement;
    return name.scrollWidth > name.clientWidth || name.clientWidth < 130 || row.scrollWidth > row.clientWidth;
}).map((row) => row.textContent)"""


async def test_names_are_whole_on_a_phone(cluster, visit, api):
    host = await visit(cluster.a)
    await host.open_room()
    room, name = room_of(host), "Maximiliane Featherstonehaugh-Cholmondeley"
    await api.member(cluster.b, room, name)
    removed = await api.member(cluster.b, room, name)
    await host.command("member.kick", user=removed.id)
    await (await api.guest(cluster.b, name)).join(room)
    await host.command("bot.create", name=name, permissions=[])
    await host.command("invite.create", label=name)

    async def check(label):
        rows = host.page.get_by_role("list", name=label, exact=True)
        await expect(rows).to_contain_text(name)
        for width, height in ((320, 568), (360, 740), (390, 844), (667, 375)):
            await host.page.set_viewport_size({"width": width, "height": height})
            assert await rows.evaluate(_CUT_OR_SQUEEZED) == [], (label, width)

    await host.tab("People")
    await check("Members")
    await host.button("1 waiting").click()
    await check("Waiting")
    await host.button("Close").click()
    await host.button("Room settings").click()
    for section, label in (("Invites", "Invites"), ("Removed", "Removed people"), ("Bots", "Bots")):
        await host.button(section).click()
        await check(label)


async def test_a_phones_header_stays_on_one_row_while_someone_waits(cluster, visit, api):
    host = await visit(cluster.a, viewport={"width": 360, "height": 740}, has_touch=True)
    await host.open_room()
    header = host.page.locator(".room-header")
    await expect(host.button("Room settings")).to_be_visible()
    before = await header.bounding_box()
    await host.command("newcomers.configure", approval=True)
    await api.member(cluster.b, room_of(host), "Newcomer")
    await expect(host.button("1 waiting")).to_be_visible()
    assert await header.bounding_box() == before
