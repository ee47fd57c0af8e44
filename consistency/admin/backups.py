"""A snapshot for `pg_dump` to read, and the SQL that makes loading a dump safe.

In a restore, checking, emptying, loading and starting a new epoch and stream share one transaction, so that a
failure at any point leaves the old data whole. The first node to start then has no old epoch to drain.
"""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from consistency.admin.migrations import (
    DATA_SCHEMA,
    MIGRATION_LOCK,
    POGO_TABLES,
    POINT_FUNCTIONS_AT_DATA,
    connect,
    known_migrations,
    migration_files,
    objects_in,
)
from consistency.timing import Timing

# A table that a migration made is wanted even if someone has moved it to another schema.
_DUMPED_TABLES = f"""
SELECT nspname, relname, format('%I.%I', nspname, relname), relpersistence = 'p'
FROM pg_class JOIN pg_namespace AS holder ON holder.oid = relnamespace
WHERE relkind = 'r' AND (
    pg_class.oid IN (SELECT objid FROM ({objects_in(DATA_SCHEMA)}) AS objects WHERE type = 'table')
    OR relname = ANY ($1::text[]) AND pg_table_is_visible(pg_class.oid))
"""


@dataclass(frozen=True)
class DumpSnapshot:
    id: str
    """For `pg_dump --snapshot`."""
    schema: str
    """That of all tables but `public._pogo_migration` and `public._pogo_version`."""
    rows: dict[str, int]
    """How many each `schema.table` has. Those of an unlogged table need no backup, and count as none."""


@asynccontextmanager
async def dump_snapshot(url: str, folders: Sequence[Path]) -> AsyncIterator[DumpSnapshot]:
    """It lasts until the block ends, and migrations wait for that. `folders` are as for `migrate`."""
    connection = await connect(url)
    try:
        await connection.execute(
            "SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN "
            "('statement_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')"
        )
        await connection.execute("SELECT pg_advisory_lock_shared($1)", MIGRATION_LOCK)
        await connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        snapshot, data_schema = (await connection.fetch(f"SELECT pg_export_snapshot(), {DATA_SCHEMA}"))[0]
        rows = {}
        for schema, table, quoted, logged in await connection.fetch(_DUMPED_TABLES, _tables_made_by(folders)):
            count = await connection.fetchval(f"SELECT count(*) FROM ONLY {quoted}") if logged else 0
            rows[f"{schema}.{table}"] = count
        yield DumpSnapshot(snapshot, data_schema, rows)
    finally:
        connection.terminate()


def _tables_made_by(folders: Sequence[Path]) -> list[str]:
    scripts = (path.read_text("utf-8") for path in migration_files(folders))
    return [name for script in scripts for name in re.findall(r"CREATE (?:UNLOGGED )?TABLE (\w+)", script)]


# Settings of the transaction carry these two names from before the dump to after it.
_TARGET = "current_setting('consistency.target_schema')"
_SOURCE = "current_setting('consistency.source_schema')"

_COMMIT_DURABLY = """
SELECT set_config('synchronous_commit', 'on', true)
WHERE current_setting('synchronous_commit') <> 'remote_apply';
"""
# A running node's schema may be newer than the dump's. One that was just killed still looks alive, so wait
# until each has either reported again or expired.
_REQUIRE_NO_NODES = f"""
DO $$ BEGIN
    IF to_regclass('consistency_nodes') IS NULL THEN RETURN; END IF;
    WHILE (SELECT max(seen_at) FROM consistency_nodes)
        BETWEEN clock_timestamp() - make_interval(secs => {Timing.node_expiry}) AND now()
    LOOP
        PERFORM pg_sleep(0.1);
    END LOOP;
    LOCK consistency_nodes;
    IF EXISTS (SELECT FROM consistency_nodes WHERE seen_at BETWEEN now() AND clock_timestamp()) THEN
        RAISE 'Nodes are running on this database: stop them all first.';
    END IF;
END $$;
"""
_OBJECTS = objects_in(_TARGET)
_TABLES = f"SELECT objid FROM ({_OBJECTS}) AS objects WHERE type = 'table'"
_REQUIRE_OURS = f"""
DO $$ BEGIN
    IF to_regclass('consistency_epoch') IS NULL AND EXISTS ({_OBJECTS}) THEN
        RAISE 'This database holds another program''s tables: restore into an empty one.';
    END IF;
END $$;
"""
_REQUIRE_NO_ROWS = f"""
DO $$ DECLARE
    name regclass;
    filled boolean;
BEGIN
    FOR name IN SELECT oid FROM pg_class WHERE oid IN ({_TABLES}) AND relpersistence = 'p'
        AND relname NOT IN ('consistency_epoch', '_pogo_migration', '_pogo_version')
    LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s)', name) INTO filled;
        IF filled THEN
            RAISE 'This database already holds data.' USING HINT = 'replace';
        END IF;
    END LOOP;
END $$;
"""
_DROP_EVERYTHING = f"""
DO $$ DECLARE
    command text;
BEGIN
    FOREACH command IN ARRAY ARRAY(
        SELECT format('DROP %s IF EXISTS %s CASCADE', type, identity) FROM ({_OBJECTS}) AS objects
        ORDER BY type = 'sequence'  -- That of an identity column goes only with its table.
    ) LOOP
        EXECUTE command;
    END LOOP;
END $$;
"""
# A dump names its own schema throughout, so it is loaded there and then moved. What that schema holds already
# is someone else's, and stays.
_PREPARE_SOURCE = f"""
DO $$ DECLARE
    missing boolean := to_regnamespace(quote_ident({_SOURCE})) IS NULL;
BEGIN
    IF missing THEN EXECUTE format('CREATE SCHEMA %I', {_SOURCE}); END IF;
    PERFORM set_config('consistency.source_is_temporary', missing::text, true);
    PERFORM set_config('consistency.not_ours',
        ARRAY(SELECT objid FROM ({objects_in(_SOURCE)}) AS old)::text, true);
END $$;
"""
_MOVE_TO_TARGET = f"""
DO $$ DECLARE
    loaded record;
    command text;
BEGIN
    IF {_SOURCE} = {_TARGET} THEN RETURN; END IF;
    FOR loaded IN SELECT classid, objid FROM ({objects_in(_SOURCE)}) AS objects
        WHERE objid <> ALL (current_setting('consistency.not_ours')::oid[])
            AND array_position({POGO_TABLES}, objid) IS NULL
        ORDER BY type = 'sequence'
    LOOP
        -- Looked up afresh: an earlier move may have taken it along, or changed how it is named.
        SELECT format('ALTER %s %s SET SCHEMA %I', type, identity, {_TARGET}) INTO command
        FROM pg_identify_object(loaded.classid, loaded.objid, 0) WHERE schema = quote_ident({_SOURCE});
        IF FOUND THEN EXECUTE command; END IF;
    END LOOP;
    IF current_setting('consistency.source_is_temporary')::boolean THEN
        EXECUTE format('DROP SCHEMA %I', {_SOURCE});
    END IF;
END $$;
"""
_REQUIRE_KNOWN_SCHEMA = """
DO $$ BEGIN
    IF to_regclass('public._pogo_migration') IS NULL THEN
        RAISE 'This dump is of another program''s database.';
    END IF;
    IF to_regclass('consistency_epoch') IS NULL THEN
        RAISE 'This dump lists migrations, but lacks the tables: they were in another schema.';
    END IF;
    IF EXISTS (SELECT FROM public._pogo_migration WHERE migration_id <> ALL ('{%s}')) THEN
        RAISE 'This dump was made by a newer release: upgrade first.';
    END IF;
END $$;
"""
# Away from its home, the row stands for another epoch.
_START_AFRESH = """
UPDATE consistency_epoch SET replid = NULL, draining = false, home = '',
    stream = left(md5(gen_random_uuid()::text), 16);
"""
# An empty table is left out: known to be empty, it would get plans that scan it long after it has filled.
_ANALYZE = f"""
DO $$ DECLARE
    name regclass;
BEGIN
    FOR name IN {_TABLES} AND pg_relation_size(objid) > 0 LOOP
        EXECUTE format('ANALYZE %s', name);
    END LOOP;
END $$;
"""


def around_restore(folders: Sequence[Path], *, replace: bool, schema: str = "public") -> tuple[str, str]:
    """The SQL to run before and after a dump whose tables are in `schema`, in the same transaction.

    The tables end up in the schema where this user's nodes have theirs, or would make them.

    It fails if nodes are running, if the database or the dump is another program's, or if the dump has
    migrations that `folders` lack. Unless `replace`, it also fails if there is data, with the hint `replace`.
    """
    source = f"convert_from(decode('{schema.encode().hex()}', 'hex'), 'UTF8')"  # Needs no quoting.
    before = [
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;",
        f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK});",  # A node that starts meanwhile waits here.
        f"SELECT set_config('consistency.target_schema', {DATA_SCHEMA}, true);",
        f"SELECT set_config('consistency.source_schema', {source}, true);",
        _COMMIT_DURABLY,
        _REQUIRE_NO_NODES,
        _REQUIRE_OURS,
        "" if replace else _REQUIRE_NO_ROWS,
        _DROP_EVERYTHING,
        _PREPARE_SOURCE,
    ]
    after = [
        f"SELECT set_config('search_path', quote_ident({_TARGET}), true);",  # The dump has emptied it.
        _MOVE_TO_TARGET,
        _REQUIRE_KNOWN_SCHEMA % ",".join(known_migrations(folders)),
        POINT_FUNCTIONS_AT_DATA,
        _START_AFRESH,
        _ANALYZE,
    ]
    return "".join(before), "".join(after)
