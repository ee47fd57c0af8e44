"""Cached values: how they are declared, and what a read of one returns."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import UnionType
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import orjson

from consistency.domains import MAX_REMEMBERED_KEYS, Domain, Fence, Owner, join_key
from consistency.errors import ProtocolViolation
from consistency.stores.postgres import Connection

V = TypeVar("V")
Versions = tuple[int, ...]


def at_least(versions: Versions, floor: Versions) -> bool:
    return versions == floor or all(version >= least for version, least in zip(versions, floor, strict=True))


class Versioned(NamedTuple, Generic[V]):
    """A value with the version of each source, all from one snapshot, which is to say one statement."""

    value: V
    versions: Versions


class Strong(msgspec.Struct, Generic[V], frozen=True):
    """A committed value at least as new as PostgreSQL's was when the read began."""

    value: V
    versions: Versions

    @property
    def version(self) -> int:
        """One number that rises whenever any source changes."""
        return sum(self.versions)


@dataclass(frozen=True, slots=True)
class Eventual(Generic[V]):
    """A committed value that may be `age` seconds old. It has no `value`, so it cannot pass for `Strong`."""

    possibly_stale: V
    age: float


class View(Generic[V]):
    """A value computed from one or more domains. Each source's key is a prefix of the view's key.

    Values are shared between readers, so make them immutable. Raise `format` whenever the same rows would
    give another value or encoding: entries written by the older release are then ignored.
    """

    def __init__(
        self,
        name: str,
        value_type: type[V] | UnionType,
        *,
        sources: Sequence[Domain],
        load: Callable[..., Awaitable[Versioned[V]]],
        format: int = 1,  # noqa: A002
    ) -> None:
        self.name = name
        self.sources = tuple(sources)
        self.owner_kinds = {domain.owner for domain in sources}
        # Versions compare place by place, so a release that changes the sources must not share entries.
        self.prefix = f"{name}.{format}.{'+'.join(domain.name for domain in sources)}"
        self.load = load
        self.decode: Callable[[bytes], V] = msgspec.msgpack.Decoder(value_type).decode

    def __call__(self, *key: str) -> "Entry[V]":
        return Entry(self, key)


class RowView(View[V]):
    """A view that is built from one row, which lets a write read it in the statement that follows its locks.

    The query's parameters are the key. `build` gets the row as JSON would give it, or None.
    """

    def __init__(
        self,
        name: str,
        value_type: type[V] | UnionType,
        *,
        sources: Sequence[Domain],
        query: str,
        build: Callable[[dict[str, Any] | None], Versioned[V]],
        format: int = 1,  # noqa: A002
    ) -> None:
        super().__init__(name, value_type, sources=sources, load=self._load, format=format)
        self.query = f"SELECT row_to_json(found)::text FROM ({query}) AS found"
        self._build = build

    def from_json(self, row: str | None) -> Versioned[V]:
        return self._build(orjson.loads(row) if row else None)

    async def _load(self, connection: Connection, *key: str) -> Versioned[V]:
        return self.from_json(await connection.fetchval(self.query, *key))


class Entry(NamedTuple, Generic[V]):
    """One instance of a view."""

    view: View[V]
    key: tuple[str, ...]

    @property
    def name(self) -> str:
        return join_key(self.view.prefix, self.key)

    @property
    def owners(self) -> list[Owner]:
        return [kind(self.key[0]) for kind in self.view.owner_kinds]

    @property
    def fences(self) -> tuple[Fence, ...]:
        return _fences_of(self)

    async def load(self, connection: Connection) -> Versioned[V]:
        loaded = await self.view.load(connection, *self.key)
        # Otherwise the mistake would show only once the cluster begins to cache.
        versions = getattr(loaded, "versions", None)
        if not isinstance(versions, Sequence) or len(versions) != len(self.view.sources):
            raise ProtocolViolation(
                f"the load of {self.view.name} must return Versioned(value, versions), "
                f"with a tuple of one version for each source: it has {len(self.view.sources)}"
            )
        return loaded


@lru_cache(maxsize=MAX_REMEMBERED_KEYS)
def _fences_of(entry: Entry[Any]) -> tuple[Fence, ...]:
    return tuple(domain(*entry.key[: len(domain.key)]) for domain in entry.view.sources)


class Encoded(NamedTuple):
    """A committed value on its way into the caches."""

    entry: Entry[Any]
    versioned: Versioned[Any]
    data: bytes

    @classmethod
    def of(cls, entry: Entry[V], versioned: Versioned[V]) -> "Encoded":
        return cls(entry, versioned, msgspec.msgpack.encode(versioned.value))


def version_view(domain: Domain) -> View[int]:
    """The view whose value is the domain's own version: a cheap way to ask whether anything changed."""

    async def load(connection: Connection, *key: str) -> Versioned[int]:
        version: int = await connection.fetchval(domain.version_query, *key)
        return Versioned(version, (version,))

    return View(f"{domain.name}.version", int, sources=[domain], load=load)
