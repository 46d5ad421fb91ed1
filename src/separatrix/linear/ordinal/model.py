"""Proportional-odds logistic regression, as ``polr`` in R's MASS."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any, Literal

import numpy as np

from separatrix._base.data.training import Data
from separatrix._base.numerics.aliasing import warn_of_aliased
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.exceptions import SeparationWarning, SuspiciousDataWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import (
    Array,
    Floats,
    Indices,
    Matrix,
    Missing,
    Progress,
    TableLike,
    VectorLike,
)
from separatrix._core.runtime import Run
from separatrix.linear.cautions import warn_of_far_cells, warn_of_weights
from separatrix.linear.inference import tables
from separatrix.linear.inference.covariance import Covariance
from separatrix.linear.inference.likelihood import Likelihood
from separatrix.linear.inference.methods import InferringClassifier, NotAvailableError
from separatrix.linear.newton import (
    NewtonFit,
    factor_at,
    holding,
    maximum_from,
    newton,
    warn_unless_converged,
)
from separatrix.linear.ordinal.brant import brant_tests
from separatrix.linear.ordinal.stacked import stack, stacked_null, stacked_penalty
from separatrix.linear.problem import Problem
from separatrix.linear.wald import wald_limits, wald_tests

# A rarer class would have two thresholds that rounding cannot tell apart.
_LEAST_SHARE = 1e-9


class OrdinalLogistic(InferringClassifier):
    r"""Logistic regression for ordered classes, with proportional odds.

    .. math:: \log \frac{P(y \le k)}{P(y > k)} = \zeta_k - x \cdot \beta,

    so a positive coefficient favours the higher classes, by the same odds ratio wherever the scale
    is cut. This is MASS's ``polr``. The prediction is the most probable class.

    Parameters
    ----------
    formula : str, optional
        The terms, as for `LogisticRegression`. By default each column is one.
    order : list of labels or "sorted", optional
        The classes from the lowest to the highest. It is needed unless y is an ordered category,
        holds numbers, or has two classes.
    reference : dict, optional
        For a category, the level that the others are compared with, as in ``{"arm": "placebo"}``.
    missing : {"error", "impute"}
        Whether to refuse missing values, or use the training median or a level of their own.
    n_jobs : int, optional
        Threads; all usable cores by default.
    progress : bool or "auto"
        Whether a long fit shows a progress bar; "auto" means on a terminal or in a notebook.

    Attributes
    ----------
    order_ : ndarray
        The classes from the lowest. `classes_`, and so the columns of `predict_proba`, are sorted.
    coef_ : ndarray of shape (1, n_terms)
        In the units of X, and 0 where aliased.
    thresholds_ : ndarray of shape (n_classes - 1,)
    intercept_ : ndarray of shape (1,)
        Of the log-odds of lying above the lowest class: minus the first threshold.
    coef_table_ : Table
        The columns of `LogisticRegression`'s. The thresholds follow the coefficients, with names
        such as ``low|medium`` and no odds ratio.
    deviance_, null_deviance_ : float
        Minus twice the log-likelihood of this model and of the thresholds alone.
    aic_ : float
    """

    aic_: float
    _ranking: Indices  # the positions in `classes_`, from the lowest class
    _rises: Floats  # of each threshold above the first
    _threshold_error: Floats

    def __init__(
        self,
        *,
        formula: str | None = None,
        order: Sequence[Any] | Literal["sorted"] | None = None,
        reference: Mapping[Any, Any] | None = None,
        missing: Missing = "error",
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.formula = formula
        self.order = order
        self.reference = reference
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress

    @property
    def order_(self) -> Array:
        """The classes from the lowest to the highest."""
        self._require_fitted()
        return self._described_classes

    @property
    def thresholds_(self) -> Floats:
        """The log-odds of each class or a lower one, where every term is 0."""
        self._require_fitted()
        return self._rises - self.intercept_

    @property
    def coef_table_(self) -> Table:
        """The estimates with their Wald tests, odds ratios, and the 95% limits of those."""
        error = np.append(self._require_unpenalised("coef_table_")[0, 1:], self._threshold_error)
        estimate = np.where(np.isnan(error), np.nan, np.append(self.coef_, self.thresholds_))
        slope = np.where(np.arange(len(error)) < self._design.width, estimate, np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            odds = {"odds_ratio": slope} | wald_limits(slope, error)
            columns = wald_tests(estimate, error) | {name: np.exp(v) for name, v in odds.items()}
        order = self.order_.tolist()
        cuts = [f"{low}|{high}" for low, high in pairwise(order)]
        return Table({"term": np.array([*self._design.terms, *cuts], dtype=object)} | columns)

    @property
    def covariance_(self) -> Floats:
        """The covariance of the estimates, in the order of `coef_table_`; NaN where aliased."""
        sign = np.where(self._table_cells()[1], 1, -1)  # a threshold is minus an intercept
        return np.asarray(super().covariance_ * np.outer(sign, sign))

    def check_proportional_odds(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None
    ) -> Table:
        """Test whether each term has the same odds ratios at every cut, by Brant's test.

        A small p-value speaks against this model, and for `LogisticRegression`.

        Parameters
        ----------
        X, y, sample_weight
            Those to which the model was fitted.

        Returns
        -------
        Table
            ``term``, ``df``, ``chi_square`` and ``p_value``. The first row is for all the terms.
        """
        self._require_errors("check_proportional_odds")
        if len(self.classes_) == 2:
            raise NotAvailableError("Two classes have one cut, so there are no odds to compare.")
        with self._job() as job:
            likelihood = self._training_rows(X, y, sample_weight, job)[1]
            aliased = np.isinf(likelihood.penalty[: len(likelihood.plain.columns)])
            found = brant_tests(likelihood.plain, aliased, self._terms, job)
        return tables.tests(["all terms", *(term.name for term in self._terms)], *found)

    def _fit(self, data: Data, job: Job) -> None:
        self._ranking = _ranking(self.order, data)
        ranks = np.argsort(self._ranking).astype(np.int32)[data.y]
        data, problem = self._pose(replace(data, y=ranks, classes=self._described_classes), job)
        if np.any(rare := data.class_totals < _LEAST_SHARE * problem.total_weight):
            raise ValueError(
                f"sample_weight leaves the classes {listing(data.classes[rare])} less than "
                f"{_LEAST_SHARE:g} of the total. Merge them with their neighbours."
            )
        warn_of_far_cells(data, problem, job)
        warn_of_weights(data)
        problem = problem.about_median()
        problem.check_size(1)
        if (aliased := problem.aliased(job)).any():
            warn_of_aliased(problem.design.terms, problem.in_design_order(aliased))
        stacked, null = stack(problem), stacked_null(problem)
        penalty = stacked_penalty(holding(aliased), data.n_classes - 1)
        fit, separating = maximum_from(stacked, newton(stacked, null, penalty, job), penalty, job)
        self._separating = tuple(problem.terms(separating[separating < len(aliased)]))
        self._warn_of_trouble(problem, fit)
        fit = fit._replace(factor=factor_at(stacked, fit.beta, penalty, job))
        self._keep_covariance(self._store(problem, fit, aliased, job), data.resampled)
        self._class_totals = totals = data.class_totals
        self.null_deviance_ = float(2 * totals @ np.log(totals.sum() / totals))
        if problem.offset is not None:
            penalty[: len(aliased)] = np.inf
            self.null_deviance_ = newton(stacked, null, penalty, job).deviance

    def _warn_of_trouble(self, problem: Problem, fit: NewtonFit) -> None:
        if self._separating:
            warn(
                f"The columns {listing(self._separating, 10)} separate the classes: they predict "
                "some rows perfectly, so the estimate is infinite and the tests mean nothing. Drop "
                "them, or merge their levels.",
                SeparationWarning,
            )
        else:
            warn_unless_converged(problem, fit._replace(step=fit.step[:, : problem.shape[1]]))

    def _store(self, problem: Problem, fit: NewtonFit, aliased: Array, run: Run) -> Covariance:
        width, n_cuts = len(aliased), problem.n_classes - 1
        self._store_coefficients(problem, fit.beta[:, : width + 1])
        self._rises = np.maximum.accumulate(fit.beta[0, width] - fit.beta[0, width:-1])
        slopes = np.cumsum(~aliased) * ~aliased - 1
        ones = np.count_nonzero(~aliased) + np.arange(n_cuts)
        covariance = Covariance.numbered(problem, fit.factor, ones, slopes)
        self._threshold_error = covariance.errors(np.arange(n_cuts), np.zeros(n_cuts, np.intp))
        with np.errstate(over="ignore"):
            error = np.where(aliased, np.nan, fit.factor.errors(run)[slopes] * problem.scale)
        self._std_error = np.append(self._threshold_error[0], problem.in_design_order(error))[None]
        self.deviance_, self.aic_ = fit.deviance, fit.deviance + 2 * fit.factor.size
        return covariance

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on scikit-learn's blobs, which have no order
        return tags

    def _why_no_margin(self) -> str | None:
        return "use predict_proba."

    def _decide(self, X: Matrix, run: Run) -> Array:
        return np.asarray(self._proba(X, run).argmax(axis=1))

    def _proba(self, X: Matrix, run: Run) -> Floats:
        logs = self._log_proba(self._described_scores(X, run) - self._rises)[0]
        return np.exp(logs[:, np.argsort(self._ranking)])

    def _log_proba(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the logs of each class's probability and of the others', losing no digits."""
        above, below = -np.logaddexp(0, -scores), -np.logaddexp(0, scores)
        own = np.zeros((len(scores), len(self._ranking)))
        own[:, 1:] += above
        own[:, :-1] += below
        with np.errstate(divide="ignore"):
            own[:, 1:-1] += np.log(-np.expm1(-np.diff(self._rises)))
        others = np.column_stack(
            [above[:, 0], np.logaddexp(below[:, :-1], above[:, 1:]), below[:, -1]]
        )
        return own, others

    @property
    def _described_classes(self) -> Array:
        return self.classes_[self._ranking]

    @property
    def _n_scores(self) -> int:
        return 1

    def _class_log_odds(self, scores: Floats) -> tuple[Floats, Floats]:
        scores, cuts = scores - self._rises, np.arange(len(self._rises))
        own, others = self._log_proba(scores)
        log_density = -np.logaddexp(0, -scores) - np.logaddexp(0, scores)
        gradient = np.zeros((*own.shape, len(cuts)))
        gradient[:, cuts + 1, cuts] = np.exp(log_density - (own + others)[:, 1:])
        gradient[:, cuts, cuts] = -np.exp(log_density - (own + others)[:, :-1])
        first = int(len(cuts) == 1)
        return (own - others)[:, first:], gradient[:, first:]

    def _likelihood(self, problem: Problem, beta: Floats, held: Floats, run: Run) -> Likelihood:
        beta = np.concatenate([beta[0, :-1], beta[0, -1] - self._rises, [0]])[np.newaxis]
        penalty = stacked_penalty(held, len(self._rises))
        return Likelihood(stack(problem), beta, penalty, stacked_null(problem), problem, False, run)

    def _table_cells(self) -> tuple[Indices, Indices]:
        self._require_fitted()
        (scores, columns), n_cuts = self._ratio_cells(), len(self._rises)
        return np.append(scores, np.arange(n_cuts)), np.append(columns, np.zeros(n_cuts, np.intp))

    def _ratio_cells(self) -> tuple[Indices, Indices]:
        return np.zeros(self._design.width, np.intp), 1 + np.arange(self._design.width)

    def _summary(self) -> Summary:
        table, width = self.coef_table_, self._design.width
        return Summary(
            "Ordinal logistic regression: proportional odds",
            f"Log-odds of a higher class in the order {listing(self.order_, 20)}, from "
            f"{self._n_rows:,} rows. {self._describe_design()}".rstrip(),
            self._describe_counts(),
            ("Coefficients, with 95% limits of the odds ratios", table[:width]),
            ("Thresholds", table[width:][["term", "estimate", "std_error"]]),
            self._describe_terms(),
            f"Deviance {self.deviance_:.7g}; null deviance {self.null_deviance_:.7g}. "
            f"AIC {self.aic_:.7g}.",
            "The errors are the model's, and take the rows to be independent."
            + " check_proportional_odds tests whether one odds ratio serves every cut."
            * (len(self._rises) > 1),
            *self._describe_trouble(table),
        )

    def _check_fitted_state(self) -> None:
        n_classes = len(self.classes_)
        require_array("the order", self._ranking, np.int64, n_classes)
        require(np.array_equal(np.sort(self._ranking), range(n_classes)), "its order has gaps")
        for array in (self._rises, self._threshold_error):
            require_array("the thresholds", array, np.float64, n_classes - 1)
        require(np.all(np.diff(self._rises, prepend=0) >= 0), "its thresholds do not ascend")
        require(isinstance(self.aic_, float), "its AIC is not a number")
        require(self._std_error is not None, "it lacks its standard errors")
        super()._check_fitted_state()


def _ranking(order: Any, data: Data) -> Indices:
    classes = data.classes.tolist()
    if order is None and data.ordered_labels:
        order = data.declared_labels
    elif order is None and len(classes) > 2 and not all(isinstance(c, Real) for c in classes):
        raise ValueError(
            f"y has the classes {listing(classes, 10)}, and nothing says which is the lowest. Give "
            "order=[lowest, ..., highest], or order='sorted', or make y an ordered category."
        )
    if order is None and not data.resampled and (declared := data.unsorted_classes):
        warn(
            f"y declares the order {listing(declared)} but is not an ordered category, so the "
            f"classes rank as they sort: {listing(classes)}. To follow y, give order={declared!r}.",
            SuspiciousDataWarning,
        )
    if order is None or (isinstance(order, str) and order == "sorted"):
        return np.arange(len(classes), dtype=np.int64)
    if isinstance(order, Mapping) or np.ndim(order) != 1:
        raise ValueError(f"order is {order!r}. It must be a list of the classes, or 'sorted'.")
    order = order.tolist() if hasattr(order, "tolist") else list(order)
    if wrong := [label for label in classes if order.count(label) != 1]:
        raise ValueError(
            f"order is {listing(order, 20)}, but it must name each class once, and does not so "
            f"name {listing(wrong)}."
        )
    return np.argsort([order.index(label) for label in classes]).astype(np.int64)
