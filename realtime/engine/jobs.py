"""Work that no client asked for, which runs on every node."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from consistency import Unavailable
from realtime.engine.services import Services
from realtime.errors import Refusal

T = TypeVar("T")
Work = Callable[[Services], Awaitable[None]]
_LAST_JOBS_SECONDS, _LATE_JOB_SECONDS = 2.0, 0.2


class Job(NamedTuple):
    name: str
    work: Work
    every: float
    """Seconds between runs."""
    at_stop: bool = False
    """Run once more as the node stops."""
    when_woken: bool = False
    """Run only `every` seconds after `wake`, or after failing, so that it costs an idle node nothing."""


class _Wakeups(defaultdict[Work, asyncio.Event]):
    def __init__(self) -> None:
        super().__init__(asyncio.Event)


def wake(services: Services, work: Work) -> None:
    services.local(_Wakeups)[work].set()


async def drain(pending: set[T], work: Callable[[T], Awaitable[object]], *, at_once: int) -> None:
    """Do the work for each that is pending now. One that fails is pending again, and its error is raised."""
    todo, errors = list(pending), []

    async def work_through() -> None:
        while todo:
            pending.discard(item := todo.pop())
            try:
                await work(item)
            except Exception as error:
                pending.add(item)
                errors.append(error)

    await asyncio.gather(*(work_through() for _ in todo[:at_once]))
    if errors:
        raise errors[0]


async def start_jobs(services: Services) -> None:
    for job in services.catalog.jobs:
        if job.when_woken:
            woken = services.local(_Wakeups)[job.work]
            await services.coordinator.repeat(job.name, partial(_run_woken, services, job, woken), woken.wait)
        else:
            await services.coordinator.repeat(job.name, partial(_run, services, job), job.every)


async def _run(services: Services, job: Job) -> None:
    try:
        await job.work(services)
    except Refusal as refusal:
        if refusal.retryable:  # Such as a disk that is slow. It is logged as an outage, and not as a bug.
            raise Unavailable(refusal.message) from refusal
        raise


async def _run_woken(services: Services, job: Job, woken: asyncio.Event) -> None:
    await asyncio.sleep(job.every)
    woken.clear()
    try:
        await _run(services, job)
    except Exception:
        woken.set()
        raise


async def run_last_jobs(services: Services) -> None:
    """Each gets a moment even if the others failed or took all the time, since some stop processes."""
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _LAST_JOBS_SECONDS
    for job in services.catalog.jobs:
        if job.at_stop:
            # What it leaves undone expires by itself, as it must after a crash.
            with suppress(Unavailable, TimeoutError):
                async with asyncio.timeout_at(max(deadline, loop.time() + _LATE_JOB_SECONDS)):
                    await _run(services, job)
