import os
import shutil
import subprocess
import sys

import psutil
import redis

from tests.embedded.helpers import eventually, have_ended, query
from tests.support.servers import PostgresServer, RedisServer

ABANDONED = """
import sys
from tests.support.servers import PostgresServer, RedisServer
postgres, redis = PostgresServer().start(), RedisServer().start()
redis.freeze()
print(postgres.directory, redis.directory, sep="\\n", flush=True)
sys.stdin.read()
"""


def test_servers_end_with_a_killed_test_process_even_when_frozen():
    with subprocess.Popen(
        [sys.executable, "-c", ABANDONED], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        folders = [process.stdout.readline().strip() for _ in range(2)]
        started = psutil.Process(process.pid).children(recursive=True)
        assert len(started) > 4
        process.kill()
    eventually(lambda: have_ended(started))
    for folder in folders:
        shutil.rmtree(folder)


def test_postgres_recovers_from_a_crash():
    with PostgresServer() as server:
        query(server.url(), "CREATE TABLE kept AS SELECT 7 AS n")
        server.crash()
        server.start()
        assert query(server.url(), "SELECT n FROM kept") == 7
        assert "automatic recovery" in server.log.read_text()


def test_a_sentinel_remembers_what_it_watches():
    with (
        RedisServer() as primary,
        RedisServer("--sentinel") as sentinel,
        redis.from_url(sentinel.url) as client,
    ):
        client.sentinel_monitor("main", "127.0.0.1", primary.port, 1)
        client.connection_pool.disconnect()
        sentinel.kill()
        sentinel.start()
        assert client.sentinel_master("main")["port"] == primary.port


def test_a_skip_fails_the_run(tmp_path):
    (tmp_path / "test_marked.py").write_text("import pytest\n@pytest.mark.skip\ndef test_it(): ...\n")
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')\n")
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "tests.support.no_skips",
            "--continue-on-collection-errors",
            tmp_path,
        ],
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 1
    assert "2 errors" in run.stdout
    assert "may not be skipped" in run.stdout
