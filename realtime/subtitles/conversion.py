"""An uploaded file as WebVTT. Nothing of the file is copied through: every line is written afresh."""

from typing import NamedTuple

from realtime.core.errors import Code, Refusal
from realtime.core.text_files import decode
from realtime.subtitles.formats import Cue, read_cues, split_lines

MIB = 2**20
LARGEST_FILE = 4 * MIB
"""As uploaded, and again as WebVTT."""
MOST_LINES = 200_000
MOST_MARKS = 400_000
"""Tags, escapes and entities. Each costs as much to read as a line."""


class Converted(NamedTuple):
    encoding: str
    cues: list[Cue]
    vtt: bytes


def convert(body: bytes, encoding: str | None = None) -> Converted:
    text, encoding = decode(body, encoding)
    lines = split_lines(text)
    if len(lines) > MOST_LINES:
        raise _too_large(f"{MOST_LINES:,} lines")
    if sum(map(text.count, ("<", "{", "&", "\\N"))) > MOST_MARKS:
        raise _too_large(f"{MOST_MARKS:,} tags")
    found = list(read_cues(lines))
    # Styled files repeat a line in several layers, for its outline and shadow.
    shown = dict.fromkeys(cue for cue in found if cue.text and cue.start < cue.end)
    if not shown:
        raise Refusal(Code.INVALID, f"The file has no cues: {_why_empty(text, found)}")
    cues = sorted(shown, key=lambda cue: cue.start)
    vtt = "\n".join(["WEBVTT\n", *map(_write_cue, cues)]).encode()
    if len(vtt) > LARGEST_FILE:
        raise _too_large(f"{LARGEST_FILE // MIB} MiB once it is WebVTT")
    return Converted(encoding, cues, vtt)


def _too_large(limit: str) -> Refusal:
    return Refusal(Code.TOO_LARGE, f"A subtitle file may have at most {limit}. Use a plainer version of it.")


def _why_empty(text: str, found: list[Cue]) -> str:
    if any(cue.text for cue in found):
        return "none of its subtitles ends after it starts. Check its times."
    if found:
        return "it has times, but no text to show at them."
    if not text.strip("\ufeff \t\r\n"):
        return "it is empty."
    return "no line has a start and an end time. Upload an SRT, WebVTT or ASS file."


def _write_cue(cue: Cue) -> str:
    timing = f"{_write_time(cue.start)} --> {_write_time(cue.end)} {cue.settings}".rstrip()
    return f"{timing}\n{cue.text}\n"


def _write_time(milliseconds: int) -> str:
    seconds = milliseconds // 1000
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds % 1000:03}"
