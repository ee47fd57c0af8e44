"""A loopback TCP proxy that misbehaves on request, for fault tests.

    async with Proxy(redis.port) as proxy:
        ...  # Connect to proxy.port.
        fired = proxy.cut_after(b"COMMIT")
        ...
        await fired

A trigger fires once, on the first request that holds its bytes, and affects only that connection. The proxy
only sees bytes: leave TLS off, and remember that a driver sends the text of a prepared statement only once.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from tests.support.servers import free_port

_OVERLAP = 1024  # Bytes kept from one read to the next, so that a trigger's text may span them.


class _Fault(Enum):
    CUT_BEFORE = auto()
    CUT_AFTER = auto()
    DROP_REPLY = auto()


@dataclass(eq=False)
class _Trigger:
    text: bytes
    fault: _Fault
    fired: asyncio.Future

    def fire(self):
        if not self.fired.done():
            self.fired.set_result(None)


class _Link:
    """One client's connection, and the proxy's own to the target on its behalf."""

    def __init__(self, client):
        self.writers = [client]
        self.task = asyncio.current_task()
        self.recent = b""
        self.reply_trigger = None

    def cut(self):
        for writer in self.writers:
            writer.transport.abort()
        self.task.cancel()


class Proxy:
    def __init__(self, target_port):
        self.target_port = target_port
        self.port = free_port()
        self._links = set()
        self._triggers = []
        self._refusing = False
        self._delay = 0
        self._flowing = asyncio.Event()
        self._flowing.set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", self.port)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.refuse()
        tasks = [link.task for link in self._links]
        self.cut()
        await asyncio.gather(*tasks, return_exceptions=True)

    def cut(self):
        """Close every open connection. New ones are still accepted."""
        for link in list(self._links):
            link.cut()

    def refuse(self):
        """Close each new connection as it arrives. Open ones carry on; `cut` them too for an outage."""
        self._refusing = True

    def black_hole(self):
        """Pass nothing either way, not even a close. As with TCP, what was sent arrives after `heal`.

        To lose it instead, `cut` before healing.
        """
        self._flowing.clear()

    def delay(self, seconds):
        """Hold everything for this long, in each direction."""
        self._delay = seconds

    def heal(self):
        """End refusal, black hole and delay, and disarm the triggers that have not fired."""
        self._refusing = False
        self._delay = 0
        self._triggers.clear()
        self._flowing.set()

    def cut_before(self, text):
        """Close the connection in place of passing the request on. Returns a future for that moment."""
        return self._arm(text, _Fault.CUT_BEFORE)

    def cut_after(self, text):
        """Pass the request on, and close the connection in place of its reply: it ran, but nobody is told."""
        return self._arm(text, _Fault.CUT_AFTER)

    def drop_reply(self, text):
        """Pass the request on, then discard its reply and all later ones, leaving the connection open."""
        return self._arm(text, _Fault.DROP_REPLY)

    def _arm(self, text, fault):
        trigger = _Trigger(text, fault, asyncio.get_running_loop().create_future())
        self._triggers.append(trigger)
        return trigger.fired

    async def _relay(self, from_client, to_client):
        link = _Link(to_client)
        self._links.add(link)
        try:
            with suppress(OSError, asyncio.CancelledError):
                if self._refusing:
                    return
                await self._flowing.wait()
                from_target, to_target = await asyncio.open_connection("127.0.0.1", self.target_port)
                link.writers.append(to_target)
                await asyncio.gather(
                    self._pump(from_client, to_target, lambda data: self._passes_request(link, data)),
                    self._pump(from_target, to_client, lambda _: self._passes_reply(link)),
                )
        finally:
            self._links.discard(link)
            for writer in link.writers:
                writer.close()

    async def _pump(self, reader, writer, passes):
        # Reading runs ahead of writing, so that a delay adds latency and does not pile up.
        loop = asyncio.get_running_loop()
        in_flight = asyncio.Queue(maxsize=256)

        async def read():
            with suppress(OSError):
                while data := await reader.read(65536):
                    await in_flight.put((loop.time() + self._delay, data))
            await in_flight.put((loop.time() + self._delay, b""))

        reading = asyncio.create_task(read())
        try:
            while True:
                due, data = await in_flight.get()
                await asyncio.sleep(max(0, due - loop.time()))
                await self._flowing.wait()
                if not data or writer.is_closing():
                    return
                if passes(data):
                    writer.write(data)
                    await writer.drain()
        finally:
            reading.cancel()
            writer.close()

    def _passes_request(self, link, data):
        earlier, link.recent = link.recent, (link.recent + data)[-_OVERLAP:]
        for trigger in self._triggers:
            # The earlier part is shorter than the text, so an old request never matches by itself.
            if trigger.text in earlier[max(0, len(earlier) - len(trigger.text) + 1) :] + data:
                if link.reply_trigger is not None and trigger.fault is not _Fault.CUT_BEFORE:
                    continue
                self._triggers.remove(trigger)
                if trigger.fault is _Fault.CUT_BEFORE:
                    link.cut()
                    trigger.fire()
                    return False
                link.reply_trigger = trigger
                break
        return True

    def _passes_reply(self, link):
        if (trigger := link.reply_trigger) is None:
            return True
        if trigger.fault is _Fault.CUT_AFTER:
            link.cut()
        trigger.fire()
        return False
