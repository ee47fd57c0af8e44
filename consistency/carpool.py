"""Lets brief writes to different owners share a transaction while the node is busy.

It is only ever an attempt, and no owner can hold up another through it. It takes just the locks that are free
and gives up at once on a locked row. Whatever it leaves undone, for any reason, each owner then does in a
transaction of its own, and the receipts make that safe.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from consistency.errors import OutcomeUnknown
from consistency.group import MOST_WRITES, Group, Run, Write
from consistency.metrics import Metrics

_BUSY = 2
"""With this many writes under way, another transaction would mostly compete with them for the processor."""
_MOST_WAIT = 0.005
"""Those under way may be stuck behind a lock, so nobody waits for them longer than this."""


class Carpool:
    def __init__(self, run: Run, metrics: Metrics) -> None:
        self._run = run
        self._metrics = metrics
        self._under_way = 0
        self._boarding: list[Write] = []
        self._leave = asyncio.Event()
        self._back = asyncio.Event()

    @property
    def is_busy(self) -> bool:
        return self._under_way >= _BUSY

    @contextmanager
    def under_way(self, group: Group) -> Iterator[None]:
        self._under_way += len(group.writes)
        try:
            yield
        finally:
            self._under_way -= len(group.writes)
            self._leave_if_due()

    def _leave_if_due(self) -> None:
        # Half go while half are under way, so the node works on one group while PostgreSQL has the other.
        if len(self._boarding) >= self._under_way:
            self._leave.set()

    async def ride(self, writes: list[Write]) -> None:
        """Try one owner's writes along with others'. Those that have no outcome afterwards were not done."""
        if self._boarding and len(self._boarding) + len(writes) <= MOST_WRITES:
            self._boarding += writes
            self._leave_if_due()
            await self._back.wait()
            return
        self._leave.set()
        boarded, leave, back = self._boarding, self._leave, self._back = (
            list(writes),
            asyncio.Event(),
            asyncio.Event(),
        )
        timer = asyncio.get_running_loop().call_later(_MOST_WAIT, leave.set)
        try:
            await leave.wait()
            if self._boarding is boarded:
                self._boarding = []
            if len(boarded) > len(writes):
                await self._drive(Group(boarded))
        finally:
            timer.cancel()
            back.set()

    async def _drive(self, group: Group) -> None:
        try:
            with self.under_way(group):
                await self._run(group.run, group.plan(patient=False))
        except OutcomeUnknown as error:
            for write, _, _ in group.ended:
                write.finish(error)
        except Exception:
            group.ended = []  # Whoever caused it meets the same error again, alone.
        else:
            group.finish()
        self._metrics.carpool.labels("done").inc(len(group.ended))
        self._metrics.carpool.labels("left").inc(len(group.writes) - len(group.ended))
