"""The playlist's resource and commands, and its import and export as M3U."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from random import SystemRandom
from typing import Annotated

import msgspec

from realtime.access.permissions import Permission, any_of
from realtime.access.tokens import new_id
from realtime.engine import limits, storage
from realtime.engine.commands import Context, command, run_command
from realtime.engine.decoding import Fields, Id, RequestId, require_line
from realtime.engine.endpoints import Call, Document, endpoint
from realtime.engine.limits import in_slices
from realtime.engine.resources import State
from realtime.engine.services import Hook
from realtime.errors import Refusal
from realtime.features.rooms.moderation import moderate
from realtime.features.watching import m3u, playback_rules, store
from realtime.features.watching import playlist_rules as rules
from realtime.features.watching.m3u import Imported, make_preview
from realtime.features.watching.parsing import parse_in_turn
from realtime.features.watching.playlist_rules import MAX_ITEMS, MAX_TITLE_LENGTH, MAX_URL_LENGTH, Item
from realtime.features.watching.progress import save_playback, sync_playback
from realtime.features.watching.store import PLAYLIST_VIEW, Playlist, load_playback, milliseconds

MAX_FILE_BYTES = 2 * rules.MAX_TEXT_BYTES
ITEMS_ADDED = Hook[Callable[[Context, list[Item]], None]]()
ADDING_LIBRARY_FILMS = Hook[Callable[[Context, list[str]], Awaitable[dict[str, str]]]]()
"""With their urls. It returns their titles by url, or refuses if the actor may not add them."""

PLAYLIST_RESOURCE = State(
    name="playlist",
    needs=Permission.PLAYLIST_READ,
    data=Playlist,
    source=PLAYLIST_VIEW,
    about="The items, in order.",
)


class AddItem(Fields, frozen=True):
    url: Annotated[str, msgspec.Meta(max_length=MAX_URL_LENGTH)]
    title: Annotated[str, msgspec.Meta(max_length=MAX_TITLE_LENGTH)] | None = None

    def __post_init__(self) -> None:
        rules.check_url(self.url)
        if self.title is not None:
            require_line("title", self.title)


class AddItems(Fields, frozen=True):
    items: Annotated[list[AddItem], msgspec.Meta(min_length=1, max_length=MAX_ITEMS)]


class OneItem(Fields, frozen=True):
    media: Id


class MoveItem(OneItem, frozen=True):
    before: Id | None = None


class RenameItem(OneItem, frozen=True):
    title: Annotated[str, msgspec.Meta(max_length=MAX_TITLE_LENGTH)]

    def __post_init__(self) -> None:
        require_line("title", self.title)


class Added(msgspec.Struct, frozen=True, omit_defaults=True):
    media: str
    warning: str | None = None


class AddedMany(msgspec.Struct, frozen=True, omit_defaults=True):
    media: list[str]
    warning: str | None = None


async def _admit_library_films(context: Context, wanted: Sequence[AddItem]) -> dict[str, str]:
    if not (urls := [item.url for item in wanted if item.url.startswith(rules.LIBRARY_PREFIX)]):
        return {}
    for admit in context.services.listeners(ADDING_LIBRARY_FILMS):
        return await admit(context, urls)
    raise Refusal("playlist.bad_url")


async def _append(context: Context, wanted: Sequence[AddItem]) -> AddedMany:
    titles = await _admit_library_films(context, wanted)

    def title(item: AddItem) -> str:
        default = rules.default_title(item.url)  # An imported list has it where a line had no title.
        return item.title if item.title and item.title != default else titles.get(item.url, default)

    items = [Item(new_id(), item.url, title(item), context.actor.user) async for item in in_slices(wanted)]
    await append_items(context, items)
    suspect = [rules.has_credentials(item.url) async for item in in_slices(items)]
    return AddedMany([item.id for item in items], rules.warning_about(suspect))


async def append_items(context: Context, items: list[Item]) -> None:
    """The caller has checked that the actor may add these addresses."""
    transaction, connection, room = context.transaction, context.connection, context.room
    ids = [item.id for item in items]
    order, listed = await store.load_items(connection, room)
    rules.require_space(listed + items)
    await storage.admit(context.services, context.caller, rules.weight(items))
    await store.insert_items(transaction, room, items)
    await store.save_playlist(transaction, room, order + ids, listed + items)
    playback, now = await load_playback(connection, room), milliseconds(transaction)
    if playback.value.media is None or playback.value.ended:
        state = playback_rules.select(playback.value, items[0], now)
        # Nobody paused a room that ran out of items, so it plays on.
        state = playback_rules.play(state, now) if playback.value.ended else state
        await save_playback(transaction, room, playback, state)
    for listener in context.services.listeners(ITEMS_ADDED):
        listener(context, items)


@command("playlist.add", needs=Permission.PLAYLIST_ADD, heavy=True)
async def add(context: Context, fields: AddItem) -> Added:
    """Add an item at the end. If nothing is current, it becomes current, paused.

    If the list has played to its end, the item plays. The result has a `warning` if the link seems to hold
    a password, which all members can read. A `library:` url needs the right to use the library.
    """
    added = await _append(context, [fields])
    return Added(added.media[0], added.warning)


@command("playlist.add_many", needs=Permission.PLAYLIST_ADD, heavy=True)
async def add_many(context: Context, fields: AddItems) -> AddedMany:
    """Add several items as `playlist.add` would: all of them, or none."""
    return await _append(context, fields.items)


@command("playlist.rename", needs=any_of(Permission.PLAYLIST_MANAGE, Permission.PLAYLIST_ADD), heavy=True)
async def rename(context: Context, fields: RenameItem) -> None:
    """Change an item's title. Without `playlist.manage`, only your own."""
    transaction, room = context.transaction, context.room
    item = await store.load_item(context.connection, room, fields.media)
    await moderate(context, "playlist.rename", item.added_by, Permission.PLAYLIST_MANAGE)
    await transaction.store(store.MEDIA(room, item.id), title=fields.title)
    order, items = await store.load_items(context.connection, room)
    rules.require_space(items)
    await sync_playback(transaction, room, item.id)
    await store.save_playlist(transaction, room, order, items)


@command("playlist.move", needs=Permission.PLAYLIST_MANAGE, heavy=True)
async def move(context: Context, fields: MoveItem) -> None:
    """Put an item before another, or last if `before` is null."""
    order, items = await store.load_items(context.connection, context.room)
    order = rules.moved(order, fields.media, fields.before)
    await store.save_playlist(context.transaction, context.room, order, items)


@command("playlist.shuffle", needs=Permission.PLAYLIST_MANAGE, audited=True, heavy=True)
async def shuffle(context: Context, fields: Fields) -> None:
    """Put the current item first, and the others in a random order."""
    order, items = await store.load_items(context.connection, context.room)
    current = (await load_playback(context.connection, context.room)).value.media
    order = rules.shuffled(order, current, SystemRandom())
    await store.save_playlist(context.transaction, context.room, order, items)


class ImportOptions(Fields, frozen=True):
    preview: bool = False
    id: RequestId | None = None


class PastedText(Fields, frozen=True):
    text: str


@endpoint(
    "POST",
    "/api/rooms/{room}/playlist/m3u",
    needs=Permission.PLAYLIST_ADD,
    limit=limits.UPLOADS,
    max_bytes=MAX_FILE_BYTES,
)
async def import_playlist(call: Call, body: bytes, query: ImportOptions) -> Imported:
    """Add the items of an M3U file, or of a plain list of links. Needs `playlist.add`.

    With `preview`, only say what would be added. `id` makes the request safe to repeat.
    """
    found = await parse_in_turn(call, partial(make_preview, body), Imported, len(body))
    if query.preview:
        return found
    fields = AddItems([AddItem(entry.url, entry.title) async for entry in in_slices(found.entries)])
    request_id = new_id() if query.id is None else query.id
    result = await run_command(call.services, call.caller, call.room, add_many, request_id, fields)
    return msgspec.structs.replace(found, media=msgspec.json.decode(result, type=AddedMany).media)


@endpoint("POST", "/api/rooms/{room}/playlist/links", needs=Permission.PLAYLIST_ADD, limit=limits.COMMANDS)
async def preview_links(call: Call, body: PastedText) -> Imported:
    """Say which items some pasted links would make, and add nothing. Needs `playlist.add`.

    It reads the text as an import does, and also takes a link that has no scheme.
    """
    return await parse_in_turn(call, partial(make_preview, body.text), Imported, len(body.text))


@endpoint("GET", "/api/rooms/{room}/playlist/m3u", needs=Permission.PLAYLIST_READ)
async def export_playlist(call: Call) -> Document:
    """The playlist as an M3U file in UTF-8. Needs `playlist.read`."""
    playlist = (await call.services.coordinator.read(PLAYLIST_VIEW(call.room))).value
    return Document("audio/x-mpegurl; charset=utf-8", m3u.write(playlist.items).encode())
