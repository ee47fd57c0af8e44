"""Sockets that record every frame, and watchers who keep one open, resuming from node to node."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

import aiohttp
import orjson

from tests.faults.history import Operation, Outcome, Push, now
from tests.faults.needs import MAX_AGES, SIGNALS
from tests.support.patching import patched

_REFUSALS = {401: "unauthenticated", 403: "forbidden", 404: "not_found", 500: "internal"}
_STAY = 6.0
_RETRY_PAUSE = 0.25


class Socket:
    def __init__(self, client, room, person, node, websocket, cursors, states):
        self.node = node
        self.observed = set()
        self.was_reset = False
        self.marks = []
        self.closed = asyncio.Event()
        self._client, self._room, self._person = client, room, person
        self._websocket = websocket
        self._cursors, self._states = cursors, states
        self._takes_patches = client.random.random() < 0.5
        self._number = next(client.numbers)
        self._waiting = {}
        self._asked = {}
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
        reply = await self._client.attempt(self._room, operation, self._catch_up(resource))
        if reply and resource not in MAX_AGES and resource not in SIGNALS.values():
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
        if self._takes_patches:
            frame["patches"] = True
        self._asked[frame["id"]] = (resource, cursor)
        reply = await self.call(frame)
        return reply if reply["type"] == "error" else await self.call(self._frame("time"))

    def _frame(self, kind):
        return {"type": kind, "id": f"s{next(self._client.numbers)}"}

    def _take(self, frame):
        kind, resource = frame["type"], frame.get("resource")
        if kind in ("ack", "error"):
            asked = self._asked.pop(frame["id"], None)
            self._in_recap = kind == "ack" and asked == ("chat", None)
            if asked and kind == "ack":
                self._begin(*asked)
            if not (answer := self._waiting.pop(frame["id"])).done():
                answer.set_result(frame)
        elif kind == "state":
            self._hold(resource, frame["version"], frame["data"])
        elif kind == "patch":
            self._patch(resource, frame)
        elif kind == "signal":
            data = frame["data"]
            self._record(
                kind, resource, None, data.get("sdp") or f"{data['user']['id']} {data.get('reaction')}"
            )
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

    def _begin(self, resource, cursor):
        """An eventual state is always sent anew, and its version may be lower than another node's."""
        self.observed.add(resource)
        content = self._room.keep(self._states[resource]) if resource in self._states else None
        self._record("observing", resource, None if resource in MAX_AGES else cursor, content=content)

    def _hold(self, resource, version, data, **named):
        self._cursors[resource], self._states[resource] = version, data
        value, content = self._room.summarize(resource, data), self._room.keep(data)
        self._record("state", resource, version, value, content=content, **named)

    def _patch(self, resource, frame):
        try:
            assert frame["base"] == self._cursors[resource]
            data = patched(self._states[resource], frame["patch"])
        except (AssertionError, LookupError, TypeError, ValueError):
            self._record("misfit", resource, frame["version"])
        else:
            self._hold(resource, frame["version"], data, was_patch=True)

    def _record(self, kind, *details, **named):
        push = Push(kind, self._person.id, self.node, self._number, now(), *details, **named)
        self._room.history.pushes.append(push)
        if kind in ("state", "event", "signal"):
            self._client.used.add(push.resource)


@asynccontextmanager
async def connected(client, room, person, node, cursors, states=None):
    """A socket, or None if the node would not give one. `cursors` and `states` are kept up to date."""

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
    socket = Socket(client, room, person, node, reply["socket"], cursors, {} if states is None else states)
    listening = asyncio.create_task(socket.listen())
    try:
        yield socket
    finally:
        listening.cancel()
        await asyncio.wait([listening])
        await reply["socket"].close()
        if not listening.cancelled():
            listening.result()


async def watch(client, room, person, wanted, roaming):
    """Follow the room until cancelled, moving to another node now and then while `roaming()` is true."""
    cursors, states = {}, {}
    while True:
        async with connected(client, room, person, client.any_node(), cursors, states) as person.socket:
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
