"""What a node lends to the features, and who is asking."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from consistency import Connection, Coordinator, Entry, Readings
from realtime.core.activity import Activity
from realtime.core.config import Config
from realtime.core.ids import Token
from realtime.core.permissions import Need
from realtime.core.rights import Login, Rights, admit, authenticate, signed_out
from realtime.core.rights_store import LOGIN, STANDING

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Caller:
    token: Token | None
    base_url: str
    """Where this client reaches the server, with no slash at the end."""
    address: str
    """What rate limits count against: an IPv4 address, or an IPv6 /64."""

    def require_token(self) -> Token:
        if self.token is None:
            raise signed_out()
        return self.token


@dataclass(frozen=True, slots=True)
class Authorized:
    rights: Rights
    version: int
    """Of the rights."""
    content: Readings


@dataclass(frozen=True, slots=True)
class Services:
    config: Config
    coordinator: Coordinator
    _local: dict[type, Any] = field(default_factory=dict)

    def local(self, kind: type[T]) -> T:
        """A feature's own state on this node: one instance of the class, made on first use."""
        if kind not in self._local:
            self._local[kind] = kind()
        state: T = self._local[kind]
        return state

    async def authenticate(self, caller: Caller) -> Login:
        token = caller.require_token()
        reading = await self.coordinator.read(LOGIN(token.user, token.login))
        login = authenticate(reading.value, self.coordinator.now())
        self.local(Activity).note(login.user)
        return login

    async def authorize(
        self, caller: Caller, room: str, need: Need, content: Sequence[Entry[Any]] = ()
    ) -> Authorized:
        """Read `content`, then the caller's rights, so that nothing committed after a revocation is shown."""
        token = caller.require_token()
        login, standing = LOGIN(token.user, token.login), STANDING(room, token.user)
        readings = await self.coordinator.read_many(content, guards=[login, standing])
        rights = admit(
            authenticate(readings[login].value, self.coordinator.now()), readings[standing].value, room
        )
        rights.require(need)
        self.local(Activity).note(token.user, room)
        return Authorized(rights, readings[standing].version, readings)

    async def load_for(
        self, caller: Caller, room: str, need: Need, load: Callable[[Connection], Awaitable[T]]
    ) -> T:
        """The same for content that is not cached. The first check only spares PostgreSQL the strangers."""
        await self.authorize(caller, room, need)
        async with self.coordinator.database.connection() as connection:
            content = await load(connection)
        await self.authorize(caller, room, need)
        return content
