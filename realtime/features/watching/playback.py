"""Playback's resource and commands. Joining, reconnecting and buffering never move the room."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from consistency import Transaction
from realtime.access.permissions import MEMBER, Permission
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, Id
from realtime.engine.resources import State
from realtime.features.chat.events import PlaybackAction
from realtime.features.chat.sending import note_playback
from realtime.features.watching import playback_rules as rules
from realtime.features.watching.playback_rules import (
    MAX_POSITION,
    MAX_RATE,
    MAX_WAIT,
    MIN_RATE,
    Playback,
    Repeat,
)
from realtime.features.watching.players import SEEK_VIEW
from realtime.features.watching.progress import item_beside, save_playback
from realtime.features.watching.store import PLAYBACK_VIEW, load_item, load_playback, milliseconds

Rule = Callable[[Playback, int], Playback]
_brief_command = partial(command, needs=Permission.PLAYBACK_CONTROL, reads=[PLAYBACK_VIEW], brief=True)

PLAYBACK_RESOURCE = State(
    name="playback",
    needs=MEMBER,
    data=Playback,
    source=PLAYBACK_VIEW,
    about="What is playing, and where.",
)


class ForItem(Fields, frozen=True):
    media: Id


class PlaybackControl(ForItem, frozen=True, kw_only=True):
    expires: float | None = None
    """Cluster time in Unix milliseconds. If the command arrives later than this, it gets `conflict`."""


class Play(PlaybackControl, frozen=True):
    anyway: bool | UnsetType = UNSET
    """Do not hold the room on this item, even if no player that reports can play it."""


class Seek(PlaybackControl, frozen=True):
    position: Annotated[float, msgspec.Meta(ge=0, le=MAX_POSITION)]


class SetRate(PlaybackControl, frozen=True):
    rate: Annotated[float, msgspec.Meta(ge=MIN_RATE, le=MAX_RATE)]


class PlaybackOptions(Fields, frozen=True):
    repeat: Repeat | None = None
    max_wait: Annotated[int, msgspec.Meta(ge=0, le=MAX_WAIT)] | None = None


class ReadyCheck(msgspec.Struct, frozen=True):
    cue: int


async def _apply(
    context: Context, rule: Rule, control: PlaybackControl | None = None, note: PlaybackAction | None = None
) -> Playback:
    old = await context.transaction.read(PLAYBACK_VIEW(context.room))
    now = milliseconds(context.transaction)
    if control:
        rules.require_current(old.value, control.media)
    new = rule(old.value, now)
    await save_playback(context.transaction, context.room, old, new)
    if note and new.media and new != old.value:
        await note_playback(context, note, new.position)
    return new


async def _step(context: Context, control: PlaybackControl, step: int) -> None:
    state = (await load_playback(context.connection, context.room)).value
    item = await item_beside(context.connection, context.room, state, step)
    if item is None and step < 0:
        item = state.item
    await _apply(context, lambda state, now: rules.select(state, item, now), control, note="select")


@command("playback.select", needs=Permission.PLAYBACK_CONTROL)
async def select(context: Context, fields: PlaybackControl) -> None:
    """Make an item current, at 0 or a YouTube link's `t`. The room keeps its rate, and whether it plays."""
    item = await load_item(context.connection, context.room, fields.media)
    await _apply(context, lambda state, now: rules.select(state, item, now), note="select")


@command("playback.next", needs=Permission.PLAYBACK_CONTROL)
async def select_next(context: Context, fields: PlaybackControl) -> None:
    """Go on from the current item, `media`. After the last, nothing is current unless the list repeats."""
    await _step(context, fields, 1)


@command("playback.previous", needs=Permission.PLAYBACK_CONTROL)
async def select_previous(context: Context, fields: PlaybackControl) -> None:
    """Go back from the current item, `media`. The first one starts over, unless the list repeats."""
    await _step(context, fields, -1)


@_brief_command("playback.play")
async def play(context: Context, fields: Play) -> None:
    """Play the current item from where it is. If the room is waiting, go on without those who are late."""
    await _apply(context, partial(rules.play, anyway=bool(fields.anyway)), fields, note="play")


@_brief_command("playback.pause")
async def pause(context: Context, fields: PlaybackControl) -> None:
    """Pause the current item where it is, and call off any wait or ready check."""
    await _apply(context, rules.pause, fields, note="pause")


@_brief_command("playback.seek", reads=[PLAYBACK_VIEW, SEEK_VIEW])
async def seek(context: Context, fields: Seek) -> None:
    """Go to a position in the current item, in seconds."""
    await _apply(context, lambda state, now: rules.seek(state, fields.position, now), fields, note="seek")


@_brief_command("playback.rate")
async def set_rate(context: Context, fields: SetRate) -> None:
    """Change the room's speed."""
    await _apply(context, lambda state, now: rules.set_rate(state, fields.rate, now), fields)


@_brief_command("playback.ready_check")
async def check_ready(context: Context, fields: PlaybackControl) -> ReadyCheck:
    """Pause, and ask all who have a player to confirm. Once they have, or time is up, count down and play."""
    return ReadyCheck((await _apply(context, rules.check_ready, fields)).cue)


@_brief_command("playback.options")
async def set_options(context: Context, fields: PlaybackOptions) -> None:
    """Set what repeats, or how many seconds the room waits for players to buffer (0: it does not wait)."""
    given = {name: value for name, value in msgspec.structs.asdict(fields).items() if value is not None}
    await _apply(context, lambda state, _: replace(state, **given))


async def announce_playback(transaction: Transaction, room: str) -> None:
    playback = await load_playback(transaction.connection, room)
    state = playback.value
    await save_playback(
        transaction, room, playback, replace(state, wait=None, hold=None) if state.playing else state
    )
