"""In the end every open socket has caught up, and none is left with someone who has no right to it."""

from functools import partial

from msgspec.structs import replace

from tests.faults.checker.violation import Promise, Violation
from tests.faults.model import Model
from tests.faults.needs import needed_for

_broken = partial(Violation, Promise.CONVERGENCE)


def _observations(pushes, at):
    """The last frame of each observation that was still running."""
    closed = {push.socket for push in pushes if push.kind == "closed" and push.at <= at}
    latest = {(p.socket, p.resource): p for p in pushes if p.at <= at and p.socket not in closed}
    return [push for push in latest.values() if push.kind != "ended"]


def _owners_last_reads(model, at):
    reads = [read for read in model.reads if read.content is not None and read.end <= at]
    return {read.subject: read for read in reads if read.user == model.room.owner and read.subject != "me"}


def check(model):
    at = model.room.settled_at
    if at is None:
        return
    observations, reads = _observations(model.room.pushes, at), _owners_last_reads(model, at)
    if not observations:
        yield _broken("No socket came back.", [])
    for last in observations:
        right, read = needed_for(last.resource), reads.get(last.resource)
        floor, proof = model.resource(last.resource, last.user).floor(at)
        if (revocation := model.rights.revoked(last.user, right, at, at)) is not None:
            yield _broken(f"Someone who had lost {right} was left observing.", [*revocation, last])
        elif (last.version or 0) < floor:
            yield _broken(f"A socket never got version {floor} of {last.resource}.", [last, *proof])
        elif read and read.content != last.content:
            yield _broken(f"A socket was left with another {last.resource} than a read gave.", [last, read])


def is_met(room, reads_since):
    """For traffic that waits until it is. The owner's new reads stand for earlier ones, except of `me`."""
    own = {(each.user, each.version): each for each in room.operations if each.subject == "me"}
    operations = [each for each in room.operations if each.request or each.start >= reads_since]
    operations += own.values()
    return not any(check(Model(replace(room, operations=operations))))
