"""The metrics of all workers on one port. Each series keeps its value, and gains a `worker` label."""

import asyncio
from collections.abc import Iterable

import aiohttp
from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

# Inside Prometheus's own 10 s, so that one frozen worker does not hide the others.
_PATIENCE = aiohttp.ClientTimeout(total=5)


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
        async with aiohttp.ClientSession(timeout=_PATIENCE, raise_for_status=True) as session:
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
