"""A disk of its own, which can be made full without touching the machine's.

It is a tmpfs in the mount namespace of a small shell, and everyone else reaches it through `/proc`. The shell
ends when its input does, so the mount goes however the harness ends. On a tmpfs, `fsync` costs nothing.
"""

import asyncio
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

# Only what is used takes memory. Uploads are refused unless there is plenty to spare.
_SIZE = 8 * 2**30
_MOUNT_AND_RESIZE = """
mount -t tmpfs -o "size=$1,mode=700" matinee "$0" || exit
echo mounted
while read -r size; do mount --options-mode ignore -o "remount,size=$size" "$0"; echo $?; done
"""


class Disk:
    def __init__(self):
        self.path = None
        self.problem = None
        """Why this machine cannot mount one. Then `path` is an ordinary folder, which is never filled."""
        self.entry = []
        """Goes before a command that resolves links in `path`, which works only in the namespace."""
        self._stack = ExitStack()

    def __enter__(self):
        self.path = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="matinee-test-disk-")))
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        command = ["unshare", "--mount", *as_root, "sh", "-c", _MOUNT_AND_RESIZE, self.path, str(_SIZE)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            shell = subprocess.Popen(command, bufsize=0, start_new_session=True, **pipes)
        except OSError as error:
            self.problem = str(error)
            return self
        self._shell = self._stack.enter_context(shell)
        if not shell.stdout.readline():
            self.problem = shell.stderr.read().decode().strip()
            return self
        self.path = Path(f"/proc/{shell.pid}/root{self.path}")
        as_user = ["--user", "--preserve-credentials"] if as_root else []
        self.entry = ["nsenter", f"--target={shell.pid}", "--mount", *as_user]
        # To a tmpfs a size of 0 means no limit, so it must never be empty.
        (self.path / ".in-use").write_text("yes")
        return self

    def __exit__(self, *_):
        self._stack.close()

    @asynccontextmanager
    async def full(self):
        """Shrunk to what it holds, so that the kernel answers ENOSPC until something is deleted."""
        assert not self.problem
        try:
            for _ in range(100):  # It is refused if a file has grown in the meantime.
                if await asyncio.to_thread(lambda: self._resize(shutil.disk_usage(self.path).used)):
                    break
            else:
                raise AssertionError(f"The disk cannot be shrunk: {self._shell.stderr.readline()}")
            yield
        finally:
            assert await asyncio.to_thread(self._resize, _SIZE)

    def _resize(self, size):
        self._shell.stdin.write(b"%d\n" % size)
        return self._shell.stdout.readline() == b"0\n"
