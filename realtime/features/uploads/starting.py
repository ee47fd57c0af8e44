"""Starting uploads: which rooms take them, and whether there is space."""

from typing import Annotated

import msgspec

from consistency import Connection
from realtime.access.permissions import Permission
from realtime.access.tokens import new_id
from realtime.config import Config
from realtime.engine import limits
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Count, Fields, Id
from realtime.engine.endpoints import Call, endpoint
from realtime.errors import Refusal
from realtime.features.accounts.store import may_use_library
from realtime.features.library.titles import title_of
from realtime.features.uploads import disk, rules, store
from realtime.features.uploads.rules import Upload
from realtime.features.watching.playlist import append_items
from realtime.features.watching.playlist_rules import Item
from realtime.files import GIB

MAX_FILES = 200
_OWNER = """
SELECT users.id, username IS NOT NULL AS has_account FROM members JOIN users ON users.id = user_id
WHERE room_id = $1 AND role = 'owner' AND status = 'member' AND NOT banned
"""


class NewFile(Fields, frozen=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=255)]
    size: Annotated[int, msgspec.Meta(ge=1, le=2**50)]
    fingerprint: Id
    """Any text that tells this file from others, such as a hash. Resuming takes the same."""


class NewFiles(Fields, frozen=True):
    files: Annotated[list[NewFile], msgspec.Meta(min_length=1, max_length=MAX_FILES)]


class StartedUploads(msgspec.Struct, frozen=True):
    media: list[str]


class UploadSize(Fields, frozen=True):
    size: Count = 0


async def require_uploads(config: Config, connection: Connection, room: str) -> None:
    """Anyone may create a room, so what counts is what the operator allows the room's owner."""
    if not (config.upload_quota and config.room_upload_quota):
        raise Refusal("upload.turned_off")
    if config.uploaders == "anyone":
        return
    owner = await connection.fetchrow(_OWNER, room)
    if owner and config.uploaders == "accounts" and owner["has_account"]:
        return
    if not (owner and await may_use_library(connection, owner["id"])):
        raise Refusal("upload.needs_account" if config.uploaders == "accounts" else "upload.needs_library")


async def _admit(config: Config, connection: Connection, room: str, size: int) -> str | None:
    """Returns the folder for these bytes, or None if one must be made."""
    folder, in_use = await store.current_folder(connection)
    visible = await disk.folders(config)
    if in_use and folder not in visible:
        raise Refusal("upload.folder_not_shared")
    in_room, in_all, promised = await store.usage(connection, room, visible)
    space = rules.Space(
        round(config.room_upload_quota * GIB) - in_room,
        round(config.upload_quota * GIB) - in_all,
        await disk.free_bytes(config) - promised,
    )
    rules.require_space(size, space)
    return folder if folder in visible else None


@endpoint("GET", "/api/rooms/{room}/uploads/check", needs=Permission.PLAYLIST_ADD, status=204)
async def check_upload(call: Call, query: UploadSize) -> None:
    """Refuses as `upload.start` would for files of `size` bytes in all. Needs `playlist.add`."""
    async with call.services.coordinator.database.connection() as connection:
        await require_uploads(call.services.config, connection, call.room)
        await _admit(call.services.config, connection, call.room, query.size)


@command("upload.start", needs=Permission.PLAYLIST_ADD, limit=limits.UPLOADS)
async def start(context: Context, fields: NewFiles) -> StartedUploads:
    """Add an item for each file, as `playlist.add_many` would, and set aside space for its parts."""
    config, connection, room = context.services.config, context.connection, context.room
    user = context.actor.user
    await require_uploads(config, connection, room)
    await store.lock_quotas(connection)
    existing = await _admit(config, connection, room, sum(file.size for file in fields.files))
    folder = existing or new_id()
    uploads = [
        Upload(new_id(), room, user, folder, f.name, f.fingerprint, f.size, rules.part_size_for(f.size))
        for f in fields.files
    ]
    items = [Item(u.id, f"{store.SCHEME}:{u.id}", title_of(u.name), user) for u in uploads]
    await append_items(context, items)
    await store.insert(connection, uploads)
    await store.save_folder(connection, folder)
    if not existing:  # Last, so that a refusal leaves nothing. A rollback leaves only an empty folder.
        await disk.make_folder(config, folder)
    return StartedUploads([upload.id for upload in uploads])
