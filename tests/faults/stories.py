"""Hand-made histories, for testing the checker. Times are given as (start, end)."""

import itertools
import json

from tests.faults.checker import check
from tests.faults.history import NEVER, History, Operation, Outcome, Push, RoomHistory


class Story:
    """A room of `host`'s, which `ann` and `bob` joined before time 0."""

    def __init__(self, guests=("ann", "bob"), **limits):
        self.room = RoomHistory("host", **limits)
        self.history = History({"room": self.room}, began=0)
        self._requests = itertools.count()
        for guest in guests:
            self.join(guest, (-2, -1))

    def broken(self):
        return {str(violation.promise) for violation in check(self.history)}

    def add(self, kind, user, span, code=None, **details):
        unknown = span[1] == NEVER or code == "unavailable"
        outcome = Outcome.UNKNOWN if unknown else Outcome.FAILED if code else Outcome.SUCCEEDED
        self.room.operations.append(Operation(kind, user, 0, *span, outcome, code, **details))

    def command(self, kind, span, user="host", *, request=None, **details):
        self.add(kind, user, span, request=request or f"r{next(self._requests)}", **details)

    def join(self, user, span, status="member", **details):
        self.command("join", span, user, result={"status": status}, **details)

    def kick(self, span, user="ann", **details):
        self.command("member.kick", span, subject=user, **details)

    def seek(self, mark, span, user="host", **details):
        self.command("playback.seek", span, user, value=mark, **details)

    def say(self, mark, span, user="host", **details):
        self.command("chat.send", span, user, value=mark, **details)

    def keep(self, data):
        self.room.contents[key := len(self.room.contents) + 1] = json.dumps(data)
        return key

    def read(self, span, version=None, value=None, user="host", resource="playback", **details):
        self.add("read", user, span, subject=resource, version=version, value=value, **details)

    def push(self, kind, at, version=None, value=None, *, user="ann", socket=1, resource="chat", **more):
        self.room.pushes.append(Push(kind, user, 0, socket, at, resource, version, value, **more))

    def observe(self, at, cursor=None, **details):
        self.push("observing", at, cursor, **details)

    def hear(self, at, seq, prev, mark=None, **details):
        self.push("event", at, seq, mark, prev=prev, **details)
