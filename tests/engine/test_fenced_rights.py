"""Rights behind their fences, as the server uses them."""

import pytest
from redis.asyncio import Redis

from realtime.access.store import MEMBERSHIP_VIEW
from realtime.engine.commands import command
from tests.support.api import refused
from tests.support.library import RedisLink
from tests.support.nodes import sql
from tests.support.waiting import until


@pytest.fixture
def fences(redis, database_url):
    """The committed version in each fence of the current epoch, by name."""

    async def read():
        [[epoch]] = await sql(database_url, "SELECT epoch_id AS id FROM consistency_epoch")
        prefix = f"{epoch}:fence:"
        async with Redis.from_url(redis.url, decode_responses=True) as client:
            return {
                key.removeprefix(prefix): (await client.get(key))[40:]
                for key in await client.keys(f"{prefix}*")
            }

    return read


async def test_a_members_change_moves_no_other_members_fence(api, start_node, fences, database_url):
    node = await start_node()
    host, room = await api.host(node)
    changed, other = await api.member(node, room), await api.member(node, room)
    await other.read(room, "me")
    before = await fences()
    await host.command(room, "member.role", user=changed.id, role="viewer")
    after = await fences()

    moved = {name for name in before if after[name] != before[name]}
    assert moved == {f"Permission:{room.id}:{changed.id}", f"Access:{room.id}"}
    [[stored]] = await sql(
        database_url, "SELECT permission_version FROM members WHERE user_id = $1", changed.id
    )
    assert after[f"Permission:{room.id}:{changed.id}"] == f"c{stored}"
    hits = node.metric("cache_hits_total", domain="Permission", level="l1")
    await other.read(room, "me")
    assert node.metric("cache_hits_total", domain="Permission", level="l1") == hits + 1


async def test_a_change_of_role_defaults_rejects_cached_permissions(api, start_node):
    a, b = await start_node(), await start_node()
    host, room = await api.host(a)
    guest = await api.member(b, room)
    cached = await b.coordinator.read(MEMBERSHIP_VIEW(room.id, guest.id))
    assert await guest.read(room, "playlist")

    await host.command(room, "settings.update", settings={"role_permissions": {"member": ["chat.read"]}})
    with refused("forbidden", "playlist.read"):
        await guest.read(room, "playlist")
    fresh = await b.coordinator.read(MEMBERSHIP_VIEW(room.id, guest.id))
    assert fresh.versions == (*cached.versions[:2], cached.versions[2] + 1)
    assert b.metric("cache_db_fallback_total", domain="RoomSettings", reason="stale") == 1


async def test_a_warm_http_read_is_one_redis_round_trip_and_no_load(api, start_node, monkeypatch):
    node = await start_node()
    host, room = await api.host(node)
    await host.read(room, "playback")
    calls, call = [], RedisLink.call

    async def counted(link, *arguments):
        if host.id in str(arguments) and "fence:Playback" in str(arguments):
            calls.append(arguments[0])
        return await call(link, *arguments)

    monkeypatch.setattr(RedisLink, "call", counted)
    loads, hits = node.metric("cache_db_fallback_total"), node.metric("cache_hits_total")
    await host.read(room, "playback")
    assert calls == ["EVALSHA"]
    assert (node.metric("cache_db_fallback_total"), node.metric("cache_hits_total")) == (loads, hits + 3)


async def test_no_secret_reaches_redis_or_the_log(api, start_node, redis, database_url):
    node, _ = await start_node(), await start_node()  # A node that is alone puts nothing on the bus.
    host, room = await api.host(node, password="open sesame")
    socket = await host.connect(room, "invites", "settings", "members")
    second = (await socket.call("invite.create", uses=1))["code"]
    await (await api.guest(node)).join(room, invite=second, password="open sesame")
    await until(lambda: node.metric("consistency_bus_messages_total", transport="redis"))

    [[epoch]] = await sql(database_url, "SELECT epoch_id AS id FROM consistency_epoch")
    stored = str(
        await sql(database_url, "SELECT string_agg(encode(payload, 'escape'), '') FROM consistency_log")
    )
    async with Redis.from_url(redis.url) as client:
        for key in await client.keys(f"{epoch}:*"):
            read = {b"hash": client.hgetall, b"stream": client.xrange, b"string": client.get}.get(
                await client.type(key)
            )
            stored += f"{key} {await read(key) if read else ''}"
    assert "Film night" in stored
    for secret in (room.code, second, host.token.partition(".")[2], "open sesame", "argon2"):
        assert secret not in stored


def test_a_command_with_no_stated_permission_does_not_register():
    async def handler(context, fields: dict) -> None:
        pass

    with pytest.raises(TypeError, match="state a permission"):
        command("test.unguarded", needs=None)(handler)
