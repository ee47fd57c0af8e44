"""Desktop players are Sealed and Ordered as sockets are, and are sent away exactly when they must be."""

from collections import defaultdict

from tests.faults.checker.access import Access
from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import Outcome

_TO_READ = {"chat": "chat.read", "playback": None}
_TO_WRITE = {"say": "chat.send", "jump": "playback.control"}


def check(model):
    operations = model.room.operations
    if not (hellos := {each.value: each for each in operations if each.kind == "hello"}):
        return
    access, writes = Access(model), {}
    for operation in operations:
        if operation.kind in (*_TO_WRITE, "chat.send", "playback.seek"):
            writes.setdefault(operation.value, operation)
    minutes = [each for each in operations if each.kind == "minutes" and each.outcome is Outcome.SUCCEEDED]
    heard = defaultdict(list)
    for push in model.room.pushes:
        if push.kind == "dismissed":
            hello = hellos[push.socket]
            if (proof := access.had(hello, hello.start, push.at)) is not None:
                yield Violation(Promise.FRESH, "A player with every right was sent away.", [*proof, push])
        # A player is left where its viewer put it for a while, whether or not the room follows.
        elif push.kind == "line" and (write := writes.get(push.value)):
            if (write.kind, write.user) != ("jump", push.user):
                yield from _check_line(access, hellos[push.socket], write, push)
                yield from _check_effect(access, write, push, push.at)
            if push.resource == "chat":
                heard[push.socket].append(push)
    for transcript in minutes:
        for write in filter(None, map(writes.get, transcript.value)):
            yield from _check_effect(access, write, transcript, transcript.end)
        for lines in heard.values():
            yield from _check_order(lines, transcript)
    for wait in (each for each in operations if each.kind == "linger" and each.value == "open"):
        if (proof := access.lacked(wait, wait.start, wait.end)) is not None:
            yield Violation(Promise.CONVERGENCE, "A removed player was left connected.", [*proof, wait])


def _check_line(access, hello, write, line):
    if (proof := access.lacked(hello, write.start, line.at, _TO_READ[line.resource])) is not None:
        text = "A player that had lost its right was sent what was written afterwards."
        yield Violation(Promise.SEALED, text, [*proof, write, line])


def _check_effect(access, write, record, seen_at):
    right = _TO_WRITE.get(write.kind)
    if right and (proof := access.lacked(write, write.start, seen_at, right)) is not None:
        text = "A player was obeyed after it had lost its right."
        yield Violation(Promise.SEALED, text, [*proof, write, record])


def _check_order(lines, transcript):
    """A player gets no history, so it hears a stretch of the chat, with nothing missing or repeated."""
    places, previous = {mark: place for place, mark in enumerate(transcript.value)}, None
    if len(places) < len(transcript.value):
        yield Violation(Promise.ONCE, "A message is in the chat twice.", [transcript])
        return
    for line in (line for line in lines if line.at < transcript.start):
        if line.value not in places:
            yield Violation(Promise.ONCE, "A player heard a message that is not in the chat.", [line])
            return
        if previous and places[line.value] != places[previous.value] + 1:
            yield Violation(Promise.ORDERED, "A player's chat was not in the room's order.", [previous, line])
        previous = line
