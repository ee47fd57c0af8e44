"""A build that lacks one protection, and how the harness is to catch it."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

from tests.faults.checker import Promise
from tests.faults.cluster import NODES
from tests.faults.schedule import Blow, Episode


class Build(NamedTuple):
    apply: Callable
    """Takes a `pytest.MonkeyPatch`."""
    breaks: Promise
    aim: list[tuple[str, int, float]]
    """Faults that make the protection matter: each with a node, which moves on every turn, and seconds."""
    scenes: tuple[str, ...] = ("show",)
    """The traffic that must catch it, without the rest."""
    timing: tuple[tuple[str, float], ...] = ()

    def episodes(self):
        for turn in itertools.count():
            yield Episode(
                [Blow(name, (turn + node) % NODES, seconds, seed=turn) for name, node, seconds in self.aim]
            )
