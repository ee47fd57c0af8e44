"""The engine's frames, as values. Each is decoded once, and shared by all the sessions that it is for."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec
import structlog
from cachetools import LRUCache
from msgspec.structs import replace

from realtime.client.protocol import (
    ChatMessage,
    ChatNote,
    Me,
    Playback,
    Playlist,
    Presence,
    Readiness,
    Settings,
)
from realtime.engine.peers import Frame
from realtime.transports.syncplay.people import Roster
from realtime.transports.syncplay.pings import Pings

log = structlog.get_logger(__name__)

_MAX_KEPT_BYTES = 2**22
_SPOILER = re.compile(r"\|\|.+?\|\|(?!\|)", re.DOTALL)


class Update(NamedTuple):
    resource: str
    value: Any
    """None if the resource may not be read."""
    seq: int = 0
    """Of an event."""


RESTART = Update("", None)
"""A resource could not be loaded."""


class _Frame(msgspec.Struct):
    type: str
    id: str = ""
    resource: str = ""
    retryable: bool = False
    seq: int = 0
    data: msgspec.Raw = msgspec.Raw()


_decode_frames = msgspec.json.Decoder(_Frame).decode_lines


def _without_spoilers(text: str) -> str:
    """A player has no way to hide one until it is asked for."""
    return _SPOILER.sub("[spoiler]", text)


def _chat(data: msgspec.Raw) -> object:
    try:
        event = msgspec.json.decode(data, type=ChatMessage | ChatNote)
    except msgspec.ValidationError:  # A deletion, or something that a newer node wrote.
        return False
    return replace(event, text=_without_spoilers(event.text)) if isinstance(event, ChatMessage) else event


def _notices(data: msgspec.Raw) -> list[str]:
    """What the page shows for as long as it holds. A player is told each once."""
    settings = msgspec.json.decode(data, type=Settings)
    notices = {
        f"Pinned by a host: {_without_spoilers(settings.notice)}": settings.notice,
        "Attendance is kept. Hosts can see when you are here and for how long.": settings.attendance,
        "A poll is open. Vote on the room's page.": settings.poll == "open",
    }
    return [text for text, holds in notices.items() if holds]


def _unready(data: msgspec.Raw) -> frozenset[str]:
    readiness = msgspec.json.decode(data, type=Readiness)
    return frozenset([*(each.id for each in readiness.late), *(each.id for each in readiness.troubles)])


_VALUES: dict[str, Callable[[msgspec.Raw], object]] = {
    "me": lambda data: frozenset(msgspec.json.decode(data, type=Me).permissions),
    "playback": msgspec.json.Decoder(Playback).decode,
    "playlist": lambda data: msgspec.json.decode(data, type=Playlist).items,
    "presence": lambda data: Roster(msgspec.json.decode(data, type=Presence).items),
    "readiness": _unready,
    "chat": _chat,
    "settings": _notices,
}


def _as_update(frame: _Frame) -> Update | None:
    """A session names each of its `observe` frames after the resource."""
    match frame.type:
        case "state" | "event":
            return Update(frame.resource, _VALUES[frame.resource](frame.data), frame.seq)
        case "ended" | "error":
            return RESTART if frame.retryable else Update(frame.resource or frame.id, None)
    return None


class SharedSeek(NamedTuple):
    """One line for all the players that need nothing of their own, so that the last has it sooner."""

    playback: Playback
    set_by: str
    counter: int
    line: bytes


def _shared_seek(updates: Sequence[Update], now: float) -> SharedSeek | None:
    latest = {type(value): value for _, value, _ in updates}
    playback, note = latest.get(Playback), latest.get(ChatNote)
    if not (playback and note and note.action == "seek" and note.user.name) or playback.playing:
        return None
    set_by, counter = Roster().label(note.user), playback.cue << 20  # Far from each connection's own.
    line = Pings(counter - 1).state(playback.position, True, True, set_by, now)
    return SharedSeek(playback, set_by, counter, line)


class Receiver(Protocol):
    def offer(self, seek: SharedSeek) -> None:
        """`receive` follows, with the updates that it was made from."""

    def receive(self, updates: Sequence[Update]) -> None: ...

    def abort(self) -> None: ...


class UpdateCodec:
    """What a client is sent depends on its player and its key, so the shared part ends at these values."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._recent: LRUCache[bytes, tuple[int, list[Update]]] = LRUCache(
            _MAX_KEPT_BYTES, getsizeof=lambda kept: kept[0]
        )

    def encode(self, frame: Frame) -> bytes:
        return msgspec.json.encode(frame) + b"\n"

    def send_all(self, peers: Collection[Receiver], data: bytes) -> None:
        if (kept := self._recent.get(data)) is None:
            kept = len(data) + 500, list(filter(None, map(_as_update, _decode_frames(data))))
            if kept[0] <= _MAX_KEPT_BYTES:
                self._recent[data] = kept
        if seek := _shared_seek(kept[1], self._now()):
            for peer in peers:
                peer.offer(seek)
        for peer in peers:
            try:
                peer.receive(kept[1])
            except Exception:  # It would otherwise stop the pump, and with that the whole room.
                log.exception("A desktop player's connection failed")
                peer.abort()

    def behind(self, peers: Collection[Receiver]) -> Collection[Receiver]:
        """Nobody: a connection that falls behind is dropped, and its client comes back by itself."""
        return ()
