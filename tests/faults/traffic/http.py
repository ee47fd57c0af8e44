"""Just enough HTTP for this API. It costs a fraction of a full client, and never re-sends by itself."""

import asyncio
import re

import orjson

_LENGTH = re.compile(rb"\r\ncontent-length: (\d+)", re.IGNORECASE)


class _Connection(asyncio.Protocol):
    def __init__(self):
        self.reply = None
        self._received = b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self._received += data
        head, whole, body = self._received.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if whole and len(body) >= (int(length[1]) if length else 0) and not self.reply.done():
            self._received = b""
            self.reply.set_result((int(head[9:12]), body))

    def connection_lost(self, _error):
        if self.reply and not self.reply.done():
            self.reply.set_exception(ConnectionResetError())


class Http:
    """Keeps connections to one loopback port."""

    def __init__(self, port):
        self.port = port
        self._idle = []

    async def request(self, method, path, token=None, body=None):
        """The status and the decoded body. Raises `OSError` if the connection fails."""
        content = b"" if body is None else orjson.dumps(body)
        head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
        head += f"Authorization: Bearer {token}\r\n" if token else ""
        head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n" if content else ""
        connection = await self._take()
        connection.reply = asyncio.get_running_loop().create_future()
        try:
            connection.transport.write(head.encode() + b"\r\n" + content)
            status, reply = await connection.reply
        except BaseException:
            connection.transport.abort()
            raise
        self._idle.append(connection)
        return status, orjson.loads(reply) if reply else {}

    def close(self):
        for connection in self._idle:
            connection.transport.abort()

    async def _take(self):
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        loop = asyncio.get_running_loop()
        _, connection = await loop.create_connection(_Connection, "127.0.0.1", self.port)
        if connection.transport.is_closing():
            raise ConnectionResetError
        return connection
