"""An item's subtitle tracks: uploading, previewing, reading and removing them."""

import hashlib
from functools import partial
from typing import Annotated

import msgspec

from consistency import Connection, Transaction, Versioned, View
from realtime.access.permissions import MEMBER, Permission, any_of
from realtime.engine import limits, storage
from realtime.engine.commands import Context, command, request_for
from realtime.engine.decoding import Fields, Id, RequestId, require_line
from realtime.engine.endpoints import Call, Document, endpoint
from realtime.errors import Refusal
from realtime.features.rooms.moderation import is_own, record_removal
from realtime.features.subtitles import rules
from realtime.features.subtitles.conversion import MAX_FILE_BYTES
from realtime.features.subtitles.cues import SubtitleText
from realtime.features.subtitles.uploaded import NewTrack, SubtitlePreview, make_preview, make_track
from realtime.features.watching.parsing import parse_in_turn
from realtime.features.watching.playlist_rules import SubtitleTrack
from realtime.features.watching.progress import save_tracks
from realtime.features.watching.store import ITEM_SOURCES, PLAYLIST_VERSION, find_item, load_item

_TRACKS = "/api/rooms/{room}/media/{media}/subtitles"
_MAY_CHANGE = any_of(Permission.PLAYLIST_ADD, Permission.PLAYLIST_MANAGE)
_file_endpoint = partial(
    endpoint, needs=Permission.PLAYLIST_ADD, limit=limits.UPLOADS, max_bytes=MAX_FILE_BYTES
)
_USAGE = """
SELECT count(*), coalesce(sum(length(vtt) + coalesce(octet_length(ass), 0)), 0)
FROM subtitles WHERE room_id = $1
"""
_INSERT = """
INSERT INTO subtitles (room_id, media_id, id, added_by, vtt, ass) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT DO NOTHING
"""
_DELETE = "DELETE FROM subtitles WHERE room_id = $1 AND media_id = $2 AND id = $3"
_FILE = f"""
SELECT coalesce(version, 0), {PLAYLIST_VERSION}, vtt, ass FROM (SELECT) AS always
LEFT JOIN media ON media.room_id = $1 AND media.id = $2
LEFT JOIN subtitles AS file ON file.room_id = $1 AND file.media_id = $2 AND file.id = $3 AND NOT deleted
"""


class SubtitleOptions(Fields, frozen=True):
    encoding: Annotated[str, msgspec.Meta(max_length=32)] | None = None


class SubtitleUpload(SubtitleOptions, frozen=True):
    label: Annotated[str, msgspec.Meta(max_length=rules.MAX_LABEL_LENGTH)] = "Subtitles"
    id: RequestId | None = None

    def __post_init__(self) -> None:
        require_line("label", self.label)


class _Upload(Fields, frozen=True):
    """What makes two uploads the same request. A track's id is a hash of its label and its text."""

    media: str
    track: str


class SubtitlesAdded(msgspec.Struct, frozen=True):
    id: str
    url: str
    encoding: str
    cues: int
    damaged_lines: int


class SubtitleUploaders(msgspec.Struct, frozen=True):
    added_by: dict[str, str]


class RemoveSubtitles(Fields, frozen=True):
    media: Id
    track: Id


async def _load_text(
    connection: Connection, room: str, media: str, track: str
) -> Versioned[SubtitleText | None]:
    [(*versions, vtt, ass)] = await connection.fetch(_FILE, room, media, track)
    return Versioned(
        None if vtt is None else SubtitleText(vtt.decode(errors="replace"), ass), tuple(versions)
    )


TEXT_VIEW: View[SubtitleText | None] = View(
    "subtitle_text", SubtitleText | None, sources=ITEM_SOURCES, load=_load_text
)


async def _load_uploaders(connection: Connection, room: str, media: str) -> dict[str, str]:
    """Who added each track, by its id."""
    query = "SELECT id, added_by FROM subtitles WHERE room_id = $1 AND media_id = $2"
    return {row["id"]: row["added_by"] for row in await connection.fetch(query, room, media)}


async def _read_text(call: Call) -> SubtitleText:
    entry = TEXT_VIEW(call.room, call.path["media"], call.path["track"])
    async with call.budget().turn("subtitles"):  # Each copy of a large track takes milliseconds.
        if text := (await call.services.coordinator.read(entry)).value:
            return text
    raise Refusal("subtitles.no_such_track")


@_file_endpoint("POST", f"{_TRACKS}/preview")
async def preview_subtitles(call: Call, body: bytes, query: SubtitleOptions) -> SubtitlePreview:
    """Read a subtitle file as an upload would, and store nothing. Needs `playlist.add`.

    `sample` is plain text from a few cues, preferring those in which a wrong encoding would show.
    """
    return await parse_in_turn(call, partial(make_preview, body, query.encoding), SubtitlePreview, len(body))


@_file_endpoint("POST", _TRACKS, status=201)
async def upload_subtitles(call: Call, body: bytes, query: SubtitleUpload) -> SubtitlesAdded:
    """Add a track to an item, from the bytes of an SRT, WebVTT, ASS or MicroDVD file. Needs `playlist.add`.

    The encoding is detected unless `encoding` names it. Members get WebVTT from `url`. The same subtitles
    under the same label are stored once. An upload is safe to repeat: `id` works as a command's does. Without
    one, repeating your upload of a track that has since been removed gets `conflict` for 24 hours.
    """
    room, media, token = call.room, call.path["media"], call.caller.require_token()
    new = await parse_in_turn(
        call, partial(make_track, body, query.encoding, query.label), NewTrack, len(body)
    )
    path = f"{_TRACKS.format(room=room, media=media)}/{new.id}"
    request_id = hashlib.sha256(path.encode()).hexdigest() if query.id is None else query.id
    request = request_for(token, room, request_id, "subtitles.upload", _Upload(media, new.id))

    async def add(transaction: Transaction) -> None:
        connection = transaction.connection
        repeated = transaction.replay() is not None
        if repeated and query.id is not None:
            return
        item = await load_item(connection, room, media)
        if all(track.id != new.id for track in item.subtitles):
            if repeated:  # Without an `id`, a retry cannot be told from a new upload.
                raise Refusal("subtitles.removed_before")
            [(count, size)] = await connection.fetch(_USAGE, room)
            rules.require_space(item, count, size + new.size)
            await storage.admit(call.services, call.caller, new.size)
            track = SubtitleTrack(new.id, query.label, path.removeprefix("/"))
            await connection.execute(_INSERT, room, item.id, new.id, token.user, new.vtt, new.ass)
            await save_tracks(transaction, room, item.id, [*item.subtitles, track])
        transaction.answer(b"{}")

    await call.write(add, request=request)
    url = call.caller.base_url + path
    return SubtitlesAdded(new.id, url, new.encoding, new.cues, new.damaged_lines)


@endpoint("GET", _TRACKS + "/{track}", needs=MEMBER)
async def read_subtitles(call: Call) -> Document:
    """A subtitle track as UTF-8 WebVTT, for members."""
    return Document("text/vtt; charset=utf-8", (await _read_text(call)).vtt.encode())


@endpoint("GET", _TRACKS + "/{track}/text", needs=MEMBER)
async def read_subtitle_text(call: Call) -> SubtitleText:
    """A subtitle track as WebVTT and, if it was uploaded as ASS, as that too. For members."""
    return await _read_text(call)


@endpoint("GET", _TRACKS, needs=_MAY_CHANGE)
async def read_subtitle_uploaders(call: Call) -> SubtitleUploaders:
    """Who added each of an item's tracks, by track id. Needs `playlist.add` or `playlist.manage`."""
    async with call.services.coordinator.database.connection() as connection:
        return SubtitleUploaders(await _load_uploaders(connection, call.room, call.path["media"]))


@command("subtitles.remove", needs=_MAY_CHANGE)
async def remove(context: Context, fields: RemoveSubtitles) -> None:
    """Remove a subtitle track. Without `playlist.manage`, only if you added the track or its item."""
    item = await load_item(context.connection, context.room, fields.media)
    kept = [track for track in item.subtitles if track.id != fields.track]
    if kept == item.subtitles:
        raise Refusal("subtitles.no_such_track")
    uploaders = await _load_uploaders(context.connection, context.room, item.id)
    uploader = uploaders.get(fields.track, "")
    if not await is_own(context, uploader):
        manages = Permission.PLAYLIST_MANAGE in context.actor.permissions
        if not manages and not await is_own(context, item.added_by):
            raise Refusal("subtitles.not_yours")
        await record_removal(context, "subtitles.remove", uploader)
    await context.connection.execute(_DELETE, context.room, item.id, fields.track)
    await save_tracks(context.transaction, context.room, item.id, kept)


async def record_others_tracks(context: Context, media: str) -> None:
    """A trigger deletes an item's tracks with it. Those that others added go into the audit trail."""
    uploaders = await _load_uploaders(context.connection, context.room, media)
    for uploader in sorted(set(uploaders.values())):
        if not await is_own(context, uploader):
            await record_removal(context, "subtitles.remove", uploader)


async def unlist_missing_files(transaction: Transaction, room: str, media: str) -> None:
    """After another program has deleted a track's row."""
    item = await find_item(transaction.connection, room, media)
    stored = await _load_uploaders(transaction.connection, room, media)
    if item and any(track.id not in stored for track in item.subtitles):
        await save_tracks(transaction, room, media, [t for t in item.subtitles if t.id in stored])
