"""A Chromium for browser tests, with nothing to install by hand."""

import os
import shutil
import sys
from functools import cache, partial
from pathlib import Path

from realtime.runtime.embedded.downloads import Source, cache_folder, find_or_fetch, run_step
from tests.support.debian_browser import debian_browser, runs

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


@cache
def find_chromium(package="chromium") -> Path:
    """MATINEE_CHROMIUM if set, else one on the system, else a download. Pass it as `executable_path`.

    `package` is the Debian build to prefer. `chromium-headless-shell` opens a window with far less work.
    """
    if chosen := os.environ.get("MATINEE_CHROMIUM"):
        if not (found := shutil.which(chosen)):
            raise FileNotFoundError(f"MATINEE_CHROMIUM is {chosen!r}, which is not a program.")
        return Path(found).absolute()
    # Debian's build comes first because Playwright's may lack H.264.
    sources = [debian_browser(package, folder="chromium"), Source("Playwright", _from_playwright)]
    return find_or_fetch("Chromium", package, partial(_find, package), sources)


def _find(package):
    downloaded = cache_folder() / package
    candidates = [
        *(Path(found) for name in (package, *_NAMES, _MAC_CHROME) if (found := shutil.which(name))),
        *downloaded.glob("launch"),
        *downloaded.glob("chromium-*/chrome-linux*/chrome"),
        *downloaded.glob("chromium-*/chrome-mac*/*.app/Contents/MacOS/*"),
    ]
    # Ubuntu's `chromium-browser` may be only a stub that asks for a snap.
    return next(filter(runs, candidates), None)


def _from_playwright(scratch, _target):
    tree = scratch / "tree"
    install = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    run_step("env", f"PLAYWRIGHT_BROWSERS_PATH={tree}", *install, cwd=scratch)
    return tree


if __name__ == "__main__":
    print(find_chromium())
