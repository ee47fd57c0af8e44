"""What a chat shows for a moment and never stores: reactions, and who is typing."""

from typing import Literal

import msgspec

from consistency import Connection, Rate, Versioned, View
from realtime.access.domains import ACCESS
from realtime.access.permissions import Permission
from realtime.access.rights import Person
from realtime.engine.decoding import Fields
from realtime.engine.messages import MessageContext, message
from realtime.engine.resources import Signals

MAX_MEMBERS_FOR_TYPING = 50
TYPING = Rate("notices of typing", burst=20, every=1)

ReactionName = Literal["love", "laugh", "wow", "sad", "like", "fire"]


class Reaction(msgspec.Struct, frozen=True):
    user: Person
    reaction: ReactionName


class React(Fields, frozen=True):
    reaction: ReactionName


REACTIONS_RESOURCE = Signals(
    name="reactions",
    needs=Permission.CHAT_READ,
    data=Reaction,
    about="Reactions to the video, as they happen.",
)


@message("chat.react", needs=Permission.CHAT_SEND)
async def react(context: MessageContext, fields: React) -> None:
    """Show a reaction to those who observe `reactions` just now. It is not stored, and may be lost."""
    author = Person(context.actor.user, context.actor.name)
    context.signal(REACTIONS_RESOURCE, Reaction(author, fields.reaction))


class Typing(msgspec.Struct, frozen=True):
    user: Person


TYPING_RESOURCE = Signals(
    name="typing",
    needs=Permission.CHAT_READ,
    data=Typing,
    about=f"Who is writing a message, in a room of up to {MAX_MEMBERS_FOR_TYPING} members.",
)


async def _load_size(connection: Connection, room: str) -> Versioned[int]:
    row = await connection.fetchrow("SELECT member_count, version FROM room_access WHERE room_id = $1", room)
    return Versioned(row["member_count"], (row["version"],)) if row else Versioned(0, (0,))


_SIZE_VIEW: View[int] = View("member_count", int, sources=[ACCESS], load=_load_size)


@message("chat.typing", needs=Permission.CHAT_SEND, limit=TYPING, reads=[_SIZE_VIEW])
async def announce_typing(context: MessageContext, fields: Fields) -> None:
    """Tell those who observe `typing` that you are writing. Repeat it every few seconds while you are.

    In a room of over 50 members it reaches nobody.
    """
    if context.content[_SIZE_VIEW(context.room)].value <= MAX_MEMBERS_FOR_TYPING:
        context.signal(TYPING_RESOURCE, Typing(Person(context.actor.user, context.actor.name)))
