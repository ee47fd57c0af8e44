"""Creating a room."""

from typing import Literal

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from consistency import Transaction
from realtime.accounts.rules import require_room_creator
from realtime.accounts.store import locked_login
from realtime.core import limits
from realtime.core.decoding import Fields, RequestId, require_line
from realtime.core.domains import ACCESS, PLAYBACK, PLAYLIST, ROOM, SETTINGS, USER
from realtime.core.endpoints import Call, endpoint
from realtime.core.execution import request_for
from realtime.core.ids import new_id
from realtime.core.permissions import Permission, Role, any_of
from realtime.core.rights import Status, admit
from realtime.core.rights_store import load_actor
from realtime.rooms.invites import InviteLink, NewInvite, add_invite
from realtime.rooms.joining import require_room_for_another
from realtime.rooms.member_rules import Member
from realtime.rooms.settings import apply_change
from realtime.rooms.settings_rules import RoomName, SettingsChange
from realtime.rooms.store import load_door, save_member

_INSERT = """
WITH room AS (INSERT INTO rooms (id, name) VALUES ($1, $2)),
     access AS (INSERT INTO room_access (room_id) VALUES ($1)),
     playlist AS (INSERT INTO playlists (room_id) VALUES ($1))
INSERT INTO playback (room_id) VALUES ($1)
"""


class NewRoom(Fields, frozen=True):
    name: RoomName
    settings: SettingsChange = SettingsChange()
    id: RequestId | None = None
    preset: Literal["everyone", "hosts"] = "everyone"

    def __post_init__(self) -> None:
        require_line("name", self.name)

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


@endpoint("POST", "/api/rooms", status=201)
async def create_room(call: Call, body: NewRoom) -> CreatedRoom:
    """Create a room that the caller owns, with a first invite. `id` makes the request safe to repeat.

    `preset` says who controls playback and adds videos: `everyone`, or only `hosts`, which makes newcomers
    viewers. Anything in `settings` wins over it.
    """
    services = call.services
    require_room_creator(services.config.policy, await services.authenticate(call.caller))
    token, room = call.caller.require_token(), new_id()
    await limits.spend(
        services, (limits.NEW_ROOMS, token.user), (limits.NEW_ROOMS_FROM_ADDRESS, call.caller.address)
    )

    async def create(transaction: Transaction) -> CreatedRoom:
        connection = transaction.connection
        login = await locked_login(transaction, token)
        if first := transaction.replay():
            created = msgspec.json.decode(first, type=CreatedRoom)
            _, standing = await load_actor(connection, token, created.room.id)
            admit(login, standing, created.room.id).require(any_of(Permission.INVITES_MANAGE))
            return created
        require_room_creator(services.config.policy, login)
        await require_room_for_another(transaction, token.user)
        await connection.execute(_INSERT, room, body.name)
        await transaction.reserve({domain(room): 0 for domain in (SETTINGS, ACCESS, PLAYLIST, PLAYBACK)})
        await apply_change(
            transaction, room, (await load_door(connection, room, token.user)).settings, body.first_settings
        )
        await transaction.store(PLAYLIST(room))
        await transaction.store(PLAYBACK(room), at=round(transaction.now * 1000))
        await save_member(
            transaction, room, Member(token.user), Member(token.user, Status.MEMBER, Role.OWNER)
        )
        created = CreatedRoom(RoomId(room), await add_invite(transaction, room, call.caller, NewInvite()))
        transaction.answer(msgspec.json.encode(created))
        return created

    # A repeat picks another id for the room, so it is the user's lock that puts it in line.
    return await call.services.coordinator.write(
        create,
        exclusive=[USER(token.user), ROOM(room)],
        request=request_for(
            token, "", new_id() if body.id is None else body.id, "room", replace(body, id=None)
        ),
    )
