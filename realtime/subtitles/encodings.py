"""A subtitle file's bytes as text."""

import codecs
import re

import chardet

from realtime.core.errors import Code, Refusal

# Python also has codecs such as punycode and unicode_escape, which are slow or are not for files.
_FAMILIES = ("ascii", "big5", "cp", "euc_", "gb", "iso", "koi8", "mac-", "shift_jis", "tis", "utf-")
# People, like browsers, mean the larger encoding by these names.
_MEANT = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{2}|[\x81-\x83]")
"""Bytes that are not just an accent or a quote among Latin letters. The second kind begins Japanese kana."""
_PLAIN_WORD = re.compile(rb"(?<!\S)[A-Za-z]+(?!\S)")
_CONTEXT_BYTES = 2000


def decode(body: bytes, named: str | None) -> tuple[str, str]:
    """The text, and the name of the encoding that it was read in."""
    encoding = _codec(named) if named else _detect(body)
    name = encoding.replace("cp125", "windows-125").replace("cp932", "shift_jis").removesuffix("-sig")
    try:
        return body.decode(encoding), name
    except UnicodeError as error:
        place = f" at byte {error.start}" if isinstance(error, UnicodeDecodeError) else ""
        raise Refusal(Code.INVALID, f"The file is not valid {name}{place}. Name another encoding.") from None


def _codec(named: str) -> str:
    try:
        codec = codecs.lookup(named).name
    except LookupError:
        codec = ""
    if not codec.startswith(_FAMILIES) or codec == "utf-7":
        raise Refusal(
            Code.INVALID, f"There is no encoding named {named!r}. Try utf-8, windows-1252 or shift_jis."
        )
    return _MEANT.get(codec, codec)


def _detect(body: bytes) -> str:
    found = chardet.detect(
        _spoken(body), encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False
    )["encoding"]
    if found is None:
        raise Refusal(Code.INVALID, "The file is not text. Upload an SRT, WebVTT or ASS file, unzipped.")
    return found


def _spoken(body: bytes) -> bytes:
    """What to judge by. Timings and headers outweigh the words of a short file, and pass for English."""
    unpadded = body.rstrip(b"\0\x1a")
    if b"\0" in unpadded:  # UTF-16 cannot be cut into lines as bytes.
        return body
    lines = (line for line in unpadded.replace(b"\x1b", b"").splitlines() if not line.isascii())
    said = b"\n".join(line.split(b",", 9)[-1] if line.startswith(b"Dialogue:") else line for line in lines)
    if not said or _OTHER_SCRIPT.search(said):
        return said
    # A lone accent fits any encoding, so here the plain text around it has to tell.
    return b" ".join([said, *_PLAIN_WORD.findall(unpadded[-_CONTEXT_BYTES:])])
