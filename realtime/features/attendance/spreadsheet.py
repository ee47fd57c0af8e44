"""CSV that a spreadsheet opens properly, and in which users' text stays text."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable

# What begins with a letter, and is still read as a value.
_VALUE = re.compile(
    r"(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.IGNORECASE
)


def as_text(text: str) -> str:
    """Put an apostrophe before anything that could be taken for a formula, a number or a date.

    Quotes do not prevent that. Only a letter is trusted to come first, since programs differ in the spaces
    that they skip and the signs that they accept.
    """
    plain = unicodedata.normalize("NFKC", text)
    return text if text[:1].isalpha() and plain[:1].isalpha() and not _VALUE.match(plain) else f"'{text}"


class Sheet:
    def __init__(self, *headings: str) -> None:
        self._text = io.StringIO()
        self._writer = csv.writer(self._text, quoting=csv.QUOTE_NONNUMERIC)
        self.add(headings)

    def add(self, row: Iterable[str | int]) -> None:
        self._writer.writerow(row)

    def encode(self) -> bytes:
        """Without the mark, Excel reads it in the computer's legacy encoding."""
        return codecs.BOM_UTF8 + self._text.getvalue().encode()
