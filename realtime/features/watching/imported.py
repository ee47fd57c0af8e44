"""What an imported list would add. Worker processes run it, so it imports little."""

import msgspec

from realtime.engine.text_files import decode
from realtime.features.watching import m3u
from realtime.features.watching import playlist_rules as rules


class Imported(msgspec.Struct, frozen=True):
    entries: list[m3u.M3uEntry]
    media: list[str]
    """The new items' ids. A preview has none."""
    skipped: list[m3u.SkippedLine]
    """The first few of the lines that cannot be added."""
    skipped_count: int
    warning: str | None
    suspect_count: int
    """How many of the links the warning is about."""


def make_preview(given: bytes | str) -> Imported:
    """Of a file, or of pasted text."""
    parsed = m3u.parse(given, pasted=True) if isinstance(given, str) else m3u.parse(decode(given)[0])
    suspect = [rules.has_credentials(entry.url) for entry in parsed.entries]
    warning = rules.warning_about(suspect)
    return Imported(parsed.entries, [], parsed.skipped, parsed.skipped_count, warning, sum(suspect))
