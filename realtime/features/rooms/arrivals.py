"""Letting people into a room under its lock, any number in one transaction."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from consistency import Entry, Transaction
from realtime.access.domains import MAX_ROOMS_PER_USER, users_at_room_limit
from realtime.access.rights import Login, Status, no_such_room, require_person
from realtime.access.store import LOGIN_VIEW, MEMBERSHIP_VIEW, login_under_lock
from realtime.access.tokens import Token
from realtime.errors import Refusal
from realtime.features.rooms.invites import use_invite
from realtime.features.rooms.member_changes import write_members
from realtime.features.rooms.member_rules import Member
from realtime.features.rooms.room_rules import (
    MAX_WAITING,
    JoinContext,
    arrival,
    entering,
    require_seat,
    usable_invite,
)
from realtime.features.rooms.store import find_join_contexts

_COUNT_WAITING = "SELECT count(*) FROM members WHERE room_id = $1 AND status = 'waiting'"


@dataclass(frozen=True, slots=True)
class Entrant:
    """Someone whose invite and password have been checked against `seen`, under no lock."""

    token: Token
    code: str | None
    seen: JoinContext
    turned_away: Refusal | None = None

    @property
    def reads(self) -> list[Entry[Any]]:
        user = self.token.user
        return [LOGIN_VIEW(user, self.token.login), MEMBERSHIP_VIEW(self.seen.room, user)]


def _too_many_rooms() -> Refusal:
    return Refusal("user.too_many_rooms", max=MAX_ROOMS_PER_USER)


async def require_under_room_limit(transaction: Transaction, user: str) -> None:
    if await users_at_room_limit(transaction, [user]):
        raise _too_many_rooms()


@dataclass
class _Arrivals:
    """Those accepted so far. Nothing is written until all have been, so each is judged against this too."""

    transaction: Transaction
    at_room_limit: Collection[str]
    accepted: dict[str, tuple[JoinContext, Member]] = field(default_factory=dict)
    uses: Counter[str] = field(default_factory=Counter)
    seats: int = 0
    waiting: int | None = None

    def with_earlier(self, context: JoinContext) -> JoinContext:
        """As it would have been read had those before been written."""
        invite, earlier = context.invite, self.accepted.get(context.member.user)
        return replace(
            context,
            member=earlier[1] if earlier else context.member,
            invite=invite and replace(invite, used=invite.used + self.uses[invite.id]),
            member_count=context.member_count + self.seats,
        )

    async def consider(self, entrant: Entrant, login: Login, context: JoinContext) -> Status:
        if context.already_in:
            self.transaction.forgo_holds()
            return context.member.status
        if entrant.turned_away:
            raise entrant.turned_away
        if entrant.seen.already_in or context.password_hash != entrant.seen.password_hash:
            raise Refusal("room.changed_meanwhile")
        require_person(login)
        invite = usable_invite(context, self.transaction.now)
        member = arrival(context, invite)
        if member.user in self.at_room_limit:
            raise _too_many_rooms()
        if member.status is Status.MEMBER:
            require_seat(context)
            member = entering(context.member, member, context.settings, self.transaction.now)
            self.seats += 1
        else:
            await self._take_place_in_queue(context.room)
        self.accepted[member.user] = context, member
        if invite and invite.id != context.member.invite:
            self.uses[invite.id] += 1
        return member.status

    async def _take_place_in_queue(self, room: str) -> None:
        if self.waiting is None:
            self.waiting = int(await self.transaction.connection.fetchval(_COUNT_WAITING, room))
        if self.waiting >= MAX_WAITING:
            raise Refusal("room.queue_full")
        self.waiting += 1


async def let_in(transaction: Transaction, entrants: Sequence[Entrant]) -> list[Status | Refusal]:
    """For each in turn, their status or why not. It needs the room's exclusive lock, and each user's."""
    room, users = entrants[0].seen.room, [entrant.token.user for entrant in entrants]
    keys = [(room, entrant.token.user, entrant.code) for entrant in entrants]
    contexts = await find_join_contexts(transaction.connection, keys)
    arrivals = _Arrivals(transaction, await users_at_room_limit(transaction, users))
    results: list[Status | Refusal] = []
    for entrant, context in zip(entrants, contexts, strict=True):
        try:
            login = await login_under_lock(transaction, entrant.token)
            if context is None:
                raise no_such_room()
            results.append(await arrivals.consider(entrant, login, arrivals.with_earlier(context)))
        except Refusal as refusal:
            results.append(refusal)
    await write_members(transaction, list(arrivals.accepted.values()))
    for invite, times in arrivals.uses.items():
        await use_invite(transaction, room, invite, times)
    return results
