"""Removing items, and undoing that.

To every reader a restorable item is deleted, but it keeps its link, subtitles and film for a short time.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import msgspec
from asyncpg import Record
from msgspec.structs import replace

from consistency import Transaction
from realtime.access import audit
from realtime.access.domains import ROOM
from realtime.access.permissions import Need, Permission, any_of
from realtime.access.tokens import new_id
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, Id
from realtime.engine.services import Hook, Services
from realtime.errors import Refusal
from realtime.features.rooms.moderation import is_own, moderate
from realtime.features.watching import playback_rules, store
from realtime.features.watching import playlist_rules as rules
from realtime.features.watching.playlist_rules import Item
from realtime.features.watching.progress import item_beside, save_playback
from realtime.features.watching.store import load_playback, milliseconds

UNDO_SECONDS = 30
TOMBSTONE_SECONDS = 3600
"""Well past the time in which the auditor or change capture would still look for the row."""
REMOVING_OWN_ITEM = Hook[Callable[[Context, str], Awaitable[None]]]()
"""With the item's id. Such a removal leaves no audit record, but what others attached goes with it."""

_MAY_REMOVE = any_of(Permission.PLAYLIST_MANAGE, Permission.PLAYLIST_ADD)
_INSERT = """
INSERT INTO removals (room_id, id, user_id, expires, items, old_order, media_id, position, playing, cue)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
"""
_TAKE = "DELETE FROM removals WHERE room_id = $1 AND id = $2 RETURNING *"
_EXPIRED = "SELECT room_id, id FROM removals WHERE expires <= $1 ORDER BY expires LIMIT 1000"
_DROP_TOMBSTONES = """
DELETE FROM media WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM media WHERE deleted AND NOT restorable AND erased_at < now() - make_interval(secs => $1)
    LIMIT 1000 FOR UPDATE SKIP LOCKED
))
"""


class Clear(Fields, frozen=True, kw_only=True, omit_defaults=True):
    undoable: bool = False
    """Keep what is removed for 30 s, for `playlist.restore`. Otherwise it is erased at once."""


class RemoveItem(Clear, frozen=True):
    media: Id


class Restore(Fields, frozen=True):
    removal: Id


class Removed(msgspec.Struct, frozen=True, omit_defaults=True):
    removal: str | None = None
    """For `playlist.restore`, if it is `undoable`."""


@command("playlist.remove", needs=_MAY_REMOVE, heavy=True)
async def remove(context: Context, fields: RemoveItem) -> Removed:
    """Remove an item. Without `playlist.manage`, only your own. If it is current, the next one takes over."""
    item = await store.load_item(context.connection, context.room, fields.media)
    if not await moderate(context, "playlist.remove", item.added_by, Permission.PLAYLIST_MANAGE):
        for listener in context.services.listeners(REMOVING_OWN_ITEM):
            await listener(context, item.id)
    return await _remove(context, item.id, undoable=fields.undoable)


@command("playlist.clear", needs=Permission.PLAYLIST_MANAGE, audited=True, heavy=True)
async def clear(context: Context, fields: Clear) -> Removed:
    """Remove every item, the current one included."""
    return await _remove(context, None, undoable=fields.undoable)


async def _remove(context: Context, only: str | None, *, undoable: bool) -> Removed:
    transaction, connection, room = context.transaction, context.connection, context.room
    order, items = await store.load_items(connection, room)
    old, now = await load_playback(connection, room), milliseconds(transaction)
    state = new = old.value
    ids = [only] if only else order
    current = state.media if state.media in ids else None
    if current or not only:
        following = await item_beside(connection, room, state, 1) if only else None
        new = playback_rules.select(state, following if following != state.item else None, now)
        await save_playback(transaction, room, old, new)
    if undoable:
        await store.hide_items(transaction, room, ids)
    else:
        await store.delete_items(transaction, room, ids)
    await store.save_playlist(transaction, room, [m for m in order if m != only] if only else [], items)
    if not undoable:
        return Removed()
    removal, expires = new_id(), now + UNDO_SECONDS * 1000
    was = current, playback_rules.position_at(state, now), playback_rules.is_going(state)
    await transaction.defer(_INSERT, room, removal, context.actor.user, expires, ids, order, *was, new.cue)
    return Removed(removal)


@command("playlist.restore", needs=_MAY_REMOVE, heavy=True)
async def restore(context: Context, fields: Restore) -> None:
    """Undo your own `undoable` removal, within 30 s. Without `playlist.manage`, only of your own items.

    They return to their places. One that was current is so again, where it was, unless the room has sought
    or changed its item since.
    """
    transaction, connection, room = context.transaction, context.connection, context.room
    removal = await connection.fetchrow(_TAKE, room, fields.removal)
    if not (
        removal
        and removal["expires"] > milliseconds(transaction)
        and await is_own(context, removal["user_id"])
    ):
        raise Refusal("playlist.no_such_removal", seconds=UNDO_SECONDS)
    order, listed = await store.load_items(connection, room)
    items = await store.restore_items(transaction, room, removal["items"])
    for author in {item.added_by for item in items}:
        if not await is_own(context, author):
            context.actor.require(Need.of(Permission.PLAYLIST_MANAGE))
            await audit.record(transaction, room, context.actor.user, "playlist.restore", Fields())
            break
    rules.require_space(listed + items)
    order = rules.restored(order, removal["old_order"], {item.id for item in items})
    await store.save_playlist(transaction, room, order, listed + items)
    await _restore_playback(transaction, room, removal, items)


async def _restore_playback(
    transaction: Transaction, room: str, removal: Record, items: Sequence[Item]
) -> None:
    old, now = await load_playback(transaction.connection, room), milliseconds(transaction)
    state = old.value
    current = next((item for item in items if item.id == removal["media_id"]), None)
    if current and (state.cue == removal["cue"] or state.media is None):
        new = playback_rules.select(playback_rules.pause(state, now), current, now)
        new = replace(new, position=removal["position"])
        # Someone may have paused or played since, which the remover may have no right to undo.
        going = playback_rules.is_going(state) if state.media else removal["playing"]
        await save_playback(transaction, room, old, playback_rules.play(new, now) if going else new)
    elif items and state.media is None:
        await save_playback(transaction, room, old, playback_rules.select(state, items[0], now))


async def erase_expired(services: Services) -> None:
    coordinator = services.coordinator
    for room, removal in await coordinator.database.fetch(_EXPIRED, round(coordinator.now() * 1000)):
        await coordinator.write(partial(_erase, room=room, removal=removal), exclusive=[ROOM(room)])


async def _erase(transaction: Transaction, room: str, removal: str) -> None:
    if row := await transaction.connection.fetchrow(_TAKE, room, removal):
        await store.delete_items(transaction, room, row["items"])


async def drop_tombstones(services: Services) -> None:
    """An item's id is never used again. `store.ITEM_SOURCES` says why its version may then be forgotten."""
    while await services.coordinator.write(_drop_some):
        pass


async def _drop_some(transaction: Transaction) -> bool:
    return await transaction.connection.execute(_DROP_TOMBSTONES, TOMBSTONE_SECONDS) != "DELETE 0"
