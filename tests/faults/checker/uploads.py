"""An acknowledged part is never lost, and a part that was denied is never stored."""

from tests.faults.checker.access import DENIALS
from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import Outcome
from tests.faults.needs import MAX_AGES

MAX_AGE = MAX_AGES["uploads"]


def check(model):
    operations = model.room.operations
    parts = [each for each in operations if each.kind == "part" and "size" in each.result]
    removals = [each.start for each in operations if each.kind in ("playlist.remove", "room.delete")]
    for reply in (each for each in operations if parts and each.outcome is Outcome.SUCCEEDED):
        own = [part for part in parts if part.subject == reply.subject]
        if reply.kind in ("part", "resume") and "received" in reply.result:
            yield from _check_count(reply, reply.result["received"], own, reply.start)
            for part in _acknowledged(own, reply.start):
                if part.value in reply.result["next"]:
                    yield Violation(Promise.ONCE, "An acknowledged part was asked for again.", [part, reply])
        # What is no longer listed is whole, unless it has been removed.
        elif reply.kind == "progress" and all(reply.end < start for start in removals):
            yield from _check_count(reply, reply.value, own, reply.start - MAX_AGE)


def _acknowledged(parts, before):
    return [part for part in parts if part.outcome is Outcome.SUCCEEDED and part.end < before]


def _bytes(parts):
    return sum({part.value: part.result["size"] for part in parts}.values())


def _check_count(reply, received, parts, as_of):
    if received < _bytes(kept := _acknowledged(parts, as_of)):
        promise = Promise.FRESH if reply.kind == "progress" else Promise.ONCE
        yield Violation(promise, "An acknowledged part was not counted.", [*kept[-3:], reply])
    begun = [part for part in parts if part.start < reply.end]
    if received > _bytes(part for part in begun if part.code not in DENIALS):
        denied = [part for part in begun if part.code in DENIALS]
        yield Violation(Promise.SEALED, "A part was stored that was denied or never sent.", [*denied, reply])
