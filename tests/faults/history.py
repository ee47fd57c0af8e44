"""What clients asked and were told. It is all that the checker knows.

Every time comes from one clock in one process. A start is noted before sending and an end after receiving, so
what the server did lies between them.
"""

import time
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec

NEVER = float("inf")
now = time.perf_counter


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    """It had no effect, and never will."""
    UNKNOWN = "unknown"
    """It may have taken effect, or may yet."""


class Operation(msgspec.Struct, gc=False, array_like=True):
    """One request on the wire. A command that is sent three times is three operations."""

    kind: str
    """A command's type, or `read`, `observe`, `connect`, `time` or `transcript`."""
    user: str
    node: int
    start: float
    end: float = NEVER
    outcome: Outcome = Outcome.UNKNOWN
    code: str | None = None
    request: str | None = None
    """A command's id, which its repeats share."""
    subject: str | None = None
    """The resource that is read, or the user whom a command is about."""
    value: Any = None
    """What was read, or the mark that a command writes: a number that no other command in the room has."""
    version: int | None = None
    withheld: tuple[str, ...] | None = None
    """The permissions that a command takes away, in place of those that the last of its kind took."""
    result: Any = None


class Push(msgspec.Struct, gc=False, array_like=True):
    """A frame that a socket received, or its end."""

    kind: str
    """`state`, `event`, `reset`, `ended`, `closed`, or `observing` for the ack that starts an observation."""
    user: str
    node: int
    socket: int
    at: float
    resource: str | None = None
    version: int | None = None
    """A state's version, an event's `seq`, or the cursor that an observation starts from."""
    value: Any = None
    prev: int | None = None
    in_recap: bool = False
    """Part of the recent history that starts a chat afresh, which has every message but not every note."""


class RoomHistory(msgspec.Struct):
    owner: str = ""
    seats: int | None = None
    invite_uses: int | None = None
    owner_token: str = ""
    operations: list[Operation] = []
    pushes: list[Push] = []
    settled_at: float | None = None
    """When, with every fault healed and every command answered, its sockets had to have caught up."""


class Strike(msgspec.Struct):
    fault: str
    node: int | None
    start: float
    end: float


class History(msgspec.Struct):
    rooms: dict[str, RoomHistory] = msgspec.field(default_factory=lambda: {"": RoomHistory()})
    """By id. Under the empty id is what happens outside any room."""
    strikes: list[Strike] = []
    leftovers: list[str] = []
    """What was still wrong with the cluster when the time to heal ran out."""
    stale_in_copies: list[str] = []
    """What a copy of the database served, though only its original held it."""
    began: float = msgspec.field(default_factory=now)

    def operations(self):
        return (operation for room in self.rooms.values() for operation in room.operations)

    def pushes(self):
        return (push for room in self.rooms.values() for push in room.pushes)

    def save(self, path):
        Path(path).write_bytes(msgspec.msgpack.encode(self))

    @classmethod
    def load(cls, path):
        return msgspec.msgpack.decode(Path(path).read_bytes(), type=cls)
