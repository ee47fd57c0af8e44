"""Declaring a command. `execution.py` is the road that each one travels."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from consistency import Connection, RowView, Transaction
from realtime.core.decoding import Fields
from realtime.core.permissions import Need, Permission
from realtime.core.rights import Rights
from realtime.core.services import Caller, Services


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
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    need: Need
    handler: Handler
    fields: type[Fields]
    result: Any
    secret: bool
    admits: Callable[[Any], str] | None
    signs_out: Callable[[Any], str] | None
    audited: bool
    reads: Sequence[RowView[Any]]
    brief: bool


COMMANDS: dict[str, Command] = {}


def command(
    name: str,
    *,
    needs: Need | Permission,
    secret: bool = False,
    admits: Callable[[Any], str] | None = None,
    signs_out: Callable[[Any], str] | None = None,
    audited: bool = False,
    reads: Sequence[RowView[Any]] = (),
    brief: bool = False,
) -> Callable[[H], H]:
    """Register `async def handler(context, fields) -> result`. Its annotations are the wire format.

    A handler may be run again after a rollback, so it must have no effect outside its transaction.
    `secret`: the result is stored sealed, and a repeat gets it only while the caller still meets the need.
    `admits`: names the user that the command lets in, who must be locked against a ban meanwhile.
    `signs_out`: names the user whose logins the command ends, which takes their exclusive lock.
    `audited`: each use goes into the room's audit trail, with its fields.
    `reads`: views of the room that the handler will `transaction.read`. They come with the rights.
    `brief`: it never takes long, so a busy node may commit it together with other rooms' commands.
    """

    def register(handler: H) -> H:
        if name in COMMANDS:
            raise ValueError(f"the command {name} is declared twice")
        hints = get_type_hints(handler)
        COMMANDS[name] = Command(
            name,
            Need.of(needs),
            handler,
            hints["fields"],
            hints["return"],
            secret,
            admits,
            signs_out,
            audited,
            reads,
            brief,
        )
        return handler

    return register
