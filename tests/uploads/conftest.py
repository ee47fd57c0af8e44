import io
import random
import wave
from functools import partial

import pytest

from realtime.files import MIB


@pytest.fixture(scope="session")
def film():
    """Sound in 12 parts, the last one short. Unlike a picture, it takes no time to make."""
    file = io.BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((2, 2, 48_000, 0, "NONE", ""))
        out.writeframes(random.Random(1).randbytes(11 * MIB + 1000))
    return file.getvalue()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "uploads"


@pytest.fixture
def start(start_node, folder, monkeypatch):
    """Starts a node on which every room takes uploads."""
    # A node that stops waits this long for the rest of a part that it has just refused.
    monkeypatch.setattr("realtime.transports.http.server._SHUTDOWN_SECONDS", 0.5)
    return partial(start_node, uploaders="anyone", upload_dir=folder)
