"""The room's people as Syncplay has them. A name is its only identity, so each must be unique. No I/O."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import Any

from realtime import markers
from realtime.client.protocol import Person
from realtime.transports.syncplay import wire

SERVER = "Matinee"
"""Who the server's own lines are from."""
# Syncplay shows a line of chat as `<NAME> TEXT`.
_LIKE_A_LABEL = re.compile(r"\([0-9a-f]{6}\)|>", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _likeness(name: str) -> str:
    """The same for names that differ only in case, spaces, punctuation or what is invisible."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


@lru_cache(maxsize=4096)
def _could_pass_for_another(name: str) -> bool:
    return _likeness(name) == _likeness(SERVER) or _LIKE_A_LABEL.search(name) is not None


def _marked(person: Person) -> str:
    return f"{markers.readable(person.name)} ({person.id[:6]})"


class Roster:
    """Who is connected. One is shared by all the room's clients."""

    def __init__(self, people: Iterable[Person] = ()) -> None:
        self.people = {person.id: person for person in people}
        self._uses = Counter(_likeness(person.name) for person in self.people.values())
        self.labels = {
            user: self._label(person, self._uses[_likeness(person.name)] - 1)
            for user, person in self.people.items()
        }

    def label(self, person: Person) -> str:
        """A name that is shared, or could pass for another's label, gets the start of the user's id."""
        if self.people.get(person.id) == person:
            return self.labels[person.id]
        return self._label(person, self._uses[_likeness(person.name)])

    @staticmethod
    def _label(person: Person, others_so_named: int) -> str:
        name = markers.readable(person.name)
        return _marked(person) if others_so_named or _could_pass_for_another(name) else name


class People:
    """What one client has been told. Methods return the lines to send it."""

    def __init__(self, room: str, me: Person, roster: Roster, unready: Set[str]) -> None:
        self._room, self._user, self._roster, self._unready = room, me.id, roster, unready
        self.own_name = Roster().label(me)
        self.is_ready = False

    def label(self, person: Person) -> str:
        if person.id == self._user:
            return self.own_name
        label = self._roster.label(person)
        return _marked(person) if label == self.own_name else label

    def _others(self) -> dict[str, str]:
        return {
            user: _marked(self._roster.people[user]) if label == self.own_name else label
            for user, label in self._roster.labels.items()
            if user != self._user
        }

    def connected(self, roster: Roster, file: dict[str, Any]) -> bytes:
        if roster.labels == self._roster.labels:
            return b""
        old, self._roster = self._others(), roster
        new, room, lines = self._others(), {"name": self._room}, []
        for _, name in old.items() - new.items():
            lines.append(wire.encode(Set={"user": {name: {"room": room, "event": {"left": True}}}}))
        for user, name in new.items() - old.items():
            arrival = {"room": room, "event": {"joined": True}} | ({"file": file} if file else {})
            lines += [wire.encode(Set={"user": {name: arrival}}), wire.ready(name, user not in self._unready)]
        return b"".join(lines)

    def not_ready(self, users: Set[str]) -> bytes:
        changed, self._unready = (users ^ self._unready) - {self._user}, users
        known = (self._roster.people[user] for user in changed if user in self._roster.people)
        return b"".join(wire.ready(self.label(person), person.id not in users) for person in known)

    def listed(self, file: dict[str, Any], own_file: dict[str, Any]) -> bytes:
        """Everyone else is shown with the room's `file`, without which Syncplay hides their readiness."""

        def row(file: dict[str, Any], is_ready: bool) -> dict[str, Any]:
            return {"position": 0, "file": file, "controller": False, "isReady": is_ready, "features": {}}

        rows, others = {self.own_name: row(own_file, self.is_ready)}, [row(file, False), row(file, True)]
        space, row_size = wire.MAX_SENT_BYTES - wire.size_of(rows), wire.size_of(others[False])
        for user, name in self._others().items():
            if (space := space - row_size - wire.size_of(name)) < 0:
                break
            rows[name] = others[user not in self._unready]
        return wire.encode(List={self._room: rows})
