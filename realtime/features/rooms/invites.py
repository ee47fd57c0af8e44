"""Invites, and which of them each person could know: those they came by, and those they could read as a host.

Codes are secrets, so they are always read from PostgreSQL, and never cached or logged. What a bot knows is
not recorded, since it reads nothing that its maker cannot.
"""

from collections.abc import Collection
from typing import Annotated

import msgspec
import orjson

from consistency import Connection, Rate, Transaction, Versioned
from realtime.access import audit
from realtime.access.domains import ROOM
from realtime.access.permissions import Permission, Role, RolePermissions, effective
from realtime.access.rights import Status
from realtime.access.tokens import new_id, new_secret
from realtime.engine import storage
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, Id, require_line
from realtime.engine.resources import State
from realtime.engine.services import Caller
from realtime.errors import Refusal
from realtime.features.rooms.member_rules import Member

MAX_INVITES = 1000
"""In one room, not counting revoked ones. As many of those are kept too."""
INVITE_CHANGES = Rate("changes to invites", burst=1000, every=1)
_YEAR = 366 * 24 * 3600
_LIST = """
SELECT id, code, label, uses, used, (extract(epoch FROM expires_at) * 1000)::bigint AS expires_at, approval,
       revoked, seq
FROM invites WHERE room_id = $1 AND (NOT revoked OR seq = (SELECT max(seq) FROM invites WHERE room_id = $1))
ORDER BY created_at, id
"""

_FORGET_REVOKED = """
WITH forgotten AS (
    DELETE FROM invites WHERE id IN (
        SELECT id FROM invites WHERE room_id = $1 AND revoked ORDER BY seq DESC OFFSET $2
    ) RETURNING id
)
DELETE FROM earlier_invites WHERE room_id = $1 AND invite_id IN (TABLE forgotten)
"""
_KNOWN = """
SELECT invite_id FROM members WHERE room_id = $1 AND user_id = $2 AND invite_id IS NOT NULL
UNION SELECT invite_id FROM earlier_invites WHERE room_id = $1 AND user_id = $2
UNION SELECT id FROM invites JOIN invite_readers USING (room_id)
WHERE room_id = $1 AND user_id = $2 AND created_at <= until AND NOT revoked
"""
_SET_READING = """
INSERT INTO invite_readers (room_id, user_id, until)
SELECT $1, unnest($2::text[]), CASE WHEN $3 THEN 'infinity' ELSE clock_timestamp() END
ON CONFLICT (user_id, room_id) DO UPDATE SET until = excluded.until
"""
_MEMBERS = """
SELECT user_id, role, granted, revoked FROM members
WHERE room_id = $1 AND status = 'member' AND ($2::text IS NULL OR user_id = $2)
"""
_READING = """
SELECT user_id FROM invite_readers
WHERE room_id = $1 AND until = 'infinity' AND ($2::text IS NULL OR user_id = $2)
"""
_PASS_ON = """
WITH used AS (
    INSERT INTO earlier_invites (user_id, room_id, invite_id)
    SELECT $2, room_id, invite_id FROM (
        SELECT room_id, invite_id FROM earlier_invites WHERE user_id = $1
        UNION SELECT room_id, invite_id FROM members WHERE user_id = $1 AND invite_id IS NOT NULL
    ) AS known JOIN rooms ON rooms.id = room_id AND NOT deleted
    ON CONFLICT DO NOTHING
)
INSERT INTO invite_readers (user_id, room_id, until)
SELECT $2, room_id, least(until, clock_timestamp()) FROM invite_readers WHERE user_id = $1
ON CONFLICT (user_id, room_id) DO UPDATE SET until = greatest(invite_readers.until, excluded.until)
"""


class NewInvite(Fields, frozen=True):
    uses: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None = None
    expires_in: Annotated[float, msgspec.Meta(gt=0, le=10 * _YEAR)] | None = None
    label: Annotated[str, msgspec.Meta(max_length=120)] = ""
    approval: bool = False

    def __post_init__(self) -> None:
        if self.label:
            require_line("label", self.label)


class _MadeInvite(NewInvite, frozen=True):
    invite: str = ""


class OneInvite(Fields, frozen=True):
    invite: Id


class SetApproval(OneInvite, frozen=True):
    approval: bool


class InviteLink(msgspec.Struct, frozen=True):
    id: str
    code: str
    url: str


class InviteItem(msgspec.Struct, frozen=True):
    id: str
    code: str
    label: str
    uses: int | None
    used: int
    expires_at: int | None
    approval: bool


class Invites(msgspec.Struct, frozen=True):
    items: list[InviteItem]


async def _load(connection: Connection, room: str) -> Versioned[Invites]:
    rows = await connection.fetch(_LIST, room)
    items = [msgspec.convert(dict(row), InviteItem) for row in rows if not row["revoked"]]
    return Versioned(Invites(items), (max((row["seq"] for row in rows), default=0),))


INVITES_RESOURCE = State(
    name="invites",
    needs=Permission.INVITES_MANAGE,
    data=Invites,
    source=_load,
    coalesced=True,
    about="The invites that have not been revoked, oldest first.",
)


async def add_invite(transaction: Transaction, room: str, caller: Caller, fields: NewInvite) -> InviteLink:
    invite, code = new_id(), new_secret()
    await transaction.connection.execute(
        "INSERT INTO invites (id, room_id, code, label, created_by, uses, expires_at, approval, seq)"
        " VALUES ($1, $2, $3, $4, $5, $6, to_timestamp($7), $8, $9)",
        invite,
        room,
        code,
        fields.label,
        caller.require_token().user,
        fields.uses,
        fields.expires_in and transaction.now + fields.expires_in,
        fields.approval,
        transaction.append(ROOM(room), "invites").seq,
    )
    # Browsers never send the fragment, so the code stays out of proxies' logs.
    return InviteLink(invite, code, f"{caller.base_url}/r/{room}#invite={code}")


async def _update(transaction: Transaction, room: str, change: str, condition: str, value: str) -> bool:
    """Change the room's live invites that meet a condition on `$2`. Returns whether there were any."""
    status = await transaction.connection.execute(
        f"UPDATE invites SET {change}, seq = $3 WHERE room_id = $1 AND {condition} AND NOT revoked",
        room,
        value,
        transaction.append(ROOM(room), "invites").seq,
    )
    return status != "UPDATE 0"


async def use_invite(transaction: Transaction, room: str, invite: str, times: int) -> None:
    seq = transaction.append(ROOM(room), "invites").seq
    await transaction.defer("UPDATE invites SET used = used + $2, seq = $3 WHERE id = $1", invite, times, seq)


async def guard_invites_known_to(transaction: Transaction, room: str, user: str) -> None:
    await _update(transaction, room, "approval = true", f"NOT approval AND id IN ({_KNOWN})", user)


async def revoke_invites_by(transaction: Transaction, room: str, user: str) -> None:
    await _update(transaction, room, "revoked = true", "created_by = $2", user)


async def _update_one(context: Context, invite: str, change: str) -> None:
    if not await _update(context.transaction, context.room, change, "id = $2", invite):
        raise Refusal("invite.not_found")


@command("invite.create", needs=Permission.INVITES_MANAGE, limit=INVITE_CHANGES, secret=True, heavy=True)
async def create_invite(context: Context, fields: NewInvite) -> InviteLink:
    """Make an invite, which may be limited in uses or in seconds, or need a host's approval.

    Someone who returns by the invite that they last came by does not use it again.
    """
    count = await context.connection.fetchval(
        "SELECT count(*) FROM invites WHERE room_id = $1 AND NOT revoked", context.room
    )
    if count >= MAX_INVITES:
        raise Refusal("invite.too_many", max=MAX_INVITES)
    storage.require_space(context.services, context.actor.user)
    link = await add_invite(context.transaction, context.room, context.caller, fields)
    await context.connection.execute(_FORGET_REVOKED, context.room, MAX_INVITES)
    made = _MadeInvite(**msgspec.structs.asdict(fields), invite=link.id)
    await audit.record(context.transaction, context.room, context.actor.user, "invite.create", made)
    return link


@command("invite.revoke", needs=Permission.INVITES_MANAGE, limit=INVITE_CHANGES, audited=True)
async def revoke_invite(context: Context, fields: OneInvite) -> None:
    """Stop an invite from working. Those who came by it stay."""
    await _update_one(context, fields.invite, "revoked = true")


@command("invite.approval", needs=Permission.INVITES_MANAGE, limit=INVITE_CHANGES, audited=True, heavy=True)
async def change_approval(context: Context, fields: SetApproval) -> None:
    """Set or clear an invite's need for approval, which a kick or ban sets."""
    await _update_one(context, fields.invite, "approval = true" if fields.approval else "approval = false")


async def announce_invites(transaction: Transaction, room: str) -> None:
    """After another program changed invites: raise the list's version, which is its highest `seq`."""
    await transaction.connection.execute(
        "UPDATE invites SET seq = $2 WHERE id = (SELECT max(id) FROM invites WHERE room_id = $1)",
        room,
        transaction.append(ROOM(room), "invites").seq,
    )


def _reads_invites(member: Member, lists: RolePermissions) -> bool:
    return member.status is Status.MEMBER and Permission.INVITES_MANAGE in member.permissions(lists)


async def _set_reading(connection: Connection, room: str, users: Collection[str], *, reading: bool) -> None:
    if users:
        await connection.execute(_SET_READING, room, list(users), reading)


async def note_member_change(
    connection: Connection, room: str, old: Member, new: Member, lists: RolePermissions
) -> None:
    if old.invite not in (None, new.invite):
        await connection.execute(
            "INSERT INTO earlier_invites (room_id, user_id, invite_id) VALUES ($1, $2, $3)"
            " ON CONFLICT DO NOTHING",
            room,
            old.user,
            old.invite,
        )
    reading = _reads_invites(new, lists)
    if reading != _reads_invites(old, lists):
        await _set_reading(connection, room, [new.user], reading=reading)


async def recheck_readers(connection: Connection, room: str, only_user: str | None = None) -> None:
    """For rights that changed some other way: with the room's lists for its roles, or by another program."""
    stored = await connection.fetchval("SELECT role_permissions FROM rooms WHERE id = $1", room)
    lists = orjson.loads(stored)
    readers = {
        user
        for user, role, granted, revoked in await connection.fetch(_MEMBERS, room, only_user)
        if Permission.INVITES_MANAGE in effective(Role(role), lists, granted, revoked)
    }
    recorded = {user for [user] in await connection.fetch(_READING, room, only_user)}
    await _set_reading(connection, room, readers - recorded, reading=True)
    await _set_reading(connection, room, recorded - readers, reading=False)


async def pass_on_known_invites(transaction: Transaction, guest: str, account: str) -> None:
    """In every room that the guest was ever in, since the account may come to it later."""
    await transaction.connection.execute(_PASS_ON, guest, account)
