"""The films and folders that the nodes have seen. It gives urls their files, and keeps lengths.

It follows the disk and decides no right, so it is written without the coordinator. Two nodes may update a
folder at once, and whoever opens it next corrects what is left.
"""

import asyncio
import hashlib
import os
import posixpath
from typing import NamedTuple

from asyncpg import Record

from consistency import Connection, Database
from realtime.features.library import search
from realtime.features.library.disk import Entry, Listing, storable_time
from realtime.media.source import Source

_ROWS_PER_WRITE = 250
_SAMPLE = 16
_UPSERT = """
INSERT INTO library_entries AS old (root, parent, id, path, size, modified, words, grams)
SELECT $1, $2, id, path, size, modified, words, array_to_tsvector(string_to_array(grams, ' '))
FROM unnest($3::text[], $4::bytea[], $5::bigint[], $6::bigint[], $7::text[], $8::text[])
    AS found (id, path, size, modified, words, grams)
ON CONFLICT (id) DO UPDATE SET size = excluded.size, modified = excluded.modified, missing_since = NULL,
    duration = CASE WHEN (old.size, old.modified) = (excluded.size, excluded.modified) THEN old.duration END
"""
_MARK_MISSING = """
WITH RECURSIVE gone (id) AS (
    SELECT unnest($1::text[])
    UNION ALL SELECT entry.id FROM library_entries AS entry JOIN gone ON parent = gone.id
), digests AS (DELETE FROM library_folders WHERE id IN (SELECT id FROM gone))
UPDATE library_entries SET missing_since = now()
WHERE id = ANY(ARRAY(SELECT id FROM gone)) AND missing_since IS NULL
"""
_SAVE_DIGEST = "INSERT INTO library_folders VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET digest = $3"
_IN_FOLDER = """
SELECT id, size, modified, duration FROM library_entries WHERE parent = $1 AND missing_since IS NULL
"""
# Ids are hashes, so the first few are spread over the whole library. Films that are present come first.
_SAMPLE_FILMS = f"""
SELECT path, size, missing_since IS NULL AS present FROM library_entries
WHERE root = $1 AND size IS NOT NULL ORDER BY missing_since DESC, id LIMIT {_SAMPLE}
"""


class Stored(NamedTuple):
    root: str
    path: str
    present: bool


class Changes(NamedTuple):
    """How a listing differs from the index."""

    root: str
    listing: Listing
    changed: list[Entry]
    gone: list[str]
    durations: dict[str, float]
    """By name, for the films that are unchanged."""


def entry_id(root: str, path: str) -> str:
    """A root's id is random, so nobody can test a guess at the path."""
    return hashlib.sha256(os.fsencode(f"{root}/{path}")).hexdigest()[:24]


def digest(listing: Listing) -> bytes:
    return hashlib.sha256(ascii(listing.entries).encode()).digest()[:16]


async def find_films(source: Connection | Database, ids: list[str]) -> dict[str, Stored]:
    query = (
        "SELECT id, root, path, missing_since FROM library_entries WHERE id = ANY($1) AND size IS NOT NULL"
    )
    rows = await source.fetch(query, ids)
    return {film: Stored(root, os.fsdecode(path), missing is None) for film, root, path, missing in rows}


async def sample_films(
    database: Connection | Database, root: str, *, or_missing: bool = False
) -> list[tuple[str, int]]:
    """A few paths and sizes. `or_missing` takes the last to have gone, if no film is left."""
    rows = await database.fetch(_SAMPLE_FILMS, root)
    chosen = [row for row in rows if row["present"]] or (rows if or_missing else [])
    return [(os.fsdecode(row["path"]), row["size"]) for row in chosen]


async def load_folder(database: Database, root: str, path: str) -> list[Record]:
    return await database.fetch(_IN_FOLDER, entry_id(root, path))


async def compare(rows: list[Record], root: str, listing: Listing) -> Changes:
    def differences() -> Changes:
        known, changed, durations = {row["id"]: row for row in rows}, [], {}
        for entry in listing.entries:
            row = known.pop(entry_id(root, posixpath.join(listing.path, entry.name)), None)
            if row is None or (row["size"], row["modified"]) != (entry.size, entry.modified):
                changed.append(entry)
            elif row["duration"] is not None:
                durations[entry.name] = row["duration"]
        return Changes(root, listing, changed, list(known), durations)

    return await asyncio.to_thread(differences)


def _columns(root: str, folder: str, entries: list[Entry]) -> list[tuple[object, ...]]:
    rows = []
    for entry in entries:
        path = posixpath.join(folder, entry.name)
        rows.append(
            (entry_id(root, path), os.fsencode(path), entry.size, entry.modified, *search.indexed(path))
        )
    return list(zip(*rows, strict=True))


async def save(database: Database, changes: Changes) -> None:
    root, listing = changes.root, changes.listing
    folder = entry_id(root, listing.path)
    for start in range(0, len(changes.changed), _ROWS_PER_WRITE):
        entries = changes.changed[start : start + _ROWS_PER_WRITE]
        await database.fetch(
            _UPSERT, root, folder, *await asyncio.to_thread(_columns, root, listing.path, entries)
        )
    if changes.gone:
        await database.fetch(_MARK_MISSING, changes.gone)
    await database.fetch(_SAVE_DIGEST, root, folder, await asyncio.to_thread(digest, listing))


async def load_digests(database: Database, root: str) -> dict[str, bytes]:
    rows = await database.fetch("SELECT id, digest FROM library_folders WHERE root = $1", root)
    return {row["id"]: row["digest"] for row in rows}


async def save_duration(database: Database, film: str, source: Source, duration: float | None) -> None:
    query = "UPDATE library_entries SET duration = $4 WHERE id = $1 AND size = $2 AND modified = $3"
    await database.fetch(query, film, source.size, storable_time(source.modified or 0), duration)


async def tidy(database: Database) -> None:
    await database.fetch("DELETE FROM library_entries WHERE missing_since < now() - interval '90 days'")
    await database.fetch("DELETE FROM library_mounts WHERE valid_until < now() - interval '1 day'")
    # Until the planner knows how many rows a scan has added, it sorts them all for each `sample_films`.
    await database.fetch("ANALYZE library_entries (root, parent, size, missing_since)")
    # Every search reads all that is still pending.
    await database.fetch("SELECT gin_clean_pending_list('library_search')")
