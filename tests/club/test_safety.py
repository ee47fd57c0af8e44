"""What must hold even in a race. Each test also runs with its protection taken out."""

import time
from contextlib import nullcontext

import pytest

from realtime.engine import endpoints, timers
from realtime.features.attendance import reports
from realtime.features.polls import voting
from realtime.features.schedule import calendar, starting, store
from tests.accounts.people import operator
from tests.club.test_polls import ask
from tests.club.test_schedule import in_hours
from tests.consistency.tools import Gate
from tests.rooms.scenes import moderator, page
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing
from tests.support.waiting import until
from tests.watching.scene import Scene


@pytest.fixture
def quick_timers(monkeypatch):
    monkeypatch.setattr(timers, "JOB", timers.JOB._replace(every=0.02))


@both_ways
async def test_a_vote_that_waited_for_its_batch_lands_only_if_its_voter_still_may_vote(
    api, start_node, database_url, broken, monkeypatch
):
    if broken:
        swap(monkeypatch, voting._require_voter, lambda *_: None)
    a, b = await start_node(), await start_node()
    host, room = await api.host(b)
    poll = await ask(host, room)
    for revoke, reason in [
        (lambda voter: host.command(room, "member.kick", user=voter.id, guard=False), "member.kicked"),
        (lambda voter: voter.on(b).request("DELETE", "/api/sessions/current"), "login.ended"),
        (lambda voter: host.command(room, "room.delete"), "room.not_found"),
    ]:
        voter = await api.member(a, room)
        gate = await Gate(voting, "_cast").stop(voter.command(room, "poll.vote", poll=poll, answer=0))
        await revoke(voter)
        with nullcontext() if broken else pytest.raises(ApiError) as caught:
            await gate.finish()
        assert broken or caught.value.reason == reason
        assert bool(await sql(database_url, "SELECT FROM poll_votes WHERE user_id = $1", voter.id)) == broken


@both_ways
async def test_a_vote_that_waited_while_the_poll_closed_is_not_acknowledged(
    api, start_node, broken, monkeypatch
):
    if broken:
        swap(monkeypatch, voting._require_open, lambda *_: None)
    host, room = await api.host(await start_node())
    poll = await ask(host, room)
    gate = await Gate(voting, "_cast").stop(host.command(room, "poll.vote", poll=poll, answer=0))
    await host.command(room, "poll.close", poll=poll)
    with nullcontext() if broken else refused("conflict", "closed"):
        await gate.finish()
    assert (await host.data(room, "poll"))["poll"]["votes"] == [0, 0, 0]


@both_ways
async def test_someone_who_loses_the_right_while_reading_gets_nothing(api, start_node, broken, monkeypatch):
    if broken:
        swap(monkeypatch, endpoints._check_again, do_nothing)
    node = await start_node()
    scene = await Scene.open(api, node)
    await scene.do("schedule.set", media=scene.a, at=in_hours(1))
    demote, kick = ("member.role", {"role": "member"}), ("member.kick", {"guard": False})
    for what, reading, (command, fields) in [
        ("attendance", (reports, "_attended"), demote),
        ("attendance/csv", (reports, "_attended"), demote),
        ("schedule/ics", (calendar, "find_start"), kick),
        ("poll/own", (voting, "_find_own"), kick),
    ]:
        reader = await moderator(api, node, scene.host, scene.room)
        gate = await Gate(*reading).stop(page(reader, scene.room, what))
        await scene.do(command, user=reader.id, **fields)
        with nullcontext() if broken else refused("forbidden"):
            await gate.finish()


async def run_down(database_url, scene):
    await sql(database_url, "UPDATE timers SET due = $1 WHERE room_id = $2", time.time(), scene.room.id)


@both_ways
async def test_a_start_happens_once_on_two_nodes(
    api, start_node, database_url, quick_timers, broken, monkeypatch
):
    if broken:  # Either of the two would be enough.
        kept = timers._TAKE.replace("DELETE FROM timers", "UPDATE timers SET due = due")
        monkeypatch.setattr(timers, "_TAKE", kept)
        monkeypatch.setattr(starting, "_END", starting._END.replace("= $2", "= nullif($2, 'started')"))
    scene = await Scene.open(api, await start_node(), await start_node())
    await scene.do("schedule.set", media=scene.b, at=in_hours(1))
    once = (await scene.playback())["cue"] + 1
    await run_down(database_url, scene)
    await scene.pushed(media=scene.b, playing=True)

    async def settled():
        return (await scene.playback())["cue"] > once or not await sql(database_url, "SELECT FROM timers")

    await until(settled)
    assert ((await scene.playback())["cue"] != once) == broken


@both_ways
async def test_the_start_of_an_owner_whom_the_server_has_banned_does_not_happen(
    api, start_node, database_url, quick_timers, broken, monkeypatch
):
    if broken:
        swap(monkeypatch, store.find_problem, do_nothing)
    node = await start_node()
    scene = await Scene.open(api, node)
    await scene.do("schedule.set", media=scene.b, at=in_hours(1))
    viewer = await scene.join()
    await operator(node).ban(scene.host.id)
    await run_down(database_url, scene)
    await until(lambda: sql(database_url, "SELECT FROM scheduled_starts WHERE outcome IS NOT NULL"))
    assert (await viewer.data(scene.room, "playback"))["playing"] == broken
