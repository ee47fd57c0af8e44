"""A room's blocked words and links: setting them, showing them to moderators, and applying them."""

from typing import Annotated

import msgspec
from cachetools import TTLCache

from consistency import Connection, Versioned
from realtime.access import audit
from realtime.access.permissions import Permission
from realtime.access.tokens import new_id
from realtime.engine import storage
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, require_line
from realtime.engine.resources import State
from realtime.features.chat.filter_rules import Filter, require_matchable
from realtime.features.rooms.store import SETTINGS_CHANGES, save_room

MAX_WORDS, MAX_WORD_LENGTH = 500, 50
_LOAD = """
SELECT version, words, links FROM rooms LEFT JOIN chat_filters ON room_id = rooms.id WHERE rooms.id = $1
"""
_SAVE = """
INSERT INTO chat_filters VALUES ($1, $2, $3) ON CONFLICT (room_id) DO UPDATE SET words = $2, links = $3
"""


class BlockList(msgspec.Struct, frozen=True):
    words: list[str]
    links: bool


class SetChatFilter(Fields, frozen=True):
    words: Annotated[
        list[Annotated[str, msgspec.Meta(max_length=MAX_WORD_LENGTH)]], msgspec.Meta(max_length=MAX_WORDS)
    ]
    links: bool

    def __post_init__(self) -> None:
        for place, word in enumerate(self.words):
            require_line(f"words[{place}]", word)


class _Recorded(msgspec.Struct, frozen=True):
    """Those who read the audit trail may not be allowed to see the words."""

    word_count: int
    links: bool


class _Filters(TTLCache[str, Filter]):
    """By their ids, which come with the rights. An id is never used for another filter."""

    def __init__(self) -> None:
        super().__init__(1000, ttl=600)


async def _load(connection: Connection, room: str) -> Versioned[BlockList]:
    row = await connection.fetchrow(_LOAD, room)
    version, words, links = row or (0, None, None)
    return Versioned(BlockList(words or [], bool(links)), (version,))


FILTER_RESOURCE = State(
    name="chat_filter",
    needs=Permission.CHAT_MODERATE,
    data=BlockList,
    source=_load,
    topic="settings",
    about="The words that are blocked in the chat, and whether links are.",
)


@command("chat.filter", needs=Permission.CHAT_MODERATE, limit=SETTINGS_CHANGES)
async def set_filter(context: Context, fields: SetChatFilter) -> None:
    """Replace the blocked words and phrases, and say whether links are blocked.

    A `*` at the start or the end of a word stands for any letters. Moderators of the chat are exempt.
    """
    transaction, room, words = context.transaction, context.room, list(dict.fromkeys(fields.words))
    for word in words:
        require_matchable(word)
    if words:
        storage.require_space(context.services, context.actor.user)
    await transaction.defer(_SAVE, room, words, fields.links)
    await save_room(transaction, room, chat_filter=new_id() if words or fields.links else "")
    await audit.record(
        transaction, room, context.actor.user, "chat.filter", _Recorded(len(words), fields.links)
    )


async def require_allowed(context: Context, filter_id: str, text: str) -> None:
    filters = context.services.local(_Filters)
    if (found := filters.get(filter_id)) is None:
        stored = (await _load(context.connection, context.room)).value
        found = filters[filter_id] = Filter(stored.words, links=stored.links)
    found.check(text)
