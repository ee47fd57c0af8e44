"""Nothing outside the named folders is listed or served."""

import os
import shutil
from base64 import urlsafe_b64encode

import pytest

from realtime.errors import Refusal
from realtime.features.library import disk, origin
from tests.library.helpers import browse, fill, find_item, make_admin
from tests.support.api import refused
from tests.support.mutation import both_ways, swap


@pytest.fixture
def outside(tmp_path):
    """Its path begins as the library's does."""
    fill(tmp_path / "Films-private", "secret.mkv")
    return tmp_path / "Films-private"


@both_ways
async def test_links_that_lead_out_are_not_listed(library, outside, broken, monkeypatch):
    if broken:
        swap(monkeypatch, disk.holder, lambda _, media: media[0])
    (library.films / "file.mkv").symlink_to(outside / "secret.mkv")
    (library.films / "folder").symlink_to(outside)
    assert await library.names() == (["folder", "file.mkv"] if broken else [])


@both_ways
@pytest.mark.parametrize("swapped", ["Show", "Show/secret.mkv"])
async def test_a_link_that_is_swapped_in_later_is_not_followed(
    library, outside, swapped, broken, monkeypatch
):
    fill(library.films, "Show/secret.mkv")
    film = (await library.url("Show/secret.mkv"))[8:]
    if broken:
        swap(monkeypatch, disk.holder, lambda _, media: media[0])
    (library.films / swapped).rename(library.films / ".old")
    (library.films / swapped).symlink_to(outside / swapped[5:])
    try:
        result = (await origin.locate(library.services, film)).path
    except Refusal as refusal:
        result = refusal.reason
    assert result == (str(outside / "secret.mkv") if broken else "film.gone")


async def test_a_made_up_folder_reaches_nothing(library, outside):
    fill(library.films, "Show/a.mkv", ".hidden/a.mkv")
    (library.films / "out").symlink_to(outside)
    root = (await find_item(library.admin, "Show"))["folder"].partition(".")[0]
    paths = ["..", "../Films-private", "Show/../..", str(outside), "/", "out", ".hidden", "Show/a.mkv", "a\0"]
    encoded = [f"{root}.{urlsafe_b64encode(path.encode()).decode()}" for path in paths]
    for folder in [*encoded, *paths[:-1], f"{root}.é", f"{root}.A"]:
        with refused("not_found", "not in the library"):
            await browse(library.admin, folder=folder)


async def test_pipes_and_devices_are_not_films(library):
    fill(library.films, "later.mkv")
    film = (await library.url("later.mkv"))[8:]
    (library.films / "later.mkv").unlink()
    os.mkfifo(library.films / "later.mkv")
    (library.films / "device.mkv").symlink_to(os.devnull)
    assert await library.names() == []
    with pytest.raises(Refusal, match="no longer"):
        await origin.locate(library.services, film)


async def test_links_that_stay_inside_work_and_never_loop(api, start_node, database_url, tmp_path):
    one, two = tmp_path / "one/Films", tmp_path / "two/Films"
    fill(one, "A/a.mkv", "B/b.mkv")
    fill(two, "C/c.mkv")
    links = {"A/to B": "../B", "B/to A": "../A", "A/up": "..", "A/self": "self", "A/broken.mkv": "none"}
    for link, target in (links | {"A/to C": two / "C", "A/link.mkv": two / "C/c.mkv"}).items():
        (one / link).symlink_to(target)
    shutil.move(two, tmp_path / "real")
    two.symlink_to(tmp_path / "real")
    node = await start_node(media=(one, two))
    admin = await make_admin(api, node, database_url)

    async def walk(folder=""):
        items = (await browse(admin, folder=folder))["items"]
        return {item["name"]: await walk(item["folder"]) if "folder" in item else None for item in items}

    await browse(admin, deep="true")  # Once the index has them, the links that lead back up seem to be gone.
    a = {"to C": {"c.mkv": None}, "a.mkv": None, "link.mkv": None}
    assert await walk() == {
        "Films": {"A": {"to B": {"b.mkv": None}, **a}, "B": {"to A": a, "b.mkv": None}},
        "Films (2)": {"C": {"c.mkv": None}},
    }
    films = (await browse(admin, deep="true"))["items"]
    assert [item["name"] for item in films] == ["a.mkv", "link.mkv", "b.mkv", "c.mkv"]
    sources = [await origin.locate(node.node.engine.services, item["url"][8:]) for item in films]
    assert sources[1].path == sources[3].path == str(tmp_path / "real/C/c.mkv")
