"""Makes requests through the public interface, and writes each into the history."""

import asyncio
import itertools
from collections import Counter
from dataclasses import dataclass, field

import aiohttp

from tests.faults.history import Operation, Outcome, RoomHistory, now
from tests.faults.rights import PERMISSIONS
from tests.faults.traffic.http import Http

# Some give up early and retry elsewhere, which leaves the first attempt to race with the second.
_PATIENCE = (0.7, 2.0, 7.0, 7.0)
_TWINS = 0.04
_RETRY_PAUSE = 0.1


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


def summarize(resource, data):
    """The part of a resource that the checker follows."""
    match resource:
        case "playback":
            return round(data["position"])
        case "settings":
            return int(data["name"])
        case "members":
            return data["count"]
        case "me":
            return tuple(sorted(PERMISSIONS.intersection(data["permissions"])))
    return int(data["items"][-1]["text"]) if data["items"] else None


class Client:
    def __init__(self, ports, history, random):
        self.history = history
        self.random = random
        self.nodes = [Http(port) for port in ports]
        self.websockets = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self.successes = Counter()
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
            return reply
        operation.code = reply["code"]
        if operation.request is None or not (reply["retryable"] or reply["code"] == "internal"):
            operation.outcome = Outcome.FAILED
        return None

    async def read(self, room, person, resource, node):
        operation = Operation("read", person.id, node, now(), subject=resource)
        exchange = self._http(node, "GET", f"/api/rooms/{room.id}/{resource}", person.token)
        if reply := await self.attempt(room, operation, exchange):
            operation.value = summarize(resource, reply["data"])
            operation.version = None if resource == "chat" else reply["version"]
        return operation

    async def command(self, room, person, kind, fields=None, *, request=None, may_fail=False, **notes):
        """Send a command, and again under the same id until it is answered. Returns the last attempt."""
        request = request or f"r{next(self.numbers)}"

        async def send():
            node, exchange = self._route(room, person, kind, {"id": request, **(fields or {})})
            operation = Operation(kind, person.id, node, now(), request=request, **notes)
            if (reply := await self.attempt(room, operation, exchange)) is not None:
                operation.result = reply.get("result", reply)
            return operation

        if self.random.random() < _TWINS:
            await asyncio.gather(send(), send())
        while (operation := await send()).outcome is Outcome.UNKNOWN:
            await self.pause(_RETRY_PAUSE)
        if operation.outcome is Outcome.SUCCEEDED:
            if room is not self.lobby:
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

    def _route(self, room, person, kind, body):
        node, token = self.any_node(), person.token
        match kind:
            case "room.create":
                return node, self._http(node, "POST", "/api/rooms", token, body)
            case "join":
                return node, self._http(node, "POST", f"/api/rooms/{room.id}/join", token, body)
            case "sign_out":
                return node, self._http(node, "DELETE", "/api/sessions/current", token)
        frame = {"type": kind, **body}
        if person.socket and person.socket.is_free_for(frame) and self.random.random() < 0.5:
            return person.socket.node, person.socket.call(frame)
        return node, self._http(node, "POST", f"/api/rooms/{room.id}/commands", token, frame)

    async def _http(self, node, *request):
        _, reply = await self.nodes[node].request(*request)
        return reply
