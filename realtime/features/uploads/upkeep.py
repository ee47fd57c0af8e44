"""Jobs that delete what is no longer needed, and tell the operator what is wrong with the folder."""

from functools import partial

import structlog

from consistency import Transaction
from realtime.access.domains import ROOM
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.uploads import disk, store
from realtime.features.uploads.counting import recount

log = structlog.get_logger()

ABANDONED_HOURS = 24
_STEP = 200
_ABANDONED = f"""
SELECT id, room_id FROM uploads
WHERE NOT finished AND {store.UPLOADER_ACTIVE_AT} < now() - interval '{ABANDONED_HOURS} hours'
"""
_KNOWN = "SELECT id FROM uploads UNION SELECT id FROM upload_deletions"


class _Said(set[str]):
    """What this node has warned of already."""


def _warn_once(services: Services, text: str, **details: object) -> None:
    if text not in (said := services.local(_Said)):
        said.add(text)
        log.warning(text, **details)


async def tend_folder(services: Services) -> None:
    config, database = services.config, services.coordinator.database
    current, in_use = await store.current_folder(database)
    if not current:
        return
    visible = await disk.folders(config)
    if current not in visible:
        problem = "takes and serves no uploads" if in_use else "cannot serve the earlier uploads"
        text = f"This node does not see the upload folder, so it {problem}. Check --upload-dir."
        _warn_once(services, text, missing=str(disk.root(config) / current))
    await store.note_seen(database, visible)
    query = f"SELECT folder, id FROM upload_deletions WHERE folder = ANY($1) LIMIT {_STEP}"
    # One at a time, with the lease renewed in between, since a large film takes a while.
    for folder, media in await database.fetch(query, visible):
        await disk.delete(config, folder, media)
        await database.fetch("DELETE FROM upload_deletions WHERE id = $1", media)
        await store.note_seen(database, visible)


async def remove_abandoned(services: Services) -> None:
    coordinator = services.coordinator
    query = f"{_ABANDONED} AND folder = ANY($1) LIMIT {_STEP}"
    for media, room in await coordinator.database.fetch(query, await disk.folders(services.config)):
        try:
            await recount(services, media)  # A restored database may not know that it was finished.
        except Refusal:
            continue
        await coordinator.write(partial(_remove_if_abandoned, media), exclusive=[ROOM(room)])


async def _remove_if_abandoned(media: str, transaction: Transaction) -> None:
    if await transaction.connection.fetchval(f"{_ABANDONED} AND id = $1 FOR UPDATE", media):
        await store.remove_item(transaction, await store.load(transaction.connection, media))


async def look_for_strays(services: Services) -> None:
    """Films that the database does not know are only reported: it may be an older backup."""
    config, database = services.config, services.coordinator.database
    folder, _ = await store.current_folder(database)
    if not folder:
        return
    await disk.delete_stale_pieces(config, folder)
    stored = await disk.stored_uploads(config, folder)
    unknown = stored - {media for [media] in await database.fetch(_KNOWN)}
    if strays := sorted(unknown & await disk.stored_uploads(config, folder)):
        text = "These uploads belong to no item, as after restoring an older backup. They may be deleted."
        _warn_once(services, text, folder=str(disk.root(config) / folder), uploads=strays)
