"""Single sign-on in a real browser, against a real provider."""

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
    await ann.button("Sign in to open the room").click()
    await expect(page.get_by_label("Password")).to_have_count(0)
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
    await ann.button("Sign in").click()
    await ann.button(LABEL).click()
    await expect(ann.button("Continue")).to_be_visible()
