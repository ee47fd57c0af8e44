"""Loading what new observers of events have missed, beside the pump, so that no push waits for it.

One load serves all who are waiting, whatever their cursors. It goes back to the pump to be revalidated, with
the events that the pump has sent meanwhile.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from realtime.engine import limits
from realtime.engine.resources import Events
from realtime.engine.services import Services
from realtime.engine.subscriptions import Missed, ObserveRequest, Passed, PushBatch

_LOADS_AT_ONCE = 2
"""On a node, so that the rest of the pool is free."""
_REST = 4
"""After a load, a room waits this many times as long. Nobody alone notices, and a crowd shares the next."""
_MAX_REST_SECONDS = 0.25


class _Load(NamedTuple):
    resource: Events
    passed: Passed
    answers: list[asyncio.Future[int]]


class Replays:
    def __init__(self, services: Services, room: str, ready: Callable[[list[ObserveRequest]], None]) -> None:
        self._services = services
        self._room = room
        self._ready = ready
        self._waiting: defaultdict[Events, list[ObserveRequest]] = defaultdict(list)
        self._loads: list[_Load] = []
        """Those that have begun, until everyone has their answer."""
        self._task: asyncio.Task[None] | None = None

    def add(self, resource: Events, request: ObserveRequest, stream: str) -> None:
        """Only once the pump follows the log. A load that began earlier could end short of its events."""
        self._waiting[resource].append(request)
        self._task = self._task or asyncio.create_task(self._run(stream))

    def wants(self, resource: object) -> bool:
        return any(load.resource is resource for load in self._loads)

    def note(self, batch: PushBatch) -> None:
        """Keep a batch that is about to be sent, for the observers whose replay is still loading."""
        self._loads = [load for load in self._loads if not all(answer.done() for answer in load.answers)]
        for load in self._loads:
            load.passed.events += batch.events.get(load.resource, ())
            load.passed.reset = batch.resets.get(load.resource, load.passed.reset)

    def stop(self) -> list[asyncio.Future[int]]:
        """Returns the answers that will not come."""
        if self._task:
            self._task.cancel()
        del self._ready  # It leads back to the pump, and garbage in a cycle is freed rarely.
        self._task = None
        waiting = [request.answered for requests in self._waiting.values() for request in requests]
        return waiting + [answer for load in self._loads for answer in load.answers]

    async def _run(self, stream: str) -> None:
        while self._waiting:
            began = time.monotonic()
            await self._load(next(iter(self._waiting)), stream)
            await asyncio.sleep(min((time.monotonic() - began) * _REST, _MAX_REST_SECONDS))
        self._task = None

    async def _load(self, resource: Events, stream: str) -> None:
        requests, database = self._waiting.pop(resource), self._services.coordinator.database
        self._loads.append(load := _Load(resource, Passed(), [request.answered for request in requests]))
        cursors = {request.cursor_in(stream) for request in requests}
        try:
            async with (
                limits.queued(self._services, "replays", at_once=_LOADS_AT_ONCE),
                database.connection() as connection,
            ):
                replays = await resource.replay(connection, self._room, cursors)
        except Exception as error:
            for answer in load.answers:
                if not answer.done():
                    answer.set_exception(error)
        else:
            missed = {cursor: Missed(replay, load.passed) for cursor, replay in replays.items()}
            self._ready([request._replace(missed=missed[request.cursor_in(stream)]) for request in requests])
