"""Signing in as a guest, asking who one is, and signing out."""

import msgspec

from consistency import Transaction
from realtime.core.access import change_user
from realtime.core.background import when_changed_by_hand
from realtime.core.decoding import Fields, require_line
from realtime.core.domains import USER, USER_SECURITY
from realtime.core.endpoints import Call, endpoint
from realtime.core.errors import Refusal
from realtime.core.ids import Token, new_id
from realtime.core.people import Person, PersonName
from realtime.core.rights import authenticate
from realtime.core.rights_store import load_login


class NewGuest(Fields, frozen=True):
    name: PersonName

    def __post_init__(self) -> None:
        require_line("name", self.name)


class SignedIn(msgspec.Struct, frozen=True):
    user: Person
    token: str


class Session(msgspec.Struct, frozen=True):
    user: Person | None


@endpoint("POST", "/api/guests", status=201)
async def create_guest(call: Call, body: NewGuest) -> SignedIn:
    """Become a user who has only a name."""
    token = Token.new(new_id())

    async def create(transaction: Transaction) -> None:
        await transaction.reserve({USER_SECURITY(token.user): 0})
        await transaction.connection.execute(
            "INSERT INTO users (id, name) VALUES ($1, $2)", token.user, body.name
        )
        await transaction.connection.execute(
            "INSERT INTO logins (id, user_id) VALUES ($1, $2)", token.login, token.user
        )
        await transaction.store(USER_SECURITY(token.user))

    await call.services.coordinator.write(create, exclusive=[USER(token.user)])
    call.browser_token = token
    return SignedIn(Person(token.user, body.name), token.text)


@endpoint("GET", "/api/sessions/current")
async def current_session(call: Call) -> Session:
    """Who the caller is signed in as, if anyone."""
    try:
        login = await call.services.authenticate(call.caller)
    except Refusal:
        return Session(None)
    return Session(Person(login.user, login.name))


@endpoint("DELETE", "/api/sessions/current", status=204)
async def sign_out(call: Call) -> None:
    """End this login on every node."""
    await call.services.authenticate(call.caller)
    token = call.caller.require_token()

    async def revoke(transaction: Transaction) -> None:
        authenticate(
            (await load_login(transaction.connection, token.user, token.login)).value, transaction.now
        )
        await change_user(transaction, token.user)
        await transaction.connection.execute("DELETE FROM logins WHERE id = $1", token.login)

    await call.services.coordinator.write(revoke, exclusive=[USER(token.user)])
    call.browser_token = None


@when_changed_by_hand(USER_SECURITY)
async def _revalidate_user(transaction: Transaction, user: str) -> None:
    await change_user(transaction, user)
