"""Players that stall or cannot play: who is told, who is waited for, and when the room is held."""

import pytest

from consistency import Database, Unavailable
from realtime.features.watching import reports
from realtime.features.watching.playback_rules import CHOOSING_SECONDS, DEFAULT_WAIT
from tests.rooms.test_names import rename
from tests.support.api import refused
from tests.support.mutation import swap
from tests.support.nodes import sql
from tests.support.waiting import until
from tests.watching.scene import Scene
from tests.watching.test_advancing import review_on
from tests.watching.test_readiness import late, seek, with_players


@pytest.fixture
async def node(start_node):
    return await start_node()


async def reviewed(node, scene):
    await review_on(node, scene.room)
    return await scene.playback()


async def troubles(scene, **expected):
    return await scene.socket.state(
        "readiness", lambda tally: {p["name"]: p["trouble"] for p in tally["troubles"]} == expected
    )


async def test_troubles_are_shown_without_the_bus_and_without_stopping_the_room(silent_bus, start_node, api):
    a, b = await start_node(), await start_node()
    scene = await Scene.open(api, a, b)
    scene.nodes = iter(lambda: a, None)
    ann, bo, _ = await with_players(scene, "Ann", "Bo", "Cy")
    await scene.socket.observe("readiness")
    before, socket = await scene.playback(), await bo.connect(scene.room)
    await scene.report(ann, "loading", trouble="buffering")
    await scene.report(bo, "unable", trouble="refused")
    await troubles(scene, Ann="buffering", Bo="refused")
    await scene.report(ann)
    await troubles(scene, Bo="refused")
    await socket.close()
    await troubles(scene)
    assert await scene.playback() == before
    with refused("invalid", "only with the status `loading`"):
        await scene.report(ann, trouble="buffering")


async def test_a_trouble_follows_its_persons_name_and_membership(scene):
    [ann] = await with_players(scene, "Ann")
    await scene.socket.observe("readiness")
    await scene.report(ann, trouble="one_speed")
    await troubles(scene, Ann="one_speed")
    await rename(ann, "Anna")
    await troubles(scene, Anna="one_speed")
    await ann.command(scene.room, "member.leave")
    await troubles(scene)
    await ann.join(scene.room)
    await troubles(scene, Anna="one_speed")


async def test_a_trouble_is_shown_and_ends_even_if_its_news_is_lost(node, api, database_url, monkeypatch):
    async def lose_reply(database, query, *arguments):
        reply = await fetchval(database, query, *arguments)
        if query is reports._REPORT:
            raise Unavailable("The connection broke.")
        return reply

    scene = await Scene.open(api, node)
    ann = await scene.join("Ann")
    await scene.connected(1)
    await scene.socket.observe("readiness")
    fetchval = swap(monkeypatch, Database.fetchval, lose_reply)
    with refused("unavailable"):
        await scene.report(ann, trouble="one_speed")
    await troubles(scene, Ann="one_speed")

    # As a node leaves the table if it dies just after the statement.
    await until(lambda: sql(database_url, "SELECT FROM consistency_log WHERE topic = 'readiness'"))
    await sql(database_url, "UPDATE players SET trouble = NULL")
    await troubles(scene)
    await sql(database_url, "UPDATE players SET trouble = 'other_file'")
    await ann.connect(scene.room)
    await troubles(scene, Ann="other_file")


@pytest.mark.parametrize("page", [{}, {"status": "unable", "trouble": "no_copy"}, {"status": "loading"}])
async def test_a_ready_players_trouble_is_shown_whatever_the_persons_page_says(scene, page):
    async def shown():
        return [each["trouble"] for each in (await scene.host.data(scene.room, "readiness"))["troubles"]]

    [ann] = await with_players(scene, "Ann")
    for _ in range(2):
        await scene.report(ann, trouble="one_speed", page="desktop")
        assert await shown() == ["one_speed"]
        await scene.report(ann, page="browser", **page)
        assert await shown() == ["one_speed"]
    await scene.report(ann, page="desktop")
    assert await shown() == []


async def test_many_troubles_are_counted_and_belong_to_their_item(scene):
    for person in await with_players(scene, *(f"Viewer {number}" for number in range(12))):
        await scene.report(person, "unable")
    tally = await scene.host.data(scene.room, "readiness")
    assert (tally["troubled"], [p["trouble"] for p in tally["troubles"]]) == (12, ["other"] * 10)
    await scene.do("playback.select", media=scene.b)
    assert (await scene.host.data(scene.room, "readiness"))["troubled"] == 0


async def test_a_report_that_changes_no_trouble_adds_nothing_to_the_log(node, api, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "realtime.features.watching.reports.request_review",
        lambda _, room, troubles_changed: asked.append(troubles_changed),
    )
    scene = await Scene.open(api, node)
    for status in ("loading", "ready", "unable", "unable", "ready", "ready"):
        await scene.report(scene.host, status)
    assert asked == [False, False, True, False, True, False]


async def test_the_room_is_held_while_nobody_can_play_and_goes_on_by_itself(node, api, database_url):
    scene = await Scene.open(api, node)
    ann, bo = await with_players(scene, "Ann", "Bo")
    await scene.report(ann, "unable")
    assert (await reviewed(node, scene))["playing"]
    await scene.report(bo, "loading", trouble="buffering")
    [(stalled_at,)] = await sql(database_url, "SELECT stopped_at FROM players WHERE user_id = $1", bo.id)
    playing = await reviewed(node, scene)
    assert playing["playing"]

    await scene.report(bo, "unable", trouble="unreachable")
    held = await scene.pushed(hold="unplayable", playing=False, wait=None)
    assert held["position"] == pytest.approx(stalled_at - playing["at"] / 1000, abs=0.002)
    assert await sql(database_url, "SELECT FROM playback_alarms") == []
    await scene.do("playback.play", media=scene.a)
    await scene.report(bo, "loading")  # "Try again"
    assert await reviewed(node, scene) == held
    await scene.report(bo)
    await scene.pushed(hold=None, playing=True, position=held["position"])


async def test_a_hold_can_be_skipped_overruled_or_called_off(scene):
    [ann] = await with_players(scene, "Ann")
    await scene.report(ann, "unable")
    await scene.pushed(hold="unplayable")
    await scene.do("playback.play", media=scene.a, anyway=True)
    assert (await scene.playback())["playing"]

    for media, following in ((scene.a, scene.b), (scene.b, scene.c)):
        await scene.do("playback.next", media=media)
        assert (await scene.playback())["wait"]
        await scene.report(ann, "unable")
        await scene.pushed(media=following, hold="unplayable", position=0)
    await scene.do("playback.pause", media=scene.c)
    await scene.pushed(hold=None, playing=False, wait=None)


async def test_a_second_page_that_cannot_play_does_not_hold_the_first(node, api):
    scene = await Scene.open(api, node)
    await scene.report(scene.host, page="laptop")
    await scene.do("playback.play", media=scene.a)
    await scene.report(scene.host, "loading", page="phone")
    await scene.report(scene.host, "unable", trouble="no_copy", page="phone")
    assert (await reviewed(node, scene))["playing"]
    await scene.report(scene.host, "unable", page="laptop")
    await scene.pushed(hold="unplayable")


async def test_pause_and_then_play_waits_for_a_stall_even_after_a_missed_deadline(scene):
    [slow] = await with_players(scene, "Slow")
    await scene.socket.observe("readiness")
    for _ in ("ready before", "left behind"):
        await scene.report(slow, "loading", trouble="buffering")
        await scene.do("playback.pause", media=scene.a)
        await scene.do("playback.play", media=scene.a)
        assert (await scene.playback())["wait"]
        await late(scene, "Slow")
        await scene.do("playback.play", media=scene.a)
    assert (await seek(scene))["playing"]


async def test_a_local_file_waits_longer_for_those_who_are_choosing_theirs(scene):
    ann, bo, cy = await with_players(scene, "Ann", "Bo", "Cy")
    await scene.socket.observe("readiness")
    await scene.do("playback.pause", media=scene.a)
    local = (await scene.do("playlist.add", url="local:1000:0123abcd"))["media"]
    await scene.do("playback.select", media=local)
    await scene.report(cy)
    for person in (ann, bo):
        await scene.report(person, "unable", trouble="no_copy")
    await scene.do("playback.play", media=local)
    waiting = await scene.playback()
    assert waiting["wait"] == {"kind": "buffering", "until": waiting["at"] + CHOOSING_SECONDS * 1000}
    await scene.report(ann)
    await late(scene, "Bo")

    await scene.do("playback.play", media=local)
    await scene.report(bo, "unable", trouble="no_copy")
    await scene.do("playback.pause", media=local)
    await scene.do("playback.play", media=local)
    assert (await scene.playback())["playing"]


async def test_claiming_to_have_no_copy_of_a_link_does_not_prolong_the_wait(scene):
    await scene.report(await scene.join(role="viewer"), "unable", trouble="no_copy")
    await scene.do("playback.play", media=scene.a)
    waiting = await scene.playback()
    assert waiting["wait"]["until"] == waiting["at"] + DEFAULT_WAIT * 1000


async def test_a_hold_does_not_outlast_the_program_that_caused_it(scene):
    program = await scene.join(role="viewer")
    socket = await program.connect(scene.room)
    await scene.report(program, "unable")
    await scene.do("playback.play", media=scene.a)
    await scene.pushed(hold="unplayable")
    await socket.close()
    await scene.pushed(hold=None, playing=True)
