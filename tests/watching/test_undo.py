"""Removals that can be undone, and what is left once they cannot."""

import pytest

from realtime.features.rooms.lifecycle import erase_deleted_rooms
from realtime.features.uploads.upkeep import tend_folder
from realtime.features.watching import removal
from realtime.files import MIB
from tests.subtitles.samples import srt
from tests.subtitles.test_erasure import MARK, tables_with_the_mark
from tests.subtitles.test_tracks import upload
from tests.support.api import refused
from tests.support.nodes import sql
from tests.uploads.sending import Sender, parts_in, services_of
from tests.watching.scene import Scene


async def remove(scene, media):
    return await scene.do("playlist.remove", media=media, undoable=True)


async def expire(database_url):
    await sql(database_url, "UPDATE removals SET expires = expires - $1", removal.UNDO_SECONDS * 1000)


@pytest.mark.parametrize("how", ["playlist.remove", "playlist.clear"])
async def test_everything_comes_back(scene, how):
    await scene.do("playlist.rename", media=scene.b, title="Renamed")
    await upload(scene.host, scene.room, scene.b, srt("Hello").encode(), label="English")
    await scene.do("playback.seek", media=scene.a, position=300)
    await scene.do("playback.select", media=scene.b)
    await scene.do("playback.seek", media=scene.b, position=70)
    playlist = await scene.host.data(scene.room, "playlist")
    track = "/" + playlist["items"][1]["subtitles"][0]["url"] + "/text"

    removed = await scene.do(how, undoable=True, **({"media": scene.b} if how == "playlist.remove" else {}))
    assert scene.b not in await scene.order()
    assert (await scene.playback())["media"] == (scene.c if how == "playlist.remove" else None)
    with refused("not_found"):
        await scene.host.request("GET", track)
    with refused("not_found"):
        await scene.do("playback.select", media=scene.b)

    await scene.do("playlist.restore", **removed)
    assert await scene.host.data(scene.room, "playlist") == playlist
    assert "Hello" in (await scene.host.request("GET", track))["vtt"]
    assert (await scene.host.data(scene.room, "places"))["items"][scene.a]["position"] == 300
    state = await scene.playback()
    assert (state["item"], state["position"], state["playing"]) == (playlist["items"][1], 70, False)
    with refused("not_found", "no longer be undone"):
        await scene.do("playlist.restore", **removed)


async def test_what_happened_since_is_kept(scene):
    await scene.do("playback.play", media=scene.a)
    await scene.do("playlist.restore", **await remove(scene, scene.a))
    state = await scene.playback()
    assert (state["media"], state["playing"]) == (scene.a, True)

    first, last = await remove(scene, scene.a), await remove(scene, scene.c)
    added = (await scene.do("playlist.add", url="https://example.org/d.mp4"))["media"]
    await scene.do("playback.seek", media=scene.b, position=9)
    for removed in (first, last):
        await scene.do("playlist.restore", **removed)
    assert await scene.order() == [scene.a, scene.b, scene.c, added]
    assert (await scene.playback())["media"] == scene.b


@pytest.mark.parametrize(("before", "since"), [("play", "pause"), ("pause", "play")])
async def test_undoing_does_not_overrule_a_hosts_pause_or_play(scene, before, since):
    guest = await scene.join()
    await scene.do("member.permissions", user=guest.id, revoke=["playback.control"])
    own = (await guest.command(scene.room, "playlist.add", url="https://example.org/d.mp4"))["media"]
    await scene.do("playlist.move", media=own, before=scene.a)
    await scene.do("playback.select", media=own)
    await scene.do(f"playback.{before}", media=own)
    removed = await guest.command(scene.room, "playlist.remove", media=own, undoable=True)
    await scene.do(f"playback.{since}", media=scene.a)
    await guest.command(scene.room, "playlist.restore", **removed)
    state = await scene.playback()
    assert (state["media"], state["playing"]) == (own, since == "play")


async def test_deleting_the_room_erases_what_could_have_been_restored(start_node, api, database_url):
    node = await start_node()
    scene = await Scene.open(api, node)
    media = (await scene.do("playlist.add", url=f"https://ann:{MARK}@example.org/a.mp4", title=MARK))["media"]
    await upload(scene.host, scene.room, media, srt(MARK).encode(), label=MARK)
    await remove(scene, media)
    await scene.do("room.delete")
    await erase_deleted_rooms(services_of(node))
    assert await tables_with_the_mark(database_url) == set()


async def test_only_the_remover_may_undo_and_only_with_the_right_to_remove(scene):
    moderator = await scene.join(role="moderator")
    removed = await moderator.command(scene.room, "playlist.remove", media=scene.b, undoable=True)
    with refused("not_found"):
        await scene.do("playlist.restore", **removed)
    await scene.do("member.role", user=moderator.id, role="member")
    with refused("forbidden"):
        await moderator.command(scene.room, "playlist.restore", **removed)
    await scene.do("member.role", user=moderator.id, role="moderator")
    await moderator.command(scene.room, "playlist.restore", **removed)
    trail = await scene.host.request("GET", f"/api/rooms/{scene.room.id}/audit")
    assert trail["items"][0]["action"] == "playlist.restore"


async def test_a_list_that_has_filled_up_refuses_and_loses_nothing(start_node, api, monkeypatch):
    monkeypatch.setattr("realtime.features.watching.playlist_rules.MAX_ITEMS", 3)
    scene = await Scene.open(api, await start_node())
    removed = await remove(scene, scene.b)
    added = await scene.do("playlist.add", url="https://example.org/d.mp4")
    with refused("too_large"):
        await scene.do("playlist.restore", **removed)
    assert await scene.do("playlist.remove", **added) == {}
    await scene.do("playlist.restore", **removed)
    assert await scene.order() == [scene.a, scene.b, scene.c]


async def test_once_the_time_is_up_the_link_and_subtitles_are_erased(start_node, api, database_url):
    node = await start_node()
    scene = await Scene.open(api, node)
    media = (await scene.do("playlist.add", url=f"https://ann:{MARK}@example.org/a.mp4", title=MARK))["media"]
    await upload(scene.host, scene.room, media, srt(MARK).encode(), label=MARK)
    await scene.do("playback.select", media=media)
    await scene.do("playback.seek", media=media, position=300)
    removed = await remove(scene, media)
    await removal.erase_expired(services_of(node))
    assert await tables_with_the_mark(database_url) == {"media", "subtitles"}

    await expire(database_url)
    with refused("not_found"):
        await scene.do("playlist.restore", **removed)
    await removal.erase_expired(services_of(node))
    assert await tables_with_the_mark(database_url) == set()
    assert await sql(database_url, "SELECT FROM places UNION ALL SELECT FROM removals") == []


async def test_an_upload_keeps_its_film_for_as_long(api, start_node, tmp_path, database_url):
    folder = tmp_path / "uploads"
    node = await start_node(uploaders="anyone", upload_dir=folder)
    scene = await Scene.open(api, node)
    sender = await Sender.start(scene.host, scene.room, bytes(11 * MIB))
    await sender.send(3)
    removed = await remove(scene, sender.media)
    assert await scene.host.data(scene.room, "uploads") == {"unfinished": []}
    await tend_folder(services_of(node))
    await scene.do("playlist.restore", **removed)
    assert parts_in(folder, sender.media)
    await sender.send(4)

    await remove(scene, sender.media)
    await expire(database_url)
    await removal.erase_expired(services_of(node))
    await tend_folder(services_of(node))
    assert list(folder.glob(f"*/{sender.media}")) == []
