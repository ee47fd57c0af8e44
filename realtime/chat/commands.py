"""The chat's resource and commands."""

from typing import Annotated

import msgspec

from realtime.chat import store
from realtime.chat.events import LONGEST_MESSAGE, ChatEvent, ChatMessage
from realtime.core.commands import Context, command
from realtime.core.decoding import Fields, require_text
from realtime.core.ids import new_id
from realtime.core.people import Person
from realtime.core.permissions import Permission
from realtime.core.resources import Events, declare

declare(
    Events(
        name=store.TOPIC,
        needs=Permission.CHAT_READ,
        data=ChatEvent,
        replay=store.replay,
        latest=store.load_latest,
        latest_data=store.LatestMessages,
        about="What was said, in order.",
    )
)


class Say(Fields, frozen=True):
    text: Annotated[str, msgspec.Meta(max_length=LONGEST_MESSAGE)]

    def __post_init__(self) -> None:
        require_text("text", self.text)


class Said(msgspec.Struct, frozen=True):
    id: str


@command("chat.send", needs=Permission.CHAT_SEND)
async def send(context: Context, fields: Say) -> Said:
    """Say something to the room."""
    author = Person(context.actor.user, context.actor.name)
    message = ChatMessage(new_id(), author, fields.text, round(context.transaction.now * 1000))
    await store.post(context.transaction, context.room, message)
    return Said(message.id)
