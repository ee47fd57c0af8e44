"""Loads every feature's declarations, and connects them to the stores."""

import importlib
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from consistency import Coordinator, Model, View, migrate
from realtime import accounts, chat, playback, playlist, rooms, subtitles
from realtime.core.background import catch_up
from realtime.core.config import Config
from realtime.core.domains import DOMAINS
from realtime.core.resources import RESOURCES, State
from realtime.core.rights_store import STANDING
from realtime.core.services import Services
from realtime.rooms.joining import INVITE_USES, SEATS

MIGRATIONS = Path(__file__).with_name("migrations")

# A declaration registers when its module is imported, so a new file in a feature needs no mention here.
for feature in (accounts, rooms, playback, playlist, chat, subtitles):
    for module in pkgutil.walk_packages(feature.__path__, f"{feature.__name__}."):
        importlib.import_module(module.name)

_views = [r.source for r in RESOURCES.values() if isinstance(r, State) and isinstance(r.source, View)]
MODEL = Model(DOMAINS, stocks=[SEATS, INVITE_USES], audited=[STANDING, *_views], on_change=catch_up)


@asynccontextmanager
async def open_services(config: Config) -> AsyncIterator[Services]:
    """Migrate the database and join the cluster, without serving anyone."""
    coordinator = Coordinator(
        MODEL, config.database_url, config.redis_url, timing=config.timing, pool_size=config.pool_size
    )
    await migrate(config.database_url, [MIGRATIONS], wait=config.database_wait)
    async with coordinator.running():
        yield Services(config, coordinator)
