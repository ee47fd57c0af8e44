"""What a fault is, and the list of all of them."""

import asyncio
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tests.faults.cluster import Cluster, Site
from tests.faults.history import History


@dataclass(frozen=True)
class Target:
    cluster: Cluster
    site: Site
    seconds: float
    random: random.Random
    history: History

    async def endure(self):
        await asyncio.sleep(self.seconds)


class Fault(NamedTuple):
    strike: Callable
    part: str
    """What it takes hold of. Two faults at once need different parts, or one would heal the other."""
    seconds: tuple[float, float]

    @property
    def is_local(self):
        """Whether the part is one node's."""
        return self.part not in ("redis", "postgres", "files")


FAULTS: dict[str, Fault] = {}


def fault(part, shortest=1.0, longest=3.0):
    def register(strike):
        FAULTS[strike.__name__.replace("_", "-")] = Fault(strike, part, (shortest, longest))
        return strike

    return register
