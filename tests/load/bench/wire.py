"""The least that a WebSocket client can be, so that the load client is not what gets measured."""

import asyncio
import json
import secrets

_HANDSHAKE = (
    "GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n{headers}\r\n"
)
_TEXT, _PING, _PONG = 0x81, 0x89, 0x8A


class Wire(asyncio.Protocol):
    def __init__(self):
        self.on_text = None
        self.lost = False
        self._buffer = b""
        self._opened = asyncio.get_running_loop().create_future()
        self._wanted, self._found = None, None

    @classmethod
    async def open(cls, port, path, token=None, greeting=None):
        transport, wire = await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port)
        greeted = wire.expect(greeting) if greeting else None
        headers = f"Authorization: Bearer {token}\r\n" if token else ""
        transport.write(_HANDSHAKE.format(path=path, headers=headers).encode())
        await wire._opened
        if greeted:
            await greeted
        return wire

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        self.lost = True
        for waiter in (self._opened, self._found):
            if waiter and not waiter.done():
                waiter.set_exception(ConnectionError("the connection was lost"))

    def data_received(self, data):
        if self._buffer:
            data = self._buffer + data
        at = 0 if self._opened.done() else self._skip_handshake(data)
        while self._opened.done() and len(data) >= at + 2:
            size, start = data[at + 1], at + 2
            if size >= 126:
                start += 2 if size == 126 else 8
                size = int.from_bytes(data[at + 2 : start])
            if len(data) < start + size:
                break
            self._receive(data[at], data[start : start + size])
            at = start + size
        self._buffer = data[at:]

    def _skip_handshake(self, data):
        end = data.find(b"\r\n\r\n")
        if end < 0:
            return 0
        if data.startswith(b"HTTP/1.1 101"):
            self._opened.set_result(None)
            return end + 4
        self._opened.set_exception(ConnectionError(data[:end].split(b"\r\n")[0].decode()))
        self.transport.abort()
        return len(data)

    def _receive(self, opcode, payload):
        if opcode == _PING:
            self.send(payload, _PONG)
        elif self._wanted and self._wanted in payload:
            self._wanted = None
            self._found.set_result(payload)
        elif self.on_text:
            self.on_text(payload)

    def send(self, payload, opcode=_TEXT):
        size = len(payload)
        length = bytes([0x80 | size]) if size < 126 else b"\xfe" + size.to_bytes(2)
        self.transport.write(bytes([opcode]) + length + b"\0\0\0\0" + payload)

    def expect(self, part):
        self._wanted, self._found = part, asyncio.get_running_loop().create_future()
        return self._found

    async def call(self, name, **fields):
        request_id = secrets.token_hex(8)
        answer = self.expect(request_id.encode())
        self.send(json.dumps({"type": name, "id": request_id, **fields}).encode())
        if not (answer := await answer).startswith(b'{"type":"ack"'):
            raise ConnectionError(answer.decode())


def chat_frame(number, text):
    return json.dumps({"type": "chat.send", "id": str(number), "text": text}).encode()


async def in_parallel(work, items, at_once=100):
    gate = asyncio.Semaphore(at_once)

    async def one(item):
        async with gate:
            return await work(item)

    return await asyncio.gather(*map(one, items))


def hang_up(wires):
    for wire in wires:
        wire.transport.abort()
