"""`purge` and `guard` on a kick or a ban."""

from dataclasses import replace

import msgspec
import pytest

from realtime.features.rooms.members import Removal
from tests.rooms.scenes import another_invite, ids, make_bot, moderator, page
from tests.rooms.test_ways_in import caught_up, new_account
from tests.support.api import refused
from tests.support.nodes import sql


async def guarded(host, room):
    """Whether the room, and then each invite, needs approval."""
    invites = (await host.data(room, "invites"))["items"]
    return [each["approval"] for each in (await host.data(room, "settings"), *invites)]


def test_a_request_without_them_is_hashed_as_it_always_was():
    assert msgspec.json.encode(Removal("someone"), order="deterministic") == b'{"user":"someone"}'


@pytest.mark.parametrize("removal", ["member.kick", "member.ban"])
async def test_nothing_guards_later_what_a_host_left_open(api, cluster, removal):
    host, room = await api.host(cluster.a, join_policy="open")
    troll = await moderator(api, cluster.b, host, room)
    await another_invite(troll, room)
    await make_bot(troll, room)
    plan = {"commands": [{"type": removal, "fields": {"user": troll.id, "guard": False}}]}
    effects = await host.request("POST", f"/api/rooms/{room.id}/effects", plan)
    assert (len(effects["bots"]), effects["approval"]) == (1, False)
    assert effects["revoked"]["count"] == effects["guarded"]["count"] == 0

    await host.command(room, removal, user=troll.id, guard=False)
    assert ids(await host.data(room, "bots")) == []
    assert (await page(host, room, "audit"))["items"][0]["details"] == {"guard": False}
    if removal == "member.kick":
        assert await troll.join(room) == "waiting"
        await host.command(room, "member.kick", user=troll.id)
    for policy in ("invite", "open"):
        await host.command(room, "settings.update", settings={"join_policy": policy})
    account, bring = await new_account(api, cluster.a)
    await bring(troll)
    await sql(cluster.database_url, "UPDATE members SET status = 'banned' WHERE user_id = $1", account.id)
    await caught_up(cluster)

    assert await guarded(host, room) == [False] * 3
    await api.member(cluster.b, replace(room, code=None))
    await host.command(room, "member.ban", user=account.id)
    assert await guarded(host, room) == [True, True]  # Their own invite is revoked.


async def test_the_choice_holds_for_one_removal_only(api, cluster):
    host, room = await api.host(cluster.a)
    troll = await api.member(cluster.b, room)
    await host.command(room, "member.ban", user=troll.id, guard=False)
    for status in ("member", "banned"):
        await sql(cluster.database_url, "UPDATE members SET status = $2 WHERE user_id = $1", troll.id, status)
        await caught_up(cluster)
    assert await guarded(host, room) == [False, True]

    await host.command(room, "member.ban", user=troll.id, guard=False, purge=True)
    await host.command(room, "settings.update", settings={"join_policy": "open"})
    assert await guarded(host, room) == [True, True]


async def test_purging_takes_the_right_to_delete_messages(api, cluster):
    host, room = await api.host(cluster.a)
    deputy, troll = await moderator(api, cluster.b, host, room), await api.member(cluster.b, room)
    await host.command(room, "member.permissions", user=deputy.id, revoke=["chat.moderate"])
    await host.command(room, "chat.send", text="Welcome")
    with refused("forbidden", "chat.moderate"):
        await deputy.command(room, "member.ban", user=troll.id, purge=True)
    await troll.command(room, "chat.send", text="Buy now")
    await deputy.command(room, "member.kick", user=troll.id)
    assert "Buy now" in str(await host.data(room, "chat"))

    await host.command(room, "member.ban", user=troll.id, purge=True)
    chat = str(await host.data(room, "chat"))
    assert ("Welcome" in chat, "Buy now" in chat) == (True, False)
