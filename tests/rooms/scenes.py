"""Short ways to set a scene."""

from dataclasses import replace
from urllib.parse import urlencode


async def moderator(api, node, host, room):
    person = await api.member(node, room, "Moderator")
    await host.command(room, "member.role", user=person.id, role="moderator")
    return person


async def make_bot(maker, room, *permissions, **fields):
    made = await maker.command(room, "bot.create", name="Usher", permissions=permissions, **fields)
    return replace(maker, token=made["token"], id=made["user"]["id"])


async def another_invite(maker, room, **fields):
    """The same room, as known to someone who got this link."""
    made = await maker.command(room, "invite.create", **fields)
    return replace(room, code=made["code"], url=made["url"])


async def page(reader, room, what, **query):
    return await reader.request("GET", f"/api/rooms/{room.id}/{what}?{urlencode(query)}")


def ids(data):
    return [item["id"] for item in data["items"]]
