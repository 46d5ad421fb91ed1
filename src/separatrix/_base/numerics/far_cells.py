"""A few cells so far from the rest of their column that they alone set its mean and deviation."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.sources import is_sparse
from separatrix._base.data.training import Data
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import warn
from separatrix._base.support.types import Floats, Indices, Mask, Matrix
from separatrix._core.runtime import Run

_SAMPLE_ROWS = 63
# A column is searched only if its deviation is this many times the usual distance of its values.
_SUSPICIOUS_SPREAD = 100
# Cells are far if they lie this many times farther from the median than any of the others. Even a
# Cauchy sample has such a gap only once in as many columns.
_GAP = 1e5
_LARGEST_SHARE = 0.1
_MOST_WARNINGS = 5
_MOST_SPARSE_SUSPECTS = 10
_LEAST_EXPONENT, _N_EXPONENTS = -1074, 2100  # of float64

# By column: its central value, and the half distance from that beyond which a cell is far.
FarCells: TypeAlias = dict[int, tuple[float, float]]


class _Octaves(NamedTuple):
    """Of each column's half distances above 0, by their power of two. No gap lies within one."""

    n_cells: Indices
    low: Floats
    high: Floats


class _Sighting(NamedTuple):
    rows: Indices  # the first far row, if any
    values: Floats
    n_far: int
    low: float  # of the other cells
    high: float


def sample_step(n_rows: int) -> int:
    return math.ceil(n_rows / _SAMPLE_ROWS)


def usual_values(X: Matrix, columns: Indices) -> tuple[Floats, Floats]:
    """Return for each column a central value, and the usual distance of other values from it.

    Both come from a sample, and resist outliers. The distance is 0 if the sample is constant.
    """
    sample = np.sort(X[:: sample_step(len(X))][:, columns], axis=0)
    centre = sample[len(sample) // 2]
    halves = np.sort(np.abs(sample / 2 - centre / 2), axis=0)  # a whole distance could overflow
    middle = len(halves) - 1 - np.count_nonzero(halves, axis=0) // 2
    with np.errstate(over="ignore"):
        return centre, 2 * halves[middle, np.arange(len(columns))]


def sample_rows(part: Data, run: Run, n_rows: int) -> Floats:
    """Return a partition's share of the sample of a table of `n_rows`.

    Most sparse columns have too few entries for a sample, so theirs is the sizes of any entries.
    """
    X = part.X
    if is_sparse(X):
        return np.asarray(np.abs(X.data[:: max(1, X.nnz // _SAMPLE_ROWS)]))
    step = sample_step(n_rows)
    start = 0 if part.earlier is None else -int(part.earlier.sum()) % step
    return np.array(X[start::step], np.float64)


def warn_of_far_cells(
    data: Rows,
    columns: Indices,
    spread: Floats,
    run: Run | None = None,
    sample: Floats | None = None,
) -> None:
    """Name the far cells of these numeric columns, whose deviations are `spread`.

    Given the `sample_rows` of all partitions, it makes no pass unless some column is suspect.
    """
    run = run or Run(1)
    warn_of_cells(data, find_far_cells(data, columns, spread, run, sample), run)


def find_far_cells(
    data: Rows, columns: Indices, spread: Floats, run: Run, sample: Floats | None = None
) -> FarCells:
    if not len(columns):
        return {}
    if sample is None:
        sample = np.concatenate(data.partitions.each(sample_rows, data.n_rows, job=run))
    if sample.ndim == 1:
        usual_size = np.median(sample) if len(sample) else np.inf
        suspects = np.flatnonzero(spread / _SUSPICIOUS_SPREAD > usual_size)
        suspects = suspects[np.argsort(-spread[suspects])[:_MOST_SPARSE_SUSPECTS]]
        centre = np.zeros(len(columns))
    else:
        centre, usual = usual_values(sample, columns)
        suspects = np.flatnonzero(spread / _SUSPICIOUS_SPREAD > usual)
    if not len(suspects):
        return {}
    centres = dict(zip(columns[suspects].tolist(), centre[suspects].tolist(), strict=True))
    octaves = data.partitions.total(_count_octaves, centres, job=run, combine=_merged_octaves)
    cuts = {j: _last_gap(own, data.n_rows) for j, own in octaves.items()}
    return {j: (centres[j], cut) for j, cut in cuts.items() if cut is not None}


def rows_with_far_cells(X: Matrix, far: FarCells) -> Mask:
    marks = [_half_distances(X, j, centre) > cut for j, (centre, cut) in far.items()]
    return np.asarray(np.any(marks, axis=0))


def warn_of_cells(data: Rows, far: FarCells, run: Run) -> None:
    named = dict(list(far.items())[:_MOST_WARNINGS])
    partitions = data.partitions.each(_sight, named, job=run) if named else []
    for j, own in zip(named, zip(*partitions, strict=True), strict=True):
        first, n_far = next(seen for seen in own if seen.n_far), sum(seen.n_far for seen in own)
        low, high = min(seen.low for seen in own), max(seen.high for seen in own)
        more = f" and is as far out in {n_far - 1:,} more" if n_far > 1 else ""
        warn(
            f"Column {data.schema.names[j]!r} is {first.values[0]:g} in row "
            f"{first.rows[0]}{more}, while its other values run from {low:g} to "
            f"{high:g}. That swamps the column's mean and deviation, so the model may lose "
            "the column. If the value stands for 'missing', make it NaN; otherwise correct it or "
            "transform the column.",
            SuspiciousDataWarning,
        )


def _column(X: Matrix, j: int) -> Floats:
    return np.asarray(X[:, [j]].toarray().ravel() if is_sparse(X) else X[:, j])


def _half_distances(X: Matrix, j: int, centre: float) -> Floats:
    return np.abs(_column(X, j) / 2 - centre / 2)


def _count_octaves(part: Data, run: Run, centres: dict[int, float]) -> dict[int, _Octaves]:
    found = {}
    for j, centre in centres.items():
        distance = _half_distances(part.X, j, centre)
        distance = distance[distance > 0].view(np.float64)  # ufunc.at is slow on unpickled types
        octave = np.frexp(distance)[1] - _LEAST_EXPONENT
        low, high = np.full(_N_EXPONENTS, np.inf), np.zeros(_N_EXPONENTS)
        np.minimum.at(low, octave, distance)
        np.maximum.at(high, octave, distance)
        found[j] = _Octaves(np.bincount(octave, minlength=_N_EXPONENTS), low, high)
    return found


def _merged_octaves(first: dict[int, _Octaves], second: dict[int, _Octaves]) -> dict[int, _Octaves]:
    return {
        j: _Octaves(a.n_cells + b.n_cells, np.minimum(a.low, b.low), np.maximum(a.high, b.high))
        for (j, a), b in zip(first.items(), second.values(), strict=True)
    }


def _last_gap(octaves: _Octaves, n_rows: int) -> float | None:
    """A column of one common value and a few equal others has no gap, whatever its units."""
    count, low, high = (own[octaves.n_cells > 0] for own in octaves)
    if not len(gaps := np.flatnonzero(low[1:] / _GAP > high[:-1])):
        return None
    # Rounding can leave specks beside a common value, and above them a gap that means nothing.
    most = min(math.ceil(_LARGEST_SHARE * n_rows), count.sum() / 2)
    return float(high[gaps[-1]]) if count[gaps[-1] + 1 :].sum() <= most else None


def _sight(part: Data, run: Run, far: FarCells) -> list[_Sighting]:
    found = []
    for j, own in far.items():
        column, is_far = _column(part.X, j), rows_with_far_cells(part.X, {j: own})
        rows, others = np.flatnonzero(is_far), column[~is_far]
        ends = others.min(initial=np.inf), others.max(initial=-np.inf)
        found.append(_Sighting(part.origin[rows[:1]], column[rows[:1]], len(rows), *ends))
    return found
