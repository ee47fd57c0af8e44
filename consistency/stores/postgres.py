"""A PostgreSQL pool whose transient failures all come out as `Unavailable`."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import asyncpg

from consistency.domains import Lock, OwnerKind
from consistency.errors import Unavailable
from consistency.stores.postgres_url import DatabaseAddress
from consistency.timing import Timing

if TYPE_CHECKING:
    PooledConnection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    PooledConnection = asyncpg.pool.PoolConnectionProxy


class Connection(Protocol):
    """The part of asyncpg's connection that loads and transaction bodies may use."""

    async def execute(self, query: str, *arguments: object) -> str: ...
    async def executemany(self, query: str, arguments: Iterable[Sequence[object]], /) -> None: ...
    async def fetch(self, query: str, *arguments: object) -> list[asyncpg.Record]: ...
    async def fetchrow(self, query: str, *arguments: object) -> asyncpg.Record | None: ...
    async def fetchval(self, query: str, *arguments: object) -> Any: ...


# After one of these the connection's state is unknown. TimeoutError is an OSError.
BROKEN = (OSError, asyncpg.PostgresConnectionError, asyncpg.InternalClientError)
_TRANSIENT = (
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.LockNotAvailableError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,
)
# Each statement gets a new snapshot, so the one after a lock sees what the lock's last holder wrote.
_ISOLATION = "READ COMMITTED"
_CACHED_STATEMENTS = 400
# Whatever the server's default, a commit waits for the disk and for any synchronous standby.
_DURABLE = """
SELECT set_config('synchronous_commit',
    CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, $1)
"""
# Only a transaction that wrote to the WAL waits at its commit. This lock does, and blocks nobody.
ENSURE_WAL = "SELECT FROM consistency_epoch WHERE pg_current_xact_id_if_assigned() IS NULL FOR KEY SHARE;"
_TRY_LOCKS = """
SELECT ARRAY(
    SELECT CASE WHEN exclusive THEN pg_try_advisory_xact_lock(key)
                ELSE pg_try_advisory_xact_lock_shared(key) END
    FROM unnest((SELECT $1::bigint[]), (SELECT $2::boolean[])) AS wanted (key, exclusive)
)
"""
_POOL_LOCK = OwnerKind("consistency")("pool").lock_key
"""Every pooled connection shares it, which tells them from other programs'."""
_END_STALLED = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity AS own
WHERE datname = current_database() AND usename = session_user AND CASE
    WHEN state = 'active' AND wait_event = 'ClientRead' AND query_start < now() - make_interval(secs => $2)
    THEN EXISTS (
        SELECT FROM pg_locks WHERE pid = own.pid AND locktype = 'advisory' AND objsubid = 1
            AND (classid::bigint << 32 | objid::bigint) = $1
    ) END
"""


def is_outage(error: BaseException) -> bool:
    """Whether the same statement might well succeed later, as opposed to being wrong."""
    # asyncpg reports a closed connection with the base class of its misuse errors.
    return isinstance(error, BROKEN + _TRANSIENT) or type(error) is asyncpg.InterfaceError


def breaks_connection(error: BaseException) -> bool:
    """A cancellation counts, since its statement may still be running."""
    return isinstance(error, BROKEN) or not isinstance(error, Exception)


def unavailable(error: BaseException) -> Unavailable:
    return Unavailable(f"PostgreSQL is not available ({type(error).__name__}: {error})")


def lock_statements(locks: Iterable[Lock]) -> str:
    return "".join(
        f"EXECUTE consistency_{'lock' if lock.exclusive else 'share'}({lock.key:d});" for lock in locks
    )


async def confirm_durable(connection: Connection) -> None:
    """Wait until any synchronous standby has every commit that is visible now."""
    await connection.execute(f"BEGIN;{ENSURE_WAL}COMMIT")


async def _keep_session(_: object) -> None:
    """No transaction leaves anything behind, so the pool's reset query would be a wasted round trip."""


class Database:
    def __init__(self, url: str, size: int, timing: Timing) -> None:
        self._timing = timing
        self.on_connect: Callable[[Connection], Awaitable[None]] | None = None
        """Sees each new connection before anyone else does."""
        address = DatabaseAddress(url)
        self._pool = asyncpg.create_pool(
            connect=lambda *_, **arguments: address.connect(**arguments),
            min_size=0,
            max_size=size,
            max_queries=2**62,
            statement_cache_size=_CACHED_STATEMENTS,
            init=self._set_up,
            reset=_keep_session,
            timeout=timing.query_timeout,
            command_timeout=timing.query_timeout,
        )
        self._begin = (
            f"BEGIN ISOLATION LEVEL {_ISOLATION};"
            # Tells the capture triggers that this write comes through the coordinator.
            "SET LOCAL consistency.coordinated = 'on';"
            # The server's default may have been raised since the connection was made.
            "SET LOCAL synchronous_commit TO DEFAULT;EXECUTE consistency_durable(true);"
        )

    async def _set_up(self, connection: Connection) -> None:
        """The timeouts keep a frozen node from holding a lock. Prepared statements are planned only once.

        A lone statement needs READ COMMITTED as much as a transaction does, whatever the server's default.
        """
        await connection.execute(
            "SET default_transaction_isolation = 'read committed';"
            "SET jit = off;"  # Compiling a statement over a large room takes far longer than running it.
            f"SET lock_timeout = {round(self._timing.lock_timeout * 1000)};"
            f"SET idle_in_transaction_session_timeout = {round(self._timing.idle_in_transaction * 1000)};"
            f"SELECT pg_advisory_lock_shared({_POOL_LOCK});"
            "PREPARE consistency_lock (bigint) AS SELECT pg_advisory_xact_lock($1);"
            "PREPARE consistency_share (bigint) AS SELECT pg_advisory_xact_lock_shared($1);"
            f"PREPARE consistency_durable (boolean) AS {_DURABLE};EXECUTE consistency_durable(false);"
        )
        if self.on_connect:
            await self.on_connect(connection)

    async def end_stalled(self) -> None:
        """End the connections of any node that fell silent between preparing a statement and running it.

        PostgreSQL counts those as active, so none of its timeouts would free their locks.
        """
        await self.fetch(_END_STALLED, _POOL_LOCK, self._timing.idle_in_transaction)

    async def open(self) -> None:
        await self._pool

    def close(self) -> None:
        self._pool.terminate()

    async def reconnect(self) -> None:
        """Replace each connection before its next use."""
        await self._pool.expire_connections()

    async def acquire(self) -> PooledConnection:
        try:
            async with asyncio.timeout(self._timing.write_patience):  # The pool's own would start a task.
                return await self._pool.acquire()
        except (*BROKEN, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise unavailable(error) from error

    async def release(self, connection: PooledConnection, *, broken: bool = False) -> None:
        """Give a connection back. A broken one is closed, which also ends its transaction.

        Never fails, since the work is already done: the pool takes back a lost connection by itself.
        """
        with suppress(*BROKEN, asyncpg.InterfaceError):
            if broken or connection.is_closed() or connection.is_in_transaction():
                connection.terminate()
            await self._pool.release(connection, timeout=self._timing.write_patience)

    async def begin(self, connection: Connection, locks: Iterable[Lock], max_wait: float = math.inf) -> None:
        """Open a transaction and take locks. Only a later statement sees what their last holder wrote.

        No lock in the transaction, a row's included, is waited for longer than `max_wait` or `lock_timeout`.
        """
        wait = max(math.ceil(min(max_wait, self._timing.lock_timeout) * 1000), 1)  # Zero would mean no limit.
        await connection.execute(f"{self._begin}SET LOCAL lock_timeout = {wait};{lock_statements(locks)}")

    async def try_locks(self, connection: Connection, locks: Sequence[Lock]) -> list[bool]:
        """Take the locks that are free, and say which."""
        taken: list[bool] = await connection.fetchval(_TRY_LOCKS, *zip(*locks, strict=True))
        return taken

    async def roll_back_and_confirm(self, connection: Connection) -> None:
        """End a transaction, and wait until all that it saw is as durable as a commit of ours would be.

        A commit is visible without having reached the synchronous standby if a restart or a timeout ended its
        wait. The WAL is sent in order, so a later commit that does reach the standby vouches for it.
        """
        await connection.execute(f"ROLLBACK;{self._begin}{ENSURE_WAL}COMMIT")

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[PooledConnection]:
        connection = await self.acquire()
        broken = False
        try:
            yield connection
        except BaseException as error:
            broken = breaks_connection(error)
            if is_outage(error):
                raise unavailable(error) from error
            raise
        finally:
            await self.release(connection, broken=broken)

    async def fetch(self, query: str, *arguments: object) -> list[asyncpg.Record]:
        async with self.connection() as connection:
            return await connection.fetch(query, *arguments)

    async def fetchval(self, query: str, *arguments: object) -> Any:
        async with self.connection() as connection:
            return await connection.fetchval(query, *arguments)
