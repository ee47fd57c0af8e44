"""Fixtures for tests in a real Chromium.

async def test_something(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room(media.url("clip.mp4"))
    await guest.enter(host)
"""

import pytest
from playwright.async_api import async_playwright, expect

from tests.browser.media_host import MediaHost
from tests.browser.viewer import PATIENCE, Viewer, launch

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture
async def browser():
    async with async_playwright() as playwright:
        chromium = await launch(playwright)
        yield chromium
        await chromium.close()


@pytest.fixture
async def visit(browser):
    """Opens a private window on a node or a base URL. Keywords are Playwright's context options.

    The test fails if any of its pages throws, or breaks the content security policy.
    """
    viewers = []

    async def visit(node, **options):
        viewers.append(await Viewer.open(browser, getattr(node, "url", node), **options))
        return viewers[-1]

    yield visit
    assert [fault for viewer in viewers for fault in viewer.faults] == []


@pytest.fixture
async def media():
    async with MediaHost() as host:
        yield host
