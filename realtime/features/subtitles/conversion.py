"""Converts an SRT, WebVTT, ASS or MicroDVD file to WebVTT. Its content says which it is, not its name.

Nothing is copied into the WebVTT: every line is written afresh.
"""

import re
from typing import NamedTuple

from realtime.engine.text_files import decode
from realtime.errors import Refusal
from realtime.features.subtitles.cues import Cue, showable, write_vtt
from realtime.features.subtitles.markup import check_tags
from realtime.features.subtitles.readers import BAD_BYTE, Damage, read_ass, reader_for
from realtime.files import MIB

MAX_FILE_BYTES = 4 * MIB
"""As uploaded, and again as WebVTT."""
MAX_LINES = 200_000

_TERMINAL_CODE = r"\x1b\[[\d;]{0,20}[A-Za-z]"
_INVISIBLE = re.compile(_TERMINAL_CODE + r"|[\0\x1a\ufeff\u200b]")


class Converted(NamedTuple):
    encoding: str
    cues: list[Cue]
    vtt: bytes
    ass: str | None
    """The file's own text, if it is ASS."""
    damage: list[Damage]


def convert(body: bytes, encoding: str | None = None) -> Converted:
    # A few of a terminal's colour codes are enough to make a short file pass for binary.
    body = re.sub(_TERMINAL_CODE.encode(), b"", body)
    text, encoding = decode(body, encoding, errors="replace")
    # A file that went through two conversions to Windows line endings has CR CR LF.
    lines = _INVISIBLE.sub("", text).replace("\r\r\n", "\n").splitlines()
    if len(lines) > MAX_LINES:
        raise Refusal("subtitles.too_many_lines", max=MAX_LINES)
    check_tags(text)
    read = reader_for(lines)
    found = list(read(lines))
    damage = [each for each in found if isinstance(each, Damage)]
    timed = [each for each in found if isinstance(each, Cue)]
    if not (cues := showable(timed)):
        raise damage[0].refusal() if damage else _why_empty(text, timed)
    if 2 * sum(BAD_BYTE in cue.text for cue in cues) > len(cues):
        decode(body, encoding)  # So many bad bytes mean a wrong encoding, and this says where.
    damage += (
        Damage(number, "subtitles.bad_byte", line) for number, line in enumerate(lines, 1) if BAD_BYTE in line
    )
    vtt = write_vtt(cues).encode()
    ass = "\n".join([*map(str.lstrip, lines), ""]) if read is read_ass and _has_styles(lines) else None
    if len(vtt) > MAX_FILE_BYTES:
        raise Refusal("subtitles.too_large", mib=MAX_FILE_BYTES // MIB)
    return Converted(encoding, cues, vtt, ass, sorted({each.line: each for each in damage}.values()))


def _has_styles(lines: list[str]) -> bool:
    """A loose run of events is not a script that a renderer would draw."""
    sections = {line.strip().lower() for line in lines}
    return "[events]" in sections and not sections.isdisjoint(("[v4+ styles]", "[v4 styles]"))


def _why_empty(text: str, found: list[Cue]) -> Refusal:
    if any(cue.text for cue in found):
        return Refusal("subtitles.no_duration")
    if found:
        return Refusal("subtitles.no_text")
    if not text.strip("\ufeff \t\r\n"):
        return Refusal("subtitles.empty")
    return Refusal("subtitles.no_times")
