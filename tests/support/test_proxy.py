import asyncio
import time

import pytest
import redis

from tests.support.proxy import Proxy
from tests.support.servers import RedisServer


@pytest.fixture(scope="module")
def server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def direct(server):
    with redis.Redis(port=server.port, host="127.0.0.1") as client:
        client.flushall()
        yield client


@pytest.fixture
async def proxy(server):
    async with Proxy(server.port) as proxy:
        yield proxy


@pytest.fixture
async def connect(proxy):
    writers = []

    async def connect():
        reader, writer = await asyncio.open_connection("127.0.0.1", proxy.port)
        writers.append(writer)

        async def ask(command):
            """The reply's line, or nothing once the connection has closed."""
            writer.write(command + b"\r\n")
            try:
                return (await reader.readline()).strip()
            except ConnectionError:
                return b""

        return ask

    yield connect
    for writer in writers:
        writer.close()


async def test_cut_and_refuse_are_separate_and_heal(proxy, connect):
    ask = await connect()
    assert await ask(b"PING") == b"+PONG"
    proxy.refuse()
    assert await (await connect())(b"PING") == b""
    assert await ask(b"PING") == b"+PONG"
    proxy.cut()
    assert await ask(b"PING") == b""
    proxy.heal()
    assert await (await connect())(b"PING") == b"+PONG"


@pytest.mark.parametrize(("fault", "stored"), [(Proxy.cut_before, None), (Proxy.cut_after, b"1")])
async def test_a_cut_falls_on_the_chosen_side_of_one_request(proxy, connect, direct, fault, stored):
    ask = await connect()
    assert await ask(b"INCR earlier") == b":1"
    fired = fault(proxy, b"INCR")
    assert await ask(b"PING") == b"+PONG"
    assert await ask(b"INCR n") == b""
    await fired
    assert direct.get("n") == stored
    assert await (await connect())(b"INCR other") == b":1"


async def test_a_dropped_reply_leaves_the_client_waiting(proxy, connect, direct):
    fired = proxy.drop_reply(b"INCR")
    reply = asyncio.create_task((await connect())(b"INCR n"))
    await fired
    assert await (await connect())(b"EXISTS n") == b":1"
    assert not reply.done()
    proxy.cut()
    assert await reply == b""


async def test_a_black_hole_holds_a_request_until_healed(proxy, connect, direct):
    ask = await connect()
    await ask(b"PING")
    proxy.black_hole()
    reply = asyncio.create_task(ask(b"INCR n"))
    await asyncio.wait([reply], timeout=0.1)
    assert direct.get("n") is None
    proxy.heal()
    assert await reply == b":1"


async def test_delay_applies_in_both_directions(proxy, connect):
    ask = await connect()
    proxy.delay(0.06)
    start = time.monotonic()
    assert await ask(b"PING") == b"+PONG"
    assert time.monotonic() - start >= 0.11
