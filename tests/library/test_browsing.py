"""Folders, search, and noticing what changes on the disk."""

import asyncio
import os
import shutil
import threading

import pytest

from realtime.engine import disk_threads
from realtime.errors import Refusal
from realtime.features.library import disk, index, origin, search
from tests.library.helpers import browse, fill, find_item, make_admin
from tests.media.films import make_film
from tests.support.api import refused
from tests.support.mutation import swap
from tests.support.nodes import sql
from tests.support.waiting import until


async def found(library, text):
    return [item["name"] for item in (await browse(library.admin, search=text))["items"]]


@pytest.mark.parametrize("slow", ["scan", "names"])
async def test_a_listing_that_is_overtaken_does_not_mark_a_new_film_as_missing(library, monkeypatch, slow):
    fill(library.films, "Old.mkv")
    urls = []

    async def overtaken(*given):
        if not (library.films / "New.mkv").exists():
            fill(library.films, "New.mkv")
            urls.append(await library.url("New.mkv"))
        return await load_folder(*given)

    load_folder = swap(monkeypatch, index.load_folder, overtaken)
    await getattr(library, slow)()
    await library.admin.command(await library.admin.create_room(), "playlist.add", url=urls[0])
    assert await found(library, "new") == ["New.mkv"]


async def test_a_folder_has_its_folders_and_then_its_films_and_no_litter(library):
    fill(library.films, "Ep 10.mkv", "ep 2.MP4", "Show/a.mkv", "...And Justice.avi", "Caf\udce9/\udcff.mkv")
    fill(
        library.films, "._ep 2.mp4", ".hidden/a.mkv", "@eaDir/a.mkv", "#recycle/a.mkv", "a.nfo", "a.mkv.part"
    )
    reply = await library.admin.request("GET", "/api/library")
    assert list(reply) == ["items"]
    assert [(item["name"], *item) for item in reply["items"]] == [
        ("Caf\ufffd", "name", "folder"),
        ("Show", "name", "folder"),
        ("...And Justice.avi", "name", "url"),
        ("ep 2.MP4", "name", "url"),
        ("Ep 10.mkv", "name", "url"),
    ]
    source = await origin.locate(library.services, (await library.url("Caf\udce9/\udcff.mkv"))[8:])
    with source.open_part(0) as file:
        assert file.read() == b"Caf\xe9/\xff.mkv"


async def test_a_whole_show_comes_in_order_with_each_seasons_extras_after_it(library):
    fill(library.films / "Show", "S10/e1.mkv", "S2/e10.mkv", "S2/e9.mkv", "S2/Extras/bloopers.mkv")
    assert await library.names("Show", deep="true") == ["e9.mkv", "e10.mkv", "bloopers.mkv", "e1.mkv"]
    fill(library.films / "Show", *(f"{number}.mkv" for number in range(997)))
    with refused("too_large", "1000 films"):
        await library.names("Show", deep="true")


async def test_a_node_indexes_by_itself_what_lies_below_an_opened_folder(library, background_scans):
    background_scans()
    fill(library.films, "Show/Season 1/Pilot.mkv")
    await library.names()
    assert await until(lambda: found(library, "pilot")) == ["Pilot.mkv"]


async def test_search_takes_any_part_of_any_word_in_a_path(library):
    paths = [
        "Amélie.mkv",
        "Ocean's Ørn.mkv",
        "千と千尋の神隠し.mkv",
        "기생충.mkv",
        "Ёлки.mkv",
        "Straße 100%.mkv",
    ]
    fill(library.films, *paths, "Breaking Bad/Season 2/S02E01.mkv", "Breaking Bad/Season 1/S01E01.mkv")
    await library.scan()
    searches = {
        **dict.fromkeys(["AMELIE", "méli", "lie ame"], paths[:1]),
        **dict.fromkeys(["oceans orn", "Ocean’s"], paths[1:2]),
        **dict.fromkeys(["尋", "千尋", "千尋の神"], paths[2:3]),
        "생충": paths[3:4],
        "елки": paths[4:5],
        "strasse": paths[5:6],
        "break s02": ["S02E01.mkv"],
        "bad season 1": ["Season 1", "S01E01.mkv", "S02E01.mkv"],
        **{nothing: [] for nothing in ["amelie bad", "%", "_", "' | !x:*", "\\", "ameame"]},
    }
    assert {text: await found(library, text) for text in searches} == searches
    [item] = (await browse(library.admin, search="s02e", details="true"))["items"]
    assert item["within"] == "Breaking Bad / Season 2"
    assert item["url"] == await library.url("Breaking Bad/Season 2/S02E01.mkv")


async def test_a_short_title_is_not_lost_among_words_that_contain_it(library):
    fill(library.films, *(f"Supper {number}.mkv" for number in range(300)), "Up.mkv")
    await library.names()
    reply = await browse(library.admin, search="up")
    assert (reply["items"][0]["name"], len(reply["items"]), reply["more"]) == (
        "Up.mkv",
        search.MAX_RESULTS,
        True,
    )


async def test_opening_a_folder_notices_changes_and_a_film_that_is_put_back_plays(library, tmp_path):
    fill(library.films, "Old/Deep/one.mkv", "kept.mkv")
    film = (await library.url("Old/Deep/one.mkv"))[8:]
    before = await origin.locate(library.services, film)
    (library.films / "Old").rename(tmp_path / "Old")
    fill(library.films, "new.mkv")
    assert await library.names() == ["kept.mkv", "new.mkv"]
    assert await found(library, "one") == []
    with pytest.raises(Refusal, match="no longer"):
        await origin.locate(library.services, film)
    (tmp_path / "Old").rename(library.films / "Old")
    assert await origin.locate(library.services, film) == before
    os.utime(before.path, ns=(0, before.modified + 1))
    assert (await origin.locate(library.services, film)).key != before.key


async def test_the_periodic_scan_notices_changes_and_touches_only_their_folders(
    library, database_url, monkeypatch
):
    fill(library.films, *(f"Show/{number}/old {number}.mkv" for number in range(8)))

    async def scan():
        await sql(database_url, "UPDATE library_roots SET scanned_at = now() - interval '11 minutes'")
        await library.scan()

    await scan()
    assert await found(library, "old 7") == ["old 7.mkv"]
    compared = []
    compare = swap(
        monkeypatch, index.compare, lambda *given: compared.append(given[2].path) or compare(*given)
    )
    (library.films / "Show/3/old 3.mkv").rename(library.films / "Show/3/new.mkv")
    await scan()
    assert await found(library, "new") == ["new.mkv"]
    assert await found(library, "old 3") == []
    assert set(compared) == {"Show/3"}


async def test_a_length_is_remembered_until_the_file_changes(library):
    shutil.copy(make_film(seconds=2), library.films / "a.mkv")
    path = f"/api/library/{(await library.url('a.mkv'))[8:]}"

    async def listed():
        return (await browse(library.admin, details="true"))["items"][0].get("duration")

    assert await listed() is None
    assert (await library.admin.request("GET", path))["duration"] == pytest.approx(2, abs=0.1)
    assert await listed() == pytest.approx(2, abs=0.1)
    fill(library.films, "a.mkv")
    assert await listed() is None


async def test_a_file_may_have_any_date(library):
    film = shutil.copy(make_film(seconds=2), library.films / "a.mkv")
    os.utime(film, (2**33 + 2**31,) * 2)
    assert film.stat().st_mtime_ns >= 2**63
    await library.admin.request("GET", f"/api/library/{(await library.url('a.mkv'))[8:]}")
    [item] = (await browse(library.admin, details="true"))["items"]
    assert item["duration"] == pytest.approx(2, abs=0.1)


async def test_subtitle_files_go_to_the_film_that_they_are_named_for(library):
    fill(
        library.films / "Show",
        "E1.mkv",
        "E1.Extended.mkv",
        "E10.mkv",
        "e1.en.SRT",
        "E1.Extended.srt",
        "E10.srt",
    )
    fill(
        library.films / "Show",
        "subs/E1.fr.ass",
        "subs/E1/2_English.srt",
        "subs/E10/3.srt",
        "E1.nfo",
        "._E1.srt",
    )
    fill(library.films / "Film", "Film.mkv", "German.vtt", "Subs/English.srt")
    (library.films / "Film/Film.srt").symlink_to(__file__)

    async def beside(path):
        return [each.name for each in await origin.beside(library.services, (await library.url(path))[8:])]

    assert await beside("Show/E1.mkv") == ["e1.en.SRT", "E1.fr.ass", "2_English.srt"]
    assert await beside("Film/Film.mkv") == ["German.vtt", "English.srt"]


async def test_a_hung_mount_costs_only_its_own_folder(api, start_node, database_url, tmp_path, monkeypatch):
    fill(tmp_path, "Hung/a.mkv", "Well/b.mkv")
    node = await start_node(media=(tmp_path / "Hung", tmp_path / "Well"))
    admin = await make_admin(api, node, database_url)
    hung, well = [(await find_item(admin, name))["folder"] for name in ("Hung", "Well")]
    back, stuck = threading.Event(), []

    def hang(media, *others):
        if media[0].name == "Hung":
            stuck.append(threading.current_thread())
            back.wait(60)
        return list_folder(media, *others)

    async def reason():
        with refused("unavailable") as caught:
            await browse(admin, folder=hung)
        return caught.value.reason

    list_folder = swap(monkeypatch, disk.list_folder, hang)
    monkeypatch.setattr(disk_threads, "_IDLE_SECONDS", 0.01)  # So that a thread ends once it has no work.
    try:
        with monkeypatch.context() as short:
            short.setattr(disk, "MAX_WAIT_SECONDS", 1)
            assert set(await asyncio.gather(*(reason() for _ in range(20)))) == {"library.no_answer"}
        assert 0 < len(stuck) <= 4
        assert all(thread.daemon for thread in stuck)
        assert len((await browse(admin, folder=well))["items"]) == 1
        assert [item["name"] for item in (await browse(admin, search="mkv"))["items"]] == ["b.mkv"]
    finally:
        back.set()
    await until(lambda: not any(thread.is_alive() for thread in stuck))
    assert len((await browse(admin, folder=hung))["items"]) == 1
