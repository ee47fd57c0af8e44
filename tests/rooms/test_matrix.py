"""Every declared command, message, resource and endpoint, tried by every kind of person."""

from dataclasses import dataclass
from functools import partial

import pytest

from realtime.engine.resources import Signals
from tests.rooms.samples import sample
from tests.rooms.scenes import another_invite, make_bot
from tests.support.api import ApiError, Client, Room
from tests.support.catalog import ENDPOINTS, REQUESTS, RESOURCES
from tests.support.nodes import sql

# Written out here, so that a slip in the server's own tables cannot hide.
CHAT = {"chat.read", "chat.send"}
VIEWER = CHAT | {"playlist.read", "members.read"}
MEMBER = VIEWER | {"playback.control", "playlist.add", "voice.talk"}
MODERATOR = MEMBER | {"playlist.manage", "chat.moderate", "members.manage", "invites.manage"}
INSIDERS = {
    "chat only": CHAT,
    "viewer": VIEWER,
    "member": MEMBER,
    "moderator": MODERATOR,
    "owner": MODERATOR | {"settings.manage"},
}
STRANGERS = ["signed out", "owner elsewhere", "bot elsewhere"]
FORMER = {"waiting": None, "left": None, "kicked": "member.kick", "banned": "member.ban"}
ROOM = "/api/rooms/{room}"
ITEM = ROOM + "/media/{media}"
TRACKS, RENDITION = ITEM + "/subtitles", ITEM + "/hls/{edition}/{rendition}"
PROMISED_NEEDS = {
    "membership": f"""playback settings me skips member.leave chat.delete player.report player.close
        POST:{ROOM}/player POST:{ROOM}/effects GET:{ROOM}/skips/own
        poll poll.vote GET:{ROOM}/poll/own schedule GET:{ROOM}/schedule/ics
        voice.leave player_key.create GET:{ROOM}/player-keys GET:{ITEM}/link/{{link}}/{{name}}
        GET:{TRACKS}/{{track}} GET:{TRACKS}/{{track}}/text
        GET:{ITEM}/film GET:{ITEM}/file GET:{ITEM}/thumbnail
        GET:{ITEM}/hls/master.m3u8 GET:{RENDITION}/index.m3u8 GET:{RENDITION}/{{piece}}
        GET:{ITEM}/film/subtitles GET:{ITEM}/film/subtitles/{{track}} GET:{ITEM}/film/fonts/{{font}}""",
    "playlist.read": f"playlist places uploads GET:{ROOM}/playlist/m3u",
    "members.read": "members presence readiness",
    "members.manage or members.read": f"GET:{ROOM}/people",
    "chat.read": f"chat reactions typing GET:{ROOM}/chat/history",
    "chat.send": "chat.send chat.react chat.typing",
    "chat.moderate": "chat.slow_mode chat.pin chat.filter chat_filter poll.create poll.close poll.remove",
    "playlist.add": f"""playlist.add playlist.add_many POST:{ROOM}/playlist/m3u
        POST:{ROOM}/playlist/links POST:{TRACKS} POST:{TRACKS}/preview
        upload.start GET:{ROOM}/uploads/check POST:{ITEM}/upload PUT:{ITEM}/upload/{{part}}""",
    "voice.talk": "voice voice_setup voice.join voice.stay voice.signal",
    "playlist.manage": "playlist.move playlist.shuffle playlist.clear schedule.set schedule.cancel",
    "playlist.add or playlist.manage": f"""playlist.remove playlist.restore playlist.rename
        subtitles.remove GET:{TRACKS}""",
    "playback.control": """playback.select playback.next playback.previous playback.play playback.pause
        playback.seek playback.rate playback.ready_check playback.options""",
    "playback.control or playlist.add": "playback.vote_skip",
    "invites.manage": "invites invite.create invite.revoke invite.approval",
    "members.manage": f"""waiting bots bot.create bot.revoke member.kick member.ban member.unban
        member.approve member.role member.permissions member.mute member.timeout
        newcomers newcomers.configure newcomers.release
        attendance.keep attendance.erase GET:{ROOM}/attendance GET:{ROOM}/attendance/csv
        GET:{ROOM}/audit GET:{ROOM}/people/{{user}}""",
    "settings.manage": "settings.update",
    "being the owner": "room.delete room.transfer",
    "nothing": f"""POST:/api/guests POST:/api/accounts POST:/api/sessions GET:/api/sessions/current
        PUT:/api/sessions/current/cookie GET:/api/rooms GET:{ROOM} POST:{ROOM}/door
        POST:/api/sso/attempts GET:/api/sso/callback POST:/api/sso/sessions POST:/api/sso/logout
        POST:/api/setup GET:/api/openapi.json GET:/api/frames.schema.json""",
    "a login": f"DELETE:/api/sessions/current POST:{ROOM}/join DELETE:{ROOM}/join",
    "a login that is not a bot's": """POST:/api/rooms DELETE:/api/sessions GET:/api/users/me/rooms
        POST:/api/sso/confirmations
        PATCH:/api/users/me DELETE:/api/users/me PUT:/api/users/me/password DELETE:/api/player-keys/{key}""",
    "the right to use the library": """GET:/api/library GET:/api/library/{film}
        GET:/api/library/{film}/thumbnail""",
    "being an administrator": """GET:/api/admin/audit GET:/api/admin/rooms DELETE:/api/admin/rooms/{room}
        GET:/api/admin/users POST:/api/admin/users PUT:/api/admin/users/{user}/password
        PUT:/api/admin/users/{user}/ban DELETE:/api/admin/users/{user}/ban
        PUT:/api/admin/users/{user}/library DELETE:/api/admin/users/{user}/library""",
}
PROMISED = {name: need for need, names in PROMISED_NEEDS.items() for name in names.split()}
# More promises
NAMED_ENDPOINTS = {f"{endpoint.method}:{endpoint.path}": endpoint for endpoint in ENDPOINTS}
LOGIN_NEEDS = (
    "a login",
    "a login that is not a bot's",
    "the right to use the library",
    "being an administrator",
)
ROOM_ENDPOINTS = [endpoint for endpoint in ENDPOINTS if "{room}" in endpoint.path]
READABLE = [name for name, resource in RESOURCES.items() if not isinstance(resource, Signals)]
DOOR = {"/api/rooms/{room}", "/api/rooms/{room}/door", "/api/rooms/{room}/join"}
FILE = b"1\n00:00:01,000 --> 00:00:02,000\nhttps://example.org/a.mp4\n"
HIDDEN = "only-for-some"
"""In a name and a playlist item, neither of which chat alone may show."""


@dataclass
class Scene:
    host: Client
    room: Room
    ids: dict
    database_url: str

    @property
    def named(self):
        return {"url": "https://example.org/new.mp4", **self.ids}

    async def head(self):
        """Every change to a room adds to its log."""
        query = "SELECT head FROM consistency_log_heads WHERE strpos(log, $1) > 0"
        [(head,)] = await sql(self.database_url, query, self.room.id)
        return head

    def fields(self, command):
        return sample(command.fields, self.named)


@pytest.fixture
def new_scene(api, cluster):
    async def new_scene():
        host, room = await api.host(cluster.a, newcomer_role="viewer")
        target, do = await api.member(cluster.a, room, HIDDEN), partial(host.command, room)
        playing = (await do("playlist.add", url="https://example.org/now.mp4"))["media"]
        await do("playlist.add", url=f"https://example.org/{HIDDEN}.mp4")
        await do("playback.select", media=playing)
        ids = {
            "user": target.id,
            "media": playing,
            "invite": (await do("invite.create"))["id"],
            "message": (await do("chat.send", text="Welcome"))["id"],
        }
        return Scene(host, room, ids, cluster.database_url)

    return new_scene


@pytest.fixture
def cast(api, cluster):
    async def cast(scene, kind):
        host, room = scene.host, scene.room
        if kind == "owner":
            return host.on(cluster.b)
        if kind == "signed out":
            return api.anonymous(cluster.b)
        if kind in STRANGERS:
            other, elsewhere = await api.host(cluster.b)
            return other if kind == "owner elsewhere" else await make_bot(other, elsewhere, *MODERATOR)
        person = await api.guest(cluster.b)
        await person.join(await another_invite(host, room, approval=kind == "waiting"))
        if kind == "chat only":
            await host.command(room, "member.permissions", user=person.id, revoke=list(VIEWER - CHAT))
        elif kind != "waiting":
            role = kind if kind in INSIDERS else "moderator"
            await host.command(room, "member.role", user=person.id, role=role)
        if kind == "left":
            await person.command(room, "member.leave")
        elif FORMER.get(kind):
            await host.command(room, FORMER[kind], user=person.id)
        return person

    return cast


async def refusal(attempt):
    try:
        await attempt
    except ApiError as error:
        return error
    return None


async def reply_to(attempt):
    try:
        return str(await attempt)
    except ApiError as error:
        return f"{error.code}: {error.message}"


def may(kind, name):
    need = PROMISED[name]
    if need == "being the owner":
        return kind == "owner"
    return need == "membership" or not INSIDERS[kind].isdisjoint(need.split(" or "))


def call(person, endpoint, room, named):
    """A placeholder that is not in `named` gets an id that belongs to nothing."""
    parts = [
        (named | {"room": room}).get(p[1:-1], "0" * 20) if "{" in p else p for p in endpoint.path.split("/")
    ]
    query = {key: str(v) for key, v in sample(endpoint.query, named).items()} if endpoint.query else {}
    if endpoint.body is bytes:
        return person.request(endpoint.method, "/".join(parts), params=query, data=FILE)
    body = sample(endpoint.body, named) if endpoint.body else None
    return person.request(endpoint.method, "/".join(parts), body, params=query)


def test_the_declared_needs_are_the_promised_ones():
    declared = REQUESTS | RESOURCES | NAMED_ENDPOINTS
    assert {name: str(each.need) for name, each in declared.items()} == PROMISED


@pytest.mark.parametrize("kind", INSIDERS)
async def test_a_member_gets_what_their_permissions_allow_and_no_more(new_scene, cast, kind):
    scene = await new_scene()
    person, room = await cast(scene, kind), scene.room
    socket, before = await person.connect(room), await scene.head()
    assert set((await person.data(room, "me"))["permissions"]) == INSIDERS[kind]

    for name in RESOURCES:
        attempts = [socket.observe(name)] + ([person.read(room, name)] if name in READABLE else [])
        for error in [await refusal(attempt) for attempt in attempts]:
            assert (error and error.code) == (None if may(kind, name) else "forbidden"), name
    assert all(may(kind, f["resource"]) for f in socket.frames if "resource" in f)

    allowed = [command for command in REQUESTS.values() if may(kind, command.name)]
    for command in (command for command in REQUESTS.values() if command not in allowed):
        for send in (socket.call, partial(person.command, room)):
            error = await refusal(send(command.name, **scene.fields(command)))
            assert (error and error.code) == "forbidden", command.name
    assert await scene.head() == before

    for command in allowed:
        error = await refusal(person.command(scene.room, command.name, **scene.fields(command)))
        # A finer rule may still object, as when an item is someone else's, but not to a host.
        finer = {"conflict", "not_found"} | (set() if kind in ("moderator", "owner") else {"forbidden"})
        assert error is None or error.code in finer, (command.name, error)
        if error is None and command.name in ("member.leave", "room.delete", "room.transfer", "member.ban"):
            scene = await new_scene()
            person = await cast(scene, kind)


@pytest.mark.parametrize("kind", INSIDERS)
async def test_a_member_reaches_the_endpoints_that_their_permissions_allow(new_scene, cast, kind):
    scene = await new_scene()
    person = await cast(scene, kind)
    for name, endpoint in NAMED_ENDPOINTS.items():
        if PROMISED[name] not in ("nothing", *LOGIN_NEEDS):
            error = await refusal(call(person, endpoint, scene.room.id, scene.named))
            assert (error is not None and error.code == "forbidden") != may(kind, name), (name, error)


async def test_an_endpoint_outside_rooms_takes_only_the_kinds_of_login_that_it_names(new_scene, cast):
    scene = await new_scene()
    named = scene.named | {"password": "long enough", "new_password": "long enough"}
    refusals = [
        ("signed out", "login.ended", LOGIN_NEEDS),
        ("bot elsewhere", "login.room_only", LOGIN_NEEDS[1:]),
        ("owner", "library.not_allowed", LOGIN_NEEDS[2:3]),
        ("owner", "login.not_admin", LOGIN_NEEDS[3:]),
    ]
    for kind, reason, needs in refusals:
        person = await cast(scene, kind)
        for name, endpoint in NAMED_ENDPOINTS.items():
            if PROMISED[name] in needs:
                error = await refusal(call(person, endpoint, scene.room.id, named))
                assert (error and error.reason) == reason, (kind, name)


async def test_chat_alone_changes_and_reveals_nothing_else(new_scene, cast):
    scene = await new_scene()
    person, room = await cast(scene, "chat only"), scene.room
    socket, before = await person.connect(room), await scene.head()
    for name, command in REQUESTS.items():
        if name not in ("chat.send", "member.leave"):
            await refusal(socket.call(name, **scene.fields(command)))
            assert await scene.head() == before, name
    for endpoint in ROOM_ENDPOINTS:
        reply = await reply_to(call(person, endpoint, room.id, scene.named))
        assert not reply.startswith(("invalid", "internal")), (endpoint.path, reply)
        assert not any(secret in reply for secret in (HIDDEN, room.code, scene.ids["user"])), endpoint.path
        assert await scene.head() == before, endpoint.path
    await socket.call("chat.send", text="Hello")
    assert await scene.head() > before


@pytest.mark.parametrize("kind", [*STRANGERS, *FORMER])
async def test_an_outsider_gets_nothing(api, new_scene, cast, kind):
    scene = await new_scene()
    person, before = await cast(scene, kind), await scene.head()

    async def answers(room):
        attempts = {name: partial(person.read, room, name) for name in READABLE}
        attempts["socket"] = partial(person.read, room, "ws")
        for name, command in REQUESTS.items():
            attempts[name] = partial(person.command, room, name, id="x", **scene.fields(command))
        for each in ROOM_ENDPOINTS:
            if kind in STRANGERS or each.path not in DOOR:
                attempts[each.method, each.path] = partial(call, person, each, room.id, scene.named)
        errors = {name: await refusal(attempt()) for name, attempt in attempts.items()}
        return {name: error and (error.status, error.message) for name, error in errors.items()}

    real = await answers(scene.room)
    assert {name: got for name, got in real.items() if not got or got[0] not in (401, 403, 404)} == {}
    assert await scene.head() == before
    if kind in STRANGERS:
        assert real == await answers(Room("0" * 20, "", ""))


async def test_ids_from_another_room_reach_nothing(new_scene):
    mine, theirs = await new_scene(), await new_scene()
    before = await mine.head(), await theirs.head()
    foreign = [command for command in REQUESTS.values() if mine.fields(command) != theirs.fields(command)]
    assert len(foreign) > 15
    for command in foreign:
        error = await refusal(mine.host.command(mine.room, command.name, **theirs.fields(command)))
        assert error is None or error.code in ("not_found", "conflict"), (command.name, error)
        assert (await mine.head(), await theirs.head()) == before, command.name
    for endpoint in ROOM_ENDPOINTS:
        if any(f"{{{name}}}" in endpoint.path for name in theirs.ids):
            invented = dict.fromkeys(theirs.ids, "0" * 20)
            with_theirs, with_invented = [
                await reply_to(call(mine.host, endpoint, mine.room.id, theirs.named | ids))
                for ids in ({}, invented)
            ]
            assert with_theirs == with_invented, endpoint.path
            assert (await mine.head(), await theirs.head()) == before, endpoint.path
