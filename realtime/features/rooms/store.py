"""Loads a room's settings and members, and saves its settings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import orjson
from asyncpg import Record
from msgspec import UNSET

from consistency import Connection, Database, Rate, Transaction, Versioned, View
from realtime.access.domains import ACCESS, ROOM, SETTINGS, advance_access
from realtime.access.mutes import FOR_GOOD, stored_mute
from realtime.access.passwords import hash_password_under_lock
from realtime.access.permissions import Permission, Role, known
from realtime.access.rights import Status, no_such_room
from realtime.features.rooms.member_rules import Member, Outcome
from realtime.features.rooms.room_rules import (
    Invite,
    JoinContext,
    Settings,
    SettingsChange,
    changed,
    every_list,
    lists_to_store,
)

SETTINGS_CHANGES = Rate("changes of settings", burst=60, every=1)

JoinKey = tuple[str, str, str | None]
"""A room, a user, and the code of an invite."""

KEPT_OUT = "(needs_approval AND status <> 'member' AND maker IS NULL)"
"""SQL for a row of `members`: a person who was removed, and whom no host has let back in or forgiven."""

# OFFSET keeps each a lookup by key, and the subqueries let one plan serve arrays of any length.
_JOIN_CONTEXTS = f"""
SELECT found.* FROM unnest((SELECT $1::text[]), (SELECT $2::text[]), (SELECT $3::text[]))
     WITH ORDINALITY AS asked (room, person, given, place)
LEFT JOIN LATERAL (
    SELECT rooms.*, room_access.version AS access_version, member_count, {KEPT_OUT} IS TRUE AS kept_out,
           status, role, granted, members.revoked, needs_approval, invite_id, outcome, preapproved,
           mute_reason, muted_until, unguarded,
           permission_version, membership_version, maker, invites.id AS offered, uses, used,
           extract(epoch FROM expires_at)::float8 AS expires_at, invites.approval AS invite_approval,
           invites.revoked AS invite_revoked, label, (SELECT name FROM users WHERE id = person) AS own_name,
           CASE WHEN invites.id IS NOT NULL AND status IS DISTINCT FROM 'member' THEN (
               SELECT named.name FROM room_names AS named
               WHERE named.room_id = room AND named.user_id = invites.created_by AND (
                   SELECT status FROM members WHERE room_id = room AND user_id = invites.created_by
               ) = 'member'
           ) END AS invite_maker
    FROM rooms JOIN room_access ON room_access.room_id = rooms.id
    LEFT JOIN members ON members.room_id = rooms.id AND user_id = person
    LEFT JOIN invites ON invites.room_id = rooms.id AND code = given
    WHERE rooms.id = room AND NOT deleted OFFSET 0
) AS found ON true
ORDER BY place
"""
_MERGED_INTO = """
SELECT user_id FROM users JOIN members ON user_id = merged_into AND room_id = $1 WHERE users.id = $2
"""


@lru_cache(maxsize=256)
def _every_list(stored: str) -> dict[Role, list[Permission]]:
    return every_list(orjson.loads(stored))


def _settings(row: Record) -> Settings:
    return Settings(
        name=row["name"],
        join_policy=row["join_policy"],
        approval=row["approval"],
        listed=row["listed"],
        max_members=row["max_members"],
        newcomer_role=Role(row["newcomer_role"]),
        role_permissions=_every_list(row["role_permissions"]),
        has_password=row["password_hash"] is not None,
        poll=row["poll"],
        starts_at=row["starts_at"],
        attendance=row["attendance"],
        slow_mode=row["slow_mode"],
        notice=row["notice"],
        newcomer_wait=row["newcomer_wait"],
        newcomer_approval=row["newcomer_approval"],
    )


def member_from_row(row: Record, user: str) -> Member:
    if row["status"] is None:
        return Member(user)
    return Member(
        user,
        Status(row["status"]),
        Role(row["role"]),
        known(row["granted"]),
        known(row["revoked"]),
        row["needs_approval"],
        row["invite_id"],
        row["permission_version"],
        row["membership_version"],
        row["maker"],
        row["outcome"] and Outcome(row["outcome"]),
        row["preapproved"],
        muted_as=stored_mute(row["revoked"], row["mute_reason"], row["muted_until"]) or FOR_GOOD,
        unguarded=row["unguarded"],
    )


def _invite(row: Record) -> Invite | None:
    if row["offered"] is None:
        return None
    return Invite(
        row["offered"],
        row["uses"],
        # Whoever came by it keeps their use, so that a personal invite lets its person return.
        row["used"] - (row["offered"] == row["invite_id"]),
        row["expires_at"],
        row["invite_approval"],
        row["invite_revoked"],
        row["label"],
        row["invite_maker"],
    )


async def _load_settings(connection: Connection, room: str) -> Versioned[Settings | None]:
    row = await connection.fetchrow("SELECT * FROM rooms WHERE id = $1", room)
    return Versioned(_settings(row) if row and not row["deleted"] else None, (row["version"] if row else 0,))


SETTINGS_VIEW: View[Settings | None] = View(
    "settings", Settings | None, sources=[SETTINGS], load=_load_settings, format=2
)


def _join_context(row: Record, user: str) -> JoinContext | None:
    if row["id"] is None:
        return None
    columns = ("kept_out", "password_hash", "member_count", "version", "access_version", "own_name")
    rest = (row[name] for name in columns)
    return JoinContext(row["id"], _settings(row), member_from_row(row, user), _invite(row), *rest)


async def find_join_contexts(
    source: Connection | Database, asked: Sequence[JoinKey]
) -> list[JoinContext | None]:
    """None where the room does not exist, or was deleted."""
    rows = await source.fetch(_JOIN_CONTEXTS, *zip(*asked, strict=True))
    return [_join_context(row, user) for row, (_, user, _) in zip(rows, asked, strict=True)]


async def find_join_context(source: Connection | Database, room: str, user: str) -> JoinContext | None:
    [context] = await find_join_contexts(source, [(room, user, None)])
    return context


async def load_members(connection: Connection, room: str, users: Sequence[str]) -> list[JoinContext]:
    found = await find_join_contexts(connection, [(room, user, None) for user in users]) if users else []
    return [context for context in found if context]


async def load_join_context(source: Connection | Database, room: str, user: str) -> JoinContext:
    if context := await find_join_context(source, room, user):
        return context
    raise no_such_room()


async def load_target(source: Connection | Database, room: str, user: str) -> JoinContext:
    """For the person whom a host names. A guest's id, as on an old message, means the account they became."""
    return await load_join_context(source, room, await source.fetchval(_MERGED_INTO, room, user) or user)


async def save_room(transaction: Transaction, room: str, **columns: object) -> None:
    await transaction.store(SETTINGS(room), **columns)
    transaction.append(ROOM(room), "settings")
    # The settings are a source of everyone's rights.
    await advance_access(transaction, room)


async def save_settings(
    transaction: Transaction, context: JoinContext, change: SettingsChange
) -> JoinContext:
    """`context` must have the room's current settings. Returns it with the new ones."""
    room, columns, settings = context.room, change.plain_columns, changed(context.settings, change)
    if change.role_permissions is not UNSET:
        columns["role_permissions"] = orjson.dumps(lists_to_store(context.settings, change)).decode()
    if change.password is not UNSET:
        columns["password_hash"] = change.password and await hash_password_under_lock(change.password)
    await transaction.reserve(
        {SETTINGS(room): context.settings_version, ACCESS(room): context.access_version}
    )
    await save_room(transaction, room, **columns)
    transaction.fill(SETTINGS_VIEW(room), settings)
    return replace(context, settings=settings)
