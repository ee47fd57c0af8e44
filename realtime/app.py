"""The one list of features and transports, and a node that runs them."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from consistency import Coordinator, migrate
from realtime import reference
from realtime.config import Config
from realtime.engine.engine import Engine
from realtime.engine.feature import Catalog, Feature
from realtime.engine.jobs import run_last_jobs, start_jobs
from realtime.engine.services import Services
from realtime.features import (
    accounts,
    admin,
    attendance,
    chat,
    films,
    library,
    polls,
    rooms,
    schedule,
    sso,
    subtitles,
    uploads,
    voice,
    watching,
)
from realtime.transports.http.server import listen, make_app
from realtime.transports.syncplay.server import serve_syncplay
from realtime.transports.websocket.server import HEARTBEAT, WebSockets

MIGRATIONS = Path(__file__).with_name("migrations")
FEATURES = (
    accounts.FEATURE,
    sso.FEATURE,
    rooms.FEATURE,
    chat.FEATURE,
    watching.FEATURE,
    films.FEATURE,
    subtitles.FEATURE,
    library.FEATURE,
    uploads.FEATURE,
    voice.FEATURE,
    polls.FEATURE,
    schedule.FEATURE,
    attendance.FEATURE,
    admin.FEATURE,
    reference.FEATURE,
)
"""Each may import only those before it, and any that no other imports can be left out."""


@dataclass(frozen=True, slots=True)
class Node:
    engine: Engine
    sockets: WebSockets
    port: int
    metrics_port: int | None


@asynccontextmanager
async def open_services(config: Config, features: Sequence[Feature] = FEATURES) -> AsyncIterator[Services]:
    """Migrate the database and join the cluster, without serving anyone."""
    catalog = Catalog(features)
    coordinator = Coordinator(
        catalog.model,
        config.database_url,
        config.redis_url,
        timing=config.timing,
        pool_size=config.pool_size,
        migrations=[MIGRATIONS],
    )
    await migrate(config.database_url, [MIGRATIONS], wait=config.database_wait)
    async with coordinator.running():
        yield Services(config, catalog, coordinator)


@asynccontextmanager
async def running(config: Config, features: Sequence[Feature] = FEATURES) -> AsyncIterator[Node]:
    """Serve until the block ends. Then turn unready, send clients elsewhere, and finish what is under way."""
    async with open_services(config, features) as services, AsyncExitStack() as stack:
        engine = Engine(services)
        sockets = WebSockets(engine)
        stack.push_async_callback(run_last_jobs, services)
        stack.push_async_callback(engine.stop_pumps)
        await start_jobs(services)
        await services.coordinator.repeat("expired logins", engine.close_expired, HEARTBEAT)
        await services.coordinator.repeat("heartbeat", sockets.ping_all, HEARTBEAT)
        metrics_port = await _serve_metrics(stack, services)
        http = make_app(engine, {"/api/rooms/{room}/ws": sockets.accept})
        port = await listen(stack, http, config.host, config.port, shared=config.worker is not None)
        if config.syncplay_port:
            await stack.enter_async_context(serve_syncplay(engine))
        stack.push_async_callback(engine.send_away, config.stop_delay)
        yield Node(engine, sockets, port, metrics_port)


async def _serve_metrics(stack: AsyncExitStack, services: Services) -> int | None:
    config = services.config
    if config.metrics_port is None:
        return None
    exporter = web.Application()
    exporter.router.add_get("/metrics", make_aiohttp_handler(services.coordinator.registry))
    # A worker shows its own only to its parent, which has the port that was asked for.
    address = (config.host, config.metrics_port) if config.worker is None else ("127.0.0.1", 0)
    return await listen(stack, exporter, *address)
