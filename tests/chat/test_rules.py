"""Slow mode, the filter and the notice, on running nodes."""

import asyncio
import json
from functools import partial

import pytest

from consistency.write.statements import Statements
from realtime.access.domains import ROOM
from realtime.features.chat import slow_mode
from realtime.features.chat.upkeep import prune
from realtime.features.rooms.lifecycle import erase_deleted_rooms
from tests.accounts.test_merged_guests import history, merged
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.waiting import until

HOUR = 3600


async def outcome(person, room, text="Hello", **fields):
    try:
        await person.command(room, "chat.send", text=text, **fields)
    except ApiError as error:
        return error.reason
    return "sent"


async def test_slow_mode_holds_across_nodes_and_nothing_resets_it(cluster, api):
    host, room = await api.host(cluster.a)
    ann, bob = [await api.member(cluster.a, room, name) for name in ("Ann", "Bob")]
    socket = await ann.on(cluster.b).connect(room, "settings")
    await host.command(room, "settings.update", settings={"slow_mode": HOUR})
    await socket.state("settings", lambda settings: settings["slow_mode"] == HOUR)

    tabs = [ann.on(node) for node in (cluster.a, cluster.b) * 4]
    outcomes = await asyncio.gather(*(outcome(tab, room, id=f"try{n}") for n, tab in enumerate(tabs)))
    assert sorted(outcomes) == [*["chat.slow_mode"] * 7, "sent"]
    sent = await socket.call("chat.send", text="Hello", id=f"try{outcomes.index('sent')}")
    with refused("rate_limited") as caught:
        await socket.call("chat.send", text="Again")
    assert HOUR - 300 < caught.value.params["seconds"] <= HOUR

    await ann.command(room, "chat.delete", message=sent["id"])
    await ann.command(room, "member.leave")
    await ann.join(room)
    assert await outcome(ann, room) == "chat.slow_mode"
    account = await merged(api, cluster.b, ann)
    assert await outcome(account, room) == "chat.slow_mode"
    assert [await outcome(person, room) for person in (bob, host, host)] == ["sent"] * 3

    await host.command(room, "member.permissions", user=bob.id, grant=["chat.moderate"])
    assert await outcome(bob, room) == "sent"
    await bob.command(room, "chat.slow_mode", seconds=1)

    async def is_sent():
        return await outcome(account, room, "Later") == "sent"

    await until(is_sent)
    await until(is_sent)
    first, second = (await host.data(room, "chat"))["items"][-2:]
    assert second["at"] - first["at"] >= 999


@both_ways
async def test_slow_mode_is_exact_within_one_batch(start_node, api, broken, monkeypatch):
    if broken:  # What a node remembers is not enough.
        monkeypatch.setattr(slow_mode, "_REPLACE", "SELECT NULL::float8 WHERE $1 <> $2 AND $3::float8 > 0")
    node = await start_node()
    host, room = await api.host(node, slow_mode=HOUR)
    people = [await api.member(node, room, name) for name in ("Ann", "Bob")]
    async with node.coordinator.transaction(exclusive=[ROOM(room.id)]):
        sending = asyncio.gather(*(outcome(person, room) for person in people * 3))
        await until(lambda: len(node.coordinator._scheduler._queues[ROOM(room.id)]) == 7)
    assert (await sending).count("sent") == (6 if broken else 2)
    assert len((await host.data(room, "chat"))["items"]) == (6 if broken else 2)


async def test_only_a_message_that_slow_mode_counts_costs_a_further_statement(start_node, api, monkeypatch):
    node = await start_node()
    host, room = await api.host(node)
    ann, bob = [await api.member(node, room, name) for name in ("Ann", "Bob")]
    calls = []

    def counted(statements):
        calls.extend(statements.owners & {ROOM(room.id)})
        return original(statements)

    original = swap(monkeypatch, Statements._flush_if_needed, counted)

    async def cost(person, text):
        calls.clear()
        return await outcome(person, room, text), len(calls)

    assert await cost(ann, "Hello") == ("sent", 0)
    await host.command(room, "chat.filter", words=["rosebud"], links=False)
    await cost(ann, "This one loads the filter")
    assert await cost(ann, "Hello") == ("sent", 0)
    assert await cost(ann, "Rosebud") == ("chat.blocked_word", 0)
    await host.command(room, "chat.slow_mode", seconds=HOUR)
    assert await cost(bob, "Hello") == ("sent", 1)
    assert await cost(bob, "Hello") == ("chat.slow_mode", 0)


async def test_only_waits_that_are_long_over_are_forgotten(start_node, api, database_url):
    node = await start_node()
    _, room = await api.host(node, slow_mode=HOUR)
    ann = await api.member(node, room)
    await ann.command(room, "chat.send", text="Hello")
    await sql(database_url, "INSERT INTO chat_last_sent VALUES ($1, 'long gone', 0)", room.id)

    async def only_hers_is_kept():
        await sql(database_url, "INSERT INTO chat_grown VALUES ($1) ON CONFLICT DO NOTHING", room.id)
        await prune(node.node.engine.services)
        return [user for (user,) in await sql(database_url, "SELECT user_id FROM chat_last_sent")] == [ann.id]

    await until(only_hers_is_kept)


async def test_the_filter_holds_on_every_node_and_only_moderators_see_it(cluster, api):
    host, room = await api.host(cluster.a)
    ann, clerk = [await api.member(cluster.b, room, name) for name in ("Ann", "Clerk")]
    await host.command(room, "member.permissions", user=clerk.id, grant=["members.manage"])
    hosts, anns = await host.connect(room, "chat_filter"), await ann.connect(room, "settings", "me")
    block, say = partial(host.command, room, "chat.filter"), partial(outcome, ann, room)

    await block(words=["rosebud", "rosebud"], links=True)
    assert await hosts.state("chat_filter", lambda data: data["links"]) == {
        "words": ["rosebud"],
        "links": True,
    }
    assert [await say(text) for text in ("ROSE||bud||", "www.example.org", "Sled")] == [
        "chat.blocked_word",
        "chat.blocked_link",
        "sent",
    ]
    assert await outcome(host, room, "Rosebud is at www.example.org") == "sent"
    await block(words=["sled"], links=False)
    assert [await say(text) for text in ("Sled", "Rosebud www.example.org")] == ["chat.blocked_word", "sent"]

    await host.command(room, "chat.slow_mode", seconds=HOUR)
    assert await say("Sled") == "chat.blocked_word"
    assert await say("Hello", reply_to="nothing") == "chat.no_such_message"
    assert await say("Hello") == "sent"

    trail = await history(clerk, room)
    assert [(entry["action"], entry["details"]) for entry in trail[:3]] == [
        ("chat.slow_mode", {"seconds": HOUR}),
        ("chat.filter", {"word_count": 1, "links": False}),
        ("chat.filter", {"word_count": 1, "links": True}),
    ]
    await anns.state("settings", lambda settings: settings["slow_mode"])
    assert "rosebud" not in json.dumps([trail, anns.frames])


async def test_bad_rules_are_refused_with_the_cause(cluster, api):
    host, room = await api.host(cluster.a)
    for name, fields, reason in [
        ("chat.filter", {"words": ["a"] * 501, "links": False}, "field.too_many"),
        ("chat.filter", {"words": ["a" * 51], "links": False}, "field.too_long"),
        ("chat.filter", {"words": [" "], "links": False}, "field.empty"),
        ("chat.filter", {"words": ["fine", "*"], "links": False}, "chat.not_a_word"),
        ("chat.slow_mode", {"seconds": -1}, "field.too_low"),
        ("chat.slow_mode", {"seconds": 10**6}, "field.too_high"),
        ("chat.pin", {"text": "a" * 501}, "field.too_long"),
        ("chat.pin", {"text": "\u200b "}, "field.empty"),
    ]:
        with pytest.raises(ApiError) as caught:
            await host.command(room, name, **fields)
        assert caught.value.reason == reason
    assert await host.data(room, "chat_filter") == {"words": [], "links": False}


async def test_the_notice_reaches_members_and_the_rules_go_with_the_room(start_node, api, database_url):
    node = await start_node()
    host, room = await api.host(node, slow_mode=HOUR, join_policy="open", listed=True)
    ann = await api.member(node, room)
    socket = await ann.connect(room, "settings")
    await host.command(room, "chat.pin", text="No spoilers")
    await socket.state("settings", lambda settings: settings["notice"] == "No spoilers")
    assert (await history(host, room))[0]["details"] == {"text": "No spoilers"}
    outside = [
        await api.anonymous(node).request("GET", path) for path in ("/api/rooms", f"/api/rooms/{room.id}")
    ]
    assert "spoilers" not in json.dumps(outside)

    await host.command(room, "chat.filter", words=["rosebud"], links=False)
    await ann.command(room, "chat.send", text="Hello")
    left = """SELECT (SELECT count(*) FROM rooms WHERE notice <> ''),
        (SELECT count(*) FROM chat_filters), (SELECT count(*) FROM chat_last_sent)"""
    assert tuple(*await sql(database_url, left)) == (1, 1, 1)
    await host.command(room, "room.delete")
    await erase_deleted_rooms(node.node.engine.services)
    assert tuple(*await sql(database_url, left)) == (0, 0, 0)
