"""Bins for a table in partitions, from summaries of its columns that can be merged."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from separatrix._base.data.partitioned import PartitionedData
from separatrix._base.data.sources import is_sparse
from separatrix._base.data.training import Data
from separatrix._base.support import limits
from separatrix._base.support.job import Job
from separatrix._base.support.types import Array, Codes, Floats, Indices, Matrix
from separatrix._core.nodes import MOST_BINS, Bins
from separatrix._core.shards import cuts_between, rank_values

Bytes = NDArray[np.uint8]

# A column with no more distinct values than this gets the very bins that it would in memory.
_MOST_VALUES = 4096
# Chance in the bins shows in a small table's loss, so its summaries keep every value.
_FEW_ROWS, _FEW_CELLS = 2**16, 2**22


class _Sketch(NamedTuple):
    """A column's distinct values, or some that stand for their neighbours, with their weights."""

    values: Floats
    weights: Floats
    has_missing: bool
    is_category: bool


class Coder(NamedTuple):
    """Gives any partition's cells their agreed bins."""

    n_bins: Codes
    cuts: dict[int, Floats]  # of numbers
    level_bins: dict[int, Bytes]  # of categories, with a last entry for missing values

    def codes(self, X: Matrix) -> Bytes:
        """Return the bins by column and row."""
        limits.check_cells("A binned partition", X.shape[0], X.shape[1], "Use more partitions.")
        codes = np.empty(X.shape[::-1], np.uint8)
        for j, column in enumerate(_columns(X)):
            if j in self.cuts:
                rank_values(column[:, np.newaxis], self.cuts[j], codes[j])
            else:
                codes[j] = self.level_bins[j][np.nan_to_num(column, nan=-1).astype(np.intp)]
        return codes


def agree_on_bins(
    data: PartitionedData, n_levels: Codes, class_factors: Floats, job: Job
) -> tuple[list[Bins], Coder]:
    """Return the bins, as binned tables whose rows mean nothing, and the way to apply them."""
    is_small = data.n_rows <= min(_FEW_ROWS, _FEW_CELLS // len(n_levels))
    most = _FEW_ROWS if is_small else _MOST_VALUES
    sketches: list[_Sketch] = data.partitions.total(
        _sketches, n_levels, class_factors, most, job=job, combine=partial(_merged, most)
    )
    height = max(len(sketch.values) for sketch in sketches) + 1
    column, weight = np.empty((height, 1)), np.empty(height)  # boosting reads only the bins
    tables: list[Bins] = []
    coder = Coder(np.zeros(len(sketches), np.int32), {}, {})
    for j, (values, weights, has_missing, is_category) in enumerate(sketches):
        # The tables need one height, so the rest of each is rows of no weight.
        column[:], weight[:] = np.nan if has_missing else values[-1], 0
        column[: len(values), 0], weight[: len(values)] = values, weights
        tables.append(bins := Bins(job, column, n_levels[j : j + 1], weight, for_boosting=True))
        codes = bins.codes(0)[: len(values)]
        coder.n_bins[j] = len(np.unique(codes))
        if is_category:
            coder.level_bins[j] = np.append(codes, np.uint8(MOST_BINS))
        else:
            coder.cuts[j] = cuts_between(bins) if coder.n_bins[j] > 1 else np.array([np.inf])
    return tables, coder


def _columns(X: Matrix) -> Iterator[Floats]:
    if is_sparse(X):
        X = X.tocsc()
        return (X[:, [j]].toarray().ravel() for j in range(X.shape[1]))
    return (X[:, j] for j in range(X.shape[1]))


def _sketches(
    part: Data, job: Job, n_levels: Codes, class_factors: Floats, most: int
) -> list[_Sketch]:
    is_even = part.unweighted and np.all(class_factors == 1)
    weight = None if is_even else part.weight * class_factors[part.y]
    return [_sketch(x, weight, n, most) for x, n in zip(_columns(part.X), n_levels, strict=True)]


def _sketch(column: Floats, weight: Floats | None, n_levels: int, most: int) -> _Sketch:
    if weight is None and not n_levels:
        return _sketch_evenly(column, most)
    is_present = ~np.isnan(column)
    if has_missing := not is_present.all():
        column, weight = column[is_present], None if weight is None else weight[is_present]
    if n_levels:
        totals = np.bincount(column.astype(np.intp), weight, n_levels).astype(np.float64)
        return _Sketch(np.arange(float(n_levels)), totals, has_missing, True)
    return _Sketch(*_thinned(*_distinct(column, weight), most), has_missing, False)


def _sketch_evenly(column: Floats, most: int) -> _Sketch:
    """Without weights it takes few large arrays, which a Dask worker's malloc makes slowly."""
    ordered = np.sort(column)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    is_end = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[:-1], ordered[1:], out=is_end[1:-1])
    ends = np.flatnonzero(is_end)  # 0, and the number of rows up to each distinct value
    edges = _runs(ends[1:], most)
    values = ordered[ends[(edges[:-1] + edges[1:]) // 2]]
    return _Sketch(values, np.diff(ends[edges]).astype(float), len(ordered) < len(column), False)


def _merged(most: int, first: list[_Sketch], second: list[_Sketch]) -> list[_Sketch]:
    merged = []
    for a, b in zip(first, second, strict=True):
        both = _distinct(np.append(a.values, b.values), np.append(a.weights, b.weights))
        values, weights = both if a.is_category else _thinned(*both, most)
        merged.append(_Sketch(values, weights, a.has_missing or b.has_missing, a.is_category))
    return merged


def _distinct(values: Floats, weight: Floats | None) -> tuple[Floats, Floats]:
    values, positions = np.unique(values, return_inverse=True)
    return values, np.bincount(positions, weight).astype(np.float64)


def _thinned(values: Floats, weights: Floats, most: int) -> tuple[Floats, Floats]:
    """Let the middle one of each run of values stand for it."""
    edges = _runs(np.cumsum(weights), most)
    return values[(edges[:-1] + edges[1:]) // 2], np.add.reduceat(weights, edges[:-1])


def _runs(running: Array, most: int) -> Indices:
    """Return the edges of the runs, given the weight up to each value. Some values stay alone.

    Those are evenly spaced by weight, which finds every heavy value, and also by rank, so that a
    heavy value does not leave the others too few.
    """
    if len(running) <= most:
        return np.arange(len(running) + 1)
    shares = np.linspace(0, 1, most // 4, endpoint=False)
    by_weight = running.searchsorted(shares * running[-1])
    alone = np.append(by_weight, (shares * len(running)).astype(np.intp))
    return np.union1d(np.append(alone, len(running)), alone + 1)
