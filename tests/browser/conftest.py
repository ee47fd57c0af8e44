"""Fixtures for tests in a real Chromium.

async def test_something(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.b)
    await host.open_room(media.url("clip.mp4"))
    await guest.enter(host)
"""

import asyncio

import pytest
from playwright.async_api import expect

from tests.browser.media_host import MediaHost
from tests.browser.viewer import PATIENCE, Viewer

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture
def chromium_address(start_chromium, request):
    is_full = request.node.get_closest_marker("full_chromium")
    return start_chromium("chromium" if is_full else "chromium-headless-shell")


@pytest.fixture
async def browser(shared_playwright, chromium_address):
    """Tests share only the processes: each has private windows of its own."""
    async with shared_playwright.use() as playwright:
        chromium = await playwright.chromium.connect_over_cdp(chromium_address)
        yield chromium
        for context in chromium.contexts[1:]:
            await context.close()
        await chromium.close()


@pytest.fixture
async def visit(browser, request):
    """Opens a private window on a node or a base URL. Keywords are Playwright's context options.

    The test fails if any of its pages throws, or breaks the content security policy.
    """
    viewers, failures = [], request.session.testsfailed

    async def visit(node, **options):
        viewers.append(await Viewer.open(browser, getattr(node, "url", node), **options))
        return viewers[-1]

    yield visit
    if request.session.testsfailed > failures:
        print(*await asyncio.gather(*(each.describe() for each in viewers), return_exceptions=True), sep="\n")
    assert [fault for viewer in viewers for fault in viewer.faults] == []


@pytest.fixture
async def media():
    async with MediaHost() as host:
        yield host
