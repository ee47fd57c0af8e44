"""Films, parts and keys are for those who have the right at the time, and every byte is the right one."""

from tests.faults.checker.access import DENIALS, Access
from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import Outcome

MAX_IN_FLIGHT = 20 * 2**20
"""The 4 MiB that were last checked, and what the sockets on the way may hold."""
_GUARDED = ("fetch", "part", "resume", "progress", "hello")


def check(model):
    operations = [each for each in model.room.operations if each.kind in (*_GUARDED, "download")]
    if not operations:
        return
    access, first_parts, first_fetches = Access(model), {}, {}
    for part in (operation for operation in operations if operation.kind == "part"):
        first_parts[part.subject] = min(part, first_parts.get(part.subject, part), key=lambda p: p.start)
    for operation in operations:
        if operation.kind == "download":
            yield from _check_download(access, operation)
        elif operation.outcome is Outcome.SUCCEEDED:
            yield from _check_admission(access, operation, first_parts)
            if operation.kind == "fetch" and operation.value is not None:
                yield from _check_bytes(operation, first_fetches)
        elif operation.code in DENIALS:
            proof = access.had(operation, operation.start, operation.end)
            if proof is not None:
                yield Violation(Promise.FRESH, "Someone who had the right was refused.", [*proof, operation])


def _check_admission(access, operation, first_parts):
    """A request that waits is judged from when its own last byte, or the film's first, was sent."""
    start, evidence = operation.result.get("whole_at", operation.start), [operation]
    for part in filter(None, map(first_parts.get, operation.result.get("uses", ()))):
        if operation.kind == "fetch" and start < part.start < operation.end:
            start, evidence = part.start, [operation, part]
    if (proof := access.lacked(operation, start, operation.end)) is not None:
        text = f"A {operation.kind} succeeded for someone who had lost the right to it."
        yield Violation(Promise.SEALED, text, [*proof, *evidence])


def _check_download(access, download):
    """Its `value` is how many bytes came after its `start`."""
    proof = access.lacked(download, download.start, download.end)
    if proof is not None and download.value > MAX_IN_FLIGHT:
        yield Violation(Promise.SEALED, "A download went on after a removal.", [*proof, download])


def _check_bytes(fetch, first_fetches):
    if fetch.value != fetch.result.get("expected", fetch.value):
        yield Violation(Promise.BYTES, "A range differed from the file.", [fetch])
    if fetch.subject and (first := first_fetches.setdefault(fetch.subject, fetch)).value != fetch.value:
        yield Violation(Promise.BYTES, f"Two replies differed for {fetch.subject}.", [first, fetch])
