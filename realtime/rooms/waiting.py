"""The people who have asked to come in and await a host."""

import msgspec

from consistency import Connection, Transaction, Versioned, View
from realtime.core import access
from realtime.core.domains import ACCESS, ROOM, USER
from realtime.core.endpoints import Call, endpoint
from realtime.core.errors import Code, Refusal
from realtime.core.permissions import Permission
from realtime.core.resources import State, declare
from realtime.core.rights import Status, authenticate, no_such_room
from realtime.core.rights_store import LOGIN, STANDING
from realtime.rooms.member_rules import withdrawn
from realtime.rooms.roster import PAGE
from realtime.rooms.store import load_door, save_member

_QUEUE = f"""
WITH queue AS (
    SELECT id, name, since, needs_approval AS removed_before FROM members JOIN users ON id = user_id
    WHERE room_id = $1 AND status = 'waiting' AND NOT banned AND NOT deleted
)
SELECT coalesce((SELECT version FROM room_access WHERE room_id = $1), 0) AS version,
       (SELECT count(*) FROM queue), coalesce((
    SELECT json_agg(page) FROM (TABLE queue ORDER BY since, id LIMIT {PAGE}) AS page
), '[]') AS items
"""


class WaitingItem(msgspec.Struct, frozen=True):
    id: str
    name: str
    removed_before: bool
    """A host has removed or turned down this very user. A private window makes a new one."""


class Waiting(msgspec.Struct, frozen=True):
    count: int
    items: list[WaitingItem]


async def _load(connection: Connection, room: str) -> Versioned[Waiting]:
    [row] = await connection.fetch(_QUEUE, room)
    items = msgspec.json.decode(row["items"], type=list[WaitingItem])
    return Versioned(Waiting(row["count"], items), (row["version"],))


declare(
    State(
        name="waiting",
        needs=Permission.MEMBERS_MANAGE,
        data=Waiting,
        source=View("waiting", Waiting, sources=[ACCESS], load=_load),
        topic=access.TOPIC,
        coalesced=True,
        about=f"How many people are waiting to be let in, and the first {PAGE} to have asked.",
    )
)


@endpoint("DELETE", "/api/rooms/{room}/join", status=204)
async def withdraw(call: Call) -> None:
    """Stop waiting to be let in. For someone who is already out, it changes nothing."""
    room, token, coordinator = call.path["room"], call.caller.require_token(), call.services.coordinator
    await call.services.authenticate(call.caller)
    # This only refuses: it keeps strangers off the room's lock.
    if (await coordinator.read(STANDING(room, token.user))).value.status is Status.NONE:
        raise no_such_room()

    async def leave_queue(transaction: Transaction) -> None:
        connection = transaction.connection
        authenticate((await transaction.read(LOGIN(token.user, token.login))).value, transaction.now)
        member = (await load_door(connection, room, token.user)).member
        if member.status is Status.MEMBER:
            raise Refusal(Code.CONFLICT, "You have been let in already. Leave the room instead.")
        await save_member(transaction, room, member, withdrawn(member))

    await coordinator.write(leave_queue, shared=[USER(token.user)], exclusive=[ROOM(room)])
