"""Quadratic discriminant analysis."""

from functools import cached_property

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.training import Data
from separatrix._base.numerics.aliasing import find_aliased
from separatrix._base.results.stored import require_array
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.notices import gather_warnings, listing
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Floats, Indices, Mask, Missing, Progress, VectorLike
from separatrix.generative.bayes import require_finite, require_positive
from separatrix.generative.degeneracy import constants_decide, find_rivals
from separatrix.generative.discriminant import (
    CONSTANT_WITHIN,
    Discriminant,
    Shrinkage,
    check_shrinkage,
    estimate_shrinkage,
    repair_singular,
    shrunk,
    whitener,
)
from separatrix.generative.moments import ClassMoments

_CURE = "Set shrinkage='auto' or a number up to 1, or use LDA."
# A constant that another class has in this share of its rows is too common to be strong evidence.
_COMMON_SHARE = 0.25
# A class with fewer rows is constant by chance, and changes nothing for the other classes.
_FEW_ROWS = 10


class QDA(Discriminant):
    """Quadratic discriminant analysis: Gaussian classes, each with its own covariance matrix.

    Class k scores ``-(x - m_k)' inv(S_k) (x - m_k) / 2 - log(det(S_k)) / 2 + log(prior_k)``, where
    m_k is its mean and S_k its covariance, with divisor n_k - 1. Each level of a category but the
    first becomes a 0/1 column.

    Parameters
    ----------
    shrinkage : float from 0 to 1 or "auto", optional
        Use ``(1 - shrinkage) S_k + shrinkage diag(S)``, where S is LDA's pooled covariance. "auto"
        estimates the best amount for each class. Without shrinkage, a singular S_k is an error.
        With it, a column that is constant in a class, at a value that is common in another, is
        shrunk all the way if it would otherwise decide rows of the other classes.
    priors : sequence or dict, optional
        One per class. By default the classes' shares of the training weight.
    missing : "error" or "impute", default "error"
        Whether to refuse missing values, or give them the median or a level of their own.
    n_jobs : int, optional
        The number of threads; all cores by default.
    progress : bool or "auto", default "auto"
        Whether long fits show a bar.

    Attributes
    ----------
    priors_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_terms)
    covariance_ : ndarray of shape (n_classes, n_terms, n_terms)
        After shrinkage.
    shrinkage_ : ndarray of shape (n_classes,)
        The amounts used.

    Notes
    -----
    The numbers are those of MASS's ``qda``. Columns that are aliased in all the data are left out
    with a warning, where that stops.
    """

    # In standard units.
    _means: Floats
    _whiteners: Floats
    covariance_: Floats
    shrinkage_: Floats

    def __init__(
        self,
        *,
        shrinkage: Shrinkage = None,
        priors: VectorLike | None = None,
        missing: Missing = "error",
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.shrinkage = shrinkage
        self.priors = priors
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress

    def _learn(self, data: Rows, job: Job) -> None:
        amount = check_shrinkage(self.shrinkage, data)
        parts, moments = self._start_fit(data, "separate", job)
        tied = np.zeros(moments.means.shape, dtype=bool)
        if amount != 0 and (repair := _find_tied(parts, moments, job)).any():
            plain, repaired = self._trial(), self._trial()
            with gather_warnings():  # the repaired fit gives the same ones
                plain._fit_classes(parts, moments, amount, tied, job)
            repaired._fit_classes(parts, moments, amount, repair, job)
            harmful = constants_decide(plain, repaired, data, job)
            vars(self).update((repaired if harmful else plain)._state())
        else:
            self._fit_classes(parts, moments, amount, tied, job)

    def _fit_classes(
        self,
        parts: Partitions[Data],
        moments: ClassMoments,
        amount: float | None,
        tied: Mask,
        job: Job,
    ) -> None:
        pooled, covariances = moments.pooled_covariance(), moments.class_covariances()
        variances = pooled.diagonal()
        if amount is None:
            self.shrinkage_ = estimate_shrinkage(parts, moments, variances * ~tied, job)
        else:
            self.shrinkage_ = np.full(len(tied), amount)
        least = self.shrinkage_.min()
        kept, added = repair_singular(shrunk(pooled, variances, least), moments.means)
        self._means = moments.means[:, kept]
        self._whiteners = np.empty((len(tied), len(kept), len(kept)))
        job.expect(len(tied), "classes")
        for k, spare in enumerate(moments.spare_by_class):
            if amount == 0 and spare < len(kept):
                raise ValueError(
                    f"Class {listing(self.classes_[[k]])} has {moments.counts[k]:,} rows, too few "
                    f"for the covariance of {len(variances):,} columns: QDA needs more rows than "
                    f"columns in every class. {_CURE}"
                )
            covariances[k] = shrunk(covariances[k], variances, self.shrinkage_[k])
            covariances[k, tied[k]] = covariances[k, :, tied[k]] = 0
            covariances[k, tied[k], tied[k]] = variances[tied[k]]
            covariance = (covariances[k] + np.diag(added))[np.ix_(kept, kept)]
            self._refuse_singular(
                k, covariance, (variances + added)[kept], moments.units.columns[kept]
            )
            self._whiteners[k] = whitener(covariance)
            job.advance()
        self._settle_columns(moments, kept, added > 0)
        self.covariance_ = self._in_own_units(covariances, moments.units)

    def _refuse_singular(self, k: int, covariance: Floats, usual: Floats, columns: Indices) -> None:
        singular = find_aliased(covariance) | (covariance.diagonal() <= CONSTANT_WITHIN**2 * usual)
        if singular.any():
            names = [self._design.terms[j] for j in columns[singular]]
            raise ValueError(
                f"The covariance of class {listing(self.classes_[[k]])} is singular: in that class "
                f"the columns {listing(names, 10)} are constant or combinations of earlier ones. "
                f"{_CURE}"
            )

    @cached_property
    def _constants(self) -> Floats:
        half_log_determinants = -np.log(self._whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return np.asarray(np.log(self.priors_) - half_log_determinants)

    def _scores(self, X: Floats) -> Floats:
        z = self._standardize(X)
        distances = np.empty((len(X), len(self._means)))
        for k, (mean, factor) in enumerate(zip(self._means, self._whiteners, strict=True)):
            whitened = (z - mean) @ factor
            distances[:, k] = np.einsum("ij,ij->i", whitened, whitened)
        return self._constants - distances / 2

    def _summary(self) -> Summary:
        amounts = Table({"class": self.classes_, "shrinkage": self.shrinkage_})
        return Summary(
            "Quadratic discriminant analysis",
            *self._class_parts(),
            ("Shrinkage toward the pooled variances", amounts) if self.shrinkage_.any() else "",
        )

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        n_classes, used, width = len(self.classes_), len(self._units.columns), self._design.width
        require_finite("the class means", self._means, n_classes, used)
        require_finite("the whitening matrices", self._whiteners, n_classes, used, used)
        diagonals = self._whiteners.diagonal(axis1=1, axis2=2)
        require_positive("the whitening matrices' diagonals", diagonals, n_classes, used)
        require_finite("shrinkage_", self.shrinkage_, n_classes)
        require_array("covariance_", self.covariance_, np.float64, n_classes, width, width)


def _find_tied(parts: Partitions[Data], moments: ClassMoments, job: Job) -> Mask:
    """Mark by class the columns that are to get the pooled variance, and no correlations.

    A class that lacks a rare level has no variance in its column. Its determinant is then far the
    smallest, and it wins every row. If all classes share the variance, the determinants cancel.
    """
    columns, spare = moments.units.columns, moments.spare_by_class
    pooled, covariances = moments.pooled_covariance(), moments.class_covariances()
    constant = covariances.diagonal(axis1=1, axis2=2) <= CONSTANT_WITHIN * pooled.diagonal()
    tied: Mask = find_rivals(parts, moments, constant, job)[1] >= _COMMON_SHARE
    # The first level has no column: in a class that lacks it, those of the others add up to 1.
    suspect = np.zeros_like(tied)
    for k in np.flatnonzero(spare > 2 * len(columns)):
        suspect[k] = find_aliased(covariances[k]) & ~constant[k]
    if suspect.any() and (suspect := suspect & ~find_aliased(pooled)).any():
        asked = np.flatnonzero(suspect.any(axis=0))
        values = parts.total(_three_values, columns[asked], job=job, combine=_three_of_both)
        tied[:, asked] |= suspect[:, asked] & [len(distinct) == 2 for distinct in values]
    tied |= tied[spare + 1 >= _FEW_ROWS].any(axis=0)
    return tied


def _three_values(part: Data, job: Job, columns: Indices) -> list[Floats]:
    """Return enough of each column's distinct values to tell whether it has just two."""
    return [np.unique(part.X[:, j])[:3] for j in columns]


def _three_of_both(first: list[Floats], second: list[Floats]) -> list[Floats]:
    return [np.union1d(*pair)[:3] for pair in zip(first, second, strict=True)]
