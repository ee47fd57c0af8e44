"""Two Redis servers and a Sentinel, and each node's own way to them.

The three know one another only by the ports of proxies, so a master can be cut off from the other two while
it goes on serving. A node hears of a master from Sentinel, so the answers are rewritten to name that
node's own proxies.
"""

import asyncio
from contextlib import suppress

from redis.asyncio import Redis
from redis.exceptions import RedisError

from tests.support.proxy import Proxy
from tests.support.servers import RedisServer, free_port
from tests.support.waiting import until

SERVICE = "matinee"
_SENTINEL_PACE = ("ping-period", 200, "info-period", 300, "tilt-period", 1000)


class Member:
    def __init__(self):
        self.peers = Proxy(0)
        self.server = RedisServer(
            *("--replica-announce-port", self.peers.port, "--repl-diskless-sync-delay", 0, "--hz", 20)
        )
        self.peers.target_port = self.server.port
        self.client = Redis(host="127.0.0.1", port=self.server.port, decode_responses=True, socket_timeout=10)


class RedisGroup:
    def __init__(self):
        self.members = [Member(), Member()]
        self.sentinel = RedisServer("--sentinel", "--hz", 20)
        self._asked = Redis(host="127.0.0.1", port=self.sentinel.port, decode_responses=True)

    async def start(self, stack):
        for member in self.members:
            stack.enter_context(member.server)
            await stack.enter_async_context(member.peers)
            await stack.enter_async_context(member.client)
        stack.enter_context(self.sentinel)
        await stack.enter_async_context(self._asked)
        await self._asked.execute_command("SENTINEL", "DEBUG", *_SENTINEL_PACE)
        await self._asked.sentinel_monitor(SERVICE, "127.0.0.1", self.members[0].peers.port, 1)
        await self._asked.sentinel_set(SERVICE, "down-after-milliseconds", 1500)
        await self._asked.sentinel_set(SERVICE, "failover-timeout", 2000)

    async def master(self):
        """The one that Sentinel names."""
        port = (await self._asked.sentinel_master(SERVICE))["port"]
        return next(member for member in self.members if member.peers.port == port)

    async def mend(self):
        """Wait for one master with a replica that could take over."""
        await until(self._is_whole, timeout=60, what="Redis to have a master and a replica")

    async def _is_whole(self):
        await asyncio.sleep(0.05)
        state = await self._asked.sentinel_master(SERVICE)
        if "failover_in_progress" in state["flags"]:
            return False
        master = await self.master()
        [replica] = [member for member in self.members if member is not master]
        with suppress(RedisError):
            # Sentinel would put both right as well, but only after several idle seconds.
            await master.client.replicaof("NO", "ONE")
            await replica.client.replicaof("127.0.0.1", master.peers.port)
            known = await self._asked.sentinel_slaves(SERVICE)
            linked = (await replica.client.info("replication")).get("master_link_status") == "up"
            ready = any(r["flags"] == "slave" and r["master-link-status"] == "ok" for r in known)
            return linked and ready and state["flags"] == "master"
        return False


class RedisRoute:
    """One node's proxies."""

    def __init__(self, group):
        self.servers = [Proxy(member.server.port) for member in group.members]
        self.sentinel = Proxy(free_port())
        self.url = f"redis+sentinel://127.0.0.1:{self.sentinel.port}/{SERVICE}"
        self._sentinel_port = group.sentinel.port
        # All these ports have five digits, so the lengths in a reply stay right.
        self._own_ports = {
            b"%d\r\n" % member.peers.port: b"%d\r\n" % proxy.port
            for member, proxy in zip(group.members, self.servers, strict=True)
        }

    async def start(self, stack):
        rewriter = await asyncio.start_server(self._rewrite, "127.0.0.1", self.sentinel.target_port)
        stack.callback(rewriter.close)
        for proxy in (*self.servers, self.sentinel):
            await stack.enter_async_context(proxy)

    async def _rewrite(self, from_node, to_node):
        async def copy(reader, writer):
            with suppress(OSError, RuntimeError):
                while line := await reader.readline():
                    writer.write(self._own_ports.get(line, line))
            writer.close()

        with suppress(OSError, asyncio.CancelledError):
            from_sentinel, to_sentinel = await asyncio.open_connection("127.0.0.1", self._sentinel_port)
            await asyncio.gather(copy(from_node, to_sentinel), copy(from_sentinel, to_node))
        to_node.close()
