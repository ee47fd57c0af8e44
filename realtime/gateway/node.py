"""Starts and stops one server node."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import Gauge
from prometheus_client.aiohttp import make_aiohttp_handler

import realtime.gateway.reference.documents  # noqa: F401 - declares its endpoints
from consistency import Unavailable
from realtime.catalog import open_services
from realtime.core.background import JOBS, start_jobs
from realtime.core.config import Config
from realtime.core.services import Services
from realtime.gateway.app import make_app
from realtime.gateway.gateway import Gateway
from realtime.gateway.hub import HEARTBEAT, Hub
from realtime.gateway.metrics import Metrics

# All the clients of a node that died arrive at once.
_LISTEN_BACKLOG = 4096
_SHUTDOWN_SECONDS = 10.0
_LAST_JOBS_SECONDS = 2.0
# Longer than the minute for which proxies keep idle connections, so that it is they who close them.
_IDLE_SECONDS = 75.0


@dataclass(frozen=True, slots=True)
class Node:
    gateway: Gateway
    port: int
    metrics_port: int | None


async def listen(
    stack: AsyncExitStack, app: web.Application, host: str, port: int, *, shared: bool = False
) -> int:
    # No access log: addresses may hold invite codes.
    runner = web.AppRunner(
        app, access_log=None, shutdown_timeout=_SHUTDOWN_SECONDS, keepalive_timeout=_IDLE_SECONDS
    )
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, host, port, backlog=_LISTEN_BACKLOG, reuse_port=shared).start()
    return int(runner.addresses[0][1])


async def _run_last_jobs(services: Services) -> None:
    # What they leave undone expires by itself, as it must after a crash.
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_LAST_JOBS_SECONDS):
            for job in JOBS:
                if job.at_stop:
                    await job.work(services)


async def _export_metrics(stack: AsyncExitStack, gateway: Gateway) -> int | None:
    config, coordinator = gateway.services.config, gateway.services.coordinator
    if config.metrics_port is None:
        return None
    registry = coordinator.registry
    ready = Gauge("matinee_ready", "1 while PostgreSQL answers.", registry=registry)
    ready.set_function(lambda: coordinator.ready)
    configured = Gauge("matinee_redis_configured", "1 if there is a Redis URL.", registry=registry)
    configured.set(config.redis_url is not None)
    exporter = web.Application()
    exporter.router.add_get("/metrics", make_aiohttp_handler(registry))
    # A worker shows its own only to its parent, which has the port that was asked for.
    address = (config.host, config.metrics_port) if config.worker is None else ("127.0.0.1", 0)
    return await listen(stack, exporter, *address)


@asynccontextmanager
async def running(config: Config) -> AsyncIterator[Node]:
    """Serve until the block ends. Then turn unready, send clients elsewhere, and finish what is under way."""
    async with AsyncExitStack() as stack:
        services = await stack.enter_async_context(open_services(config))
        coordinator = services.coordinator
        metrics = Metrics(coordinator.registry)
        hub = Hub(services, metrics)
        stack.push_async_callback(_run_last_jobs, services)
        stack.push_async_callback(hub.stop_pumps)
        gateway = Gateway(services, hub, metrics)
        await coordinator.repeat("heartbeat", hub.beat, HEARTBEAT)
        await start_jobs(services)
        metrics_port = await _export_metrics(stack, gateway)
        is_worker = config.worker is not None
        port = await listen(stack, make_app(gateway), config.host, config.port, shared=is_worker)
        stack.push_async_callback(hub.close, config.stop_delay)
        yield Node(gateway, port, metrics_port)
