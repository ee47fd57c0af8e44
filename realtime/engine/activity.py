"""Who has sockets on this node, and which users and rooms it has seen in use, for the clean-up to spare."""

from collections.abc import Sequence

from consistency import Connection, Database

# A user who is seen in every pass, or stays connected, is written once in this many seconds.
_PRECISION = 3600.0
_WRITE = """
INSERT INTO last_seen (id) SELECT unnest($1::text[]) ON CONFLICT (id) DO UPDATE SET at = excluded.at
"""
VISIT_PRECISION = 60.0
# In order, so that two nodes cannot deadlock.
_WRITE_VISITS = """
INSERT INTO last_visits (room_id, user_id)
SELECT * FROM unnest($1::text[], $2::text[]) AS place (room, person)
WHERE (SELECT NOT deleted FROM rooms WHERE id = room) ORDER BY room, person
ON CONFLICT (room_id, user_id) DO UPDATE SET at = excluded.at
"""
_UNBROKEN = f"serving.at > now() - make_interval(secs => {2.5 * VISIT_PRECISION})"
_KEEP_SERVING = f"""
INSERT INTO serving DEFAULT VALUES
ON CONFLICT (one) DO UPDATE SET at = now(), since = CASE WHEN {_UNBROKEN} THEN serving.since ELSE now() END
"""
SERVING_SINCE = f"(SELECT since FROM serving WHERE {_UNBROKEN})"
"""SQL for the end of the last break in which no node was serving. It is null during one."""
_COUNT_HOUR = "INSERT INTO uptime VALUES (date_trunc('hour', now(), 'UTC')) ON CONFLICT DO NOTHING"

IDLE = "greatest(at, created_at) < (SELECT hour FROM uptime ORDER BY hour DESC OFFSET $1::int * 24 LIMIT 1)"
"""SQL for a user or room joined to `last_seen`: the server has run for $1 days since it was last in use.

Nobody can visit a server that is off, or a backup, so that time does not count.
"""


async def count_uptime(database: Database) -> None:
    await database.fetch(_COUNT_HOUR)


async def forget_activity(connection: Connection, user_or_room: str) -> None:
    await connection.execute("DELETE FROM last_seen WHERE id = $1", user_or_room)


class Activity:
    def __init__(self) -> None:
        self._connected: dict[str, list[str]] = {}
        """For each user, the room of each of their sockets."""
        self._seen: set[str] = set()
        self._written: set[str] = set()
        """Only those of the last pass, or it would grow with everyone who comes in an hour."""
        self._written_since = 0.0
        self._visits: set[tuple[str, str]] = set()
        self._visits_written: set[tuple[str, str]] = set()
        self._visits_written_since = 0.0

    def note_visit(self, room: str, user: str) -> None:
        """A member's request. For those who are connected, their disconnecting is what gets recorded."""
        self.note(room, user)
        if room not in self.rooms_of(user):
            self._visits.add((room, user))

    def note(self, *ids: str) -> None:
        self._seen.update(ids)

    def count_connection(self, room: str, user: str, *, opened: bool) -> bool:
        """Returns whether it is the user's first in that room, or was their last."""
        self.note(room, user)
        rooms = self._connected.setdefault(user, [])
        if opened:
            rooms.append(room)
            return rooms.count(room) == 1
        rooms.remove(room)
        if not rooms:
            del self._connected[user]
        return room not in rooms

    def rooms_of(self, user: str) -> Sequence[str]:
        """One entry for each socket."""
        return self._connected.get(user, ())

    def places(self) -> set[tuple[str, str]]:
        """Each room and user that a socket joins."""
        return {(room, user) for user, rooms in self._connected.items() for room in rooms}

    def occupied_rooms(self) -> set[str]:
        return set().union(*self._connected.values())

    async def write(self, database: Database, now: float) -> None:
        if now - self._written_since >= _PRECISION:
            self._written, self._written_since = set(), now
            self._seen.update(self._connected, self.occupied_rooms())
        seen = set(self._seen)
        if fresh := seen - self._written:
            # In order, so that two nodes cannot deadlock.
            await database.fetch(_WRITE, sorted(fresh))
        self._written = seen
        self._seen -= seen
        await self.write_visits(database, now)

    async def write_visits(self, database: Database, now: float) -> None:
        if now - self._visits_written_since >= VISIT_PRECISION:
            await database.fetch(_KEEP_SERVING)
            self._visits_written, self._visits_written_since = set(), now
        if fresh := self._visits - self._visits_written:
            await database.fetch(_WRITE_VISITS, *zip(*fresh, strict=True))
            self._visits_written |= fresh
        self._visits -= self._visits_written
