"""Lists as people and their programs really write them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from realtime.engine.decoding import convert
from realtime.engine.text_files import decode
from realtime.errors import Code, Refusal
from realtime.features.watching import m3u
from realtime.features.watching.playlist import AddItems
from realtime.features.watching.playlist_rules import MAX_ITEMS, Item, as_title, has_credentials

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)
URL = "https://example.org/a.mp4"


def read(data):
    parsed = m3u.parse(decode(data if isinstance(data, bytes) else data.encode())[0])
    return [(entry.title, entry.url) for entry in parsed.entries]


@pytest.mark.parametrize(
    ("info", "title"),
    [
        ("", "a.mp4"),
        ("# A comment, not a title", "a.mp4"),
        ("#EXTM3U\n#EXTINF:123,Artist - Song", "Artist - Song"),
        ("#EXTINF:-1,The Good, the Bad and the Ugly", "The Good, the Bad and the Ugly"),
        ('#EXTINF:-1 tvg-id="a,b" group-title="News, World",BBC, One', "BBC, One"),
        ('#EXTINF:-1 tvg-id="a,b"tvg-logo="http://x/w_1,h_2.png" ,Packed', "Packed"),
        ("#EXTINF:-1 group-title='Rock, Pop',It's here", "It's here"),
        ('#EXTINF:-1,tvg-id="a" group-title="News, World",After a stray comma', "After a stray comma"),
        ('#EXTINF:-1 group-title="Unclosed,The "Title" stays', 'The "Title" stays'),
        ('#EXTINF:-1 tvg-name="From the name",', "From the name"),
        ("#EXTINF:12.5", "a.mp4"),
        ("#extinf: 0, Lower\tcase \n#EXTGRP:Films\n\n#EXTVLCOPT:network-caching=1000", "Lower case"),
        ("#EXTM3U\n#EXT-X-VERSION:3\n#EXTINF:1,Not HLS", "Not HLS"),
        ("#EXTINF:1,Of a skipped line\nmissing.mp4", "a.mp4"),
        ("#EXTINF:1,~{Not~} +AOk- an escape", "~{Not~} +AOk- an escape"),
        ("#EXTINF:1," + "x" * 400, "x" * 300),
    ],
)
def test_titles(info, title):
    assert read(f"{info}\n  {URL} \n{URL}") == [(title, URL), ("a.mp4", URL)]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("utf-8", "Amélie 千と千尋"),
        ("utf-8-sig", "Amélie 千と千尋"),
        ("utf-16", "Amélie 千と千尋"),
        ("cp1252", "Le Fabuleux Destin d’Amélie Poulain, scène coupée"),
        ("cp1251", "Ирония судьбы, или С лёгким паром"),
        ("shift_jis", "千と千尋の神隠し、となりのトトロ"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, title, line_end):
    assert read(line_end.join(["#EXTM3U", f"#EXTINF:1,{title}", URL]).encode(encoding)) == [(title, URL)]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{URL}", "HLS manifest"),
        (f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{URL}", "HLS manifest"),
        ("", "no links"),
        ("#EXTM3U\n", "no links"),
        ("D:\\Music\\a.mp3\n/home/ann/b.mp3", "Line 1: .* a file on someone's computer"),
        ("rtmp://example.org/live", "rtmp://, which browsers cannot play"),
        ("example.org/a.mp4", "not a whole http"),
        (URL + "x" * 5000, "longer than 4096"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "not a text file"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_what_gives_no_item_is_refused_with_the_reason(data, reason):
    with pytest.raises(Refusal, match=reason) as caught:
        read(data)
    assert caught.value.code is Code.INVALID


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("/a.mp3", "file_path"),
        ("rtmp://a/b", "bad_scheme"),
        ("a.mp4", "bad_link"),
        (URL * 500, "link_too_long"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_line_has_the_same_key_and_words_whether_skipped_or_refused(line, key):
    [skipped] = m3u.parse(f"{line}\n{URL}").skipped
    with pytest.raises(Refusal) as caught:
        m3u.parse(line)
    assert (skipped.key, skipped.params) == (caught.value.reason, caught.value.params)
    assert skipped.key == f"m3u.{key}"
    assert caught.value.message == f"Line 1: “{skipped.text}” {skipped.reason}."


def test_too_many_items_are_refused_and_many_bad_lines_are_counted():
    with pytest.raises(Refusal, match="more than the 1000"):
        read(f"{URL}\n" * (MAX_ITEMS + 1))
    parsed = m3u.parse("a.mp3\n" * 50 + URL)
    assert (len(parsed.entries), len(parsed.skipped), parsed.skipped_count) == (1, m3u.MAX_SKIPPED_SHOWN, 50)
    with pytest.raises(Refusal, match="lines that are not links"):
        m3u.parse("a.mp3\n" * 5000 + URL)


@pytest.mark.parametrize(
    ("url", "warned"),
    [
        ("https://ann:secret@example.org/a.mp4", True),
        ("http://tv.example/get.php?username=ann&password=secret", True),
        ("http://tv.example/live/ann/secret/123.m3u8", True),
        ("http://nas:8096/Videos/1/stream?api_key=abc", True),
        ("http://nas:32400/file.mkv?X-Plex-Token=abc", True),
        ("https://example.org/@ann/password.mp4?author=ann&t=5", False),
        ("https://www.youtube.com/watch?v=abcdefghijk", False),
    ],
)
def test_credentials_get_a_warning(url, warned):
    assert has_credentials(url) is warned


PIECES = ["#EXTINF:", "#", ",", '="', '"', "'", " ", "\n", "\r", "\0", "http://", "[", "]", "@", ":", URL]
JUMBLE = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)


def encode_with_a_link(text, encoding):
    return f"{text}\n{URL}".encode(encoding)


@SEEDED
@given(st.binary(max_size=100) | st.builds(encode_with_a_link, JUMBLE, st.sampled_from(["utf-8", "utf-16"])))
def test_any_file_gives_valid_items_or_a_refusal(data):
    try:
        entries = read(data)
    except Refusal:
        return
    # As the command would decode them, which refuses anything that cannot be stored or shown.
    added = convert({"items": [{"url": url, "title": title} for title, url in entries]}, AddItems)
    assert len(added.items) == len(entries)


@SEEDED
@given(st.lists(JUMBLE.map(as_title).filter(bool), min_size=1, max_size=4))
def test_an_export_reads_back_the_same(titles):
    items = [Item("id", f"{URL}?{number},é #x", title, "user") for number, title in enumerate(titles)]
    assert read(m3u.write(items)) == [(item.title, item.url) for item in items]


def test_a_marker_is_exported_as_words_and_read_back_as_a_marker():
    text = m3u.write([Item("id", "local:5:0123abcd", "[local-file]", "user")])
    assert "#EXTINF:-1,Local file\n" in text
    assert read(text) == [("[local-file]", "local:5:0123abcd")]
