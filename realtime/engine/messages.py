"""The road of what is frequent and short-lived: limit, decode, authorize, run the handler.

A message takes no room lock and leaves no receipt, so a crowd's reactions and reports never queue ahead of
a pause. Its rights come from a strong read, which sees every removal that was acknowledged before it. For a
subscriber that is the pump's next read of Access, which all the room's messages share.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, get_type_hints

import msgspec

from consistency import Rate, Readings, View
from realtime.access.domains import ROOM
from realtime.access.permissions import Need, Permission
from realtime.access.rights import Rights
from realtime.engine import limits
from realtime.engine.decoding import Fields, convert
from realtime.engine.resources import Signals
from realtime.engine.services import Authorized, Caller, Services
from realtime.errors import Refusal

MAX_SIGNAL_BYTES = 4096


@dataclass(frozen=True, slots=True)
class MessageContext:
    services: Services
    caller: Caller
    room: str
    actor: Rights
    content: Readings
    """The views that the message `reads`."""

    def signal(self, resource: Signals, data: object, *, to: str = "") -> None:
        """Send to the resource's observers on every node, or only to those of the user whose `Id` is `to`."""
        payload = msgspec.json.encode(data)
        if len(payload) > MAX_SIGNAL_BYTES:
            raise Refusal("signal.too_large", max=MAX_SIGNAL_BYTES)
        self.services.coordinator.signal(ROOM(self.room), resource.topic_for(to), payload)


Handler = Callable[[MessageContext, Any], Awaitable[None]]
SharedCheck = Callable[[Need, Sequence[View[Any]]], Awaitable[Authorized | None]]


@dataclass(frozen=True, slots=True)
class Message:
    name: str
    need: Need
    handler: Handler
    fields: type[Fields]
    limit: Rate
    reads: Sequence[View[Any]]
    result: ClassVar = type(None)


def message(
    name: str, *, needs: Need | Permission, limit: Rate = limits.COMMANDS, reads: Sequence[View[Any]] = ()
) -> Callable[[Handler], Message]:
    """Declare `async def handler(context, fields) -> None`. It runs again if the message is sent again."""
    return lambda handler: Message(
        name, Need.of(needs), handler, get_type_hints(handler)["fields"], limit, reads
    )


async def run_message(
    services: Services,
    caller: Caller,
    room: str,
    message: Message,
    given: Mapping[str, Any] | Fields,
    shared_check: SharedCheck | None = None,
) -> None:
    limits.spend_here(services, message.limit, caller.require_token().user)
    fields = convert(given, message.fields)
    authorized = await shared_check(message.need, message.reads) if shared_check else None
    if authorized is None:
        content = [view(room) for view in message.reads]
        authorized = await services.authorize(caller, room, message.need, content)
    context = MessageContext(services, caller, room, authorized.rights, authorized.content)
    await message.handler(context, fields)
