"""What a transport calls. It brings the engine decoded frames and peers, and knows nothing about rooms."""

import asyncio
import contextlib
import contextvars
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import aiojobs
import msgspec
import structlog

from realtime.access.rights import Status, no_such_room
from realtime.access.store import LOGIN_VIEW, MEMBERSHIP_VIEW
from realtime.engine.admission import admit_connection
from realtime.engine.audience import Subscriber
from realtime.engine.commands import Command, run_command
from realtime.engine.decoding import Count, Fields, Id, RequestId, check_storable, convert
from realtime.engine.messages import run_message
from realtime.engine.metrics import Metrics
from realtime.engine.peers import AckFrame, CloseReason, ErrorFrame
from realtime.engine.pump import Pump
from realtime.engine.resources import Events
from realtime.engine.services import CAME_OR_WENT, Caller, Services
from realtime.errors import Code, Refusal, as_refusal

log = structlog.get_logger()

_CLOSE_GRACE = 2.0


class FrameHeader(msgspec.Struct, frozen=True):
    """What every client frame has."""

    type: str
    id: RequestId


class Unobserve(Fields, frozen=True):
    resource: Id


class Observe(Unobserve, frozen=True):
    version: Count | None = None
    after: Count | None = None
    stream: Id | None = None
    patches: bool = False


def _split(frame: Mapping[str, Any]) -> tuple[FrameHeader, dict[str, Any]]:
    fields = dict(frame)
    return convert({key: fields.pop(key) for key in ("type", "id") if key in fields}, FrameHeader), fields


def error_frame(error: Exception, frame: Mapping[str, Any]) -> ErrorFrame:
    """What a client is told about an error in `frame`. A bug is logged, and its details stay here."""
    refusal = as_refusal(error)
    if refusal is None:
        log.error("A request failed", exc_info=error)
        refusal = Refusal("server.bug")
    request_id = frame.get("id")
    with contextlib.suppress(Refusal):
        if isinstance(request_id, str) and len(request_id) <= 1024:
            check_storable(request_id.replace("\0", ""))
            return ErrorFrame.of(refusal, request_id)
    return ErrorFrame.of(refusal)


class Engine:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.metrics = Metrics(services)
        self._scheduler = aiojobs.Scheduler(limit=None)
        self._pumps: dict[str, Pump] = {}
        self._subscribers: dict[Subscriber, Pump] = {}
        self._empty = asyncio.Event()
        self._sending_away = False
        self.closing = False

    async def admit(self, caller: Caller, room: str, is_abandoned: Callable[[], bool] | None = None) -> None:
        """Refuse a connection that may not be opened. Call it before `attach`.

        A crowd is queued. `is_abandoned` says whether the client has given up meanwhile.
        """
        await admit_connection(self.services, caller, room, is_abandoned)

    async def attach(self, subscriber: Subscriber) -> None:
        """Follow it with `detach`, even if it fails."""
        room = subscriber.room
        pump = self._pumps.get(room)
        is_new = pump is None or pump.stopped
        if pump is None or is_new:
            pump = self._pumps[room] = Pump(self.services, room, self.metrics)
        pump.add(subscriber)
        self._subscribers[subscriber] = pump
        self._count(subscriber, opened=True)
        if self._sending_away:
            subscriber.peer.close(CloseReason.RESTARTING, "")
        if is_new:
            # In a context of its own: the pump outlives this request, and must not log under its name.
            await asyncio.create_task(
                self._scheduler.spawn(self._run(room, pump)), context=contextvars.Context()
            )

    def detach(self, subscriber: Subscriber) -> None:
        self._subscribers.pop(subscriber).remove(subscriber)
        self._count(subscriber, opened=False)
        if not self._subscribers:
            self._empty.set()

    async def handle(self, subscriber: Subscriber, frame: Mapping[str, Any]) -> AckFrame | None:
        """Act on a subscriber's frame. None means that the pump has answered it."""
        header, fields = _split(frame)
        catalog = self.services.catalog
        match header.type:
            case "observe":
                asked = convert(fields, Observe)
                resource = catalog.resource(asked.resource)
                cursor = asked.after if isinstance(resource, Events) else asked.version
                await self._subscribers[subscriber].observe(
                    subscriber, header.id, resource, cursor, asked.stream, patches=asked.patches
                )
                return None
            case "unobserve":
                resource = catalog.resource(convert(fields, Unobserve).resource)
                self._subscribers[subscriber].unobserve(subscriber, resource)
                return AckFrame(header.id)
            case "time":
                convert(fields, Fields)
                return AckFrame(header.id, {"now": round(self.services.coordinator.now() * 1000, 1)})
        return await self._dispatch(subscriber.caller, subscriber.room, header, fields, subscriber)

    async def handle_alone(self, caller: Caller, room: str, frame: Mapping[str, Any]) -> AckFrame:
        """Act on a command or message from someone who has no connection, and so has not been admitted."""
        token, coordinator = caller.require_token(), self.services.coordinator
        # This only refuses: it keeps strangers off the room's lock. Past members may have a receipt.
        login, membership = LOGIN_VIEW(token.user, token.login), MEMBERSHIP_VIEW(room, token.user)
        readings = await coordinator.read_many([login, membership])
        self.services.accept(readings[login].value)
        if readings[membership].value.status is Status.NONE:
            raise no_such_room()
        return await self._dispatch(caller, room, *_split(frame))

    async def close_expired(self) -> None:
        """A login that expires changes no version, so nothing else would wake a quiet room for it."""
        for pump in self._pumps.values():
            pump.close_expired()

    async def send_away(self, delay: float = 0.0) -> None:
        """Ask every client to reconnect. Commands under way get their answers first.

        For `delay` seconds before that the node only looks unready, so that a load balancer can notice.
        """
        self.closing = True
        await asyncio.sleep(delay)
        self._sending_away = True
        for subscriber in self._subscribers:
            subscriber.peer.close(CloseReason.RESTARTING, "The server is restarting. Reconnect and resume.")
        self._empty.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_GRACE if self._subscribers else 0):
                await self._empty.wait()
        for subscriber in self._subscribers:
            subscriber.peer.abort()

    async def stop_pumps(self) -> None:
        await self._scheduler.close()

    async def _dispatch(
        self,
        caller: Caller,
        room: str,
        header: FrameHeader,
        fields: Mapping[str, Any],
        subscriber: Subscriber | None = None,
    ) -> AckFrame:
        """The caller has been authenticated, so the limits spent are their own."""
        request = self.services.catalog.request(header.type)
        began, result = time.perf_counter(), "ok"
        try:
            if isinstance(request, Command):
                from_host = subscriber is not None and subscriber.is_host
                answer = await run_command(
                    self.services, caller, room, request, header.id, fields, from_host=from_host
                )
                return AckFrame(header.id, msgspec.Raw(answer))
            check = partial(self._subscribers[subscriber].authorize, subscriber) if subscriber else None
            await run_message(self.services, caller, room, request, fields, check)
            return AckFrame(header.id)
        except Exception as error:
            result = refusal.code if (refusal := as_refusal(error)) else Code.INTERNAL
            raise
        finally:
            self.metrics.commands(request.name, result).inc()
            self.metrics.command_seconds.observe(time.perf_counter() - began)

    def _count(self, subscriber: Subscriber, *, opened: bool) -> None:
        self.metrics.sockets.inc(1 if opened else -1)
        if self.services.activity.count_connection(subscriber.room, subscriber.user, opened=opened):
            for listener in self.services.listeners(CAME_OR_WENT):
                listener(self.services, subscriber.room, subscriber.user, opened)

    async def _run(self, room: str, pump: Pump) -> None:
        try:
            with self.metrics.pumps.track_inprogress():
                await pump.run()
        finally:
            if self._pumps.get(room) is pump:
                del self._pumps[room]
