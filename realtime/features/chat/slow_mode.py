"""Slow mode: a least time between one person's messages.

PostgreSQL decides, by its own clock and under the room's lock, so the time is exact across nodes and within a
batch. But a command that fails after a statement makes its whole batch start again. So a node also remembers
the committed times that it has seen, and refuses by those without one.
"""

import math

from cachetools import TTLCache

from consistency import Transaction
from realtime.access.permissions import Permission
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields
from realtime.errors import Refusal
from realtime.features.rooms.room_rules import SlowModeSeconds
from realtime.features.rooms.store import SETTINGS_CHANGES, save_room

# Gives the time from before the statement. A refusal rolls the new one back.
_REPLACE = """
WITH replaced AS (
    INSERT INTO chat_last_sent VALUES ($1, $2, $3) ON CONFLICT (room_id, user_id) DO UPDATE SET at = $3
) SELECT at FROM chat_last_sent WHERE room_id = $1 AND user_id = $2
"""
_PASS_ON = """
INSERT INTO chat_last_sent SELECT room_id, $2, at FROM chat_last_sent WHERE room_id = ANY($3) AND user_id = $1
ON CONFLICT (room_id, user_id) DO UPDATE SET at = greatest(chat_last_sent.at, excluded.at)
"""


class _LastSent(TTLCache[tuple[str, str], float]):
    """By room and user. A time that is forgotten early costs one statement."""

    def __init__(self) -> None:
        super().__init__(50_000, ttl=60)


class SetSlowMode(Fields, frozen=True):
    seconds: SlowModeSeconds


@command("chat.slow_mode", needs=Permission.CHAT_MODERATE, limit=SETTINGS_CHANGES, audited=True)
async def set_slow_mode(context: Context, fields: SetSlowMode) -> None:
    """Set the least time between one person's messages, or 0 for none. Moderators of the chat are exempt."""
    await save_room(context.transaction, context.room, slow_mode=fields.seconds)


def _require_elapsed(seconds: int, last_sent: float | None, now: float) -> None:
    if last_sent is not None and now - last_sent < seconds:
        raise Refusal("chat.slow_mode", seconds=math.ceil(seconds - (now - last_sent)))


async def count_message(context: Context, seconds: int) -> None:
    """Start the actor's wait, or refuse if the last one is not over."""
    known, now = context.services.local(_LastSent), context.transaction.now
    key = context.room, context.actor.user
    _require_elapsed(seconds, known.get(key), now)
    last_sent = await context.connection.fetchval(_REPLACE, *key, now)
    if last_sent not in (None, now):  # One of this batch is not committed, and may never be.
        known[key] = last_sent
    _require_elapsed(seconds, last_sent, now)

    async def remember() -> None:
        known[key] = now

    context.transaction.after_commit(remember)


async def pass_on_waits(transaction: Transaction, guest: str, account: str, rooms: list[str]) -> None:
    """Signing in does not end a guest's wait."""
    await transaction.connection.execute(_PASS_ON, guest, account, rooms)
