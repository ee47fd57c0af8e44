"""Taking people out of rooms: by a kick or ban, or because the user was deleted, banned or merged.

A private window makes a removed person a new guest, so every way in that they could know must then need
approval, unless the host says not to. Each function needs the exclusive locks of the users and rooms that
it is given.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace

from consistency import Transaction
from realtime.access import audit
from realtime.access.domains import MAX_ROOMS_PER_USER, recent_rooms_of, rooms_of
from realtime.access.permissions import Role
from realtime.access.rights import Status
from realtime.engine.decoding import Fields
from realtime.engine.services import Hook
from realtime.errors import Refusal
from realtime.features.accounts.store import change_user
from realtime.features.rooms.effects import recording
from realtime.features.rooms.invites import guard_invites_known_to, pass_on_known_invites, revoke_invites_by
from realtime.features.rooms.member_changes import dismiss_bot, save_member
from realtime.features.rooms.member_rules import after_leaving, departed, merged, removed
from realtime.features.rooms.naming import forget_names, pass_on_former_names, pass_on_name
from realtime.features.rooms.room_rules import JoinContext, SettingsChange, without_outdated_mute
from realtime.features.rooms.store import find_join_context, load_join_context, save_room, save_settings

MESSAGES_PURGED = Hook[Callable[[Transaction, str, str], Awaitable[None]]]()
"""With the room and the user whose messages are to be deleted."""

_PASS_ON_INVITES = "UPDATE invites SET created_by = $3 WHERE room_id = $1 AND created_by = $2"
_PASS_ON_BOTS = "UPDATE members SET maker = $3 WHERE room_id = $1 AND maker = $2"
_HAS_OTHER_PEOPLE = """
SELECT count(*) > 0 FROM members WHERE room_id = $1 AND user_id <> $2 AND status = 'member' AND maker IS NULL
"""


async def guard_ways_in(transaction: Transaction, context: JoinContext) -> None:
    await revoke_invites_by(transaction, context.room, context.member.user)
    await guard_invites_known_to(transaction, context.room, context.member.user)
    if context.settings.join_policy == "open" and not context.settings.approval:
        await save_settings(transaction, context, SettingsChange(approval=True))


async def bots_of(transaction: Transaction, room: str, maker: str) -> list[str]:
    query = "SELECT user_id FROM members WHERE room_id = $1 AND maker = $2 AND status = 'member'"
    return [row["user_id"] for row in await transaction.connection.fetch(query, room, maker)]


async def remove(
    transaction: Transaction, context: JoinContext, status: Status, guard: bool | None = None
) -> None:
    """Kick or ban the context's member. An owner stays, and loses only their bots and ways in."""
    member = context.member
    if guard is None:  # Turning down someone who asks again must not undo the choice made when they went.
        guard = not (member.unguarded and member.status is Status.WAITING and status is Status.KICKED)
    if member.maker is not None:
        await dismiss_bot(transaction, context.room, member.user)
        return
    if member.role is Role.OWNER:
        for bot in await bots_of(transaction, context.room, member.user):
            await dismiss_bot(transaction, context.room, bot)
    else:
        out = member if member.status is Status.BANNED else removed(member, status)
        guarded_before = member.needs_approval and not member.unguarded
        await save_member(transaction, context, replace(out, unguarded=not (guard or guarded_before)))
    if guard:
        await guard_ways_in(transaction, context)


async def leave_room(transaction: Transaction, context: JoinContext) -> None:
    """Audited only if bots go too, or anyone could push a host's actions out of the trail."""
    user = context.member.user
    async with recording(transaction, context.room, user, "member.leave", Fields(), always=False):
        await save_member(transaction, context, after_leaving(context.member))


async def _in_each(transaction: Transaction, user: str, rooms: list[str]) -> AsyncIterator[JoinContext]:
    """Skips a room that was deleted between being listed and being locked."""
    for room in rooms:
        if context := await find_join_context(transaction.connection, room, user):
            yield context


async def dismiss_all_bots(transaction: Transaction, user: str, rooms: list[str], actor: str) -> None:
    """Whoever had one of the user's logins could have made a bot with it, and so kept a way in."""
    for room in rooms:
        for bot in await bots_of(transaction, room, user):
            async with recording(transaction, room, actor, "bot.revoke", audit.Target(bot)):
                await dismiss_bot(transaction, room, bot)


async def leave_rooms(transaction: Transaction, user: str, rooms: list[str], shared_rooms_too: bool) -> None:
    """Free their seats and delete their own rooms. A room that others are in goes only on request."""
    async for context in _in_each(transaction, user, rooms):
        room = context.room
        if context.member.role is not Role.OWNER:
            await leave_room(transaction, context)
        elif shared_rooms_too or not await transaction.connection.fetchval(_HAS_OTHER_PEOPLE, room, user):
            await save_room(transaction, room, deleted=True)
        else:
            raise Refusal("account.owns_shared_room", name=context.settings.name)
    await forget_names(transaction, user)


async def ban_user(transaction: Transaction, user: str) -> list[str]:
    """Have every room kick them, except those they own, which are returned.

    Those go on without an owner who can act, so that lifting a mistaken ban gives them back. The logins stay
    for the same reason: a guest has no other way to prove who they are.
    """
    # Also the rooms that they left, or leaving just before the ban would keep those ways in open.
    rooms = await recent_rooms_of(transaction, user, Status.LEFT)
    owned = []
    async for context in _in_each(
        transaction, user, await change_user(transaction, user, rooms, banned=True)
    ):
        if context.member.role is Role.OWNER:
            owned.append(context.room)
        async with recording(transaction, context.room, audit.OPERATOR, "admin.ban", audit.Target(user)):
            await remove(transaction, context, Status.KICKED)
    return owned


async def pass_on_rooms(transaction: Transaction, guest: str, account: str, rooms: list[str]) -> None:
    """Put the account in the guest's place in each room, so that the hosts' lists show only the account."""
    connection = transaction.connection
    await pass_on_known_invites(transaction, guest, account)
    await pass_on_former_names(transaction, guest, account)
    async for old in _in_each(transaction, guest, rooms):
        heir = await load_join_context(connection, old.room, account)
        new = merged(heir.member, old.member)
        if new != heir.member:
            new = without_outdated_mute(new, heir.settings, transaction.now)
        await pass_on_name(transaction, old.room, guest, account, heir.own_name)
        await save_member(transaction, heir, new)
        await connection.execute(_PASS_ON_INVITES, old.room, guest, account)
        if new != heir.member:  # An account that was a member already does not answer for the guest's bots.
            await connection.execute(_PASS_ON_BOTS, old.room, guest, account)
        await save_member(transaction, old, replace(departed(old.member, Status.LEFT), needs_approval=False))
        heir = await load_join_context(connection, old.room, account)
        if heir.kept_out and not heir.member.unguarded:
            await guard_ways_in(transaction, heir)
    await forget_names(transaction, guest)
    if len(await rooms_of(transaction, account)) > MAX_ROOMS_PER_USER:
        raise Refusal("sign_in.too_many_rooms", max=MAX_ROOMS_PER_USER)
