import pytest

from consistency.bus import Bus
from tests.support.mutation import without


@pytest.fixture
def silent_bus(monkeypatch):
    """No bus message leaves any node that this test starts."""
    without(monkeypatch, Bus.send, "if not messages:", "if True:")
