"""Opening, closing and removing a room's poll. A room has one at a time."""

from typing import Annotated, Literal

import msgspec

from consistency import Transaction
from realtime.access import audit
from realtime.access.domains import ROOM
from realtime.access.permissions import Permission
from realtime.access.tokens import new_id
from realtime.engine import storage
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Count, Fields, Id, require_line
from realtime.engine.services import Services
from realtime.engine.timers import require_future, timer
from realtime.errors import Refusal
from realtime.features.polls.results import TOPIC, Poll, load_poll
from realtime.features.rooms.store import save_room

MAX_ANSWERS = 10
KEPT_SECONDS = 7 * 24 * 3600
"""How long a closed poll stays."""

_INSERT = "INSERT INTO polls (room_id, id, question, answers, closes_at) VALUES ($1, $2, $3, $4, $5)"

Answer = Annotated[str, msgspec.Meta(max_length=100)]


class NewPoll(Fields, frozen=True):
    question: Annotated[str, msgspec.Meta(max_length=300)]
    answers: Annotated[list[Answer], msgspec.Meta(min_length=2, max_length=MAX_ANSWERS)]
    closes_at: Count | None = None
    """In the cluster's Unix milliseconds, within a year. Without it, the poll is open until it is closed."""

    def __post_init__(self) -> None:
        require_line("question", self.question)
        for place, answer in enumerate(self.answers):
            require_line(f"answers[{place}]", answer)


class ForPoll(Fields, frozen=True):
    poll: Id


class CreatedPoll(msgspec.Struct, frozen=True):
    poll: str


async def _announce(transaction: Transaction, room: str, state: Literal["open", "closed"] | None) -> None:
    await save_room(transaction, room, poll=state)
    transaction.append(ROOM(room), TOPIC)


async def _delete(transaction: Transaction, room: str) -> None:
    await transaction.defer("DELETE FROM polls WHERE room_id = $1", room)
    await transaction.defer("DELETE FROM poll_votes WHERE room_id = $1", room)
    await close_on_time.cancel(transaction, room)
    await expire.cancel(transaction, room)


async def _close(transaction: Transaction, room: str, poll: Poll) -> None:
    await transaction.defer("UPDATE polls SET result = $2 WHERE room_id = $1", room, poll.votes)
    await close_on_time.cancel(transaction, room)
    await expire.set(transaction, room, transaction.now + KEPT_SECONDS)
    await _announce(transaction, room, "closed")


async def _named(context: Context, fields: ForPoll) -> Poll:
    poll = (await load_poll(context.connection, context.room)).value.poll
    if poll is None or poll.id != fields.poll:
        raise Refusal("poll.not_found")
    return poll


async def _audit(context: Context, action: str) -> None:
    """Without the question, which must go when the poll does."""
    await audit.record(context.transaction, context.room, context.actor.user, action, Fields())


@command("poll.create", needs=Permission.CHAT_MODERATE, heavy=True)
async def create(context: Context, fields: NewPoll) -> CreatedPoll:
    """Ask the room a question. It replaces a closed poll, and gets `conflict` while one is open."""
    transaction, room, poll = context.transaction, context.room, new_id()
    storage.require_space(context.services, context.actor.user)
    old = (await load_poll(context.connection, room)).value.poll
    if old and old.open:
        raise Refusal("poll.already_open")
    if fields.closes_at is not None:
        require_future(transaction, fields.closes_at / 1000)
    await _delete(transaction, room)
    await transaction.defer(_INSERT, room, poll, fields.question, fields.answers, fields.closes_at)
    if fields.closes_at is not None:
        await close_on_time.set(transaction, room, fields.closes_at / 1000)
    await _announce(transaction, room, "open")
    await _audit(context, "poll.create")
    return CreatedPoll(poll)


@command("poll.close", needs=Permission.CHAT_MODERATE, heavy=True)
async def close(context: Context, fields: ForPoll) -> None:
    """End the voting. The totals are then final, and stay for a week."""
    if (poll := await _named(context, fields)).open:
        await _close(context.transaction, context.room, poll)
        await _audit(context, "poll.close")


@command("poll.remove", needs=Permission.CHAT_MODERATE, heavy=True)
async def remove(context: Context, fields: ForPoll) -> None:
    """Erase the poll and its votes, whether or not it has closed."""
    await _named(context, fields)
    await _delete(context.transaction, context.room)
    await _announce(context.transaction, context.room, None)
    await _audit(context, "poll.remove")


@timer("poll.close")
async def close_on_time(services: Services, transaction: Transaction, room: str, keys: list[str]) -> None:
    if poll := (await load_poll(transaction.connection, room)).value.poll:
        await _close(transaction, room, poll)


@timer("poll.expire")
async def expire(services: Services, transaction: Transaction, room: str, keys: list[str]) -> None:
    await _delete(transaction, room)
    await _announce(transaction, room, None)
