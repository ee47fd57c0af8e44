"""Cues, writing them as WebVTT, and a track's text as the page gets it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from realtime.features.subtitles.markup import clean

_SETTING = re.compile(r"(?:line|position|size|align|vertical):[a-z0-9%,.-]{1,24}")
_AT_TOP = re.compile(r"\\an[789]|\\a[567]")


class Cue(NamedTuple):
    start: int
    """In milliseconds, like `end`."""
    end: int
    text: str
    settings: str


class AssEvent(msgspec.Struct, frozen=True):
    order: int
    """Its place in the author's script, which decides what is drawn on top."""
    end: float
    line: str


class SubtitleText(msgspec.Struct, frozen=True):
    vtt: str
    ass: str | None = None
    """The script, if the track is ASS. For a window, only its beginning, which `events` continue."""
    events: list[AssEvent] = []


def make_cue(start: int, end: int, source: str, settings: str = "", *, ass: bool = False) -> Cue:
    kept = " ".join(word for word in settings.split()[:5] if _SETTING.fullmatch(word))
    return Cue(start, end, clean(source, ass=ass), kept or ("line:0" if _AT_TOP.search(source) else ""))


def make_ass_cue(start: int, end: int, source: str, effect: str) -> Cue:
    """Karaoke tools write an `fx` event for each syllable. As plain text, those are kept off the dialogue."""
    return make_cue(start, end, source, "line:0" if effect.strip() == "fx" else "", ass=True)


def showable(cues: Iterable[Cue]) -> list[Cue]:
    """In order, and each once: styled files repeat a line in several layers, for its outline and shadow."""
    shown = dict.fromkeys(cue for cue in cues if cue.text and cue.start < cue.end)
    return sorted(shown, key=lambda cue: cue.start)


def write_vtt(cues: Iterable[Cue]) -> str:
    return "\n".join(["WEBVTT\n", *map(_write_cue, cues)])


def _write_cue(cue: Cue) -> str:
    timing = f"{_write_time(cue.start)} --> {_write_time(cue.end)} {cue.settings}".rstrip()
    return f"{timing}\n{cue.text}\n"


def _write_time(milliseconds: int) -> str:
    seconds = milliseconds // 1000
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds % 1000:03}"
