"""What a crowd's reports, votes and departures cost, in statements and rows."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

import asyncpg
import pytest

from consistency import Database
from consistency.write.statements import Statements
from realtime.access.domains import ROOM
from realtime.engine.jobs import start_jobs
from realtime.features.rooms import presence
from realtime.features.watching import departures, playback_rules, progress, reports, reviewer, skipping
from realtime.features.watching.readiness import READINESS_RESOURCE
from realtime.features.watching.store import erase_rows, load_playback, milliseconds
from tests.rooms.test_crowds import together
from tests.rooms.test_presence import ROWS_READ
from tests.support.api import refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing
from tests.support.waiting import until
from tests.watching.scene import Scene
from tests.watching.test_readiness import seek, with_players

CROWD = 1000
PLAYERS_WRITTEN = """
SELECT pg_stat_get_xact_tuples_updated('players'::regclass),
       pg_stat_get_xact_tuples_hot_updated('players'::regclass)
"""
BLOCKED = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@pytest.fixture
async def node(start_node):
    return await start_node()


@pytest.fixture
def no_jobs(monkeypatch):
    swap(monkeypatch, start_jobs, do_nothing)


def calls_of(monkeypatch, function):
    """A list that gets the arguments of each call."""
    calls = []
    real = swap(monkeypatch, function, lambda *a, **k: calls.append((*a, *k.values())) or real(*a, **k))
    return calls


def ready(scene, user, cue=1):
    return reports.Report(scene.room.id, user, 1.0, True, cue, True, False, scene.a, False, 100.0, "p", None)


async def add_crowd(node, scene, size=CROWD):
    """Connected members whose players are ready. They have no sockets."""
    database, users = node.coordinator.database, [f"{number:04}" for number in range(size)]
    await database.fetch("INSERT INTO users (id, name) SELECT unnest($1::text[]), 'Guest'", users)
    members = "INSERT INTO members (room_id, user_id, status) SELECT $1, unnest($2::text[]), 'member'"
    await database.fetch(members, scene.room.id, users)
    await presence.take_lease(database, "crowd")
    await presence.report(database, "crowd", [(scene.room.id, user) for user in users], [])
    await reports._write(node.node.engine.services, [ready(scene, user) for user in users])
    return users


@asynccontextmanager
async def holding_row(database_url, user):
    connection = await asyncpg.connect(database_url)
    try:
        async with connection.transaction():
            await connection.execute("SELECT FROM players WHERE user_id = $1 FOR UPDATE", user)
            yield connection
    finally:
        await connection.close()


async def test_all_rooms_reports_share_a_statement_and_are_stored_when_acked(node, api, monkeypatch):
    scenes = [await Scene.open(api, node) for _ in range(2)]
    people = [(scene, await scene.join()) for scene in scenes for _ in range(4)]
    statements = calls_of(monkeypatch, Database.fetchval)
    sent = [scene.report(person, duration=50) for scene, person in (*people, people[0])]
    assert await together(monkeypatch, node, reports._write_together, sent) == [None] * 9
    # The person who reported twice took a second one.
    assert [len(call[2]) for call in statements if call[1] is reports._REPORT] == [8, 1]
    assert await node.coordinator.database.fetchval("SELECT count(*) FROM players WHERE ready") == 8


@both_ways
async def test_a_batch_locks_its_rows_in_order(no_jobs, node, api, database_url, monkeypatch, broken):
    scene = await Scene.open(api, node)
    first, second = await add_crowd(node, scene, 2)
    if broken:
        swap(monkeypatch, reports._in_lock_order, list)
    rows = [ready(scene, user) for user in (second, first)]
    async with holding_row(database_url, first) as other_node:
        writing = asyncio.create_task(reports._write(node.node.engine.services, rows))
        await until(lambda: sql(database_url, BLOCKED))
        free = await other_node.fetch("SELECT FROM players WHERE user_id = $1 FOR UPDATE SKIP LOCKED", second)
    await writing
    assert bool(free) != broken


async def test_reports_that_are_held_up_take_one_connection_and_no_ack(node, api, database_url):
    scene = await Scene.open(api, node)
    users, services = await add_crowd(node, scene, 40), node.node.engine.services
    await scene.do("playback.play", media=scene.a)
    async with holding_row(database_url, users[0]):
        stored = []
        for user in users:
            stored.append(asyncio.create_task(reports.store(services, ready(scene, user))))
            await asyncio.sleep(0)
        await until(lambda: sql(database_url, BLOCKED))
        await scene.do("playback.pause", media=scene.a)
        assert len(await sql(database_url, BLOCKED)) == 1
        assert not any(task.done() for task in stored)
    await asyncio.gather(*stored)


@pytest.mark.parametrize(("sent_at", "expected"), [(2.0, (False, 3.0, 4.0)), (5.0, (True, None, None))])
async def test_a_report_that_was_overtaken_does_not_bring_its_page_back(
    no_jobs, node, api, sent_at, expected
):
    scene, database = await Scene.open(api, node), node.coordinator.database
    [user], services = await add_crowd(node, scene, 1), node.node.engine.services
    await reports.store(services, reports.Closing(scene.room.id, user, 3.0))
    await database.fetch(departures._DEPART, [scene.room.id], [user], [4.0])
    await reports.store(services, ready(scene, user)._replace(at=sent_at))
    [row] = await database.fetch("SELECT present, closed_at, departed_at FROM players")
    assert tuple(row) == expected


async def test_erasing_a_room_leaves_none_of_its_votes_or_waits(no_jobs, node, api):
    scene, database = await Scene.open(api, node), node.coordinator.database
    await add_crowd(node, scene, 2)
    await scene.do("playback.play", media=scene.a)
    await seek(scene)
    await scene.do("playback.play", media=scene.a)
    await scene.do("playback.vote_skip", media=scene.a)
    rows = "SELECT room_id FROM skip_votes UNION ALL SELECT room_id FROM ended_waits"
    assert len(await database.fetch(rows)) == 2
    await node.coordinator.write(partial(erase_rows, room=scene.room.id), exclusive=[ROOM(scene.room.id)])
    assert await database.fetch(rows) == []


async def test_a_wait_takes_one_review_however_many_report(node, api, monkeypatch):
    scene, state = await Scene.open(api, node), node.node.engine.services.local(reviewer.Reviewer)
    people = await with_players(scene, *"ABCDE")
    await until(lambda: not (state.requested or state.running))
    # A precheck may see the last report before that report has asked for its own review.
    monkeypatch.setattr(reviewer, "_PAUSE", 1000)
    reviews, prechecks = (
        calls_of(monkeypatch, progress.review),
        calls_of(monkeypatch, reviewer.precheck_rooms),
    )
    cue = (await seek(scene))["cue"]
    for person in people:
        assert not reviews
        prechecks.clear()
        await scene.report(person)
        await until(lambda: prechecks)
    await scene.pushed(cue=cue, playing=True)
    assert len(reviews) == 1


async def test_a_short_wait_is_tallied_only_at_its_end_and_its_writes_ask_nothing(node, api, monkeypatch):
    scene, state = await Scene.open(api, node), node.node.engine.services.local(reviewer.Reviewer)
    [ann] = await with_players(scene, "Ann")
    await until(lambda: not (state.requested or state.running))
    monkeypatch.setitem(vars(READINESS_RESOURCE), "patience", 1000)
    await scene.socket.observe("readiness")
    asked = [calls_of(monkeypatch, method) for method in (Statements.fetch, Statements.fetchval)]
    cue = (await seek(scene))["cue"]
    await scene.pushed(cue=cue)
    await scene.report(ann)
    await scene.socket.state("readiness", lambda tally: tally["cue"] == cue)
    assert [frame["data"]["players"] for frame in scene.socket.of("state", "readiness")] == [0, 0]
    is_prefetch = {"consistency_epoch" in c[1] for calls in asked for c in calls if "FROM players" in c[1]}
    assert is_prefetch == {True}


async def test_rooms_are_reviewed_in_the_order_asked_and_a_locked_one_delays_no_other(node, api, monkeypatch):
    monkeypatch.setattr(reviewer, "MAX_REVIEWS_AT_ONCE", 2)
    locked, *rooms = [(await api.host(node))[1].id for _ in range(7)]
    reviews = calls_of(monkeypatch, progress.review)
    async with node.coordinator.database.connection() as connection, connection.transaction():
        await connection.execute("SELECT pg_advisory_xact_lock($1)", ROOM(locked).lock_key)
        for room in (locked, *rooms):
            reviewer.request_review(node.node.engine.services, room)
        await until(lambda: len(reviews) == len(rooms))
    await until(lambda: len(reviews) > len(rooms))
    assert [room for _, room in reviews] == [*rooms, locked]


async def test_a_large_rooms_lock_is_held_for_one_count_at_most(no_jobs, node, api):
    scene = await Scene.open(api, node)
    room = scene.room.id

    async def rows_read(rule):
        async def apply(transaction):
            connection = transaction.connection
            old = await load_playback(connection, room)
            read, written = await connection.fetchval(ROWS_READ), await connection.fetchval(PLAYERS_WRITTEN)
            await progress.save_playback(transaction, room, old, rule(old.value, milliseconds(transaction)))
            assert await connection.fetchval(PLAYERS_WRITTEN) == written
            return await connection.fetchval(ROWS_READ) - read

        return await node.coordinator.write(apply, exclusive=[ROOM(room)])

    await add_crowd(node, scene)
    await scene.do("playback.play", media=scene.a)
    await node.coordinator.database.fetch("ANALYZE")
    assert await rows_read(lambda state, now: playback_rules.seek(state, 60, now)) < 50
    assert await rows_read(playback_rules.play) < 2.1 * CROWD  # It leaves the whole crowd behind.
    assert (await seek(scene, 90))["playing"]
    assert await rows_read(playback_rules.pause) < 50


async def test_a_crowds_new_rows_touch_no_index(no_jobs, node, api):
    scene = await Scene.open(api, node)
    rows = [ready(scene, user, cue=2) for user in await add_crowd(node, scene)]
    async with node.coordinator.database.connection() as connection, connection.transaction():
        await connection.fetch(reports._REPORT, *zip(*rows, strict=True))
        assert tuple(await connection.fetchrow(PLAYERS_WRITTEN)) == (CROWD, CROWD)


async def test_departures_read_only_their_own_rows_whenever_they_were_planned(no_jobs, node, api):
    scene = await Scene.open(api, node)
    async with node.coordinator.database.connection() as connection:

        async def depart(users):
            async with connection.transaction():
                before = await connection.fetchval(ROWS_READ)
                size = len(users)
                await connection.fetch(departures._DEPART, [scene.room.id] * size, users, [2.0] * size)
                return await connection.fetchval(ROWS_READ) - before

        await connection.execute("VACUUM ANALYZE players")
        await depart(["nobody"] * 10)
        users = await add_crowd(node, scene)
        assert await depart(users[:1]) < 5
        assert await depart(users) < 3 * CROWD
        assert not await connection.fetch("SELECT FROM players WHERE present")


async def test_a_playing_crowd_is_not_counted_again_for_each_who_leaves(node, api, monkeypatch):
    monkeypatch.setattr(reviewer, "_PAUSE_PER_PLAYER", 10)  # As if each were 50,000.
    scene, services = await Scene.open(api, node), node.node.engine.services
    await scene.do("playback.play", media=scene.a)
    reviews, prechecks = (
        calls_of(monkeypatch, progress.review),
        calls_of(monkeypatch, reviewer.precheck_rooms),
    )
    users = await add_crowd(node, scene, 10)
    await until(lambda: reviews)
    for user in users[:5]:
        prechecks.clear()
        departures.note_departure(services, scene.room.id, user, came=False)
        await until(lambda: prechecks)
    assert len(reviews) == 1


async def test_troubles_that_keep_changing_add_one_event_for_each_announcement(no_jobs, node, api):
    scene, database = await Scene.open(api, node), node.coordinator.database
    events = "SELECT count(*) FROM consistency_log"
    before = await database.fetchval(events)
    for status in ("unable", "ready") * 5:
        await scene.report(scene.host, status)
    for _ in range(2):
        await reviewer.announce_troubles(node.node.engine.services)
    assert await database.fetchval(events) == before + 1


async def test_a_large_room_counts_once_for_many_votes_and_without_its_lock(no_jobs, node, api, monkeypatch):
    scene, services = await Scene.open(api, node), node.node.engine.services
    voters = [await scene.join() for _ in range(4)]
    crowd = await add_crowd(node, scene, skipping.MAX_LISTED + 2)
    votes = "INSERT INTO skip_votes SELECT $1, unnest($2::text[])"
    await node.coordinator.database.fetch(votes, scene.room.id, crowd[:50])
    counts = calls_of(monkeypatch, skipping._load_tally)

    for voting, media in ((voters[:2], scene.a), (voters[2:], scene.b)):  # 52 of 104, then 54 of 106.
        counts.clear()
        for voter in voting:
            await voter.command(scene.room, "playback.vote_skip", media=scene.a)
        assert not counts
        await skipping.count_votes(services)
        assert (len(counts), (await scene.playback())["media"]) == (1, media)


@both_ways
async def test_two_nodes_that_count_the_same_votes_skip_once(start_node, api, monkeypatch, broken):
    monkeypatch.setattr(skipping, "MAX_LISTED", 0)
    nodes, counted, done = [await start_node() for _ in range(2)], [], []
    scene = await Scene.open(api, *nodes)
    await scene.connected(1)

    async def skip_and_tell(transaction, room, cue):
        if broken:
            cue = (await load_playback(transaction.connection, room)).value.cue
        await skip(transaction, room, cue)
        transaction.after_commit(lambda: asyncio.sleep(0, done.append(room)))

    async def count_together(connection, *arguments):
        counted.append(tally := await load(connection, *arguments))
        await until(lambda: len(counted) >= 2)
        return tally

    skip = swap(monkeypatch, skipping._skip_counted, skip_and_tell)
    load = swap(monkeypatch, skipping._load_tally, count_together)
    for node in nodes:
        await scene.host.on(node).command(scene.room, "playback.vote_skip", media=scene.a)
    await until(lambda: len(done) == 2)
    assert (await scene.playback())["media"] == (scene.c if broken else scene.b)


async def test_someone_who_votes_in_a_loop_is_refused_and_can_still_pause(start_node, api):
    scene = await Scene.open(api, await start_node(rate_limits=True))
    with refused("rate_limited", "votes to skip"):
        for _ in range(10 * skipping.VOTES.burst):
            await scene.socket.call("playback.vote_skip", media=scene.a, skip=False)
    await scene.socket.call("playback.pause", media=scene.a)
