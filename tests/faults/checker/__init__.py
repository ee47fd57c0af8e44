"""Holds a history against the promises. It reports only what no order of the races could explain."""

from tests.faults.checker import (
    chat,
    convergence,
    films,
    fresh,
    once,
    ordered,
    players,
    polls,
    quota,
    sanity,
    sealed,
    seats,
    uploads,
)
from tests.faults.checker.violation import Promise, Violation, report
from tests.faults.model import Model

__all__ = ["Promise", "Violation", "check", "report"]

_RULES = (fresh, sealed, once, ordered, chat, polls, seats, films, uploads, players, convergence, sanity)


def check(history):
    """Every violation. Rooms share nothing, so the cost grows in step with the history."""
    violations = [Violation(Promise(name), text, []) for name, text in history.findings]
    violations += quota.check(history)
    for name, room in history.rooms.items():
        model = Model(room)
        for rules in _RULES:
            violations += [violation._replace(room=name) for violation in rules.check(model)]
    return violations + [Violation(Promise.CONVERGENCE, text, []) for text in history.leftovers]
