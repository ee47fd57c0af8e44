"""How far the room got in each item. It is apart from the playlist, and written as the room leaves one."""

import msgspec

from consistency import Connection, Transaction, Versioned
from realtime.access.domains import ROOM
from realtime.access.permissions import Permission
from realtime.engine.resources import CLOCK_VERSION, State
from realtime.features.watching.links import start_time
from realtime.features.watching.playlist_rules import Item

MIN_PLACE = 5.0
"""Seconds. No place is saved for less playing than this."""
TIME_TO_RESUME = 60.0
"""Leaving an item this soon after its start keeps a later place, since nobody may have seen the offer."""
WATCHED_SHARE = 0.95
"""The rest is likely to be credits."""

_SAVE = """
INSERT INTO places AS old (room_id, media_id, position, duration, watched) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (room_id, media_id) DO UPDATE SET
    position = CASE WHEN $6 THEN greatest(old.position, $3) ELSE $3 END,
    duration = coalesce($4, old.duration), watched = old.watched OR $5
"""
_PLACES = f"""
SELECT {CLOCK_VERSION} AS version, coalesce(json_object_agg(
    media_id, json_build_object('position', position, 'duration', places.duration, 'watched', watched)
), '{{}}')
FROM places JOIN media ON (media.room_id, media.id) = (places.room_id, media_id)
WHERE places.room_id = $1 AND NOT deleted
"""


class Place(msgspec.Struct, frozen=True):
    position: float
    """Where the room last left the item, or 0 if that was at its end."""
    duration: float | None
    watched: bool


class Places(msgspec.Struct, frozen=True):
    items: dict[str, Place]


async def save_place(
    transaction: Transaction, room: str, item: Item, position: float, length: float | None
) -> None:
    played = position - start_time(item.url)
    watched = length is not None and position >= length * WATCHED_SHARE
    if watched or played >= MIN_PLACE:
        place, keep_later = (0.0, False) if watched else (position, played < TIME_TO_RESUME)
        await transaction.defer(_SAVE, room, item.id, place, length, watched, keep_later)
        transaction.append(ROOM(room), PLACES_RESOURCE.name)


async def _load_places(connection: Connection, room: str) -> Versioned[Places]:
    [(version, items)] = await connection.fetch(_PLACES, room)
    return Versioned(Places(msgspec.json.decode(items, type=dict[str, Place])), (version,))


PLACES_RESOURCE = State(
    name="places",
    needs=Permission.PLAYLIST_READ,
    data=Places,
    source=_load_places,
    also_after=("playlist",),  # It shows only the items that are listed.
    max_age=5.0,
    about="By item, how far the room had got when it last left it, and whether it has been watched.",
)
