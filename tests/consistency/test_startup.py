"""Migrating, the forms of URL that work, and the set-ups that are refused."""

import asyncio
import subprocess
import sys

import pytest

from consistency import ConfigurationError, migrate
from examples.coupons.shop import MIGRATIONS, offer
from tests.consistency.tools import CODE, ask
from tests.support.nodes import new_database, sql
from tests.support.servers import PostgresServer, RedisServer, free_port


async def caches(node):
    await offer(node, CODE, "old", 3)
    assert [await node.title(), await node.title()] == ["old", "old"]
    return node.metric("cache_hits_total") == 1


async def test_five_nodes_migrate_at_once(postgres, start):
    url = postgres.url(await new_database(postgres))
    with pytest.raises(ConfigurationError, match="call `migrate`"):
        await start(url=url)
    await asyncio.gather(*(migrate(url, [MIGRATIONS]) for _ in range(5)))
    assert [tuple(row) for row in await sql(url, "SELECT replid FROM consistency_epoch")] == [(None,)]
    assert await caches(await start(url=url))
    with pytest.raises(ConfigurationError, match="newer release"):
        await migrate(url)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mysql://ann:s3cret@127.0.0.1/shop", "cannot be read"),
        ("postgresql://ann:s3cret@127.0.0.1:port/shop", "cannot be read"),
        ("postgresql://ann:s3cret@127.0.0.1:{port}/shop", "Cannot connect"),
    ],
)
async def test_a_wrong_database_url_is_named_without_its_password(url, message):
    with pytest.raises(ConfigurationError, match=message) as refusal:
        await migrate(url.format(port=free_port()))
    assert "s3cret" not in str(refusal.value)


async def test_an_unsuitable_database_is_refused(postgres):
    ascii_only = await new_database(postgres, "template0 ENCODING 'SQL_ASCII' LOCALE 'C'")
    with pytest.raises(ConfigurationError, match="UTF8"):
        await migrate(postgres.url(ascii_only))
    name = await new_database(postgres)
    await sql(postgres.url(name), f"CREATE ROLE {name}")
    with pytest.raises(ConfigurationError, match="owner"):
        await migrate(f"{postgres.url(name)}?role={name}")


async def test_a_postgres_replica_is_refused():
    with PostgresServer(fsync="off") as server:
        server.stop()
        (server.directory / "data" / "standby.signal").touch()
        server.start()
        with pytest.raises(ConfigurationError, match="replica"):
            await migrate(server.url(), wait=30)


@pytest.mark.parametrize(
    "url",
    [
        "http://:s3cret@127.0.0.1",
        "127.0.0.1:1",
        "redis://:s3cret@127.0.0.1:port",
        "redis://:s3cret@127.0.0.1:1/zero",
        "redis://:s3cret@127.0.0.1:1?colour=blue",
        "redis+sentinel://:s3cret@127.0.0.1:1",
    ],
)
async def test_an_unreadable_redis_url_is_refused(start, url):
    with pytest.raises(ConfigurationError, match="cannot be read") as refusal:
        await start(url)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--cluster-enabled yes --cluster-port {port}", "Cluster is not supported"),
        ("--replicaof 127.0.0.1 {port}", "is a replica"),
        ("--sentinel", "is a Sentinel"),
        ("--requirepass s3cret", "user or password"),
    ],
)
async def test_an_unsuitable_redis_is_refused(start, start_redis, arguments, message):
    server = start_redis(*arguments.format(port=free_port()).split())
    with pytest.raises(ConfigurationError, match=message):
        await start(server.url)


async def test_a_password_url(start, start_redis):
    server = start_redis()
    await ask(server, "ACL", "SETUSER", "shop", "on", ">p@ss/w:rd", "~*", "+@all", "-@dangerous", "+info")
    with pytest.raises(ConfigurationError, match="user or password"):
        await start(server.url.replace("//", "//shop:wrong@"))
    assert await caches(await start(server.url.replace("//", "//shop:p%40ss%2Fw%3Ard@") + "/3"))


async def test_a_unix_socket_url(start, start_redis):
    server = start_redis("--unixsocket", "redis.sock")
    assert await caches(await start(f"unix://{server.directory}/redis.sock?db=2"))


@pytest.mark.parametrize("trusted", [True, False])
async def test_a_tls_url(start, stack, caplog, trusted):
    port = free_port()
    options = "--tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no --requirepass s3cret"
    server = RedisServer("--tls-port", port, *options.split())
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem"
    make += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *make.split()]
    await asyncio.to_thread(subprocess.run, command, cwd=server.directory, check=True, capture_output=True)
    (server.directory / "key.pem").chmod(0o644)
    stack.enter_context(server)
    query = f"?ssl_ca_certs={server.directory}/cert.pem" if trusted else ""
    assert await caches(await start(f"rediss://:s3cret@127.0.0.1:{port}{query}")) == trusted
    assert ("CERTIFICATE_VERIFY_FAILED" in caplog.text) != trusted


@pytest.mark.parametrize("with_redis", [True, False])
def test_the_example_runs(psql, shop_url, redis, with_redis):
    command = [sys.executable, "-m", "examples.coupons", shop_url, *[redis.url] * with_redis]
    run = subprocess.run(command, cwd=MIGRATIONS.parents[2], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines() == [
        "Caching in Redis." if with_redis else "Reading from PostgreSQL alone.",
        "Before: Page(title='Half price', remaining=5)",
        "5 of 20 customers got one.",
        "After: Page(title='Half price', remaining=0)",
    ]
