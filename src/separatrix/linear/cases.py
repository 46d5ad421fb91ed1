"""The rows of a linear model as they lie in partitions, and what one pass learns of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from separatrix._base.data.sources import is_sparse
from separatrix._base.data.split_matrix import SplitMatrix
from separatrix._base.data.training import Data
from separatrix._base.numerics.far_cells import sample_step
from separatrix._base.support.dask_partitions import DaskPartitions
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Array, Codes, Floats, Indices, Matrix
from separatrix._core import glm
from separatrix._core.runtime import Run

# A prime, so that rows which come in a cycle are still sampled evenly.
SAMPLE_EVERY = 17
# A task for one partition's sample would take longer to schedule than to run.
_SAMPLES_PER_PART = 12
_FEWEST_FEW_ROWS = 30  # rows of weight 0 may have left fewer


class Cases(NamedTuple):
    """One partition's rows. X has the columns that the design reads."""

    X: Matrix
    y: Codes
    weight: Floats
    origin: Indices
    groups: Array | None
    offset: Floats | None

    @classmethod
    def of(cls, data: Data, run: Run, offset: Floats | None = None) -> Self:
        return cls(data.X, data.y, data.weight, data.origin, data.groups, offset)

    @classmethod
    def blank(cls, ranges: "Ranges") -> Self:
        """Return a row of zeros with no label, which stands for the layout of rows elsewhere."""
        X: Matrix = np.zeros((1, len(ranges.mean)))
        if ranges.filled is not None:
            from scipy.sparse import csr_array

            X = csr_array(X)
        return cls(X, np.empty(0, np.int32), np.empty(0), np.empty(0, np.intp), None, None)

    def take(self, rows: Indices) -> "Cases":
        """Return a copy, which does not keep the partition alive."""
        X = self.X.with_rows(rows) if isinstance(self.X, SplitMatrix) else self.X[rows]
        return Cases._make([X, *(None if own is None else own[rows] for own in self[1:])])


class Ranges(NamedTuple):
    """By column of X. Those of a category's codes mean nothing."""

    low: Floats
    high: Floats
    mean: Floats
    filled: Floats | None  # of a sparse X: the share of the rows that have an entry

    @classmethod
    def of(cls, cases: Cases, run: Run) -> Self:
        X, weight = cases.X, cases.weight
        if not is_sparse(X):
            ranges = glm.column_ranges(run, X, weight) if X.shape[1] else np.empty((3, 0))
            return cls(ranges[0], ranges[1], ranges[2], None)
        filled = np.bincount(X.indices, minlength=X.shape[1]) / X.shape[0]
        low, high = np.where(filled == 1, [[np.inf], [-np.inf]], 0)
        # With the dtype of an unpickled array, NumPy's ufunc.at is twenty times slower.
        np.minimum.at(low, X.indices, X.data.view(np.float64))
        np.maximum.at(high, X.indices, X.data.view(np.float64))
        return cls(low, high, np.clip((weight / weight.sum()) @ X, low, high), filled)


class _Census(NamedTuple):
    """Of one partition."""

    first_row: int  # of the user's table, by which the partition knows itself
    n_rows: int
    class_totals: Floats
    least_weight: float
    offset_total: float | None


class _Survey(NamedTuple):
    """Of some partitions."""

    census: list[_Census | None]
    few_rows: list[Floats]
    ranges: Ranges | None = None
    n_rows: int = 0
    weight: float = 0


@dataclass(frozen=True, eq=False)
class Elsewhere:
    """Rows that lie on Dask's workers. No partition is empty."""

    cases: Partitions[Cases]
    census: list[_Census]
    run: Run
    filled: Floats | None = None  # as in `Ranges`
    few_rows: Floats | None = None  # which spare the search for far cells a pass

    @classmethod
    def surveyed(
        cls, cases: Partitions[Cases], n_classes: int, n_rows: int, run: Run
    ) -> tuple["Elsewhere", Ranges]:
        found: _Survey = cases.total(_survey, n_classes, n_rows, job=run, combine=_merged)
        assert found.ranges is not None
        rows = replace(cls._counted(cases, found.census, run), filled=found.ranges.filled)
        if sum(map(len, found.few_rows)) > _FEWEST_FEW_ROWS:
            rows = replace(rows, few_rows=np.vstack(found.few_rows))
        return rows, found.ranges

    @cached_property
    def n_rows(self) -> int:
        return sum(own.n_rows for own in self.census)

    @property
    def class_totals(self) -> Floats:
        return np.asarray(np.sum([own.class_totals for own in self.census], axis=0))

    @property
    def least_weight(self) -> float:
        return min(own.least_weight for own in self.census)

    @property
    def mean_offset(self) -> float | None:
        totals = [own.offset_total for own in self.census if own.offset_total is not None]
        return float(sum(totals) / self._weights.sum()) if totals else None

    @cached_property
    def sample(self) -> "Elsewhere":
        """The very rows that a fit in memory samples. They stay on the workers."""
        starts = np.cumsum([0, *(own.n_rows for own in self.census)]).tolist()
        phases = {k: (-starts[k] % SAMPLE_EVERY,) for k in range(len(self.census))}
        cases = _on_dask(self.cases).each_with(_sampled, phases)
        cases = cases.merged(_stacked, _SAMPLES_PER_PART).kept(None)
        census = cases.each(_count, len(self.class_totals), job=self.run)
        return replace(self._counted(cases, census, self.run), filled=self.filled)

    def within_partitions(self, running: Floats) -> dict[int, Floats]:
        """Turn running weights of the whole into those of the partitions, by their first rows."""
        starts = np.cumsum(self._weights) - self._weights
        holder = np.searchsorted(starts, running, side="right") - 1
        return {
            self.census[k].first_row: running[holder == k] - starts[k] for k in set(holder.tolist())
        }

    @cached_property
    def _weights(self) -> Floats:
        return np.array([own.class_totals.sum() for own in self.census])

    @classmethod
    def _counted(cls, cases: Partitions[Cases], census: list[_Census | None], run: Run) -> Self:
        if None in census:
            filled = {k: () for k, own in enumerate(census) if own}
            cases = _on_dask(cases).each_with(as_it_is, filled)
        return cls(cases, [own for own in census if own], run)


def as_it_is(cases: Cases, run: Run) -> Cases:
    return cases


def _on_dask(cases: Partitions[Cases]) -> DaskPartitions[Cases]:
    assert isinstance(cases, DaskPartitions)
    return cases


def _count(cases: Cases, run: Run, n_classes: int) -> _Census | None:
    if not len(weight := cases.weight):
        return None
    totals = np.bincount(cases.y, weight, n_classes).astype(np.float64)
    offset = None if cases.offset is None else float(weight @ cases.offset)
    return _Census(int(cases.origin[0]), len(weight), totals, float(weight.min()), offset)


def _survey(cases: Cases, run: Run, n_classes: int, n_rows: int) -> _Survey:
    if not (census := _count(cases, run, n_classes)):
        return _Survey([None], [])
    few = np.flatnonzero(cases.origin % sample_step(n_rows) == 0)
    few_rows = [] if is_sparse(cases.X) else [cases.X[few]]
    return _Survey(
        [census], few_rows, Ranges.of(cases, run), census.n_rows, float(census.class_totals.sum())
    )


def _merged(first: _Survey, second: _Survey) -> _Survey:
    n_rows, weight = first.n_rows + second.n_rows, first.weight + second.weight
    ranges = first.ranges or second.ranges
    if (a := first.ranges) and (b := second.ranges):
        low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
        mean = first.weight / weight * a.mean + second.weight / weight * b.mean
        filled = None
        if a.filled is not None and b.filled is not None:
            filled = (first.n_rows * a.filled + second.n_rows * b.filled) / n_rows
        ranges = Ranges(low, high, np.clip(mean, low, high), filled)
    return _Survey(
        first.census + second.census, first.few_rows + second.few_rows, ranges, n_rows, weight
    )


def _sampled(cases: Cases, run: Run, phase: int) -> Cases:
    return cases.take(np.arange(phase, len(cases.y), SAMPLE_EVERY))


def _stacked(parts: list[Cases], run: Run) -> Cases:
    tables, *by_row = zip(*parts, strict=True)
    X: Matrix
    if is_sparse(tables[0]):
        from scipy.sparse import vstack

        X = vstack(tables, format="csr")
    else:
        X = np.vstack([np.ascontiguousarray(table) for table in tables])
    return Cases._make([X, *(None if own[0] is None else np.concatenate(own) for own in by_row)])
