from functools import partial

import pytest

from realtime.files import MIB
from tests.support.sound import noise_wav


@pytest.fixture(scope="session")
def film():
    """Sound in 12 parts, the last one short."""
    return noise_wav(11 * MIB + 1000)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "uploads"


@pytest.fixture
def start(start_node, folder, monkeypatch):
    """Starts a node on which every room takes uploads."""
    # A node that stops waits this long for the rest of a part that it has just refused.
    monkeypatch.setattr("realtime.transports.http.server._SHUTDOWN_SECONDS", 0.5)
    return partial(start_node, uploaders="anyone", upload_dir=folder)
