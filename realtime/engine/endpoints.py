"""Requests that are neither commands nor resources, such as signing in, joining and fetching a file.

Each declares who may call it. That is checked before the handler runs, again under the locks of each write,
and again after each read, so no handler has to remember to.
"""

import io
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar, get_type_hints

import msgspec

from consistency import Entry, Owner, Rate, Readings, Request, Transaction, View
from realtime.access.domains import ROOM, USER
from realtime.access.permissions import Need, Permission, Who
from realtime.access.rights import Login
from realtime.access.store import rights_under_lock
from realtime.access.tokens import Token
from realtime.engine import limits
from realtime.engine.budgets import Budget
from realtime.engine.commands import write_as
from realtime.engine.decoding import MAX_JSON_BYTES, convert
from realtime.engine.services import Caller, Services
from realtime.engine.stream_turns import StreamTurns

T = TypeVar("T")


class FilePart(NamedTuple):
    """Bytes that a transport takes from a file itself. It stays open until the next chunk is asked for."""

    file: io.FileIO
    offset: int
    length: int


Chunks = AsyncIterator[bytes]
"""A request's body, as it arrives."""
Read = Callable[[int, int | None], AsyncGenerator[bytes | FilePart]]


@dataclass(frozen=True, slots=True)
class Document:
    """A reply that is not to be encoded as JSON."""

    content_type: str
    body: bytes


class Stream(msgspec.Struct, frozen=True):
    """A reply that is sent as it is read. It stops if the caller loses the right to it."""

    content_type: str
    read: Read
    """Yields the bytes from one offset up to another, or to the end. Each chunk costs a check of rights."""
    size: int | None = None
    """With a size, clients may ask for a range."""
    max_age: int = 0
    """Seconds for which the caller's own browser may keep it."""
    finished: bool = False
    """All of it existed when the handler returned, so the check after that covers the first chunk."""


@dataclass(frozen=True, slots=True)
class Redirect:
    url: str


@dataclass(slots=True)
class Call:
    services: Services
    caller: Caller
    path: Mapping[str, str]
    """The values of the path's `{placeholders}`."""
    browser_token: Token | None = None
    """What the browser's cookie is to hold afterwards. Assign to it to sign the browser in or out."""
    renew_cookie: bool = False
    need: Who | Need = Who.ANYONE
    reads: Sequence[Entry[Any]] = ()
    content: Readings = field(init=False)
    """The endpoint's `reads`, as of the last check of rights."""
    prefetched: object = None
    login: Login = field(init=False)
    """Set by a need for a login. It may refuse a write early, but never authorizes one."""

    @property
    def room(self) -> str:
        return self.path["room"]

    @property
    def user(self) -> str:
        return self.caller.require_token().user

    def budget(self) -> Budget:
        """Only after the need has been checked."""
        return Budget(self.services, self.caller, anonymous=self.need is Who.ANYONE)

    async def require(self, need: Who | Need) -> None:
        """Check a need now, and in place of the declared one from here on."""
        self.need = need
        if isinstance(need, Need):
            self.content = (await self.services.authorize(self.caller, self.room, need, self.reads)).content
        elif need is not Who.ANYONE:
            self.login = await self.services.authenticate(self.caller, need)

    async def write(
        self,
        body: Callable[[Transaction], Awaitable[T]],
        *,
        also: Collection[Owner] = (),
        request: Request | None = None,
    ) -> T:
        """Run `body` under the locks of the user and room in the path, or else of the caller.

        `also` locks what the path cannot name, such as something new.
        """
        owners, need = (
            [kind(self.path[kind.name]) for kind in (USER, ROOM) if kind.name in self.path],
            self.need,
        )
        if need is Who.ANYONE:
            return await self.services.coordinator.write(body, exclusive=[*owners, *also], request=request)

        async def run(transaction: Transaction, login: Login) -> T:
            if isinstance(need, Need):
                await rights_under_lock(transaction, login, self.room, need)
            return await body(transaction)

        return await write_as(
            self.services,
            self.caller.require_token(),
            run,
            who=need if isinstance(need, Who) else Who.SIGNED_IN,
            exclusive=[*(owners or [USER(self.user)]), *also],
            request=request,
        )


Handler = Callable[..., Awaitable[object]]


@dataclass(frozen=True, slots=True)
class Endpoint:
    method: str
    path: str
    need: Who | Need
    limit: Rate | None
    status: int
    max_bytes: int
    reads: Sequence[View[Any]]
    prefetch: Callable[[Call], object] | None
    handler: Handler
    chunked: bool
    body: Any
    query: Any
    result: Any


def endpoint(
    method: str,
    path: str,
    *,
    needs: Who | Need | Permission,
    limit: Rate | None = None,
    status: int = 200,
    max_bytes: int = MAX_JSON_BYTES,
    reads: Sequence[View[Any]] = (),
    prefetch: Callable[[Call], object] | None = None,
) -> Callable[[Handler], Endpoint]:
    """Declare `async def handler(call, body?, query?) -> result`. `limit` is counted for each user.

    `body` is a `Fields`, bytes or `Chunks`, and `query` a `Fields`. The result is a struct, None, or a
    `Document`, `Stream` or `Redirect`. `reads` are views keyed by the path's first values, which come with
    the rights. `prefetch` looks cheaply for the result before rights are read. If the handler then returns
    `call.prefetched`, that one check has come after the content, and is enough.
    """
    need = needs if isinstance(needs, Who) else Need.of(needs)

    def declare(handler: Handler) -> Endpoint:
        hints = get_type_hints(handler)
        if hints["return"] is Stream and method != "GET":
            raise ValueError(f"{method} {path} returns a stream, which only a GET may")
        chunked = hints.get("body") == Chunks
        types = (bytes if chunked else hints.get("body"), hints.get("query"), hints["return"])
        return Endpoint(
            method, path, need, limit, status, max_bytes, reads, prefetch, handler, chunked, *types
        )

    return declare


async def run_endpoint(
    call: Call,
    endpoint: Endpoint,
    query: Mapping[str, str],
    body: Mapping[str, Any] | Chunks,
    body_size: int | None = None,
) -> object:
    """A file is read last, so that strangers and floods cost no memory."""
    values, streamed = list(call.path.values()), endpoint.result is Stream
    call.reads = [view(*values[: len(view.sources[0].key)]) for view in endpoint.reads]
    if streamed:
        await call.services.local(StreamTurns).take()
    call.prefetched = endpoint.prefetch and endpoint.prefetch(call)
    await call.require(endpoint.need)
    arguments: dict[str, object] = {}
    if endpoint.query:
        arguments["query"] = convert(dict(query), endpoint.query, strict=False)
    if endpoint.body and isinstance(body, Mapping):
        arguments["body"] = convert(body, endpoint.body)
    if endpoint.limit:
        await limits.spend(call.services, (endpoint.limit, call.user))
    if endpoint.body and not isinstance(body, Mapping):
        if endpoint.chunked:
            return await endpoint.handler(call, body=body, **arguments)
        await (budget := call.budget()).pace()
        with budget.holding(min(body_size or endpoint.max_bytes, endpoint.max_bytes)):
            return await endpoint.handler(call, body=b"".join([chunk async for chunk in body]), **arguments)
    if endpoint.method != "GET":
        return await endpoint.handler(call, **arguments)
    if not streamed and endpoint.need is not Who.ANYONE:
        await call.budget().pace()
    result = None
    try:
        result = await endpoint.handler(call, **arguments)
    finally:  # A refusal can reveal content too, such as whether something exists.
        if result is None or result is not call.prefetched:
            if isinstance(result, Stream):  # All who waited for the same segment come here at once.
                await call.services.local(StreamTurns).take()
            await _check_again(call)
    if isinstance(result, Stream):
        return msgspec.structs.replace(result, read=partial(_guarded, call, result))
    return result


async def _check_again(call: Call) -> None:
    """Content first, rights second: then nothing that was written after a removal is shown."""
    await call.require(call.need)


async def _guarded(
    call: Call, stream: Stream, start: int, stop: int | None
) -> AsyncGenerator[bytes | FilePart]:
    checked = stream.finished
    async with aclosing(stream.read(start, stop)) as chunks:
        async for chunk in chunks:
            if not checked:
                await call.services.local(StreamTurns).take()
                await _check_again(call)
            checked = False
            yield chunk
