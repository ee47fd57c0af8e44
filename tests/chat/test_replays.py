"""A replay is bounded, shared, paid for, and loaded where no push waits for it."""

import asyncio

import pytest

from consistency import Rate, Unavailable
from realtime.engine import budgets, pump
from realtime.engine.replays import Replays
from realtime.engine.subscriptions import Subscriptions
from realtime.features.chat import history
from realtime.features.chat.events import ChatMessage
from tests.chat.helpers import SOMEONE, assert_whole_chain, kinds, messages, page, post, replayed
from tests.support.api import refused
from tests.support.mutation import both_ways, swap
from tests.support.waiting import until


def long_messages(count):
    return [ChatMessage(f"id{n}", SOMEONE, f"{n:03}".ljust(1000, "x"), n) for n in range(count)]


@pytest.fixture
def held_loads(monkeypatch):
    """The cursors of each load, which then waits for the event."""
    loads, go_on = [], asyncio.Event()

    async def slow(connection, room, cursors):
        replays = await replay(connection, room, cursors)
        loads.append(cursors)
        await go_on.wait()
        return replays

    replay = swap(monkeypatch, history.replay, slow)
    yield loads, go_on
    go_on.set()


async def test_a_replay_is_cut_to_the_newest_that_fit(api, start_node, monkeypatch):
    monkeypatch.setattr(history, "MAX_REPLAY_BYTES", 11_500)
    node = await start_node()
    host, room = await api.host(node)
    await post(node, room, long_messages(30))
    seqs = [item["seq"] for item in (await page(host, room))["items"]]
    for cursor, resets, first in [({}, 0, 20), ({"after": seqs[18]}, 1, 20), ({"after": seqs[19]}, 0, 20)]:
        socket = await replayed(host, room, **cursor)
        assert [int(text[:3]) for text in socket.texts] == list(range(first, 30))
        assert (len(socket.of("reset")), socket.of("event")[0]["prev"]) == (resets, seqs[first - 1])


async def test_a_crowd_shares_one_load_whatever_its_cursors(api, start_node, held_loads):
    node, (loads, go_on) = await start_node(), held_loads
    host, room = await api.host(node)
    await post(node, room, messages(20))
    seqs = [item["seq"] for item in (await page(host, room))["items"]]
    first = asyncio.create_task(replayed(host, room))
    await until(lambda: loads)
    cursors = [*seqs, seqs[-1] + 1]
    crowd = asyncio.gather(*(replayed(host, room, after=cursor) for cursor in cursors))
    waiting = node.node.engine._pumps[room.id]._replays._waiting
    await until(lambda: len(waiting.get(history.CHAT_RESOURCE, ())) == len(cursors))
    go_on.set()
    texts, (*resumed, past_the_end) = (await first).texts, await crowd
    assert loads == [{None}, set(cursors)]
    assert [(each.texts, each.of("reset")) for each in resumed] == [(texts[n + 1 :], []) for n in range(20)]
    assert (past_the_end.texts, len(past_the_end.of("reset"))) == (texts, 1)


@both_ways
async def test_pushes_go_on_during_a_load_and_its_observer_misses_none(
    api, start_node, held_loads, monkeypatch, broken
):
    if broken:
        swap(monkeypatch, Replays.wants, lambda *_: False)
    node, (loads, go_on) = await start_node(), held_loads
    host, room = await api.host(node)
    other = await host.connect(room, "settings")
    await host.command(room, "chat.send", text="before")
    late = asyncio.create_task(replayed(host, room))
    await until(lambda: loads)
    await host.command(room, "chat.send", text="during")
    await host.command(room, "settings.update", settings={"name": "Pushed"})
    await other.state("settings", lambda settings: settings["name"] == "Pushed")
    go_on.set()
    socket = await late
    await host.command(room, "chat.send", text="after")
    await socket.hear("after")
    assert socket.texts == (["before", "after"] if broken else ["before", "during", "after"])


async def test_an_event_that_is_both_pushed_and_loaded_comes_once(api, start_node, monkeypatch):
    asked, go_on = asyncio.Event(), asyncio.Event()

    async def late(*given):
        asked.set()
        await go_on.wait()
        return await replay(*given)

    host, room = await api.host(await start_node())
    live = await host.connect(room, "chat")
    replay = swap(monkeypatch, history.replay, late)
    newcomer = asyncio.create_task(replayed(host, room))
    await until(asked.is_set)
    regretted = await live.call("chat.send", text="regretted")
    await live.hear("regretted")
    await live.call("chat.delete", message=regretted["id"])
    await live.wait(lambda: kinds(live) == ["message", "deletion"])
    go_on.set()
    socket = await newcomer
    await live.call("chat.send", text="after")
    await socket.hear("after")
    assert kinds(socket) == ["deleted", "deletion", "message"]


@both_ways
async def test_a_user_in_many_rooms_observes_one_at_a_time(api, start_node, held_loads, monkeypatch, broken):
    if broken:
        monkeypatch.setattr(pump, "_ROOMS_AT_ONCE", 3)
    node, (loads, go_on) = await start_node(rate_limits=True), held_loads
    greedy = await api.guest(node)
    sockets = [await greedy.connect(await greedy.create_room()) for _ in range(3)]
    for socket in sockets:
        await socket.websocket.send_json({"type": "observe", "id": "held", "resource": "chat"})
    await until(lambda: len(loads) > broken)
    other, room = await api.host(node)
    await other.connect(room, "settings")
    assert len(loads) == 1 + broken
    go_on.set()
    for socket in sockets:
        await socket.wait(lambda socket=socket: "held" in str(socket.frames))


async def test_someone_kicked_during_a_load_gets_none_of_it(api, start_node, held_loads, silent_bus):
    a, b, (loads, go_on) = await start_node(), await start_node(), held_loads
    host, room = await api.host(a)
    guest = await api.member(b, room)
    await host.command(room, "chat.send", text="history")
    socket = await guest.connect(room)
    await socket.websocket.send_json({"type": "observe", "id": "held", "resource": "chat"})
    await until(lambda: loads)
    await host.command(room, "member.kick", user=guest.id)
    go_on.set()
    assert (await socket.closed(), socket.texts) == (4403, [])


async def test_a_load_that_fails_is_refused_and_the_next_one_runs(api, start_node, monkeypatch):
    async def fail(*_):
        raise Unavailable("injected")

    host, room = await api.host(await start_node())
    await host.command(room, "chat.send", text="history")
    socket = await host.connect(room)
    with monkeypatch.context() as patch:
        swap(patch, history.replay, fail)
        with refused("unavailable"):
            await socket.observe("chat")
    await socket.observe("chat")
    assert socket.texts == ["history"]


async def test_a_batch_is_bounded_in_bytes(api, start_node, monkeypatch):
    monkeypatch.setattr(pump, "MAX_BATCH_BYTES", 5000)
    node, sizes = await start_node(), []

    def measured(subscriptions, batch, checked):
        replays = {request.missed for request in batch.requests if request.missed}
        sizes.append((sum(map(len, batch.events.values())), len(replays)))
        deliver(subscriptions, batch, checked)

    deliver = swap(monkeypatch, Subscriptions.deliver, measured)
    host, room = await api.host(node)
    live = await host.connect(room, "chat")
    await post(node, room, long_messages(30))
    await live.wait(lambda: len(live.texts) == 30)
    assert_whole_chain(live)
    await asyncio.gather(*(replayed(host, room, after=frame["seq"]) for frame in live.of("event")[:10]))
    assert tuple(map(max, zip(*sizes, strict=True))) == (5, 1)


async def test_whoever_draws_too_much_is_refused_alone(api, start_node, monkeypatch):
    monkeypatch.setattr(budgets, "USER_BUDGET", Rate("bytes and work", burst=150_000, every=1))
    node = await start_node(rate_limits=True)
    host, room = await api.host(node)
    await post(node, room, long_messages(30))
    greedy = await api.member(node, room)
    socket = await greedy.connect(room, "chat", "chat")
    with refused("rate_limited"):
        await socket.observe("chat")
    with refused("rate_limited"):
        await page(greedy, room)
    await (await host.connect(room, "chat")).call("chat.send", text="still pushed")
    await socket.hear("still pushed")


async def test_a_right_that_the_node_has_not_heard_of_yet_gets_its_answer(
    api, start_node, silent_bus, monkeypatch
):
    a, b = await start_node(), await start_node()
    host, room = await api.host(a)
    guest = await api.member(b, room)
    await host.command(room, "chat.send", text="history")
    await host.command(
        room, "member.permissions", user=guest.id, grant=[], revoke=["chat.read", "playlist.read"]
    )
    sockets = [await guest.connect(room, "me") for _ in range(2)]

    async def miss_the_news(*_):
        pass

    monkeypatch.setattr(b.coordinator._logs, "_check", miss_the_news)
    await host.command(room, "member.permissions", user=guest.id, grant=[], revoke=["playlist.read"])
    await sockets[0].observe("chat")
    await host.command(room, "member.permissions", user=guest.id, grant=[], revoke=[])
    await sockets[1].observe("playlist")
    assert (sockets[0].texts, len(sockets[1].of("state", "playlist"))) == (["history"], 1)
