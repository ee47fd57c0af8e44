"""A failure, and a cancellation, at every await of the write path."""

import asyncio
from itertools import count

import pytest
from asyncpg import ForeignKeyViolationError

from consistency import OutcomeUnknown, Unavailable
from consistency.write.attempt import Writer
from consistency.write.outcomes import PostCommit
from examples.coupons.shop import COUPON, HELD, OFFER, PAGE, VOUCHER, offer, redeem
from tests.consistency.faults import CANCEL, FAIL_AT_ONCE, LOSE_THE_REPLY, Injector
from tests.consistency.tools import fail_after_reserving, through
from tests.support.library import returning
from tests.support.mutation import swap
from tests.support.waiting import until


class Trials:
    """Redeems one fresh coupon after another, and checks what each attempt leaves behind."""

    def __init__(self, node, other, proxy, ending):
        self.node, self.other, self.proxy, self.ending = node, other, proxy, ending
        self._codes = map(str, count())

    async def run(self, injector):
        node, code, called = self.node, next(self._codes), []
        await offer(self.other, code, "old", 3)
        await self.other.read_many([PAGE(code), HELD(code, "ann")])

        async def callback():
            called.append(code)

        async def more(transaction):
            transaction.after_commit(callback)
            await transaction.redact(OFFER(code), 1, b"")
            if self.ending == "rollback":
                await fail_after_reserving(transaction)
            if self.ending == "lost_commit":
                self.proxy.cut_after(b"COMMIT\0")

        await node.database.fetchval("SELECT 1")  # So that every trial comes to the same awaits.
        if self.ending == "commit_on_new_connection":
            # With the stock already counted, it is the transaction that has to connect.
            with pytest.raises(ZeroDivisionError):
                await self.other.redeem_then(lambda _: 1 / 0, code=code)
            await node.database._pool.expire_connections()
        result = await injector.run(node.redeem_then(more, code=code))
        self.proxy.heal()
        await node.post_commit.reconcile()
        await until(self._no_lock_is_held)
        return result, await self._check(code, called)

    async def _no_lock_is_held(self):
        return not await self.other.locks()

    async def _check(self, code, called):
        node, other = self.node, self.other
        assert "pending" not in [await other.fence(COUPON(code)), await other.fence(VOUCHER(code, "ann"))]
        taken = await other.count(f"vouchers WHERE code = '{code}'")
        assert await other.count(f"consistency_log WHERE log = 'offer:{code}'") == taken
        assert await other.count(f"consistency_receipts WHERE scope = '{code}/ann'") == taken
        assert len(called) == taken
        for reader in (node, other):
            readings = await reader.read_many([PAGE(code), HELD(code, "ann")])
            assert (readings[PAGE(code)].value.remaining, readings[HELD(code, "ann")].value) == (
                3 - taken,
                taken,
            )
        assert node.metric("consistency_reconciliation_backlog") == 0
        assert node.database._pool.get_idle_size() == node.database._pool.get_size()
        assert not node.scheduler._queues
        await redeem(other, code, "bob", "1")
        assert await other.stock(code) == (2 - taken, 0)
        return bool(taken)


@pytest.fixture
async def make_trials(start, postgres, shop_url, proxy_to):
    proxy = await proxy_to(postgres)
    node, other = await start(url=through(proxy, shop_url)), await start()

    async def make_trials(ending):
        trials = Trials(node, other, proxy, ending)
        await trials.run(Injector())  # Redis learns the scripts.
        await trials.run(survey := Injector())
        return trials, survey.points

    return make_trials


@pytest.mark.parametrize("fault", [CANCEL, FAIL_AT_ONCE, LOSE_THE_REPLY])
@pytest.mark.parametrize("ending", ["commit", "commit_on_new_connection", "rollback", "lost_commit"])
async def test_a_fault_at_any_await_leaves_nothing_behind(make_trials, ending, fault):
    trials, points = await make_trials(ending)
    if ending == "commit":
        steps = "Holds.take Database.begin prefetch FenceStore.reserve"
        steps += " Statements.flush Attempt.record Database.release FenceStore.settle Holds.end"
        assert [step for step in steps.split() if not any(point.within(step) for point in points)] == []
    elif ending == "commit_on_new_connection":
        points = [point for point in points if point.within("Database.acquire")]
        assert points
    else:  # Up to their ending, they run like a commit.
        points = [
            p for p in points if any(p.within(f"Writer.{f}") for f in ("_end", "_commit", "_roll_back"))
        ]
        assert any(p.within("FenceStore.abort" if ending == "rollback" else "find_outcome") for p in points)
    for point in points:
        if fault != CANCEL and point.within("Writer._end"):
            continue  # It only waits for the ending, whose own awaits are in the list.
        try:
            result, committed = await trials.run(injector := Injector(point, fault))
            assert point in injector.points
            if fault == CANCEL:
                assert isinstance(result, asyncio.CancelledError)
            elif committed:
                assert result is None or (ending == "lost_commit" and isinstance(result, OutcomeUnknown))
            else:
                assert isinstance(result, Unavailable | ForeignKeyViolationError)
        except Exception as error:
            error.add_note(f"Injected at {point}")
            raise


@pytest.mark.parametrize(
    "step",
    [PostCommit._abort, PostCommit._end_holds, Writer._roll_back],
    ids=["no_abort", "no_compensation", "cancellation_not_caught"],
)
async def test_the_trials_notice_a_missing_clean_up(make_trials, monkeypatch, step):
    trials, points = await make_trials("commit")
    swap(monkeypatch, step, returning())
    monkeypatch.setattr(trials, "_no_lock_is_held", lambda: True)
    with pytest.raises(AssertionError):
        await trials.run(
            Injector(
                next(p for p in points if p.within("Statements._send") and p.within("Attempt.record")),
                CANCEL,
            )
        )
