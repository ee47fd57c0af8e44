"""A write for batches: it adds a letter to a coupon's title, which so spells out what ran, in order."""

import asyncio

from consistency import Request, RowView, Versioned
from examples.coupons.shop import COUPON, OFFER
from tests.consistency.tools import CODE

TITLE = RowView(
    "title",
    str,
    sources=[COUPON],
    query="SELECT title, version FROM coupons WHERE code = $1",
    build=lambda row: Versioned(row["title"], (row["version"],)),
)


def add_letter(node, letter, then=None, payload=b"", *, first=None, code=CODE, fill=True, **options):
    """Answers with the new title. `first` and `then` are more work, for before and after."""

    async def body(transaction):
        if (answer := transaction.replay()) is not None:
            return answer.decode()
        if first:
            await first(transaction)
        old, (version,) = await transaction.read(TITLE(code))
        await transaction.reserve({COUPON(code): version})
        await transaction.store(COUPON(code), title=old + letter)
        if fill:
            transaction.fill(TITLE(code), old + letter)
        transaction.append(OFFER(code), "letters", letter.encode())
        transaction.answer((old + letter).encode())
        if then:
            await then(transaction)
        return old + letter

    return asyncio.ensure_future(
        node.write(
            body,
            exclusive=[OFFER(code)],
            reads=[TITLE(code)],
            together=True,
            brief=True,
            **{"request": Request(code, letter, payload)} | options,
        )
    )


async def refuse(transaction):
    raise LookupError("refused after writing")


async def refuse_at_once(transaction):
    raise LookupError("refused before writing")


async def logged(psql, code=CODE):
    query = "SELECT string_agg(payload, '' ORDER BY seq) FROM consistency_log WHERE (log, topic) = ($1, $2)"
    return await psql.fetchval(query, OFFER(code).name, "letters")
