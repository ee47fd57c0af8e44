"""The lists of rooms on the front page."""

from collections.abc import Awaitable, Callable
from typing import Literal

import msgspec
import orjson
from asyncpg import Record
from msgspec.structs import replace

from consistency import Connection, Database
from realtime.access.permissions import Permission, Role, Who, effective
from realtime.engine.budgets import Budget
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.services import Hook, Services
from realtime.errors import Refusal
from realtime.features.accounts.sessions import find_login
from realtime.features.rooms.store import KEPT_OUT

MAX_LISTED = 100
MAX_AWAY = 20
LISTING_AGE = 5.0
_WATCHING = "coalesce((SELECT people FROM presence_versions WHERE room_id = rooms.id), 0) AS watching"
_MEMBER_OF = "SELECT room_id FROM members WHERE user_id = $1 AND status = 'member'"
_MINE = f"""
SELECT rooms.id, CASE WHEN {KEPT_OUT} THEN '' ELSE name END AS name, status, role,
       granted, revoked, role_permissions, {_WATCHING}
FROM members JOIN rooms ON rooms.id = room_id
WHERE user_id = $1 AND NOT deleted AND (
    status IN ('member', 'waiting')
    OR status = 'left' AND outcome = 'away' AND preapproved AND join_policy = 'open'
) ORDER BY since DESC
"""
_KEPT_OUT_OF = f"SELECT room_id FROM members WHERE user_id = $1 AND room_id = ANY($2) AND {KEPT_OUT}"
_IS_LISTED = "listed AND join_policy = 'open' AND NOT deleted"
_LISTED = f"""
SELECT id, name, member_count, password_hash IS NOT NULL, approval, {_WATCHING}
FROM rooms JOIN room_access ON room_id = id WHERE {_IS_LISTED}
ORDER BY watching DESC, member_count DESC, created_at DESC LIMIT {MAX_LISTED}
"""
_OPEN_TO_ALL = (
    f"SELECT id FROM rooms WHERE id = ANY($1) AND {_IS_LISTED} AND password_hash IS NULL AND NOT approval"
)


class Showing(msgspec.Struct, frozen=True):
    title: str
    playing: bool


FIND_SHOWING = Hook[Callable[[Connection | Database, list[str]], Awaitable[dict[str, Showing]]]]()
"""With rooms. It returns what is on in those that have something on, as any member may see it."""


class MyRoom(msgspec.Struct, frozen=True):
    id: str
    name: str
    """Empty while someone who was removed waits to be let back in."""
    status: Literal["member", "waiting"]
    role: Role
    watching: int | None
    """How many are connected. Null without `members.read`."""
    showing: Showing | None


class AwayRoom(msgspec.Struct, frozen=True):
    id: str
    name: str


class MyRooms(msgspec.Struct, frozen=True):
    items: list[MyRoom]
    away: list[AwayRoom]
    """The last 20 open rooms in which the caller gave up their seat by being away. They can join again."""


class ListedRoom(msgspec.Struct, frozen=True):
    id: str
    name: str
    members: int
    password: bool
    approval: bool
    watching: int
    """How many are connected."""
    showing: Showing | None = None
    """Null for a room that has a password or needs approval."""


class ListedRooms(msgspec.Struct, frozen=True):
    items: list[ListedRoom]


async def find_showing(
    services: Services, source: Connection | Database, rooms: list[str]
) -> dict[str, Showing]:
    found: dict[str, Showing] = {}
    for listener in services.listeners(FIND_SHOWING) if rooms else ():
        found |= await listener(source, rooms)
    return found


def _my_room(row: Record, showing: Showing | None) -> MyRoom:
    role, is_inside = Role(row["role"]), row["status"] == "member"
    permissions = effective(role, orjson.loads(row["role_permissions"]), row["granted"], row["revoked"])
    watching = row["watching"] if is_inside and Permission.MEMBERS_READ in permissions else None
    return MyRoom(row["id"], row["name"], row["status"], role, watching, showing if is_inside else None)


@endpoint("GET", "/api/users/me/rooms", needs=Who.PERSON)
async def my_rooms(call: Call) -> MyRooms:
    """The rooms that the caller is in or waiting for: the most watched first, and then the last joined."""
    database = call.services.coordinator.database
    async with call.budget().turn("listings"):
        inside = [room for [room] in await database.fetch(_MEMBER_OF, call.user)]
        showing = await find_showing(call.services, database, inside)
        rows = await database.fetch(_MINE, call.user)  # Content first, rights second.
    rooms = [_my_room(row, showing.get(row["id"])) for row in rows if row["status"] != "left"]
    away = [AwayRoom(row["id"], row["name"]) for row in rows if row["status"] == "left"]
    return MyRooms(sorted(rooms, key=lambda room: -(room.watching or 0)), away[:MAX_AWAY])


async def _load_listed(connection: Connection, services: Services) -> list[ListedRoom]:
    rooms = [ListedRoom(*row) for row in await connection.fetch(_LISTED)]
    unguarded = [room.id for room in rooms if not (room.password or room.approval)]
    showing = await find_showing(services, connection, unguarded)
    # A host may have closed the room meanwhile, and then put on something private.
    still_open = {room for [room] in await connection.fetch(_OPEN_TO_ALL, list(showing))}
    return [replace(room, showing=showing[room.id]) if room.id in still_open else room for room in rooms]


async def _read_listed(services: Services) -> list[ListedRoom]:
    listed = await services.coordinator.read_eventual(_load_listed, services, max_age=LISTING_AGE)
    return listed.possibly_stale


async def public_name(services: Services, room: str) -> str | None:
    """As the front page shows it to a stranger. The id reaches no query, so timing tells nothing either."""
    listed = await _read_listed(services) if services.config.guests else []
    return next((each.name for each in listed if each.id == room), None)


@endpoint("GET", "/api/rooms", needs=Who.ANYONE)
async def listed_rooms(call: Call) -> ListedRooms:
    """100 open rooms that ask to be listed, as of up to 5 seconds ago: the most watched, then the largest.

    It needs no sign-in, unless the server takes no guests. Rooms that removed the caller are left out.
    """
    coordinator, listed = call.services.coordinator, await _read_listed(call.services)
    login = await find_login(call.services, call.caller)  # Content first, rights second.
    if login is None:
        if call.services.config.guests:
            return ListedRooms(listed)
        raise Refusal("login.ended")
    if login.only_room is not None:  # A bot or a player's key can join no other room.
        listed = [replace(room, showing=None) for room in listed]
    async with Budget(call.services, call.caller).turn("listings"):
        rows = await coordinator.database.fetch(_KEPT_OUT_OF, login.user, [room.id for room in listed])
    hidden = {room for [room] in rows}
    return ListedRooms([room for room in listed if room.id not in hidden])
