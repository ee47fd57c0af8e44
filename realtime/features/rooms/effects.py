"""What an action does to a room's bots and ways in, found by comparing them before and after it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache, wraps

import msgspec

from consistency import Connection, Transaction
from realtime.access import audit
from realtime.access.rights import Person
from realtime.access.store import name_sql
from realtime.engine.commands import Command, Context
from realtime.engine.decoding import Fields

MAX_NAMED = 20
_BOTS = f"""
SELECT user_id, {name_sql("$1", "user_id")} FROM members
WHERE room_id = $1 AND maker IS NOT NULL AND status = 'member' ORDER BY since, user_id
"""
_INVITES = "SELECT id, label, approval FROM invites WHERE room_id = $1 AND NOT revoked ORDER BY created_at"


class InviteName(msgspec.Struct, frozen=True):
    id: str
    label: str


class SomeInvites(msgspec.Struct, frozen=True):
    count: int
    items: list[InviteName]
    """The first 20."""


class Effects(msgspec.Struct, frozen=True):
    bots: list[Person]
    """The bots that are revoked."""
    revoked: SomeInvites
    guarded: SomeInvites
    """The invites that need approval from then on."""
    approval: bool
    """The room itself needs approval from then on."""

    def __bool__(self) -> bool:
        return bool(self.bots or self.revoked.count or self.guarded.count or self.approval)


class WaysIn(msgspec.Struct, frozen=True):
    bots: list[Person]
    invites: dict[InviteName, bool]
    """Whether each needs approval."""
    approval: bool


async def load_ways_in(connection: Connection, room: str) -> WaysIn:
    return WaysIn(
        [Person(*row) for row in await connection.fetch(_BOTS, room)],
        {
            InviteName(row["id"], row["label"]): row["approval"]
            for row in await connection.fetch(_INVITES, room)
        },
        await connection.fetchval("SELECT approval FROM rooms WHERE id = $1", room),
    )


def compare(before: WaysIn, after: WaysIn) -> Effects:
    revoked = [invite for invite in before.invites if invite not in after.invites]
    guarded = [
        invite for invite, needed in before.invites.items() if not needed and after.invites.get(invite)
    ]
    return Effects(
        [bot for bot in before.bots if bot not in after.bots],
        SomeInvites(len(revoked), revoked[:MAX_NAMED]),
        SomeInvites(len(guarded), guarded[:MAX_NAMED]),
        after.approval and not before.approval,
    )


@cache
def _details_type(*names: str) -> type[msgspec.Struct]:
    return msgspec.defstruct("Details", names)


def _with_effects(fields: msgspec.Struct, effects: Effects) -> msgspec.Struct:
    """They are stored among the entry's details, and set apart again when it is read."""
    details = {**msgspec.to_builtins(fields, order="deterministic"), "effects": effects}
    return _details_type(*details)(**details)


@asynccontextmanager
async def recording(
    transaction: Transaction,
    room: str,
    actor: str,
    action: str,
    fields: msgspec.Struct,
    *,
    always: bool = True,
) -> AsyncIterator[None]:
    """Put the block's action in the audit trail, with its effects. Without `always`, only if it has any."""
    connection = transaction.connection
    before = await load_ways_in(connection, room)
    yield
    effects = compare(before, await load_ways_in(connection, room))
    if effects or always:
        await audit.record(
            transaction, room, actor, action, _with_effects(fields, effects) if effects else fields
        )


def audited_with_effects(command: Command) -> Command:
    """In place of `audited`, for a command that can end bots or invites. Put it above `@command`."""

    @wraps(command.handler)
    async def handler(context: Context, fields: Fields) -> object:
        async with recording(context.transaction, context.room, context.actor.user, command.name, fields):
            return await command.handler(context, fields)

    return replace(command, handler=handler)
