"""Each person's name in each room: their own, or with a number if it looks like one that is taken there.

A name stays taken after its person leaves, since their messages still bear it. It is freed when they take
another, or are deleted. Each function needs the exclusive locks of the rooms whose names it gives out.
"""

from collections.abc import Mapping

from consistency import Transaction
from realtime.access.domains import PERMISSION, advance_access, rooms_of
from realtime.access.names import Register, RoomName, Slot, wish
from realtime.features.rooms.presence import Place, announce_new_name

# Three lookups by key for each person, however many share their name.
_LOOK_UP = """
SELECT held.name, held.key, held.number,
       (SELECT true FROM room_names WHERE key = own_key AND number = own_number) AS is_taken,
       (SELECT number FROM room_names WHERE key = stem ORDER BY number DESC LIMIT 1) AS highest
FROM unnest(
    (SELECT $1::text[]), (SELECT $2::text[]), (SELECT $3::bytea[]), (SELECT $4::int[]), (SELECT $5::bytea[])
) WITH ORDINALITY AS asked (room, person, own_key, own_number, stem, place)
LEFT JOIN LATERAL (
    SELECT * FROM room_names WHERE room_id = room AND user_id = person OFFSET 0
) AS held ON true
ORDER BY place
"""
_SAVE = """
INSERT INTO room_names (room_id, user_id, name, key, number) SELECT * FROM {} AS named
ON CONFLICT (room_id, user_id)
DO UPDATE SET name = excluded.name, key = excluded.key, number = excluded.number
"""
_SAVED_TYPES = ("text", "text", "text", "bytea", "int")
_OWN_NAME = """
SELECT name FROM users JOIN members ON user_id = id
WHERE room_id = $1 AND user_id = $2 AND status IN ('member', 'waiting')
AND (SELECT NOT deleted FROM rooms WHERE id = $1)
"""
# No cached view shows the name of someone who is out, so this needs no room's lock.
_FORGET = """
DELETE FROM room_names WHERE user_id = $1 AND room_id = ANY(ARRAY(
    SELECT room_id FROM members WHERE user_id = $1 AND status <> 'member'
))
"""
_PASS_ON = """
UPDATE room_names SET user_id = $3 WHERE room_id = $1 AND user_id = $2
AND NOT EXISTS (SELECT FROM members WHERE room_id = $1 AND user_id = $3) RETURNING true
"""


async def give_names(
    transaction: Transaction, own_names: Mapping[Place, str]
) -> tuple[dict[Place, str], list[Place]]:
    """Returns each one's name in the room, and whose changed. The caller must advance a fence of those."""
    if not own_names:
        return {}, []
    wishes = {place: wish(place[0], name) for place, name in own_names.items()}
    asked = [(*place, *wanted.own.slot, wanted.key) for place, wanted in wishes.items()]
    rows = await transaction.connection.fetch(_LOOK_UP, *zip(*asked, strict=True))
    found = list(zip(wishes.items(), rows, strict=True))
    register = Register(
        [wanted.own.slot for (_, wanted), row in found if row["is_taken"]]
        + [Slot(wanted.key, row["highest"]) for (_, wanted), row in found if row["highest"]]
    )
    names, changed = {}, []
    for (place, wanted), row in found:
        name = RoomName(row["name"], Slot(row["key"], row["number"])) if row["key"] else None
        if name is None or not wanted.is_met_by(name):
            name = register.grant(wanted, name)
            await transaction.defer_row(_SAVE, _SAVED_TYPES, *place, name.text, *name.slot)
            changed.append(place)
        names[place] = name.text
    return names, changed


async def rename(transaction: Transaction, user: str, name: str, rooms: list[str]) -> None:
    """In all of the user's rooms, whose Access has been advanced."""
    _, changed = await give_names(transaction, {(room, user): name for room in rooms})
    for place in changed:
        await transaction.store(PERMISSION(*place))
    await announce_new_name(transaction, rooms)


async def forget_names(transaction: Transaction, user: str) -> None:
    """Of a deleted user, in the rooms that they are out of."""
    await transaction.connection.execute(_FORGET, user)


async def pass_on_name(transaction: Transaction, room: str, guest: str, account: str, name: str) -> None:
    """Before the account takes the guest's place, or it would be numbered for looking like its own guest."""
    if await transaction.connection.fetchval(_PASS_ON, room, guest, account):
        await give_names(transaction, {(room, account): name})


async def follow_user(transaction: Transaction, user: str) -> None:
    """Another program may have renamed or deleted them. The listener in `accounts` has locked their rooms."""
    for name, is_deleted in await transaction.connection.fetch(
        "SELECT name, deleted FROM users WHERE id = $1", user
    ):
        await rename(transaction, user, name, await rooms_of(transaction, user))
        if is_deleted:
            await forget_names(transaction, user)


async def follow_member(transaction: Transaction, room: str, user: str) -> None:
    """Another program may have let them in, or changed their name there. Their fence advances after this."""
    if (name := await transaction.connection.fetchval(_OWN_NAME, room, user)) is not None:
        _, changed = await give_names(transaction, {(room, user): name})
        if changed:
            await advance_access(transaction, room, [user])
            await announce_new_name(transaction, [room])
