import asyncio
import gzip
import io
import stat
import subprocess
import sys

import pytest

from consistency import around_restore, connect, describe_database, dump_snapshot, migrate
from realtime.app import MIGRATIONS
from realtime.cli.backup_file import BadBackup
from realtime.cli.transfer import verified_copy
from realtime.runtime.embedded.postgres import Cluster
from realtime.runtime.embedded.programs import find_pg_dump
from realtime.runtime.embedded.servers import own_servers
from tests.cli.helpers import environment
from tests.operations.helpers import matinee, matinee_process, succeeded
from tests.operations.schema_fixture import SCHEMAS
from tests.support.api import refused
from tests.support.nodes import new_database, sql
from tests.support.waiting import until

EPOCH = "SELECT id, stream FROM consistency_epoch_here"
WAITING = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"


@pytest.fixture
def run(database_url):
    return lambda *arguments, url=database_url: matinee(*arguments, "--database-url", url)


@pytest.fixture
async def saved(run, node_for_a_while, api, tmp_path):
    """A backup made while a node ran, and the room in it."""
    async with node_for_a_while() as node:
        host, room = await api.host(node)
        said = f"Saved a backup to {tmp_path}/saved. To keep uploaded films, copy the upload folder too.\n"
        assert await run("backup", tmp_path / "saved") == (0, said)
        await host.command(room, "settings.update", settings={"name": "Renamed since"})
    return tmp_path / "saved", host, room


async def test_after_a_restore_no_cache_or_cursor_of_the_lost_future_is_believed(
    run, node_for_a_while, api, database_url, tmp_path
):
    file = tmp_path / "saved"
    async with node_for_a_while() as node:
        host, room = await api.host(node)
        await host.command(room, "chat.send", text="Kept 🍿")
        succeeded(await run("backup", file))
        late = await api.member(node, room)
        await host.command(room, "settings.update", settings={"name": "Lost"})
        await host.command(room, "chat.send", text="Lost")
        lost = await late.read(room, "settings")
        cursor = (await late.connect(room, "chat")).of("event")[-1]

        status, output = await run("restore", file, "--replace")
        assert (status, "stop them all first" in output) == (1, True), output
        assert await late.read(room, "settings") == lost

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    [old] = await sql(database_url, EPOCH)
    succeeded(await run("restore", file, "--replace"))
    [new] = await sql(database_url, EPOCH)
    assert not {*old} & {*new}
    async with node_for_a_while() as node:
        host = host.on(node)
        assert (await host.data(room, "settings"))["name"] == "Film night"
        with refused("unauthenticated"):
            await late.on(node).read(room, "settings")
        for number in range(8):  # Until the old cursor is inside the new log.
            await host.command(room, "chat.send", text=str(number))
        socket = await host.connect(room)
        await socket.observe("chat", after=cursor["seq"], stream=cursor["stream"])
        assert socket.of("reset")
        assert socket.texts == ["Kept 🍿", *"01234567"]


async def test_a_restore_that_fails_changes_nothing(run, saved, database_url, postgres, tmp_path):
    file, _, _ = saved
    whole = file.read_bytes()
    await sql(database_url, "INSERT INTO _pogo_migration VALUES ('x', '9999_future', now(), 'public')")
    await run("backup", tmp_path / "newer")
    (tmp_path / "cut").write_bytes(whole[:-200])
    (tmp_path / "text").write_text("Not a backup")
    before = await sql(database_url, EPOCH)

    for arguments, cause in [
        ([file], "already holds data. Back it up, then add --replace."),
        ([tmp_path / "cut", "--replace"], "as a whole backup"),
        ([tmp_path / "text", "--replace"], "as a whole backup"),
        ([tmp_path / "newer", "--replace"], "made by a newer release"),  # Found only after loading it.
    ]:
        status, output = await run("restore", *arguments)
        assert (status, cause in output, "Nothing was changed" in output) == (1, True, True), output
    assert await sql(database_url, EPOCH) == before
    assert await sql(database_url, "SELECT FROM rooms WHERE name = 'Renamed since'")

    status, output = await run("backup", file)
    assert (status, "already exists" in output, file.read_bytes()) == (1, True, whole)

    foreign = postgres.url(await new_database(postgres))
    await sql(foreign, "CREATE TABLE users AS SELECT 'theirs' AS name")
    status, output = await run("restore", file, "--replace", url=foreign)
    assert (status, "another program's tables" in output) == (1, True), output
    status, output = await run("backup", tmp_path / "theirs", url=foreign)
    assert (status, "no Matinee data" in output) == (1, True), output
    assert [tuple(row) for row in await sql(foreign, "TABLE users")] == [("theirs",)]
    assert {path.name for path in tmp_path.iterdir()} == {"saved", "newer", "cut", "text"}


async def test_an_owner_who_is_no_superuser_can_go_back_to_before_an_upgrade(
    run, saved, postgres, node_for_a_while
):
    file, host, room = saved
    name = await new_database(postgres)
    await sql(postgres.url(), f"CREATE ROLE {name} LOGIN")
    await sql(postgres.url(), f"ALTER DATABASE {name} OWNER TO {name}")
    await sql(postgres.url(name), "CREATE EXTENSION pg_trgm")
    url = postgres.url(name).replace("matinee@", f"{name}:p%40ss@")
    succeeded(await run("restore", file, url=url))

    await sql(url, "CREATE TABLE from_the_upgrade (room text REFERENCES rooms)")
    # A node that was killed a moment ago.
    await sql(url, "INSERT INTO consistency_nodes VALUES ('dead', NULL, now() - interval '4 s')")
    succeeded(await run("restore", file, "--replace", url=url))
    assert await sql(url, "SELECT WHERE to_regclass('from_the_upgrade') IS NULL AND similarity('a', 'a') = 1")
    async with node_for_a_while(url) as node:
        assert (await host.on(node).data(room, "settings"))["name"] == "Film night"


async def test_an_embedded_set_up_moves_to_a_new_folder_through_a_pipe(node_for_a_while, api, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    assert "no Matinee data" in (await matinee("backup", "-", "--data-dir", old))[1]
    old.mkdir()
    Cluster(old / "postgres").create_if_missing(durable=False)
    with own_servers(old) as servers:
        async with node_for_a_while(servers.database_url) as node:
            host, room = await api.host(node)
        backup = matinee_process("backup", "-", "--data-dir", old).stdout
        _, refusal = await matinee("restore", "-", "--replace", "--data-dir", old)
        assert "Another Matinee is using the data folder" in refusal
    restored = matinee_process("restore", "-", "--data-dir", new, input=backup)
    assert restored.returncode == 0, restored.stderr
    with own_servers(new) as servers:
        async with node_for_a_while(servers.database_url) as node:
            assert (await host.on(node).data(room, "settings"))["name"] == "Film night"


async def test_a_backup_that_would_lack_a_table_is_not_made(run, database_url, tmp_path):
    await sql(database_url, "CREATE SCHEMA apart")
    await sql(database_url, "ALTER TABLE consistency_receipts SET SCHEMA apart")
    for file in (tmp_path / "saved", "-"):
        status, output = await run("backup", file, url=f"{database_url}?search_path=public,apart")
        assert status == 1
        assert output.startswith("Error: No backup was made: it lacks the table apart.consistency_receipts")
    assert not list(tmp_path.iterdir())


async def test_a_backup_that_has_lost_a_row_is_not_restored(run, saved):
    file, _, _ = saved
    lines = gzip.decompress(file.read_bytes()).splitlines(keepends=True)
    [start] = [number for number, line in enumerate(lines) if line.startswith(b"COPY public.rooms ")]
    del lines[start + 1]
    file.write_bytes(gzip.compress(b"".join(lines)))
    status, output = await run("restore", file, "--replace")
    assert (status, "0 of the 1 rows of public.rooms" in output) == (1, True), output


async def test_a_backup_from_newer_tools_loads_with_no_tools_at_all(run, saved, database_url, monkeypatch):
    file, _, _ = saved
    script = gzip.decompress(file.read_bytes())
    newer = b"\nSET transaction_timeout = 0;\nSET from_the_future = 'on';\nSET lock_timeout"
    assert b"\nSET lock_timeout" in script
    file.write_bytes(gzip.compress(script.replace(b"\nSET lock_timeout", newer)))
    monkeypatch.delattr(subprocess, "Popen")
    succeeded(await run("restore", file, "--replace"))
    assert await sql(database_url, "SELECT FROM rooms WHERE name = 'Film night'")


async def test_a_restore_leaves_statistics_for_the_planner(run, database_url):
    succeeded(await run("restore", SCHEMAS / "0.1.0.backup"))
    analysed = {name for (name,) in await sql(database_url, "SELECT tablename FROM pg_stats")}
    assert {"rooms", "users", "consistency_log"} <= analysed


def test_a_backup_redirected_to_a_file_is_private(database_url, tmp_path):
    with (tmp_path / "saved").open("wb") as file:
        (tmp_path / "saved").chmod(0o644)
        command = [sys.executable, "-m", "realtime", "backup", "-", "--database-url", database_url]
        subprocess.run(command, env=environment(), stdout=file, check=True)
    assert stat.S_IMODE((tmp_path / "saved").stat().st_mode) == 0o600


@pytest.mark.parametrize("backup", sorted(SCHEMAS.glob("0.1.0*.backup")), ids=lambda path: path.stem)
def test_an_old_archive_that_is_cut_short_or_has_damaged_rows_is_refused(backup):
    whole = backup.read_bytes()
    last_rows = whole.rindex(b"\x78\x9c") + 4  # Inside the last stream of zlib.
    flipped = whole[:last_rows] + bytes([whole[last_rows] ^ 1]) + whole[last_rows + 1 :]
    for damaged in (flipped, *(whole[:size] for size in range(last_rows, 5, -997))):
        with pytest.raises(BadBackup), verified_copy(io.BytesIO(damaged)):
            pass


async def test_around_restore_also_serves_pg_restore_and_psql(database_url):
    tools = find_pg_dump((await describe_database(database_url)).major_version)
    before, after = around_restore([MIGRATIONS], replace=False)

    def call(name, *arguments, **options):
        command = [tools.sibling(name).path, *arguments]
        return subprocess.run(command, env=tools.environment, check=True, stdout=subprocess.PIPE, **options)

    script = call("pg_restore", "--file=-", "--schema=public", "--no-owner", SCHEMAS / "0.1.0.backup").stdout
    steps = ("--single-transaction", "--set=ON_ERROR_STOP=on", "-c", before, "--file=-", "-c", after)
    call("psql", "--no-psqlrc", *steps, database_url, input=script)
    assert await sql(database_url, "TABLE rooms")


async def test_a_restore_commits_durably_whatever_the_servers_default(database_url):
    connection = await connect(f"{database_url}?synchronous_commit=off")
    try:
        await connection.execute(f"BEGIN;{around_restore([MIGRATIONS], replace=False)[0]}")
        assert await connection.fetchval("SHOW synchronous_commit") == "on"
    finally:
        connection.terminate()


async def test_nodes_start_and_commands_run_during_a_backup(database_url, start_node, api, run):
    async with dump_snapshot(database_url, [MIGRATIONS]), asyncio.timeout(30):
        host, _ = await api.host(await start_node(redis_url=None))
        status, output = await run("admin", "users")
    assert status == 0
    assert host.id in output


async def test_a_pending_migration_waits_for_a_backup(database_url, tmp_path):
    (tmp_path / "later.sql").write_text(
        "-- Later\n-- depends:\n\n-- migrate: apply\nCREATE TABLE later ();\n\n-- migrate: rollback\n"
    )
    async with dump_snapshot(database_url, [MIGRATIONS]):
        nodes = asyncio.gather(*(migrate(database_url, [MIGRATIONS, tmp_path]) for _ in range(2)))

        async def both_wait():
            return len(await sql(database_url, WAITING)) == 2

        await until(both_wait)
    await nodes
    assert await sql(database_url, "SELECT FROM later") == []


async def test_a_node_that_starts_during_a_restore_waits_for_it(database_url):
    before, _ = around_restore([MIGRATIONS], replace=True)
    connection = await connect(database_url)
    try:
        await connection.execute(f"BEGIN;{before}")
        node = asyncio.create_task(migrate(database_url, [MIGRATIONS]))
        await until(lambda: sql(database_url, WAITING))
    finally:
        connection.terminate()
    await node
