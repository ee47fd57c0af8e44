"""The playlist, its items and playback in PostgreSQL, and their cached views."""

from collections.abc import Sequence
from typing import Any

import msgspec
from asyncpg import Record

from consistency import Connection, Database, Domain, RowView, Transaction, Versioned, View
from realtime.access.domains import ROOM
from realtime.engine.limits import in_slices
from realtime.errors import Refusal
from realtime.features.rooms.listings import Showing
from realtime.features.watching.playback_rules import Playback
from realtime.features.watching.playlist_rules import Item, SubtitleTrack

PLAYBACK = Domain("Playback", ROOM, "playback", ("room_id",))
PLAYLIST = Domain("Playlist", ROOM, "playlists", ("room_id",))
MEDIA = Domain("MediaResource", ROOM, "media", ("room_id", "id"))
ITEM_SOURCES = (MEDIA, PLAYLIST)
"""For every view of an item. Its removal also advances the playlist, whose version never goes back. So no
copy from before can be believed again, even once the item's tombstone has been dropped."""
PLAYLIST_VERSION = "coalesce((SELECT version FROM playlists WHERE room_id = $1), 0)"

_ERASE_BATCH = 200
_ITEM_JSON = """json_build_object(
    'id', media.id, 'url', url, 'title', title, 'added_by', added_by, 'subtitles', subtitles,
    'duration', duration
)"""
# Nobody knows these ids before the commit, so no cache holds them and their fences need no reservation.
_INSERT = """
INSERT INTO media (room_id, version, id, url, title, added_by, duration)
SELECT $1, 1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::float8[])
"""
# Views show nothing of a deleted item, so no version need change.
_ERASE = """
UPDATE media SET restorable = false, url = '', title = ''
WHERE room_id = $1 AND id = ANY($2) AND deleted AND (restorable OR url <> '')
"""
_FORGET_PLACES = "DELETE FROM places WHERE room_id = $1 AND media_id = ANY($2)"
# For many items. PostgreSQL takes several times as long to write them as JSON.
_ITEM_COLUMNS = "media.id, url, title, added_by, nullif(subtitles, '[]'), duration"
_PLAYLIST = f"""
SELECT playlists.version, listed.id, {_ITEM_COLUMNS}
FROM playlists LEFT JOIN unnest(items) WITH ORDINALITY AS listed (id, place) ON true
LEFT JOIN LATERAL (
    SELECT * FROM media WHERE media.room_id = $1 AND media.id = listed.id AND NOT deleted OFFSET 0
) AS media ON true
WHERE playlists.room_id = $1 ORDER BY place
"""
_PLAYBACK = f"""
SELECT version, media_id AS media, playing, position, rate, at, cue, ended, repeat, max_wait,
       hold, anyway, played_at, (
    SELECT {_ITEM_JSON} FROM media WHERE media.room_id = $1 AND media.id = media_id AND NOT deleted
) AS item, (
    SELECT json_build_object('kind', wait_kind, 'until', wait_until) WHERE wait_kind IS NOT NULL
) AS wait
FROM playback WHERE room_id = $1
"""
_SHOWING = """
SELECT room_id, title, playing FROM playback, LATERAL (
    SELECT title FROM media WHERE media.room_id = playback.room_id AND id = media_id AND NOT deleted OFFSET 0
) AS item WHERE room_id = ANY($1) AND NOT ended
"""
_decode_tracks = msgspec.json.Decoder(list[SubtitleTrack]).decode


class Playlist(msgspec.Struct, frozen=True):
    items: list[Item]


def _items(rows: Sequence[Record]) -> list[Item]:
    """Each row has two other columns before `_ITEM_COLUMNS`."""
    return [
        Item(media, url, title, added_by, _decode_tracks(tracks) if tracks else [], duration)
        for _, _, media, url, title, added_by, tracks, duration in rows
        if media is not None
    ]


async def _load_playlist(connection: Connection, room: str) -> Versioned[Playlist]:
    rows = await connection.fetch(_PLAYLIST, room)
    return Versioned(Playlist(_items(rows)), (rows[0]["version"] if rows else 0,))


PLAYLIST_VIEW = View("playlist", Playlist, sources=[PLAYLIST], load=_load_playlist, format=2)


async def load_items(connection: Connection, room: str) -> tuple[list[str], list[Item]]:
    """The stored order and its items. Just after another program deletes an item, the order still has it."""
    rows = await connection.fetch(_PLAYLIST, room)
    return [row[1] for row in rows if row[1] is not None], _items(rows)


async def load_order(connection: Connection, room: str) -> list[str]:
    order: list[str] = await connection.fetchval("SELECT items FROM playlists WHERE room_id = $1", room)
    return order


async def find_item(connection: Connection, room: str, media: str) -> Item | None:
    found = await connection.fetchval(
        f"SELECT {_ITEM_JSON} FROM media WHERE room_id = $1 AND id = $2 AND NOT deleted", room, media
    )
    return msgspec.json.decode(found, type=Item) if found else None


async def _load_versioned_item(connection: Connection, room: str, media: str) -> Versioned[Item | None]:
    query = f"""
        SELECT coalesce(version, 0), {PLAYLIST_VERSION}, CASE WHEN NOT deleted THEN {_ITEM_JSON} END
        FROM (SELECT) AS always LEFT JOIN media ON room_id = $1 AND id = $2
    """
    [(*versions, item)] = await connection.fetch(query, room, media)
    return Versioned(msgspec.json.decode(item, type=Item) if item else None, tuple(versions))


ITEM_VIEW: View[Item | None] = View("item", Item | None, sources=ITEM_SOURCES, load=_load_versioned_item)


async def load_item(connection: Connection, room: str, media: str) -> Item:
    if item := await find_item(connection, room, media):
        return item
    raise Refusal("playlist.no_such_item")


async def insert_items(transaction: Transaction, room: str, items: Sequence[Item]) -> None:
    """Their ids must be new."""
    rows = [(item.id, item.url, item.title, item.added_by, item.duration) for item in items]
    await transaction.connection.execute(_INSERT, room, *zip(*rows, strict=True))


async def _update_items(
    transaction: Transaction, room: str, ids: Sequence[str], condition: str, **columns: object
) -> list[Record]:
    """Returns the rows that met the condition, in the order of `ids`."""
    query = f"""
        SELECT version, place, {_ITEM_COLUMNS} FROM unnest($2::text[]) WITH ORDINALITY AS given (id, place)
        JOIN media USING (id) WHERE room_id = $1 AND ({condition}) ORDER BY place
    """
    rows = await transaction.connection.fetch(query, room, ids)
    await transaction.reserve({MEDIA(room, row["id"]): row["version"] for row in rows})
    async for row in in_slices(rows):
        await transaction.store(MEDIA(room, row["id"]), **columns)
    return rows


async def delete_items(transaction: Transaction, room: str, ids: Sequence[str]) -> None:
    """The rows stay as tombstones, without their links, which may hold passwords."""
    await _update_items(
        transaction, room, ids, "NOT deleted", deleted=True, restorable=False, url="", title=""
    )
    await transaction.connection.execute(_ERASE, room, ids)
    await transaction.connection.execute(_FORGET_PLACES, room, ids)


async def hide_items(transaction: Transaction, room: str, ids: Sequence[str]) -> None:
    """Follow it with `restore_items` or `delete_items`."""
    await _update_items(transaction, room, ids, "NOT deleted", deleted=True, restorable=True)


async def restore_items(transaction: Transaction, room: str, ids: Sequence[str]) -> list[Item]:
    rows = await _update_items(transaction, room, ids, "restorable", deleted=False, restorable=False)
    return _items(rows)


async def save_order(transaction: Transaction, room: str, order: list[str]) -> None:
    await transaction.store(PLAYLIST(room), items=order)
    transaction.append(ROOM(room), "playlist")


async def save_playlist(transaction: Transaction, room: str, order: list[str], items: Sequence[Item]) -> None:
    """`save_order` for a writer that has the items, which spares the first reader a load."""
    await save_order(transaction, room, order)
    by_id = {item.id: item for item in items}
    transaction.fill(PLAYLIST_VIEW(room), Playlist([by_id[media] for media in order if media in by_id]))


async def find_showing(source: Connection | Database, rooms: list[str]) -> dict[str, Showing]:
    return {room: Showing(title, playing) for room, title, playing in await source.fetch(_SHOWING, rooms)}


def milliseconds(transaction: Transaction) -> int:
    return round(transaction.now * 1000)


def _playback_from_row(row: dict[str, Any] | None) -> Versioned[Playback]:
    if row is None:
        return Versioned(Playback(), (0,))
    return Versioned(msgspec.convert(row, Playback, strict=False), (row["version"],))


# It shows the current item too, so whoever changes that item must also save the playback.
PLAYBACK_VIEW = RowView(
    "playback", Playback, sources=[PLAYBACK], query=_PLAYBACK, build=_playback_from_row, format=2
)


async def load_playback(connection: Connection, room: str) -> Versioned[Playback]:
    return await PLAYBACK_VIEW(room).load(connection)


async def store_playback(
    transaction: Transaction, room: str, old: Versioned[Playback], new: Playback
) -> None:
    """Only the row. Commands call `progress.save_playback`, which also handles waits, alarms and votes."""
    await transaction.reserve({PLAYBACK(room): old.versions[0]})
    await transaction.store(
        PLAYBACK(room),
        media_id=new.media,
        playing=new.playing,
        position=new.position,
        rate=new.rate,
        at=new.at,
        cue=new.cue,
        wait_kind=new.wait.kind.value if new.wait else None,
        wait_until=new.wait.until if new.wait else 0,
        ended=new.ended,
        repeat=new.repeat.value,
        max_wait=new.max_wait,
        hold=new.hold.value if new.hold else None,
        anyway=new.anyway,
        played_at=new.played_at,
    )
    transaction.fill(PLAYBACK_VIEW(room), new)
    transaction.append(ROOM(room), "playback")


async def create_rows(transaction: Transaction, room: str) -> None:
    await transaction.defer("INSERT INTO playlists (room_id) VALUES ($1)", room)
    await transaction.defer("INSERT INTO playback (room_id) VALUES ($1)", room)
    await transaction.reserve({PLAYLIST(room): 0, PLAYBACK(room): 0})
    await transaction.store(PLAYLIST(room))
    await transaction.store(PLAYBACK(room), at=milliseconds(transaction))
    transaction.fill(PLAYLIST_VIEW(room), Playlist([]))
    transaction.fill(PLAYBACK_VIEW(room), Playback(at=milliseconds(transaction)))


async def erase_rows(transaction: Transaction, room: str) -> bool:
    query = "SELECT ARRAY(SELECT id FROM media WHERE room_id = $1 AND url <> '' LIMIT $2)"
    items = await transaction.connection.fetchval(query, room, _ERASE_BATCH)
    await delete_items(transaction, room, items)
    await transaction.store(PLAYLIST(room), items=[])
    await transaction.store(PLAYBACK(room), media_id=None, playing=False, position=0)
    for table in ("skip_votes", "ended_waits"):
        await transaction.defer(f"DELETE FROM {table} WHERE room_id = $1", room)
    return len(items) == _ERASE_BATCH
