"""People who arrive together share a query or a transaction, and each is still judged alone."""

import asyncio
from collections import Counter

from consistency import Coordinator, Unavailable
from realtime.access.domains import USER
from realtime.engine import admission, batches
from realtime.features.accounts.sessions import _create_guests
from realtime.features.rooms import arrivals, joining, store
from tests.rooms.scenes import another_invite, ids
from tests.support.api import ApiError
from tests.support.mutation import both_ways, swap
from tests.support.waiting import PATIENCE, until


async def together(monkeypatch, node, batched, requests, meanwhile=None):
    """The requests' results or reasons, once they have all gone into one batch."""
    requests, queues = list(requests), node.node.engine.services.local(batches._Queues)

    def own():
        return [queue for (kind, _), queue in queues.items() if kind is batched]

    def waiting():
        return sum(len(group) for queue in own() for group in queue.groups.values())

    async def run_when_all_have_come(self, *arguments):
        if self is batched:
            await until(lambda: waiting() == len(requests))
            if meanwhile:
                await meanwhile()
        await run(self, *arguments)

    await until(lambda: not own())  # One that rests after an earlier batch would take them as they come.
    with monkeypatch.context() as patch:
        run = swap(patch, batches.Batched._run, run_when_all_have_come)
        results = await asyncio.gather(*requests, return_exceptions=True)
    return [result.reason if isinstance(result, ApiError) else result for result in results]


async def test_guests_and_their_joins_each_take_one_transaction(api, start_node, monkeypatch):
    node = await start_node()
    host, room = await api.host(node)
    writes = []
    write = swap(monkeypatch, Coordinator.write, lambda *a, **k: writes.append(k) or write(*a, **k))

    names = [f"Guest {number}" for number in range(20)]
    guests = await together(monkeypatch, node, _create_guests, (api.guest(node, name) for name in names))
    twice = [*guests, guests[0]]
    joined = await together(monkeypatch, node, joining._enter_together, (g.join(room) for g in twice))

    theirs = {USER(guest.id) for guest in guests}
    locks = [{*write.get("shared", ()), *write.get("exclusive", ())} & theirs for write in writes]
    assert (joined, [own for own in locks if own]) == (["member"] * 21, [theirs, theirs])
    members = await host.data(room, "members")
    assert members["count"] == 21
    named = {item["id"]: item["name"] for item in members["items"]}
    assert [named[guest.id] for guest in guests] == names
    assert (await host.data(room, "invites"))["items"][0]["used"] == 20
    assert (await guests[-1].data(room, "me"))["role"] == "member"


@both_ways
async def test_a_batch_gives_out_no_more_seats_or_uses_than_there_are(api, start_node, monkeypatch, broken):
    monkeypatch.setattr(joining, "FEW_LEFT", 0)
    if broken:
        swap(monkeypatch, arrivals._Arrivals.with_earlier, lambda _, context: context)
    node = await start_node()
    host, room = await api.host(node, max_members=6)
    for invite, refusal in (
        (await another_invite(host, room, uses=3), "invite.used_up"),
        (room, "room.full"),
    ):
        guests = [await api.guest(node) for _ in range(4)]
        results = await together(monkeypatch, node, joining._enter_together, (g.join(invite) for g in guests))
        assert (refusal in results) != broken
    assert ((await host.data(room, "members"))["count"] == 6) != broken


async def test_what_is_revoked_while_a_batch_waits_keeps_out_only_those_concerned(
    api, start_node, monkeypatch
):
    monkeypatch.setattr(arrivals, "MAX_WAITING", 1)
    node = await start_node()
    host, room = await api.host(node)
    revoked, guarded = await another_invite(host, room), await another_invite(host, room, approval=True)
    welcome, signed_out, late, *askers = [await api.guest(node) for _ in range(5)]

    async def revoke():
        await signed_out.request("DELETE", "/api/sessions/current")
        await host.command(room, "invite.revoke", invite=ids(await host.data(room, "invites"))[1])

    joins = [
        welcome.join(room),
        signed_out.join(room),
        late.join(revoked),
        *(a.join(guarded) for a in askers),
    ]
    results = await together(monkeypatch, node, joining._enter_together, joins, revoke)

    assert results[:3] == ["member", "login.ended", "invite.revoked"]
    assert Counter(results[3:]) == {"waiting": 1, "room.queue_full": 1}
    assert ids(await host.data(room, "members")) == [host.id, welcome.id]


async def test_handshakes_that_share_a_query_get_their_own_answers(api, start_node, monkeypatch):
    node = await start_node()
    (host, room), (other, elsewhere) = await api.host(node), await api.host(node)
    kicked, signed_out = await api.member(node, room), await api.member(node, room)
    await host.command(room, "member.kick", user=kicked.id)
    await signed_out.request("DELETE", "/api/sessions/current")
    asked = [(kicked, room), (host, room), (other, room), (signed_out, room), (other, elsewhere)]
    results = await together(monkeypatch, node, admission._load, (who.connect(to) for who, to in asked))
    assert [getattr(result, "status", 101) for result in results] == [403, 101, 404, 401, 101]


async def test_a_room_that_cannot_be_read_fails_nobody_in_another(api, start_node, monkeypatch):
    node = await start_node()
    (_, damaged), (_, room) = await api.host(node), await api.host(node)
    guests = [await api.guest(node) for _ in range(3)]

    def read(row, user):
        if row["id"] == damaged.id:
            raise ValueError("a row that another program wrote")
        return original(row, user)

    original = swap(monkeypatch, store._join_context, read)
    services = node.node.engine.services
    looks = [
        joining._find_context(services, (to.id, guest.id, to.code), group="")
        for guest, to in zip(guests, (room, damaged, room), strict=True)
    ]
    first, failure, last = await together(monkeypatch, node, joining._find_context, looks)
    assert isinstance(failure, ValueError)
    assert [first.member.user, last.member.user] == [guests[0].id, guests[2].id]


async def test_an_interrupted_batch_leaves_nobody_waiting(start_node):
    services = (await start_node()).node.engine.services

    async def interrupted(_services, _items):
        raise asyncio.CancelledError

    batched = batches.Batched(interrupted, size=2)
    calls = asyncio.gather(*(batched(services, n, group="") for n in range(3)), return_exceptions=True)
    assert [type(result) for result in await asyncio.wait_for(calls, PATIENCE)] == [Unavailable] * 3
