"""Which faults strike where, and for how long. A seed fixes all of it, though not how the races then fall."""

import random
from typing import NamedTuple

from tests.faults.cluster import NODES
from tests.faults.faults import FAULTS

_SIZES = (1, 1, 2, 2, 3, 3, 4)


class Blow(NamedTuple):
    fault: str
    node: int
    seconds: float
    delay: float = 0.0
    """From the start of its episode."""
    seed: int = 0

    @property
    def part(self):
        fault = FAULTS[self.fault]
        return (fault.part, self.node if fault.is_local else None)


class Episode(NamedTuple):
    """Faults that overlap. The next episode waits until all of them have healed."""

    blows: list[Blow]
    calm: float = 0.5
    recovers: bool = True
    """Whether the calm begins only once the cluster is caching again."""


def _blow(name, draw, delay):
    seconds = draw.uniform(*FAULTS[name].seconds)
    return Blow(name, draw.randrange(NODES), seconds, delay, draw.getrandbits(32))


def mixed(seed, names=tuple(FAULTS)):
    """Endless episodes, dealt from a shuffled deck, so that every kind of fault has its turn."""
    draw, deck = random.Random(seed), []
    while True:
        blows = {}
        for _ in range(draw.choice(_SIZES)):
            deck = deck or draw.sample(names, len(names))
            blow = _blow(deck[-1], draw, draw.uniform(0, 1.5) if blows else 0.0)
            if blow.part in blows:
                break
            blows[blow.part] = blow
            deck.pop()
        yield Episode(list(blows.values()), draw.uniform(0.1, 0.8), draw.random() < 0.8)


def one_by_one(seed, names=tuple(FAULTS)):
    """Each fault once, alone and for its longest time, with room to see what it did."""
    draw = random.Random(seed)
    for name in names:
        yield Episode([_blow(name, draw, 0.0)._replace(seconds=FAULTS[name].seconds[1])], calm=2.0)
