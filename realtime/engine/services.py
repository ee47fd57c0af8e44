"""What a node lends to the features: its stores, its settings, reads of rights, and hooks."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import msgspec

from consistency import Coordinator, Domain, Entry, Readings
from realtime.access.permissions import Need, Who
from realtime.access.rights import Login, Rights, admit, authenticate
from realtime.access.store import LOGIN_VIEW, MEMBERSHIP_VIEW
from realtime.access.tokens import Token
from realtime.config import Config
from realtime.engine.activity import Activity
from realtime.errors import Refusal

if TYPE_CHECKING:
    from realtime.engine.feature import Catalog

T = TypeVar("T")
F = TypeVar("F")


class Listener(NamedTuple):
    hook: "Hook[Any] | Domain"
    function: object


class Hook(Generic[F]):
    """A point at which a feature calls those to its right, which it may not import. `F` is their type."""

    def listener(self, function: F) -> Listener:
        return Listener(self, function)


def on_outside_change(domain: Domain, catch_up: Callable[..., Awaitable[object]]) -> Listener:
    """`catch_up(transaction, *key)` does what a command would have, after another program changed a row."""
    return Listener(domain, catch_up)


class Caller(msgspec.Struct, frozen=True):
    token: Token | None
    base_url: str
    """Where this client reaches the server, with no slash at the end."""
    address: str
    """What rate limits count against: an IPv4 address, or an IPv6 /64."""

    def require_token(self) -> Token:
        if self.token is None:
            raise Refusal("login.ended")
        return self.token


class Authorized(msgspec.Struct, frozen=True):
    rights: Rights
    version: int
    """Of the rights."""
    content: Readings


@dataclass(frozen=True, slots=True, eq=False)
class Services:
    config: Config
    catalog: "Catalog"
    coordinator: Coordinator
    activity: Activity = field(default_factory=Activity)
    _local: dict[type, Any] = field(default_factory=dict)

    def local(self, kind: type[T]) -> T:
        """A feature's own state on this node: one instance of the class, made on first use."""
        if kind not in self._local:
            self._local[kind] = kind()
        state: T = self._local[kind]
        return state

    def listeners(self, hook: Hook[F]) -> list[F]:
        """In the order of the features."""
        return self.catalog.listeners[hook]

    def accept(self, login: Login | None, who: Who = Who.SIGNED_IN) -> Login:
        """`authenticate`, by this node's clock and settings."""
        return authenticate(self.unless_suspended(login), self.coordinator.now(), who)

    def unless_suspended(self, login: Login | None) -> Login | None:
        """With only single sign-on, other people's logins are kept, but open nothing."""
        return None if self.config.sso_only and login and not (login.sso or login.is_bot) else login

    async def authenticate(self, caller: Caller, who: Who = Who.SIGNED_IN) -> Login:
        token = caller.require_token()
        reading = await self.coordinator.read(LOGIN_VIEW(token.user, token.login))
        login = self.accept(reading.value, who)
        self.activity.note(login.user)
        return login

    async def authorize(
        self, caller: Caller, room: str, need: Need, content: Sequence[Entry[Any]] = ()
    ) -> Authorized:
        """Read `content`, then the caller's rights, so that nothing committed after a revocation is shown."""
        token = caller.require_token()
        login, membership = LOGIN_VIEW(token.user, token.login), MEMBERSHIP_VIEW(room, token.user)
        readings = await self.coordinator.read_many(content, guards=[login, membership])
        place = readings[membership]
        rights = admit(self.accept(readings[login].value), place.value, room)
        rights.require(need)
        self.activity.note_visit(room, token.user)
        return Authorized(rights, place.version, readings)


PUBLIC_NAME = Hook[Callable[[Services, str], Awaitable[str | None]]]()
"""With what may be a room's id. It returns the room's name if that is shown to the whole world."""

CAME_OR_WENT = Hook[Callable[[Services, str, str, bool], None]]()
"""With a room, a user and whether they came, at their first and last connection to it on this node."""
