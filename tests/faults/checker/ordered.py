"""Ordered: each socket sees events in commit order with no gap, or is told to start afresh."""

from bisect import bisect_left, bisect_right
from functools import partial

from tests.faults.checker.violation import Promise, Violation

_broken = partial(Violation, Promise.ORDERED)


def check(model):
    yield from _check_sockets(model.room.pushes)
    yield from _check_one_chain(model.room.pushes)
    for resource in model.resources.values():
        for mark, seen in resource.first_sightings.items():
            write = resource.writes[mark]
            floor, proof = resource.floor(write.start)
            if write.start < seen.at and seen.version <= floor:
                text = f"A write to {resource.name} was numbered before one that had already committed."
                yield _broken(text, [*proof, write.first, seen.record])


def _check_sockets(pushes):
    """A reconnecting client sends its cursor, so a chain that starts from it spans sockets and nodes."""
    latest = {}
    for push in pushes:
        key = (push.socket, push.resource)
        last = latest.get(key)
        if push.kind == "misfit":
            yield _broken(f"A patch did not fit the {push.resource} that its socket had.", [push])
        elif push.kind in ("state", "event", "signal"):
            if last is None or last.kind == "ended":
                yield _broken("A frame came outside any observation.", [last, push] if last else [push])
            elif last.version is not None and push.version <= last.version:
                yield _broken(f"A socket's {push.resource} went back, or repeated itself.", [last, push])
            elif last.version is not None and push.kind == "event" and push.prev != last.version:
                yield _broken("A socket missed events, and was not told.", [last, push])
        latest[key] = push


def _check_one_chain(pushes):
    """Each socket's chain could be whole and yet differ from another's."""
    events = [push for push in pushes if push.kind == "event"]
    by_seq, by_prev = {}, {}
    for push in (event for event in events if not event.in_recap):
        for other in (by_seq.setdefault(push.version, push), by_prev.setdefault(push.prev, push)):
            # A deleted message keeps its place, and has no mark.
            marks = {other.value, push.value} - {None}
            if (other.version, other.prev) != (push.version, push.prev) or len(marks) > 1:
                yield _broken("Two sockets saw different histories.", [other, push])
                break
    messages = {event.version: event for event in events if event.value is not None}
    seqs = sorted(messages)
    for push in (event for event in events if event.in_recap):
        if skipped := seqs[bisect_right(seqs, push.prev) : bisect_left(seqs, push.version)]:
            yield _broken("Recent history left a message out.", [messages[skipped[0]], push])
