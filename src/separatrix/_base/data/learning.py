"""Reading a training table: its columns as one matrix, and the `Schema` that describes them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separatrix._base.data.columns import Column
from separatrix._base.data.schema import Schema, empty_matrix
from separatrix._base.data.sources import Source, as_float_matrix, default_name
from separatrix._base.data.split_matrix import SplitMatrix, is_readable
from separatrix._base.data.suspicions import inspect_category
from separatrix._base.data.times import TimeKind
from separatrix._base.support import limits
from separatrix._base.support.types import Array, Matrix


def learn_schema(
    source: Source, keep_sparse: bool, limit_levels: bool = True, in_place: bool = False
) -> tuple[Schema, Matrix]:
    """Read a training table; with `in_place`, into a `SplitMatrix` rather than a copy."""
    names = source.text_names

    def inspect(j: int, column: Column) -> None:
        name = names[j] if names else default_name(j)
        if finding := inspect_category(name, column, source.library):
            source.findings.append(finding)
            finding.warn()
        if limit_levels:
            _check_levels(name, column)

    described, X = read_columns(source, keep_sparse, in_place, inspect)
    return schema_of(source.shape[1], names, described).without_unused_levels(X)


def read_columns(
    source: Source,
    keep_sparse: bool,
    in_place: bool,
    on_category: Callable[[int, Column], None] | None = None,
) -> tuple[dict[int, Column], Matrix]:
    """Return the columns that are not plain numbers, without their values, and the matrix."""
    n_rows, n_columns = source.shape
    if source.numbers is not None:
        return {}, as_float_matrix(source.numbers, keep_sparse, in_place)
    X = empty_matrix(n_rows, 0 if in_place else n_columns)
    parts, described = [], {}
    for j in range(n_columns):
        column = source.column(j)
        if in_place:
            parts.append(_compact(column)[:, np.newaxis])
        else:
            X[:, j] = column.values
        if column.kind == "category" and on_category:
            on_category(j, column)
        if column.kind != "number":
            described[j] = replace(column, values=np.empty(0), stored=None, cells=None)
    return described, SplitMatrix(parts, n_rows) if in_place else X


def schema_of(
    n_columns: int, names: tuple[str, ...] | None, described: dict[int, Column]
) -> Schema:
    levels, declared, ordered, zones = {}, {}, [], {}
    times: dict[int, TimeKind] = {}
    for j, column in described.items():
        if column.kind == "category":
            levels[j] = column.levels
            if column.declared:
                declared[j] = tuple(dict.fromkeys(column.declared))
                ordered += [j] * column.ordered
        elif column.kind != "number":
            times[j] = column.kind
            if column.zone:
                zones[j] = column.zone
    return Schema(n_columns, names, levels, tuple(times), times, zones, declared, tuple(ordered))


def _compact(column: Column) -> Array:
    """Return the caller's own numbers, or else the values in the least type that holds them."""
    if column.stored is not None and is_readable(column.stored):
        return column.stored
    if column.kind != "category" or len(column.levels) > limits.MAX_LEVELS:
        return np.require(column.values, requirements="A")
    if np.isnan(column.values).any():
        return column.values.astype(np.float32)
    return column.values.astype(np.min_scalar_type(len(column.levels)))


def _check_levels(name: str, column: Column) -> None:
    if len(column.levels) > limits.MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(column.levels):,} levels, past the limit of "
            f"{limits.MAX_LEVELS:,}. Drop it if it is an identifier, or else group its levels."
        )
