"""The card that a messenger shows for a link: the page's Open Graph tags."""

import asyncio
import html
from contextlib import suppress

from aiohttp import web

from consistency import Unavailable
from realtime.engine.services import PUBLIC_NAME, Services
from realtime.transports.http.callers import ENGINE, base_url

_MAX_WAIT_SECONDS = 1.0
_TITLE = '<meta property="og:title" content="'
_IMAGE = '<meta property="og:image" content="'


async def _public_name(services: Services, room: str) -> str | None:
    # The page must open while the database is slow or away, if only to say so.
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_MAX_WAIT_SECONDS):
            for find in services.listeners(PUBLIC_NAME):
                return await find(services, room)
    return None


async def with_card(request: web.Request, page: str) -> str:
    """It leaves out the room's id, so a private room's page has the same bytes as an unknown one's."""
    services, room = request.app[ENGINE].services, request.match_info.get("room")
    page = page.replace(_IMAGE, f"{_IMAGE}{html.escape(base_url(request, services.config))}/", 1)
    if room and (name := await _public_name(services, room)):
        page = page.replace(f'{_TITLE}Matinee"', f'{_TITLE}{html.escape(name)}"', 1)
    return page
