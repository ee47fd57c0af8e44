"""A room's latest scheduled start, and whether it will still happen."""

from typing import Literal, NamedTuple

import msgspec

from consistency import Connection, Versioned
from realtime.access.domains import ACCESS_TOPIC
from realtime.access.permissions import MEMBER, Permission
from realtime.access.rights import Status
from realtime.access.store import MEMBERSHIP_VIEW
from realtime.engine.batches import Batched
from realtime.engine.resources import CLOCK_VERSION, State
from realtime.engine.services import Caller, Services

TOPIC = "schedule"
NEEDED = frozenset({Permission.PLAYLIST_MANAGE, Permission.PLAYBACK_CONTROL})
"""Of whoever sets a start, then and when it is due."""

Problem = Literal["item_removed", "host_gone", "missed"]
Outcome = Literal["started", "cancelled"] | Problem

_START = """
SELECT id, sequence, at, media_id, outcome,
       (SELECT title FROM media WHERE room_id = $1 AND media.id = media_id AND NOT deleted),
       (SELECT host.id FROM users AS host WHERE NOT banned AND host.id = (
            SELECT coalesce(merged_into, users.id) FROM users WHERE users.id = user_id
       ))
FROM scheduled_starts WHERE room_id = $1
"""
_VERSION = f"SELECT {CLOCK_VERSION}"


class StoredStart(NamedTuple):
    id: str
    sequence: int
    at: int
    """In Unix milliseconds."""
    media: str
    outcome: Outcome | None
    """None while it is still to come."""
    title: str | None
    """None if the item was removed."""
    host: str | None
    """None if the server has banned them, which leaves an owner a member."""

    @property
    def is_shown(self) -> bool:
        """It is still to come, or it failed and the room is shown why."""
        return self.outcome not in ("started", "cancelled")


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
    """Until the start is due, a problem may pass, as when a removal is undone."""
    if start.outcome is not None:
        return None if start.outcome in ("started", "cancelled") else start.outcome
    if start.title is None:
        return "item_removed"
    if start.host is None:
        return "host_gone"
    host = (await MEMBERSHIP_VIEW(room, start.host).load(connection)).value
    return None if host.status is Status.MEMBER and host.permissions >= NEEDED else "host_gone"


@Batched
async def _will_start(services: Services, rooms: list[str]) -> list[bool]:
    will_happen = {}
    async with services.coordinator.database.connection() as connection:
        for room in set(rooms):
            start = await find_start(connection, room)
            will_happen[room] = start is not None and not await find_problem(connection, room, start)
    return [will_happen[room] for room in rooms]


async def will_start(services: Services, caller: Caller, room: str) -> bool:
    """A crowd of previews shares the queries."""
    return await _will_start(services, room, group=caller.address)


async def _load(connection: Connection, room: str) -> Versioned[Schedule]:
    version, stored, start = await connection.fetchval(_VERSION), await find_start(connection, room), None
    if stored and stored.is_shown:
        problem = await find_problem(connection, room, stored)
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
