"""A state's values as they were sent, and the patches from each to the next."""

import itertools
from typing import Any, NamedTuple

import msgspec
from cachetools import LRUCache

from consistency import View
from realtime.engine.patches import concatenated, diff
from realtime.engine.peers import Codec, PatchFrame, StateFrame
from realtime.engine.resources import State
from realtime.engine.services import Services

MAX_KEPT_BYTES = 32 * 2**20
"""For a node. A state that was evicted is sent whole the next time."""
_MAX_STEPS = 32
_PATCH_FRAME_EXTRA = 32
UNKNOWN_EDITION = -1
"""For an observer whose exact value is not known. Their next frame is the whole state."""
_numbers = itertools.count(1)


class Held(NamedTuple):
    """What an observer has."""

    version: int
    edition: int | None = None
    """Only for one who takes patches. A version will not do: an eventual state may change within one."""


class Edition:
    """One value of a state. Its frame is encoded once, so sockets that wait for it share one copy."""

    __slots__ = ("_frames", "_name", "_steps", "_stream", "json", "number", "version")

    def __init__(self, name: str, stream: str, version: int, json: bytes) -> None:
        self._name, self._stream, self.version, self.json = name, stream, version, json
        self.number = next(_numbers)
        self._frames: dict[Codec, bytes] = {}
        self._steps: dict[int | None, bytes] = {}
        """By the number of each earlier edition, oldest first, the patch to the one after it."""

    def follow(self, earlier: "Edition") -> None:
        """Keep the latest patches, as long as together they are smaller than the whole."""
        steps = [*earlier._steps.items(), (earlier.number, diff(earlier.json, self.json))][-_MAX_STEPS:]
        while steps and sum(len(patch) for _, patch in steps) + _PATCH_FRAME_EXTRA >= len(self.json):
            del steps[0]
        self._steps = dict(steps)

    def held(self, *, patches: bool) -> Held:
        return Held(self.version, self.number if patches else None)

    def whole(self, codec: Codec) -> bytes:
        if codec not in self._frames:
            frame = StateFrame(self._name, self._stream, self.version, msgspec.Raw(self.json))
            self._frames[codec] = codec.encode(frame)
        return self._frames[codec]

    def update(self, codec: Codec, held: Held) -> bytes:
        """The frame that brings an observer here."""
        if held.edition not in self._steps:
            return self.whole(codec)
        patch = concatenated(list(self._steps.values())[list(self._steps).index(held.edition) :])
        raw: Any = msgspec.Raw(patch)
        return codec.encode(PatchFrame(self._name, self._stream, held.version, self.version, raw))


class _Kept(LRUCache[tuple["Editions", State], Edition]):
    def __init__(self) -> None:
        # The value, its frame and its patches.
        super().__init__(MAX_KEPT_BYTES, getsizeof=lambda edition: 3 * len(edition.json) + 500)


class Editions:
    """The latest of each state, for one pump."""

    def __init__(self, services: Services) -> None:
        self._kept = services.local(_Kept)
        self.states: set[State] = set()

    def of(self, state: State, stream: str, version: int, value: object, *, patches: bool) -> Edition:
        """With `patches`, some observer takes them."""
        last = self._kept.get((self, state))
        if last and last.version == version and isinstance(state.source, View):
            return last
        edition = Edition(state.name, stream, version, msgspec.json.encode(value))
        if last and (last.version, last.json) == (version, edition.json):
            return last
        if last and patches:
            edition.follow(last)
        self.forget(state)
        if self._kept.getsizeof(edition) <= self._kept.maxsize:
            self._kept[self, state] = edition
            self.states.add(state)
        return edition

    def forget(self, *states: State) -> None:
        for state in states:
            self._kept.pop((self, state), None)
            self.states.discard(state)
