from dataclasses import dataclass
from pathlib import Path

import pytest

from realtime.features.library import scanning
from tests.library.helpers import browse, find_item, make_admin
from tests.support.api import Client
from tests.support.nodes import LocalNode


@dataclass
class Library:
    films: Path
    node: LocalNode
    admin: Client

    @property
    def services(self):
        return self.node.node.engine.services

    async def names(self, *folders, **query):
        folder = (await find_item(self.admin, *folders))["folder"]
        return [item["name"] for item in (await browse(self.admin, folder=folder, **query))["items"]]

    async def url(self, path):
        return (await find_item(self.admin, *path.split("/")))["url"]

    async def scan(self):
        """What the node's own jobs would do next."""
        await scanning.check(self.services)
        await scanning.scan(self.services)


@pytest.fixture(autouse=True)
def background_scans():
    """No node scans by itself, since a scan would race the test's changes to the disk.

    A test that wants them calls this fixture's value.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "wake", lambda *_: None)
        yield patch.undo


@pytest.fixture
def films(tmp_path):
    (folder := tmp_path / "Films").mkdir()
    return folder


@pytest.fixture
async def library(api, start_node, database_url, films):
    node = await start_node(media=(films,))
    return Library(films, node, await make_admin(api, node, database_url))
