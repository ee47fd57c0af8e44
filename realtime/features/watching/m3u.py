"""Reads and writes M3U lists. A plain list of links, one to a line, is an M3U list too.

Worker processes run it, so it imports little.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from realtime import markers
from realtime.engine.text_files import decode
from realtime.errors import Param, Refusal
from realtime.features.watching import links
from realtime.features.watching import playlist_rules as rules
from realtime.features.watching.playlist_rules import MAX_ITEMS, MAX_URL_LENGTH, Item, as_title

MAX_SKIPPED = 2000
MAX_SKIPPED_SHOWN = 20

_LINE_END = re.compile(r"\r\n?|\n")
_HLS_TAG = re.compile(
    r"#EXT-X-(TARGETDURATION|STREAM-INF|MEDIA-SEQUENCE|I-FRAME-STREAM-INF)\b", re.IGNORECASE
)
_INFO_TAG = re.compile(r"#\s?EXTINF\b", re.IGNORECASE)
# The title follows the first comma that is not inside an attribute's quoted value.
_BEFORE_TITLE = re.compile(r"""(?:="[^"]*"(?=[\s,]|[\w-]+=|$)|='[^']*'(?=[\s,]|$)|[^,])*+,?""")
# Some programs put a comma before the attributes too.
_STRAY_COMMA = re.compile(r'^([^,"]*),(?=\s*(?:tvg-\w+|group-title)=")')
_NAME_ATTRIBUTE = re.compile(r'\btvg-name="([^"]*)"')
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{1,20})://", re.IGNORECASE)
# A file's name may have spaces, so a link ends only where another begins.
_NEXT_LINK = re.compile(r"\s(?=https?://|www\.[\w.-]{1,253}/|youtu\.be/|youtube\.com/)", re.IGNORECASE)
_SKIP_REASONS = {
    "m3u.link_too_long": "is longer than {max} characters",
    "m3u.file_path": "is a file on someone's computer, not a link",
    "m3u.bad_scheme": "uses {scheme}://, which browsers cannot play",
    "m3u.bad_link": "is not a whole http:// or https:// link",
    "m3u.youtube_playlist": "is a YouTube playlist, not one video",
    "m3u.youtube_clip": "is a YouTube clip, which plays only on YouTube",
    "m3u.youtube_page": "is a YouTube channel or page, not one video",
    "m3u.dropbox_page": "is a Dropbox share page, not one file",
    "m3u.drive_page": "is a Google Drive share page, which other sites cannot play",
}


class M3uEntry(msgspec.Struct, frozen=True):
    url: str
    title: str


class SkippedLine(msgspec.Struct, frozen=True):
    """`reason` is English. `key` and `params` say the same, as an error's `reason` and `params` do."""

    line: int
    text: str
    reason: str
    key: str
    params: dict[str, Param]


class ParsedList(NamedTuple):
    entries: list[M3uEntry]
    skipped: list[SkippedLine]
    """The first few."""
    skipped_count: int


class Imported(msgspec.Struct, frozen=True):
    entries: list[M3uEntry]
    media: list[str]
    """The new items' ids. A preview has none."""
    skipped: list[SkippedLine]
    """The first few of the lines that cannot be added."""
    skipped_count: int
    warning: str | None
    suspect_count: int
    """How many of the links the warning is about."""


def make_preview(given: bytes | str) -> Imported:
    """Of a file, or of pasted text."""
    parsed = parse(given, pasted=True) if isinstance(given, str) else parse(decode(given)[0])
    suspect = [rules.has_credentials(entry.url) for entry in parsed.entries]
    warning = rules.warning_about(suspect)
    return Imported(parsed.entries, [], parsed.skipped, parsed.skipped_count, warning, sum(suspect))


def parse(text: str, *, pasted: bool = False) -> ParsedList:
    """A list that gives no item at all is refused, for what is wrong with its first line.

    A `pasted` link may lack its scheme. In a file, that would be a relative path.
    """
    entries: list[M3uEntry] = []
    bad: list[Refusal] = []
    for number, link, title in _links(text):
        url = links.with_scheme(link) if pasted else link
        where: dict[str, Param] = {"line": number, "text": as_title(link[:80])}
        if _is_link(url):
            url = links.direct(url)
        if not _is_link(url):
            bad.append(_why_skipped(url, **where))
        elif reason := links.page_kind(url):
            bad.append(Refusal(reason, **where))
        else:
            default = rules.default_title(url)
            entries.append(M3uEntry(url, default if title in ("", markers.readable(default)) else title))
        if len(entries) > MAX_ITEMS:
            raise Refusal("m3u.too_many_items", max=MAX_ITEMS)
        if len(bad) > MAX_SKIPPED:
            raise Refusal("m3u.not_a_list", **{**bad[0].params, "max": MAX_SKIPPED})
    if entries:
        return ParsedList(entries, [_skipped(refusal) for refusal in bad[:MAX_SKIPPED_SHOWN]], len(bad))
    if bad:
        raise bad[0]
    raise Refusal("m3u.no_links")


def write(items: Iterable[Item]) -> str:
    return "#EXTM3U\n" + "".join(f"#EXTINF:-1,{markers.readable(item.title)}\n{item.url}\n" for item in items)


def _is_link(url: str) -> bool:
    return len(url) <= MAX_URL_LENGTH and rules.is_playable_url(url)


def _links(text: str) -> Iterator[tuple[int, str, str]]:
    """Each link on a line that is not a tag, with the line's number and the title that came before it."""
    title = ""
    for number, raw in enumerate(_LINE_END.split(text), 1):
        line = raw.strip().lstrip("\ufeff")  # Lists that were joined together each keep a byte order mark.
        if _HLS_TAG.match(line):
            raise Refusal("m3u.is_hls")
        if _INFO_TAG.match(line):
            title = _title_in(line)
        elif line and not line.startswith("#"):
            *firsts, last = _NEXT_LINK.split(line)
            for link in filter(None, [*(first.strip().rstrip(",;") for first in firsts), last]):
                yield number, link, title
                title = ""


def _title_in(info: str) -> str:
    info = _STRAY_COMMA.sub(r"\1 ", info)
    before = _BEFORE_TITLE.match(info)
    name = _NAME_ATTRIBUTE.search(info)
    return as_title(info[before.end() if before else 0 :]) or as_title(name[1] if name else "")


def _why_skipped(url: str, **where: Param) -> Refusal:
    scheme = match[1].lower() if (match := _SCHEME.match(url)) else ""
    if len(url) > MAX_URL_LENGTH:
        return Refusal("m3u.link_too_long", max=MAX_URL_LENGTH, **where)
    if scheme == "file" or url.startswith(("/", "\\", "./", "../")) or url[1:3] in (":\\", ":/"):
        return Refusal("m3u.file_path", **where)
    if scheme not in ("", "http", "https"):
        return Refusal("m3u.bad_scheme", scheme=scheme, **where)
    return Refusal("m3u.bad_link", **where)


def _skipped(refusal: Refusal) -> SkippedLine:
    key, params = refusal.reason, refusal.params
    return SkippedLine(
        int(params["line"]), str(params["text"]), _SKIP_REASONS[key].format(**params), key, params
    )
