"""A client that asks for patches holds the same states as one that does not, for the bytes of the change."""

import asyncio
import json
import random

import pytest

from consistency import Rate
from realtime.access.permissions import DEFAULTS, Role
from realtime.access.rights import Rights
from realtime.access.tokens import Token
from realtime.engine import budgets, editions, patches
from realtime.engine.resources import State
from realtime.engine.services import Caller
from tests.support.catalog import RESOURCES
from tests.support.mutation import swap
from tests.support.patching import states
from tests.support.waiting import until

STATES = [name for name, resource in RESOURCES.items() if isinstance(resource, State)]


def links(count):
    return [{"url": f"https://example.org/{number}.mp4"} for number in range(count)]


async def patching(client, room, *resources, transport=None, **cursor):
    socket = await client.connect(room, transport=transport)
    await socket.observe(*resources, patches=True, **cursor)
    return socket


async def holds(socket, resource, data):
    await socket.wait(lambda: states(socket.frames, resource)[-1][1] == data)


@pytest.mark.usefixtures("each_transport")
async def test_patches_give_the_whole_states_through_any_changes(api, start_node):
    node, chance = await start_node(), random.Random(0)
    host, room = await api.host(node)
    whole, patched = await host.connect(room, *STATES), await patching(host, room, *STATES)
    media, guests = (await host.command(room, "playlist.add_many", items=links(30)))["media"], []

    async def arrive():
        guests.append(await api.member(node, room, "Guest"))
        await guests[-1].connect(room)

    changes = [
        arrive,
        lambda: guests.pop(0).command(room, "member.leave"),
        lambda: host.command(room, "playlist.add_many", items=links(2)),
        lambda: host.command(room, "playlist.remove", media=media.pop(chance.randrange(len(media)))),
        lambda: host.command(room, "playlist.move", media=chance.choice(media)),
        lambda: host.command(room, "playlist.rename", media=chance.choice(media), title=str(chance.random())),
        lambda: host.command(room, "playlist.shuffle"),
        lambda: host.command(room, "playback.select", media=chance.choice(media)),
        lambda: host.command(room, "settings.update", settings={"name": str(chance.random())}),
        lambda: host.command(room, "invite.create"),
        lambda: host.command(room, "playback.options", max_wait=chance.randint(1, 30)),
    ]
    for change in [arrive] * 5 + chance.sample(changes * 2, len(changes) * 2):
        await change()

    await whole.state("presence", lambda presence: presence["count"] == len(guests) + 1)
    for name in STATES:
        await holds(patched, name, whole.of("state", name)[-1]["data"])
        sent, held = dict(states(whole.frames, name)), states(patched.frames, name)
        assert all(sent.get(version, data) == data for version, data in held[1:]), name
    assert not whole.of("patch")
    patched_ones = {frame["resource"] for frame in patched.of("patch")}
    assert patched_ones >= {"playlist", "playback", "members", "presence", "settings", "invites"}


async def test_an_edit_is_compared_once_and_costs_each_page_its_own_size(api, start_node, monkeypatch):
    host, room = await api.host(await start_node())
    media = (await host.command(room, "playlist.add_many", items=links(200)))["media"]
    sockets = [await patching(host, room, "playlist", transport=each) for each in ("websocket", "memory") * 2]
    compared = []
    diff = swap(monkeypatch, patches.diff, lambda *texts: compared.append(1) or diff(*texts))
    edits = [
        ("playlist.add", {"url": "https://example.org/new.mp4"}),
        ("playlist.move", {"media": media[3]}),
        ("playlist.rename", {"media": media[100], "title": "Renamed"}),
        ("playlist.remove", {"media": media[50]}),
    ]
    for name, fields in edits:
        await host.command(room, name, **fields)
        for socket in sockets:
            await holds(socket, "playlist", await host.data(room, "playlist"))
            assert len(json.dumps(socket.frames[-1])) < 500, name
    assert len(compared) == len(edits)

    await host.command(room, "playlist.clear")
    await holds(sockets[0], "playlist", {"items": []})
    assert sockets[0].frames[-1]["type"] == "state", "no patch is smaller"


@pytest.mark.usefixtures("each_transport")
async def test_patches_resume_on_another_node_but_never_show_what_came_before(api, start_node):
    a, b = await start_node(), await start_node()
    host, room = await api.host(a)
    await patching(host.on(b), room, "playlist")
    await host.command(room, "playlist.add_many", items=links(20))
    old = await host.read(room, "playlist")
    removed = await host.command(room, "playlist.add", url="https://example.org/regretted.mp4")
    await host.command(room, "playlist.remove", media=removed["media"])
    held = await host.read(room, "playlist")

    current, outdated = [
        await patching(host.on(b), room, "playlist", version=each["version"], stream=each["stream"])
        for each in (held, old)
    ]
    assert not current.of("state")
    assert [frame["data"] for frame in outdated.of("state")] == [held["data"]]
    current.frames.insert(0, {"type": "state", "resource": "playlist", **held})
    await host.command(room, "playlist.shuffle")
    for socket in (current, outdated):
        await holds(socket, "playlist", await host.data(room, "playlist"))
        assert len(socket.of("patch")) == 1


async def test_a_queried_state_is_not_patched_from_a_copy_that_only_has_its_version(api, start_node):
    """A query can give another value at the same version, as when a bot's maker has left and is renamed."""
    host, room = await api.host(await start_node())
    for _ in range(5):
        await host.command(room, "invite.create")
    held = await host.read(room, "invites")
    held["data"]["items"].reverse()
    socket = await patching(host, room, "invites", version=held["version"], stream=held["stream"])
    socket.frames.insert(0, {"type": "state", "resource": "invites", **held})
    for _ in range(2):
        await host.command(room, "invite.create")
        await holds(socket, "invites", await host.data(room, "invites"))
    assert socket.frames[-1]["type"] == "patch"


async def test_a_crowd_that_resumes_from_one_address_stays_within_its_budget(api, start_node, monkeypatch):
    """Even while the address is overdrawn, as it is when 10,000 behind it come back at once."""
    monkeypatch.setattr(budgets, "ADDRESS_BUDGET", Rate("bytes and work", burst=1, every=1))
    node = await start_node(rate_limits=True)
    host, room = await api.host(node)
    await host.command(room, "playlist.add_many", items=[{"url": "https://example.org/" + "x" * 2000}] * 100)
    guest = await api.member(node, room)
    budget = budgets.Budget(node.node.engine.services, Caller(Token.parse(guest.token), "", "127.0.0.1"))
    rights = Rights(guest.id, "Guest", Role.MEMBER, DEFAULTS[Role.MEMBER])
    names = [name for name, resource in RESOURCES.items() if rights.meet(resource.need)]
    for _ in range(4):
        socket = await guest.connect(room)
        await asyncio.gather(*(socket.call("observe", resource=name, patches=True) for name in names))
        budget.check()


async def test_a_node_keeps_only_so_much_to_patch_from(api, start_node, monkeypatch):
    monkeypatch.setattr(editions, "MAX_KEPT_BYTES", 60_000)
    node = await start_node()
    host, first = await api.host(node)
    sockets = {}
    for room in (first, await host.create_room()):
        await host.command(room, "playlist.add_many", items=links(100))
        sockets[room] = await patching(host, room, "playlist")
    for _ in range(2):
        await host.command(first, "playlist.add", url="https://example.org/new.mp4")
        await holds(sockets[first], "playlist", await host.data(first, "playlist"))
    assert [frame["type"] for frame in sockets[first].frames if "resource" in frame] == ["state"] * 2 + [
        "patch"
    ]

    await sockets[first].close()
    await until(lambda: not node.node.engine.services.local(editions._Kept))
