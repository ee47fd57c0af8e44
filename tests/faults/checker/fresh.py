"""Fresh: a strong read returns a committed value, at least as new as the newest when the read began."""

from functools import partial

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import Outcome
from tests.faults.model import FIRST_MARK, WRITES
from tests.faults.rights import PERMISSIONS, needed_for

_broken = partial(Violation, Promise.FRESH)
_DENIALS = ("forbidden", "not_found", "unauthenticated")
_GUARDED = ("read", "observe", "connect", "chat.send", "playback.seek")


def check(model):
    for read in model.reads:
        if read.outcome is Outcome.SUCCEEDED and read.kind in _GUARDED:
            yield from _check_version(model, read)
            yield from _check_admission(model, read)
            if read.subject == "me" and read.kind == "read":
                yield from _check_permissions(model, read)
    for operation in model.room.operations:
        if operation.code in _DENIALS and operation.kind in _GUARDED:
            right = needed_for(operation.subject or operation.kind)
            proof = model.rights.granted(operation.user, right, operation.start, operation.end)
            if proof is not None:
                yield _broken(f"Someone who had {right} was refused.", [*proof, operation])
    for resource in model.resources.values():
        yield from _check_committed(resource)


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


def _check_permissions(model, read):
    for permission in PERMISSIONS:
        shown = permission in read.value
        contrary = model.rights.revoked if shown else model.rights.granted
        if (proof := contrary(read.user, permission, read.start, read.end)) is not None:
            text = f"`me` {'showed' if shown else 'lacked'} {permission} after that had changed."
            yield _broken(text, [*proof, read])


def _check_committed(resource):
    by_version = {}
    for seen in resource.sightings:
        if seen.value is None:
            continue
        first = by_version.setdefault(seen.version, seen)
        if first.value != seen.value:
            text = f"Version {seen.version} of {resource.name} had two values."
            yield _broken(text, [first.record, seen.record])
        if first is seen and resource.name in WRITES.values() and seen.value != FIRST_MARK:
            write = resource.writes.get(seen.value)
            if write is None or seen.at < write.start:
                text = f"A value of {resource.name} came from no command that could have committed."
                yield _broken(text, [*(write.attempts if write else ()), seen.record])
