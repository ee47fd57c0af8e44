"""A poll counts each person once at most, and a closed one has every vote that was acknowledged.

People here never change their vote, so a late repeat of one changes nothing.
"""

from collections import defaultdict

import orjson

from tests.faults.checker.violation import Promise, Violation
from tests.faults.history import NEVER
from tests.faults.needs import MEMBERSHIP


def check(model):
    votes = defaultdict(list)
    for vote in model.commands_of("poll.vote"):
        votes[vote.first.subject, vote.first.value].append(vote)
    shown = [(read.end, read) for read in model.reads if read.subject == "poll"]
    shown += [(push.at, push) for push in model.room.pushes if push.resource == "poll"]
    for at, record in shown:
        if record.content is not None and (poll := orjson.loads(model.room.contents[record.content])["poll"]):
            for answer, count in enumerate(poll["votes"]):
                yield from _check_count(model, votes[poll["id"], answer], count, not poll["open"], at, record)


def _check_count(model, votes, count, is_final, at, record):
    if count > len({vote.first.user for vote in votes if vote.start < at}):
        yield Violation(Promise.ONCE, "A poll has more votes than voters.", [record])
    # Someone who was removed before it closed is not counted.
    certain = {
        vote.first.user: vote.ack
        for vote in votes
        if is_final and vote.done < NEVER
        if model.rights.granted(vote.first.user, MEMBERSHIP, vote.start, max(at, vote.done)) is not None
    }
    if count < len(certain):
        yield Violation(
            Promise.ONCE, "A closed poll lacks an acknowledged vote.", [*certain.values(), record]
        )
