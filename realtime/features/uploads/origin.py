"""Uploads as a place that films are served from."""

import asyncio
from itertools import count

from realtime.engine.services import Services
from realtime.features.films.origins import Origin
from realtime.features.uploads import store
from realtime.features.uploads.counting import recount
from realtime.features.uploads.disk import Files
from realtime.media.source import Source, Span

_POLL_SECONDS = 0.05
_POLLS_FOR_EACH_READ = 20


async def locate(services: Services, media: str) -> Source:
    return await Files(services.config, await store.load(services.coordinator.database, media)).source()


async def wait_for(services: Services, media: str, span: Span) -> None:
    """If the span lies in one part, the uploader is asked to send that part next."""
    database = services.coordinator.database
    for attempt in count():
        upload = await store.load(database, media)
        files = Files(services.config, upload)
        parts = range(span.start // upload.part_size, (span.stop - 1) // upload.part_size + 1)
        if await files.has(parts):
            return
        if upload.received == upload.size:
            await recount(services, media)
        if len(parts) == 1 and (attempt == 0 or parts[0] not in upload.wanted):
            await store.want(database, media, parts[0])
        for _ in range(_POLLS_FOR_EACH_READ):
            await asyncio.sleep(_POLL_SECONDS)
            if len(parts) == 1 and await files.has(parts):
                return


UPLOADS = Origin(scheme=store.SCHEME, locate=locate, wait_for=wait_for)
