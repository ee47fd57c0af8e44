"""Turns a window of a film's own subtitle stream into WebVTT, and into ASS if it is that."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from realtime.errors import Refusal
from realtime.features.subtitles.cues import (
    AssEvent,
    SubtitleText,
    make_ass_cue,
    make_cue,
    showable,
    write_vtt,
)
from realtime.features.subtitles.markup import check_tags
from realtime.media.subtitles import ASS_CODECS, WINDOW_SECONDS, Event, Excerpt

_EVENTS_SECTION = (
    "[Events]\nFormat: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
)
# SSA has no layers, and leaves that field empty.
_FIELDS = re.compile(r"(\d{1,9}),([^,]*),((?:[^,]*,){5})([^,]*),(.*)", re.DOTALL)


class _Dialogue(NamedTuple):
    event: Event
    order: str
    layer: str
    style_and_margins: str
    effect: str
    text: str


def convert_excerpt(excerpt: Excerpt, codec: str) -> SubtitleText:
    if excerpt.too_large:
        raise Refusal("subtitles.too_dense", seconds=WINDOW_SECONDS)
    check_tags("".join(event.data for event in excerpt.events))
    if codec not in (*ASS_CODECS, "mov_text"):
        cues = (make_cue(event.start, event.end, event.data) for event in excerpt.events)
        return SubtitleText(write_vtt(showable(cues)))
    lines = list(_read_dialogue(excerpt.events))
    cues = (make_ass_cue(line.event.start, line.event.end, line.text, line.effect) for line in lines)
    vtt = write_vtt(showable(cues))
    if not excerpt.header:
        return SubtitleText(vtt)
    # The header may end in any section, and its own list of fields need not be the stored one.
    return SubtitleText(vtt, f"{excerpt.header}\n{_EVENTS_SECTION}", list(map(_write_dialogue, lines)))


def _read_dialogue(events: list[Event]) -> Iterator[_Dialogue]:
    for event in events:
        if fields := _FIELDS.fullmatch("\\N".join(event.data.splitlines())):
            yield _Dialogue(event, *fields.groups())


def _write_dialogue(line: _Dialogue) -> AssEvent:
    times = f"{_write_time(line.event.start)},{_write_time(line.event.end)}"
    written = f"Dialogue: {line.layer or 0},{times},{line.style_and_margins}{line.effect},{line.text}"
    return AssEvent(int(line.order), line.event.end / 1000, written)


def _write_time(milliseconds: int) -> str:
    seconds, hundredths = divmod(round(milliseconds / 10), 100)
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{hundredths:02}"
