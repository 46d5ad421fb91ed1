"""One column, from any source, as numbers or as a category."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np

from separatrix._base.data.times import (
    TIME_TYPES,
    TimeKind,
    array_seconds,
    is_time,
    kind_of_time,
    object_seconds,
)
from separatrix._base.support.types import Array, Codes, Floats, Level

Kind = Literal["number", "category"] | TimeKind


@dataclass(frozen=True)
class Column:
    """Numbers, seconds, or positions in `levels`; NaN where the value is missing."""

    values: Floats
    kind: Kind = "number"
    levels: tuple[Level, ...] = ()
    categorical: bool = False  # the frame calls it a category, so its text needs no second look
    declared: tuple[Level, ...] = ()  # the levels as its author listed them, with or without rows
    ordered: bool = False  # that list is a ranking, and `levels` follows it
    zone: str | None = None  # of dates
    stored: Array | None = None  # plain numbers, in the type and memory in which they came
    cells: Callable[[], Sequence[Any]] | None = None  # of integers, which `values` may have rounded


def read_array(name: str, array: Array) -> Column:
    if isinstance(array, np.ma.MaskedArray):
        column = read_array(name, array.data)
        values = np.where(np.ma.getmaskarray(array), np.nan, column.values)
        return replace(column, values=values, cells=column.cells and array.tolist, stored=None)
    match array.dtype.kind:
        case "i" | "u":
            return Column(array.astype(np.float64), stored=array, cells=array.tolist)
        case "f":
            return Column(array.astype(np.float64, copy=False), stored=array)
        case "b":
            return Column(array.astype(np.float64), "category", (False, True))
        case "M":
            return Column(array_seconds(array), "date")
        case "m":
            return Column(array_seconds(array), "duration")
        case "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    return read_objects(name, array.tolist())


def read_objects(name: str, cells: Sequence[Any]) -> Column:
    """Let the cells' types decide: any text makes the column a category."""
    column = read_distinct(name, *factorize(name, cells))
    return replace(column, cells=lambda: cells) if column.kind == "number" else column


def read_distinct(name: str, distinct: list[Any], codes: Codes) -> Column:
    """`read_objects` for cells that are factorized already."""
    present = [value for value in distinct if not is_missing(value)]
    if present and all(map(is_time, present)):
        seconds = _per_row(map(object_seconds, present), distinct, codes)
        zone = getattr(present[0], "tzinfo", None)
        return Column(seconds, kind_of_time(present[0]), zone=zone and str(zone))
    if all(map(is_number, present)):
        return Column(_per_row(map(float, present), distinct, codes))
    for value in present:
        if not isinstance(value, (str, bytes, bool, np.bool_, Real, Decimal, *TIME_TYPES)):
            raise _not_a_cell(name, value)
    return _category(distinct, codes, order=None)


def read_categorical(
    distinct: list[Any], codes: Codes, declared: Sequence[Any], ordered: bool
) -> Column:
    order = tuple(map(as_level, declared))
    column = _category(distinct, codes, order=order if ordered else None)
    return replace(column, categorical=True, declared=order, ordered=ordered)


def factorize(name: str, cells: Sequence[Any]) -> tuple[list[Any], Codes]:
    """Return the distinct cells as first met, and each cell's position among them."""
    seen: dict[Any, int] = {}
    try:
        codes = [seen.setdefault(cell, len(seen)) for cell in cells]
    except TypeError:
        raise _not_a_cell(name, next((c for c in cells if c.__hash__ is None), None)) from None
    return list(seen), np.array(codes, dtype=np.int32)


def is_missing(value: Any) -> bool:
    # pandas.NA has no truth value; NaN and NaT differ from themselves.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool | np.timedelta64)


def as_level(value: Any) -> Level:
    """Return the plain value by which a level is matched and stored."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return str.__str__(value)  # of an enum, its value and not its name
    return value if type(value) in (bool, int, float) else str(value)


def sorted_levels(occurring: set[Level], order: Sequence[Level] | None) -> tuple[Level, ...]:
    if order is None:
        return tuple(sorted(occurring, key=lambda level: (isinstance(level, str), level)))
    return tuple(level for level in order if level in occurring)


def _category(distinct: list[Any], codes: Codes, order: Sequence[Level] | None) -> Column:
    present = [as_level(value) for value in distinct if not is_missing(value)]
    levels = sorted_levels(set(present), order)
    position = {level: float(code) for code, level in enumerate(levels)}
    values = _per_row((position[level] for level in present), distinct, codes)
    return Column(values, "category", levels)


def _per_row(of_present: Iterable[float], distinct: list[Any], codes: Codes) -> Floats:
    table = np.full(len(distinct), np.nan)
    table[[not is_missing(value) for value in distinct]] = list(of_present)
    return table[codes]


def _not_a_cell(name: str, value: object) -> TypeError:
    return TypeError(
        f"Column {name!r} holds a {type(value).__name__}, but each cell of the argument must be "
        "a string, a real number, a boolean or a time. Convert or drop the column."
    )
