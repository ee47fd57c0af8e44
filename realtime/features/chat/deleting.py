"""Taking back what was said: one message, or all of a person's."""

import msgspec

from consistency import Transaction
from realtime.access.domains import ROOM
from realtime.access.permissions import MEMBER, Permission
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, Id
from realtime.features.accounts.store import merged_guests
from realtime.features.chat.events import (
    ChatDeletion,
    ChatMessage,
    ChatNote,
    ChatTombstone,
    find,
    post,
    store,
)
from realtime.features.chat.history import CHAT_RESOURCE
from realtime.features.rooms.moderation import moderate
from realtime.features.rooms.store import save_room

MAX_ANNOUNCED = 250
"""Deletions that one purge sends. Beyond that, starting afresh costs each observer less."""
# What release 0.1.0 wrote has its author only in `data`. A message later than the notice is not it.
_TAKE_ALL_BY = """
WITH taken AS (
    DELETE FROM chat_events WHERE room_id = $1 AND kind IN ('message', 'playback')
    AND coalesce(author, data -> 'user' ->> 'id') = ANY($2)
    RETURNING seq, prev, id, (data ->> 'at')::bigint AS at, data ->> 'text' AS text
)
SELECT seq, prev, taken.id, at, text = notice AND at <= notice_at AS is_pinned
FROM taken JOIN rooms ON rooms.id = $1 ORDER BY seq
"""


class DeleteMessage(Fields, frozen=True):
    message: Id


@command("chat.delete", needs=MEMBER)
async def delete(context: Context, fields: DeleteMessage) -> None:
    """Delete a message or a note for everyone, for good. Without `chat.moderate`, only your own."""
    seq, event = await find(context.connection, context.room, fields.message)
    if isinstance(event, ChatMessage | ChatNote):
        await moderate(context, "chat.delete", event.user.id, Permission.CHAT_MODERATE)
        await _erase(context.transaction, context.room, seq, event)


async def _erase(transaction: Transaction, room: str, seq: int, message: ChatMessage | ChatNote) -> None:
    """Overwrite a message in the history and in the log, keeping its `seq`, and tell those who have it."""
    data = msgspec.json.encode(ChatTombstone(message.id, message.at))
    query = (
        "UPDATE chat_events SET kind = 'deleted', author = NULL, data = $3 WHERE room_id = $1 AND seq = $2"
    )
    await transaction.connection.execute(query, room, seq, data.decode())
    await transaction.redact(ROOM(room), seq, data)
    await post(transaction, room, ChatDeletion(message.id, round(transaction.now * 1000)))


async def purge(transaction: Transaction, room: str, user: str) -> None:
    """Delete all of a person's messages and notes, also those that they wrote as a guest.

    A few go as by `chat.delete`. Of many, only the last does, and the rest leave no tombstone. Instead
    observers get a reset, and the stored chain is broken, which turns every resume into one too.
    """
    authors = [user, *await merged_guests(transaction.connection, user)]
    rows = await transaction.connection.fetch(_TAKE_ALL_BY, room, authors)
    if not rows:
        return
    tombstones = {row["seq"]: ChatTombstone(row["id"] or "", row["at"]) for row in rows}
    await transaction.redact_each(ROOM(room), {seq: msgspec.json.encode(t) for seq, t in tombstones.items()})
    if any(row["is_pinned"] for row in rows):
        await save_room(transaction, room, notice="")
    reset_at = None
    if len(rows) > MAX_ANNOUNCED or not all(row["id"] for row in rows):  # No deletion can name such a note.
        rows, reset_at = rows[-1:], transaction.append(ROOM(room), CHAT_RESOURCE.reset_topic).seq
    for row in rows:
        tombstone = tombstones[row["seq"]]
        await store(transaction, room, row["seq"], row["prev"], tombstone, msgspec.json.encode(tombstone))
        await post(transaction, room, ChatDeletion(tombstone.id, round(transaction.now * 1000)), reset_at)
