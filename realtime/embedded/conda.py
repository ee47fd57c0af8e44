"""Programs from conda-forge."""

import sys
from functools import partial
from pathlib import Path

from realtime.embedded.cache import Source, run_step


def source(spec: str, channel: str = "conda-forge") -> Source:
    return Source(channel, partial(_fetch, spec, channel))


def _fetch(spec: str, channel: str, scratch: Path, target: Path) -> Path:
    # In a process of its own, so that the server never carries the solver's threads and memory.
    installer = Path(__file__).with_name("conda_install.py")
    run_step(sys.executable, "-P", installer, channel, spec, scratch, target, cwd=scratch)
    return scratch / "tree"
