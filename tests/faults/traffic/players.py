"""Desktop players follow a room, chat and seek, while their viewers are removed or their keys revoked."""

import asyncio
import itertools
from contextlib import suppress

import orjson

from tests.faults.history import Outcome, Push, now
from tests.faults.traffic.scene import Scene
from tests.support.syncplay import Key, ScriptedPlayer

_URL = "https://example.org/film.mp4"
_GUESTS_IN_TURN = 2
_REMOVALS = ("member.kick", "member.ban", "member.leave", "sign_out", "revoke_key", "revoke_key")
_PERMISSIONS = ("chat.read", "chat.send", "playback.control")
_SETTLING_SECONDS = 2.2
"""A player's seeks are obeyed only once it has had its file open for a while."""
_CLOSING_SECONDS = 40


class _Player(ScriptedPlayer):
    """Writes what it is told into the history."""

    def __init__(self, record):
        super().__init__()
        self._record, self._last_position = record, None
        self.answered, self.ended = asyncio.Event(), asyncio.Event()

    def connection_lost(self, error):
        super().connection_lost(error)
        self.answered.set()
        self.ended.set()

    def line_received(self, line):
        match orjson.loads(line):
            case {"Chat": {"message": text}} if text.isdecimal():
                self._record("line", "chat", int(text))
            case {"State": {"playstate": {"position": position}}} if position != self._last_position:
                self._last_position = position
                self._record("line", "playback", round(position))
            case {"Error": {"message": text}} if self.name:
                self._record("dismissed", None, text)
        super().line_received(line)
        if self.name:
            self.answered.set()


class Players(Scene):
    async def play(self):
        await self.open()
        # Far apart, since a seek to about where the player was is taken for an echo.
        self._marks = itertools.count(100, 10)
        self._media = (await self.order("playlist.add", {"url": _URL}))["media"]
        self._players = {}
        async with asyncio.TaskGroup() as group:
            witness = group.create_task(self._stay_connected(self.host, await self.make_key(self.host)))
            for _ in range(_GUESTS_IN_TURN):
                if not self.stopping.is_set():
                    await self._have_a_guest()
            witness.cancel()
        operation, content = await self.insist("minutes", self.host, "GET", "chat")
        operation.value = [int(item["text"]) for item in orjson.loads(content)["data"]["items"]]
        await self.order("room.delete")

    async def _have_a_guest(self):
        guest = await self.admit()
        key, how = await self.make_key(guest), self.random.choice(_REMOVALS)
        await self.insist("fetch", guest, "GET", "player-keys")
        async with asyncio.TaskGroup() as group:
            connecting = group.create_task(self._stay_connected(guest, key))
            for _ in range(5):
                await asyncio.sleep(_SETTLING_SECONDS / 3)
                await self._everyone_acts(guest, key)
            if self.random.random() < 0.5:
                await self.withhold(guest, self.random.choice(_PERMISSIONS))
                await self._everyone_acts(guest, key)
                await asyncio.sleep(0.3)
            await self.remove(guest, how, key)
            # At once, before the news can have spread: something to leak, and orders to refuse.
            await self._everyone_acts(guest, key)
            await self._wait_until_closed(guest, key)
            if how == "member.kick":  # Their key stays dead.
                await self.admit(guest)
            await self.client.pause(0.5)
            connecting.cancel()

    async def _everyone_acts(self, guest, key):
        if (player := self._players.get(guest)) and not player.closed:
            player.send({"Chat": str(self._note("say", guest, key, player))})
            player.seek(self._note("jump", guest, key, player))
        for kind in self.random.sample(["chat.send", "playback.seek"], 2):
            mark = next(self._marks)
            fields = {"text": str(mark)} if kind == "chat.send" else {"media": self._media, "position": mark}
            await self.order(kind, fields, value=mark)

    def _note(self, kind, guest, key, player):
        """Syncplay has no answers, so only what others see tells whether it took effect."""
        operation = self.operation(kind, guest, value=next(self._marks), uses=[key["id"]])
        operation.node, operation.end = player.node, now()
        self.room.history.operations.append(operation)
        return operation.value

    async def _wait_until_closed(self, guest, key):
        if player := self._players.get(guest):
            operation = self.operation("linger", guest, uses=[key["id"]])
            with suppress(TimeoutError):
                await asyncio.wait_for(player.ended.wait(), _CLOSING_SECONDS)
            operation.node, operation.end, operation.outcome = player.node, now(), Outcome.SUCCEEDED
            operation.value = "closed" if player.closed else "open"
            self.room.history.operations.append(operation)

    async def _stay_connected(self, person, key):
        """It comes back even when it was told not to, so that a key that has ended is tried."""
        while True:
            operation = self.operation("hello", person, value=next(self.client.numbers), uses=[key["id"]])
            player = _Player(self._recorder(operation))
            player.node = operation.node
            try:
                if await self.client.attempt(self.room, operation, self._greet(player, key)) is not None:
                    self._players[person] = player
                    player.send({"Set": {"file": {"name": _URL, "duration": 10**6, "size": 0}}})
                    await player.ended.wait()
            finally:
                if player.transport:
                    player.transport.abort()
            await self.client.pause(0.25)

    def _recorder(self, hello):
        def record(kind, resource, value):
            push = Push(kind, hello.user, hello.node, hello.value, now(), resource, value=value)
            self.room.history.pushes.append(push)

        return record

    async def _greet(self, player, key):
        port = self.media.sites[player.node].players.port
        await asyncio.get_running_loop().create_connection(lambda: player, "127.0.0.1", port)
        player.send(Key(port, self.room.id, key["key"]).hello())
        await player.answered.wait()
        if player.name:
            return {}
        if player.error:
            return {"type": "error", "code": "forbidden", "retryable": False}
        raise ConnectionResetError
