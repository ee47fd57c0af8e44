"""One run: start a cluster, strike it under traffic, let it heal, and check the history."""

import asyncio
import random
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from tests.faults import checker
from tests.faults.cluster import running_cluster
from tests.faults.faults import FAULTS, Target
from tests.faults.history import History, Strike, now
from tests.faults.summary import Totals
from tests.faults.traffic import SCENES, Traffic

_RECOVERY = 10.0
_TIME_TO_HEAL = 60.0


@dataclass
class Result:
    history: History = field(default_factory=History)
    totals: Totals = field(default_factory=Totals)
    violations: list = field(default_factory=list)
    accidents: list[str] = field(default_factory=list)
    """Failures that the history does not show: a node's traceback, or traffic that could not go on."""
    logs: list[str] = field(default_factory=list)

    def complaints(self):
        broken = [checker.report(self.violations, self.history)] if self.violations else []
        return broken + self.accidents[:3] + self.totals.shortfalls()


async def run(
    episodes, seconds, *, seed=0, read_pause=0.0, build=None, timing=(), scenes=SCENES, stop_at=None
):
    """No episode starts after `seconds`. With `stop_at`, the run ends once that promise is broken."""
    result = Result()
    async with running_cluster(build, dict(timing)) as cluster:
        history = result.history = History()
        ports = [site.clients.port for site in cluster.sites]
        async with Traffic(ports, history, random.Random(seed), read_pause, cluster.media, scenes) as traffic:
            await traffic.advance(_TIME_TO_HEAL, reads=200, commands=120)
            for episode in episodes:
                try:
                    await _play(cluster, episode, history)
                except Exception:
                    # The cluster may not have healed, but the history so far can still be checked.
                    result.accidents.append(f"{episode} could not be played:\n{traceback.format_exc()}")
                    break
                blows = len(episode.blows)
                await asyncio.gather(
                    asyncio.sleep(episode.calm),
                    traffic.advance(_RECOVERY, reads=60 * blows, commands=15 * blows),
                )
                if stop_at and any(v.promise is stop_at for v in checker.check(history)):
                    break
                if now() > history.began + seconds:
                    await _settle(cluster, traffic, history)
                    break
            else:
                await _settle(cluster, traffic, history)
        result.accidents += traffic.accidents
        for number, site in enumerate(cluster.sites):
            await site.look()
            result.logs.append(site.node.log)
            result.accidents += [] if site.node.running else [f"Node {number} ended by itself."]
            result.accidents += [f"Node {number} logged:\n{text}" for text in site.node.tracebacks()[:1]]
        counted = sum((site.counts for site in cluster.sites), Counter())
    result.totals = Totals.of(history, now() - history.began, counted)
    result.violations = checker.check(history)
    return result


async def _play(cluster, episode, history):
    async def land(blow):
        await asyncio.sleep(blow.delay)
        fault, start = FAULTS[blow.fault], now()
        target = Target(cluster, cluster.sites[blow.node], blow.seconds, random.Random(blow.seed), history)
        if await fault.strike(target) is not False:
            history.strikes.append(Strike(blow.fault, blow.node if fault.is_local else None, start, now()))

    async with asyncio.TaskGroup() as group:
        for blow in episode.blows:
            group.create_task(land(blow))
    # One node's long absence can make Sentinel act as well.
    await cluster.redis.mend()
    if episode.recovers:
        await cluster.wait_until_caching(_RECOVERY)


async def _settle(cluster, traffic, history):
    """Wait, with nothing being written, until all is as it should be. The checker reports what never was."""
    await traffic.use_everything(4 * _TIME_TO_HEAL)
    traffic.accidents += [f"Nothing checked {', '.join(unused)}."] if (unused := traffic.unused()) else []
    history.leftovers = ["Some commands were never answered."]
    with suppress(TimeoutError):
        async with asyncio.timeout(_TIME_TO_HEAL):
            await traffic.stop()
            history.leftovers = ["The cluster could not be looked at."]
            while not await _has_converged(cluster, traffic, history):
                await asyncio.sleep(0.25)
    try:
        await traffic.take_transcripts(_TIME_TO_HEAL)
    except TimeoutError:
        history.leftovers.append("The chat of some room could not be read.")


async def _has_converged(cluster, traffic, history):
    # Before the reads, which would repair the fences that they touch.
    history.leftovers = [*await cluster.leftovers(), "A node gives no reads, or a socket has not caught up."]
    nodes = range(len(cluster.sites))
    if all([await party.has_caught_up(nodes) for party in traffic.live]):
        history.leftovers.pop()
    return not history.leftovers
