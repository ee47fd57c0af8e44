"""What may be on a playlist, which links need a warning, and how the order changes."""

import re
from collections.abc import Sequence, Set
from pathlib import PurePosixPath
from random import Random
from urllib.parse import unquote, urlsplit

import msgspec

from realtime import markers
from realtime.access.tokens import PERSONAL_LINK
from realtime.engine.decoding import CONTROL_CHARACTER
from realtime.errors import Refusal
from realtime.features.watching.links import youtube_id

MAX_ITEMS = 1000
MAX_TEXT_BYTES = 2**20
MAX_URL_LENGTH = 4096
MAX_TITLE_LENGTH = 300
LIBRARY_PREFIX = "library:"

_LIBRARY_FILM = re.compile(rf"{LIBRARY_PREFIX}[0-9a-f]{{24}}")
# Each viewer's own copy of a file, named by its size and a fingerprint. A size of 0 is not known.
_LOCAL_FILE = re.compile(r"local:[0-9]{1,15}:[0-9a-f]{8,64}")

# The rest recognize a password, a key or a signature in a link, which every member could then read.
# Not only in the query: CDNs put `name=value` in the path, and players put headers after a `|`.
_PARAMETER = re.compile(r"[?&;#/|~,=]([\w.-]{1,64})(?==([^?&;#|~]{1,32}))")
_WORD = re.compile(r"[A-Z]?[a-z][a-z0-9]*|[A-Z][A-Z0-9]*(?![a-z])")
_SECRET_WORD = re.compile(
    r"\w*(token|secret|signature|password|passwd|passcode|passphrase|credentials?|hmac)"
    r"|(api|app|access|auth|client|dev|license|pass|private|resource|rl|secret|session|stream|user)?key"
    r"|(temp|wms)?auth(sign|code|orization)?|(j|php)?sess(ion)?(id)?"
    r"|pass|pwd?|psk|sig|sign|jwt|ticket|cookie|hdn(ts|tl|ea)"
)
# Some signatures have a name that says nothing, but they come with a time at which the link ends.
_EXPIRY = re.compile(r"e|ex|oe|exp|expires?|expiry|expiration|deadline|valid_?(to|until)", re.IGNORECASE)
_TIMESTAMP = re.compile(r"\d{10,13}|[0-9a-fA-F]{8}")
_OPAQUE = re.compile(r"[\w+/=-]{20,}")
# Subsonic's user with a password or a salted token, and a Stalker portal's subscriber.
_LOGIN_PARAMETERS = ({"u", "p"}, {"u", "t", "s"}, {"mac", "stream"})
_WEB_TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]{8,200}\.eyJ")
_USER_INFO = re.compile(r"://[^/?#@]+@")
# IPTV providers put the subscriber's name and password in the path. A year and a month are neither.
_ACCOUNT = r"(?!(19|20)\d\d/\d\d?/)[^/?#]+/[^/?#]+"
_ACCOUNT_IN_PATH = re.compile(
    rf"/((live|movies?|series)/{_ACCOUNT}|timeshift/{_ACCOUNT}/\d+/[^/]+)/\d+(\.\w+)?/?($|[?&#|])"
)
# Their short form looks like many an ordinary path, so it counts only on a server with a port of its own.
_SHORT_ACCOUNT_PATH = re.compile(rf"/{_ACCOUNT}/\d+(\.ts|\.m3u8)?")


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
    duration: float | None = None
    """In seconds. Known only for a film that the server has."""


def is_local_file(url: str) -> bool:
    return bool(_LOCAL_FILE.fullmatch(url))


def is_playable_url(url: str) -> bool:
    """Only browsers ever fetch it, so a private address is fine."""
    if is_local_file(url) or _LIBRARY_FILM.fullmatch(url):
        return True
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return whole and " " not in parts.netloc and url == url.strip() and not CONTROL_CHARACTER.search(url)


def check_url(url: str) -> None:
    if not is_playable_url(url):
        raise Refusal("playlist.bad_url")


def as_title(text: str) -> str:
    """Make a title from a file name or an M3U tag: one line, cut to fit. Empty if it would show nothing."""
    title = CONTROL_CHARACTER.sub(" ", text).strip()[:MAX_TITLE_LENGTH].rstrip()
    return title if any(char.isprintable() and not char.isspace() for char in title) else ""


def default_title(url: str) -> str:
    if is_local_file(url):
        return markers.LOCAL_FILE
    if _LIBRARY_FILM.fullmatch(url):
        return markers.LIBRARY_FILM
    if video := youtube_id(url):
        return f"YouTube {video}"
    parts = urlsplit(url)
    return (
        as_title(unquote(PurePosixPath(parts.path).name)) or as_title(parts.hostname or "") or markers.VIDEO
    )


def weight(items: Sequence[Item]) -> int:
    """What adding them counts as against the rate of storing. An item costs much more than its text."""
    return len(items) * 3 * 1024 + _text_bytes(items)


def _text_bytes(items: Sequence[Item]) -> int:
    return sum(len((item.url + item.title).encode()) for item in items)


def require_space(items: Sequence[Item]) -> None:
    """For the list as it would be. Each change sends it whole to everyone, hence the limit on its text."""
    if len(items) > MAX_ITEMS:
        raise Refusal("playlist.too_many_items", max=MAX_ITEMS)
    if _text_bytes(items) > MAX_TEXT_BYTES:
        raise Refusal("playlist.too_much_text", kib=MAX_TEXT_BYTES // 1024)


def moved(order: Sequence[str], media: str, before: str | None) -> list[str]:
    if media not in order or (before is not None and before not in order):
        raise Refusal("playlist.no_such_item")
    if media == before:
        return list(order)
    rest = [item for item in order if item != media]
    rest.insert(len(rest) if before is None else rest.index(before), media)
    return rest


def restored(order: Sequence[str], old_order: Sequence[str], returning: Set[str]) -> list[str]:
    """Each returning item goes after the nearest one that was before it and is still there."""
    present = set(order)
    after: dict[str | None, list[str]] = {}
    anchor = None
    for media in old_order:
        if media in present:
            anchor = media
        elif media in returning:
            after.setdefault(anchor, []).append(media)
    return after.get(None, []) + [media for kept in order for media in (kept, *after.get(kept, ()))]


def shuffled(order: Sequence[str], current: str | None, chance: Random) -> list[str]:
    """The current item goes first, so that all the others are still to come."""
    rest = [item for item in order if item != current]
    chance.shuffle(rest)
    return [item for item in order if item == current] + rest


def neighbour(order: Sequence[str], media: str | None, step: int, *, wrap: bool) -> str | None:
    if media not in order:
        return None
    place = order.index(media) + step
    return order[place % len(order)] if wrap or 0 <= place < len(order) else None


def warning_about(suspect: Sequence[bool]) -> str | None:
    if not (count := sum(suspect)):
        return None
    subject = "This link seems" if len(suspect) == 1 else f"{count} of these links seem{'s' * (count == 1)}"
    return f"{subject} to hold a password or key. Everyone in the room will be able to see it."


def has_credentials(url: str) -> bool:
    parts = urlsplit(url)
    text = unquote(url)  # A proxy's link holds another one, escaped.
    return bool(
        "@" in parts.netloc
        or any(pattern.search(text) for pattern in (_USER_INFO, _WEB_TOKEN, _ACCOUNT_IN_PATH, PERSONAL_LINK))
        or (parts.port and _SHORT_ACCOUNT_PATH.fullmatch(parts.path))
        or _has_secret_parameter(dict(_PARAMETER.findall(text)))
    )


def _has_secret_parameter(parameters: dict[str, str]) -> bool:
    last_words = (word.lower() for name in parameters for word in _WORD.findall(name)[-1:])
    expires = any(_EXPIRY.fullmatch(name) and _TIMESTAMP.match(value) for name, value in parameters.items())
    return (
        any(map(_SECRET_WORD.fullmatch, last_words))
        or any(names <= parameters.keys() for names in _LOGIN_PARAMETERS)
        or (expires and any(map(_OPAQUE.fullmatch, parameters.values())))
    )
