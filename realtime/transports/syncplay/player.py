"""One desktop player in its room: its file, its states, and its viewer's play, pause and seek.

Which of its commands are real is decided in `following.py`.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from realtime.client import position_at
from realtime.client.protocol import Item, Playback
from realtime.engine.peers import ErrorFrame
from realtime.transports.syncplay import playlist, wire
from realtime.transports.syncplay.editing import PlaylistEditor
from realtime.transports.syncplay.following import PendingCommand, PlayerFollower, Stage
from realtime.transports.syncplay.output import Output
from realtime.transports.syncplay.people import SERVER, People
from realtime.transports.syncplay.pings import Pings
from realtime.transports.syncplay.playlist import Links
from realtime.transports.syncplay.reporting import Reporter, is_ready_check
from realtime.transports.syncplay.requests import Requests
from realtime.transports.syncplay.updates import SharedSeek

_BROKEN_OFF_WITHIN = 1.0


class Player:
    def __init__(
        self, output: Output, requests: Requests, people: People, links: Links, playback: Playback, now: float
    ) -> None:
        self._output, self._requests, self._people, self._links = output, requests, people, links
        self._follower, self._pings = PlayerFollower(playback), Pings()
        self.editor = PlaylistEditor(output, requests, self._follower, links)
        self.reporter = Reporter(output, requests, self._follower)
        self.started_at = math.inf
        """When Syncplay first showed that its player is running."""
        self._item_since = now
        self._has_gone_on = False
        """To another item, a moment before the room would."""
        self._is_file_unmatched = False
        """It was opened in an empty room, so it is taken to be meant for the first item."""
        self._has_shared_seek = False

    def offer(self, seek: SharedSeek) -> None:
        if seek.set_by != self._people.own_name and self._follower.is_plain_seek(seek.playback):
            self._output.write(seek.line)
            self._pings.await_answer(seek.counter)
            self._has_shared_seek = True

    def room_changed(
        self, playback: Playback | None, items: Sequence[Item] | None, set_by: str | None, now: float
    ) -> None:
        follower, old = self._follower, self._follower.playback
        if playback:
            is_own = follower.room_changed(playback, now)
            if playback.media != old.media:
                self._item_changed(playback.item, now)
            # A client does not seek for a change that has its own name on it.
            others = set_by if set_by and set_by != self._people.own_name else SERVER
            self._send_state(now, self._people.own_name if is_own and not follower.must_seek else others)
            if is_ready_check(playback) and playback.cue != old.cue and not self._people.is_ready:
                self._output.tell("The room asks whether you are ready. Press Ready to say so.")
        if items is not None:
            self.editor.items = items
        if items is not None or (playback and playback.item != old.item):
            self.editor.send(now)
        self._report(now)

    def _item_changed(self, item: Item | None, now: float) -> None:
        entry, file, self._item_since = item and self._links.entry(item), self.editor.file, now
        self.reporter.file_changed(None, None)
        if file and entry and (entry.is_named(file) or self._is_file_unmatched):
            self._take_file(entry, file, now)
        elif file:
            self._follower.file_is_wrong()
        self._has_gone_on = self._is_file_unmatched = False

    def file_opened(self, file: wire.File, now: float) -> None:
        self.editor.file_opened(file, now)
        entries, entry = self.editor.listing.entries, self.editor.listing.current
        self._has_gone_on, self._is_file_unmatched = False, entry is None
        if entry and (entry.is_named(file) or not any(other.is_named(file) for other in entries)):
            self._take_file(entry, file, now)
        else:
            self._has_gone_on = self._follower.is_near_end(now)
            self._follower.file_is_wrong()
            self._item_since = now
            if entry and not self._has_gone_on:
                self.editor.undo(now)
        self.tick(now)

    def _take_file(self, entry: playlist.Entry, file: wire.File, now: float) -> None:
        duration = playlist.duration_of(file)
        self._follower.file_opened(duration, now)
        # After a stream has broken off, Syncplay gives that point as its length when it reconnects.
        position = position_at(self._follower.playback, now * 1000)
        is_broken_off = duration and duration < position + _BROKEN_OFF_WITHIN
        self.reporter.file_changed(playlist.is_same_film(entry, file), None if is_broken_off else duration)

    def tick(self, now: float) -> None:
        self._send_state(now)
        if self._has_gone_on and not self._follower.is_near_end(now):  # The room repeated, or stopped.
            self._has_gone_on = False
            self.editor.undo(now)
        elif self.editor.own_list is not None:
            self.editor.send(now)
        self._report(now)

    def _send_state(self, now: float, set_by: str = SERVER) -> None:
        follower = self._follower
        playstate = follower.playstate(now)
        if not self._has_shared_seek:
            self._output.write(self._pings.state(*playstate, set_by, now))
        self._has_shared_seek = False
        if (wait := follower.next_check(now)) is not None:
            self._output.tick_in(wait)

    def heard(self, state: wire.State, now: float) -> None:
        follower, playstate = self._follower, state.playstate
        is_current, is_change = self._pings.receive(state, now)
        if playstate and self.started_at > now:
            self.started_at = now
            self.editor.player_started(now)
        if playstate and is_current and isinstance(paused := playstate.paused, bool):
            if not is_change:
                follower.saw(playstate.position + (0 if paused else self._pings.round_trip / 2), paused, now)
            elif pending := follower.command(playstate.position, paused, bool(playstate.do_seek), now):
                self._ask_for(pending)
        if is_change or follower.is_seek_due:
            self._send_state(now)
        self._report(now)

    def _ask_for(self, pending: PendingCommand) -> None:
        fields = {"position": pending.position} if pending.action == "seek" else {}
        answered, media = partial(self._undo_if_refused, pending), self._follower.playback.media
        self._requests.ask(f"playback.{pending.action}", answered, supersedes=True, media=media, **fields)

    def _undo_if_refused(self, pending: PendingCommand, refusal: ErrorFrame | None) -> None:
        if refusal:
            self._follower.refused(pending)
            self._output.tell(refusal.message)
            self._output.tick_in(0)

    def ready_changed(self, ready: wire.Ready, now: float) -> None:
        people = self._people
        people.is_ready = bool(ready.is_ready)
        self._output.write(wire.ready(people.own_name, people.is_ready, manually=ready.manually_initiated))
        self._report(now)

    def _report(self, now: float) -> None:
        waited = now - max(self._item_since, self.started_at)
        self.reporter.report(self.editor.listing.current, waited, is_ready=self._people.is_ready)

    def listed(self) -> bytes:
        file = self.editor.file
        own = {"name": (file.name or "")[:300], "duration": file.duration or 0, "size": 0} if file else {}
        return self._people.listed(self.shown_file(), own)

    def shown_file(self) -> dict[str, Any]:
        """What others are said to play. Syncplay warns if its name or length is not that of its own file."""
        if (entry := self.editor.listing.current) is None:
            return {}
        file = None if self._follower.stage is Stage.OTHER_ITEM else self.editor.file
        return {
            "name": entry.name,
            "duration": entry.item.duration or (file and file.duration) or 0,
            "size": 0,
        }
