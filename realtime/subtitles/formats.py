"""Finds the cues in SRT, WebVTT and ASS text, in one pass. The content says which it is, not the name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from realtime.core.errors import Code, Refusal
from realtime.subtitles.markup import clean

_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[.,:](\d{1,9}))?"
_ONE_TIME = re.compile(_TIME)
_TIMING = re.compile(rf"{_TIME}\s*--?>\s*{_TIME}(?:\s(.*))?")
_MEANT_AS_TIMING = re.compile(r"-?\d+:\d\S*\s*-->")
_SETTING = re.compile(r"(?:line|position|size|align|vertical):[a-z0-9%,.-]{1,24}")
_AT_TOP = re.compile(r"\\an[789]")
_ASS_COLUMNS = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]


class Cue(NamedTuple):
    start: int
    """In milliseconds, like `end`."""
    end: int
    text: str
    settings: str


def split_lines(text: str) -> list[str]:
    # A file that went through two conversions to Windows line endings has CR CR LF.
    return text.replace("\ufeff", "").replace("\0", "").replace("\r\r\n", "\n").splitlines()


def read_cues(lines: list[str]) -> Iterator[Cue]:
    if any(line.strip().lower() in ("[script info]", "[events]") for line in lines):
        return _read_ass(lines)
    first = next(filter(None, map(str.strip, lines)), "")
    return _read_timed_blocks(lines, webvtt=first.startswith("WEBVTT"))


def _milliseconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> int:
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    return whole * 1000 + int((fraction or "").ljust(3, "0")[:3])


def _cue(start: int, end: int, source: str, settings: str = "", *, ass: bool = False) -> Cue:
    kept = " ".join(word for word in settings.split()[:5] if _SETTING.fullmatch(word))
    return Cue(start, end, clean(source, ass=ass), kept or ("line:0" if _AT_TOP.search(source) else ""))


def _bad_line(index: int, line: str, expected: str) -> Refusal:
    return Refusal(Code.INVALID, f"Line {index + 1} should have {expected}, but is {line[:80]!r}. Fix it.")


def _read_timed_blocks(lines: list[str], *, webvtt: bool) -> Iterator[Cue]:
    timings: list[tuple[int, re.Match[str]]] = []
    for index, line in enumerate(map(str.strip, lines)):
        if timing := _TIMING.fullmatch(line):
            timings.append((index, timing))
        elif _MEANT_AS_TIMING.match(line):
            raise _bad_line(index, line, "times such as 00:01:02,500 --> 00:01:04,000")
    if not timings:
        return
    numbered = any(line.strip().isdigit() for line in lines[: timings[0][0]])
    ends = [index for index, _ in timings[1:]] + [len(lines)]
    for (index, timing), end in zip(timings, ends, strict=True):
        block = lines[index + 1 : end]
        said = _webvtt_text(block) if webvtt else _srt_text(block, numbered and end < len(lines))
        times = timing.groups()
        yield _cue(_milliseconds(*times[:4]), _milliseconds(*times[4:8]), "\n".join(said), times[8] or "")


def _webvtt_text(block: list[str]) -> list[str]:
    """Up to the first blank line. Notes, styles and the next cue's id come after it."""
    said: list[str] = []
    for line in block:
        # Automatic captions often begin with a line of one space.
        if not line or (said and line.isspace()):
            break
        if not line.isspace():
            said.append(line)
    return said


def _srt_text(block: list[str], number_follows: bool) -> list[str]:
    said = [line for line in block if line.strip()]
    return said[:-1] if number_follows and said and said[-1].strip().isdigit() else said


def _read_ass(lines: list[str]) -> Iterator[Cue]:
    columns = _ASS_COLUMNS
    for index, line in enumerate(lines):
        kind, _, rest = line.strip().partition(":")
        if kind.lower() == "format":
            named = [name.strip().lower() for name in rest.split(",", len(_ASS_COLUMNS) * 2)]
            columns = named if {"start", "end", "text"}.issubset(named) else columns
        elif kind.lower() == "dialogue":
            fields = dict(zip(columns, rest.split(",", len(columns) - 1), strict=False))
            start, end = (_ONE_TIME.fullmatch(fields.get(name, "").strip()) for name in ("start", "end"))
            if not (start and end and "text" in fields):
                raise _bad_line(index, line, f"{len(columns)} fields, with times such as 0:01:02.50")
            yield _cue(_milliseconds(*start.groups()), _milliseconds(*end.groups()), fields["text"], ass=True)
