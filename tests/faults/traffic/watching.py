"""Sockets that record every frame, and watchers who keep one open, resuming from node to node."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

import aiohttp
import orjson

from tests.faults.history import Operation, Outcome, Push, now
from tests.faults.traffic.client import summarize

_REFUSALS = {401: "unauthenticated", 403: "forbidden", 404: "not_found", 500: "internal"}
_STATES = ("playback", "settings", "me", "members")
_STAY = 6.0
_RETRY_PAUSE = 0.25


class Socket:
    def __init__(self, client, room, person, node, websocket, cursors):
        self.node = node
        self.observed = set()
        self.was_reset = False
        self.marks = []
        self.closed = asyncio.Event()
        self._client, self._room, self._person = client, room, person
        self._websocket = websocket
        self._cursors = cursors
        self._number = next(client.numbers)
        self._waiting = {}
        self._wishes = {}
        self._in_recap = False

    def is_free_for(self, frame):
        """Two answers with one id could not be told apart."""
        return not self.closed.is_set() and frame["id"] not in self._waiting

    def call(self, frame):
        answer = self._waiting[frame["id"]] = asyncio.get_running_loop().create_future()
        return self._exchange(frame, answer)

    async def observe(self, resource):
        """Recorded as a read: once a later frame is answered, the socket has all it had missed."""
        operation = Operation("observe", self._person.id, self.node, now(), subject=resource)
        if await self._client.attempt(self._room, operation, self._catch_up(resource)):
            operation.version = self._cursors.get(resource, 0)
        return operation

    async def ask_time(self):
        operation = Operation("time", self._person.id, self.node, now())
        if reply := await self._client.attempt(self._room, operation, self.call(self._frame("time"))):
            operation.value = reply["result"]["now"] / 1000 - time.time()

    async def listen(self):
        code = None
        try:
            while (message := await self._websocket.receive()).type is aiohttp.WSMsgType.TEXT:
                self._take(orjson.loads(message.data))
            code = message.data if message.type is aiohttp.WSMsgType.CLOSE else 1006
        finally:
            self._record("closed", value=code)
            self.closed.set()
            for answer in self._waiting.values():
                if not answer.done():
                    answer.set_result(None)

    async def _exchange(self, frame, answer):
        if not self.closed.is_set():
            await self._websocket.send_frame(orjson.dumps(frame), aiohttp.WSMsgType.TEXT)
            if reply := await answer:
                return reply
        raise ConnectionResetError

    async def _catch_up(self, resource):
        frame, cursor = self._frame("observe") | {"resource": resource}, self._cursors.get(resource)
        if cursor is not None:
            frame["after" if resource == "chat" else "version"] = cursor
        self._wishes[frame["id"]] = (resource, cursor)
        reply = await self.call(frame)
        return reply if reply["type"] == "error" else await self.call(self._frame("time"))

    def _frame(self, kind):
        return {"type": kind, "id": f"s{next(self._client.numbers)}"}

    def _take(self, frame):
        kind, resource = frame["type"], frame.get("resource")
        if kind in ("ack", "error"):
            wish = self._wishes.pop(frame["id"], None)
            self._in_recap = kind == "ack" and wish == ("chat", None)
            if wish and kind == "ack":
                self.observed.add(wish[0])
                self._record("observing", *wish)
            if not (answer := self._waiting.pop(frame["id"])).done():
                answer.set_result(frame)
        elif kind == "state":
            self._cursors[resource] = frame["version"]
            self._record(kind, resource, frame["version"], summarize(resource, frame["data"]))
        elif kind == "event":
            self._cursors[resource] = frame["seq"]
            mark = int(frame["data"]["text"]) if frame["data"]["kind"] == "message" else None
            self.marks.append(mark)
            self._record(kind, resource, frame["seq"], mark, frame["prev"], self._in_recap)
        elif kind == "reset":
            self.was_reset = self._in_recap = True
            self._cursors.pop(resource, None)
            self._record(kind, resource)
        elif kind == "ended":
            self.observed.discard(resource)
            self._record(kind, resource)

    def _record(self, kind, *details, **named):
        push = Push(kind, self._person.id, self.node, self._number, now(), *details, **named)
        self._room.history.pushes.append(push)


@asynccontextmanager
async def connected(client, room, person, node, cursors):
    """A socket, or None if the node would not give one. `cursors` is kept up to date."""

    async def shake_hands():
        url = f"http://127.0.0.1:{client.nodes[node].port}/api/rooms/{room.id}/ws"
        try:
            headers = {"Authorization": f"Bearer {person.token}"}
            timeout = aiohttp.ClientWSTimeout(ws_close=0.1)
            return {"socket": await client.websockets.ws_connect(url, headers=headers, timeout=timeout)}
        except aiohttp.WSServerHandshakeError as error:
            return {"type": "error", "code": _REFUSALS.get(error.status, "unavailable")}
        except aiohttp.ClientError as error:
            raise ConnectionResetError from error

    reply = await client.attempt(room, Operation("connect", person.id, node, now()), shake_hands())
    if reply is None:
        yield None
        return
    socket = Socket(client, room, person, node, reply["socket"], cursors)
    listening = asyncio.create_task(socket.listen())
    try:
        yield socket
    finally:
        listening.cancel()
        await asyncio.wait([listening])
        await reply["socket"].close()
        if not listening.cancelled():
            listening.result()


async def watch(client, room, person, roaming):
    """Follow the room until cancelled, moving to another node now and then while `roaming()` is true."""
    # Not everything, because an observer keeps its node's cache fresh, which would hide a stale fence.
    wanted = ["chat", *client.random.sample(_STATES, client.random.randint(1, 2))]
    cursors = {}
    while True:
        async with connected(client, room, person, client.any_node(), cursors) as person.socket:
            if person.socket:
                await _stay(client, person.socket, wanted, roaming)
        await client.pause(_RETRY_PAUSE)


async def _stay(client, socket, wanted, roaming):
    leave_at = now() + client.random.expovariate(1 / _STAY)
    await socket.ask_time()
    while not socket.closed.is_set() and (now() < leave_at or not roaming()):
        for resource in wanted:
            if (
                resource not in socket.observed
                and (await socket.observe(resource)).outcome is Outcome.UNKNOWN
            ):
                return
        # Not `wait_for`, which loses a cancellation that comes just as the socket closes.
        with suppress(TimeoutError):
            async with asyncio.timeout(_RETRY_PAUSE):
                await socket.closed.wait()


async def take_transcript(client, room, person):
    """Read the whole chat from its beginning, trying until a node gives it."""
    while True:
        operation = Operation("transcript", person.id, client.any_node(), now())
        async with connected(client, room, person, operation.node, {"chat": 0}) as socket:
            if socket and (await socket.observe("chat")).outcome is Outcome.SUCCEEDED:
                assert not socket.was_reset, "The chat has grown too long to replay."
                operation.end, operation.outcome, operation.value = now(), Outcome.SUCCEEDED, socket.marks
                room.history.operations.append(operation)
                return
        await client.pause(_RETRY_PAUSE)
