"""Turning presence into visits.

A node compares a room's open visits with its presence whenever that has changed, in one statement that writes
only the difference (`attendance_record`, in the migrations). So tabs, nodes and transports count once, and
what one node fails to record the next comparison makes good. In between, it only extends the time up to which
open visits count, so they stop by themselves if every node dies.
"""

import asyncio
import time
from collections.abc import Mapping
from functools import partial

from consistency import Connection, Database
from realtime.access.permissions import Permission
from realtime.engine import storage
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields
from realtime.engine.jobs import drain, wake
from realtime.engine.services import Services
from realtime.features.rooms.presence import LEASE_SECONDS
from realtime.features.rooms.store import save_room

EXTEND_SECONDS = 10
VALID_MS = 20_000
MAX_GAP_MS = 120_000
"""Someone who is back within this time, as after a reload or a restart, has not left."""
MAX_VISITS = 100_000
"""In one room. The oldest are deleted."""
_PAUSE_PER_PERSON = 0.0005
"""A comparison reads everyone, so a pause that grows with the room keeps the cost linear."""
_STEP = 5000

NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
_START = f"""
INSERT INTO attendance_rooms (room_id, since, valid_until) VALUES ($1, {NOW}, 0) ON CONFLICT DO NOTHING
"""
_STOP = f"DELETE FROM attendance_rooms WHERE room_id = $1 RETURNING least(valid_until, {NOW})"
_END_VISITS = "UPDATE attendance_visits SET went = $2 WHERE room_id = $1 AND went IS NULL"
_OUTDATE = "UPDATE attendance_rooms SET presence_version = NULL WHERE room_id = $1"
_DELETE_OLD = f"""
WITH gone AS (
    DELETE FROM attendance_visits WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM attendance_visits WHERE came < $1 LIMIT {_STEP} FOR UPDATE SKIP LOCKED
    )) RETURNING 1
) SELECT count(*) FROM gone
"""


class KeepAttendance(Fields, frozen=True):
    keep: bool


async def record(source: Connection | Database, room: str) -> int:
    """Returns how many people it compared."""
    query = "SELECT attendance_record($1, $2, $3, $4, $5)"
    people: int = await source.fetchval(query, room, LEASE_SECONDS, VALID_MS, MAX_GAP_MS, MAX_VISITS)
    return people


@command("attendance.keep", needs=Permission.MEMBERS_MANAGE, audited=True, heavy=True)
async def keep(context: Context, fields: KeepAttendance) -> None:
    """Start or stop keeping attendance. `settings` and the join preview say whether it is kept."""
    connection, room = context.connection, context.room
    if fields.keep:
        storage.require_space(context.services, context.actor.user)
        await connection.execute(_START, room)
        await record(connection, room)
    elif ended := await connection.fetchval(_STOP, room):
        await connection.execute(_END_VISITS, room, ended)
    await save_room(context.transaction, room, attendance=fields.keep)


@command("attendance.erase", needs=Permission.MEMBERS_MANAGE, audited=True, heavy=True)
async def erase(context: Context, fields: Fields) -> None:
    """Erase all the attendance that was kept. If it still is, those who are here start again from now."""
    await context.connection.execute(_OUTDATE, context.room)
    await context.connection.execute("DELETE FROM attendance_visits WHERE room_id = $1", context.room)
    await record(context.connection, context.room)


class _Rooms:
    """Those that keep attendance and have people on this node."""

    def __init__(self) -> None:
        self.noted: dict[str, tuple[int, float]] = {}
        """The version of its presence when each was last due, and when that was."""
        self.due: set[str] = set()


def note_rooms(services: Services, versions: Mapping[str, int]) -> None:
    rooms, now = services.local(_Rooms), time.monotonic()
    for room in rooms.noted.keys() - versions.keys():  # Its last viewer here has gone.
        del rooms.noted[room]
        rooms.due.add(room)
    for room, version in versions.items():
        noted = rooms.noted.get(room)
        if noted is None or noted[0] != version or now - noted[1] >= EXTEND_SECONDS:
            rooms.noted[room] = version, now
            rooms.due.add(room)
    if rooms.due:
        wake(services, record_due)


async def record_due(services: Services) -> None:
    sizes = [0]

    async def record_one(room: str) -> None:
        sizes.append(await record(services.coordinator.database, room))

    await drain(services.local(_Rooms).due, record_one, at_once=2)
    await asyncio.sleep(min(max(sizes) * _PAUSE_PER_PERSON, EXTEND_SECONDS / 2))


async def delete_old_visits(services: Services) -> None:
    coordinator = services.coordinator
    before = round((coordinator.now() - services.config.attendance_retention * 24 * 3600) * 1000)
    delete_some = partial(coordinator.database.fetchval, _DELETE_OLD, before)
    while await delete_some() == _STEP:
        pass
