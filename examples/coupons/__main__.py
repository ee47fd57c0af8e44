"""Twenty customers on two nodes want five coupons.

Give it an empty database: python -m examples.coupons DATABASE_URL [REDIS_URL]
"""

import argparse
import asyncio
import contextlib
import secrets

from consistency import ConfigurationError, Coordinator, SoldOut, migrate
from examples.coupons.shop import MIGRATIONS, MODEL, PAGE, offer, redeem


async def wins(node: Coordinator, code: str, customer: str) -> bool:
    try:
        await redeem(node, code, customer, request_id=secrets.token_hex(8))
    except SoldOut:
        return False
    return True


async def main(database_url: str, redis_url: str | None) -> None:
    await migrate(database_url, [MIGRATIONS])
    async with (
        Coordinator(MODEL, database_url, redis_url).running() as a,
        Coordinator(MODEL, database_url, redis_url).running() as b,
    ):
        # The nodes work from the start. Waiting for them to agree on a Redis only makes a better show.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(30):
                while redis_url and not (a.caching and b.caching):  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
        print("Caching in Redis." if b.caching else "Reading from PostgreSQL alone.")

        code = secrets.token_hex(4)
        await offer(a, code, "Half price", remaining=5)
        print("Before:", (await b.read(PAGE(code))).value)
        results = await asyncio.gather(*(wins((a, b)[n % 2], code, f"customer {n}") for n in range(20)))
        print(f"{sum(results)} of {len(results)} customers got one.")
        print("After:", (await b.read(PAGE(code))).value)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m examples.coupons", description=__doc__)
    parser.add_argument("database_url")
    parser.add_argument("redis_url", nargs="?")
    try:
        asyncio.run(main(**vars(parser.parse_args())))
    except ConfigurationError as error:
        raise SystemExit(str(error)) from None
