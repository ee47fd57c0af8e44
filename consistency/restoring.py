"""The SQL that makes loading a dump safe.

Checking, emptying, loading and starting a new epoch and stream share one transaction, so that a failure at
any point leaves the old data whole. The first node to start then has no old epoch to drain.
"""

from collections.abc import Sequence
from pathlib import Path

from consistency.startup import MIGRATION_LOCK, known_migrations
from consistency.timing import Timing

# A running node's schema may be newer than the dump's. One that was just killed still looks alive, so wait
# until each has either reported again or expired.
_REQUIRE_NO_NODES = f"""
DO $$ BEGIN
    IF to_regclass('public.consistency_nodes') IS NULL THEN RETURN; END IF;
    WHILE (SELECT max(seen_at) FROM public.consistency_nodes)
        BETWEEN clock_timestamp() - make_interval(secs => {Timing.node_expiry}) AND now()
    LOOP
        PERFORM pg_sleep(0.1);
    END LOOP;
    LOCK public.consistency_nodes;
    IF EXISTS (SELECT FROM public.consistency_nodes WHERE seen_at BETWEEN now() AND clock_timestamp()) THEN
        RAISE 'Nodes are running on this database: stop them all first.';
    END IF;
END $$;
"""
# Everything in the schema, except what belongs to an extension.
_OBJECTS = """
SELECT object.type, object.identity
FROM pg_depend AS placed, pg_identify_object(classid, objid, 0) AS object
WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'public'::regnamespace AND deptype = 'n'
    AND object.type <> 'extension'
    AND (placed.classid, placed.objid) NOT IN (SELECT classid, objid FROM pg_depend WHERE deptype = 'e')
"""
_REQUIRE_OURS = f"""
DO $$ BEGIN
    IF to_regclass('public.consistency_epoch') IS NULL AND EXISTS ({_OBJECTS}) THEN
        RAISE 'This database holds another program''s tables: restore into an empty one.';
    END IF;
END $$;
"""
_REQUIRE_NO_ROWS = """
DO $$ DECLARE
    name regclass;
    filled boolean;
BEGIN
    FOR name IN SELECT oid FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relpersistence = 'p'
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
_REQUIRE_KNOWN_SCHEMA = """
DO $$ BEGIN
    IF to_regclass('public.consistency_epoch') IS NULL THEN
        RAISE 'This dump is of another program''s database.';
    END IF;
    IF EXISTS (SELECT FROM public._pogo_migration WHERE migration_id <> ALL ('{%s}')) THEN
        RAISE 'This dump was made by a newer release: upgrade first.';
    END IF;
END $$;
"""
_START_AFRESH = """
UPDATE public.consistency_epoch SET replid = NULL, draining = false,
    id = left(md5(gen_random_uuid()::text), 16), stream = left(md5(gen_random_uuid()::text), 16);
"""


def around_restore(folders: Sequence[Path], *, replace: bool) -> tuple[str, str]:
    """The SQL to run before and after a dump of the `public` schema, in the same transaction.

    It fails if nodes are running, if the database or the dump is another program's, or if the dump has
    migrations that `folders` lack. Unless `replace`, it also fails if there is data, with the hint `replace`.
    """
    before = [
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;",
        f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK});",  # A node that starts meanwhile waits here.
        _REQUIRE_NO_NODES,
        _REQUIRE_OURS,
        "" if replace else _REQUIRE_NO_ROWS,
        _DROP_EVERYTHING,
    ]
    return "".join(before), _REQUIRE_KNOWN_SCHEMA % ",".join(known_migrations(folders)) + _START_AFRESH
