"""Listens on Syncplay's port, and sends every client its state once a second."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from prometheus_client import Gauge

from realtime.engine.engine import Engine
from realtime.engine.limits import in_slices
from realtime.network import LISTEN_BACKLOG
from realtime.transports.syncplay.certificate import Certificate
from realtime.transports.syncplay.connection import Connection
from realtime.transports.syncplay.updates import UpdateCodec

log = structlog.get_logger(__name__)

TICK = 1.0


class SyncplayServer:
    def __init__(self, engine: Engine) -> None:
        config = engine.services.config
        self.engine, self.codec = engine, UpdateCodec(engine.services.coordinator.now)
        self.certificate = (
            Certificate(config.syncplay_cert, config.syncplay_key, may_come_later=bool(config.domain))
            if config.syncplay_cert
            else None
        )
        self.connections: dict[Connection, None] = {}
        self.tasks: set[asyncio.Task[None]] = set()
        registry = engine.services.coordinator.registry
        open_now = Gauge("matinee_syncplay_connections", "Desktop players' connections.", registry=registry)
        open_now.set_function(lambda: len(self.connections))

    async def tick_all(self) -> None:
        """One timer serves them all."""
        now = time.monotonic()
        async for connection in in_slices(list(self.connections)):
            try:
                connection.tick(now)
            except Exception:  # Those behind it would otherwise never get their turn.
                log.exception("A desktop player's connection failed")
                connection.abort()


@asynccontextmanager
async def serve_syncplay(engine: Engine) -> AsyncIterator[None]:
    config, server = engine.services.config, SyncplayServer(engine)
    listener = await asyncio.get_running_loop().create_server(
        lambda: Connection(server),
        config.syncplay_address,
        config.syncplay_port or 0,
        backlog=LISTEN_BACKLOG,
        reuse_port=config.worker is not None,
    )
    try:
        await engine.services.coordinator.repeat("syncplay", server.tick_all, TICK)
        yield
    finally:
        listener.close()
        for connection in list(server.connections):
            connection.abort()
        for task in server.tasks:
            task.cancel()
        await asyncio.gather(*server.tasks, return_exceptions=True)
