"""The code flow, from the page's side: begin, come back, and sign in or confirm who one is."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

import msgspec
import structlog

from consistency import Transaction
from realtime.access.audit import OPERATOR
from realtime.access.domains import USER
from realtime.access.permissions import Who
from realtime.access.tokens import Token, new_id
from realtime.config import Config
from realtime.engine import limits, storage
from realtime.engine.decoding import Fields
from realtime.engine.endpoints import Call, Redirect, endpoint
from realtime.engine.services import Hook, Services
from realtime.errors import Refusal
from realtime.features.accounts import store as accounts
from realtime.features.accounts.lifecycle import end_all_logins
from realtime.features.accounts.rules import ACCOUNT_CHANGES, username_key
from realtime.features.accounts.sessions import (
    NEW_USERS,
    SIGN_INS,
    SignedIn,
    find_guest,
    merge_guest_into,
    signed_in,
    unbanned_login,
)
from realtime.features.sso import store
from realtime.features.sso.attempts import Attempt
from realtime.features.sso.claims import (
    Claims,
    bad_token,
    groups_in,
    name_in,
    party_of,
    require_fresh,
    username_for,
)
from realtime.features.sso.provider import CALLBACK_PATH, KEPT_SECONDS, Trouble, error_name, provider_of

log = structlog.get_logger(__name__)

ADMIN_BY_GROUP = Hook[Callable[[Transaction, str, bool], Awaitable[None]]]()
"""With a user, and whether the provider's group has just made them an administrator, or ceased to."""

_Short = Annotated[str, msgspec.Meta(max_length=512)]
_Code = Annotated[str, msgspec.Meta(max_length=4096)]
_REDEEMED_AT_ONCE = 16


class SsoBeginning(Fields, frozen=True):
    fresh: bool = False
    """Have the provider ask who they are, even if it knows."""


class SsoAttempt(msgspec.Struct, frozen=True):
    url: str
    attempt: str
    """A secret, which the browser keeps until it is back."""


class SsoCallback(msgspec.Struct, frozen=True):
    """Providers add parameters of their own, so unknown ones are ignored."""

    state: _Short = ""
    code: _Code = ""
    error: _Short = ""
    iss: _Short = ""


class SsoReturn(Fields, frozen=True):
    attempt: _Short
    state: _Short
    code: _Code = ""
    error: _Short = ""
    iss: _Short = ""


class SsoSignIn(SsoReturn, frozen=True):
    bring_rooms: bool = False


class _Identified(NamedTuple):
    attempt: Attempt
    claims: Claims
    profile: Claims


@endpoint("POST", "/api/sso/attempts", needs=Who.ANYONE, status=201)
async def begin_sso(call: Call, body: SsoBeginning) -> SsoAttempt:
    """Begin a single sign-on: keep `attempt`, and send the browser to `url`. It lasts for 30 minutes."""
    services, provider = call.services, provider_of(call.services)
    await limits.spend(services, (SIGN_INS, call.caller.address))
    attempt = Attempt.begin(*await store.key_and_time(services.coordinator.database))
    return SsoAttempt(await provider.authorization_url(attempt, fresh=body.fresh), attempt.text)


@endpoint("GET", CALLBACK_PATH, needs=Who.ANYONE, status=303)
async def sso_callback(call: Call, query: SsoCallback) -> Redirect:
    """Where the provider sends the browser back. It leads to the front page, with the query after `#sso&`."""
    provider_of(call.services)
    # A fragment is in no later request, not even as a Referer.
    given = {name: value for name, value in msgspec.structs.asdict(query).items() if value}
    return Redirect(f"../../#sso&{urlencode(given)}")


async def _identify(call: Call, body: SsoReturn) -> _Identified:
    services, provider = call.services, provider_of(call.services)
    await limits.spend(services, (SIGN_INS, call.caller.address))
    key, now = await store.key_and_time(services.coordinator.database)
    attempt = Attempt.resume(key, now, body.attempt, body.state)
    if body.iss and body.iss != services.config.sso_issuer:
        raise bad_token("iss")
    if body.error == "access_denied":
        raise Refusal("sso.denied")
    if body.error or not body.code:
        raise Refusal("sso.provider_error", error=error_name(body.error))
    async with limits.queued(services, "codes", at_once=_REDEEMED_AT_ONCE):
        try:
            return _Identified(
                attempt, *await provider.identify(attempt, body.code, services.coordinator.now)
            )
        except Refusal as refusal:
            if refusal.reason != "sso.code_refused":  # Which anyone can cause.
                cause = refusal.detail if isinstance(refusal, Trouble) else refusal.message
                log.warning("A single sign-on failed", reason=refusal.reason, cause=cause)
            raise


def _groups(config: Config, profile: Claims) -> list[str]:
    groups = groups_in(profile, config.sso_groups_claim)
    if groups is None and (config.sso_group or config.sso_admin_group):
        log.warning("The provider named no groups for someone: check --sso-scopes and --sso-groups-claim")
    return groups or []


async def _lock_user(transaction: Transaction, claims: Claims, new: str) -> accounts.UserRow | None:
    """Under the identity's lock. They may have been deleted by the time that their own lock is taken."""
    known = await store.find_user(transaction.connection, claims)
    await transaction.lock(USER(user) for user in (known, new) if user)
    return await accounts.load_user(transaction.connection, known) if known else None


async def _admin_columns(
    services: Services, transaction: Transaction, user: str, old: accounts.UserRow | None, groups: list[str]
) -> dict[str, Any]:
    """One whom the operator made an administrator stays one, in the group or out of it."""
    in_group = services.config.sso_admin_group in groups
    if (in_group and not (old and old.admin)) or (not in_group and old and old.admin_by_group):
        for listener in services.listeners(ADMIN_BY_GROUP):
            await listener(transaction, user, in_group)
        return {"admin": in_group, "admin_by_group": in_group}
    return {}


async def _shut_out(call: Call, claims: Claims) -> None:
    """The provider has just said that they are not in the group, so what they still hold ends now."""

    async def end(transaction: Transaction) -> None:
        if old := await _lock_user(transaction, claims, ""):
            columns = await _admin_columns(call.services, transaction, old.id, old, [])
            await end_all_logins(call.services, transaction, old.id, actor=OPERATOR, **columns)

    await call.write(end, also=store.locks_for(party_of(claims)))


@endpoint("POST", "/api/sso/sessions", needs=Who.ANYONE, status=201)
async def sign_in_by_sso(call: Call, body: SsoSignIn) -> SignedIn:
    """Finish a single sign-on, with the `attempt` and what the provider sent back. The token expires.

    The first one makes an account. `bring_rooms` is as for a sign-in with a password.
    """
    services, config = call.services, call.services.config
    attempt, claims, profile = await _identify(call, body)
    party, groups = party_of(claims), _groups(config, profile)
    if config.sso_group and config.sso_group not in groups:
        await _shut_out(call, claims)
        raise Refusal("sso.not_in_group")
    if not await store.find_user(services.coordinator.database, claims):
        await unbanned_login(services, call.caller)
        storage.require_space(services)
        await limits.spend(services, (NEW_USERS, call.caller.address))

    async def enter(transaction: Transaction) -> tuple[Token, str]:
        await store.use_attempt(transaction, attempt)
        await store.require_not_logged_out(transaction, party, attempt)
        old = await _lock_user(transaction, claims, new := new_id())
        if old and old.banned:
            raise Refusal("sign_in.banned")
        token = Token.new(old.id if old else new)
        columns = await _admin_columns(services, transaction, token.user, old, groups)
        if old is None:
            username = username_for(profile, new)
            name, key = name_in(profile) or username, username_key(username)
            await accounts.insert_user(
                transaction,
                new,
                name,
                kind="account",
                sso=True,
                username=username,
                username_key=key,
                **columns,
            )
        expires_at = transaction.now + config.sso_login_hours * 3600
        await accounts.add_login(transaction, token, expires_at, **(columns if old else {}))
        await store.save_identity(transaction, claims, token.user)
        await store.add_session(transaction, token.login, party)
        return token, old.name if old else name

    token, name = await call.write(enter, also=store.locks_for(party))
    if body.bring_rooms and await find_guest(services, call.caller):
        await merge_guest_into(call, token)
    return signed_in(call, token, name)


@endpoint("POST", "/api/sso/confirmations", needs=Who.PERSON, limit=ACCOUNT_CHANGES, status=204)
async def confirm_by_sso(call: Call, body: SsoReturn) -> None:
    """Finish a `fresh` attempt as the caller's own identity. For 5 minutes, this login may delete them."""
    attempt, claims, _ = await _identify(call, body)
    metadata = await provider_of(call.services).metadata.get(KEPT_SECONDS)
    require_fresh(claims, metadata.claims_supported)
    login, party = call.caller.require_token().login, party_of(claims)

    async def confirm(transaction: Transaction) -> None:
        if await store.find_user(transaction.connection, claims) != call.user:
            raise Refusal("sso.other_account")
        await store.use_attempt(transaction, attempt)
        await store.require_not_logged_out(transaction, party, attempt)
        await accounts.confirm_login(transaction, login)
        await store.add_session(transaction, login, party)

    await call.write(confirm, also=store.locks_for(party))
