"""How a room moves on by itself: out of a wait, into and out of a hold, and from one item to the next.

An alarm or a report only asks for a `review`, which works everything out again under the room's lock. When
several nodes review at once, the first makes the change and the others find nothing to do.
"""

import math
from collections.abc import Mapping

import msgspec

from consistency import Connection, Transaction, Versioned
from realtime.access.domains import ROOM
from realtime.features.rooms.presence import connected_users
from realtime.features.watching import playback_rules as rules
from realtime.features.watching import store
from realtime.features.watching.length import agreed_length, ending
from realtime.features.watching.places import save_place
from realtime.features.watching.playback_rules import Hold, Playback, Repeat
from realtime.features.watching.players import (
    PLAYERS_VIEW,
    READINESS_TOPIC,
    Players,
    count_for_wait,
    count_players,
    leave_behind,
    recall_connected,
)
from realtime.features.watching.playlist_rules import Item, SubtitleTrack, neighbour
from realtime.features.watching.store import MEDIA, PLAYBACK_VIEW, load_playback, milliseconds

_SET_ALARM = """
INSERT INTO playback_alarms AS alarm (room_id, due) VALUES ($1, $2)
ON CONFLICT (room_id) DO UPDATE SET due = $2 WHERE alarm.due <> $2
"""


async def _players_for(transaction: Transaction, room: str, old: Playback, new: Playback) -> Players:
    """As much as it takes to settle a new state."""
    if rules.is_at_rest(new):
        return Players()
    if new.wait and milliseconds(transaction) < new.wait.until:
        return await count_for_wait(transaction, room, old, new)
    return await count_players(transaction.connection, room, new)


def _follow_players(state: Playback, players: Players, now: int, lead: int = 0) -> Playback:
    # With no player left and no viewer to come back, nothing else would end the hold.
    if state.hold is Hold.UNPLAYABLE and (players.ready or not (players.present or players.departure)):
        state = rules.end_hold(state, now)
    if players.choosing:
        state = rules.wait_for_copies(state)
    state = rules.release(state, players.awaited, now, lead)
    if state.playing and players.all_unable and not state.anyway:
        return rules.hold(state, Hold.UNPLAYABLE, round(min(players.shown_until, now)), now)
    return state


async def _remember_place(
    transaction: Transaction, room: str, state: Playback, players: Players | None
) -> None:
    position = rules.position_at(state, milliseconds(transaction))
    if state.item and position and not state.ended:
        if players is None and state.item.duration is None:
            players = await count_players(transaction.connection, room, state)
        length, _ = agreed_length(state, players.lengths if players else ())
        if length != math.inf:
            await save_place(transaction, room, state.item, position, length)


async def save_playback(
    transaction: Transaction,
    room: str,
    old: Versioned[Playback],
    new: Playback,
    counted: Players | None = None,
) -> None:
    """Store a rule's result, ending its wait at once if no player is awaited, and set the next alarm.

    `counted` are the players of the old state, if the caller has them.
    """
    same_cue = new.cue == old.value.cue
    players = counted if counted and same_cue else await _players_for(transaction, room, old.value, new)
    new = _follow_players(new, players, milliseconds(transaction))
    if new.media != old.value.media:
        await _remember_place(transaction, room, old.value, counted)
    await store.store_playback(transaction, room, old, new)
    await _set_alarm(transaction, room, new, players)
    if rules.is_buffering(old.value) and new.playing and same_cue:
        await leave_behind(transaction, room, new.cue)
    # Most waits for buffering are over before anyone could read who is late, so their tally can follow later.
    if not rules.is_buffering(new) and (new.wait or old.value.wait or not same_cue):
        transaction.append(ROOM(room), READINESS_TOPIC)
    if new.media != old.value.media:
        await forget_votes(transaction, room)


async def forget_votes(transaction: Transaction, room: str) -> None:
    await transaction.defer("DELETE FROM skip_votes WHERE room_id = $1", room)
    transaction.append(ROOM(room), "skips")


async def item_beside(connection: Connection, room: str, state: Playback, step: int) -> Item | None:
    """The item after the current one for a `step` of 1, or before it for -1."""
    order = await store.load_order(connection, room)
    media = neighbour(order, state.media, step, wrap=state.repeat is Repeat.ALL)
    return await store.find_item(connection, room, media) if media else None


async def select_following(transaction: Transaction, room: str, old: Versioned[Playback]) -> None:
    following = await item_beside(transaction.connection, room, old.value, 1)
    await save_playback(transaction, room, old, rules.select(old.value, following, milliseconds(transaction)))


async def review(transaction: Transaction, room: str) -> tuple[Playback, Players]:
    """Do whatever is due. Returns the new state, and the players from before."""
    connection, now = transaction.connection, milliseconds(transaction)
    old = await transaction.read(PLAYBACK_VIEW(room))
    state = old.value
    players = Players() if rules.is_at_rest(state) else (await transaction.read(PLAYERS_VIEW(room))).value
    if _empty_since(players, now):
        await recall_connected(transaction, room)
        players = await count_players(connection, room, state)
    end, empty_since = ending(state, players.lengths), _empty_since(players, now)
    new = _follow_players(state, players, now, rules.START_LEAD)
    if end and end.due <= (empty_since or now) and not new.hold:
        new = await _finish(transaction, room, state, end.length, players)
    elif empty_since:
        new = rules.hold(state, Hold.EMPTY, empty_since, now)
    if new == state:
        await _set_alarm(transaction, room, state, players)
    else:
        await save_playback(transaction, room, old, new, players)
    return new, players


def _empty_since(players: Players, now: int) -> int | None:
    due = rules.empty_at(players.departure)
    return players.departure.at if players.departure and due and due <= now else None


async def _finish(
    transaction: Transaction, room: str, state: Playback, length: float, players: Players
) -> Playback:
    connection = transaction.connection
    following = state.item if state.repeat is Repeat.ONE else await item_beside(connection, room, state, 1)
    if state.item and following in (None, state.item):  # For any other, `save_playback` does this.
        await save_place(transaction, room, state.item, length, length)
    # A viewer who has only just gone may be back. If not, the next item is wound back to its start.
    watched = bool(players.present or players.departure or await connected_users(connection, room))
    return rules.finish(state, length, following, milliseconds(transaction), watched=watched)


async def _set_alarm(transaction: Transaction, room: str, state: Playback, players: Players) -> None:
    end = ending(state, players.lengths)
    empty = None if rules.is_at_rest(state) else rules.empty_at(players.departure)
    if times := [due for due in (state.wait and state.wait.until, end and end.due, empty) if due]:
        await transaction.defer(_SET_ALARM, room, min(times))
    else:
        await transaction.defer("DELETE FROM playback_alarms WHERE room_id = $1", room)


async def sync_item(transaction: Transaction, room: str, media: str) -> None:
    """Playback and the playlist both show items. Call this after an item's row has changed."""
    await sync_playback(transaction, room, media)
    exists = await store.find_item(transaction.connection, room, media) is not None
    order = await store.load_order(transaction.connection, room)
    await store.save_order(transaction, room, [item for item in order if exists or item != media])


async def sync_playback(transaction: Transaction, room: str, media: str) -> None:
    """If this item is current, announce its change, or go on to the next if it was deleted."""
    old = await load_playback(transaction.connection, room)
    if old.value.media != media:
        return
    if old.value.item:
        await save_playback(transaction, room, old, old.value)
    else:
        await select_following(transaction, room, old)


async def announce_playlist(transaction: Transaction, room: str) -> None:
    await store.save_order(transaction, room, await store.load_order(transaction.connection, room))


async def save_durations(transaction: Transaction, room: str, durations: Mapping[str, float]) -> None:
    """By item. The playlist is announced once for them all."""
    order, items = await store.load_items(transaction.connection, room)
    changed = [item.id for item in items if durations.get(item.id, item.duration) != item.duration]
    for media in changed:
        await transaction.store(MEDIA(room, media), duration=durations[media])
        await sync_playback(transaction, room, media)
    if changed:
        await store.save_order(transaction, room, order)


async def save_tracks(transaction: Transaction, room: str, media: str, tracks: list[SubtitleTrack]) -> None:
    await transaction.store(MEDIA(room, media), subtitles=msgspec.json.encode(tracks).decode())
    await sync_item(transaction, room, media)
