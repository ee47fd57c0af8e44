from tests.browser.conftest import browser, media, visit

__all__ = ["browser", "media", "visit"]
