"""Queues writers inside the node, so that one busy owner holds one connection and not the whole pool."""

import asyncio
from dataclasses import dataclass, field

from consistency.domains import Owner
from consistency.errors import Overloaded

_MOST_FOR_ONE_OWNER = 1024
_MOST_IN_ALL = 8192


def require_place(for_this_owner: int, in_all: int) -> None:
    if for_this_owner >= _MOST_FOR_ONE_OWNER or in_all >= _MOST_IN_ALL:
        raise Overloaded("too many writes are waiting")


@dataclass(slots=True)
class _Line:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0


@dataclass(slots=True)
class Turn:
    owner: Owner | None
    held: list[asyncio.Lock | asyncio.Semaphore] = field(default_factory=list)


class Turns:
    def __init__(self, writers: int, patience: float) -> None:
        self._writers = asyncio.Semaphore(writers)
        self._patience = patience
        self._lines: dict[Owner | None, _Line] = {}
        self._waiting = 0

    async def take(self, owner: Owner | None) -> Turn:
        """Follow it with `end`, unless it raises."""
        line = self._lines.get(owner) or _Line()
        require_place(line.length, self._waiting)
        self._lines[owner] = line
        line.length += 1
        self._waiting += 1
        turn = Turn(owner)
        try:
            async with asyncio.timeout(self._patience):
                for gate in (self._writers,) if owner is None else (line.lock, self._writers):
                    await gate.acquire()
                    turn.held.append(gate)
        except BaseException as error:
            self.end(turn)
            if isinstance(error, TimeoutError):
                raise Overloaded("the write waited too long for its turn") from None
            raise
        return turn

    def end(self, turn: Turn) -> None:
        for gate in turn.held:
            gate.release()
        self._waiting -= 1
        line = self._lines[turn.owner]
        line.length -= 1
        if not line.length:
            del self._lines[turn.owner]
