"""One room of 1,000 sockets, and 20 messages of 200 bytes a second: CPU for each delivery, and latency."""

import asyncio
import contextlib
import itertools
import statistics
import time
from collections import Counter, defaultdict

from tests.load.bench.relays import relays
from tests.load.bench.report import Report
from tests.load.bench.site import cpu_seconds
from tests.support.waiting import until

SOCKETS, RATE, TEXT_BYTES = 1000, 20, 200
ROUNDS, ROUND_SECONDS = 12, 2
_numbers = itertools.count(10**7)


class Tally:
    """Times each message from its sending to the last of its listeners."""

    def __init__(self, listeners):
        self.latencies = []
        self._audience = len(listeners)
        self._sent, self._heard = {}, Counter()
        for wire in listeners:
            wire.on_text = self._hear

    def send(self, speaker, encode):
        number = next(_numbers)
        payload = encode(number, f"~{number}".ljust(TEXT_BYTES, "x"))
        self._sent[b"%d" % number] = time.perf_counter()
        speaker.send(payload)

    async def finish(self):
        await until(lambda: not self._sent)

    def _hear(self, payload):
        if start := payload.find(b"~") + 1:
            number = payload[start : start + 8]
            self._heard[number] += 1
            if self._heard[number] == self._audience:
                self.latencies.append(time.perf_counter() - self._sent.pop(number))


async def speak(tally, speaker, encode, count, rate):
    began = time.perf_counter()
    for number in range(count):
        await asyncio.sleep(began + number / rate - time.perf_counter())
        tally.send(speaker, encode)
    await tally.finish()


async def measure(report: Report):
    cpu, node_cpu, client_cpu, latencies = (defaultdict(list) for _ in range(4))
    async with contextlib.AsyncExitStack() as stack:
        systems = [await stack.enter_async_context(relay) for relay in relays(SOCKETS)]
        # The systems take turns, so that a noisy minute falls on all of them. The first round warms them up.
        for round_number, relay in itertools.product(range(ROUNDS + 1), systems):
            tally, count = Tally(relay.listeners), RATE * ROUND_SECONDS
            before = cpu_seconds(*relay.pids), cpu_seconds(*relay.node_pids), time.process_time()
            await speak(tally, relay.speaker, relay.encode, count, RATE)
            if round_number:
                client_cpu[relay.name].append((time.process_time() - before[2]) / count / SOCKETS * 1e6)
                cpu[relay.name].append((cpu_seconds(*relay.pids) - before[0]) / count / SOCKETS * 1e6)
                node_cpu[relay.name].append(
                    (cpu_seconds(*relay.node_pids) - before[1]) / count / SOCKETS * 1e6
                )
                latencies[relay.name] += [seconds * 1000 for seconds in tally.latencies]
    cost = {name: statistics.mean(values) for name, values in cpu.items()}
    median = {name: statistics.median(values) for name, values in latencies.items()}
    p99 = {name: statistics.quantiles(values, n=100)[98] for name, values in latencies.items()}
    report.compare(cost, median, p99, {name: statistics.mean(values) for name, values in client_cpu.items()})
    ours, alone = cost["Matinee"], statistics.mean(node_cpu["Matinee"])
    figure = f"{ours / cost['ws']:.2f}× ws, stores included; the node alone {alone / cost['ws']:.2f}×"
    report.add("CPU per delivery", figure, "1.2×", ours <= 1.2 * cost["ws"])
    ratio, across = median["Matinee"] / median["ws"], median["Matinee, two nodes"] / median["ws"]
    figure = f"{ratio:.2f}× ws; across two nodes {across:.2f}×"
    report.add("Command to the last socket, median", figure, "1.5×", ratio <= 1.5)
