"""Moves the seats' clock."""

from tests.support.nodes import sql

_PASS_TIME = """
WITH moved AS (UPDATE timers SET due = due - $1 WHERE room_id = coalesce($2, room_id))
UPDATE calls SET seats = (
    SELECT jsonb_agg(seat || jsonb_build_object('due', (seat -> 'due')::float8 - $1))
    FROM jsonb_array_elements(seats) AS seat)
WHERE room_id = coalesce($2, room_id)
"""


async def pass_time(database_url, seconds, room_id=None):
    """In one room, or else in all."""
    await sql(database_url, _PASS_TIME, seconds, room_id)
