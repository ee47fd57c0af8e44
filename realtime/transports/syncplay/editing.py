"""Keeps a client's playlist equal to the room's, and turns its viewer's edits into commands."""

import math
from collections.abc import Sequence
from typing import Any

from realtime.access.tokens import PERSONAL_LINK
from realtime.client.protocol import Item
from realtime.engine.peers import ErrorFrame
from realtime.transports.syncplay import playlist, wire
from realtime.transports.syncplay.following import PlayerFollower
from realtime.transports.syncplay.output import Output
from realtime.transports.syncplay.people import SERVER
from realtime.transports.syncplay.playlist import Links, Listing
from realtime.transports.syncplay.requests import Requests

STARTING_SECONDS = 1.5
"""As its player starts, Syncplay adds the file that it was started with, or the list that it had before."""
SLOW_STARTING_SECONDS = 4.0
"""It waits first, if the room is playing a file that it has."""
FOLLOW_UP_SECONDS = 3.0
"""It names an index by itself after each edit, and after opening any file that is in the list."""
PUSH_SECONDS = 0.2
"""Time enough for an edit to come back as news, so that the old list is not shown in between."""


class PlaylistEditor:
    def __init__(self, output: Output, requests: Requests, follower: PlayerFollower, links: Links) -> None:
        self._output, self._requests, self._follower, self._links = output, requests, follower, links
        self.items: Sequence[Item] = ()
        self.listing = Listing()
        """As it was last sent."""
        self._earlier = Listing()
        """A line from the client may have crossed the last list on its way."""
        self.file: wire.File | None = None
        """What the player has open."""
        self.own_list: Sequence[str] | None = ()
        """Set while the client has a list or an index of its own, which ours must replace."""
        self._is_first = True
        self._starting_until = math.inf
        self._edited_at = self._opened_at = -math.inf
        self._commands = 0
        """Those under way."""

    def player_started(self, now: float) -> None:
        is_slow = self.listing.current is not None and not self.listing.current.is_link
        self._starting_until = now + (SLOW_STARTING_SECONDS if is_slow else STARTING_SECONDS)

    def _is_starting(self, now: float) -> bool:
        return now < self._starting_until

    def file_opened(self, file: wire.File, now: float) -> None:
        self.file, self._opened_at = file, now

    def send(self, now: float) -> None:
        """Whatever the client lacks."""
        if self._commands:
            return
        old, undo, self.own_list = self.listing, self.own_list is not None, None
        self.listing = new = playlist.listing(self.items, self._follower.playback.item, self._links)
        if new.texts != old.texts:
            self._earlier = old
        if undo or new.texts != old.texts:
            self._output.write(wire.encode(Set={"playlistChange": {"user": SERVER, "files": new.texts}}))
        # Given an index, Syncplay opens the entry afresh unless its file has that very name.
        if undo or new.place != old.place or new.current_text != old.current_text:
            self._output.write(wire.encode(Set={"playlistIndex": {"user": SERVER, "index": new.place}}))
            if not self._is_first and new.current and not self._is_open(new.current):
                self._follower.check_again(now)
                if new.current.is_link:
                    self._follower.link_opening(now)
        self._is_first = False

    def undo(self, now: float) -> None:
        if self.own_list is None:
            self.own_list = self.listing.texts
        self.send(now)

    def _is_open(self, entry: playlist.Entry | None) -> bool:
        return entry is not None and self.file is not None and entry.is_named(self.file)

    def index_chosen(self, index: int | None, now: float) -> None:
        chosen = self.listing.at(index)
        if now < self._edited_at + FOLLOW_UP_SECONDS:
            self._edited_at = -math.inf
            return
        names_its_file = self._is_open(chosen) or self._is_open(self._earlier.at(index))
        if names_its_file and now < self._opened_at + FOLLOW_UP_SECONDS:
            return
        if chosen and chosen.text == self.listing.current_text:
            return
        if chosen and not self._is_starting(now):
            self._follower.check_again(now)  # It has also rewound its player.
            self._ask("playback.select", media=chosen.item.id)
        self.undo(now)

    def edited(self, texts: Sequence[str], now: float) -> None:
        self._edited_at = now if texts else -math.inf
        before, self.own_list = self.listing.texts if self.own_list is None else self.own_list, texts
        edit = playlist.edit_between(before, texts)
        if objection := any(edit) and self._objection(edit, now):
            self._output.tell(objection)
        else:
            if edit.added:
                self._ask(
                    "playlist.add_many", items=[playlist.new_item(each, self.file) for each in edit.added]
                )
            for item in filter(None, map(self.listing.last_item, edit.removed)):
                self._ask("playlist.remove", media=item.id)
        self.send(now)

    def _objection(self, edit: playlist.Edit, now: float) -> str | None:
        if self._is_starting(now):
            return "Your player's own playlist was not added to the room's. To add it, do so again."
        if any(map(PERSONAL_LINK.search, edit.added)):
            return "That link is for you alone. Add the film on the room's page."
        if len(edit.added) > playlist.MAX_ENTRIES:
            return f"Add at most {playlist.MAX_ENTRIES} items at once."
        if edit.reordered:
            return "A desktop player cannot reorder the playlist. Do that on the room's page."
        return None

    def _ask(self, kind: str, **fields: Any) -> None:
        self._commands += 1
        self._requests.ask(kind, self._answered, **fields)

    def _answered(self, refusal: ErrorFrame | None) -> None:
        if refusal:
            self._output.tell(refusal.message)
        self._commands -= 1
        self._output.tick_in(0 if refusal else PUSH_SECONDS)
