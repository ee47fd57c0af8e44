"""The first run, and the library, as people meet them."""

import json
import re
import shutil

from playwright.async_api import expect

from tests.accounts.people import PASSWORD, administrator
from tests.browser.test_accounts import choose, sign_in
from tests.browser.viewer import until
from tests.library.helpers import fill, promote_viewer
from tests.library.test_first_run import new_link
from tests.media.films import make_film


async def open_library(viewer):
    await viewer.button("Add from the library").first.click()
    return viewer.page.get_by_role("dialog", name="Library")


async def test_the_setup_link_leads_through_one_form_to_a_room_and_a_season(start_node, visit, tmp_path):
    (season := tmp_path / "Show/Season 1").mkdir(parents=True)
    for number in (10, 2):
        shutil.copy(make_film(seconds=2), season / f"Show.S01E{number}.Part.720p.x264-GRP.mkv")
    fill(season, "Show.S01E11.mkv")
    node = await start_node(media=(tmp_path,))
    secret, first, second = await new_link(node), await visit(node), await visit(node)
    addresses = []
    first.page.on("request", lambda request: addresses.append(request.url.partition("#")[0]))
    for viewer, name in ((first, "ann"), (second, "bob")):
        await viewer.page.goto(f"{node.url}/#setup={secret}")
        await expect(viewer.page).to_have_url(f"{node.url}/")
        await viewer.page.reload()
        await viewer.page.get_by_label("Username").fill(name)
        await viewer.page.get_by_label("Password").fill(PASSWORD)
        await viewer.button("Create account").dblclick()
        await expect(first.page).to_have_url(re.compile("/r/"))
    await second.sees("This setup link does not work")
    assert secret not in str(addresses)
    [room] = (await first.api("GET", "users/me/rooms"))["items"]
    first.room = room["id"]

    library = await open_library(first)
    await first.button("Show").dblclick()
    await first.button("Season 1").click()
    rows = library.get_by_role("listitem")
    await expect(rows).to_contain_text(
        ["Show S01E2 - Part0:02", "Show S01E10 - Part0:02", "is not video or sound"]
    )
    await expect(rows.locator("img")).to_have_count(2)
    await first.button("Add all").dblclick()
    await expect(library).to_be_hidden()
    assert await first.titles() == ["Show S01E2 - Part", "Show S01E10 - Part", "Show S01E11"]


async def test_a_large_folder_scrolls_and_a_search_or_a_selection_is_added_in_order(
    start_node, visit, database_url, tmp_path
):
    fill(tmp_path, *(f"Clip {number}.mkv" for number in range(1, 2001)), "Amélie.mkv")
    host = await visit(await start_node(media=(tmp_path,)), viewport={"width": 360, "height": 640})
    await host.create_room()
    await promote_viewer(host, database_url)
    await host.show()
    library = await open_library(host)
    await library.get_by_label("Select Clip 3", exact=True).check()
    assert await library.get_by_role("listitem").count() < 30
    await host.page.mouse.wheel(0, 200_000)
    await library.get_by_label("Select Clip 2000").check()
    await library.get_by_label("Select Clip 1998").click(modifiers=["Shift"])
    await host.button("Add 4 selected").click()
    await expect(library).to_be_hidden()
    assert await host.titles() == ["Clip 3", "Clip 1998", "Clip 1999", "Clip 2000"]

    await host.tab("Playlist")
    library = await open_library(host)
    await library.get_by_role("searchbox").fill("AMELI")
    await expect(library.get_by_role("listitem")).to_have_count(1)
    await host.button("Add Amélie").click()
    await until(host.titles, lambda found: found[4:] == ["Amélie"])


async def test_adding_again_after_a_lost_reply_adds_once_even_from_a_reopened_library(
    start_node, visit, database_url, tmp_path
):
    fill(tmp_path, "Film.mkv")
    host, lost = await visit(await start_node(media=(tmp_path,))), []

    def lose_the_first_reply(socket):
        def forward(payload):
            if "media" in (json.loads(payload).get("result") or {}) and not lost:
                lost.append(payload)
            else:
                socket.send(payload)

        socket.connect_to_server().on_message(forward)

    await host.page.route_web_socket(re.compile("/ws$"), lose_the_first_reply)
    await host.create_room()
    await promote_viewer(host, database_url)
    await host.show()
    await host.tab("Playlist")
    panel = host.page.get_by_role("tabpanel")
    for reply in ("did not answer", "Added 1 film"):
        await panel.get_by_role("button", name="Add from the library").click()
        await host.button("Add Film").click()
        await host.sees(reply)
        await host.page.keyboard.press("Escape")
    assert await host.titles() == ["Film"]


async def test_someone_without_the_library_is_told_what_to_do_and_gets_it_from_an_administrator(
    api, start_node, visit, tmp_path
):
    fill(tmp_path, "Film.mkv")
    node = await start_node(media=(tmp_path,))
    await administrator(api, node)
    admin, host, elsewhere = await visit(node), await visit(node), await visit(await start_node())
    await elsewhere.open_room(name="Other")
    library = await open_library(elsewhere)
    await elsewhere.command("playlist.add", url=f"{elsewhere.base}/first.mp4")
    await expect(elsewhere.page.get_by_text("What shall we watch?")).to_have_count(0)
    await expect(library).to_contain_text("--media")
    await host.open_room()
    await expect(await open_library(host)).to_contain_text("Ask an administrator")
    await host.button("Close").click()

    await admin.page.goto(admin.base)
    await sign_in(admin, "root")
    await admin.page.route("**/api/admin/rooms*", lambda _: None)
    await choose(admin, "Administration")
    rooms = admin.page.locator("ul.admin-list").last
    await expect(rooms).not_to_have_attribute("data-empty", "None found")
    await expect(rooms.get_by_role("listitem")).to_have_count(0)
    row = admin.page.get_by_role("list", name="Users").get_by_role("listitem").filter(has_text="Host")
    await row.get_by_role("button", name="May use the library").click()
    await admin.sees("root gave the library to Host")
    await open_library(host)
    await expect(host.button("Add Film")).to_be_visible()
