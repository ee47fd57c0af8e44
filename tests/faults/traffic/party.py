"""A room whose people read, observe and talk, while their rights are taken and restored."""

import asyncio
import itertools

from tests.faults.checker import convergence
from tests.faults.history import Outcome, now
from tests.faults.needs import MAX_AGES
from tests.faults.traffic.watching import take_transcript, watch

_TIME_TO_CATCH_UP = 180.0
"""Faults go on meanwhile, and all of a room's sockets must be current at one moment."""


class Interrupted(Exception):
    """A command did not go through, and the steps that were to follow it make no sense."""


class Party:
    states = ()
    """What its people read over HTTP, besides the chat."""

    def __init__(self, client, stopping):
        self.client, self.random = client, client.random
        self.marks = itertools.count(1)
        self.people = []
        """All who read and observe, whether or not they may."""
        self.room = self.host = None
        self._stopping = stopping
        # Few enough that the whole chat can still be replayed.
        self._commands_left = self.random.randint(120, 400)
        self._watchers = {}
        self._messages = []

    def is_on(self):
        return self._commands_left > 0 and not self._stopping.is_set()

    async def play(self):
        """Returns when every command has its answer. The sockets stay open until `close`."""
        self.host = await self.client.new_guest()
        await self.open_room()
        async with asyncio.TaskGroup() as group:
            for activity in self.activities():
                group.create_task(activity)

    async def open_room(self):
        """Set `room`, and add the host."""
        raise NotImplementedError

    def activities(self):
        """Coroutines that run for as long as the party is on."""
        raise NotImplementedError

    async def write(self, person):
        """Something that must not leak if they may write, and must be refused if they may not."""
        raise NotImplementedError

    def add(self, person, observing):
        self.people.append(person)
        watching = watch(self.client, self.room, person, ["chat", *observing], self.is_on)
        self._watchers[person] = asyncio.create_task(watching)

    async def remove(self, person):
        self.people.remove(person)
        watcher = self._watchers.pop(person)
        watcher.cancel()
        await asyncio.wait([watcher])
        if not watcher.cancelled():
            watcher.result()

    async def close(self):
        await asyncio.gather(*map(self.remove, list(self.people)))

    async def command(self, person, kind, fields=None, **notes):
        self._commands_left -= 1
        return await self.client.command(self.room, person, kind, fields, **notes)

    async def insist(self, person, kind, fields=None, **notes):
        """Repeat a command while its sender lacks the right, and return its result.

        Giving up sooner would let an attempt that is stalled somewhere take effect at any later time.
        """
        notes |= {"request": f"r{next(self.client.numbers)}", "may_fail": True}
        while (last := await self.command(person, kind, fields, **notes)).outcome is not Outcome.SUCCEEDED:
            if last.code not in ("forbidden", "unauthenticated") or not (
                person in self.people and self.is_on()
            ):
                raise Interrupted
            await self.client.pause(0.3)
        return last.result

    async def read(self, resource):
        """As the host, until a node answers."""
        while (read := await self._read_as_host(resource)).outcome is not Outcome.SUCCEEDED:
            if not self.is_on():
                raise Interrupted
            await self.client.pause(0.1)
        return read

    async def expect(self, resource, text, times=1, *, unless=lambda: False):
        """Note on a read what the commands so far have left there. The checker compares."""
        since = now()
        while (read := await self.read(resource)) and not unless():
            read.expected = (text, times, since)
            is_due = read.start >= since + MAX_AGES.get(resource, 0)
            if is_due or self.room.history.contents[read.content].count(text) == times:
                return
            await self.client.pause(0.25)

    async def say(self, person):
        """Or now and then take back an earlier message."""
        own = [message for message in self._messages[-10:] if person in (message[0], self.host)]
        if own and self.random.random() < 0.15:
            self._messages.remove(chosen := self.random.choice(own))
            await self.command(person, "chat.delete", {"message": chosen[2]}, may_fail=True, value=chosen[1])
            return
        mark = next(self.marks)
        sent = await self.command(person, "chat.send", {"text": str(mark)}, may_fail=True, value=mark)
        if sent.outcome is Outcome.SUCCEEDED:
            self._messages.append((person, mark, sent.result["id"]))

    async def keep_reading(self, node, pause):
        """Each reader keeps to one node, so that a frozen one does not keep the rest from being asked."""
        while self.is_on():
            person = self.random.choice([self.host, *self.people])
            if self.random.random() < (0.05 if pause else 0.005):
                read = await self.client.read_chat(self.room, person, node)
            else:
                read = await self.client.read(self.room, person, self.random.choice(self.states), node)
            if read.outcome is Outcome.UNKNOWN or read.code == "unavailable":
                await self.client.pause(0.05)
            elif pause:
                await self.client.pause(pause)

    async def keep_writing(self, pause):
        while self.is_on():
            person = self.random.choice(self.people)
            if person.repeatable and self.random.random() < 0.1:
                await self.random.choice(person.repeatable)()
            else:
                await self.write(person)
            await self.client.pause(pause)

    async def catch_up(self):
        """Wait, with nothing being written, for the sockets to have what reads give."""
        deadline = now() + _TIME_TO_CATCH_UP
        while not (await self.has_caught_up([self.client.any_node()]) or self._stopping.is_set()):
            if now() > deadline:
                return
            await asyncio.sleep(0.25)

    async def has_caught_up(self, nodes):
        began, history = now(), self.room.history
        reads = [await self._read_as_host(resource, node) for node in nodes for resource in self.states]
        # Or a message that no socket has yet would be missed now, and found by the transcript later.
        reads += [await self.client.read_chat(self.room, self.host, node) for node in nodes]
        history.settled_at = now()
        return all(read.outcome is Outcome.SUCCEEDED for read in reads) and convergence.is_met(history, began)

    async def delete(self):
        await take_transcript(self.client, self.room, self.host)
        await self.command(self.host, "room.delete")
        for person in self.people:
            await self.client.read(self.room, person, "playback", self.client.any_node())

    def _read_as_host(self, resource, node=None):
        return self.client.read(
            self.room, self.host, resource, self.client.any_node() if node is None else node
        )
