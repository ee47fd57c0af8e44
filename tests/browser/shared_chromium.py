"""One Chromium for many tests. Unlike one that Playwright launches, it outlasts Playwright's driver."""

import subprocess
import time
from contextlib import contextmanager

from tests.browser.viewer import CHROMIUM_FLAGS
from tests.support.chromium import find_chromium
from tests.support.waiting import PATIENCE

_UNWANTED = [
    *("HttpsUpgrades", "MediaRouter", "OptimizationHints", "PaintHolding", "Translate"),
    # Pages of the browser's own, which each new window would load.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI", "WebUIReloadButton"),
    "PreloadTopChromeWebUI",
    # Processes and frames that would be made only to be thrown away.
    *("SpareRendererForSitePerProcess", "RenderDocument"),
]
_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--no-startup-window",
    "--mute-audio",
    "--hide-scrollbars",
    "--password-store=basic",
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-back-forward-cache",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-sync",
    "--disable-features=" + ",".join(_UNWANTED),
    "--enable-features=NetworkServiceInProcess2",  # One process fewer for each request to cross.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    "--remote-debugging-port=0",
    "--remote-debugging-pipe",
]
# Chromium quits when its debugging pipe closes, so it cannot outlive a test run that is killed.
_STDIN_AS_PIPE = ["sh", "-c", 'exec "$@" 3<&0 4>/dev/null', "sh"]


@contextmanager
def shared_chromium(package, profile):
    """Yields the address to connect to."""
    program = find_chromium(package)
    command = [*_STDIN_AS_PIPE, program, *_FLAGS, *CHROMIUM_FLAGS, f"--user-data-dir={profile}"]
    log, announced = profile / "log", profile / "DevToolsActivePort"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + PATIENCE
            while not announced.exists() or len(address := announced.read_text().split()) < 2:
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            yield "ws://127.0.0.1:" + "".join(address)
        finally:
            process.kill()
