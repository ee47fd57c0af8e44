"""The uploads' files: UPLOAD_DIR/FOLDER/ITEM/PART. Every disk call runs in a thread.

FOLDER has a random name, which the database holds. So a node that lacks it is not looking at the directory
that the others use, and two databases never share a file.
"""

import errno
import os
import re
import shutil
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from realtime.access.tokens import new_id
from realtime.config import Config
from realtime.engine.disk_threads import DiskThreads
from realtime.engine.endpoints import Chunks
from realtime.errors import Refusal
from realtime.features.uploads.rules import Upload
from realtime.files import open_descriptor, path_exists
from realtime.media.cache import RESERVED_BYTES
from realtime.media.source import Source

T = TypeVar("T")

_INCOMING = "incoming"
_WRITE_BYTES = 2**18
_TIMEOUT_SECONDS = 4
_STALE_SECONDS = 3600
_PART_NAME = re.compile("0|[1-9][0-9]*")
# Apart, so that waiting for writes never holds up a look at a film that is being served.
_WRITERS, _READERS = DiskThreads(4), DiskThreads(8)


async def _in_thread(
    work: Callable[[], T], threads: DiskThreads = _WRITERS, within: float | None = None
) -> T:
    try:
        return await threads.run(work, within=within)
    except TimeoutError:
        raise Refusal("upload.disk_error", cause="It does not answer") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Refusal("upload.disk_full") from None
        raise Refusal("upload.disk_error", cause=error.strerror or "") from None


async def _with_timeout(work: Callable[[], T]) -> T:
    """For what may run under a lock, which a hung network share must not keep."""
    return await _in_thread(work, _READERS, _TIMEOUT_SECONDS)


def root(config: Config) -> Path:
    return config.upload_dir or config.data_dir / "uploads"


def _names_in(path: Path) -> list[str]:
    try:
        return os.listdir(path)  # noqa: PTH208 (a Path for each of thousands of parts is slow)
    except FileNotFoundError:
        return []


def _free_at(path: Path) -> int:
    return shutil.disk_usage(next(filter(path_exists, (path, *path.parents)))).free


def _sync(path: Path) -> None:
    with open_descriptor(path, os.O_RDONLY) as descriptor:
        os.fsync(descriptor)


async def folders(config: Config) -> list[str]:
    return await _with_timeout(partial(_names_in, root(config)))


async def free_bytes(config: Config) -> int:
    return await _with_timeout(partial(_free_at, root(config)))


async def make_folder(config: Config, folder: str) -> None:
    def make() -> None:
        root(config).mkdir(0o700, parents=True, exist_ok=True)
        (root(config) / folder).mkdir(0o700)

    await _with_timeout(make)


async def delete(config: Config, folder: str, media: str) -> None:
    def delete_all() -> None:
        with suppress(FileNotFoundError):  # No part ever came, or another node is deleting them too.
            shutil.rmtree(root(config) / folder / media)

    await _in_thread(delete_all)


async def stored_uploads(config: Config, folder: str) -> set[str]:
    return set(await _with_timeout(partial(_names_in, root(config) / folder))) - {_INCOMING}


async def delete_stale_pieces(config: Config, folder: str) -> None:
    """A node that is killed leaves behind the parts that it was receiving."""

    def delete_stale() -> None:
        for path in (root(config) / folder / _INCOMING).glob("*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _STALE_SECONDS:
                    path.unlink()

    await _in_thread(delete_stale)


class Files:
    """One upload's parts."""

    def __init__(self, config: Config, upload: Upload) -> None:
        self._upload = upload
        self._folder = root(config) / upload.folder
        self._path = self._folder / upload.id

    async def source(self) -> Source:
        upload = self._upload
        await _with_timeout(self._require_folder)
        path = str(await _with_timeout(self._path.resolve))
        key = upload.id.encode().hex()
        return Source(path=path, name=upload.name, size=upload.size, key=key, part_size=upload.part_size)

    async def present(self) -> set[int]:
        def list_parts() -> set[int]:
            self._require_folder()
            numbers = map(int, filter(_PART_NAME.fullmatch, _names_in(self._path)))
            return set(numbers).intersection(self._upload.parts)

        return await _with_timeout(list_parts)

    async def has(self, parts: range) -> bool:
        if len(parts) == 1:
            return await _with_timeout((self._path / str(parts[0])).exists)
        return (await self.present()).issuperset(parts)

    @asynccontextmanager
    async def receive(self, part: int, chunks: Chunks) -> AsyncIterator[Path]:
        """Yields a whole, synced file under a temporary name, for `keep`."""
        size = self._upload.size_of(part)
        temporary = self._folder / _INCOMING / new_id()

        def begin() -> None:
            self._require_folder()
            if _free_at(self._folder) - size < RESERVED_BYTES:
                raise Refusal("upload.disk_full")
            temporary.parent.mkdir(0o700, exist_ok=True)
            temporary.touch(0o600)

        def append(data: bytearray) -> None:
            with temporary.open("r+b") as file:  # If it was deleted as stale, "ab" would make a shorter one.
                file.seek(0, os.SEEK_END)
                file.write(data)

        try:
            await _in_thread(begin)
            got, unwritten = 0, bytearray()
            async for chunk in chunks:
                got += len(chunk)
                unwritten += chunk
                if got > size:
                    break
                if len(unwritten) >= _WRITE_BYTES or got == size:
                    await _in_thread(partial(append, unwritten))
                    unwritten = bytearray()
            if got != size:
                raise Refusal("upload.wrong_size", part=part, size=size)
            await _in_thread(partial(_sync, temporary))
            yield temporary
            await _in_thread(partial(_sync, self._path))
        finally:
            await _in_thread(partial(temporary.unlink, missing_ok=True))

    async def keep(self, part: int, temporary: Path) -> None:
        """Needs the upload's lock. A part is never replaced, since results made from it are cached."""

        def rename() -> None:
            self._path.mkdir(0o700, exist_ok=True)
            if not path_exists(final := self._path / str(part)):
                temporary.rename(final)

        await _with_timeout(rename)

    def _require_folder(self) -> None:
        if not path_exists(self._folder):
            raise Refusal("upload.not_in_folder")
