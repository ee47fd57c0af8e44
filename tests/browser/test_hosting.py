import asyncio

from playwright.async_api import expect

from tests.browser.viewer import until
from tests.support.api import Room


async def confirm(viewer, action):
    await viewer.button(action).click()
    await viewer.page.get_by_role("dialog").last.get_by_role("button", name=action, exact=True).click()


async def mute(viewer):
    await viewer.button("Mute").click()
    await viewer.page.get_by_label("For how long").select_option("Until a host unmutes them")
    await viewer.page.get_by_role("dialog").last.get_by_role("button", name="Mute", exact=True).click()


async def test_rank_changes_the_buttons_and_a_raced_click_is_refused(cluster, visit, api):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room()
    await api.member(cluster.a, Room(host.room, host.invite, ""), "Bystander")
    demoted = asyncio.Event()

    def delay_muting(socket):
        server = socket.connect_to_server()

        async def forward(frame):
            if "member.mute" in frame:
                await demoted.wait()
            server.send(frame)

        socket.on_message(forward)

    await guest.page.route_web_socket("**/ws", delay_muting)
    await guest.enter(host)
    await guest.tab("People")
    await guest.sees("Bystander")
    await expect(guest.button("Manage Bystander")).to_be_hidden()

    await host.tab("People")
    await host.button("Manage Guest").click()
    await host.page.get_by_label("Role").select_option("Moderator")
    await host.page.get_by_label("Manage invites").uncheck()
    await host.button("Save").click()
    await guest.button("Manage Bystander").click()
    await expect(guest.button("Copy invite link")).to_be_hidden()

    await mute(guest)
    await host.command("member.role", user=guest.user, role="viewer")
    demoted.set()

    await guest.sees("This needs the permission “Manage people”")
    for name in ("Mute", "Manage Bystander", "Room settings"):
        await expect(guest.button(name)).to_be_hidden()
    assert not any(member["muted"] for member in (await host.read("members"))["items"])

    await host.command("member.permissions", user=guest.user, revoke=["playlist.read", "members.read"])
    await expect(guest.page.get_by_role("tab")).to_have_text(["Chat"])
    await expect(guest.page.locator(".room-header").get_by_role("button")).to_have_count(2)
    for name in ("Leave the room", "Account"):
        await expect(guest.button(name)).to_be_visible()
    await expect(guest.page.get_by_role("textbox")).to_have_accessible_name("Message")

    await host.button("Manage Guest").click()
    await confirm(host, "Make owner")
    await guest.button("Room settings").click()
    await confirm(guest, "Delete room")
    await host.sees("This room was deleted")


async def test_a_host_runs_the_room_from_its_settings(cluster, visit, api):
    host = await visit(cluster.a, permissions=["clipboard-read", "clipboard-write"])
    page = host.page
    await host.open_room()
    room = Room(host.room, host.invite, "")
    pest = await api.member(cluster.b, room, "Pest")
    await host.command("member.ban", user=pest.id)

    async def copied():
        """The code in the link on the clipboard, which is then emptied."""
        link = await until(lambda: page.evaluate("navigator.clipboard.readText()"))
        await page.evaluate("navigator.clipboard.writeText('')")
        return link.partition("#invite=")[2]

    await page.evaluate("navigator.clipboard.writeText('')")
    await host.button("Room settings").click()
    await host.button("Invites").click()
    await page.get_by_label("Who it is for").fill("Ada")
    await page.get_by_label("How many people").fill("1")
    await host.button("Make and copy link").click()
    personal = await copied()
    await host.button("Close").click()
    await host.button("Copy invite link").click()
    general = await copied()
    await host.button("Close").click()
    assert general not in (personal, host.invite)
    for _ in range(2):
        await api.member(cluster.b, Room(room.id, general, ""))

    await host.button("Room settings").click()
    await page.get_by_label("Who can join").select_option("open")
    await page.get_by_label("Seats").fill("30")
    await page.get_by_label("Password").fill("rosebud")
    await page.get_by_label("List on the front page").check()
    await host.button("Save").click()
    await expect(page.get_by_label("Remove the password")).to_be_visible()
    approval = page.get_by_label("A host must approve each newcomer")
    await expect(approval).to_be_checked()  # The pest knows the room's address.
    await approval.uncheck()
    await host.button("Save").click()
    await until(lambda: host.read("settings"), lambda now: not now["approval"])
    await host.button("Roles").click()
    await page.get_by_label("Newcomers join as").select_option("viewer")
    await page.get_by_label("Viewer: Add videos").check()
    await host.button("Save").click()
    settings = await until(lambda: host.read("settings"), lambda now: now["newcomer_role"] == "viewer")
    assert (settings["join_policy"], settings["max_members"], settings["listed"]) == ("open", 30, True)
    assert "playlist.add" in settings["role_permissions"]["viewer"]

    await host.button("Invites").click()
    await host.button("Drop approval").click()
    await expect(host.button("Drop approval")).to_be_hidden()
    await host.button("Revoke Ada").click()
    await expect(host.button("Revoke Ada")).to_be_hidden()
    await host.button("Removed").click()
    await host.button("Unban").click()
    await host.sees("Nobody has been removed")
    assert await pest.join(room, password="rosebud") == "member"

    await host.button("Bots").click()
    await page.get_by_label("Bot's name").fill("Usher")
    await page.get_by_label("Read the chat").check()
    await host.button("Make bot").click()
    token = await page.get_by_label("Bot token").input_value()
    me = await pest.request("GET", f"/api/rooms/{room.id}/me", headers={"Authorization": f"Bearer {token}"})
    assert me["data"]["permissions"] == ["chat.read"]
    await page.keyboard.press("Escape")
    await confirm(host, "Revoke")
    await expect(host.button("Revoke")).to_be_hidden()
    await host.button("History").click()
    await host.sees("Host revoked the bot Usher")
    await host.sees("Host banned Pest")


async def test_a_host_finds_someone_past_the_first_hundred(cluster, visit, api):
    host = await visit(cluster.a)
    await host.create_room()
    room = Room(host.room, host.invite, "")
    for number in range(100):
        await api.member(cluster.b, room, f"Pupil {number}")
    await api.member(cluster.b, room, "Zoë")
    await host.show()
    await host.tab("People")
    rows = host.page.get_by_role("list", name="Members").get_by_role("listitem")
    await expect(rows).to_have_count(100)
    await host.button("Show more").click()
    await expect(rows).to_have_count(102)
    latecomer = await api.member(cluster.b, room, "Latecomer")
    await expect(rows).to_have_count(103)
    await latecomer.connect(room)
    await expect(rows.last).to_contain_text("(connected)")
    await host.command("member.mute", user=latecomer.id)
    await expect(rows.last).to_contain_text("muted")
    await host.page.get_by_label("Search people").fill("ZOË")
    await expect(rows).to_have_count(1)
    await host.button("Manage Zoë").click()
    await mute(host)
    await expect(rows).to_contain_text("muted")
