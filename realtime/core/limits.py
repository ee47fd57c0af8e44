"""Rate limits that all nodes share.

A bucket is keyed by a user only once that user is authenticated, or anyone could empty another's. Buckets for
an address are deep enough for a school behind one, so the tight limits are those on a user or a password.
"""

import hashlib
import math
from collections.abc import Sequence

from consistency import Rate
from realtime.core.errors import Code, Refusal
from realtime.core.lines import in_line
from realtime.core.passwords import password_matches
from realtime.core.services import Services

NEW_USERS = Rate("new users from one address", burst=300, every=2)
SIGN_INS = Rate("sign-ins from one address", burst=600, every=0.5)
GUESSES = Rate("wrong passwords", burst=10, every=30)
GUESSES_FROM_ADDRESS = Rate("wrong passwords from one address", burst=250, every=2)
# Refills faster than one address may guess, so that no single address can lock an account's owner out.
GUESSES_AT_ACCOUNT = Rate("wrong passwords for one account", burst=50, every=10)
ACCOUNT_CHANGES = Rate("changes to an account", burst=20, every=5)
NEW_ROOMS = Rate("new rooms", burst=30, every=60)
NEW_ROOMS_FROM_ADDRESS = Rate("new rooms from one address", burst=300, every=10)
JOINS = Rate("requests to join", burst=60, every=1)
NEW_SOCKETS = Rate("new connections", burst=60, every=1)
UPLOADS = Rate("uploads", burst=40, every=10)
COMMANDS = Rate("commands", burst=500, every=0.05)
RATE_OF_COMMAND = {
    "chat.send": Rate("chat messages", burst=150, every=0.5),
    "settings.update": Rate("changes of settings", burst=60, every=1),
}
"""These are counted instead of in `COMMANDS`, so that someone who chats too fast can still pause."""

Bucket = tuple[Rate, str]


def too_many(what: str, wait: float) -> Refusal:
    seconds = math.ceil(wait)
    unit = "second" if seconds == 1 else "seconds"
    return Refusal(Code.RATE_LIMITED, f"Too many {what}. Try again in {seconds} {unit}.", retry_after=seconds)


async def spend(services: Services, *buckets: Bucket) -> None:
    """Take a unit from every bucket, or from none and refuse."""
    if not services.config.rate_limits:
        return
    for place, (rate, key) in enumerate(buckets):
        if wait := await services.coordinator.spend(rate, key):
            await _refund(services, buckets[:place])
            raise too_many(rate.name, wait)


async def _refund(services: Services, buckets: Sequence[Bucket]) -> None:
    if services.config.rate_limits:
        for rate, key in buckets:
            await services.coordinator.spend(rate, key, -1)


def guesses_at_account(username_key: str, address: str) -> list[Bucket]:
    # Hashed, because people type their password into the wrong box.
    account = hashlib.sha256(username_key.encode()).hexdigest()[:32]
    return [(GUESSES, f"{account}:{address}"), (GUESSES_FROM_ADDRESS, address), (GUESSES_AT_ACCOUNT, account)]


def guesses_at_room(room: str, user: str, address: str) -> list[Bucket]:
    return [(GUESSES, f"{room}:{user}"), (GUESSES_FROM_ADDRESS, f"{room}:{address}")]


async def check_guess(
    services: Services, buckets: Sequence[Bucket], password_hash: str | None, password: str
) -> bool:
    """Whether the password is right. Only wrong ones count against the limits.

    Each guess pays first and a right one is repaid, so that sending many at once gains nothing. They take
    turns, so that a crowd with the right password never has more than a few units out on loan.
    """
    async with in_line(services, "passwords", at_once=4):
        await spend(services, *buckets)
        if right := await password_matches(password_hash, password):
            await _refund(services, buckets)
        return right
