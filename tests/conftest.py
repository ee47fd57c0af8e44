"""Real PostgreSQL, Redis and server nodes. The stores last for the whole run."""

import gc
import os
from contextlib import ExitStack, closing
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from consistency import migrate
from realtime.app import FEATURES, MIGRATIONS, running
from realtime.cli.serve import serve
from realtime.config import Config
from tests.browser.shared_chromium import shared_chromium
from tests.browser.shared_playwright import SharedPlaywright
from tests.support.api import Api
from tests.support.library import silence_bus
from tests.support.memory import ENGINES
from tests.support.nodes import (
    QUICK,
    Cluster,
    LocalNode,
    NodeProcess,
    new_database,
    run_apart,
    sql,
    temporary_database,
)
from tests.support.servers import PostgresServer, RedisServer, free_port, memory_folder
from tests.support.waiting import patient_stack, until

# How long an example takes says more about the machine than about the code.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")

gc.set_threshold(20_000, 10, 10)  # As in a node's own process.


def forget_server_settings():
    """Every node would inherit them. With a host's MATINEE_DOMAIN, each would ask a real authority."""
    for option in serve.params:
        os.environ.pop(option.envvar or "", None)


def pytest_configure(config):
    forget_server_settings()
    config.addinivalue_line("markers", "full_chromium: needs what the headless shell lacks, as a microphone")


def pytest_collection_modifyitems(items):
    """Those with a longer time limit go first, so that no worker ends the run alone with one."""
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)


def pytest_collection_finish():
    """Modules and test items last for the whole run, so the garbage collector need not visit them again."""
    gc.freeze()


@pytest.fixture(scope="session")
def start_chromium(tmp_path_factory):
    """Takes a Debian package's name, and returns the address of this run's one browser of that kind."""
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(shared_chromium(kind, tmp_path_factory.mktemp(kind))))


@pytest.fixture(scope="session")
def shared_playwright():
    with closing(SharedPlaywright()) as shared:
        yield shared


@pytest.fixture
def _function_scoped_runner(request):
    """Overrides pytest-asyncio's fixture, to put a test that uses a browser on Playwright's event loop."""
    if "browser" not in request.fixturenames:
        yield request.getfixturevalue("_function_scoped_runner")
        return
    shared, failures = request.getfixturevalue("shared_playwright"), request.session.testsfailed
    with shared.for_one_test() as runner:
        yield runner
    if request.session.testsfailed > failures:  # A test's time limit may have struck inside Playwright.
        shared.close()


@pytest.fixture(scope="session")
def postgres():
    # Tests that crash PostgreSQL start their own, so this one need not wait for the disk.
    # Dropping a database scans all the buffers, so few of them are quicker.
    with PostgresServer(memory_folder(), fsync="off", shared_buffers="32MB") as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    """Shared by every test's database, as epochs allow. A test that harms Redis starts its own."""
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="session")
def template(postgres):
    name = run_apart(new_database(postgres))
    run_apart(migrate(postgres.url(name), [MIGRATIONS]))
    # Copies then start with vacuumed catalogs, and with the file of cached ones that a connection writes.
    catalogs = "pg_class, pg_attribute, pg_type, pg_proc, pg_index, pg_trigger"
    for statement in (f"VACUUM FREEZE {catalogs}", "SELECT"):
        run_apart(sql(postgres.url(name), statement))
    return name


@pytest.fixture
async def database_url(postgres, template):
    """A migrated, empty database."""
    async with temporary_database(postgres, template) as url:
        yield url


@pytest.fixture
async def start_node(database_url, redis, monkeypatch, tmp_path_factory):
    """Starts nodes in this process, on this test's database. Keywords override `Config`."""
    uploads = tmp_path_factory.mktemp("uploads")
    async with patient_stack() as stack:

        async def start(features=FEATURES, **settings):
            defaults = {"database_url": database_url, "redis_url": redis.url, "port": 0, "timing": QUICK}
            defaults |= {"data_dir": tmp_path_factory.mktemp("node"), "upload_dir": uploads}
            config = Config(**defaults | {"rate_limits": False} | settings)
            node = LocalNode(await stack.enter_async_context(running(config, features)))
            monkeypatch.setitem(ENGINES, node.url, node.node.engine)
            if config.redis_url:
                await until(lambda: node.coordinator.caching)
            return node

        yield start


@pytest.fixture(scope="session")
def cluster(postgres, redis, tmp_path_factory):
    """Two server processes with default timing, shared by all tests: make your own rooms."""
    url = postgres.url(run_apart(new_database(postgres)))
    films, uploads = tmp_path_factory.mktemp("Films", numbered=False), tmp_path_factory.mktemp("uploads")
    options = ["--media", str(films), "--upload-dir", str(uploads)]
    with_syncplay = [*options, "--syncplay-port", str(free_port())]
    with NodeProcess(url, redis.url, *with_syncplay) as a, NodeProcess(url, redis.url, *options) as b:
        for node in (a, b):
            node.wait_until_ready()
            node.wait_until_caching()
        yield Cluster(a, b, url, redis.url, films, uploads)
        for node in (a, b):
            assert "Traceback" not in node.log, node.log


@pytest.fixture
async def api():
    api = Api()
    yield api
    await api.close()


@pytest.fixture(params=["websocket", "memory"])
def each_transport(request, api):
    """Runs a test once for each. Its nodes must come from `start_node`."""
    api.transport = request.param


@pytest.fixture
def silent_bus(monkeypatch):
    """No bus message leaves any node that this test starts."""
    silence_bus(monkeypatch)
