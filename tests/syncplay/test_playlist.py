"""The playlist as Syncplay is sent it, and what its edits mean."""

import pytest

from realtime.client.protocol import Item
from realtime.features.watching.playlist_rules import is_playable_url
from realtime.transports.syncplay import wire
from realtime.transports.syncplay.playlist import Links, edit_between, is_same_film, listing, new_item

LINKS = Links("https://example.org/api/rooms/ROOM/media", "SECRET")


def item(url, title="Film", duration=None, id="ITEM"):  # noqa: A002
    return Item(id=id, url=url, title=title, added_by="someone", subtitles=[], duration=duration)


@pytest.mark.parametrize(
    ("url", "title", "text"),
    [
        ("https://example.org/a.mp4", "A", "https://example.org/a.mp4"),
        ("https://example.org/a.m3u8", "A", "https://example.org/a.m3u8#"),
        ("https://example.org/<chat>hi</chat>", "A", "https://example.org/%3Cchat%3Ehi%3C/chat%3E"),
        ("local:5:0123abcd", "Été.mkv", "Été.mkv"),
        ("library:0a", "Été / 2?", f"{LINKS.media_url}/ITEM/link/SECRET/%C3%89t%C3%A9%20%20%202%3F"),
        ("local:5:0123abcd", "[local-file]", "Local file"),
        ("library:0a", "[video]", f"{LINKS.media_url}/ITEM/link/SECRET/Video"),
        ("upload:0a", "..", f"{LINKS.media_url}/ITEM/link/SECRET/film"),
    ],
)
def test_each_kind_of_item_is_something_that_a_player_opens(url, title, text):
    entry = LINKS.entry(item(url, title))
    assert entry.text == text
    assert "SECRET" not in entry.name


@pytest.mark.parametrize("length", [10, 150, 4000])
@pytest.mark.parametrize("place", [0, 2, 500, 999])
def test_a_long_list_is_cut_to_a_line_that_has_the_current_item(length, place):
    items = [item(f"https://example.org/{n}/{'é' * length}", id=str(n)) for n in range(1000)]
    cut = listing(items, items[place], LINKS)
    assert cut.current.item is items[place]
    assert len(cut.entries) <= 250
    assert len(wire.encode(Set={"playlistChange": {"user": "Matinee", "files": cut.texts}})) <= 16_384


def test_someone_who_may_not_read_the_playlist_has_only_the_current_item():
    assert listing([], item("local:5:0123abcd"), LINKS).texts == ["Film"]


@pytest.mark.parametrize(
    ("after", "edit"),
    [
        ("a b a c", (["c"], [], False)),
        ("a a", ([], ["b"], False)),
        ("a b", ([], ["a"], False)),
        ("b a a", ([], [], True)),
        ("", ([], ["a", "a", "b"], False)),
    ],
)
def test_an_edit_is_found_by_comparing_the_lists(after, edit):
    assert edit_between(["a", "b", "a"], after.split(" ")) == edit


def test_a_name_becomes_an_own_copy_without_its_folders():
    added = new_item("/home/someone/Film.mkv", wire.File("Film.mkv", 60, 1234))
    assert added["title"] == "Film.mkv"
    assert added["url"].startswith("local:1234:")
    assert is_playable_url(added["url"])
    assert new_item("C:\\Films\\Other.mkv", None)["url"].startswith("local:0:")


@pytest.mark.parametrize(
    ("listed", "file", "same"),
    [
        (item("local:5:0123abcd"), wire.File("Renamed", 60, 5), True),
        (item("local:5:0123abcd"), wire.File("Film", 60, 6), False),
        (item("local:5:0123abcd"), wire.File("Film", 60, "a hash"), True),
        (item("local:0:0123abcd"), wire.File("Renamed", 60, 6), None),
        (item("library:0a", duration=60), wire.File("My copy", 61, 6), True),
        (item("library:0a", duration=60), wire.File("My copy", 70, 6), False),
    ],
)
def test_a_file_is_judged_by_its_size_its_name_or_its_length(listed, file, same):
    assert is_same_film(LINKS.entry(listed), file) is same
