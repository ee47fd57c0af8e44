"""Turns a client's JSON into typed values, or into an error that names the cause. Nothing is cleaned up."""

import json
import math
import re
import unicodedata
from typing import Annotated, Any, TypeVar

import msgspec

from realtime.access.names import is_reserved
from realtime.engine.field_errors import explain_fields, field_error
from realtime.errors import Refusal

T = TypeVar("T")

MAX_JSON_BYTES = 256 * 1024
"""In one frame or body."""
MAX_NESTING = 8

RequestId = Annotated[str, msgspec.Meta(max_length=64)]
Id = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NESTED, _ALWAYS_STORABLE = (dict, list), frozenset({int, bool, type(None)})
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Fields(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of all input. Unknown fields are refused, because a misspelt limit would be no limit."""


def parse_object(raw: str | bytes | bytearray) -> dict[str, Any]:
    # The standard parser lets NaN and lone surrogates through, so that their refusal can carry the id.
    try:
        value = json.loads(raw)
    except RecursionError:
        raise Refusal("json.too_deep", max=MAX_NESTING) from None
    except ValueError as error:
        raise Refusal("json.malformed", position=getattr(error, "pos", 0) + 1) from None
    if not isinstance(value, dict):
        raise Refusal("json.not_object")
    return value


def convert(value: object, into: type[T], *, strict: bool = True) -> T:
    """With `strict` off, numbers may be given as text, as they are in a query string."""
    check_storable(value)
    try:
        return msgspec.convert(value, into, strict=strict)
    except msgspec.ValidationError:
        raise explain_fields(value, into, strict=strict) from None


def check_storable(value: object, depth: int = 0) -> None:
    if isinstance(value, str):
        if _UNSTORABLE.search(value):
            raise Refusal("text.unstorable")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Refusal("number.not_finite")
    elif isinstance(value, _NESTED):
        if depth >= MAX_NESTING:
            raise Refusal("json.too_deep", max=MAX_NESTING)
        if isinstance(value, dict):
            check_storable("".join(value))
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) not in _ALWAYS_STORABLE:
                check_storable(item, depth + 1)


def require_text(field: str, text: str) -> None:
    """Refuse text in which a reader would see nothing."""
    if all(char.isspace() or unicodedata.category(char) in ("Cc", "Cf") for char in text):
        raise field_error("empty", field)


def require_line(field: str, text: str) -> None:
    require_text(field, text)
    if CONTROL_CHARACTER.search(text):
        raise field_error("not_one_line", field)


def require_name(field: str, text: str) -> None:
    require_line(field, text)
    if is_reserved(text):
        raise field_error("reserved", field)
