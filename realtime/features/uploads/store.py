"""The uploads' rows."""

from collections.abc import Sequence

import msgspec

from consistency import Connection, Database, Transaction
from realtime.errors import Refusal
from realtime.features.uploads.rules import Upload
from realtime.features.watching.progress import sync_item
from realtime.features.watching.store import delete_items

SCHEME = "upload"
MAX_WANTED = 32
FOLDER_LEASE_SECONDS = 30
"""Once no node has seen the folder for this long, another may take its place."""
UPLOADER_ACTIVE_AT = """(
    SELECT max(active_at) FROM uploads AS same
    WHERE (same.room_id, same.user_id) = (uploads.room_id, uploads.user_id)
)"""
"""A file that waits behind the same person's others has not been abandoned."""

_COLUMNS = ", ".join(Upload.__struct_fields__)
_FOLDER = f"name, seen_at > now() - interval '{FOLDER_LEASE_SECONDS} s' AS in_use"
_INSERT = """
INSERT INTO uploads (id, room_id, user_id, folder, name, fingerprint, size, part_size)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
"""
_USAGE = """
SELECT coalesce(sum(size) FILTER (WHERE room_id = $1), 0)::bigint, coalesce(sum(size), 0)::bigint,
       coalesce(sum(size - received), 0)::bigint
FROM uploads WHERE folder = ANY($2)
"""
_LOCK_FOLDER = """
INSERT INTO upload_folder AS old (name, seen_at) VALUES ('', '-infinity')
ON CONFLICT (only_row) DO UPDATE SET name = old.name
"""
_WANT = f"""
UPDATE uploads SET wanted = ($2::integer || array_remove(wanted, $2))[:{MAX_WANTED}]
WHERE id = $1 AND wanted[1] IS DISTINCT FROM $2
"""
_COUNT = """
UPDATE uploads SET received = $2, finished = finished OR $2 = size,
    active_at = CASE WHEN $3 THEN now() ELSE active_at END
WHERE id = $1
"""


async def load(source: Connection | Database, media: str, *, lock: bool = False) -> Upload:
    rows = await source.fetch(f"SELECT {_COLUMNS} FROM uploads WHERE id = $1 {'FOR UPDATE' * lock}", media)
    if not rows:
        raise Refusal("upload.not_found")
    return msgspec.convert(dict(rows[0]), Upload)


async def insert(connection: Connection, uploads: Sequence[Upload]) -> None:
    rows = [
        (u.id, u.room_id, u.user_id, u.folder, u.name, u.fingerprint, u.size, u.part_size) for u in uploads
    ]
    await connection.executemany(_INSERT, rows)


async def save_count(connection: Connection, upload: Upload, *, by_uploader: bool) -> None:
    await connection.execute(_COUNT, upload.id, upload.received, by_uploader)


async def mark_checked(database: Database, media: str) -> None:
    await database.fetch("UPDATE uploads SET checked = true WHERE id = $1", media)


async def want(database: Database, media: str, part: int) -> None:
    await database.fetch(_WANT, media, part)


async def remove_item(transaction: Transaction, upload: Upload) -> None:
    """Needs the room's lock. A trigger deletes the upload with its item."""
    await delete_items(transaction, upload.room_id, [upload.id])
    await sync_item(transaction, upload.room_id, upload.id)


async def usage(connection: Connection, room: str, folders: Sequence[str]) -> tuple[int, int, int]:
    """The bytes of the room's uploads, of all, and of what is still to come. A lost folder holds none."""
    [(in_room, in_all, promised)] = await connection.fetch(_USAGE, room, folders)
    return in_room, in_all, promised


async def lock_quotas(connection: Connection) -> None:
    """Until the commit, no other node can start an upload."""
    await connection.execute(_LOCK_FOLDER)


async def current_folder(source: Connection | Database) -> tuple[str, bool]:
    """Its name, and whether some node still sees it."""
    rows = await source.fetch(f"SELECT {_FOLDER} FROM upload_folder")
    return (rows[0]["name"], rows[0]["in_use"]) if rows else ("", False)


async def save_folder(connection: Connection, name: str) -> None:
    await connection.execute("UPDATE upload_folder SET name = $1, seen_at = now()", name)


async def note_seen(database: Database, folders: Sequence[str]) -> None:
    await database.fetch("UPDATE upload_folder SET seen_at = now() WHERE name = ANY($1)", folders)
