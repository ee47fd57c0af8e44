"""Keeps one player with the room, and tells what its viewer asked for from what Syncplay made up.

Syncplay polls its player, and reports any jump or pause as a command. It makes them up when a file opens,
when it ends, and while it cannot see the position. So a player is obeyed only once it has been seen in step
with the room, and whatever is not obeyed is undone. No I/O. Times are the cluster's, in seconds.
"""

import math
from enum import Enum, auto
from typing import Literal, NamedTuple

from realtime.client import position_at
from realtime.client.protocol import Playback

LOAD_SECONDS = 1.5
"""For a second after a file has opened, Syncplay reports the room's state as the player's."""
CHECK_SECONDS = 0.3
"""Straight after a seek it reports the target, wherever the player is."""
PLACING_SECONDS = 3.0
"""A player that has not arrived by then is taken to be as close as it gets."""
REWIND_SECONDS = 5.0
"""After opening a file, or at the end of one that it loops, it may seek to the start."""
BLIND_FROM, BLIND_UNTIL = 10.5, 14.0
"""Told to open a link, it reports mpv at the start for 11 s, and then a seek to where it is."""
END_SECONDS = 5.5
"""It takes a pause this close to the end for the end."""
AUTOPLAY_SECONDS = 9.0
"""After going on to the next item by itself, it may press play."""
ECHO_SECONDS = 2.0
"""After a forced seek it may see the old position once more."""
PENDING_SECONDS = 3.0
TOLERANCE = 0.35
MIN_CORRECTION_GAP, MAX_CORRECTION_GAP = 2.0, 32.0
MAX_LEAD = 2.0
_NEAR = 1.2
"""Syncplay takes a jump of a second for a seek."""


class Stage(Enum):
    NO_FILE = auto()
    OTHER_ITEM = auto()
    LOADING = auto()
    PLACING = auto()
    FOLLOWING = auto()


class PendingCommand(NamedTuple):
    """A viewer's command. Until the room shows it, their player is left as they set it."""

    action: Literal["play", "pause", "seek"]
    position: float
    paused: bool
    at: float


class PlayerFollower:
    def __init__(self, playback: Playback) -> None:
        self.playback = playback
        self.stage = Stage.NO_FILE
        self.arrived = False
        """At the room's present cue."""
        self.stalled = False
        self.must_seek = False
        self._duration = math.inf
        self._at_end = False
        self._pending: PendingCommand | None = None
        self._loaded_at = self._link_opened_at = self._moved_at = self._ended_at = -math.inf
        self._stopped_at = self._forced_at = self._seen_at = -math.inf
        self._seen = self._before_forced = 0.0
        """Where the player last was, and where it was before the last forced seek."""
        self._seen_playing = self._was_off = self._forced_playing = False
        self._gap, self._lead = MIN_CORRECTION_GAP, 0.0
        """Seconds between corrections, and how far ahead they aim, since a seek takes time."""

    def file_opened(self, duration: float | None, now: float) -> None:
        self._enter(Stage.LOADING)
        self._duration, self._loaded_at = duration or math.inf, now

    def file_is_wrong(self) -> None:
        self._enter(Stage.OTHER_ITEM)

    def link_opening(self, now: float) -> None:
        self._link_opened_at = now

    def check_again(self, now: float) -> None:
        """Obey nothing until the player has been put back in step."""
        if self.stage is Stage.FOLLOWING:
            self.stage, self._loaded_at, self._pending = Stage.LOADING, now, None

    def _enter(self, stage: Stage) -> None:
        self.stage, self._pending = stage, None
        self.arrived = self.stalled = self._at_end = False

    def room_changed(self, new: Playback, now: float) -> bool:
        """Returns whether it is what this viewer asked for."""
        old, pending, self.playback = self.playback, self._pending, new
        if old.playing and not new.playing:
            self._stopped_at, self.stalled = now, False
        if moved := new.cue != old.cue:
            self.arrived = self._at_end = False
            self._moved_at = now
        if pending and pending.action == "seek":  # Any other move may be one of the viewer's earlier seeks.
            granted = moved and abs(new.position - pending.position) < 0.01
        else:
            granted = pending is not None and pending.paused != bool(new.playing or new.wait)
            self.must_seek |= moved
        if granted:
            self._pending = None
        return granted

    def is_plain_seek(self, new: Playback) -> bool:
        """Whether, after `room_changed`, its `playstate` would be a forced seek to the room's position."""
        old, is_free = self.playback, not self._pending and self.stage is not Stage.OTHER_ITEM
        return is_free and new.cue != old.cue and new.media == old.media and new.position < self._duration

    def refused(self, pending: PendingCommand) -> None:
        if self._pending is pending:
            self._pending, self.must_seek = None, True

    @property
    def is_seek_due(self) -> bool:
        return self.must_seek and not self._pending

    def is_near_end(self, now: float) -> bool:
        return self.playback.playing and position_at(self.playback, now * 1000) > self._duration - END_SECONDS

    def next_check(self, now: float) -> float | None:
        """Seconds until the player should be sent a state, if that cannot wait for the regular one."""
        if self.playback.playing and (wait := self.playback.at / 1000 - now) > 0:
            return wait
        if self.stage is Stage.LOADING:
            return max(self._loaded_at + LOAD_SECONDS - now, 0)
        placing = self.stage is Stage.PLACING or (self.stage is Stage.FOLLOWING and not self.arrived)
        return CHECK_SECONDS if placing and now < self._moved_at + PLACING_SECONDS else None

    def playstate(self, now: float) -> tuple[float, bool, bool]:
        """What to send now: the position, whether it is paused, and whether the player must seek there."""
        if pending := self._pending:
            if now < pending.at + PENDING_SECONDS:
                return pending.position + (0 if pending.paused else now - pending.at), pending.paused, False
            self.refused(pending)
        if self.stage is Stage.LOADING and now >= self._loaded_at + LOAD_SECONDS:
            self.stage, self.must_seek, self._moved_at = Stage.PLACING, True, now
        position, paused = self._target(now)
        if not self.must_seek:
            return position, paused, False
        self._before_forced = self._seen + (now - self._seen_at if self._seen_playing else 0)
        self._forced_at, self._forced_playing = now, not paused
        self.must_seek = self._was_off = self._seen_playing = False
        return position + (0 if paused else self._lead), paused, True

    def _target(self, now: float) -> tuple[float, bool]:
        playback = self.playback
        if self.stage is Stage.OTHER_ITEM:
            return 0.0, True
        position = position_at(playback, now * 1000)
        if position >= self._duration or self._at_end:  # Playing there, it would end again and again.
            return max(min(position, self._duration - 0.1), 0), True
        return position, not playback.playing or now * 1000 < playback.at

    def command(self, position: float, paused: bool, is_seek: bool, now: float) -> PendingCommand | None:
        """For a playstate that Syncplay calls a change. Returns what to ask of the room, if anything."""
        if self._is_end_of_file(position, paused, is_seek, now):
            self._at_end = position > self._duration - END_SECONDS or self.is_near_end(now)
            self._ended_at = now
            return None
        if is_seek and self._is_blind(position, now):
            return None
        if self.stage is not Stage.FOLLOWING or self._is_made_up(position, paused, is_seek, now):
            self.must_seek |= is_seek and self.stage in (Stage.PLACING, Stage.FOLLOWING)
            return None
        is_so_already = not (self.playback.playing or self.playback.wait) if paused else self.playback.playing
        if is_so_already and not (is_seek or self._pending):
            return None
        action: Literal["play", "pause", "seek"] = "seek" if is_seek else "pause" if paused else "play"
        self._pending = PendingCommand(action, round(max(position, 0), 3), paused, now)
        self._seen, self._seen_at, self._seen_playing, self._was_off = position, now, False, False
        return self._pending

    def _is_end_of_file(self, position: float, paused: bool, is_seek: bool, now: float) -> bool:
        if not is_seek:
            return paused and position > self._duration - END_SECONDS
        # How it goes on to the next item. A viewer's own seek leaves a playing player playing.
        was_playing = self.playback.playing or now < self._stopped_at + ECHO_SECONDS
        return paused and position == 0 and was_playing and not self._pending

    def _is_blind(self, position: float, now: float) -> bool:
        return position < _NEAR and now < self._link_opened_at + BLIND_UNTIL

    def _is_made_up(self, position: float, paused: bool, is_seek: bool, now: float) -> bool:
        if not is_seek:
            return not paused and now < self._ended_at + AUTOPLAY_SECONDS
        since_forced = now - self._forced_at
        # It may be blind since before this connection, which then does not know when the link was opened.
        seemed_stuck = not self._pending and self._seen < _NEAR and self._target(now)[0] > 3 * _NEAR
        return (
            seemed_stuck
            or (position < _NEAR and now < max(self._loaded_at, self._ended_at) + REWIND_SECONDS)
            or BLIND_FROM < now - self._link_opened_at < BLIND_UNTIL
            or (
                since_forced < ECHO_SECONDS and -_NEAR < position - self._before_forced < _NEAR + since_forced
            )
        )

    def saw(self, position: float, paused: bool, now: float) -> None:
        """For a playstate that only says where the player is."""
        if self.stage not in (Stage.PLACING, Stage.FOLLOWING) or self._pending or self.must_seek:
            return
        target, should_pause = self._target(now)
        can_tell = self._duration < math.inf and not (self._at_end or self._is_blind(position, now))
        drift = position - target if can_tell else 0.0
        if not self.arrived or self.stage is Stage.PLACING:
            self._check_arrival(paused == should_pause and abs(drift) < _NEAR, now)
        if (passed := now - self._seen_at) > 0.5 or not self._seen_playing:
            self.stalled = (
                can_tell and self._seen_playing and not paused and position - self._seen < passed / 4
            )
            self._seen, self._seen_at, self._seen_playing = position, now, not paused
            if paused == should_pause and not self.stalled:
                self._correct(drift, now)

    def _check_arrival(self, in_step: bool, now: float) -> None:
        waited = now - self._moved_at
        if (
            in_step and (self.stage is Stage.FOLLOWING or waited >= CHECK_SECONDS)
        ) or waited >= PLACING_SECONDS:
            self.stage, self.arrived = Stage.FOLLOWING, True

    def _correct(self, drift: float, now: float) -> None:
        """Only after two readings in a row, and ever more rarely if it does not help."""
        was_off, self._was_off, since_forced = self._was_off, abs(drift) > TOLERANCE, now - self._forced_at
        if not self._was_off:
            if since_forced > MAX_CORRECTION_GAP:
                self._gap = MIN_CORRECTION_GAP
        elif was_off and since_forced >= self._gap:
            if (
                self._forced_playing
                and self.playback.rate == 1
                and since_forced < self._gap + PLACING_SECONDS
            ):
                self._lead = min(max(self._lead - drift, 0), MAX_LEAD)
            self.must_seek, self._gap = True, min(2 * self._gap, MAX_CORRECTION_GAP)
