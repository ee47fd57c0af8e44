"""Who certainly had a right, and who certainly lacked it, throughout a span of time.

A person's rights pass through several gates: their login, their membership, their role, their overrides, the
room's lists and the room's existence. A command sets one gate at some instant between its start and its ack.
So over a span a gate has a few possible settings, and only what all of them agree on is certain.
"""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

from tests.faults.history import NEVER

MEMBERSHIP = "membership"
PERMISSIONS = frozenset({"chat.read", "chat.send", "playback.control"})
"""Those that the traffic takes away and gives back."""
_EVERYTHING = PERMISSIONS | {MEMBERSHIP}
_NEEDS = {"chat.send": "chat.send", "playback.seek": "playback.control"}


def needed_for(name):
    """The right that a resource or a command needs."""
    return "chat.read" if name == "chat" else _NEEDS.get(name, MEMBERSHIP)


class Setting(NamedTuple):
    start: float
    done: float
    denies: frozenset[str]
    evidence: list


class Gate:
    def __init__(self, settings, *, denies_at_first=frozenset()):
        self._settings = [Setting(-NEVER, -NEVER, denies_at_first, [])]
        self._settings += sorted(settings, key=lambda setting: setting.start)
        self._starts = [setting.start for setting in self._settings]
        # A setting is certainly gone once another, sent after its ack, has been acked. One with no ack never
        # is: its request may be waiting in a frozen node.
        soonest = [*accumulate((s.done for s in reversed(self._settings)), min, initial=NEVER)][::-1]
        self._gone = [soonest[bisect_right(self._starts, setting.done)] for setting in self._settings]
        self._all_gone = list(accumulate(self._gone, max))

    def possible(self, start, end):
        """The settings that may have been in force at some instant of the span, newest first."""
        found = []
        place = bisect_right(self._starts, end) - 1
        while place >= 0 and self._all_gone[place] >= start:
            if self._gone[place] >= start:
                found.append(self._settings[place])
            place -= 1
        return found


def _effect(command):
    """The gate that a command sets, whose it is, and what it then denies."""
    first = command.first
    match first.kind:
        case "join":
            waits = command.ack is not None and command.ack.result == {"status": "waiting"}
            return "membership", first.user, _EVERYTHING if waits else ()
        case "member.approve":
            return "membership", first.subject, ()
        case "member.kick" | "member.ban":
            return "membership", first.subject, _EVERYTHING
        case "member.leave":
            return "membership", first.user, _EVERYTHING
        case "sign_out":
            return "login", first.user, _EVERYTHING
        case "member.role" | "member.permissions":
            return first.kind, first.subject, first.withheld
        case "settings.update" if first.withheld is not None:
            return "lists", None, first.withheld
        case "room.delete":
            return "room", None, _EVERYTHING
    return None


class Rights:
    def __init__(self, owner, commands):
        self._owner = owner
        self._settings = defaultdict(list)
        self._gates = {}
        for command in commands:
            if command.start < NEVER and (effect := _effect(command)):
                gate, user, denies = effect
                setting = Setting(command.start, command.done, frozenset(denies), command.evidence)
                self._settings[gate, user].append(setting)

    def revoked(self, user, right, start, end):
        """If the user lacked the right for the whole span, the records that prove it. Otherwise None."""
        for gate in self._gates_of(user):
            possible = gate.possible(start, end)
            if all(right in setting.denies for setting in possible):
                return possible[-1].evidence
        return None

    def granted(self, user, right, start, end):
        """If the user had the right for the whole span, the records that last gave it. Otherwise None."""
        possible = [setting for gate in self._gates_of(user) for setting in gate.possible(start, end)]
        if any(right in setting.denies for setting in possible):
            return None
        return max((s for s in possible if s.done < start), key=lambda setting: setting.done).evidence

    def _gates_of(self, user):
        if user not in self._gates:
            keys = [("login", user), ("member.role", user), ("member.permissions", user)]
            gates = [Gate(self._settings["room", None])]
            if user != self._owner:
                keys.append(("lists", None))
                gates.append(Gate(self._settings["membership", user], denies_at_first=_EVERYTHING))
            self._gates[user] = gates + [Gate(self._settings[key]) for key in keys if self._settings[key]]
        return self._gates[user]
