"""Queues writers inside the node, so that one busy owner holds one connection and not the whole pool."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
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


class Turns:
    def __init__(self, writers: int, patience: float) -> None:
        self._writers = asyncio.Semaphore(writers)
        self._patience = patience
        self._lines: dict[Owner | None, _Line] = {}
        self._waiting = 0

    @asynccontextmanager
    async def take(self, owner: Owner | None) -> AsyncIterator[None]:
        line = self._lines.get(owner) or _Line()
        require_place(line.length, self._waiting)
        self._lines[owner] = line
        line.length += 1
        self._waiting += 1
        try:
            async with AsyncExitStack() as held:
                try:
                    async with asyncio.timeout(self._patience):
                        if owner is not None:
                            await held.enter_async_context(line.lock)
                        await held.enter_async_context(self._writers)
                except TimeoutError:
                    raise Overloaded("the write waited too long for its turn") from None
                yield
        finally:
            self._waiting -= 1
            line.length -= 1
            if not line.length:
                del self._lines[owner]
