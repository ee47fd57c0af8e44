import json

from tests.chat.helpers import replayed


async def test_notes_say_who_did_what_and_where_but_name_no_item(cluster, api):
    host, room = await api.host(cluster.a)
    for title in ("First", "Surprise"):
        added = await host.command(room, "playlist.add", url=f"https://example.org/{title}.mp4", title=title)
    media = added["media"]
    await host.command(room, "playback.select", media=media)
    await host.command(room, "playback.seek", media=media, position=1349)
    await host.command(room, "playback.play", media=media)
    await host.command(room, "playback.pause", media=media)

    socket = await replayed(host.on(cluster.b), room)
    notes = [frame["data"] for frame in socket.of("event")]
    assert [(note["user"]["name"], note["action"]) for note in notes] == [
        ("Host", action) for action in ("select", "seek", "play", "pause")
    ]
    assert [note["position"] for note in notes[:3]] == [0, 1349, 1349]
    assert notes[3]["position"] >= 1349
    assert "Surprise" not in json.dumps(socket.frames)
    assert (await host.data(room, "chat"))["items"] == []
