"""Missing values, for the models that cannot handle them themselves."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from separatrix._base.data.partitioned import PartitionedData, Rows
from separatrix._base.data.schema import UNSEEN, Schema
from separatrix._base.data.sources import is_sparse
from separatrix._base.data.training import Data, cells_where
from separatrix._base.numerics.moments import weighted_median
from separatrix._base.numerics.ranks import medians
from separatrix._base.results.table import Table
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Floats, Indices, Matrix
from separatrix._core.runtime import Run

Training = TypeVar("Training", bound=Rows)


class _Gaps(NamedTuple):
    weight: Floats  # by column
    first_row: int | None


def refuse_missing(X: Matrix, schema: Schema, owner: str) -> None:
    rows, columns = cells_where(X, np.isnan)
    if len(rows):
        raise _refusal(np.unique(columns), rows[0], schema, owner)


def refuse_gaps(data: Rows, owner: str) -> None:
    """`refuse_missing` in training, which names the row as the user counts it."""
    weight, first_row = _gaps(data)
    if first_row is not None:
        raise _refusal(np.flatnonzero(weight), first_row, data.schema, owner)


def impute(data: Training) -> tuple[Training, Floats, Table]:
    """Return complete data, per column the value that stands for a missing one, and an account.

    That is the median of a number and a level of its own for a category. A category that was
    complete in training has no such level, and gets the average effect.
    """
    missing, levels = _gaps(data).weight, dict(data.schema.levels)
    if isinstance(data, Data):
        fill = column_medians(data.X, data.weight)
    else:
        fill = np.nan_to_num(medians(data.partitions, _numbers, job=Run(1)))
    for j, known in data.schema.levels.items():
        fill[j] = UNSEEN
        if missing[j]:
            fill[j], levels[j] = len(known), (*known, None)
    schema, account = replace(data.schema, levels=levels), _describe(data, missing, fill)
    filled: Rows
    if isinstance(data, PartitionedData):
        totals = {
            j: np.append(totals, missing[j]) if missing[j] else totals
            for j, totals in data.level_totals.items()
        }
        partitions = data.partitions.then(_filled, schema, fill)
        filled = replace(
            data, partitions=partitions, schema=schema, level_totals=totals, complete=True
        )
    else:
        filled = _filled(data, None, schema, fill)
    return filled, fill, account  # type: ignore[return-value]


def _filled(part: Data, job: Run | None, schema: Schema, fill: Floats) -> Data:
    X = part.X if part.complete else fill_missing(part.X, fill)
    return replace(part, X=X, schema=schema, complete=True)


def _numbers(part: Data, job: Run) -> Iterator[tuple[Floats, Floats]]:
    X = part.X.tocsc() if is_sparse(part.X) else part.X
    for j in range(X.shape[1]):
        if j in part.schema.levels:
            yield np.empty(0), np.empty(0)
        else:
            yield X[:, [j]].toarray().ravel() if is_sparse(X) else X[:, j], part.weight


def _gaps(data: Rows) -> _Gaps:
    if data.complete:
        return _Gaps(np.zeros(data.schema.n_columns), None)
    return data.partitions.total(_find_gaps, job=Run(1), combine=_both_gaps)


def _find_gaps(part: Data, job: Run) -> _Gaps:
    rows, columns = cells_where(part.X, np.isnan)
    weight = np.bincount(columns, part.weight[rows], part.schema.n_columns).astype(np.float64)
    return _Gaps(weight, int(part.origin[rows[0]]) if len(rows) else None)


def _both_gaps(first: _Gaps, second: _Gaps) -> _Gaps:
    row = second.first_row if first.first_row is None else first.first_row
    return _Gaps(first.weight + second.weight, row)


def _refusal(columns: Indices, row: int, schema: Schema, owner: str) -> ValueError:
    names = listing([schema.names[j] for j in columns], 20)
    return ValueError(
        f"X has missing values (NaN) in the columns {names}, first in row {row}. Fit {owner} with "
        "missing='impute', or use a tree model, which handles them itself."
    )


def _describe(data: Rows, missing: Floats, fill: Floats) -> Table:
    """Return a row for each column that has gaps."""
    schema, gappy = data.schema, np.flatnonzero(missing).tolist()

    def filled_with(j: int) -> str:
        if j in schema.levels:
            return "a level of its own"
        if j in schema.time_kinds:
            return f"the median, {schema.format_time(j, fill[j])}"
        return f"the median, {fill[j]:.6g}" if missing[j] < total else "0, since it has no value"

    total = data.total_weight * (1 - 1e-12)
    return Table(
        {
            "column": np.array([schema.name(j) for j in gappy], dtype=object),
            "missing": missing[gappy],
            "value": np.where([j in schema.levels for j in gappy], np.nan, fill[gappy]),
            "filled_with": np.array([filled_with(j) for j in gappy], dtype=object),
        }
    )


def fill_missing(X: Matrix, fill: Floats) -> Matrix:
    if not is_sparse(X):
        X = np.asarray(X)
        return np.where(np.isnan(X), fill, X)
    X = X.copy()
    X.data = np.where(np.isnan(X.data), fill[X.indices], X.data)
    return X


def column_medians(X: Matrix, weight: Floats) -> Floats:
    if not is_sparse(X):
        return np.array([_median_of_present(X[:, j], weight) for j in range(X.shape[1])])
    medians = np.zeros(X.shape[1])
    X = X.tocsc()
    mostly_stored = (X != 0).T @ weight >= weight.sum() / 2  # the others have median zero
    for j in np.flatnonzero(mostly_stored):
        medians[j] = _median_of_present(X[:, [j]].toarray().ravel(), weight)
    return medians


def _median_of_present(column: Floats, weight: Floats) -> float:
    present = ~np.isnan(column)
    return weighted_median(column[present], weight[present]) if present.any() else 0.0
