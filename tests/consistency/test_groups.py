"""Writes that share a transaction end just as they would have alone."""

import asyncio

import asyncpg
import pytest

from consistency import ProtocolViolation, Request, RequestReused, Unavailable, groups
from examples.coupons.shop import COUPON, OFFER
from tests.consistency.tools import CODE, HOUR, before_commit, through
from tests.support.mutation import both_ways, without


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(groups, "_MOST_SECONDS", HOUR)


def add_letter(node, letter, then=None, payload=b""):
    """Adds a letter to the title, and answers with the new title."""

    async def body(transaction):
        if (first := transaction.replay()) is not None:
            return first.decode()
        title = await transaction.connection.fetchval("SELECT title FROM coupons") + letter
        await transaction.store(COUPON(CODE), title=title)
        transaction.append(OFFER(CODE), "letters", letter.encode())
        transaction.answer(title.encode())
        if then:
            await then(transaction)
        return title

    request = Request("letters", letter, payload)
    return asyncio.ensure_future(node.write(body, exclusive=[OFFER(CODE)], request=request, together=True))


async def logged(psql):
    return await psql.fetchval(
        "SELECT string_agg(payload, '' ORDER BY seq) FROM consistency_log WHERE topic = 'letters'"
    )


async def test_queued_writes_commit_once_in_order_and_each_keeps_its_own_receipt(pair, psql):
    a, b = pair
    commits = a.metric("consistency_transactions_total", outcome="committed")
    assert await asyncio.gather(*(add_letter(a, letter) for letter in "abc")) == ["olda", "oldab", "oldabc"]
    assert a.metric("consistency_transactions_total", outcome="committed") == commits + 1
    assert (await b.title(), await b.fence(), await logged(psql)) == ("oldabc", 2, b"abc")
    assert await add_letter(b, "b") == "oldab"


async def refuse(transaction):
    raise LookupError("refused after writing")


async def break_a_constraint(transaction):
    await transaction.defer("INSERT INTO vouchers (code, customer) VALUES ($1, $2)", "no such coupon", "x")


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize(
    ("failure", "error"), [(refuse, LookupError), (break_a_constraint, asyncpg.ForeignKeyViolationError)]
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


@both_ways
async def test_repeats_among_new_writes_act_once(pair, psql, broken, monkeypatch):
    if broken:
        without(
            monkeypatch,
            groups._next_writes,
            "name = (write.request.scope, write.request.id)",
            "name = id(write)",
        )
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


async def test_an_id_reused_within_a_group_is_refused(pair):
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


@pytest.mark.parametrize("committed", [True, False])
async def test_a_lost_commit_is_settled_for_the_whole_group(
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
