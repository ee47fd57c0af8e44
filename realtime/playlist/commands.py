"""The playlist's resource and commands."""

from typing import Annotated

import msgspec

from consistency import View
from realtime.core.commands import Context, command
from realtime.core.decoding import Fields, Id, require_line
from realtime.core.domains import MEDIA, PLAYLIST
from realtime.core.ids import new_id
from realtime.core.permissions import Permission, any_of
from realtime.core.resources import State, declare
from realtime.playback import rules as playback_rules
from realtime.playback.store import load_playback, milliseconds, save_playback
from realtime.playlist import rules
from realtime.playlist.items import follow_item
from realtime.playlist.rules import LONGEST_TITLE, LONGEST_URL, Item
from realtime.playlist.store import (
    Playlist,
    insert_item,
    load_item,
    load_order,
    load_playlist,
    save_order,
)

declare(
    State(
        name="playlist",
        needs=Permission.PLAYLIST_READ,
        data=Playlist,
        source=View("playlist", Playlist, sources=[PLAYLIST], load=load_playlist),
        about="The items, in order.",
    )
)


class AddItem(Fields, frozen=True):
    url: Annotated[str, msgspec.Meta(max_length=LONGEST_URL)]
    title: Annotated[str, msgspec.Meta(max_length=LONGEST_TITLE)] | None = None

    def __post_init__(self) -> None:
        rules.check_url(self.url)
        if self.title is not None:
            require_line("title", self.title)


class OneItem(Fields, frozen=True):
    media: Id


class MoveItem(OneItem, frozen=True):
    before: Id | None = None


class Added(msgspec.Struct, frozen=True):
    media: str


@command("playlist.add", needs=Permission.PLAYLIST_ADD)
async def add(context: Context, fields: AddItem) -> Added:
    """Add an item at the end. If nothing is current, it becomes current, paused."""
    transaction, room = context.transaction, context.room
    item = Item(new_id(), fields.url, fields.title or rules.default_title(fields.url), context.actor.user)
    order = rules.appended(await load_order(context.connection, room), item.id)
    await insert_item(transaction, room, item)
    await save_order(transaction, room, order)
    playback = await load_playback(context.connection, room)
    if playback.value.media is None:
        selected = playback_rules.select(playback.value, item, milliseconds(transaction))
        await save_playback(transaction, room, playback, selected)
    return Added(item.id)


@command("playlist.remove", needs=any_of(Permission.PLAYLIST_MANAGE, Permission.PLAYLIST_ADD))
async def remove(context: Context, fields: OneItem) -> None:
    """Remove an item. Without `playlist.manage`, only your own. If it is current, the next one takes over."""
    item = await load_item(context.connection, context.room, fields.media)
    if item.added_by != context.actor.user:
        context.actor.require(any_of(Permission.PLAYLIST_MANAGE))
    await context.transaction.store(MEDIA(context.room, item.id), deleted=True, url="", title="")
    await follow_item(context.transaction, context.room, item.id)


@command("playlist.move", needs=Permission.PLAYLIST_MANAGE)
async def move(context: Context, fields: MoveItem) -> None:
    """Put an item before another, or last if `before` is null."""
    order = await load_order(context.connection, context.room)
    await save_order(context.transaction, context.room, rules.moved(order, fields.media, fields.before))
