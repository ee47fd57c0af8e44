"""Casting a vote, and finding one's own.

A whole room votes within seconds, which would overflow its queue of commands. So a vote is a message, which
is safe to repeat, and a node stores those that arrive together in one transaction, which counts nothing.
"""

from functools import partial
from typing import Annotated, NamedTuple

import msgspec
from asyncpg import Record

from consistency import Rate, Transaction
from realtime.access.domains import ROOM
from realtime.access.permissions import MEMBER
from realtime.access.rights import Login, Membership, admit
from realtime.access.store import load_actors
from realtime.access.tokens import Token
from realtime.engine.batches import Batched
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.field_errors import field_error
from realtime.engine.messages import MessageContext, message
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.polls.asking import MAX_ANSWERS, ForPoll
from realtime.features.polls.results import TOPIC

VOTES = Rate("votes in polls", burst=60, every=1)
MAX_BATCH = 250
"""A host's pause waits for one batch at most."""

_POLL = """
SELECT id, cardinality(answers) AS answers, result IS NOT NULL AS closed, closes_at
FROM polls WHERE room_id = $1
"""
_CAST = """
INSERT INTO poll_votes (room_id, user_id, answer) SELECT $1, * FROM unnest($2::text[], $3::smallint[])
ON CONFLICT (room_id, user_id) DO UPDATE SET answer = excluded.answer
"""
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
    ON CONFLICT (room_id, user_id) DO UPDATE SET answer = coalesce(poll_votes.answer, excluded.answer)
)
SELECT room_id FROM taken
"""


class PollVote(ForPoll, frozen=True):
    answer: Annotated[int, msgspec.Meta(ge=0, le=MAX_ANSWERS - 1)] | None
    """Its place in `answers`, from 0. Null takes your vote back."""


class OwnAnswer(msgspec.Struct, frozen=True):
    poll: str | None
    answer: int | None


class _Ballot(NamedTuple):
    room: str
    token: Token
    vote: PollVote


def _require_open(poll: Record | None, vote: PollVote, now: float) -> None:
    if poll is None or vote.poll != poll["id"]:
        raise Refusal("poll.not_found")
    # The timer may be a moment late.
    if poll["closed"] or (poll["closes_at"] is not None and now * 1000 >= poll["closes_at"]):
        raise Refusal("poll.closed")
    if vote.answer is not None and vote.answer >= poll["answers"]:
        raise field_error("too_high", "answer", max=poll["answers"] - 1)


def _require_voter(services: Services, room: str, login: Login | None, membership: Membership) -> None:
    """Again, since a vote waits for its batch. A sign-out takes the room's lock too, as a removal does."""
    admit(services.accept(login), membership, room)


async def _store(
    services: Services, ballots: list[_Ballot], transaction: Transaction
) -> list[Refusal | None]:
    connection, room = transaction.connection, ballots[0].room
    poll = await connection.fetchrow(_POLL, room)
    voters = await load_actors(connection, [(ballot.token, room) for ballot in ballots])
    refusals: list[Refusal | None] = []
    latest = {}
    for (_, token, vote), voter in zip(ballots, voters, strict=True):
        try:
            _require_voter(services, room, *voter)
            _require_open(poll, vote, transaction.now)
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            refusals.append(None)
            latest[token.user] = vote.answer
    if latest:
        await transaction.defer(_CAST, room, list(latest), list(latest.values()))
        transaction.append(ROOM(room), TOPIC)
    return refusals


@partial(Batched, size=MAX_BATCH)
async def _cast(services: Services, ballots: list[_Ballot]) -> list[Refusal | None]:
    store = partial(_store, services, ballots)
    return await services.coordinator.write(
        store, exclusive=[ROOM(ballots[0].room)], together=True, can_wait=True
    )


@message("poll.vote", needs=MEMBER, limit=VOTES)
async def vote(context: MessageContext, fields: PollVote) -> None:
    """Vote, or change your vote, while the poll is open. Its ack says that it is stored.

    Someone who is muted may vote, and a bot may not.
    """
    room, token = context.room, context.caller.require_token()
    if context.actor.bot:
        raise Refusal("poll.bots_do_not_vote")
    await _cast(context.services, _Ballot(room, token, fields), queue=room, group=token.user)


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
