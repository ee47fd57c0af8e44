"""Single sign-on in a real browser, against a real provider."""

import re

from playwright.async_api import expect

from realtime.features.sso import provider as provider_module
from tests.sso.conftest import provider, realm  # noqa: F401  Fixtures.
from tests.support.nodes import sql
from tests.support.servers import free_port

LABEL = "Sign in with Hill School"


async def at_provider(viewer, account):
    await viewer.page.get_by_label("Account", exact=True).and_(viewer.page.locator("input")).fill(account)
    await viewer.button("Continue").click()


async def test_from_an_invite_to_deleting_the_account(start_node, visit, realm, database_url, monkeypatch):  # noqa: F811
    monkeypatch.setattr(provider_module, "ALIVE_SECONDS", 0)
    monkeypatch.setattr(provider_module, "FAILURE_SECONDS", 0)
    port = free_port()
    site = f"http://127.0.0.1:{port}/watch"
    await start_node(**realm.settings(site), port=port, sso_only=True, sso_label=LABEL)
    await realm.register(site, logout_at=site)
    await realm.describe("ann", name="Ann Lee")

    # The setup link survives the trip, and makes the first administrator.
    await sql(database_url, "INSERT INTO setup_links VALUES (sha256('link'))")
    host = await visit(site)
    await host.page.goto(f"{site}/#setup=link")
    await host.button(LABEL).click()
    await at_provider(host, "teacher")
    await host.button("Become the administrator").click()
    await host.page.wait_for_url("**/r/*")
    host.room = host.page.url.rpartition("/")[2]
    invite = await host.command("invite.create")

    ann, requests, addresses = await visit(site, viewport={"width": 360, "height": 640}), [], []
    page = ann.page
    page.on("request", lambda request: requests.append(f"{request.url} {request.headers}"))
    await page.goto(invite["url"])
    await realm.set(down=True)
    await ann.button(LABEL).click()
    await ann.sees("The sign-in provider cannot be reached")
    await realm.set(down=False)
    await ann.button(LABEL).click()
    await ann.button("Refuse").wait_for()
    page.on("framenavigated", lambda frame: addresses.append(frame.url))
    await ann.button("Refuse").click()
    await ann.sees("The sign-in was cancelled")
    await ann.button("Try again").click()
    await at_provider(ann, "ann")
    await ann.sees("You are signed in as Ann Lee")
    await page.reload()
    await ann.button("Join").click()
    await ann.say("Here at last")
    await host.sees("Here at last")
    assert page.url == f"{site}/r/{host.room}"
    assert [each for each in requests + addresses + await realm.requests() if invite["code"] in each] == []
    assert [each for each in requests if "code=" in each and "/api/sso/callback?" not in each] == []

    # Signing out at the provider, in another tab, ends the login here.
    other_tab = await page.context.new_page()
    await other_tab.goto(f"{realm.issuer}/session/end")
    await other_tab.get_by_role("button", name="Sign out").click()
    await ann.sees("You were signed out")
    await expect(ann.button("Sign in with a password")).to_have_count(0)
    await ann.button(LABEL).click()
    await at_provider(ann, "ann")
    await ann.sees("Here at last")

    await ann.button("Account").click()
    await expect(ann.button("Delete account")).to_be_visible()
    await expect(ann.button("Change password")).to_have_count(0)
    await ann.button("Delete account").click()
    await ann.button("Confirm that it is me").click()
    await at_provider(ann, "ann")
    await ann.sees("This cannot be undone")
    await expect(page.get_by_label("Password")).to_have_count(0)
    await ann.button("Delete account").click()
    await ann.saw("Your account is deleted")

    # The next person at this browser is asked who they are, though the provider still knows Ann.
    await ann.button(LABEL).click()
    await expect(ann.button("Continue")).to_be_visible()


async def test_a_guest_at_a_shared_browser_and_a_login_that_expires(start_node, visit, realm, monkeypatch):  # noqa: F811
    port = free_port()
    site = f"http://127.0.0.1:{port}"
    node = await start_node(**realm.settings(site), port=port, sso_label=LABEL, sso_login_hours=1)
    await realm.register(site)
    ann = await visit(site, viewport={"width": 360, "height": 640})
    page, callbacks = ann.page, []
    page.on("request", lambda it: callbacks.append(it.url) if "/sso/callback" in it.url else None)

    # Bob's login here is gone, but the provider still knows him.
    await page.goto((await ann.api("POST", "sso/attempts", {}))["url"])
    await at_provider(ann, "bob")
    await ann.sees("was not begun in this tab")
    await ann.create_room(name="Ann")
    await page.goto(callbacks[0])
    await ann.button("Try again").click()
    await ann.sees("Bring the rooms")

    # Her rooms do not go to him. Back, and then forward, loses nothing.
    await page.get_by_role("dialog").get_by_role("button", name=LABEL).click()
    await ann.button("Continue").wait_for()
    await page.go_back()
    await ann.sees("Film club")
    await page.go_forward()
    await at_provider(ann, "ann")
    await ann.saw("You are signed in")
    await ann.show()
    await ann.say("Mine")
    await ann.sees("Mine")

    # One click leads back in, and the other tab follows.
    other_tab = await page.context.new_page()
    await other_tab.goto(page.url)
    await other_tab.get_by_text("Mine").wait_for()
    later = node.coordinator.now() + 3600
    with monkeypatch.context() as patch:
        patch.setattr(node.coordinator, "now", lambda: later)
        await node.node.engine.close_expired()
        await ann.sees("You were signed out")
        await other_tab.get_by_text("You were signed out").wait_for()
    await ann.button(LABEL).click()
    await ann.sees("Mine")
    await other_tab.get_by_text("Mine").wait_for()

    # An answer that comes a second time leads to the room too.
    await page.goto(callbacks[-1])
    await ann.sees("Mine")
    await expect(page.get_by_role("dialog")).to_have_count(0)

    # A reload before the answer is handed in leaves them one click from the room.
    await page.context.clear_cookies(name=re.compile("matinee"))
    await page.reload()
    await page.route("**/api/sso/sessions", lambda _: None, times=1)
    await ann.button(LABEL).click()
    await ann.sees("Signing you in")
    await page.reload()
    await ann.button(LABEL).click()
    await ann.sees("Mine")

    # If the login ends during a confirmation, trying again signs in.
    for button in ("Account", "Delete account", "Confirm that it is me"):
        await ann.button(button).click()
    await ann.button("Continue").wait_for()
    await page.context.clear_cookies(name=re.compile("matinee"))
    await at_provider(ann, "ann")
    await ann.button("Try again").click()
    await ann.sees("Mine")
