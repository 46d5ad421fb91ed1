"""What a logistic model's coefficients compare: the positive class, and the reference levels."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

from separatrix._base.data.class_names import warn_of_default_positive
from separatrix._base.data.columns import as_level
from separatrix._base.data.partitioned import PartitionedData, Rows
from separatrix._base.data.schema import Schema
from separatrix._base.data.training import Data
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.settings import by_label
from separatrix._base.support.types import Floats
from separatrix._core.runtime import Run
from separatrix.evaluation.inputs import find_positive

# For functions that return data of the kind that they were given.
SomeRows = TypeVar("SomeRows", Data, PartitionedData, Data | PartitionedData)

_MOST_COLUMNS_NAMED = 5


def first_is_positive(positive: Any, data: Rows) -> bool:
    """Whether `positive` names the first of two classes. Warn if only y's declared order does."""
    if positive is None:
        if data.declared_labels and not data.resampled:
            warn_of_default_positive(data.unsorted_classes)
        return False
    if data.n_classes > 2:
        raise ValueError(
            f"positive is {positive!r}, but y has {data.n_classes} classes: "
            f"{listing(data.classes)}. It chooses between two; leave it out."
        )
    return find_positive(positive, data.classes) == 0


def with_classes_swapped(data: SomeRows, run: Run | None = None) -> SomeRows:
    if isinstance(data, Data):
        return replace(data, y=1 - data.y, classes=data.classes[::-1])
    return replace(
        data,
        partitions=data.partitions.then(with_classes_swapped),
        classes=data.classes[::-1],
        class_totals=data.class_totals[::-1].copy(),
        class_counts=data.class_counts[::-1],
    )


def with_classes_weighted(data: SomeRows, run: Run, factors: Floats) -> SomeRows:
    if isinstance(data, Data):
        return replace(data, weight=data.weight * factors[data.y])
    data = data.remade(data.partitions.then(with_classes_weighted, factors), data.schema, run)
    unweighted = data.unweighted and bool((factors == 1).all())
    return replace(data, class_totals=data.class_totals * factors, unweighted=unweighted)


def warn_of_baseline_class(data: Rows) -> None:
    """Call where each of many classes is set against the first."""
    declared = data.unsorted_classes if data.n_classes > 2 and not data.resampled else []
    if declared and declared[0] != (first := data.classes.tolist()[0]):
        warn(
            f"y declares the order {listing(declared)}, but the coefficients set each class "
            f"against the first in sorted order, {first!r}. The predictions are the same either "
            f"way. To set them against {declared[0]!r}, give it a label that sorts first.",
            SuspiciousDataWarning,
        )


def given_references(reference: Any) -> Mapping[Any, Any]:
    reference = {} if reference is None else by_label(reference)
    if not isinstance(reference, Mapping):
        raise ValueError(
            f"reference is {reference!r}. It must be a dict that maps columns to levels."
        )
    return reference


def reference_codes(reference: Any, data: Rows) -> dict[int, int]:
    """Return the code of each level that `reference` chooses, by column.

    Warn of the other categories whose declared order begins with a level that is not our first.
    """
    schema, codes = data.schema, {}
    for key, given in given_references(reference).items():
        j, level = find_column("A key of reference", key, schema), as_level(given)
        levels = schema.levels.get(j, ())
        if level in levels:
            codes[j] = levels.index(level)
        elif not (data.resampled and levels):  # a fold may lack the level
            known = f"its levels are {listing(levels, 20)}" if levels else "it is not a category"
            raise ValueError(f"reference is {given!r} for {schema.names[j]!r}, but {known}.")
    if schema.declared and not data.resampled:
        _warn_of_declared_levels(schema, codes)
    return codes


def find_column(what: str, key: Any, schema: Schema) -> int:
    """Return the position of a column that is given by name or position."""
    if isinstance(key, str) and key in schema.names:
        return schema.names.index(key)
    if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < schema.n_columns:
        return int(key)
    raise ValueError(
        f"{what} is {key!r}, which is not the name or position of a column. The columns are "
        f"{listing(schema.names, 20)}."
    )


def _warn_of_declared_levels(schema: Schema, chosen: Mapping[int, int]) -> None:
    declared: dict[str, Any] = {}
    used = []
    for j, levels in schema.levels.items():
        if j in schema.declared and j not in chosen:
            occurring = set(levels)
            first = next((level for level in schema.declared[j] if level in occurring), levels[0])
            if first != levels[0] and len(declared) < _MOST_COLUMNS_NAMED:
                declared[schema.names[j]] = first
                used.append(f"{levels[0]!r} for {schema.names[j]!r}")
    if declared:
        warn(
            f"A category's reference level is its first in sorted order: {', '.join(used)}. The "
            f"declared order differs; to follow it, give reference={declared!r}.",
            SuspiciousDataWarning,
        )
