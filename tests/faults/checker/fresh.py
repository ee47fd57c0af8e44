"""Fresh: a strong read returns a committed value, at least as new as the newest when the read began."""

from functools import partial

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import Outcome
from tests.faults.model import FIRST_MARK, WRITES
from tests.faults.needs import MAX_AGES, PERMISSIONS, REQUESTS, needed_for

_broken = partial(Violation, Promise.FRESH)
_READS = ("read", "page", "observe", "connect")


def check(model):
    for read in model.reads:
        if read.outcome is Outcome.SUCCEEDED and read.kind in _READS:
            yield from _check_version(model, read)
            yield from _check_admission(model, read)
            yield from _check_expected(model, read)
    for operation in model.room.operations:
        if operation.is_denial and (operation.kind in _READS or operation.kind in REQUESTS):
            right = needed_for(operation.kind if operation.request else operation.subject)
            proof = model.rights.granted(operation.user, right, operation.start, operation.end)
            if proof is not None:
                yield _broken(f"Someone who had {right} was refused.", [*proof, operation])
    for resource in model.resources.values():
        yield from _check_one_value(resource)
        yield from _check_committed(model, resource)
        if resource.name == "me":
            yield from _check_permissions(model, resource)


def _check_version(model, read):
    if read.version is not None:
        floor, proof = model.resource(read.subject, read.user).floor(read.start)
        if read.version < floor:
            text = f"A read of {read.subject} gave version {read.version}, after {floor} was committed."
            yield _broken(text, [*proof, read])


def _check_admission(model, read):
    right = needed_for(read.subject)
    if (proof := model.rights.revoked(read.user, right, read.start, read.end)) is not None:
        yield _broken(f"Someone who had lost {right} was still let in.", [*proof, read])


def _check_expected(model, read):
    if read.expected:
        text, times, since = read.expected
        found = model.room.contents[read.content].count(text)
        if found != times and read.start >= since + MAX_AGES.get(read.subject, 0):
            yield _broken(f"A read of {read.subject} had {text} {found} times, and not {times}.", [read])


def _check_permissions(model, me):
    """A read shows them as they were while it ran, and a push as they were since it was last read."""
    for seen in me.sightings:
        record = seen.record
        since = record if record.kind == "read" else me.last_read_before(seen.version)
        if seen.value is None or since is None or since.start > seen.at:
            continue
        certainly, possibly = model.rights.lacking(record.user, since.start, seen.at)
        for permission in certainly.intersection(seen.value) | PERMISSIONS.difference(seen.value, possibly):
            shown = permission in seen.value
            contrary = model.rights.revoked if shown else model.rights.granted
            if (proof := contrary(record.user, permission, since.start, seen.at)) is not None:
                text = f"`me` {'showed' if shown else 'lacked'} {permission} after that had changed."
                yield _broken(text, [*proof, since, record])


def _check_one_value(resource):
    """Whether it was read, pushed whole, or made from patches."""
    by_version = {}
    for seen in resource.sightings:
        if (value := (seen.value, seen.record.content)) != (None, None):
            first = by_version.setdefault(seen.version, seen)
            if (first.value, first.record.content) != value:
                text = f"Version {seen.version} of {resource.name} had two values."
                yield _broken(text, [first.record, seen.record])


def _check_committed(model, resource):
    judged = set()
    for seen in resource.sightings:
        if (key := (seen.value, seen.record.content)) in judged:
            continue
        judged.add(key)
        if resource.name in WRITES.values() and seen.value not in (None, FIRST_MARK):
            source = resource.writes.get(seen.value)
        elif not (source := model.newest_source(seen.record.content)):
            continue
        if source is None or seen.at < source.start:
            text = f"A value of {resource.name} came from no command that could have committed."
            yield _broken(text, [*(source.attempts if source else ()), seen.record])
