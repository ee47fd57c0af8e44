"""Keeps an upload's row true to its files."""

from pathlib import Path

from msgspec.structs import replace

from consistency import Transaction
from realtime.access.domains import ROOM
from realtime.engine import limits
from realtime.engine.services import Services
from realtime.features.uploads import store
from realtime.features.uploads.disk import Files
from realtime.features.uploads.progress import UPLOADS_RESOURCE
from realtime.features.uploads.rules import Upload


async def recount(
    services: Services, media: str, *, by_uploader: bool = False, new: tuple[int, Path] | None = None
) -> tuple[Upload, set[int]]:
    """Keeps a `new` part, if any, and returns the row and the parts that there are.

    It locks the upload's row and not the room, so parts never queue ahead of a pause. Deleting the row waits
    for that lock, so no part appears after its upload has gone.
    """

    async def count(transaction: Transaction) -> tuple[Upload, Upload, set[int]]:
        old = await store.load(transaction.connection, media, lock=True)
        files = Files(services.config, old)
        if new:
            await files.keep(*new)
        present = await files.present()
        upload = replace(old, received=sum(map(old.size_of, present)))
        await store.save_count(transaction.connection, upload, by_uploader=by_uploader)
        return old, upload, present

    async def announce(transaction: Transaction) -> None:
        transaction.append(ROOM(upload.room_id), UPLOADS_RESOURCE.name)

    async with limits.queued(services, "counting uploads", at_once=2):
        old, upload, present = await services.coordinator.write(count)
    # Files can go missing, as in a restore. The room then sees an upload that can be resumed.
    if upload.received < old.received == old.size:
        await services.coordinator.write(announce, exclusive=[ROOM(upload.room_id)])
    return upload, present
