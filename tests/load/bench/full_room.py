"""Newcomers to a full open room whose members are all away, and all have the newcomers' name."""

import time

from realtime.access.names import wanted_name
from tests.load.bench.options import options
from tests.load.bench.report import Report
from tests.load.bench.site import open_site
from tests.load.bench.wire import in_parallel
from tests.rooms.test_seats import an_hour_passes

MEMBERS, NEWCOMERS, NAME = (1000, 10_000), 200, "Anna"
_NAME_THEM = """
INSERT INTO room_names SELECT room_id, user_id, format('%s (%s)', $2::text, number), $3, number FROM (
    SELECT *, row_number() OVER () AS number FROM members WHERE room_id = $1 AND role <> 'owner'
) AS numbered
"""


async def _arrivals(site, size):
    """Milliseconds for one newcomer alone, then of CPU for each of a crowd, and the crowd's seconds."""
    node, count = site.nodes[0], options.scaled(NEWCOMERS)
    _, room = await site.api.host(node, join_policy="open", max_members=size + 1)
    await site.admit(room, size)
    await site.database.execute(_NAME_THEM, room.id, NAME, wanted_name(room.id, NAME).key)
    await an_hour_passes(site.postgres.url(), room)
    guests = await in_parallel(lambda _: site.api.guest(node, NAME), range(count + 3))
    alone = []
    for _ in range(3):
        began = time.perf_counter()
        await guests.pop().join(room)
        alone.append((time.perf_counter() - began) * 1000)
    began, cpu = time.perf_counter(), site.cpu()
    await in_parallel(lambda guest: guest.join(room), guests, 50)
    return [min(alone), (site.cpu() - cpu) / count * 1000, time.perf_counter() - began]


async def measure(report: Report):
    small, large = map(options.scaled, MEMBERS)
    async with open_site() as site:
        rows = {f"{size:,} members": await _arrivals(site, size) for size in (small, large)}
    columns = ["", "Alone, ms", "CPU for each of a crowd, ms", "The crowd, s"]
    report.table("Newcomers take the seats of namesakes who are away", columns, rows)
    (_, usual, _), (_, most, _) = rows.values()
    title = "CPU for a newcomer to a full room, at ten times the size"
    report.add(title, f"{most / usual:.1f}×", "Linear at worst", most <= usual * large / small)
