"""Class sums and cross-products of one partition of the rows, and how two of them add up."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from separatrix._base.data.training import Data
from separatrix._base.numerics.far_cells import sample_rows
from separatrix._base.support.job import Job
from separatrix._base.support.types import Codes, Floats, Indices
from separatrix._core.glm import cross_products

# Squares by class and column; cross-products over all classes; cross-products by class.
Form: TypeAlias = Literal["squares", "pooled", "separate"]

_ROWS_SEARCHED, _ROWS_SAMPLED = 10_000, 31
_MOST_CANCELLATION = 16


@dataclass(frozen=True, eq=False)
class ClassSums:
    """`offsets` and `scatter` are in the units (x - shift) * scale. An absent class has zeros."""

    form: Form
    totals: Floats  # the weight of each class
    typical: Floats  # by class and column, a value of X near the median
    shift: Floats
    scale: Floats
    offsets: Floats  # the class means
    scatter: Floats  # about the class means

    @property
    def squares(self) -> Floats:
        """The diagonal of the scatter, with a row per class unless pooled."""
        return _diagonal(self.scatter, self.form)

    @np.errstate(over="ignore", invalid="ignore")  # the caller looks for that, and rescales
    def __add__(self, other: "ClassSums") -> "ClassSums":
        """The pairwise update of Chan, Golub and LeVeque (1983), in which nothing cancels.

        Each class keeps the shift of its heavier side, which is within a deviation of the new mean.
        """
        totals = self.totals + other.totals
        mine = (self.totals >= other.totals)[:, np.newaxis]
        lighter = np.minimum(self.totals, other.totals)[:, np.newaxis]
        share = lighter / np.where(totals > 0, totals, 1)[:, np.newaxis]
        gap = (other.shift - self.shift) * self.scale + (other.offsets - self.offsets)
        gap = np.where(lighter > 0, gap, 0)
        between = _products(gap * lighter * (1 - share), gap, self.form)
        return ClassSums(
            self.form,
            totals,
            np.where(mine, self.typical, other.typical),
            np.where(mine, self.shift, other.shift),
            self.scale,
            np.where(mine, self.offsets + share * gap, other.offsets - share * gap),
            self.scatter + other.scatter + between,
        )


# The sums, and the share of a small sample of rows that each partition gave.
Sampled: TypeAlias = tuple[ClassSums, list[Floats]]


@np.errstate(over="ignore", invalid="ignore")
def sum_classes(part: Data, job: Job, form: Form, scale: Floats | None = None) -> ClassSums:
    """Sum about typical rows, and again about the means if those rows prove far from them."""
    typical = shift = _typical_rows(part)
    scale = np.ones(part.X.shape[1]) if scale is None else scale
    offsets, scatter, uncentred = _sum_about(part, shift, scale, form, job)
    if np.any(_diagonal(uncentred, form) > _MOST_CANCELLATION * _diagonal(scatter, form)):
        shift = shift + offsets / scale
        offsets, scatter, _ = _sum_about(part, shift, scale, form, job)
    return ClassSums(form, part.class_totals, typical, shift, scale, offsets, scatter)


def sum_and_sample(part: Data, job: Job, form: Form, n_rows: int) -> Sampled:
    """Take along the sample that shows far cells, which would otherwise cost a pass of its own."""
    return sum_classes(part, job, form), [sample_rows(part, job, n_rows)]


def rows_by_class(y: Codes) -> dict[int, Indices]:
    """Return the rows of each class that has some."""
    order = np.argsort(y.astype(np.uint16), kind="stable")  # a radix sort
    members = np.split(order, np.cumsum(np.bincount(y))[:-1])
    return {k: rows for k, rows in enumerate(members) if len(rows)}


def _typical_rows(part: Data) -> Floats:
    """Return medians of a few rows per class. As values of X, they turn a constant into exact 0."""
    step = 1 + part.n_rows // _ROWS_SEARCHED
    members = rows_by_class(part.y[::step])
    if len(members) < np.count_nonzero(part.class_totals):
        step, members = 1, rows_by_class(part.y)
    typical = np.zeros((part.n_classes, part.X.shape[1]))
    for k, rows in members.items():
        picked = step * rows[:: 1 + len(rows) // _ROWS_SAMPLED]
        typical[k] = np.sort(part.X[picked], axis=0)[len(picked) // 2]
    return typical


def _sum_about(
    part: Data, shift: Floats, scale: Floats, form: Form, job: Job
) -> tuple[Floats, Floats, Floats]:
    """Return the class means, the scatter about them, and the scatter about `shift`."""
    X, weight = part.X, part.weight
    if form == "separate":
        sums, raw = np.zeros(shift.shape), np.zeros((*shift.shape, len(scale)))
        for k, rows in rows_by_class(part.y).items():
            alike = np.zeros(len(rows), np.int32)
            sums[k], raw[k] = cross_products(job, X[rows], alike, weight[rows], shift[[k]], scale)
    else:
        sums, raw = cross_products(job, X, part.y, weight, shift, scale, form == "squares")
    offsets = sums / np.where(part.class_totals > 0, part.class_totals, 1)[:, np.newaxis]
    return offsets, raw - _products(sums, offsets, form), raw


def _products(left: Floats, right: Floats, form: Form) -> Floats:
    """Multiply two arrays with a row per class into the shape of a scatter."""
    if form == "squares":
        return left * right
    return left.T @ right if form == "pooled" else left[:, :, np.newaxis] * right[:, np.newaxis]


def _diagonal(scatter: Floats, form: Form) -> Floats:
    return scatter if form == "squares" else np.atleast_2d(scatter.diagonal(axis1=-2, axis2=-1))
