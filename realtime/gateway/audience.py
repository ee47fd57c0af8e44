"""Who is listening to a room on this node, and what each may see, as of one version of the room's Access."""

from collections.abc import Iterator

from consistency import Database
from realtime.core.errors import Code, Refusal
from realtime.core.rights import admit, authenticate
from realtime.core.rights_store import MemberFacts, RoomFacts, load_audience
from realtime.gateway.frames import Close
from realtime.gateway.sockets import Socket

_CLOSE_CODES = {
    Code.UNAUTHENTICATED: Close.SIGNED_OUT,
    Code.FORBIDDEN: Close.REMOVED,
    Code.NOT_FOUND: Close.ROOM_DELETED,
}


class Audience:
    def __init__(self, database: Database, room: str) -> None:
        self._database = database
        self._room = room
        self._version: int | None = None
        self._facts = RoomFacts()
        self._new: set[Socket] = set()
        self._by_user: dict[str, list[Socket]] = {}
        self._members: dict[str, MemberFacts] = {}
        self._expiring: set[Socket] = set()
        self.size = 0

    def __iter__(self) -> Iterator[Socket]:
        yield from self._new
        for sockets in self._by_user.values():
            yield from sockets

    def add(self, socket: Socket) -> None:
        self._new.add(socket)
        self.size += 1

    def remove(self, socket: Socket) -> None:
        self.size -= 1
        self._expiring.discard(socket)
        if socket in self._new:
            self._new.remove(socket)
            return
        self._by_user[socket.user].remove(socket)
        if not self._by_user[socket.user]:
            del self._by_user[socket.user], self._members[socket.user]

    @property
    def has_new(self) -> bool:
        return bool(self._new)

    def is_current(self, access_version: int) -> bool:
        # A new socket was admitted by an earlier read, which this version says nothing about.
        return access_version == self._version and not self._new

    async def refresh(self, now: float) -> list[Socket]:
        """Read what changed, close the sockets that lost access, and return all that were judged again."""
        new = list(self._new)
        changes = await load_audience(self._database, self._room, self._version, {s.user for s in new})
        for socket in self._new.intersection(new):
            self._new.remove(socket)
            self._by_user.setdefault(socket.user, []).append(socket)
            self._members.setdefault(socket.user, MemberFacts())
        concerned = (changes.members.keys() | {socket.user for socket in new}) & self._by_user.keys()
        for user in concerned:
            self._members[user] = changes.members.get(user, MemberFacts())
            for socket in self._by_user[user]:
                socket.login = changes.logins.get(socket.login_id)
        users = concerned if changes.room == self._facts else self._by_user.keys()
        self._version, self._facts = changes.version, changes.room
        judged = [socket for user in users for socket in self._by_user[user]]
        for socket in judged:
            self._judge(socket, now)
        return judged

    def close_expired(self, now: float) -> None:
        for socket in list(self._expiring):
            self._judge(socket, now)

    def _judge(self, socket: Socket, now: float) -> None:
        standing, versions = self._members[socket.user].standing(self._facts)
        try:
            login = authenticate(socket.login, now)
            socket.rights, socket.rights_version = admit(login, standing, self._room), sum(versions)
        except Refusal as refusal:
            socket.rights = None
            code = _CLOSE_CODES[refusal.code]
            socket.close(code, "The room was deleted." if code is Close.ROOM_DELETED else refusal.message)
        else:
            if login.expires_at is not None:
                self._expiring.add(socket)
