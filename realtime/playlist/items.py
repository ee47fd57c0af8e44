"""Keeps the playlist and playback, which both show an item, in line with the item's own row."""

from consistency import Transaction
from realtime.core.background import when_changed_by_hand
from realtime.core.domains import MEDIA, PLAYLIST
from realtime.playback import rules as playback_rules
from realtime.playback.store import load_playback, milliseconds, save_playback
from realtime.playlist import rules
from realtime.playlist.store import find_item, load_order, save_order


@when_changed_by_hand(MEDIA)
async def follow_item(transaction: Transaction, room: str, media: str) -> None:
    """Call this after storing an item's row, in the same transaction."""
    connection = transaction.connection
    order = await load_order(connection, room)
    exists = await find_item(connection, room, media) is not None
    await save_order(transaction, room, [item for item in order if exists or item != media])
    playback = await load_playback(connection, room)
    if playback.value.media != media:
        return
    state = playback.value
    if not exists:
        following = rules.successor(order, media)
        item = await find_item(connection, room, following) if following else None
        state = playback_rules.select(state, item, milliseconds(transaction))
    await save_playback(transaction, room, playback, state)


@when_changed_by_hand(PLAYLIST)
async def _announce_playlist(transaction: Transaction, room: str) -> None:
    await save_order(transaction, room, await load_order(transaction.connection, room))
