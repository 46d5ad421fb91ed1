"""What LDA and QDA share: the design matrix, shrinkage, and singular covariances."""

from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.linalg import cholesky, lapack

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.split_matrix import SplitMatrix
from separatrix._base.data.training import Data
from separatrix._base.data.weight_kinds import describe_weights, kind_of_weights
from separatrix._base.numerics.aliasing import find_aliased, warn_of_aliased
from separatrix._base.numerics.design import Design
from separatrix._base.numerics.far_cells import warn_of_far_cells
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.summary import Part
from separatrix._base.support import limits
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import warn
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.settings import check_number
from separatrix._base.support.types import Array, Floats, Indices, Mask, Matrix
from separatrix.generative.bayes import BayesClassifier, row_blocks
from separatrix.generative.degeneracy import (
    SPREAD_OF_CONSTANT,
    separating_spread,
    warn_of_separating,
)
from separatrix.generative.moments import ClassMoments, class_moments, spare_rows
from separatrix.generative.sums import Form, rows_by_class, sum_and_sample
from separatrix.generative.units import ColumnUnits

Shrinkage: TypeAlias = float | Literal["auto"] | None

# A smaller share of a column's variance within the classes would be lost in rounding the scores.
CONSTANT_WITHIN = 1e-14


class Discriminant(BayesClassifier):
    """Gaussian classes in the columns of a design matrix."""

    means_: Floats
    _design: Design
    _units: ColumnUnits

    def _start_fit(self, data: Rows, form: Form, job: Job) -> tuple[Partitions[Data], ClassMoments]:
        """Learn the design and the means. Return the design matrix in parts, and its moments."""
        if spare_rows(data) <= 0:
            raise ValueError(
                f"Each of the {data.n_classes} classes has only 1 sample, so the spread within "
                f"classes cannot be estimated. {type(self).__name__} needs more rows than classes."
            )
        self._design = Design.learn(data, baseline=True)
        if form != "squares":
            _check_width(self._design.width, data.n_classes if form == "separate" else 1)
        parts = data.partitions.mapped(_with_indicators, self._design, job=job)
        sums, shares = parts.total(sum_and_sample, form, data.n_rows, job=job)
        moments = class_moments(sums, data, parts, self._design.terms, job)
        self.means_ = moments.raw_means
        units = moments.units.subset(
            np.flatnonzero(~self._design.is_indicator[moments.units.columns])
        )
        source = self._design.source
        sample = np.concatenate(shares)[:, source.searchsorted(np.arange(data.schema.n_columns))]
        warn_of_far_cells(data, source[units.columns], units.spread, job, sample)
        return parts, moments

    def _settle_columns(self, moments: ClassMoments, kept: Indices, separating: Mask) -> None:
        """Use these of the columns that vary, and warn of the others."""
        self._units = moments.units.subset(kept)
        terms = self._design.terms
        warn_of_aliased(terms, ~np.isin(np.arange(len(terms)), self._units.columns))
        warn_of_separating(terms, moments.units.columns[separating])

    def _in_own_units(self, covariance: Floats, units: ColumnUnits) -> Floats:
        """Return covariance matrices of the whole design, from those of the columns that vary."""
        width = self._design.width
        whole = np.zeros((*covariance.shape[:-2], width, width))
        with np.errstate(over="ignore"):
            scaled = covariance * units.spread * units.spread[:, np.newaxis]
        whole[..., units.columns[:, np.newaxis], units.columns] = scaled
        return whole

    def _standardize(self, X: Matrix) -> Floats:
        return self._units.standardize(self._design.matrix(np.asarray(X)))

    def _width(self) -> int:
        return max(self._design.width, len(self.classes_))

    def _class_parts(self) -> list[Part]:
        parts: list[Part] = [
            ("Prior probabilities", self._prior_table()),
            ("Class means", self._by_class("term", self._design.terms, self.means_)),
        ]
        left_out = np.delete(np.array(self._design.terms, dtype=object), self._units.columns)
        if len(left_out):
            parts.append(f"Left out as constant or aliased: {', '.join(map(repr, left_out))}.")
        return parts

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        ours, designs = self._schema, self._design.schema
        require(np.array_equal(ours.n_levels, designs.n_levels), "its design has other columns")
        self._units.require_within(self._design.width)
        require_array("means_", self.means_, np.float64, len(self.classes_), self._design.width)


def check_shrinkage(shrinkage: Any, data: Rows) -> float | None:
    """Return the amount, or None if it is to be estimated."""
    if isinstance(shrinkage, str):
        if shrinkage != "auto":
            raise ValueError(f"shrinkage is {shrinkage!r}. It must be None, 'auto' or from 0 to 1.")
        if kind_of_weights(data) == "survey weights":  # shares are read as relative
            warn(
                f"{describe_weights(data)}, so shrinkage='auto' shrinks too little. Divide the "
                "weights by their mean.",
                SuspiciousDataWarning,
            )
        return None
    return 0.0 if shrinkage is None else check_number("shrinkage", shrinkage, at_least=0, at_most=1)


def shrunk(covariance: Floats, variances: Floats, amount: float) -> Floats:
    mixed = (1 - amount) * covariance
    mixed[np.diag_indices_from(mixed)] += amount * variances
    return mixed


def estimate_shrinkage(
    parts: Partitions[Data], moments: ClassMoments, variances: Floats, job: Job
) -> Floats:
    """Return Ledoit and Wolf's ratio for each covariance matrix: the sampling variance of its
    entries over their squared distance from the diagonal target, in units of the target's
    deviations. `variances` is that diagonal, with a row per class unless the matrix is pooled.

    The pooled matrix shares its diagonal with the target, so there only the other entries count.
    """
    pooled = moments.form == "pooled"
    inverse = np.divide(1, variances, np.zeros_like(variances), where=variances > CONSTANT_WITHIN)
    fourth = parts.total(_fourth_moments, moments.units, moments.means, inverse, job=job)

    def ratio(scatter: Floats, inverse: Floats, fourth: float, total: float, spare: float) -> float:
        entries = scatter / total * np.sqrt(inverse) * np.sqrt(inverse)[:, np.newaxis]
        target = np.diag(entries.diagonal() if pooled else 1.0 * (inverse > 0))
        distance = np.square(entries - target).sum()
        if spare <= 0 or distance == 0:
            return 1.0
        variance = (fourth / total - (distance if pooled else np.square(entries).sum())) / spare
        # Two rows show no sampling variance at all, yet need shrinkage most.
        return float(np.clip(variance / distance, 1 / (spare + 1), 1))

    totals = moments.totals
    if pooled:
        spare = max(float(totals.sum()), int(moments.counts.sum())) - len(totals)
        return np.array([ratio(moments.scatter, inverse, fourth.sum(), totals.sum(), spare)])
    return np.array([*map(ratio, moments.scatter, inverse, fourth, totals, moments.spare_by_class)])


def _fourth_moments(
    part: Data, job: Job, units: ColumnUnits, means: Floats, inverse: Floats
) -> Floats:
    """Return by class the sum of the squared entries of each residual's outer product."""
    pooled, fourth = inverse.ndim == 1, np.zeros(part.n_classes)
    for k, members in rows_by_class(part.y).items():
        for block in row_blocks(len(members), part.X.shape[1]):
            rows = members[block]
            squares = np.square(units.standardize(part.X[rows]) - means[k])
            squares *= inverse if pooled else inverse[k]
            diagonal = np.einsum("ij,ij->i", squares, squares) if pooled else 0
            fourth[k] += part.weight[rows] @ (squares.sum(axis=1) ** 2 - diagonal)
            job.advance(0)
    return fourth


def repair_singular(within: Floats, means: Floats) -> tuple[Indices, Floats]:
    """Return the columns to keep, and for each column the variance to add to make `within` regular.

    A combination that is constant within classes is redundant if the classes agree on its value.
    If they do not, it separates them.
    """
    constant = within.diagonal() <= CONSTANT_WITHIN
    dependent = find_aliased(within * ~constant * ~constant[:, np.newaxis])
    added = np.zeros(len(within))
    if not dependent.any():
        return np.arange(len(within)), added
    aliased = dependent & find_aliased(within + means.T @ means / len(means))
    added[dependent] = SPREAD_OF_CONSTANT**2 * within.diagonal()[dependent]
    added[constant] = separating_spread(means[:, constant]) ** 2
    return np.flatnonzero(~aliased), added * ~aliased


def whitener(covariance: Floats) -> Floats:
    """Return the upper triangular W for which W' covariance W is the identity."""
    if not len(covariance):
        return covariance
    return np.asarray(lapack.dtrtri(cholesky(covariance, check_finite=False))[0])


def _with_indicators(part: Data, job: Job, design: Design) -> Data:
    """Put the design matrix in place of X. Numbers stay where they lie, and a level takes a byte a
    row."""
    if not design.shares:
        return part
    X = part.X
    limits.check_cells("The design matrix", len(X), design.width // 8, "Group the rarer levels.")
    table, start = SplitMatrix.of(X), 0
    parts: list[Array] = []
    for j in sorted(design.shares):
        parts += table.with_columns(np.arange(start, j)).parts
        width = np.count_nonzero(design.source == j)
        levels = np.arange(len(design.shares[j]))[-width:]
        parts.append((table.column(j)[:, np.newaxis] == levels).view(np.uint8))
        start = j + 1
    parts += table.with_columns(np.arange(start, X.shape[1])).parts
    return replace(part, X=SplitMatrix(parts, len(X)))


def _check_width(width: int, n_matrices: int) -> None:
    cure = "Use fewer columns, LDA(covariance='diagonal') or NaiveBayes."
    if width > limits.MAX_COVARIANCE_COLUMNS:
        raise ValueError(
            f"X has {width:,} columns, counting one per level, past the limit of "
            f"{limits.MAX_COVARIANCE_COLUMNS:,} for a full covariance matrix. {cure}"
        )
    limits.check_cells("The stack of covariance matrices", n_matrices * width, width, cure)
