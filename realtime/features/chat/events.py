"""What a chat consists of, and how one event is added or found.

A chat event has the `seq` of its entry in the room's log, so a replay joins the live events exactly.
"""

from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

from consistency import Connection, Transaction
from realtime.access.domains import ROOM
from realtime.access.rights import Person
from realtime.errors import Refusal

TOPIC = "chat"
PRUNE_INTERVAL = 128
"""A room is marked for pruning once in this many events of its log, so pruning never reads idle rooms."""
_STORE = "INSERT INTO chat_events (room_id, seq, prev, kind, id, author, data) SELECT * FROM {} AS given"
_STORE_TYPES = ("text", "bigint", "bigint", "text", "text", "text", "json")
_FIND = "SELECT seq, data::text FROM chat_events WHERE room_id = $1 AND id = $2 ORDER BY seq DESC LIMIT 1"

PlaybackAction = Literal["play", "pause", "seek", "select"]
HostRole = Literal["moderator", "owner"]


class RepliedTo(msgspec.Struct, frozen=True):
    """The message that another answers. Its text is not copied, so that deleting it is final."""

    id: str
    seq: int


class ChatMessage(msgspec.Struct, frozen=True, tag="message", tag_field="kind"):
    """`role` is the author's when they wrote, if they were a host. `mentions` are users' ids."""

    id: str
    user: Person
    text: str
    at: int
    role: HostRole | UnsetType = UNSET
    bot: bool | UnsetType = UNSET
    mentions: list[str] | UnsetType = UNSET
    reply_to: RepliedTo | UnsetType = UNSET
    media: str | UnsetType = UNSET


class ChatNote(msgspec.Struct, frozen=True, kw_only=True, tag="playback", tag_field="kind"):
    """Who played, paused, seeked or chose an item, and at what position in seconds.

    The user's `name` is empty if they lacked `chat.send`.
    """

    id: str = ""  # A node of release 0.1.0 wrote none in the log.
    user: Person
    action: PlaybackAction
    position: float
    at: int


class ChatDeletion(msgspec.Struct, frozen=True, tag="deletion", tag_field="kind"):
    """The earlier message or note with the id `message` was deleted: stop showing it.

    A purge of up to 250 sends one for each. A larger one sends `reset` and the recent history instead.
    """

    message: str
    at: int


class ChatTombstone(msgspec.Struct, frozen=True, tag="deleted", tag_field="kind"):
    """Stands in the history, under the same `seq`, where a deleted message or note was."""

    id: str
    at: int


ChatEvent = ChatMessage | ChatNote | ChatDeletion | ChatTombstone


async def post(transaction: Transaction, room: str, event: ChatEvent, reset_at: int | None = None) -> None:
    """Add an event to the room's log, for those who observe, and to the stored history.

    There `reset_at` is its `prev`. No cursor is ever that, so nobody can resume from before this event.
    """
    data = msgspec.json.encode(event)
    logged = transaction.append(ROOM(room), TOPIC, data)
    if logged.seq // PRUNE_INTERVAL != logged.prev // PRUNE_INTERVAL:
        await transaction.defer("INSERT INTO chat_grown VALUES ($1) ON CONFLICT DO NOTHING", room)
    await store(transaction, room, logged.seq, reset_at or logged.prev, event, data)


async def store(
    transaction: Transaction, room: str, seq: int, prev: int, event: ChatEvent, data: bytes
) -> None:
    """Add an event to the stored history alone. `data` is its JSON."""
    ids: tuple[str | None, str | None]
    if isinstance(event, ChatMessage | ChatNote):
        ids = event.id, event.user.id
    else:
        ids = event.id if isinstance(event, ChatTombstone) else None, None
    kind = event.__struct_config__.tag
    await transaction.defer_row(_STORE, _STORE_TYPES, room, seq, prev, kind, *ids, data.decode())


async def find(connection: Connection, room: str, message: str) -> tuple[int, ChatEvent]:
    """The `seq` of a message or a note of this room, and the thing itself or its tombstone."""
    row = await connection.fetchrow(_FIND, room, message)
    if row is None:
        raise Refusal("chat.no_such_message")
    return row["seq"], msgspec.json.decode(row["data"], type=ChatEvent)
