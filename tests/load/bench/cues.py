"""What a seek or a new item costs, until every viewer has reported and the room plays again."""

import asyncio
import random
import resource
import statistics
import time
from typing import NamedTuple

from tests.load.bench.crowd import PATIENCE, command, wait_for
from tests.load.bench.options import options
from tests.load.bench.report import Report
from tests.load.bench.site import FILM, open_site

_SETTLING = 3
_MOST_SECONDS = 40
"""A system that is swamped is charged only for this long, and cannot meet the target."""
_TRAIL = 0.5
"""Seconds for work that follows the room's start, which counts too."""


class Cost(NamedTuple):
    milliseconds: float
    """Of CPU, for each viewer."""
    statements: float
    seconds: float


async def move(crowd, name, patience=PATIENCE, **fields):
    """The first viewer's command, and the seconds until all play again, or until patience ends."""
    cue, began = crowd[0].playback["cue"], time.perf_counter()
    await command(crowd[0], name, **fields)
    await wait_for(crowd, lambda viewer: viewer.playback["cue"] > cue and viewer.is_playing, patience)
    return time.perf_counter() - began


async def _cost(site, crowd, name, **fields):
    await crowd.until(lambda viewer: viewer.is_playing)
    statements, cpu = await site.statements(), site.cpu()
    seconds = await move(crowd, name, _MOST_SECONDS, **fields)
    await asyncio.sleep(_TRAIL)
    return Cost((site.cpu() - cpu) / len(crowd) * 1000, await site.statements() - statements, seconds)


async def _costs(system, size, rounds):
    release = system == "release"
    if release:  # Its page reports by HTTP, so each viewer takes two descriptors.
        size = min(size, resource.getrlimit(resource.RLIMIT_NOFILE)[0] * 9 // 20)
    async with open_site(rate_limits=True, release=release, count_statements=True) as site:
        host, room, crowd = await site.showing(size)
        links = [{"url": f"{FILM}?{number}"} for number in range(rounds)]
        added = (await host.command(room, "playlist.add_many", items=links))["media"]
        await asyncio.sleep(_SETTLING + size / 2000)
        seeks, items = [], []
        for item in added:
            position, media = random.uniform(60, 3600), crowd[0].playback["media"]
            seeks.append(await _cost(site, crowd, "playback.seek", media=media, position=position))
            items.append(await _cost(site, crowd, "playback.select", media=item))
        medians = [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in (seeks, items)]
        return size, dict(zip(("a seek", "a new item"), medians, strict=True)), crowd.troubles.total()


async def _measure(report, size, rounds):
    size, rounds = options.scaled(size), options.repeats(rounds)
    results = {system: await _costs(system, size, rounds) for system in options.among("matinee", "release")}
    rows = {
        f"{system}, {viewers:,} viewers, {what}": [*cost, troubles]
        for system, (viewers, costs, troubles) in results.items()
        for what, cost in costs.items()
    }
    columns = ["", "CPU a viewer, ms", "Statements", "Seconds until all play", "Refusals and lost sockets"]
    report.table(f"Until {size:,} viewers play", columns, rows)
    if len(results) == 2:
        for what, ours in results["matinee"][1].items():
            ratio = ours.milliseconds / results["release"][1][what].milliseconds
            figure = (
                f"{ratio:.2f}× release: {ours.milliseconds:.3f} ms a viewer; {ours.statements:.0f} statements"
            )
            met = ratio <= 0.2 and ours.statements < size / 4 and ours.seconds < _MOST_SECONDS
            report.add(f"CPU from {what} until {size:,} play", figure, "0.2×; no statement each", met)


async def among_a_thousand(report: Report):
    await _measure(report, 1000, 7)


async def among_ten_thousand(report: Report):
    await _measure(report, 10_000, 1)
