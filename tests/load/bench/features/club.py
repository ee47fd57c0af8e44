"""Uses of polls, scheduled starts and attendance."""

import time

from tests.load.bench.crowd import command
from tests.load.bench.features.uses import ROOM, Use, use_of
from tests.load.bench.wire import in_parallel

QUESTION = {"question": "What shall we watch next?", "answers": ["Alien", "Brazil", "Casablanca"]}


@use_of("poll.create")
async def asking(scene):
    await scene.do("poll.remove", **(yield Use(QUESTION)))


@use_of("poll.vote", "poll.close", "poll.remove", f"GET {ROOM}/poll/own")
async def of_a_poll_in_which_all_have_voted(scene):
    poll = await scene.do("poll.create", **QUESTION)
    await in_parallel(lambda viewer: command(viewer, "poll.vote", answer=0, **poll), scene.crowd, 50)
    yield Use(poll | {"answer": 1})
    if (await scene.host.data(scene.room, "poll"))["poll"]:
        await scene.do("poll.remove", **poll)


@use_of("schedule.set", "schedule.cancel", f"GET {ROOM}/schedule/ics")
async def of_a_start(scene):
    at = round(time.time() + 3600) * 1000
    await scene.do("schedule.set", media=scene.ids["media"], at=at)
    yield Use({"at": at + 60_000})
    await scene.do("schedule.cancel")


@use_of("attendance.keep")
async def keeping_attendance(scene):
    yield Use({"keep": True})
    await scene.do("attendance.keep", keep=False)
    await scene.do("attendance.erase")


@use_of("attendance.erase", f"GET {ROOM}/attendance", f"GET {ROOM}/attendance/csv")
async def of_everyones_attendance(scene):
    await scene.do("attendance.keep", keep=True)
    yield Use()
    await scene.do("attendance.keep", keep=False)
    await scene.do("attendance.erase")
