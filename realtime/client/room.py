"""A room, followed through one socket after another."""

import asyncio
import contextlib
import logging
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import Any, Self, TypeVar

import aiohttp

from realtime.client import requests
from realtime.client.clock import Clock, local_time
from realtime.client.connection import Connection
from realtime.client.errors import Refused, unreachable
from realtime.client.observations import Observation, Update
from realtime.client.protocol import PUSHED, READ, ChatMessage, Data, Me, Request, Resource, Result

log = logging.getLogger("realtime.client")

State = TypeVar("State", bound=Data)

PROBE_SECONDS = 15.0
"""Asking for the time also shows whether the socket is alive."""
_FIRST_PROBES = 5
_STABLE_SECONDS = 5.0
"""A socket that ends sooner than this counts as one more failure."""


class Room:
    """Entering it waits until the first states, the history and the clock are there."""

    def __init__(
        self,
        open_socket: Callable[[], Awaitable[aiohttp.ClientWebSocketResponse]],
        resources: Collection[Resource],
        patience: float,
    ) -> None:
        if unknown := [name for name in resources if name not in PUSHED]:
            raise ValueError(f"There is no resource {unknown[0]!r}. Choose from {', '.join(PUSHED)}.")
        self._open_socket = open_socket
        self._resources = resources
        self._patience = patience
        # `me` says when a lost permission may have come back.
        names: list[Resource] = ["me", *resources]
        self._observations = {name: Observation(name) for name in names}
        self._clock = Clock()
        self._connection: Connection | None = None
        self._updates: OrderedDict[object, Update] = OrderedDict()
        self._caught_up = False
        self._news = asyncio.Event()
        self._check_now = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._running = asyncio.create_task(self._run())
        self._running.add_done_callback(lambda _: self._news.set())
        try:
            await self._wait_until(lambda: self._caught_up)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._running.cancel()
        await asyncio.gather(self._running, return_exceptions=True)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Update:
        """Raises `Closed` after the last one."""
        await self._wait_until(lambda: self._updates)
        return self._updates.popitem(last=False)[1]

    async def messages(self) -> AsyncIterator[ChatMessage]:
        """What others say from now on. It takes all updates, and drops the rest."""
        if "chat" not in self._resources:
            raise ValueError('To get messages, connect with the resource "chat".')
        async for update in self:
            said = update.data
            if update.live and isinstance(said, ChatMessage) and said.user.id != self.state(Me).user:
                yield said

    def state(self, kind: type[State]) -> State:
        """The newest value that has arrived."""
        observation = self._observations.get(READ[kind]) if kind in READ else None
        if observation is None or not isinstance(observation.state, kind):
            raise LookupError(f"{kind.__name__} is not a state that this client observes and may read.")
        return observation.state

    def now(self) -> float:
        """The cluster's time, in Unix milliseconds."""
        return local_time() + self._clock.offset

    async def send(self, request: Request[Result], *, id: str | None = None) -> Result:  # noqa: A002
        """A command is repeated under one id until it is answered, and so takes effect once."""
        return await requests.send(self._call, request, id, self._patience)

    async def _call(self, frame: dict[str, Any]) -> Any:
        self._require_running()
        if self._connection is None:
            raise unreachable("no socket is open")
        return await self._connection.call(frame)

    def _require_running(self) -> None:
        if self._running.cancelled():
            raise RuntimeError("The room is used after the end of its `async with`.")
        if self._running.done():
            self._running.result()

    async def _wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._require_running()
            self._news.clear()
            await self._news.wait()

    async def _run(self) -> None:
        failures = 0
        while True:
            opened_at = None
            try:
                connection = Connection(await self._open_socket(), self._receive)
                opened_at = time.monotonic()
                await self._follow(connection)
            except Refused as refusal:
                if not (refusal.retryable or self._caught_up):
                    raise
                log.warning("%s Reconnecting.", refusal)
                was_stable = opened_at is not None and time.monotonic() > opened_at + _STABLE_SECONDS
                failures = 0 if was_stable else failures + 1
                await asyncio.sleep(requests.pause_after(refusal, failures))

    async def _follow(self, connection: Connection) -> None:
        """Until the socket fails."""
        connection.reading.add_done_callback(lambda _: self._check_now.set())
        self._connection = connection
        try:
            while True:
                self._check_now.clear()
                for observation in self._observations.values():
                    if not observation.observed:
                        await self._observe(connection, observation)
                # Frames are answered in order, so the history is here before the time is.
                for _ in range(1 if self._caught_up else _FIRST_PROBES):
                    sent, ack = local_time(), await connection.call({"type": "time"})
                    self._clock.measured(sent, ack["result"]["now"], local_time())
                for observation in self._observations.values():
                    observation.catch_up()
                self._caught_up = True
                self._news.set()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(PROBE_SECONDS):
                        await self._check_now.wait()
        finally:
            self._connection = None
            for observation in self._observations.values():
                observation.observed = False
            await connection.close()

    async def _observe(self, connection: Connection, observation: Observation) -> None:
        observation.observed = True
        try:
            await connection.call({"type": "observe", "resource": observation.resource, **observation.cursor})
            observation.denied = False
        except Refused as refusal:
            if refusal.code != "forbidden" or not self._caught_up:
                raise
            self._keep(observation.deny())

    def _receive(self, frame: Any) -> None:
        if observation := self._observations.get(frame.get("resource")):
            self._keep(observation.receive(frame), is_state=frame["type"] == "state")
            if observation.resource == "me" and self._caught_up:
                self._check_now.set()

    def _keep(self, update: Update | None, *, is_state: bool = False) -> None:
        """A state replaces its unread predecessor, so that a program need not read states at all."""
        if update and update.resource in self._resources:
            key = update.resource if is_state else object()
            self._updates.pop(key, None)
            self._updates[key] = update
            self._news.set()
