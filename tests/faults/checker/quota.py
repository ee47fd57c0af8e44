"""The upload quotas are never oversold, and a refusal for one is true. The server's spans all the rooms."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import NEVER
from tests.faults.media import ROOM_QUOTA, SERVER_QUOTA
from tests.faults.model import Command

_broken = partial(Violation, Promise.QUOTA)
_KINDS = ("upload.start", "playlist.remove", "room.delete")


class _Hold(NamedTuple):
    """Certainly counted from `start.done` until `ending`. Possibly so from `start.start` until `ended`."""

    start: Command
    ending: float
    ended: float

    @property
    def size(self):
        return self.start.first.value


def check(history):
    holds, refusals = [], []
    for name, room in history.rooms.items():
        asked = [each for each in room.operations if each.kind in ("upload.start", "space")]
        if not asked:
            continue
        own = _holds(room)
        for violation in _check(own, _refused(asked, "upload.room_quota"), ROOM_QUOTA, "A room's"):
            yield violation._replace(room=name)
        holds += own
        refusals += _refused(asked, "upload.server_quota")
    yield from _check(holds, refusals, SERVER_QUOTA, "The server's")


def _refused(operations, reason):
    return [operation for operation in operations if operation.reason == reason]


def _holds(room):
    commands = defaultdict(Command)
    for operation in room.operations:
        if operation.kind in _KINDS:
            commands[operation.request].add(operation)
    holds = []
    for start in commands.values():
        if start.first.kind == "upload.start" and start.start < NEVER:
            media = start.ack.result["media"] if start.ack else ()
            ends = [c for c in commands.values() if c.first.kind == "room.delete" or c.first.subject in media]
            ending = min((end.start for end in ends), default=NEVER)
            holds.append(_Hold(start, ending, min((end.done for end in ends), default=NEVER)))
    return holds


class _Total:
    """The sum of the sizes whose times have passed."""

    def __init__(self, timed_sizes):
        timed_sizes = sorted(timed_sizes)
        self._times = [at for at, _ in timed_sizes]
        self._sums = list(accumulate((size for _, size in timed_sizes), initial=0))

    def before(self, at):
        return self._sums[bisect_left(self._times, at)]

    def by(self, at):
        return self._sums[bisect_right(self._times, at)]


def _check(holds, refusals, quota, whose):
    certain = [hold for hold in holds if hold.start.done < hold.ending]
    taken = _Total((hold.start.done, hold.size) for hold in certain)
    given_up = _Total((hold.ending, hold.size) for hold in certain)
    for at in (hold.start.done for hold in certain):
        if (used := taken.by(at) - given_up.by(at)) > quota:
            acks = [hold.start.ack for hold in certain if hold.start.done <= at < hold.ending]
            yield _broken(f"{whose} quota of {quota:,} bytes held {used:,}.", acks)
    possible = [hold for hold in holds if hold.start.start < hold.ended]
    begun = _Total((hold.start.start, hold.size) for hold in possible)
    freed = _Total((hold.ended, hold.size) for hold in possible)
    for refusal in refusals:
        if (used := begun.by(refusal.end) - freed.before(refusal.start)) + refusal.value <= quota:
            yield _broken(f"{whose} quota of {quota:,} bytes was full with at most {used:,}.", [refusal])
