"""Bins for a table in partitions, from summaries of its columns that can be merged."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from separatrix._base.data.sources import is_sparse
from separatrix._base.data.training import Data
from separatrix._base.support import limits
from separatrix._base.support.job import Job
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Codes, Floats, Matrix
from separatrix._core.nodes import MOST_BINS, Bins
from separatrix._core.shards import cuts_between, rank_values

Bytes = NDArray[np.uint8]

# A column with no more distinct values than this gets the very bins that it would in memory.
_MOST_VALUES = 4096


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
    partitions: Partitions[Data], n_levels: Codes, class_factors: Floats, job: Job
) -> tuple[list[Bins], Coder]:
    """Return the bins, as binned tables whose rows mean nothing, and the way to apply them."""
    sketches = partitions.total(_sketches, n_levels, class_factors, job=job, combine=_merged)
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


def _sketches(part: Data, job: Job, n_levels: Codes, class_factors: Floats) -> list[_Sketch]:
    is_even = part.unweighted and np.all(class_factors == 1)
    weight = None if is_even else part.weight * class_factors[part.y]
    return [_sketch(x, weight, n) for x, n in zip(_columns(part.X), n_levels, strict=True)]


def _sketch(column: Floats, weight: Floats | None, n_levels: int) -> _Sketch:
    is_present = ~np.isnan(column)
    if has_missing := not is_present.all():
        column, weight = column[is_present], None if weight is None else weight[is_present]
    if n_levels:
        totals = np.bincount(column.astype(np.intp), weight, n_levels).astype(np.float64)
        return _Sketch(np.arange(float(n_levels)), totals, has_missing, True)
    return _Sketch(*_thinned(*_distinct(column, weight)), has_missing, False)


def _merged(first: list[_Sketch], second: list[_Sketch]) -> list[_Sketch]:
    merged = []
    for a, b in zip(first, second, strict=True):
        both = _distinct(np.append(a.values, b.values), np.append(a.weights, b.weights))
        values, weights = both if a.is_category else _thinned(*both)
        merged.append(_Sketch(values, weights, a.has_missing or b.has_missing, a.is_category))
    return merged


def _distinct(values: Floats, weight: Floats | None) -> tuple[Floats, Floats]:
    if weight is None:
        values, counts = np.unique(values, return_counts=True)
        return values, counts.astype(np.float64)
    values, positions = np.unique(values, return_inverse=True)
    return values, np.bincount(positions, weight).astype(np.float64)


def _thinned(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Keep some values as they are, and let the middle one of each run between stand for it.

    Those kept are evenly spaced by weight, which finds every heavy value, and also by rank, so that
    a heavy value does not leave the others too few.
    """
    if len(values) <= _MOST_VALUES:
        return values, weights
    shares, running = np.linspace(0, 1, _MOST_VALUES // 4, endpoint=False), np.cumsum(weights)
    kept = np.append(running.searchsorted(shares * running[-1]), (shares * len(values)).astype(int))
    edges = np.union1d(np.append(kept, len(values)), kept + 1)
    return values[(edges[:-1] + edges[1:]) // 2], np.add.reduceat(weights, edges[:-1])
