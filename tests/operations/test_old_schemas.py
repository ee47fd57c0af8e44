"""Each release's data opens in this one. `schema_fixture.py` makes the files.

`0.1.0-postgres18.backup` is the same data, as that release saved it from PostgreSQL 18.
"""

import json
from types import SimpleNamespace

import pytest

from tests.operations.helpers import matinee, succeeded
from tests.operations.schema_fixture import CREDENTIALS, SCHEMAS, read
from tests.support.nodes import new_database, sql

SHAPE = """
SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'public'
UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION SELECT conrelid::regclass || ' ' || pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace
UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
UNION SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
"""


def cut_to(old, new):
    """`new` without the fields and permissions that have been added since `old`."""
    if isinstance(new, list) and "voice.talk" in new and "voice.talk" not in old:
        new = [each for each in new if each != "voice.talk"]
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


@pytest.mark.parametrize("backup", sorted(SCHEMAS.glob("*.backup")), ids=lambda path: path.stem)
async def test_an_old_backup_migrates_and_opens_whole(backup, postgres, database_url, start_node, api):
    url = postgres.url(await new_database(postgres))
    succeeded(await matinee("restore", backup, "--database-url", url))
    # However old the fixture grows, its guests must not be tidied away.
    node = await start_node(database_url=url, guest_retention=36500, public_url="https://example.org")
    migrated, fresh = [{text for (text,) in await sql(each, SHAPE)} for each in (url, database_url)]
    assert migrated == fresh, (
        "A migration was edited. Add a new one instead, or if unreleased remake the fixture."
    )

    seen = json.loads((SCHEMAS / f"{backup.stem.partition('-')[0]}.json").read_text("utf-8"))
    host = await api.anonymous(node).sign_in("/api/sessions", **CREDENTIALS)
    for path, old in seen["replies"].items():
        assert cut_to(old, await read(host, path)) == old, path
    socket = await host.connect(SimpleNamespace(id=seen["room"]), "chat")
    await socket.call("chat.send", text="Still here")
    await socket.hear("Still here")
    assert socket.texts == ["こんばんは", "Still here"]
