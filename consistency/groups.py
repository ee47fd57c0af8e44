"""Commits the writes that are queued for one owner together, so that they share a lock, a flush and a settle.

Bodies run one after another in a single transaction, and each sees what the earlier ones did, just as if they
had committed. There are no savepoints, because no rollback reaches Redis. When a body fails, the whole group
is rolled back, those before it are run again without it, and it then leads the next group. A body gets its
own error only from that first place, where nothing uncommitted can have caused it.
"""

import asyncio
import contextvars
import itertools
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from consistency import turns
from consistency.domains import Owner
from consistency.errors import Overloaded, Unavailable
from consistency.receipts import Request
from consistency.timing import steady
from consistency.transaction import Transaction

T = TypeVar("T")
Body = Callable[[Transaction], Awaitable[Any]]
Run = Callable[[Body, Collection[Owner], Collection[Owner], Sequence[Request]], Awaitable[None]]

_MOST_WRITES = 32
_MOST_SECONDS = 0.05
"""A group takes on no more after this long: the first write waits for the last, and all share one `now`."""


@dataclass(slots=True)
class _Write:
    body: Body
    shared: Collection[Owner]
    request: Request
    deadline: float
    outcome: asyncio.Future[Any]


class _Group:
    """The body of the shared transaction."""

    def __init__(self, writes: list[_Write]) -> None:
        self.writes = writes
        self.started = 0
        self.results: list[Any] = []

    async def run(self, transaction: Transaction) -> None:
        self.started, self.results = 0, []
        until = steady() + _MOST_SECONDS
        for write in self.writes:
            # A repeat ends in a rollback, so it can share with nobody.
            is_repeat = transaction.is_repeat(write.request)
            if is_repeat and self.started:
                return
            transaction.turn_to(write.request)
            self.started += 1
            self.results.append(await write.body(transaction))
            if is_repeat or steady() > until:
                return


class Groups:
    def __init__(self, run: Run, patience: float) -> None:
        self._run = run
        self._patience = patience
        self._lines: dict[Owner, deque[_Write]] = {}
        self._servers: set[asyncio.Task[None]] = set()
        self._waiting = 0

    async def write(
        self,
        body: Callable[[Transaction], Awaitable[T]],
        shared: Collection[Owner],
        owner: Owner,
        request: Request,
    ) -> T:
        turns.require_place(len(self._lines.get(owner, ())), self._waiting)
        if owner not in self._lines:
            self._lines[owner] = deque()
            server = asyncio.create_task(self._serve(owner), context=contextvars.Context())
            self._servers.add(server)
            server.add_done_callback(self._servers.discard)
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._lines[owner].append(_Write(body, shared, request, steady() + self._patience, outcome))
        self._waiting += 1
        return await outcome

    async def close(self) -> None:
        await asyncio.gather(*self._servers)

    async def _serve(self, owner: Owner) -> None:
        line, most = self._lines[owner], _MOST_WRITES
        try:
            while line:
                if line[0].outcome.done() or steady() > line[0].deadline:
                    self._finish(line, Overloaded("the write waited too long for its turn"))
                else:
                    most = await self._attempt(owner, line, _Group(_next_writes(line, most)))
        finally:
            del self._lines[owner]

    async def _attempt(self, owner: Owner, line: deque[_Write], group: _Group) -> int:
        """Returns how many writes the next group may have."""
        shared = {other for write in group.writes for other in write.shared}
        try:
            await self._run(group.run, shared, [owner], [write.request for write in group.writes])
        except Exception as error:
            if group.started > 1 and not isinstance(error, Unavailable):
                return len(group.results) if len(group.results) < group.started else group.started // 2
            for _ in range(group.started or len(group.writes)):
                self._finish(line, error)
        else:
            for result in group.results:
                self._finish(line, None, result)
        return _MOST_WRITES

    def _finish(self, line: deque[_Write], error: Exception | None, result: object = None) -> None:
        outcome = line.popleft().outcome
        self._waiting -= 1
        if outcome.done():  # Its caller was cancelled.
            return
        if error:
            outcome.set_exception(error)
        else:
            outcome.set_result(result)


def _next_writes(line: deque[_Write], most: int) -> list[_Write]:
    """The head of the line, up to a write that was given up, or that must first see another's receipt."""
    writes: dict[tuple[str, str], _Write] = {}
    for write in itertools.islice(line, most):
        name = (write.request.scope, write.request.id)
        if name in writes or write.outcome.done():
            break
        writes[name] = write
    return list(writes.values())
