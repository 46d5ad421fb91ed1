"""Linear discriminant analysis."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from separatrix._base.data.dask_tables import is_dask_frame
from separatrix._base.data.partitioned import Rows
from separatrix._base.data.training import Data
from separatrix._base.protocol.dask_prediction import row_by_row
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.exceptions import AliasedColumnWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import warn
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.settings import check_choice, check_integer
from separatrix._base.support.types import Array, Floats, Missing, Progress, TableLike, VectorLike
from separatrix._core.glm import linear_scores
from separatrix._core.runtime import Run
from separatrix.generative.bayes import require_finite
from separatrix.generative.degeneracy import separating_spread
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
from separatrix.generative.moments import ClassMoments, spare_rows
from separatrix.generative.units import WIDEST_RANGE, ColumnUnits

# Of the within-class correlations when they cannot have full rank; as in MASS.
_SMALLEST_SINGULAR_VALUE = 1e-4

_Axes: TypeAlias = tuple[Floats, Floats]  # singular values, and right singular vectors in rows


class LDA(Discriminant):
    """Linear discriminant analysis: Gaussian classes that share one covariance matrix.

    Class k scores ``x' inv(S) m_k - m_k' inv(S) m_k / 2 + log(prior_k)``, where m_k is its mean and
    S is the covariance within classes, with divisor n - K. Each level of a category but the first
    becomes a 0/1 column.

    Parameters
    ----------
    covariance : "full" or "diagonal", default "full"
        "diagonal" keeps only the variances, and serves any number of columns.
    shrinkage : float from 0 to 1 or "auto", optional
        Use ``(1 - shrinkage) S + shrinkage diag(S)``. "auto" estimates the best amount.
    priors : sequence or dict, optional
        One per class. By default the classes' shares of the training weight.
    n_components : int, optional
        Project on, and predict from, only this many discriminants. By default all K - 1.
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
    shrinkage_ : float
        The amount used; 1 for a diagonal covariance.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each discriminant's share of the variance between classes: R's proportion of trace.

    Notes
    -----
    The numbers are those of MASS's ``lda``. Where that stops at a column that is constant within
    classes, this gives the column a tiny variance and a `SeparationWarning`. With more columns than
    rows and no shrinkage, both use only the directions in which the classes vary.
    """

    _options = ("_output",)
    _reads_in_place = True

    _covariance: Floats  # a matrix, or only the variances
    _directions: Floats  # from standard units to the discriminants, a column each
    _centroids: Floats  # the class means on the discriminants
    _origin: Floats  # what is taken off the discriminants to put the priors' mean at 0
    explained_variance_ratio_: Floats
    shrinkage_: float

    def __init__(
        self,
        *,
        covariance: Literal["full", "diagonal"] = "full",
        shrinkage: Shrinkage = None,
        priors: VectorLike | None = None,
        n_components: int | None = None,
        missing: Missing = "error",
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.covariance = covariance
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress

    @property
    def covariance_(self) -> Floats:
        """The covariance within classes, after shrinkage, of shape (n_terms, n_terms)."""
        return np.diag(self._covariance) if self._covariance.ndim == 1 else self._covariance

    @property
    def scalings_(self) -> Floats:
        """The discriminants' coefficients, of shape (n_terms, n_components): R's ``scaling``."""
        scalings = np.zeros((self._design.width, self._directions.shape[1]))
        with np.errstate(over="ignore"):
            scalings[self._units.columns] = self._directions / self._units.spread[:, np.newaxis]
        return scalings

    @property
    def coef_(self) -> Floats:
        """The slopes of `decision_function`: a row per class, or one row for two classes."""
        return self._as_margin(self._centroids) @ self.scalings_.T

    @property
    def intercept_(self) -> Floats:
        """The intercepts of `decision_function`."""
        at_centre = self.coef_[:, self._units.columns] @ self._units.centre
        return self._as_margin(self._linear_terms[1]) - at_centre

    def transform(self, X: TableLike) -> Any:
        """Return the rows' discriminants, which are uncorrelated and of variance 1 within classes.

        The predicted class is the one whose mean is nearest there, allowing for its log prior.
        For a Dask frame the result is a lazy Dask frame.
        """
        projected = self._discriminants(X)
        if is_dask_frame(X):
            return projected.rename(columns=dict(enumerate(self.get_feature_names_out())))
        library = getattr(self, "_output", "default")
        if library == "default":
            return projected
        table = Table(dict(zip(self.get_feature_names_out(), projected.T, strict=True)))
        if library == "polars":
            return table.to_polars()
        frame = table.to_pandas()
        return frame.set_axis(X.index) if isinstance(X, type(frame)) else frame

    def fit_transform(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None
    ) -> Any:
        """Fit, and return the training rows' discriminants."""
        return self.fit(X, y, sample_weight).transform(X)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the names of the columns of `transform`: LD1, LD2 and so on."""
        self._require_fitted()
        return np.array([f"LD{i + 1}" for i in range(len(self._origin))], dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return a "pandas" or "polars" frame, or by "default" an array."""
        if transform is not None:
            self._output = check_choice("transform", transform, ("default", "pandas", "polars"))
        return self

    def _learn(self, data: Rows, job: Job) -> None:
        diagonal = check_choice("covariance", self.covariance, ("full", "diagonal")) == "diagonal"
        amount = check_shrinkage(self.shrinkage, data)
        parts, moments = self._start_fit(data, "squares" if diagonal else "pooled", job)
        rank = min(data.n_classes - 1, self._design.width)
        if self.n_components is not None:
            rank = check_integer("n_components", self.n_components, at_least=1, at_most=rank)
        if diagonal:
            self._fit_diagonal(moments, rank)
            return
        within = moments.pooled_covariance()
        if amount is None:
            amount = float(estimate_shrinkage(parts, moments, within.diagonal(), job)[0])
        self.shrinkage_ = amount
        within = shrunk(within, within.diagonal(), amount)
        self._covariance = self._in_own_units(within, moments.units)
        if amount == 0 and len(within) > spare_rows(data):
            kept, factor = np.arange(len(within)), self._whiten_wide(parts, moments, within, job)
        else:
            kept, added = repair_singular(within, moments.means)
            self._settle_columns(moments, kept, added > 0)
            factor = whitener((within + np.diag(added))[np.ix_(kept, kept)])
        self._find_discriminants(moments.means[:, kept] @ factor, lambda axes: factor @ axes, rank)

    def _fit_diagonal(self, moments: ClassMoments, rank: int) -> None:
        variances, units = moments.pooled_covariance(), moments.units
        self.shrinkage_ = 1.0
        self._covariance = np.zeros(self._design.width)
        with np.errstate(over="ignore"):
            self._covariance[units.columns] = variances * units.spread * units.spread
        spreads = self._use_all_columns(moments, variances)
        self._find_discriminants(moments.means / spreads, lambda a: a / spreads[:, None], rank)

    def _use_all_columns(self, moments: ClassMoments, variances: Floats) -> Floats:
        """Return the columns' deviations within classes, none of them zero."""
        constant = variances <= CONSTANT_WITHIN
        self._settle_columns(moments, np.arange(len(variances)), constant)
        return np.where(constant, separating_spread(moments.means), np.sqrt(variances.clip(min=0)))

    def _whiten_wide(
        self, parts: Partitions[Data], moments: ClassMoments, within: Floats, job: Job
    ) -> Floats:
        """Return a whitener of the directions in which the rows vary about their class means."""
        warn(
            f"{len(within):,} columns vary, too many for the covariance of "
            f"{moments.counts.sum():,} rows in {len(moments.counts)} classes to have full rank, so "
            "the columns are aliased. The directions without spread were left out. "
            "shrinkage='auto' usually predicts better.",
            AliasedColumnWarning,
        )
        spreads = self._use_all_columns(moments, within.diagonal())
        constant = within.diagonal() <= CONSTANT_WITHIN
        factors = ~constant / spreads / np.sqrt(moments.pooled_divisor)
        sizes, axes = parts.total(
            _residual_axes, moments.units, moments.means, factors, job=job, combine=_joint_axes
        )
        real = sizes > _SMALLEST_SINGULAR_VALUE
        own_axes = np.arange(len(within))[:, np.newaxis] == np.flatnonzero(constant)
        return np.asarray(np.hstack([axes[real].T / sizes[real], own_axes]) / spreads[:, None])

    def _find_discriminants(
        self, means: Floats, unwhiten: Callable[[Floats], Floats], rank: int
    ) -> None:
        """Take the principal axes of the whitened class means, weighted by the priors."""
        middle = self.priors_ @ means
        centred = means - middle
        _, sizes, rows = np.linalg.svd(
            np.sqrt(self.priors_)[:, None] * centred, full_matrices=False
        )
        axes = rows[:rank].T
        axes *= np.where(centred[0] @ axes > 0, -1, 1)  # the first class is on the negative side
        self._directions = np.ascontiguousarray(unwhiten(axes))
        self._centroids, self._origin = centred @ axes, middle @ axes
        self.explained_variance_ratio_ = sizes[:rank] ** 2 / (sizes @ sizes or 1)

    @cached_property
    def _linear_terms(self) -> tuple[Floats, Floats]:
        """The slopes and intercepts of the class scores in standard units."""
        reach = np.einsum("kd,kd->k", self._centroids, self._centroids / 2 + self._origin)
        return self._directions @ self._centroids.T, np.log(self.priors_) - reach

    def _scores(self, X: Floats) -> Floats:
        slopes, intercepts = self._linear_terms
        return self._standardize(X) @ slopes + intercepts

    @cached_property
    def _raw_terms(self) -> tuple[Floats, Floats]:
        """The centre and the slopes in the units of X, where they may have overflowed."""
        units, slopes = self._units, self._linear_terms[0].T
        centre, raw = np.zeros(self._design.width), np.zeros((len(slopes), self._design.width))
        with np.errstate(over="ignore"):
            centre[units.columns], raw[:, units.columns] = units.centre, slopes / units.spread
        return centre, raw

    def _all_scores(self, X: Floats, run: Run) -> Floats:
        if not self._design.shares:
            scores = linear_scores(run, X, *self._raw_terms, self._linear_terms[1])
            if np.abs(scores).max(initial=0) < WIDEST_RANGE:
                return scores
        return super()._all_scores(X, run)

    @row_by_row
    def _discriminants(self, X: TableLike) -> Any:
        return self._apply(self._project, X)

    def _project(self, X: Floats, run: Run) -> Floats:
        return (
            self._by_blocks(lambda b: self._standardize(b) @ self._directions, X, run)
            - self._origin
        )

    @staticmethod
    def _as_margin(by_class: Floats) -> Floats:
        return np.diff(by_class, axis=0) if len(by_class) == 2 else by_class

    def _summary(self) -> Summary:
        title = "Linear discriminant analysis"
        if self._covariance.ndim == 1:
            title += ", diagonal covariance"
        elif self.shrinkage_:
            title += f", shrinkage {self.shrinkage_:.4g}"
        names = self.get_feature_names_out()
        scalings = {"term": self._design.terms, **dict(zip(names, self.scalings_.T, strict=True))}
        shares = {"discriminant": names, "proportion": self.explained_variance_ratio_}
        return Summary(
            title,
            *self._class_parts(),
            ("Coefficients of linear discriminants", Table(scalings)),
            ("Proportion of trace", Table(shares)) if len(self.classes_) > 2 else "",
        )

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        require_finite("the origin of the discriminants", self._origin, None)
        rank, width = len(self._origin), self._design.width
        require_finite("the discriminants", self._directions, len(self._units.columns), rank)
        require_finite("the class centroids", self._centroids, len(self.classes_), rank)
        require_array("the proportions of trace", self.explained_variance_ratio_, np.float64, rank)
        require(self._covariance.shape in ((width,), (width, width)), "its covariance is misshapen")

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_output(transform=getattr(self, "_output", None))

    def __sklearn_tags__(self) -> Any:
        from separatrix._base.support.sklearn_bridge import as_transformer

        return as_transformer(super().__sklearn_tags__())


def _residual_axes(
    part: Data, job: Job, units: ColumnUnits, means: Floats, factors: Floats
) -> _Axes:
    """These hold the small directions to twice the digits that the covariance does."""
    residuals = (units.standardize(part.X[:]) - means[part.y]) * factors
    residuals *= np.sqrt(part.weight)[:, np.newaxis]
    return np.linalg.svd(residuals, full_matrices=False)[1:]


def _joint_axes(first: _Axes, second: _Axes) -> _Axes:
    stacked = np.vstack([sizes[:, np.newaxis] * axes for sizes, axes in (first, second)])
    return np.linalg.svd(stacked, full_matrices=False)[1:]
