"""Who is connected to a room on this node, and with which rights, as of one version of the room's Access."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from consistency import Database
from realtime.access.rights import Login, Rights, admit, authenticate
from realtime.access.store import MemberFacts, RoomFacts, load_audience
from realtime.engine.peers import CloseReason, Peer
from realtime.engine.services import Caller
from realtime.errors import Code, Refusal

_CLOSE_REASONS = {
    Code.UNAUTHENTICATED: CloseReason.SIGNED_OUT,
    Code.FORBIDDEN: CloseReason.REMOVED,
    Code.NOT_FOUND: CloseReason.ROOM_DELETED,
}


@dataclass(slots=True, eq=False)
class Subscriber:
    """One login's connection to one room."""

    caller: Caller
    room: str
    peer: Peer
    # These three are set by `Audience` from one snapshot, and trusted only after the pump checks Access.
    login: Login | None = None
    rights: Rights | None = None
    rights_version: int = 0

    @property
    def user(self) -> str:
        return self.caller.require_token().user

    @property
    def is_host(self) -> bool:
        """As last seen, so only for deciding whose turn it is."""
        return self.rights is not None and self.rights.is_host


class Audience:
    def __init__(self, database: Database, room: str) -> None:
        self._database = database
        self._room = room
        self._version: int | None = None
        self._facts = RoomFacts()
        self._new: set[Subscriber] = set()
        self._by_user: dict[str, list[Subscriber]] = {}
        self._members: dict[str, MemberFacts] = {}
        self._expiring: dict[Subscriber, float] = {}
        self._next_expiry = math.inf
        self.size = 0

    def __iter__(self) -> Iterator[Subscriber]:
        yield from self._new
        for subscribers in self._by_user.values():
            yield from subscribers

    def of_user(self, user: str) -> Sequence[Subscriber]:
        return self._by_user.get(user, ())

    def add(self, subscriber: Subscriber) -> None:
        self._new.add(subscriber)
        self.size += 1

    def remove(self, subscriber: Subscriber) -> None:
        self.size -= 1
        self._expiring.pop(subscriber, None)
        subscriber.rights = None  # A request to observe may still be waiting for its batch.
        if subscriber in self._new:
            self._new.remove(subscriber)
            return
        user = subscriber.user
        self._by_user[user].remove(subscriber)
        if not self._by_user[user]:
            del self._by_user[user], self._members[user]

    @property
    def has_new(self) -> bool:
        return bool(self._new)

    def is_current(self, access_version: int) -> bool:
        # A new subscriber was admitted by an earlier read, which this version says nothing about.
        return access_version == self._version and not self._new

    async def refresh(self, now: float) -> list[Subscriber]:
        """Read what changed, close those who lost access, and return all who were checked again."""
        new = list(self._new)
        new_users = {subscriber.user for subscriber in new}
        changes = await load_audience(self._database, self._room, self._version, new_users)
        for subscriber in self._new.intersection(new):
            self._new.remove(subscriber)
            self._by_user.setdefault(subscriber.user, []).append(subscriber)
        concerned = (changes.members.keys() | new_users) & self._by_user.keys()
        for user in concerned:
            self._members[user] = changes.members.get(user, MemberFacts())
            for subscriber in self._by_user[user]:
                subscriber.login = changes.logins.get(subscriber.caller.require_token().login)
        users = concerned if changes.room == self._facts else self._by_user.keys()
        self._version, self._facts = changes.version, changes.room
        checked = [subscriber for user in users for subscriber in self._by_user[user]]
        for subscriber in checked:
            self._check(subscriber, now)
        return checked

    def close_expired(self, now: float) -> None:
        """It runs before every push, and with single sign-on every login expires."""
        if now < self._next_expiry:
            return
        for subscriber in [each for each, expiry in self._expiring.items() if expiry <= now]:
            del self._expiring[subscriber]
            self._check(subscriber, now)
        self._next_expiry = min(self._expiring.values(), default=math.inf)

    def admit(self, subscriber: Subscriber, now: float) -> Rights:
        """Work out a subscriber's rights from the last snapshot, or refuse."""
        membership, versions = self._members[subscriber.user].membership(self._facts)
        login = authenticate(subscriber.login, now)
        subscriber.rights, subscriber.rights_version = admit(login, membership, self._room), sum(versions)
        if login.expires_at is not None:
            self._expiring[subscriber] = login.expires_at
            self._next_expiry = min(self._next_expiry, login.expires_at)
        return subscriber.rights

    def _check(self, subscriber: Subscriber, now: float) -> None:
        try:
            self.admit(subscriber, now)
        except Refusal as refusal:
            subscriber.rights = None
            reason = _CLOSE_REASONS[refusal.code]
            subscriber.peer.close(
                reason, "The room was deleted." if reason is CloseReason.ROOM_DELETED else refusal.message
            )
