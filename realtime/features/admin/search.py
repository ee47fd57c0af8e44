"""The operator's lists of users and rooms."""

from typing import Annotated, Literal

import msgspec

from consistency import Database
from realtime.access.permissions import Who
from realtime.access.rights import Person
from realtime.engine.decoding import Fields
from realtime.engine.endpoints import Call, endpoint
from realtime.features.rooms.people import in_any_case

_SEEN = "(extract(epoch FROM greatest(last_seen.at, {table}.created_at)) * 1000)::bigint AS seen_at"
_USERS = f"""
SELECT id, name, username, kind, admin, library, banned, sso, {_SEEN.format(table="users")}, ARRAY(
    SELECT rooms.name FROM members JOIN rooms ON rooms.id = room_id AND NOT rooms.deleted
    WHERE user_id = users.id AND status = 'member' AND (role = 'owner' OR room_id IN (
        SELECT room_id FROM members WHERE user_id = $5 AND role = 'owner' AND status = 'member'
    ))
    ORDER BY since DESC LIMIT 3
)
FROM users LEFT JOIN last_seen USING (id)
WHERE NOT deleted
  AND (id = $1 OR '#' || left(id, 6) = $1 OR name ~ $3 OR username ~ $3)
  AND ($4::text IS NULL OR id IN (SELECT user_id FROM members WHERE room_id = $4 AND status = 'member'))
ORDER BY seen_at DESC, id LIMIT $2
"""
_ROOMS = f"""
SELECT rooms.id, rooms.name, member_count AS members, {_SEEN.format(table="rooms")},
       users.id AS owner_id, users.name AS owner_name
FROM rooms JOIN room_access ON room_access.room_id = rooms.id LEFT JOIN last_seen ON last_seen.id = rooms.id
LEFT JOIN members ON members.room_id = rooms.id AND role = 'owner' AND status = 'member'
LEFT JOIN users ON users.id = user_id
WHERE NOT rooms.deleted AND ($1 IN (rooms.id, users.id) OR rooms.name ~ $3)
ORDER BY seen_at DESC, rooms.id LIMIT $2
"""


class SearchQuery(Fields, frozen=True):
    search: Annotated[str, msgspec.Meta(max_length=120)] = ""
    limit: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 50


class UserRecord(msgspec.Struct, frozen=True):
    id: str
    name: str
    username: str | None
    kind: Literal["guest", "account", "bot"]
    admin: bool
    library: bool
    """They were given the library. An administrator has it anyway."""
    banned: bool
    sso: bool
    """An account that uses single sign-on, and has no password."""
    seen_at: int
    rooms: list[str]
    """The names of up to three that they are in, and that they or the caller own."""


class RoomRecord(msgspec.Struct, frozen=True):
    id: str
    name: str
    members: int
    seen_at: int
    owner: Person | None


async def find_users(
    database: Database, query: SearchQuery, room: str | None = None, *, admin: str | None = None
) -> list[UserRecord]:
    rows = await database.fetch(_USERS, query.search, query.limit, in_any_case(query.search), room, admin)
    return [UserRecord(*row) for row in rows]


async def find_rooms(database: Database, query: SearchQuery) -> list[RoomRecord]:
    rows = await database.fetch(_ROOMS, query.search, query.limit, in_any_case(query.search))
    return [
        RoomRecord(room, name, members, seen_at, Person(owner, owner_name) if owner else None)
        for room, name, members, seen_at, owner, owner_name in rows
    ]


class UserRecords(msgspec.Struct, frozen=True):
    items: list[UserRecord]


class RoomRecords(msgspec.Struct, frozen=True):
    items: list[RoomRecord]


@endpoint("GET", "/api/admin/users", needs=Who.ADMIN)
async def list_users(call: Call, query: SearchQuery) -> UserRecords:
    """For administrators: users whose id, name or username matches `search`, the last seen first.

    `#` and the first six characters of an id match too.
    """
    return UserRecords(await find_users(call.services.coordinator.database, query, admin=call.user))


@endpoint("GET", "/api/admin/rooms", needs=Who.ADMIN)
async def list_rooms(call: Call, query: SearchQuery) -> RoomRecords:
    """For administrators: rooms whose id, name or owner's id matches `search`, the last used first."""
    return RoomRecords(await find_rooms(call.services.coordinator.database, query))
