"""What appears in a chat."""

import msgspec

from realtime.core.people import Person

LONGEST_MESSAGE = 4000


class ChatMessage(msgspec.Struct, frozen=True, tag="message", tag_field="kind"):
    id: str
    user: Person
    text: str
    at: int


ChatEvent = ChatMessage
