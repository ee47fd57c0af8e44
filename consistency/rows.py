"""Passes a statement any number of rows as parameters.

Several go as one array for each column. A single row, which is the usual case, goes as it is: both the driver
and PostgreSQL take much longer over arrays.
"""

from collections.abc import Sequence
from functools import lru_cache


@lru_cache(maxsize=128)
def table(types: tuple[str, ...], single: bool, first: int = 1) -> str:
    """For a FROM clause. `first` is the number of its first parameter."""
    parameters = [f"${number}::{name}" for number, name in enumerate(types, first)]
    if single:
        return f"(VALUES ({', '.join(parameters)}))"
    # Inside subqueries, the arrays' lengths do not make PostgreSQL plan the statement afresh each time.
    return f"unnest({', '.join(f'(SELECT {parameter}[])' for parameter in parameters)})"


def arguments(rows: Sequence[Sequence[object]]) -> Sequence[object]:
    """For `table`. There must be at least one row."""
    return rows[0] if len(rows) == 1 else list(zip(*rows, strict=True))
