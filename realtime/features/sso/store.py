"""The SQL for identities, the provider's sessions, and what is remembered to refuse replays.

A sign-in and a logout both lock the subject and the session that they name. So either the sign-in commits
first, and the logout finds its login, or the logout does, and the sign-in finds the logout.
"""

import secrets

from consistency import Connection, Database, Owner, OwnerKind, Transaction
from realtime.access.domains import USER
from realtime.errors import Refusal
from realtime.features.sso.attempts import MAX_SECONDS, Attempt
from realtime.features.sso.claims import Claims, Party

_PARTY = OwnerKind("sso", rank=USER.rank - 1)
_REMEMBERED = f"interval '{2 * MAX_SECONDS} seconds'"
"""Longer than an attempt lasts, and than a logout token is believed."""

_KEY = "SELECT key, extract(epoch FROM clock_timestamp())::float8 FROM sso_key"
# A session decides if both sides name one. Otherwise the subject does.
_SAME_PARTY = "(session = $2 AND $2 <> '' OR subject = $1 AND (session = '' OR $2 = ''))"
_LOGGED_OUT = f"SELECT true FROM sso_logouts WHERE {_SAME_PARTY} AND at >= to_timestamp($3) LIMIT 1"
_LOGGED_OUT_LOGINS = f"""
SELECT DISTINCT user_id, login FROM sso_sessions JOIN logins ON logins.id = login
WHERE {_SAME_PARTY} AND at <= (SELECT at FROM sso_logouts WHERE id = $3)
"""
_SAVE_IDENTITY = """
INSERT INTO sso_identities (issuer, subject, user_id) VALUES ($1, $2, $3)
ON CONFLICT (issuer, subject) DO UPDATE SET user_id = $3, signed_in_at = now()
"""
_FORGET = f"""
WITH logouts AS (DELETE FROM sso_logouts WHERE at < now() - {_REMEMBERED})
DELETE FROM sso_used_attempts WHERE at < now() - {_REMEMBERED}
"""


def locks_for(party: Party) -> list[Owner]:
    return [_PARTY(each) for each in party if each]


async def key_and_time(database: Database) -> tuple[bytes, float]:
    """The time is PostgreSQL's own, since it is compared with that of logouts."""
    while not (rows := await database.fetch(_KEY)):
        insert = "INSERT INTO sso_key (key) VALUES ($1) ON CONFLICT DO NOTHING"
        await database.fetch(insert, secrets.token_bytes(32))
    return rows[0][0], rows[0][1]


async def use_attempt(transaction: Transaction, attempt: Attempt) -> None:
    insert = "INSERT INTO sso_used_attempts (nonce) VALUES ($1) ON CONFLICT DO NOTHING RETURNING true"
    if not await transaction.connection.fetchval(insert, attempt.nonce):
        raise Refusal("sso.code_refused")


async def require_not_logged_out(transaction: Transaction, party: Party, attempt: Attempt) -> None:
    if await transaction.connection.fetchval(_LOGGED_OUT, *party, attempt.began):
        raise Refusal("sso.logged_out")


async def find_user(source: Connection | Database, claims: Claims) -> str | None:
    query = "SELECT user_id FROM sso_identities WHERE issuer = $1 AND subject = $2"
    user: str | None = await source.fetchval(query, claims["iss"], claims["sub"])
    return user


async def save_identity(transaction: Transaction, claims: Claims, user: str) -> None:
    await transaction.connection.execute(_SAVE_IDENTITY, claims["iss"], claims["sub"], user)


async def forget_identity(transaction: Transaction, user: str, rooms: list[str], shared_too: bool) -> None:
    await transaction.connection.execute("DELETE FROM sso_identities WHERE user_id = $1", user)


async def add_session(transaction: Transaction, login: str, party: Party) -> None:
    insert = "INSERT INTO sso_sessions (login, subject, session) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
    await transaction.connection.execute(insert, login, *party)


async def note_logout(transaction: Transaction, logout: str, party: Party) -> list[tuple[str, str]]:
    """The users and logins to end. A repeat keeps its first time, and so ends no later login."""
    insert = "INSERT INTO sso_logouts (id, subject, session) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
    await transaction.connection.execute(insert, logout, *party)
    rows = await transaction.connection.fetch(_LOGGED_OUT_LOGINS, *party, logout)
    return [(user, login) for user, login in rows]


async def forget_old(database: Database) -> None:
    await database.fetch(_FORGET)
