"""What one room's history proves, whichever way its races and unknown outcomes went.

The traffic makes this tractable. Each write carries a mark that no other has. Where a position, the room's
name or a message is nothing but a mark, a version names one write, and the server's own numbers give their
order. Any other content is dated by the marks and ids in it, and by the reads that came before its version.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from tests.faults.history import NEVER, Operation, Outcome, Push
from tests.faults.needs import MAX_AGES
from tests.faults.rights import Rights

WRITES = {"playback.seek": "playback", "settings.update": "settings", "chat.send": "chat"}
FIRST_MARK = 0
"""What a room holds before any write."""
_NAMES = re.compile(r'"(m[0-9]+|[0-9a-f]{20})"')
"""Marks in titles, labels and the like, and ids."""
_REFUSED_ONCE_DONE = {
    "sign_up": ("conflict",),
    "sign_out": ("unauthenticated",),
    "password": ("forbidden", "conflict"),
}
"""These leave no receipt: a repeat learns that they worked by being refused."""


@dataclass(eq=False)
class Command:
    """All the attempts that share a request id. If it took effect, it did so between `start` and `done`."""

    attempts: list[Operation] = field(default_factory=list)
    start: float = NEVER
    """Stays `NEVER` if every attempt was refused. One refusal is not enough: another may be under way."""
    done: float = NEVER
    proof: Operation | Push | None = None
    """The first sign that it had taken effect: an ack, or someone seeing its mark."""
    ack: Operation | None = None

    @property
    def first(self):
        return self.attempts[0]

    @property
    def evidence(self):
        return [self.first, self.proof] if self.proof else [self.first]

    @property
    def has_receipt(self):
        return self.first.kind not in _REFUSED_ONCE_DONE

    def add(self, attempt):
        self.attempts.append(attempt)
        if attempt.outcome is not Outcome.FAILED:
            self.start = min(self.start, attempt.start)
        if attempt.outcome is Outcome.SUCCEEDED:
            self.ack = attempt if self.ack is None or attempt.end < self.ack.end else self.ack
            self.prove(attempt.end, attempt)
        if attempt.code in _REFUSED_ONCE_DONE.get(attempt.kind, ()) and self.start < NEVER:
            self.prove(attempt.end, attempt)

    def prove(self, at, record):
        if at < self.done:
            self.done, self.proof = at, record


class Sighting(NamedTuple):
    """Someone had been shown this version by this time."""

    at: float
    version: int
    value: object
    record: Operation | Push


class Resource:
    def __init__(self, name):
        self.name = name
        self.sightings: list[Sighting] = []
        self.writes: dict[int, Command] = {}
        self.first_sightings: dict[int, Sighting] = {}
        """By mark."""
        self._times, self._floors = [], []

    def floor(self, at):
        """A version that had been committed before this time, and the records that prove it."""
        place = bisect_left(self._times, at)
        return self._floors[place - 1] if place else (0, [])

    def last_read_before(self, version):
        """The last read to begin that gave an older version. So this one was committed after that began."""
        versions, reads = self._reads_by_version
        place = bisect_left(versions, version)
        return reads[place - 1] if place else None

    @cached_property
    def _reads_by_version(self):
        reads = [seen.record for seen in self.sightings if isinstance(seen.record, Operation)]
        reads.sort(key=lambda read: read.version)
        latest = accumulate(reads, lambda one, other: one if one.start > other.start else other)
        return [read.version for read in reads], list(latest)

    def work_out(self):
        self.sightings.sort(key=lambda sighting: sighting.at)
        for sighting in self.sightings:
            if self.writes and sighting.value in self.writes and sighting.value not in self.first_sightings:
                self.first_sightings[sighting.value] = sighting
                self.writes[sighting.value].prove(sighting.at, sighting.record)
        facts = [(sighting.at, sighting) for sighting in self.sightings]
        facts += [(write.done, write) for write in self.writes.values() if write.start < write.done < NEVER]
        highest = 0
        for at, fact in sorted(facts, key=lambda pair: pair[0]):
            version, proof = (
                self._version_of(fact) if isinstance(fact, Command) else (fact.version, [fact.record])
            )
            if version > highest:
                highest = version
                self._times.append(at)
                self._floors.append((version, proof))

    def _version_of(self, write):
        if seen := self.first_sightings.get(write.first.value):
            return seen.version, [write.proof, seen.record]
        # Nobody saw it, but it came after all that was committed when it was sent.
        before, proof = self.floor(write.start)
        return before + 1, [*proof[-1:], write.proof]


class Model:
    def __init__(self, room):
        self.room = room
        self.resources: dict[tuple[str, str | None], Resource] = {}
        commands = defaultdict(Command)
        self.reads: list[Operation] = []
        """All the operations that are not commands."""
        for operation in room.operations:
            if operation.request is not None:
                commands[operation.user, operation.request].add(operation)
                continue
            self.reads.append(operation)
            if operation.version is not None:
                self._sight(operation.subject, operation.end, operation)
        self.commands: list[Command] = list(commands.values())
        for push in room.pushes:
            if push.kind in ("state", "event"):
                self._sight(push.resource, push.at, push)
        for command in self.commands:
            if (name := WRITES.get(command.first.kind)) and command.first.value is not None:
                self.resource(name).writes[command.first.value] = command
        for resource in self.resources.values():
            resource.work_out()
        self.rights = Rights(room.owner, self.commands)
        self._sources_by_content = {}

    def resource(self, name, user=None):
        key = (name, user if name == "me" else None)
        if key not in self.resources:
            self.resources[key] = Resource(name)
        return self.resources[key]

    def commands_of(self, *kinds):
        return [command for command in self.commands if command.first.kind in kinds]

    def newest_source(self, content):
        """Of the commands that brought this content's marks and ids into the room, the last to be sent."""
        if content not in self._sources_by_content:
            names = _NAMES.findall(self.room.contents.get(content, ""))
            sources = [self._sources[name] for name in names if name in self._sources]
            self._sources_by_content[content] = max(sources, key=lambda source: source.start, default=None)
        return self._sources_by_content[content]

    @cached_property
    def _sources(self):
        sources = {}
        for command in sorted(self.commands, key=lambda command: command.start, reverse=True):
            sources |= dict.fromkeys(self._brought_in_by(command), command)
        return sources

    def _brought_in_by(self, command):
        first = command.first
        yield from (name for name in _NAMES.findall(self.room.contents.get(first.content, "")) if "m" in name)
        match first.kind, command.ack and command.ack.result:
            case "join", _:
                yield first.user
            case ("bot.create", {"user": {"id": made}}) | ("voice.join", {"seat": made}):
                yield made
            case "playlist.add_many" | "upload.start", {"media": made}:
                yield from made

    def _sight(self, name, at, record):
        if name not in MAX_AGES:
            value = None if record.kind == "page" else record.value
            self.resource(name, record.user).sightings.append(Sighting(at, record.version, value, record))
