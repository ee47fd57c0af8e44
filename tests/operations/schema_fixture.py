"""Saves a small backup of today's schema, which every later release must be able to open.

    .venv/bin/python -m tests.operations.schema_fixture

Run it for each release. It writes VERSION.backup, and VERSION.json with what the API showed of that data.
"""

import asyncio
import json
from importlib.metadata import version
from pathlib import Path

from tests.operations.helpers import matinee, succeeded
from tests.support.api import Api
from tests.support.nodes import NodeProcess
from tests.support.servers import PostgresServer

SCHEMAS = Path(__file__).with_name("schemas")
CREDENTIALS = {"username": "host", "password": "only for this fixture"}
_SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nBonsoir, Zoë\n".encode()
_READS = (
    *("settings", "me", "members", "waiting", "invites", "bots", "playlist", "playback", "chat"),
    *("audit", "people?status=removed"),
)


async def fill(api, node):
    host = await api.anonymous(node).sign_in("/api/accounts", **CREDENTIALS)
    room = await host.create_room("Friday 🍿", max_members=12)
    moderator, muted, banned = [await api.member(node, room, name) for name in ("Zoë", "Muted", "Banned")]
    await host.command(room, "member.role", user=moderator.id, role="moderator")
    await host.command(room, "member.mute", user=muted.id)
    await moderator.command(room, "member.ban", user=banned.id)
    assert await (await api.guest(node, "Waiting")).join(room) == "waiting"
    await host.command(room, "invite.create", uses=3, label="Friends")
    await host.command(room, "bot.create", name="Bot", permissions=["chat.read"])

    first, second = [
        (await host.command(room, "playlist.add", url=f"https://example.org/{n}.mp4", title=n))["media"]
        for n in ("first", "second")
    ]
    await host.command(room, "playlist.move", media=second, before=first)
    await host.command(room, "playback.seek", media=first, position=61.5)
    tracks = f"/api/rooms/{room.id}/media/{first}/subtitles"
    track = await host.request("POST", f"{tracks}?label=French", data=_SUBTITLES)
    await moderator.command(room, "chat.send", text="こんばんは")
    regretted = await host.command(room, "chat.send", text="Regretted")
    await host.command(room, "chat.delete", message=regretted["id"])
    await host.command(room, "settings.update", settings={"password": "only for this room"})

    paths = [*(f"/api/rooms/{room.id}/{name}" for name in _READS), f"{tracks}/{track['id']}"]
    return {"room": room.id, "replies": {path: await read(host, path) for path in paths}}


async def read(client, path):
    """A reply, less what rightly changes with a restore."""
    reply = await client.request("GET", path)
    return reply.get("data", reply) if isinstance(reply, dict) else reply


async def main():
    backup = SCHEMAS / f"{version('matinee')}.backup"
    with (
        PostgresServer() as postgres,
        NodeProcess(postgres.url(), None, "--public-url=https://example.org") as node,
    ):
        node.wait_until_ready()
        api = Api()
        seen = await fill(api, node)
        await api.close()
        backup.unlink(missing_ok=True)
        succeeded(await matinee("backup", backup, "--database-url", postgres.url()))
    backup.with_suffix(".json").write_text(json.dumps(seen, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    asyncio.run(main())
