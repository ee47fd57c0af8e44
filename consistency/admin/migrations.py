"""What must be true of the stores before a node serves: reachable, suitable and migrated.

PostgreSQL puts new tables in the first schema of the search path: `public`, unless the user has a schema of
their own. pogo, which records the migrations, keeps its two tables in `public` wherever the rest are.
"""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import asyncpg
from pogo_core.error import BadMigrationError
from pogo_core.util import migrate as pogo
from pogo_core.util.sql import ensure_pogo_sync, get_applied_migrations
from redis.exceptions import AuthenticationError, RedisError

from consistency.admin.older_nodes import newer_release, shut_out_older_nodes
from consistency.domains import Domain, OwnerKind
from consistency.errors import ConfigurationError
from consistency.stores.postgres import BROKEN, Database, is_outage
from consistency.stores.postgres_url import DatabaseAddress
from consistency.stores.redis import RedisLink, RedisUnavailable
from consistency.timing import Timing, steady

log = logging.getLogger(__name__)

MIGRATIONS = Path(__file__).parents[1] / "migrations"
MIGRATION_LOCK = OwnerKind("consistency")("migrations").lock_key
"""Backups and starting nodes share it. A migration or a restore holds it alone."""
_START_LOCK = OwnerKind("consistency")("start").lock_key
_MIN_POSTGRES = 15
_OLDER_NODES = "Nodes of an older release are using the database, which must be migrated: stop them all."
_SQL_LAYOUT = (
    "An SQL migration starts with the lines `-- TITLE`, `-- depends: EARLIER_NAME` (or only `-- depends:`) "
    "and `-- migrate: apply`, and ends with `-- migrate: rollback`."
)
_UNCAPTURED = """
SELECT domain, watched FROM unnest($1::text[], $2::text[]) AS declared (domain, watched)
WHERE NOT EXISTS (
    SELECT FROM pg_trigger
    WHERE tgrelid = to_regclass(watched) AND tgname = ('consistency_' || domain)::name
        AND tgenabled IN ('O', 'A')
)
"""

# The name of the schema that holds the tables, or that will.
DATA_SCHEMA = """coalesce(
    (SELECT nspname FROM pg_class JOIN pg_namespace AS holder ON holder.oid = relnamespace
        WHERE pg_class.oid = to_regclass('consistency_epoch')),
    current_schema())"""

POGO_TABLES = "ARRAY[to_regclass('public._pogo_migration'), to_regclass('public._pogo_version')]::oid[]"


def objects_in(schema: str) -> str:
    """A query for pogo's tables and all in the schema that this expression names, less extensions' parts."""
    return f"""
    SELECT classid, objid, object.type, object.identity
    FROM pg_depend AS placed, pg_identify_object(classid, objid, 0) AS object
    WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n' AND object.type <> 'extension'
        AND (refobjid = to_regnamespace(quote_ident({schema}))
            OR classid = 'pg_class'::regclass AND objid = ANY ({POGO_TABLES}))
        AND (placed.classid, placed.objid) NOT IN (SELECT classid, objid FROM pg_depend WHERE deptype = 'e')
    """


# So that later migrations add to the same schema, even if the user has since been given one of their own.
_KEEP_TOGETHER = f"""
SELECT set_config('search_path', quote_ident(name) || ', ' || current_setting('search_path'), true)
FROM (SELECT {DATA_SCHEMA}) AS data (name) WHERE name <> current_schema();
"""

# `SET search_path FROM CURRENT` keeps "$user" as it is, which names another schema when another user fires a
# trigger. After a restore into another schema, it may also name only the old one.
POINT_FUNCTIONS_AT_DATA = f"""
DO $$ DECLARE
    data_schema text := {DATA_SCHEMA};
    routine regprocedure;
    path text[];
BEGIN
    FOR routine, path IN
        SELECT pg_proc.oid, ARRAY(SELECT btrim(part, ' "') FROM string_to_table(option_value, ',') AS part)
        FROM ({objects_in("data_schema")}) AS objects
            JOIN pg_proc ON classid = 'pg_proc'::regclass AND objid = pg_proc.oid,
            pg_options_to_table(proconfig)
        WHERE option_name = 'search_path' AND NOT prosecdef AND pg_has_role(proowner, 'USAGE')
    LOOP
        CONTINUE WHEN data_schema = ANY (path);
        EXECUTE format('ALTER ROUTINE %s SET search_path = %s', routine, (
            SELECT string_agg(quote_literal(name), ', ') FROM unnest(data_schema || path) AS name));
    END LOOP;
END $$;
"""


async def migrate(url: str, folders: Sequence[Path | str] = (), *, wait: float = 0.0) -> None:
    """Apply the library's migrations, then those in `folders`. Any number of nodes may do so at once.

    `wait` is how long to keep trying a database that is not up yet. If there is a migration to apply, it is
    also how long to wait for older nodes to stop, and a running backup is waited for.
    """
    paths = [Path(folder) for folder in folders]
    known = known_migrations(paths)
    connection = await connect(url, wait)
    try:
        await check_postgres(connection)
        # A node that was killed looks alive for a while.
        deadline, warned = steady() + wait + Timing.node_expiry, False
        while True:
            last_try = steady() >= deadline
            if await _try_to_migrate(connection, paths, known):
                return
            if last_try:
                raise ConfigurationError(_OLDER_NODES)
            if not warned:
                log.warning("%s Waiting for %d seconds.", _OLDER_NODES, wait + Timing.node_expiry)
                warned = True
            await asyncio.sleep(0.25)
    except asyncpg.InsufficientPrivilegeError as error:
        raise ConfigurationError(f"PostgreSQL said: {error}; make this user the database's owner.") from error
    except BadMigrationError as error:
        # pogo's own message names the file, but not what PostgreSQL or Python said about it.
        is_layout = "-- " in str(error) or "dependencies" in str(error)
        detail = _SQL_LAYOUT if is_layout else error.__cause__
        raise ConfigurationError(f"{str(error).rstrip('.')}. {detail}") from error
    finally:
        connection.terminate()


async def _try_to_migrate(
    connection: "asyncpg.Connection[asyncpg.Record]", folders: Sequence[Path], known: set[str]
) -> bool:
    """False if older nodes are in the way. No lock is kept, so they can still be restarted and backed up."""
    async with connection.transaction(isolation="read_committed"):
        # One node at a time: two that shared the migration lock, and then each wanted it, would deadlock.
        await connection.execute("SELECT pg_advisory_xact_lock($1)", _START_LOCK)
        await connection.execute("SELECT pg_advisory_xact_lock_shared($1)", MIGRATION_LOCK)
        await connection.execute(_KEEP_TOGETHER)
        await ensure_pogo_sync(connection)
        applied = await get_applied_migrations(connection, schema_name="public")
        if newer := applied - known:
            raise ConfigurationError(newer_release(max(newer)))
        if known - applied:  # pogo parses every file, even one that it has applied, which is slow.
            await connection.execute("SELECT pg_advisory_xact_lock($1)", MIGRATION_LOCK)
            if not await shut_out_older_nodes(connection, applied):
                return False
            for folder in (MIGRATIONS, *folders):
                await pogo.apply(connection, folder, schema_name="public", logger=_Progress("migrations"))
        await connection.execute(POINT_FUNCTIONS_AT_DATA)
    return True


def migration_files(folders: Sequence[Path]) -> list[Path]:
    paths: list[Path] = []
    for folder in (MIGRATIONS, *folders):
        try:
            paths += folder.iterdir()
        except (FileNotFoundError, NotADirectoryError):
            raise ConfigurationError(f"There is no folder of migrations at {folder.absolute()}.") from None
    return [path for path in paths if path.suffix in (".sql", ".py")]


def known_migrations(folders: Sequence[Path]) -> set[str]:
    return {path.stem for path in migration_files(folders)}


class _Progress(logging.Logger):
    """pogo reports each step as a warning, though nothing is wrong."""

    def handle(self, record: logging.LogRecord) -> None:
        log.debug("%s", record.getMessage())


async def connect(url: str, wait: float = 0.0) -> "asyncpg.Connection[asyncpg.Record]":
    """A connection outside any pool. Raises `ConfigurationError`, saying what to change."""
    address = DatabaseAddress(url)
    deadline, warned = steady() + wait, False
    while True:
        try:
            return await address.connect(timeout=5)
        except ValueError as error:
            raise ConfigurationError(f"The database URL cannot be used ({error}): correct it.") from error
        except (*BROKEN, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            if isinstance(error, FileNotFoundError | PermissionError) and (
                names := address.unreadable_files()
            ):
                raise ConfigurationError(
                    f"The file that the database URL gives as {names[0]} cannot be read."
                ) from error
            problem = f"Cannot connect to PostgreSQL ({str(error) or 'no answer'}): {remedy(error)}."
            if not is_outage(error) or steady() >= deadline:
                raise ConfigurationError(problem) from error
            if not warned:
                log.warning("%s Trying for %d more seconds.", problem, wait)
                warned = True
        await asyncio.sleep(0.25)


def remedy(error: Exception) -> str:
    """What to do about a failure of PostgreSQL. A server that reports its own trouble has the right URL."""
    match error:
        case asyncpg.DiskFullError():
            return "its disk is full, so free some space there"
        case asyncpg.ReadOnlySQLTransactionError():
            return "make it writable; a hosted service may turn read-only when its disk is full"
        case asyncpg.TooManyConnectionsError():
            return "close other connections to it, or raise its limit on them"
        case asyncpg.CannotConnectNowError():
            return "wait for it, and if this lasts, read its log and check that its disk is not full"
        case (
            asyncpg.InsufficientResourcesError()
            | asyncpg.PostgresSystemError()
            | asyncpg.InternalServerError()
        ):
            return "its disk may be full, or its memory; read its log"
    return "check the database URL, and that it is running"


async def check_postgres(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    if connection.get_server_version().major < _MIN_POSTGRES:
        raise ConfigurationError(f"This PostgreSQL is too old: use version {_MIN_POSTGRES} or later.")
    if await connection.fetchval("SELECT pg_is_in_recovery()"):
        raise ConfigurationError(
            "This PostgreSQL is a replica, whose reads may be stale: use the primary's URL."
        )
    if await connection.fetchval("SHOW server_encoding") != "UTF8":
        raise ConfigurationError("This database cannot hold all text: create it with ENCODING 'UTF8'.")


async def check_migrated(database: Database) -> None:
    if await database.fetchval("SELECT to_regclass('consistency_epoch') IS NULL"):
        raise ConfigurationError("The database has no tables yet: call `migrate` before starting a node.")


async def check_capture(database: Database, domains: Iterable[Domain]) -> None:
    """Only warns, since an application whose tables nobody else writes is right without it."""
    tables = {domain.name: domain.table for domain in domains}
    for domain, table in await database.fetch(_UNCAPTURED, list(tables), list(tables.values())):
        log.warning(
            "The table %s has no active change capture for the domain %s, so reads will miss other "
            "programs' changes to it: CALL consistency_capture('%s', '%s', ...) in a migration.",
            *(table, domain) * 2,
        )


async def check_redis(link: RedisLink) -> None:
    """Refuse a Redis that can never work. One that is merely down is bypassed until it returns."""
    try:
        await link.address.locate()
        info: bytes = await link.call("INFO", "server", "cluster", "replication")
    except RedisUnavailable as error:
        if isinstance(error.reason, AuthenticationError):
            raise ConfigurationError("Redis refused the user or password: correct the Redis URL.") from error
        return
    except (RedisError, OSError):
        return
    if b"cluster_enabled:1" in info:
        raise ConfigurationError("Redis Cluster is not supported: use a single Redis, or one with Sentinel.")
    if b"_mode:sentinel" in info:
        raise ConfigurationError("This Redis is a Sentinel: use redis+sentinel://HOST:PORT/SERVICE.")
    if b"role:slave" in info and not link.address.follows_sentinel:
        raise ConfigurationError("This Redis is a replica: use the master's URL, or a redis+sentinel:// URL.")
