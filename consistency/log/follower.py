"""Following an owner's log. Delivery: every event, once, in commit order, whatever the bus loses."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from consistency.domains import Owner
from consistency.errors import LogLost
from consistency.log.events import Event, Message, Signal
from consistency.metrics import Metrics
from consistency.stores.postgres import Database

_HEADS = """
SELECT stream, ARRAY(
    SELECT coalesce((SELECT head FROM consistency_log_heads WHERE log = name), 0)
    FROM unnest($1::text[]) WITH ORDINALITY AS wanted (name, place) ORDER BY place
) AS heads
FROM consistency_epoch_here
"""
_EVENTS = (
    "SELECT seq, topic, prev, payload FROM consistency_log WHERE log = $1 AND seq > $2 ORDER BY seq LIMIT $3"
)
_MAX_EVENTS = 256
_MAX_SIGNALS = 64


class Follower:
    """One reader's place in a log. Iterate over it, or use `peek` and `advance` to take batches.

    `wake` is called whenever there may be something to fetch.
    """

    def __init__(
        self, database: Database, log: str, stream: str, head: int, wake: Callable[[], None] | None
    ) -> None:
        self._database = database
        self.log = log
        self.stream = stream
        self.position = self.head = head
        self._on_wake = wake
        self._woken = asyncio.Event()
        self._lost = False
        self._arrived: dict[int, Event] = {}
        self._signals: deque[Signal] = deque(maxlen=_MAX_SIGNALS)
        # Signals with no payload only say that something changed. One of each is kept, whatever floods in.
        self._empty_signals: set[Signal] = set()

    async def __aiter__(self) -> AsyncIterator[Event]:
        """Each event once, without end. After a `break` or `Unavailable`, a new loop goes on from there."""
        while True:
            self._woken.clear()
            events = await self.peek()
            for event in events:
                self.advance([event])
                yield event
            if not events:
                await self._woken.wait()

    async def peek(self) -> list[Event]:
        """The next events. They come again until `advance` is called, so a failed batch loses nothing."""
        self.check()
        events: list[Event] = []
        while event := self._arrived.get(self.position + len(events) + 1):
            events.append(event)
        if events or self.position >= self.head:
            return events
        events = [
            Event(*row) for row in await self._database.fetch(_EVENTS, self.log, self.position, _MAX_EVENTS)
        ]
        self.check()
        if not events or events[-1].seq != self.position + len(events):
            raise LogLost(f"the log {self.log} no longer has what came after event {self.position}")
        return events

    def check(self) -> None:
        """Raises `LogLost` if what this node has read until now may belong to another stream."""
        if self._lost:
            raise LogLost(f"the database may have gone back in time under the log {self.log}")

    def advance(self, events: list[Event]) -> None:
        for event in events:
            self._arrived.pop(event.seq, None)
            self.position = event.seq
        if self.position < self.head:
            self._wake()

    def take_signals(self) -> list[Signal]:
        signals = [*self._empty_signals, *self._signals]
        self._empty_signals.clear()
        self._signals.clear()
        return signals

    def receive(self, message: Message) -> None:
        if message.stream == self.stream:
            self.head = max(self.head, message.head)
            for event in message.events:
                if self.position < event.seq <= self.position + _MAX_EVENTS:
                    self._arrived[event.seq] = event
        if message.signal:
            (self._signals.append if message.signal.payload else self._empty_signals.add)(message.signal)
        if message.signal or self.position < self.head:
            self._wake()

    def mark_lost(self) -> None:
        self._lost = True
        self._wake()

    def _wake(self) -> None:
        self._woken.set()
        if self._on_wake:
            self._on_wake()


class Logs:
    """This node's followers."""

    def __init__(self, database: Database, control: Database, metrics: Metrics) -> None:
        self._database = database
        self._control = control
        self._metrics = metrics
        self._followers: dict[str, list[Follower]] = {}

    @asynccontextmanager
    async def follow(
        self, owner: Owner, wake: Callable[[], None] | None, subscribe: Callable[[str], Awaitable[None]]
    ) -> AsyncIterator[Follower]:
        [row] = await self._database.fetch(_HEADS, [owner.name])
        follower = Follower(self._database, owner.name, row["stream"], row["heads"][0], wake)
        followers = self._followers.setdefault(owner.name, [])
        followers.append(follower)
        try:
            await subscribe(owner.name)
            # An event announced until now would otherwise wait for the next check.
            await self._check(self._database, [follower])
            yield follower
        finally:
            followers.remove(follower)
            if not followers:
                del self._followers[owner.name]

    def names(self) -> list[str]:
        return list(self._followers)

    def receive(self, message: Message) -> None:
        for follower in self._followers.get(message.log, ()):
            follower.receive(message)

    def begin_stream(self, stream: str) -> None:
        for followers in self._followers.values():
            for follower in followers:
                if follower.stream != stream:
                    follower.mark_lost()

    async def check_heads(self) -> None:
        """One query for all followed logs. This, not the bus, is what guarantees delivery."""
        followers = [follower for group in self._followers.values() for follower in group]
        if followers:
            await self._check(self._control, followers)
        self._metrics.log_lag.set(max((max(f.head - f.position, 0) for f in followers), default=0))

    async def _check(self, database: Database, followers: list[Follower]) -> None:
        positions = [follower.position for follower in followers]
        [row] = await database.fetch(_HEADS, [follower.log for follower in followers])
        for follower, position, head in zip(followers, positions, row["heads"], strict=True):
            if head < position or row["stream"] != follower.stream:
                follower.mark_lost()
            else:
                follower.receive(Message(follower.log, head, stream=follower.stream))
