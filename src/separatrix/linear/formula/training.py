"""The rows from which a formula learns levels, knots and polynomials, wherever they lie."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from separatrix._base.data.partitioned import PartitionedData
from separatrix._base.data.schema import Schema
from separatrix._base.data.training import Data
from separatrix._base.numerics.ranks import values_at
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Floats, Indices, Mask
from separatrix._core.runtime import Run
from separatrix.linear.formula.expressions import Expression, Rows

# A column's distinct values leave the workers about this many at a time.
_DISTINCT_PER_PASS = 1 << 21


class Values(NamedTuple):
    x: Floats
    weight: Floats


@dataclass(frozen=True, eq=False)
class Training:
    partitions: Partitions[tuple[Rows, Floats]]
    schema: Schema
    n_rows: int
    total_weight: float
    level_totals: dict[int, Floats]
    run: Run

    @classmethod
    def of(cls, data: Data | PartitionedData, run: Run) -> Self:
        partitions = data.partitions.mapped(_weighted_rows, job=run)
        return cls(partitions, data.schema, data.n_rows, data.total_weight, data.level_totals, run)

    @classmethod
    def of_rows(cls, rows: Rows, weight: Floats) -> Self:
        totals = {
            j: np.bincount(rows.X[:, j].astype(np.intp), weight, len(levels)).astype(np.float64)
            for j, levels in rows.schema.levels.items()
        }
        return cls(Partitions((rows, weight)), rows.schema, len(rows), weight.sum(), totals, Run(1))

    def column(self, expression: Expression, term: str) -> "Column":
        """It is kept apart from the table, so that its many passes need not read that again."""
        values = self.partitions.mapped(_evaluate, expression, term, job=self.run)
        return Column(values.kept(None), self)


@dataclass(frozen=True, eq=False)
class Column:
    """An expression's value in each training row."""

    values: Partitions[Values]
    training: Training

    def ends(self) -> tuple[float, float]:
        lows, highs = zip(*self.values.each(_ends, job=self.training.run), strict=True)
        return min(lows), max(highs)

    def has_distinct(self, fewest: int) -> bool:
        run = self.training.run
        return len(self.values.total(_some_distinct, fewest, job=run, combine=np.union1d)) >= fewest

    def tally(self, most: int) -> Values:
        """Return the distinct values with their weights. Past `most`, some may be left out."""
        combine = partial(_merged_tallies, most)
        found: Values = self.values.total(_tally, job=self.training.run, combine=combine)
        return found

    def quantiles(self, shares: Floats) -> Floats:
        """By R's default rule, with each row repeated as its weight says.

        Weights that are not whole are first brought to a mean of 1.
        """
        training, run = self.training, self.training.run
        fractional = self.values.total(_has_fractions, job=run)
        unit = training.total_weight / training.n_rows if fractional else 1.0
        below, part = np.divmod(shares * (training.total_weight / unit - 1), 1)
        ranks = np.append(below, below + 1)
        if self.values.is_local:
            found = self.values.total(_at_ranks, ranks, unit, job=run)
        else:

            def wanted(total: float, count: int) -> tuple[Floats, Mask]:
                return ranks * unit, np.ones(len(ranks), bool)

            (found,) = values_at(self.values, _as_columns, wanted, job=run)
        low, high = np.split(found, 2)
        return np.where(low == high, low, low * (1 - part) + high * part)

    def distinct_quantiles(self, count: int) -> Floats:
        """Return evenly spaced quantiles of the distinct values, which must be two or more."""
        run, n_rows = self.training.run, self.training.n_rows
        distinct = self.values.mapped(_distinct, job=run).kept(None)
        edges = np.array([-np.inf, np.inf])
        if not distinct.is_local and n_rows > _DISTINCT_PER_PASS:
            # Between neighbouring marks, a partition has at most `step` values.
            step = math.ceil(_DISTINCT_PER_PASS / len(distinct))
            marks = distinct.total(_marks, step, job=run, combine=np.union1d)
            edges = np.concatenate([edges[:1], marks[len(distinct) :: len(distinct)], edges[1:]])

        def between(k: int) -> Floats:
            return distinct.total(_between, edges[k : k + 2], job=run, combine=np.union1d)

        starts = np.cumsum([0, *(len(between(k)) for k in range(len(edges) - 1))])
        positions = np.linspace(0, starts[-1] - 1, count)
        below = np.minimum(positions.astype(np.intp), starts[-1] - 2)
        ranks: Indices = np.append(below, below + 1)
        found, holder = np.empty(len(ranks)), np.searchsorted(starts, ranks, side="right") - 1
        for k in np.unique(holder).tolist():
            found[holder == k] = between(k)[ranks[holder == k] - starts[k]]
        low, high = np.split(found / 2, 2)  # whose difference cannot overflow
        return np.asarray((low + (positions - below) * (high - low)) * 2)


def rows_of(data: Data) -> Rows:
    return Rows(data.X, data.schema, data.origin)


def _weighted_rows(part: Data, run: Run) -> tuple[Rows, Floats]:
    return rows_of(part), part.weight


def _evaluate(part: tuple[Rows, Floats], run: Run, expression: Expression, term: str) -> Values:
    return Values(part[0].evaluate(expression, term).copy(), part[1])


def _ends(part: Values, run: Run) -> tuple[float, float]:
    return part.x.min(), part.x.max()


def _some_distinct(part: Values, run: Run, enough: int) -> Floats:
    found = np.unique(part.x[: 2 * enough])
    return (np.unique(part.x) if len(found) < enough else found)[:enough]


def _tally(part: Values, run: Run | None = None) -> Values:
    x, codes = np.unique(part.x, return_inverse=True)
    return Values(x, np.bincount(codes, part.weight).astype(np.float64))


def _merged_tallies(most: int, first: Values, second: Values) -> Values:
    if len(first.x) > most:
        return first
    return _tally(Values(np.append(first.x, second.x), np.append(first.weight, second.weight)))


def _has_fractions(part: Values, run: Run) -> int:
    return int(np.any(part.weight != np.rint(part.weight)))


def _at_ranks(part: Values, run: Run, ranks: Floats, unit: float) -> Floats:
    if np.all(part.weight == unit):
        x, ends = np.sort(part.x), np.arange(1.0, len(part.x) + 1)
    else:
        order = np.argsort(part.x)
        x, ends = part.x[order], np.cumsum(part.weight[order] / unit)
    return np.asarray(x[np.searchsorted(ends[:-1], ranks, side="right")])


def _as_columns(part: Values, run: Run) -> list[Values]:
    return [part]


def _distinct(part: Values, run: Run) -> Floats:
    return np.unique(part.x)


def _marks(distinct: Floats, run: Run, step: int) -> Floats:
    return distinct[::step].copy()


def _between(distinct: Floats, run: Run, edges: Floats) -> Floats:
    return distinct[slice(*np.searchsorted(distinct, edges))]
