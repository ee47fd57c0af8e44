"""Keeps the playlist and playback, which both show an item, in line with the item's own row."""

from consistency import Transaction
from realtime.core.background import when_changed_by_hand
from realtime.core.domains import MEDIA, PLAYLIST
from realtime.playback import rules as playback_rules
from realtime.playback.progress import item_beside, save_playback
from realtime.playback.store import load_playback, milliseconds
from realtime.playlist.store import find_item, load_order, save_order


@when_changed_by_hand(MEDIA)
async def follow_item(transaction: Transaction, room: str, media: str) -> None:
    """Call this after storing an item's row, in the same transaction."""
    connection = transaction.connection
    exists = await find_item(connection, room, media) is not None
    playback = await load_playback(connection, room)
    state = playback.value
    if state.media == media:
        if not exists:
            following = await item_beside(connection, room, state, 1)
            state = playback_rules.select(state, following, milliseconds(transaction))
        await save_playback(transaction, room, playback, state)
    order = await load_order(connection, room)
    await save_order(transaction, room, [item for item in order if exists or item != media])


@when_changed_by_hand(PLAYLIST)
async def _announce_playlist(transaction: Transaction, room: str) -> None:
    await save_order(transaction, room, await load_order(transaction.connection, room))
