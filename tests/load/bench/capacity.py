"""How much one node holds: memory for each socket, sockets while delivering, a dead node's crowd."""

import asyncio
import random
import resource
import statistics
import time
from functools import partial

import psutil

from tests.load.bench.fanout import Tally, speak
from tests.load.bench.report import Report
from tests.load.bench.site import EVERYTHING, open_site
from tests.load.bench.wire import chat_frame, hang_up, in_parallel

TO_HOLD, _SPARE_DESCRIPTORS, _MOST_PORTS = 15_000, 300, 25_000
WARMING, MEASURED = 3000, 5000
DISPLACED, STAYING = 10_000, 1000


async def _kibibytes_for_each_socket(resources):
    async with open_site() as site:
        node = psutil.Process(site.node_pids[0])
        _, room, tokens = await site.room_of(WARMING + MEASURED)
        # Pools and caches fill first, and so does the heap that start-up left free.
        wires = await site.fill(room, tokens[:WARMING], resources)
        before = node.memory_info().rss
        wires += await site.fill(room, tokens[WARMING:], resources)
        grown = node.memory_info().rss - before
        hang_up(wires)
        return grown / MEASURED / 1024


async def memory(report: Report):
    chat, everything = (
        await _kibibytes_for_each_socket(("chat",)),
        await _kibibytes_for_each_socket(EVERYTHING),
    )
    figure = f"{chat:.1f} KiB; {everything:.1f} KiB with all resources"
    report.add("Memory per idle socket that observes chat", figure, "20 KiB", chat <= 20)


async def sockets(report: Report):
    """As many as the descriptor limit allows, or else the load client's supply of ports."""
    most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _SPARE_DESCRIPTORS, _MOST_PORTS)
    for rooms in (1, 1500):
        async with open_site() as site:
            audiences = []
            for _ in range(rooms):
                _, room, tokens = await site.room_of(most // rooms)
                audiences.append(await site.fill(room, tokens))

            async def talk(wires, rooms=rooms):
                tally = Tally(wires)
                await asyncio.sleep(random.random() * 5 if rooms > 1 else 0)
                await speak(tally, wires[0], chat_frame, *((20, 2) if rooms == 1 else (2, 1 / 5)))
                return tally.latencies

            latencies = [seconds for own in await asyncio.gather(*map(talk, audiences)) for seconds in own]
            held = sum(not wire.lost for wires in audiences for wire in wires)
            rate = "2 messages" if rooms == 1 else "300 messages"
            figure = f"{held:,}, at {rate} a second; {statistics.median(latencies) * 1000:.0f} ms to the last"
            report.add(
                f"Sockets held, in {rooms:,} room{'s' * (rooms > 1)}", figure, f"{TO_HOLD:,}", held >= TO_HOLD
            )
            hang_up(wire for wires in audiences for wire in wires)


async def reconnection(report: Report):
    """The displaced come back all at once, observe everything, and retry after a random pause if refused."""
    async with open_site(2) as site:
        host, room, tokens = await site.room_of(DISPLACED + STAYING)
        staying = await site.fill(room, tokens[DISPLACED:], EVERYTHING, node=1)
        displaced = await site.fill(room, tokens[:DISPLACED], EVERYTHING)
        speaker, tally = await site.enter(room, host.token, (), node=1), Tally(staying)
        errors, retries = [], []

        def note_errors(hear, payload):
            if payload.startswith((b'{"type":"error"', b'{"type":"ended"', b'{"type":"reset"')):
                errors.append(payload)
            elif hear:
                hear(payload)

        for wire in (speaker, *staying):
            wire.on_text = partial(note_errors, wire.on_text)

        async def come_back(token):
            while time.perf_counter() < began + 120:
                try:
                    return await site.enter(room, token, EVERYTHING, node=1)
                except OSError as error:
                    retries.append(error)
                    await asyncio.sleep(random.uniform(0.5, 2))
            raise TimeoutError("a client never got back")

        began = time.perf_counter()
        site.nodes[0].kill()
        hang_up(displaced)
        returning = asyncio.ensure_future(in_parallel(come_back, tokens[:DISPLACED], DISPLACED))
        while not returning.done():
            tally.send(speaker, chat_frame)
            await asyncio.wait([returning], timeout=1)
        seconds = time.perf_counter() - began
        await tally.finish()
        harm = len(errors) + sum(wire.lost for wire in staying)
        figure = (
            f"{seconds:.0f} s, with {len(retries):,} retries; {harm} errors for the {STAYING:,} who stayed"
        )
        report.add(
            f"{DISPLACED:,} clients back after a node dies", figure, "30 s, none", seconds <= 30 and not harm
        )
        hang_up([speaker, *staying, *returning.result()])
