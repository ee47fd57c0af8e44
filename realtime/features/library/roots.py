"""Which stored root each --media folder is, and whether this node sees in it what the others do.

The folders are only ever read, so they cannot be marked. A folder is known by a sample of the indexed films.
If those are not in it, either the contents were replaced or this node has the wrong folder. It is the wrong
one if another machine, or another path, still finds them.
"""

import asyncio
import os
import socket
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TypeVar

import structlog

from consistency import Connection, Database
from realtime import markers
from realtime.access.tokens import new_id
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.library import disk, index, names

T = TypeVar("T")
log = structlog.get_logger(__name__)

CHECK_SECONDS = 30
_CREATE = """
INSERT INTO library_roots (id, name, last_path) VALUES ($1, $2, $3)
ON CONFLICT (name) DO UPDATE SET name = $2 RETURNING id
"""
_REPORT = """
INSERT INTO library_mounts VALUES ($1, $2, $3, $4, now() + make_interval(secs => $5))
ON CONFLICT (root, host, path) DO UPDATE SET matches = $4, valid_until = excluded.valid_until
"""
# A node that has stopped still counts for a while with those that ran beside it: it may be restarting.
_SEEN_ELSEWHERE = """
SELECT EXISTS (
    SELECT FROM library_mounts WHERE root = $1 AND (host, path) <> ($2, $3) AND matches
    AND valid_until > greatest(to_timestamp($4), now() - interval '15 minutes')
)
"""


@dataclass(eq=False)
class Root:
    name: str
    """What people see. It differs from the others' on this node."""
    media: Sequence[Path]
    """Its own folder, and then the others, into which its links may lead."""
    id: str = ""
    since: float = 0.0
    """When this node took it up."""
    matches: bool | None = None
    """Whether it held the indexed films at the last check."""
    refused: bool = False
    needs_scan: bool = False
    disk: "disk.Disk" = field(default_factory=disk.Disk)

    @property
    def path(self) -> Path:
        return self.media[0]

    @property
    def mount(self) -> tuple[str, str, bytes]:
        return self.id, socket.gethostname(), os.fsencode(self.path)

    async def read(self, function: Callable[..., T], *arguments: object) -> T:
        return await self.disk.run(function, self.media, *arguments)

    async def holds(self, films: Sequence[tuple[str, int]]) -> bool:
        return bool(films) and await self.disk.run(disk.holds_most, self.path, films)


class _State:
    def __init__(self) -> None:
        self.roots: list[Root] | None = None
        self.lock = asyncio.Lock()


def _names_for(folder: Path, taken: Collection[str]) -> Iterator[str]:
    name = names.readable(folder.name) or markers.VIDEO
    numbered = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return (each for each in numbered if each not in taken)


async def recognize(database: Connection | Database, media: Sequence[Path]) -> list[Root]:
    """By their films, or else their paths, or else their names. A new one has no id. It writes nothing."""
    roots: list[Root] = []
    for folder in media:
        name = next(_names_for(folder, [root.name for root in roots]))
        roots.append(Root(name, [folder, *(other for other in media if other != folder)]))
    stored = await database.fetch("SELECT id, name, last_path FROM library_roots ORDER BY name")
    samples = {row["id"]: await index.sample_films(database, row["id"], or_missing=True) for row in stored}

    async def held_by(root: Root) -> set[str]:
        with suppress(Refusal):
            return {each for each, films in samples.items() if await root.holds(films)}
        return set()

    likeness = [
        ((row["id"] in held, row["last_path"] == os.fsencode(root.path), row["name"] == root.name), root, row)
        for root, held in zip(roots, await asyncio.gather(*map(held_by, roots)), strict=True)
        for row in stored
    ]
    for signs, root, row in sorted(likeness, key=lambda each: each[0], reverse=True):
        if any(signs) and not root.id and all(other.id != row["id"] for other in roots):
            root.id = row["id"]
    return roots


async def _register(services: Services) -> list[Root]:
    database = services.coordinator.database
    roots = await recognize(database, services.config.media)
    for root in roots:
        root.since, path = services.coordinator.now(), os.fsencode(root.path)
        if not root.id:
            query = "SELECT ARRAY(SELECT name FROM library_roots WHERE id = ANY($1))"
            taken = await database.fetchval(query, [other.id for other in roots])
            root.id = await database.fetchval(_CREATE, new_id(), next(_names_for(root.path, taken)), path)
        await database.fetch("UPDATE library_roots SET last_path = $2 WHERE id = $1", root.id, path)
    return roots


async def all_roots(services: Services) -> list[Root]:
    state = services.local(_State)
    async with state.lock:
        if state.roots is None:
            state.roots = await _register(services) if services.config.media else []
        return state.roots


async def root_by_id(services: Services, root_id: str) -> Root | None:
    return next((root for root in await all_roots(services) if root.id == root_id), None)


async def is_seen_elsewhere(database: Connection | Database, root: Root) -> bool:
    return bool(await database.fetchval(_SEEN_ELSEWHERE, *root.mount, root.since))


async def require_same_folder(services: Services, root: Root, *, renew: bool = False) -> None:
    """Call it after reading the disk and before using what was read, since a mount can go at any time."""
    database = services.coordinator.database
    films = await index.sample_films(database, root.id)
    matches = await root.holds(films)
    if renew or matches != root.matches:
        # With nothing indexed, there is nothing to agree or disagree with.
        await database.fetch(_REPORT, *root.mount, matches, 3 * CHECK_SECONDS if films else 0)
    root.matches = matches
    refused = bool(films) and not matches and await is_seen_elsewhere(database, root)
    if refused and not root.refused:
        log.error("Not the folder that other nodes see, so none of it is served", media=str(root.path))
    elif root.refused and not refused:
        log.info("The folder is served again", media=str(root.path))
    root.refused = refused
    if refused:
        raise Refusal("library.different_folder")
    root.needs_scan |= not matches


async def withdraw(services: Services) -> None:
    """As the node stops, so that the next one on this machine may have other folders."""
    query = "UPDATE library_mounts SET valid_until = now() WHERE (root, host, path) = ($1, $2, $3)"
    for root in services.local(_State).roots or ():
        await services.coordinator.database.fetch(query, *root.mount)
