"""The road of a push. A node runs one pump for each room in which it has subscribers.

The bus and the log only say that there is something to send. Whom it may be sent to is decided for each
batch, in an order that makes a missed message harmless:

1. Gather the content and freeze it.
2. Then make a strong read of the room's Access. Any revocation committed before that content shows here.
3. Unless the audience is at exactly that version, read what changed from PostgreSQL, or send nothing.
4. Close those who lost access, and write each frame, encoded once for each codec, to those who may see it.

The check costs one Redis round trip for a batch, however many subscribers there are. Subscribers' messages
wait for the next one too (`checks.py`). When a batch has states is decided in `schedule.py`, and when it has
events and signals in `flushing.py`.
"""

import asyncio
import itertools
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import structlog

from consistency import Event, Follower, LogLost, Signal, Unavailable, View
from realtime.access.domains import ACCESS_TOPIC, ACCESS_VERSION, ROOM
from realtime.access.permissions import Need
from realtime.engine.audience import Audience, Subscriber
from realtime.engine.budgets import Budget
from realtime.engine.checks import Check, Checks
from realtime.engine.editions import Editions
from realtime.engine.flushing import FlushWindow, size_of
from realtime.engine.metrics import Metrics
from realtime.engine.peers import CloseReason, Codec, ErrorFrame, send
from realtime.engine.replays import Replays
from realtime.engine.resources import Events, Resource, Signals, State, split_topic
from realtime.engine.schedule import StateSchedule
from realtime.engine.services import Authorized, Services
from realtime.engine.subscriptions import Missed, ObserveRequest, PushBatch, Reset, Subscriptions
from realtime.errors import as_refusal

log = structlog.get_logger()

T = TypeVar("T")

_RETRY_PAUSE = 0.25
# A push waits for the batch before it, so a batch is kept short.
MAX_BATCH_REQUESTS = 256
MAX_BATCH_BYTES = 2**20
"""For events, and separately for replays. A batch ends with the first that goes over it."""
_ROOMS_AT_ONCE = 2


class Pump:
    def __init__(self, services: Services, room: str, metrics: Metrics) -> None:
        self._services = services
        self._coordinator = services.coordinator
        self._resources = services.catalog.resources
        self._room = room
        self._metrics = metrics
        self._audience = Audience(services.coordinator.database, room)
        self._subscriptions: dict[Codec, Subscriptions] = {}
        self._requests: deque[ObserveRequest] = deque()
        self._replays = Replays(services, room, self._ask)
        self._editions = Editions(services)
        self._woken = asyncio.Event()
        self._checks = Checks(self._woken.set)
        self._schedule = StateSchedule(self._resources.values(), self._woken.set)
        self._window = FlushWindow()
        self._last_sent: dict[State, tuple[int, Any]] = {}
        """Eventual states that are being kept current. Loading one for each arrival would be quadratic."""
        self._timer: asyncio.TimerHandle | None = None
        self.stopped = False

    def add(self, subscriber: Subscriber) -> None:
        if (codec := subscriber.peer.codec) not in self._subscriptions:
            self._subscriptions[codec] = Subscriptions(self._services, codec, self._audience, self._schedule)
        self._audience.add(subscriber)
        self._woken.set()

    def remove(self, subscriber: Subscriber) -> None:
        self._audience.remove(subscriber)
        for observers in self._subscriptions[subscriber.peer.codec].observers.values():
            observers.discard(subscriber.peer)
        if not self._audience.size:
            self.stopped = True
            self._woken.set()

    async def observe(
        self,
        subscriber: Subscriber,
        request_id: str,
        resource: Resource,
        cursor: int | None,
        stream: str | None,
        *,
        patches: bool = False,
    ) -> None:
        """Returns once the subscriber has its answer, and whatever it had missed."""
        services, user = self._services, subscriber.user
        budget = Budget(services, subscriber.caller)
        # Requests in one room share a batch. In many, one user could keep as many pumps busy.
        in_turn = services.config.rate_limits and len({*services.activity.rooms_of(user)}) > _ROOMS_AT_ONCE
        async with budget.turn("observing", timed=False) if in_turn else nullcontext():
            await budget.pace()
            if not self.stopped:
                answered = asyncio.get_running_loop().create_future()
                self._ask(
                    [ObserveRequest(subscriber, request_id, resource, cursor, stream, patches, answered)]
                )
                budget.charge(await answered)

    def _ask(self, requests: list[ObserveRequest]) -> None:
        self._requests += requests
        self._woken.set()

    async def authorize(
        self, subscriber: Subscriber, need: Need, views: Sequence[View[Any]]
    ) -> Authorized | None:
        """`Services.authorize`, from a read of Access that begins after this call. None if there was none."""
        if self.stopped:
            return None
        content = await self._checks.wait(views, self._audience.size, urgent=subscriber.is_host)
        if content is None:
            return None
        rights = subscriber.rights or self._audience.admit(subscriber, self._coordinator.now())
        rights.require(need)
        return Authorized(rights, subscriber.rights_version, content)

    def unobserve(self, subscriber: Subscriber, resource: Resource) -> None:
        self._subscriptions[subscriber.peer.codec].observers[resource].discard(subscriber.peer)

    def close_expired(self) -> None:
        self._audience.close_expired(self._coordinator.now())

    async def run(self) -> None:
        try:
            async with self._coordinator.follow(ROOM(self._room), self._woken.set) as follower:
                while not self.stopped:
                    self._woken.clear()
                    await self._attempt(follower)
                    await self._woken.wait()
        except (LogLost, Unavailable) as error:
            log.warning("Sockets must resume afresh", room=self._room, reason=str(error))
        except Exception:
            log.exception("A pump failed", room=self._room)
        finally:
            # Clients resume from their own cursors, so starting over loses nothing.
            self.stopped = True
            for subscriber in self._audience:
                subscriber.peer.close(CloseReason.RESTARTING, "Reconnect and resume.")
            _resolve([*(request.answered for request in self._requests), *self._replays.stop()], 0)
            self._editions.forget(*self._editions.states)
            _resolve((check.done for check in self._checks.take()), None)
            if self._timer:
                self._timer.cancel()

    async def _attempt(self, follower: Follower) -> None:
        requests, checks = self._take_requests(follower.stream), self._checks.take()
        try:
            await self._push(follower, requests, checks)
            return
        except Unavailable as error:
            self._metrics.batches.labels("held_back").inc()
            for request in requests:
                if refusal := as_refusal(error):
                    send(request.subscriber.peer, ErrorFrame.of(refusal, request.request_id))
        finally:
            _resolve((request.answered for request in requests), 0)
            _resolve((check.done for check in checks), None)
        await asyncio.sleep(_RETRY_PAUSE)
        self._woken.set()

    def _take_requests(self, stream: str) -> list[ObserveRequest]:
        """The next batch's. One that needs a replay comes back when it has it."""
        taken: list[ObserveRequest] = []
        replays: set[Missed] = set()
        size = 0
        while self._requests and len(taken) < MAX_BATCH_REQUESTS and size < MAX_BATCH_BYTES:
            request = self._requests.popleft()
            if request.answered.done():  # Its socket has gone.
                continue
            if isinstance(request.resource, Events) and not (request.missed or request.seems_refused):
                self._replays.add(request.resource, request, stream)
            else:
                taken.append(request)
                if request.missed and request.missed not in replays:
                    replays.add(request.missed)
                    size += size_of(request.missed.replay.events)
        if self._requests:
            self._woken.set()
        return taken

    async def _push(self, follower: Follower, requests: list[ObserveRequest], checks: list[Check]) -> None:
        space = MAX_BATCH_BYTES - self._window.size
        events, signals = _first_bytes(await follower.peek(), space), follower.take_signals()
        topics = {news.topic for group in (events, signals) for news in group}
        now = asyncio.get_running_loop().time()
        batch = PushBatch(
            follower.stream, requests, self._schedule.due(topics, self._is_observed, self._audience.size, now)
        )
        batch.views = {view for check in checks for view in check.views}
        # A state is written to everyone anyway, so a playback change never waits, and takes the chat along.
        is_flush = bool(batch.changed) or self._window.is_over(now) or size_of(events) >= space
        if is_flush:
            self._add_news(batch, [*self._window.events, *events], [*self._window.signals, *signals])
        self._forget_unobserved()
        # With nothing to send, the only reason to check rights is to close connections promptly.
        to_check = checks or ACCESS_TOPIC in topics or self._audience.has_new
        if requests or batch.changed or batch.events or batch.resets_due or batch.signals or to_check:
            access_version = await self._gather(batch)
            checked = await self._revalidate(access_version)
            follower.check()
            _resolve((check.done for check in checks), batch.readings)
            self._deliver(batch, checked)
            for request in batch.unloaded:
                requests.remove(request)
                self._ask([request])
            self._metrics.batches.labels("sent").inc()
        follower.advance(events)
        if not is_flush:
            self._window.add(events, signals)
        else:
            for_all = batch.events or any(not recipient for _, recipient, _ in batch.signals)
            self._window.flushed(now, self._audience.size if for_all else 0)
        self._note_sent(batch)

    def _deliver(self, batch: PushBatch, checked: list[Subscriber]) -> None:
        """Step 4."""
        codecs = self._subscriptions.values()
        for state, (version, value) in batch.states.items():
            patches = any(subscriptions.takes_patches(state) for subscriptions in codecs)
            batch.editions[state] = self._editions.of(state, batch.stream, version, value, patches=patches)
        self._replays.note(batch)
        for subscriptions in codecs:
            subscriptions.deliver(batch, checked)

    def _add_news(self, batch: PushBatch, events: Sequence[Event], signals: Sequence[Signal]) -> None:
        for event in events:
            resource = self._resources.get(split_topic(event.topic)[0])
            if isinstance(resource, Events) and (
                self._is_observed(resource) or self._replays.wants(resource)
            ):
                if event.topic == resource.reset_topic:
                    batch.resets_due[resource] = event.seq
                else:
                    batch.events[resource].append(event)
        for signal in signals:
            name, recipient = split_topic(signal.topic)
            if isinstance(resource := self._resources.get(name), Signals) and self._is_observed(resource):
                batch.signals.append((resource, recipient, signal.payload))

    async def _gather(self, batch: PushBatch) -> int:
        """Steps 1 and 2: load the batch's states and resets, then read Access. Returns its version."""
        room, database = self._room, self._coordinator.database
        requested = (request.resource for request in batch.requests if not request.seems_refused)
        states = {*batch.changed, *(resource for resource in requested if isinstance(resource, State))}
        for state in states:
            last = self._last_sent.get(state)
            if last and state not in batch.changed:
                batch.states[state] = last
            elif not isinstance(state.source, View):
                async with database.connection() as connection:
                    value, versions = await state.source(connection, room)
                # Keeping the version of a value that turns out the same spares every observer a frame.
                batch.states[state] = last if last and last[1] == value else (sum(versions), value)
        for resource, seq in batch.resets_due.items():
            async with database.connection() as connection:
                recent = (await resource.replay(connection, room, {None}))[None]
            batch.resets[resource] = Reset(seq, recent._replace(reset=True))
        entries = {state: state.source(room) for state in states if isinstance(state.source, View)}
        content = list({*entries.values(), *(view(room) for view in batch.views)})
        batch.readings = readings = await self._coordinator.read_many(content, guards=[ACCESS_VERSION(room)])
        for state, entry in entries.items():
            batch.states[state] = (readings[entry].version, readings[entry].value)
        return readings[ACCESS_VERSION(room)].value

    async def _revalidate(self, access_version: int) -> list[Subscriber]:
        """Step 3. Returns those whose rights were read again."""
        checked = []
        if not self._audience.is_current(access_version):
            self._metrics.refreshes.inc()
            checked = await self._audience.refresh(self._coordinator.now())
        self.close_expired()
        return checked

    def _is_observed(self, resource: Resource) -> bool:
        return any(subscriptions.observers.get(resource) for subscriptions in self._subscriptions.values())

    def _forget_unobserved(self) -> None:
        self._last_sent = {state: sent for state, sent in self._last_sent.items() if self._is_observed(state)}
        self._editions.forget(*itertools.filterfalse(self._is_observed, self._editions.states))

    def _note_sent(self, batch: PushBatch) -> None:
        """Also wakes the pump when more is due. If that is a little early, it comes here again."""
        loop = asyncio.get_running_loop()
        self._last_sent |= {state: sent for state, sent in batch.states.items() if state.eventual}
        self._schedule.note_pushed(batch.changed, self._audience.size, loop.time())
        self._schedule.note_values(batch.states, loop.time())
        times = self._schedule.times()
        if self._window.events or self._window.signals:
            times.append(self._window.until)
        if self._timer:
            self._timer.cancel()
        self._timer = loop.call_at(min(times), self._woken.set) if times else None


def _first_bytes(events: list[Event], space: int) -> list[Event]:
    before = itertools.accumulate((len(event.payload) for event in events), initial=0)
    return [event for event, size in zip(events, before, strict=False) if size < space]


def _resolve(futures: Iterable[asyncio.Future[T]], result: T) -> None:
    for future in futures:
        if not future.done():
            future.set_result(result)
