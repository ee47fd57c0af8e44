import pytest

from realtime.media import indexing, probe, subtitles
from realtime.media.source import Source
from tests.subtitles.films import Subtitles, block_font, subtitled

SECONDS = 36
# At each edge of a window, across one, and after a silence longer than one.
CUES = [(0, 1, "first"), (9.999, 10, "é"), (10, 11, "ten"), (19, 22, "across"), (34.5, 35.5, "last")]


def opened(path):
    source = Source(path=str(path), name=path.name, size=path.stat().st_size, key="0")
    film = probe.describe(source)
    return source, film, indexing.read_index(source, film) or indexing.scan(source, film)


@pytest.mark.parametrize(
    ("name", "codec", "recipe"),
    [
        ("film.mkv", "subrip", {}),
        ("film.mkv", "ass", {}),
        ("film.mkv", "webvtt", {}),
        ("film.mp4", "mov_text", {}),
        ("unindexed.mkv", "subrip", {"options": {"live": "1"}}),
        ("sound.mkv", "subrip", {"video": None}),
    ],
)
def test_each_cue_is_in_the_one_window_where_it_begins(tmp_path, name, codec, recipe):
    path = subtitled(tmp_path / name, Subtitles(CUES, codec), seconds=SECONDS, **recipe)
    source, film, index = opened(path)
    found = [
        (number, event)
        for number in range(4)
        for event in subtitles.read_window(source, film, index, number)[film.subtitles[0].stream].events
    ]
    assert [event.data.rpartition(",")[2] for _, event in found] == [text for *_, text in CUES]
    for (number, event), (start, end, _) in zip(found, CUES, strict=True):
        assert event.start // 10_000 == number
        on_timeline = (max(start - film.origin, 0) * 1000, (end - film.origin) * 1000)
        assert (event.start, event.end) == pytest.approx(on_timeline, abs=1)


def test_a_huge_stream_costs_only_its_own_window(tmp_path):
    huge = Subtitles([(1, 2, "x" * subtitles.MAX_WINDOW_BYTES), (3, 4, "more"), (11, 12, "fine")])
    source, film, index = opened(subtitled(tmp_path / "film.mkv", huge, Subtitles(CUES), seconds=SECONDS))
    first, second = (subtitles.read_window(source, film, index, number) for number in (0, 1))
    assert (first[2].too_large, first[2].events) == (True, [])
    assert [event.data for event in first[3].events + second[2].events] == ["first", "é", "fine"]


def test_damaged_and_excess_fonts_are_named(tmp_path, monkeypatch):
    font = block_font()
    monkeypatch.setattr(subtitles, "MAX_FONT_BYTES", len(font))
    monkeypatch.setattr(subtitles, "MAX_BYTES_OF_FONTS", 2 * len(font))
    attached = {"a.ttf": font, "page.ttf": b"<html>", "big.otf": font + b"0", "notes.txt": b"text"}
    attached |= {"b.TTF": font, "c.ttf": font}
    source, film, _ = opened(subtitled(tmp_path / "film.mkv", fonts=attached.items()))
    a, page, big, b, c = subtitles.check_fonts(source, film)
    assert (a.problem, b.problem) == (None, None)
    assert "“page.ttf” is damaged" in page.problem.message
    assert "“big.otf” is left out" in big.problem.message
    assert "“c.ttf” is left out" in c.problem.message
    assert subtitles.read_font(source, b.stream) == font
