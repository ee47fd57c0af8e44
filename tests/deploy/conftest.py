from tests.browser.conftest import browser, chromium_address, media, visit

__all__ = ["browser", "chromium_address", "media", "visit"]
