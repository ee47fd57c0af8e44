"""Jobs that prune the stored chat, and take deleted users' names off it.

Messages are counted apart from other events, so a flood of notes cannot push them out.
"""

from consistency import Transaction
from realtime.engine.services import Services
from realtime.features.accounts.store import merged_guests
from realtime.features.rooms.room_rules import MAX_SLOW_MODE_SECONDS

MAX_MESSAGES = 10_000
MAX_NOTES = 1_000
"""Events of every other kind, together."""
_PRUNE_BATCH = 500

# If this node dies before it has pruned the room, further chat marks the room again.
_TAKE_ROOM = """
DELETE FROM chat_grown WHERE room_id = (SELECT room_id FROM chat_grown LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING room_id
"""
# Oldest first, so that the messages that remain never have a hole among them.
_PRUNE = """
WITH gone AS (
    DELETE FROM chat_events WHERE room_id = $1 AND seq = ANY(ARRAY(
        SELECT seq FROM chat_events WHERE room_id = $1 AND (kind = 'message') = $2 AND seq <= (
            SELECT seq FROM chat_events WHERE room_id = $1 AND (kind = 'message') = $2
            ORDER BY seq DESC OFFSET $3 LIMIT 1
        ) ORDER BY seq LIMIT $4
    )) RETURNING 1
) SELECT count(*) FROM gone
"""
_FORGET_WAITS = """
DELETE FROM chat_last_sent WHERE room_id = $1 AND user_id = ANY(ARRAY(
    SELECT user_id FROM chat_last_sent WHERE room_id = $1 AND at < extract(epoch FROM now()) - $2
    FOR UPDATE SKIP LOCKED
))
"""
_ANONYMIZE_IN_ONE_ROOM = """
WITH task AS (
    DELETE FROM names_to_erase WHERE (user_id, room_id) = (
        SELECT user_id, room_id FROM names_to_erase LIMIT 1 FOR UPDATE SKIP LOCKED
    ) RETURNING user_id, room_id
), anonymized AS (
    UPDATE chat_events SET data = jsonb_set(data::jsonb, '{user,name}', to_jsonb(users.name))::json
    FROM task JOIN users ON users.id = user_id
    WHERE chat_events.room_id = task.room_id AND data -> 'user' ->> 'id' = user_id
)
SELECT count(*) FROM task
"""


async def prune(services: Services) -> None:
    """The newest event is always kept, so every live cursor stays valid."""
    database = services.coordinator.database
    while room := await database.fetchval(_TAKE_ROOM):
        await database.fetchval(_FORGET_WAITS, room, MAX_SLOW_MODE_SECONDS)
        for messages, kept in ((True, MAX_MESSAGES), (False, MAX_NOTES)):
            while await database.fetchval(_PRUNE, room, messages, kept, _PRUNE_BATCH) == _PRUNE_BATCH:
                pass


async def queue_anonymizing(transaction: Transaction, user: str) -> None:
    """List every room that the user was ever in, also as a guest, for `anonymize`."""
    await transaction.connection.execute(
        "INSERT INTO names_to_erase SELECT user_id, room_id FROM members WHERE user_id = ANY($1)",
        [user, *await merged_guests(transaction.connection, user)],
    )


async def anonymize(services: Services) -> None:
    """Chats have no index by author, so this runs after the deletion, a room at a time, under no lock."""
    while await services.coordinator.database.fetchval(_ANONYMIZE_IN_ONE_ROOM):
        pass
