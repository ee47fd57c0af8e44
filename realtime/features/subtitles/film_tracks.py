"""The subtitles of a film that the server has: its own streams, the files beside it, and its fonts."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from pathlib import PurePath
from typing import Annotated, Literal

import msgspec
from cachetools import TTLCache

from realtime.engine import limits
from realtime.engine.decoding import Fields
from realtime.engine.endpoints import Call, Stream
from realtime.engine.services import Services
from realtime.errors import Explanation, Refusal
from realtime.features.films import results
from realtime.features.films.origins import FILM, Located, film_endpoint, locate_item
from realtime.features.subtitles.conversion import MAX_FILE_BYTES, convert
from realtime.features.subtitles.cues import SubtitleText
from realtime.features.subtitles.embedded import convert_excerpt
from realtime.features.watching.parsing import parse_in_turn
from realtime.files import MIB
from realtime.media import labels, subtitles
from realtime.media.cache import Cached
from realtime.media.film import Film, SubtitleStream
from realtime.media.scheduler import Work
from realtime.media.source import Source, SourceReader

_WAIT_SECONDS = 20
"""Less than for a segment: a browser has few connections, and the picture needs them more."""
_NEEDED_WITHIN_SECONDS = 1
"""So that a segment for which a player waits goes first."""
_FILES_AT_ONCE = 2
"""Each is in memory, whole, while it waits to be parsed."""
_FONT_SECONDS = 3600
_PICTURE_SUFFIXES = (".sup", ".idx")


class FilmTrack(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    kind: Literal["text", "pictures", "unknown"]
    """Only text can be read."""
    window: int | None = None
    """For a stream of the film, the seconds that each read covers. A file beside it is read whole."""
    language: str | None = None
    title: str | None
    """For a file, what its name adds to the film's, such as `en.forced`."""
    default: bool = False
    forced: bool = False


class FilmSubtitles(msgspec.Struct, frozen=True):
    tracks: list[FilmTrack]
    fonts: list[str]
    """Addresses, relative to the server's base."""
    font_problems: list[str]
    font_warnings: list[Explanation]
    """The same problems, each with its `reason`."""


class Window(Fields, frozen=True):
    window: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = 0


class _Converted:
    """A room's viewers ask for the same text at about the same time."""

    def __init__(self) -> None:
        self._texts: TTLCache[str, SubtitleText] = TTLCache(32 * MIB, 60, getsizeof=self._size)

    @staticmethod
    def _size(text: SubtitleText) -> int:
        return 1024 + len(text.vtt) + len(text.ass or "") + sum(len(event.line) for event in text.events)

    async def get(self, call: Call, key: str, make: Callable[[], Awaitable[SubtitleText]]) -> SubtitleText:
        async with limits.queued(call.services, f"subtitles {key}", at_once=1):
            if (text := self._texts.get(key)) is None:
                text = self._texts[key] = await make()
            return text


@film_endpoint(FILM + "/film/subtitles")
async def list_film_subtitles(call: Call) -> FilmSubtitles:
    """The subtitles in and beside a film that the server has, and the fonts attached to it. For members."""
    located = await locate_item(call)
    async with results.waiting_at_most(_WAIT_SECONDS):
        film = await results.describe(call.services, located)
        fonts = await _fonts(call.services, located, film)
    files = await _files_beside(call.services, located)
    base = FILM.format(room=call.room, media=call.path["media"]).removeprefix("/")
    return FilmSubtitles(
        [*map(_stream_track, film.subtitles), *_file_tracks(files, located.source)],
        [f"{base}/film/fonts/{_font_id(located, font)}" for font in fonts if not font.problem],
        [font.problem.message for font in fonts if font.problem],
        [font.problem for font in fonts if font.problem],
    )


@film_endpoint(FILM + "/film/subtitles/{track}")
async def read_film_subtitles(call: Call, query: Window) -> SubtitleText:
    """The text of a file beside the film, or the cues of a stream that begin in one window. For members.

    Windows are numbered from 0. Read the few before a position too, for the cues that are still showing.
    """
    services, located, track = call.services, await locate_item(call), call.path["track"]
    converted = services.local(_Converted)
    if track.isdigit():
        key = f"{located.source.key}/{track}/{query.window}"
        async with results.waiting_at_most(_WAIT_SECONDS):
            work, size = await _prepare_window(services, located, track, query.window)
        return await converted.get(call, key, partial(parse_in_turn, call, work, SubtitleText, size))
    files = await _files_beside(services, located)
    if (file := next((file for file in files if _file_id(file) == track), None)) is None:
        raise Refusal("subtitles.no_such_track")
    return await converted.get(call, track, partial(_parse_file, call, file))


@film_endpoint(FILM + "/film/fonts/{font}")
async def read_font(call: Call) -> Stream:
    """A font that is attached to the film, as bytes of no type. For members."""
    located = await locate_item(call)
    async with results.waiting_at_most(_WAIT_SECONDS):
        film = await results.describe(call.services, located)
        for font in await _fonts(call.services, located, film):
            if _font_id(located, font) == call.path["font"] and not font.problem:
                read = partial(subtitles.read_font, located.source, font.stream)
                work = Work(located.source, f"font-{font.stream}", read)
                cached = await results.make(call.services, located, work, _NEEDED_WITHIN_SECONDS)
                return results.as_stream(cached, "application/octet-stream", _FONT_SECONDS)
    raise Refusal("subtitles.no_such_font")


def _stream_track(stream: SubtitleStream) -> FilmTrack:
    pictures = stream.codec in subtitles.PICTURE_CODECS
    return FilmTrack(
        id=str(stream.stream),
        kind="text" if stream.codec in subtitles.TEXT_CODECS else "pictures" if pictures else "unknown",
        window=subtitles.WINDOW_SECONDS,
        language=stream.language,
        title=stream.title,
        default=stream.default,
        forced=stream.forced,
    )


async def _prepare_window(
    services: Services, located: Located, track: str, number: int
) -> tuple[Callable[[], SubtitleText], int]:
    """What converts the window, and the size of what that will read."""
    film = await results.describe(services, located)
    stream = next((each for each in film.subtitles if str(each.stream) == track), None)
    if stream is None:
        raise Refusal("subtitles.no_such_track")
    if stream.codec not in subtitles.TEXT_CODECS:
        raise Refusal("subtitles.not_text")
    index = await results.find_index(services, located, film)
    if number * subtitles.WINDOW_SECONDS > index.duration:
        return partial(convert_excerpt, subtitles.Excerpt(), stream.codec), 0
    read = partial(subtitles.read_window, located.source, film, index, number)
    work = Work(located.source, f"subtitles-{number}", read)
    cached = await results.make(services, located, work, _NEEDED_WITHIN_SECONDS)
    return partial(_convert_window, cached, stream), cached.size


def _convert_window(cached: Cached, stream: SubtitleStream) -> SubtitleText:
    excerpts = msgspec.json.decode(cached.read(), type=dict[int, msgspec.Raw])
    return convert_excerpt(msgspec.json.decode(excerpts[stream.stream], type=subtitles.Excerpt), stream.codec)


async def _files_beside(services: Services, located: Located) -> list[Source]:
    beside = located.origin.beside
    return await beside(services, located.reference) if beside else []


def _file_id(file: Source) -> str:
    return f"file-{file.key}"


def _file_tracks(files: list[Source], film: Source) -> list[FilmTrack]:
    names, film_stem = {file.name.lower() for file in files}, PurePath(film.name).stem
    tracks = []
    for file in files:
        stem, suffix = PurePath(file.name).stem, PurePath(file.name).suffix.lower()
        if suffix == ".sub" and f"{stem}.idx".lower() in names:  # The two halves of one VobSub track.
            continue
        added = stem[len(film_stem) :] if stem.lower().startswith(film_stem.lower()) else stem
        title = labels.text(added).strip(" ._-") or None
        kind: Literal["text", "pictures"] = "pictures" if suffix in _PICTURE_SUFFIXES else "text"
        tracks.append(FilmTrack(id=_file_id(file), kind=kind, title=title))
    return tracks


def _read_file(file: Source) -> bytes:
    if PurePath(file.name).suffix.lower() in _PICTURE_SUFFIXES:
        raise Refusal("subtitles.not_text")
    if file.size > MAX_FILE_BYTES:
        raise Refusal("subtitles.file_too_large", mib=MAX_FILE_BYTES // MIB)
    with closing(SourceReader(file)) as reader:
        body = b"".join(iter(partial(reader.read, MIB), b""))
    if reader.failure:
        raise reader.failure
    return body


async def _parse_file(call: Call, file: Source) -> SubtitleText:
    """It is read before the turn, since a disk may not answer."""
    async with limits.queued(call.services, "subtitle files beside films", at_once=_FILES_AT_ONCE):
        body = await asyncio.to_thread(_read_file, file)
        return await parse_in_turn(call, partial(_convert_file, body), SubtitleText, len(body))


def _convert_file(body: bytes) -> SubtitleText:
    converted = convert(body)
    return SubtitleText(converted.vtt.decode(), converted.ass)


async def _fonts(services: Services, located: Located, film: Film) -> list[subtitles.Font]:
    if not any(map(subtitles.is_font, film.attachments)):
        return []
    work = Work(
        located.source, "font-checks", partial(subtitles.check_fonts, located.source, film), lasting=True
    )
    return await results.make_value(services, located, work, list[subtitles.Font])


def _font_id(located: Located, font: subtitles.Font) -> str:
    """It changes with the film's file, so browsers may keep the font."""
    return f"{located.source.key}-{font.stream}"
