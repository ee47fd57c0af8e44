"""Keeps the index up with the disk: one folder when it is opened, and all of them now and then."""

import asyncio
import posixpath
from collections import deque
from contextlib import suppress

import structlog

from realtime.engine.jobs import wake
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.library import disk, index
from realtime.features.library.roots import Root, all_roots, require_same_folder

log = structlog.get_logger(__name__)

SCAN_SECONDS = 600
# One node scans for all. A node that has started since the last scan does not wait for the next.
_TAKE_SCAN = """
UPDATE library_roots SET scanned_at = now()
WHERE id = $1 AND scanned_at < greatest(to_timestamp($2), now() - make_interval(secs => $3)) RETURNING true
"""


async def open_folder(services: Services, root: Root, path: str) -> index.Changes:
    listing = await root.read(disk.list_folder, path)
    await require_same_folder(services, root)
    if listing.media != root.path:
        root = next(each for each in await all_roots(services) if each.path == listing.media)
        await require_same_folder(services, root)
    changes = await _compare(services, root, listing)
    if changes.changed or changes.gone:
        await _save(services, root, changes)
    if any(entry.size is None for entry in changes.changed):
        root.needs_scan = True
        wake(services, scan)
    # Not the second listing, which has the links that would lead back up from this path.
    return changes._replace(listing=listing)


async def _compare(services: Services, root: Root, listing: disk.Listing) -> index.Changes:
    rows = await index.load_folder(services.coordinator.database, root.id, listing.path)
    changes = await index.compare(rows, root.id, listing)
    # A film may have been added and indexed since the listing. Only one newer than the rows shows it gone.
    if changes.gone and (newer := await _list_real_folder(root, listing.path)):
        await require_same_folder(services, root)
        return await index.compare(rows, root.id, newer)
    return changes


async def _save(services: Services, root: Root, changes: index.Changes) -> None:
    await index.save(services.coordinator.database, changes)
    if not root.matches:  # Say at once that this node has these films, before another takes them for gone.
        await require_same_folder(services, root)


async def check(services: Services) -> None:
    async def check_root(root: Root) -> None:
        try:
            await require_same_folder(services, root, renew=True)
        except Refusal as refusal:
            if not root.refused:
                log.warning(refusal.message, media=str(root.path))
            return
        root.needs_scan |= bool(await database.fetchval(_TAKE_SCAN, root.id, root.since, SCAN_SECONDS))
        if root.needs_scan:
            wake(services, scan)

    database = services.coordinator.database
    await asyncio.gather(*map(check_root, await all_roots(services)))


async def scan(services: Services) -> None:
    for root in await all_roots(services):
        if root.needs_scan:
            with suppress(Refusal):  # `check` logs the cause.
                await _scan_root(services, root)


async def _scan_root(services: Services, root: Root) -> None:
    """It follows no link to a folder, since those films are found where they really are."""
    database = services.coordinator.database
    root.needs_scan = False
    try:
        digests, folders, saved = await index.load_digests(database, root.id), deque([""]), False
        while folders:
            if (listing := await _list_real_folder(root, path := folders.popleft())) is None:
                continue
            folders += (
                posixpath.join(path, e.name) for e in listing.entries if e.size is None and not e.linked
            )
            if digests.get(index.entry_id(root.id, path)) != await asyncio.to_thread(index.digest, listing):
                await require_same_folder(services, root)
                await _save(services, root, await _compare(services, root, listing))
                saved = True
        if saved:
            await index.tidy(database)
    except Exception:
        root.needs_scan = True
        raise


async def _list_real_folder(root: Root, path: str) -> disk.Listing | None:
    try:
        listing = await root.read(disk.list_folder, path)
    except Refusal as refusal:
        if refusal.reason == "library.no_answer":
            raise
        return None
    return listing if (listing.media, listing.path) == (root.path, path) else None
