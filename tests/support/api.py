"""A scripted client that uses only the public interface."""

import asyncio
import contextlib
import json
import secrets
from dataclasses import dataclass, replace

import aiohttp
import pytest

from tests.support.memory import ENGINES, MemoryConnection
from tests.support.syncplay import Key, SyncplayConnection
from tests.support.waiting import PATIENCE


class ApiError(Exception):
    def __init__(self, body, status=None):
        super().__init__(f"{body['code']}: {body['message']}")
        self.body, self.status = body, status
        self.code, self.message, self.retryable = body["code"], body["message"], body["retryable"]
        self.reason, self.params = body.get("reason"), body.get("params")


@contextlib.contextmanager
def refused(code, match=None):
    with pytest.raises(ApiError, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def new_frame(name, fields):
    return {"type": name, "id": secrets.token_hex(8), **fields}


@dataclass(frozen=True)
class Room:
    id: str
    code: str
    url: str


class Socket:
    """Keeps every frame it receives in `frames`."""

    def __init__(self, websocket):
        self.websocket = websocket
        self.frames = []
        self.close_code = self.close_reason = None
        self._answers = {}
        self._changed = asyncio.Event()
        self._reader = asyncio.create_task(self._read())

    async def _read(self):
        while (message := await self.websocket.receive()).type is aiohttp.WSMsgType.TEXT:
            frame = json.loads(message.data)
            self.frames.append(frame)
            if "id" in frame:
                self._answers[frame["id"]] = frame
            self._changed.set()
        closed_properly = message.type is aiohttp.WSMsgType.CLOSE
        self.close_code, self.close_reason = (message.data, message.extra) if closed_properly else (1006, "")
        self._changed.set()

    async def wait(self, condition, timeout=PATIENCE):
        """Return the first true value of `condition()`, which is tried after each frame."""
        try:
            async with asyncio.timeout(timeout):
                while not (value := condition()):
                    assert self.close_code is None, f"closed with {self.close_code} after {self.frames[-5:]}"
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            raise AssertionError(f"still waiting after {self.frames[-5:]}") from None
        return value

    async def call(self, name, /, **fields):
        frame = new_frame(name, fields)
        self._answers.pop(frame["id"], None)
        await self.websocket.send_json(frame)
        answer = await self.wait(lambda: self._answers.get(frame["id"]))
        if answer["type"] == "error":
            raise ApiError(answer)
        return answer["result"]

    async def observe(self, *resources, **fields):
        for resource in resources:
            await self.call("observe", resource=resource, **fields)
        await self.call("time")  # Frames are answered in order, so the first states have arrived by now.

    def of(self, kind, resource=None):
        return [f for f in self.frames if f["type"] == kind and resource in (None, f.get("resource"))]

    async def state(self, resource, condition=lambda data: True, timeout=PATIENCE):
        """The newest state's data, once it meets the condition."""

        def newest():
            return [frame for frame in self.of("state", resource)[-1:] if condition(frame["data"])]

        return (await self.wait(newest, timeout))[0]["data"]

    @property
    def texts(self):
        return [f["data"]["text"] for f in self.of("event", "chat") if f["data"]["kind"] == "message"]

    async def hear(self, text, timeout=PATIENCE):
        await self.wait(lambda: text in self.texts, timeout)

    async def closed(self):
        return await self.wait(lambda: self.close_code)

    async def close(self):
        self._reader.cancel()
        await asyncio.wait([self._reader])
        await self.websocket.close()


@dataclass(frozen=True)
class Client:
    api: "Api"
    base: str
    token: str | None = None
    id: str | None = None

    def on(self, node):
        """The same login, talking to another node."""
        return replace(self, base=node.url)

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    async def request(self, method, path, body=None, *, headers=None, **options):
        headers = self.headers | (headers or {})
        async with self.api.http.request(
            method, self.base + path, json=body, headers=headers, **options
        ) as reply:
            content = await (reply.json() if reply.content_type == "application/json" else reply.text())
        if reply.status >= 400:
            raise ApiError(content, reply.status)
        return content

    async def sign_in(self, path, **body):
        reply = await self.request("POST", path, body)
        return replace(self, token=reply["token"], id=reply["user"]["id"])

    async def create_room(self, name="Film night", **settings):
        reply = await self.request("POST", "/api/rooms", {"name": name, "settings": settings})
        return Room(reply["room"]["id"], reply["invite"]["code"], reply["invite"]["url"])

    async def join(self, room, **fields):
        return (await self.request("POST", f"/api/rooms/{room.id}/join", {"invite": room.code, **fields}))[
            "status"
        ]

    async def read(self, room, resource):
        return await self.request("GET", f"/api/rooms/{room.id}/{resource}")

    async def data(self, room, resource):
        return (await self.read(room, resource))["data"]

    async def command(self, room, name, /, **fields):
        frame = new_frame(name, fields)
        return (await self.request("POST", f"/api/rooms/{room.id}/commands", frame))["result"]

    async def connect(self, room, *resources, transport=None):
        transport = transport or self.api.transport
        if transport == "syncplay":
            keys = self.api.player_keys  # Someone who has been removed can only try the key that they have.
            key = keys[self, room] = keys.get((self, room)) or await Key.make(self, room)
            socket = Socket(await SyncplayConnection.enter(key))
        elif transport == "memory":
            socket = Socket(await MemoryConnection.open(ENGINES[self.base], self.token, room.id))
        else:
            url = f"{self.base}/api/rooms/{room.id}/ws"
            socket = Socket(await self.api.http.ws_connect(url, headers=self.headers, max_msg_size=0))
        self.api.sockets.append(socket)
        await socket.observe(*resources)
        return socket


class Api:
    """Makes clients. A `node` is anything with a `url`."""

    def __init__(self, source_address=None):
        connector = aiohttp.TCPConnector(limit=0, local_addr=source_address and (source_address, 0))
        self.http = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), connector=connector)
        self.sockets = []
        self.transport = "websocket"
        self.player_keys = {}

    def anonymous(self, node):
        return Client(self, node.url)

    async def guest(self, node, name="Guest"):
        return await self.anonymous(node).sign_in("/api/guests", name=name)

    async def host(self, node, **settings):
        """A new guest, and a room that they own."""
        host = await self.guest(node, "Host")
        return host, await host.create_room(**settings)

    async def member(self, node, room, name="Guest"):
        guest = await self.guest(node, name)
        assert await guest.join(room) == "member"
        return guest

    async def close(self):
        await asyncio.gather(*(socket.close() for socket in self.sockets))
        await self.http.close()
