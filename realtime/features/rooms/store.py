"""Loads and saves a room's settings and its members."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

import orjson
from asyncpg import Record
from msgspec import UNSET

from consistency import Connection, Database, Rate, Transaction, Versioned, View
from realtime.access.domains import ACCESS, MEMBERSHIP, PERMISSION, ROOM, SETTINGS, advance_access
from realtime.access.mutes import FOR_GOOD, MuteReason, stored_mute
from realtime.access.passwords import hash_password_under_lock
from realtime.access.permissions import Permission, Role, known
from realtime.access.rights import Membership, Status, no_such_room
from realtime.access.store import MEMBERSHIP_VIEW
from realtime.engine.services import Services
from realtime.engine.timers import timer
from realtime.features.rooms.invites import note_member_change, revoke_invites_by
from realtime.features.rooms.member_rules import Member, Outcome, departed, may_keep_bot, with_mute
from realtime.features.rooms.naming import give_names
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
_COUNT_SEATS = "UPDATE room_access SET member_count = member_count + $2 WHERE room_id = $1"
_MERGED_INTO = """
SELECT user_id FROM users JOIN members ON user_id = merged_into AND room_id = $1 WHERE users.id = $2
"""
_BOTS = """
SELECT bot.user_id AS bot, bot.role AS bot_role, only_permissions, role_permissions, maker.*
FROM members AS bot JOIN rooms ON rooms.id = bot.room_id AND NOT rooms.deleted
JOIN logins ON logins.user_id = bot.user_id
JOIN members AS maker ON maker.room_id = bot.room_id AND maker.user_id = bot.maker
WHERE bot.room_id = $1 AND bot.maker IS NOT NULL AND bot.status = 'member'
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


def _member(row: Record, user: str) -> Member:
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
    return JoinContext(row["id"], _settings(row), _member(row, user), _invite(row), *rest)


async def find_join_contexts(
    source: Connection | Database, asked: Sequence[JoinKey]
) -> list[JoinContext | None]:
    """None where the room does not exist, or was deleted."""
    rows = await source.fetch(_JOIN_CONTEXTS, *zip(*asked, strict=True))
    return [_join_context(row, user) for row, (_, user, _) in zip(rows, asked, strict=True)]


async def find_join_context(
    source: Connection | Database, room: str, user: str, code: str | None = None
) -> JoinContext | None:
    [context] = await find_join_contexts(source, [(room, user, code)])
    return context


async def load_members(connection: Connection, room: str, users: Sequence[str]) -> list[JoinContext]:
    found = await find_join_contexts(connection, [(room, user, None) for user in users]) if users else []
    return [context for context in found if context]


async def load_join_context(
    source: Connection | Database, room: str, user: str, code: str | None = None
) -> JoinContext:
    if context := await find_join_context(source, room, user, code):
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


async def save_member(transaction: Transaction, context: JoinContext, new: Member) -> None:
    """Replace the context's member. A person's bots and a bot's invites end with the rights they rest on."""
    old = context.member
    await write_members(transaction, [(context, new)])
    if old.status is not Status.MEMBER or old == new:
        return
    if old.maker is None:
        await dismiss_unbacked_bots(transaction, context.room)
    elif new.status is not Status.MEMBER:
        await revoke_invites_by(transaction, context.room, old.user)


async def dismiss_bot(transaction: Transaction, room: str, bot: str) -> None:
    """Nothing lets a bot back in, so its token is useless from this commit on."""
    context = await find_join_context(transaction.connection, room, bot)
    if context and context.member.status is Status.MEMBER:
        await save_member(transaction, context, departed(context.member, Status.KICKED))


async def dismiss_unbacked_bots(transaction: Transaction, room: str) -> None:
    """Those whose maker could not make them again."""
    for row in await transaction.connection.fetch(_BOTS, room):
        maker, lists = _member(row, row["user_id"]), orjson.loads(row["role_permissions"])
        if not may_keep_bot(maker, Role(row["bot_role"]), known(row["only_permissions"] or ()), lists):
            await dismiss_bot(transaction, room, row["bot"])


def _membership_columns(member: Member) -> dict[str, object]:
    return {
        "status": member.status,
        "needs_approval": member.needs_approval,
        "invite_id": member.invite,
        "outcome": member.outcome,
        "preapproved": member.preapproved,
        "unguarded": member.unguarded and member.needs_approval,
    }


def _permission_columns(member: Member) -> dict[str, object]:
    mute = member.mute or FOR_GOOD
    return {
        "role": member.role,
        "granted": sorted(member.granted),
        "revoked": sorted(member.revoked),
        "mute_reason": None if mute.reason is MuteReason.MUTED else mute.reason,
        "muted_until": mute.until,
    }


def _muted_until(member: Member) -> int | None:
    return member.mute.until if member.mute else None


@timer("mute")
async def end_mutes(services: Services, transaction: Transaction, room: str, users: list[str]) -> None:
    found = await load_members(transaction.connection, room, users)
    due = [(context, with_mute(context.member, None)) for context in found if _muted_until(context.member)]
    await write_members(transaction, due, fill=False)


async def _set_timers(transaction: Transaction, written: Sequence[tuple[JoinContext, Member]]) -> None:
    """After all the members' rows, since only like statements in a row share a round trip."""
    for context, new in written:
        until = _muted_until(new)
        if until == _muted_until(context.member):
            continue
        if until is None:
            await end_mutes.cancel(transaction, context.room, new.user)
        else:
            await end_mutes.set(transaction, context.room, until / 1000, new.user)


async def write_members(
    transaction: Transaction, changes: Sequence[tuple[JoinContext, Member]], *, fill: bool = True
) -> None:
    """Replace members of one room, advancing only their own fences and the room's Access.

    Alone, it is only for people who were not inside, or who lose nothing that a bot rests on.
    To `fill` the caches takes a round trip for each member whose view the write did not name in `reads`.
    """
    coming = {
        (context.room, new.user): context.own_name
        for context, new in changes
        if new.status in (Status.MEMBER, Status.WAITING) and new.status is not context.member.status
    }
    names, _ = await give_names(transaction, coming)
    written = [
        (context, new)
        for context, new in changes
        if await _write_member(transaction, context, new, names.get((context.room, new.user)), fill)
    ]
    if not written:
        return
    await _set_timers(transaction, written)
    room, access_version = written[0][0].room, written[0][0].access_version
    seats = sum((new.status is Status.MEMBER) - (old.member.status is Status.MEMBER) for old, new in written)
    if seats:
        await transaction.defer(_COUNT_SEATS, room, seats)
    await transaction.reserve({ACCESS(room): access_version})
    await advance_access(transaction, room, [new.user for _, new in written])


async def _write_member(
    transaction: Transaction, context: JoinContext, new: Member, name: str | None, fill: bool
) -> bool:
    """Write what differs. Returns whether anything did. `name` is that of someone who is coming in."""
    room, old, lists = context.room, context.member, context.settings.lists
    membership, permission = MEMBERSHIP(room, new.user), PERMISSION(room, new.user)
    moved = _membership_columns(old) != _membership_columns(new)
    regranted = _permission_columns(old) != _permission_columns(new)
    if not (moved or regranted):
        return False
    cached = MEMBERSHIP_VIEW(room, new.user)
    # Filling it needs the versions of the sources that do not change.
    before = (await transaction.read(cached)).value if fill else None
    standing = _membership_columns(new) | {"since": datetime.fromtimestamp(transaction.now, UTC)}
    version = old.membership_version
    if old.status is Status.NONE:
        version = 1
        await transaction.insert(
            membership, permission, maker=new.maker, **standing, **_permission_columns(new)
        )
    else:
        if moved:
            await transaction.reserve({membership: old.membership_version})
            version = await transaction.store(membership, **standing)
        if regranted:
            await transaction.reserve({permission: old.permission_version})
            await transaction.store(permission, **_permission_columns(new))
    await note_member_change(transaction.connection, room, old, new, lists)
    if before:
        name, limits = (name or before.name) if new.status is Status.MEMBER else None, before.chat_limits
        transaction.fill(
            cached,
            Membership(True, new.status, new.role, new.permissions(lists), version, new.mute, limits, name),
        )
    return True
