"""The notice that is pinned above a chat."""

from typing import Annotated

import msgspec

from realtime.access.permissions import Permission
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, require_text
from realtime.features.rooms.store import SETTINGS_CHANGES, save_room

MAX_NOTICE_LENGTH = 500


class PinNotice(Fields, frozen=True):
    text: Annotated[str, msgspec.Meta(max_length=MAX_NOTICE_LENGTH)]

    def __post_init__(self) -> None:
        if self.text:
            require_text("text", self.text)


@command("chat.pin", needs=Permission.CHAT_MODERATE, limit=SETTINGS_CHANGES, audited=True)
async def pin(context: Context, fields: PinNotice) -> None:
    """Set the `notice` in the room's settings, which every member can read. Empty text removes it.

    If it is the text of an earlier message, a purge of that message's author removes it too.
    """
    at = round(context.transaction.now * 1000)
    await save_room(context.transaction, context.room, notice=fields.text, notice_at=at)
