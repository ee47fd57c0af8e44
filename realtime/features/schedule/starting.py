"""Setting, moving and cancelling a room's start, and what happens when it is due."""

from consistency import Transaction
from realtime.access import audit
from realtime.access.domains import ROOM
from realtime.access.permissions import Need, Permission
from realtime.access.tokens import new_id
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Count, Fields, Id
from realtime.engine.services import Services
from realtime.engine.timers import require_future, timer
from realtime.features.rooms.store import save_room
from realtime.features.schedule.store import NEEDED, TOPIC, Outcome, find_problem, find_start
from realtime.features.watching import playback_rules as rules
from realtime.features.watching.progress import save_playback
from realtime.features.watching.store import load_item, load_playback, milliseconds

MAX_LATE_SECONDS = 15 * 60
"""After an outage that lasted longer than this, nobody expects the film any more."""
PROBLEM_SHOWN_SECONDS = 24 * 3600

_SET = """
INSERT INTO scheduled_starts (room_id, id, sequence, at, media_id, user_id) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (room_id) DO UPDATE
SET id = $2, sequence = $3, at = $4, media_id = $5, user_id = $6, outcome = NULL
"""
_END = "UPDATE scheduled_starts SET outcome = $2, sequence = sequence + 1 WHERE room_id = $1"


class NewStart(Fields, frozen=True):
    media: Id
    at: Count
    """In the cluster's Unix milliseconds, within a year."""


async def _announce(transaction: Transaction, room: str, at: int | None) -> None:
    await save_room(transaction, room, starts_at=at)
    transaction.append(ROOM(room), TOPIC)


async def _end(transaction: Transaction, room: str, outcome: Outcome, shown_at: int | None = None) -> None:
    await transaction.defer(_END, room, outcome)
    await _announce(transaction, room, shown_at)


@command("schedule.set", needs=Permission.PLAYLIST_MANAGE, heavy=True)
async def set_start(context: Context, fields: NewStart) -> None:
    """Have an item play from its beginning at a time, in place of any earlier start.

    It also takes `playback.control`, and you must still have both when the time comes. Every member is shown
    the item's title.
    """
    transaction, room, now = context.transaction, context.room, milliseconds(context.transaction)
    for permission in NEEDED:
        context.actor.require(Need.of(permission))
    await load_item(context.connection, room, fields.media)
    require_future(transaction, fields.at / 1000)
    old = await find_start(context.connection, room)
    # Calendars move an event that is still to come, and keep last week's.
    event = (old.id, old.sequence + 1) if old and old.at > now else (new_id(), 0)
    await transaction.defer(_SET, room, *event, fields.at, fields.media, context.actor.user)
    await start_on_time.set(transaction, room, fields.at / 1000)
    await _announce(transaction, room, fields.at)
    await audit.record(transaction, room, context.actor.user, "schedule.set", Fields())


@command("schedule.cancel", needs=Permission.PLAYLIST_MANAGE, heavy=True)
async def cancel_start(context: Context, fields: Fields) -> None:
    """Call off the scheduled start, or stop showing one that failed. With neither, it changes nothing."""
    transaction, room = context.transaction, context.room
    start = await find_start(context.connection, room)
    if start and start.is_shown:
        await start_on_time.cancel(transaction, room)
        await _end(transaction, room, "cancelled")
        await audit.record(transaction, room, context.actor.user, "schedule.cancel", Fields())


async def _play_from_beginning(transaction: Transaction, room: str, media: str) -> None:
    """Also in an empty room, since those who come late may lack the right to start it."""
    connection, now = transaction.connection, milliseconds(transaction)
    old, item = await load_playback(connection, room), await load_item(connection, room, media)
    cued = rules.select(rules.pause(old.value, now), item, now)
    await save_playback(transaction, room, old, rules.play(cued, now))


@timer("schedule.start")
async def start_on_time(services: Services, transaction: Transaction, room: str, keys: list[str]) -> None:
    """If it cannot start, the room is shown why, and this fires once more to clear that."""
    start = await find_start(transaction.connection, room)
    if start is None or start.outcome:
        await _end(transaction, room, "cancelled")
        return
    late = transaction.now - start.at / 1000 > MAX_LATE_SECONDS
    if problem := "missed" if late else await find_problem(transaction.connection, room, start):
        await start_on_time.set(transaction, room, transaction.now + PROBLEM_SHOWN_SECONDS)
        await _end(transaction, room, problem, shown_at=start.at)
    else:
        await _play_from_beginning(transaction, room, start.media)
        await _end(transaction, room, "started")
