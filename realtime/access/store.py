"""The facts that `rights.py` judges: through fences for reads, from PostgreSQL for commands and pushes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from asyncpg import Record

from consistency import Connection, Database, RowView, Transaction, Versioned
from realtime.access.domains import MEMBERSHIP, PERMISSION, SETTINGS, USER_SECURITY
from realtime.access.mutes import Mute, stored_mute
from realtime.access.permissions import Need, Role, RolePermissions, Who, effective, known
from realtime.access.rights import ChatLimits, Login, Membership, Rights, Status, admit, authenticate
from realtime.access.tokens import Token


def _stored_name(room: str, user: str) -> str:
    # The aliases hide the table's own column names, which the arguments may use for the outer query's.
    named = "room_names AS named (held_in, holder, shown)"
    return f"(SELECT shown FROM {named} WHERE held_in = {room} AND holder = {user})"


def name_sql(room: str, user: str) -> str:
    """SQL for a person's name in a room. Whoever has none there, such as a deleted user, has their own."""
    own = f"(SELECT shown FROM (SELECT id, name FROM users) AS named (holder, shown) WHERE holder = {user})"
    return f"coalesce({_stored_name(room, user)}, {own})"


# A player's key expires no later than the login that made it, even if that was shortened afterwards.
_LOGINS = """
SELECT users.id AS user_id, users.version AS user_version, users.name, logins.id AS login, only_room,
       only_rights, username, admin, library, only_membership, sso,
       extract(epoch FROM CASE WHEN parent IS NULL THEN expires_at ELSE least(
           expires_at, (SELECT maker.expires_at FROM logins AS maker WHERE maker.id = logins.parent)
       ) END)::float8 AS expires_at
FROM users LEFT JOIN logins ON logins.user_id = users.id AND NOT banned AND NOT deleted {which}
WHERE users.id = {user}
"""
_LOGIN = _LOGINS.format(user="$1", which="AND logins.id = $2")
_MEMBER_COLUMNS = (
    "status, role, granted, revoked, mute_reason, muted_until, permission_version, membership_version"
)
_ROOM_COLUMNS = (
    "rooms.version AS settings_version, rooms.deleted, role_permissions::text, slow_mode, chat_filter"
)
_MEMBERSHIP = f"""
SELECT {_ROOM_COLUMNS}, {_MEMBER_COLUMNS},
       CASE WHEN status = 'member' THEN {_stored_name("room_id", "user_id")} END AS name_in_room
FROM rooms LEFT JOIN members ON room_id = rooms.id AND user_id = {{user}} WHERE rooms.id = {{room}}
"""
# OFFSET keeps each a lookup by key, and the subqueries let one plan serve arrays of any length.
_ACTORS = f"""
SELECT login.*, membership.*
FROM unnest((SELECT $1::text[]), (SELECT $2::text[]), (SELECT $3::text[]))
     WITH ORDINALITY AS asked (person, token, room, place)
LEFT JOIN LATERAL ({_LOGINS.format(user="person", which="AND logins.id = token")} OFFSET 0) AS login ON true
LEFT JOIN LATERAL ({_MEMBERSHIP.format(user="person", room="room")} OFFSET 0) AS membership ON true
ORDER BY place
"""
_AUDIENCE = f"""
SELECT room_access.version AS access_version, {_ROOM_COLUMNS}, {_MEMBER_COLUMNS}, login.*,
       {_stored_name("$1", "member")} AS name_in_room
FROM rooms JOIN room_access ON room_id = rooms.id
LEFT JOIN (
    SELECT user_id AS member, {_MEMBER_COLUMNS} FROM members
    WHERE room_id = $1 AND access_stamp > $2 AND access_stamp > 0
    UNION SELECT user_id, {_MEMBER_COLUMNS} FROM members
    WHERE room_id = $1 AND user_id = ANY((SELECT $3::text[])::text[])
) AS concerned ON true
LEFT JOIN LATERAL ({_LOGINS.format(user="member", which="")} OFFSET 0) AS login ON true
WHERE rooms.id = $1
"""
_KEYS = """
SELECT id, user_id, base_url FROM logins WHERE id = ANY((SELECT $1::text[])::text[]) AND parent IS NOT NULL
"""
_Row = Record | dict[str, Any]


@dataclass(frozen=True, slots=True)
class RoomFacts:
    version: int = 0
    exists: bool = False
    role_permissions: RolePermissions | None = None
    chat_limits: ChatLimits | None = None


@dataclass(frozen=True, slots=True)
class MemberFacts:
    versions: tuple[int, int] = (0, 0)
    status: Status = Status.NONE
    role: Role = Role.VIEWER
    granted: tuple[str, ...] = ()
    revoked: tuple[str, ...] = ()
    mute: Mute | None = None
    name: str | None = None

    def membership(self, room: RoomFacts) -> Versioned[Membership]:
        permissions = effective(self.role, room.role_permissions or {}, self.granted, self.revoked)
        membership = Membership(
            room.exists,
            self.status,
            self.role,
            permissions,
            self.versions[1],
            self.mute,
            room.chat_limits,
            self.name,
        )
        return Versioned(membership, (*self.versions, room.version))


@dataclass(frozen=True, slots=True)
class AudienceChanges:
    """One snapshot of a room's Access version and of the people it was asked about."""

    version: int
    room: RoomFacts
    members: dict[str, MemberFacts]
    logins: dict[str, Login]


def _login(row: _Row | None) -> Login | None:
    if row is None or row["login"] is None:
        return None
    only, expiry = row["only_rights"], row["expires_at"]
    return Login(
        row["user_id"],
        row["name"],
        row["only_room"],
        None if only is None else known(only),
        None if expiry is None else float(expiry),  # JSON has "Infinity" only as text.
        row["username"],
        row["admin"],
        row["library"],
        row["only_membership"],
        row["sso"],
    )


def _room(row: _Row | None) -> RoomFacts:
    if row is None or row["settings_version"] is None:
        return RoomFacts()
    slow_mode, filter_id = row["slow_mode"], row["chat_filter"]
    limits = ChatLimits(slow_mode, filter_id) if slow_mode or filter_id else None
    return RoomFacts(
        row["settings_version"], not row["deleted"], orjson.loads(row["role_permissions"]), limits
    )


def _member(row: _Row | None) -> MemberFacts:
    if row is None or row["status"] is None:
        return MemberFacts()
    return MemberFacts(
        (row["permission_version"], row["membership_version"]),
        Status(row["status"]),
        Role(row["role"]),
        tuple(row["granted"]),
        tuple(row["revoked"]),
        stored_mute(row["revoked"], row["mute_reason"], row["muted_until"]),
        row["name_in_room"],
    )


def _login_of(row: _Row | None) -> Versioned[Login | None]:
    return Versioned(_login(row), (row["user_version"] if row else 0,))


def _membership_of(row: _Row | None) -> Versioned[Membership]:
    return _member(row).membership(_room(row))


async def load_actors(
    database: Connection | Database, asked: Sequence[tuple[Token, str]]
) -> list[tuple[Login | None, Membership]]:
    """Both views for each token and room, in one statement, past the caches."""
    keys = [(token.user, token.login, room) for token, room in asked]
    rows = await database.fetch(_ACTORS, *zip(*keys, strict=True))
    return [(_login(row), _membership_of(row).value) for row in rows]


async def find_keys(database: Database, logins: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The user and the base URL of each that is a player's key."""
    return {login: (user, base_url) for login, user, base_url in await database.fetch(_KEYS, logins)}


async def load_audience(
    database: Connection | Database, room: str, since: int | None, users: Collection[str]
) -> AudienceChanges:
    """The named users, and everyone whom an advance of Access after `since` concerned."""
    rows = await database.fetch(_AUDIENCE, room, 2**62 if since is None else since, users)
    return AudienceChanges(
        rows[0]["access_version"] if rows else 0,
        _room(rows[0] if rows else None),
        {row["user_id"]: _member(row) for row in rows if row["user_id"]},
        {row["login"]: login for row in rows if (login := _login(row))},
    )


LOGIN_VIEW: RowView[Login | None] = RowView(
    "login", Login | None, sources=[USER_SECURITY], query=_LOGIN, build=_login_of, format=5
)
MEMBERSHIP_VIEW = RowView(
    "membership",
    Membership,
    sources=[PERMISSION, MEMBERSHIP, SETTINGS],
    query=_MEMBERSHIP.format(room="$1", user="$2"),
    build=_membership_of,
    format=4,
)


async def login_under_lock(transaction: Transaction, token: Token, who: Who = Who.SIGNED_IN) -> Login:
    """From PostgreSQL, under the user's lock. A cached read never authorizes a write."""
    found = await transaction.read(LOGIN_VIEW(token.user, token.login))
    return authenticate(found.value, transaction.now, who)


async def rights_under_lock(transaction: Transaction, login: Login, room: str, need: Need) -> Rights:
    """The same, under the room's lock."""
    rights = admit(login, (await transaction.read(MEMBERSHIP_VIEW(room, login.user))).value, room)
    rights.require(need)
    return rights
