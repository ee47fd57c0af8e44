"""Valid input for any declared type, so that a new command or endpoint is covered as soon as it exists."""

from msgspec import inspect


def sample(annotation, named):
    """Required fields only. `named` gives the values that a type cannot, such as ids, by field name."""
    return _value(inspect.type_info(annotation), named)


def _value(kind, named):
    match kind:
        case inspect.Metadata():
            return _value(kind.type, named)
        case inspect.StructType():
            required = [field for field in kind.fields if field.required]
            return {f.name: named[f.name] if f.name in named else _value(f.type, named) for f in required}
        case inspect.UnionType():
            return _value(kind.types[0], named)
        case inspect.CollectionType():
            return [_value(kind.item_type, named)] * (kind.min_length or 0)
        case inspect.DictType():
            return {}
        case inspect.LiteralType():
            return kind.values[0]
        case inspect.EnumType():
            return next(iter(kind.cls)).value
        case inspect.BoolType():
            return True
        case inspect.IntType() | inspect.FloatType():
            return max(kind.ge or 1, (kind.gt or 0) + 1)
        case inspect.StrType():
            return "x" * (kind.min_length or 1)
    raise NotImplementedError(f"teach `sample` to make a {kind}")
