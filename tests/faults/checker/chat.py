"""The stored chat, as HTTP pages and replays give it: no message is lost, and none stays once deleted."""

from collections import defaultdict
from itertools import pairwise

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import NEVER, Outcome

PAGE_MESSAGES = 100


def _deletions(model, writes):
    """By mark, the commands that may have deleted the message, and whether each would certainly have."""
    found = defaultdict(list)
    for command in model.commands_of("chat.delete", "member.kick", "member.ban"):
        first = command.first
        if first.kind == "chat.delete":
            found[first.value].append((command, True))
        elif first.value == "purge":
            for mark, write in writes.items():
                if write.first.user == first.subject and write.start < command.done:
                    found[mark].append((command, write.done < command.start))
    return found


def check(model):
    chat = model.resource("chat")
    deletions = _deletions(model, chat.writes)
    seqs = {mark: seen.version for mark, seen in chat.first_sightings.items()}
    for read in model.reads:
        if read.kind in ("page", "transcript") and read.outcome is Outcome.SUCCEEDED:
            marks = [mark for mark in read.value if mark is not None]
            yield from _check_shown(read, marks, chat.writes, deletions)
            yield from _check_missing(read, marks, chat.writes, deletions)
            if any(a >= b for a, b in pairwise(seqs[mark] for mark in marks if mark in seqs)):
                yield Violation(Promise.ORDERED, "A page has messages in another order than sockets.", [read])


def _check_shown(read, marks, writes, deletions):
    if len(set(marks)) < len(marks):
        yield Violation(Promise.ONCE, "The chat has a message twice.", [read])
    for mark in marks:
        if mark not in writes or writes[mark].start > read.end:
            yield Violation(
                Promise.FRESH, "A message came from no command that could have committed.", [read]
            )
        for deletion, is_certain in deletions.get(mark, ()):
            if is_certain and deletion.done < read.start:
                yield Violation(Promise.FRESH, "A deleted message was shown.", [*deletion.evidence, read])


def _check_missing(read, marks, writes, deletions):
    """A full page may leave out whatever could be older than its first message."""
    promise = Promise.FRESH if read.kind == "page" else Promise.ONCE
    oldest = -NEVER
    if read.kind == "page" and len(marks) >= PAGE_MESSAGES:
        oldest = writes[marks[0]].done if marks[0] in writes else NEVER
    for mark in writes.keys() - marks:
        write = writes[mark]
        may_be_deleted = any(deletion.start < read.end for deletion, _ in deletions.get(mark, ()))
        if oldest < write.start < write.done < read.start and not may_be_deleted:
            yield Violation(promise, "A committed message is not in the chat.", [*write.evidence, read])
