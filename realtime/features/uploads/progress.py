"""How far a room's uploads have come. It is apart from the playlist, which a part does not change."""

from typing import Literal

import msgspec

from consistency import Connection, Versioned
from realtime.access.permissions import Permission
from realtime.engine.resources import CLOCK_VERSION, State
from realtime.features.uploads.store import UPLOADER_ACTIVE_AT

STALLED_SECONDS = 15
_UNFINISHED = f"""
SELECT {CLOCK_VERSION} AS version, coalesce(json_agg(
    json_build_object('media', id, 'name', name, 'size', size, 'received', received, 'status', CASE
        WHEN {UPLOADER_ACTIVE_AT} < recently THEN 'stalled'
        WHEN active_at < recently OR received = 0 THEN 'queued'
        ELSE 'sending'
    END) ORDER BY id
), '[]') AS unfinished
FROM uploads, (SELECT now() - interval '{STALLED_SECONDS} s' AS recently) AS clock
WHERE room_id = $1 AND received < size
AND NOT (SELECT deleted FROM media WHERE (media.room_id, media.id) = (uploads.room_id, uploads.id))
"""


class UploadProgress(msgspec.Struct, frozen=True):
    media: str
    name: str
    """The file's."""
    size: int
    received: int
    status: Literal["queued", "sending", "stalled"]
    """It is `stalled` when nothing has been heard from the uploader for 15 s."""


class Uploads(msgspec.Struct, frozen=True):
    unfinished: list[UploadProgress]


async def _load_unfinished(connection: Connection, room: str) -> Versioned[Uploads]:
    [(version, unfinished)] = await connection.fetch(_UNFINISHED, room)
    return Versioned(Uploads(msgspec.json.decode(unfinished, type=list[UploadProgress])), (version,))


UPLOADS_RESOURCE = State(
    name="uploads",
    needs=Permission.PLAYLIST_READ,
    data=Uploads,
    source=_load_unfinished,
    also_after=("playlist",),
    max_age=2.0,
    polled_while=lambda uploads: bool(uploads.unfinished),
    about="The uploads that are not yet whole.",
)
