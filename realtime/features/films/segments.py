"""A film's renditions as pieces of work, and how soon a room needs each."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache

from consistency import Unavailable
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.films import results
from realtime.features.films.origins import Located
from realtime.features.watching.playback_rules import Playback, position_at
from realtime.features.watching.store import PLAYBACK_VIEW
from realtime.media import audio, hls, renditions, video
from realtime.media.cache import Cached
from realtime.media.film import Film, Index
from realtime.media.scheduler import Lane, Work
from realtime.media.source import Source

SEGMENTS_AHEAD = 2
_NOT_URGENT_SECONDS = 120.0


@dataclass(frozen=True, slots=True)
class Track:
    """One rendition, of the picture or of the sound."""

    source: Source
    id: str
    content_type: str
    lane: Lane
    times: Sequence[float]
    """Where each segment starts, and where the last one ends."""
    make_init: Callable[[], bytes]
    make_segment: Callable[[int], bytes]

    @property
    def count(self) -> int:
        return len(self.times) - 1

    @property
    def init(self) -> Work:
        return Work(self.source, f"{self.id}/init", self.make_init)

    def segment(self, number: int) -> Work:
        return Work(self.source, f"{self.id}/{number}", partial(self.make_segment, number), self.lane)


class _Tracks(LRUCache[tuple[str, str], Track]):
    def __init__(self) -> None:
        super().__init__(256)


def known_track(services: Services, edition: str, name: str) -> Track | None:
    return services.local(_Tracks).get((edition, name))


async def find_track(services: Services, located: Located, name: str) -> Track:
    known, key = services.local(_Tracks), (located.source.key, name)
    if key not in known or known[key].source != located.source:  # A link may now lead to another place.
        film = await results.describe(services, located)
        known[key] = _track(located.source, film, await results.find_index(services, located, film), name)
    return known[key]


def _track(source: Source, film: Film, index: Index, name: str) -> Track:
    for picture in renditions.available(film, index):
        if picture.id == name:
            return Track(
                source,
                name,
                "video/mp4",
                Lane.TRANSCODING if picture.transcoded else Lane.PLAYING,
                video.times(film, index, picture),
                partial(video.init, source, film, index, picture),
                partial(video.segment, source, film, index, picture),
            )
    for sound in film.audio:
        if hls.audio_id(sound) == name:
            return Track(
                source,
                name,
                "audio/mp4",
                Lane.PLAYING,
                audio.times(index),
                audio.init,
                partial(audio.segment, source, film, index, sound),
            )
    raise Refusal("film.no_such_piece")


def seconds_until_needed(state: Playback, media: str, start: float, end: float, now: int) -> float:
    position = position_at(state, now)
    if state.media != media or end <= position:
        return _NOT_URGENT_SECONDS
    return max(start - position, 0) / state.rate


class _Ahead(dict["asyncio.Task[None]", tuple[str, int]]):
    """Work that nobody has asked for yet, with the room and the cue that it is for."""


def find_segment(services: Services, track: Track, number: int) -> Cached | None:
    """Only if there is nothing to work ahead on either."""
    find, following = results.scheduler(services).find, min(number + SEGMENTS_AHEAD, track.count - 1)
    if track.lane is Lane.TRANSCODING and not find(track.segment(following)):
        return None
    return find(track.segment(number))


async def get_segment(
    services: Services, located: Located, track: Track, number: int, *, room: str, media: str
) -> Cached:
    coordinator, ahead = services.coordinator, services.local(_Ahead)
    state = (await coordinator.read(PLAYBACK_VIEW(room))).value
    for task, (its_room, cue) in ahead.items():
        if its_room == room and cue < state.cue:  # The room has gone elsewhere.
            task.cancel()
    start, end = track.times[number : number + 2]
    within = seconds_until_needed(state, media, start, end, round(coordinator.now() * 1000))
    cached = await results.make(services, located, track.segment(number), within)
    if track.lane is Lane.TRANSCODING and state.media == media:
        task = asyncio.create_task(_work_ahead(services, located, track, number, within))
        ahead[task] = room, state.cue
        task.add_done_callback(ahead.pop)
    return cached


async def _work_ahead(services: Services, located: Located, track: Track, last: int, within: float) -> None:
    """It keeps an encoder busy while players download. What a player does ask for goes first."""
    with suppress(Refusal, Unavailable):
        async with results.waiting_at_most(results.MAX_WAIT_SECONDS):
            for number in range(last + 1, min(last + 1 + SEGMENTS_AHEAD, track.count)):
                await results.make(services, located, track.segment(number), within + _NOT_URGENT_SECONDS)


async def stop_working_ahead(services: Services) -> None:
    tasks = list(services.local(_Ahead))
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
