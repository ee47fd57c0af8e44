"""Saying something in a chat, and the notes that playback leaves there."""

from typing import Annotated

import msgspec
from msgspec import UNSET, UnsetType

from consistency import Rate
from realtime.access.permissions import Permission, Role
from realtime.access.rights import Person
from realtime.access.tokens import new_id
from realtime.engine import storage
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, Id, require_text
from realtime.errors import Refusal
from realtime.features.chat import filters, slow_mode
from realtime.features.chat.events import (
    ChatMessage,
    ChatNote,
    HostRole,
    PlaybackAction,
    RepliedTo,
    find,
    post,
)

MAX_MESSAGE_LENGTH = 4000
MAX_MENTIONS = 10
# Counted apart from other commands, so that someone who chats too fast can still pause.
CHAT_MESSAGES = Rate("chat messages", burst=150, every=0.5)
_SHOWN_ROLES: dict[Role, HostRole] = {Role.MODERATOR: "moderator", Role.OWNER: "owner"}
# Only the form that the server gives ids, or it could carry text past the filter.
_MediaId = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{20}$", max_length=20)]
# A guest's id, as on an old message, means the account that they became.
_MENTIONED = """
SELECT member.* FROM unnest($2::text[]) WITH ORDINALITY AS asked (person, place)
LEFT JOIN LATERAL (
    SELECT user_id, status = 'member' AS is_inside FROM users
    JOIN members ON room_id = $1 AND user_id = coalesce(merged_into, users.id)
    WHERE users.id = person OFFSET 0
) AS member ON true
ORDER BY place
"""


class SendMessage(Fields, frozen=True):
    text: Annotated[str, msgspec.Meta(max_length=MAX_MESSAGE_LENGTH)]
    reply_to: Id | UnsetType = UNSET
    mentions: Annotated[list[Id], msgspec.Meta(max_length=MAX_MENTIONS)] | UnsetType = UNSET
    media: _MediaId | UnsetType = UNSET

    def __post_init__(self) -> None:
        require_text("text", self.text)


class MessageSent(msgspec.Struct, frozen=True):
    id: str


@command("chat.send", needs=Permission.CHAT_SEND, limit=CHAT_MESSAGES, brief=True, can_wait=True)
async def send(context: Context, fields: SendMessage) -> MessageSent:
    """Say something to the room.

    `reply_to` is the id of one of its messages. `mentions` are the ids of members, whose attention it is for.
    `media` is the id of the item that times in the text are about. It need not be in the playlist.
    """
    actor = context.actor
    storage.require_space(context.services, actor.user)
    if (limits := actor.chat_limits) and Permission.CHAT_MODERATE not in actor.permissions:
        if limits.filter_id:
            await filters.require_allowed(context, limits.filter_id, fields.text)
        if limits.slow_mode:
            await slow_mode.count_message(context, limits.slow_mode)
    message = ChatMessage(
        new_id(),
        Person(actor.user, actor.name),
        fields.text,
        round(context.transaction.now * 1000),
        _SHOWN_ROLES.get(actor.role, UNSET),
        actor.bot or UNSET,
        await _mentioned(context, fields.mentions) or UNSET if fields.mentions else UNSET,
        await _replied_to(context, fields.reply_to) if fields.reply_to else UNSET,
        fields.media,
    )
    await post(context.transaction, context.room, message)
    return MessageSent(message.id)


async def _mentioned(context: Context, users: list[str]) -> list[str]:
    """Someone who has gone while the message was being written is left out, so that it can still be sent."""
    rows = await context.connection.fetch(_MENTIONED, context.room, users)
    if any(row["user_id"] is None for row in rows):
        raise Refusal("chat.no_such_person")
    return list({row["user_id"]: None for row in rows if row["is_inside"]})


async def _replied_to(context: Context, message: str) -> RepliedTo:
    """For the same reason, it may have been deleted."""
    seq, event = await find(context.connection, context.room, message)
    if isinstance(event, ChatNote):
        raise Refusal("chat.no_such_message")
    return RepliedTo(message, seq)


async def note_playback(context: Context, action: PlaybackAction, position: float) -> None:
    """A note names no item: it outlasts the item, and its readers may not be allowed to see the playlist."""
    actor, at = context.actor, round(context.transaction.now * 1000)
    # A name can say anything, so someone who may not chat is known only by their id.
    author = Person(actor.user, actor.name if Permission.CHAT_SEND in actor.permissions else "")
    note = ChatNote(id=new_id(), user=author, action=action, position=round(position, 3), at=at)
    await post(context.transaction, context.room, note)
