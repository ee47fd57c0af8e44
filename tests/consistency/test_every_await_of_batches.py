"""A failure, a lost connection and a cancellation at every await of writes that share a transaction."""

import asyncio
from collections import defaultdict
from itertools import count
from typing import NamedTuple

import pytest
from asyncpg import ForeignKeyViolationError

from consistency import OutcomeUnknown, Unavailable
from consistency.write import scheduler
from consistency.write.outcomes import PostCommit
from consistency.write.scheduler import Scheduler
from examples.coupons.shop import COUPON, offer
from tests.consistency.faults import FAIL_AT_ONCE, LOSE_THE_REPLY, Injector
from tests.consistency.letters import TITLE, add_letter, logged, refuse, refuse_at_once
from tests.consistency.tools import before_commit, fail_after_reserving, through
from tests.support.library import returning
from tests.support.mutation import both_ways, swap
from tests.support.waiting import until

CUT, CANCEL_A_CALLER, CANCEL_THE_BATCH = "cut", "cancel_a_caller", "cancel_the_batch"
REFUSALS = (LookupError, ForeignKeyViolationError)
EARLIER = "p"
"""A request that each coupon has had before the trial."""


class Letter(NamedTuple):
    letter: str
    owner: int = 0
    first: object = None
    then: object = None

    @property
    def is_refused(self):
        return bool(self.first or self.then)


class Scenario(NamedTuple):
    writes: list[Letter]
    steps: str
    """Functions that some await must be in, or the scenario does not do what it is meant to."""
    faults: tuple[str, ...] = (FAIL_AT_ONCE, LOSE_THE_REPLY, CUT, CANCEL_A_CALLER, CANCEL_THE_BATCH)
    loses_commit: bool = False


SCENARIOS = {
    "refusal_and_repeats": Scenario(
        [Letter("a"), Letter("x", first=refuse_at_once), Letter("b"), Letter(EARLIER), Letter("a")],
        "Database.begin prefetch FenceStore.reserve Attempt.record FenceStore.settle Writer._replay",
    ),
    "run_again": Scenario(
        [Letter("a"), Letter("x", then=fail_after_reserving)],
        "FenceStore.abort FenceStore.settle",
        (LOSE_THE_REPLY, CANCEL_THE_BATCH),
    ),
    "cross_owner": Scenario(
        [Letter("a"), Letter("a", 1), Letter("x", 1, first=refuse_at_once), Letter("b"), Letter(EARLIER, 1)],
        "Database.try_locks FenceStore.settle Writer._replay",
    ),
    "cross_owner_run_again": Scenario(
        [Letter("a"), Letter("x", 1, then=refuse)],
        "Database.try_locks Writer._roll_back FenceStore.settle",
        (FAIL_AT_ONCE, CANCEL_A_CALLER),
    ),
    "lost_commit": Scenario([Letter("a"), Letter("a", 1), Letter("b")], "find_outcome", loses_commit=True),
}


class Trials:
    """Sends the same writes to fresh coupons again and again, and checks what each time leaves behind."""

    def __init__(self, node, other, proxy, psql, scenario):
        self.node, self.other, self.proxy, self.psql, self.scenario = node, other, proxy, psql, scenario
        self._numbers = count()

    async def run(self, point=None, fault=None):
        """Returns the points that it came to."""
        number, letters = next(self._numbers), self.scenario.writes
        codes = [f"{number}/{owner}" for owner in sorted({letter.owner for letter in letters})]
        await asyncio.gather(*map(self._prepare, codes))
        callers, called, victim = [], defaultdict(list), number % len(letters)
        node, pool = self.node, self.node.database._pool

        def cancel():
            for task in (
                [callers[victim]] if fault == CANCEL_A_CALLER else filter(began, node.scheduler._tasks)
            ):
                task.cancel()

        action = {CUT: self.proxy.cut, CANCEL_A_CALLER: cancel, CANCEL_THE_BATCH: cancel}.get(fault, fault)

        async def write_all():
            callers.extend(self._write(letter, codes[letter.owner], called) for letter in letters)
            return await asyncio.gather(*callers, return_exceptions=True)

        # So that every trial comes to the same awaits: one connection is ready, and none replaces a lost one.
        if self.scenario.loses_commit and pool.get_size() > 1:
            self.proxy.cut()
            await until(lambda: not pool.get_size())
        await until(self._is_connected)
        if self.scenario.loses_commit:
            self.proxy.cut_after(b"COMMIT\0")
        outcomes = await (injector := Injector(point, action)).run(write_all())
        self.proxy.heal()
        await until(self._is_connected)
        await self.node.post_commit.reconcile()
        await until(self._no_lock_is_held)

        for place, (letter, outcome) in enumerate(zip(letters, outcomes, strict=True)):
            allowed = REFUSALS if letter.is_refused else (str,)
            if fault == CANCEL_A_CALLER:
                allowed += (asyncio.CancelledError,) if place == victim else ()
            elif fault:
                allowed += (OutcomeUnknown,) if fault == CANCEL_THE_BATCH else (Unavailable,)
            assert isinstance(outcome, allowed), outcomes
            assert "deadline" not in str(outcome)
        for owner, code in enumerate(codes):
            own = [pair for pair in zip(letters, outcomes, strict=True) if pair[0].owner == owner]
            await self._check(code, own, called[code])
        assert node.metric("consistency_reconciliation_backlog") == 0
        assert pool.get_idle_size() == pool.get_size()
        assert (node.scheduler._queues, node.scheduler._queued, node.scheduler._running) == ({}, 0, 0)
        return injector.points

    async def _prepare(self, code):
        await offer(self.other, code, "", 1)
        await add_letter(self.other, EARLIER, code=code)

    def _write(self, letter, code, called):
        async def callback():
            called[code].append(letter.letter)

        async def then(transaction):
            transaction.after_commit(callback)
            if letter.then:
                await letter.then(transaction)

        return add_letter(self.node, letter.letter, then, first=letter.first, code=code)

    async def _is_connected(self):
        try:
            return await self.node.database.fetchval("SELECT true")
        except Unavailable:
            return False

    async def _no_lock_is_held(self):
        return not await self.other.locks()

    async def _check(self, code, outcomes, called):
        title, version, receipts = await self.psql.fetchrow(
            "SELECT title, version, (SELECT count(*) FROM consistency_receipts WHERE scope = $1)"
            " FROM coupons WHERE code = $1",
            code,
        )
        assert await self.other.fence(COUPON(code)) in (version, None)
        assert [(await node.read(TITLE(code))).value for node in (self.node, self.other)] == [title] * 2
        assert (await logged(self.psql, code), receipts) == (title.encode(), len(title))
        assert EARLIER + "".join(called) == title

        wanted = {letter.letter for letter, _ in outcomes if not letter.is_refused} | {EARLIER}
        answers = [(letter.letter, outcome) for letter, outcome in outcomes if isinstance(outcome, str)]
        unsure = (str, OutcomeUnknown, asyncio.CancelledError)
        possible = {letter.letter for letter, outcome in outcomes if isinstance(outcome, unsure)} | {EARLIER}
        assert set(title) <= possible & wanted
        # What was committed is answered as it was the first time, and the rest takes effect now.
        retries = sorted(wanted - {EARLIER})
        again = await asyncio.gather(*(add_letter(self.other, each, code=code) for each in retries))
        final = (await self.other.read(TITLE(code))).value
        assert (sorted(final), final.startswith(title)) == (sorted(wanted), True)
        assert all(letter in title for letter, _ in answers)
        for letter, answer in [*answers, *zip(retries, again, strict=True)]:
            assert answer == final[: final.index(letter) + 1]


def began(task):
    """Cancelling one that has not would skip the injector's wrapper. That case has a test of its own."""
    return task.get_coro().cr_suspended or task.get_coro().cr_running


@pytest.fixture
async def make_trials(start, postgres, shop_url, proxy_to, psql, monkeypatch):
    monkeypatch.setattr(scheduler, "BUSY_WRITES", 0)
    proxy = await proxy_to(postgres)
    node, other = await start(url=through(proxy, shop_url)), await start()
    node.epochs.wait_until_writable = returning(True)  # No worker polls, and Redis fails only once.

    async def make_trials(name):
        trials = Trials(node, other, proxy, psql, SCENARIOS[name])
        await trials.run()  # Redis learns the scripts.
        return trials, [point for point in await trials.run() if point.stack]

    return make_trials


@pytest.mark.parametrize(("name", "fault"), [(name, f) for name in SCENARIOS for f in SCENARIOS[name].faults])
async def test_a_fault_at_any_await_leaves_each_write_whole_or_absent(make_trials, name, fault):
    trials, points = await make_trials(name)
    steps = trials.scenario.steps.split()
    assert [step for step in steps if not any(point.within(step) for point in points)] == []
    if trials.scenario.loses_commit:  # Up to its ending, it runs like any other.
        points = [point for point in points if point.within("Writer._commit")]
    for point in points:
        if fault != CANCEL_THE_BATCH and point.within("Writer._end"):
            continue  # It only waits for the ending, whose own awaits are in the list.
        try:
            assert point in await trials.run(point, fault)
        except Exception as error:
            error.add_note(f"Injected at {point}")
            raise


async def test_the_trials_notice_a_missing_clean_up(make_trials, monkeypatch):
    trials, points = await make_trials("cross_owner")
    swap(monkeypatch, PostCommit._abort, returning())
    with pytest.raises(AssertionError, match="pending"):
        await trials.run(next(point for point in points if point.within("Attempt.record")), CANCEL_THE_BATCH)


@both_ways
@pytest.mark.parametrize("moment", ["before_its_first_step", "in_its_commit"])
async def test_a_cancelled_batch_leaves_nobody_waiting(pair, moment, broken, monkeypatch):
    if broken:
        swap(monkeypatch, Scheduler._after_task, lambda self, batch, turn, task: self._tasks.discard(task))
    a, b = pair
    gate = before_commit(a)
    write = add_letter(a, "a")
    if moment == "in_its_commit":
        await gate.stop(asyncio.wait([write]))
    while not a.scheduler._tasks:
        await asyncio.sleep(0)
    [task] = a.scheduler._tasks
    assert began(task) == (moment == "in_its_commit")
    task.cancel()
    gate.open()
    await asyncio.wait([task])
    await a.scheduler.close()
    await asyncio.sleep(0)
    assert write.done() != broken
    if broken:
        write.cancel()
    elif moment == "in_its_commit":
        assert (type(write.exception()), await b.title()) == (OutcomeUnknown, "olda")
    else:
        assert (write.result(), await b.title()) == ("olda", "olda")
