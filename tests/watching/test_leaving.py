"""The room keeps its viewers' place: when they leave, and in each item."""

import pytest

from realtime.features.watching import departures, playback_rules, reviewer
from tests.support.mutation import swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing
from tests.support.waiting import until
from tests.watching.scene import Scene
from tests.watching.test_advancing import play_near_the_end, review_on


class Watching:
    """A room that plays to one viewer. The host is a program with a socket, and no player."""

    def __init__(self, scene, nodes, database_url):
        self.scene, self.nodes, self.database_url = scene, nodes, database_url

    async def open_page(self, node=0, **fields):
        page = await self.viewer.on(self.nodes[node]).connect(self.scene.room)
        cue = (await self.scene.playback())["cue"]
        await page.call("player.report", cue=cue, status="ready", **{"page": "p", "duration": 100, **fields})
        return page

    async def drop(self, page, others=0):
        """Returns when the server noticed, in seconds."""
        await page.close()
        query = """
            SELECT departed_at FROM players WHERE user_id = $1 AND NOT present
            AND (SELECT count(*) FROM presence WHERE user_id = $1) = $2
        """
        [(at,)] = await until(lambda: sql(self.database_url, query, self.viewer.id, others))
        return at

    async def close(self, page, others=0):
        await self.viewer.command(self.scene.room, "player.close")
        return await self.drop(page, others)

    async def reviewed(self):
        await review_on(self.nodes[0], self.scene.room)
        return await self.scene.playback()


@pytest.fixture
async def watching(start_node, api, database_url):
    nodes = [await start_node(), await start_node()]
    watching = Watching(await Scene.open(api, *nodes), nodes, database_url)
    watching.viewer = await watching.scene.join()
    await play_near_the_end(watching.scene, position=20)
    return watching


@pytest.fixture
def no_time_to_return(monkeypatch):
    return lambda: monkeypatch.setattr(playback_rules, "RETURN_SECONDS", 0)


async def test_closing_the_last_page_pauses_the_room_where_it_was_closed(watching, no_time_to_return):
    scene, playing = watching.scene, await watching.scene.playback()
    left_at = await watching.close(await watching.open_page())
    assert await watching.reviewed() == playing
    [(due,)] = await sql(watching.database_url, "SELECT due FROM playback_alarms")
    assert due == round(left_at * 1000) + 10_000
    no_time_to_return()
    paused = await watching.reviewed()
    assert (paused["hold"], paused["playing"]) == ("empty", False)
    assert paused["position"] == pytest.approx(20 + left_at - playing["at"] / 1000, abs=0.002)

    await scene.do("playback.play", media=scene.a)  # A program may play it to nobody.
    assert (await watching.reviewed())["playing"]


async def test_a_reload_and_a_later_dropped_link_leave_it_playing(watching, no_time_to_return):
    playing = await watching.scene.playback()
    await watching.close(await watching.open_page())
    assert await watching.reviewed() == playing
    await watching.drop(await watching.open_page())
    no_time_to_return()
    assert await watching.reviewed() == playing


async def test_a_page_on_another_node_keeps_it_playing_until_that_closes_too(
    watching, no_time_to_return, monkeypatch
):
    swap(monkeypatch, reviewer.announce_troubles, do_nothing)  # A late one would show the trouble too.
    first, second = await watching.open_page(0), await watching.open_page(1, trouble="one_speed")
    await watching.close(first, others=1)
    await watching.scene.socket.observe("readiness")
    no_time_to_return()
    assert (await watching.reviewed())["playing"]
    await watching.scene.socket.state("readiness", lambda tally: tally["troubled"])
    monkeypatch.setattr(playback_rules, "RETURN_SECONDS", 10)
    await watching.close(second)
    no_time_to_return()
    assert (await watching.reviewed())["hold"] == "empty"


async def test_leaving_the_room_counts_as_closing_the_page(watching, no_time_to_return):
    page = await watching.open_page()
    await watching.viewer.command(watching.scene.room, "member.leave")
    await watching.drop(page)
    no_time_to_return()
    assert (await watching.reviewed())["hold"] == "empty"


async def test_a_program_with_a_player_is_no_viewer(watching, no_time_to_return):
    no_time_to_return()
    await watching.close(await watching.open_page(page=None))
    assert (await watching.reviewed())["playing"]


async def test_a_viewer_whose_link_dropped_may_be_playing_so_the_room_is_not_held(watching):
    await watching.drop(await watching.open_page())
    await watching.scene.report(watching.scene.host, "unable")
    assert (await watching.reviewed())["playing"]


@pytest.mark.parametrize("how", ["stopped", "killed"])
async def test_a_long_restart_neither_pauses_nor_stops_the_list(watching, how):
    """The rows are as the restart leaves them, a week later, and nobody has reconnected yet."""
    scene, url, services = watching.scene, watching.database_url, watching.nodes[0].node.engine.services
    await watching.drop(await watching.open_page())
    await scene.socket.close()
    await scene.connected(0)
    week = 7 * 24 * 3600
    await sql(
        url, f"UPDATE players SET reported_at = reported_at - {week}, departed_at = departed_at - {week}"
    )
    if how == "killed":
        await sql(url, "UPDATE players SET present = true, departed_at = NULL")
    await sql(url, f"UPDATE playback SET at = at - {week * 1000}, played_at = played_at - {week * 1000}")
    await departures.forget_players(services)
    await review_on(watching.nodes[0], scene.room)

    async def advanced():
        return (state := await scene.playback())["media"] == scene.b and state

    assert (await until(advanced))["playing"]
    assert (await watching.reviewed())["playing"]


async def test_a_link_that_never_returns_pauses_the_room_where_it_dropped(watching):
    scene, url, services = watching.scene, watching.database_url, watching.nodes[0].node.engine.services
    await watching.drop(await watching.open_page())
    await sql(url, "UPDATE players SET departed_at = departed_at - $1", departures.GONE_AFTER + 1)
    await sql(url, "UPDATE playback SET played_at = 0")
    await departures.forget_players(services)
    assert await sql(url, "SELECT FROM players WHERE closed_at IS NOT NULL") == []  # The node is new.
    services.local(departures.Departures).up_since -= departures.GONE_AFTER
    await departures.forget_players(services)
    await scene.pushed(hold="empty", position=20)


async def test_an_item_that_ends_just_after_they_left_leaves_the_next_at_its_start(
    watching, no_time_to_return
):
    scene = watching.scene
    await watching.close(await watching.open_page())
    await scene.do("playback.seek", media=scene.a, position=99.9)
    await scene.pushed(media=scene.b, playing=True)
    no_time_to_return()
    paused = await watching.reviewed()
    assert (paused["media"], paused["position"], paused["hold"]) == (scene.b, 0, "empty")


async def test_each_item_remembers_its_place_without_the_playlist_changing(scene):
    await scene.socket.observe("places")
    playlist = await scene.host.read(scene.room, "playlist")

    async def leave_at(position, media=scene.a, **report):
        await scene.do("playback.select", media=media)
        assert (await scene.playback())["position"] == 0
        await scene.report(scene.host, **report or {"duration": 1000})
        await scene.do("playback.seek", media=media, position=position)
        await scene.do("playback.next", media=media)
        place = (await scene.host.data(scene.room, "places"))["items"].get(media)
        return place and (place["position"], place["watched"])

    assert await leave_at(2) is None
    assert await leave_at(600) == (600, False)
    assert await leave_at(20) == (600, False)  # Nobody took up the offer to resume.
    assert await leave_at(300) == (300, False)
    assert await leave_at(960) == (0, True)
    assert await leave_at(100) == (100, True)
    assert await leave_at(100, scene.b, live=True) is None

    await scene.report(scene.host, duration=100)
    await play_near_the_end(scene, scene.c)
    watched = {"position": 0, "duration": 100, "watched": True}
    await scene.socket.state("places", lambda places: places["items"].get(scene.c) == watched)
    assert await scene.host.read(scene.room, "playlist") == playlist
    await scene.host.command(scene.room, "playlist.clear")
    await scene.socket.state("places", lambda places: not places["items"])


async def test_ones_own_vote_can_be_read_back(scene):
    voter, path = await scene.join(), f"/api/rooms/{scene.room.id}/skips/own"
    await scene.connected(1)
    await voter.command(scene.room, "playback.vote_skip", media=scene.a)
    assert await voter.request("GET", path) == {"media": scene.a}
    assert await scene.host.request("GET", path) == {"media": None}
    await scene.do("playback.next", media=scene.a)
    assert await voter.request("GET", path) == {"media": None}
