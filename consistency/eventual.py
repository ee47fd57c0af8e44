"""Eventual reads: for listings and diagnostics, never for deciding who may do what."""

from collections.abc import Awaitable, Callable
from typing import Any

from cachetools import LRUCache

from consistency.database import Database
from consistency.flights import Flights
from consistency.timing import steady
from consistency.views import Eventual, V

_MOST_RESULTS = 1024


class EventualReader:
    def __init__(self, database: Database, flights: Flights) -> None:
        self._database = database
        self._flights = flights
        self._results: LRUCache[object, tuple[float, Any]] = LRUCache(_MOST_RESULTS)

    async def read(
        self, load: Callable[..., Awaitable[V]], key: tuple[str, ...], max_age: float
    ) -> Eventual[V]:
        began = steady()

        def young_enough() -> tuple[float, V] | None:
            held: tuple[float, V] | None = self._results.get((load, key))
            return held if held and began - held[0] <= max_age else None

        async def refresh() -> tuple[float, V]:
            if held := young_enough():
                return held
            # The age counts from before the query, so the bound holds however slow that is.
            asked = steady()
            async with self._database.connection() as connection:
                held = self._results[load, key] = (asked, await load(connection, *key))
            return held

        # A flight runs its latest passenger's `refresh`, so all aboard must have the same bound.
        asked, value = young_enough() or await self._flights.join((load, key, max_age), refresh)
        return Eventual(value, max(began - asked, 0.0))
