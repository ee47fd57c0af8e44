"""The playlist as Syncplay has it: a list of links and file names, which is always sent whole. No I/O."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from realtime import markers
from realtime.client.protocol import Item
from realtime.engine.decoding import CONTROL_CHARACTER
from realtime.transports.syncplay.wire import MAX_SENT_BYTES, File, size_of

MAX_ENTRIES = 250
"""Syncplay's own limit."""
_ENTRIES_BEFORE_CURRENT = 3
_MAX_NAME_IN_LINK = 60
_NOT_IN_ROUTE = str.maketrans("/{}", " ()")
_MAX_DURATION = 30 * 24 * 3600
_MIN_STREAM_DURATION = 60
"""For a live stream, a player gives the little that it has loaded."""
_LOCAL = "local:"
_STREAM = re.compile(r"\.(m3u8|mpd)($|[?#])", re.IGNORECASE)
# Syncplay reads mpv's log, which repeats a link, and would take `<chat>` in it for the viewer's words.
_MARKUP = str.maketrans({"<": "%3C", ">": "%3E"})


class Entry(NamedTuple):
    item: Item
    text: str

    @property
    def is_link(self) -> bool:
        return "://" in self.text

    @property
    def name(self) -> str:
        """What Syncplay compares with other viewers' files. It holds no secret."""
        if not self.is_link:
            return self.text
        return CONTROL_CHARACTER.sub(" ", unquote(self.text.rpartition("/")[2]))[:100]

    def is_named(self, file: File) -> bool:
        return file.name is not None and unquote(file.name) == unquote(self.text)


class Links(NamedTuple):
    """For one viewer's personal links to the server's own films."""

    media_url: str
    secret: str

    def entry(self, item: Item) -> Entry:
        title = markers.readable(item.title)
        if item.url.startswith(_LOCAL):
            text = title
        elif item.url.lower().startswith(("http:", "https:")):
            text = item.url
        else:
            name = quote(title[:_MAX_NAME_IN_LINK].translate(_NOT_IN_ROUTE).strip(". ") or "film")
            text = f"{self.media_url}/{item.id}/link/{self.secret}/{name}"
        # Syncplay 1.6.9 would look for a list of that name on the viewer's disk. Players drop the #.
        return Entry(item, text.translate(_MARKUP) + "#" * text.endswith((".m3u", ".m3u8")))


class Listing(NamedTuple):
    entries: Sequence[Entry] = ()
    place: int | None = None

    @property
    def current(self) -> Entry | None:
        return self.at(self.place)

    @property
    def current_text(self) -> str | None:
        return entry.text if (entry := self.current) else None

    def at(self, place: int | None) -> Entry | None:
        return self.entries[place] if place is not None and 0 <= place < len(self.entries) else None

    @property
    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries]

    def last_item(self, text: str) -> Item | None:
        return next((entry.item for entry in reversed(self.entries) if entry.text == text), None)


def listing(items: Sequence[Item], current: Item | None, links: Links) -> Listing:
    """All the items if they fit in a line, or else those from about the current one on."""
    place = next((place for place, item in enumerate(items) if current and item.id == current.id), None)
    if current and place is None:  # The playlist may be a moment behind, or not this viewer's to read.
        items, place = [*items, current], len(items)
    starts = [0] if place is None else [0, max(place - _ENTRIES_BEFORE_CURRENT, 0), place]
    for start in dict.fromkeys(starts):
        entries = _that_fit(items[start : start + MAX_ENTRIES], links)
        if place is None:
            return Listing(entries)
        if len(entries) == len(items) or (start >= starts[1] and place < start + len(entries)):
            return Listing(entries, place - start)
    return Listing()


def _that_fit(items: Sequence[Item], links: Links) -> list[Entry]:
    entries, space = [], MAX_SENT_BYTES
    for entry in map(links.entry, items):
        if (space := space - size_of(entry.text)) < 0:
            break
        entries.append(entry)
    return entries


class Edit(NamedTuple):
    added: list[str]
    removed: list[str]
    reordered: bool


def edit_between(before: Sequence[str], texts: Sequence[str]) -> Edit:
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for place, text in enumerate(before):
        places[text].append(place)
    added, kept = [], []
    for text in filter(str.strip, texts):
        if places.get(text):
            kept.append(places[text].popleft())
        else:
            added.append(text.strip())
    removed = [before[place] for left in places.values() for place in left]
    return Edit(added, removed, kept != sorted(kept))


def new_item(text: str, file: File | None) -> dict[str, str]:
    """The fields of `playlist.add`. A name is a file that everyone has, and tells nothing of its folders."""
    if "://" in text:
        return {"url": text}
    name = re.split(r"[/\\]", text)[-1]
    size = file.size if file and file.name == name and isinstance(file.size, int) else 0
    # The file itself is out of reach, so its name stands in for a fingerprint.
    return {"url": f"{_LOCAL}{size}:{hashlib.sha256(name.encode()).hexdigest()[:8]}", "title": name}


def how_to_trust(url: str) -> str:
    """Syncplay 1.6 compares the port too, and 1.7 only the name."""
    host = urlsplit(url).netloc.rpartition("@")[2]
    names = dict.fromkeys([re.sub(r":\d+$", "", host), host])
    return f"Add {' and '.join(names)} to Syncplay's trusted domains."


def is_own_copy(item: Item) -> bool:
    return item.url.startswith(_LOCAL)


def duration_of(file: File) -> float | None:
    least = _MIN_STREAM_DURATION if _STREAM.search(file.name or "") else 0
    return file.duration if file.duration and least < file.duration <= _MAX_DURATION else None


def is_same_film(entry: Entry, file: File) -> bool | None:
    """None if there is no telling, as for a copy under another name whose size is hidden."""
    item, duration = entry.item, duration_of(file)
    size = int(item.url.split(":")[1]) if is_own_copy(item) else 0
    if size and isinstance(file.size, int) and file.size:
        return file.size == size
    if entry.is_named(file):
        return True
    return abs(duration - item.duration) < 2.5 if duration and item.duration else None
