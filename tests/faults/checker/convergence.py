"""After healing, every open socket has caught up, and none is left with someone who has no right to it."""

from functools import partial

from tests.faults.checker.violation import Promise, Violation
from tests.faults.rights import needed_for

_broken = partial(Violation, Promise.CONVERGENCE)


def _observations(pushes, at):
    """The last frame of each observation that was still running."""
    closed = {push.socket for push in pushes if push.kind == "closed" and push.at <= at}
    latest = {(p.socket, p.resource): p for p in pushes if p.at <= at and p.socket not in closed}
    return [push for push in latest.values() if push.kind != "ended"]


def check(model):
    at = model.room.settled_at
    if at is None:
        return
    observations = _observations(model.room.pushes, at)
    if not observations:
        yield _broken("No socket came back.", [])
    for last in observations:
        right = needed_for(last.resource)
        floor, proof = model.resource(last.resource, last.user).floor(at)
        if (revocation := model.rights.revoked(last.user, right, at, at)) is not None:
            yield _broken(f"Someone who had lost {right} was left observing.", [*revocation, last])
        elif (last.version or 0) < floor:
            yield _broken(f"A socket never got version {floor} of {last.resource}.", [last, *proof])
