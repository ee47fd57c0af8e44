"""What the code of release 0.1.0 stores opens whole."""

import asyncio
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import psutil

from realtime.runtime.embedded.servers import DataFolder
from tests.cli.helpers import SERVE, environment
from tests.operations.helpers import matinee, succeeded
from tests.operations.sample_data import Recorder, check_whole, fill
from tests.operations.schema_fixture import SITE
from tests.support.nodes import new_database
from tests.support.release import release_folder

SHOP = """
import asyncio, sys
from consistency import Coordinator, migrate
from examples.coupons.shop import HELD, MIGRATIONS, MODEL, PAGE, offer, redeem

async def main(database_url, redis_url):
    await migrate(database_url, [MIGRATIONS])
    async with Coordinator(MODEL, database_url, redis_url).running() as node:
        if (await node.read(PAGE("spring"))).value is None:
            await offer(node, "spring", "Half price", remaining=3)
        print((await node.read(HELD("spring", "ann"))).value, await redeem(node, "spring", "ann", "once"))
        print((await node.read(PAGE("spring"))).value)

asyncio.run(main(*sys.argv[1:]))
"""


async def python(folder, *arguments):
    """The lines that it prints. It imports what the folder has, and the rest from today's code."""
    command = [sys.executable, *map(str, arguments)]
    run = await asyncio.to_thread(
        subprocess.run, command, cwd=folder, env=environment(), capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    return run.stdout.splitlines()


@contextmanager
def serving_folder(folder, **options):
    command = [*SERVE, "--data-dir", folder, "--port", "0", "--no-rate-limits", "--public-url", SITE]
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            [port] = re.findall(r"listening on http://.*:(\d+)", process.stdout.readline())
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}", process=process)
        finally:
            process.terminate()
            process.communicate()


def cut_the_power(process, folder):
    """Killed alone, a node has PostgreSQL stop cleanly. This leaves it to recover from its log instead."""
    postgres = psutil.Process(int((folder / "postgres/postmaster.pid").read_text().split()[0]))
    process.send_signal(signal.SIGSTOP)
    postgres.send_signal(signal.SIGQUIT)
    process.kill()
    process.wait()
    with DataFolder(folder).owned():  # Waits for the servers to end.
        pass


def released_commands():
    table = (release_folder() / "docs/api.md").read_text().partition("## Commands")[2].partition("\n## ")[0]
    return set(re.findall(r"(?m)^\| `(\w+\.\w+)`", table))


async def test_a_data_folder_stopped_or_killed_and_a_backup_open_whole(api, tmp_path, postgres, start_node):
    """One test, so that the release is filled only once."""
    stopped, killed, backup = tmp_path / "stopped", tmp_path / "killed", tmp_path / "backup"

    async def released(*arguments):
        await python(release_folder(), "-m", "realtime", *arguments, "--data-dir", stopped)

    with serving_folder(stopped, cwd=release_folder()) as node:
        assert "/api/setup" not in (await api.anonymous(node).request("GET", "/api/openapi.json"))["paths"]
        record = Recorder()
        host, _ = await fill(api, node, record, partial(released, "admin"))
        seen = await record.finish(host)
        await released("backup", backup)
        cut_the_power(node.process, stopped)
    repeated = {body.get("type") for _, _, body, *_ in seen["repeats"] if body}
    assert released_commands() - repeated == {"chat.react"}  # The changelog has its upgrade step.
    await asyncio.to_thread(subprocess.run, ["cp", "-a", stopped, killed], check=True)
    with serving_folder(stopped, cwd=release_folder()) as node:
        pass
    assert node.process.returncode == 0

    for folder in (stopped, killed):
        (folder / "postgres.log").unlink()
        with serving_folder(folder) as node:
            await check_whole(api, node, seen)
            await api.sockets.pop().close()
        assert ("automatic recovery" in (folder / "postgres.log").read_text()) == (folder == killed)

    url = postgres.url(await new_database(postgres))
    succeeded(await matinee("restore", backup, "--database-url", url))
    await check_whole(api, await start_node(database_url=url, public_url=SITE), seen)


async def test_the_released_coupon_shop_runs_unchanged_on_its_old_database(postgres, redis, tmp_path):
    urls = postgres.url(await new_database(postgres)), redis.url
    shutil.copytree(release_folder() / "examples", tmp_path / "examples")
    page = "Page(title='Half price', remaining=2)"
    assert await python(release_folder(), "-c", SHOP, *urls) == ["False b'yours'", page]
    # Without its receipt, the repeat would be told "already yours".
    assert await python(tmp_path, "-c", SHOP, *urls) == ["True b'yours'", page]
    assert await python(tmp_path, "-m", "examples.coupons", *urls) == [
        "Caching in Redis.",
        "Before: Page(title='Half price', remaining=5)",
        "5 of 20 customers got one.",
        "After: Page(title='Half price', remaining=0)",
    ]
