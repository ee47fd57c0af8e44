"""Fills a server through the part of the interface that 0.1.0 had, and checks later that it is all there."""

import secrets
from dataclasses import replace

from tests.support.api import ApiError, Room, new_frame, refused

CREDENTIALS = {"username": "host", "password": "only for this fixture"}
ROOM_PASSWORD = "only for this room"
_SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nBonsoir, Zoë\n"
_SESSION = "/api/sessions/current"
_READS = (
    *("settings", "me", "members", "waiting", "invites", "bots", "playlist", "playback", "chat"),
    *("audit", "people?status=removed"),
)


class Recorder:
    """Sends requests that are safe to repeat, and keeps in `seen` what a later release is held to."""

    def __init__(self):
        self.seen = {"repeats": []}
        self._paths, self._clients = [], []

    async def post(self, client, path, body=None, text=None):
        reply = await client.request("POST", path, body, data=text and text.encode())
        self.seen["repeats"].append([client.token, path, body, text, reply])
        return reply

    async def command(self, client, room, name, /, **fields):
        return (await self.post(client, f"/api/rooms/{room.id}/commands", new_frame(name, fields)))["result"]

    async def create_room(self, client, name, **settings):
        made = await self.post(client, "/api/rooms", {"id": _new_id(), "name": name, "settings": settings})
        return Room(made["room"]["id"], made["invite"]["code"], made["invite"]["url"])

    def watch(self, room, *names):
        self._paths += [f"/api/rooms/{room.id}/{name}" for name in names]

    def watch_logins(self, *clients):
        self._clients += clients

    async def finish(self, host):
        self.seen["replies"] = {path: await read(host, path) for path in self._paths}
        self.seen["logins"] = {each.token: await read(each, _SESSION) for each in self._clients}
        return self.seen


def _new_id():
    return secrets.token_hex(8)


async def read(client, path, **options):
    """A reply, less what rightly changes with a restore."""
    reply = await client.request("GET", path, **options)
    return reply.get("data", reply) if isinstance(reply, dict) else reply


async def fill(api, node, record, admin):
    """`admin` runs `matinee admin`. Returns the host, who is an administrator, and their room."""
    host = await api.anonymous(node).sign_in("/api/accounts", **CREDENTIALS)
    await admin("promote", "host")
    room = await record.create_room(host, "Friday 🍿", max_members=12)
    await _fill_playlist(record, host, room)
    await _fill_people(api, node, record, host, room)
    await _use_other_commands(api, node, record, host)
    record.watch(room, *_READS)

    signed_out, outlaw = await api.guest(node, "Signed out"), await api.guest(node, "Outlaw")
    await signed_out.request("DELETE", _SESSION)
    await host.request("PUT", f"/api/admin/users/{outlaw.id}/ban")
    record.watch_logins(host, signed_out, outlaw)
    async with api.http.post(f"{node.url}/api/sessions", json=CREDENTIALS) as reply:
        record.seen["cookie"] = "; ".join(f"{name}={each.value}" for name, each in reply.cookies.items())
    record.seen["room"] = room.id
    return host, room


async def _fill_playlist(record, host, room):
    first, second = [
        (await record.command(host, room, "playlist.add", url=f"https://example.org/{n}.mp4", title=n))[
            "media"
        ]
        for n in ("first", "second")
    ]
    m3u = "#EXTM3U\n#EXTINF:60,Third\nhttps://example.org/third.mp4\n"
    await record.post(host, f"/api/rooms/{room.id}/playlist/m3u?id={_new_id()}", text=m3u)
    await record.command(host, room, "playlist.move", media=second, before=first)
    await record.command(host, room, "playback.seek", media=first, position=61.5)
    await record.command(host, room, "playback.rate", media=first, rate=1.25)
    await record.command(host, room, "playback.options", repeat="all")
    tracks = f"media/{first}/subtitles"
    track = await record.post(host, f"/api/rooms/{room.id}/{tracks}?label=French", text=_SUBTITLES)
    record.watch(room, tracks, f"{tracks}/{track['id']}", "playlist/m3u")


async def _fill_people(api, node, record, host, room):
    moderator, muted, banned = [await api.member(node, room, name) for name in ("Zoë", "Muted", "Banned")]
    await record.command(host, room, "member.role", user=moderator.id, role="moderator")
    await record.command(host, room, "member.mute", user=muted.id)
    await record.command(moderator, room, "member.ban", user=banned.id)
    assert await (await api.guest(node, "Waiting")).join(room) == "waiting"
    bot = await record.command(host, room, "bot.create", name="Bot", permissions=["chat.send", "chat.read"])
    await record.command(moderator, room, "chat.send", text="こんばんは")
    regretted = await record.command(host, room, "chat.send", text="Regretted")
    await record.command(host, room, "chat.delete", message=regretted["id"])

    await record.command(host, room, "settings.update", settings={"password": ROOM_PASSWORD})
    invite = await record.command(host, room, "invite.create", uses=2, label="Friends")
    joining = {"id": _new_id(), "invite": invite["code"], "password": ROOM_PASSWORD}
    await record.post(await api.guest(node, "Friend"), f"/api/rooms/{room.id}/join", joining)
    record.watch_logins(moderator)
    record.seen |= {
        "invite": invite["code"],
        "bot": bot["token"],
        "banned": banned.token,
        "muted": muted.token,
    }


async def _use_other_commands(api, node, record, host):
    """So that each command has a receipt."""
    room = await record.create_room(host, "Rehearsal")

    async def command(name, /, **fields):
        return await record.command(host, room, name, **fields)

    items = [{"url": f"https://example.org/{n}.mp4"} for n in range(3)]
    first, second, third = (await command("playlist.add_many", items=items))["media"]
    track = await host.request(
        "POST", f"/api/rooms/{room.id}/media/{first}/subtitles", data=_SUBTITLES.encode()
    )
    await command("subtitles.remove", media=first, track=track["id"])
    for name in ("select", "play", "pause", "ready_check", "pause", "next"):
        await command(f"playback.{name}", media=first)
    await command("playback.previous", media=second, expires=2**45)
    await command("playback.play", media=first, expires=2**45)
    await command("playback.vote_skip", media=first, skip=False)
    await command("playlist.shuffle")
    await command("playlist.remove", media=third)
    await command("playlist.clear")
    await command("playlist.add", url="https://example.org/last.mp4")

    guest = await api.member(node, room)
    await command("member.permissions", user=guest.id, grant=["playlist.manage"], revoke=["chat.send"])
    await command("member.kick", user=guest.id)
    await command("member.unban", user=guest.id)
    invite = await command("invite.create", expires_in=3600)
    await command("invite.approval", invite=invite["id"], approval=True)
    assert await guest.join(room, invite=invite["code"]) == "waiting"
    await command("member.approve", user=guest.id)
    await command("invite.revoke", invite=invite["id"])
    await record.command(guest, room, "member.leave")
    bot = await host.command(room, "bot.create", name="Gone", permissions=["chat.read"])
    await command("bot.revoke", user=bot["user"]["id"])
    record.watch(room, "playlist", "playback", "chat", "audit", "members")

    room = await host.create_room("Closed")
    heir = await api.member(node, room)
    await command("room.transfer", user=heir.id)
    await record.command(heir, room, "room.delete")


def cut_to(old, new):
    """`new` without the fields and permissions that have been added since `old`."""
    if isinstance(new, list) and "voice.talk" in new and "voice.talk" not in old:
        new = [each for each in new if each != "voice.talk"]
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


async def check_whole(api, node, seen):
    """The backup that 0.1.0 shipped with has only `room` and `replies`."""
    nobody, room = api.anonymous(node), Room(seen["room"], seen.get("invite"), "")
    host = await nobody.sign_in("/api/sessions", **CREDENTIALS)
    # Before the reads, which then show that these changed nothing.
    for token, path, body, text, old in seen.get("repeats", ()):
        try:
            again = await replace(nobody, token=token).request(
                "POST", path, body, data=text and text.encode()
            )
        except ApiError as error:
            again = error.message
        assert cut_to(old, again) == old, (path, body)
    for path, old in seen["replies"].items():
        assert cut_to(old, await read(host, path)) == old, path

    socket = await host.connect(room, "chat")
    history = socket.texts
    await socket.call("chat.send", text="Still here")
    await socket.hear("Still here")
    assert (history[0], socket.texts) == ("こんばんは", [*history, "Still here"])
    if "logins" in seen:
        await _check_access(api, node, seen, room, host)


async def _check_access(api, node, seen, room, host):
    nobody = api.anonymous(node)
    for token, old in seen["logins"].items():
        new = cut_to(old, await read(replace(nobody, token=token), _SESSION))
        for field in ("user", "account", "banned"):  # The rest follows from the server's settings.
            assert new[field] == old[field], (old, new)
    assert (await read(nobody, _SESSION, headers={"Cookie": seen["cookie"]}))["user"]["id"] == host.id

    bot, muted, banned = [replace(nobody, token=seen[name]) for name in ("bot", "muted", "banned")]
    await bot.command(room, "chat.send", text="Beep")
    with refused("forbidden"):
        await bot.command(room, "playlist.add", url="https://example.org/more.mp4")
    with refused("forbidden"):
        await muted.command(room, "chat.send", text="Let me speak")
    with refused("forbidden"):
        await banned.join(room, password=ROOM_PASSWORD)

    last, too_late = await api.guest(node, "Last"), await api.guest(node, "Too late")
    with refused("forbidden", "password"):
        await last.join(room, password="a wrong password")
    assert await last.join(room, password=ROOM_PASSWORD) == "member"
    with refused("full", "used up"):
        await too_late.join(room, password=ROOM_PASSWORD)
