"""Stores a change to a member, with what follows from it: seats, names, bots, and the end of a timed mute."""

from collections.abc import Sequence
from datetime import UTC, datetime

import orjson

from consistency import Transaction
from realtime.access.domains import ACCESS, MEMBERSHIP, PERMISSION, advance_access
from realtime.access.mutes import FOR_GOOD, MuteReason
from realtime.access.permissions import Role, known
from realtime.access.rights import Membership, Status
from realtime.access.store import MEMBERSHIP_VIEW
from realtime.engine.services import Services
from realtime.engine.timers import timer
from realtime.features.rooms.invites import note_member_change, revoke_invites_by
from realtime.features.rooms.member_rules import Member, departed, may_keep_bot, with_mute
from realtime.features.rooms.naming import give_names
from realtime.features.rooms.room_rules import (
    JoinContext,
)
from realtime.features.rooms.store import find_join_context, load_members, member_from_row

_COUNT_SEATS = "UPDATE room_access SET member_count = member_count + $2 WHERE room_id = $1"
_BOTS = """
SELECT bot.user_id AS bot, bot.role AS bot_role, only_rights, role_permissions, maker.*
FROM members AS bot JOIN rooms ON rooms.id = bot.room_id AND NOT rooms.deleted
JOIN logins ON logins.user_id = bot.user_id
JOIN members AS maker ON maker.room_id = bot.room_id AND maker.user_id = bot.maker
WHERE bot.room_id = $1 AND bot.maker IS NOT NULL AND bot.status = 'member'
"""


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
        maker, lists = member_from_row(row, row["user_id"]), orjson.loads(row["role_permissions"])
        if not may_keep_bot(maker, Role(row["bot_role"]), known(row["only_rights"] or ()), lists):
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

    It dismisses no bots, so use `save_member` for a member who may lose a right that their bots need.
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
    columns = _membership_columns(new) | {"since": datetime.fromtimestamp(transaction.now, UTC)}
    version = old.membership_version
    if old.status is Status.NONE:
        version = 1
        await transaction.insert(
            membership, permission, maker=new.maker, **columns, **_permission_columns(new)
        )
    else:
        if moved:
            await transaction.reserve({membership: old.membership_version})
            version = await transaction.store(membership, **columns)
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
