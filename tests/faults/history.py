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
_DENIALS = frozenset(
    {"permission.missing", "permission.owner_only", "room.not_found"}
    | {f"member.{status}" for status in ("waiting", "left", "kicked", "banned")}
)


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    """It had no effect, and never will."""
    UNKNOWN = "unknown"
    """It may have taken effect, or may yet."""


class Operation(msgspec.Struct, gc=False, array_like=True):
    """One request on the wire. A command that is sent three times is three operations."""

    kind: str
    """A command's or a message's type, or a kind of read such as `read`, `observe`, `connect` or `page`."""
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
    content: int | None = None
    """What was read, or a command's fields, as a key of the room's `contents`."""
    expected: tuple[str, int, float] | None = None
    """A text, how often what was read must hold it, and since when it has been so."""
    bots: tuple[str, ...] = ()
    """The bots that a command removes, because it takes a right from their maker."""
    reason: str | None = None

    @property
    def is_denial(self):
        """Refused for who the caller is, and not for what they asked. A handshake gives no reason."""
        if self.reason is None:
            return self.code in ("unauthenticated", "forbidden", "not_found")
        return self.code == "unauthenticated" or self.reason in _DENIALS


class Push(msgspec.Struct, gc=False, array_like=True):
    """A frame that a socket received, or its end."""

    kind: str
    """A frame's type, `closed`, `observing` for an observation's ack, or `misfit` for a bad patch."""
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
    content: int | None = None
    """The state that the client then holds, as a key of the room's `contents`."""
    was_patch: bool = False


class RoomHistory(msgspec.Struct):
    owner: str = ""
    seats: int | None = None
    invite_uses: int | None = None
    owner_token: str = ""
    operations: list[Operation] = []
    pushes: list[Push] = []
    settled_at: float | None = None
    """When, with every command answered, its sockets had to have caught up."""
    contents: dict[int, str] = {}
    """Each distinct JSON text that was read or sent, by its hash."""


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
    findings: list[tuple[str, str]] = []
    """Broken promises that only a fault could see, each by its name and with what happened."""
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
