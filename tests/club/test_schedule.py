"""A scheduled start: once, from the beginning, only while it stands; and its calendar file."""

import asyncio
import time
from datetime import UTC, datetime
from functools import partial

import vobject

from tests.rooms.scenes import moderator, page
from tests.support.api import refused
from tests.support.nodes import sql
from tests.support.waiting import until
from tests.watching.scene import Scene

HOUR = 3600


def in_hours(hours):
    return round(time.time() + hours * HOUR) * 1000


async def make_due(cluster, *scenes, late=0):
    query = """
        WITH moved AS (UPDATE scheduled_starts SET at = $2::float8 * 1000 WHERE room_id = ANY($1))
        UPDATE timers SET due = $2 WHERE room_id = ANY($1)
    """
    await sql(cluster.database_url, query, [scene.room.id for scene in scenes], time.time() - late)


async def open_scene(api, cluster):
    scene = await Scene.open(api, cluster.a, cluster.b)
    await scene.socket.observe("schedule", "settings")
    return scene


async def at_the_door(scene):
    stranger, room = scene.api.anonymous(next(scene.nodes)), scene.room
    return (await stranger.request("POST", f"/api/rooms/{room.id}/door", {"invite": room.code}))["starts_at"]


async def shown(scene, problem):
    """The room, the join page and the calendar file agree."""
    await scene.socket.state("schedule", lambda data: data["start"] and data["start"]["problem"] == problem)
    assert (await at_the_door(scene) is None) == bool(problem)
    assert ("STATUS:CANCELLED" in await page(scene.host, scene.room, "schedule/ics")) == bool(problem)


async def test_it_starts_once_from_the_beginning_whatever_the_room_was_doing(api, cluster):
    empty, busy, paused = scenes = [await open_scene(api, cluster) for _ in range(3)]
    await empty.socket.close()
    for scene in (busy, paused):
        await scene.do("playback.seek", media=scene.a, position=600)
    await busy.do("playback.play", media=busy.a)
    wanted, cues = [empty.b, busy.b, paused.a], [(await scene.playback())["cue"] for scene in scenes]
    for scene, media in zip(scenes, wanted, strict=True):
        await scene.do("schedule.set", media=scene.c, at=in_hours(2))
        await scene.do("schedule.set", media=media, at=(at := in_hours(1)))
    assert await at_the_door(paused) == at
    assert (await paused.playback())["position"] == 600

    await make_due(cluster, *scenes)
    for scene, media, cue in zip(scenes, wanted, cues, strict=True):
        await until(partial(is_over, scene))
        state = await scene.playback()
        assert (state["media"], state["playing"], state["position"], state["cue"]) == (
            media,
            True,
            0,
            cue + 1,
        )
        assert await sql(cluster.database_url, "SELECT FROM timers WHERE room_id = $1", scene.room.id) == []
    await busy.socket.state("schedule", lambda data: data["start"] is None)


async def is_over(scene):
    return (await scene.host.data(scene.room, "settings"))["starts_at"] is None


async def test_a_start_that_no_longer_stands_moves_nothing_and_says_why(api, cluster):
    removed, demoted, banned, missed, cancelled = scenes = await asyncio.gather(
        *(open_scene(api, cluster) for _ in range(5))
    )
    hosts = {scene: await moderator(api, cluster.b, scene.host, scene.room) for scene in scenes}
    for scene, host in hosts.items():
        await host.command(scene.room, "schedule.set", media=scene.b, at=in_hours(1))

    undo = await removed.do("playlist.remove", media=removed.b, undoable=True)
    await shown(removed, "item_removed")
    await removed.do("playlist.restore", **undo)
    await shown(removed, None)
    await removed.do("playlist.remove", media=removed.b)
    await demoted.do("member.permissions", user=hosts[demoted].id, revoke=["playback.control"])
    with refused("forbidden", "playback.control"):
        await hosts[demoted].command(demoted.room, "schedule.set", media=demoted.b, at=in_hours(1))
    await banned.do("member.ban", user=hosts[banned].id, guard=False)
    await cancelled.do("schedule.cancel")
    problems = {removed: "item_removed", demoted: "host_gone", banned: "host_gone"}
    for scene, problem in problems.items():
        await shown(scene, problem)

    before = [await scene.playback() for scene in scenes]
    await make_due(cluster, missed, late=HOUR)
    await make_due(cluster, *problems, cancelled)
    query = "SELECT FROM scheduled_starts WHERE room_id = ANY($1) AND outcome IS NULL"

    async def all_decided():
        return not await sql(cluster.database_url, query, [scene.room.id for scene in scenes])

    await until(all_decided)
    for scene, problem in (problems | {missed: "missed"}).items():
        await shown(scene, problem)
    await make_due(cluster, missed)  # A day later, it is no longer shown.
    await until(partial(is_over, missed))
    assert [await scene.playback() for scene in scenes] == before
    assert await is_over(cancelled)


async def test_the_calendar_file_follows_the_start_and_keeps_text_as_text(api, cluster):
    scene = await Scene.open(api, cluster.a)
    path = f"/api/rooms/{scene.room.id}/schedule/ics"

    async def event():
        async with api.http.get(cluster.a.url + path, headers=scene.host.headers) as reply:
            body = await reply.read()
        assert reply.content_type == "text/calendar"
        lines = body.removesuffix(b"\r\n").split(b"\r\n")
        assert all(len(line) <= 75 and "\n" not in line.decode() for line in lines)
        assert not any(
            secret in body.decode().replace("\r\n ", "") for secret in (scene.room.code, "example.org")
        )
        [only] = vobject.readOne(body.decode()).vevent_list
        return {name: line.value for name, [line] in only.contents.items()}

    with refused("not_found"):
        await scene.host.request("GET", path)
    with refused("conflict", "has passed"):
        await scene.do("schedule.set", media=scene.a, at=in_hours(-1))
    title = "C:\\New\\n; a, b END:VEVENT " + "千と千尋の神隠し🎬" * 8
    await scene.do("playlist.rename", media=scene.a, title=title)
    await scene.do("schedule.set", media=scene.a, at=(at := in_hours(1)))
    first = await event()
    assert first["summary"] == f"Film night: {title}"
    assert first["dtstart"] == datetime.fromtimestamp(at / 1000, UTC)
    assert first["url"] == f"{cluster.a.url}/r/{scene.room.id}"

    await scene.do("playlist.rename", media=scene.b, title="[local-file]")
    await scene.do("schedule.set", media=scene.b, at=in_hours(2))
    moved = await event()
    assert moved["summary"] == "Film night"
    await scene.do("schedule.cancel")
    cancelled = await event()
    assert [(each["uid"], each["sequence"], each["status"]) for each in (first, moved, cancelled)] == [
        (first["uid"], "0", "CONFIRMED"),
        (first["uid"], "1", "CONFIRMED"),
        (first["uid"], "2", "CANCELLED"),
    ]
    await make_due(cluster, scene, late=HOUR)
    await scene.do("schedule.set", media=scene.b, at=in_hours(7 * 24))
    assert (await event())["uid"] != first["uid"]
