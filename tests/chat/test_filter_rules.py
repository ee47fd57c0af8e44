import pytest

from realtime.errors import Refusal
from realtime.features.chat.filter_rules import Filter, require_matchable

WORDS = [
    "ass",
    "Bad Phrase",
    "spoil*",
    "*coin",
    "傻瓜",
    "バカ",
    "ควาย",
    "หี",
    "कमीना",
    "дурак",
    "c#",
    "a$$",
    "🖕",
    "(a+)+b",
]


def verdict(text, words=(), links=False):
    try:
        Filter(words, links=links).check(text)
    except Refusal as refusal:
        return refusal.reason
    return None


def test_a_blocked_word_is_found_however_it_is_dressed():
    texts = [
        *("ass", "You ASS!", "(ass)", "my_ass", "a\nass\tb", "ass😀", "你ass好", "ass|x", "ass's"),
        *("аss", "ａｓｓ", "𝐚𝐬𝐬", "ⓐⓢⓢ", "a\u200bs\u00ads", "a\x07ss", "a\u0336s\u0336s", "a\ufe0fss"),
        *("||ass||", "a||ss||", "a|\u200b|s||s", "❤️ass"),
        *("a bad   phrase", "bad-phrase", "spoil", "Spoilers", "bitcoin", "coin!"),
        *(
            "你是傻瓜吗",
            "傻 瓜",
            "傻||瓜||",
            "おまえはバカだ",
            "ﾊﾞｶ",
            "ハ\u3099カ",
            "ไอ้ควายนี่",
            "ДУРАК",
            "дуpaк",
            "หีนี่",
            "ओ कमीना",
            "a" + "\u0316\u0301" * 1000 + "ss",
        ),
        *("C# is fine", "a$$", "so🖕there", "🖕🏽", "(a+)+b"),
    ]
    assert [text for text in texts if verdict(text, WORDS) != "chat.blocked_word"] == []


def test_other_words_pass():
    texts = [
        *("class", "assess", "a pass", "as s", "cl||ass||", "cl\u200bass", "bad phrases", "bad", "unspoilt"),
        *("coins", "傻子吃瓜", "ハカ", "дураки", "ห้อง", "कमीन", "plan c", "a", "aab", "https://example.org/"),
    ]
    assert [text for text in texts if verdict(text, WORDS)] == []


def test_ordinary_words_that_only_look_like_a_blocked_one_pass():
    pairs = [
        *(("bum", "burn"), ("fail", "fall"), ("porn", "pom"), ("lol", "101"), ("bum", "Café TV를 burn ❤️")),
        *(
            ("ano", "año"),
            ("cặc", "các"),
            ("сор", "cop"),
            ("hoc", "нос"),
            ("мой", "мои"),
            ("bum", "कमल burn"),
        ),
    ]
    assert [pair for pair in pairs if verdict(pair[1], pair[:1])] == []
    assert all(verdict(entry.upper(), [entry]) for entry, _ in pairs)
    pairs = [("fail", "faіl"), ("bum", "buм"), ("μαλάκας", "ΜΑΛΆΚΑΣ"), ("año", "an\u0303o"), ("❤️", "❤")]
    assert [pair for pair in pairs if not verdict(pair[1], pair[:1])] == []


def test_a_link_is_found_with_or_without_its_scheme():
    texts = [
        *("https://example.org", "see HTTP://localhost", "看https://例え.jp/だ", "xhttp://a", "ftp://host"),
        *("www.example.museum", "example.museum/x", "go to Example.COM.", "t.me/x", "example.dev:8080/"),
        *("пример.рф/x", "example。com", "ｅｘａｍｐｌｅ．ｃｏｍ", "example\u200b.com", "example||.||com"),
        *("||http||://a", "192.0.2.1/x", "192.0.2.1:8080"),
    ]
    assert [text for text in texts if verdict(text, links=True) != "chat.blocked_link"] == []


def test_what_only_has_dots_is_no_link():
    texts = [
        *("e.g. this", "i.e./e.g.", "3.5", "3.5/10", "v1.2.3", "at 12:34", "and/or", "Mr.Smith", "ok.it is"),
        *("wait...come on", "Done.Coming back", "awww.so cute", "film.mkv", "草www", "好。你/我", ":// hm"),
    ]
    assert [text for text in texts if verdict(text, links=True)] == []


@pytest.mark.parametrize("entry", ["*", "**", "?!", "||", "* *"])
def test_an_entry_that_would_block_everything_is_refused(entry):
    with pytest.raises(Refusal, match="no letter"):
        require_matchable(entry)
    assert verdict("Hello", [entry]) is None
