"""Newcomers who arrive muted: the setting, the hosts' list of them, and letting them write."""

from typing import Annotated

import msgspec
from msgspec import UNSET, UnsetType

from consistency import Transaction, View
from realtime.access import audit
from realtime.access.domains import ACCESS, ACCESS_TOPIC
from realtime.access.mutes import Mute
from realtime.access.permissions import Permission
from realtime.access.store import name_sql
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, Id
from realtime.engine.resources import State
from realtime.engine.services import Services
from realtime.engine.timers import timer
from realtime.features.rooms.member_changes import write_members
from realtime.features.rooms.member_rules import with_muting
from realtime.features.rooms.people import MUTE_SQL, PAGE, list_loader
from realtime.features.rooms.room_rules import (
    NewcomerWait,
    SettingsChange,
    check_change,
    outdated_mutes,
    without_outdated_mute,
)
from realtime.features.rooms.store import (
    SETTINGS_CHANGES,
    SETTINGS_VIEW,
    load_join_context,
    load_members,
    save_settings,
)

_STEP = 200
_FROM_MUTED_NEWCOMERS = """
FROM members WHERE room_id = $1 AND status = 'member'
AND mute_reason IN ('newcomer_wait', 'newcomer_approval')
"""
_ITEMS = f"""
SELECT user_id AS id, {name_sql("$1", "user_id")} AS name, {MUTE_SQL} AS mute
{_FROM_MUTED_NEWCOMERS} ORDER BY since, user_id LIMIT {PAGE}
"""
_OUTDATED = f"SELECT user_id {_FROM_MUTED_NEWCOMERS} AND mute_reason = ANY($2) ORDER BY since DESC LIMIT $3"


class Newcomer(msgspec.Struct, frozen=True):
    id: str
    name: str
    mute: Mute


class Newcomers(msgspec.Struct, frozen=True):
    count: int
    items: list[Newcomer]


NEWCOMERS_RESOURCE = State(
    name="newcomers",
    needs=Permission.MEMBERS_MANAGE,
    data=Newcomers,
    source=View(
        "newcomers",
        Newcomers,
        sources=[ACCESS],
        load=list_loader(Newcomers, _ITEMS, f"SELECT count(*) {_FROM_MUTED_NEWCOMERS}"),
    ),
    topic=ACCESS_TOPIC,
    coalesced=True,
    about=f"How many newcomers may not write yet, and the first {PAGE} to have come.",
)


class NewcomerSettings(Fields, frozen=True):
    wait: NewcomerWait | UnsetType = UNSET
    approval: bool | UnsetType = UNSET


class SomeUsers(Fields, frozen=True):
    users: Annotated[list[Id], msgspec.Meta(min_length=1, max_length=PAGE)]


class _Released(msgspec.Struct, frozen=True):
    user: str | None
    """If there was only one."""
    count: int


async def end_outdated_mutes(transaction: Transaction, room: str) -> None:
    """After the settings changed. A crowd goes in steps, so that the room's lock is never held for long."""
    settings = (await transaction.read(SETTINGS_VIEW(room))).value
    if settings is None or not (reasons := outdated_mutes(settings)):
        return
    users = [user for [user] in await transaction.connection.fetch(_OUTDATED, room, reasons, _STEP)]
    found = await load_members(transaction.connection, room, users)
    changes = [(each, without_outdated_mute(each.member, settings, transaction.now)) for each in found]
    await write_members(transaction, changes, fill=False)
    if len(users) == _STEP:
        await next_step.set(transaction, room, transaction.now)


@timer("newcomers")
async def next_step(services: Services, transaction: Transaction, room: str, keys: list[str]) -> None:
    await end_outdated_mutes(transaction, room)


@command(
    "newcomers.configure", needs=Permission.MEMBERS_MANAGE, limit=SETTINGS_CHANGES, audited=True, heavy=True
)
async def configure(context: Context, fields: NewcomerSettings) -> None:
    """Change the settings `newcomer_wait` and `newcomer_approval`, with which newcomers arrive muted.

    Those already inside are not affected. Turning both off lets those who wait write.
    """
    current = await load_join_context(context.connection, context.room, context.actor.user)
    change = SettingsChange(newcomer_wait=fields.wait, newcomer_approval=fields.approval)
    check_change(context.actor, current.settings, change)
    await save_settings(context.transaction, current, change)
    await end_outdated_mutes(context.transaction, context.room)


@command("newcomers.release", needs=Permission.MEMBERS_MANAGE, heavy=True)
async def release(context: Context, fields: SomeUsers) -> None:
    """Let these newcomers write now. Anyone else who is named stays as they are, muted or not."""
    found = await load_members(context.connection, context.room, sorted(set(fields.users)))
    changes = [
        (each, with_muting(context.actor, each.member, each.settings.lists, muted=False))
        for each in found
        if each.member.waits_to_write
    ]
    await write_members(context.transaction, changes, fill=False)
    if changes:
        released = _Released(changes[0][1].user if len(changes) == 1 else None, len(changes))
        await audit.record(
            context.transaction, context.room, context.actor.user, "newcomers.release", released
        )
