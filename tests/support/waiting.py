"""Waiting on conditions."""

import asyncio
import inspect
import time

PATIENCE = 30


async def until(condition, *, timeout=PATIENCE, what=None):
    """Poll `condition`, which may be async, until it is true, and return its value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what or inspect.getsource(condition).strip()}")
        await asyncio.sleep(0.01)
