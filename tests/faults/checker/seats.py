"""Seats and an invite's uses are never oversold, and `full` is true. A person who returns is one use."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import NEVER, Outcome
from tests.faults.model import Command

_broken = partial(Violation, Promise.SEATS)


class _Stay(NamedTuple):
    """Certainly inside from `join.done` to `leave.start`. Possibly so from `join.start` to `leave.done`."""

    join: Command
    leave: Command


def _stays(commands):
    """People here join only while outside, and leave only once their join is answered."""
    joins, leaves = defaultdict(list), defaultdict(list)
    for command in commands:
        if command.start < NEVER and command.first.kind in ("join", "member.leave"):
            (joins if command.first.kind == "join" else leaves)[command.first.user].append(command)
    return [
        _Stay(join, next((leave for leave in leaves[user] if leave.start > join.start), Command()))
        for user, own in joins.items()
        for join in own
    ]


def check(model):
    room = model.room
    if room.seats is None:
        return
    stays, guest_seats = _stays(model.commands), room.seats - 1
    admitted = [stay for stay in stays if stay.join.ack]
    for stay in admitted:
        inside = [s.join.ack for s in admitted if s.join.done <= stay.join.done < s.leave.start]
        if len(inside) > guest_seats:
            yield _broken(f"{len(inside)} guests were inside at once, with {guest_seats} seats.", inside)
    people = {stay.join.first.user: stay.join.ack for stay in admitted}
    if len(people) > room.invite_uses:
        text = f"An invite of {room.invite_uses} uses let in {len(people)} people."
        yield _broken(text, list(people.values())[-3:])
    for operation in room.operations:
        if operation.subject == "members" and operation.outcome is Outcome.SUCCEEDED:
            if operation.value > room.seats:
                yield _broken(f"A room of {room.seats} seats counted {operation.value}.", [operation])
        elif operation.code == "full":
            begun = [stay for stay in stays if stay.join.start < operation.end]
            inside = {stay.join.first.user for stay in begun if stay.leave.done > operation.start}
            if len(inside) < guest_seats and len({s.join.first.user for s in begun}) < room.invite_uses:
                gone = [stay.leave.proof for stay in begun if stay.leave.done < operation.start]
                gone.sort(key=lambda proof: proof.end)
                yield _broken("Someone was turned away from a free seat.", [*gone[-2:], operation])
