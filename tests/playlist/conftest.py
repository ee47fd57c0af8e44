from tests.playback.conftest import scene

__all__ = ["scene"]
