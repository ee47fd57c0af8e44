"""Churn for a long time, and see that nothing keeps growing.

By default L1 and Redis would still be filling when a soak ends, and a leak could hide in that growth. So the
nodes get a small L1 and a short TTL, and what counts is the time after both have filled.

A node's memory also follows how much it does at once: it opens more connections to PostgreSQL, each with its
own prepared statements. If parties came one by one, a machine that got busy would make them overlap, and that
would look like a leak. So they always come in waves of one size, and nodes are measured between two waves.
"""

import asyncio
import time
import traceback
from bisect import bisect_left
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from http import HTTPStatus
from itertools import count, islice
from statistics import median
from typing import NamedTuple

from aiohttp import WSServerHandshakeError
from redis import RedisError
from redis.asyncio import Redis

from tests.faults.churn import party
from tests.faults.launcher import Conditions
from tests.faults.node import LaunchedNode
from tests.support.api import ApiError
from tests.support.nodes import sql, total
from tests.support.servers import PostgresServer, RedisServer

_WARM_UP_TENTHS = 4
"""These are shown, and not judged."""
_WAVE = 12
_L1_BYTES_PER_PARTY = 100
"""Far less than a party leaves there, so that L1 fills early however long the run is."""
_MIN_SHARE_OF_PARTIES = 0.5
"""Of those planned for the judged time. With fewer, a leak would add too little to be seen."""


class Measure(NamedTuple):
    metric: str
    unit: float
    slack: float | None = None
    """How far the level may rise by chance, in units: less than a leak in each party would add."""


_MEASURES = {
    "memory, MiB": Measure("process_resident_memory_bytes", 2**20, 2),
    "malloc in use, MiB": Measure("heap_malloc_bytes", 2**20, 2),
    "Python blocks, 1000s": Measure("heap_python_blocks", 1000, 20),
    "prepared statements": Measure("heap_prepared_statements", 1),
    "full collections": Measure("heap_full_collections", 1),
    "tasks": Measure("matinee_tasks", 1, 20),
    "descriptors": Measure("process_open_fds", 1, 20),
}
_IDLE = ("matinee_sockets", "matinee_pumps")
_KEYS = "keys per room"
_KEYS_SLACK = 0.1
_PARTIES = ("Clients", "parties so far")
_CONNECTIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"


def levels(samples):
    """The level early and late in a series. Medians, so that a burst is not taken for growth."""
    third = max(len(samples) // 3, 1)
    return median(samples[:third]), median(samples[-third:])


def growth(series):
    """A complaint for each series that is not flat."""
    for (where, name), samples in series.items():
        early, late = levels(samples)
        slack = early * _KEYS_SLACK if name == _KEYS else name in _MEASURES and _MEASURES[name].slack
        if slack and late - early > slack:
            yield f"Not flat ({where}): {name} rose from {early:,.1f} to {late:,.1f}."


def _is_slowness(error):
    if isinstance(error, ApiError):
        return error.code == "unavailable"
    if isinstance(error, WSServerHandshakeError):
        return error.status == HTTPStatus.SERVICE_UNAVAILABLE
    return isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError)


class Soak:
    def __init__(self, nodes, redis, database_url, l1_bytes):
        self._nodes, self._redis, self._database_url, self._l1_bytes = nodes, redis, database_url, l1_bytes
        self._tenths = []
        """For each tenth of the run, the samples by place and name."""
        self._ends = []
        self._failures = []
        self.complaints = []
        self.too_slow = 0

    @property
    def parties(self):
        return len(self._ends)

    @property
    def judged(self):
        tenths = self._tenths[_WARM_UP_TENTHS:]
        rows = dict.fromkeys(row for tenth in tenths for row in tenth)
        return {row: [sample for tenth in tenths for sample in tenth[row]] for row in rows}

    async def churn(self, seconds, rate, ttl, show):
        began, numbers = time.monotonic(), count()
        for number in range(10):
            self._tenths.append(tenth := defaultdict(list))
            while time.monotonic() < began + seconds * (number + 1) / 10:
                wave = list(islice(numbers, _WAVE))
                await asyncio.gather(*map(self._party, wave))
                await asyncio.sleep(max(began + (wave[-1] + 1) / rate - time.monotonic(), 0))
                with suppress(OSError, RedisError):  # An overloaded machine may miss one.
                    await self._wait_until_idle()
                    for row, value in (await self._measure(ttl, judged=number >= _WARM_UP_TENTHS)).items():
                        tenth[row].append(value)
            memory = [f"{median(tenth[row]):.1f} MiB" for row in tenth if row[1] == "memory, MiB"]
            show(", ".join([f"{number + 1}0%: {self.parties:,} parties", *memory]))
        if self._failures:
            self.complaints.append(f"{len(self._failures)} parties failed. The first:\n{self._failures[0]}")

    def check_pace(self, seconds, rate):
        counts, planned = self.judged.get(_PARTIES, [0]), seconds * rate * (1 - _WARM_UP_TENTHS / 10)
        if (ended := counts[-1] - counts[0]) < _MIN_SHARE_OF_PARTIES * planned:
            self.complaints.append(f"Only {ended} parties ended in the judged time: try a lower --parties.")

    async def check_leftovers(self):
        for node in self._nodes:
            self.complaints += node.tracebacks()[:1]
        keyspace = (await self._redis.info("keyspace"))["db0"]
        if lasting := keyspace["keys"] - keyspace["expires"]:
            self.complaints.append(f"{lasting} Redis keys will never expire.")

    def table(self):
        def line(label, cells):
            return f"{label:30}" + "".join(f"{cell:>9}" for cell in cells)

        lines = [line("Medians, by tenth of the run", [*range(1, 11), "early", "late"])]
        for row, samples in self.judged.items():
            cells = [f"{median(tenth[row]):,.1f}" if tenth[row] else "" for tenth in self._tenths]
            lines.append(line(": ".join(row), [*cells, *(f"{level:,.1f}" for level in levels(samples))]))
        return "\n".join(lines)

    async def _measure(self, ttl, *, judged):
        values = {_PARTIES: self.parties}
        for number, node in enumerate(self._nodes):
            metrics = await node.scrape()
            for name, measure in _MEASURES.items():
                value = total(metrics, measure.metric)
                assert value, f"The node has no metric {measure.metric}."
                values[f"node {number}", name] = value / measure.unit
            if judged and not self.judged and total(metrics, "cache_l1_bytes") < 0.8 * self._l1_bytes:
                self.complaints.append("L1 had not filled when the judging began.")
        [[values["PostgreSQL", "connections"]]] = await sql(self._database_url, _CONNECTIONS)
        # Live keys follow the recent rate of parties, which a busy machine does not keep steady.
        recent = len(self._ends) - bisect_left(self._ends, time.monotonic() - ttl)
        values["Redis", _KEYS] = await self._redis.dbsize() / max(recent, 1)
        return values

    async def _wait_until_idle(self):
        deadline = time.monotonic() + 120
        for node in self._nodes:
            while left := [name for name in _IDLE if total(await node.scrape([name]), name)]:
                assert time.monotonic() < deadline, f"With everyone gone, {left} did not return to 0."
                await asyncio.sleep(0.1)

    async def _party(self, number):
        try:
            await party(self._nodes, number)
        except Exception as error:
            if _is_slowness(error):
                self.too_slow += 1
            else:
                self._failures.append(traceback.format_exc())
        else:
            self._ends.append(time.monotonic())


async def soak(seconds, rate, show):
    """Returns a report, and what is wrong. `show` is given the progress."""
    ttl, l1_bytes = seconds / 10, max(round(seconds * rate * _L1_BYTES_PER_PARTY), 8192)
    # A count of seats lives for four times the age of a hold.
    timing = {"key_ttl": ttl, "hold_age": min(ttl / 2, 15)}
    conditions = Conditions(timing=timing, local_cache_bytes=l1_bytes, rate_limits=True, reports_memory=True)
    async with AsyncExitStack() as stack:
        postgres, server = stack.enter_context(PostgresServer()), stack.enter_context(RedisServer())
        nodes = [stack.enter_context(LaunchedNode(postgres.url(), server.url, conditions)) for _ in range(2)]
        for node in nodes:
            node.wait_until_caching()
        redis = await stack.enter_async_context(Redis.from_url(server.url))
        run = Soak(nodes, redis, postgres.url(), l1_bytes)
        await run.churn(seconds, rate, ttl, show)
        run.check_pace(seconds, rate)
        await run.check_leftovers()
    lines = [
        f"Soak: {seconds:,.0f} s, {run.parties:,} rooms, {run.parties * 6:,} guests and as many sockets",
        f"{run.too_slow} more parties gave up on a slow answer.",
        f"L1 of {l1_bytes // 1024:,} KiB, TTL of {ttl:.0f} s",
        f"Early and late are the first and last thirds of tenths {_WARM_UP_TENTHS + 1} to 10.",
        run.table(),
    ]
    return "\n".join(lines), [*run.complaints, *growth(run.judged)]
