"""The jobs that run `progress.review` on a room when its alarm is due, or its players report or leave.

One query reads the alarms of all rooms, so a room with nothing about to happen costs no statement. Another,
the precheck, takes no lock and finds the rooms that are still waiting for someone, so a wait costs one review
however many report in it. It only puts a review off: a request stands until its review has run.
"""

import asyncio
import math
from functools import partial

from consistency import Transaction, Unavailable
from realtime.access.domains import ROOM
from realtime.engine.jobs import drain, wake
from realtime.engine.services import Services
from realtime.features.watching.players import PLAYERS_VIEW, READINESS_TOPIC, Precheck, precheck_rooms
from realtime.features.watching.progress import review
from realtime.features.watching.store import PLAYBACK_VIEW

TICK = 0.025
"""The least time between two prechecks, so that a busy node's rooms share statements and commits."""
POLL = 0.5
MAX_REVIEWS_AT_ONCE = 32
QUIET_WAIT = 0.5
"""Who is late is told this long after a wait begins, and at most this often. Most waits are over sooner."""
_RETRY_PAUSE = 1.0
# A review reads all of a room's players, so a pause that grows with the room keeps the cost linear.
_PAUSE, _PAUSE_PER_PLAYER = 0.1, 0.0002


def _still_ahead(times: dict[str, float], now: float) -> dict[str, float]:
    return {room: at for room, at in times.items() if at > now}


class Reviewer:
    """Times are the cluster's, in seconds. Rooms are served in the order in which they became ready."""

    def __init__(self) -> None:
        self.alarms: dict[str, float] = {}
        self.requested: dict[str, float] = {}
        """When to precheck each room next."""
        self.unsignalled: set[str] = set()
        self.troubles_changed: set[str] = set()
        self.running: dict[str, asyncio.Task[None]] = {}
        self._stopping = False
        self._ready: dict[str, bool] = {}
        """The rooms whose review is to start, and whether it will be brief."""
        self._not_before: dict[str, float] = {}
        self._silent_until: dict[str, float] = {}
        self._failure: Exception | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def run(self, services: Services) -> None:
        """Raises the error of an earlier review that failed, for the job to log and count."""
        now = services.coordinator.now()
        self._not_before = _still_ahead(self._not_before, now)
        self._silent_until = _still_ahead(self._silent_until, now)
        times = self._next_times()
        if due := sorted((room for room, at in times.items() if at <= now), key=times.__getitem__):
            await self._precheck(services, due, now)
            self._start_reviews(services)
        self._set_timer(services)
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    async def finish(self, services: Services) -> None:
        self._ready |= {room: False for room in self.requested if room not in self.running}
        self._start_reviews(services)
        self._stopping = True
        await asyncio.gather(*self.running.values())

    def _next_times(self) -> dict[str, float]:
        return {
            room: min(self.alarms.get(room, math.inf), self.requested.get(room, math.inf))
            for room in self.alarms | self.requested
            if room not in self.running and room not in self._ready
        }

    def _set_timer(self, services: Services) -> None:
        if self._timer:
            self._timer.cancel()
        if times := self._next_times().values():
            wait = min(times) - services.coordinator.now()
            self._timer = asyncio.get_running_loop().call_later(wait, wake, services, run_reviews)

    async def _precheck(self, services: Services, rooms: list[str], now: float) -> None:
        self.requested |= dict.fromkeys(rooms, now + POLL)  # A request that comes meanwhile overwrites this.
        try:
            prechecks = await precheck_rooms(services.coordinator.database, rooms)
        except Unavailable:
            await asyncio.sleep(POLL)
            raise
        for precheck in prechecks:
            room = precheck.room
            if self.alarms.get(room, math.inf) <= now:
                del self.alarms[room]
                self._ready[room] = not precheck.large
            elif precheck.still_waiting:
                self._signal_progress(services, precheck, now)
            elif precheck.wait_is_over or room not in self._not_before:
                self._ready[room] = not precheck.large
            else:
                self.precheck_by(room, self._not_before[room])

    def precheck_by(self, room: str, at: float) -> None:
        self.requested[room] = min(self.requested.get(room, at), at)

    def _signal_progress(self, services: Services, precheck: Precheck, now: float) -> None:
        room = precheck.room
        if room not in self.unsignalled:
            return
        # The pumps load the first tally unasked.
        if now < (until := max(precheck.at / 1000 + 2 * QUIET_WAIT, self._silent_until.get(room, 0))):
            self.precheck_by(room, until)
        else:
            self.unsignalled.remove(room)
            self._silent_until[room] = now + QUIET_WAIT
            services.coordinator.signal(ROOM(room), READINESS_TOPIC)

    def _start_reviews(self, services: Services) -> None:
        while self._ready and len(self.running) < MAX_REVIEWS_AT_ONCE and not self._stopping:
            room = next(iter(self._ready))
            self.running[room] = asyncio.create_task(self._review(services, room, self._ready.pop(room)))

    async def _review(self, services: Services, room: str, brief: bool) -> None:
        coordinator = services.coordinator
        self.requested.pop(room, None)
        self.unsignalled.discard(room)
        try:
            state, players = await coordinator.write(
                partial(review, room=room),
                exclusive=[ROOM(room)],
                reads=[PLAYBACK_VIEW(room), *([PLAYERS_VIEW(room)] if brief else [])],
                together=True,
                brief=brief,
            )
        except Exception as error:
            self._failure = error
            self.requested[room] = self._not_before[room] = coordinator.now() + _RETRY_PAUSE
        else:
            self._not_before[room] = coordinator.now() + _PAUSE + players.rows * _PAUSE_PER_PLAYER
            if state.wait:
                coordinator.signal(ROOM(room), READINESS_TOPIC)
        del self.running[room]
        self._start_reviews(services)
        if room in self.requested or room in self.alarms:
            wake(services, run_reviews)


def request_review(services: Services, room: str, *, troubles_changed: bool = False) -> None:
    reviewer = services.local(Reviewer)
    reviewer.precheck_by(room, services.coordinator.now())
    reviewer.unsignalled.add(room)
    wake(services, run_reviews)
    if troubles_changed and room not in reviewer.troubles_changed:
        reviewer.troubles_changed.add(room)
        services.coordinator.signal(ROOM(room), READINESS_TOPIC)
        wake(services, announce_troubles)


async def read_alarms(services: Services) -> None:
    horizon = round((services.coordinator.now() + 3 * POLL) * 1000)
    query = "SELECT room_id, due FROM playback_alarms WHERE due < $1"
    rows = await services.coordinator.database.fetch(query, horizon)
    # A moment late, so that PostgreSQL's clock agrees that the time has come.
    services.local(Reviewer).alarms = {row["room_id"]: row["due"] / 1000 + 0.005 for row in rows}
    if rows:
        wake(services, run_reviews)


async def run_reviews(services: Services) -> None:
    try:
        await services.local(Reviewer).run(services)
    finally:
        await asyncio.sleep(TICK)


async def finish_reviews(services: Services) -> None:
    await services.local(Reviewer).finish(services)


async def announce_troubles(services: Services) -> None:
    """A signal may be lost, so an event is logged too: once a run, however often a room's troubles change."""

    async def announce(room: str) -> None:
        async def append(transaction: Transaction) -> None:
            transaction.append(ROOM(room), READINESS_TOPIC)

        await services.coordinator.write(append, exclusive=[ROOM(room)], together=True, brief=True)

    await drain(services.local(Reviewer).troubles_changed, announce, at_once=MAX_REVIEWS_AT_ONCE)
