"""A sound track as segments of stereo AAC, on one grid of frames. Each is made without the others.

AAC frames overlap, so two segments join without a click only if both encoders heard the same samples
around the join. Each segment therefore reads its end the way that the next one reads its start.
"""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer

from realtime.media import mixing
from realtime.media.film import AudioTrack, Film, Index
from realtime.media.hls import AUDIO_BIT_RATE
from realtime.media.mixing import CHANNELS, RATE, Samples
from realtime.media.reading import open_film
from realtime.media.source import Source

# Lengths in samples.
_FRAME = 1024
_SEGMENT = 256 * _FRAME
_MARGIN = 4 * _FRAME
"""Encoded on each side and dropped."""
_FADE = _FRAME
_LEAD = _MARGIN + 4 * _FRAME
"""Mixed before a segment: its margin, and before that the fade and time for the limiter to settle."""

_LIMITER = ("alimiter", "limit=0.89:attack=5:release=40:level=false:latency=true")
_CODER = {"aac_coder": "fast", "aac_pns": "0", "aac_is": "0", "aac_tns": "0"}
_MUXER = {
    "movflags": "empty_moov+default_base_moof+frag_custom+frag_discont+skip_trailer",
    "use_editlist": "0",
    "avoid_negative_ts": "disabled",
    "fflags": "bitexact",
}


def times(index: Index) -> list[float]:
    return [boundary / RATE for boundary in (*range(0, _length(index), _SEGMENT), _length(index))]


def _length(index: Index) -> int:
    return max(math.ceil(index.duration * RATE / _FRAME), 1) * _FRAME


def init() -> bytes:
    with _encoder(file := io.BytesIO()):
        pass
    return file.getvalue()


def segment(source: Source, film: Film, index: Index, track: AudioTrack, number: int) -> bytes:
    start = number * _SEGMENT
    end = min(start + _SEGMENT, _length(index))
    with open_film(source, film) as container:
        decoded = mixing.decode(container, film, index, track, (start - _LEAD) / RATE, (end + _MARGIN) / RATE)
        # The two readings differ where the file's times are inexact, or drift from its count of samples.
        own = mixing.mix(decoded, start - _LEAD, end - _LEAD + 2 * _FADE)
        following = mixing.mix(decoded, end - _LEAD, end + _MARGIN)[CHANNELS * _FADE :]
        limited = mixing.apply_filters(mixing.as_frame(_crossfade(own, following)), _LIMITER)
        return _encode(limited[CHANNELS * (_LEAD - _MARGIN) :], start, end)


def _crossfade(first: Samples, second: Samples) -> Samples:
    overlap = CHANNELS * _FADE
    joined = first[:-overlap]
    pairs = enumerate(zip(first[-overlap:], second, strict=False))
    joined.extend(old + (new - old) * at / overlap for at, (old, new) in pairs)
    return joined + second[overlap:]


def _encode(samples: Samples, start: int, end: int) -> bytes:
    """The samples include the margins."""
    with _encoder(file := io.BytesIO()) as (mp4, stream):
        header = file.tell()
        frame = mixing.as_frame(samples)
        frame.pts = start - _MARGIN
        packets = [*stream.encode(frame), *stream.encode(None)]
        mp4.mux([each for each in packets if start <= (each.pts or 0) < end])
    return file.getvalue()[header:]


@contextmanager
def _encoder(file: io.BytesIO) -> Iterator[tuple[OutputContainer, AudioStream]]:
    with av.open(file, "w", format="mp4", container_options=_MUXER) as mp4:
        stream = mp4.add_stream("aac", rate=RATE, options=_CODER, layout="stereo", bit_rate=AUDIO_BIT_RATE)
        mp4.start_encoding()
        yield mp4, stream
