"""Turns a client's JSON into typed values, or into an error that names the cause. Nothing is cleaned up."""

import json
import math
import re
import unicodedata
from typing import Annotated, Any, TypeVar

import msgspec

from realtime.core.errors import Code, Refusal

T = TypeVar("T")

MOST_BYTES = 256 * 1024
"""In one frame or JSON body."""
MOST_NESTING = 8

RequestId = Annotated[str, msgspec.Meta(max_length=64)]
Id = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Fields(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of all input. Unknown fields are refused, because a misspelt limit would be no limit."""


def parse_object(raw: str | bytes) -> dict[str, Any]:
    # The standard parser lets NaN and lone surrogates through, so that their refusal can carry the id.
    try:
        value = json.loads(raw)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Refusal(Code.INVALID, f"This is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Refusal(Code.INVALID, "Expected a JSON object, in curly braces.")
    return value


def convert(value: object, into: type[T], *, strict: bool = True) -> T:
    """With `strict` off, numbers may be given as text, as they are in a query string."""
    check_storable(value)
    try:
        return msgspec.convert(value, into, strict=strict)
    except msgspec.ValidationError as error:
        message = str(error).replace(" - at `$.", " for `")[:300]
        raise Refusal(
            Code.TOO_LARGE if " of length <= " in message else Code.INVALID, f"{message}."
        ) from None


def check_storable(value: object, depth: int = 0) -> None:
    if isinstance(value, str):
        if _UNSTORABLE.search(value):
            raise Refusal(Code.INVALID, "Text cannot contain NUL or half of a surrogate pair. Remove it.")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Refusal(Code.INVALID, f"Numbers must be finite, but one is {value}.")
    elif isinstance(value, dict | list):
        if depth >= MOST_NESTING:
            raise _too_deep()
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            check_storable(item, depth + 1)


def require_text(field: str, text: str) -> None:
    """Refuse text in which a reader would see nothing."""
    if all(char.isspace() or unicodedata.category(char) in ("Cc", "Cf") for char in text):
        raise Refusal(Code.INVALID, f"`{field}` is empty. Type something in it.")


def require_line(field: str, text: str) -> None:
    require_text(field, text)
    if CONTROL_CHARACTER.search(text):
        raise Refusal(Code.INVALID, f"`{field}` must be one line, with no control characters.")


def _too_deep() -> Refusal:
    return Refusal(Code.INVALID, f"JSON may be nested at most {MOST_NESTING} levels deep.")
