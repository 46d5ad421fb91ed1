"""Logistic regression: plain, penalised, or with Firth's correction."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.training import Data
from separatrix._base.numerics.aliasing import warn_of_aliased
from separatrix._base.numerics.far_cells import FarCells, warn_of_cells
from separatrix._base.results.stored import require
from separatrix._base.results.summary import Summary
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import gather_warnings, warn, warn_once_each
from separatrix._base.support.settings import (
    check_choice,
    check_class_weight,
    check_flag,
    check_number,
)
from separatrix._base.support.types import Floats, Indices, Matrix, Missing, Progress
from separatrix._core.runtime import Run
from separatrix.linear.cautions import far_cells, warn_of_far_cells, warn_of_weights
from separatrix.linear.contrasts import warn_of_baseline_class, with_classes_weighted
from separatrix.linear.far_rows import FarRows
from separatrix.linear.firth import firth
from separatrix.linear.inference import sandwich
from separatrix.linear.inference.covariance import Covariance
from separatrix.linear.inference.groups import count_groups
from separatrix.linear.inference.likelihood import Likelihood
from separatrix.linear.inference.methods import NotAvailableError
from separatrix.linear.logit import LogitClassifier
from separatrix.linear.newton import (
    factor_at,
    free_coefficients,
    holding,
    maximum_likelihood,
    minimise_ridge,
    standard_errors,
    warn_unless_converged,
)
from separatrix.linear.path import LONE, PATH, PathSolver
from separatrix.linear.penalty import LARGEST_ALPHA, Penalty, describe_penalty
from separatrix.linear.problem import Problem

_FEW_GROUPS = 20
_FIRTH = "Firth's correction"


class LogisticRegression(LogitClassifier):
    """Logistic regression for two classes or many, with inference or with a penalty.

    Minimises, as glmnet does, ::

        deviance / (2 W) + alpha * sum_j f_j * (l1_ratio |b_j| + (1 - l1_ratio) b_j^2 / 2)

    where W is the total weight and the intercept is free. With ``alpha=0`` that is R's ``glm``, or
    ``multinom`` for more than two classes; columns that are aliased or that separate the classes
    are then named in a warning, and the model has `covariance_`, `terms_`, `anova`, `odds_ratios`,
    `profile_intervals`, `predict_interval` and `diagnostics`.

    Parameters
    ----------
    alpha : float
        The strength of the penalty: glmnet's lambda. It must be above 0 if X has more columns than
        rows.
    l1_ratio : float
        0 is ridge, 1 the lasso, and in between the elastic net: glmnet's alpha.
    penalty_factor : array-like or dict, optional
        The factors f, one per column of X or by name (1 where not named). They are rescaled to a
        mean of 1. A factor of 0 frees a column, and infinity leaves it out of a penalised fit.
    standardize : bool
        Whether b is the coefficient of a column scaled to unit variance (divisor W).
    firth : bool
        Whether to add half the log determinant of the information to the log-likelihood. That
        lessens the bias in small samples and gives finite estimates under separation. It needs
        ``alpha=0``.
    formula : str, optional
        The terms, as the right-hand side of an R formula: ``"arm * sex + spline(age)"``. It may use
        ``+ - : * / ^ .``, backticks, and the functions log, sqrt, exp, poly, spline, C and offset.
        `penalty_factor` is then by term, and a category's reference is its first declared level.
    reference : dict, optional
        For a category, the level that the others are compared with, as in ``{"arm": "placebo"}``.
        By default that is the first in sorted order, or of an ordered category the lowest.
    positive : label, optional
        Of two classes, the one whose log-odds the coefficients and tables describe; by default the
        second in sorted order. `classes_`, `predict_proba` and `decision_function` do not change.
    errors : {"model", "robust"}
        "robust" is the sandwich (HC0), which does not rest on the model being right. If `fit` is
        given `groups`, it also lets a group's rows depend on each other, as R's ``vcovCL`` does.
        Every test and interval then follows it. It needs ``alpha=0`` and ``firth=False``.
    missing : {"error", "impute"}
        Whether to refuse missing values, or use the training median or a level of their own.
    n_jobs : int, optional
        Threads; all usable cores by default.
    progress : bool or "auto"
        Whether a long fit shows a progress bar; "auto" means on a terminal or in a notebook.
    C : float, optional
        The penalty on scikit-learn's scale, in place of `alpha`, which is then ``1 / (C W)``.
        scikit-learn does not standardise, so its fit also needs ``standardize=False``.
    class_weight : "balanced" or dict, optional
        A factor on the weights of each class. The probabilities are then those of the reweighted
        classes, and the fit has no standard errors or tests.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_terms) or (n_classes, n_terms)
        In the units of X, and 0 where aliased. A category has a term for each level but its
        reference. Of many classes, the first has zeros unless there is a penalty.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    coef_table_ : Table
        ``term``, ``estimate``, ``std_error``, ``z``, ``p_value``, ``odds_ratio``, and that ratio's
        95% Wald limits ``lower`` and ``upper``; with many classes also ``class``, each against the
        first. Aliased terms have NaN. So do the errors, tests and limits of a penalised fit.
    deviance_, null_deviance_ : float
        Minus twice the log-likelihood of this model and of the intercept alone, without penalty.
    aic_ : float
        The deviance plus twice the number of coefficients; NaN for a penalised fit.
    """

    _path_setting = "alpha"

    aic_: float
    _method: str
    _robust: bool
    _n_groups: int  # 0 if none were given

    _absent: ClassVar[Mapping[str, Any]] = {
        "errors": "model",
        "_robust": False,
        "_n_groups": 0,
        "C": None,
        "class_weight": None,
    }

    def __init__(
        self,
        *,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        penalty_factor: Any = None,
        standardize: bool = True,
        firth: bool = False,
        formula: str | None = None,
        reference: Mapping[Any, Any] | None = None,
        positive: Any = None,
        errors: Literal["model", "robust"] = "model",
        missing: Missing = "error",
        n_jobs: int | None = None,
        progress: Progress = "auto",
        C: float | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.standardize = standardize
        self.firth = firth
        self.formula = formula
        self.reference = reference
        self.positive = positive
        self.errors = errors
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress
        self.C = C
        self.class_weight = class_weight

    def _why_not_by_partition(self) -> str | None:
        if check_flag("firth", self.firth):
            return "firth=True needs all rows at once"
        penalised = self.C is not None or check_number("alpha", self.alpha, at_least=0) > 0
        if penalised and check_number("l1_ratio", self.l1_ratio, at_least=0, at_most=1) > 0:
            return "l1_ratio above 0 needs all rows at once, though ridge does not"
        return None

    def _fit(self, data: Rows, job: Job) -> None:
        if self.class_weight is None:
            self._fit_weighted(data, job)
            return
        if self.errors == "robust":
            raise ValueError(
                "errors is 'robust', but a fit with class_weight has no standard errors. Give the "
                "weights as sample_weight instead."
            )
        factors = check_class_weight(self.class_weight, data.classes, data.class_totals)
        self._fit_weighted(with_classes_weighted(data, job, factors), job)
        # The errors would count each row as many times as its class's weight says.
        self._std_error = self._covariance = self._class_totals = None
        self._method, self.aic_ = f"{self._method}, with class weights", math.nan

    def _fit_weighted(self, data: Rows, job: Job) -> None:
        alpha = self._checked_alpha(self.alpha, data)
        if alpha == 0 and self.formula is None:
            _refuse_wide(data.n_rows, data.schema.n_columns)
        data, problem, penalty = self._learn_terms(self._oriented(data), job)
        self._read_errors(data, alpha, job)
        if alpha > 0 or self.firth:
            warn_of_far_cells(data, problem, job)
        if alpha > 0:
            self._fit_penalised(problem, alpha, penalty.without_aliased(problem, job), job)
            return
        warn_of_baseline_class(data)
        # Clustered errors are free of the weights' scale.
        if self.class_weight is None and not (self._robust and self._n_groups):
            warn_of_weights(data, "Firth's correction is out of scale" if self.firth else "")
        self._separating, self._class_totals = (), data.class_totals
        with gather_warnings() as trouble:
            self._fit_likelihood(data, problem, job)
        if trouble and not self.firth and (far := far_cells(data, problem, job)):
            self._fit_beside_far_cells(data, problem, far, job)
        else:
            warn_once_each(trouble)

    def _fit_beside_far_cells(self, data: Rows, problem: Problem, far: FarCells, job: Job) -> None:
        """A cell such as 1e20 looks like separation, since the steps that it allows are so small.

        If the fit to the other rows is certain of the far rows' classes, it is the fit to all. If
        not, it still tells whether the classes are separated.
        """
        far_rows, may_separate = FarRows(data, problem, far, job), True
        if (others := far_rows.others()) is not None:
            with gather_warnings() as trouble:
                self._fit_likelihood(data, others, job)
            if far_rows.are_certain(self.coef_, self.intercept_):
                self._n_rows = problem.n_rows
                self._store_deviances(problem, self.deviance_)
                warn_once_each(trouble)
                return
            may_separate = bool(self._separating)
        warn_of_cells(data, far, job)
        self._fit_likelihood(data, problem, job, may_separate=may_separate)

    def _checked_alpha(self, value: Any, data: Rows) -> float:
        alpha = check_number("alpha", value, at_least=0, at_most=LARGEST_ALPHA)
        if self.C is not None:
            cost = check_number("C", self.C, above=0, infinite=True)
            if alpha > 0:
                raise ValueError(
                    f"C is {cost:g} and alpha is {alpha:g}, but each decides the other. Set one."
                )
            alpha = min(1 / cost / float(data.class_totals.sum()), LARGEST_ALPHA)
        if check_flag("firth", self.firth) and alpha > 0:
            raise ValueError(f"firth is True and alpha is {alpha:g}. Use one penalty or the other.")
        return alpha

    def _read_errors(self, data: Rows, alpha: float, job: Job) -> None:
        self._robust = check_choice("errors", self.errors, ("model", "robust")) == "robust"
        self._n_groups = count_groups(data, job)
        if self._robust and (alpha > 0 or self.firth):
            raise ValueError(
                "errors is 'robust', but the sandwich is not valid after a penalty. Use it with "
                "alpha=0 and firth=False."
            )
        if self._robust and self._n_groups == 1:
            raise ValueError("errors is 'robust', but all rows are in one of groups. Give several.")
        if self._robust and 0 < self._n_groups < _FEW_GROUPS and not data.resampled:
            warn(
                f"Clustered errors from only {self._n_groups} groups tend to be too small; they "
                f"are reliable from about {_FEW_GROUPS}. Make the group a term instead, or use "
                "re(g) in AdditiveLogistic.",
                SuspiciousDataWarning,
            )

    def _fit_likelihood(
        self, data: Rows, problem: Problem, job: Job, *, may_separate: bool = True
    ) -> None:
        problem = problem.about_median()
        _refuse_wide(problem.n_rows, len(problem.columns))
        problem.check_size(problem.n_classes - 1, whole=self.firth)
        if self._robust:
            sandwich.check_size(problem)
        aliased = problem.aliased(job)
        if aliased.any():
            warn_of_aliased(problem.design.terms, problem.in_design_order(aliased))
        held = holding(aliased)
        if self.firth:
            fit, self._method = firth(problem, held, job), _FIRTH
            warn_unless_converged(problem, fit)
        else:
            fit, separating = maximum_likelihood(problem, aliased, job, may_separate=may_separate)
            self._method, self._separating = "maximum likelihood", tuple(separating)
            # The factor is from before the last step, which can move an error's sixth digit. A
            # formula fit of few rows can afford the pass that mends this.
            if self._formula is not None and fit.settled and problem.sample is None:
                fit = fit._replace(factor=factor_at(problem, fit.beta, held, job))
        self._store_coefficients(problem, fit.beta)
        free = free_coefficients(problem, held)
        self._std_error = error = standard_errors(problem, fit.factor, free, job)
        covariance = Covariance.of(problem, fit.factor, free)
        if self._robust:
            covariance = sandwich.covariance(problem, fit.beta, held, self._n_groups > 0, job)
            cells = np.nonzero(np.isfinite(error))
            # The sandwich would be sure of an estimate that runs to infinity.
            least = error[cells] if self._separating else 0
            error[cells] = np.maximum(covariance.errors(*cells), least)
        self._keep_covariance(covariance, data.resampled)
        self._store_deviances(problem, fit.deviance)
        self.aic_ = fit.deviance + 2 * fit.factor.size

    def _likelihood(self, problem: Problem, beta: Floats, held: Floats, run: Run) -> Likelihood:
        return replace(
            super()._likelihood(problem, beta, held, run), penalised=self._method == _FIRTH
        )

    def _refits_by_partition(self) -> bool:
        return self._method != _FIRTH

    def _require_likelihood(self, what: str, instead: str) -> None:
        super()._require_likelihood(what, instead)
        if self._robust:
            raise NotAvailableError(
                f"{what} takes the model to be right and the rows to be independent, which "
                f"errors='robust' does not. Use {instead}, which follows the robust errors."
            )

    def _fit_penalised(self, problem: Problem, alpha: float, penalty: Penalty, job: Job) -> None:
        if penalty.l1_ratio == 0:
            if 10 * problem.constant.sum() > len(problem.constant):  # as words that no row has
                problem = problem.only(~problem.constant)
            problem = problem.about_median()
            fit = minimise_ridge(problem, alpha * penalty.ridge(problem, job), job)
            warn_unless_converged(problem, fit)
            beta, deviance = fit.beta, fit.deviance
            penalty.centre_free(beta, problem.columns)
        else:
            solver = PathSolver(problem, penalty, job)
            path = solver.fit(np.array([alpha]), problem.weight, LONE, job)
            beta, deviance = path.at(0), path.deviance[0]
        self._store_penalised(problem, beta, deviance)
        self._method, self.aic_ = describe_penalty(alpha, penalty), math.nan

    def _decide_along(
        self, data: Data, test: Matrix, values: Sequence[Any], job: Job
    ) -> tuple[Indices, Indices]:
        alphas = np.array([self._checked_alpha(value, data) for value in values])
        if self.C is not None:  # every value is 0, and `_fit` reads C
            alphas[:] = 0
        tables = data.X, test
        decided = [np.empty((len(alphas), X.shape[0]), dtype=np.intp) for X in tables]
        # A path has a penalty and no class weights, and scores the columns of X rather than a
        # formula's terms.
        lone = (alphas == 0) | (self.formula is not None or self.class_weight is not None)
        for alpha in np.unique(alphas[lone]).tolist():
            self.alpha = alpha
            self._fit(data, job)
            for X, found in zip(tables, decided, strict=True):
                found[alphas == alpha] = self._decide(X, job)
        if not lone.all():
            _, problem, penalty = self._learn_terms(data, job)
            solver = PathSolver(problem, penalty.without_aliased(problem, job), job)
            negated, position = np.unique(-alphas[~lone], return_inverse=True)
            path = solver.fit(-negated, problem.weight, PATH, job)
            for X, found in zip(tables, decided, strict=True):
                found[~lone] = path.decide(X, job)[position]
        return decided[0], decided[1]

    def _summary(self) -> Summary:
        title = f"Logistic regression: {self._method}"
        if self._std_error is None:
            parts = self._describe_scores(), self._describe_nonzero(), self._describe_deviance()
            return Summary(title, *parts)
        table = self.coef_table_
        return Summary(
            title,
            self._describe_scores(),
            self._describe_counts(),
            ("Coefficients, with 95% limits of the odds ratios", table),
            self._describe_terms(),
            f"{self._describe_deviance()} AIC {self.aic_:.7g}.",
            self._describe_errors(),
            *self._describe_trouble(table),
        )

    def _describe_errors(self) -> str:
        if self._robust and self._n_groups:
            return f"The errors are robust (sandwich), and clustered in {self._n_groups:,} groups."
        if self._robust:
            return "The errors are robust (sandwich, HC0), and take the rows to be independent."
        note = "The errors are the model's, and take the rows to be independent."
        if self._method == _FIRTH:
            return (
                f"{note} The tests and limits are Wald's. They mislead where Firth's correction "
                "matters most, under separation or with few events: anova and profile_intervals "
                "use the penalised likelihood."
            )
        cure = f" For the {self._n_groups:,} groups that were given, use errors='robust'."
        return note + cure * (self._n_groups > 1)

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        require(isinstance(self.aic_, float), "its AIC is not a number")
        require(type(self._method) is str, "a name is not text")
        require(type(self._n_groups) is int, "its groups are not counted")


def _refuse_wide(n_rows: int, n_columns: int) -> None:
    if n_columns > n_rows:
        raise ValueError(
            f"X has more columns than rows ({n_columns:,} and {n_rows:,}, counting a column for "
            "each level), so the estimate without a penalty does not exist. Use alpha > 0, or let "
            "LogisticRegressionCV choose it."
        )
