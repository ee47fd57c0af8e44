"""Polls: who may vote, what counts, and until when."""

import asyncio
import time
from functools import partial

import pytest

from consistency.write.scheduler import MAX_QUEUED_FOR_OWNER
from realtime.access.tokens import Token
from realtime.engine import timers
from realtime.engine.messages import run_message
from realtime.engine.services import Caller
from realtime.features.polls import voting
from tests.rooms.scenes import make_bot
from tests.support.api import ApiError, refused
from tests.support.nodes import sql

QUESTION = {"question": "What next?", "answers": ["Alien", "Brazil", "Casablanca"]}


async def ask(host, room, **fields):
    return (await host.command(room, "poll.create", **QUESTION | fields))["poll"]


async def current(reader, room):
    return (await reader.data(room, "poll"))["poll"]


async def own(voter, room):
    return (await voter.request("GET", f"/api/rooms/{room.id}/poll/own"))["answer"]


async def test_votes_can_be_changed_until_the_poll_closes_and_go_when_it_is_removed(api, cluster):
    host, room = await api.host(cluster.a, newcomer_role="viewer")
    ann, bob = await api.member(cluster.a, room, "Ann"), await api.member(cluster.b, room, "Bob")
    socket = await bob.connect(room, "poll", "settings")
    poll = await ask(host, room)
    await socket.state("settings", lambda settings: settings["poll"] == "open")
    with refused("conflict", "open already"):
        await ask(host, room)

    for voter, answer in [(ann, 0), (bob, 0), (ann, 2), (host, 1), (host, None)]:
        await voter.command(room, "poll.vote", poll=poll, answer=answer)
    await socket.state("poll", lambda data: data["poll"] and data["poll"]["votes"] == [1, 0, 1])
    assert [await own(each.on(cluster.b), room) for each in (ann, bob, host)] == [2, 0, None]
    assert ann.id not in str(socket.frames)
    with refused("invalid", "at most 2"):
        await ann.command(room, "poll.vote", poll=poll, answer=3)

    await host.command(room, "poll.close", poll=poll)
    with refused("conflict", "closed"):
        await ann.command(room, "poll.vote", poll=poll, answer=1)
    await host.command(room, "member.kick", user=ann.id)
    final = await current(host, room)
    assert (final["open"], final["votes"], await own(bob, room)) == (False, [1, 0, 1], 0)

    second = await ask(host, room)
    assert ((await current(host, room))["votes"], await own(bob, room)) == ([0, 0, 0], None)
    with refused("not_found"):
        await bob.command(room, "poll.vote", poll=poll, answer=1)
    await bob.command(room, "poll.vote", poll=second, answer=1)
    await host.command(room, "poll.remove", poll=second)
    await socket.state("poll", lambda data: data["poll"] is None)
    await socket.state("settings", lambda settings: settings["poll"] is None)
    assert await sql(cluster.database_url, "SELECT FROM poll_votes WHERE room_id = $1", room.id) == []
    assert "What next" not in str(await host.request("GET", f"/api/rooms/{room.id}/audit"))


async def test_each_person_who_was_not_removed_counts_once(api, cluster):
    host, room = await api.host(cluster.a)
    muted, leaver, kicked, banned, guest, twice, account = [
        await api.member(cluster.a, room, name) for name in "ABCDEFG"
    ]
    poll = await ask(host, room)
    await host.command(room, "member.mute", user=muted.id, muted=True)
    with refused("forbidden", "bot"):
        await (await make_bot(host, room, "chat.send")).command(room, "poll.vote", poll=poll, answer=0)
    for voter, answer in {muted: 0, leaver: 0, kicked: 1, banned: 1, guest: 2, twice: 1}.items():
        await voter.command(room, "poll.vote", poll=poll, answer=answer)
    await leaver.command(room, "member.leave")

    credentials = {"username": f"voter{account.id}", "password": "open sesame"}
    account = await account.sign_in("/api/accounts", **credentials)
    for each in (guest, twice):  # The first vote passes to the account, and the second finds it has one.
        await each.sign_in("/api/sessions", bring_rooms=True, **credentials)
        assert await own(account, room) == 2

    socket = await host.on(cluster.b).connect(room, "poll")
    await host.command(room, "member.kick", user=kicked.id)
    await host.command(room, "member.ban", user=banned.id)
    await socket.state("poll", lambda data: data["poll"]["votes"] == [2, 0, 1])
    assert await kicked.join(room) == "waiting"
    assert (await current(host, room))["votes"] == [2, 0, 1]


async def test_a_poll_closes_on_time_even_if_its_timer_is_late_and_then_expires(api, cluster):
    host, room = await api.host(cluster.a)
    socket, change = await host.connect(room, "poll"), partial(sql, cluster.database_url)
    poll = await ask(host, room, closes_at=round(time.time() + 3600) * 1000)
    await host.command(room, "poll.vote", poll=poll, answer=1)
    await change("UPDATE polls SET closes_at = 1 WHERE room_id = $1", room.id)
    with refused("conflict", "closed"):
        await host.command(room, "poll.vote", poll=poll, answer=0)
    await change("UPDATE timers SET due = due - 3600 WHERE room_id = $1", room.id)
    closed = await socket.state("poll", lambda data: data["poll"] and not data["poll"]["open"])
    assert closed["poll"]["votes"] == [0, 1, 0]
    await change("UPDATE timers SET due = due - 7 * 24 * 3600 WHERE room_id = $1", room.id)
    await socket.state("poll", lambda data: data["poll"] is None)


async def test_a_bad_poll_is_refused_with_its_cause(api, cluster):
    host, room = await api.host(cluster.a)
    too_far = round(time.time() + (timers.MAX_DAYS_AHEAD + 1) * 86400) * 1000
    for fields, reason in [
        ({"answers": ["Only"]}, "field.too_few"),
        ({"answers": list("abcdefghijk")}, "field.too_many"),
        ({"answers": ["Yes", " "]}, "field.empty"),
        ({"question": "Two\nlines"}, "field.not_one_line"),
        ({"closes_at": 1}, "time.passed"),
        ({"closes_at": too_far}, "time.too_far"),
    ]:
        with pytest.raises(ApiError) as caught:
            await ask(host, room, **fields)
        assert caught.value.reason == reason, caught.value
    assert await current(host, room) is None


async def test_votes_that_race_the_close_are_counted_exactly_if_they_were_accepted(api, cluster):
    host, room = await api.host(cluster.a)
    voters = await asyncio.gather(*(api.member(cluster.a, room, f"Voter {n}") for n in range(30)))
    sockets = await asyncio.gather(*(each.connect(room) for each in [*voters, host]))
    poll = await ask(host, room)
    await sockets[0].call("poll.vote", poll=poll, answer=0)
    calls = [socket.call("poll.vote", poll=poll, answer=0) for socket in sockets[:-1]]
    calls.insert(15, sockets[-1].call("poll.close", poll=poll))
    results = await asyncio.gather(*calls, return_exceptions=True)
    refusals = [result for result in results[1:] if isinstance(result, Exception)]
    assert {error.reason for error in refusals} <= {"poll.closed"}
    assert (await current(host, room))["votes"] == [30 - len(refusals), 0, 0]


async def test_more_votes_at_once_than_a_room_can_queue_share_a_few_transactions(
    api, start_node, database_url
):
    node = await start_node()
    host, room = await api.host(node)
    poll, services = await ask(host, room), node.node.engine.services
    caller = Caller(Token.parse(host.token), node.url, "127.0.0.1")
    answers = [0, 1] * MAX_QUEUED_FOR_OWNER
    await asyncio.gather(
        *(run_message(services, caller, room.id, voting.vote, {"poll": poll, "answer": n}) for n in answers)
    )
    assert sum((await current(host, room))["votes"]) == 1
    [(writes,)] = await sql(database_url, "SELECT count(*) FROM consistency_log WHERE topic = 'poll'")
    assert 1 < writes < len(answers) / 20
