"""Who certainly had a right, and who certainly lacked it, throughout a span of time.

A person's rights pass through several gates: their login, their membership, their role, their overrides, the
room's lists and the room's existence. A command sets a gate at some instant between its start and its ack.
So over a span a gate has a few possible settings, and only what all of them agree on is certain.
"""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate, chain
from typing import NamedTuple

from tests.faults.history import NEVER
from tests.faults.needs import EVERYTHING, MEMBER, MEMBERSHIP, MODERATOR, needed_for

__all__ = ["MEMBERSHIP", "Rights", "needed_for"]

_NOT_FOR_MEMBERS = EVERYTHING - MEMBER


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


def _with_voice(withheld):
    """Someone who is muted may not talk either."""
    return {*withheld, "voice.talk"} if "chat.send" in withheld else withheld


def _effects(command):
    """Each gate that a command sets, whose it is, and what it then denies."""
    first, result = command.first, command.ack.result if command.ack else None
    person = first.subject or first.user
    yield from (("membership", bot, EVERYTHING) for bot in first.bots)
    match first.kind:
        case "join" | "member.approve":
            yield "membership", person, EVERYTHING if result == {"status": "waiting"} else ()
            if first.withheld:  # They may have come in as a muted newcomer.
                yield "overrides", person, _with_voice(first.withheld)
                yield "overrides", person, ()
        case "member.kick" | "member.ban" | "member.leave" | "bot.revoke":
            yield "membership", person, EVERYTHING
            yield "role", person, _NOT_FOR_MEMBERS
        case "bot.create" if result:
            yield "membership", result["user"]["id"], ()
            yield "role", result["user"]["id"], first.withheld
        case "sign_out" | "password":
            yield "login", person, EVERYTHING
        case "member.role":
            yield "role", person, first.withheld
        case "room.transfer":
            yield "role", first.subject, ()
            yield "role", first.user, EVERYTHING - MODERATOR
        case "member.permissions" | "member.mute" | "member.timeout" | "timeout_over" | "newcomers.release":
            yield "overrides", person, _with_voice(first.withheld)
        case "settings.update" if first.withheld is not None:
            yield "lists", None, first.withheld
        case "room.delete":
            yield "room", None, EVERYTHING


class Rights:
    """A `right` may be two, joined by " or ". Then an answer holds for both."""

    def __init__(self, owner, commands):
        self._owner = owner
        self._settings = defaultdict(list)
        self._gates = {}
        for command in commands:
            for gate, user, denies in _effects(command) if command.start < NEVER else ():
                setting = Setting(command.start, command.done, frozenset(denies), command.evidence)
                self._settings[gate, user].append(setting)

    def revoked(self, user, right, start, end):
        """If the user lacked the right for the whole span, the records that prove it. Otherwise None."""
        rights = frozenset(right.split(" or "))
        for gate in self._gates_of(user):
            possible = gate.possible(start, end)
            if all(rights <= setting.denies for setting in possible):
                return possible[-1].evidence
        return None

    def granted(self, user, right, start, end):
        """If the user had the right for the whole span, the records that last gave it. Otherwise None."""
        rights = right.split(" or ")
        possible = [setting for gate in self._gates_of(user) for setting in gate.possible(start, end)]
        if not all(setting.denies.isdisjoint(rights) for setting in possible):
            return None
        return max((s for s in possible if s.done < start), key=lambda setting: setting.done).evidence

    def lacking(self, user, start, end):
        """The rights that the user lacked for the whole span, and those that they may ever have lacked."""
        gates = [[setting.denies for setting in gate.possible(start, end)] for gate in self._gates_of(user)]
        certainly = set().union(*(frozenset.intersection(*denials) for denials in gates))
        return certainly, set().union(*chain.from_iterable(gates))

    def _gates_of(self, user):
        if user not in self._gates:
            at_first = {("room", None): (), ("role", user): ()}
            optional = [("login", user), ("overrides", user)]
            if user != self._owner:
                at_first |= {("membership", user): EVERYTHING, ("role", user): _NOT_FOR_MEMBERS}
                optional.append(("lists", None))
            at_first |= {key: () for key in optional if self._settings[key]}
            self._gates[user] = [
                Gate(self._settings[key], denies_at_first=frozenset(denies))
                for key, denies in at_first.items()
            ]
        return self._gates[user]
