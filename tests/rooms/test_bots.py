import asyncio
import os
import sys
from pathlib import Path

import pytest

from realtime.features.rooms.bots import tidy_bots
from tests.rooms.scenes import another_invite, ids, make_bot, moderator
from tests.support.api import refused
from tests.support.nodes import sql
from tests.support.release import release_folder
from tests.support.waiting import PATIENCE


async def test_a_token_works_in_one_room_for_its_permissions(api, cluster):
    host, room = await api.host(cluster.a)
    elsewhere = await host.create_room(join_policy="open")
    bot = (await make_bot(host, room, "chat.send")).on(cluster.b)
    await host.command(room, "member.permissions", user=bot.id, grant=["playlist.add"])

    assert (await bot.data(room, "me"))["permissions"] == ["chat.send"]
    await bot.command(room, "chat.send", text="beep")
    for attempt in (bot.join(elsewhere), bot.create_room(), bot.read(room, "chat")):
        with refused("forbidden"):
            await attempt
    [listed] = (await host.data(room, "bots"))["items"]
    assert (listed["id"], listed["maker"]["id"], listed["permissions"]) == (bot.id, host.id, ["chat.send"])


async def test_a_repeat_gets_the_same_token_though_no_table_holds_it(api, cluster):
    host, room = await api.host(cluster.a)
    first, again = [await make_bot(host.on(node), room, id="once") for node in (cluster.a, cluster.b)]
    assert first.token == again.token
    assert ids(await host.data(room, "bots")) == [first.id]
    secret = first.token.partition(".")[2]
    tables = await sql(cluster.database_url, "SELECT relid::regclass::text FROM pg_stat_user_tables")
    rows = " UNION ALL ".join(f"SELECT item::text FROM {table} AS item" for (table,) in tables)
    search = f"SELECT count(*) FROM ({rows}) AS everything WHERE strpos(item, $1) + strpos(item, $2) > 0"
    for text, expected in ((secret, False), (first.id, True)):
        [(found,)] = await sql(cluster.database_url, search, text, text.encode().hex())
        assert bool(found) is expected


async def test_nobody_gives_a_bot_what_they_lack(api, cluster):
    host, room = await api.host(cluster.a)
    deputy = await moderator(api, cluster.b, host, room)
    with refused("forbidden", "settings.manage"):
        await make_bot(deputy, room, "settings.manage")
    senior = await make_bot(host, room, "members.manage")
    with refused("forbidden", "cannot make bots"):
        await make_bot(senior, room)
    with refused("forbidden", "below your own"):
        await deputy.command(room, "bot.revoke", user=senior.id)
    with refused("not_found"):
        await host.command(room, "bot.revoke", user=deputy.id)
    await senior.command(room, "member.kick", user=(await api.member(cluster.a, room)).id)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("member.kick", {}),
        ("member.role", {"role": "member"}),
        ("member.permissions", {"revoke": ["chat.read"]}),
        ("settings.update", {"settings": {"role_permissions": {"moderator": ["chat.read"]}}}),
    ],
)
async def test_a_bot_and_its_invites_go_with_its_makers_rights(api, cluster, name, fields):
    host, room = await api.host(cluster.a)
    deputy = await moderator(api, cluster.b, host, room)
    bot, unrelated = await make_bot(deputy, room, "chat.read", "invites.manage"), await make_bot(host, room)
    back_door, socket = await another_invite(bot, room), await bot.connect(room, "chat")

    await host.command(room, name, **fields, **({} if "settings" in fields else {"user": deputy.id}))
    await host.command(room, "chat.send", text="secret")

    assert await socket.closed() in (4401, 4403)
    assert socket.texts == []
    with refused("forbidden", "revoked"):
        await api.member(cluster.b, back_door)
    assert ids(await host.data(room, "bots")) == [unrelated.id]


async def test_an_expired_bot_is_refused_and_gives_its_seat_back(start_node, api):
    node = await start_node()
    host, room = await api.host(node, max_members=3)
    lasting, bot = await make_bot(host, room), await make_bot(host, room, expires_in=0.000001)
    await asyncio.sleep(0.1)  # The node's clock is an estimate of PostgreSQL's.
    with refused("unauthenticated"):
        await bot.read(room, "me")
    await tidy_bots(node.node.engine.services)
    await api.member(node, room)
    assert ids(await host.data(room, "bots")) == [lasting.id]


@pytest.mark.parametrize("released", [False, True], ids=["today's", "0.1.0's"])
async def test_the_example_bot_obeys_the_chat_until_it_is_revoked(api, cluster, released):
    example = (release_folder() if released else Path(__file__).parents[2]) / "examples" / "bot.py"
    host, room = await api.host(cluster.a)
    media = (await host.command(room, "playlist.add", url="https://example.org/film.mp4"))["media"]
    await host.command(room, "playback.select", media=media)
    await host.command(room, "chat.send", text="!pause")  # History, which it must not obey.
    bot = await make_bot(host, room, "chat.read", "chat.send", "playback.control")
    watching = await host.connect(room, "chat", "playback")
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, example, cluster.b.url, room.id),
        env=os.environ | {"MATINEE_TOKEN": bot.token},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        async with asyncio.timeout(PATIENCE):
            assert await process.stdout.readline() == b"Listening.\n"
            await host.command(room, "chat.send", text="!play")
            await watching.hear("Playing, as Host asked.")
            await watching.state("playback", lambda playback: playback["playing"])
            await host.command(room, "member.permissions", user=bot.id, revoke=["playback.control"])
            await host.command(room, "chat.send", text="!pause")
            assert b"playback.control" in await process.stdout.readline()
            await host.command(room, "bot.revoke", user=bot.id)
            [reason] = (await process.communicate())[0].splitlines()
            assert (b"4401" in reason, process.returncode) == (True, 1)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    await watching.wait(lambda: len(watching.texts) > 3)
    assert watching.texts == ["!pause", "!play", "Playing, as Host asked.", "!pause"]
