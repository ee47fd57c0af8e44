"""A scripted Syncplay client, and an adapter that lets the engine's tests use one as they use a socket."""

import asyncio
import hashlib
import json
import time
from dataclasses import dataclass, replace

import msgspec
from aiohttp import WSMessage, WSMsgType

from tests.support.waiting import until

MAX_LINE_BYTES = 16_384
"""The real client hangs up on a longer line."""
START_TLS = {"TLS": {"startTLS": "send"}}


@dataclass(frozen=True)
class Key:
    port: int
    room: str
    text: str
    id: str = ""

    @classmethod
    async def make(cls, client, room):
        made = await client.command(room, "player_key.create")
        listed = await client.request("GET", f"/api/rooms/{room.id}/player-keys")
        return cls(listed["port"], room.id, made["key"], made["id"])

    @property
    def digest(self):
        return hashlib.md5(self.text.encode()).hexdigest()

    def hello(self, **fields):
        versions = {"version": "1.2.255", "realversion": "1.6.9", "features": {"chat": True}}
        usual = {"username": "Anyone", "room": {"name": self.room}, "password": self.digest, **versions}
        return {"Hello": usual | fields}

    def but(self, **changes):
        return replace(self, **changes)


def encode(*messages):
    return b"".join(msgspec.json.encode(message) + b"\r\n" for message in messages)


class ScriptedPlayer(asyncio.Protocol):
    """Answers each `State` as Syncplay does for a player that seeks at once. Other lines go in `messages`."""

    def __init__(self):
        self.messages, self.people, self.playlist = [], {}, []
        self.transport = self.name = self.error = None
        self.answers = self.paused = True
        self.states = self.longest = 0
        self.closed = False
        self._rest = b""
        self._position = self._position_at = self._round_trip = 0.0
        self._changes = 0
        """Its own, which the server has yet to acknowledge."""

    @classmethod
    async def open(cls, port, **options):
        return (await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port, **options))[1]

    async def start_tls(self, context, request=None, name="localhost"):
        self.transport.write(request or encode(START_TLS))
        assert await self.wait(lambda: self.of("TLS")) == [{"startTLS": "true"}]
        loop = asyncio.get_running_loop()
        self.transport = await loop.start_tls(self.transport, self, context, server_hostname=name)

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        self.closed = True

    def data_received(self, data):
        *lines, self._rest = (self._rest + data).split(b"\r\n")
        for line in lines:
            self.line_received(line)

    def line_received(self, line):
        self.longest = max(self.longest, len(line))
        match message := msgspec.json.decode(line):
            case {"State": state}:
                self._follow(state)
                return
            case {"Hello": hello}:
                self.name = hello["username"]
            case {"Error": error}:
                self.error = error["message"]
                self.transport.close()
            case {"List": rooms}:
                self.people = {name: row["isReady"] for room in rooms.values() for name, row in room.items()}
            case {"Set": {"user": users}}:
                for name, news in users.items():
                    self.people.setdefault(name)
                    if "left" in news.get("event", ()):
                        del self.people[name]
            case {"Set": {"ready": {"username": name, "isReady": is_ready}}} if name in self.people:
                self.people[name] = is_ready
            case {"Set": {"playlistChange": {"files": files}}}:
                self.playlist = files
        self.messages.append(message)

    @property
    def position(self):
        return self._position + (0 if self.paused else time.monotonic() - self._position_at)

    def _place(self, position, paused):
        self._position, self._position_at, self.paused = position, time.monotonic(), paused

    def _follow(self, state):
        playstate, ping, counters = state["playstate"], state["ping"], state.get("ignoringOnTheFly", {})
        if "server" in counters or counters.get("client") == self._changes:
            self._changes = 0
        if sent_at := ping.get("clientLatencyCalculation"):
            self._round_trip = time.time() - sent_at
        if not self._changes and (
            playstate["doSeek"] or playstate["paused"] != self.paused or not self.states
        ):
            self._place(playstate["position"], playstate["paused"])
        self.states += 1
        if self.answers:
            self._send_state({"latencyCalculation": ping["latencyCalculation"]}, counters.get("server"))

    def _send_state(self, ping, server=None, *, is_change=False, **more):
        state = {"ping": ping | {"clientLatencyCalculation": time.time(), "clientRtt": self._round_trip}}
        if not self._changes:
            state["playstate"] = {"position": self.position, "paused": self.paused, **more}
        self._changes += is_change
        if counters := {name: n for name, n in (("server", server), ("client", self._changes)) if n}:
            state["ignoringOnTheFly"] = counters
        self.send({"State": state})

    def seek(self, position):
        self._place(position, self.paused)
        self._send_state({}, is_change=True, doSeek=True)

    def play(self):
        self._place(self.position, False)
        self._send_state({}, is_change=True)

    def send(self, *messages):
        if not self.transport.is_closing():
            self.transport.write(encode(*messages))

    def of(self, kind):
        return [message[kind] for message in self.messages if kind in message]

    @property
    def chat(self):
        return [(line["username"], line["message"]) for line in self.of("Chat")]

    async def wait(self, condition):
        try:
            value = await until(lambda: condition() or self.closed) and condition()
        except AssertionError:
            value = None
        assert value, (
            f"{'closed' if self.closed else 'still waiting'} after {str(self.messages[-5:])[-2000:]}"
        )
        return value

    async def hear(self, text):
        """Returns who said it."""
        return (await self.wait(lambda: [name for name, line in self.chat if text in line]))[0]

    async def round_trip(self):
        """Returns once the server has read all that was sent before, or has hung up."""
        await until(lambda: self.states or self.closed)
        lists = len(self.of("List"))
        self.send({"List": None})
        await until(lambda: len(self.of("List")) > lists or self.closed)

    async def ending(self):
        """The reason given, or None after a bare close."""
        await until(lambda: self.closed)
        return self.error


class Players(list):
    async def open(self, port):
        self.append(player := await ScriptedPlayer.open(port))
        return player

    async def knock(self, key, tls=None, **hello):
        player = await self.open(key.port)
        if tls:
            await player.start_tls(tls)
        player.send(key.hello(**hello))
        return player

    async def connect(self, key, tls=None):
        player = await self.knock(key, tls)
        await player.wait(lambda: player.states)
        return player

    async def join(self, client, room):
        return await self.connect(await Key.make(client, room))

    async def refusal(self, key, **hello):
        player = await self.knock(key, **hello)
        await until(lambda: player.closed or player.name)
        assert player.name is None, "the key was accepted"
        return player.error

    def close(self):
        for player in self:
            if not player.closed:
                player.transport.abort()
        assert max((player.longest for player in self), default=0) <= MAX_LINE_BYTES


# The tests name a reason by the number that the protocol's page gives it.
_NUMBERS = {"This key is wrong, or has ended": 4401, "A host removed you": 4403, "The room was deleted": 4404}


class SyncplayConnection(ScriptedPlayer):
    """With the methods that `api.Socket` uses of aiohttp's. It observes all that a player does, unasked."""

    def __init__(self):
        super().__init__()
        self._frames = asyncio.Queue()
        self._barriers = []

    @classmethod
    async def enter(cls, key):
        self = await cls.open(key.port)
        self.send(key.hello())
        return self

    def _put(self, **frame):
        self._frames.put_nowait(WSMessage(WSMsgType.TEXT, json.dumps(frame), None))

    def line_received(self, line):
        """Every line is passed on, so that a test can search all of them for what must not be there."""
        super().line_received(line)
        match message := json.loads(line):
            case {"Chat": {"message": text}}:
                self._put(type="event", resource="chat", data={"kind": "message", "text": text})
            case {"List": _} if self.states and self._barriers:
                self._put(type="ack", id=self._barriers.pop(0), result={})
        self._put(type="line", data=message)

    def connection_lost(self, error):
        super().connection_lost(error)
        for barrier in self._barriers if self.error else ():
            self._put(type="error", id=barrier, code="forbidden", message=self.error, retryable=False)
        numbers = (number for words, number in _NUMBERS.items() if words in (self.error or ""))
        self._frames.put_nowait(WSMessage(WSMsgType.CLOSE, next(numbers, 1012), self.error))

    async def send_json(self, frame):
        assert frame["type"] in ("observe", "time"), f"Syncplay has no {frame['type']}"
        self._barriers.append(frame["id"])
        self.send({"List": None})

    async def receive(self):
        return await self._frames.get()

    async def close(self):
        self.transport.abort()
