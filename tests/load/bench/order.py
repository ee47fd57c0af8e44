"""What talking and keeping order cost in a large room, beside a small one, with all that is pushed."""

import asyncio
import time
from functools import partial

from tests.load.bench.crowd import attempt, command

_TRAIL = 4
"""Seconds in which even a large room's lists are pushed."""


async def _host(name, showing, **fields):
    await command(showing.crowd[0], name, **fields)


async def _reply(showing):
    first = await showing.host.command(showing.room, "chat.send", text="Hello")
    fields = {"reply_to": first["id"], "mentions": [showing.crowd[0].user]}
    await command(showing.crowd[1], "chat.send", text="Hello to you", **fields)


async def _typing(showing):
    await attempt(showing.crowd[1], "chat.typing")


async def _rename(showing):
    body = {"name": (await showing.host.data(showing.room, "me"))["name"]}
    headers = {"Authorization": f"Bearer {showing.crowd[2].token}"}
    await showing.host.request("PATCH", "/api/users/me", body, headers=headers)


async def _timeout(showing):
    await _host("member.timeout", showing, user=showing.crowd[3].user, seconds=1)


async def _ban(showing):
    await command(banned := showing.crowd.pop(), "chat.send", text="Buy this")
    await _host("member.ban", showing, user=banned.user, purge=True, guard=False)


async def _call(showing):
    for viewer in showing.crowd[4:12]:
        await command(viewer, "voice.join")


async def _schedule(showing):
    await _host("schedule.set", showing, media=showing.media, at=round(time.time() + 1.5) * 1000)


STEPS = {
    "A message, and a reply with a mention": _reply,
    "Typing": _typing,
    "Taking the owner's name": _rename,
    "A timeout, and its end": _timeout,
    "A message, and a ban that deletes it": _ban,
    "Slow mode": partial(_host, "chat.slow_mode", seconds=1),
    "A pinned notice": partial(_host, "chat.pin", text="Be kind"),
    "Blocked words and links": partial(_host, "chat.filter", words=["spoiler"], links=True),
    "A wait for newcomers": partial(_host, "newcomers.configure", wait=60),
    "Eight join a call": _call,
    "A scheduled start, until all play": _schedule,
}


async def measure(report, large, small):
    """Each row includes what the room costs at rest in those seconds, which the last one shows."""
    rows, sizes = {}, (len(large.crowd), len(small.crowd))
    await asyncio.sleep(_TRAIL)
    for name, step in (STEPS | {"Nothing": lambda _: asyncio.sleep(0)}).items():
        before = [each.site.cpu() for each in (large, small)]
        await asyncio.gather(step(large), step(small), asyncio.sleep(_TRAIL))
        await large.crowd.until(lambda viewer: viewer.is_playing)
        spent = [(each.site.cpu() - cpu) * 1000 for each, cpu in zip((large, small), before, strict=True)]
        rows[name] = [*spent, spent[0] / spent[1]]
    report.table(f"CPU in {_TRAIL} s", ["", *(f"Among {n:,}, ms" for n in sizes), "Growth"], rows)
    worst, linear = max(rows, key=lambda name: rows[name][2]), sizes[0] / sizes[1]
    figure = f"{rows[worst][2]:.0f}× at most: {worst.lower()}"
    title = f"Talking and keeping order, among {sizes[0]:,} against {sizes[1]}"
    report.add(title, figure, f"{linear:.0f}×", rows[worst][2] <= linear)
