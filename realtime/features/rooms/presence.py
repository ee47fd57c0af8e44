"""Who is connected to a room, on any node.

Each node keeps its own people in PostgreSQL under one lease, and writes only who came and went, for all its
rooms in one statement, so that a frozen node holds no lock. Any node removes the people of a lease that is no
longer renewed. A signal tells the pumps to look again; since signals may be lost, each node also compares its
rooms' versions whenever it renews its lease.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import msgspec
from asyncpg import Record

from consistency import Connection, Coordinator, Database, Versioned
from realtime.access.domains import ACCESS_TOPIC, ROOM
from realtime.access.permissions import Permission
from realtime.access.rights import Person
from realtime.access.store import name_sql
from realtime.access.tokens import new_id
from realtime.engine.jobs import wake
from realtime.engine.resources import State
from realtime.engine.services import Hook, Services

MAX_NAMED = 100
LEASE_SECONDS = 8.0
RENEW_SECONDS = 2.0
REPORT_SECONDS = 0.2
MAX_AGE = 10.0
"""The staleness bound. A report plus another node's next comparison of versions must fit in half of it."""
_TOPIC = "presence"

ATTENDED_ROOMS_CHECKED = Hook[Callable[[Services, Mapping[str, int]], None]]()
"""After each renewal, with the version of each room that keeps attendance and has people on this node."""

Place = tuple[str, str]
"""A room and a user."""

# Versions start from the clock, so that they still rise after a crash has emptied the table.
_ADVANCE = """
advanced AS (
    INSERT INTO presence_versions AS old (room_id, version)
    SELECT DISTINCT room_id, (extract(epoch FROM now()) * 1000)::bigint FROM changed ORDER BY room_id
    ON CONFLICT (room_id) DO UPDATE SET version = old.version + 1
    RETURNING room_id, version
)
"""
_REPORT = f"""
WITH lease AS (
    UPDATE presence_leases SET renewed_at = now() WHERE id = $1 RETURNING id
), came AS (
    INSERT INTO presence (room_id, user_id, lease, since)
    SELECT room, person, id, (SELECT since FROM members WHERE room_id = room AND user_id = person)
    FROM lease, unnest($2::text[], $3::text[]) AS place (room, person)
    ON CONFLICT DO NOTHING RETURNING room_id
), went AS (
    DELETE FROM presence USING lease, unnest($4::text[], $5::text[]) AS place (room, person)
    WHERE room_id = room AND user_id = person AND presence.lease = lease.id RETURNING room_id
), changed AS (TABLE came UNION TABLE went), {_ADVANCE}
SELECT room_id, version FROM lease LEFT JOIN advanced ON true
"""
# Comparing `renewed_at` keeps a lease whose slow report commits meanwhile. This statement cannot see the
# rooms that the report added, and so would not advance their versions.
_EXPIRE = f"""
WITH dead AS (
    DELETE FROM presence_leases WHERE (id, renewed_at) IN (
        SELECT id, renewed_at FROM presence_leases WHERE renewed_at < now() - make_interval(secs => $1)
        FOR UPDATE SKIP LOCKED
    ) RETURNING id
), changed AS (SELECT room_id FROM dead JOIN presence ON lease = dead.id), {_ADVANCE}
TABLE advanced
"""
_VERSIONS = """
SELECT *, room_id IN (SELECT id FROM rooms WHERE attendance) AS attendance
FROM presence_versions WHERE room_id = ANY($1)
"""
# IS TRUE makes it a hash lookup. As a join, planned while the table was empty, it could be quadratic.
_CONNECTED = """
SELECT user_id, since FROM members WHERE room_id = $1 AND status = 'member'
AND (user_id IN (SELECT user_id FROM presence WHERE room_id = $1)) IS TRUE
"""
# In the order of `members`, so that everyone on its first page who is connected is named here.
# Names and memberships change with the room's Access, so its version is a part of this one.
_FIRST_PAGE = f"""
SELECT version + coalesce((SELECT version FROM room_access WHERE room_id = $1), 0), people, coalesce((
    SELECT json_agg(json_build_object('id', user_id, 'name', {name_sql("$1", "user_id")})) FROM (
        SELECT DISTINCT ON (since, user_id) user_id
        FROM presence AS here WHERE room_id = $1
        AND (SELECT status FROM members WHERE room_id = $1 AND user_id = here.user_id) = 'member'
        ORDER BY since, user_id LIMIT $2
    ) AS page
), '[]')
FROM presence_versions WHERE room_id = $1
"""


def _versions(rows: list[Record]) -> dict[str, int]:
    return {row["room_id"]: row["version"] for row in rows if row["room_id"]}


async def connected_users(connection: Connection, room: str) -> set[str]:
    """The members who have a socket on any node. It lags by a moment, or by seconds if their node died."""
    return {row["user_id"] for row in await connection.fetch(_CONNECTED, room)}


async def take_lease(database: Database, lease: str) -> None:
    await database.fetch("INSERT INTO presence_leases (id) VALUES ($1)", lease)


async def report(
    database: Database, lease: str, came: Collection[Place], went: Collection[Place]
) -> dict[str, int] | None:
    """Renew the lease and record changes. Returns the rooms' new versions, or None if it had expired."""
    columns = [[place[part] for place in places] for places in (came, went) for part in (0, 1)]
    rows = await database.fetch(_REPORT, lease, *columns)
    return _versions(rows) if rows else None


async def expire_leases(database: Database, age: float) -> dict[str, int]:
    """Forget the people on nodes that have gone silent. Returns their rooms' new versions."""
    return _versions(await database.fetch(_EXPIRE, age))


class Presence(msgspec.Struct, frozen=True):
    count: int
    items: list[Person]


async def _load(connection: Connection, room: str) -> Versioned[Presence]:
    version, people, text = await connection.fetchrow(_FIRST_PAGE, room, MAX_NAMED) or (0, 0, "[]")
    page = msgspec.json.decode(text, type=list[Person])
    items = list(dict.fromkeys(page))  # Someone who has just rejoined may be there twice.
    # Unlike the page, the count keeps a removed person until their node has said that they went.
    return Versioned(Presence(people if len(page) == MAX_NAMED else len(items), items), (version,))


PRESENCE_RESOURCE = State(
    name=_TOPIC,
    needs=Permission.MEMBERS_READ,
    data=Presence,
    source=_load,
    coalesced=True,
    also_after=(ACCESS_TOPIC,),
    max_age=MAX_AGE,
    about=f"How many members are connected, and the first {MAX_NAMED} of them.",
)


@dataclass
class _NodePresence:
    """This node's lease, and the changes that it has yet to report."""

    unreported: set[Place] = field(default_factory=set)
    lease: str | None = None
    announced: dict[str, int] = field(default_factory=dict)
    reporting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def report(self, services: Services) -> None:
        coordinator, activity = services.coordinator, services.activity
        async with self.reporting:
            # After a failure nobody knows what was stored, so that lease is left to expire.
            lease, self.lease = self.lease, None
            if lease is None:
                lease = new_id()
                await take_lease(coordinator.database, lease)
                self.unreported = activity.places()
            places, self.unreported = self.unreported, set()
            came = {(room, user) for room, user in places if room in activity.rooms_of(user)}
            versions = await report(coordinator.database, lease, came, places - came)
            if versions is None:
                wake(services, report_changes)
            else:
                self.lease = lease
                self.announce(coordinator, versions)

    def announce(self, coordinator: Coordinator, versions: dict[str, int]) -> None:
        for room, version in versions.items():
            if self.announced.get(room) != version:
                self.announced[room] = version
                coordinator.signal(ROOM(room), _TOPIC)


def note_change(services: Services, room: str, user: str, came: bool) -> None:
    services.local(_NodePresence).unreported.add((room, user))
    wake(services, report_changes)


async def report_changes(services: Services) -> None:
    here = services.local(_NodePresence)
    if here.unreported or (here.lease is None and services.activity.occupied_rooms()):
        await here.report(services)


async def renew_and_expire_leases(services: Services) -> None:
    here, coordinator = services.local(_NodePresence), services.coordinator
    rooms, rows = services.activity.occupied_rooms(), []
    if rooms:
        await here.report(services)
        rows = await coordinator.database.fetch(_VERSIONS, list(rooms))
        here.announce(coordinator, _versions(rows))
    for listener in services.listeners(ATTENDED_ROOMS_CHECKED):
        listener(services, _versions([row for row in rows if row["attendance"]]))
    here.announce(coordinator, await expire_leases(coordinator.database, LEASE_SECONDS))
    here.announced = {room: version for room, version in here.announced.items() if room in rooms}
