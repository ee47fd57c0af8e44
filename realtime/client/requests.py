"""How a request is written and repeated, over HTTP and the socket alike."""

import asyncio
import random
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Any, cast

import msgspec

from realtime.client.errors import Refused
from realtime.client.protocol import Command, Request, Result

ANSWER_SECONDS = 30.0
"""For one attempt. After a restart, a node may queue a handshake for 25 s."""
_FIRST_PAUSE, _MAX_PAUSE = 0.2, 4.0


def new_id() -> str:
    return secrets.token_hex(12)


def pause_after(refusal: Refused, failures: int) -> float:
    """Random, so that clients which failed together do not all come back at once."""
    max_pause = min(_FIRST_PAUSE * 2 ** min(failures, 10), _MAX_PAUSE)
    return float(refusal.params.get("seconds", 0) + max_pause * random.uniform(0.25, 1))


async def repeat(attempt: Callable[[], Awaitable[Any]], patience: float, *, idempotent: bool) -> Any:
    """Only a rate limit says that nothing was done, so after other failures it must be safe to repeat."""
    deadline, failures = time.monotonic() + patience, 0
    while True:
        try:
            return await attempt()
        except Refused as refusal:
            if not refusal.retryable or not (idempotent or refusal.code == "rate_limited"):
                raise
            if time.monotonic() + (pause := pause_after(refusal, failures)) > deadline:
                raise
        failures += 1
        await asyncio.sleep(pause)


async def send(
    call: Callable[[dict[str, Any]], Awaitable[Any]],
    request: Request[Result],
    request_id: str | None,
    patience: float,
) -> Result:
    """`call` makes one attempt, and returns the ack."""
    frame = {**msgspec.to_builtins(request), "id": request_id or new_id()}
    ack = await repeat(lambda: call(frame), patience, idempotent=isinstance(request, Command))
    return cast(Result, request.result and msgspec.convert(ack["result"], request.result))
