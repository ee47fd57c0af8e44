"""Chat history. It shares its numbers with the room's log, so a replay joins live events without a gap."""

import msgspec

from consistency import Connection, Event, Transaction, Versioned
from realtime.chat.events import ChatEvent, ChatMessage
from realtime.core.domains import ROOM
from realtime.core.resources import Replay

TOPIC = "chat"
RECENT = 100
LONGEST_REPLAY = 1000

_NEWEST = """
SELECT seq, prev, data::text FROM chat_events WHERE room_id = $1 AND seq >= $2 ORDER BY seq DESC LIMIT $3
"""
_LATEST_MESSAGES = f"""
SELECT coalesce((SELECT max(seq) FROM chat_events WHERE room_id = $1), 0) AS version, ARRAY(
    SELECT data::text FROM chat_events WHERE room_id = $1 AND kind = 'message'
    ORDER BY seq DESC LIMIT {RECENT}
) AS items
"""


class LatestMessages(msgspec.Struct, frozen=True):
    items: list[ChatMessage]


async def post(transaction: Transaction, room: str, event: ChatEvent) -> None:
    data = msgspec.json.encode(event)
    logged = transaction.append(ROOM(room), TOPIC, data)
    await transaction.connection.execute(
        "INSERT INTO chat_events (room_id, seq, prev, kind, data) VALUES ($1, $2, $3, $4, $5)",
        room,
        logged.seq,
        logged.prev,
        event.__struct_config__.tag,
        data.decode(),
    )


async def _newest(connection: Connection, room: str, start: int, limit: int) -> list[Event]:
    rows = await connection.fetch(_NEWEST, room, start, limit)
    return [Event(seq, TOPIC, prev, data.encode()) for seq, prev, data in reversed(rows)]


async def replay(connection: Connection, room: str, after: int | None) -> Replay:
    if after is not None:
        # The cursor's own event is included, to tell a client that is up to date from one past the end.
        events = await _newest(connection, room, after, LONGEST_REPLAY)
        if events[0].prev <= after if events else after == 0:
            return Replay(
                False, [event for event in events if event.seq > after], events[-1].seq if events else 0
            )
    events = await _newest(connection, room, 0, RECENT)
    return Replay(after is not None, events, events[-1].seq if events else 0)


async def load_latest(connection: Connection, room: str) -> Versioned[LatestMessages]:
    [row] = await connection.fetch(_LATEST_MESSAGES, room)
    items = [msgspec.json.decode(data, type=ChatMessage) for data in reversed(row["items"])]
    return Versioned(LatestMessages(items), (row["version"],))
