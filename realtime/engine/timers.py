"""What a room does at a set time: exactly once, however many nodes there are, and late only if none runs.

A timer is a row. Whichever node takes the room's lock first deletes it in the transaction that acts on it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from consistency import Transaction
from realtime.access.domains import ROOM
from realtime.engine.jobs import Job, drain
from realtime.engine.services import Services
from realtime.errors import Refusal

POLL = 1.0
"""A timer that is set further ahead than this is on time."""
MAX_KEYS = 200
MAX_DAYS_AHEAD = 366
_ROOMS_AT_ONCE = 4
_CLOCK_MARGIN = 0.005
"""So that PostgreSQL's clock agrees that the time has come."""

# One statement for each row, since a transaction may set and cancel the same timer.
_SET = """
INSERT INTO timers (room_id, kind, key, due) VALUES ($1, $2, $3, $4)
ON CONFLICT (room_id, kind, key) DO UPDATE SET due = excluded.due
"""
_CANCEL = "DELETE FROM timers WHERE room_id = $1 AND kind = $2 AND key = $3"
_SOON = "SELECT room_id, kind, due FROM timers WHERE due <= $1 AND kind = ANY($2) ORDER BY due LIMIT 1000"
_TAKE = f"""
WITH taken AS (
    DELETE FROM timers WHERE room_id = $1 AND kind = $2 AND key = ANY(ARRAY(
        SELECT key FROM timers WHERE room_id = $1 AND kind = $2 AND due <= $3 ORDER BY due LIMIT {MAX_KEYS}
    )) RETURNING key
) SELECT ARRAY(SELECT key FROM taken, rooms WHERE rooms.id = $1 AND NOT deleted)
"""

Fire = Callable[[Services, Transaction, str, list[str]], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Timer:
    name: str
    """It is stored, so it never changes."""
    fire: Fire

    async def set(self, transaction: Transaction, room: str, at: float, key: str = "") -> None:
        """`at` is cluster time in seconds. It replaces the time that this key had. Needs the room's lock."""
        await transaction.defer(_SET, room, self.name, key, at)

    async def cancel(self, transaction: Transaction, room: str, key: str = "") -> None:
        await transaction.defer(_CANCEL, room, self.name, key)


def timer(name: str) -> Callable[[Fire], Timer]:
    """Declare `async def fire(services, transaction, room, keys)`, which runs under the room's lock.

    It gets the keys that are due, up to `MAX_KEYS` at a time. As with a command, it may be run again.
    """
    return partial(Timer, name)


def require_future(transaction: Transaction, at: float) -> None:
    """For a time that a client chose, in seconds."""
    if at <= transaction.now:
        raise Refusal("time.passed")
    if at > transaction.now + MAX_DAYS_AHEAD * 24 * 3600:
        raise Refusal("time.too_far", days=MAX_DAYS_AHEAD)


async def _fire(services: Services, place: tuple[str, str]) -> None:
    room, kind = place

    async def take_and_fire(transaction: Transaction) -> None:
        if keys := await transaction.connection.fetchval(_TAKE, room, kind, transaction.now):
            await services.catalog.timers[kind].fire(services, transaction, room, keys)

    await services.coordinator.write(take_and_fire, exclusive=[ROOM(room)])


async def fire_due(services: Services) -> None:
    coordinator, kinds = services.coordinator, list(services.catalog.timers)
    while kinds and (rows := await coordinator.database.fetch(_SOON, coordinator.now() + 2 * POLL, kinds)):
        await asyncio.sleep(min(rows[0]["due"] + _CLOCK_MARGIN - coordinator.now(), POLL))
        due = {(room, kind) for room, kind, at in rows if at <= coordinator.now()}
        await drain(due, partial(_fire, services), at_once=_ROOMS_AT_ONCE)


JOB = Job("timers", fire_due, every=POLL)
