"""A transaction's connection. It holds back writes, so that many travel in one round trip.

A round trip costs more than a small write does. Held writes go out before anything else is sent, so the body
cannot tell, except that an error in one surfaces later.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from asyncpg import Record

from consistency.database import PooledConnection
from consistency.domains import Owner
from consistency.errors import ProtocolViolation

_PARAMETER = re.compile(r"\$(\d+)")
_WRITE = re.compile(r"\s*(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)\s")


class _Held(NamedTuple):
    statement: str
    arguments: tuple[object, ...]
    if_no_row: Callable[[], Exception] | None


_Fold = dict[str, _Held]
"""Writes that go as one statement, by table: the parts of a statement cannot see each other."""


def with_parameters(statement: str, replace: Callable[[int], str]) -> str:
    return _PARAMETER.sub(lambda match: replace(int(match[1])), statement)


@lru_cache(maxsize=512)
def _table_of(statement: str) -> str:
    match = _WRITE.match(statement)
    if match is None:
        raise ProtocolViolation("only a plain INSERT INTO, UPDATE or DELETE FROM can be held back")
    return match[1]


def _shifted(statement: str, by: int) -> str:
    return with_parameters(statement, lambda number: f"${number + by}")


@lru_cache(maxsize=512)
def _folded(*statements: tuple[str, int, bool]) -> str:
    """One statement that runs them all, and says of those that ask whether they touched a row."""
    parts, touched, parameters = [], [], 0
    for number, (statement, count, asks) in enumerate(statements):
        parts.append(f"write{number} AS ({_shifted(statement, parameters)}{' RETURNING 1' if asks else ''})")
        touched.append(f"EXISTS (SELECT FROM write{number})" if asks else "true")
        parameters += count
    return f"WITH {', '.join(parts)} SELECT {', '.join(touched)}"


def _statement_of(fold: _Fold) -> str:
    return _folded(*[(held.statement, len(held.arguments), bool(held.if_no_row)) for held in fold.values()])


class Statements:
    def __init__(self, connection: PooledConnection) -> None:
        self._connection = connection
        self._folds: list[_Fold] = []
        self._open_fold: _Fold | None = None
        self._holding_for: set[Owner | None] = set()
        self.owners: set[Owner | None] = {None}
        """Where several bodies share the transaction, all that the running one has locked, in either mode."""
        self._failure: Exception | None = None
        self.is_open = True
        self.uses = 0
        """Rises with everything that is done in the transaction."""

    def require_open(self) -> None:
        if not self.is_open:
            raise ProtocolViolation("this transaction has ended")

    def use(self) -> None:
        self.require_open()
        self.uses += 1

    def hold(
        self, statement: str, *arguments: object, if_no_row: Callable[[], Exception] | None = None
    ) -> None:
        self.use()
        table = _table_of(statement)
        self._holding_for |= self.owners
        if self._open_fold is None or table in self._open_fold:
            self._open_fold = {}
            self._folds.append(self._open_fold)
        self._open_fold[table] = _Held(statement, arguments, if_no_row)

    def end_fold(self) -> None:
        """Between two bodies. Like bodies then give like statements, which share a round trip."""
        self._open_fold = None

    async def flush(self) -> None:
        self.use()
        if self._folds and not self._failure:
            folds, self._folds, self._open_fold = self._folds, [], None
            self._holding_for.clear()
            # Stays set unless all goes well, so that a body which swallows the error still cannot commit.
            self._failure = ProtocolViolation("a statement failed, so nothing can be committed")
            self._failure = await self._send(folds)
        if self._failure:
            raise self._failure

    async def execute(self, query: str, *arguments: object) -> str:
        await self._catch_up()
        return await self._connection.execute(query, *arguments)

    async def executemany(self, query: str, arguments: Iterable[Sequence[object]], /) -> None:
        await self._catch_up()
        await self._connection.executemany(query, arguments)

    async def fetch(self, query: str, *arguments: object) -> list[Record]:
        await self._catch_up()
        return await self._connection.fetch(query, *arguments)

    async def fetchrow(self, query: str, *arguments: object) -> Record | None:
        await self._catch_up()
        return await self._connection.fetchrow(query, *arguments)

    async def fetchval(self, query: str, *arguments: object) -> Any:
        await self._catch_up()
        return await self._connection.fetchval(query, *arguments)

    async def _catch_up(self) -> None:
        """A body must see the writes of any that has a lock in common with it. Others may come after it."""
        if self._failure or not self.owners.isdisjoint(self._holding_for):
            await self.flush()
        else:
            self.use()

    async def _send(self, folds: list[_Fold]) -> Exception | None:
        """Returns the error of the first write that needed a row and found none."""
        for statement, alike in itertools.groupby(folds, _statement_of):
            writes = [list(fold.values()) for fold in alike]
            rows = await self._connection.fetchmany(
                statement, [[argument for held in own for argument in held.arguments] for own in writes]
            )
            for own, touched in zip(writes, rows, strict=True):
                for held, hit in zip(own, touched, strict=True):
                    if held.if_no_row and not hit:
                        return held.if_no_row()
        return None
