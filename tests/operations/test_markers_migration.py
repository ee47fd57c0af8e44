"""What 0.1.0 stored in English becomes a marker."""

from pathlib import Path

import asyncpg

import realtime
from realtime.features.chat.upkeep import anonymize
from tests.support.nodes import sql
from tests.support.waiting import until

MIGRATION = Path(realtime.__file__).parent / "migrations/0028_language.sql"


async def test_made_up_names_and_titles_become_markers(api, start_node, database_url):
    node = await start_node()
    host, room = await api.host(node)
    guest = await api.member(node, room)
    await guest.command(room, "chat.send", text="Hello")
    for url in ("local:123:0123abcd", "https://example.org/a.mp4"):
        await host.command(room, "playlist.add", url=url, title="Local file")

    connection = await asyncpg.connect(database_url)
    try:
        await connection.execute(
            "UPDATE users SET deleted = true, name = 'Deleted user' WHERE id = $1", guest.id
        )
        await connection.execute(
            """UPDATE chat_events SET data = jsonb_set(data::jsonb, '{user,name}', '"Deleted user"')::json
            WHERE data ->> 'text' = 'Hello'"""
        )
        await connection.execute(MIGRATION.read_text())
    finally:
        await connection.close()

    titles = await sql(database_url, "SELECT title FROM media WHERE room_id = $1 ORDER BY url", room.id)
    assert [title for (title,) in titles] == ["Local file", "[local-file]"]
    await anonymize(node.node.engine.services)

    async def renamed():  # The node's own run of the job may be holding the room.
        names = await sql(
            database_url, "SELECT data -> 'user' ->> 'name' FROM chat_events WHERE data ->> 'text' = 'Hello'"
        )
        return [name for (name,) in names] == ["[deleted-user]"]

    await until(renamed)
