"""Writes to different owners that share a transaction end as they would have alone, and hold nobody up."""

import asyncio

import asyncpg
import pytest

from consistency import (
    FencesUnavailable,
    OutcomeUnknown,
    OwnerKind,
    Request,
)
from consistency.write import scheduler
from consistency.write.attempt import Attempt
from examples.coupons.shop import COUPON, OFFER, offer
from tests.consistency.letters import TITLE, add_letter, logged, refuse, refuse_at_once
from tests.consistency.tools import before_commit, fail_after_reserving, through
from tests.support.mutation import both_ways, swap
from tests.support.waiting import PATIENCE, until

CODES = ("x", "y", "z")
CUSTOMER = OwnerKind("customer", rank=-1)


@pytest.fixture
async def shop(start_pair, proxy_to, postgres, shop_url):
    """Two nodes, three coupons with empty titles that are warm on the second, and the first's PostgreSQL."""
    proxy = await proxy_to(postgres)
    a, b = await start_pair(url=through(proxy, shop_url))
    for code in CODES:
        await offer(b, code, "", 1)
    assert await titles(b) == ["", "", ""]
    return a, b, proxy


@pytest.fixture
def busy(monkeypatch):
    monkeypatch.setattr(scheduler, "BUSY_WRITES", 0)


async def titles(node, codes=CODES):
    return [(await node.read(TITLE(code))).value for code in codes]


def done_together(node):
    return node.metric("consistency_carpool_writes_total", result="done")


@pytest.mark.parametrize("fill", [True, False], ids=["from_what_was_filled", "from_postgres"])
async def test_a_busy_node_commits_several_owners_at_once_each_in_its_own_order(shop, psql, busy, fill):
    a, b, _ = shop
    before = a.metric("consistency_transactions_total")
    writes = [add_letter(a, letter, code=code, fill=fill) for letter in "ab" for code in CODES]
    assert await asyncio.gather(*writes) == ["a"] * 3 + ["ab"] * 3
    assert (a.metric("consistency_transactions_total"), done_together(a)) == (before + 1, 6)
    assert await titles(b) == ["ab"] * 3
    assert [(await b.fence(COUPON(code)), await logged(psql, code)) for code in CODES] == [(2, b"ab")] * 3
    assert await add_letter(b, "a", code="z") == "a"


async def test_a_quiet_node_shares_nothing_and_two_stuck_owners_stop_no_others(shop, psql):
    a, b, _ = shop
    await asyncio.gather(add_letter(a, "a", code="x"), add_letter(a, "a", code="y"))
    assert not done_together(a)
    await offer(b, "w", "", 1)
    await psql.execute(
        f"SELECT pg_advisory_lock({OFFER('x').lock_key}), pg_advisory_lock({OFFER('y').lock_key})"
    )
    stuck = [add_letter(a, "b", code=code) for code in "xy"]
    assert await asyncio.gather(*(add_letter(a, "b", code=code) for code in "zw")) == ["b", "b"]
    assert (done_together(a), await add_letter(a, "c", code="z")) == (2, "bc")
    await psql.execute("SELECT pg_advisory_unlock_all()")
    assert await asyncio.gather(*stuck) == ["ab", "ab"]


async def test_writes_that_are_not_brief_keep_to_their_own_owner(shop, busy):
    a, _, _ = shop

    async def when(transaction):
        return transaction.now

    writes = [a.write(when, exclusive=[OFFER(c)], request=Request(c, "1", b""), together=True) for c in CODES]
    assert len(set(await asyncio.gather(*writes))) == len(CODES)


@both_ways
@pytest.mark.parametrize("held", [OFFER("y"), CUSTOMER("ann")], ids=["its_own", "a_shared_one"])
async def test_a_write_whose_lock_is_taken_waits_alone(shop, busy, held, broken, monkeypatch):
    if broken:
        swap(monkeypatch, Attempt.has_locks, lambda *_: True)
    a, b, _ = shop

    async def hold():
        async with b.transaction(exclusive=[held]):
            pass

    holder = await before_commit(b).stop(hold())
    x, z = add_letter(a, "a", code="x"), add_letter(a, "a", code="z")
    first, second = add_letter(a, "a", code="y", shared=[CUSTOMER("ann")]), add_letter(a, "b", code="y")
    assert await asyncio.gather(x, z) == ["a", "a"]

    async def ran_or_waits():
        return first.done() or await b.lock_waiters()

    await until(ran_or_waits)
    overtook = first.done() or second.done()
    await holder.finish()
    await asyncio.wait([first, second])
    assert overtook == broken
    assert broken or await titles(b) == ["a", "ab", "a"]


@pytest.mark.parametrize("by_sql", [True, False], ids=["its_connection", "read"])
async def test_of_two_who_revoke_each_other_only_one_commits(shop, busy, by_sql):
    a, b, _ = shop

    def revoke(victim, actor):
        async def body(transaction):
            if by_sql:
                rights = await TITLE(actor).load(transaction.connection)
            else:
                rights = await transaction.read(TITLE(actor))
            if not rights.value:
                await transaction.store(COUPON(victim), title="revoked")

        locks = {"shared": [OFFER(actor)], "exclusive": [OFFER(victim)]}
        return a.write(body, **locks, request=Request(victim, "1", b""), together=True, brief=True)

    await asyncio.gather(revoke("x", "y"), revoke("y", "x"))
    assert (await titles(b, "xy"), done_together(a)) == (["revoked", ""], 2)


async def test_a_row_that_another_program_has_locked_holds_up_only_its_owner(shop, psql, busy):
    a, b, _ = shop
    async with psql.transaction():
        await psql.execute("SELECT FROM coupons WHERE code = 'y' FOR UPDATE")
        x, y, z = (add_letter(a, "a", code=code) for code in CODES)
        # Half of the time for which an ordinary transaction would wait for that row.
        assert await asyncio.wait_for(asyncio.gather(x, z), PATIENCE / 2) == ["a", "a"]
        assert not y.done()
    assert (await y, await titles(b)) == ("a", ["a"] * 3)


@pytest.mark.parametrize("failing", CODES)
@pytest.mark.parametrize(
    ("options", "error", "together"),
    [
        ({"first": refuse_at_once}, LookupError, 3),
        ({"then": refuse}, LookupError, 0),
        ({"then": fail_after_reserving}, asyncpg.ForeignKeyViolationError, 0),
    ],
)
async def test_a_failure_is_its_own_owners_alone(shop, busy, failing, options, error, together):
    a, b, _ = shop
    writes = [add_letter(a, "a", code=code, **(options if code == failing else {})) for code in CODES]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert isinstance(outcomes.pop(CODES.index(failing)), error)
    assert (outcomes, done_together(a)) == (["a", "a"], together)
    assert await titles(b) == ["" if code == failing else "a" for code in CODES]


@pytest.mark.parametrize("repeated", CODES)
async def test_a_repeat_among_them_acts_once(shop, psql, busy, repeated):
    a, b, _ = shop
    await add_letter(b, "a", code=repeated)
    assert await asyncio.gather(*(add_letter(a, "a", code=code) for code in CODES)) == ["a"] * 3
    assert [await logged(psql, code) for code in CODES] == [b"a"] * 3


async def test_a_write_that_reserves_nothing_does_not_wait_out_a_drain_with_its_neighbours(
    shop, psql, busy, monkeypatch
):
    a, _, _ = shop
    drained = asyncio.get_running_loop().create_future()
    monkeypatch.setattr(a.epochs, "wait_until_writable", lambda _: drained)
    await psql.execute("UPDATE consistency_epoch SET draining = true")

    async def say(transaction):
        return transaction.append(OFFER("y"), "said").seq

    fenced = add_letter(a, "a", code="x")
    unfenced = a.write(say, exclusive=[OFFER("y")], request=Request("y", "1", b""), together=True, brief=True)
    assert await asyncio.wait_for(unfenced, PATIENCE) == 1
    drained.set_result(False)
    with pytest.raises(FencesUnavailable):
        await fenced


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize("contact", [True, False], ids=["found_out", "unknown"])
async def test_a_lost_commit_is_settled_for_all(shop, psql, busy, committed, contact):
    a, b, proxy = shop

    async def lose_the_commit(transaction):
        if not lost:
            lost.append((proxy.cut_after if committed else proxy.cut_before)(b"COMMIT\0"))
            if not contact:
                proxy.refuse()

    lost = []
    writes = [add_letter(a, "a", lose_the_commit, code=code) for code in CODES]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert outcomes == ["a"] * 3 if contact else all(isinstance(each, OutcomeUnknown) for each in outcomes)
    assert await titles(b) == ["a" if committed or contact else ""] * 3
    assert [await add_letter(b, "a", code=code) for code in CODES] == ["a"] * 3
    assert [await logged(psql, code) for code in CODES] == [b"a"] * 3
    proxy.heal()
