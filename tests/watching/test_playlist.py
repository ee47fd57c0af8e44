"""The playlist's commands, and importing and exporting it."""

from realtime.features.watching.playlist import MAX_FILE_BYTES
from realtime.features.watching.playlist_rules import MAX_ITEMS, MAX_TITLE_LENGTH, MAX_URL_LENGTH
from realtime.features.watching.store import PLAYLIST_VIEW
from tests.support.api import refused
from tests.support.nodes import sql
from tests.watching.scene import Scene

URL = "https://example.org/d.mp4"


async def upload(scene, text, query="", person=None):
    path = f"/api/rooms/{scene.room.id}/playlist/m3u{query}"
    return await (person or scene.host).request("POST", path, data=text.encode())


async def download(scene, person=None):
    return await (person or scene.host).request("GET", f"/api/rooms/{scene.room.id}/playlist/m3u")


async def test_the_first_item_becomes_current_and_titles_come_from_links(scene):
    await scene.pushed(media=scene.a, playing=False, position=0)
    titles = {
        "http://192.168.1.2:8096/My%20Film.mkv?x=1": "My Film.mkv",
        "https://example.org": "example.org",
        "https://example.org/%00%0A": "example.org",
        "local:123:0123abcd": "[local-file]",
    }
    for url in titles:
        assert (await scene.do("playlist.add", url=url)).keys() == {"media"}
    items = (await scene.host.data(scene.room, "playlist"))["items"][3:]
    assert {item["url"]: item["title"] for item in items} == titles


async def test_senseless_items_are_refused_and_spoil_their_whole_batch(scene):
    urls = [
        "",
        "d.mp4",
        "javascript:alert(1)",
        "file:///d",
        "https://",
        f" {URL}",
        f"{URL}\n#",
        "http://a:x/",
    ]
    senseless = [{"url": url} for url in urls] + [{"url": URL, "title": t} for t in ("", " ", "a\nb", "a\0")]
    for item in senseless:
        with refused("invalid"):
            await scene.socket.call("playlist.add", **item)
        with refused("invalid"):
            await scene.socket.call("playlist.add_many", items=[{"url": URL}, item])
    with refused("invalid"):
        await scene.do("playlist.add_many", items=[])
    for item in ({"url": URL + "x" * MAX_URL_LENGTH}, {"url": URL, "title": "x" * (MAX_TITLE_LENGTH + 1)}):
        with refused("too_large"):
            await scene.do("playlist.add", **item)
    assert await scene.order() == [scene.a, scene.b, scene.c]


async def test_a_link_with_credentials_is_added_with_a_warning(scene):
    added = await scene.do("playlist.add", url="https://ann:secret@example.org/d.mp4")
    assert "Everyone in the room" in added["warning"]
    assert (await scene.order())[-1] == added["media"]


async def test_moving(scene):
    await scene.do("playlist.move", media=scene.c, before=scene.a)
    await scene.do("playlist.move", media=scene.a, before=None)
    await scene.do("playlist.move", media=scene.b, before=scene.b)
    for fields in ({"media": "gone"}, {"media": scene.a, "before": "gone"}):
        with refused("not_found"):
            await scene.do("playlist.move", **fields)
    assert await scene.order() == [scene.c, scene.b, scene.a]


async def test_members_remove_only_their_own_items(scene):
    member = await scene.join()
    own = await member.command(scene.room, "playlist.add", url=URL)
    for name, fields in {"remove": {"media": scene.a}, "move": own, "shuffle": {}, "clear": {}}.items():
        with refused("forbidden"):
            await member.command(scene.room, f"playlist.{name}", **fields)
    await member.command(scene.room, "playlist.remove", **own)
    with refused("not_found"):
        await member.command(scene.room, "playlist.remove", **own)
    assert await scene.order() == [scene.a, scene.b, scene.c]


async def test_removing_the_current_item_hands_over_in_the_same_step(scene, cluster):
    await scene.do("playback.seek", media=scene.a, position=70)
    await scene.do("playback.play", media=scene.a)
    await scene.do("playlist.remove", media=scene.a)
    state = await scene.playback()
    assert (state["media"], state["position"], state["playing"]) == (scene.b, 0, True)
    assert all(frame["data"]["item"] for frame in scene.socket.of("state"))

    await sql(cluster.database_url, "DELETE FROM media WHERE id = $1", scene.b)
    await scene.pushed(media=scene.c, playing=True)
    await scene.do("playback.options", repeat="all")
    await scene.do("playlist.remove", media=scene.c)
    await scene.pushed(media=None, item=None, playing=False, position=0)
    assert await scene.order() == []


async def test_a_full_playlist_is_shuffled_refuses_more_and_is_cleared(scene):
    with refused("too_large", "KiB of links"):
        await upload(scene, f"{URL}?{'x' * 4000}\n" * 300)
    await upload(scene, f"{URL}\n" * (MAX_ITEMS - 3))
    with refused("too_large", "at most 1000 items"):
        await scene.do("playlist.add", url=URL)

    await scene.do("playback.select", media=scene.c)
    before = await scene.order()
    await scene.do("playlist.shuffle")
    after = await scene.order()
    assert (len(after), after[0], sorted(after)) == (MAX_ITEMS, scene.c, sorted(before))
    assert after[1:] != [media for media in before if media != scene.c]

    await scene.do("playlist.clear")
    await scene.pushed(media=None, playing=False)
    assert await scene.order() == []
    with refused("not_found"):
        await scene.do("playback.select", media=scene.a)


async def test_an_import_is_previewed_acts_once_and_comes_back_in_the_export(scene):
    text = f'#EXTINF:5,Amélie, "2"\n{URL}?token=1\nrtsp://camera/1\n'
    preview = await upload(scene, text, "?preview=true")
    assert preview["entries"] == [{"url": f"{URL}?token=1", "title": 'Amélie, "2"'}]
    assert ([line["line"] for line in preview["skipped"]], preview["media"]) == ([3], [])
    assert "password" in preview["warning"]
    first, again = await upload(scene, text, "?id=1"), await upload(scene, text, "?id=1")
    assert await scene.order() == [scene.a, scene.b, scene.c, *first["media"]]
    assert again == first

    exported = await download(scene)
    await scene.do("playlist.clear")
    await upload(scene, exported)
    assert await download(scene) == exported
    assert exported.endswith(f'#EXTINF:-1,Amélie, "2"\n{URL}?token=1\n')


async def test_import_and_export_need_their_permissions_and_a_bounded_file(scene):
    viewer = await scene.join(role="viewer")
    await scene.do("member.permissions", user=viewer.id, grant=[], revoke=["playlist.read"])
    with refused("forbidden"):
        await upload(scene, URL, person=viewer)
    with refused("forbidden"):
        await download(scene, viewer)
    with refused("too_large"):
        await upload(scene, "#" * (MAX_FILE_BYTES + 1))


async def test_commands_leave_the_new_playlist_in_the_caches(start_node, api, monkeypatch):
    node = await start_node()
    scene, load, loads = await Scene.open(api, node), PLAYLIST_VIEW.load, []

    async def recorded(connection, room):
        loads.append(room)
        return await load(connection, room)

    monkeypatch.setattr(PLAYLIST_VIEW, "load", recorded)
    changes = {"add": {"url": URL}, "move": {"media": scene.a}, "remove": {"media": scene.a}}
    for name, fields in {**changes, "shuffle": {}, "clear": {}}.items():
        await scene.do(f"playlist.{name}", **fields)
        cached = await node.coordinator.read(PLAYLIST_VIEW(scene.room.id))
        assert loads == [], name
        async with node.coordinator.database.connection() as connection:
            assert (cached.value, cached.versions) == await load(connection, scene.room.id)
