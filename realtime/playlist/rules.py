"""What may be on a playlist, and how its order changes."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

import msgspec

from realtime.core.errors import Code, Refusal

MOST_ITEMS = 1000
LONGEST_URL = 4096
LONGEST_TITLE = 300

# Each viewer's own copy of a file, named by its size and a fingerprint.
_LOCAL_FILE = re.compile(r"local:[0-9]{1,15}:[0-9a-f]{8,64}")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class SubtitleTrack(msgspec.Struct, frozen=True):
    id: str
    label: str
    url: str
    """Of the WebVTT, relative to the server's base."""


class Item(msgspec.Struct, frozen=True):
    id: str
    url: str
    title: str
    added_by: str
    subtitles: list[SubtitleTrack] = []


def check_url(url: str) -> None:
    """Only browsers ever fetch it, so a private address is fine."""
    if _LOCAL_FILE.fullmatch(url):
        return
    try:
        parts = urlsplit(url)
        usable = (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and " " not in parts.netloc
        )
    except ValueError:
        usable = False
    if not usable or url != url.strip() or _CONTROL.search(url):
        raise Refusal(
            Code.INVALID, "`url` must be a whole http:// or https:// address, such as a link to an MP4."
        )


def default_title(url: str) -> str:
    if _LOCAL_FILE.fullmatch(url):
        return "Local file"
    parts = urlsplit(url)
    name = _CONTROL.sub(" ", unquote(PurePosixPath(parts.path).name)).strip()
    return (name or parts.hostname or url)[:LONGEST_TITLE]


def no_such_item() -> Refusal:
    return Refusal(Code.NOT_FOUND, "That item is not on this room's playlist. It may have been removed.")


def appended(order: Sequence[str], media: str) -> list[str]:
    if len(order) >= MOST_ITEMS:
        raise Refusal(Code.TOO_LARGE, f"A playlist holds at most {MOST_ITEMS} items. Remove some first.")
    return [*order, media]


def moved(order: Sequence[str], media: str, before: str | None) -> list[str]:
    if media not in order or (before is not None and before not in order):
        raise no_such_item()
    if media == before:
        return list(order)
    rest = [item for item in order if item != media]
    rest.insert(len(rest) if before is None else rest.index(before), media)
    return rest


def successor(order: Sequence[str], media: str) -> str | None:
    following = order[order.index(media) + 1 :] if media in order else ()
    return following[0] if following else None
