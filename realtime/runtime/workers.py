"""`serve --workers`: a parent process, and nodes that share its port. Linux spreads connections over them.

Each worker runs this module. Its settings come by standard input, since they hold passwords. The parent keeps
that pipe open and the worker stops when it closes, so not even `kill -9` of the parent leaves one behind. The
worker answers with one line: the port of its metrics (0 if none), or why it could not start.
"""

import asyncio
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

import aiohttp
import click
import structlog
from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from consistency import describe_database
from realtime.app import Node
from realtime.config import Config
from realtime.runtime.host import check_free, check_syncplay_free, pool_that_fits, reserved_port
from realtime.runtime.node import announce, run_node, run_until_signal
from realtime.runtime.process import StopSignals, configure_logging
from realtime.transports.http.server import listen

log = structlog.get_logger(__name__)

_MIN_PAUSE_SECONDS = 0.25
_MAX_PAUSE_SECONDS = 10.0
# Less than Prometheus's own 10 s, so that one frozen worker does not hide the others.
_SCRAPE_TIMEOUT = aiohttp.ClientTimeout(total=5)
_MAX_STOP_SECONDS = 30


def run_workers(config: Config, count: int, signals: StopSignals) -> None:
    run_until_signal(lambda stack: _start_and_watch(config, count, stack), signals)


async def _start_and_watch(config: Config, count: int, stack: AsyncExitStack) -> None:
    database = await describe_database(config.database_url, wait=config.database_wait)
    pool_size = pool_that_fits(config.pool_size, count, database.connection_limit)
    if pool_size < config.pool_size:
        log.info("Smaller pools, to fit PostgreSQL's max_connections", pool_size=pool_size)
    # Check again: another Matinee may have come during the wait, and workers would share its port silently.
    check_free(config.host, config.port, "--port")
    check_syncplay_free(config)
    port = config.port or stack.enter_context(reserved_port(config.host))
    config = replace(config, port=port, pool_size=pool_size, workers=count)
    metrics = WorkerMetrics(count)
    if config.metrics_port is not None:
        await listen(stack, metrics.app(), config.host, config.metrics_port)

    workers = [_Worker(config, number, metrics) for number in range(1, count + 1)]
    stack.push_async_callback(lambda: asyncio.gather(*(worker.stop() for worker in workers)))
    for worker in workers:
        await worker.start()
    for worker in workers:
        await worker.wait_until_ready()
    async with asyncio.TaskGroup() as watchers:
        for worker in workers:
            watchers.create_task(worker.keep_running())
        await announce(config, config.port)  # It may wait long for a certificate.


class _Worker:
    """The parent's handle on one worker. It outlasts the worker's process, which it replaces if that dies."""

    def __init__(self, config: Config, number: int, metrics: "WorkerMetrics") -> None:
        self._config = replace(config, worker=number)
        self._number = number
        self._metrics = metrics
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches only the parent.
        )
        assert self._process.stdin is not None
        self._process.stdin.write(pickle.dumps(self._config))

    async def wait_until_ready(self) -> None:
        assert self._process is not None
        assert self._process.stdout is not None
        answer = (await self._process.stdout.readline()).decode().strip()
        if not answer.isdigit():
            raise click.ClickException(answer or "A worker died while starting: its log above may say why.")
        self._metrics.ports[self._number] = int(answer)

    async def stop(self) -> None:
        if (process := self._process) is None:
            return
        with suppress(ProcessLookupError):
            process.terminate()
            try:
                await asyncio.wait_for(process.wait(), self._config.stop_delay + _MAX_STOP_SECONDS)
            except TimeoutError:
                process.kill()
        await process.wait()
        assert process.stdin is not None
        process.stdin.close()

    async def keep_running(self) -> None:
        while self._process:
            status = await self._process.wait()
            del self._metrics.ports[self._number]
            self._metrics.restarts.labels(self._number).inc()
            log.warning("A worker stopped; starting it again", worker=self._number, status=status)
            await self._restart()

    async def _restart(self) -> None:
        pause = _MIN_PAUSE_SECONDS
        while True:
            await self.stop()
            await asyncio.sleep(pause)
            try:
                await self.start()
                return await self.wait_until_ready()
            except (click.ClickException, OSError) as error:
                pause = min(pause * 2, _MAX_PAUSE_SECONDS)
                log.error("A worker did not start", worker=self._number, reason=str(error), retry_in=pause)


class _Merged(Collector):
    def __init__(self, texts: dict[int, str]) -> None:
        self._texts = texts

    def collect(self) -> Iterable[Metric]:
        merged: dict[str, Metric] = {}
        for worker, text in self._texts.items():
            for family in text_string_to_metric_families(text):
                into = merged.setdefault(family.name, Metric(family.name, family.documentation, family.type))
                for sample in family.samples:
                    into.add_sample(sample.name, sample.labels | {"worker": str(worker)}, sample.value)
        return merged.values()


class WorkerMetrics:
    """The metrics of all workers on one port. Each series keeps its value, and gains a `worker` label."""

    def __init__(self, count: int) -> None:
        self.ports: dict[int, int] = {}
        """Where each running worker serves its own, on loopback."""
        self._workers = range(1, count + 1)
        self._registry = registry = CollectorRegistry()
        self._up = Gauge("matinee_worker_up", "1 if the worker answered.", ["worker"], registry=registry)
        self.restarts = Counter(
            "matinee_worker_restarts", "Workers that died.", ["worker"], registry=registry
        )
        for worker in self._workers:
            self.restarts.labels(worker)

    def app(self) -> web.Application:
        app = web.Application()
        app.router.add_get("/metrics", self._handle)
        return app

    async def _handle(self, _request: web.Request) -> web.Response:
        async with aiohttp.ClientSession(timeout=_SCRAPE_TIMEOUT, raise_for_status=True) as session:
            texts = await asyncio.gather(*(self._scrape(session, worker) for worker in self._workers))
        by_worker = dict(zip(self._workers, texts, strict=True))
        for worker, text in by_worker.items():
            self._up.labels(worker).set(bool(text))
        body = generate_latest(self._registry) + generate_latest(_Merged(by_worker))
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def _scrape(self, session: aiohttp.ClientSession, worker: int) -> str:
        if worker not in self.ports:
            return ""
        try:
            async with session.get(f"http://127.0.0.1:{self.ports[worker]}/metrics") as reply:
                return await reply.text()
        except (aiohttp.ClientError, TimeoutError):
            return ""


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


async def _tell_parent(node: Node) -> None:
    click.echo(node.metrics_port or 0)


def main() -> None:
    signals = StopSignals()
    config: Config = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    configure_logging()
    structlog.contextvars.bind_contextvars(worker=config.worker)
    try:
        run_node(config, signals, _tell_parent)
    except click.ClickException as error:
        click.echo(" ".join(error.message.split()))
        sys.exit(1)


if __name__ == "__main__":
    main()
