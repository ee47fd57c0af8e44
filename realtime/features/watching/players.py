"""What a room's players have reported, summed up. Only members count, with the rights that they have now."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from asyncpg import Record

from consistency import Connection, Database, RowView, Transaction, Versioned
from realtime.access.domains import ROOM
from realtime.access.permissions import Permission, Role, effective
from realtime.features.watching.length import LengthReport
from realtime.features.watching.playback_rules import Departure, Playback, is_ready_check
from realtime.features.watching.store import PLAYBACK

Row = Record | dict[str, Any]

READINESS_TOPIC = "readiness"
LARGE = 200
"""Counting more players than this is not brief."""


def left_behind(player: str, room: str) -> str:
    """SQL: the room went on without this player, and waits for it no more until it has caught up.

    The column is as of the player's last report, so that ending a wait writes one row, and not a crowd's.
    Whoever was away missed nothing.
    """
    return f"""({player}.left_behind OR (
        {player}.present
        AND {player}.reported_at < coalesce((SELECT at FROM ended_waits WHERE room_id = {room}), 0)
        AND NOT ({player}.ready AND {player}.cue = (SELECT cue FROM ended_waits WHERE room_id = {room}))
    ))"""


# The SQL below is about one `room`, which is any of these.
STORED_ROOM = """(
    SELECT room_id AS id, cue, media_id AS media, at,
           coalesce(wait_kind = 'ready_check', false) AS checking,
           coalesce(wait_kind <> 'countdown', false) AS waiting
    FROM playback
) AS room"""
_GIVEN_ROOM = "(SELECT $1::text AS id, $2::bigint AS cue, $3::bool AS checking, $4::text AS media) AS room"
# These two are for subqueries of a query of `playback AS stored`.
_ROOM_NOW = """(
    SELECT stored.room_id AS id, stored.cue, stored.media_id AS media,
           coalesce(stored.wait_kind = 'ready_check', false) AS checking
) AS room"""
_ROOM_AFTER_SEEK = """(
    SELECT stored.room_id AS id, stored.cue + 1 AS cue, stored.media_id AS media, false AS checking
) AS room"""

RIGHTS_COLUMNS = "role, granted, revoked, (SELECT role_permissions::text FROM rooms WHERE id = $1) AS by_role"
# A full join is never a nested loop, which would be quadratic if it had been planned while rooms were small.
MEMBERS_PLAYERS = """(
    SELECT * FROM (
        SELECT cue, ready, confirmed, media_id, unable, duration, trouble, control, present, left_behind,
               reported_at, stopped_at, departed_at, closed_at, players.user_id, role, granted, revoked
        FROM (SELECT * FROM players WHERE room_id = $1) AS players
        FULL JOIN (SELECT * FROM members WHERE room_id = $1 AND status = 'member') AS members USING (user_id)
    ) AS joined WHERE coalesce(cue, -1) >= 0
) AS players"""
"""The players of the room $1, with a null `role` for those who are no longer members."""
LEFT_BEHIND = left_behind("players", "room.id")
IS_MEMBER = "(SELECT status FROM members WHERE room_id = room.id AND user_id = players.user_id) = 'member'"
# A stall at this very cue means that the room was paused since, perhaps for that player's sake, so it counts
# even after a missed deadline.
AWAITED = f"""
present AND CASE WHEN room.checking THEN NOT (players.cue = room.cue AND confirmed)
                 WHEN players.cue = room.cue AND trouble = 'buffering' THEN true
                 ELSE NOT (players.cue = room.cue AND ready) AND NOT {LEFT_BEHIND} END
"""
CLOSED = "coalesce(closed_at >= departed_at - 5, false)"
"""A page said that it was closing at about the time that the person's last socket closed."""

_ANY_PLAYER = "SELECT FROM players WHERE room_id = room.id"
_CHOOSING = "trouble = 'no_copy' AND media_id = room.media"
# These stop at the first player that they find. A CASE, so that only the awaited are looked up in `members`.
_ANY_AWAITED = f"EXISTS ({_ANY_PLAYER} AND CASE WHEN {AWAITED} THEN {IS_MEMBER} END)"
_ANY_CHOOSING = f"EXISTS ({_ANY_PLAYER} AND present AND {_CHOOSING})"
_PRECHECK = f"""
SELECT id, at, waiting, waiting AND {_ANY_AWAITED}, waiting AND {_ANY_CHOOSING},
       EXISTS ({_ANY_PLAYER} OFFSET {LARGE})
FROM {STORED_ROOM} WHERE id = ANY((SELECT $1::text[])::text[])
"""
_STILL_WAITING = f"""
SELECT EXISTS ({_ANY_PLAYER}) AS any_player, {_ANY_AWAITED} AND NOT {_ANY_CHOOSING} AS still_waiting FROM {{}}
"""

_CAN_PLAY = "players.cue = room.cue AND ready AND NOT unable"
# Grouped, so that a large room comes back as a few rows.
_COUNT = f"""
SELECT {RIGHTS_COLUMNS}, control, role IS NOT NULL AS member,
       count(*) AS people, count(*) FILTER (WHERE present) AS present,
       count(*) FILTER (WHERE {AWAITED}) AS awaited,
       count(*) FILTER (WHERE {_CHOOSING} AND {AWAITED}) AS choosing,
       count(*) FILTER (WHERE present AND NOT (unable AND media_id = room.media)) AS able,
       count(*) FILTER (WHERE present AND {_CAN_PLAY}) AS ready,
       count(*) FILTER (WHERE departed_at IS NOT NULL AND NOT {CLOSED} AND {_CAN_PLAY}) AS cut_off,
       max(coalesce(stopped_at, departed_at, 'infinity'))
           FILTER (WHERE present OR players.cue = room.cue) AS shown,
       max(departed_at) AS departed, max(departed_at) FILTER (WHERE {CLOSED}) AS closed,
       max(duration) FILTER (WHERE media_id = room.media) AS length
FROM {{}}, {MEMBERS_PLAYERS}
GROUP BY role, granted, revoked, control, CASE WHEN media_id = room.media THEN floor(duration) END
"""
_END_WAIT = """
INSERT INTO ended_waits (room_id, cue, at) VALUES ($1, $2, $3)
ON CONFLICT (room_id) DO UPDATE SET cue = $2, at = $3
"""
# It skips a locked row, since its player is reporting or leaving just now.
_STILL_CONNECTED = """
UPDATE players SET present = true, departed_at = NULL, closed_at = NULL WHERE room_id = $1 AND user_id IN (
    SELECT user_id FROM players WHERE room_id = $1 AND departed_at IS NOT NULL
    AND user_id IN (SELECT user_id FROM presence WHERE room_id = $1) FOR UPDATE SKIP LOCKED
) RETURNING trouble
"""


class Precheck(NamedTuple):
    """What can be read of a room without its lock, and without counting its players."""

    room: str
    at: int
    in_wait: bool
    any_awaited: bool
    any_choosing: bool
    large: bool

    @property
    def still_waiting(self) -> bool:
        return self.any_awaited and not self.any_choosing

    @property
    def wait_is_over(self) -> bool:
        return self.in_wait and not self.any_awaited


@dataclass(slots=True)
class Players:
    rows: int = 0
    """How many were read, whether they count or not."""
    present: int = 0
    awaited: int = 0
    choosing: int = 0
    """Of the awaited, those who have yet to choose their copy of a local file."""
    able: int = 0
    """Of the present, those who have not failed to play the item."""
    ready: int = 0
    cut_off: int = 0
    """Those who could play when their link dropped, and may still be playing."""
    shown_until: float = 0.0
    """When the last of them stopped showing the item, in Unix milliseconds."""
    departure: Departure | None = None
    """The last viewer's, if no player is present."""
    lengths: list[LengthReport] = field(default_factory=list)

    @property
    def all_unable(self) -> bool:
        return self.present > 0 and not self.able and not self.cut_off


def permissions_of(row: Row) -> frozenset[Permission]:
    """For a row with `RIGHTS_COLUMNS`."""
    return effective(Role(row["role"]), orjson.loads(row["by_role"]), row["granted"], row["revoked"])


def _given(room: str, state: Playback) -> tuple[object, ...]:
    return room, state.cue, is_ready_check(state), state.media


async def precheck_rooms(database: Database, rooms: Sequence[str]) -> list[Precheck]:
    """In the order given."""
    found = {row["id"]: Precheck(*row) for row in await database.fetch(_PRECHECK, rooms)}
    return [found[room] for room in rooms if room in found]


async def count_for_wait(transaction: Transaction, room: str, old: Playback, new: Playback) -> Players:
    """For a wait that has time left. One awaited player keeps it going, so the others are not counted."""
    if (new.cue, new.media, is_ready_check(new)) == (old.cue + 1, old.media, False):
        any_player, still_waiting = (await transaction.read(SEEK_VIEW(room))).value
    else:
        query = _STILL_WAITING.format(_GIVEN_ROOM)
        [(any_player, still_waiting)] = await transaction.connection.fetch(query, *_given(room, new))
    if still_waiting:
        return Players(present=1, awaited=1, able=1)
    return await count_players(transaction.connection, room, new) if any_player else Players()


async def count_players(connection: Connection, room: str, state: Playback) -> Players:
    return _sum(await connection.fetch(_COUNT.format(_GIVEN_ROOM), *_given(room, state)), state.played_at)


def _sum(groups: Sequence[Row], played_at: int) -> Players:
    """In JSON, an infinite number is a string."""
    players, departures = Players(), []
    for row in groups:
        players.rows += row["people"]
        if row["departed"] is not None:
            for_good = row["closed"] == row["departed"] or not row["member"]
            departures.append(Departure(round(row["departed"] * 1000), for_good))
        players.shown_until = max(players.shown_until, float(row["shown"] or 0) * 1000)
        if not row["member"]:
            continue
        for count in ("present", "awaited", "choosing", "able", "ready", "cut_off"):
            setattr(players, count, getattr(players, count) + row[count])
        # A length still counts after its reporter has left, or whoever stays longest could decide alone.
        if people := row["able"] if row["length"] is None else row["people"]:
            control = row["control"] and Permission.PLAYBACK_CONTROL in permissions_of(row)
            length = row["length"] and float(row["length"])
            players.lengths.append(LengthReport(length, people, Role(row["role"]), control))
    # Whoever played the room after the viewers had gone meant it to play without them.
    if not players.present and departures and max(departures).at >= played_at:
        players.departure = max(departures)
    return players


def _players_from_row(row: dict[str, Any] | None) -> Versioned[Players]:
    return Versioned(_sum(row["groups"] or (), row["played_at"]) if row else Players(), (0,))


def _still_waiting_from_row(row: dict[str, Any] | None) -> Versioned[tuple[bool, bool]]:
    return Versioned((row["any_player"], row["still_waiting"]) if row else (False, False), (0,))


# These are only for a write to prefetch. No cache may hold them, since a report changes no version. One that
# comes after the prefetch asks for a review of its own.
PLAYERS_VIEW = RowView(
    "players",
    Players,
    sources=[PLAYBACK],
    query=f"""
        SELECT played_at, (SELECT json_agg(groups) FROM ({_COUNT.format(_ROOM_NOW)}) AS groups) AS groups
        FROM playback AS stored WHERE room_id = $1
    """,
    build=_players_from_row,
)
SEEK_VIEW = RowView(
    "players after a seek",
    tuple[bool, bool],
    sources=[PLAYBACK],
    query=f"""
        SELECT found.* FROM playback AS stored, LATERAL ({_STILL_WAITING.format(_ROOM_AFTER_SEEK)}) AS found
        WHERE room_id = $1
    """,
    build=_still_waiting_from_row,
)


async def leave_behind(transaction: Transaction, room: str, cue: int) -> None:
    """Later waits ignore the players that missed this cue, until they have caught up."""
    await transaction.defer(_END_WAIT, room, cue, transaction.now)


async def recall_connected(transaction: Transaction, room: str) -> None:
    """A node reports a departure without knowing of the person's pages on other nodes."""
    if any(trouble for [trouble] in await transaction.connection.fetch(_STILL_CONNECTED, room)):
        transaction.append(ROOM(room), READINESS_TOPIC)
