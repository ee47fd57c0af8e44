"""Sealed: nothing committed after a revocation reaches the revoked socket, even with the bus cut."""

import asyncio
import contextlib
from dataclasses import dataclass

import aiohttp
import pytest

from consistency import Coordinator, Timing, Unavailable
from realtime.access.domains import ACCESS_VERSION, ROOM
from realtime.access.permissions import MEMBER
from realtime.access.store import rights_under_lock
from realtime.access.tokens import Token
from realtime.engine import audience
from realtime.engine.audience import Audience
from realtime.engine.engine import Engine
from realtime.engine.pump import Pump
from realtime.engine.services import Caller
from realtime.errors import Refusal
from tests.support.api import ApiError, refused
from tests.support.library import batch_without_time_limit, queued_writes, use_outdated_prefetch
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.protections import change_users_without_their_rooms, stamp_no_members
from tests.support.servers import free_port
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("silent_bus", "each_transport")
EVERYTHING = ("playback", "playlist", "settings", "members", "me", "chat")
# Syncplay has neither patches nor reactions. Its own message, a report, is tried in tests/syncplay.
needs_frames = pytest.mark.parametrize("each_transport", ["websocket", "memory"], indirect=True)


@pytest.fixture(params=["websocket", "memory", "syncplay"])
def each_transport(request, api):
    api.transport = request.param


@pytest.fixture
def start_node(start_node, each_transport, api):
    return lambda **given: start_node(
        syncplay_port=free_port() if api.transport == "syncplay" else None, **given
    )


@dataclass
class Scene:
    """The host is on node A. The target and a bystander are on node B."""

    a: object
    b: object
    room: object
    host: object
    target: object
    targets: object
    bystanders: object

    async def kick(self):
        await self.host.command(self.room, "member.kick", user=self.target.id)

    async def say_secret(self):
        await self.host.command(self.room, "chat.send", text="secret")

    async def leaked(self):
        """Whether the secret reached the target, once it has had every chance to."""
        await self.bystanders.hear("secret")
        await self.targets.wait(lambda: self.targets.close_code or "secret" in self.targets.texts)
        return "secret" in str(self.targets.frames)


@pytest.fixture
async def scene(api, start_node):
    a, b = await start_node(), await start_node()
    host, room = await api.host(a)
    target, bystander = await api.member(b, room), await api.member(b, room)
    targets = await target.connect(room, *EVERYTHING)
    # The bystander must also see the settings and the members, which a desktop player is never sent.
    theirs = "websocket" if api.transport == "syncplay" else api.transport
    return Scene(
        a, b, room, host, target, targets, await bystander.connect(room, *EVERYTHING, transport=theirs)
    )


@both_ways
async def test_a_kick_holds_on_a_node_that_missed_every_message(scene, broken, monkeypatch):
    if broken:
        swap(monkeypatch, Audience.is_current, lambda audience, _: not audience.has_new)
    host, room = scene.host, scene.room
    for resource in EVERYTHING:  # Node B's caches now say that the target is a member.
        await scene.target.read(room, resource)
    await scene.kick()

    for resource in EVERYTHING:
        with refused("forbidden", "removed"):
            await scene.target.read(room, resource)
    with refused("forbidden"):
        await scene.target.command(room, "chat.send", text="still here")
    with pytest.raises((aiohttp.WSServerHandshakeError, Refusal, ApiError), match=r"^403|host removed you"):
        await scene.target.connect(room)

    await host.command(room, "playlist.add", url="https://example.org/secret.mp4")
    await host.command(room, "settings.update", settings={"name": "secret"})
    await scene.say_secret()
    assert await scene.leaked() == broken
    assert scene.targets.close_code == (None if broken else 4403)
    for resource in ("playback", "playlist", "settings"):
        await scene.bystanders.state(resource, lambda data: "secret" in str(data))
    await scene.bystanders.state("members", lambda data: data["count"] == 2)
    assert scene.b.metric("cache_hits_total", domain="Access") > 0


async def test_with_default_timing_the_others_get_everything_within_two_seconds(api, start_node, monkeypatch):
    """Counted in checks of the log, which are a second apart, so that a busy machine cannot fail it."""
    assert Timing().poll <= 1
    a, b = await start_node(), await start_node(timing=Timing())
    host, room = await api.host(a)
    socket = await host.on(b).connect(room, "chat")
    logs, checked = b.coordinator._logs, asyncio.Event()
    check = logs._check

    async def only_one_more(*arguments):
        if sent and not checked.is_set():
            await check(*arguments)
            checked.set()

    sent = False
    monkeypatch.setattr(logs, "_check", only_one_more)
    await host.command(room, "chat.send", text="unannounced")
    assert socket.texts == []
    sent = True
    await socket.hear("unannounced")


@both_ways
@needs_frames
async def test_a_patch_is_held_back_like_a_whole_state(scene, broken, monkeypatch):
    if broken:
        swap(monkeypatch, Audience.is_current, lambda audience, _: not audience.has_new)
    for socket in (scene.targets, scene.bystanders):
        await socket.observe("settings", patches=True)
    await scene.kick()
    await scene.host.command(scene.room, "settings.update", settings={"name": "secret"})
    await scene.bystanders.wait(lambda: "secret" in str(scene.bystanders.of("patch")))
    await scene.targets.wait(lambda: scene.targets.close_code or scene.targets.of("patch"))
    assert ("secret" in str(scene.targets.frames)) == broken


@both_ways
async def test_a_sign_out_advances_access_in_the_users_rooms(scene, broken, monkeypatch):
    if broken:
        change_users_without_their_rooms(monkeypatch)
    await scene.target.on(scene.a).request("DELETE", "/api/sessions/current")
    await scene.say_secret()
    assert await scene.leaked() == broken
    assert scene.targets.close_code == (None if broken else 4401)


@both_ways
async def test_an_advance_of_access_stamps_the_members_it_concerns(scene, broken, monkeypatch):
    if broken:
        stamp_no_members(monkeypatch)
    await scene.kick()
    await scene.say_secret()
    assert await scene.leaked() == broken


@both_ways
async def test_nothing_is_sent_while_the_audience_cannot_be_read(scene, broken, monkeypatch):
    async def revalidate_if_possible(pump, version):
        with contextlib.suppress(Unavailable):
            return await revalidate(pump, version)
        return []

    if broken:
        revalidate = swap(monkeypatch, Pump._revalidate, revalidate_if_possible)
    load, failures, failing = audience.load_audience, [], True

    async def load_or_fail(*arguments):
        if failing:
            failures.append(1)
            raise Unavailable("injected")
        return await load(*arguments)

    monkeypatch.setattr(audience, "load_audience", load_or_fail)
    await scene.kick()
    await scene.say_secret()
    failures.clear()
    await until(lambda: len(failures) >= 3 or scene.bystanders.texts)
    failing = False
    assert await scene.leaked() == broken


@both_ways
async def test_content_is_gathered_before_access_is_read(scene, broken, monkeypatch):
    async def read_access_first(pump, batch):
        version = (await pump._coordinator.read(ACCESS_VERSION(scene.room.id))).value
        await gather(pump, batch)
        return version

    if broken:
        gather = swap(monkeypatch, Pump._gather, read_access_first)
    read_many, armed = Coordinator.read_many, True

    async def kick_first(coordinator, content, **options):
        nonlocal armed
        is_push = "guards" in options and "playlist" in [entry.view.name for entry in content]
        if armed and coordinator is scene.b.coordinator and is_push:
            armed = False
            await scene.kick()
            await scene.host.command(scene.room, "playlist.add", url="https://example.org/secret.mp4")
            await scene.say_secret()
        return await read_many(coordinator, content, **options)

    monkeypatch.setattr(Coordinator, "read_many", kick_first)
    await scene.host.command(scene.room, "playlist.add", url="https://example.org/first.mp4")
    assert await scene.leaked() == broken


@both_ways
async def test_the_audience_keeps_the_access_version_of_its_own_snapshot(scene, broken, monkeypatch):
    async def refresh_then_read_the_version(self, now):
        checked = await refresh(self, now)
        self._version = (await load(self._database, scene.room.id, None, ())).version
        return checked

    if broken:
        refresh = swap(monkeypatch, Audience.refresh, refresh_then_read_the_version)
    load, armed = audience.load_audience, True

    async def kick_afterwards(*arguments):
        nonlocal armed
        changes = await load(*arguments)
        if armed:
            armed = False
            await scene.kick()
            await scene.say_secret()
        return changes

    monkeypatch.setattr(audience, "load_audience", kick_afterwards)
    await scene.host.command(scene.room, "settings.update", settings={"name": "Renamed"})
    assert await scene.leaked() == broken


@both_ways
async def test_a_socket_admitted_just_before_a_kick_is_judged_again(api, scene, broken, monkeypatch):
    if broken:
        swap(monkeypatch, Audience.is_current, lambda audience, version: version == audience._version)
    late = await api.member(scene.b, scene.room)
    attach, admitted, kicked = Engine.attach, asyncio.Event(), asyncio.Event()

    async def slow_attach(*arguments):
        admitted.set()
        await kicked.wait()
        return await attach(*arguments)

    monkeypatch.setattr(Engine, "attach", slow_attach)
    connecting = asyncio.create_task(late.connect(scene.room))
    await admitted.wait()
    await scene.host.command(scene.room, "member.kick", user=late.id)
    await scene.say_secret()
    await scene.bystanders.hear("secret")  # The pump has now passed the kick's version.
    kicked.set()
    await asyncio.gather(connecting, return_exceptions=True)
    if broken:  # A desktop player that is shown no playback is told to come back.
        assert api.sockets[-1].close_code == (1012 if api.transport == "syncplay" else None)
    else:
        assert await api.sockets[-1].closed() == 4403


async def test_a_login_that_expires_is_closed_though_no_version_changed(scene, database_url, monkeypatch):
    # Over Syncplay the target connects with a key, which must follow the login that made it.
    expiring = "UPDATE logins SET expires_at = now() + interval '1 hour' WHERE id = $1"
    await sql(database_url, expiring, Token.parse(scene.target.token).login)
    await until(
        lambda: (
            scene.a.metric("consistency_captured_changes_total")
            + scene.b.metric("consistency_captured_changes_total")
        )
    )
    await scene.host.command(scene.room, "chat.send", text="in time")
    await scene.targets.hear("in time")

    now = scene.b.coordinator.now
    monkeypatch.setattr(scene.b.coordinator, "now", lambda: now() + 3601)
    await scene.say_secret()
    assert not await scene.leaked()
    assert scene.targets.close_code == 4401
    with refused("unauthenticated"):
        await scene.target.read(scene.room, "playback")


@both_ways
async def test_a_command_that_waited_behind_a_kick_is_refused(scene, database_url, broken, monkeypatch):
    caller = Caller(Token.parse(scene.target.token), "", "")
    early = (await scene.b.node.engine.services.authorize(caller, scene.room.id, MEMBER)).rights

    async def read_before_the_lock(transaction, login, *others):
        return early if login.user == early.user else await real(transaction, login, *others)

    if broken:
        real = swap(monkeypatch, rights_under_lock, read_before_the_lock)
    waiters = "SELECT FROM pg_locks JOIN pg_database ON oid = database"
    waiters += " WHERE NOT granted AND datname = current_database()"

    async def queued(count):
        return len(await sql(database_url, waiters)) == count

    async with scene.a.coordinator.database.connection() as connection:
        await connection.execute("SELECT pg_advisory_lock($1)", ROOM(scene.room.id).lock_key)
        kick = asyncio.create_task(scene.kick())
        await until(lambda: queued(1))
        command = asyncio.create_task(scene.target.command(scene.room, "chat.send", text="too late"))
        await until(lambda: queued(2))
        await connection.execute("SELECT pg_advisory_unlock_all()")
    await kick
    await asyncio.wait([command])
    said = [item["text"] for item in (await scene.host.data(scene.room, "chat"))["items"]]
    assert said == (["too late"] if broken else [])
    assert broken or command.exception().code == "forbidden"


@both_ways
async def test_a_command_in_the_same_transaction_as_a_kick_is_refused(scene, broken, monkeypatch):
    """Its rights were read before the kick ran."""
    if broken:
        use_outdated_prefetch(monkeypatch)
    batch_without_time_limit(monkeypatch)
    own = (await scene.target.command(scene.room, "chat.send", text="own"))["id"]
    coordinator, key = scene.a.coordinator, ROOM(scene.room.id).lock_key
    async with coordinator.database.connection() as connection:
        await connection.execute("SELECT pg_advisory_lock($1)", key)
        commands = []
        for command in (
            scene.host.command(scene.room, "chat.send", text="first"),
            scene.kick(),
            scene.target.on(scene.a).command(scene.room, "chat.delete", message=own),
        ):
            commands.append(asyncio.create_task(command))
            await until(lambda: queued_writes(coordinator) == len(commands))
        await connection.execute("SELECT pg_advisory_unlock_all()")
    await asyncio.gather(*commands, return_exceptions=True)
    said = [item["text"] for item in (await scene.host.data(scene.room, "chat"))["items"] if "text" in item]
    assert said == (["first"] if broken else ["own", "first"])
    assert broken or commands[-1].exception().code == "forbidden"


@both_ways
@needs_frames
@pytest.mark.parametrize("pump_can_check", [True, False])
async def test_a_message_sent_after_a_kick_is_not_obeyed(scene, broken, pump_can_check, monkeypatch):
    caller = Caller(Token.parse(scene.target.token), "", "")
    early = await scene.b.node.engine.services.authorize(caller, scene.room.id, MEMBER)
    await scene.bystanders.observe("reactions")
    # The connection outlasts the kick, since the pump looks at nothing until the message asks it to.
    asked = False
    is_current = swap(monkeypatch, Audience.is_current, lambda *given: not asked or is_current(*given))

    async def check(*given):
        nonlocal asked
        if broken:
            return early
        asked = pump_can_check
        return await authorize(*given) if pump_can_check else None

    authorize = swap(monkeypatch, Pump.authorize, check)
    await scene.kick()
    if broken:
        await scene.targets.call("chat.react", reaction="fire")
    else:
        with refused("forbidden", "removed"):
            await scene.targets.call("chat.react", reaction="fire")
    await scene.bystanders.call("chat.react", reaction="like")
    await scene.bystanders.wait(lambda: "like" in str(scene.bystanders.of("signal")))
    assert ("fire" in str(scene.bystanders.of("signal"))) == broken
