"""The SQL for users and their logins. Password hashes are always read from PostgreSQL, never cached."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from asyncpg import UniqueViolationError

from consistency import Connection, Database, Transaction
from realtime.access.domains import ACCESS, ROOM, USER_SECURITY, advance_access, rooms_of
from realtime.access.passwords import hash_password
from realtime.access.rights import Login
from realtime.access.store import LOGIN_VIEW
from realtime.access.tokens import Token
from realtime.errors import Refusal
from realtime.features.accounts.rules import NewCredentials, username_key

MAX_LOGINS = 100
"""For one user. Another sign-in ends the oldest."""
CONFIRMED_SECONDS = 300

_USER = """
SELECT id, kind, name, username, admin, library, banned, sso, admin_by_group, password_hash
FROM users WHERE NOT deleted AND
"""
# Nobody knows this id before the commit, so no cache holds it and its fence needs no reservation.
_INSERT_BOT = """
WITH bot AS (INSERT INTO users (id, version, kind, name) VALUES ($1, 1, 'bot', $2))
INSERT INTO logins (id, user_id, only_room, only_rights, expires_at)
VALUES ($3, $1, $4, $5, to_timestamp($6))
"""
_INSERT_KEY = """
INSERT INTO logins (id, parent, user_id, only_room, only_rights, only_membership, base_url, expires_at)
SELECT $1, id, user_id, $3, $4, $5, $6, expires_at FROM logins WHERE id = $2
"""
_ACCESS_VERSIONS = "SELECT room_id, version FROM room_access WHERE room_id = ANY($1)"
_INSERT_LOGIN = "INSERT INTO logins (id, user_id) VALUES ($1, $2)"
_REPLACE_EXPIRED = """
WITH expired AS (DELETE FROM logins WHERE user_id = $2 AND expires_at <= now())
INSERT INTO logins (id, user_id, expires_at) VALUES ($1, $2, to_timestamp($3))
"""
_IS_CONFIRMED = f"SELECT confirmed_at > now() - interval '{CONFIRMED_SECONDS} s' FROM logins WHERE id = $1"
_END_OLDEST = """
DELETE FROM logins WHERE id IN (
    SELECT id FROM logins WHERE user_id = $1 AND parent IS NULL ORDER BY created_at DESC OFFSET $2
)
"""


@dataclass(frozen=True, slots=True)
class UserRow:
    id: str
    kind: str
    name: str
    username: str | None
    admin: bool
    library: bool
    banned: bool
    sso: bool
    admin_by_group: bool
    password_hash: str | None = field(repr=False)


async def load_user(source: Connection | Database, user: str) -> UserRow | None:
    rows = await source.fetch(_USER + "id = $1", user)
    return UserRow(*rows[0]) if rows else None


async def load_account(source: Connection | Database, username: str) -> UserRow | None:
    rows = await source.fetch(_USER + "username_key = $1", username_key(username))
    return UserRow(*rows[0]) if rows else None


async def merged_guests(source: Connection | Database, account: str) -> list[str]:
    return [row["id"] for row in await source.fetch("SELECT id FROM users WHERE merged_into = $1", account)]


async def is_same_person(connection: Connection, earlier: str, user: str) -> bool:
    """Whether `earlier` is this user, or a guest who has since signed in to their account."""
    query = "SELECT merged_into FROM users WHERE id = $1"
    return user == earlier or user == await connection.fetchval(query, earlier)


async def may_use_library(source: Connection | Database, user: str) -> bool:
    """For someone other than the caller, who is checked by `Who.LIBRARY`.

    Under the lock of the user, or of a room that they are in, the answer holds until the commit.
    """
    query = (
        "SELECT FROM users WHERE id = $1 AND (admin OR library) AND kind <> 'bot' AND NOT (banned OR deleted)"
    )
    return bool(await source.fetch(query, user))


def person_sql(column: str, name: str = "person.name") -> str:
    """SQL for the `Person` whose id is in `column`, as JSON. A merged guest appears as their account."""
    return f"""(
        SELECT json_build_object('id', person.id, 'name', {name}) FROM users
        JOIN users AS person ON person.id = coalesce(users.merged_into, users.id) WHERE users.id = {column}
    )"""


async def is_banned(database: Database, token: Token | None) -> bool:
    """Only for a token that was really issued, so that nobody learns it of someone else."""
    query = "SELECT banned FROM users JOIN logins ON user_id = users.id WHERE user_id = $1 AND logins.id = $2"
    return token is not None and bool(await database.fetchval(query, token.user, token.login))


async def account_columns(credentials: NewCredentials) -> dict[str, str]:
    """Call it before taking any lock, since hashing is slow."""
    return {
        "kind": "account",
        "username": credentials.username,
        "username_key": username_key(credentials.username),
        "password_hash": await hash_password(credentials.password),
    }


@contextlib.contextmanager
def refusing_taken_username() -> Iterator[None]:
    try:
        yield
    except UniqueViolationError:
        raise Refusal("username.taken") from None


async def insert_user(transaction: Transaction, user: str, name: str, **columns: object) -> None:
    await transaction.insert(USER_SECURITY(user), name=name, **columns)


async def insert_signed_in_user(
    transaction: Transaction, token: Token, login: Login, **columns: object
) -> None:
    await insert_user(transaction, token.user, login.name, **columns)
    await transaction.defer(_INSERT_LOGIN, token.login, token.user)
    cache_login(transaction, token, login)


def cache_login(transaction: Transaction, token: Token, login: Login) -> None:
    transaction.fill(LOGIN_VIEW(token.user, token.login), login)


async def add_login(
    transaction: Transaction, token: Token, expires_at: float | None = None, /, **columns: object
) -> None:
    """With any other change to the user."""
    connection = transaction.connection
    await connection.execute(_REPLACE_EXPIRED, token.login, token.user, expires_at)
    if await connection.execute(_END_OLDEST, token.user, MAX_LOGINS) == "DELETE 0" and not columns:
        # No login ended, so the user's rooms need not check their rights again.
        await transaction.store(USER_SECURITY(token.user))
    else:
        await change_user(transaction, token.user, **columns)


async def confirm_login(transaction: Transaction, login: str) -> None:
    """Its holder has just signed in afresh at the provider, which stands in for giving a password."""
    await transaction.connection.execute("UPDATE logins SET confirmed_at = now() WHERE id = $1", login)


async def is_confirmed(database: Database, login: str) -> bool:
    return bool(await database.fetchval(_IS_CONFIRMED, login))


async def end_logins(
    transaction: Transaction,
    user: str,
    more_rooms: Collection[str] = (),
    /,
    *,
    but: str = "",
    **columns: object,
) -> list[str]:
    """Sign a user out everywhere, with any other change to them. Returns their rooms, now locked."""
    await transaction.connection.execute("DELETE FROM logins WHERE user_id = $1 AND id <> $2", user, but)
    return await change_user(transaction, user, more_rooms, **columns)


async def change_user(
    transaction: Transaction, user: str, more_rooms: Collection[str] = (), /, **columns: object
) -> list[str]:
    """Store a change to a user or their logins, and make every room they are in revalidate them.

    It needs the user's exclusive lock, which keeps them from entering another room meanwhile, and must be the
    transaction's first fenced write. Returns those rooms and `more_rooms`, all now locked.
    """
    rooms = await rooms_of(transaction, user)
    await transaction.lock(map(ROOM, {*rooms, *more_rooms}))
    versions = await transaction.connection.fetch(_ACCESS_VERSIONS, rooms) if rooms else []
    await transaction.store(USER_SECURITY(user), **columns)
    await transaction.reserve({ACCESS(room): version for room, version in versions})
    for room in rooms:
        await advance_access(transaction, room, [user])
    return sorted({*rooms, *more_rooms})


async def insert_bot(
    connection: Connection,
    token: Token,
    name: str,
    room: str,
    permissions: list[str],
    expires_at: float | None,
) -> None:
    await connection.execute(_INSERT_BOT, token.user, name, token.login, room, permissions, expires_at)


async def insert_key(
    connection: Connection,
    login: str,
    parent: str,
    room: str,
    permissions: list[str],
    membership: int,
    base_url: str,
) -> None:
    """Like a bot's, this login is in no cache, since nobody knows it before the commit."""
    await connection.execute(_INSERT_KEY, login, parent, room, permissions, membership, base_url)


async def end_login(transaction: Transaction, user: str, login: str) -> None:
    """The players' keys that it made end with it."""
    await change_user(transaction, user)
    await transaction.connection.execute("DELETE FROM logins WHERE id = $1 AND user_id = $2", login, user)


async def end_bot_login(transaction: Transaction, bot: str) -> None:
    """The caller must also take the bot out of its room, which is what closes its connections."""
    await transaction.store(USER_SECURITY(bot))
    await transaction.connection.execute("DELETE FROM logins WHERE user_id = $1", bot)
