"""Reading a room's audit trail, which `access/audit.py` writes."""

from typing import Annotated, Any

import msgspec

from realtime import markers
from realtime.access import audit
from realtime.access.permissions import Permission
from realtime.access.rights import Person
from realtime.access.store import name_sql
from realtime.engine.decoding import Count, Fields
from realtime.engine.endpoints import Call, endpoint
from realtime.features.accounts.store import person_sql
from realtime.features.rooms.effects import Effects, InviteName

PAGE = 100
_NAME = name_sql("$1", "person.id")
_PAGE = f"""
SELECT coalesce(json_agg(page ORDER BY seq DESC), '[]') FROM (
    SELECT seq, (extract(epoch FROM at) * 1000)::bigint AS at, action,
           details - 'effects' AS details, details -> 'effects' AS effects,
           (SELECT json_build_object('id', id, 'label', label) FROM invites
            WHERE id = details ->> 'invite') AS invite,
           coalesce({person_sql("actor", _NAME)}, json_build_object(
               'id', actor, 'name', CASE actor WHEN '{audit.OPERATOR}' THEN '{markers.OPERATOR}' ELSE '' END
           )) AS actor,
           {person_sql("target", _NAME)} AS target
    FROM audit_trail WHERE room_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3
) AS page
"""


class AuditQuery(Fields, frozen=True):
    before: Count = 2**53
    limit: Annotated[int, msgspec.Meta(ge=1, le=PAGE)] = PAGE


class AuditEntry(msgspec.Struct, frozen=True):
    seq: int
    at: int
    actor: Person
    """The id `operator` stands for an administrator or the command line."""
    action: str
    """The command's type, or `admin.ban`, `admin.hand-over` or `bot.expire`."""
    target: Person | None
    details: dict[str, Any]
    """Its other fields. A password appears as true, or as false if it was removed."""
    invite: InviteName | None
    """The one that it made, changed or revoked."""
    effects: Effects | None
    """What it did to bots and ways in, if anything."""


class AuditPage(msgspec.Struct, frozen=True):
    items: list[AuditEntry]
    next: int | None
    """Pass it as `before` for the next page. Null on the last."""


@endpoint("GET", "/api/rooms/{room}/audit", needs=Permission.MEMBERS_MANAGE)
async def read_audit_trail(call: Call, query: AuditQuery) -> AuditPage:
    """What hosts have done, newest first. Needs `members.manage`.

    It covers people, invites, bots, settings, the whole playlist, and deleting what someone else added.
    """
    room = call.room
    async with call.budget().turn("listings"):
        found = await call.services.coordinator.database.fetchval(_PAGE, room, query.before, query.limit + 1)
    entries = msgspec.json.decode(found, type=list[AuditEntry])
    items = entries[: query.limit]
    return AuditPage(items, items[-1].seq if len(entries) > len(items) else None)
