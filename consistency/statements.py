"""A transaction's connection. It holds back writes, so that several travel as one statement.

A round trip costs more than a small write does. Held writes go out before anything else is sent, so the body
cannot tell, except that an error in one surfaces later.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from asyncpg import Record

from consistency.database import Connection
from consistency.errors import ProtocolViolation

_PARAMETER = re.compile(r"\$(\d+)")
_WRITE = re.compile(r"\s*(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)\s")


class _Held(NamedTuple):
    statement: str
    arguments: tuple[object, ...]
    if_no_row: Exception | None


@lru_cache(maxsize=512)
def _table_of(statement: str) -> str:
    match = _WRITE.match(statement)
    if match is None:
        raise ProtocolViolation("only a plain INSERT INTO, UPDATE or DELETE FROM can be held back")
    return match[1]


def _shifted(statement: str, by: int) -> str:
    return _PARAMETER.sub(lambda match: f"${int(match[1]) + by}", statement)


@lru_cache(maxsize=512)
def _folded(*statements: tuple[str, int]) -> str:
    """One statement that runs them all, and says of each whether it touched a row."""
    parts, parameters = [], 0
    for number, (statement, count) in enumerate(statements):
        parts.append(f"write{number} AS ({_shifted(statement, parameters)} RETURNING 1)")
        parameters += count
    touched = ", ".join(f"EXISTS (SELECT FROM write{number})" for number in range(len(statements)))
    return f"WITH {', '.join(parts)} SELECT {touched}"


class Statements:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._held: dict[str, _Held] = {}
        self._failure: Exception | None = None
        self.is_open = True

    def require_open(self) -> None:
        if not self.is_open:
            raise ProtocolViolation("this transaction has ended")

    async def hold(self, statement: str, *arguments: object, if_no_row: Exception | None = None) -> None:
        self.require_open()
        table = _table_of(statement)
        if table in self._held:  # The parts of one statement cannot see each other.
            await self.flush()
        self._held[table] = _Held(statement, arguments, if_no_row)

    async def flush(self) -> None:
        self.require_open()
        if self._held and not self._failure:
            held, self._held = list(self._held.values()), {}
            # Stays set unless all goes well, so that a body which swallows the error still cannot commit.
            self._failure = ProtocolViolation("a statement failed, so nothing can be committed")
            statement = _folded(*((write.statement, len(write.arguments)) for write in held))
            [touched] = await self._connection.fetch(
                statement, *(a for write in held for a in write.arguments)
            )
            missed = (write.if_no_row for write, hit in zip(held, touched, strict=True) if not hit)
            self._failure = next(filter(None, missed), None)
        if self._failure:
            raise self._failure

    async def execute(self, query: str, *arguments: object) -> str:
        await self.flush()
        return await self._connection.execute(query, *arguments)

    async def executemany(self, query: str, arguments: Iterable[Sequence[object]], /) -> None:
        await self.flush()
        await self._connection.executemany(query, arguments)

    async def fetch(self, query: str, *arguments: object) -> list[Record]:
        await self.flush()
        return await self._connection.fetch(query, *arguments)

    async def fetchrow(self, query: str, *arguments: object) -> Record | None:
        await self.flush()
        return await self._connection.fetchrow(query, *arguments)

    async def fetchval(self, query: str, *arguments: object) -> Any:
        await self.flush()
        return await self._connection.fetchval(query, *arguments)
