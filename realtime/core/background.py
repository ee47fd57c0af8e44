"""Declaring work that no client asked for: periodic jobs, and catching up with rows changed by hand."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from consistency import Domain, Fence, Transaction
from realtime.core.services import Services

Work = Callable[[Services], Awaitable[None]]
CatchUp = Callable[..., Awaitable[None]]
Watcher = Callable[[Services, str, str, bool], None]


class Job(NamedTuple):
    name: str
    every: float
    work: Work
    at_stop: bool


JOBS: list[Job] = []
WATCHERS: list[Watcher] = []
_CATCH_UPS: defaultdict[Domain, list[CatchUp]] = defaultdict(list)


def job(name: str, *, every: float, at_stop: bool = False) -> Callable[[Work], Work]:
    """Run on every node, this many seconds apart, and once more as it stops if `at_stop`."""

    def register(work: Work) -> Work:
        JOBS.append(Job(name, every, work, at_stop))
        return work

    return register


def when_user_comes_or_goes(watcher: Watcher) -> Watcher:
    """Register `def watcher(services, room, user, came)`, for a user's first and last socket in a room."""
    WATCHERS.append(watcher)
    return watcher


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
