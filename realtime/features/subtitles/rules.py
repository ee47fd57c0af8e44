"""How many tracks a room may keep."""

from realtime.errors import Refusal
from realtime.features.watching.playlist_rules import Item
from realtime.files import MIB

MAX_LABEL_LENGTH = 100
MAX_TRACKS_OF_ITEM = 20
MAX_TRACKS_OF_ROOM = 500
MAX_BYTES_OF_ROOM = 50 * MIB


def require_space(item: Item, room_tracks: int, room_bytes: int) -> None:
    """For one more track. `room_bytes` includes it, and `room_tracks` does not."""
    if len(item.subtitles) >= MAX_TRACKS_OF_ITEM:
        raise Refusal("subtitles.item_full", max=MAX_TRACKS_OF_ITEM)
    if room_tracks >= MAX_TRACKS_OF_ROOM:
        raise Refusal("subtitles.room_full", max=MAX_TRACKS_OF_ROOM)
    if room_bytes > MAX_BYTES_OF_ROOM:
        raise Refusal("subtitles.no_space", mib=MAX_BYTES_OF_ROOM // MIB)
