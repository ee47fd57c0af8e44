"""Which messages a room's filter blocks. No I/O.

A message and each entry of the list are both reduced to their words, with a space on each side of every word.
Matching is then a search for a substring, and nobody's text is ever a regular expression.

Skeletons are compared only if the message has a disguised word. They would make "burn" the same as "bum",
and "año" as "ano".
"""

import re
import unicodedata
from collections.abc import Callable, Collection
from enum import Enum, auto
from functools import lru_cache
from itertools import groupby, islice, pairwise

from realtime.access.names import skeleton
from realtime.errors import Refusal

WILDCARD, SPOILER_MARK = "*", "||"
_MAX_EXPANSION = 4
"""One character can stand for 18, which would multiply the work."""
_MAX_MARKS = 4
"""On one letter. Normalizing a run of them takes quadratic time."""
_EMOJI_STYLES = "\ufe0e\ufe0f"
_READ_ALOUD = "#%&@"
"""Punctuation that is not a mere separator. Otherwise blocking "c#" would block "c"."""
# Thai, Lao, Myanmar, Khmer, and Chinese and Japanese.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
# None is also an English word, which would block a sentence with no space after its full stop.
_COMMON_ENDINGS = "com|net|org|edu|gov|info|biz|xyz|io|gg|tv|ly|co|cc|ru|cn|de|uk|fr|nl|pl|br|jp|eu|tk"
# No branch reads more than a few characters, so the search takes linear time.
_LINK = re.compile(
    rf"""[a-z]://
    | (?<!\w)www\.\w
    | \w\.[^\W\d_]{{2,24}}(?::\d{{1,5}})?/
    | \w[.。](?:{_COMMON_ENDINGS})(?![a-z0-9])
    | \d(?:\.\d{{1,3}}){{3}}[:/]""",
    re.IGNORECASE | re.VERBOSE,
)


class _Kind(Enum):
    LETTER = auto()
    MARK = auto()
    SEPARATOR = auto()
    WORD = auto()
    """A symbol, or a character of a script without spaces."""


@lru_cache(maxsize=8192)
def _plain(char: str) -> str:
    """Its usual form, or nothing if it is invisible."""
    if char in _EMOJI_STYLES:
        return ""
    plain = unicodedata.normalize("NFKC", char)
    if not (skeleton(plain) or plain.isspace() or unicodedata.category(plain[0])[0] == "M"):
        return ""
    return plain if len(plain) <= _MAX_EXPANSION else " "


def _as_read(text: str) -> str:
    return "".join(map(_plain, text)).replace(SPOILER_MARK, "")


@lru_cache(maxsize=8192)
def _kind_of(char: str) -> _Kind:
    category = unicodedata.category(char)[0]
    if category == "M":
        return _Kind.MARK
    if category == "P" and char not in _READ_ALOUD:
        return _Kind.SEPARATOR
    is_symbol = category in "PS" and (char.isascii() or not skeleton(char).isalnum())
    return _Kind.WORD if is_symbol or _UNSPACED.match(char) else _Kind.LETTER


def _words(text: str) -> str:
    """Words are told apart first, since a skeleton turns some punctuation into letters."""
    parts: list[str] = []
    before = _Kind.SEPARATOR
    for kind, run in groupby(text, _kind_of):
        if kind is _Kind.MARK:
            parts.extend(islice(run, _MAX_MARKS))
            continue
        if kind is _Kind.WORD:
            parts.append(" " + " ".join(run))
        elif kind is _Kind.SEPARATOR:
            parts.append(" ")
        elif kind is _Kind.LETTER:
            parts.append((" " if before is _Kind.WORD else "") + "".join(run))
        before = kind
    return " ".join(unicodedata.normalize("NFC", "".join(parts)).split())


@lru_cache(maxsize=8192)
def _script_if_like_latin(char: str) -> str:
    plain = skeleton(char)
    is_like_latin = plain.isascii() and plain.isalpha() and not char.isdigit()
    return unicodedata.name(char, "").partition(" ")[0] if is_like_latin else ""


def _is_disguised(word: str) -> bool:
    """It mixes look-alike letters of two scripts, or has a mark that makes no letter, as in struck text."""
    if word.isascii():
        return False
    if len(set(map(_script_if_like_latin, word)) - {""}) > 1:
        return True
    return any(
        _kind_of(char) is _Kind.MARK and skeleton(before + char) == skeleton(before)
        for before, char in pairwise(word)
    )


def _pattern(entry: str, fold: Callable[[str], str]) -> str:
    entry = _as_read(entry).strip()
    words = fold(_words(entry))
    if not words:
        return ""
    return f"{'' if entry.startswith(WILDCARD) else ' '}{words}{'' if entry.endswith(WILDCARD) else ' '}"


def require_matchable(entry: str) -> None:
    if not _pattern(entry, skeleton):
        raise Refusal("chat.not_a_word", word=entry)


class Filter:
    def __init__(self, entries: Collection[str], *, links: bool) -> None:
        self._spellings = {_pattern(entry, str.casefold) for entry in entries} - {""}
        self._skeletons = {_pattern(entry, skeleton) for entry in entries} - {""}
        self._links = links

    def check(self, text: str) -> None:
        """A refusal does not say which word, since the list is not for members to see."""
        text = _as_read(text)
        if self._links and _LINK.search(text):
            raise Refusal("chat.blocked_link")
        if self._spellings and self._has_blocked_word(_words(text)):
            raise Refusal("chat.blocked_word")

    def _has_blocked_word(self, words: str) -> bool:
        if _has_any(words.casefold(), self._spellings):
            return True
        return any(map(_is_disguised, set(words.split()))) and _has_any(skeleton(words), self._skeletons)


def _has_any(words: str, patterns: Collection[str]) -> bool:
    spaced = f" {words} "
    return any(pattern in spaced for pattern in patterns)
