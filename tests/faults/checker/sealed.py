"""Sealed: nothing committed after a revocation reaches the revoked, and no command of theirs commits.

What was committed before may still arrive after. So the span that counts runs from the sending of the write
to the arrival of what shows it, and the revocation must have stood for all of that.
"""

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import NEVER
from tests.faults.model import WRITES
from tests.faults.rights import needed_for


def check(model):
    for push in model.room.pushes:
        if push.kind in ("state", "event"):
            yield from _check_shown(model, push.resource, push, push.at)
    for read in model.reads:
        if read.kind == "read":
            yield from _check_shown(model, read.subject, read, read.end)
    for command in model.commands:
        if command.first.kind in WRITES and command.start < command.done < NEVER:
            right = needed_for(command.first.kind)
            proof = model.rights.revoked(command.first.user, right, command.start, command.done)
            if proof is not None:
                text = f"A command committed after its sender had lost {right}."
                yield Violation(Promise.SEALED, text, [*proof, *command.evidence])


def _check_shown(model, name, record, arrived):
    write = model.resource(name).writes.get(record.value) if name in WRITES.values() else None
    if write is None or write.start > arrived:
        return
    right = needed_for(name)
    if (proof := model.rights.revoked(record.user, right, write.start, arrived)) is not None:
        text = f"Someone who had lost {right} was sent what was written afterwards."
        yield Violation(Promise.SEALED, text, [*proof, write.first, record])
