"""Polls the epoch row, holds this node's lease, and carries out the steps in `rules.py`."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace

import asyncpg
from redis.exceptions import RedisError

from consistency.domains import Fence
from consistency.epochs.rules import Epoch, NodeState, Step, drained_at, next_step, observe
from consistency.errors import Unavailable
from consistency.metrics import Metrics
from consistency.stores.postgres import Connection, Database, confirm_durable
from consistency.stores.redis import RedisLink, RedisUnavailable
from consistency.timing import ClusterClock, Timing, steady

log = logging.getLogger(__name__)

_POLL = """
WITH report AS (
    INSERT INTO consistency_nodes (id, replid, seen_at) VALUES ($1, $2, now())
    ON CONFLICT (id) DO UPDATE SET replid = excluded.replid, seen_at = excluded.seen_at
)
SELECT *, extract(epoch FROM clock_timestamp())::float8 AS now, ARRAY(
    SELECT DISTINCT replid FROM consistency_nodes
    WHERE id <> $1 AND seen_at > now() - make_interval(secs => $3)
) AS others
FROM consistency_epoch_here
"""
_SWAP = """
UPDATE consistency_epoch SET epoch_id = $4, replid = $5, draining = $6
WHERE epoch_id = $1 AND replid IS NOT DISTINCT FROM $2 AND draining = $3
RETURNING true
"""
# Stores what the view already shows to everyone. See `migrations/consistency_0002_home.sql`.
_RECORD_NEW_SERVER = """
UPDATE consistency_epoch AS stored
SET epoch_id = seen.id, replid = seen.replid, draining = seen.draining, stream = seen.stream, home = here
FROM consistency_epoch_here AS seen WHERE stored.home <> here
"""
# When one of its processes crashes, a server recovers under the same start time, but resets its statistics.
_HERE = "SELECT here, stream, stats_reset FROM consistency_epoch_here, pg_stat_bgwriter"
# A `home` that matches no server makes every node treat the database as a copy.
_END_EPOCH = "UPDATE consistency_epoch SET home = $2 WHERE epoch_id = coalesce($1, epoch_id)"
# A Redis that passes the probe but fails reservations through this many polls is unusable all the same.
_MAX_FAILED_POLLS = 3


def _new_id() -> str:
    return secrets.token_hex(8)


async def swap(database: Database, old: Epoch, new: Epoch) -> bool:
    arguments = (old.id, old.replid, old.draining, new.id, new.replid, new.draining)
    return bool(await database.fetchval(_SWAP, *arguments))


class EpochKeeper:
    def __init__(
        self,
        database: Database,
        link: RedisLink,
        timing: Timing,
        metrics: Metrics,
        *,
        on_move: Callable[[], Awaitable[None]],
        on_stream: Callable[[str], None],
    ) -> None:
        """`on_move` is called when the node reaches another server, and `on_stream` with each new stream."""
        self._on_move = on_move
        self._on_stream = on_stream
        self._database = database
        self._link = link
        self._timing = timing
        self._metrics = metrics
        self.node_id = _new_id()
        self.clock = ClusterClock()
        self.stream = ""
        self._server = ""
        self._confirmed_run: tuple[str, object] | None = None
        self._state = NodeState(Epoch("", None, draining=False), steady())
        self._polled_at = float("-inf")
        self._other_node_seen_at = steady()
        self._usable: str | None = None
        self._problem = "no Redis is configured"
        self._last_logged = ""
        self._reserve_failure: RedisUnavailable | None = None
        self._failed_polls = 0
        self._poll_now = asyncio.Event()
        self._polled = asyncio.Event()

    def lease(self) -> Epoch | None:
        """The epoch whose fences may be believed at this instant."""
        epoch = self._state.epoch
        return epoch if epoch.caching and steady() < self._polled_at + self._timing.lease else None

    def is_current(self, epoch_id: str) -> bool:
        """Whether this node has seen no sign of that epoch's end."""
        return self._state.epoch.id == epoch_id

    async def check_connection(self, connection: Connection) -> None:
        """For each new connection, so that a change of server is noticed before anything is read from it."""
        with contextlib.suppress(asyncpg.UndefinedTableError):  # Start-up says that it is not migrated.
            [(server, stream, recovered_at)] = await connection.fetch(_HERE)
            if server != self._server:
                await self._move(server, stream)
            # A restart shows the commits that were waiting for the standby, which a failover would take back.
            if (server, recovered_at) != self._confirmed_run:
                await self._wait_for_standby(connection)
                self._confirmed_run = (server, recovered_at)

    async def end(self, epoch: Epoch | None = None) -> None:
        """Drain, then begin a new epoch and stream. Given an epoch, only if that is still the cluster's."""
        await self._database.fetch(_END_EPOCH, epoch.id if epoch else None, _new_id())
        await self._read_row()

    async def end_as_rewound(self, epoch: Epoch | None, ahead: Fence) -> None:
        """A fence is committed only at a version that its row had, and versions never go back."""
        log.error("The fence %s is ahead of its row: the database was copied or rewound.", ahead.name)
        await self.end(epoch)

    @property
    def database_is_up(self) -> bool:
        """Whether PostgreSQL answered a recent poll."""
        return steady() < self._polled_at + self._timing.node_expiry

    @property
    def alone(self) -> bool:
        """Whether a poll has found no other node since the last sign of one. Never a matter of safety."""
        return self._other_node_seen_at < self._polled_at

    def note_other_node(self) -> None:
        self._other_node_seen_at = steady()

    @property
    def writable(self) -> bool:
        epoch = self._state.epoch
        return not epoch.draining and epoch.replid in (None, self._usable)

    def note_reservation(self, failure: RedisUnavailable | None) -> None:
        self._reserve_failure = failure
        if failure is None:
            self._failed_polls = 0
        else:
            self._poll_now.set()

    async def wait_until_writable(self, deadline: float) -> bool:
        """Poll now, and wait for a poll that finds writes possible. False if the deadline comes first."""
        self._poll_now.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(deadline - steady()):
                await self._polled.wait()
                while not self.writable:
                    await self._polled.wait()
                return True
        return False

    async def pause(self) -> None:
        """Wait until the next poll is due."""
        delay = self._timing.poll
        if self._state.epoch.draining:
            delay = min(delay / 4, drained_at(self._state, self._timing) - steady())
        # However many writers ask for a poll, polls stay this far apart.
        least = self._timing.poll / 20
        await asyncio.sleep(least)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(delay - least):
                await self._poll_now.wait()

    async def poll(self) -> None:
        self._poll_now.clear()
        self._usable = await self._probe()
        await self._read_row()
        if step := next_step(self._state, self._usable, steady(), self._timing):
            await swap(self._database, self._state.epoch, self._after(step))
            await self._read_row()
        self._polled.set()
        self._polled = asyncio.Event()

    async def leave(self) -> None:
        await self._database.fetch("DELETE FROM consistency_nodes WHERE id = $1", self.node_id)

    def _after(self, step: Step) -> Epoch:
        if step is Step.DRAIN:
            return replace(self._state.epoch, draining=True)
        return Epoch(_new_id(), self._usable if step is Step.ENTER else None, draining=False)

    async def _probe(self) -> str | None:
        if not self._link.address.is_configured:
            return None
        failure, self._reserve_failure = self._reserve_failure, None
        self._failed_polls = self._failed_polls + 1 if failure else 0
        # A probe of a Redis that has just timed out would only delay the queued writes.
        if failure and (self._failed_polls >= _MAX_FAILED_POLLS or failure.timed_out):
            self._problem = str(failure)
            return None
        try:
            return await self._link.probe()
        except (RedisUnavailable, RedisError, OSError) as error:
            self._problem = f"{error}; check the Redis URL, and that its user may run INFO and scripts"
            return None

    async def _wait_for_standby(self, connection: Connection) -> None:
        try:
            # Short of the pool's own limit, whose error would name no cause.
            async with asyncio.timeout(self._timing.write_patience * 0.8):
                await confirm_durable(connection)
        except TimeoutError:
            raise Unavailable(
                "PostgreSQL did not confirm a commit in time: check its synchronous standby, if it has one"
            ) from None

    async def _move(self, server: str, stream: str) -> None:
        """Believe no epoch until a poll has read this server's row."""
        had_server, self._server = bool(self._server), server
        self._note_stream(stream)
        if had_server:
            log.warning("PostgreSQL was restarted or replaced, so a new epoch and stream begin.")
            self._state = replace(self._state, epoch=Epoch("", None, draining=True), since=steady())
            self._poll_now.set()
            await self._on_move()

    def _note_stream(self, stream: str) -> None:
        if stream != self.stream:
            self.stream = stream
            self._on_stream(stream)

    async def _read_row(self) -> None:
        while True:
            server = self._server
            async with self._database.connection() as connection:
                # The lease counts from before the query: the row may change while the reply is on its way.
                sent = steady()
                [row] = await connection.fetch(_POLL, self.node_id, self._usable, self._timing.node_expiry)
                received = steady()
                if row["moved"]:
                    await connection.execute(_RECORD_NEW_SERVER)
            if self._server == server:  # Otherwise the reply may be from the server that was left meanwhile.
                break
        if row["here"] != server:
            await self._move(row["here"], row["stream"])
        epoch = Epoch(row["id"], row["replid"], row["draining"])
        self._state = observe(self._state, epoch, [self._usable, *row["others"]], received)
        self._polled_at = sent
        if row["others"]:
            self.note_other_node()
        self._note_stream(row["stream"])
        self.clock.sample(sent, received, row["now"])
        self._report(epoch)

    def _report(self, epoch: Epoch) -> None:
        state = "caching" if epoch.caching else "draining" if epoch.draining else "bypass"
        for name in ("caching", "draining", "bypass"):
            self._metrics.epoch_state.labels(name).set(name == state)
        if self._usable is None:
            level = logging.WARNING if self._link.address.is_configured else logging.INFO
            news = f"Not caching: {self._problem}."
        elif epoch.caching:
            level, news = logging.INFO, "Caching in Redis."
        elif self._state.agreed is None:
            level = logging.WARNING
            news = (
                "Not caching: other nodes use a different Redis, or none; give all nodes the same Redis URL."
            )
        else:
            return
        if news != self._last_logged:
            self._last_logged = news
            log.log(level, "%s", news)
