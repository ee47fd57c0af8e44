"""A room's life: it is created, its settings change, it is deleted, and its contents are erased."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from typing import Literal

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from consistency import Rate, Transaction
from realtime.access.domains import ROOM, SETTINGS
from realtime.access.permissions import MEMBER, OWNER, Permission, Who, any_of
from realtime.access.rights import admit
from realtime.access.store import MEMBERSHIP_VIEW, login_under_lock
from realtime.access.tokens import new_id
from realtime.engine import limits, storage
from realtime.engine.activity import IDLE, forget_activity
from realtime.engine.commands import Context, command, request_for
from realtime.engine.decoding import Fields, RequestId, require_name
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.resources import State
from realtime.engine.services import Hook, Services
from realtime.features.accounts.lifecycle import write_activity
from realtime.features.accounts.rules import require_room_creator
from realtime.features.rooms import store
from realtime.features.rooms.arrivals import require_under_room_limit
from realtime.features.rooms.effects import audited_with_effects
from realtime.features.rooms.invites import InviteLink, NewInvite, add_invite, recheck_readers
from realtime.features.rooms.member_changes import dismiss_unbacked_bots, save_member
from realtime.features.rooms.member_rules import as_owner
from realtime.features.rooms.newcomers import end_outdated_mutes
from realtime.features.rooms.room_rules import RoomName, Settings, SettingsChange, check_change, keeping_voice

NEW_ROOMS = Rate("new rooms", burst=30, every=60)
NEW_ROOMS_FROM_ADDRESS = Rate("new rooms from one address", burst=300, every=10)

ROOM_CREATED = Hook[Callable[[Transaction, str], Awaitable[None]]]()
ROOM_ERASED = Hook[Callable[[Transaction, str], Awaitable[bool]]]()
"""For emptying versioned rows, a few at a time. It returns whether more are left."""

_STEP = 200
_INSERT = """
WITH room AS (INSERT INTO rooms (id, name) VALUES ($1, $2)) INSERT INTO room_access (room_id) VALUES ($1)
"""
_ANYONE_GUARDED_AGAINST = (
    f"SELECT true FROM members WHERE room_id = $1 AND {store.KEPT_OUT} AND NOT unguarded LIMIT 1"
)
_UNUSED = f"SELECT id FROM rooms LEFT JOIN last_seen USING (id) WHERE NOT deleted AND {IDLE}"
# The one place that writes other features' tables. Asking the catalogue means that none can be forgotten.
_UNVERSIONED_TABLES = """
SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
WHERE attname = 'room_id' AND relkind = 'r' AND relname <> ALL($1)
  AND (relnamespace, relowner) = (SELECT relnamespace, relowner FROM pg_class WHERE oid = 'rooms'::regclass)
"""


class NewRoom(Fields, frozen=True):
    name: RoomName
    settings: SettingsChange = SettingsChange()
    id: RequestId | None = None
    preset: Literal["everyone", "hosts"] = "everyone"

    def __post_init__(self) -> None:
        require_name("name", self.name)

    @property
    def first_settings(self) -> SettingsChange:
        if self.preset == "hosts" and self.settings.newcomer_role is UNSET:
            return replace(self.settings, newcomer_role="viewer")
        return self.settings


class RoomId(msgspec.Struct, frozen=True):
    id: str


class CreatedRoom(msgspec.Struct, frozen=True):
    room: RoomId
    invite: InviteLink


@endpoint("POST", "/api/rooms", needs=Who.PERSON, status=201)
async def create_room(call: Call, body: NewRoom) -> CreatedRoom:
    """Create a room that the caller owns, with a first invite. `id` makes the request safe to repeat.

    `preset` says who controls playback and adds videos: `everyone`, or only `hosts`, which makes newcomers
    viewers. Anything in `settings` wins over it.
    """
    services = call.services
    require_room_creator(services.config, call.login)
    token, room = call.caller.require_token(), new_id()
    await limits.spend(services, (NEW_ROOMS, token.user), (NEW_ROOMS_FROM_ADDRESS, call.caller.address))

    async def create(transaction: Transaction) -> CreatedRoom:
        connection = transaction.connection
        login = await login_under_lock(transaction, token)
        if first := transaction.replay():
            created = msgspec.json.decode(first, type=CreatedRoom)
            membership, _ = await MEMBERSHIP_VIEW(created.room.id, token.user).load(connection)
            admit(login, membership, created.room.id).require(any_of(Permission.INVITES_MANAGE))
            return created
        require_room_creator(services.config, login)
        storage.require_space(services, token.user)
        await require_under_room_limit(transaction, token.user)
        await connection.execute(_INSERT, room, body.name)
        context = await store.load_join_context(connection, room, token.user)
        context = await store.save_settings(transaction, context, body.first_settings)
        for listener in services.listeners(ROOM_CREATED):
            await listener(transaction, room)
        await save_member(transaction, context, as_owner(context.member))
        created = CreatedRoom(RoomId(room), await add_invite(transaction, room, call.caller, NewInvite()))
        transaction.answer(msgspec.json.encode(created))
        return created

    # A repeat picks another id for the room, so only the user's lock makes it wait for the first try.
    request = request_for(token, "", new_id() if body.id is None else body.id, "room", replace(body, id=None))
    # A password is hashed inside the transaction, which holds a connection meanwhile.
    async with call.budget().turn("commands") if body.settings.password else nullcontext():
        return await call.write(create, also=[ROOM(room)], request=request)


SETTINGS_RESOURCE = State(
    name="settings", needs=MEMBER, data=Settings, source=store.SETTINGS_VIEW, about="The room's settings."
)


class UpdateSettings(Fields, frozen=True):
    settings: SettingsChange


@audited_with_effects
@command("settings.update", needs=Permission.SETTINGS_MANAGE, limit=store.SETTINGS_CHANGES, heavy=True)
async def update_settings(context: Context, fields: UpdateSettings) -> None:
    """Change some of the room's settings. Those already inside stay, whatever the new limit or password.

    Opening a room that someone was removed from also turns `approval` on, unless you give it, or they
    were removed with `guard` false.
    """
    connection, room = context.connection, context.room
    current = await store.load_join_context(connection, room, context.actor.user)
    change = keeping_voice(context.actor, current.settings, fields.settings)
    check_change(context.actor, current.settings, change)
    # Whoever was removed knows the room's address, which becomes a way in.
    opens = change.join_policy == "open" and current.settings.join_policy != "open"
    if opens and change.approval is UNSET and await connection.fetchval(_ANYONE_GUARDED_AGAINST, room):
        change = replace(change, approval=True)
    await store.save_settings(context.transaction, current, change)
    if change.role_permissions is not UNSET:
        await recheck_readers(connection, room)
    await dismiss_unbacked_bots(context.transaction, room)
    if change.newcomer_wait is not UNSET or change.newcomer_approval is not UNSET:
        await end_outdated_mutes(context.transaction, room)


@command("room.delete", needs=OWNER)
async def delete_room(context: Context, fields: Fields) -> None:
    """Delete the room for everyone."""
    await store.save_room(context.transaction, context.room, deleted=True)


async def announce_settings(transaction: Transaction, room: str) -> None:
    """After another program changed the room's row."""
    await store.save_room(transaction, room)
    await recheck_readers(transaction.connection, room)
    await dismiss_unbacked_bots(transaction, room)
    await end_outdated_mutes(transaction, room)


async def _delete_if_unused(transaction: Transaction, room: str, days: int) -> None:
    if await transaction.connection.fetchval(f"{_UNUSED} AND id = $2", days, room):
        await store.save_room(transaction, room, deleted=True)


async def delete_unused_rooms(services: Services) -> None:
    coordinator, days = services.coordinator, services.config.room_retention
    if days is None:
        return
    await write_activity(services)
    for [room] in await coordinator.database.fetch(f"{_UNUSED} LIMIT {_STEP}", days):
        await coordinator.write(partial(_delete_if_unused, room=room, days=days), exclusive=[ROOM(room)])


async def _erase_some(services: Services, room: str, transaction: Transaction) -> bool:
    """Returns whether more is left. Versioned rows are emptied and stay, so that no version goes back."""
    connection = transaction.connection
    if not await connection.fetchval("SELECT deleted AND name <> '' FROM rooms WHERE id = $1", room):
        return False
    for listener in services.listeners(ROOM_ERASED):
        if await listener(transaction, room):
            return True
    versioned = [domain.table for domain in services.catalog.model.domains]
    for [table] in await connection.fetch(_UNVERSIONED_TABLES, versioned):
        await connection.execute(f"DELETE FROM {table} WHERE room_id = $1", room)
    await forget_activity(connection, room)
    await transaction.redact_all(ROOM(room))
    # Only an erased room has an empty name, so it marks the work as done.
    await transaction.store(SETTINGS(room), name="", notice="", password_hash=None)
    return False


async def erase_deleted_rooms(services: Services) -> None:
    coordinator = services.coordinator
    unerased = f"SELECT id FROM rooms WHERE deleted AND name <> '' LIMIT {_STEP}"
    for [room] in await coordinator.database.fetch(unerased):
        while await coordinator.write(partial(_erase_some, services, room), exclusive=[ROOM(room)]):
            pass
