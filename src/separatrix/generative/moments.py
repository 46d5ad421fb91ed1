"""Class means and sums of squares in standard units, as a rule from one pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.training import Data
from separatrix._base.numerics.far_cells import usual_values
from separatrix._base.numerics.moments import spare_weight
from separatrix._base.support.job import Job
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Floats, Indices
from separatrix._core.glm import column_ranges
from separatrix.generative.sums import ClassSums, Form, sum_classes
from separatrix.generative.units import WIDEST_RANGE, ColumnUnits

_MOST_SPREAD = 1e6  # in usual distances; a mean that far off costs the usual values their digits
_SAFE_SIZE = 1e60  # squares of values within this factor of 1 stay in range under any weights


@dataclass(frozen=True, eq=False)
class ClassMoments:
    """`means` and `scatter` cover the columns of `units`, in those units."""

    form: Form
    units: ColumnUnits
    means: Floats
    scatter: Floats  # about the class means
    # Of every column, in its own units. Where a class is constant, its typical value is that one.
    raw_means: Floats
    typical: Floats
    # The weight and the rows of each class.
    totals: Floats
    counts: Indices

    def subset(self, positions: Indices) -> "ClassMoments":
        scatter = self.scatter[..., positions]
        return replace(
            self,
            units=self.units.subset(positions),
            means=self.means[:, positions],
            scatter=scatter if self.form == "squares" else scatter[..., positions, :],
        )

    def class_covariances(self) -> Floats:
        """Divide by n_k - 1. A class of one row gets zeros."""
        divisors = map(spare_weight, self.totals.tolist(), self.counts.tolist())
        return np.array(
            [s / d if d > 0 else 0 * s for s, d in zip(self.scatter, divisors, strict=True)]
        )

    def pooled_covariance(self) -> Floats:
        scatter = self.scatter if self.form == "pooled" else self.scatter.sum(axis=0)
        return scatter / self.pooled_divisor

    @property
    def pooled_divisor(self) -> float:
        """n - K."""
        return spare_weight(float(self.totals.sum()), int(self.counts.sum()), len(self.totals))

    @property
    def spare_by_class(self) -> Floats:
        """`spare_rows` of each class alone."""
        return np.maximum(self.totals, self.counts) - 1


def spare_rows(data: Rows) -> float:
    """Return the pooled degrees of freedom as a count of rows, also under relative weights."""
    return max(data.total_weight, data.n_rows) - data.n_classes


def class_moments(
    sums: ClassSums,
    data: Rows,
    parts: Partitions[Data],
    names: Sequence[str],
    job: Job,
    sample: Floats | None = None,
) -> ClassMoments:
    """Describe the columns that vary, given `sum_classes` of `parts`: `data`, or a design of it.

    With a `sample` of rows, a column whose deviation comes from outliers gets units that suit the
    rest.
    """
    if not _in_range(sums) and np.any((scale := _safe_scale(parts, names, job)) != 1):
        sums = parts.total(sum_classes, sums.form, scale, job=job)
    form, shift, scale, totals = sums.form, sums.shift, sums.scale, data.class_totals
    offsets = sums.offsets / scale
    within = np.sqrt(sums.squares.sum(axis=0).clip(min=0) / totals.sum()) / scale
    units = _overall_units(shift, offsets, within, totals)
    if sample is not None:
        units = _resist_outliers(units, sample)
    used = units.columns
    factor = 1 / (scale[used] * units.spread)
    scatter = sums.scatter[..., used] * factor
    scatter = (scatter if form == "squares" else scatter[..., used, :].swapaxes(-1, -2)) * factor
    means = (shift[:, used] - units.centre + offsets[:, used]) / units.spread
    return ClassMoments(
        form, units, means, scatter, shift + offsets, sums.typical, totals, data.class_counts
    )


def _resist_outliers(units: ColumnUnits, sample: Floats) -> ColumnUnits:
    centre, usual = usual_values(sample, units.columns)
    swamped = (units.spread / _MOST_SPREAD > usual) & (usual > 0)
    spread = np.where(swamped, np.maximum(usual, units.spread / _SAFE_SIZE), units.spread)
    return ColumnUnits(units.columns, np.where(swamped, centre, units.centre), spread)


def _in_range(sums: ClassSums) -> bool:
    sizes = np.sqrt(sums.squares.max(axis=0).clip(min=0)) / np.sqrt(sums.totals.sum())
    safe = (sizes > 1 / _SAFE_SIZE) & (sizes < _SAFE_SIZE)
    return bool(safe.all() and np.abs(sums.shift).max() < _SAFE_SIZE)


def _safe_scale(parts: Partitions[Data], names: Sequence[str], job: Job) -> Floats:
    """Return per column a power of two that keeps its squares in range; 1 where that does."""
    low, high = parts.total(_extremes, job=job, combine=_extremes_of_both)
    too_wide = high / 2 - low / 2 > WIDEST_RANGE / 2
    if too_wide.any():
        j = int(np.argmax(too_wide))
        raise ValueError(
            f"Column {names[j]!r} runs from {low[j]:g} to {high[j]:g}, too far for its variance to "
            "be computed. Rescale it, or remove the values that stand for 'missing'."
        )
    exponents = np.frexp(high - low)[1].clip(-1000, 1000)
    return np.where(np.abs(exponents) < np.log2(_SAFE_SIZE), 1.0, np.ldexp(1.0, -exponents))


def _extremes(part: Data, job: Job) -> Floats:
    return column_ranges(job, part.X, part.weight)[:2]


def _extremes_of_both(first: Floats, second: Floats) -> Floats:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])


def _overall_units(shift: Floats, offsets: Floats, within: Floats, totals: Floats) -> ColumnUnits:
    shares = totals / totals.sum()
    means = shift - shift[0] + offsets
    centre = shares @ means
    between = np.hypot.reduce(np.sqrt(shares)[:, np.newaxis] * (means - centre), axis=0)
    spread = np.hypot(within, between)
    varying = np.flatnonzero(spread >= np.finfo(np.float64).tiny)
    return ColumnUnits(varying, (shift[0] + centre)[varying], spread[varying])
