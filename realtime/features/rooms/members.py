"""Commands about the people in a room. They work whether or not the person is connected."""

from dataclasses import replace
from typing import Annotated

import msgspec
from msgspec import UNSET, UnsetType

from consistency import Transaction
from realtime.access.domains import ACCESS, advance_access
from realtime.access.permissions import MEMBER, OWNER, Need, Permission, Role
from realtime.access.rights import Status
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, Id
from realtime.errors import Refusal
from realtime.features.rooms import member_rules as rules
from realtime.features.rooms.effects import audited_with_effects, recording
from realtime.features.rooms.invites import recheck_readers
from realtime.features.rooms.member_changes import dismiss_unbacked_bots, save_member
from realtime.features.rooms.removal import MESSAGES_PURGED, guard_ways_in, leave_room, remove
from realtime.features.rooms.room_rules import JoinContext, as_newcomer
from realtime.features.rooms.seats import find_seat
from realtime.features.rooms.store import find_join_context, load_join_context, load_target

_OTHER_OWNERS = """
SELECT user_id, banned OR deleted AS gone FROM members JOIN users ON users.id = user_id
WHERE room_id = $1 AND role = 'owner' AND status = 'member' AND user_id <> $2
"""


class OneUser(Fields, frozen=True):
    user: Id


class Removal(OneUser, frozen=True, omit_defaults=True):
    purge: bool = False
    guard: bool | UnsetType = UNSET


class _Kicked(Removal, frozen=True, omit_defaults=True):
    turned_down: bool = False


class Pardon(OneUser, frozen=True, omit_defaults=True):
    approve: bool = False


class SetRole(OneUser, frozen=True):
    role: Role


class SetOverrides(OneUser, frozen=True):
    grant: frozenset[Permission] = frozenset()
    revoke: frozenset[Permission] = frozenset()


class SetMuted(OneUser, frozen=True):
    muted: bool = True


class Timeout(OneUser, frozen=True):
    seconds: Annotated[float, msgspec.Meta(ge=1, le=28 * 24 * 3600)]


async def _require_active(context: Context, user: str) -> None:
    if await context.connection.fetchval("SELECT banned OR deleted FROM users WHERE id = $1", user):
        raise Refusal("member.inactive")


async def _load_below(context: Context, user: str) -> JoinContext:
    target = await load_target(context.connection, context.room, user)
    rules.require_above(context.actor, target.member)
    return target


async def make_owner(transaction: Transaction, heir: JoinContext) -> None:
    """The former owner becomes a moderator, or is kicked if they can no longer use the server."""
    await save_member(transaction, heir, rules.as_owner(heir.member))
    for user, gone in await transaction.connection.fetch(_OTHER_OWNERS, heir.room, heir.member.user):
        former = await load_join_context(transaction.connection, heir.room, user)
        demoted = replace(former.member, role=Role.MODERATOR)
        await save_member(transaction, former, rules.departed(demoted, Status.KICKED) if gone else demoted)


async def _remove(context: Context, target: JoinContext, status: Status, fields: Removal) -> None:
    if fields.purge:
        context.actor.require(Need.of(Permission.CHAT_MODERATE))
    await remove(context.transaction, target, status, None if fields.guard is UNSET else fields.guard)
    for listener in context.services.listeners(MESSAGES_PURGED) if fields.purge else ():
        await listener(context.transaction, context.room, target.member.user)


@command("member.kick", needs=Permission.MEMBERS_MANAGE)
async def kick(context: Context, fields: Removal) -> None:
    """Remove someone, or turn down someone who is waiting. They may ask again, and then wait for approval.

    `purge` deletes their messages, and needs `chat.moderate` too. Their invites are revoked, and the ways in
    that they know need approval, unless `guard` is false. Turning down someone who was removed with `guard`
    false guards only if it is given as true.
    """
    target = await _load_below(context, fields.user)
    details = _Kicked(fields.user, fields.purge, fields.guard, target.member.status is Status.WAITING)
    async with recording(context.transaction, context.room, context.actor.user, "member.kick", details):
        await _remove(context, target, Status.KICKED, fields)


@audited_with_effects
@command("member.ban", needs=Permission.MEMBERS_MANAGE)
async def ban(context: Context, fields: Removal) -> None:
    """Remove someone, who may not ask again. `purge` and `guard` are as for `member.kick`."""
    await _remove(context, await _load_below(context, fields.user), Status.BANNED, fields)


@command("member.unban", needs=Permission.MEMBERS_MANAGE, audited=True, admits=lambda fields: fields.user)
async def unban(context: Context, fields: Pardon) -> None:
    """Lift a ban or a kick, so that the person may join as anyone else does.

    With `approve`, they need no approval the next time, and are let in now if they have asked already.
    """
    target = await _load_below(context, fields.user)
    if fields.approve and target.member.status is Status.WAITING:
        await approve.handler(context, fields)
    else:
        pardoned = rules.pardoned(target.member, preapproved=fields.approve)
        await save_member(context.transaction, target, pardoned)


@command("member.approve", needs=Permission.MEMBERS_MANAGE, audited=True, admits=lambda fields: fields.user)
async def approve(context: Context, fields: OneUser) -> None:
    """Let in someone who is waiting."""
    # Not `load_target`: only the user who is named has been locked against a ban.
    target = await load_join_context(context.connection, context.room, fields.user)
    rules.require_above(context.actor, target.member)
    if target.member.status is Status.MEMBER:  # Another host was quicker.
        return
    if target.member.status is not Status.WAITING:
        raise Refusal("member.not_waiting")
    await find_seat(context.transaction, target)
    await _require_active(context, fields.user)
    admitted = rules.approved(target.member, target.settings.newcomer_role)
    admitted = as_newcomer(admitted, target.settings, context.transaction.now)
    await save_member(context.transaction, target, admitted)


@audited_with_effects
@command("member.role", needs=Permission.MEMBERS_MANAGE)
async def set_role(context: Context, fields: SetRole) -> None:
    """Give a member another role, below your own."""
    target = await load_target(context.connection, context.room, fields.user)
    changed = rules.with_role(context.actor, target.member, fields.role, target.settings.lists)
    await save_member(context.transaction, target, changed)


@audited_with_effects
@command("member.permissions", needs=Permission.MEMBERS_MANAGE)
async def set_overrides(context: Context, fields: SetOverrides) -> None:
    """Replace what a member is granted beyond their role and denied within it. Revoking wins.

    A timeout or a newcomer's wait shows as `chat.send` in `revoke`. If that stays, so does its end.
    """
    target = await load_target(context.connection, context.room, fields.user)
    changed = rules.with_overrides(
        context.actor, target.member, fields.grant, fields.revoke, target.settings.lists
    )
    await save_member(context.transaction, target, changed)


@audited_with_effects
@command("member.mute", needs=Permission.MEMBERS_MANAGE)
async def mute(context: Context, fields: SetMuted) -> None:
    """Revoke someone's `chat.send`, or stop revoking it. Their other overrides stay.

    Either replaces a timeout or a newcomer's wait.
    """
    target = await load_target(context.connection, context.room, fields.user)
    changed = rules.with_muting(context.actor, target.member, target.settings.lists, muted=fields.muted)
    await save_member(context.transaction, target, changed)


@audited_with_effects
@command("member.timeout", needs=Permission.MEMBERS_MANAGE)
async def time_out(context: Context, fields: Timeout) -> None:
    """Mute someone for some seconds. It replaces an earlier timeout, and cuts no newcomer's wait short.

    For someone whose mute only a host can end, the answer is `conflict`.
    """
    target = await load_target(context.connection, context.room, fields.user)
    until = round((context.transaction.now + fields.seconds) * 1000)
    await save_member(context.transaction, target, rules.with_timeout(context.actor, target.member, until))


@audited_with_effects
@command("room.transfer", needs=OWNER, admits=lambda fields: fields.user)
async def transfer(context: Context, fields: OneUser) -> None:
    """Make another member the owner. You become a moderator."""
    if fields.user == context.actor.user:
        raise Refusal("room.already_owner")
    heir = await load_join_context(context.connection, context.room, fields.user)
    rules.require_inside(heir.member)
    rules.require_not_bot(heir.member)
    await _require_active(context, fields.user)
    await make_owner(context.transaction, heir)


@command("member.leave", needs=MEMBER, heavy=True)
async def leave(context: Context, fields: Fields) -> None:
    """Leave the room, and free your seat."""
    if context.actor.role is Role.OWNER:
        raise Refusal("room.owner_cannot_leave")
    own = await load_join_context(context.connection, context.room, context.actor.user)
    await leave_room(context.transaction, own)


async def revalidate_members(transaction: Transaction, room: str, *user: str) -> None:
    """After another program changed members: count the seats again, and have the pumps check rights."""
    count = await transaction.connection.fetchval(
        "SELECT count(*) FROM members WHERE room_id = $1 AND status = 'member'", room
    )
    await transaction.store(ACCESS(room), member_count=count)
    await advance_access(transaction, room, user)
    await dismiss_unbacked_bots(transaction, room)


async def guard_after_change(transaction: Transaction, room: str, user: str) -> None:
    """A removal by another program guards the ways in, as one by a command does."""
    if target := await find_join_context(transaction.connection, room, user):
        await recheck_readers(transaction.connection, room, user)
        member = target.member
        if target.kept_out and not member.unguarded and member.status in (Status.KICKED, Status.BANNED):
            await guard_ways_in(transaction, target)
