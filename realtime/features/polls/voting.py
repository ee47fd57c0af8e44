"""Casting a vote, and finding one's own. A vote writes one row and counts nothing."""

from typing import Annotated, Any, NamedTuple

import msgspec

from consistency import Rate, RowView, Transaction, Versioned
from realtime.access.domains import ROOM, SETTINGS
from realtime.access.permissions import MEMBER
from realtime.engine.batches import Batched
from realtime.engine.commands import Context, command
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.field_errors import field_error
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.polls.asking import MAX_ANSWERS, ForPoll
from realtime.features.polls.results import TOPIC

VOTES = Rate("votes in polls", burst=60, every=1)

_CAST = """
INSERT INTO poll_votes (room_id, user_id, answer) VALUES ($1, $2, $3)
ON CONFLICT (room_id, user_id) DO UPDATE SET answer = excluded.answer
"""
_WITHDRAW = "DELETE FROM poll_votes WHERE room_id = $1 AND user_id = $2"
_OWN = """
SELECT (SELECT id FROM polls WHERE room_id = room),
       (SELECT answer FROM poll_votes WHERE room_id = room AND user_id = person)
FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) WITH ORDINALITY AS asked (room, person, place)
ORDER BY place
"""
_PASS_ON = """
WITH taken AS (
    DELETE FROM poll_votes WHERE room_id = ANY($3) AND user_id = $1 RETURNING room_id, answer
), passed AS (
    INSERT INTO poll_votes (room_id, user_id, answer) SELECT room_id, $2, answer FROM taken
    ON CONFLICT DO NOTHING
)
SELECT room_id FROM taken
"""


class _Question(NamedTuple):
    id: str
    answers: int
    closed: bool
    closes_at: int | None


def _question_from_row(row: dict[str, Any] | None) -> Versioned[_Question | None]:
    return Versioned(_Question(**row) if row else None, (0,))


# Only for a vote to prefetch. No cache may hold it, since it has no version of its own.
_QUESTION_VIEW: RowView[_Question | None] = RowView(
    "poll question",
    _Question | None,
    sources=[SETTINGS],
    query="""
        SELECT id, cardinality(answers) AS answers, result IS NOT NULL AS closed, closes_at
        FROM polls WHERE room_id = $1
    """,
    build=_question_from_row,
)


class PollVote(ForPoll, frozen=True):
    answer: Annotated[int, msgspec.Meta(ge=0, le=MAX_ANSWERS - 1)] | None
    """Its place in `answers`, from 0. Null takes your vote back."""


class OwnAnswer(msgspec.Struct, frozen=True):
    poll: str | None
    answer: int | None


@command("poll.vote", needs=MEMBER, limit=VOTES, reads=[_QUESTION_VIEW], brief=True, can_wait=True)
async def vote(context: Context, fields: PollVote) -> None:
    """Vote, or change your vote, while the poll is open. Someone who is muted may vote, and a bot may not."""
    transaction, room, voter = context.transaction, context.room, context.actor
    question = (await transaction.read(_QUESTION_VIEW(room))).value
    if question is None or question.id != fields.poll:
        raise Refusal("poll.not_found")
    if voter.bot:
        raise Refusal("poll.bots_do_not_vote")
    # The timer may be a moment late.
    if question.closed or (question.closes_at is not None and transaction.now * 1000 >= question.closes_at):
        raise Refusal("poll.closed")
    if fields.answer is None:
        await transaction.defer(_WITHDRAW, room, voter.user)
    elif fields.answer < question.answers:
        await transaction.defer(_CAST, room, voter.user, fields.answer)
    else:
        raise field_error("too_high", "answer", max=question.answers - 1)
    transaction.append(ROOM(room), TOPIC)


@Batched
async def _find_own(services: Services, asked: list[tuple[str, str]]) -> list[OwnAnswer]:
    rows = await services.coordinator.database.fetch(_OWN, *zip(*asked, strict=True))
    return [OwnAnswer(*row) for row in rows]


@endpoint("GET", "/api/rooms/{room}/poll/own", needs=MEMBER)
async def read_own_answer(call: Call) -> OwnAnswer:
    """The room's poll, and the answer that you chose. Nothing shows anyone else's."""
    return await _find_own(call.services, (call.room, call.user), group=call.caller.address)


async def pass_on_votes(transaction: Transaction, guest: str, account: str, rooms: list[str]) -> None:
    """Where the account has voted too, its own vote stands."""
    for [room] in await transaction.connection.fetch(_PASS_ON, guest, account, rooms):
        transaction.append(ROOM(room), TOPIC)
