"""Runs `matinee` as a node that the harness can mistreat. The product itself has no switch for any of this.

Each line on standard input is a JSON `Conditions`. The node ends when that input does.
"""

import asyncio
import os
import random
import sys
import threading
import time
from dataclasses import replace

import msgspec


class Conditions(msgspec.Struct, frozen=True):
    clock_error: float = 0.0
    bus: str | None = None
    """`drop`, `double` or `reorder`."""
    timing: dict[str, float] = {}
    """Read only at the start, like those below."""
    local_cache_bytes: int | None = None
    build: str | None = None
    """The name of a broken build."""
    shares_eagerly: bool = False
    """Brief commands always wait for another room's to share a transaction with, as if the node were busy."""
    rate_limits: bool = False
    reports_memory: bool = False
    """Adds the metrics of `heap.py`."""


class Launcher:
    def __init__(self):
        # Unbuffered, because a thread that waits in `sys.stdin` keeps Python from shutting down cleanly.
        self._orders = sys.stdin.buffer.raw
        self._conditions = msgspec.json.decode(self._orders.readline(), type=Conditions)

    def run(self):
        threading.Thread(target=self._take_orders, daemon=True).start()
        self._shift_clock()
        self._disturb_bus()
        self._configure()
        self._break()
        from realtime.cli import main

        main(prog_name="matinee")

    def _take_orders(self):
        for line in self._orders:
            self._conditions = msgspec.json.decode(line, type=Conditions)
        os._exit(1)

    def _shift_clock(self):
        true_time = time.time
        time.time = lambda: true_time() + self._conditions.clock_error
        time.time_ns = lambda: round(time.time() * 1e9)

    def _disturb_bus(self):
        """Every message ends here, whether it came by Redis, by PostgreSQL or from the node itself."""
        from consistency import Coordinator
        from consistency.log.events import Message, Signal

        receive, signal = Coordinator._receive, Coordinator.signal

        def signal_itself_too(coordinator, owner, topic, payload=b""):
            """Presence relies on a node's hearing its own notice of a change, which is only a call."""
            signal(coordinator, owner, topic, payload)
            if self._conditions.bus == "drop" and not payload:
                receive(coordinator, Message(owner.name, signal=Signal(topic, payload)))

        def receive_badly(coordinator, message):
            fault = self._conditions.bus
            if fault in (None, "double"):
                receive(coordinator, message)
            if fault in ("double", "reorder"):
                asyncio.get_running_loop().call_later(random.uniform(0, 0.5), receive, coordinator, message)

        Coordinator._receive, Coordinator.signal = receive_badly, signal_itself_too

    def _configure(self):
        from consistency import Coordinator
        from consistency.write import scheduler
        from realtime.runtime import node

        run_node, conditions = node.run_node, self._conditions

        def run_configured(config, *others):
            timing = replace(config.timing, **conditions.timing)
            rate_limits = config.rate_limits or conditions.rate_limits
            run_node(replace(config, timing=timing, rate_limits=rate_limits), *others)

        node.run_node = run_configured
        if conditions.shares_eagerly:
            assert scheduler.BUSY_WRITES > 0 < scheduler.MAX_GATHER_SECONDS
            scheduler.BUSY_WRITES, scheduler.MAX_GATHER_SECONDS = 0, 0.1
        if conditions.local_cache_bytes:
            assert "local_cache_bytes" in Coordinator.__init__.__kwdefaults__
            Coordinator.__init__.__kwdefaults__["local_cache_bytes"] = conditions.local_cache_bytes
        if conditions.reports_memory:
            from tests.faults import heap

            assert "registry" in Coordinator.__init__.__kwdefaults__
            Coordinator.__init__.__kwdefaults__["registry"] = heap.registry()

    def _break(self):
        if self._conditions.build:
            import pytest

            from tests.faults.broken import BUILDS

            BUILDS[self._conditions.build].apply(pytest.MonkeyPatch())


if __name__ == "__main__":
    Launcher().run()
