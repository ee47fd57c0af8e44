"""In a full open room, the plain member who has been away longest gives up their seat to a newcomer.

Nothing happens until a seat is needed, so a room that never fills never loses a member.
"""

from dataclasses import replace
from functools import partial

from consistency import Connection, Database, Transaction
from realtime.access.domains import ROOM
from realtime.engine.activity import SERVING_SINCE
from realtime.engine.batches import Batched
from realtime.engine.services import Services
from realtime.features.rooms.member_changes import write_members
from realtime.features.rooms.member_rules import unseated
from realtime.features.rooms.room_rules import JoinContext, require_seat
from realtime.features.rooms.store import load_members

AWAY_MINUTES = 15
MAX_AT_ONCE = 200
_CUTOFF = f"now() - make_interval(mins => {AWAY_MINUTES})"
# For $2 newcomers. A room may be over a limit that was lowered, and nobody goes unless enough can for one to
# get in. NOT IN is a hash lookup. A join, planned while rooms were small, could be quadratic.
_AWAY = f"""
SELECT max_members - member_count AS free, CASE
WHEN join_policy = 'open' AND member_count + $2 > max_members AND {SERVING_SINCE} < {_CUTOFF} THEN ARRAY(
    SELECT user_id FROM members
    WHERE room_id = $1 AND status = 'member' AND role IN ('viewer', 'member') AND granted = '{{}}'
      AND maker IS NULL AND since < {_CUTOFF}
      AND user_id NOT IN (SELECT user_id FROM presence WHERE room_id = $1)
      AND user_id NOT IN (SELECT user_id FROM last_visits WHERE room_id = $1 AND at >= {_CUTOFF})
      AND user_id NOT IN (
          SELECT maker FROM members WHERE room_id = $1 AND maker IS NOT NULL AND status = 'member')
    ORDER BY greatest(since, (SELECT at FROM last_visits WHERE room_id = $1 AND user_id = members.user_id))
    LIMIT member_count + $2 - max_members
) ELSE '{{}}' END AS away
FROM rooms JOIN room_access ON room_id = rooms.id WHERE rooms.id = $1 AND NOT deleted
"""


async def _find_away(source: Connection | Database, room: str, newcomers: int) -> tuple[int, list[str]]:
    """How many seats are free, which is below zero over the limit, and who should give up theirs."""
    for free, away in await source.fetch(_AWAY, room, newcomers):
        return free, away if free + len(away) > 0 else []
    return 0, []


async def _unseat(transaction: Transaction, room: str, newcomers: int) -> int:
    """Returns how many went."""
    _, away = await _find_away(transaction.connection, room, newcomers)
    found = await load_members(transaction.connection, room, away[:MAX_AT_ONCE])
    await write_members(transaction, [(context, unseated(context.member)) for context in found], fill=False)
    return len(found)


@Batched
async def make_space(services: Services, rooms: list[str]) -> list[bool]:
    """For newcomers who found one room full, which is their `queue`: whether to try again."""
    coordinator, room = services.coordinator, rooms[0]
    await services.activity.write_visits(coordinator.database, coordinator.now())
    # Asked first under no lock, so that a crowd at a room that really is full holds up nobody inside.
    free, away = await _find_away(coordinator.database, room, len(rooms))
    unseat = partial(_unseat, room=room, newcomers=len(rooms))
    for _ in range(0, len(away), MAX_AT_ONCE):
        await coordinator.write(unseat, exclusive=[ROOM(room)])
    return [free + len(away) > 0] * len(rooms)


async def find_seat(transaction: Transaction, context: JoinContext) -> None:
    """`require_seat` for a host's command, which holds the room's lock."""
    if context.member_count >= context.settings.max_members:
        freed = await _unseat(transaction, context.room, 1)
        require_seat(replace(context, member_count=context.member_count - freed))
