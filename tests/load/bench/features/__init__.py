"""Times all that the catalog declares, by socket and by HTTP, in a usual room and in one ten times as big."""

import asyncio
import contextlib
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from realtime.engine.resources import Signals
from tests.load.bench.features import chat, club, order, sso, voice  # noqa: F401  They register their uses.
from tests.load.bench.features.scene import Scene, make_library
from tests.load.bench.features.uses import UNTIMED, USES, plainly
from tests.load.bench.options import options
from tests.load.bench.report import Report
from tests.load.bench.site import cpu_of, open_site, with_children
from tests.rooms.samples import sample
from tests.sso.realms import Realm, provider_process
from tests.support.api import Api, ApiError
from tests.support.catalog import ENDPOINTS, REQUESTS, RESOURCES

TIMES, SHOWN = 10, 12
_TRAIL = 0.03
"""Seconds for the pushes that follow an answer. They count in the CPU time."""


class Timing(NamedTuple):
    """Milliseconds."""

    usual: float
    large: float
    usual_cpu: float
    large_cpu: float

    @property
    def growth(self):
        return self.large / self.usual


def _fields(kind, scene, use):
    """A sample of the required fields, and those that the use names."""
    named = {field.name for field in msgspec.structs.fields(kind)} & use.values.keys()
    return sample(kind, scene.ids | use.values) | {name: use.values[name] for name in named}


async def _by_socket(request, scene, use):
    room = replace(scene.room, id=use.values.get("room", scene.room.id))
    socket = await (use.by or scene.host).connect(room)
    return partial(socket.call, request.name, **_fields(request.fields, scene, use))


async def _by_http(request, scene, use):
    room = replace(scene.room, id=use.values.get("room", scene.room.id))
    return partial((use.by or scene.host).command, room, request.name, **_fields(request.fields, scene, use))


async def _observing(name, scene, use):
    return partial((await scene.host.connect(scene.room)).observe, name)


async def _reading(name, scene, use):
    return partial(scene.host.read, scene.room, name)


async def _calling(endpoint, scene, use):
    client, sent = use.by or scene.host, {"allow_redirects": False}
    if endpoint.query:
        sent["params"] = {name: str(value) for name, value in _fields(endpoint.query, scene, use).items()}
    if endpoint.body is bytes or endpoint.chunked:
        sent["data"] = use.file
    elif endpoint.body:
        sent["json"] = _fields(endpoint.body, scene, use)
    url = client.base + endpoint.path.format_map(scene.ids | use.values)

    async def call():
        async with client.api.http.request(endpoint.method, url, headers=client.headers, **sent) as reply:
            body = await reply.read()
        if reply.status >= 400:
            raise ApiError(msgspec.json.decode(body))
        return msgspec.json.decode(body) if reply.content_type == "application/json" else body

    return call


def _cases():
    """A title, how it is used, and what makes the call that is timed."""
    for name, request in REQUESTS.items():
        yield f"`{name}` by socket", USES.get(name, plainly), partial(_by_socket, request)
        yield f"`{name}` by HTTP", USES.get(name, plainly), partial(_by_http, request)
    for name, how, using in chat.VARIANTS:
        yield f"`{name}` {how}", using, partial(_by_socket, REQUESTS[name])
    for name, resource in RESOURCES.items():
        yield f"Observing `{name}`", plainly, partial(_observing, name)
        if not isinstance(resource, Signals):
            yield f"Reading `{name}`", plainly, partial(_reading, name)
    for endpoint in ENDPOINTS:
        if (name := f"{endpoint.method} {endpoint.path}") not in UNTIMED:
            yield f"`{name}`", USES.get(name, plainly), partial(_calling, endpoint)


async def _settle(scenes):
    await asyncio.sleep(_TRAIL)
    for scene in scenes:
        await scene.crowd.until(lambda viewer: viewer.is_in)


async def _once(scenes, processes, using, prepare):
    uses = [using(scene) for scene in scenes]
    calls = [await prepare(scene, await anext(use)) for scene, use in zip(scenes, uses, strict=True)]
    await _settle(scenes)
    before, waits, results = list(map(cpu_of, processes)), [], []
    for call in calls:
        began = time.perf_counter()
        results.append(await call())
        waits.append((time.perf_counter() - began) * 1000)
    await _settle(scenes)
    cpu = [(cpu_of(own) - then) * 1000 for own, then in zip(processes, before, strict=True)]
    for scene, use, result in zip(scenes, uses, results, strict=True):
        while scene.site.api.sockets:
            await scene.site.api.sockets.pop().close()
        with contextlib.suppress(StopAsyncIteration):
            await use.asend(result)
    return Timing(*waits, *cpu)


async def measure(report: Report):
    """Noise only adds, so each figure is the least of several. Rate limits are off, for the repeats."""
    timings, untimed = {}, {f"`{name}`": [why] for name, why in UNTIMED.items()}
    async with contextlib.AsyncExitStack() as stack:
        make_library(folder := Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.push_async_callback((api := Api()).close)
        await (realm := Realm(api, stack.enter_context(provider_process()))).register()
        given = ["--media", str(folder), *sso.serve_options(realm)]
        scenes = [
            await Scene.open(await stack.enter_async_context(open_site(options=given)), times, realm)
            for times in (1, min(TIMES, options.scaled(TIMES)))
        ]
        for title, using, prepare in _cases():
            if options.only and not any(part in title for part in options.only):
                continue
            processes = [with_children(*scene.site.pids) for scene in scenes]
            try:
                rounds = [await _once(scenes, processes, using, prepare) for _ in range(options.repeats(3))]
                timings[title] = Timing(*map(min, zip(*rounds, strict=True)))
            except ApiError as refusal:
                untimed[title] = [f"refused with {refusal.reason}"]
    columns = [
        "",
        "Usual, ms",
        f"At {scenes[1].times}×, ms",
        "CPU, usual",
        f"CPU at {scenes[1].times}×",
        "Growth",
    ]
    for heading, key in (
        ("The slowest features", lambda title: timings[title].large),
        ("The features that grow most", lambda title: timings[title].growth),
        ("The features whose CPU time grows most", lambda t: timings[t].large_cpu - timings[t].usual_cpu),
    ):
        worst = sorted(timings, key=key, reverse=True)[:SHOWN]
        report.table(heading, columns, {title: [*timings[title], timings[title].growth] for title in worst})
    report.table("Features that were not timed", ["", "Why"], untimed)
    most = max(timings, key=lambda title: timings[title].growth)
    figure = f"{timings[most].growth:.1f}× at most, for {most}"
    met = timings[most].growth <= scenes[1].times and len(untimed) == len(UNTIMED)
    report.add(
        f"{len(timings)} features, at {scenes[1].times}× the usual size", figure, "Linear at worst", met
    )
