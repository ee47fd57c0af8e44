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
        status, reply = await self.exchange(method, path, token, body)
        return status, orjson.loads(reply) if reply else {}

    async def exchange(self, method, path, token=None, body=None, *, headers=None, before_end=None):
        """The same with the reply's bytes. `body` may be bytes, whose last one waits for `before_end()`."""
        is_file = isinstance(body, bytes)
        content = body if is_file else b"" if body is None else orjson.dumps(body)
        head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
        head += f"Authorization: Bearer {token}\r\n" if token else ""
        kind = "application/octet-stream" if is_file else "application/json"
        head += f"Content-Type: {kind}\r\nContent-Length: {len(content)}\r\n" if content else ""
        head += "".join(f"{name}: {value}\r\n" for name, value in headers.items()) if headers else ""
        connection = await self._take()
        connection.reply = asyncio.get_running_loop().create_future()
        try:
            request = head.encode() + b"\r\n" + content
            if before_end:
                connection.transport.write(request[:-1])
                await before_end()
                request = request[-1:]
            if not connection.transport.is_closing():
                connection.transport.write(request)
            status, reply = await connection.reply
        except BaseException:
            connection.reply.cancel()
            connection.transport.abort()
            raise
        if is_file and status >= 400:  # The node may not have read all of it.
            connection.transport.abort()
        else:
            self._idle.append(connection)
        return status, reply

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
