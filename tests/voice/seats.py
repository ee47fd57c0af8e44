"""Moves the seats' clock."""

from tests.support.nodes import sql

_PASS_TIME = """
WITH moved AS (UPDATE timers SET due = due - $1) UPDATE calls SET seats = (
    SELECT jsonb_agg(seat || jsonb_build_object('due', (seat -> 'due')::float8 - $1))
    FROM jsonb_array_elements(seats) AS seat)
"""


async def pass_time(database_url, seconds):
    await sql(database_url, _PASS_TIME, seconds)
