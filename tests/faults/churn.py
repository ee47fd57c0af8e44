"""Short parties of new guests in new rooms, which end in every way that a socket or a room can."""

import asyncio
import random
from socket import SHUT_RDWR

from tests.support.api import Api, refused

_GUESTS = 4


async def party(nodes):
    api = Api()
    try:
        await _party(api, nodes)
    finally:
        await api.close()


async def _party(api, nodes):
    host, room = await api.host(random.choice(nodes), max_members=_GUESTS + 1)
    guests = await asyncio.gather(*(api.member(random.choice(nodes), room) for _ in range(_GUESTS)))
    with refused("full"):
        await api.member(random.choice(nodes), room)
    resources = ("chat", "playback", "playlist", "members", "presence", "me")
    sockets = await asyncio.gather(*(person.connect(room, *resources) for person in (host, *guests)))
    media = (await sockets[0].call("playlist.add", url="https://example.org/film.mp4"))["media"]
    await sockets[1].call("playback.play", media=media)
    await sockets[2].call("chat.send", text="Hello")
    for socket in sockets:
        await socket.hear("Hello")
    await guests[0].on(random.choice(nodes)).read(room, "settings")

    await host.command(room, "member.kick", user=guests[0].id)
    await guests[1].request("DELETE", "/api/sessions/current")
    assert [await socket.closed() for socket in sockets[1:3]] == [4403, 4401]
    # A laptop's lid: no goodbye, then a resume elsewhere.
    sockets[3].websocket.get_extra_info("socket").shutdown(SHUT_RDWR)
    await (await guests[2].on(random.choice(nodes)).connect(room, "chat")).hear("Hello")
    await sockets[4].call("member.leave")
    if random.random() < 0.5:
        await host.command(room, "room.delete")
