"""Server nodes for tests: real processes, and nodes inside the test's own event loop."""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import asyncpg
from prometheus_client.parser import text_string_to_metric_families

from consistency import Timing
from realtime.app import Node
from tests.support.servers import free_port

# Quick to start caching. Leases and timeouts stay long, so that a busy machine does not look like a fault.
QUICK = Timing(poll=0.2, agreement=0, sweep=0.2, redis_timeout=3, lease=5)


def run_apart(coroutine):
    """For synchronous fixtures, which may be set up while a test's event loop is the current one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


async def sql(url, query, *arguments):
    """Run one statement as another program would."""
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetch(query, *arguments)
    finally:
        await connection.close()


async def _create_database(execute, template):
    name = f"test_{secrets.token_hex(6)}"
    await execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
    return name


async def new_database(postgres, template="template1"):
    return await _create_database(partial(sql, postgres.url("postgres")), template)


@asynccontextmanager
async def temporary_database(postgres, template):
    """Yields its URL. One connection creates and drops it, since connecting costs as much as either."""
    connection = await asyncpg.connect(postgres.url("postgres"))
    try:
        name = await _create_database(connection.execute, template)
        yield postgres.url(name)
        await connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
    finally:
        await connection.close()


def total(families, name, **labels):
    """The sum of a metric's samples that have these labels."""
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@dataclass(frozen=True)
class LocalNode:
    """Runs in the test's process, so a test can count its calls or take a protection out."""

    node: Node

    @property
    def url(self):
        return f"http://127.0.0.1:{self.node.port}"

    @property
    def coordinator(self):
        return self.node.engine.services.coordinator

    def metric(self, name, **labels):
        return total(self.coordinator.registry.collect(), name, **labels)


class NodeProcess:
    """`matinee serve`. It keeps its ports across restarts."""

    def __init__(self, database_url, redis_url=None, *options, rate_limits=False):
        self.port, self.metrics_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._folder = tempfile.TemporaryDirectory()
        self.data_dir = Path(self._folder.name)
        self._command = [sys.executable, "-m", "realtime", "serve", "--database-url", database_url]
        self._command += ["--data-dir", str(self.data_dir)]
        self._command += ["--port", str(self.port), "--metrics-port", str(self.metrics_port), *options]
        self._command += ["--redis-url", redis_url] if redis_url else []
        self._command += [] if rate_limits else ["--no-rate-limits"]
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = None

    @property
    def log(self):
        return os.pread(self._output.fileno(), 2**24, 0).decode()

    def launch(self):
        self.process = subprocess.Popen(self._command, stdout=self._output, stderr=subprocess.STDOUT)

    def wait_for(self, condition, timeout=60, interval=0.05):
        deadline = time.monotonic() + timeout
        while True:
            assert self.process.poll() is None, f"the node exited:\n{self.log}"
            assert time.monotonic() < deadline, f"the node is not ready:\n{self.log}"
            try:
                if condition():
                    return
            except OSError:
                pass
            time.sleep(interval)

    def wait_until_ready(self):
        self.wait_for(lambda: self._get(f"{self.url}/readyz"))

    def wait_until_caching(self):
        self.wait_for(lambda: self.metric("consistency_epoch_state", state="caching"), interval=0.25)

    def start(self):
        self.launch()
        self.wait_until_ready()

    def metric(self, name, **labels):
        text = self._get(f"http://127.0.0.1:{self.metrics_port}/metrics")
        return total(text_string_to_metric_families(text), name, **labels)

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                self.process.wait(30)
            finally:
                self.process.kill()
        return self.process and self.process.wait()

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        self.launch()
        return self

    def __exit__(self, *_):
        self.stop()
        self._output.close()
        self._folder.cleanup()

    @staticmethod
    def _get(url):
        with urllib.request.urlopen(url, timeout=10) as reply:
            return reply.read().decode()


@dataclass(frozen=True)
class Cluster:
    a: NodeProcess
    b: NodeProcess
    database_url: str
    redis_url: str
    films: Path
    """The library's folder. Make your own folder in it."""
    uploads: Path
