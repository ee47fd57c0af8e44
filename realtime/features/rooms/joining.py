"""Getting into a room: what it takes, joining, and withdrawing a request to join."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import msgspec

from consistency import Claim, Rate, SoldOut, Stock, Transaction
from realtime.access.domains import ROOM, USER
from realtime.access.permissions import Who
from realtime.access.rights import Login, Status, no_such_room, require_person
from realtime.access.store import MEMBERSHIP_VIEW
from realtime.access.tokens import new_id
from realtime.engine import storage
from realtime.engine.batches import Batched
from realtime.engine.commands import request_for, write_as
from realtime.engine.decoding import Fields, RequestId
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.limits import queued, spend
from realtime.engine.services import Caller, Hook, Services
from realtime.errors import Refusal
from realtime.features.accounts.guessing import check_guess, guesses_at_room
from realtime.features.accounts.sessions import unbanned_login
from realtime.features.rooms.arrivals import Entrant, let_in
from realtime.features.rooms.invitation import SharedShowing, disclosure, read_showing
from realtime.features.rooms.listings import Showing
from realtime.features.rooms.member_changes import save_member
from realtime.features.rooms.member_rules import Member, Outcome, after_leaving, true_outcome
from realtime.features.rooms.room_rules import JoinContext, arrival, refusal_to_join, usable_invite
from realtime.features.rooms.seats import make_space
from realtime.features.rooms.store import JoinKey, find_join_contexts, load_join_context

JOINS = Rate("requests to join", burst=60, every=1)
SEATS = Stock(
    "seats",
    ROOM,
    "SELECT max_members - member_count FROM rooms JOIN room_access ON room_id = rooms.id WHERE rooms.id = $1",
)
INVITE_USES = Stock("invite_uses", ROOM, "SELECT uses - used FROM invites WHERE room_id = $1 AND id = $2")
FEW_LEFT = 32
"""With more seats or uses than this left, a claim would only keep a join from sharing a transaction."""
_WAS_IN = """
SELECT true FROM members WHERE room_id = $1 AND user_id = $2 AND status IN ('member', 'waiting')
"""
_OWN_INVITE = """
SELECT code FROM members JOIN invites ON invites.id = invite_id
WHERE members.room_id = $1 AND user_id = $2 AND (status = 'kicked' OR status = 'left' AND outcome IS NOT NULL)
"""

START_WILL_HAPPEN = Hook[Callable[[Services, Caller, str], Awaitable[bool]]]()
"""With a room whose `starts_at` is to come. It returns whether that start would take place as things are."""

Offered = Annotated[str, msgspec.Meta(max_length=256)]


class InviteOffer(Fields, frozen=True):
    invite: Offered | None = None


class DoorRequest(InviteOffer, frozen=True):
    returning: bool = False


class _Attempt(InviteOffer, frozen=True):
    """What a receipt is for. Another field would make a repeat across an upgrade a different request."""

    password: Offered | None = None
    id: RequestId | None = None


class JoinRequest(_Attempt, frozen=True):
    returning: bool = False


class Joined(msgspec.Struct, frozen=True):
    status: Literal["member", "waiting"]


class JoinPreview(msgspec.Struct, frozen=True):
    id: str
    name: str
    """Empty for someone who was removed, or who has no way in."""
    status: Status
    password: bool
    shareable: bool
    """The invite that was given works, and has no label or limit, so it can be passed on."""
    may_join: bool
    """The caller is inside or waiting, or can ask to join with what they gave."""
    outcome: Outcome | None = None
    """For `kicked`, that they were only turned down. For `left`, that they withdrew, were forgiven, or
    were `away` when their seat was needed."""
    attendance: bool = False
    """The room keeps attendance. Show this before joining."""
    starts_at: int | None = None
    """A scheduled start that is still to come, in Unix milliseconds."""
    invited_by: str | None = None
    """Who made the invite, by their name in the room. For an outsider whose invite works."""
    showing: Showing | None = None
    """What was on up to 5 seconds ago. For an outsider whose invite needs no password or approval."""


@Batched
async def _find_context(services: Services, asked: list[JoinKey]) -> list[JoinContext | None]:
    return await find_join_contexts(services.coordinator.database, asked)


async def _find_context_and_code(
    services: Services, caller: Caller, room: str, asked: DoorRequest | JoinRequest
) -> tuple[JoinContext | None, str | None]:
    """The code is the one offered or, for someone who is returning, the one that they last came by."""
    user, code = caller.token.user if caller.token else "", asked.invite
    context = await _find_context(services, (room, user, code), group=caller.address)
    was_here = context is not None and context.member.status in (Status.KICKED, Status.LEFT)
    if was_here and asked.returning and not code and await unbanned_login(services, caller):
        code = await services.coordinator.database.fetchval(_OWN_INVITE, room, user)
        context = await _find_context(services, (room, user, code), group=caller.address)
    return context, code


def _as_stranger(context: JoinContext) -> JoinContext:
    """For a token that proves nothing. It does not get back the use that its user made of the invite."""
    invite = context.invite
    if invite and invite.id == context.member.invite:
        invite = replace(invite, used=invite.used + 1)
    return replace(context, member=Member(""), kept_out=False, invite=invite)


async def preview(
    services: Services, caller: Caller, room: str, asked: DoorRequest, shared: SharedShowing | None = None
) -> JoinPreview:
    began = time.monotonic()
    database, user = services.coordinator.database, caller.token.user if caller.token else ""
    context, _ = await _find_context_and_code(services, caller, room, asked)
    login = await unbanned_login(services, caller)  # Content first, rights second.
    known = login is not None and login.only_room in (None, room)
    if context is None:
        raise (
            Refusal("room.deleted")
            if known and await database.fetchval(_WAS_IN, room, user)
            else no_such_room()
        )
    if not known:
        context = _as_stranger(context)
    status, refusal = context.member.status, refusal_to_join(context, services.coordinator.now())
    outcome = true_outcome(status, context.member.outcome)
    if refusal and status is Status.NONE:
        raise refusal
    if refusal:
        # Someone who was once inside learns why they are out, and nothing that may have changed since.
        return JoinPreview(room, "", status, password=False, shareable=False, may_join=False, outcome=outcome)
    name = "" if context.kept_out else context.settings.name
    shareable = context.invite is not None and context.invite.is_for_anyone
    settings, now = context.settings, services.coordinator.now()
    inviter, tells_showing = disclosure(context, now)
    tells_showing = tells_showing and (known or services.config.guests)
    if tells_showing and shared is None:
        shared = await read_showing(services, room)
        if shared.is_newer_than(began):  # Content first, rights second.
            return await preview(services, caller, room, asked, shared)
    to_come = not context.kept_out and (settings.starts_at or 0) > now * 1000
    for will_happen in services.listeners(START_WILL_HAPPEN):
        to_come = to_come and await will_happen(services, caller, room)
    return JoinPreview(
        room,
        name,
        status,
        settings.has_password,
        shareable,
        may_join=True,
        outcome=outcome,
        attendance=settings.attendance,
        starts_at=settings.starts_at if to_come else None,
        invited_by=inviter,
        showing=shared.showing if shared and tells_showing else None,
    )


async def join_room(
    services: Services, caller: Caller, login: Login, room: str, asked: JoinRequest
) -> Joined:
    """For any transport. `login` is the caller's, from `services.authenticate`."""
    await spend(services, (JOINS, login.user))
    if login.only_room != room:
        require_person(login)
    while True:
        try:
            return await _try_to_join(services, caller, room, asked)
        except Refusal as refusal:
            # Each further attempt means that a seat was free, and that someone else took it.
            is_full = refusal.reason == "room.full"
            if not (is_full and await make_space(services, room, queue=room, group=caller.address)):
                raise


async def _try_to_join(services: Services, caller: Caller, room: str, asked: JoinRequest) -> Joined:
    seen, code = await _find_context_and_code(services, caller, room, asked)
    if seen is None:
        raise no_such_room()
    entrant = Entrant(caller.require_token(), code, seen)
    async with queued(services, f"room {room}", at_once=16):
        try:
            claims = [] if seen.already_in else await _check_outsider(services, caller, seen, asked.password)
        except Refusal as refusal:
            # Someone who was inside may be repeating the request that let them in, and gets its first result.
            if asked.id is None or seen.member.status is Status.NONE:
                raise
            claims, entrant = [], replace(entrant, turned_away=refusal)
        if claims or asked.id is not None:
            return await _enter_alone(services, entrant, asked, claims)
    return _joined(await _enter_together(services, entrant, queue=room, group=caller.address))


async def _check_outsider(
    services: Services, caller: Caller, context: JoinContext, password: str | None
) -> list[Claim]:
    """Check the invite and password under no lock. Returns claims on what may be about to run out."""
    room, user = context.room, context.member.user
    invite = usable_invite(context, services.coordinator.now())
    if context.member.status is Status.NONE:
        storage.require_space(services)
    if context.password_hash is not None:
        if not password:
            raise Refusal("room.password_needed")
        buckets = guesses_at_room(room, user, caller.address)
        if not await check_guess(services, buckets, context.password_hash, password):
            raise Refusal("room.password_wrong")
    claims = []
    if invite and invite.uses is not None and invite.uses - invite.used <= FEW_LEFT:
        claims.append(INVITE_USES.claim(room, invite.id, holder=user))
    few_seats = context.settings.max_members - context.member_count <= FEW_LEFT
    if few_seats and arrival(context, invite).status is Status.MEMBER:
        claims.append(SEATS.claim(room, holder=user))
    return claims


def _joined(status: Status) -> Joined:
    return Joined("member" if status is Status.MEMBER else "waiting")


@Batched
async def _enter_together(services: Services, entrants: list[Entrant]) -> list[Status | Refusal]:
    room = entrants[0].seen.room
    return await services.coordinator.write(
        partial(let_in, entrants=entrants),
        shared=[USER(entrant.token.user) for entrant in entrants],
        exclusive=[ROOM(room)],
        reads=[entry for entrant in entrants for entry in entrant.reads],
        # Nobody repeats it, but its receipt tells what became of a commit whose reply was lost.
        request=request_for(entrants[0].token, room, new_id(), "join", Fields()),
    )


async def _enter_alone(
    services: Services, entrant: Entrant, asked: JoinRequest, claims: list[Claim]
) -> Joined:
    """For a request that needs a receipt of its own, to be repeated or to settle its claims."""
    token, room = entrant.token, entrant.seen.room

    async def enter(transaction: Transaction, _: Login) -> Joined:
        if first := transaction.replay():
            return msgspec.json.decode(first, type=Joined)
        [status] = await let_in(transaction, [entrant])
        if isinstance(status, Refusal):
            raise status
        transaction.answer(msgspec.json.encode(_joined(status)))
        return _joined(status)

    request_id = new_id() if asked.id is None else asked.id
    request = request_for(token, room, request_id, "join", _Attempt(asked.invite, asked.password))
    write = partial(
        write_as, services, token, enter, exclusive=[ROOM(room)], reads=entrant.reads, request=request
    )
    try:
        return await write(claims=claims)
    except SoldOut as error:
        # The last unit may have gone to this very person, in another tab or an earlier try of this request.
        context = await load_join_context(services.coordinator.database, room, token.user)
        if context.member.status is not Status.NONE:
            return await write()
        raise (Refusal("room.full") if error.stock == SEATS.name else Refusal("invite.used_up")) from None


@endpoint("POST", "/api/rooms/{room}/door", needs=Who.ANYONE)
async def preview_join(call: Call, body: DoorRequest) -> JoinPreview:
    """The caller's status in a room, and what joining takes. Outsiders need an invite, unless it is open.

    With `returning` and no `invite`, here and in joining, someone who was removed, turned down or forgiven,
    or who withdrew, offers the invite that they last came by.
    """
    return await preview(call.services, call.caller, call.room, body)


# The function's name is its released `operationId`.
@endpoint("GET", "/api/rooms/{room}", needs=Who.ANYONE)
async def look_at_door(call: Call, query: InviteOffer) -> JoinPreview:
    """The same as `POST /api/rooms/{room}/door`. Send an invite there, since proxies log addresses."""
    return await preview(call.services, call.caller, call.room, DoorRequest(query.invite))


@endpoint("POST", "/api/rooms/{room}/join", needs=Who.SIGNED_IN)
async def join(call: Call, body: JoinRequest) -> Joined:
    """Join a room, or ask to. For someone already inside or waiting, it changes nothing."""
    return await join_room(call.services, call.caller, call.login, call.room, body)


@endpoint("DELETE", "/api/rooms/{room}/join", needs=Who.SIGNED_IN, status=204)
async def withdraw(call: Call) -> None:
    """Stop waiting to be let in. For someone who is already out, it changes nothing."""
    # This only refuses: it keeps strangers off the room's lock.
    membership = await call.services.coordinator.read(MEMBERSHIP_VIEW(call.room, call.user))
    if membership.value.status is Status.NONE:
        raise no_such_room()

    async def stop_waiting(transaction: Transaction) -> None:
        context = await load_join_context(transaction.connection, call.room, call.user)
        if context.member.status is Status.MEMBER:
            raise Refusal("member.already_inside")
        await save_member(transaction, context, after_leaving(context.member))

    await call.write(stop_waiting)
