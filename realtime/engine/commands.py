"""The road of anything that is stored: limit, decode, lock, authorize, run the handler, commit."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, get_type_hints

import msgspec

from consistency import Connection, Entry, Owner, Rate, Request, RowView, Transaction
from realtime.access import audit
from realtime.access.domains import ROOM, USER
from realtime.access.permissions import Need, Permission, Who
from realtime.access.rights import Login, Rights
from realtime.access.store import LOGIN_VIEW, MEMBERSHIP_VIEW, login_under_lock, rights_under_lock
from realtime.access.tokens import Token
from realtime.engine import limits, storage
from realtime.engine.budgets import Budget
from realtime.engine.decoding import Fields, convert
from realtime.engine.services import Caller, Services
from realtime.errors import Refusal

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Context:
    """A command in progress: the room is locked, and the actor's rights were read under that lock."""

    services: Services
    caller: Caller
    transaction: Transaction
    room: str
    actor: Rights

    @property
    def connection(self) -> Connection:
        return self.transaction.connection


Handler = Callable[[Context, Any], Awaitable[object]]


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    need: Need
    handler: Handler
    fields: type[Fields]
    result: Any
    limit: Rate
    secret: bool
    admits: Callable[[Any], str] | None
    signs_out: Callable[[Any], str] | None
    audited: bool
    reads: Sequence[RowView[Any]]
    brief: bool
    can_wait: bool
    heavy: bool


def command(
    name: str,
    *,
    needs: Need | Permission,
    limit: Rate = limits.COMMANDS,
    secret: bool = False,
    admits: Callable[[Any], str] | None = None,
    signs_out: Callable[[Any], str] | None = None,
    audited: bool = False,
    reads: Sequence[RowView[Any]] = (),
    brief: bool = False,
    can_wait: bool = False,
    heavy: bool = False,
) -> Callable[[Handler], Command]:
    """Declare `async def handler(context, fields) -> result`. Its annotations are the wire format.

    A handler may be run again after a rollback, so it must have no effect outside its transaction.
    `secret`: the result is stored encrypted, and a repeat gets it only while the caller still meets the need.
    `admits`: names the user that the command lets in, who must be locked against a ban meanwhile.
    `signs_out`: names the user whose logins the command ends, which takes their exclusive lock.
    `audited`: each use goes into the room's audit trail, with its fields.
    `reads`: views of the room that the handler will `transaction.read`. They come with the rights.
    `brief`: it never takes long, so a busy node may commit it together with other rooms' commands.
    `can_wait`: a crowd may send it, so the room's other commands, such as a pause, go first.
    `heavy`: it may take long, so it takes turns with others like it, and its time is charged to the caller.
    """

    def declare(handler: Handler) -> Command:
        hints = get_type_hints(handler)
        options = (limit, secret, admits, signs_out, audited, reads, brief, can_wait, heavy)
        return Command(name, Need.of(needs), handler, hints["fields"], hints["return"], *options)

    return declare


class Expiry(Fields, frozen=True):
    expires: float | None = None
    """Cluster time in Unix milliseconds. A command that has not taken effect by then gets `conflict`."""


def _decode(command: Command, given: Mapping[str, Any] | Fields) -> tuple[Fields, float | None]:
    """Any command may have an expiry. It is part of the request only where the command declares it."""
    if isinstance(given, Fields) or "expires" not in given:
        return convert(given, command.fields), None
    declared = "expires" in command.fields.__struct_fields__
    own = {name: value for name, value in given.items() if declared or name != "expires"}
    return convert(own, command.fields), convert({"expires": given["expires"]}, Expiry).expires


def request_for(token: Token, room: str, request_id: str, name: str, fields: Fields) -> Request:
    """Keyed by the token, which is stored nowhere, so that a receipt tells nothing about a password.

    A receipt outlasts an upgrade, so a field that is added to a released command must default to `UNSET`.
    """
    payload = msgspec.json.encode([name, fields], order="deterministic")
    return Request.of(f"{token.login}:{room}", request_id, payload, secret=token.text.encode())


async def run_command(
    services: Services,
    caller: Caller,
    room: str,
    command: Command,
    request_id: str,
    given: Mapping[str, Any] | Fields,
    *,
    from_host: bool = False,
) -> bytes:
    """Run a command once, however often it is sent, and return its result as JSON.

    `from_host` keeps it ahead of the crowd. A connection's frames take effect in order, so a host's pause
    would otherwise wait behind their own chat.
    """
    user = caller.require_token().user
    if (extra := storage.extra_buckets(services, user)) or not command.brief:
        await limits.spend(services, (command.limit, user), *extra)
    else:  # The round trip would be a fifth of all that it costs in a busy room.
        await limits.spend_prepaid(services, command.limit, user)
    write = partial(_write, services, caller, room, command, request_id, given, from_host)
    if not command.heavy:
        return await write()
    async with Budget(services, caller).turn("commands"):
        return await write()


async def _write(
    services: Services,
    caller: Caller,
    room: str,
    command: Command,
    request_id: str,
    given: Mapping[str, Any] | Fields,
    from_host: bool,
) -> bytes:
    token = caller.require_token()
    fields, expires = _decode(command, given)

    async def run(transaction: Transaction, login: Login) -> bytes:
        # The receipt comes before the rights, so that a repeated `member.leave` still gets its answer.
        first = transaction.replay()
        if first is not None and not command.secret:
            return first
        actor = await rights_under_lock(transaction, login, room, command.need)
        services.activity.note_visit(room, token.user)
        if first is not None:
            return token.decrypt(first)
        if expires is not None and transaction.now * 1000 > expires:
            raise Refusal("request.expired")
        result = await command.handler(Context(services, caller, transaction, room, actor), fields)
        answer = msgspec.json.encode({} if result is None else result)
        transaction.answer(token.encrypt(answer) if command.secret else answer)
        if command.audited:
            await audit.record(transaction, room, actor.user, command.name, fields)
        return answer

    return await write_as(
        services,
        token,
        run,
        shared=[USER(command.admits(fields))] if command.admits else (),
        exclusive=[ROOM(room), *([USER(command.signs_out(fields))] if command.signs_out else [])],
        reads=[MEMBERSHIP_VIEW(room, token.user), *(view(room) for view in command.reads)],
        request=request_for(token, room, request_id, command.name, fields),
        together=True,
        brief=command.brief,
        can_wait=command.can_wait and not from_host,
    )


async def write_as(
    services: Services,
    token: Token,
    body: Callable[[Transaction, Login], Awaitable[T]],
    *,
    who: Who = Who.SIGNED_IN,
    shared: Collection[Owner] = (),
    reads: Collection[Entry[Any]] = (),
    **options: Any,
) -> T:
    """`Coordinator.write` for a client. Their login is locked, and is read from PostgreSQL, never a cache."""

    async def run(transaction: Transaction) -> T:
        login = await login_under_lock(transaction, token, who)
        if services.unless_suspended(login) is None:
            raise Refusal("login.ended")
        return await body(transaction, login)

    return await services.coordinator.write(
        run,
        shared=[USER(token.user), *shared],
        reads=[LOGIN_VIEW(token.user, token.login), *reads],
        **options,
    )
