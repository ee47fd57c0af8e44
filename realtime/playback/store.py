"""The SQL for playback and its alarm."""

import msgspec

from consistency import Connection, Transaction, Versioned, View
from realtime.core.domains import PLAYBACK, ROOM
from realtime.playback.rules import Playback, Repeat, Wait, WaitKind
from realtime.playlist.rules import Item
from realtime.playlist.store import ITEM_JSON

_PLAYBACK = f"""
SELECT playback.*, (
    SELECT {ITEM_JSON} FROM media WHERE media.room_id = $1 AND media.id = media_id AND NOT deleted
) AS item
FROM playback WHERE room_id = $1
"""
_SET_ALARM = """
INSERT INTO playback_alarms AS alarm (room_id, due) VALUES ($1, $2)
ON CONFLICT (room_id) DO UPDATE SET due = $2 WHERE alarm.due <> $2
"""


def milliseconds(transaction: Transaction) -> int:
    return round(transaction.now * 1000)


async def load_playback(connection: Connection, room: str) -> Versioned[Playback]:
    row = await connection.fetchrow(_PLAYBACK, room)
    if row is None:
        return Versioned(Playback(), (0,))
    state = Playback(
        media=row["media_id"],
        item=msgspec.json.decode(row["item"], type=Item) if row["item"] else None,
        wait=Wait(WaitKind(row["wait_kind"]), row["wait_until"]) if row["wait_kind"] else None,
        repeat=Repeat(row["repeat"]),
        **{name: row[name] for name in ("playing", "position", "rate", "at", "cue", "ended", "max_wait")},
    )
    return Versioned(state, (row["version"],))


# It shows the current item too, so whoever changes that item must also save the playback.
PLAYBACK_VIEW = View("playback", Playback, sources=[PLAYBACK], load=load_playback)


async def store_playback(
    transaction: Transaction, room: str, old: Versioned[Playback], new: Playback
) -> None:
    """Only the row. Everyone but `progress.py` wants its `save_playback`."""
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
    )
    transaction.fill(PLAYBACK_VIEW(room), new)
    transaction.append(ROOM(room), "playback")


async def set_alarm(transaction: Transaction, room: str, due: int | None) -> None:
    if due is None:
        await transaction.defer("DELETE FROM playback_alarms WHERE room_id = $1", room)
    else:
        await transaction.defer(_SET_ALARM, room, due)
