"""One room's evening: people read, talk and seek, while the host takes and restores their rights."""

import asyncio
import itertools

from tests.faults.history import Outcome
from tests.faults.rights import PERMISSIONS
from tests.faults.traffic.watching import take_transcript, watch

RESOURCES = ("playback", "settings", "me", "members")
_GUESTS = 3
_EAGER_READERS = 4
_VIEWER = {"playlist.read", "members.read", "chat.read", "chat.send"}
_LISTS = {"viewer": _VIEWER, "member": _VIEWER | {"playback.control", "playlist.add", "voice.talk"}}
# Mostly brief, but some outlast a frozen node.
_REVOKED_FOR = (0.2, 0.3, 0.5, 1.0, 4.0)


class Show:
    def __init__(self, client, stopping, read_pause):
        self._client, self._random = client, client.random
        self._stopping = stopping
        self._read_pause = read_pause
        self._marks = itertools.count(1)
        # Short enough that the whole chat can still be replayed.
        self._writes_left = self._random.randint(120, 400)
        self._people = []
        self._watchers = {}
        self.room = self.host = None

    def is_on(self):
        return self._writes_left > 0 and not self._stopping.is_set()

    async def play(self):
        """Returns when every command has its answer. The sockets stay open until `close`."""
        self.host = await self._client.new_guest()
        self.room = await self._client.new_room(self.host)
        await self._order("playlist.add", {"url": "https://example.org/film.mp4"})
        self._seat(self.host)
        async with asyncio.TaskGroup() as group:
            for node in range(len(self._client.nodes)):
                for _ in range(1 if self._read_pause else _EAGER_READERS):
                    group.create_task(self._keep_reading(node))
            for _ in range(_GUESTS):
                group.create_task(self._keep_a_guest())
                group.create_task(self._keep_acting())
            group.create_task(self._keep_renaming())

    async def delete(self):
        await take_transcript(self._client, self.room, self.host)
        await self._order("room.delete")
        for person in self._people:
            await self._client.read(self.room, person, "playback", self._client.any_node())

    async def read_everywhere(self):
        """Whether every node answered a read of everything."""
        reads = [
            await self._client.read(self.room, self.host, resource, node)
            for node in range(len(self._client.nodes))
            for resource in RESOURCES
        ]
        return all(read.outcome is Outcome.SUCCEEDED for read in reads)

    async def close(self):
        await asyncio.gather(*map(self._unseat, list(self._people)))

    def _seat(self, person):
        self._people.append(person)
        self._watchers[person] = asyncio.create_task(watch(self._client, self.room, person, self.is_on))

    async def _unseat(self, person):
        self._people.remove(person)
        watcher = self._watchers.pop(person)
        watcher.cancel()
        await asyncio.wait([watcher])
        if not watcher.cancelled():
            watcher.result()

    async def _order(self, kind, fields=None, **notes):
        self._writes_left -= 1
        operation = await self._client.command(self.room, self.host, kind, fields, **notes)
        if kind == "playlist.add":
            self._media = operation.result["media"]

    async def _order_about(self, guest, kind, withheld=None, **fields):
        await self._order(kind, {"user": guest.id, **fields}, subject=guest.id, withheld=withheld)

    async def _keep_reading(self, node):
        """Each reader keeps to one node, so that a frozen one does not keep the rest from being asked."""
        while self.is_on():
            resource = "chat" if self._random.random() < 0.005 else self._random.choice(RESOURCES)
            person = self._random.choice([self.host, *self._people])
            read = await self._client.read(self.room, person, resource, node)
            if read.outcome is Outcome.UNKNOWN or read.code == "unavailable":
                await self._client.pause(0.05)
            elif self._read_pause:
                await self._client.pause(self._read_pause)

    async def _keep_acting(self):
        while self.is_on():
            person = self._random.choice(self._people)
            if person.repeatable and self._random.random() < 0.1:
                await self._random.choice(person.repeatable)()
            else:
                await self._write(person)
            await self._client.pause(0.2)

    async def _write(self, person):
        self._writes_left -= 1
        mark = next(self._marks)
        if self._random.random() < 0.5:
            kind, fields = "chat.send", {"text": str(mark)}
        else:
            kind, fields = "playback.seek", {"media": self._media, "position": mark}
        await self._client.command(self.room, person, kind, fields, may_fail=True, value=mark)
        if kind == "playback.seek" and self._random.random() < 0.3:
            await self._client.read(self.room, person, "playback", self._client.any_node())

    async def _keep_renaming(self):
        """Now and then the new name comes with shorter lists for every role, which the next one restores."""
        withheld = ()
        while self.is_on():
            mark, earlier = next(self._marks), withheld
            withheld = self._some_permissions() if not earlier and self._random.random() < 0.15 else ()
            settings = {"name": str(mark)}
            if withheld or earlier:
                settings["role_permissions"] = {r: sorted(own - {*withheld}) for r, own in _LISTS.items()}
            noted = withheld if withheld or earlier else None
            await self._order("settings.update", {"settings": settings}, value=mark, withheld=noted)
            await self._client.pause(0.4)

    def _some_permissions(self):
        return tuple(self._random.sample(sorted(PERMISSIONS), self._random.randint(1, 3)))

    async def _keep_a_guest(self):
        """One command at a time changes a guest's standing, so the model can tell what it is."""
        while self.is_on():
            guest = await self._client.new_guest()
            self._seat(guest)
            await self._admit(guest)
            while self.is_on():
                await self._client.pause(0.8)
                restore = await self._revoke(guest)
                # At once, before the news can have spread: something to leak, and an order to refuse.
                await asyncio.gather(self._write(self.host), self._write(guest))
                await asyncio.sleep(self._random.choice(_REVOKED_FOR))
                if not self.is_on():
                    return
                if restore is None:
                    await self._unseat(guest)
                    break
                await restore()

    async def _admit(self, guest):
        joined = await self._client.command(self.room, guest, "join", {"invite": self.room.invite})
        if joined.result["status"] == "waiting":
            await self._client.pause(0.1)
            await self._order_about(guest, "member.approve")

    async def _revoke(self, guest):
        """Returns what undoes it, or None if nothing can."""
        ways = {"kick": 3, "permissions": 3, "role": 1, "leave": 1, "ban": 1, "sign_out": 2}
        match self._random.choices(list(ways), list(ways.values()))[0]:
            case "permissions":
                withheld = self._some_permissions()
                await self._order_about(guest, "member.permissions", withheld, grant=[], revoke=withheld)
                return lambda: self._order_about(guest, "member.permissions", (), grant=[], revoke=[])
            case "role":
                await self._order_about(guest, "member.role", ("playback.control",), role="viewer")
                return lambda: self._order_about(guest, "member.role", (), role="member")
            case "kick":
                await self._order_about(guest, "member.kick")
            case "leave":
                await self._client.command(self.room, guest, "member.leave")
            case "ban":
                return await self._order_about(guest, "member.ban")
            case "sign_out":
                await self._client.command(self.room, guest, "sign_out", may_fail=True)
                return None
        return lambda: self._admit(guest)
