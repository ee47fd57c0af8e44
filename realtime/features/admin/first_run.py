"""The one-time link that makes a server's first administrator. Only its hash is stored.

Each node that starts shows a link of its own. Making an administrator, by any means, deletes them all.
"""

import hashlib
from typing import Annotated

import msgspec

from consistency import Connection, Database, Transaction
from realtime.access.domains import USER
from realtime.access.passwords import Password
from realtime.access.permissions import Who
from realtime.access.rights import require_person
from realtime.access.store import login_under_lock
from realtime.access.tokens import Token, new_id, new_secret
from realtime.engine import limits
from realtime.engine.decoding import Fields, convert
from realtime.engine.endpoints import Call, endpoint
from realtime.errors import Refusal
from realtime.features.accounts import store
from realtime.features.accounts.rules import NewCredentials, Username, require_passwords
from realtime.features.accounts.sessions import SIGN_INS, SignedIn, signed_in, unbanned_login
from realtime.features.admin.operator_log import record

MAX_LINKS = 100

_NO_ADMIN = "NOT EXISTS (SELECT FROM users WHERE admin AND NOT deleted)"
_NEW_LINK = f"""
WITH ended AS (
    DELETE FROM setup_links WHERE NOT {_NO_ADMIN}
    OR hash IN (SELECT hash FROM setup_links ORDER BY created_at DESC OFFSET {MAX_LINKS - 1})
)
INSERT INTO setup_links SELECT $1 WHERE {_NO_ADMIN} RETURNING true
"""


class Setup(Fields, frozen=True):
    secret: Annotated[str, msgspec.Meta(max_length=64)]
    username: Username | None = None
    password: Password | None = None


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


async def new_link_secret(connection: Connection) -> str | None:
    """None if the server has an administrator."""
    secret = new_secret()
    return secret if await connection.fetchval(_NEW_LINK, _hash(secret)) else None


async def end_links(transaction: Transaction) -> list[bytes]:
    """Of two transactions at once, the second waits for the first, and then finds none."""
    return [
        row["hash"] for row in await transaction.connection.fetch("DELETE FROM setup_links RETURNING hash")
    ]


async def note_admin_by_group(transaction: Transaction, user: str, admin: bool) -> None:
    if admin:
        await end_links(transaction)
    await record(transaction, user, "group-promote" if admin else "group-demote", None, None)


async def _require_link(database: Database, secret: str) -> None:
    """This only refuses: it spares a stranger's password the hashing."""
    if not await database.fetch(f"SELECT FROM setup_links WHERE hash = $1 AND {_NO_ADMIN}", _hash(secret)):
        raise Refusal("setup.link_ended")


async def _use_link(transaction: Transaction, secret: str) -> None:
    ended = await end_links(transaction)
    if _hash(secret) not in ended or not await transaction.connection.fetchval(f"SELECT {_NO_ADMIN}"):
        raise Refusal("setup.link_ended")


@endpoint("POST", "/api/setup", needs=Who.ANYONE, status=201)
async def become_first_admin(call: Call, body: Setup) -> SignedIn:
    """Become the first administrator, with the `secret` after `#setup=` in the link that `serve` shows.

    A caller who has no account gives a `username` and a `password` for one, even if signing up is closed.
    With only single sign-on, they sign in first.
    """
    services = call.services
    if login := await unbanned_login(services, call.caller):
        require_person(login)
    await limits.spend(services, (SIGN_INS, call.caller.address))
    await _require_link(services.coordinator.database, body.secret)
    columns: dict[str, str] = {}
    if login is None or login.username is None:
        require_passwords(services.config)
        given = {"username": body.username or "", "password": body.password or ""}
        columns = await store.account_columns(convert(given, NewCredentials))
    token = call.caller.require_token() if login else Token.new(new_id())
    name = login.name if login else columns["username"]

    async def promote(transaction: Transaction) -> None:
        await _use_link(transaction, body.secret)
        if login is None:
            await store.insert_user(transaction, token.user, name, admin=True, **columns)
            await store.add_login(transaction, token)
        elif (await login_under_lock(transaction, token)).username != login.username:
            raise Refusal("account.exists")
        else:
            await store.change_user(transaction, token.user, admin=True, **columns)
        await record(transaction, token.user, "first-admin", None, None)

    with store.refusing_taken_username():
        await call.write(promote, also=[USER(token.user)])
    return signed_in(call, token, name)
