"""Naive Bayes over numbers and categories."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.schema import Schema
from separatrix._base.data.sources import as_float_matrix, is_sparse
from separatrix._base.data.training import Data
from separatrix._base.data.weight_kinds import describe_weights, kind_of_weights
from separatrix._base.numerics.aliasing import warn_of_aliased
from separatrix._base.numerics.far_cells import warn_of_far_cells
from separatrix._base.results.stored import require
from separatrix._base.results.summary import Part, Summary
from separatrix._base.results.table import Table
from separatrix._base.support import limits
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.settings import check_choice, check_number
from separatrix._base.support.types import Floats, Indices, Matrix, Missing, Progress, VectorLike
from separatrix._core.runtime import Run
from separatrix.generative.bayes import BayesClassifier, require_finite, require_positive
from separatrix.generative.counts import COUNT_FORMS, CountDensity, count_words, is_boolean
from separatrix.generative.degeneracy import (
    SPREAD_OF_CONSTANT,
    constants_decide,
    find_rivals,
    separating_spread,
    warn_of_separating,
)
from separatrix.generative.densities import KernelDensity, count_levels, log_level_probabilities
from separatrix.generative.kernels import fit_kernels
from separatrix.generative.moments import ClassMoments, class_moments
from separatrix.generative.sums import Sampled, sum_and_sample
from separatrix.generative.units import ColumnUnits

Density: TypeAlias = Literal["gaussian", "kernel", "multinomial", "bernoulli"]
_FORMS = ("gaussian", "kernel", *COUNT_FORMS)

# A class's share of a column's variance that is no more than rounding.
_CONSTANT_IN_CLASS = 1e-26
_ROUNDING = 1e-14  # of a class mean, as a share of the overall mean


class NaiveBayes(BayesClassifier):
    """Naive Bayes: the columns are taken to be independent within each class.

    P(k | x) is proportional to the prior of k times the product over columns of f_kj(x_j).

    Parameters
    ----------
    density : "gaussian", "kernel", "multinomial", "bernoulli" or dict, default "gaussian"
        The form of f for numbers. A dict maps column names or positions to a form, and the columns
        that it leaves out are Gaussian. A kernel estimate has Silverman's bandwidth, as in R's
        ``density``. "multinomial" takes the columns together as counts of words, and "bernoulli"
        asks only whether each is positive; these two take booleans too, keep a sparse X sparse and
        give scikit-learn's values. Categories always use the counts of their levels.
    smoothing : float, default 1
        Added to the count of each level or word in each class.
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

    Notes
    -----
    The numbers are those of e1071's ``naiveBayes`` with ``laplace=smoothing``, except that far
    outliers count rather than being ignored, and that a column that is constant in a class gets
    0.001 of its overall deviation there, or more if that would decide rows of other classes.
    """

    _units: ColumnUnits  # of the numeric columns that vary, which the next three describe
    _means: Floats
    _spreads: Floats
    _kernels: dict[int, list[KernelDensity]]  # by position in _units, then by class
    # By column, a row per level. The last row serves unseen levels.
    _log_probabilities: dict[int, Floats]
    _counts: tuple[CountDensity, ...]

    _absent: ClassVar[Mapping[str, Any]] = {"_counts": ()}

    def __init__(
        self,
        *,
        density: Density | Mapping[Any, Density] = "gaussian",
        smoothing: float = 1,
        priors: VectorLike | None = None,
        missing: Missing = "error",
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.density = density
        self.smoothing = smoothing
        self.priors = priors
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress

    def _keeps_sparse(self) -> bool:
        return isinstance(self.density, str) and self.density in COUNT_FORMS

    def _learn(self, data: Rows, job: Job) -> None:
        forms = _choose_forms(self.density, data.schema)
        smoothing = check_number("smoothing", self.smoothing, at_least=0, at_most=limits.MAX_WEIGHT)
        kernel = forms == _FORMS.index("kernel")
        continuous = kernel | (forms == _FORMS.index("gaussian"))
        _warn_of_weights(data, smoothing > 0 and not continuous.all(), bool(kernel.any()))
        counted = {}
        for form in COUNT_FORMS:
            if len(columns := np.flatnonzero(forms == _FORMS.index(form))):
                limits.check_cells("The counts", data.n_classes, len(columns), "Use fewer columns.")
                counted[form] = columns
        categories = np.flatnonzero(forms < 0).tolist()
        words, levels, numbers = data.partitions.total(
            _sum_columns, counted, categories, bool(continuous.any()), data.n_rows, job=job
        )
        self._counts = tuple(
            CountDensity.learn(form, columns, words[form], data, smoothing)
            for form, columns in counted.items()
        )
        self._log_probabilities = {
            j: log_level_probabilities(counts, smoothing) for j, counts in levels.items()
        }
        self._kernels = {}
        if numbers is None:
            self._units = ColumnUnits(np.empty(0, np.intp), np.empty(0), np.empty(0))
            self._means, self._spreads = np.empty((2, data.n_classes, 0))
            return
        sums, sample = numbers[0], np.concatenate(numbers[1])
        moments = class_moments(sums, data, data.partitions, data.schema.names, job, sample)
        moments = moments.subset(np.flatnonzero(continuous[moments.units.columns]))
        rivals = self._fit_gaussians(moments, data, sample, bool(kernel.any()), job)
        continuous[self._units.columns] = False
        warn_of_aliased(data.schema.names, continuous)
        if len(positions := np.flatnonzero(kernel[self._units.columns])):
            self._kernels = fit_kernels(
                data.partitions, moments, positions, self._spreads, rivals, job
            )

    def _fit_gaussians(
        self, moments: ClassMoments, data: Rows, sample: Floats, has_kernels: bool, job: Job
    ) -> Indices:
        """Return by class and column the class that a constant takes its spread from, or -1."""
        self._units, self._means = moments.units, moments.means
        columns, schema = self._units.columns, data.schema
        variances = moments.class_covariances()
        spreads = np.sqrt(variances.clip(min=0))
        constant = variances <= _CONSTANT_IN_CLASS
        separating = constant.all(axis=0)
        floor = np.where(separating, separating_spread(self._means), SPREAD_OF_CONSTANT)
        # The densities at the constant then stand in about the ratio of its two frequencies.
        rival, share = find_rivals(data.partitions, moments, constant, job)
        borrowed = share * np.take_along_axis(spreads, rival, axis=0)
        plain = np.where(constant, floor, spreads)
        self._spreads = np.where(share > 0, borrowed, plain)
        if share.any() and not has_kernels:
            twin = self._trial()
            twin._spreads = plain
            if not constants_decide(twin, self._trial(), data, job):
                self._spreads = plain

        warn_of_separating(schema.names, columns[separating])
        with np.errstate(over="ignore"):
            reach = np.maximum(spreads, np.abs(self._means)).max(axis=0) * self._units.spread
        warn_of_far_cells(data, columns, reach, job, sample)
        return np.where(share > 0, rival, -1)

    @cached_property
    def _gaussian_terms(self) -> tuple[Floats, Floats]:
        """Per class, the factor of each squared deviation, and all that does not depend on x."""
        gaussian = ~np.isin(np.arange(len(self._units.columns)), list(self._kernels))
        constants = np.log(self.priors_) - np.log(self._spreads) @ gaussian
        return -0.5 * gaussian / self._spreads**2, constants

    def _width(self) -> int:
        # Kernels work a column at a time, and need long blocks to be worth their calls.
        return max(len(self.classes_), self.n_features_in_ // (8 if self._kernels else 1))

    def _all_scores(self, X: Matrix, run: Run) -> Floats:
        # Only a change of `density` since the fit brings a sparse X to other densities.
        if is_sparse(X) and [len(part.columns) for part in self._counts] != [X.shape[1]]:
            X = as_float_matrix(X, keep_sparse=False)
        return super()._all_scores(X, run)

    def _scores(self, X: Matrix) -> Floats:
        if len(self._units.columns):
            scores = self._number_scores(X)
        else:
            scores = np.tile(np.log(self.priors_), (X.shape[0], 1))
        for j, table in self._log_probabilities.items():
            scores += table[X[:, j].astype(np.intp)]
        for part in self._counts:
            scores += part.log_density(X)
        return scores

    def _number_scores(self, X: Floats) -> Floats:
        z = self._units.standardize(X)
        factors, constants = self._gaussian_terms
        scores = np.empty((len(X), len(constants)))
        deviations = np.empty_like(z)
        for k, mean in enumerate(self._means):
            np.subtract(z, mean, out=deviations)
            scores[:, k] = np.square(deviations, out=deviations) @ factors[k] + constants[k]
        for i, densities in self._kernels.items():
            column = np.ascontiguousarray(z[:, i])
            logs = np.array([density.log_density(column) for density in densities])
            # What all classes share could be vast, and would round the other columns away.
            scores += (logs - logs.max(axis=0)).T
        return scores

    def _summary(self) -> Summary:
        parts: list[Part] = [("Prior probabilities", self._prior_table())]
        if len(self._units.columns):
            parts.append(("Densities of numbers", self._number_table()))
        parts += [part.table(self._schema, self.classes_) for part in self._counts]
        for j, table in self._log_probabilities.items():
            levels = self._by_class("level", self._schema.level_names(j), np.exp(table[:-1]).T)
            parts.append((f"P({self._schema.names[j]} | class)", levels))
        return Summary("Naive Bayes", *parts)

    def _number_table(self) -> Table:
        n_classes, spread = len(self.classes_), self._units.spread
        means = self._units.centre + self._means * spread
        means[np.abs(means) < _ROUNDING * np.abs(self._units.centre)] = 0
        columns = {
            "column": np.repeat([self._schema.names[j] for j in self._units.columns], n_classes),
            "class": np.tile(self.classes_, len(spread)),
            "density": np.repeat(
                ["kernel" if i in self._kernels else "gaussian" for i in range(len(spread))],
                n_classes,
            ),
            "mean": means.T.ravel(),
            "sd": (self._spreads * spread).T.ravel(),
        }
        if self._kernels:
            bandwidths = np.full((len(spread), n_classes), np.nan)
            for i, densities in self._kernels.items():
                bandwidths[i] = [density.bandwidth * spread[i] for density in densities]
            columns["bandwidth"] = bandwidths.ravel()
        return Table(columns)

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        n_classes, n_numbers = len(self.classes_), len(self._units.centre)
        self._units.require_within(self.n_features_in_)
        require_finite("the class means", self._means, n_classes, n_numbers)
        require_positive("the class deviations", self._spreads, n_classes, n_numbers)
        for i, densities in self._kernels.items():
            require(type(i) is int and 0 <= i < n_numbers, "a density belongs to no column")
            kinds = [type(density) for density in densities]
            require(kinds == [KernelDensity] * n_classes, "a class lacks a density")
        levels = self._schema.levels
        categories = set(levels)
        for part in self._counts:
            require(isinstance(part, CountDensity), "its counts are not a density")
            part.require_within(self._schema, n_classes)
            categories -= {part.columns[i] for i in part.booleans}
        require(self._log_probabilities.keys() == categories, "a category has no counts")
        for j, table in self._log_probabilities.items():
            require_finite("the probabilities of levels", table, len(levels[j]) + 1, n_classes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self._keeps_sparse()  # on Gaussian classes
        tags.input_tags.positive_only = self._keeps_sparse() and self.density == "multinomial"
        return tags


def _sum_columns(
    part: Data,
    job: Job,
    counted: dict[str, Indices],
    categories: list[int],
    has_numbers: bool,
    n_rows: int,
) -> tuple[dict[str, Floats], dict[int, Floats], Sampled | None]:
    """Take the sums for words, categories and numbers in one pass."""
    return (
        {form: count_words(part, form, columns, job) for form, columns in counted.items()},
        {j: count_levels(part, j) for j in categories},
        sum_and_sample(part, job, "squares", n_rows) if has_numbers else None,
    )


def _warn_of_weights(data: Rows, smooths: bool, has_kernels: bool) -> None:
    kind = kind_of_weights(data) if smooths or has_kernels else "counts"
    if kind == "shares" and smooths:
        effect = "smoothing outweighs them"
    elif kind == "survey weights" and has_kernels:
        effect = "the kernels are too narrow"
    elif kind == "survey weights":
        effect = "smoothing has almost no effect"
    else:
        return
    warn(
        f"{describe_weights(data)}, so {effect}. Divide the weights by their mean.",
        SuspiciousDataWarning,
    )


def _choose_forms(density: Any, schema: Schema) -> Indices:
    """Return for each column a position in `_FORMS`, or -1 to count the levels of a category."""
    common = (
        "gaussian" if isinstance(density, Mapping) else check_choice("density", density, _FORMS)
    )
    forms = np.full(schema.n_columns, _FORMS.index(common))
    for category in schema.levels:
        if not (common in COUNT_FORMS and is_boolean(schema, category)):
            forms[category] = -1
    if not isinstance(density, Mapping):
        return forms
    positions = {name: j for j, name in enumerate(schema.names)}
    for key, form in density.items():
        j = positions.get(str(key), key)
        if not (isinstance(j, int | np.integer) and 0 <= j < schema.n_columns):
            raise ValueError(
                f"density has the key {key!r}, which is neither the name nor the position of a "
                f"column. The columns are {listing(schema.names, 20)}."
            )
        if j in schema.levels and not (form in COUNT_FORMS and is_boolean(schema, int(j))):
            raise ValueError(
                f"density gives {form!r} for the category {schema.names[j]!r}. Categories always "
                "use counts: leave it out."
            )
        forms[j] = _FORMS.index(check_choice(f"density[{key!r}]", form, _FORMS))
    return forms
