"""A copy of the database runs on the cluster's Redis, with a node of its own, and goes its own way.

Nothing that is done to the copy enters the history. So if the cluster believes any of it, the checker finds a
value that no command wrote, or a refusal of someone who had the right. The other way is checked here: nobody
else writes to the copy, so each of its values must stay as it was first read or last written.
"""

import asyncio
import itertools
from contextlib import AsyncExitStack, suppress

from tests.faults.checker import Promise
from tests.faults.faults.registry import fault
from tests.faults.history import Outcome, now
from tests.faults.traffic.http import Http

_ROOMS = 3
_FIRST_MARK = 1_000_000
"""Beyond any that the traffic writes."""
_READS = {
    "playback": lambda data: round(data["position"]),
    "settings": lambda data: data["name"],
    "chat": lambda data: [item.get("text") for item in data["items"] if item["kind"] == "message"][-1:],
}
_PAUSE = 0.1


class _Host:
    """A room's host, with the same token as in the original."""

    def __init__(self, http, room_id, history):
        self._http, self._history = http, history
        self._path, self._token = f"/api/rooms/{room_id}", history.rooms[room_id].owner_token
        self._expected = {}
        self._marks = itertools.count(_FIRST_MARK)
        self.writes = 0

    async def diverge(self, seconds):
        """Reads come first, since a write that meets one of the original's fences ends the epoch."""
        end = now() + seconds
        playback = await self._check()
        await asyncio.sleep(seconds / 4)
        await self._check()
        members = await self._read("members")
        for member in members["items"] if members else ():
            await self._command("member.kick", user=member["id"])
        while playback and (now() < end or not self.writes):
            mark = next(self._marks)
            for resource, value, kind, fields in (
                ("playback", mark, "playback.seek", {"media": playback["media"], "position": mark}),
                ("settings", str(mark), "settings.update", {"settings": {"name": str(mark)}}),
                ("chat", [str(mark)], "chat.send", {"text": str(mark)}),
            ):
                if not await self._command(kind, **fields):
                    return
                self._expected[resource] = value
                self.writes += 1
            await asyncio.sleep(_PAUSE)
            await self._check()
        await self._ask("DELETE", "/api/sessions/current")

    async def _check(self):
        """Returns the playback."""
        found = {resource: await self._read(resource) for resource in _READS}
        for resource, data in found.items():
            value = data and _READS[resource](data)
            if data and value != (expected := self._expected.setdefault(resource, value)):
                text = f"A copy of the database gave {value} for {self._path}/{resource}, not {expected}."
                self._history.findings.append((Promise.FRESH, text))
        return found["playback"]

    async def _read(self, resource):
        reply = await self._ask("GET", f"{self._path}/{resource}")
        return reply and reply["data"]

    async def _command(self, kind, **fields):
        body = {"type": kind, "id": f"copy{next(self._marks)}", **fields}
        return await self._ask("POST", f"{self._path}/commands", body) is not None

    async def _ask(self, method, path, body=None):
        """None if it is refused, as it is in a room that was deleted before the copy was made."""
        while True:
            with suppress(OSError):
                _, reply = await self._http.request(method, path, self._token, body)
                if reply.get("type") != "error":
                    return reply
                if not reply["retryable"]:
                    return None
            await asyncio.sleep(_PAUSE)


def _is_marked_seek(operation):
    is_seek = operation.kind == "playback.seek" and operation.value is not None
    return is_seek and operation.outcome is Outcome.SUCCEEDED


def _rooms_in_use(history, copied_at):
    """Those where marks are written, and so nothing changes by itself. The latest to get one come first."""
    latest = {}
    for name, room in history.rooms.items():
        if room.operations and room.operations[-1].start > copied_at:
            ends = [seek.end for seek in filter(_is_marked_seek, room.operations)]
            if ends and min(ends) < copied_at:
                latest[name] = max(ends)
    return sorted(latest, key=latest.get, reverse=True)[:_ROOMS]


@fault("postgres", 1.0, 2.0)
async def database_copied(target):
    cluster, copied_at = target.cluster, now()
    async with AsyncExitStack() as stack:
        copy = await asyncio.to_thread(cluster.postgres.start_copy)
        stack.push_async_callback(asyncio.to_thread, copy.__exit__)
        node = await stack.enter_async_context(cluster.stray_node(copy))
        http = Http(node.port)
        stack.callback(http.close)
        hosts = [_Host(http, room, target.history) for room in _rooms_in_use(target.history, copied_at)]
        with suppress(TimeoutError):
            async with asyncio.timeout(target.seconds + 20), asyncio.TaskGroup() as group:
                for host in hosts:
                    group.create_task(host.diverge(target.seconds))
    return any(host.writes for host in hosts)
