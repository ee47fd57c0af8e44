"""Decides when each write runs, and with which others.

Every write joins the queue of its owner, and an owner has one transaction at a time, so that a busy owner
takes one connection and not the whole pool. A write has one deadline, counted from when it was submitted.

An ordinary write runs in its caller's task. Writes marked `together` run in a task of the scheduler, as a
*batch*: several bodies in one transaction, where each sees what the earlier ones did. There are no
savepoints, so a body that fails after doing anything rolls the batch back. Those before it are then run again
without it, and it gets its error only from the first place, where nothing uncommitted can have caused it.

While the node is busy, `brief` writes of different owners share a *cross-owner batch*. It takes only the
locks that are free and soon gives up on a locked row, so no owner can delay another. Whatever it leaves
undone, each owner then does in a batch of its own. Nothing of that was committed.

A write that `can_wait` lets its owner's others go first, for a few turns, and cannot fill the queue. While
such writes come fast enough to share transactions anyway, they wait a moment, so that more share the next.
"""

import asyncio
import contextvars
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from consistency.errors import (
    FencesUnavailable,
    OutcomeUnknown,
    Overloaded,
    ProtocolViolation,
    RowChanged,
    Unavailable,
)
from consistency.node import Node
from consistency.timing import steady
from consistency.write.attempt import DEADLINE_GRACE, Attempt, Plan, Writer, refuse_nesting
from consistency.write.receipts import Request
from consistency.write.transaction import Transaction

T = TypeVar("T")
Body = Callable[[Transaction], Awaitable[T]]

MAX_QUEUED_FOR_OWNER = 1024
MAX_QUEUED = 8192
SHARE_THAT_CAN_WAIT = 0.75
"""Of both limits. The rest is kept for the other writes."""
MAX_TIMES_PASSED = 4
"""Then the write at the head of the queue has its turn, so that a stream of others cannot keep it out."""
MAX_BATCH_WRITES = 32
MAX_BATCH_SECONDS = 0.05
"""A batch starts no body after this long: its first write waits for its last, and all share one `now`."""
BUSY_WRITES = 2
"""With this many writes in running batches, another transaction would mostly compete for the processor."""
MAX_GATHER_SECONDS = 0.005
"""Running batches may be stuck behind a lock, so a cross-owner batch waits no longer than this for them."""
MIN_BUSY_BATCH = 3
WINDOW_PER_WRITE, MAX_WINDOW = 0.004, 0.04
"""After a batch of that many writes that can wait, the next waits this long for each of them."""


@dataclass(slots=True, eq=False)
class Write:
    plan: Plan
    queue: Hashable
    """Its owner: the last that it locks exclusively."""
    deadline: float
    body: Body[Any] | None
    """None for a write that its caller runs. Its `result` then only says that it may start."""
    result: asyncio.Future[Any]
    brief: bool = False
    can_wait: bool = False
    times_passed: int = 0
    max_batch: int = MAX_BATCH_WRITES
    """For a batch in which this write is the first."""
    has_turn: bool = False
    """Whether its caller has been told to start."""
    may_commit: bool = False
    """Whether its body has begun in a transaction that has not rolled back."""
    last_error: Exception | None = None
    committed: tuple[Exception | None, object] | None = None
    """How its body ended, from the commit on. The caller gets it after the post-commit steps."""

    @property
    def request(self) -> Request | None:
        return self.plan.requests[0] if self.plan.requests else None

    @property
    def receipt_key(self) -> object:
        return (request.scope, request.id) if (request := self.request) else self

    def finish(self, error: Exception | None, value: object = None) -> None:
        if self.result.done():  # It has expired, or its caller was cancelled.
            return
        if error:
            self.result.set_exception(error)
        else:
            self.result.set_result(value)

    def expire(self) -> None:
        if self.committed:
            self.finish(*self.committed)
        elif self.may_commit:
            self.finish(OutcomeUnknown("the write was still running at its deadline"))
        else:
            self.finish(self.last_error or Overloaded("the write could not start before its deadline"))


async def _call(body: Body[T], transaction: Transaction) -> T:
    """A body that awaits something cancelled must not end the task that its whole batch runs in."""
    try:
        return await body(transaction)
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise ProtocolViolation("the body of a write awaited something that was cancelled") from error


class Batch:
    def __init__(self, writes: list[Write]) -> None:
        self.writes = writes
        self.owners = list({owner: None for write in writes for owner in write.plan.exclusive})
        self.is_cross_owner = len(self.owners) > 1
        self.deadline = max(write.deadline for write in writes)
        self.started: list[Write] = []
        self.ended: dict[Write, tuple[Exception | None, object]] = {}

    def plan(self) -> Plan:
        return Plan(
            {other for write in self.writes for other in write.plan.shared},
            self.owners,
            [request for write in self.writes for request in write.plan.requests],
            dict.fromkeys(entry for write in self.writes for entry in write.plan.reads),
            blocking=not self.is_cross_owner,
        )

    async def run_bodies(self, attempt: Attempt) -> None:
        until = steady() + MAX_BATCH_SECONDS
        skipped: set[Hashable] = set()
        for write in self.writes:
            if write.result.done() or write.body is None:
                continue
            # A repeated request ends in a rollback, so it cannot share a transaction.
            is_repeat = write.request in attempt.receipts
            if write.queue in skipped or not attempt.has_locks(write.plan) or (is_repeat and self.started):
                skipped.add(write.queue)  # Its later writes must not overtake it.
                continue
            self.started.append(write)
            write.may_commit = True
            try:
                self.ended[write] = None, await _call(write.body, Transaction(attempt, write.plan))
            except Exception as error:
                if not attempt.withdraw(write.request):
                    raise
                self.ended[write] = error, None
            if is_repeat or steady() > until:
                return

    def succeed(self) -> None:
        """Even a refusal is given only now, since it may rest on what an earlier body wrote."""
        for write, (error, value) in self.ended.items():
            write.finish(error, value)

    def fail(self, error: Exception) -> None:
        """Give the error to the writes that it concerns. The others stay queued."""
        suspects, ended = self.started or self.writes, len(self.ended)
        is_shared = isinstance(error, Unavailable) and not isinstance(error, RowChanged)
        if isinstance(error, OutcomeUnknown):
            failed = self.started
        elif self.is_cross_owner:
            failed = []  # The write that caused it meets the same error in its owner's batch.
        elif len(suspects) > 1 and not is_shared:
            # Stop before the body that raised. If a statement of them all failed, find its write by halving.
            suspects[0].max_batch = ended if 0 < ended < len(suspects) else len(suspects) // 2
            suspects[0].brief = False
            failed = []
        else:
            failed = suspects
        for write in failed:
            write.finish(error)

    def abandon(self) -> None:
        """Its task was cancelled, though a commit may go on. The writes that had not begun stay queued."""
        for write in self.started:
            if write.may_commit:
                write.finish(*write.committed or (OutcomeUnknown("the write's task was cancelled"), None))


class Scheduler:
    def __init__(self, node: Node, writer: Writer) -> None:
        self._node = node
        self._writer = writer
        self._patience = node.timing.write_patience
        self._loop = asyncio.get_running_loop()
        self._queues: dict[Hashable, dict[Write, None]] = {}
        """Ordered sets. An owner has one from its first write until `_start_next` finds nothing to do."""
        self._windows: dict[Hashable, asyncio.Handle] = {}
        """For each owner whose writes are waiting for more, the timer that will start them."""
        self._queued = 0
        self._running = 0
        """The writes in batches that have started."""
        self._gathered: list[Write] = []
        """The next cross-owner batch."""
        self._gather_timer: asyncio.Handle | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def write(self, body: Body[T], plan: Plan, *, together: bool, brief: bool, can_wait: bool) -> T:
        deadline = steady() + self._patience
        if together and len(plan.exclusive) == 1 and not plan.claims:
            refuse_nesting()
            result: asyncio.Future[T] = self._loop.create_future()
            with self._in_queue(Write(plan, max(plan.exclusive), deadline, body, result, brief, can_wait)):
                return await result
        while True:
            try:
                async with self.transaction(plan, deadline) as transaction:
                    return await body(transaction)
            except FencesUnavailable:
                if not await self._node.epochs.wait_until_writable(deadline):
                    raise

    @asynccontextmanager
    async def transaction(self, plan: Plan, deadline: float | None = None) -> AsyncIterator[Transaction]:
        """One attempt, in the caller's task, after the owner's earlier writes."""
        deadline = deadline or steady() + self._patience
        queue = max(plan.exclusive) if plan.exclusive else object()  # Without an owner, it has its own.
        write = Write(plan, queue, deadline, None, self._loop.create_future())

        async def wait_for_turn() -> None:
            turn.enter_context(self._in_queue(write))
            await write.result

        with ExitStack() as turn:
            async with self._writer.attempt(plan, deadline, turn.close, wait_for_turn) as attempt:
                yield Transaction(attempt, plan)

    async def close(self) -> None:
        """Wait for the writes whose callers were cancelled."""
        while self._tasks:
            await asyncio.wait(self._tasks)
        await self._writer.close()

    @contextmanager
    def _in_queue(self, write: Write) -> Iterator[None]:
        queued, share = len(self._queues.get(write.queue, ())), SHARE_THAT_CAN_WAIT if write.can_wait else 1
        if queued >= MAX_QUEUED_FOR_OWNER * share or self._queued >= MAX_QUEUED * share:
            raise Overloaded("too many writes are queued")
        ends_window = write.queue in self._windows and (not write.can_wait or queued + 1 >= MAX_BATCH_WRITES)
        if ends_window:
            self._windows.pop(write.queue).cancel()
        if ends_window or write.queue not in self._queues:
            # Not at once, so that writes which arrive in the same pass of the event loop share a batch.
            self._loop.call_soon(self._start_next, write.queue)
        queue = self._queues.setdefault(write.queue, {})
        queue[write] = None
        self._queued += 1
        timer = self._loop.call_later(write.deadline - steady(), write.expire)
        try:
            yield
        finally:
            timer.cancel()
            del queue[write]
            self._queued -= 1
            if write.has_turn:
                self._start_next(write.queue)

    def _start_next(self, owner: Hashable) -> None:
        """Called once for a new queue, and once each time that the owner's transaction ends."""
        self._windows.pop(owner, None)
        writes = _next_writes(self._queues[owner])
        if not writes:
            del self._queues[owner]
        elif writes[0].body is None:
            writes[0].has_turn = True
            writes[0].finish(None)
        elif writes[0].brief and self._running >= BUSY_WRITES:
            self._gather(list(itertools.takewhile(lambda write: write.brief, writes)))
        else:
            self._start(Batch(writes))

    def _gather(self, writes: list[Write]) -> None:
        if len(self._gathered) + len(writes) > MAX_BATCH_WRITES:
            self._start_gathered()
        is_first = not self._gathered
        self._gathered += writes
        if is_first:
            self._gather_timer = self._loop.call_later(MAX_GATHER_SECONDS, self._start_gathered)
        else:
            self._start_gathered_if_due()

    def _start_gathered_if_due(self) -> None:
        # With two batches of about equal size, the node can work on one while PostgreSQL works on the other.
        if self._gather_timer and len(self._gathered) >= self._running:
            self._gather_timer.cancel()
            self._gather_timer = self._loop.call_soon(self._start_gathered)

    def _start_gathered(self) -> None:
        if self._gather_timer:
            self._gather_timer.cancel()
        writes, self._gathered, self._gather_timer = self._gathered, [], None
        self._start(Batch(writes))

    def _start(self, batch: Batch) -> None:
        self._running += len(batch.writes)
        turn = ExitStack()
        turn.callback(self._end_turn, batch)
        # An empty context, since the batch belongs to no one caller.
        task = self._loop.create_task(self._run(batch, turn), context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(partial(self._after_task, batch, turn))

    def _after_task(self, batch: Batch, turn: ExitStack, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if task.cancelled():  # Perhaps before its first step, so `_run` cannot see to this.
            batch.abandon()
            turn.close()

    async def _run(self, batch: Batch, turn: ExitStack) -> None:
        def on_commit() -> None:
            for write, ending in batch.ended.items():
                write.committed = ending
            turn.close()

        with turn:
            try:
                async with (
                    self._writer.attempt(batch.plan(), batch.deadline, on_commit) as attempt,
                    asyncio.timeout(batch.deadline - steady() + DEADLINE_GRACE),  # No caller is waiting then.
                ):
                    await batch.run_bodies(attempt)
            except Exception as error:
                await self._handle_failure(batch, error)
            else:
                batch.succeed()
        if batch.is_cross_owner:
            done = sum(write.may_commit for write in batch.started)
            self._node.metrics.cross_owner_writes.labels("done").inc(done)
            self._node.metrics.cross_owner_writes.labels("left").inc(len(batch.writes) - done)

    async def _handle_failure(self, batch: Batch, error: Exception) -> None:
        for write in batch.started:
            write.may_commit = isinstance(error, OutcomeUnknown)
        if isinstance(error, FencesUnavailable) and not batch.is_cross_owner:
            for write in batch.writes:
                write.last_error = error
            # The owner keeps its turn meanwhile, so that its writes stay in order.
            if await self._node.epochs.wait_until_writable(batch.deadline):
                return
        batch.fail(error)

    def _end_turn(self, batch: Batch) -> None:
        self._running -= len(batch.writes)
        self._start_gathered_if_due()
        if batch.is_cross_owner:
            for write in batch.writes:
                write.brief = False
        for owner in batch.owners:
            if window := _window(batch, self._queues[owner]):
                self._windows[owner] = self._loop.call_later(window, self._start_next, owner)
            else:
                self._start_next(owner)


def _to_run(queue: dict[Write, None]) -> Iterator[Write]:
    return (write for write in queue if not (write.may_commit or write.result.done()))


def _window(batch: Batch, queue: dict[Write, None]) -> float:
    """How long the owner's next writes wait for more, after this batch."""
    done = sum(write.can_wait and write.committed is not None for write in batch.writes)
    if batch.is_cross_owner or done < MIN_BUSY_BATCH:
        return 0
    waiting = list(itertools.islice(_to_run(queue), MAX_BATCH_WRITES))
    if len(waiting) == MAX_BATCH_WRITES or not all(write.can_wait for write in waiting):
        return 0
    return min(done * WINDOW_PER_WRITE, MAX_WINDOW)


def _by_priority(writes: list[Write]) -> list[Write]:
    """Those that compete for this turn. Also counts it against a write that they pass."""
    urgent = [write for write in writes if not write.can_wait]
    if not urgent or writes[0].times_passed >= MAX_TIMES_PASSED:
        return writes
    writes[0].times_passed += writes[0].can_wait
    return urgent


def _next_writes(queue: dict[Write, None]) -> list[Write]:
    """The first write that is still to run, and those after it that may share its transaction."""
    to_run = iter(_by_priority(list(_to_run(queue))))
    first = next(to_run, None)
    if first is None or first.body is None:
        return [first] if first else []
    writes = {first.receipt_key: first}
    for write in itertools.islice(to_run, first.max_batch - 1):
        if write.body is None or write.receipt_key in writes:  # A repeat must first see the receipt.
            break
        writes[write.receipt_key] = write
    return list(writes.values())
