"""What a user may change about themselves."""

from msgspec.structs import replace

from consistency import Transaction
from realtime.access.passwords import Password, hash_password
from realtime.access.permissions import Who
from realtime.access.rights import Person
from realtime.access.store import login_under_lock
from realtime.engine.decoding import Fields
from realtime.engine.endpoints import Call, endpoint
from realtime.errors import Refusal
from realtime.features.accounts import store
from realtime.features.accounts.guessing import check_guess, guesses_at_account
from realtime.features.accounts.lifecycle import NAME_WITHDRAWN, USER_RENAMED, delete_user, end_all_logins
from realtime.features.accounts.rules import ACCOUNT_CHANGES, NewName, NewPassword, username_key


class PasswordChange(NewPassword, frozen=True):
    password: Password


class DeleteSelf(Fields, frozen=True):
    password: Password | None = None
    delete_rooms: bool = False


async def _confirm(call: Call, password: str | None) -> store.UserRow:
    """A token alone, perhaps on a borrowed computer, must not be enough to take or destroy an account."""
    seen = await store.load_user(call.services.coordinator.database, call.user)
    if seen is None:
        raise Refusal("login.ended")
    if seen.sso:
        if not await store.is_confirmed(
            call.services.coordinator.database, call.caller.require_token().login
        ):
            raise Refusal("sso.not_confirmed")
    elif seen.username is not None:
        buckets = guesses_at_account(username_key(seen.username), call.caller.address)
        if not password or not await check_guess(call.services, buckets, seen.password_hash, password):
            raise Refusal("password.wrong")
    return seen


async def _require_still_confirmed(transaction: Transaction, seen: store.UserRow) -> None:
    user = await store.load_user(transaction.connection, seen.id)
    if user is None or user.password_hash != seen.password_hash:
        raise Refusal("password.changed_meanwhile")


@endpoint("PATCH", "/api/users/me", needs=Who.PERSON, limit=ACCOUNT_CHANGES)
async def rename(call: Call, body: NewName) -> Person:
    """Change the name that others see. Messages already sent keep the old one.

    In a room where it looks like someone else's, it gets a number.
    """
    token = call.caller.require_token()

    async def change(transaction: Transaction) -> None:
        login = await login_under_lock(transaction, token)
        rooms = await store.change_user(transaction, call.user, name=body.name)
        store.cache_login(transaction, token, replace(login, name=body.name))
        for listener in call.services.listeners(USER_RENAMED):
            await listener(transaction, call.user, body.name, rooms)

    async with call.budget().turn("renames"):
        await call.write(change)
    return Person(call.user, body.name)


@endpoint("PUT", "/api/users/me/password", needs=Who.PERSON, limit=ACCOUNT_CHANGES, status=204)
async def change_password(call: Call, body: PasswordChange) -> None:
    """Change an account's password. Every login but this one ends, and the account's bots are removed."""
    if call.login.sso:
        raise Refusal("sso.no_password")
    seen = await _confirm(call, body.password)
    if seen.username is None:
        raise Refusal("password.guest_has_none")
    password_hash = await hash_password(body.new_password)

    async def change(transaction: Transaction) -> None:
        await _require_still_confirmed(transaction, seen)
        await end_all_logins(
            call.services,
            transaction,
            call.user,
            actor=call.user,
            but=call.caller.require_token().login,
            password_hash=password_hash,
        )

    await call.write(change)


@endpoint("DELETE", "/api/users/me", needs=Who.PERSON, limit=ACCOUNT_CHANGES, status=204)
async def delete_self(call: Call, body: DeleteSelf) -> None:
    """Delete this user, free their seats, and delete the rooms they own. An account needs its `password`.

    One that uses single sign-on has none, and first confirms at `/api/sso/confirmations`.
    If other people are in one of those rooms, the answer is `conflict` unless `delete_rooms` is true.
    Their messages stay, and within a minute the history shows them as by `[deleted-user]`.
    """
    seen = await _confirm(call, body.password)

    async def delete(transaction: Transaction) -> None:
        await _require_still_confirmed(transaction, seen)
        await delete_user(call.services, transaction, call.user, shared_rooms_too=body.delete_rooms)
        for listener in call.services.listeners(NAME_WITHDRAWN):
            await listener(transaction, call.user)

    await call.write(delete)
    call.browser_token = None
