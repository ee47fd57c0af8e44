"""Chat and the list of people, between a player on node A and sockets on node B."""

import asyncio
import json
import time

import pytest

from realtime.client.protocol import Person
from realtime.engine.peers import EventFrame
from realtime.errors import Refusal
from realtime.transports.syncplay import wire
from realtime.transports.syncplay.people import People, Roster
from realtime.transports.syncplay.updates import UpdateCodec
from tests.support.nodes import sql
from tests.support.syncplay import MAX_LINE_BYTES


@pytest.fixture
async def scene(api, cluster, players):
    host, room = await api.host(cluster.b)
    await host.command(room, "chat.send", text="History")
    ann = await api.member(cluster.a, room, "Ann")
    return host, room, ann, await players.join(ann, room), await host.connect(room, "chat")


async def test_chat_passes_both_ways_as_text_and_without_history(scene):
    host, room, _, player, socket = scene
    said = ["<b>Hi</b> 🍿", "two\nlines \x1b[2J", "é" * 4000]
    player.send(*({"Chat": text} for text in said))
    await socket.hear(said[-1])
    assert socket.texts == ["History", *said]
    sent = await host.command(room, "chat.send", text="One\r\n<Matinee> two\u2028\x9b\x07")
    await host.command(room, "chat.delete", message=sent["id"])
    for text in ("🍿" * 4000, '"' * 4000, "Last"):
        await host.command(room, "chat.send", text=text)
    await player.hear("Last")
    assert player.chat == [
        *(("Ann", text) for text in (said[0], "two lines  [2J", "é" * 2000, "é" * 2000)),
        ("Host", "One  <Matinee> two   "),
        *(("Host", text) for text in ("🍿" * 2000, "🍿" * 2000, '"' * 2000, '"' * 2000, "Last")),
    ]


async def test_the_history_that_a_reset_brings_is_not_said_again(scene, api, cluster):
    host, room, _, player, socket = scene
    spammer = await api.member(cluster.a, room, "Spammer")
    await host.command(room, "chat.send", text="Once")
    await spammer.command(room, "chat.send", text="Spam")
    await player.hear("Spam")
    # No deletion can name what has no id, so a purge of it resets the chat.
    await sql(cluster.database_url, "UPDATE chat_events SET id = NULL WHERE room_id = $1", room.id)
    await host.command(room, "member.ban", user=spammer.id, purge=True)
    await host.command(room, "chat.send", text="Last")
    await player.hear("Last")
    await socket.wait(lambda: socket.of("reset"))
    assert [text for _, text in player.chat] == ["Once", "Spam", "Last"]


async def test_a_refused_line_is_explained_to_its_sender_alone(scene):
    host, room, ann, player, socket = scene
    player.send({"Chat": "x" * 4001}, {"Chat": "a\0b"}, {"Chat": " \t"})
    await player.wait(lambda: len(player.chat) == 3)
    await host.command(room, "member.mute", user=ann.id)
    player.send({"Chat": "Muted"})
    await player.hear("chat.send")
    await host.command(room, "member.mute", user=ann.id, muted=False)
    player.send({"Chat": "Back"})
    await asyncio.gather(player.hear("Back"), socket.hear("Back"))
    assert [name for name, _ in player.chat] == [*["Matinee"] * 4, "Ann"]
    assert socket.texts == ["History", "Back"]


async def test_a_player_is_told_the_notice_and_the_rules_but_no_spoiler(scene, players):
    host, room, ann, player, socket = scene
    await host.command(room, "chat.pin", text="Be kind, ||he dies||")
    await host.command(room, "chat.filter", words=["rosebud"], links=True)
    await host.command(room, "chat.slow_mode", seconds=3600)
    await host.command(room, "chat.send", text="So ||the\nsled|| and ||a | b|| burn || fast")
    await player.hear("burn")
    player.send(*({"Chat": text} for text in ("Rosebud", "www.example.org", "Hello")))
    await socket.hear("Hello")
    await player.hear("Hello")
    late = await players.join(ann, room)
    late.send({"Chat": "Too soon"})
    await late.hear("Slow mode is on")
    notice = ("Matinee", "Pinned by a host: Be kind, [spoiler]")
    assert late.chat[0] == notice
    assert sorted(player.chat) == [
        ("Ann", "Hello"),
        ("Host", "So [spoiler] and [spoiler] burn || fast"),
        ("Matinee", Refusal("chat.blocked_link").message),
        notice,
        ("Matinee", Refusal("chat.blocked_word").message),
    ]
    assert "bot" not in socket.of("event")[-1]["data"]


async def test_what_a_player_may_read_follows_its_permissions(scene, players):
    host, room, ann, player, _ = scene
    reading = ["chat.read", "members.read", "playlist.read"]
    for name in ("now", "next"):
        await host.command(room, "playlist.add", url=f"https://example.org/{name}.mp4")
    await player.wait(lambda: len(player.playlist) == len(player.people) == 2)
    await host.command(room, "member.permissions", user=ann.id, revoke=reading)
    await host.command(room, "chat.send", text="secret")
    late = await players.join(ann, room)
    for each in (player, late):
        await each.wait(lambda each=each: len(each.playlist) == len(each.people) == 1)
    assert "next.mp4" not in str(late.messages)

    await host.command(room, "member.permissions", user=ann.id)
    for each in (player, late):
        await each.wait(lambda each=each: len(each.playlist) == len(each.people) == 2)
        each.send({"Chat": f"From {id(each)}"})  # It waits behind the requests to observe.
        await each.hear(f"From {id(each)}")
        assert "secret" not in str(each.messages)


async def test_people_come_and_go_under_names_that_cannot_be_mistaken(api, cluster, scene):
    _, room, ann, player, socket = scene
    people = [await api.member(cluster.b, room, name) for name in ("Ann", "Host", "Matinee", "Zoë")]
    *_, impostor, zoe = people
    await player.wait(lambda: set(player.people) == {"Ann", "Host"})
    sockets = [await person.connect(room) for person in people]
    marked = ["Ann (2)", "Host (2)", f"Matinee ({impostor.id[:6]})"]
    everyone = {"Ann", "Host", "Zoë", *marked}
    await player.wait(lambda: set(player.people) == everyone)
    await player.round_trip()
    assert set(player.people) == everyone
    for person, name in zip(people, [*marked, "Zoë"], strict=True):
        await person.command(room, "chat.send", text=person.id)
        assert await player.hear(person.id) == name

    await zoe.request("PATCH", "/api/users/me", {"name": "Zed"})
    await asyncio.gather(*(each.close() for each in sockets[:3]))
    await player.wait(lambda: set(player.people) == {"Ann", "Host", "Zed"})
    await socket.observe("presence")
    await socket.state("presence", lambda data: ann.id in str(data))
    player.transport.close()
    await socket.state("presence", lambda data: ann.id not in str(data))


@pytest.mark.parametrize(
    "name",
    ["matinee", " Matinee", "Mati\u200bnee", "Ｍatinee!", "Matinee> Key?", "Bob (abcdef)", "ANN", "Ann "],
)
def test_a_name_that_could_pass_for_another_is_marked(name):
    ann, other = Person(id="a" * 20, name="Ann"), Person(id="b" * 20, name=name)
    assert Roster([ann]).label(other) == Roster([ann, other]).label(other) == f"{name} (bbbbbb)"


def test_a_marker_is_worded():
    assert Roster().label(Person(id="a" * 20, name="[deleted-user]")) == "Deleted user"


@pytest.mark.parametrize("letter", ["x", "🍿", '"'])
def test_a_list_is_cut_to_fit_a_line_and_keeps_its_reader(letter):
    crowd = [Person(id=f"{number:06}", name=letter * 64) for number in range(100)]
    people = People("r" * 20, crowd[-1], Roster(crowd), frozenset())
    file = {"name": letter * 300, "duration": 1e300, "size": 0}
    line = people.listed(file, file | {"name": "\x01" * 300})
    assert MAX_LINE_BYTES - 2500 < len(line) <= MAX_LINE_BYTES
    assert people.own_name in json.loads(line)["List"]["r" * 20]
    arrivals = People("r" * 20, crowd[-1], Roster(), frozenset()).connected(Roster(crowd), file).splitlines()
    assert len(arrivals) == 2 * 99
    assert (
        max(map(len, [*arrivals, *wire.chat(people.own_name, "\x01" * 4000).splitlines()])) <= MAX_LINE_BYTES
    )


def test_a_kind_of_chat_event_that_this_release_does_not_know_is_passed_over():
    class Receiver(list):
        receive = list.extend

    codec, receiver = UpdateCodec(time.time), Receiver()
    events = [{"kind": "poll"}, {"kind": "playback", "action": "rewind"}]
    codec.send_all([receiver], b"".join(codec.encode(EventFrame("chat", "s", 1, 0, each)) for each in events))
    assert [update[:2] for update in receiver] == [("chat", False)] * 2
