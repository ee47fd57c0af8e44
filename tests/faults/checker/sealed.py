"""Sealed: nothing committed after a revocation reaches the revoked, and no request of theirs takes effect.

What was committed before may still arrive after. So the span that counts runs from a time before which the
content cannot have been written to its arrival, and the revocation must have stood for all of that.
"""

from collections import defaultdict
from functools import partial

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import NEVER, Outcome
from tests.faults.model import WRITES
from tests.faults.needs import MAX_AGES, REQUESTS, SIGNALS, needed_for

_broken = partial(Violation, Promise.SEALED)


def check(model):
    for push in model.room.pushes:
        if push.kind in ("state", "event"):
            yield from _check_shown(model, push.resource, push, -NEVER, push.at)
    for read in model.reads:
        if read.kind in ("read", "page") and read.outcome is Outcome.SUCCEEDED:
            yield from _check_shown(model, read.subject, read, read.start, read.end)
    yield from _check_signals(model)
    yield from _check_requests(model)


def _earlier_records(model, name, record):
    """Times before which this content did not exist, each with the record that shows it."""
    resource = model.resource(name, record.user)
    mark = max(record.value, default=None) if record.kind == "page" else record.value
    write = resource.writes.get(mark) if name in WRITES.values() else None
    for source in (write, model.newest_source(record.content)):
        if source:
            yield source.start, source.first
    if name not in MAX_AGES and (read := resource.last_read_before(record.version)):
        yield read.start, read


def _check_shown(model, name, record, asked, arrived):
    """Fresh judges the rights of a read for content that is older than the read."""
    bounds = [bound for bound in _earlier_records(model, name, record) if asked < bound[0] <= arrived]
    if bounds:
        written, earlier = max(bounds, key=lambda bound: bound[0])
        yield from _check_recipient(model, name, record, written, arrived, earlier)


def _check_recipient(model, name, record, written, arrived, earlier):
    right = needed_for(name)
    if (proof := model.rights.revoked(record.user, right, written, arrived)) is not None:
        text = f"Someone who had lost {right} was sent what was written afterwards."
        yield _broken(text, [*proof, earlier, record])


def _check_signals(model):
    """A reaction has no room for a mark, so it is taken to come from the first message like it."""
    firsts = {}
    for message in sorted(model.commands_of(*SIGNALS), key=lambda message: message.start):
        firsts.setdefault((SIGNALS[message.first.kind], message.first.value), message)
    for push in (push for push in model.room.pushes if push.kind == "signal"):
        message = firsts.get((push.resource, push.value))
        if message is None or push.at < message.start:
            yield _broken("A signal came from no message that could have been accepted.", [push])
        elif message.first.subject not in (None, push.user):
            yield _broken("A signal reached someone to whom it was not addressed.", [message.first, push])
        else:
            yield from _check_recipient(model, push.resource, push, message.start, push.at, message.first)


def _check_requests(model):
    admitted_reads = defaultdict(list)
    for read in model.reads:
        if read.kind == "read" and read.outcome is Outcome.SUCCEEDED:
            admitted_reads[read.user].append(read)
    for command in model.commands:
        first = command.first
        if first.kind in REQUESTS and command.start < command.done < NEVER:
            reads = [
                read for read in _reads_before(model, command, admitted_reads) if read.end < command.done
            ]
            read = max(reads, key=lambda read: read.start, default=None)
            right, since = needed_for(first.kind), max(command.start, read.start if read else -NEVER)
            if (proof := model.rights.revoked(first.user, right, since, command.done)) is not None:
                evidence = [*proof, *command.evidence, *([read] if since > command.start else [])]
                yield _broken(f"A request took effect after its sender had lost {right}.", evidence)


def _reads_before(model, command, admitted_reads):
    """Reads that began before it committed. They expose one that was sent in time, and then had to wait."""
    first = command.first
    if first.kind in ("member.kick", "member.ban"):
        return admitted_reads[first.subject]
    if name := WRITES.get(first.kind):
        seen = model.resource(name).first_sightings.get(first.value)
        return [read] if seen and (read := model.resource(name).last_read_before(seen.version)) else []
    return []
