"""Takes an upload's parts, and tells the uploader which are needed next."""

import asyncio
from functools import partial

import msgspec

from consistency import Overloaded
from realtime.access.permissions import Permission
from realtime.engine import limits
from realtime.engine.decoding import Fields, Id
from realtime.engine.endpoints import Call, Chunks, endpoint
from realtime.engine.services import Services
from realtime.errors import Code, Refusal
from realtime.features.accounts.store import is_same_person
from realtime.features.films import results
from realtime.features.films.durations import measure_soon
from realtime.features.films.origins import FILM
from realtime.features.uploads import rules, store
from realtime.features.uploads.counting import recount
from realtime.features.uploads.disk import Files
from realtime.features.uploads.rules import Upload
from realtime.features.uploads.starting import require_uploads
from realtime.features.watching.playback_rules import position_at
from realtime.features.watching.store import ITEM_VIEW, PLAYBACK_VIEW
from realtime.media.source import MissingBytes

MAX_PARTS_AT_ONCE = 4
"""For one user on one node. More wait their turn."""
_HEADER_SECONDS = 10
# A busy machine can cause these, so they are no proof against the file.
_UNCERTAIN = ("film.crashed", "film.too_demanding")


class SameFile(Fields, frozen=True):
    fingerprint: Id


class NeededParts(msgspec.Struct, frozen=True):
    part_size: int
    received: int
    """Bytes."""
    next: list[int]
    """A few of the missing parts, the most urgent first. Empty once the file is whole."""


class _Checking(set[str]):
    """The uploads whose header this node is reading."""


async def _own_upload(call: Call) -> Upload:
    async with call.services.coordinator.database.connection() as connection:
        upload = await store.load(connection, call.path["media"])
        if upload.room_id != call.room:
            raise Refusal("upload.not_found")
        if not await is_same_person(connection, upload.user_id, call.user):
            raise Refusal("upload.not_yours")
        await require_uploads(call.services.config, connection, call.room)
    return upload


@endpoint("POST", f"{FILM}/upload", needs=Permission.PLAYLIST_ADD)
async def resume_upload(call: Call, body: SameFile) -> NeededParts:
    """Which parts of your upload to send. Needs `playlist.add`.

    It also shows the room that you are still there, so repeat it every few seconds if parts take longer.
    """
    upload = await _own_upload(call)
    if body.fingerprint != upload.fingerprint:
        raise Refusal("upload.other_file", name=upload.name)
    return await _answer(call, *await recount(call.services, upload.id, by_uploader=True))


@endpoint("PUT", FILM + "/upload/{part}", needs=Permission.PLAYLIST_ADD, max_bytes=rules.MAX_PART_BYTES)
async def upload_part(call: Call, body: Chunks) -> NeededParts:
    """Send one part of your upload, counting from 0. A repeat changes nothing. Needs `playlist.add`.

    If the file turns out not to be a film, this says why, and the item is removed.
    """
    services, upload = call.services, await _own_upload(call)
    number = call.path["part"]
    if not (number.isdecimal() and (part := int(number)) in upload.parts):
        raise Refusal("upload.no_such_part", last=upload.parts[-1])
    async with (
        limits.queued(services, f"parts from {call.user}", at_once=MAX_PARTS_AT_ONCE),
        Files(services.config, upload).receive(part, body) as temporary,
    ):
        await call.require(call.need)  # The body may have taken minutes.
        upload, present = await recount(services, upload.id, by_uploader=True, new=(part, temporary))
    return await _answer(call, upload, present)


async def _answer(call: Call, upload: Upload, present: set[int]) -> NeededParts:
    services = call.services
    whole, checking = upload.received == upload.size, services.local(_Checking)
    # One request at a time checks the header, so that the others keep uploading. The last always does.
    if not upload.checked and 0 in present and (whole or upload.id not in checking):
        checking.add(upload.id)
        try:
            upload = await _check_header(call, upload)
        finally:
            checking.discard(upload.id)
    if whole:  # A film with no index has no length until now.
        await _measure(services, upload)
    parts = rules.next_parts(upload, present, await _share_watched(services, upload))
    return NeededParts(upload.part_size, upload.received, parts)


async def _check_header(call: Call, upload: Upload) -> Upload:
    """Removes what is not a film. If the header is not all there, the rest of it is wanted next."""
    services, database = call.services, call.services.coordinator.database
    source = await Files(services.config, upload).source()
    try:
        async with asyncio.timeout(_HEADER_SECONDS):
            await results.scheduler(services).get(results.header_work(source))
    except MissingBytes as missing:
        await store.want(database, upload.id, missing.offset // upload.part_size)
        return await store.load(database, upload.id)
    except (TimeoutError, Overloaded):
        return upload
    except Refusal as refusal:
        if refusal.code is not Code.INVALID:  # The server's trouble says nothing about the file.
            return upload
        if refusal.reason not in _UNCERTAIN:
            await call.write(partial(store.remove_item, upload=upload))
            raise
    await store.mark_checked(database, upload.id)
    await _measure(services, upload)
    return upload


async def _measure(services: Services, upload: Upload) -> None:
    item = (await services.coordinator.read(ITEM_VIEW(upload.room_id, upload.id))).value
    if item and item.duration is None:
        measure_soon(services, upload.room_id, item)


async def _share_watched(services: Services, upload: Upload) -> float:
    playback = (await services.coordinator.read(PLAYBACK_VIEW(upload.room_id))).value
    if playback.media != upload.id or not playback.item or not playback.item.duration:
        return 0
    return position_at(playback, round(services.coordinator.now() * 1000)) / playback.item.duration
