"""Reads a film's own subtitles, a few seconds at a time, and the fonts attached for them.

Subtitles are spread through the whole file. By windows, they need no more of it than the picture does.
"""

from collections.abc import Iterator
from pathlib import PurePath

import av
import msgspec
from av.container import InputContainer
from av.stream import Stream
from av.subtitles.subtitle import AssSubtitle

from realtime.errors import Explanation, Refusal
from realtime.files import MIB
from realtime.media.film import Attachment, Film, Index
from realtime.media.reading import AnyPacket, open_film, packets, seconds, seek
from realtime.media.source import Source

WINDOW_SECONDS = 10
TEXT_CODECS = ("subrip", "srt", "text", "webvtt", "ass", "ssa", "mov_text")
ASS_CODECS = ("ass", "ssa")
PICTURE_CODECS = ("hdmv_pgs_subtitle", "dvd_subtitle", "dvb_subtitle", "xsub")
MAX_WINDOW_BYTES = 4 * MIB
MAX_WINDOW_EVENTS = 20_000
"""For each stream, like the bytes."""
MAX_FONT_BYTES = 32 * MIB
MAX_BYTES_OF_FONTS = 128 * MIB
"""Each viewer downloads them all."""

# How far after the picture of the same moment a muxer may have put a subtitle.
_SLACK_SECONDS = 2
# For a cue that the file gives no length.
_USUAL_MILLISECONDS = 4000
_FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2")
_FONT_SIGNATURES = (b"\0\1\0\0", b"OTTO", b"true", b"ttcf", b"wOFF", b"wOF2")


class Event(msgspec.Struct, frozen=True, array_like=True):
    start: int
    """In milliseconds on the film's timeline, like `end`."""
    end: int
    data: str
    """Text with markup. For ASS and mov_text, the nine fields of an ASS event as Matroska stores them."""


class Excerpt(msgspec.Struct):
    """The events of one stream that begin in one window."""

    header: str = ""
    """An ASS stream's styles."""
    events: list[Event] = []
    size: int = 0

    @property
    def too_large(self) -> bool:
        return self.size > MAX_WINDOW_BYTES or len(self.events) > MAX_WINDOW_EVENTS


class Font(msgspec.Struct, frozen=True):
    stream: int
    problem: Explanation | None
    """Why it is not served."""


def read_window(source: Source, film: Film, index: Index, number: int) -> dict[int, Excerpt]:
    """Every text stream at once, since reading the file is what costs."""
    start, stop = number * WINDOW_SECONDS, (number + 1) * WINDOW_SECONDS
    codecs = {each.stream: each.codec for each in film.subtitles if each.codec in TEXT_CODECS}
    with open_film(source, film) as container:
        excerpts = {stream: _begin(container.streams[stream], codec) for stream, codec in codecs.items()}
        if number:
            seek(container, film, index, start)
        for packet, time in _packets_until(container, film, list(codecs), stop + _SLACK_SECONDS):
            excerpt, begins = excerpts[packet.stream.index], round(time * 1000)
            if max(begins, 0) // (WINDOW_SECONDS * 1000) != number or excerpt.too_large:
                continue
            excerpt.size += packet.size
            if not excerpt.too_large and (data := _text_of(packet, codecs[packet.stream.index])):
                length = round((packet.duration or 0) * (packet.time_base or 0) * 1000)
                if not length and codecs[packet.stream.index] not in ASS_CODECS:
                    length = _USUAL_MILLISECONDS
                excerpt.events.append(Event(max(begins, 0), max(begins + length, 0), data))
    # One stream's excess must not be copied to those who read another.
    too_large = Excerpt(size=MAX_WINDOW_BYTES + 1)
    return {stream: too_large if each.too_large else each for stream, each in excerpts.items()}


def _begin(stream: Stream, codec: str) -> Excerpt:
    header = (stream.codec_context.extradata or b"") if codec in ASS_CODECS else b""
    return Excerpt(_as_text(header[:MAX_WINDOW_BYTES]), size=len(header))


def _packets_until(
    container: InputContainer, film: Film, streams: list[int], stop: float
) -> Iterator[tuple[AnyPacket, float]]:
    """Subtitles can be silent for an hour, so the picture or the sound says how far the reading is."""
    clock = container.streams[film.video.stream if film.video else film.audio[0].stream]
    for packet in packets(container, clock, *(container.streams[stream] for stream in streams)):
        if packet.pts is None:
            continue
        time = seconds(film, packet.stream, packet.pts)
        if packet.stream is not clock:
            yield packet, time
        elif time > stop:
            return


def _text_of(packet: AnyPacket, codec: str) -> str:
    if codec != "mov_text":
        return _as_text(bytes(packet))
    try:
        parts = packet.decode()
    except av.FFmpegError:  # It costs only this cue.
        return ""
    return next((_as_text(part.ass) for part in parts if isinstance(part, AssSubtitle)), "")


def _as_text(data: bytes) -> str:
    """These containers hold UTF-8."""
    return data.decode("utf-8-sig", "replace").replace("\0", "")


def is_font(attachment: Attachment) -> bool:
    """Muxers disagree on a font's type, and some give none."""
    named = PurePath(attachment.name).suffix.lower() in _FONT_SUFFIXES
    return named or any(word in attachment.type.lower() for word in ("font", "opentype"))


def check_fonts(source: Source, film: Film) -> list[Font]:
    fonts, total = [], 0
    with open_film(source) as container:
        for attachment in filter(is_font, film.attachments):
            data, refusal = _attached(container, attachment.stream), None
            if not data.startswith(_FONT_SIGNATURES):
                refusal = Refusal("subtitles.bad_font", name=attachment.name)
            elif len(data) > MAX_FONT_BYTES or total + len(data) > MAX_BYTES_OF_FONTS:
                limits = {"each": MAX_FONT_BYTES // MIB, "all": MAX_BYTES_OF_FONTS // MIB}
                refusal = Refusal("subtitles.font_too_large", name=attachment.name, **limits)
            else:
                total += len(data)
            fonts.append(Font(attachment.stream, refusal.explanation if refusal else None))
    return fonts


def read_font(source: Source, stream: int) -> bytes:
    with open_film(source) as container:
        return _attached(container, stream)


def _attached(container: InputContainer, stream: int) -> bytes:
    return next(each.data for each in container.streams.attachments if each.index == stream)
