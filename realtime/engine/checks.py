"""Subscribers' messages that wait for their pump's next read of Access, which authorizes them all at once."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from consistency import Readings, View

# A message that closely follows others waits this long at most, so that many share one read.
_WINDOW_PER_SUBSCRIBER, _MAX_WINDOW = 0.0001, 0.08


class Check(NamedTuple):
    views: Sequence[View[Any]]
    """What the message reads."""
    done: asyncio.Future[Readings | None]
    """None if the pump stopped or could not read."""


class Checks:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._waiting: list[Check] = []
        self._taken_at = 0.0

    async def wait(self, views: Sequence[View[Any]], subscribers: int, *, urgent: bool) -> Readings | None:
        loop = asyncio.get_running_loop()
        self._waiting.append(check := Check(views, loop.create_future()))
        due = self._taken_at + min(subscribers * _WINDOW_PER_SUBSCRIBER, _MAX_WINDOW)
        if urgent or loop.time() >= due:
            self._wake()
        elif len(self._waiting) == 1:
            loop.call_at(due, self._wake)
        return await check.done

    def take(self) -> list[Check]:
        """Before the read begins. All are taken whatever the time, since a timer may fire early."""
        checks, self._waiting = self._waiting, []
        if checks:
            self._taken_at = asyncio.get_running_loop().time()
        return checks
