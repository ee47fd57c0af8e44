"""Reading the stored chat: pages, and what an observer has missed."""

from bisect import bisect_right
from collections.abc import Set
from typing import Annotated

import msgspec

from consistency import Connection, Event, Versioned
from realtime.access.permissions import Permission
from realtime.engine.decoding import Count, Fields
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.resources import MAX_REPLAY_BYTES, Events, Replay
from realtime.features.chat.events import TOPIC, ChatEvent, ChatMessage

MAX_PAGE_MESSAGES = 100
MAX_PAGE_NOTES = 50
MAX_RESUME_EVENTS = 1000
MAX_RECENT_EVENTS = 2000
"""More than a page of messages and all the stored notes, so it is reached only while pruning lags."""

_END = 2**53
# Of the events from `first` on, the newest that does not fit a replay. PostgreSQL unpacks none before it.
_FIRST_LEFT_OUT = """coalesce((
    SELECT seq FROM (
        SELECT seq, count(*) OVER newer AS events, sum(octet_length(data::text)) OVER newer AS bytes FROM (
            SELECT seq, data FROM chat_events WHERE room_id = $1 AND seq >= (TABLE first)
            ORDER BY seq DESC LIMIT {events} + 1
        ) AS newest WINDOW newer AS (ORDER BY seq DESC ROWS UNBOUNDED PRECEDING)
    ) AS totals WHERE events > {events} OR bytes > $4 ORDER BY seq DESC LIMIT 1
), 0)"""
# A cursor's own event is included, to tell a client that is up to date from one past the end.
_SINCE = f"""
WITH cursors AS (SELECT unnest($2::bigint[]) AS after), first AS (SELECT min(after) FROM cursors)
SELECT seq, prev, data::text FROM chat_events WHERE room_id = $1 AND seq >= (
    SELECT min(after) FROM cursors WHERE after >= {_FIRST_LEFT_OUT.format(events="$3")}
) ORDER BY seq
"""
_PAGE = f"""
WITH messages AS (
    SELECT seq, prev, data::text FROM chat_events WHERE room_id = $1 AND seq < $2 AND kind = 'message'
    ORDER BY seq DESC LIMIT $3
), page AS (
    TABLE messages UNION ALL (
        SELECT seq, prev, data::text FROM chat_events WHERE room_id = $1 AND seq < $2 AND kind <> 'message'
        AND seq > (SELECT CASE count(*) WHEN $3 THEN min(seq) ELSE 0 END FROM messages)
        ORDER BY seq DESC LIMIT {MAX_PAGE_NOTES}
    )
)
SELECT seq, prev, data, EXISTS (
    SELECT FROM chat_events WHERE room_id = $1 AND seq < (SELECT min(seq) FROM page)
) AS more
FROM page ORDER BY seq
"""
_RECENT = f"""
WITH first AS (SELECT min(seq) FROM ({_PAGE}) AS latest)
SELECT seq, prev, data::text FROM chat_events
WHERE room_id = $1 AND seq >= (TABLE first) AND seq > {_FIRST_LEFT_OUT.format(events=MAX_RECENT_EVENTS)}
ORDER BY seq
"""
_LATEST_MESSAGES = f"""
SELECT coalesce((SELECT max(seq) FROM chat_events WHERE room_id = $1), 0) AS version, ARRAY(
    SELECT data::text FROM chat_events WHERE room_id = $1 AND kind = 'message'
    ORDER BY seq DESC LIMIT {MAX_PAGE_MESSAGES}
) AS items
"""
_decode_event = msgspec.json.Decoder(ChatEvent).decode


class LatestMessages(msgspec.Struct, frozen=True):
    items: list[ChatMessage]


class ChatEntry(msgspec.Struct, frozen=True):
    seq: int
    data: ChatEvent


class ChatPage(msgspec.Struct, frozen=True):
    items: list[ChatEntry]
    more: bool


class ChatPageQuery(Fields, frozen=True):
    before: Count | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE_MESSAGES)] = MAX_PAGE_MESSAGES


async def _resume(connection: Connection, room: str, cursors: Set[int]) -> dict[int | None, Replay]:
    """Every event after each cursor. One is left out if some of its events are gone, or they are too many."""
    rows = await connection.fetch(_SINCE, room, list(cursors), MAX_RESUME_EVENTS, MAX_REPLAY_BYTES)
    events = [Event(seq, TOPIC, prev, data.encode()) for seq, prev, data in rows]
    if not events:
        return {}
    seqs = [event.seq for event in events]
    # The chain is whole from the last event whose predecessor is not here.
    oldest = max(
        event.prev for event, before in zip(events, [None, *seqs], strict=False) if event.prev != before
    )
    return {
        after: Replay(False, events[bisect_right(seqs, after) :], seqs[-1])
        for after in cursors
        if oldest <= after <= seqs[-1]
    }


async def _recent(connection: Connection, room: str) -> list[Event]:
    """All events from the latest page's first. `prev` skips only pruned notes, which no resume can bring."""
    events: list[Event] = []
    for seq, prev, data in await connection.fetch(_RECENT, room, _END, MAX_PAGE_MESSAGES, MAX_REPLAY_BYTES):
        events.append(Event(seq, TOPIC, events[-1].seq if events else prev, data.encode()))
    return events


async def replay(connection: Connection, room: str, cursors: Set[int | None]) -> dict[int | None, Replay]:
    """At most two queries, however many cursors there are."""
    given = {cursor for cursor in cursors if cursor is not None}
    replays = await _resume(connection, room, given) if given else {}
    if others := cursors - replays.keys():
        events = await _recent(connection, room)
        for cursor in others:
            # A cursor of 0 is right for a chat that is still empty.
            reset = cursor is not None and bool(cursor or events)
            replays[cursor] = Replay(reset, events, events[-1].seq if events else 0)
    return replays


async def load_latest(connection: Connection, room: str) -> Versioned[LatestMessages]:
    [row] = await connection.fetch(_LATEST_MESSAGES, room)
    items = [msgspec.json.decode(data, type=ChatMessage) for data in reversed(row["items"])]
    return Versioned(LatestMessages(items), (row["version"],))


CHAT_RESOURCE = Events(
    name=TOPIC,
    needs=Permission.CHAT_READ,
    data=ChatEvent,
    replay=replay,
    latest=load_latest,
    latest_data=LatestMessages,
    about="Messages, deletions and notes about playback, in order.",
)


@endpoint("GET", "/api/rooms/{room}/chat/history", needs=Permission.CHAT_READ)
async def read_chat_history(call: Call, query: ChatPageQuery) -> ChatPage:
    """Page back through the chat. Needs `chat.read`.

    A page holds the last `limit` messages whose `seq` is below `before`, and the latest other events among
    them, oldest first. While `more` is true, ask again with the `seq` of the first item.
    """
    before = _END if query.before is None else query.before
    async with call.budget().turn("history"):
        rows = await call.services.coordinator.database.fetch(_PAGE, call.room, before, query.limit)
        items = [ChatEntry(row["seq"], _decode_event(row["data"])) for row in rows]
    return ChatPage(items, any(row["more"] for row in rows))
