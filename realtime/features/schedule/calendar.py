"""A scheduled start as a calendar file (RFC 5545)."""

from datetime import UTC, datetime, timedelta

from icalendar import Calendar, Event, vText

from realtime.access.permissions import MEMBER
from realtime.engine.decoding import CONTROL_CHARACTER
from realtime.engine.endpoints import Call, Document, endpoint
from realtime.errors import Refusal
from realtime.features.rooms.store import SETTINGS_VIEW
from realtime.features.schedule.store import StoredStart, find_problem, find_start
from realtime.features.watching.store import find_item
from realtime.markers import LIBRARY_FILM, LOCAL_FILE, VIDEO

USUAL_SECONDS = 2 * 3600
"""The event's length where the server does not know the item's."""


class _Text(vText):
    def to_ical(self) -> bytes:
        """The library would take a backslash and an N for a line break."""
        return b"\\\\".join(vText(part).to_ical() for part in CONTROL_CHARACTER.sub(" ", self).split("\\"))


def _utc(unix_ms: int) -> datetime:
    return datetime.fromtimestamp(unix_ms // 1000, UTC)


def write_calendar(
    start: StoredStart, room_name: str, url: str, seconds: float | None, *, off: bool
) -> bytes:
    event, calendar = Event(), Calendar()
    event.add("uid", f"{start.id}@matinee")
    event.add("sequence", start.sequence)
    # Of two files with the same sequence the later wins, as when a start has a problem that passes.
    event.add("dtstamp", datetime.now(UTC))
    event.add("dtstart", _utc(start.at))
    event.add("dtend", _utc(start.at) + timedelta(seconds=max(60, round(seconds or USUAL_SECONDS))))
    titled = start.title and start.title not in (LOCAL_FILE, LIBRARY_FILM, VIDEO)
    event.add("summary", _Text(f"{room_name}: {start.title}" if titled else room_name))
    event.add("url", url)
    event.add("location", _Text(url))  # Many calendars show no URL.
    event.add("status", "CANCELLED" if off else "CONFIRMED")
    calendar.add("version", "2.0")
    calendar.add("prodid", "-//Matinee//Matinee//EN")
    calendar.add_component(event)
    return bytes(calendar.to_ical())


@endpoint("GET", "/api/rooms/{room}/schedule/ics", needs=MEMBER, reads=[SETTINGS_VIEW])
async def export_start(call: Call) -> Document:
    """The latest scheduled start as a calendar file. It holds the room's address, and no invite.

    A start that was moved or cancelled keeps its `UID`, with a higher `SEQUENCE`. One that has
    a `problem` is `CANCELLED` too.
    """
    room, settings = call.room, call.content[SETTINGS_VIEW(call.room)].value
    async with call.budget().turn("listings"), call.services.coordinator.database.connection() as connection:
        start = await find_start(connection, room)
        if start is None or settings is None:
            raise Refusal("schedule.none")
        item = await find_item(connection, room, start.media)
        off = start.outcome == "cancelled" or await find_problem(connection, room, start) is not None
    url = f"{call.caller.base_url}/r/{room}"
    body = write_calendar(start, settings.name, url, item.duration if item else None, off=off)
    return Document("text/calendar; charset=utf-8", body)
