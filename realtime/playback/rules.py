"""Playback as the server owns it: a position, a rate and a time. Times are Unix milliseconds."""

import msgspec
from msgspec.structs import replace

from realtime.core.errors import Code, Refusal
from realtime.playlist.rules import Item

SLOWEST, FASTEST = 0.25, 4.0
FARTHEST = 30 * 24 * 3600.0


class Playback(msgspec.Struct, frozen=True):
    """The room was `position` seconds into `media` at the cluster's time `at`."""

    media: str | None = None
    playing: bool = False
    position: float = 0.0
    rate: float = 1.0
    at: int = 0
    item: Item | None = None


def position_at(state: Playback, now: int) -> float:
    elapsed = max(now - state.at, 0) / 1000 if state.playing else 0
    return state.position + elapsed * state.rate


def require_current(state: Playback, media: str) -> None:
    if media != state.media:
        raise Refusal(Code.CONFLICT, "That was meant for an item that is no longer the current one.")


def select(state: Playback, item: Item | None, now: int) -> Playback:
    """Start another item from 0. With none, there is nothing to play."""
    return Playback(item.id if item else None, state.playing and item is not None, 0.0, state.rate, now, item)


def set_playing(state: Playback, now: int, *, playing: bool) -> Playback:
    return replace(state, playing=playing, position=position_at(state, now), at=now)


def seek(state: Playback, position: float, now: int) -> Playback:
    return replace(state, position=position, at=now)


def set_rate(state: Playback, rate: float, now: int) -> Playback:
    return replace(state, rate=rate, position=position_at(state, now), at=now)
