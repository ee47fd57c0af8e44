"""Lets concurrent readers share a load without ever trusting one that began before they did."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(slots=True)
class _Flight:
    load: Callable[[], Awaitable[Any]]
    passengers: list[asyncio.Future[Any]]


class Flights:
    """For each key one load runs and one waits. Callers board the one that has not started."""

    def __init__(self) -> None:
        self._boarding: dict[Hashable, _Flight] = {}
        self._running: dict[Hashable, asyncio.Task[None]] = {}

    async def join(self, key: Hashable, load: Callable[[], Awaitable[T]]) -> T:
        flight = self._boarding.setdefault(key, _Flight(load, []))
        flight.load = load  # The latest caller knows the newest tokens.
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        flight.passengers.append(result)
        if key not in self._running:
            self._running[key] = asyncio.create_task(self._fly(key))
        return await result

    async def close(self) -> None:
        """Let the loads in progress finish."""
        await asyncio.gather(*self._running.values())

    async def _fly(self, key: Hashable) -> None:
        try:
            while flight := self._boarding.pop(key, None):
                value, failure = None, None
                try:
                    value = await flight.load()
                except Exception as error:
                    failure = error
                for passenger in flight.passengers:
                    if passenger.done():
                        continue
                    if failure:
                        passenger.set_exception(failure)
                    else:
                        passenger.set_result(value)
        finally:
            del self._running[key]
