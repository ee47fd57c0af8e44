"""Parses a client's JSON. A long text can hold the event loop for milliseconds, so those take turns."""

import asyncio
import time
from typing import Any

from realtime.engine.budgets import Budget
from realtime.engine.decoding import parse_object
from realtime.errors import Refusal

SHORT_BYTES = 16 * 1024
MAX_VALUES = 10_000
"""In all lists and objects together. A short text cannot have more."""
_REST_FOR_WORK = 3
"""After parsing, a turn rests for this many times as long."""


async def parse_long(budget: Budget, raw: str | bytearray, into: dict[str, Any]) -> None:
    """`into` is filled as soon as possible, so that a refusal can carry the request's id."""
    async with budget.turn("long requests", timed=False):
        began = time.thread_time()
        try:
            into.update(parse_object(raw))
            _require_few_values(into)
        finally:
            # A turn that never waited would end before anyone else could run.
            await asyncio.sleep(_REST_FOR_WORK * (time.thread_time() - began))


def _require_few_values(request: dict[str, Any]) -> None:
    values = list(request.values())
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > MAX_VALUES:
            raise Refusal("json.too_many_values", max=MAX_VALUES)
