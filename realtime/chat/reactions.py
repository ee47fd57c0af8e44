"""Reactions that float over the video. They are never stored."""

from typing import Literal

import msgspec

from realtime.core.commands import Context, command
from realtime.core.decoding import Fields
from realtime.core.domains import ROOM
from realtime.core.people import Person
from realtime.core.permissions import Permission
from realtime.core.resources import Signals, declare

ReactionName = Literal["love", "laugh", "wow", "sad", "like", "fire"]


class Reaction(msgspec.Struct, frozen=True):
    user: Person
    reaction: ReactionName


class React(Fields, frozen=True):
    reaction: ReactionName


REACTIONS = declare(
    Signals(
        name="reactions",
        needs=Permission.CHAT_READ,
        data=Reaction,
        about="Reactions to the video, as they happen.",
    )
)


@command("chat.react", needs=Permission.CHAT_SEND, brief=True)
async def react(context: Context, fields: React) -> None:
    """Show a reaction to those who observe `reactions` just now. It is not stored, and may be lost."""
    payload = msgspec.json.encode(Reaction(Person(context.actor.user, context.actor.name), fields.reaction))

    async def announce() -> None:
        context.services.coordinator.signal(ROOM(context.room), REACTIONS.name, payload)

    context.transaction.after_commit(announce)
