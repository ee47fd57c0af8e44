"""Costs that must not grow with a room: joining, a kick, a push, and doing nothing."""

import asyncio
import json

from redis.asyncio import Redis

from tests.load.bench.fanout import Tally, speak
from tests.load.bench.report import Report
from tests.load.bench.site import EVERYTHING, cpu_seconds, open_site
from tests.load.bench.wire import chat_frame, hang_up, in_parallel
from tests.support.waiting import until

_SETTLING = 6
"""Seconds in which presence and the auditor finish with the arrivals."""
_KICKS = 3
_PEOPLE = ["members", "users", "logins", "invites", "presence", "players"]
_ROWS_READ = """
SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE relname = ANY($1))
     + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = ANY($1))
"""
_TRANSACTIONS = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()"


async def _new_room(site):
    return (await site.api.host(site.nodes[0], max_members=20_000))[1]


async def _arrivals(site, room, count):
    """Their sockets, and the CPU time that they took."""

    async def arrive(number):
        guest = await site.api.member(site.nodes[0], room, f"Guest {number}")
        return await site.enter(room, guest.token, EVERYTHING)

    before = cpu_seconds(*site.pids)
    wires = await in_parallel(arrive, range(count), 20)
    return wires, cpu_seconds(*site.pids) - before


async def _cpu_to_fill(site, size):
    wires, spent = await _arrivals(site, await _new_room(site), size)
    hang_up(wires)
    await until(lambda: not site.nodes[0].metric("matinee_sockets"))
    return spent


async def joining(report: Report):
    """The machine's speed drifts, so each 500 who join the large room are followed by a small room's."""
    async with open_site() as crowded, open_site() as other:
        for site in (crowded, other):
            await _cpu_to_fill(site, 200)
        room, crowd, small = await _new_room(crowded), [], 0
        before = cpu_seconds(*crowded.pids)
        for _ in range(10):
            crowd += (await _arrivals(crowded, room, 500))[0]
            small += await _cpu_to_fill(other, 500) / 10
        large = cpu_seconds(*crowded.pids) - before  # The pauses count too: pushes trail into them.
        hang_up(crowd)
    figure = f"{large / small:.1f}×: {large:.1f} s against {small:.1f} s"
    report.add("CPU for 5,000 to join, against 500", figure, "12×", large <= 12 * small)


async def _rows_read_by_a_kick(site, host, room, tokens, resources):
    """Until a bystander has been told."""

    async def rows_read():
        await site.flush_statistics()
        return await site.database.fetchval(_ROWS_READ, _PEOPLE)

    wires, told = await site.fill(room, tokens, resources), set()
    await site.database.execute("VACUUM ANALYZE")
    await asyncio.sleep(_SETTLING + len(tokens) / 1000)
    wires[-1].on_text = lambda payload: told.add(json.loads(payload)["resource"])
    counts = []
    for wire, token in zip(wires[:_KICKS], tokens, strict=False):
        before, closed = await rows_read(), wire.expect(b"removed")
        told.clear()
        await host.command(room, "member.kick", user=token.partition(".")[0])
        await closed
        await until(lambda: told >= {"members", "presence"} & set(resources))
        counts.append(await rows_read() - before)
    hang_up(wires)
    return min(counts)  # Background jobs read rows too, now and then.


async def kick(report: Report):
    for title, resources in (("observing chat", ("chat",)), ("observing everything", EVERYTHING)):
        async with open_site() as site:
            # Those to be kicked are extra, so that the lists' first pages stay full.
            rooms = [await site.room_of(size + _KICKS) for size in (100, 10_000)]
            small, large = [await _rows_read_by_a_kick(site, *room, resources) for room in rooms]
        figure = f"{large} in a room of 10,000, and {small} in one of 100"
        report.add(f"Rows of people read by a kick, {title}", figure, "The same", large <= small)


async def pushes(report: Report):
    """Counts the fence reads, which are the only scripts that touch L2, as Redis itself sees them."""
    trips = {}
    async with open_site() as site, Redis.from_url(site.redis.url) as redis:

        async def fence_reads():
            return (await redis.info("commandstats"))["cmdstat_hget"]["calls"]

        for size in (10, 1000):
            _, room, tokens = await site.room_of(size)
            wires, count = await site.fill(room, tokens), 50
            await asyncio.sleep(_SETTLING)
            tally, before = Tally(wires), await fence_reads()
            await speak(tally, wires[0], chat_frame, count, 10)
            trips[size] = (await fence_reads() - before) / count
            hang_up(wires)
    figure = f"{trips[1000]:.1f} with 1,000 sockets, and {trips[10]:.1f} with 10"
    report.add("Redis round trips per pushed batch", figure, "The same", trips[1000] < trips[10] + 0.5)


async def idling(report: Report):
    async with open_site() as site:

        async def transactions_a_second():
            await asyncio.sleep(_SETTLING)
            await site.flush_statistics()
            before = await site.database.fetchval(_TRANSACTIONS)
            await asyncio.sleep(10)
            await site.flush_statistics()
            return (await site.database.fetchval(_TRANSACTIONS) - before) / 10

        wires, rates = [], []
        for rooms in (1, 499):
            for _ in range(rooms):
                _, room, tokens = await site.room_of(1)
                wires += await site.fill(room, tokens, EVERYTHING)
            rates.append(await transactions_a_second())
        hang_up(wires)
    figure = f"{rates[1]:.0f} a second in all with 500 rooms, and {rates[0]:.0f} with one"
    report.add("PostgreSQL statements for idle rooms", figure, "None per room", rates[1] < rates[0] + 2)
