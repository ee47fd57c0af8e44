"""One room of 10,000 viewers beside one of 100. It takes long to fill, so several measures share it."""

import asyncio
import contextlib
import random
import statistics
import threading
import time
from dataclasses import dataclass

import psutil
import uvloop

from tests.load.bench import order
from tests.load.bench.crowd import Crowd, attempt, command, timed
from tests.load.bench.options import options
from tests.load.bench.report import Report
from tests.load.bench.site import Site, open_site
from tests.support.api import Client, Room

LARGE, SMALL = 10_000, 100
VOTES, KICKS = 40, 2
_SETTLING = 6
"""Seconds in which the eventual resources are pushed."""
_PEOPLE = ["members", "users", "logins", "invites", "presence", "players"]
_ROWS_READ = """
SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE relname = ANY($1))
     + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = ANY($1))
"""


@dataclass
class Showing:
    site: Site
    host: Client
    room: Room
    crowd: Crowd
    kibibytes: float = 0

    @property
    def media(self):
        return self.crowd[0].playback["media"]


async def _fill(stack, size):
    """On a server of its own, so that the CPU time is the room's."""
    site = await stack.enter_async_context(open_site(rate_limits=True))
    node = psutil.Process(site.node_pids[0])
    # Pools and caches fill first, and so does the heap that start-up left free.
    host, room, crowd = await site.showing(size * 3 // 10)
    before = node.memory_info().rss
    rest = await crowd.seat(room, await site.admit(room, size - len(crowd)))
    return Showing(site, host, room, crowd, (node.memory_info().rss - before) / len(rest) / 1024)


async def memory(report, large, small):
    report.add("Memory for a viewer", f"{large.kibibytes:.1f} KiB", "20 KiB", large.kibibytes <= 20)


async def vote(report, large, small):
    """The rooms take turns. The CPU time includes telling everyone, and is net of the rooms' at rest."""

    async def cpu_during(work):
        before, began = [each.site.cpu() for each in (large, small)], time.perf_counter()
        await work
        spent = [each.site.cpu() - cpu for each, cpu in zip((large, small), before, strict=True)]
        return spent, time.perf_counter() - began

    async def votes():
        for number in range(1, VOTES + 1):
            for each, own in zip((large, small), waits, strict=True):
                voter = each.crowd[number]
                own.append((await timed(command(voter, "playback.vote_skip", media=each.media)))[0])
                await asyncio.sleep(0.05)
        for each in (large, small):
            await each.crowd.until(lambda viewer: viewer.states["skips"].value["votes"] == VOTES)

    waits = [], []
    rest, rest_seconds = await cpu_during(asyncio.sleep(5))
    spent, seconds = await cpu_during(votes())
    cpu = [
        (all_ - idle * seconds / rest_seconds) / VOTES * 1000 for all_, idle in zip(spent, rest, strict=True)
    ]
    slow, quick = map(statistics.median, waits)
    title = f"One vote to skip, among {len(large.crowd):,} against {len(small.crowd)}"
    figure = f"{slow / quick:.1f}× to its ack: {slow:.1f} ms against {quick:.1f}"
    figure += f"; CPU, with the tally pushed to all, {cpu[0]:.1f} ms against {cpu[1]:.1f}"
    report.add(title, figure, "1.5×", slow <= 1.5 * quick)


@contextlib.asynccontextmanager
async def _page_apart(showing):
    """The host's page on a loop of its own, so that the crowd's reading does not hold it up."""
    loop = uvloop.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever)).start()
    crowd = Crowd(showing.site.nodes[0].port, type(showing.crowd[0]))

    def run(coroutine):
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))

    async def act(name, **fields):
        return await timed(attempt(crowd[0], name, media=showing.media, **fields))

    try:
        await run(crowd.seat(showing.room, [showing.host.token]))
        yield lambda name, **fields: run(act(name, **fields))
    finally:
        loop.call_soon_threadsafe(crowd.leave)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def pause(report, large, small):
    """While all report after a seek, 1% chat, 5% vote and 5% react at once. Then the host pauses."""
    crowd, share = large.crowd, max(1, len(large.crowd) // 100)
    calm, pauses, others = [], [], []
    async with _page_apart(large) as host:
        for _ in range(3):
            calm.append((await host("playback.pause"))[0])
            await asyncio.sleep(0.3)
            await host("playback.play")
            await crowd.until(lambda viewer: viewer.is_playing)
            await asyncio.sleep(0.3)
        for _ in range(min(options.repeats(3), 8)):  # More would make a majority for skipping.
            await host("playback.seek", position=random.uniform(60, 3600))
            await asyncio.sleep(0.3)
            people = random.sample(crowd[1:], 11 * share)
            burst = [timed(attempt(each, "chat.send", text="What a scene!")) for each in people[:share]]
            burst += [
                timed(attempt(each, "playback.vote_skip", media=large.media)) for each in people[share::2]
            ]
            for each in people[share + 1 :: 2]:
                each.request("chat.react", {"reaction": "wow"})
            paused, *answered = await asyncio.gather(host("playback.pause"), *burst)
            pauses.append(paused)
            others += answered
            await crowd.until(lambda viewer: viewer.is_in)
            await asyncio.sleep(1)
            await host("playback.play")
            await crowd.until(lambda viewer: viewer.is_playing)
    refused = sum(answer.type != "ack" for _, answer in pauses)
    worst, usual = max(ms for ms, _ in pauses), statistics.median(ms for ms, _ in others)
    figure = f"{worst:.0f} ms at worst, and {statistics.median(calm):.0f} at rest; {refused} refused."
    figure += f" The crowd's commands took {usual:.0f} ms; its troubles: {dict(crowd.troubles) or 'none'}"
    title = f"A host's pause while {len(crowd):,} chat, vote, react and report"
    report.add(title, figure, "Never refused; ahead of the crowd", not refused and worst < usual)


async def poll(report, large, small):
    """First one vote at a time, the rooms taking turns. Then all vote at once, and the host pauses."""
    polls, waits = [], ([], [])
    for each in (large, small):
        polls.append(
            await each.host.command(each.room, "poll.create", question="Well?", answers=["Yes", "No"])
        )
        await each.crowd.until(lambda viewer: viewer.is_in and "poll" in viewer.states)
    for number in range(VOTES):
        for each, asked, own in zip((large, small), polls, waits, strict=True):
            own.append((await timed(command(each.crowd[number], "poll.vote", answer=0, **asked)))[0])
            await asyncio.sleep(0.05)
    slow, quick = map(statistics.median, waits)
    title = f"One vote in a poll, among {len(large.crowd):,} against {len(small.crowd)}"
    figure = f"{slow / quick:.1f}× to its ack: {slow:.1f} ms against {quick:.1f}"
    report.add(title, figure, "1.5×", slow <= 1.5 * quick)

    crowd = large.crowd
    async with _page_apart(large) as host:
        cpu, began = large.site.cpu(), time.perf_counter()
        votes = [timed(attempt(viewer, "poll.vote", answer=1, **polls[0])) for viewer in crowd]
        (paused, answer), *answered = await asyncio.gather(host("playback.pause"), *votes)
        accepted = sum(each.type == "ack" for _, each in answered)
        await crowd.until(lambda viewer: viewer.states["poll"].value["poll"]["votes"][1] == accepted)
        seconds, cpu = time.perf_counter() - began, large.site.cpu() - cpu
        await host("playback.play")
    usual = statistics.median(ms for ms, _ in answered)
    figure = f"{accepted:,} accepted, and shown to all in {seconds:.1f} s"
    figure += f", at {cpu / accepted * 1000:.2f} ms of CPU each."
    figure += f" A vote took {usual:.0f} ms, and a pause {paused:.0f}"
    met = accepted == len(crowd) and answer.type == "ack" and paused < usual
    report.add(f"{len(crowd):,} vote in a poll at once", figure, "None refused; the pause goes first", met)
    for each, asked in zip((large, small), polls, strict=True):
        await each.host.command(each.room, "poll.remove", **asked)


async def attendance(report, large, small):
    host, room = large.host, large.room
    starting, _ = await timed(host.command(room, "attendance.keep", keep=True))
    exporting, text = await timed(host.request("GET", f"/api/rooms/{room.id}/attendance/csv"))
    stopping, _ = await timed(host.command(room, "attendance.keep", keep=False))
    figure = f"{starting:.0f} ms to start, {exporting:.0f} to export, {stopping:.0f} to stop"
    everyone = len(text.splitlines()) > len(large.crowd)
    report.add(f"Attendance of {len(large.crowd):,}", figure, "Everyone is listed", everyone)


async def _rows_read_by_a_kick(showing):
    """Until a bystander has been told."""
    site, bystander = showing.site, showing.crowd[0]

    async def rows_read():
        await site.flush_statistics()
        return await site.database.fetchval(_ROWS_READ, _PEOPLE)

    await site.database.execute("VACUUM ANALYZE")
    counts = []
    for _ in range(KICKS):
        before, kicked = await rows_read(), showing.crowd.pop()
        lists = {name: bystander.states[name] for name in ("members", "presence")}
        await showing.host.command(showing.room, "member.kick", user=kicked.user)
        await showing.crowd.until(lambda viewer: viewer.close_code, [kicked])
        await showing.crowd.until(
            lambda viewer, lists=lists: all(viewer.states[name] is not lists[name] for name in lists),
            [bystander],
        )
        counts.append(await rows_read() - before)
    return min(counts)  # Background jobs read rows too, now and then.


async def kick(report, large, small):
    """Both rooms are on one server here, since PostgreSQL reads small tables whole."""
    beside, sizes = Showing(large.site, *await large.site.showing(SMALL)), (len(large.crowd), SMALL)
    many, few = [await _rows_read_by_a_kick(each) for each in (large, beside)]
    figure = f"{many:,} in a room of {sizes[0]:,}, and {few:,} in one of {sizes[1]}"
    report.add("Rows of people read by a kick", figure, "The same", many <= few)


# In the order in which they run: a kick's count ends the node's connections to PostgreSQL.
MEASURES = {
    "memory": memory,
    "vote": vote,
    "pause": pause,
    "poll": poll,
    "attendance": attendance,
    "order": order.measure,
    "kick": kick,
}


async def measure(names, report: Report):
    async with contextlib.AsyncExitStack() as stack:
        small, large = await _fill(stack, SMALL), await _fill(stack, max(SMALL, options.scaled(LARGE)))
        await asyncio.sleep(_SETTLING + len(large.crowd) / 2000)
        for name in filter(names.__contains__, MEASURES):
            await MEASURES[name](report, large, small)
