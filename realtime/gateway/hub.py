"""All the sockets and pumps of one node."""

import asyncio
import contextlib
import contextvars

import aiojobs

from realtime.core.activity import Activity
from realtime.core.background import WATCHERS
from realtime.core.services import Services
from realtime.gateway import frames
from realtime.gateway.frames import Close
from realtime.gateway.metrics import Metrics
from realtime.gateway.pump import Pump
from realtime.gateway.sockets import Socket

HEARTBEAT = 20.0
"""Well inside the 60 s after which proxies usually drop a silent connection."""
_MOST_SILENT_ROUNDS = 3
_GOODBYE_GRACE = 2.0


class Hub:
    def __init__(self, services: Services, metrics: Metrics) -> None:
        self._services = services
        self._metrics = metrics
        self._scheduler = aiojobs.Scheduler(limit=None)
        self._pumps: dict[str, Pump] = {}
        self._sockets: dict[Socket, Pump] = {}
        self._empty = asyncio.Event()
        self._sending_away = False
        self.closing = False

    async def seat(self, room: str, socket: Socket) -> Pump:
        """Follow it with `unseat`, even if it fails."""
        pump = self._pumps.get(room)
        is_new = pump is None or pump.stopped
        if pump is None or is_new:
            pump = self._pumps[room] = Pump(self._services.coordinator, room, self._metrics)
        pump.add(socket)
        self._sockets[socket] = pump
        self._count(room, socket, opened=True)
        if self._sending_away:
            socket.close(Close.RESTARTING)
        if is_new:
            # In a context of its own: the pump outlives this request, and must not log under its name.
            await asyncio.create_task(
                self._scheduler.spawn(self._run(room, pump)), context=contextvars.Context()
            )
        return pump

    def unseat(self, room: str, socket: Socket) -> None:
        self._sockets.pop(socket).remove(socket)
        self._count(room, socket, opened=False)
        self._metrics.closed.labels(int(socket.close_code or Close.NORMAL)).inc()
        if not self._sockets:
            self._empty.set()

    async def beat(self) -> None:
        """Ping everyone, and drop those who have not answered for a while. One timer serves all sockets."""
        for pump in self._pumps.values():
            pump.close_expired()
        for socket in self._sockets:
            socket.silent_rounds += 1
            if socket.silent_rounds > _MOST_SILENT_ROUNDS:
                socket.close(Close.TOO_SLOW, "Pings went unanswered. Reconnect and resume.")
            socket.send(frames.PING)

    async def close(self, delay: float = 0.0) -> None:
        """Ask every client to reconnect. Commands under way get their answers first.

        For `delay` seconds before that the node only looks unready, so that a load balancer can notice.
        """
        self.closing = True
        await asyncio.sleep(delay)
        self._sending_away = True
        for socket in self._sockets:
            socket.close(Close.RESTARTING, "The server is restarting. Reconnect and resume.")
        self._empty.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_GRACE if self._sockets else 0):
                await self._empty.wait()
        for socket in self._sockets:
            socket.hang_up()

    async def stop_pumps(self) -> None:
        await self._scheduler.close()

    def _count(self, room: str, socket: Socket, *, opened: bool) -> None:
        self._metrics.sockets.inc(1 if opened else -1)
        if self._services.local(Activity).count_socket(room, socket.user, opened=opened):
            for watcher in WATCHERS:
                watcher(self._services, room, socket.user, opened)

    async def _run(self, room: str, pump: Pump) -> None:
        try:
            with self._metrics.pumps.track_inprogress():
                await pump.run()
        finally:
            if self._pumps.get(room) is pump:
                del self._pumps[room]
