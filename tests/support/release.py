"""Release 0.1.0, taken from Git's history, to run beside today's code."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.nodes import NodeProcess

COMMIT = "f3d04f4244c283696016514a01cd4fcf448135cf"
_PARTS = ("realtime", "consistency", "examples", "docs")


@functools.cache
def _export():
    command = ["git", "-C", Path(__file__).parents[2], "archive", COMMIT, *_PARTS]
    archive = subprocess.run(command, capture_output=True, check=False)
    if archive.returncode:
        sys.exit(
            f"This checkout lacks commit {COMMIT}, which is release 0.1.0. Use a clone with the whole history"
            " (git fetch --unshallow)."
        )
    folder = tempfile.TemporaryDirectory(prefix="matinee-release-")
    subprocess.run(["tar", "-x", "-C", folder.name], input=archive.stdout, check=True)
    return folder


def release_folder():
    """It lasts as long as this process. Run there, `python -m` and `python -c` import the release's code."""
    return Path(_export().name)


class ReleasedNode(NodeProcess):
    def launch(self):
        self.process = subprocess.Popen(
            self._command, cwd=release_folder(), stdout=self._output, stderr=subprocess.STDOUT
        )
