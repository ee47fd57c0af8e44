"""The server's Prometheus metrics, beside those of `consistency`."""

import asyncio

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        ProcessCollector(registry=registry)
        tasks = Gauge("matinee_tasks", "Tasks on the event loop.", registry=registry)
        loop = asyncio.get_running_loop()
        tasks.set_function(lambda: len(asyncio.all_tasks(loop)))
        self.sockets = Gauge("matinee_sockets", "Open sockets.", registry=registry)
        self.pumps = Gauge("matinee_pumps", "Rooms with a socket on this node.", registry=registry)
        self.closed = Counter(
            "matinee_sockets_closed", "Sockets closed, by code.", ["code"], registry=registry
        )
        self.batches = Counter("matinee_push_batches", "Batches of pushes.", ["result"], registry=registry)
        self.refreshes = Counter("matinee_audience_refreshes", "Audiences read again.", registry=registry)
        self.commands = Counter(
            "matinee_commands", "Commands, by result.", ["type", "result"], registry=registry
        )
        self.command_seconds = Histogram(
            "matinee_command_seconds",
            "Time from receiving a command to answering it.",
            buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
            registry=registry,
        )
        self.requests = Counter(
            "matinee_http_requests", "HTTP replies, by status.", ["status"], registry=registry
        )
