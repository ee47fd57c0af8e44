"""The one road of a command, from HTTP or a socket: decode, lock, authorize, run, commit."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import msgspec

from consistency import Request, Transaction
from realtime.core import audit, sealing
from realtime.core.activity import Activity
from realtime.core.commands import COMMANDS, Command, Context
from realtime.core.decoding import Fields, RequestId, convert
from realtime.core.domains import ROOM, USER
from realtime.core.errors import Code, Refusal
from realtime.core.ids import Token
from realtime.core.rights import admit, authenticate
from realtime.core.rights_store import LOGIN, STANDING
from realtime.core.services import Caller, Services


class Envelope(msgspec.Struct, frozen=True):
    """What every client frame has."""

    type: str
    id: RequestId


def open_envelope(frame: Mapping[str, Any]) -> tuple[Envelope, dict[str, Any]]:
    envelope = convert({key: frame[key] for key in ("type", "id") if key in frame}, Envelope)
    return envelope, {key: value for key, value in frame.items() if key not in ("type", "id")}


def find_command(name: str) -> Command:
    if name not in COMMANDS:
        guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name[:64], COMMANDS, 1))
        raise Refusal(Code.INVALID, f"There is no command of type {name[:64]!r}.{guess}")
    return COMMANDS[name]


def request_for(token: Token, room: str, request_id: str, name: str, fields: Fields) -> Request:
    """Keyed by the token, which is stored nowhere, so that a receipt tells nothing about a password."""
    payload = msgspec.json.encode([name, fields], order="deterministic")
    return Request.of(f"{token.login}:{room}", request_id, payload, secret=token.text.encode())


async def execute(
    services: Services, caller: Caller, room: str, command: Command, request_id: str, fields: Fields
) -> bytes:
    """Run a command once, however often it is sent, and return its result as JSON."""
    token = caller.require_token()
    its_login, its_standing = LOGIN(token.user, token.login), STANDING(room, token.user)

    async def run(transaction: Transaction) -> bytes:
        login = authenticate((await transaction.read(its_login)).value, transaction.now)
        # The receipt comes before the rights, so that a repeated `member.leave` still gets its answer.
        first = transaction.replay()
        if first is not None and not command.secret:
            return first
        standing = (await transaction.read(its_standing)).value
        actor = admit(login, standing, room)
        actor.require(command.need)
        services.local(Activity).note(token.user, room)
        if first is not None:
            return sealing.unseal(token, first)
        result = await command.handler(Context(services, caller, transaction, room, actor), fields)
        answer = msgspec.json.encode({} if result is None else result)
        transaction.answer(sealing.seal(token, answer) if command.secret else answer)
        if command.audited:
            await audit.record(transaction, room, actor.user, command.name, fields)
        return answer

    users = [token.user, command.admits(fields)] if command.admits else [token.user]
    return await services.coordinator.write(
        run,
        shared=[USER(user) for user in users],
        exclusive=[ROOM(room), *([USER(command.signs_out(fields))] if command.signs_out else [])],
        request=request_for(token, room, request_id, command.name, fields),
        reads=[its_login, its_standing, *(view(room) for view in command.reads)],
        together=True,
        brief=command.brief,
    )
