"""Declaring work that no client asked for: periodic jobs, and catching up with rows changed by hand."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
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
    when_woken: bool


class _Bells(defaultdict[Work, asyncio.Event]):
    def __init__(self) -> None:
        super().__init__(asyncio.Event)


JOBS: list[Job] = []
WATCHERS: list[Watcher] = []
_CATCH_UPS: defaultdict[Domain, list[CatchUp]] = defaultdict(list)


def job(
    name: str, *, every: float, at_stop: bool = False, when_woken: bool = False
) -> Callable[[Work], Work]:
    """Run on every node, this many seconds apart, and once more as it stops if `at_stop`.

    `when_woken`: run only that long after `wake`, or after failing, so that it costs an idle node nothing.
    """

    def register(work: Work) -> Work:
        JOBS.append(Job(name, every, work, at_stop, when_woken))
        return work

    return register


def wake(services: Services, work: Work) -> None:
    services.local(_Bells)[work].set()


async def start_jobs(services: Services) -> None:
    for each in JOBS:
        if each.when_woken:
            bell = services.local(_Bells)[each.work]
            await services.coordinator.repeat(each.name, partial(_answer, bell, each, services), bell.wait)
        else:
            await services.coordinator.repeat(each.name, partial(each.work, services), each.every)


async def _answer(bell: asyncio.Event, woken: Job, services: Services) -> None:
    await asyncio.sleep(woken.every)
    bell.clear()
    try:
        await woken.work(services)
    except Exception:
        bell.set()
        raise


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
