"""Holds a history against the promises. It reports only what no order of the races could explain."""

from tests.faults.checker import convergence, fresh, once, ordered, sanity, sealed, seats
from tests.faults.checker.violation import Promise, Violation, report
from tests.faults.model import Model

__all__ = ["Promise", "Violation", "check", "report"]


def check(history):
    """Every violation. Rooms share nothing, so the cost grows in step with the history."""
    violations = []
    for name, room in history.rooms.items():
        model = Model(room)
        for rules in (fresh, sealed, once, ordered, seats, convergence, sanity):
            violations += [violation._replace(room=name) for violation in rules.check(model)]
    violations += [Violation(Promise.FRESH, text, []) for text in history.stale_in_copies]
    return violations + [Violation(Promise.CONVERGENCE, text, []) for text in history.leftovers]
