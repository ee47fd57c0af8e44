"""Declaring work that no client asked for: periodic jobs, and catching up with rows changed by hand."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from consistency import Domain, Fence, Transaction
from realtime.core.services import Services

Work = Callable[[Services], Awaitable[None]]
CatchUp = Callable[..., Awaitable[None]]


class Job(NamedTuple):
    name: str
    every: float
    work: Work


JOBS: list[Job] = []
_CATCH_UPS: defaultdict[Domain, list[CatchUp]] = defaultdict(list)


def job(name: str, *, every: float) -> Callable[[Work], Work]:
    """Run on every node, with this many seconds between passes."""

    def register(work: Work) -> Work:
        JOBS.append(Job(name, every, work))
        return work

    return register


def when_changed_by_hand(*domains: Domain) -> Callable[[CatchUp], CatchUp]:
    """Register `async def catch_up(transaction, *key)`, to do what the command for that change would have."""

    def register(catch_up: CatchUp) -> CatchUp:
        for domain in domains:
            _CATCH_UPS[domain].append(catch_up)
        return catch_up

    return register


async def catch_up(transaction: Transaction, fences: list[Fence]) -> None:
    for work, key in {(work, fence.key): None for fence in fences for work in _CATCH_UPS[fence.domain]}:
        await work(transaction, *key)
