"""Writes that share a transaction end just as they would have alone."""

import asyncio

import asyncpg
import pytest

from consistency import ProtocolViolation, RequestReused, Unavailable
from consistency.write.scheduler import Write
from examples.coupons.shop import COUPON, OFFER, VOUCHER, offer
from tests.consistency.letters import TITLE, add_letter, logged, refuse, refuse_at_once
from tests.consistency.tools import CODE, before_commit, fail_after_reserving, through
from tests.support.library import batch_without_time_limit, use_outdated_prefetch
from tests.support.mutation import both_ways, swap
from tests.support.waiting import until


async def test_queued_writes_commit_once_in_order_and_each_keeps_its_own_receipt(pair, psql):
    a, b = pair
    commits = a.metric("consistency_transactions_total", outcome="committed")
    assert await asyncio.gather(*(add_letter(a, letter) for letter in "abc")) == ["olda", "oldab", "oldabc"]
    assert a.metric("consistency_transactions_total", outcome="committed") == commits + 1
    assert (await b.title(), await b.fence(), await logged(psql)) == ("oldabc", 2, b"abc")
    assert await add_letter(b, "b") == "oldab"


async def test_writes_with_no_request_share_a_transaction_whatever_becomes_of_the_others(pair, psql):
    a, b = pair
    assert await add_letter(a, "a") == "olda"
    commits = a.metric("consistency_transactions_total", outcome="committed")
    writes = [add_letter(a, letter, request=None) for letter in "xx"]
    writes += [add_letter(a, "b", first=refuse_at_once), add_letter(a, "a")]
    first, second, refused, repeated = await asyncio.gather(*writes, return_exceptions=True)
    assert (first, second, type(refused), repeated) == ("oldax", "oldaxx", LookupError, "olda")
    assert (await b.title(), await logged(psql)) == ("oldaxx", b"axx")
    assert a.metric("consistency_transactions_total", outcome="committed") == commits + 1


async def test_deferred_rows_share_a_statement_and_are_there_for_whatever_follows(pair, psql, monkeypatch):
    a, _ = pair
    batch_without_time_limit(monkeypatch)
    await psql.execute("CREATE TABLE marks (mark text, sent timestamptz DEFAULT statement_timestamp())")
    seen = []

    def mark(letter):
        return lambda transaction: transaction.defer_row(
            "INSERT INTO marks SELECT * FROM {} AS t", ("text",), letter
        )

    async def shout(transaction):
        await transaction.defer("UPDATE marks SET mark = upper(mark)")

    async def look(transaction):
        seen.append(await transaction.connection.fetchval("SELECT count(*) FROM marks"))

    work = [mark("a"), mark("b"), shout, mark("c"), look, mark("d"), mark("e")]
    await asyncio.gather(*(add_letter(a, str(n), then) for n, then in enumerate(work)))
    rows = await psql.fetch(
        "SELECT string_agg(mark, '' ORDER BY mark) FROM marks GROUP BY sent ORDER BY sent"
    )
    assert (seen, [row[0] for row in rows]) == ([3], ["AB", "c", "de"])


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize(
    ("failure", "error"), [(refuse, LookupError), (fail_after_reserving, asyncpg.ForeignKeyViolationError)]
)
async def test_a_failure_is_its_own_writes_alone(pair, psql, place, failure, error):
    a, b = pair
    called = []

    def succeed(letter):
        async def note():
            called.append(letter)

        async def then(transaction):
            transaction.after_commit(note)

        return then

    writes = [
        add_letter(a, letter, failure if n == place else succeed(letter)) for n, letter in enumerate("abcde")
    ]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    kept = "abcde"[:place] + "abcde"[place + 1 :]
    assert isinstance(outcomes.pop(place), error)
    assert outcomes == ["old" + kept[:count] for count in range(1, 5)]
    assert (await b.title(), await logged(psql), "".join(called)) == ("old" + kept, kept.encode(), kept)


@pytest.mark.parametrize("place", [0, 1, 2])
async def test_a_write_that_is_refused_before_it_does_anything_costs_no_rerun(pair, psql, place):
    a, b = pair
    before = a.metric("consistency_transactions_total")
    writes = [add_letter(a, letter, first=n == place and refuse_at_once) for n, letter in enumerate("abc")]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    kept = "abc"[:place] + "abc"[place + 1 :]
    assert isinstance(outcomes.pop(place), LookupError)
    assert (outcomes, await b.title()) == (["old" + kept[0], "old" + kept], "old" + kept)
    assert a.metric("consistency_transactions_total") == before + 1
    assert (
        await psql.fetchval("SELECT string_agg(request, '' ORDER BY request) FROM consistency_receipts")
        == kept
    )


async def test_a_refusal_that_rested_on_a_neighbour_who_failed_is_not_given(pair):
    a, _ = pair

    async def refuse_if_changed(transaction):
        if (await transaction.read(TITLE(CODE))).value != "old":
            raise LookupError

    failing = add_letter(a, "a", fail_after_reserving)
    assert await add_letter(a, "b", first=refuse_if_changed) == "oldb"
    assert isinstance(failing.exception(), asyncpg.ForeignKeyViolationError)


async def test_a_write_may_take_more_locks_whatever_its_neighbours_have_reserved(pair):
    a, _ = pair

    async def lock_more(transaction):
        await transaction.lock([OFFER(CODE + " too")])

    assert await asyncio.gather(add_letter(a, "a"), add_letter(a, "b", first=lock_more)) == ["olda", "oldab"]


@both_ways
@pytest.mark.parametrize("fill", [True, False])
async def test_what_was_read_ahead_is_not_used_once_it_has_changed(pair, broken, monkeypatch, fill):
    if broken:
        use_outdated_prefetch(monkeypatch)
    a, b = pair
    await asyncio.gather(*(add_letter(a, letter, fill=fill) for letter in "ab"))
    assert await b.title() == ("oldb" if broken else "oldab")


@both_ways
async def test_repeats_among_new_writes_act_once(pair, psql, broken, monkeypatch):
    if broken:
        swap(monkeypatch, Write.receipt_key, id)
    a, _ = pair
    await add_letter(a, "a")
    assert await asyncio.gather(*(add_letter(a, letter) for letter in "abac")) == [
        "olda",
        "oldab",
        "olda",
        "oldabc",
    ]
    await asyncio.gather(add_letter(a, "d"), add_letter(a, "d"))
    assert await logged(psql) == (b"abcdd" if broken else b"abcd")


async def test_an_id_reused_within_a_batch_is_refused(pair):
    a, _ = pair
    first, second = add_letter(a, "a"), add_letter(a, "a", payload=b"other")
    assert await first == "olda"
    with pytest.raises(RequestReused):
        await second


async def test_a_cancelled_write_is_dropped_if_it_has_not_begun_and_harms_no_other(pair):
    a, b = pair
    gate = before_commit(a)
    begun, neighbour = add_letter(a, "a"), add_letter(a, "b")
    await gate.stop(asyncio.wait([neighbour]))
    waiting, last = add_letter(a, "c"), add_letter(a, "d")
    await asyncio.sleep(0)
    begun.cancel()
    waiting.cancel()
    await gate.finish()
    assert (await neighbour, await last, await b.title()) == ("oldab", "oldabd", "oldabd")


async def test_a_lost_commit_is_settled_by_a_write_that_has_a_receipt(
    start_pair, proxy_to, postgres, shop_url
):
    proxy = await proxy_to(postgres)
    a, _ = await start_pair(url=through(proxy, shop_url))
    lost = proxy.cut_after(b"COMMIT\0")
    refused = add_letter(a, "a", first=refuse_at_once)
    assert await add_letter(a, "b") == "oldb"
    assert (lost.done(), type(refused.exception())) == (True, LookupError)


@pytest.mark.parametrize("committed", [True, False])
async def test_a_lost_commit_is_settled_for_the_whole_batch(
    start_pair, proxy_to, postgres, shop_url, psql, committed
):
    proxy = await proxy_to(postgres)
    a, b = await start_pair(url=through(proxy, shop_url))
    (proxy.cut_after if committed else proxy.cut_before)(b"COMMIT\0")
    outcomes = await asyncio.gather(*(add_letter(a, letter) for letter in "ab"), return_exceptions=True)
    assert outcomes == ["olda", "oldab"] if committed else all(isinstance(o, Unavailable) for o in outcomes)
    assert [await add_letter(b, letter) for letter in "ab"] == ["olda", "oldab"]
    assert await logged(psql) == b"ab"


async def test_deferred_writes_are_seen_in_order_and_their_failure_cannot_be_swallowed(pair):
    a, b = pair
    async with a.transaction(exclusive=[OFFER(CODE)]) as transaction:
        await transaction.store(COUPON(CODE), title="x")
        await transaction.defer("UPDATE coupons SET title = title || $1", "y")
        assert await transaction.connection.fetchval("SELECT title FROM coupons") == "xy"
        kept = transaction.connection
    with pytest.raises(ProtocolViolation, match="ended"):
        await kept.fetchval("SELECT 1")

    async def swallow(transaction):
        await transaction.store(COUPON(CODE), title="lost")
        await transaction.connection.execute("UPDATE coupons SET version = 99")
        await transaction.store(COUPON(CODE), title="lost")
        with pytest.raises(Unavailable):
            await transaction.connection.fetchval("SELECT 1")

    with pytest.raises(Unavailable):
        await a.write(swallow, exclusive=[OFFER(CODE)])
    assert await b.title() == "xy"


async def test_ordinary_writes_and_batches_keep_one_order(pair):
    a, b = pair
    writes = [add_letter(a, "a"), asyncio.ensure_future(a.rename("new")), add_letter(a, "b")]
    assert await asyncio.gather(*writes) == ["olda", 3, "newb"]
    assert await b.title() == "newb"


async def test_a_callback_may_write_to_the_same_owner(pair):
    a, b = pair

    async def write_more(transaction):
        transaction.after_commit(lambda: add_letter(a, "b"))

    assert (await add_letter(a, "a", write_more), await b.title()) == ("olda", "oldab")


async def test_a_write_that_is_cancelled_while_it_waits_for_the_lock_leaves_no_receipt(pair, psql):
    a, b = pair
    holder = await before_commit(b).stop(b.rename("new"))
    write = add_letter(a, "a")
    await until(b.lock_waiters)
    write.cancel()
    await holder.finish()
    await until(lambda: not a.scheduler._queues)
    assert await add_letter(a, "a") == "newa"


async def store_a_missing_row(transaction):
    await transaction.store(VOUCHER(CODE, "nobody"))


async def await_something_cancelled(_):
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future


@pytest.mark.parametrize(
    "culprit",
    [("b", store_a_missing_row), ("b", await_something_cancelled), ("\0",)],
    ids=["missing row", "cancelled", "unstorable id"],
)
async def test_an_error_of_one_write_is_not_given_to_its_batch(start, culprit):
    node = await start()
    await offer(node, CODE, "", 3)
    writes = add_letter(node, "a"), add_letter(node, *culprit), add_letter(node, "c")
    first, error, last = await asyncio.gather(*writes, return_exceptions=True)
    assert (first, isinstance(error, Exception), last) == ("a", True, "ac")
