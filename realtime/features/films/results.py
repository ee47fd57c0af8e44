"""What the workers make of a film, for any feature. Bytes that are still on their way are waited for."""

import asyncio
import io
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import partial
from types import UnionType
from typing import Any, TypeVar

import msgspec
from cachetools import LRUCache

from realtime.engine.disk_threads import DiskThreads
from realtime.engine.endpoints import FilePart, Stream
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.films.origins import Located
from realtime.files import GIB
from realtime.media import indexing, probe
from realtime.media import thumbnail as thumbnails
from realtime.media.cache import Cached
from realtime.media.film import Film, Index
from realtime.media.scheduler import Lane, Scheduler, Work
from realtime.media.source import MissingBytes, Source, Span

T = TypeVar("T")

CHECK_EVERY_BYTES = 2**22
MAX_WAIT_SECONDS = 50.0
"""Short of the minute after which proxies give up."""
_THUMBNAIL_SECONDS = 3600
# Apart, since a film's mount may hang while the cache's disk is well.
_OPENING, _READING_CACHE = DiskThreads(8), DiskThreads(4)
_awaiting_bytes = ContextVar[bool]("awaiting_bytes")


class _State:
    def __init__(self) -> None:
        self.scheduler: Scheduler | None = None
        self.values: LRUCache[tuple[str, str], Any] = LRUCache(256)


def scheduler(services: Services) -> Scheduler:
    state, config = services.local(_State), services.config
    if state.scheduler is None:
        state.scheduler = Scheduler(
            config.data_dir / "cache", round(config.cache_size * GIB), config.workers or 1
        )
    return state.scheduler


async def tidy(services: Services) -> None:
    await scheduler(services).tidy()


async def close(services: Services) -> None:
    await scheduler(services).close()


@asynccontextmanager
async def waiting_at_most(seconds: float) -> AsyncIterator[None]:
    _awaiting_bytes.set(False)
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Refusal("film.not_arrived" if _awaiting_bytes.get() else "film.not_ready") from None


async def wait_for_bytes(services: Services, located: Located, span: Span) -> None:
    if located.origin.wait_for:
        _awaiting_bytes.set(True)
        await located.origin.wait_for(services, located.reference, span)
        _awaiting_bytes.set(False)


async def open_part(services: Services, located: Located, part: Span) -> io.FileIO:
    async with waiting_at_most(MAX_WAIT_SECONDS):
        await wait_for_bytes(services, located, part)
        return await _OPENING.run(partial(located.source.open_part, part.start))


async def make(services: Services, located: Located, work: Work, within: float = 0.0) -> Cached:
    """It may wait for an upload for ever: use `waiting_at_most`."""
    while True:
        try:
            return await scheduler(services).get(work, within)
        except MissingBytes as missing:
            await wait_for_bytes(services, located, work.source.part_at(missing.offset))


async def make_value(services: Services, located: Located, work: Work, kind: type[T] | UnionType) -> T:
    """For small results that are needed again and again."""
    values, key = services.local(_State).values, (work.source.key, work.name)
    if key not in values:
        cached = await make(services, located, work)
        values[key] = msgspec.json.decode(await _READING_CACHE.run(cached.read), type=kind)
    value: T = values[key]
    return value


def header_work(source: Source, lane: Lane = Lane.PLAYING) -> Work:
    return Work(source, "header", partial(probe.describe, source), lane, lasting=True)


async def describe(services: Services, located: Located, lane: Lane = Lane.PLAYING) -> Film:
    return await make_value(services, located, header_work(located.source, lane), Film)


async def find_index(services: Services, located: Located, film: Film, lane: Lane = Lane.PLAYING) -> Index:
    source = located.source
    quick = Work(source, "index", partial(indexing.read_index, source, film), lane, lasting=True)
    index: Index | None = await make_value(services, located, quick, Index | None)
    if index is not None:
        return index
    scan = Work(source, "scan", partial(indexing.scan, source, film), Lane.SCANNING, lasting=True)
    if not scheduler(services).find(scan):  # Or it would start again for each part that arrives.
        await wait_for_bytes(services, located, Span(0, source.size))
    return await make_value(services, located, scan, Index)


async def thumbnail(services: Services, located: Located) -> Stream:
    source = located.source
    async with waiting_at_most(MAX_WAIT_SECONDS):
        film = await describe(services, located, Lane.BROWSING)
        work = Work(source, "thumbnail", partial(thumbnails.make, source, film), Lane.BROWSING, lasting=True)
        cached = await make(services, located, work)
    if not cached.size:
        raise Refusal("film.no_thumbnail")
    return as_stream(cached, "image/jpeg", _THUMBNAIL_SECONDS)


def as_stream(cached: Cached, content_type: str, max_age: int = 0) -> Stream:
    async def read(start: int, stop: int | None) -> AsyncGenerator[FilePart]:
        assert stop is not None
        with cached.open() as file:
            for offset in range(start, stop, CHECK_EVERY_BYTES):
                yield FilePart(file, offset, min(CHECK_EVERY_BYTES, stop - offset))

    return Stream(content_type, read, cached.size, max_age=max_age, finished=True)
