"""Stores what players say, for all of a node's rooms in one statement at a time, on one connection.

Every statement that writes several players' rows takes them in order of room and user, or skips those that
are locked, so nodes cannot deadlock.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from realtime.engine.batches import Batched
from realtime.engine.services import Services
from realtime.features.watching.players import left_behind
from realtime.features.watching.reviewer import request_review

MAX_BATCH = 500
BUSY_PAUSE = 0.02

# One row stands for all of a person's pages. So only trouble takes back being ready for a cue, and only in
# the page that was ready: a second tab cannot undo the first one's report. A player that is ready and has
# trouble too, such as another file, shows that whatever the person's other pages say.
# A report may be overtaken while it waits for its batch, so it undoes only a leaving that came before it.
# Inside subqueries, the arrays' lengths do not make PostgreSQL plan the statement afresh each time.
_REPORT = f"""
WITH written AS (
    INSERT INTO players AS old (
        room_id, user_id, reported_at, control, cue, ready, confirmed, media_id, unable, duration, page,
        trouble, stopped_at, trouble_changed
    )
    SELECT *, CASE WHEN trouble IS NOT NULL AND (unable OR NOT ready) THEN at END,
           trouble || media IS NOT NULL
    FROM unnest(
        (SELECT $1::text[]), (SELECT $2::text[]), (SELECT $3::float8[]), (SELECT $4::bool[]),
        (SELECT $5::bigint[]), (SELECT $6::bool[]), (SELECT $7::bool[]), (SELECT $8::text[]),
        (SELECT $9::bool[]), (SELECT $10::float8[]), (SELECT $11::text[]), (SELECT $12::text[])
    ) AS given (room, person, at, control, cue, ready, confirmed, media, unable, duration, page, trouble)
    ON CONFLICT (room_id, user_id) DO UPDATE SET
        reported_at = excluded.reported_at,
        present = coalesce(old.departed_at <= excluded.reported_at, true),
        departed_at = CASE WHEN old.departed_at > excluded.reported_at THEN old.departed_at END,
        closed_at = CASE WHEN old.closed_at > excluded.reported_at THEN old.closed_at END,
        control = excluded.control, cue = excluded.cue, media_id = excluded.media_id,
        left_behind = NOT excluded.ready AND {left_behind("old", "old.room_id")},
        confirmed = excluded.confirmed OR (old.cue = excluded.cue AND old.confirmed),
        duration = coalesce(
            excluded.duration, CASE WHEN old.media_id = excluded.media_id THEN old.duration END
        ),
        (ready, unable, trouble, trouble_changed, page, stopped_at) = (
            SELECT excluded.ready OR stands, excluded.unable AND NOT stands,
                   CASE WHEN stands THEN old.trouble ELSE excluded.trouble END,
                   NOT stands AND excluded.trouble || excluded.media_id
                       IS DISTINCT FROM CASE WHEN old.present THEN old.trouble || old.media_id END,
                   coalesce(
                       CASE WHEN stands AND (NOT fine OR old.trouble IS NOT NULL) THEN old.page END,
                       excluded.page
                   ),
                   CASE WHEN NOT (stands OR fine) THEN coalesce(old.stopped_at, excluded.stopped_at) END
            FROM (SELECT excluded.ready AND NOT excluded.unable AS fine) AS new, LATERAL (
                SELECT old.cue = excluded.cue AND old.ready AND NOT old.unable AND CASE
                    WHEN old.present AND old.page IS DISTINCT FROM excluded.page
                    THEN excluded.trouble IS NULL OR NOT fine
                    ELSE excluded.trouble IS NULL AND old.trouble IS NULL
                END AS stands
            ) AS earlier
        )
    WHERE old.cue <= excluded.cue
    RETURNING room_id, trouble_changed
)
SELECT ARRAY(SELECT DISTINCT room_id FROM written WHERE trouble_changed)
"""
_CLOSE = "SELECT players_close($1, $2, $3)"


class Report(NamedTuple):
    room: str
    user: str
    at: float
    control: bool
    cue: int
    ready: bool
    confirmed: bool
    media: str | None
    unable: bool
    duration: float | None
    page: str | None
    trouble: str | None


class Closing(NamedTuple):
    room: str
    user: str
    at: float


Row = Report | Closing


def _in_lock_order(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=attrgetter("room", "user"))


async def _write(services: Services, rows: list[Row]) -> list[bool]:
    """Says which were written. A statement can write a player's row only once."""
    firsts: dict[tuple[str, str], Row] = {}
    written = [firsts.setdefault((row.room, row.user), row) is row for row in rows]
    in_order = _in_lock_order(firsts.values())
    database, troubled = services.coordinator.database, set()
    if closings := [row for row in in_order if isinstance(row, Closing)]:
        await database.fetch(_CLOSE, *zip(*closings, strict=True))
    try:
        if reports := [row for row in in_order if isinstance(row, Report)]:
            # If only the reply is lost, a repeat finds no change to announce.
            troubled = {report.room for report in reports if report.trouble}
            troubled = set(await database.fetchval(_REPORT, *zip(*reports, strict=True)))
    finally:
        for room in dict.fromkeys(row.room for row in rows):
            request_review(services, room, troubles_changed=room in troubled)
    return written


_write_together = Batched(_write, MAX_BATCH, BUSY_PAUSE)


async def store(services: Services, row: Row, *, from_host: bool = False) -> None:
    """Returns once the row is committed.

    A socket's next frame waits for that, and a host's may be a pause, so hosts do not queue with a crowd.
    """
    while not await _write_together(services, row, group=row.user if from_host else row.room):
        pass
