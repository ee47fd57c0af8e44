"""Getting a login, asking who one is, and signing out."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from consistency import Rate, Transaction
from realtime.access.domains import USER
from realtime.access.permissions import Who
from realtime.access.rights import Login, Person, require_person
from realtime.access.store import LOGIN_VIEW, login_under_lock
from realtime.access.tokens import Token, new_id
from realtime.engine import limits, storage
from realtime.engine.batches import Batched
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.services import Caller, Services
from realtime.errors import Refusal
from realtime.features.accounts import store
from realtime.features.accounts.guessing import check_guess, guesses_at_account
from realtime.features.accounts.lifecycle import end_all_logins, merge_guest
from realtime.features.accounts.rules import (
    ACCOUNT_CHANGES,
    Credentials,
    NewCredentials,
    NewName,
    may_create_rooms,
    require_passwords,
    username_key,
)

NEW_USERS = Rate("new users from one address", burst=300, every=2)
SIGN_INS = Rate("sign-ins from one address", burst=600, every=0.5)


class SignIn(Credentials, frozen=True):
    bring_rooms: bool = False


class SignedIn(msgspec.Struct, frozen=True):
    user: Person
    token: str


class Account(msgspec.Struct, frozen=True):
    username: str
    admin: bool
    guest_ids: list[str]
    """The guests who signed in with `bring_rooms`. What they wrote and added is this account's own."""
    sso: bool
    """It uses single sign-on, and has no password."""


class SingleSignOn(msgspec.Struct, frozen=True):
    label: str | None
    """The operator's words for the button."""
    only: bool
    guest: str | None
    """The name of the guest whose rooms the caller could bring. With `only`, that guest is not `user`."""


class Allowed(msgspec.Struct, frozen=True):
    """What the operator's settings let this caller do."""

    be_guest: bool
    sign_up: bool
    create_rooms: bool


class Session(msgspec.Struct, frozen=True):
    user: Person | None
    account: Account | None
    may: Allowed
    banned: bool
    """The caller's token is of a user who is banned from this server. `user` is then null."""
    library: Literal["allowed", "not_allowed", "none"]
    """Whether the caller may use the library. `none` is a server that has no folder of films."""
    sso: SingleSignOn | None


async def find_login(services: Services, caller: Caller) -> Login | None:
    try:
        return await services.authenticate(caller)
    except Refusal:
        return None


async def find_guest(services: Services, caller: Caller) -> Login | None:
    """Even one whose login is suspended, which is still good for bringing their rooms to an account."""
    if (token := caller.token) is None:
        return None
    login = (await services.coordinator.read(LOGIN_VIEW(token.user, token.login))).value
    return login if login and login.username is None and login.only_room is None else None


async def unbanned_login(services: Services, caller: Caller) -> Login | None:
    """A new name must not undo a ban, nor overwrite the cookie that a guest needs if it is lifted."""
    login = await find_login(services, caller)
    if login is None and await store.is_banned(services.coordinator.database, caller.token):
        raise Refusal("user.banned")
    return login


def _refuse_bot(login: Login | None) -> Login | None:
    return login and require_person(login)


def signed_in(call: Call, token: Token, name: str) -> SignedIn:
    call.browser_token = token
    return SignedIn(Person(token.user, name), token.text)


@Batched
async def _create_guests(services: Services, names: list[str]) -> list[Token]:
    tokens = [Token.new(new_id()) for _ in names]

    async def create(transaction: Transaction) -> None:
        for token, name in zip(tokens, names, strict=True):
            await store.insert_signed_in_user(transaction, token, Login(token.user, name))

    await services.coordinator.write(create, exclusive=[USER(token.user) for token in tokens])
    return tokens


async def _create_account(call: Call, columns: dict[str, str]) -> SignedIn:
    token, name = Token.new(new_id()), columns["username"]

    async def create(transaction: Transaction) -> None:
        await store.insert_signed_in_user(
            transaction, token, Login(token.user, name, username=name), **columns
        )

    await call.write(create, also=[USER(token.user)])
    return signed_in(call, token, name)


async def _give_account_to_guest(call: Call, columns: dict[str, str]) -> SignedIn:
    token = call.caller.require_token()

    async def upgrade(transaction: Transaction) -> str:
        login = await login_under_lock(transaction, token)
        if login.username is not None:
            raise Refusal("account.exists")
        await store.change_user(transaction, token.user, **columns)
        store.cache_login(transaction, token, replace(login, username=columns["username"]))
        return login.name

    await call.require(Who.PERSON)
    return signed_in(call, token, await call.write(upgrade))


async def merge_guest_into(call: Call, account: Token) -> None:
    guest = call.caller.require_token()

    async def merge(transaction: Transaction) -> None:
        await login_under_lock(transaction, account)
        if (await login_under_lock(transaction, guest, Who.PERSON)).username is None:
            await merge_guest(call.services, transaction, guest.user, account.user)

    await call.write(merge, also=[USER(account.user), USER(guest.user)])


@endpoint("POST", "/api/guests", needs=Who.ANYONE, status=201)
async def create_guest(call: Call, body: NewName) -> SignedIn:
    """Become a user who has only a name."""
    _refuse_bot(await unbanned_login(call.services, call.caller))
    if not call.services.config.guests:
        raise Refusal("server.no_guests")
    storage.require_space(call.services)
    await limits.spend(call.services, (NEW_USERS, call.caller.address))
    return signed_in(
        call, await _create_guests(call.services, body.name, group=call.caller.address), body.name
    )


@endpoint("POST", "/api/accounts", needs=Who.ANYONE, status=201)
async def sign_up(call: Call, body: NewCredentials) -> SignedIn:
    """Create an account and sign in. A guest who calls this keeps their id, name, token and rooms."""
    login = _refuse_bot(await unbanned_login(call.services, call.caller))
    if not call.services.config.sign_up:
        raise Refusal("server.no_sign_up")
    guest = login.user if login and login.username is None else None
    if not guest:
        storage.require_space(call.services)
    bucket = (ACCOUNT_CHANGES, guest) if guest else (NEW_USERS, call.caller.address)
    await limits.spend(call.services, bucket)
    columns = await store.account_columns(body)
    with store.refusing_taken_username():
        if guest:
            return await _give_account_to_guest(call, columns)
        return await _create_account(call, columns)


@endpoint("POST", "/api/sessions", needs=Who.ANYONE, status=201)
async def sign_in(call: Call, body: SignIn) -> SignedIn:
    """Sign in to an account. Each sign-in gives a token of its own.

    If a guest calls this with `bring_rooms`, the guest ends, and the account takes over their rooms,
    and what they wrote and added.
    """
    services, address = call.services, call.caller.address
    require_passwords(services.config)
    present = _refuse_bot(await find_login(call.services, call.caller))
    await limits.spend(services, (SIGN_INS, address))
    seen = await store.load_account(services.coordinator.database, body.username)
    buckets = guesses_at_account(username_key(body.username), address)
    right = await check_guess(services, buckets, seen.password_hash if seen else None, body.password)
    wrong = Refusal("sign_in.wrong")
    if seen is None or not right:
        raise wrong
    token = Token.new(seen.id)

    async def add(transaction: Transaction) -> str:
        account = await store.load_user(transaction.connection, token.user)
        # The password may have been changed while it was being checked.
        if account is None or account.password_hash != seen.password_hash:
            raise wrong
        if account.banned:
            raise Refusal("sign_in.banned")
        await store.add_login(transaction, token)
        store.cache_login(
            transaction,
            token,
            Login(
                token.user,
                account.name,
                username=account.username,
                admin=account.admin,
                library=account.library,
            ),
        )
        return account.name

    name = await call.write(add, also=[USER(token.user)])
    if body.bring_rooms and present is not None:
        await merge_guest_into(call, token)
    return signed_in(call, token, name)


@endpoint("GET", "/api/sessions/current", needs=Who.ANYONE)
async def current_session(call: Call) -> Session:
    """Who the caller is signed in as, if anyone, and what this server lets them do."""
    login, config = _refuse_bot(await find_login(call.services, call.caller)), call.services.config
    account = sso = None
    if config.sso_issuer:
        guest = None if login and login.username else await find_guest(call.services, call.caller)
        sso = SingleSignOn(config.sso_label, config.sso_only, guest.name if guest else None)
    if login and login.username:
        guests = await store.merged_guests(call.services.coordinator.database, login.user)
        account = Account(login.username, login.admin, guests, login.sso)
    return Session(
        Person(login.user, login.name) if login else None,
        account,
        Allowed(config.guests, config.sign_up, may_create_rooms(config, login)),
        login is None and await store.is_banned(call.services.coordinator.database, call.caller.token),
        "none" if not config.media else "allowed" if login and login.may_use_library else "not_allowed",
        sso,
    )


# Not part of the GET above: only a write names its page's origin, which decides whether a cookie is Secure.
@endpoint("PUT", "/api/sessions/current/cookie", needs=Who.ANYONE, status=204)
async def renew_cookie(call: Call) -> None:
    """Make the browser keep its cookie for another 400 days. Does nothing for a caller who has none."""
    login = _refuse_bot(await find_login(call.services, call.caller))
    call.renew_cookie = login is not None or await store.is_banned(
        call.services.coordinator.database, call.caller.token
    )


@endpoint("DELETE", "/api/sessions/current", needs=Who.SIGNED_IN, status=204)
async def sign_out(call: Call) -> None:
    """End this login on every node."""
    token = call.caller.require_token()
    await call.write(lambda transaction: store.end_login(transaction, token.user, token.login))
    call.browser_token = None


@endpoint("DELETE", "/api/sessions", needs=Who.PERSON, status=204)
async def sign_out_everywhere(call: Call) -> None:
    """End every login of this user, this one included, and remove the bots that they made."""
    await call.write(
        lambda transaction: end_all_logins(call.services, transaction, call.user, actor=call.user)
    )
    call.browser_token = None
