"""The `monotone` setting of the boosters."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separatrix._base.data.partitioned import Rows
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.settings import by_label, check_choice

Monotone = Mapping[Any, int] | None


def check_monotone(monotone: Monotone, data: Rows) -> NDArray[np.int8] | None:
    """Return 1, -1 or 0 for each column, or None if no column is constrained."""
    if monotone is None:
        return None
    if not isinstance(monotone := by_label(monotone), Mapping):
        raise ValueError(
            f"monotone is {monotone!r}. It must be a dict that maps columns to 1, for a "
            "probability that never falls as the column rises, or -1, for one that never rises."
        )
    directions = np.zeros(data.schema.n_columns, np.int8)
    for column, direction in monotone.items():
        j = _position(column, data)
        directions[j] = check_choice(f"monotone[{column!r}]", direction, (1, -1, 0))
        levels = data.schema.levels.get(j, ())
        if directions[j] and not all(isinstance(level, bool) for level in levels):
            raise ValueError(
                f"monotone names the column {column!r}, whose levels {listing(levels)} have no "
                "order. Make it an ordered category or a number."
            )
    if directions.any() and data.n_classes > 2:
        raise ValueError(
            f"monotone needs two classes, but y has {data.n_classes:,}: {listing(data.classes)}. "
            "With more, no one probability is the one to rise. Fit one class against the rest."
        )
    if not directions.any():
        return None
    if declared := data.unsorted_classes:
        warn(
            f"y declares the order {listing(declared)}, but monotone constrains the probability of "
            f"the second class in sorted order, {declared[0]!r}. For the other, give y as "
            f"y == {declared[1]!r}.",
            SuspiciousDataWarning,
        )
    return directions


def levels_to_bin(
    n_levels: NDArray[np.int32], monotone: NDArray[np.int8] | None
) -> NDArray[np.int32]:
    """A constrained boolean is cut as the number 0 or 1."""
    return n_levels if monotone is None else n_levels * (monotone == 0)


def describe_monotone(monotone: Mapping[str, int]) -> str:
    """Say, for a summary, which way the probability of the second class moves with each column."""
    ways = (("never falls", 1), ("never rises", -1))
    named = {way: [name for name in monotone if monotone[name] == sign] for way, sign in ways}
    clauses = [f"{way} with {listing(names, len(names))}" for way, names in named.items() if names]
    return f"The probability of the second class {', and '.join(clauses)}." if clauses else ""


def by_name(directions: NDArray[np.int8] | None, data: Rows) -> dict[str, int]:
    if directions is None:
        return {}
    return {data.schema.name(j): int(directions[j]) for j in np.flatnonzero(directions).tolist()}


def _position(column: Any, data: Rows) -> int:
    """A name comes before a position, since a frame's names may be numbers."""
    names = data.schema.names
    if str(column) in names:
        return names.index(str(column))
    if (
        isinstance(column, Integral)
        and not isinstance(column, bool)
        and 0 <= int(column) < len(names)
    ):
        return int(column)
    raise ValueError(
        f"monotone names the column {column!r}, but the columns are {listing(names)}. Give a "
        "name, or a position from 0."
    )
