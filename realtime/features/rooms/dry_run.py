"""Telling a host what commands would revoke, by running them and keeping nothing."""

from typing import Annotated, Any, NoReturn

import msgspec

from consistency import Transaction
from realtime.access.permissions import MEMBER
from realtime.access.store import login_under_lock, rights_under_lock
from realtime.engine import limits
from realtime.engine.commands import Command, Context
from realtime.engine.decoding import Fields, convert
from realtime.engine.endpoints import Call, endpoint
from realtime.errors import Refusal
from realtime.features.rooms import lifecycle, members
from realtime.features.rooms.effects import Effects, compare, load_ways_in

_COMMANDS = {
    command.name: command
    for command in (
        members.kick,
        members.ban,
        members.set_role,
        members.set_overrides,
        members.mute,
        members.time_out,
        members.transfer,
        members.leave,
        lifecycle.update_settings,
    )
}


class Planned(Fields, frozen=True):
    type: Annotated[str, msgspec.Meta(max_length=64)]
    fields: dict[str, Any]


class Plan(Fields, frozen=True):
    commands: Annotated[list[Planned], msgspec.Meta(max_length=2)]


class _RollBackError(Exception):
    def __init__(self, effects: Effects) -> None:
        self.effects = effects


def _decode(planned: Planned) -> tuple[Command, Fields]:
    if planned.type not in _COMMANDS:
        raise Refusal("effects.not_supported", types=", ".join(_COMMANDS))
    command = _COMMANDS[planned.type]
    return command, convert(planned.fields, command.fields)


@endpoint("POST", "/api/rooms/{room}/effects", needs=MEMBER)
async def preview_effects(call: Call, body: Plan) -> Effects:
    """The bots and invites that one or two commands would revoke or guard. Nothing changes.

    It takes the commands that remove someone or change rights, and is refused whenever they would be.
    For `bot.revoke`, ask about `member.kick`.
    """
    services, room, token = call.services, call.room, call.caller.require_token()
    steps = [_decode(planned) for planned in body.commands]
    for rate in [command.limit for command, _ in steps] or [limits.COMMANDS]:
        await limits.spend(services, (rate, token.user))

    async def run(transaction: Transaction) -> NoReturn:
        login = await login_under_lock(transaction, token)
        before = await load_ways_in(transaction.connection, room)
        for command, fields in steps:
            actor = await rights_under_lock(transaction, login, room, command.need)
            await command.handler(Context(services, call.caller, transaction, room, actor), fields)
        raise _RollBackError(compare(before, await load_ways_in(transaction.connection, room)))

    try:
        async with call.budget().turn("dry runs"):
            await call.write(run)
    except _RollBackError as rolled_back:
        return rolled_back.effects
