"""Reads the files and lists that people send, in turn and in other processes.

A thread would not do: it holds the interpreter's lock, and the event loop waits for that at every step.
"""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import msgspec

from realtime.engine import limits
from realtime.engine.budgets import TURNS_AT_ONCE
from realtime.engine.endpoints import Call
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.media.pool import Pool
from realtime.media.worker import Task

T = TypeVar("T")

SHORT_BYTES = 4096
"""Up to this it takes about as long as any request, and a pasted link should not wait for a process."""
_MAX_SECONDS = 20


class _Parsers(Pool):
    """Apart from the workers for films, so that neither waits for the other."""


async def parse_in_turn(call: Call, work: Callable[[], T], result: type[T], size: int) -> T:
    """`work` must be something that can be pickled, and `size` is how many bytes it reads."""
    services, budget = call.services, call.budget()
    if size <= SHORT_BYTES:
        async with budget.turn("short texts"):
            return await asyncio.to_thread(work)
    async with (
        budget.turn("files", timed=False),
        limits.queued(services, "parsers", at_once=TURNS_AT_ONCE),
    ):
        budget.charge(size)
        try:
            answer = await services.local(_Parsers).run(Task(work, None, _MAX_SECONDS))
        except Refusal as refusal:
            if refusal.reason in ("film.too_demanding", "film.crashed"):
                raise Refusal("file.too_demanding") from None
            raise
    return msgspec.msgpack.decode(answer, type=result)


async def retire_idle(services: Services) -> None:
    services.local(_Parsers).retire_idle()


async def close(services: Services) -> None:
    await services.local(_Parsers).close()
