"""Makes requests through the public interface, and writes each into the history."""

import asyncio
import itertools
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import aiohttp
import orjson

from tests.faults.history import Operation, Outcome, RoomHistory, now
from tests.faults.needs import MAX_AGES
from tests.faults.traffic.http import Http

# Some give up early and retry elsewhere, which leaves the first attempt to race with the second.
_PATIENCE = (0.7, 2.0, 7.0, 7.0)
_TWINS = 0.04
_RETRY_PAUSE = 0.1
_ENDPOINTS = {
    "room.create": ("POST", "/api/rooms"),
    "join": ("POST", "/api/rooms/{room}/join"),
}
_WITHOUT_RECEIPT = {
    "sign_up": ("POST", "/api/accounts"),
    "sign_in": ("POST", "/api/sessions"),
    "password": ("PUT", "/api/users/me/password"),
    "sign_out": ("DELETE", "/api/sessions/current"),
}


class Refused(Exception):
    """A command was refused that the traffic cannot go on without."""


@dataclass(eq=False)
class Person:
    id: str
    token: str
    socket: object = None
    repeatable: list = field(default_factory=list)
    """The last few commands, as functions that send them again."""


@dataclass(frozen=True)
class Room:
    id: str
    invite: str
    history: RoomHistory
    only_seeks: bool = True
    """Nothing else changes its playback, so its position is a mark."""

    def summarize(self, resource, data):
        """The part of a state that the checker follows as a value."""
        match resource:
            case "playback" if self.only_seeks:
                return round(data["position"])
            case "settings":
                return int(data["name"])
            case "members":
                return data["count"]
            case "me":
                return tuple(data["permissions"])
        return None

    def keep(self, data):
        """Put some JSON among the history's contents, and return its key."""
        text = orjson.dumps(data, option=orjson.OPT_SORT_KEYS).decode()
        self.history.contents.setdefault(key := hash(text), text)
        return key


class Client:
    def __init__(self, ports, history, random):
        self.history = history
        self.random = random
        self.nodes = [Http(port) for port in ports]
        self.websockets = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self.successes = Counter()
        self.used = set()
        """The kinds of request that have succeeded, and the resources that have been pushed."""
        self.numbers = itertools.count(1)
        self.lobby = Room("", "", history.rooms[""])

    async def close(self):
        await self.websockets.close()
        for node in self.nodes:
            node.close()

    def any_node(self):
        return self.random.randrange(len(self.nodes))

    async def pause(self, mean):
        await asyncio.sleep(self.random.expovariate(1 / mean))

    async def attempt(self, room, operation, exchange):
        """Record an operation. `exchange` gives the reply, which is returned unless it is an error."""
        room.history.operations.append(operation)
        try:
            async with asyncio.timeout(self.random.choice(_PATIENCE)):
                reply = await exchange
        except OSError as error:
            operation.end = now()
            operation.code = "no_answer" if isinstance(error, TimeoutError) else "disconnected"
            return None
        operation.end = now()
        if reply.get("type") != "error":
            operation.outcome = Outcome.SUCCEEDED
            self.successes["commands" if operation.request else "reads"] += 1
            self.used.add(operation.kind)
            return reply
        operation.code, operation.reason = reply["code"], reply.get("reason")
        if operation.request is None or not (reply["retryable"] or reply["code"] == "internal"):
            operation.outcome = Outcome.FAILED
        return None

    async def read(self, room, person, resource, node):
        operation = Operation("read", person.id, node, now(), subject=resource)
        exchange = self._http(node, "GET", f"/api/rooms/{room.id}/{resource}", person.token)
        if reply := await self.attempt(room, operation, exchange):
            operation.value = room.summarize(resource, reply["data"])
            operation.content = room.keep(reply["data"])
            operation.version = None if resource in MAX_AGES else reply["version"]
        return operation

    async def read_chat(self, room, person, node):
        """The latest messages, by either of the two ways that HTTP has."""
        operation = Operation("page", person.id, node, now(), subject="chat")
        path = self.random.choice(["chat", "chat/history"])
        exchange = self._http(node, "GET", f"/api/rooms/{room.id}/{path}", person.token)
        if reply := await self.attempt(room, operation, exchange):
            if path == "chat":
                operation.version, events = reply["version"], reply["data"]["items"]
            else:
                operation.version = reply["items"][-1]["seq"] if reply["items"] else 0
                events = [item["data"] for item in reply["items"]]
            operation.value = [int(event["text"]) for event in events if event["kind"] == "message"]
        return operation

    async def message(self, room, person, kind, fields=None, **notes):
        """Send it once: it has no receipt, so a repeat would be another message."""
        return await self._send(room, person, kind, fields, f"r{next(self.numbers)}", notes)

    async def _send(self, room, person, kind, fields, request, notes):
        node, exchange = self._route(room, person, kind, request, fields or {})
        operation = Operation(kind, person.id, node, now(), request=request, **notes)
        if fields and operation.value is None:
            operation.content = room.keep(fields)
        if (reply := await self.attempt(room, operation, exchange)) is not None:
            operation.result = reply.get("result", reply)
        return operation

    async def command(self, room, person, kind, fields=None, *, request=None, may_fail=False, **notes):
        """Send a command, and again under the same id until it is answered. Returns the last attempt."""
        request = request or f"r{next(self.numbers)}"
        send = partial(self._send, room, person, kind, fields, request, notes)
        if self.random.random() < _TWINS:
            await asyncio.gather(send(), send())
        while (operation := await send()).outcome is Outcome.UNKNOWN:
            await self.pause(_RETRY_PAUSE)
        if operation.outcome is Outcome.SUCCEEDED:
            if room is not self.lobby and kind not in _WITHOUT_RECEIPT:
                person.repeatable = [*person.repeatable[-4:], send]
        elif not may_fail:
            raise Refused(f"{kind} was answered `{operation.code}`")
        return operation

    async def new_guest(self):
        while True:
            node = self.any_node()
            operation = Operation("guest", "", node, now(), request=f"r{next(self.numbers)}")
            exchange = self._http(node, "POST", "/api/guests", None, {"name": "Guest"})
            if reply := await self.attempt(self.lobby, operation, exchange):
                return Person(reply["user"]["id"], reply["token"])
            await self.pause(_RETRY_PAUSE)

    async def new_room(self, owner, **settings):
        fields = {"name": "0", "settings": settings}
        created = (await self.command(self.lobby, owner, "room.create", fields)).result
        history = self.history.rooms[created["room"]["id"]] = RoomHistory(owner.id, owner_token=owner.token)
        return Room(created["room"]["id"], created["invite"]["code"], history)

    def _route(self, room, person, kind, request, fields):
        node, token = self.any_node(), person.token
        if kind in _WITHOUT_RECEIPT:
            return node, self._http(node, *_WITHOUT_RECEIPT[kind], token, fields or None)
        if kind in _ENDPOINTS:
            method, path = _ENDPOINTS[kind]
            return node, self._http(node, method, path.format(room=room.id), token, {"id": request, **fields})
        frame = {"type": kind, "id": request, **fields}
        if person.socket and person.socket.is_free_for(frame) and self.random.random() < 0.5:
            return person.socket.node, person.socket.call(frame)
        return node, self._http(node, "POST", f"/api/rooms/{room.id}/commands", token, frame)

    async def _http(self, node, *request):
        _, reply = await self.nodes[node].request(*request)
        return reply
