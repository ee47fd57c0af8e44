"""A room's poll with its totals. Votes are counted when they are shown, once in a window for everyone."""

import msgspec

from consistency import Connection, Versioned
from realtime.access.domains import ACCESS_TOPIC
from realtime.access.permissions import MEMBER
from realtime.engine.resources import CLOCK_VERSION, State
from realtime.features.rooms.store import KEPT_OUT

TOPIC = "poll"
MAX_AGE = 6.0

# IS NOT TRUE makes it a hash lookup, however small the tables were when it was planned.
_POLL = f"""
SELECT {CLOCK_VERSION} AS version, polls.*, (
    SELECT json_object_agg(answer, votes) FROM (
        SELECT answer, count(*) AS votes FROM poll_votes
        WHERE room_id = $1 AND answer IS NOT NULL AND (user_id IN (
            SELECT user_id FROM members WHERE room_id = $1 AND status IN ('kicked', 'banned', 'waiting')
            AND (status <> 'waiting' OR {KEPT_OUT})
        )) IS NOT TRUE GROUP BY answer
    ) AS counted WHERE polls.id IS NOT NULL AND result IS NULL
) AS counts
FROM (SELECT) AS always LEFT JOIN polls ON room_id = $1
"""


class Poll(msgspec.Struct, frozen=True):
    id: str
    question: str
    answers: list[str]
    votes: list[int]
    """For each answer. Someone who was removed before it closed is not counted."""
    open: bool
    closes_at: int | None
    """When it closes by itself, in the cluster's Unix milliseconds."""


class CurrentPoll(msgspec.Struct, frozen=True):
    poll: Poll | None


async def load_poll(connection: Connection, room: str) -> Versioned[CurrentPoll]:
    [row] = await connection.fetch(_POLL, room)
    poll = None
    if row["id"] is not None:
        counts = msgspec.json.decode(row["counts"] or "{}", type=dict[int, int])
        votes = row["result"] or [counts.get(answer, 0) for answer in range(len(row["answers"]))]
        is_open = row["result"] is None
        poll = Poll(row["id"], row["question"], row["answers"], votes, is_open, row["closes_at"])
    return Versioned(CurrentPoll(poll), (row["version"],))


POLL_RESOURCE = State(
    name=TOPIC,
    needs=MEMBER,
    data=CurrentPoll,
    source=load_poll,
    coalesced=True,
    also_after=("settings", ACCESS_TOPIC),
    sent_with="settings",
    max_age=MAX_AGE,
    about="The room's poll and its totals. It names no voters.",
)
