"""What an invite tells its holder before they join, and what a link tells anyone."""

import asyncio
from dataclasses import replace

from consistency import Coordinator, Unavailable
from realtime.features.rooms import invitation, joining, listings
from tests.rooms.scenes import another_invite, moderator
from tests.rooms.test_listings import PAUSED, put_on
from tests.rooms.test_outcomes import door
from tests.support.mutation import swap
from tests.support.nodes import sql

NOTHING = (None, None)


async def told(person, room):
    reply = await door(person, room, invite=room.code)
    return NOTHING if isinstance(reply, str) else (reply["invited_by"], reply["showing"])


async def test_only_a_working_invite_tells_who_made_it_and_what_is_on(
    api, start_node, database_url, monkeypatch
):
    node = await start_node()
    host, stranger = await api.guest(node, "Host"), api.anonymous(node)

    async def room_with(**settings):
        await put_on(host, room := await host.create_room(**settings))
        return room

    async def held_back_by(rule, stand_in, cases, shown):
        assert [await told(*case) for case in cases] == [shown] * len(cases)
        with monkeypatch.context() as patch:
            swap(patch, rule, stand_in)
            assert shown not in [await told(*case) for case in cases]

    # The door of an open room answers everyone, so only these rules keep it quiet.
    room = await room_with(join_policy="open")
    assert await told(stranger, room) == ("Host", PAUSED)
    assert await told(stranger, replace(room, code=None)) == NOTHING
    revoked = await host.command(room, "invite.create")
    await host.command(room, "invite.revoke", invite=revoked["id"])
    expired, used = await another_invite(host, room), await another_invite(host, room, uses=1)
    await sql(database_url, "UPDATE invites SET expires_at = '2020-01-01' WHERE code = $1", expired.code)
    gone, kicked = await api.member(node, used), await api.member(node, room)
    await host.command(room, "member.kick", user=kicked.id, guard=False)
    spent = [(stranger, each) for each in (replace(room, code=revoked["code"]), expired, used)]
    await held_back_by(invitation.is_invited, lambda *_: True, [*spent, (kicked, room)], NOTHING)

    await gone.command(room, "member.leave")
    assert await told(gone, used) == ("Host", PAUSED)
    forged = replace(gone, token=gone.token[:-8] + "A" * 8)
    await held_back_by(joining._as_stranger, lambda context: context, [(forged, used)], NOTHING)

    guarded = [await room_with(password="open sesame"), await room_with(approval=True)]
    guarded.append(await another_invite(host, room, approval=True))
    cases = [(stranger, each) for each in guarded]
    await held_back_by(invitation.joins_at_once, lambda _: True, cases, ("Host", None))

    blind = await room_with(newcomer_role="viewer", role_permissions={"viewer": ["chat.read"]})
    everything = frozenset(invitation.Permission)
    await held_back_by(invitation.permissions_inside, lambda _: everything, [(stranger, blind)], NOTHING)

    await api.member(node, room, "Moderator")
    maker = await moderator(api, node, host, room)
    theirs = await another_invite(maker, room)
    assert await told(stranger, theirs) == ((await maker.data(room, "me"))["name"], PAUSED)
    assert (await told(stranger, theirs))[0] != "Moderator"
    await maker.command(room, "member.leave")
    assert (await told(stranger, theirs))[0] is None


async def test_the_title_is_read_before_the_rights_and_once_for_a_crowd(api, start_node, monkeypatch):
    monkeypatch.setattr(invitation, "SHOWING_AGE", 3600)
    node = await start_node()
    host, stranger, reads = await api.guest(node, "Host"), api.anonymous(node), []

    async def close_and_put_on(services, source, rooms):
        reads.append(rooms)
        if len(reads) <= 2:
            await host.command(room, "settings.update", settings={"password": "open sesame"})
        await put_on(host, room)
        return await find(services, source, rooms)

    find = swap(monkeypatch, listings.find_showing, close_and_put_on)
    assert await told(stranger, room := await host.create_room()) == ("Host", None)
    with monkeypatch.context() as patch:
        swap(patch, invitation.SharedShowing.is_newer_than, lambda *_: False)
        assert await told(stranger, room := await host.create_room()) == ("Host", PAUSED)

    room = await host.create_room()
    assert await told(stranger, replace(room, code="wrong")) == NOTHING
    assert len(reads) == 2
    assert await told(stranger, room) == ("Host", PAUSED)
    assert await asyncio.gather(*(told(stranger, room) for _ in range(20))) == [("Host", PAUSED)] * 20
    assert len(reads) == 3


async def test_a_links_card_names_only_a_listed_room(api, start_node, monkeypatch):
    monkeypatch.setattr(listings, "LISTING_AGE", 3600)
    monkeypatch.setattr("realtime.transports.http.cards._MAX_WAIT_SECONDS", 60)
    node = await start_node(public_url="https://example.org/watch")
    host, loads = await api.guest(node), []
    listed = await host.create_room('"><b>Tom & Jerry', join_policy="open", listed=True)
    hidden = [await host.create_room(listed=True), await host.create_room(join_policy="open")]
    load = swap(monkeypatch, listings._load_listed, lambda *a: loads.append(a) or load(*a))

    async def fetch(room, base=node.url):
        async with api.http.get(f"{base}/watch/r/{room}") as reply:
            assert reply.status == 200
            headers = {k: v for k, v in reply.headers.items() if k.lower() not in ("date", "x-request-id")}
            return await reply.text(), headers

    unknown = await fetch("nosuchroom")
    assert 'og:image" content="https://example.org/watch/assets/maskable-' in unknown[0]
    assert [await fetch(room.id) for room in hidden] == [unknown, unknown]
    assert 'og:title" content="&quot;&gt;&lt;b&gt;Tom &amp; Jerry">' in (await fetch(listed.id))[0]
    assert len(loads) == 1

    with monkeypatch.context() as patch:
        patch.setattr(listings, "LISTING_AGE", 0)
        patch.setattr(listings, "_LISTED", listings._LISTED.replace(listings._IS_LISTED, "true"))
        assert unknown not in [await fetch(room.id) for room in hidden]

    members_only = await start_node(public_url="https://example.org/watch", guests=False)
    assert await fetch(listed.id, members_only.url) == unknown

    async def away(*_, **__):
        raise Unavailable("no database")

    swap(monkeypatch, Coordinator.read_eventual, away)
    assert await fetch(listed.id) == unknown
