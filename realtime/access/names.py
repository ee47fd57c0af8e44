"""Which texts look alike, and how people whose names do are told apart in a room.

A name in a room takes a slot: its skeleton, less any number in brackets at its end, and that number, or 1.
Names that look alike have the same slot, whether the server added the number or someone typed it.

Slots are stored, and the migration 0023 computes them with this module. So a change to what `wanted_name`
gives for any name needs a migration that computes them all again.
"""

import hashlib
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from realtime import markers

MAX_TYPED_NUMBER = 9999
"""Numbering goes on from the highest, so a higher one would lengthen the names of all who come after."""
_MAX_STORED_NUMBER = 2**31 - 1

_DIRECTION_CONTROLS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_BLANK = re.compile(r"[\s\u115f\u1160\u2800\u3164\uffa0\ufffc]")
# Besides control and format characters: fillers, variation selectors, and what is set aside for more of them.
_INVISIBLE = re.compile(
    "[\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufffc"
    "\U000e0000-\U000e0fff]"
)
# The marks that belong to no one script. A script's own, such as the vowels of Hindi, make another word.
_ACCENTS = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f]")
_ARMENIAN = "\u0530"
"""The scripts before it, Latin, Greek and Cyrillic, need no marks of their own."""
# In a skeleton, 0 is o and 1 is l.
_NUMBERED = re.compile(r"(.*)\(([2-9]|[l2-9][ol2-9]+)\)")
_DIGITS = str.maketrans("ol", "01")


@cache
def _prototypes() -> dict[int, str]:
    """Unicode's confusables (UTS #39): for each character, the text that stands for all that look like it."""
    # The package's own module would also load a table of scripts, and keep every character's name.
    text = (files("confusable_homoglyphs") / "confusables.json").read_text("utf-8")
    pairs = json.loads(text, object_hook=lambda entry: entry["c"] if len(entry) == 2 else entry)
    table = {}
    # It lists each pair both ways, so a prototype is known by having several partners, or several characters.
    for entry, (partner, *others) in pairs.items():
        is_shared = len(pairs[partner]) > 1
        source, prototype = entry.strip("\u200e"), partner.strip("\u200e")
        if len(source) == 1 and not others and (is_shared or len(prototype) > 1 or prototype < source):
            table[ord(source)] = prototype
    # The two cases of a Cyrillic letter have unrelated prototypes, so one is sent on to the other.
    for letter in map(chr, range(0x430, 0x450)):
        small, capital = letter.translate(table), letter.upper().translate(table)
        if not capital.isascii():
            table[ord(capital if len(capital) == 1 else letter.upper())] = small
        elif len(small) == 1 and not small.isascii():
            table[ord(small)] = capital
    return table | {ord("i"): "l"}  # Its capital looks like l.


@lru_cache(maxsize=4096)
def _plain(char: str) -> str:
    if char.isspace():
        return " "
    if unicodedata.category(char) in ("Cc", "Cf") or _INVISIBLE.match(char) or _ACCENTS.match(char):
        return ""
    plain = char
    for _ in range(3):  # What one step gives may itself look like something else, as M gives m, and that rn.
        plain = unicodedata.normalize("NFKD", plain.translate(_prototypes()))
        plain = plain.translate(_prototypes()).casefold()
    return _ACCENTS.sub("", plain)


def skeleton(text: str) -> str:
    """The same for texts that look alike. Words stay apart, with one space between them.

    Case is ignored, except for a few Greek letters whose two cases look like different Latin ones.
    """
    plain = "".join(map(_plain, unicodedata.normalize("NFD", text)))
    if not plain.isascii():
        kept = [" "]
        for char in plain:
            if kept[-1] >= _ARMENIAN or unicodedata.category(char) not in ("Mn", "Me"):
                kept.append(char)
        plain = "".join(kept)
    return " ".join(plain.split())


def is_reserved(name: str) -> bool:
    """The page would word it, and a room's names lose some invisible characters on the way there."""
    return _DIRECTION_CONTROLS.sub("", name) in (markers.DELETED_USER, markers.OPERATOR)


class Slot(NamedTuple):
    key: bytes
    """A hash of the room and a skeleton."""
    number: int


class RoomName(NamedTuple):
    text: str
    slot: Slot


class WantedName(NamedTuple):
    """The name that someone would like in a room."""

    own: RoomName
    key: bytes
    """Of the slots that it gets with a number added."""

    def numbered(self, number: int) -> RoomName:
        return RoomName(f"{self.own.text} ({number})", Slot(self.key, number))

    def is_met_by(self, name: RoomName) -> bool:
        return name.text in (self.own.text, self.numbered(name.slot.number).text)


def _key(room: str, plain: str) -> bytes:
    return hashlib.blake2b(f"{room} {plain}".encode(), digest_size=16).digest()


def _as_shown(name: str) -> str:
    """Controls of direction could show letters in any order, and a wide gap could push the rest from view."""
    parts = groupby(_DIRECTION_CONTROLS.sub("", name), lambda char: not _plain(char).strip())
    runs = ("".join(chars) for _, chars in parts)
    return "".join(" " if len(_BLANK.findall(run)) > 1 else run for run in runs)


def wanted_name(room: str, name: str) -> WantedName:
    text = _as_shown(name)
    plain = skeleton(text).replace(" ", "")  # Some spaces are too thin to see.
    key, typed = _key(room, plain), _NUMBERED.fullmatch(plain)
    if typed is None:
        return WantedName(RoomName(text, Slot(key, 1)), key)
    number = min(int(typed[2][:10].translate(_DIGITS)), _MAX_STORED_NUMBER)
    return WantedName(RoomName(text, Slot(_key(room, typed[1]), number)), key)


wish = wanted_name
"""As the migration 0023 imports it."""


class Register:
    """The slots that are taken. For each wanted name, it must know its slot and the highest under its key."""

    def __init__(self, taken: Iterable[Slot] = ()) -> None:
        self._taken: set[Slot] = set()
        self._highest: defaultdict[bytes, int] = defaultdict(lambda: 1)
        for slot in taken:
            self._take(slot)

    def _take(self, slot: Slot) -> None:
        self._taken.add(slot)
        self._highest[slot.key] = max(self._highest[slot.key], slot.number)

    def grant(self, wanted: WantedName, held: RoomName | None = None) -> RoomName:
        """`held` is the name that they give up for it."""
        slot = wanted.own.slot
        if (held and held.slot == slot) or (slot not in self._taken and slot.number <= MAX_TYPED_NUMBER):
            name = wanted.own
        elif held and held.slot.key == wanted.key and held.slot.number > 1:
            name = wanted.numbered(held.slot.number)
        else:
            name = wanted.numbered(self._highest[wanted.key] + 1)
        self._take(name.slot)
        return name
