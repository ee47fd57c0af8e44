"""A readable title from a file's name."""

import re

from realtime import markers
from realtime.features.library.names import readable, stem
from realtime.features.watching.playlist_rules import as_title

_TECHNICAL = (
    r"\d{3,4}[pi]|\d{3,4}x\d{3,4}|[xh][ .]?26[45]|hevc|xvid|divx|blu-?ray|b[dr]rip|bdremux|remux"
    r"|web-?(?:dl|rip)|hdtv|hdrip|dvd(?:rip|scr)|10-?bit|hdr10|e?ac-?3|ddp?[257][ .][01]|dts-hd|truehd"
)
_FROM_TECHNICAL = re.compile(rf"[ (\[]+(?:{_TECHNICAL})(?![^\W_]).*", re.IGNORECASE)
# Only in capitals, and at the end: these are words of titles too.
_LAST_FLAGS = re.compile(r"(?: (?:PROPER|REPACK|iNTERNAL|INTERNAL|LIMITED|MULTi|WEB|UHD|4K|AMZN|NF))+$")
_GROUP_OR_ID = re.compile(
    r"^\[[^\]]*\][ _]*(?=[^\W\d_].* - \d)|\s*\[[0-9A-F]{8}\]|\s*[\[{](?:imdb|t[mv]db).*?[\]}]"
)
_DOT_BETWEEN_WORDS = re.compile(r"(?<!\b\d)\.|\.(?!\d\b)")
_EPISODE = re.compile(r"\bs\d{1,4} ?e\d{1,4}(?:-?e\d{1,4}|-\d{1,3})*\b", re.IGNORECASE)
_DATE = re.compile(r"\b(?:19|20)\d\d[ -][01]\d[ -][0-3]\d\b")
_LAST_YEAR = re.compile(r"(.*\S) [(\[]?(19\d\d|20[0-3]\d)[)\]]?(?: |$)(.*)")
_PART = re.compile(r"\b(?:cd|dis[ck]|part|pt) ?\d+\b", re.IGNORECASE)


def title_of(file_name: str) -> str:
    name = stem(readable(file_name))
    dotted = " " not in name and "." in name
    text = name.replace("_", " ")
    text = _GROUP_OR_ID.sub("", _DOT_BETWEEN_WORDS.sub(" ", text) if dotted else text)
    text, was_release = _FROM_TECHNICAL.subn("", " ".join(text.split()))
    text = _LAST_FLAGS.sub("", text).strip(" -")
    if episode := _EPISODE.search(text):
        show, rest = text[: episode.start()].strip(" -"), text[episode.end() :].strip(" -")
        text = " ".join(filter(None, [show, episode[0].upper().replace(" ", ""), rest and f"- {rest}"]))
    elif (dotted or was_release) and not _DATE.search(text) and (dated := _LAST_YEAR.fullmatch(text)):
        text = f"{dated[1].rstrip(' -')} ({dated[2]}) {dated[3]}"
    if (part := _PART.search(name.replace(".", " "))) and not _PART.search(text):
        text = f"{text.strip()} {part[0]}"
    return as_title(text) or as_title(name) or markers.VIDEO
