"""A broken promise, and how it is shown."""

from enum import StrEnum
from typing import NamedTuple

from tests.faults.history import NEVER, Operation, Push

_AFTERMATH = 6.0
"""How long after its end a fault is still worth naming."""


class Promise(StrEnum):
    FRESH = "Fresh"
    SEALED = "Sealed"
    ONCE = "Once"
    ORDERED = "Ordered"
    SEATS = "Seats"
    QUOTA = "Quota"
    BYTES = "Bytes"
    CONVERGENCE = "Convergence"
    SANITY = "Sanity"


class Violation(NamedTuple):
    promise: Promise
    text: str
    evidence: list[Operation | Push]
    room: str = ""


def _time(record):
    return record.at if isinstance(record, Push) else record.start


def _details(record, *names):
    given = [(name, getattr(record, name)) for name in names]
    given += [("content", record.content % 10_000)] if "value" in names and record.content else []
    return "".join(f" {name}={str(value)[:60]}" for name, value in given if value not in (None, {}))


def _line(record, began):
    who = f"{record.user[:6]} on node {record.node}"
    if isinstance(record, Push):
        what = f"socket {record.socket} got {record.kind}"
        what += _details(record, "resource", "version", "prev", "value")
        return f"{record.at - began:9.3f}{'':13}{who}: {what}"
    end = "no end" if record.end == NEVER else f"{record.end - began:.3f}"
    what = record.kind + _details(record, "subject", "request", "version", "value", "withheld", "result")
    return f"{record.start - began:9.3f} to {end:9}{who}: {what}, {record.outcome}{_details(record, 'code')}"


def _explain(violation, history):
    records = sorted({id(record): record for record in violation.evidence}.values(), key=_time)
    lines = [f"  {violation.text}" + (f" (room {violation.room})" if violation.room else "")]
    lines += [f"  {_line(record, history.began)}" for record in records]
    contents = history.rooms[violation.room].contents
    shown = dict.fromkeys(record.content for record in records if record.content in contents)
    lines += [f"{'':12}content {content % 10_000}: {contents[content][:600]}" for content in shown]
    for strike in history.strikes if records else ():
        if strike.start <= _time(records[-1]) and strike.end + _AFTERMATH >= _time(records[0]):
            where = "" if strike.node is None else f", node {strike.node}"
            start, end = strike.start - history.began, strike.end - history.began
            lines.append(f"  {start:9.3f} to {end:<9.3f}fault: {strike.fault}{where}")
    return lines


def report(violations, history, examples=2):
    """Each broken promise, with its first examples. Times are seconds into the run."""
    lines = []
    for promise in Promise:
        if own := [violation for violation in violations if violation.promise is promise]:
            lines.append(f"{promise} is broken, {len(own)} times.")
            own.sort(key=lambda violation: max(map(_time, violation.evidence), default=NEVER))
            for violation in own[:examples]:
                lines += _explain(violation, history)
    return "\n".join(lines)
