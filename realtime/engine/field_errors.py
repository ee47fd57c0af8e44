"""Says in plain words what is wrong with a field. The decoder only finds that something is."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import inspect

from realtime.errors import Param, Refusal

_SCALARS: Mapping[type, tuple[type, str]] = {
    inspect.StrType: (str, "not_text"),
    inspect.IntType: (int, "not_a_whole_number"),
    inspect.FloatType: (float, "not_a_number"),
    inspect.BoolType: (bool, "not_true_or_false"),
}


def field_error(problem: str, field: str, **params: Param) -> Refusal:
    """`field` is a path such as `settings.max_members`. Its `label` is the last part, in words."""
    label = re.sub(r".*\.|\[\d+]", "", field).replace("_", " ") or "request"
    return Refusal(f"field.{problem}", field=field, label=label, **params)


def explain_fields(value: object, expected: type, *, strict: bool) -> Refusal:
    return next(_errors(value, inspect.type_info(expected), "", strict), field_error("malformed", ""))


def _errors(value: Any, kind: inspect.Type, field: str, strict: bool) -> Iterator[Refusal]:
    prefix = field and f"{field}."
    match kind:
        case inspect.UnionType():
            if value is not None or not kind.includes_none:
                yield from _errors(value, kind.types[0], field, strict)
        case inspect.StructType() if isinstance(value, dict):
            declared = {each.name: each for each in kind.fields}
            for name, item in value.items():
                if name in declared:
                    yield from _errors(item, declared[name].type, prefix + name, strict)
                elif kind.forbid_unknown_fields:
                    yield field_error("unknown", prefix + name[:64])
            missing = (each.name for each in kind.fields if each.required and each.name not in value)
            yield from (field_error("missing", prefix + name) for name in missing)
        case inspect.DictType() if isinstance(value, dict):
            for name, item in value.items():
                yield from _errors(name, kind.key_type, field, strict)
                yield from _errors(item, kind.value_type, prefix + name[:64], strict)
        case inspect.CollectionType() if isinstance(value, list):
            yield from _length_errors(len(value), kind, field, "too_many")
            for place, item in enumerate(value):
                yield from _errors(item, kind.item_type, f"{field}[{place}]", strict)
        case inspect.CollectionType():
            yield field_error("not_a_list", field)
        case inspect.LiteralType() | inspect.EnumType():
            choices = kind.values if isinstance(kind, inspect.LiteralType) else tuple(kind.cls)
            if value not in choices:
                yield field_error("not_a_choice", field, choices=", ".join(map(str, choices)))
        case _ if type(kind) in _SCALARS:
            yield from _scalar_errors(value, kind, field, strict)
        case _:
            yield field_error("malformed", field)


def _scalar_errors(value: Any, kind: inspect.Type, field: str, strict: bool) -> Iterator[Refusal]:
    plain, wrong_type = _SCALARS[type(kind)]
    try:
        value = msgspec.convert(value, plain, strict=strict)
    except msgspec.ValidationError:
        yield field_error(wrong_type, field)
        return
    if isinstance(kind, inspect.StrType):
        yield from _length_errors(len(value), kind, field, "too_long")
        if kind.pattern and not re.search(kind.pattern, value):
            yield field_error("malformed", field)
    elif isinstance(kind, inspect.IntType | inspect.FloatType):
        if kind.ge is not None and value < kind.ge:
            yield field_error("too_low", field, min=_tidy(kind.ge))
        if kind.gt is not None and value <= kind.gt:
            yield field_error("not_above", field, min=_tidy(kind.gt))
        if kind.le is not None and value > kind.le:
            yield field_error("too_high", field, max=_tidy(kind.le))


def _length_errors(
    length: int, kind: inspect.StrType | inspect.CollectionType, field: str, too_long: str
) -> Iterator[Refusal]:
    if kind.min_length and not length:
        yield field_error("empty", field)
    if isinstance(kind, inspect.CollectionType) and 0 < length < (kind.min_length or 0):
        yield field_error("too_few", field, min=kind.min_length or 0)
    if kind.max_length is not None and length > kind.max_length:
        yield field_error(too_long, field, max=kind.max_length)


def _tidy(bound: float) -> float:
    return int(bound) if bound == int(bound) else bound
