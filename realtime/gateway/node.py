"""Starts and stops one server node."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

import realtime.gateway.reference.documents  # noqa: F401 - declares its endpoints
from consistency import Unavailable
from realtime.catalog import open_services
from realtime.core.background import JOBS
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


@dataclass(frozen=True, slots=True)
class Node:
    gateway: Gateway
    port: int


async def _listen(stack: AsyncExitStack, app: web.Application, host: str, port: int) -> int:
    # No access log: addresses may hold invite codes.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_SECONDS)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, host, port, backlog=_LISTEN_BACKLOG).start()
    return int(runner.addresses[0][1])


async def _run_last_jobs(services: Services) -> None:
    # What they leave undone expires by itself, as it must after a crash.
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_LAST_JOBS_SECONDS):
            for job in JOBS:
                if job.at_stop:
                    await job.work(services)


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
        for job in JOBS:
            await coordinator.repeat(job.name, partial(job.work, services), job.every)
        if config.metrics_port is not None:
            exporter = web.Application()
            exporter.router.add_get("/metrics", make_aiohttp_handler(coordinator.registry))
            await _listen(stack, exporter, config.host, config.metrics_port)
        port = await _listen(stack, make_app(gateway), config.host, config.port)
        stack.push_async_callback(hub.close)
        yield Node(gateway, port)
