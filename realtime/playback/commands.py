"""Playback's resource and commands. Joining, reconnecting and buffering never move the room."""

from collections.abc import Callable
from typing import Annotated

import msgspec

from consistency import Transaction
from realtime.core.background import when_changed_by_hand
from realtime.core.commands import Context, command
from realtime.core.decoding import Fields, Id
from realtime.core.domains import PLAYBACK
from realtime.core.permissions import MEMBER, Permission
from realtime.core.resources import State, declare
from realtime.playback import rules
from realtime.playback.rules import FARTHEST, FASTEST, SLOWEST, Playback
from realtime.playback.store import PLAYBACK_VIEW, load_playback, milliseconds, save_playback
from realtime.playlist.store import load_item

declare(
    State(
        name="playback",
        needs=MEMBER,
        data=Playback,
        source=PLAYBACK_VIEW,
        about="What is playing, and where.",
    )
)


class ForItem(Fields, frozen=True):
    media: Id


class Seek(ForItem, frozen=True):
    position: Annotated[float, msgspec.Meta(ge=0, le=FARTHEST)]


class SetRate(ForItem, frozen=True):
    rate: Annotated[float, msgspec.Meta(ge=SLOWEST, le=FASTEST)]


async def _control(context: Context, media: str, rule: Callable[[Playback, int], Playback]) -> None:
    old = await load_playback(context.connection, context.room)
    rules.require_current(old.value, media)
    await save_playback(
        context.transaction, context.room, old, rule(old.value, milliseconds(context.transaction))
    )


@command("playback.select", needs=Permission.PLAYBACK_CONTROL)
async def select(context: Context, fields: ForItem) -> None:
    """Make an item current, at 0. The room keeps its rate, and whether it is playing."""
    item = await load_item(context.connection, context.room, fields.media)
    old = await load_playback(context.connection, context.room)
    selected = rules.select(old.value, item, milliseconds(context.transaction))
    await save_playback(context.transaction, context.room, old, selected)


@command("playback.play", needs=Permission.PLAYBACK_CONTROL)
async def play(context: Context, fields: ForItem) -> None:
    """Play the current item from where it is."""
    await _control(context, fields.media, lambda state, now: rules.set_playing(state, now, playing=True))


@command("playback.pause", needs=Permission.PLAYBACK_CONTROL)
async def pause(context: Context, fields: ForItem) -> None:
    """Pause the current item where it is."""
    await _control(context, fields.media, lambda state, now: rules.set_playing(state, now, playing=False))


@command("playback.seek", needs=Permission.PLAYBACK_CONTROL)
async def seek(context: Context, fields: Seek) -> None:
    """Go to a position in the current item, in seconds."""
    await _control(context, fields.media, lambda state, now: rules.seek(state, fields.position, now))


@command("playback.rate", needs=Permission.PLAYBACK_CONTROL)
async def set_rate(context: Context, fields: SetRate) -> None:
    """Change the room's speed."""
    await _control(context, fields.media, lambda state, now: rules.set_rate(state, fields.rate, now))


@when_changed_by_hand(PLAYBACK)
async def _announce_playback(transaction: Transaction, room: str) -> None:
    playback = await load_playback(transaction.connection, room)
    await save_playback(transaction, room, playback, playback.value)
