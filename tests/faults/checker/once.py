"""Once: an acknowledged command is durable and took effect once, however often it was sent.

A lost write to playback or settings shows as a stale read, under Fresh.
"""

from functools import partial

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import Outcome

_broken = partial(Violation, Promise.ONCE)


def check(model):
    for command in model.commands:
        if command.ack:
            yield from _check_answers(command)
    for resource in model.resources.values():
        yield from _check_effects(resource)
    for read in model.reads:
        if read.kind == "transcript" and read.outcome is Outcome.SUCCEEDED:
            kept = set(read.value)
            for mark, write in model.resource("chat").writes.items():
                if write.done < read.start and mark not in kept:
                    yield _broken("A committed message is not in the chat.", [*write.evidence, read])


def _check_answers(command):
    for attempt in command.attempts:
        if attempt.outcome is Outcome.SUCCEEDED and attempt.result != command.ack.result:
            yield _broken("One command got two results.", [command.ack, attempt])
        # Receipts belong to a login, and end with it.
        refused = attempt.outcome is Outcome.FAILED and attempt.code != "unauthenticated"
        if refused and attempt.start > command.done:
            yield _broken("A repeat was refused, in place of its first result.", [command.proof, attempt])


def _check_effects(resource):
    doubled = set()
    for seen in resource.sightings if resource.writes else ():
        first = resource.first_sightings.get(seen.value)
        if first and first.version != seen.version and seen.value not in doubled:
            doubled.add(seen.value)
            attempts = resource.writes[seen.value].attempts[-3:]
            yield _broken("One command took effect twice.", [*attempts, first.record, seen.record])
