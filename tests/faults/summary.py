"""What a run amounted to, whether that is enough to mean anything, and what its faults did to users."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields
from itertools import pairwise
from textwrap import fill

from tests.faults.history import NEVER, Outcome

_REVOCATIONS = (
    "member.kick",
    "member.ban",
    "member.leave",
    "bot.revoke",
    "sign_out",
    "password",
    "room.delete",
)
_GRANTS = ("join", "member.approve", "bot.create")
# For each fault, not each second, so that a slow machine passes and a cluster that mostly stalled does not.
_LEAST = {
    "reads that succeeded": 50,
    "commands that succeeded": 12,
    "pushes checked": 15,
    "revocations": 0.5,
    "cache hits": 100,
}


def _listed(counts):
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))


@dataclass
class Totals:
    runs: int = 0
    seconds: float = 0.0
    outcomes: Counter = field(default_factory=Counter)
    faults: Counter = field(default_factory=Counter)
    counts: Counter = field(default_factory=Counter)

    @classmethod
    def of(cls, history, seconds, counted_by_nodes):
        totals = cls(1, seconds, faults=Counter(strike.fault for strike in history.strikes))
        counts, requests = totals.counts, set()
        for operation in history.operations():
            if operation.kind == "timeout_over":  # No request.
                continue
            totals.outcomes[operation.outcome] += 1
            is_repeat = operation.request in requests
            counts["repeats of a command"] += is_repeat
            if operation.request:
                requests.add(operation.request)
            if operation.outcome is Outcome.SUCCEEDED:
                counts["commands that succeeded"] += bool(operation.request)
                counts["reads that succeeded"] += operation.kind in ("read", "page", "observe")
                revokes = operation.kind in _REVOCATIONS or (
                    bool(operation.withheld) and operation.kind not in _GRANTS
                )
                counts["revocations"] += revokes and not is_repeat
            counts["refusals for lack of rights"] += operation.code in ("forbidden", "unauthenticated")
            counts["refusals as full"] += operation.code == "full"
        counts["pushes checked"] = sum(push.kind in ("state", "event", "signal") for push in history.pushes())
        counts["patches checked"] = sum(push.was_patch for push in history.pushes())
        counts["rooms whose sockets caught up"] = sum(
            bool(room.settled_at) for room in history.rooms.values()
        )
        counts.update(counted_by_nodes)
        return totals

    def __add__(self, other):
        return Totals(*(getattr(self, own.name) + getattr(other, own.name) for own in fields(self)))

    def shortfalls(self):
        if not (faults := self.faults.total()):
            return ["No fault struck."]
        return [
            f"Too few {name} to prove anything: {self.counts[name]:,} of the {least * faults:,.0f} needed."
            for name, least in _LEAST.items()
            if self.counts[name] < least * faults
        ]

    def __str__(self):
        lines = [
            f"Runs: {self.runs}, of {self.seconds:,.0f} s in all",
            f"Operations: {self.outcomes.total():,} ({_listed(self.outcomes)})",
            f"Counts: {_listed(self.counts)}",
            f"Faults: {self.faults.total():,} ({_listed(self.faults)})",
        ]
        return "\n".join(fill(line, 108, subsequent_indent="  ", break_on_hyphens=False) for line in lines)


def _longest_gap(ends, start, end):
    times = [start, *sorted(at for at in ends if start < at < end), end]
    return max(later - earlier for earlier, later in pairwise(times))


def effects(history):
    """A table of what users met from each fault until the next. It suits faults that struck alone."""
    operations = [operation for operation in history.operations() if operation.end < NEVER]
    answered = defaultdict(list)
    for operation in operations:
        if operation.outcome is Outcome.SUCCEEDED and operation.kind in ("read", "playback.seek"):
            answered[operation.kind, operation.node].append(operation.end)
            answered[operation.kind, None].append(operation.end)
    nodes = {node for _, node in answered if node is not None}
    lines = [f"{'Fault':20}Lasted  Longest gap: reads on a node, seeks anywhere  Errors and closed sockets"]
    ends = [strike.start for strike in history.strikes[1:]] + [history.strikes[-1].end + 2]
    for strike, end in zip(history.strikes, ends, strict=True):
        reads = max(_longest_gap(answered["read", node], strike.start, end) for node in nodes)
        seeks = _longest_gap(answered["playback.seek", None], strike.start, end)
        met = Counter(
            operation.code
            for operation in operations
            if strike.start < operation.end < end
            # A command can also lose its socket to a kick, or to its sender's moving on.
            and (
                operation.code == "unavailable"
                or (operation.code, operation.kind) == ("disconnected", "read")
            )
        )
        met.update(
            f"close({push.value})"
            for push in history.pushes()
            if push.kind == "closed" and strike.start < push.at < end and 1000 <= (push.value or 0) < 4400
        )
        lasted = strike.end - strike.start
        lines.append(f"{strike.fault:20}{lasted:4.1f} s{reads:28.1f} s{seeks:14.1f} s  {_listed(met)}")
    return "\n".join(lines)
