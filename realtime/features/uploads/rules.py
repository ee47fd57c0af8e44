"""How a file is divided into parts, which of them to send next, and whether it fits."""

from collections.abc import Set
from itertools import chain, islice
from typing import NamedTuple

import msgspec

from realtime.errors import Refusal
from realtime.files import GIB, MIB
from realtime.media.cache import RESERVED_BYTES

MAX_PART_BYTES = 4 * MIB
MAX_NEXT = 8
_NEAR = 1 / 8
"""Of a film. Bit rates vary, so this is how far a time may be from its share of the bytes."""


class Upload(msgspec.Struct, frozen=True):
    id: str
    room_id: str
    user_id: str
    folder: str
    name: str
    fingerprint: str
    size: int
    part_size: int
    received: int = 0
    checked: bool = False
    wanted: list[int] = []

    @property
    def parts(self) -> range:
        return range(-(-self.size // self.part_size))

    def size_of(self, part: int) -> int:
        return min(self.part_size, self.size - part * self.part_size)


def part_size_for(size: int) -> int:
    """Small parts make a seek quick, and large ones spare requests and files."""
    return MIB if size <= GIB // 2 else 2 * MIB if size <= 2 * GIB else MAX_PART_BYTES


def next_parts(upload: Upload, present: Set[int], watched: float) -> list[int]:
    """The most urgent of the missing parts. `watched` is the room's position, as a share of the film."""
    parts = upload.parts
    # An index is at one end or the other, and the last part may be a single byte.
    end = parts[-2:]
    guess = int(min(watched, 1) * len(parts))
    # A part that was waited for near the guess is where the players really are.
    near = [part for part in upload.wanted if part not in end and abs(part - guess) <= _NEAR * len(parts)]
    start = min(near, key=lambda part: abs(part - guess), default=guess)
    order = chain([0], reversed(end), upload.wanted, parts[start:], parts[:start])
    return list(islice(dict.fromkeys(part for part in order if part not in present), MAX_NEXT))


class Space(NamedTuple):
    """Bytes that are left."""

    in_room: int
    in_all: int
    on_disk: int
    """Less what unfinished uploads are still to bring."""


def require_space(size: int, space: Space) -> None:
    left, reason = min(
        (space.in_room, "upload.room_quota"),
        (space.in_all, "upload.server_quota"),
        (space.on_disk - RESERVED_BYTES, "upload.no_disk"),
    )
    if size > left:
        raise Refusal(reason, size=describe_size(size), left=describe_size(max(left, 0)))


def describe_size(size: int) -> str:
    return f"{size / GIB:.2f} GiB" if size >= GIB else f"{size / MIB:.1f} MiB"
