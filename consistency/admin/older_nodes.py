"""Keeps a node from working on a schema that is newer than its code.

Each of its connections shares a lock for as long as it is open, and then checks that it knows every migration
that was applied. A migration takes that lock alone. So no such connection lasts through a migration, and one
that is made afterwards is refused.

Release 0.1.0 takes no lock. It is waited for by its heartbeat, and `consistency_0003_older_nodes.sql` shuts
out a node that had none just then.
"""

from collections.abc import Collection
from contextlib import suppress

import asyncpg

from consistency.domains import OwnerKind
from consistency.errors import Unavailable
from consistency.stores.postgres import Connection
from consistency.timing import Timing

_SCHEMA_LOCK = OwnerKind("consistency")("schema").lock_key
_FIRST_WITH_NODES = "consistency_0001_tables"
_FIRST_WITH_LOCK = "consistency_0003_older_nodes"

_UNKNOWN_MIGRATION = """
SELECT max(migration_id) FROM public._pogo_migration
WHERE schema_name = 'public' AND migration_id <> ALL ($1::text[])
"""
_ANY_NODE_ALIVE = f"""
SELECT count(*) > 0 FROM consistency_nodes
WHERE seen_at BETWEEN clock_timestamp() - make_interval(secs => {Timing.node_expiry}) AND clock_timestamp()
"""
_END_HOLDERS = """
SELECT pg_terminate_backend(pid, 5000) FROM pg_locks JOIN pg_database ON pg_database.oid = database
WHERE datname = current_database() AND locktype = 'advisory' AND objsubid = 1
    AND (classid::bigint << 32 | objid::bigint) = $1
"""


def newer_release(migration: str) -> str:
    return f"The database was migrated by a newer release ({migration}): upgrade this node."


async def hold_schema(connection: Connection, known: Collection[str]) -> None:
    """Until this connection closes. Raises `Unavailable` if the schema is newer already."""
    await connection.execute("SELECT pg_advisory_lock_shared($1)", _SCHEMA_LOCK)
    with suppress(asyncpg.UndefinedTableError):  # Start-up says that it is not migrated.
        if newer := await connection.fetchval(_UNKNOWN_MIGRATION, list(known)):
            raise Unavailable(newer_release(newer))


async def shut_out_older_nodes(connection: Connection, applied: Collection[str]) -> bool:
    """For a transaction that is about to migrate. False if some are still serving."""
    if _FIRST_WITH_NODES in applied and await connection.fetchval(_ANY_NODE_ALIVE):
        if _FIRST_WITH_LOCK not in applied:
            return False
    else:  # The connections of a frozen node, or of a machine that lost power, may stay open for hours.
        await connection.execute(_END_HOLDERS, _SCHEMA_LOCK)
    return bool(await connection.fetchval("SELECT pg_try_advisory_xact_lock($1)", _SCHEMA_LOCK))
