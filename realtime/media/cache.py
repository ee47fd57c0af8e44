"""Workers' results on disk. It has no index, so nodes may share it, and it may be deleted at any time."""

import hashlib
import io
import os
import shutil
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import av

from realtime.errors import Refusal

RESERVED_BYTES = 2**30
"""Left free on a disk, which may be PostgreSQL's too."""
_MIN_BYTES = 2**26
"""Enough to go on playing when a disk is nearly full."""
_TOUCH_SECONDS = 10
# Results are the same only for the same code.
_CODE = hashlib.sha256(
    b"".join([av.__version__.encode(), *map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))])
).digest()


class Cached(NamedTuple):
    path: Path
    size: int

    def open(self) -> io.FileIO:
        """It may have been deleted since it was found."""
        try:
            return io.FileIO(self.path)
        except OSError as error:
            raise Refusal("film.no_cache", cause=error.strerror or "") from None

    def read(self) -> bytes:
        with self.open() as file:
            return file.readall()


@lru_cache(maxsize=2048)
def _path(folder: Path, name: str) -> Path:
    return folder / hashlib.blake2b(name.encode(), key=_CODE, digest_size=16).hexdigest()


class Cache:
    def __init__(self, folder: Path, max_bytes: int, max_age: float) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._max_age = max_age
        self._space = 0
        """How much may be added before the next trim."""

    def path(self, name: str) -> Path:
        return _path(self._folder, name)

    def find(self, path: Path) -> Cached | None:
        try:
            found = path.stat()
            if found.st_mtime < time.time() - _TOUCH_SECONDS:
                os.utime(path)
        except OSError:
            return None
        return Cached(path, found.st_size)

    def note_added(self, size: int) -> bool:
        """Returns whether it is time to trim."""
        self._space -= size
        return self._space < 0

    def trim(self) -> None:
        """Deletes the longest unused, down to nine tenths of the limit. It blocks."""
        files = []
        try:
            free = shutil.disk_usage(self._folder).free
            with os.scandir(self._folder) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        found = entry.stat(follow_symlinks=False)
                        files.append((found.st_mtime, found.st_size, entry.name))
        except OSError:  # If it cannot be used, the workers say so.
            return
        used = sum(size for _, size, _ in files)
        limit = min(self._max_bytes, max(used + free - RESERVED_BYTES, _MIN_BYTES))
        for used_at, size, name in sorted(files):
            if used <= limit * 0.9 and used_at > time.time() - self._max_age:
                break
            if size or used_at < time.time() - 24 * 3600:  # An empty file is a worker's lock.
                (self._folder / name).unlink(missing_ok=True)
            used -= size
        self._space = limit // 10
