"""A film over HTTP. Each request reads the item and the caller's rights, so Sealed covers the film itself."""

import re
from collections.abc import AsyncGenerator
from pathlib import PurePath
from typing import Annotated

import msgspec

from realtime.engine.decoding import Count, Fields, Id
from realtime.engine.endpoints import Call, Document, FilePart, Stream
from realtime.errors import Refusal
from realtime.features.films import results, segments
from realtime.features.films.durations import measure_soon
from realtime.features.films.origins import FILM, Located, film_endpoint, item_of, locate_item
from realtime.features.films.results import CHECK_EVERY_BYTES, MAX_WAIT_SECONDS, waiting_at_most
from realtime.media import hls, renditions
from realtime.media.film import AudioTrack, Chapter, Film, Index, Rendition

_SHORT_WAIT_SECONDS = 8.0
_PLAYLIST_TYPE = "application/vnd.apple.mpegurl"
_SEGMENT_NAME = re.compile(r"(0|[1-9][0-9]{0,8})\.m4s")
# No browser runs any of these, whatever the file holds.
_FILE_TYPES = {
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".m4v": "video/mp4",
    ".mkv": "video/x-matroska",
    ".mov": "video/quicktime",
    ".mp3": "audio/mpeg",
    ".mp4": "video/mp4",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
    ".webm": "video/webm",
}


class OriginalFile(msgspec.Struct, frozen=True):
    url: str
    type: str


class Picture(msgspec.Struct, frozen=True):
    codec: str
    width: int
    height: int
    hdr: bool


class FilmInfo(msgspec.Struct, frozen=True):
    edition: str
    """Changes when the file does."""
    duration: float
    size: int
    original: OriginalFile | None
    """For a browser that can play its `type`."""
    hls: str
    video: Picture | None
    renditions: list[Rendition]
    audio: list[AudioTrack]
    """The default is first."""
    chapters: list[Chapter]


class FileQuery(Fields, frozen=True):
    edition: Id | None = None


class MasterQuery(FileQuery, frozen=True):
    video: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    audio: Count | None = None


async def _open(call: Call, edition: str | None = None) -> tuple[Located, Film, Index]:
    services, located = call.services, await _locate_edition(call, edition)
    async with waiting_at_most(_SHORT_WAIT_SECONDS):
        film = await results.describe(services, located)
        index = await results.find_index(services, located, film)
    if (item := item_of(call)).duration != index.duration:
        measure_soon(services, call.room, item)
    return located, film, index


async def _locate_edition(call: Call, edition: str | None) -> Located:
    """A player must never get pieces of two files that had the same name."""
    located = await locate_item(call)
    if edition not in (None, located.source.key):
        raise Refusal("film.changed")
    return located


def _sounds(film: Film, first: int | None = None) -> list[AudioTrack]:
    return sorted(film.audio, key=lambda track: (track.stream != first, not track.default))


@film_endpoint(f"{FILM}/film")
async def read_film(call: Call) -> FilmInfo:
    """What a library or uploaded item holds, and the ways to play it. Addresses are relative to the base."""
    located, film, index = await _open(call)
    source, base, video = located.source, FILM.format(**call.path).removeprefix("/"), film.video
    return FilmInfo(
        source.key,
        index.duration,
        source.size,
        OriginalFile(f"{base}/file?edition={source.key}", film.browser_type) if film.browser_type else None,
        f"{base}/hls/master.m3u8",
        Picture(video.codec, video.width, video.height, video.hdr) if video else None,
        renditions.available(film, index),
        _sounds(film),
        film.chapters,
    )


@film_endpoint(f"{FILM}/file")
async def read_file(call: Call, query: FileQuery) -> Stream:
    """A library or uploaded item's original bytes, with ranges. It waits for those still uploading."""
    return await _original(call, query.edition)


async def _original(call: Call, edition: str | None) -> Stream:
    located = await _locate_edition(call, edition)
    source = located.source

    async def read(start: int, stop: int | None) -> AsyncGenerator[FilePart]:
        assert stop is not None
        while start < stop:
            part = source.part_at(start)
            end = min(stop, part.stop)
            with await results.open_part(call.services, located, part) as file:
                for offset in range(start, end, CHECK_EVERY_BYTES):
                    item_of(call)
                    yield FilePart(file, offset - part.start, min(CHECK_EVERY_BYTES, end - offset))
            start = end

    content_type = _FILE_TYPES.get(PurePath(source.name).suffix.lower(), "application/octet-stream")
    return Stream(content_type, read, source.size)


@film_endpoint(FILM + "/link/{link}/{name}")
async def read_file_by_link(call: Call) -> Stream:
    """The original file, for a desktop player. `link` comes from its key, and stands in for a token."""
    return await _original(call, None)


@film_endpoint(f"{FILM}/thumbnail")
async def read_thumbnail(call: Call) -> Stream:
    """A small JPEG of a library or uploaded item."""
    return await results.thumbnail(call.services, await locate_item(call))


@film_endpoint(f"{FILM}/hls/master.m3u8")
async def read_master(call: Call, query: MasterQuery) -> Document:
    """A library or uploaded item as HLS.

    `video` names renditions, with commas between. Without it, the list ends at the best one in H.264, since
    some players open them all. `audio` is the `stream` of the default sound. Give the `edition` that you
    chose them from, and a file that was replaced meanwhile is refused as changed.
    """
    located, film, index = await _open(call, query.edition)
    available = {rendition.id: rendition for rendition in renditions.available(film, index)}
    names = query.video.split(",") if query.video else _up_to_h264(list(available.values()))
    if not available.keys() >= set(names) or query.audio not in (None, *(each.stream for each in film.audio)):
        raise Refusal("film.no_such_piece")
    text = hls.master(located.source.key, [available[name] for name in names], _sounds(film, query.audio))
    return Document(_PLAYLIST_TYPE, text.encode())


def _up_to_h264(pictures: list[Rendition]) -> list[str]:
    """Baseline, Main and High are the profiles that every player has."""
    for count, picture in enumerate(pictures, 1):
        if picture.codec.lower().startswith(("avc1.42", "avc1.4d", "avc1.64")):
            return [each.id for each in pictures[:count]]
    return [each.id for each in pictures]


@film_endpoint(FILM + "/hls/{edition}/{rendition}/index.m3u8")
async def read_rendition(call: Call) -> Document:
    """One rendition's segments."""
    located = await _locate_edition(call, call.path["edition"])
    async with waiting_at_most(_SHORT_WAIT_SECONDS):
        track = await segments.find_track(call.services, located, call.path["rendition"])
    return Document(_PLAYLIST_TYPE, hls.playlist(track.times).encode())


def _segment_number(call: Call, track: segments.Track) -> int | None:
    name = _SEGMENT_NAME.fullmatch(call.path["piece"])
    return int(name[1]) if name and int(name[1]) < track.count else None


def _find_cached_segment(call: Call) -> Stream | None:
    track = segments.known_track(call.services, call.path["edition"], call.path["rendition"])
    if track is None or (number := _segment_number(call, track)) is None:
        return None
    cached = segments.find_segment(call.services, track, number)
    return results.as_stream(cached, track.content_type) if cached else None


@film_endpoint(FILM + "/hls/{edition}/{rendition}/{piece}", prefetch=_find_cached_segment)
async def read_piece(call: Call) -> Stream:
    """A rendition's `init.mp4`, or a segment such as `0.m4s`. It waits up to 50 s to be uploaded or made."""
    services, located = call.services, await _locate_edition(call, call.path["edition"])
    if isinstance(call.prefetched, Stream):
        return call.prefetched
    async with waiting_at_most(MAX_WAIT_SECONDS):
        track = await segments.find_track(services, located, call.path["rendition"])
        if call.path["piece"] == "init.mp4":
            cached = await results.make(services, located, track.init)
        elif (number := _segment_number(call, track)) is not None:
            cached = await segments.get_segment(
                services, located, track, number, room=call.room, media=call.path["media"]
            )
        else:
            raise Refusal("film.no_such_piece")
    return results.as_stream(cached, track.content_type)
