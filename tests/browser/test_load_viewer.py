"""The benchmarks' figures hold only while their viewer asks for what the page asks for."""

import json
from types import SimpleNamespace

from tests.browser.viewer import until
from tests.load.frames import Batch
from tests.load.viewer import Viewer


def shapes(frames):
    """Each kind of frame, with its resource and the names of its fields."""
    return {(frame["type"], frame.get("resource"), *sorted(frame)) for frame in frames}


def sent_by_the_load_viewer(**states):
    sent = []
    socket = SimpleNamespace(send=lambda payload: sent.append(json.loads(payload)))
    timer = SimpleNamespace(cancel=lambda: None)
    viewer = Viewer(SimpleNamespace(connect=lambda *_: socket, later=lambda *_: timer), "room", settled=True)
    viewer.connect()
    viewer.opened()
    for resource, data in states.items():
        viewer.received(Batch([json.dumps({"type": "state", "resource": resource, "data": data}).encode()]))
    return sent


async def test_the_load_viewer_sends_the_frames_that_a_members_page_sends(cluster, visit, media):
    host, guest = await visit(cluster.a), await visit(cluster.a)
    await host.create_room(media.url("clip.mp4"))
    await guest.enter(host)
    await guest.until_reported()
    states = {resource: await guest.read(resource) for resource in ("playback", "members")}
    expected = shapes(sent_by_the_load_viewer(**states))

    async def sent():
        return shapes(guest.sent)

    assert await until(sent, lambda so_far: len(so_far) >= len(expected)) == expected
