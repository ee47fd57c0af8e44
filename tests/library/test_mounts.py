"""Folders that move, are replaced or unplugged, and nodes that do not see the same one."""

import shutil
from contextlib import asynccontextmanager

import pytest
from structlog.testing import capture_logs

from realtime.app import running
from realtime.config import Config
from realtime.errors import Refusal
from realtime.features.library import origin, roots, scanning
from tests.library.conftest import Library
from tests.library.helpers import browse, fill, make_admin
from tests.operations.helpers import matinee, succeeded
from tests.support.api import refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import QUICK, LocalNode
from tests.support.waiting import until


@pytest.fixture
def serving(api, database_url, redis, tmp_path):
    """A node that stops when the block ends."""

    @asynccontextmanager
    async def serving(*media):
        config = Config(
            database_url=database_url,
            redis_url=redis.url,
            port=0,
            timing=QUICK,
            data_dir=tmp_path,
            media=media,
        )
        async with running(config) as node:
            yield Library(media[0], LocalNode(node), await make_admin(api, LocalNode(node), database_url))

    return serving


async def locate(library, url):
    return await origin.locate(library.services, url.removeprefix("library:"))


async def searched(library):
    return [item["name"] for item in (await browse(library.admin, search="mkv"))["items"]]


async def test_urls_outlast_a_restart_with_the_folders_moved_renamed_and_reordered(serving, tmp_path):
    fill(tmp_path / "a/Films", "a.mkv")
    fill(tmp_path / "b/Films", "b.mkv")
    async with serving(tmp_path / "a/Films", tmp_path / "b/Films") as library:
        urls = [await library.url("Films/a.mkv"), await library.url("Films (2)/b.mkv")]
        keys = [(await locate(library, url)).key for url in urls]
    moved = [
        (tmp_path / "b").rename(tmp_path / "c") / "Films",
        (tmp_path / "a/Films").rename(tmp_path / "media"),
    ]
    async with serving(*moved) as library:
        assert [(await locate(library, url)).key for url in urls] == keys
        assert [await library.url("media/a.mkv"), await library.url("Films/b.mkv")] == urls


async def test_nodes_that_mount_one_folder_in_two_places_agree(library, serving, tmp_path):
    fill(library.films, "a.mkv")
    url = await library.url("a.mkv")
    (tmp_path / "mount").symlink_to(library.films)
    async with serving(tmp_path / "mount") as other:
        assert (await locate(other, url)).key == (await locate(library, url)).key
        fill(library.films, "b.mkv")
        assert await locate(library, await other.url("b.mkv"))


@both_ways
@pytest.mark.parametrize("contents", [[], ["other.mkv", "x/Show/a.mkv"]], ids=["empty", "another"])
async def test_a_node_with_the_wrong_folder_serves_none_of_it_and_wipes_nothing(
    library, serving, tmp_path, contents, broken, monkeypatch
):
    async def nobody(*_):
        return False

    async def is_found():
        return url in [item["url"] for item in (await browse(library.admin, search="show mkv"))["items"]]

    fill(library.films, "Show/a.mkv")
    url = await library.url("Show/a.mkv")
    (wrong := tmp_path / "wrong/Films").mkdir(parents=True)
    fill(wrong, *contents)
    if broken:
        swap(monkeypatch, roots.is_seen_elsewhere, nobody)
    async with serving(wrong) as other:
        await other.scan()
        if broken:
            await other.names()
        else:
            for query in ({}, {"search": "a"}):
                with refused("unavailable", "not see the same folder"):
                    await browse(other.admin, **query)
            with pytest.raises(Refusal, match="not see the same folder"):
                await locate(other, url)
        assert await is_found() != broken


async def test_a_mount_that_goes_is_logged_and_found_by_the_doctor_until_it_is_back(
    library, serving, database_url, tmp_path, monkeypatch
):
    async def problems(*options):
        _, report = await matinee("doctor", "--database-url", database_url, *options)
        return [line for line in report.splitlines() if line.startswith("problem") and "films" in line]

    fill(library.films, "a.mkv")
    await library.names()
    (mount := tmp_path / "mount").symlink_to(library.films)
    async with serving(mount) as other:
        await other.names()
        mount.unlink()
        mount.mkdir()
        with capture_logs() as logged:
            monkeypatch.setattr(roots, "log", roots.structlog.get_logger())
            await scanning.check(other.services)
        assert [each["media"] for each in logged if each["log_level"] == "error"] == [str(mount)]
        reported, seen = await problems("--media", str(mount))
        assert f"{mount} is not the folder" in reported
        assert f"--media {mount} is not the folder" in seen
        mount.rmdir()
        mount.symlink_to(library.films)
        assert await other.names() == await searched(other) == ["a.mkv"]
        assert await problems("--media", str(mount)) == []


async def test_a_shared_folder_may_be_replaced_once_all_nodes_have_looked(library, serving, tmp_path):
    fill(library.films, "old.mkv")
    await library.names()
    (tmp_path / "mount").symlink_to(library.films)
    async with serving(tmp_path / "mount") as other:
        await other.names()
        (library.films / "old.mkv").rename(library.films / "new.mkv")
        for each in (library, other):
            await scanning.check(each.services)
        assert await other.names() == await library.names() == ["new.mkv"]


async def test_one_machine_may_unplug_and_replace_its_folder_even_with_workers(
    library, serving, tmp_path, background_scans
):
    fill(library.films, "Show/a.mkv")
    url = await library.url("Show/a.mkv")
    async with serving(library.films) as worker:
        await worker.names()
        library.films.rename(tmp_path / "unplugged")
        assert await library.names() == await searched(worker) == []
        fill(library.films, "Other/b.mkv")
        assert await worker.names("Other") == await searched(library) == ["b.mkv"]
        shutil.rmtree(library.films)
        (tmp_path / "unplugged").rename(library.films)
        assert (await locate(worker, url)).name == "a.mkv"
        background_scans()
        await scanning.check(library.services)

        async def scanned():
            return await searched(library) == ["a.mkv"]

        await until(scanned)


async def test_one_machine_may_restart_with_another_folder_of_the_same_name(serving, tmp_path):
    for name in ("a", "b"):
        fill(tmp_path / name / "Films", f"{name}.mkv")
        async with serving(tmp_path / name / "Films") as library:
            assert await library.names() == await searched(library) == [f"{name}.mkv"]


async def test_a_backup_keeps_urls_and_the_search(serving, films, database_url, tmp_path):
    fill(films, "Caf\udce9/a.mkv")
    async with serving(films) as library:
        url = await library.url("Caf\udce9/a.mkv")
    succeeded(await matinee("backup", str(tmp_path / "backup"), "--database-url", database_url))
    succeeded(await matinee("restore", str(tmp_path / "backup"), "--replace", "--database-url", database_url))
    async with serving(films) as library:
        assert (await locate(library, url)).name == "a.mkv"
        assert await searched(library) == ["a.mkv"]
