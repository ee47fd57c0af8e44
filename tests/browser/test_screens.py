"""Every screen passes axe-core, fits the window, and is all in one language. See docs/browsers.md."""

import asyncio
import os

import pytest

from tests.accounts.people import sign_up
from tests.browser.screens import LEGS, Site
from tests.browser.test_streams import streams  # noqa: F401  A fixture.
from tests.browser.tour import Tour
from tests.library.helpers import fill
from tests.media.films import make_film
from tests.sso.conftest import provider, realm  # noqa: F401  Fixtures.
from tests.support.nodes import temporary_database
from tests.support.servers import free_port

TOURS = [each.split(":") for each in os.environ.get("TOURS", "en:1280 ar:360").split()]


@pytest.fixture
async def other_database(postgres, template):
    async with temporary_database(postgres, template) as url:
        yield url


@pytest.mark.timeout(600)  # It keeps both cores busy, so other work slows it in proportion.
async def test_every_screen(other_database, start_node, visit, api, database_url, realm, streams, tmp_path):  # noqa: F811
    fill(films := tmp_path / "Kino", "Metropolis (1927).mkv", "Murnau/Faust.mkv")
    node = await start_node(media=(films,), syncplay_port=free_port())
    await sign_up(api.anonymous(node), "kofi")
    port = free_port()
    sso_url = f"http://127.0.0.1:{port}"
    # On one database, this node's upkeep would remove the bots that the other's guests make.
    await start_node(**realm.settings(sso_url), port=port, sso_only=True, database_url=other_database)
    await realm.register(sso_url)
    site = Site(node, sso_url, database_url, api, streams, make_film(seconds=2))

    async def take(tour):
        for leg in LEGS:
            await leg(tour, site)

    tours = [Tour(visit, language, int(width), os.environ.get("SCREENSHOTS")) for language, width in TOURS]
    async with asyncio.TaskGroup() as group:
        for tour in tours:
            group.create_task(take(tour))

    report = [f"{it.name}, at {stop}: {problem}" for it in tours for problem, stop in it.problems.items()]
    report += [f"{it.name} never showed {screen}" for it in tours for screen in it.missed()]
    assert not report, "\n".join(report)
