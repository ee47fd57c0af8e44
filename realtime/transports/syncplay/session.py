"""An admitted connection, as the engine's peer. It observes the room, and hands what comes to a `Player`."""

import asyncio
from collections import deque
from collections.abc import Sequence, Set
from typing import Any, Protocol

from realtime.client.protocol import ChatMessage, ChatNote, Person
from realtime.engine.audience import Subscriber
from realtime.engine.decoding import CONTROL_CHARACTER
from realtime.engine.engine import Engine
from realtime.engine.peers import CloseReason, ErrorFrame
from realtime.engine.services import Caller
from realtime.errors import Refusal
from realtime.transports.syncplay import wire
from realtime.transports.syncplay.people import SERVER, People, Roster
from realtime.transports.syncplay.player import Player
from realtime.transports.syncplay.playlist import Links, how_to_trust
from realtime.transports.syncplay.requests import Requests
from realtime.transports.syncplay.updates import RESTART, SharedSeek, Update, UpdateCodec

_NEEDS = {
    "playlist": "playlist.read",
    "presence": "members.read",
    "readiness": "members.read",
    "chat": "chat.read",
}
MAX_DELAYED_LINES, MAX_CHAT_DELAY = 20, 5.0
"""A chat line that comes before its player is running makes Syncplay drop the connection."""


class Wire(Protocol):
    def write(self, data: bytes) -> None: ...

    def begin(self) -> None:
        """The client has been greeted, so its lines can be handed over."""

    def hang_up(self, error: str | None = None) -> None:
        """With an error the client stays away. Without, it comes back."""


class Session:
    def __init__(
        self, engine: Engine, codec: UpdateCodec, connection: Wire, caller: Caller, room: str
    ) -> None:
        self.codec = codec
        self.write = connection.write
        self._engine, self._connection = engine, connection
        self._now = engine.services.coordinator.now
        self._subscriber = Subscriber(caller, room, self)
        self._requests = Requests(engine, self._subscriber)
        self._first: dict[str, Any] = {}
        """The resources' values, until all have come."""
        self._observed: set[str] = set()
        self._chat_is_live = self._closed = False
        self._newest_seq = 0
        self._notices: Sequence[str] = ()
        self._player: Player | None = None
        self._people: People
        self._delayed_chat: deque[bytes] = deque(maxlen=MAX_DELAYED_LINES)
        self._delay_chat_until = 0.0
        self._timer: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        try:
            await self._engine.attach(self._subscriber)
            self._observed = {*_NEEDS}
            await self._requests.observe(["me", "playback", "settings", *_NEEDS])
            if not self._closed and "playback" in self._first:
                self._greet()
                await self._requests.run()
        finally:
            self._closed = True
            if self._timer:
                self._timer.cancel()
            self._engine.detach(self._subscriber)

    def _greet(self) -> None:
        subscriber, first, now = self._subscriber, self._first, self._now()
        assert subscriber.rights is not None
        room, caller = subscriber.room, subscriber.caller
        me = Person(id=subscriber.user, name=subscriber.rights.name)
        self._people = People(
            room, me, first.get("presence") or Roster(), first.get("readiness") or frozenset()
        )
        motd = f"This server's own films come by link. {how_to_trust(caller.base_url)}"
        self.write(wire.hello(self._people.own_name, room, motd))
        links = Links(f"{caller.base_url}/api/rooms/{room}/media", caller.require_token().text)
        self._player = Player(self, self._requests, self._people, links, first["playback"], now)
        self._player.room_changed(None, first.get("playlist") or (), None, now)
        self.write(self._player.listed())
        self._chat_is_live, self._delay_chat_until, self._first = True, now + MAX_CHAT_DELAY, {}
        self._show_notices(first.get("settings") or ())
        self._observe_allowed(first.get("me") or frozenset())  # One may have been granted meanwhile.
        self.tick()
        self._connection.begin()

    def hear(self, line: wire.Line) -> None:
        player, now = self._player, self._now()
        if player is None or self._closed:
            return
        if line.state:
            player.heard(line.state, now)
            if self._delayed_chat:
                self._send_delayed_chat(now)
        if line.set:
            self._set(player, line.set, now)
        if line.list:
            self.write(player.listed())
        if line.chat:
            self._requests.ask("chat.send", self._tell_if_refused, text=line.chat)
        if self._requests.is_full:
            self._connection.hang_up("You sent more than the server could keep up with.")

    def _set(self, player: Player, setting: wire.Setting, now: float) -> None:
        if setting.room and setting.room.name != self._subscriber.room:
            self.write(wire.encode(Set={"room": {"name": self._subscriber.room}}))
            self.tell("Your key is for this room only. For another, make a key on its page.")
        if setting.file:
            player.file_opened(setting.file, now)
        if setting.ready:
            player.ready_changed(setting.ready, now)
        if setting.playlist_change:
            player.editor.edited(setting.playlist_change.files, now)
        if setting.playlist_index:
            player.editor.index_chosen(setting.playlist_index.index, now)

    def client_left(self, *, for_good: bool) -> None:
        """What it said before it went is still done."""
        if self._player and not self._closed:
            self._player.reporter.withdraw_trouble()
            if for_good:
                self._requests.ask("player.close", lambda _: None)
        self._closed = True
        self._requests.finish(drop_queued=False)

    def offer(self, seek: SharedSeek) -> None:
        if self._player and not self._closed:
            self._player.offer(seek)

    def receive(self, updates: Sequence[Update]) -> None:
        if self._closed:
            return
        values, set_by = {}, None
        for update in updates:
            resource, value, seq = update
            is_new, self._newest_seq = seq > self._newest_seq, max(seq, self._newest_seq)
            if update is RESTART:
                self.abort()
                return
            if value is None:
                self._observed.discard(resource)
            if resource != "chat":
                values[resource] = value
            elif not (self._chat_is_live and is_new):  # History comes at each reconnection and reset.
                continue
            elif isinstance(value, ChatMessage):
                self._say(self._people.label(value.user), value.text)
            elif isinstance(value, ChatNote) and value.user.name:
                set_by = self._people.label(value.user)
        if self._player is None:
            self._first |= values
        elif values:
            self._apply(self._player, values, set_by)

    def _apply(self, player: Player, values: dict[str, Any], set_by: str | None) -> None:
        if "playback" in values or "playlist" in values:
            items = (values["playlist"] or ()) if "playlist" in values else None
            player.room_changed(values.get("playback"), items, set_by, self._now())
        if "presence" in values:
            self.write(self._people.connected(values["presence"] or Roster(), player.shown_file()))
        if "readiness" in values:
            self.write(self._people.not_ready(values["readiness"] or frozenset()))
        if "settings" in values:
            self._show_notices(values["settings"] or ())
        if permissions := values.get("me"):
            self._observe_allowed(permissions)

    def _show_notices(self, notices: Sequence[str]) -> None:
        for notice in notices:
            if notice not in self._notices:
                self.tell(notice)
        self._notices = notices

    def _observe_allowed(self, permissions: Set[str]) -> None:
        for resource, need in _NEEDS.items():
            if need in permissions and resource not in self._observed:
                self._observe_again(resource)

    def _observe_again(self, resource: str) -> None:
        def answered(refusal: ErrorFrame | None) -> None:
            self._chat_is_live |= resource == "chat"
            if refusal:
                self.abort()

        self._observed.add(resource)
        self._chat_is_live &= resource != "chat"
        self._requests.ask("observe", answered, resource=resource)

    def _tell_if_refused(self, refusal: ErrorFrame | None) -> None:
        if refusal:
            self.tell(refusal.message)

    def tell(self, text: str) -> None:
        self._say(SERVER, text)

    def _say(self, name: str, text: str) -> None:
        """As one line: a terminal would obey control characters, and a new line could pass for another's."""
        self._delayed_chat.append(wire.chat(name, CONTROL_CHARACTER.sub(" ", text)))
        self._send_delayed_chat(self._now())

    def _send_delayed_chat(self, now: float) -> None:
        if self._player and now >= min(self._player.started_at, self._delay_chat_until):
            self.write(b"".join(self._delayed_chat))
            self._delayed_chat.clear()

    def tick(self) -> None:
        if self._player and not self._closed:
            self._player.tick(now := self._now())
            if self._delayed_chat:
                self._send_delayed_chat(now)

    def tick_in(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if self._timer is None or self._timer.when() > loop.time() + seconds + 0.005:
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_later(seconds + 0.002, self._on_timer)  # A timer may fire early.

    def _on_timer(self) -> None:
        self._timer = None
        self.tick()

    def send(self, data: bytes) -> None:
        self.codec.send_all((self,), data)

    def when_drained(self, callback: object) -> None:
        """It is never behind."""

    def close(self, reason: CloseReason, text: str) -> None:
        self._closed = True
        self._requests.finish(drop_queued=True)
        if reason is CloseReason.SIGNED_OUT:
            text = Refusal("player_key.ended").message
        self._connection.hang_up(None if reason is CloseReason.RESTARTING else text)

    def abort(self) -> None:
        self.close(CloseReason.RESTARTING, "")
