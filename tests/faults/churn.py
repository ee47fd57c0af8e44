"""Short parties of new guests in new rooms, which end in every way that a socket or a room can."""

import asyncio
import random
from dataclasses import dataclass, replace
from ipaddress import IPv4Address
from socket import SHUT_RDWR

from tests.support.api import Api, ApiError, Client, Room, Socket

_GUESTS = 4
_FIRST_ADDRESS = IPv4Address("127.1.0.1")


@dataclass(frozen=True)
class _Scene:
    nodes: list
    room: Room
    host: Client
    guests: list[Client]
    sockets: list[Socket]
    """The host's, and then the guests'."""
    media: str
    message: str


async def party(nodes, number):
    """Each comes from a loopback address of its own, and meets the rate limits as a new household would."""
    api = Api(str(_FIRST_ADDRESS + number))
    try:
        scene = await _begin(api, nodes)
        await ACTIVITIES[number % len(ACTIVITIES)](scene)
        await _end(scene)
    finally:
        await api.close()


async def _begin(api, nodes):
    host, room = await api.host(random.choice(nodes), max_members=_GUESTS + 1)
    guests = await asyncio.gather(*(api.member(random.choice(nodes), room) for _ in range(_GUESTS)))
    try:
        await api.member(random.choice(nodes), room)
    except ApiError as error:
        if error.code != "full":
            raise
    else:
        raise AssertionError("A full room let someone in.")
    sockets = await asyncio.gather(*(person.connect(room, "chat", "me") for person in (host, *guests)))
    states = ("playback", "playlist", "members", "presence")
    await asyncio.gather(*(socket.observe(*states, patches=random.random() < 0.5) for socket in sockets))
    media = (await sockets[0].call("playlist.add", url="https://example.org/film.mp4"))["media"]
    await sockets[1].call("playback.play", media=media)
    message = (await sockets[2].call("chat.send", text="Hello"))["id"]
    for socket in sockets:
        await socket.hear("Hello")
    await guests[0].on(random.choice(nodes)).read(room, "settings")
    return _Scene(nodes, room, host, guests, sockets, media, message)


async def _end(scene):
    room, guests, sockets = scene.room, scene.guests, scene.sockets
    await scene.host.command(room, "member.kick", user=guests[0].id)
    await guests[1].request("DELETE", "/api/sessions/current")
    assert [await socket.closed() for socket in sockets[1:3]] == [4403, 4401]
    # A laptop's lid: no goodbye, then a resume elsewhere.
    sockets[3].websocket.get_extra_info("socket").shutdown(SHUT_RDWR)
    await (await guests[2].on(random.choice(scene.nodes)).connect(room, "chat")).hear("Hello")
    await sockets[4].call("member.leave")
    if random.random() < 0.5:
        await scene.host.command(room, "room.delete")


async def _chat(scene):
    host, guest, *_ = scene.sockets
    await host.observe("reactions", "typing")
    await guest.call("chat.typing")
    await guest.call("chat.react", reaction="love")
    await guest.call("chat.send", text="Hello back", reply_to=scene.message, mentions=[scene.host.id])
    await host.hear("Hello back")
    await scene.host.request("GET", f"/api/rooms/{scene.room.id}/chat/history")


async def _poll(scene):
    host, *guests = scene.sockets
    await guests[0].observe("poll", patches=True)
    poll = (await host.call("poll.create", question="Another?", answers=["Yes", "No"]))["poll"]
    await asyncio.gather(*(guest.call("poll.vote", poll=poll, answer=0) for guest in guests))
    await host.call("poll.close", poll=poll)


async def _moderate(scene):
    host, guest, *_ = scene.sockets
    await host.call("chat.slow_mode", seconds=5)
    message = (await guest.call("chat.send", text="First"))["id"]
    await host.call("chat.delete", message=message)
    await host.call("member.timeout", user=scene.guests[2].id, seconds=10)


async def _call(scene):
    callers = scene.sockets[1], scene.sockets[3]
    for caller in callers:
        await caller.observe("voice", "voice_setup")
    first, second = [(await caller.call("voice.join"))["seat"] for caller in callers]
    await callers[0].call("voice.signal", seat=first, to=second, attempt=1, sdp="v=0")
    await callers[1].call("voice.stay", seat=second)


async def _run_a_bot(scene):
    host = scene.sockets[0]
    await host.call("settings.update", settings={"max_members": _GUESTS + 2})
    made = await host.call("bot.create", name="Usher", permissions=["chat.read", "chat.send"])
    bot = replace(scene.host, token=made["token"]).on(random.choice(scene.nodes))
    socket = await bot.connect(scene.room, "chat")
    await socket.call("chat.send", text="Welcome")
    await host.call("bot.revoke", user=made["user"]["id"])
    await socket.closed()


async def _report_players(scene):
    host, *guests = scene.sockets
    await host.observe("readiness", "skips", "places", patches=True)
    await host.call("playback.seek", media=scene.media, position=60)
    cue = (await scene.host.data(scene.room, "playback"))["cue"]
    await asyncio.gather(*(guest.call("player.report", cue=cue, status="ready") for guest in guests))
    await guests[0].call("playback.vote_skip", media=scene.media)


async def _hold_a_class(scene):
    host, guest, *_ = scene.sockets
    await guest.observe("schedule", "settings", patches=True)
    await host.call("attendance.keep", keep=True)
    now = (await host.call("time"))["now"]
    await host.call("schedule.set", media=scene.media, at=round(now) + 45_000)
    await scene.host.request("GET", f"/api/rooms/{scene.room.id}/attendance")


ACTIVITIES = (_chat, _poll, _moderate, _call, _run_a_bot, _report_players, _hold_a_class)
"""A party does one of these, so that each stays cheap."""
