"""Passes WebRTC's offers, answers and candidates between two seats. They hold people's addresses."""

from collections.abc import Sequence
from typing import Annotated

import msgspec

from realtime.access.permissions import Permission
from realtime.engine.decoding import Count, Fields, Id
from realtime.engine.messages import MAX_SIGNAL_BYTES, MessageContext, message
from realtime.engine.resources import Signals
from realtime.errors import Refusal
from realtime.features.voice import rules
from realtime.features.voice.roster import load_roster

_Text = Annotated[str, msgspec.Meta(max_length=MAX_SIGNAL_BYTES)]


class VoiceSetup(Fields, frozen=True):
    seat: Id
    """The sender's."""
    to: Id
    """The recipient's seat."""
    attempt: Count
    """The seat with the lower id offers, and raises this for each new connection. The answer repeats it."""
    sdp: _Text
    candidates: Annotated[list[_Text], msgspec.Meta(max_length=64)] = msgspec.field(default_factory=list)


SETUP_RESOURCE = Signals(
    name="voice_setup",
    needs=Permission.VOICE_TALK,
    data=VoiceSetup,
    about="Each `voice.signal` that is addressed to your seat in the call.",
)


def _recipient(seats: Sequence[rules.Seat], sender: str, fields: VoiceSetup) -> str:
    rules.own_seat(seats, fields.seat, sender)
    for seat in seats:
        if seat.id == fields.to:
            return seat.user
    raise Refusal("voice.peer_left")


@message("voice.signal", needs=Permission.VOICE_TALK)
async def signal(context: MessageContext, fields: VoiceSetup) -> None:
    """Send call set-up to one other seat. It may be lost, so repeat it until you are connected."""
    roster = await load_roster(context.services.coordinator.database, context.room)
    context.signal(SETUP_RESOURCE, fields, to=_recipient(roster.seats, context.actor.user, fields))
