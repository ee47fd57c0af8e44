"""What a node keeps for HTTP clients that do not read, or that have gone quiet."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest

from realtime.access.permissions import Who
from realtime.app import FEATURES
from realtime.engine import budgets
from realtime.engine.endpoints import Call, Document, endpoint
from realtime.engine.feature import Feature
from realtime.transports.http import idle, replies
from tests.support.mutation import swap
from tests.support.waiting import until

LARGE = 7 * 2**20  # More than the kernel's buffers take.


@endpoint("GET", "/api/large", needs=Who.SIGNED_IN)
async def large(call: Call) -> Document:
    return Document("text/plain", bytes(LARGE))


@endpoint("GET", "/api/small", needs=Who.ANYONE)
async def small(call: Call) -> Document:
    return Document("text/plain", bytes(replies.SMALL_BYTES))


@asynccontextmanager
async def asking(node, client, path, headers=""):
    """Yields a plain socket, from which only the status has been read, and that status."""
    loop = asyncio.get_running_loop()
    with socket.socket() as link:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        link.setblocking(False)
        await loop.sock_connect(link, ("127.0.0.1", node.node.port))
        request = f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {client.token}\r\n{headers}\r\n"
        await loop.sock_sendall(link, request.encode())
        yield link, int((await loop.sock_recv(link, 12))[-3:])


async def read_to_the_end(link):
    size = 0
    while chunk := await asyncio.get_running_loop().sock_recv(link, 2**20):
        size += len(chunk)
    return size


@pytest.fixture
def dropped(monkeypatch):
    requests = []
    break_off = swap(monkeypatch, replies.break_off, lambda request: requests.append(break_off(request)))
    return requests


async def test_small_replies_that_pile_up_unread_end_the_connection(api, start_node, monkeypatch, dropped):
    node = await start_node([*FEATURES, Feature(endpoints=[small])])
    monkeypatch.setattr(replies, "STALL_SECONDS", 0.05)
    async with asking(node, await api.guest(node), "/api/small") as (link, _):
        requests = b"GET /api/small HTTP/1.1\r\nHost: x\r\n\r\n" * (LARGE // replies.SMALL_BYTES)
        await asyncio.get_running_loop().sock_sendall(link, requests)
        await until(lambda: dropped)


async def test_unread_replies_are_limited_for_their_user_and_then_dropped(
    api, start_node, monkeypatch, dropped
):
    node = await start_node([*FEATURES, Feature(endpoints=[large])], rate_limits=True)
    deaf, other = await api.guest(node), await api.guest(node)

    async def status_for(client):
        async with api.http.get(f"{node.url}/api/large", headers=client.headers) as reply:
            assert reply.status != 200 or len(await reply.read()) == LARGE
            return reply.status

    async def is_served():
        return await status_for(deaf) == 200

    assert 2 * LARGE <= budgets.MAX_HELD_BY_USER < 3 * LARGE
    async with (
        asking(node, deaf, "/api/large") as (_, first),
        asking(node, deaf, "/api/large") as (_, second),
    ):
        assert [first, second, await status_for(deaf), await status_for(other)] == [200, 200, 429, 200]
    await until(is_served)

    monkeypatch.setattr(replies, "STALL_SECONDS", 0.05)
    async with asking(node, other, "/api/large") as (link, _):
        await until(lambda: dropped)
        assert await read_to_the_end(link) < LARGE


async def test_readers_of_a_large_state_share_its_bytes_and_see_it_change(api, start_node, monkeypatch):
    node = await start_node()
    host, room = await api.host(node)
    items = [{"url": f"https://example.org/{number}.mp4?{'a' * 900}"} for number in range(200)]
    await host.command(room, "playlist.add_many", items=items)
    bodies = []
    write = swap(
        monkeypatch, replies.write_in_slices, lambda *given: bodies.append(given[1]) or write(*given)
    )
    for client in (host, await api.member(node, room)):
        assert len((await client.data(room, "playlist"))["items"]) == 200
    assert bodies[0] is bodies[1]
    await host.command(room, "playlist.add", url="https://example.org/last.mp4")
    assert len((await host.data(room, "playlist"))["items"]) == 201


@pytest.mark.parametrize(
    "kept", ["User-Agent: curl", "User-Agent: Mozilla/5.0\r\nX-Forwarded-For: 192.0.2.1"]
)
async def test_only_a_browsers_idle_connection_is_closed_soon(api, start_node, monkeypatch, kept):
    monkeypatch.setattr(idle, "SWEEP_SECONDS", 0.02)
    node = await start_node([*FEATURES, Feature(endpoints=[large])])
    host, room = await api.host(node)
    browser, loop = {"User-Agent": "Mozilla/5.0"}, asyncio.get_running_loop()
    as_browser = "User-Agent: Mozilla/5.0\r\n"
    async with (
        api.http.ws_connect(f"{node.url}/api/rooms/{room.id}/ws", headers=host.headers | browser) as upgraded,
        asking(node, host, "/healthz", f"{kept}\r\n") as (other, _),
        asking(node, host, "/api/large", as_browser) as (busy, _),
        asking(node, host, "/healthz", as_browser) as (quiet, _),
    ):
        await asyncio.wait_for(read_to_the_end(quiet), 20)
        assert await read_to_the_end(busy) > LARGE
        await loop.sock_sendall(other, b"GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
        answers = b""
        while chunk := await loop.sock_recv(other, 4096):
            answers += chunk
        assert answers.count(b"alive") == 2
        await upgraded.send_json({"type": "observe", "id": "1", "resource": "playback"})
        assert await upgraded.receive_json()
