"""The bus. Delivery: none promised. Messages may be lost, doubled or late, and only save time.

A message reaches this node's own followers at once. While the cluster is caching, each node has a Redis
stream of its own, which gets only the messages of the logs that it has subscribed to. Otherwise all nodes get
all messages through PostgreSQL's NOTIFY. A node that is alone sends nothing.

Messages carry users' text, which may be erased later, so a stream keeps each for seconds only.
"""

import asyncio
import contextlib
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Mapping

import msgspec
from asyncpg import PostgresError
from redis.exceptions import RedisError

from consistency.errors import ProtocolViolation, Unavailable
from consistency.log.events import Message, Signal
from consistency.node import Node
from consistency.stores.postgres import is_outage, unavailable
from consistency.stores.postgres_url import DatabaseAddress
from consistency.stores.redis import RedisUnavailable, Script
from consistency.timing import steady

_CHANNEL = "consistency"
_MAX_OUTBOX = 4096
_PUBLISH, _SUBSCRIBE = Script("publish"), Script("subscribe")
_RENEWALS = 3
"""Within a subscription's life."""
_READING_TIME = 0.1
"""How long other nodes get to read what is in their streams, before a redaction empties them."""
_MAX_NOTIFY_BYTES = 7900
MAX_SIGNAL_BYTES = 4096
MAX_TOPIC_LENGTH = 100


class Envelope(msgspec.Struct, array_like=True):
    node: str
    messages: list[Message]


def _subscribers_keys(epoch: str, logs: Collection[str]) -> list[str]:
    return [f"{epoch}:subscribers:{log}" for log in logs]


class Bus:
    def __init__(
        self, node: Node, deliver: Callable[[Message], None], followed: Callable[[], Collection[str]]
    ) -> None:
        self._node = node
        self._deliver = deliver
        self._followed = followed
        self._redacted_logs: set[str] = set()
        self._outbox: deque[Message] = deque(maxlen=_MAX_OUTBOX)
        self._filled = asyncio.Event()
        self._redacted = asyncio.Event()

    def publish(self, message: Message) -> None:
        if not self._node.epochs.alone:
            self._outbox.append(message)
            self._filled.set()
        self._deliver(message)

    def signal(self, log: str, signal: Signal) -> None:
        """Refuses what `NOTIFY` could not carry, whichever transport is in use just now."""
        if len(signal.payload) > MAX_SIGNAL_BYTES or len(signal.topic) > MAX_TOPIC_LENGTH:
            raise ProtocolViolation(
                f"a signal's limits are {MAX_SIGNAL_BYTES} bytes, and {MAX_TOPIC_LENGTH} characters of topic"
            )
        message = Message(log, signal=signal)
        if len(self._json([message])) > _MAX_NOTIFY_BYTES:
            raise ProtocolViolation("the owner's id is too long to be sent with this signal")
        self.publish(message)

    async def announce_node(self) -> None:
        """Tell the other nodes that this one has started, sooner than their next poll would."""
        with contextlib.suppress(Unavailable):
            await self._node.database.fetch("SELECT pg_notify($1, $2)", _CHANNEL, self._json([]).decode())

    async def subscribe(self, *logs: str) -> None:
        """Ask for these logs' messages. `read_stream` asks again for those that are still followed."""
        if logs and (epoch := self._node.epochs.lease()):
            life = round(self._node.timing.bus_subscription * 1000)
            with contextlib.suppress(RedisUnavailable):
                await self._node.redis.run(
                    _SUBSCRIBE, _subscribers_keys(epoch.id, logs), [self._node.epochs.node_id, life]
                )

    async def wait_for_messages(self) -> None:
        await self._filled.wait()

    async def send(self) -> None:
        """Send all that has been published since the last call."""
        messages = list(self._outbox)
        self._outbox.clear()
        self._filled.clear()
        if not messages:
            return
        epoch = self._node.epochs.lease()
        transport, result = "redis" if epoch else "notify", "sent"
        try:
            if epoch:
                by_log: defaultdict[str, list[Message]] = defaultdict(list)
                for message in messages:
                    by_log[message.log].append(message)
                await self._add_to_streams(epoch.id, by_log, self._node.timing.bus_retention)
            else:
                payloads = [self._notification(message) for message in messages]
                await self._node.database.fetch(
                    "SELECT pg_notify($1, unnest($2::text[]))", _CHANNEL, payloads
                )
        except Unavailable:
            result = "lost"
        self._node.metrics.bus_messages.labels(transport, result).inc(len(messages))

    def note_redaction(self, log: str) -> None:
        self._redacted_logs.add(log)
        self._redacted.set()

    async def wait_for_redaction(self) -> None:
        await self._redacted.wait()

    async def trim(self) -> None:
        """Drop all that was sent before this call from the streams of the redacted logs' subscribers."""
        logs, self._redacted_logs = self._redacted_logs, set()
        self._redacted.clear()
        await asyncio.sleep(2 * _READING_TIME)
        if epoch := self._node.epochs.lease():
            await self._add_to_streams(epoch.id, {log: [] for log in logs}, _READING_TIME)

    async def read_stream(self) -> None:
        """Read this node's stream, and renew its subscriptions, until the epoch ends."""
        epoch = self._node.epochs.lease()
        if epoch is None:
            return
        key, wait = f"{epoch.id}:bus:{self._node.epochs.node_id}", round(self._node.timing.poll * 1000)
        newest = await self._node.redis.call("XREVRANGE", key, "+", "-", "COUNT", 1)
        cursor = newest[0][0] if newest else b"0"
        connection, renew_at = self._node.redis.address.connection(), steady()
        try:
            while self._node.epochs.lease() == epoch:
                if steady() >= renew_at:
                    renew_at = steady() + self._node.timing.bus_subscription / _RENEWALS
                    await self.subscribe(*self._followed())
                async with asyncio.timeout(self._node.timing.poll + self._node.timing.query_timeout):
                    await connection.send_command(
                        "XREAD", "COUNT", 256, "BLOCK", wait, "STREAMS", key, cursor
                    )
                    reply = await connection.read_response()
                for entry_id, (_, data) in reply[0][1] if reply else ():
                    cursor = entry_id
                    self._receive(msgspec.msgpack.decode(data, type=Envelope))
        except (RedisError, OSError) as error:
            raise RedisUnavailable(error) from error
        finally:
            await connection.disconnect(nowait=True)

    async def listen(self, url: str) -> None:
        """Take notifications until the connection is lost."""

        def notified(_connection: object, _pid: int, _channel: str, payload: object) -> None:
            self._receive(msgspec.json.decode(str(payload), type=Envelope))

        limit = self._node.timing.query_timeout
        try:
            connection = await DatabaseAddress(url).connect(timeout=limit, command_timeout=limit)
            try:
                lost = asyncio.Event()
                connection.add_termination_listener(lambda _: lost.set())
                await connection.add_listener(_CHANNEL, notified)
                while True:
                    try:
                        async with asyncio.timeout(30 * self._node.timing.poll):
                            await lost.wait()
                    except TimeoutError:
                        await connection.execute("SELECT")  # A connection that died silently never says so.
                    else:
                        return
            finally:
                connection.terminate()
        except Exception as error:
            if is_outage(error) or isinstance(error, PostgresError):  # A full disk can refuse a connection.
                raise unavailable(error) from error
            raise

    async def _add_to_streams(self, epoch: str, by_log: Mapping[str, list[Message]], keep: float) -> None:
        """Also drops the entries older than `keep` seconds. The last ones go when their stream expires."""
        sender, ttl = self._node.epochs.node_id, round(self._node.timing.bus_retention * 1000)
        envelopes = [msgspec.msgpack.encode(Envelope(sender, messages)) for messages in by_log.values()]
        await self._node.redis.run(
            _PUBLISH,
            _subscribers_keys(epoch, by_log),
            [f"{epoch}:bus:", sender, round(keep * 1000), ttl, *envelopes],
        )

    def _json(self, messages: list[Message]) -> bytes:
        return msgspec.json.encode(Envelope(self._node.epochs.node_id, messages))

    def _notification(self, message: Message) -> str:
        data = self._json([message])
        if len(data) > _MAX_NOTIFY_BYTES:  # Followers then read the events from the log.
            data = self._json([Message(message.log, message.head, stream=message.stream)])
        return data.decode()

    def _receive(self, envelope: Envelope) -> None:
        if envelope.node != self._node.epochs.node_id:
            self._node.epochs.note_other_node()
            for message in envelope.messages:
                self._deliver(message)
