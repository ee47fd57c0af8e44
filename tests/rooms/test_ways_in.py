"""After a removal, a private window must get in by no way that the removed person could know."""

from dataclasses import replace
from importlib.resources import files

import asyncpg
import pytest

from realtime.access.permissions import DEFAULTS, Role
from tests.rooms.scenes import another_invite, ids, make_bot, moderator, page
from tests.support.nodes import sql
from tests.support.waiting import until

PASSWORD = "correct horse battery"


@pytest.fixture
def newcomer(api, cluster):
    """What becomes of a new guest at each of these links."""

    async def try_links(*links):
        return [await (await api.guest(cluster.b)).join(link) for link in links]

    return try_links


async def caught_up(cluster):
    async def nothing_left():
        return not await sql(cluster.database_url, "SELECT 1 FROM consistency_changes")

    await until(nothing_left)


async def new_account(api, node):
    """An account, and how a guest signs in to it with their rooms."""
    guest = await api.guest(node)
    credentials = {"username": f"u{guest.id}", "password": PASSWORD}
    account = await guest.sign_in("/api/accounts", **credentials)
    return account, lambda other: other.sign_in("/api/sessions", bring_rooms=True, **credentials)


async def test_every_link_that_they_came_by_is_guarded(api, cluster, newcomer):
    host, first = await api.host(cluster.a)
    second, third, unknown = [await another_invite(host, first) for _ in range(3)]
    troll = await api.member(cluster.b, first)
    for link in (second, third):
        await troll.command(first, "member.leave")
        await troll.join(link)
    await host.command(first, "member.ban", user=troll.id)
    assert await newcomer(first, second, third, unknown) == ["waiting", "waiting", "waiting", "member"]


@pytest.mark.parametrize("still_could", [False, True], ids=["once", "to the end"])
@pytest.mark.parametrize("how", ["role", "override", "role list", "role by hand", "role list by hand"])
async def test_the_links_that_they_could_read_are_guarded(api, cluster, newcomer, how, still_could):
    host, room = await api.host(cluster.a)
    troll = await api.member(cluster.b, room)

    async def allow(allowed):
        role, extra = ("moderator", ["invites.manage"]) if allowed else ("member", [])
        if how == "role":
            await host.command(room, "member.role", user=troll.id, role=role)
        elif how == "override":
            await host.command(room, "member.permissions", user=troll.id, grant=extra)
        elif how == "role list":
            lists = {"member": [*DEFAULTS[Role.MEMBER], *extra]}
            await host.command(room, "settings.update", settings={"role_permissions": lists})
        elif how == "role by hand":
            await sql(cluster.database_url, "UPDATE members SET role = $2 WHERE user_id = $1", troll.id, role)
        else:
            change = "role_permissions = jsonb_build_object('member', $2::text[])"
            await sql(cluster.database_url, f"UPDATE rooms SET {change} WHERE id = $1", room.id, extra)
        await caught_up(cluster)

    before = await another_invite(host, room)
    await allow(True)
    during = await another_invite(host, room)
    assert len((await troll.data(room, "invites"))["items"]) == 3
    await allow(still_could)
    after = await another_invite(host, room)

    await host.command(room, "member.kick", user=troll.id)

    expected = ["waiting", "waiting", "waiting" if still_could else "member", "member"]
    assert await newcomer(before, during, after, await another_invite(host, room)) == expected


async def test_a_bot_reads_no_link_that_goes_unguarded(api, cluster, newcomer):
    host, room = await api.host(cluster.a)
    troll = await moderator(api, cluster.b, host, room)
    bot = await make_bot(troll, room, "invites.manage")
    read_by_bot = await another_invite(host, room)
    assert (await bot.data(room, "invites"))["items"][-1]["code"] == read_by_bot.code
    await host.command(room, "member.permissions", user=troll.id, revoke=["invites.manage"])
    assert ids(await host.data(room, "bots")) == []
    await host.command(room, "member.ban", user=troll.id)
    assert await newcomer(read_by_bot) == ["waiting"]


async def test_a_former_owner_knows_every_link(api, cluster, newcomer):
    founder, room = await api.host(cluster.a)
    heir = await moderator(api, cluster.b, founder, room)
    link = await another_invite(heir, room)
    await founder.command(room, "room.transfer", user=heir.id)
    await founder.command(room, "member.leave")
    await heir.command(room, "member.ban", user=founder.id)
    assert await newcomer(link) == ["waiting"]


@pytest.mark.parametrize(("given", "outcome"), [({}, "waiting"), ({"approval": False}, "member")])
async def test_a_room_that_opens_after_a_ban_needs_approval(api, cluster, newcomer, given, outcome):
    host, room = await api.host(cluster.a)
    await host.command(room, "member.ban", user=(await api.member(cluster.b, room)).id)
    await host.command(room, "settings.update", settings={"join_policy": "open", **given})
    assert await newcomer(replace(room, code=None)) == [outcome]


async def test_a_kicked_guest_who_asks_again_and_signs_out_stays_on_the_removed_list(api, cluster, newcomer):
    host, room = await api.host(cluster.a)
    troll = await api.member(cluster.b, room)
    await host.command(room, "member.kick", user=troll.id)
    assert await troll.join(room) == "waiting"
    await troll.request("DELETE", "/api/users/me", {})
    assert ids(await page(host, room, "people", status="removed")) == [troll.id]
    await host.command(room, "settings.update", settings={"join_policy": "open"})
    assert await newcomer(replace(room, code=None)) == ["waiting"]


async def test_a_guest_who_signed_out_is_listed_first_and_can_be_banned(api, cluster, newcomer):
    host, room = await api.host(cluster.a)
    earlier, troll = [await api.member(cluster.b, room) for _ in range(2)]
    await earlier.command(room, "member.leave")
    await troll.request("DELETE", "/api/users/me", {})

    first = await page(host, room, "people", status="left", limit=1)
    rest = await page(host, room, "people", status="left", after=first["next"])
    assert (ids(first), ids(rest)) == ([troll.id], [earlier.id])
    assert first["items"][0]["name"] == "[deleted-user]"
    await host.command(room, "member.ban", user=troll.id)
    assert await newcomer(room) == ["waiting"]


@pytest.mark.parametrize("leaves_first", [False, True])
async def test_an_account_knows_what_its_guest_knew(api, cluster, newcomer, leaves_first):
    host, room = await api.host(cluster.a)
    guest = await moderator(api, cluster.b, host, room)
    read = await another_invite(host, room)
    await guest.command(room, "member.leave")
    earlier, last, accounts_own, unknown = [await another_invite(host, room) for _ in range(4)]
    await guest.join(earlier)
    await guest.command(room, "member.leave")
    await guest.join(last)
    if leaves_first:
        await guest.command(room, "member.leave")
    account, bring = await new_account(api, cluster.a)
    await account.join(accounts_own)
    await bring(guest)
    assert ids(await page(host, room, "people", status="left")) == []

    await host.command(room, "member.ban", user=account.id)

    assert await newcomer(read, earlier, last, accounts_own, unknown) == [*["waiting"] * 4, "member"]


async def test_a_guest_who_turns_out_to_be_a_banned_account_has_their_link_guarded(api, cluster, newcomer):
    host, room = await api.host(cluster.a)
    account, bring = await new_account(api, cluster.a)
    await account.join(room)
    await host.command(room, "member.ban", user=account.id)
    link = await another_invite(host, room)
    await bring(await api.member(cluster.b, link))
    assert await newcomer(link) == ["waiting"]


@pytest.mark.parametrize("leaves_first", [False, True])
async def test_a_ban_from_the_server_guards_the_same_ways(api, cluster, newcomer, leaves_first):
    host, room = await api.host(cluster.a)
    troll, read = await moderator(api, cluster.b, host, room), await another_invite(host, room)
    if leaves_first:
        await troll.command(room, "member.leave")
    admin, _ = await new_account(api, cluster.a)
    await sql(cluster.database_url, "UPDATE users SET admin = true WHERE id = $1", admin.id)
    await caught_up(cluster)
    await admin.request("PUT", f"/api/admin/users/{troll.id}/ban")
    assert await newcomer(room, read) == ["waiting", "waiting"]


@pytest.mark.parametrize(
    ("change", "waits"),
    [
        ("DELETE FROM members", False),
        ("UPDATE members SET status = 'left'", False),
        ("UPDATE members SET status = 'waiting'", True),
        ("UPDATE members SET status = 'kicked'", True),
    ],
)
async def test_privileges_end_with_a_membership_that_is_ended_by_hand(api, cluster, change, waits):
    host, room = await api.host(cluster.a)
    person, link = await moderator(api, cluster.b, host, room), await another_invite(host, room)
    overrides = {"grant": ["settings.manage"], "revoke": ["chat.send"]}
    await host.command(room, "member.permissions", user=person.id, **overrides)

    await sql(cluster.database_url, f"{change} WHERE user_id = $1", person.id)
    await caught_up(cluster)

    assert await person.join(link) == ("waiting" if waits else "member")
    if waits:
        await host.command(room, "member.approve", user=person.id)
    rights = await page(host, room, f"people/{person.id}")
    assert rights == {"status": "member", "role": "member", "grant": [], "revoke": ["chat.send"]}


async def test_a_ban_by_hand_guards_the_way_in_and_ends_the_role(api, cluster, newcomer):
    host, room = await api.host(cluster.a)
    troll = await moderator(api, cluster.b, host, room)
    for status in ("banned", "member"):
        await sql(cluster.database_url, "UPDATE members SET status = $2 WHERE user_id = $1", troll.id, status)
        await caught_up(cluster)
    assert await newcomer(room) == ["waiting"]
    assert (await troll.data(room, "me"))["role"] == "member"


async def migrate_again(database_url, old_state):
    """Take away what migration 0007 adds, run `old_state`, and migrate."""
    migration = (files("realtime") / "migrations/0007_known_invites.sql").read_text()
    connection = await asyncpg.connect(database_url)
    await connection.execute(f"""
        DROP TABLE earlier_invites, invite_readers;
        DROP INDEX members_needing_approval;
        DROP FUNCTION members_end_privileges CASCADE;
        {old_state};
        {migration}
    """)
    await connection.close()


@pytest.mark.parametrize(("first", "second"), [("ban", "ban"), ("kick", "kick"), ("ban", "kick")])
async def test_a_repeated_removal_guards_the_ways_in_again(api, cluster, newcomer, first, second):
    host, room = await api.host(cluster.a)
    troll = await api.member(cluster.b, room)
    await host.command(room, f"member.{first}", user=troll.id)
    [invite] = ids(await host.data(room, "invites"))
    await host.command(room, "invite.approval", invite=invite, approval=False)
    before = await page(host, room, "people", status="removed")
    await host.command(room, f"member.{second}", user=troll.id)
    assert await newcomer(room) == ["waiting"]
    assert await page(host, room, "people", status="removed") == before


async def test_the_upgrade_guards_the_links_that_people_removed_before_it_knew(api, start_node, database_url):
    node = await start_node()
    host, room = await api.host(node)
    troll = await moderator(api, node, host, room)
    read, cleared = [await another_invite(host, room) for _ in range(2)]
    await host.command(room, "member.ban", user=troll.id)
    last = ids(await host.data(room, "invites"))[-1]
    await host.command(room, "invite.approval", invite=last, approval=False)
    fresh = await another_invite(host, room)

    await migrate_again(database_url, "UPDATE invites SET approval = false")

    outcomes = [await (await api.guest(node)).join(link) for link in (room, read, cleared, fresh)]
    assert outcomes == ["waiting", "waiting", "member", "member"]


async def test_people_from_before_the_records_are_guarded_against_too(api, start_node, database_url):
    node = await start_node()
    host, room = await api.host(node)
    plain, returner, deleted = [await api.member(node, room) for _ in range(3)]
    demoted, serving = [await moderator(api, node, host, room) for _ in range(2)]
    await host.command(room, "member.role", user=demoted.id, role="member")
    await returner.command(room, "member.leave")
    await returner.join(await another_invite(host, room))
    await another_invite(host, room)

    await migrate_again(
        database_url,
        f"UPDATE members SET status = 'left', granted = '{{settings.manage}}' WHERE user_id = '{deleted.id}'",
    )
    await another_invite(host, room)

    async def guarded_after_banning(person):
        await host.command(room, "member.ban", user=person.id)
        invites = (await host.data(room, "invites"))["items"]
        for invite in invites:
            await host.command(room, "invite.approval", invite=invite["id"], approval=False)
        return [invite["approval"] for invite in invites]

    assert await guarded_after_banning(plain) == [True, False, False, False]
    assert await guarded_after_banning(returner) == [True, True, True, False]
    assert await guarded_after_banning(demoted) == [True, True, True, False]
    assert await guarded_after_banning(serving) == [True, True, True, True]
    await deleted.join(room)
    assert (await page(host, room, f"people/{deleted.id}"))["grant"] == []
