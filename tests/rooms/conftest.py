import pytest

from consistency.bus import Bus


@pytest.fixture
def cut_bus(monkeypatch):
    """No node that is started in this process hears from another."""

    async def discard(bus):
        bus._outbox.clear()
        bus._filled.clear()

    monkeypatch.setattr(Bus, "send", discard)
