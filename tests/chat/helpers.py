from itertools import pairwise

from realtime.access.domains import ROOM
from realtime.access.rights import Person
from realtime.features.chat import events as chat
from realtime.features.chat.events import ChatMessage, ChatNote

SOMEONE = Person("someone", "Someone")


def messages(count, start=0):
    return [ChatMessage(f"id{n}", SOMEONE, f"m{n}", n) for n in range(start, start + count)]


def seeks(count):
    return [ChatNote(id=f"note{n}", user=SOMEONE, action="seek", position=n, at=n) for n in range(count)]


async def post(node, room, events):
    """Fills a chat quickly, in one transaction."""
    async with node.coordinator.transaction(exclusive=[ROOM(room.id)]) as transaction:
        for event in events:
            await chat.post(transaction, room.id, event)


async def replayed(client, room, **cursor):
    socket = await client.connect(room)
    await socket.observe("chat", **cursor)
    return socket


def assert_whole_chain(socket):
    events = socket.of("event", "chat")
    assert [later["prev"] for later in events[1:]] == [earlier["seq"] for earlier, _ in pairwise(events)]


def kinds(socket):
    return [frame["data"]["kind"] for frame in socket.of("event", "chat")]


async def page(client, room, **query):
    return await client.request("GET", f"/api/rooms/{room.id}/chat/history", params=query)
