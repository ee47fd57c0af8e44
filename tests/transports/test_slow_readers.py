"""A socket that is behind skips to the newest state, misses no event, and holds little memory."""

import asyncio
import os
import socket as sockets
from unittest.mock import MagicMock

import pytest

from consistency import Rate
from realtime.engine import limits, subscriptions
from realtime.engine.audience import Audience
from realtime.engine.subscriptions import Subscriptions
from realtime.transports.websocket import backlog, peer
from realtime.transports.websocket.peer import Socket
from tests.support.mutation import both_ways, swap
from tests.support.patching import states
from tests.support.waiting import until
from tests.transports.test_sockets import connect, receive, run

LONG = [{"url": f"https://example.org/{number}?{'x' * 4000}"} for number in range(50)]


def node_backlogs():
    return backlog.backlogs_of(asyncio.get_running_loop())


async def stalled(node, client, room, *resources, **options):
    """A socket that stopped reading partway through the playlist, and the function that lets it read on."""
    socket = await client.connect(room, *resources)
    transport = socket.websocket._writer.transport
    [theirs] = [
        each
        for each in node.node.sockets.silent_rounds
        if each._transport.get_extra_info("peername") == transport.get_extra_info("sockname")
    ]
    theirs._raw.setsockopt(sockets.SOL_SOCKET, sockets.SO_SNDBUF, 4096)
    transport.pause_reading()
    await socket.websocket.send_json({"type": "observe", "id": "last", "resource": "playlist", **options})
    await until(theirs._transport.get_write_buffer_size)

    def read_on():
        theirs._raw.setsockopt(sockets.SOL_SOCKET, sockets.SO_SNDBUF, 2**20)
        transport.resume_reading()

    return socket, read_on


async def long_playlist(api, node):
    host, room = await api.host(node)
    return host, room, (await host.command(room, "playlist.add_many", items=LONG))["media"]


@pytest.mark.parametrize(("patches", "broken"), [(False, False), (True, False), (False, True)])
async def test_a_slow_reader_gets_the_newest_state_and_every_event(
    api, start_node, monkeypatch, patches, broken
):
    if broken:
        swap(monkeypatch, Subscriptions._behind, lambda *_: ())
    monkeypatch.setattr(peer, "MAX_BACKLOG", 2**19)
    node = await start_node()
    host, room, media = await long_playlist(api, node)
    quick = await host.connect(room, "playlist", "chat")
    slow, read_on = await stalled(node, host, room, "chat", "reactions", patches=patches)
    for text in "abcde":
        await quick.call("playlist.rename", media=media[1], title=text)
        await quick.call("chat.react", reaction="fire")
        await quick.call("chat.send", text=text)
        newest = await quick.state("playlist", lambda data, text=text: data["items"][1]["title"] == text)
    await quick.hear("e")
    read_on()
    if broken:
        assert await slow.closed() == 4408
        return
    await slow.wait(lambda: [data for _, data in states(slow.frames, "playlist")][1:] == [newest])
    assert (slow.texts, slow.of("signal"), len(slow.of("patch"))) == (list("abcde"), [], patches)


@both_ways
async def test_catching_up_is_revalidated(api, start_node, silent_bus, monkeypatch, broken):
    a, b = await start_node(), await start_node()
    host, room, media = await long_playlist(api, a)
    guest = await api.member(b, room)
    quick = await host.on(b).connect(room, "playlist")
    slow, read_on = await stalled(b, guest, room, patches=True)
    await host.command(room, "playlist.rename", media=media[1], title="skipped")
    await quick.state("playlist", lambda data: data["items"][1]["title"] == "skipped")

    async def miss_the_news(*_):
        pass

    monkeypatch.setattr(b.coordinator._logs, "_check", miss_the_news)
    if broken:
        swap(monkeypatch, Audience.is_current, lambda *_: True)
    await host.command(room, "member.kick", user=guest.id)
    await host.command(room, "playlist.rename", media=media[1], title="secret")
    read_on()
    await slow.wait(lambda: slow.close_code or slow.of("patch"))
    assert ("secret" in str(slow.frames), slow.close_code) == ((True, None) if broken else (False, 4403))


async def test_large_states_for_one_users_many_sockets_are_spaced_out(api, start_node, monkeypatch):
    monkeypatch.setattr(subscriptions, "LARGE_PUSHES", Rate("large pushes", burst=500_000, every=1))
    node = await start_node(rate_limits=True)
    host, room, media = await long_playlist(api, node)
    greedy = await api.member(node, room)
    many = [await greedy.connect(room, "playlist", "chat") for _ in range(4)]
    other = await host.connect(room, "playlist")
    await host.command(room, "playlist.remove", media=media[1])
    await other.state("playlist", lambda data: len(data["items"]) == 49)
    await host.command(room, "chat.send", text="after")
    for socket in many:
        await socket.hear("after")
    assert [len(socket.of("state")) for socket in many] == [2, 2, 1, 1]

    node.node.engine.services.local(limits._Buckets).clear()  # As time would.
    for socket in many:
        await socket.state("playlist", lambda data: len(data["items"]) == 49)


def test_a_frame_that_many_wait_for_is_held_once_and_written_in_turns():
    async def scene(stack):
        ends, data = [await connect(stack) for _ in range(40)], os.urandom(100_000)
        Socket.codec.send_all([server for server, _, _ in ends], data)
        assert len(data) < node_backlogs().size < 2 * len(data)
        await asyncio.sleep(0)
        assert 0 < sum(server._backlog.size < len(data) for server, _, _ in ends) < len(ends)
        for _, _, client in ends:
            assert await receive(client, len(data)) == data
        await until(lambda: (node_backlogs().size, node_backlogs().waiting) == (0, {}))

    run(scene)


def test_a_socket_that_reads_nothing_takes_no_turns():
    async def scene(stack):
        server, transport, _ = await connect(stack)
        server.send(bytes(200_000))
        await until(transport.get_write_buffer_size)
        turns = node_backlogs().turns = MagicMock()
        for _ in range(20):
            await asyncio.sleep(0)
        assert server._backlog
        turns.__aenter__.assert_not_called()

    run(scene)


def test_past_the_nodes_limit_those_who_read_nothing_are_dropped_first(monkeypatch):
    monkeypatch.setattr(backlog, "MAX_NODE_BYTES", 2**20)

    async def scene(stack):
        reader, _, client = await connect(stack)
        reader.send(data := os.urandom(300_000))
        received, deaf = b"", []
        for _ in range(10):
            server, transport, _ = await connect(stack)
            deaf.append(transport)
            server.send(os.urandom(200_000))
            assert node_backlogs().size <= 2**20
            received += await receive(client, 20_000)
        assert received + await receive(client, 100_000) == data
        assert [transport.is_closing() for transport in deaf] == [True] * 7 + [False] * 3
        for transport in deaf:
            transport.abort()
        await until(lambda: node_backlogs().size == 0)

    run(scene)
