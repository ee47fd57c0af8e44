"""Who attended in a period, for the page and for a spreadsheet."""

from datetime import UTC, datetime, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec
from asyncpg import Record

from realtime import markers
from realtime.access.permissions import Permission
from realtime.access.rights import Person, PersonName
from realtime.access.store import name_sql
from realtime.engine.decoding import Count, Fields
from realtime.engine.endpoints import Call, Document, endpoint
from realtime.engine.field_errors import field_error
from realtime.engine.limits import in_slices
from realtime.errors import Refusal
from realtime.features.attendance.recording import NOW
from realtime.features.attendance.spreadsheet import Sheet, as_text

PAGE = 200

# Joining the ranges counts a guest and the account that they became once, even if both were here at once.
_ATTENDED = f"""
WITH ended AS (
    SELECT user_id, came, coalesce(
        went, (SELECT least(valid_until, {NOW}) FROM attendance_rooms WHERE room_id = $1)
    ) AS went FROM attendance_visits WHERE room_id = $1 AND (went > $2 OR went IS NULL)
), people AS (
    SELECT (SELECT coalesce(merged_into, id) FROM users WHERE id = user_id) AS person,
           range_agg(int8range(greatest(came, $2), least(went, $3))) AS times
    FROM ended WHERE went IS NOT NULL AND greatest(came, $2) < least(went, $3) GROUP BY 1
), named AS (
    SELECT person, {name_sql("$1", "person")} AS name, times FROM people
)
SELECT person, name, lower(times) AS first, upper(times) AS last, seconds, visits, count(*) OVER ()
FROM named, LATERAL (
    SELECT round(sum(upper(visit) - lower(visit)) / 1000)::int AS seconds, count(*) AS visits
    FROM unnest(times) AS visit
) AS total
ORDER BY lower(name), person OFFSET $4 LIMIT $5
"""


class Period(Fields, frozen=True):
    """In Unix milliseconds. Only the part of a visit that lies between them counts."""

    since: Count = 0
    until: Count = 2**53

    def __post_init__(self) -> None:
        if self.until <= self.since:
            raise field_error("not_above", "until", min=self.since)


class AttendanceQuery(Period, frozen=True):
    offset: Count = 0


class ExportQuery(Period, frozen=True):
    zone: Annotated[str, msgspec.Meta(max_length=64)] = "UTC"
    headings: Annotated[str, msgspec.Meta(max_length=400, pattern=r"^[^|]+(\|[^|]+){5}$")] = (
        "Name|Id|First seen|Last seen|Minutes|Visits"
    )
    deleted: PersonName = markers.readable(markers.DELETED_USER)


class Attendee(msgspec.Struct, frozen=True):
    user: Person
    first: int
    last: int
    """When they were first and last here in the period, in Unix milliseconds."""
    seconds: int
    visits: int


class AttendancePage(msgspec.Struct, frozen=True):
    count: int
    items: list[Attendee]
    next: int | None
    """Pass it as `offset` for the next page. Null on the last."""


async def _attended(call: Call, period: Period, offset: int = 0, limit: int | None = None) -> list[Record]:
    database = call.services.coordinator.database
    return await database.fetch(_ATTENDED, call.room, period.since, period.until, offset, limit)


@endpoint("GET", "/api/rooms/{room}/attendance", needs=Permission.MEMBERS_MANAGE)
async def list_attendance(call: Call, query: AttendanceQuery) -> AttendancePage:
    """Who was connected while attendance was kept, and for how long, by name. Needs `members.manage`."""
    async with call.budget().turn("listings"):
        rows = await _attended(call, query, query.offset, PAGE)
    items = [Attendee(Person(user, name), *figures) for user, name, *figures, _ in rows]
    count, end = rows[0]["count"] if rows else 0, query.offset + len(items)
    return AttendancePage(count, items, end if end < count else None)


def _zone(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Refusal("attendance.unknown_zone", zone=name) from None


@endpoint("GET", "/api/rooms/{room}/attendance/csv", needs=Permission.MEMBERS_MANAGE)
async def export_attendance(call: Call, query: ExportQuery) -> Document:
    """The same, whole, for a spreadsheet. `zone`, such as `Europe/Paris`, is that of its times.

    `headings` names the six columns in the reader's language, with a vertical bar between them.
    `deleted` is what to call someone who deleted their account.
    """
    zone = _zone(query.zone)
    who, which, came, went, *figures = map(as_text, query.headings.split("|"))
    # The name comes first: only there do its quotes hold in a program that splits at semicolons.
    sheet = Sheet(who, which, f"{came} ({zone})", f"{went} ({zone})", *figures)
    async with call.budget().turn("listings"):
        async for user, name, first, last, seconds, visits, _ in in_slices(await _attended(call, query)):
            times = (f"{datetime.fromtimestamp(at // 1000, zone):%Y-%m-%d %H:%M:%S}" for at in (first, last))
            shown = query.deleted if name == markers.DELETED_USER else name
            sheet.add([as_text(shown), as_text(user), *times, round(seconds / 60), visits])
    return Document("text/csv; charset=utf-8", sheet.encode())
