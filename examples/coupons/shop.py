"""The shop's model and its three writes."""

from pathlib import Path

import msgspec

from consistency import (
    Connection,
    Coordinator,
    Domain,
    Model,
    OwnerKind,
    Request,
    SoldOut,
    Stock,
    Transaction,
    Versioned,
    View,
)

MIGRATIONS = Path(__file__).with_name("migrations")

# One lock and one log for each coupon. Its row and its customers' vouchers have a fence each.
OFFER = OwnerKind("offer")
COUPON = Domain("Coupon", OFFER, table="coupons", key=("code",))
VOUCHER = Domain("Voucher", OFFER, table="vouchers", key=("code", "customer"))
STOCK = Stock("coupons", OFFER, "SELECT remaining FROM coupons WHERE code = $1 AND NOT withdrawn")


class Page(msgspec.Struct, frozen=True):
    title: str
    remaining: int


async def load_page(connection: Connection, code: str) -> Versioned[Page | None]:
    row = await connection.fetchrow("SELECT * FROM coupons WHERE code = $1", code)
    if row is None:
        return Versioned(None, (0,))
    return Versioned(None if row["withdrawn"] else Page(row["title"], row["remaining"]), (row["version"],))


async def load_held(connection: Connection, code: str, customer: str) -> Versioned[bool]:
    row = await connection.fetchrow(
        "SELECT * FROM vouchers WHERE (code, customer) = ($1, $2)", code, customer
    )
    return Versioned(row["held"], (row["version"],)) if row else Versioned(False, (0,))


PAGE: View[Page | None] = View("page", Page | None, sources=[COUPON], load=load_page)
HELD = View("held", bool, sources=[VOUCHER], load=load_held)
MODEL = Model([COUPON, VOUCHER], stocks=[STOCK], audited=[PAGE, HELD])


async def offer(node: Coordinator, code: str, title: str, remaining: int) -> None:
    """Create a coupon, or change it."""

    async def body(transaction: Transaction) -> None:
        await transaction.connection.execute(
            "INSERT INTO coupons (code, title, remaining) VALUES ($1, '', 0) ON CONFLICT DO NOTHING", code
        )
        await transaction.store(COUPON(code), title=title, remaining=remaining, withdrawn=False)

    await node.write(body, exclusive=[OFFER(code)])


async def take(transaction: Transaction, code: str, customer: str) -> bytes:
    if (first_answer := transaction.replay()) is not None:
        return first_answer
    # Read under the lock, from PostgreSQL: a cache never decides a write.
    page, (coupon_version,) = await load_page(transaction.connection, code)
    held, (voucher_version,) = await load_held(transaction.connection, code, customer)
    if held:
        transaction.forgo_holds()
        answer = b"already yours"
    elif page is None or page.remaining == 0:
        raise SoldOut(STOCK.name)
    else:
        await transaction.reserve({COUPON(code): coupon_version, VOUCHER(code, customer): voucher_version})
        await transaction.connection.execute(
            "INSERT INTO vouchers (code, customer) VALUES ($1, $2) ON CONFLICT DO NOTHING", code, customer
        )
        await transaction.store(VOUCHER(code, customer), held=True)
        await transaction.store(COUPON(code), remaining=page.remaining - 1)
        transaction.fill(PAGE(code), Page(page.title, page.remaining - 1))
        transaction.append(OFFER(code), "redeemed", customer.encode())
        answer = b"yours"
    transaction.answer(answer)
    return answer


async def redeem(node: Coordinator, code: str, customer: str, request_id: str) -> bytes:
    """Take one for the customer, or raise `SoldOut`. It is safe to repeat with the same request id."""
    return await node.write(
        lambda transaction: take(transaction, code, customer),
        exclusive=[OFFER(code)],
        # Nothing here is secret. `Request.of` makes a keyed digest for payloads that are.
        request=Request(f"{code}/{customer}", request_id, digest=b"redeem"),
        claims=[STOCK.claim(code, holder=customer)],
    )


async def give_back(node: Coordinator, code: str, customer: str) -> None:
    async def body(transaction: Transaction) -> None:
        page, _ = await load_page(transaction.connection, code)
        held, _ = await load_held(transaction.connection, code, customer)
        if page and held:
            await transaction.store(COUPON(code), remaining=page.remaining + 1)
            # The row stays, so that its version carries on if the customer comes back.
            await transaction.store(VOUCHER(code, customer), held=False)

    await node.write(body, exclusive=[OFFER(code)])
