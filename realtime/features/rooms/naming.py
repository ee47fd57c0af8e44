"""Each person's name in each room: their own, or with a number if it looks like one that is taken there.

A name stays taken after its person leaves or takes another, since their messages still bear it. It is freed
when they are deleted. Each function needs the exclusive locks of the rooms whose names it gives out.
"""

from collections.abc import Mapping, Sequence

from consistency import Transaction
from realtime.access.domains import PERMISSION, advance_access, rooms_of
from realtime.access.names import Register, RoomName, Slot, wanted_name
from realtime.features.rooms.presence import Place

MAX_FORMER_NAMES = 10
"""Of one person in one room. The oldest is freed."""
# A few lookups by key for each person, however many share their name.
_LOOK_UP = """
SELECT held.name, held.key, held.number, coalesce(
    (SELECT true FROM room_names WHERE key = own_key AND number = own_number),
    (SELECT user_id <> person FROM former_names WHERE key = own_key AND number = own_number)
) AS is_taken, greatest(
    (SELECT number FROM room_names WHERE key = stem ORDER BY number DESC LIMIT 1),
    (SELECT number FROM former_names WHERE key = stem AND user_id <> person ORDER BY number DESC LIMIT 1)
) AS highest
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
_KEEP = """
INSERT INTO former_names (room_id, user_id, key, number) SELECT * FROM {} AS given
ON CONFLICT (key, number) DO UPDATE SET user_id = excluded.user_id, since = excluded.since
"""
_KEPT_TYPES = ("text", "text", "bytea", "int")
_FREE_OLDEST = """
DELETE FROM former_names WHERE user_id = ANY($1) AND (key, number) IN (
    SELECT key, number FROM (
        SELECT key, number, row_number() OVER (PARTITION BY room_id, user_id ORDER BY since DESC) AS place
        FROM former_names WHERE user_id = ANY($1)
    ) AS newest_first WHERE place > $2
)
"""
_OWN_NAME = """
SELECT name FROM users JOIN members ON user_id = id
WHERE room_id = $1 AND user_id = $2 AND status IN ('member', 'waiting')
AND (SELECT NOT deleted FROM rooms WHERE id = $1)
"""
# No cached view shows the name of someone who is out, so this needs no room's lock.
_FORGET = """
WITH former AS (DELETE FROM former_names WHERE user_id = $1)
DELETE FROM room_names WHERE user_id = $1 AND room_id = ANY(ARRAY(
    SELECT room_id FROM members WHERE user_id = $1 AND status <> 'member'
))
"""
_PASS_ON_FORMER = "UPDATE former_names SET user_id = $2 WHERE user_id = $1"
_HELD = """
SELECT room_id, $2::text, key, number FROM room_names WHERE user_id = $1
AND room_id = ANY(ARRAY(SELECT room_id FROM members WHERE user_id = $1))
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
    wanted_names = {place: wanted_name(place[0], name) for place, name in own_names.items()}
    asked = [(*place, *wanted.own.slot, wanted.key) for place, wanted in wanted_names.items()]
    rows = await transaction.connection.fetch(_LOOK_UP, *zip(*asked, strict=True))
    found = list(zip(wanted_names.items(), rows, strict=True))
    register = Register(
        [wanted.own.slot for (_, wanted), row in found if row["is_taken"]]
        + [Slot(wanted.key, row["highest"]) for (_, wanted), row in found if row["highest"]]
    )
    names, changed, given_up = {}, [], []
    for (place, wanted), row in found:
        name = RoomName(row["name"], Slot(row["key"], row["number"])) if row["key"] else None
        if name is None or not wanted.is_met_by(name):
            held, name = name, register.grant(wanted, name)
            if held and held.slot != name.slot:
                given_up.append((*place, *held.slot))
            await transaction.defer_row(_SAVE, _SAVED_TYPES, *place, name.text, *name.slot)
            changed.append(place)
        names[place] = name.text
    await _keep_taken(transaction, given_up)
    return names, changed


async def _keep_taken(transaction: Transaction, rows: Sequence[tuple[str, str, bytes, int]]) -> None:
    """Keep former names from being given to others. Each row is a room, a user and a slot."""
    for row in rows:
        await transaction.defer_row(_KEEP, _KEPT_TYPES, *row)
    if rows:
        await transaction.connection.execute(_FREE_OLDEST, list({row[1] for row in rows}), MAX_FORMER_NAMES)


async def rename(transaction: Transaction, user: str, name: str, rooms: list[str]) -> None:
    """In all of the user's rooms, whose Access has been advanced."""
    _, changed = await give_names(transaction, {(room, user): name for room in rooms})
    for place in changed:
        await transaction.store(PERMISSION(*place))


async def forget_names(transaction: Transaction, user: str) -> None:
    """Of a deleted user: their former ones, and those in the rooms that they are out of."""
    await transaction.connection.execute(_FORGET, user)


async def pass_on_former_names(transaction: Transaction, guest: str, account: str) -> None:
    """The guest's messages are the account's now, and bear the guest's names."""
    await transaction.connection.execute(_PASS_ON_FORMER, guest, account)
    held = await transaction.connection.fetch(_HELD, guest, account)
    await _keep_taken(transaction, [tuple(row) for row in held])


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
