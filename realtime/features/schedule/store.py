"""A room's latest scheduled start, and whether it still stands."""

from typing import Literal, NamedTuple

import msgspec

from consistency import Connection, Versioned
from realtime.access.domains import ACCESS_TOPIC
from realtime.access.permissions import MEMBER, Permission
from realtime.access.rights import Status
from realtime.access.store import MEMBERSHIP_VIEW
from realtime.engine.resources import State

TOPIC = "schedule"
NEEDED = frozenset({Permission.PLAYLIST_MANAGE, Permission.PLAYBACK_CONTROL})
"""Of whoever sets a start, then and when it is due."""

Problem = Literal["item_removed", "host_gone", "missed"]
Outcome = Literal["started", "cancelled"] | Problem

_START = """
SELECT id, sequence, changed_at, at, media_id, outcome,
       (SELECT title FROM media WHERE room_id = $1 AND media.id = media_id AND NOT deleted),
       (SELECT coalesce(merged_into, users.id) FROM users WHERE users.id = user_id) AS host
FROM scheduled_starts WHERE room_id = $1
"""
_VERSION = "SELECT (extract(epoch FROM statement_timestamp()) * 1e6)::bigint"


class StoredStart(NamedTuple):
    """Times are Unix milliseconds."""

    id: str
    sequence: int
    changed_at: int
    at: int
    media: str
    outcome: Outcome | None
    """None while it is still to come."""
    title: str | None
    """None if the item was removed."""
    host: str


class Start(msgspec.Struct, frozen=True):
    at: int
    """In the cluster's Unix milliseconds."""
    media: str
    title: str
    problem: Problem | None
    """Why it will not start, or did not. `host_gone`: whoever set it is out, or has lost the right."""


class Schedule(msgspec.Struct, frozen=True):
    start: Start | None


async def find_start(connection: Connection, room: str) -> StoredStart | None:
    row = await connection.fetchrow(_START, room)
    return StoredStart(*row) if row else None


async def find_problem(connection: Connection, room: str, start: StoredStart) -> Problem | None:
    """For a start that is still to come. It may pass, as when a removal is undone."""
    if start.title is None:
        return "item_removed"
    host = (await MEMBERSHIP_VIEW(room, start.host).load(connection)).value
    return None if host.status is Status.MEMBER and host.permissions >= NEEDED else "host_gone"


async def _load(connection: Connection, room: str) -> Versioned[Schedule]:
    version, stored, start = await connection.fetchval(_VERSION), await find_start(connection, room), None
    if stored and stored.outcome != "started" and stored.outcome != "cancelled":
        problem = stored.outcome or await find_problem(connection, room, stored)
        start = Start(stored.at, stored.media, stored.title or "", problem)
    return Versioned(Schedule(start), (version,))


SCHEDULE_RESOURCE = State(
    name=TOPIC,
    needs=MEMBER,
    data=Schedule,
    source=_load,
    coalesced=True,
    also_after=("settings", "playlist", ACCESS_TOPIC),
    sent_with="settings",
    max_age=6.0,
    about="What is scheduled to start, and when.",
)
