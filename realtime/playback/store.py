"""The SQL for playback."""

import msgspec

from consistency import Connection, Transaction, Versioned, View
from realtime.core.domains import PLAYBACK, ROOM
from realtime.playback.rules import Playback
from realtime.playlist.rules import Item
from realtime.playlist.store import ITEM_JSON

_PLAYBACK = f"""
SELECT version, media_id, playing, position, rate, at, (
    SELECT {ITEM_JSON} FROM media WHERE media.room_id = $1 AND media.id = media_id AND NOT deleted
) AS item
FROM playback WHERE room_id = $1
"""


def milliseconds(transaction: Transaction) -> int:
    return round(transaction.now * 1000)


async def load_playback(connection: Connection, room: str) -> Versioned[Playback]:
    row = await connection.fetchrow(_PLAYBACK, room)
    if row is None:
        return Versioned(Playback(), (0,))
    item = msgspec.json.decode(row["item"], type=Item) if row["item"] else None
    state = Playback(row["media_id"], row["playing"], row["position"], row["rate"], row["at"], item)
    return Versioned(state, (row["version"],))


# It shows the current item too, so whoever changes that item must also save the playback.
PLAYBACK_VIEW = View("playback", Playback, sources=[PLAYBACK], load=load_playback)


async def save_playback(transaction: Transaction, room: str, old: Versioned[Playback], new: Playback) -> None:
    await transaction.reserve({PLAYBACK(room): old.versions[0]})
    await transaction.store(
        PLAYBACK(room),
        media_id=new.media,
        playing=new.playing,
        position=new.position,
        rate=new.rate,
        at=new.at,
    )
    transaction.fill(PLAYBACK_VIEW(room), new)
    transaction.append(ROOM(room), "playback")
