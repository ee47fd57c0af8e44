"""Passing an invite on: its address, its QR code and the share sheet."""

import io

import av
import zxingcpp
from playwright.async_api import expect

from realtime.network import network_hosts
from tests.browser.test_desktop_players import OPEN, value
from tests.browser.viewer import until
from tests.support.mutation import swap
from tests.support.servers import free_port

WARNING = "Only this computer can open"
# Headless Chromium has no sheet. The first one is closed without sharing.
SHEET = """window.shared = [];
navigator.share = async ({url}) => {
    if (shared.push(url) === 1) throw new DOMException("Closed", "AbortError");
}"""


async def scan(viewer):
    """What a camera reads from the window."""
    await expect(viewer.page.get_by_role("img", name="QR code")).to_be_visible()
    with av.open(io.BytesIO(await viewer.page.screenshot(animations="disabled"))) as picture:
        pixels = next(picture.decode()).to_ndarray(format="gray")
    return [code.text for code in zxingcpp.read_barcodes(pixels)]


async def test_an_invite_says_who_can_open_it_and_has_the_best_address(start_node, visit, monkeypatch):
    node, public = await start_node(), "https://films.example.org/watch"
    behind_proxy = await start_node(public_url=public, syncplay_port=(port := free_port()))
    host = await visit(node, viewport={"width": 360, "height": 740})
    page, scripts = host.page, []
    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.on("request", lambda request: request.resource_type == "script" and scripts.append(request.url))
    await page.add_init_script("delete Navigator.prototype.share")
    await host.open_room()
    path = f"/r/{host.room}#invite={host.invite}"

    await host.button("Account").click()
    await expect(host.button("Sign out")).to_be_visible()
    await expect(host.button(OPEN)).to_have_count(0)
    await page.keyboard.press("Escape")
    loaded = len(scripts)
    await host.button("Copy invite link").click()
    await expect(page.get_by_role("note")).to_contain_text(WARNING)
    await expect(page.get_by_role("note")).to_contain_text("--host 0.0.0.0")
    assert await scan(host) == [node.url + path]
    await expect(host.button("Copy link")).to_be_focused()
    assert len(scripts) > loaded, "the code for QR codes loads on demand"
    await expect(host.button("Share…")).to_have_count(0)

    swap(monkeypatch, network_hosts, lambda _: ["192.168.1.5"])
    await page.add_init_script(SHEET)
    await page.reload()
    await host.button("Copy invite link").click()
    link = f"http://192.168.1.5:{node.node.port}{path}"
    await host.sees("Only people on the server's network")
    assert await scan(host) == [link]
    assert await page.evaluate("navigator.clipboard.readText()") == link
    await expect(page.get_by_text(WARNING)).to_have_count(0)
    await host.button("Share…").click()
    await host.button("Share…").click()
    await until(lambda: host.peek("shared"), lambda shared: shared == [link, link])
    await expect(page.get_by_role("alert")).to_have_count(0)

    host.base = f"{behind_proxy.url}/watch"
    await host.show()
    await host.button("Room settings").click()
    await host.button("Invites").click()
    await page.get_by_role("list", name="Invites").get_by_role("button", name="Share").click()
    assert await scan(host) == [public + path]
    await expect(page.get_by_text("can open")).to_have_count(0)
    await page.reload()
    await host.button("Account").click()
    await host.button(OPEN).click()
    await expect(value(host, "Server address")).to_have_text(f"films.example.org:{port}")
    await expect(value(host, "Trusted domains")).to_have_text("films.example.org")
