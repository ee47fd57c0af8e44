"""Matinee as the benchmarks run it: real processes, with PostgreSQL waiting for the disk."""

import asyncio
import contextlib
import json
import time
from dataclasses import dataclass, field

import asyncpg
import psutil

from realtime.access.tokens import Token, new_id
from tests.load.bench.crowd import Crowd
from tests.load.bench.wire import Wire, in_parallel
from tests.load.released_viewer import ReleasedViewer
from tests.load.viewer import Viewer
from tests.support.api import Api
from tests.support.nodes import NodeProcess
from tests.support.release import ReleasedNode
from tests.support.servers import PostgresServer, RedisServer

EVERYTHING = Viewer.RESOURCES
FILM = "https://example.org/film.mp4"
_STATEMENTS = "SELECT sum(calls)::int FROM pg_stat_statements WHERE query NOT LIKE '%pg_stat_statements%'"
_SEED = """
WITH people AS (SELECT * FROM unnest($2::text[], $3::text[]) AS people (id, login)),
     new_users AS (INSERT INTO users (id, version, name) SELECT id, 1, 'Guest ' || left(id, 6) FROM people),
     new_logins AS (INSERT INTO logins (id, user_id) SELECT login, id FROM people),
     seats AS (UPDATE room_access SET member_count = member_count + cardinality($2) WHERE room_id = $1)
INSERT INTO members (room_id, user_id, status, membership_version, permission_version)
SELECT $1, id, 'member', 1, 1 FROM people
"""


def with_children(*pids):
    return [
        each for parent in map(psutil.Process, pids) for each in (parent, *parent.children(recursive=True))
    ]


def cpu_of(processes):
    """With that of their dead children."""
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess, OSError):
            # Linux's id for a process's CPU clock, which counts nanoseconds where /proc counts ticks.
            total += time.clock_gettime(~process.pid << 3 | 2) + sum(process.cpu_times()[2:4])
    return total


def cpu_seconds(*pids):
    """Of these processes and all their children, living or not."""
    return cpu_of(with_children(*pids))


async def add_members(database, room, size):
    """The tokens of new members, who are put there in bulk to save time."""
    tokens = [Token.new(new_id()) for _ in range(size)]
    await database.execute(_SEED, room.id, [t.user for t in tokens], [t.login for t in tokens])
    return [token.text for token in tokens]


@dataclass
class Site:
    postgres: PostgresServer
    redis: RedisServer
    nodes: list
    api: Api
    database: asyncpg.Connection
    stack: contextlib.AsyncExitStack
    release: bool
    _seeding: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def node_pids(self):
        return [node.process.pid for node in self.nodes]

    @property
    def pids(self):
        return [*self.node_pids, self.postgres.pid, self.redis.pid]

    def cpu(self):
        return cpu_seconds(*self.pids)

    async def statements(self):
        """How many PostgreSQL has run, on a site that counts them."""
        return await self.database.fetchval(_STATEMENTS)

    def crowd(self, node=0):
        """Nobody yet. They all leave before the site closes."""
        crowd = Crowd(self.nodes[node].port, ReleasedViewer if self.release else Viewer)
        self.stack.callback(crowd.leave)
        return crowd

    async def showing(self, size, node=0):
        """A room in which `size` viewers watch a film. The first of them is its host."""
        host, room, tokens = await self.room_of(size - 1)
        media = (await host.command(room, "playlist.add", url=FILM))["media"]
        await host.command(room, "playback.play", media=media)
        crowd = self.crowd(node)
        await crowd.seat(room, [host.token, *tokens])
        await crowd.until(lambda viewer: viewer.is_playing)
        return host, room, crowd

    async def room_of(self, size):
        """A host, their room, and the tokens of its other members."""
        host, room = await self.api.host(self.nodes[0], max_members=20_000)
        return host, room, await self.admit(room, size)

    async def admit(self, room, size):
        async with self._seeding:
            return await add_members(self.database, room, size)

    async def enter(self, room, token, resources=("chat",), node=0):
        """A bare socket, as a program has."""
        wire = await Wire.open(self.nodes[node].port, f"/api/rooms/{room.id}/ws", token)
        refusals = []
        wire.on_text = lambda payload: payload.startswith(b'{"type":"error"') and refusals.append(payload)
        for resource in resources[:-1]:
            wire.send(json.dumps({"type": "observe", "id": resource, "resource": resource}).encode())
        for resource in resources[-1:]:
            await wire.call("observe", resource=resource)
        wire.on_text = None
        if refusals:
            wire.transport.abort()
            raise ConnectionError(refusals[0].decode())
        return wire

    async def fill(self, room, tokens, resources=("chat",), node=0):
        return await in_parallel(lambda token: self.enter(room, token, resources, node), tokens)

    async def flush_statistics(self):
        """PostgreSQL counts a connection's work when it ends. The node makes new connections by itself."""
        await self.database.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid() AND state = 'idle'"
        )
        await self.database.execute("SELECT pg_stat_force_next_flush()")


@contextlib.asynccontextmanager
async def open_site(nodes=1, *, rate_limits=False, options=(), release=False, count_statements=False):
    async with contextlib.AsyncExitStack() as stack:
        settings = {"shared_preload_libraries": "pg_stat_statements"} if count_statements else {}
        postgres, redis = stack.enter_context(PostgresServer(**settings)), stack.enter_context(RedisServer())
        kind = ReleasedNode if release else NodeProcess
        processes = [
            stack.enter_context(kind(postgres.url(), redis.url, *options, rate_limits=rate_limits))
            for _ in range(nodes)
        ]
        for node in processes:
            await asyncio.to_thread(node.wait_until_caching)
        api = Api()
        stack.push_async_callback(api.close)
        database = await asyncpg.connect(postgres.url(), server_settings={"consistency.coordinated": "on"})
        stack.callback(database.terminate)
        if count_statements:
            await database.execute("CREATE EXTENSION pg_stat_statements")
        yield Site(postgres, redis, processes, api, database, stack, release)
