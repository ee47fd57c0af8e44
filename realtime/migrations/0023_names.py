"""Each person's name in each room

It is in Python because SQL cannot tell which of the stored names look alike.
"""

from asyncpg import Connection, Record

from realtime.access.names import Register, wish

__depends__ = ["0019_timers"]

# `key` has the room in it, so that no plan can take one of the two indexes for the other.
_CREATE = """
CREATE TABLE room_names (
    room_id text NOT NULL,
    user_id text NOT NULL,
    name text NOT NULL,
    key bytea NOT NULL,
    number integer NOT NULL,
    PRIMARY KEY (room_id, user_id),
    UNIQUE (key, number)
)
"""
# Nothing recorded who had a name first, and anyone could have taken a host's since joining.
_PEOPLE = """
SELECT room_id, user_id, users.name
FROM members JOIN users ON users.id = user_id JOIN rooms ON rooms.id = room_id
WHERE NOT users.deleted AND NOT rooms.deleted
ORDER BY room_id, role <> 'owner', role <> 'moderator', status <> 'member', since, user_id
"""


async def apply(connection: "Connection[Record]") -> None:
    await connection.execute(_CREATE)
    people, last_room, register = await connection.cursor(_PEOPLE), "", Register()
    while rows := await people.fetch(5000):
        names = []
        for room, user, own_name in rows:
            if room != last_room:
                last_room, register = room, Register()
            name = register.grant(wish(room, own_name))
            names.append((room, user, name.text, *name.slot))
        await connection.executemany("INSERT INTO room_names VALUES ($1, $2, $3, $4, $5)", names)
    # Later migrations cannot alter a table that an open cursor has read.
    await connection.execute("CLOSE ALL")
    await connection.execute("CALL consistency_capture('room_names', 'Permission', '{room_id,user_id}')")


async def rollback(connection: "Connection[Record]") -> None:
    pass
