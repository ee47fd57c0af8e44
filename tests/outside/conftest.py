import pytest

from tests.outside.pebble import running_pebble
from tests.syncplay.conftest import players  # noqa: F401


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    with running_pebble(tmp_path_factory.mktemp("pebble")) as running:
        yield running
