"""Once: an acknowledged command is durable and took effect once, however often it was sent.

A lost write to playback or settings shows as a stale read, under Fresh. `chat.py` looks for lost messages.
"""

from functools import partial

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import Outcome
from tests.faults.needs import SECRET_RESULTS

_broken = partial(Violation, Promise.ONCE)


def check(model):
    for command in model.commands:
        if command.ack and command.has_receipt:
            yield from _check_answers(command)
    for resource in model.resources.values():
        yield from _check_effects(resource)


def _check_answers(command):
    for attempt in command.attempts:
        if attempt.outcome is Outcome.SUCCEEDED and attempt.result != command.ack.result:
            yield _broken("One command got two results.", [command.ack, attempt])
        # Receipts belong to a login, and end with it.
        refused = attempt.outcome is Outcome.FAILED and attempt.code != "unauthenticated"
        is_kept_secret = attempt.kind in SECRET_RESULTS and attempt.is_denial
        if refused and not is_kept_secret and attempt.start > command.done:
            yield _broken("A repeat was refused, in place of its first result.", [command.proof, attempt])


def _check_effects(resource):
    doubled = set()
    for seen in resource.sightings if resource.writes else ():
        first = resource.first_sightings.get(seen.value)
        if first and first.version != seen.version and seen.value not in doubled:
            doubled.add(seen.value)
            attempts = resource.writes[seen.value].attempts[-3:]
            yield _broken("One command took effect twice.", [*attempts, first.record, seen.record])
