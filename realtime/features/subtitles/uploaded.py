"""What an uploaded file becomes: a preview or a track. Worker processes run it, so it imports little."""

import hashlib

import msgspec

from realtime.errors import Explanation
from realtime.features.subtitles.conversion import convert
from realtime.features.subtitles.markup import plain

MAX_PREVIEW_CUES = 6
MAX_EXCERPT_LENGTH = 300
MAX_PROBLEMS = 3


class NewTrack(msgspec.Struct, frozen=True):
    id: str
    vtt: bytes
    ass: str | None
    size: int
    encoding: str
    cues: int
    damaged_lines: int


class SubtitleExcerpt(msgspec.Struct, frozen=True):
    start: float
    text: str


class SubtitlePreview(msgspec.Struct, frozen=True):
    encoding: str
    cues: int
    sample: list[SubtitleExcerpt]
    damaged_lines: int
    problems: list[str]
    """What is wrong with the first few of those."""
    warnings: list[Explanation]
    """The same problems, each with its `reason`."""


def make_preview(body: bytes, encoding: str | None) -> SubtitlePreview:
    converted = convert(body, encoding)
    cues = sorted(converted.cues, key=lambda cue: cue.text.isascii())[:MAX_PREVIEW_CUES]
    sample = [SubtitleExcerpt(cue.start / 1000, plain(cue.text)[:MAX_EXCERPT_LENGTH]) for cue in sorted(cues)]
    warnings = [damage.refusal().explanation for damage in converted.damage[:MAX_PROBLEMS]]
    problems = [warning.message for warning in warnings]
    return SubtitlePreview(
        converted.encoding, len(converted.cues), sample, len(converted.damage), problems, warnings
    )


def make_track(body: bytes, encoding: str | None, label: str) -> NewTrack:
    converted = convert(body, encoding)
    content = converted.vtt + (converted.ass or "").encode()
    track_id = hashlib.sha256(f"{label}\n".encode() + content).hexdigest()[:20]
    counts = len(converted.cues), len(converted.damage)
    return NewTrack(track_id, converted.vtt, converted.ass, len(content), converted.encoding, *counts)
