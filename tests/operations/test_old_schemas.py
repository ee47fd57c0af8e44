"""Each release's data opens in this one. `schema_fixture.py` makes the files.

`0.1.0-postgres18.backup` is the same data, as that release saved it from PostgreSQL 18.
"""

import json
from dataclasses import replace

import pytest

from tests.operations.helpers import matinee, succeeded
from tests.operations.sample_data import check_whole
from tests.operations.schema_fixture import SCHEMAS, SITE, VERSION, empty_tables, migration_digests
from tests.support.nodes import QUICK, new_database, sql

SHAPE = """
SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'public'
UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION SELECT conrelid::regclass || ' ' || pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace
UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
UNION SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
"""


# However old a backup grows, nothing that is compared may be tidied away.
KEEP_ALL = {
    "guest_retention": 36500,
    "attendance_retention": 36500,
    "timing": replace(QUICK, receipt_retention=36500 * 86400),
}


def seen_in(release):
    return json.loads((SCHEMAS / f"{release}.json").read_text("utf-8"))


def test_this_release_has_a_backup_and_no_released_migration_has_changed():
    assert (SCHEMAS / f"{VERSION}.backup").exists(), "Run tests.operations.schema_fixture."
    today = migration_digests()
    for path in SCHEMAS.glob("*.json"):
        changed = [name for name, old in seen_in(path.stem)["migrations"].items() if today.get(name) != old]
        assert not changed, f"Add a migration instead, or if {path.stem} is unreleased remake its backup."


@pytest.mark.parametrize("backup", sorted(SCHEMAS.glob("*.backup")), ids=lambda path: path.stem)
async def test_an_old_backup_migrates_and_opens_whole(backup, postgres, database_url, start_node, api):
    release, url = backup.stem.partition("-")[0], postgres.url(await new_database(postgres))
    succeeded(await matinee("restore", backup, "--database-url", url))
    if release != "0.1.0":
        assert await empty_tables(url) == []
    node = await start_node(database_url=url, public_url=SITE, **KEEP_ALL)
    migrated, fresh = [{text for (text,) in await sql(each, SHAPE)} for each in (url, database_url)]
    assert migrated == fresh
    await check_whole(api, node, seen_in(release))
