"""A film's bytes: one file, or the numbered parts of an upload, of which some may be yet to come."""

import io
import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from realtime.errors import Refusal


class MissingBytes(Exception):
    """This part of an upload has not arrived."""

    def __init__(self, offset: int) -> None:
        super().__init__(offset)
        self.offset = offset


class Span(NamedTuple):
    start: int
    stop: int


class Source(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    """A file, with no symbolic link in it. With `part_size`, a folder of files named 0, 1, 2…"""
    name: str
    """The file's name, as people know it."""
    size: int
    key: str
    """Hexadecimal. The same on every node, and different once the bytes are."""
    modified: int | None = None
    """In nanoseconds. A file that no longer has this time and size is refused."""
    part_size: int | None = None

    def part_at(self, offset: int) -> Span:
        """The bytes that are in the same file as this one."""
        if self.part_size is None:
            return Span(0, self.size)
        start = offset - offset % self.part_size
        return Span(start, min(start + self.part_size, self.size))

    def open_part(self, offset: int) -> io.FileIO:
        """Opens the file that holds this byte. It blocks, so call it in a thread or a worker."""
        part = self.part_at(offset)
        path = Path(self.path, str(offset // self.part_size)) if self.part_size else Path(self.path)
        try:
            file = io.FileIO(path, opener=_open_plainly)
        except FileNotFoundError:
            if self.part_size:
                raise MissingBytes(offset) from None
            raise Refusal("film.gone") from None
        except OSError as error:
            raise Refusal("film.unreadable", cause=error.strerror or "") from None
        found = os.fstat(file.fileno())
        if found.st_size != part.stop - part.start or self.modified not in (None, found.st_mtime_ns):
            file.close()
            raise Refusal("film.changed")
        if not self.part_size and not _is_reached_without_links(path, found):
            file.close()
            raise Refusal("film.gone")
        return file


def _is_reached_without_links(path: Path, opened: os.stat_result) -> bool:
    """A folder on the way may have been replaced by a link since the file was found."""
    try:
        return os.path.realpath(path) == str(path) and os.path.samestat(opened, path.lstat())
    except OSError:
        return False


def _open_plainly(path: str, flags: int) -> int:
    """Someone may have put a link or a pipe in the file's place."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


class SourceReader:
    """A source as one seekable file. FFmpeg takes a failed read for the end, so the failure is kept."""

    def __init__(self, source: Source) -> None:
        self.failure: Exception | None = None
        self._source = source
        self._position = 0
        self._part = Span(0, 0)
        self._file: io.FileIO | None = None

    def read(self, length: int) -> bytes:
        if self.failure or self._position >= self._source.size:
            return b""
        try:
            if self._file is None or not self._part.start <= self._position < self._part.stop:
                self.close()
                self._file = self._source.open_part(self._position)
                self._part = self._source.part_at(self._position)
            if not (data := os.pread(self._file.fileno(), length, self._position - self._part.start)):
                self.failure = Refusal("film.changed")
        except OSError as error:
            self.failure, data = Refusal("film.unreadable", cause=error.strerror or ""), b""
        except (MissingBytes, Refusal) as error:
            self.failure, data = error, b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._source.size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
