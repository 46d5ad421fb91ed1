"""Penalised logistic regression, with the strength of the penalty chosen by cross-validation."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Number
from typing import Any, Literal, Self

import numpy as np

from separatrix._base.data.folds import Fold, make_folds
from separatrix._base.data.training import Data
from separatrix._base.numerics.missing import column_medians, fill_missing, impute
from separatrix._base.results.stored import require, require_array, require_indices
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support import limits
from separatrix._base.support.job import Job
from separatrix._base.support.parallel import map_on_threads
from separatrix._base.support.settings import as_floats, check_choice, check_integer, check_seed
from separatrix._base.support.types import (
    Floats,
    FoldsLike,
    Indices,
    Missing,
    Progress,
    RandomState,
)
from separatrix.evaluation.over_folds import mean_over_folds, near_least
from separatrix.linear.cautions import warn_of_far_cells
from separatrix.linear.formula.expressions import Rows
from separatrix.linear.formula.fitting import pose, relearned
from separatrix.linear.logit import LogitClassifier
from separatrix.linear.path import FOLD, PATH, Path, PathSolver
from separatrix.linear.penalty import LARGEST_ALPHA, describe_penalty
from separatrix.linear.problem import Problem

# As in glmnet: the last alpha over the first, and the bounds of a held-out probability.
_TALL_RANGE, _WIDE_RANGE = 1e-4, 1e-2
_LEAST_PROBA = 1e-5
_PATH_COLUMNS = ("alpha", "n_nonzero", "cv_deviance", "cv_std", "cv_error")


class LogisticRegressionCV(LogitClassifier):
    """The lasso, ridge or elastic-net path of `LogisticRegression`, cross-validated.

    This is R's ``cv.glmnet``, but that every fold is fitted at the same alphas, and that the path
    never ends early.

    Parameters
    ----------
    l1_ratio : float
        1 is the lasso, 0 ridge, and in between the elastic net.
    alphas : int or array-like
        The alphas, or their number. They then fall in equal ratios from the least that keeps every
        penalised coefficient at 0 to a ten-thousandth of it, or a hundredth if X has more columns
        than rows.
    cv : int, array-like or splitter
        A number of stratified folds, a fold label per row, or a scikit-learn splitter.
    rule : {"1se", "min"}
        Predict at the largest alpha whose held-out deviance is within one standard error of the
        least, or at the least itself.
    penalty_factor, standardize, formula, reference, positive, missing, n_jobs, progress
        As in `LogisticRegression`. Each fold standardises and imputes by its own training rows.
    random_state : int, Generator or None
        Shuffles the folds; None asks for fresh randomness.

    Attributes
    ----------
    path_ : Table
        By falling ``alpha``: ``n_nonzero``, the terms in use; ``cv_deviance``, per held-out row,
        with its standard error ``cv_std``; and ``cv_error``, the share predicted wrongly.
    coef_path_ : ndarray of shape (n_alphas, n_terms) or (n_alphas, n_classes, n_terms)
        The coefficients at each alpha, from all rows and in the units of X.
    alpha_, alpha_min_, alpha_1se_ : float
        The alpha in use, and the choice of each rule.
    coef_, intercept_, coef_table_, deviance_, null_deviance_
        As in `LogisticRegression`, at `alpha_`.
    """

    path_: Table
    alpha_: float
    alpha_min_: float
    alpha_1se_: float
    _method: str
    _used: Indices
    _used_path: Floats
    _spread_: Floats  # of each term, for drawing the path in standard units

    def __init__(
        self,
        *,
        l1_ratio: float = 1.0,
        alphas: Any = 100,
        cv: FoldsLike = 10,
        rule: Literal["1se", "min"] = "1se",
        penalty_factor: Any = None,
        standardize: bool = True,
        formula: str | None = None,
        reference: Mapping[Any, Any] | None = None,
        positive: Any = None,
        missing: Missing = "error",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.cv = cv
        self.rule = rule
        self.penalty_factor = penalty_factor
        self.standardize = standardize
        self.formula = formula
        self.reference = reference
        self.positive = positive
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    @property
    def coef_path_(self) -> Floats:
        """The coefficients at each alpha."""
        self._require_fitted()
        n_alphas, n_scores, _ = self._used_path.shape
        limits.check_cells("coef_path_", n_alphas, self.coef_.size, "Use fewer alphas.")
        path = np.zeros((n_alphas, *self.coef_.shape))
        path[..., self._used] = self._used_path
        return path[:, 0] if n_scores == 1 else path

    def _prepare(self, data: Data) -> tuple[Self, Data]:
        """Leave the gaps in, so that each fold can fill them by its own medians."""
        scratch, filled = super()._prepare(data)
        if data.complete or scratch._fill is None:
            return scratch, replace(filled, complete=True)
        X = data.X
        if categories := list(data.schema.levels):  # their gaps are a level, which needs no median
            X = np.array(X)
            X[:, categories] = filled.X[:, categories]
        return scratch, replace(filled, X=X, complete=False)

    def _fit(self, gappy: Data, job: Job) -> None:
        rule = check_choice("rule", self.rule, ("1se", "min"))
        folds = make_folds(self.cv, gappy, check_seed(self.random_state))
        gappy = self._oriented(gappy)
        data = gappy if gappy.complete else impute(gappy)[0]
        data, problem, penalty = self._learn_terms(data, job)
        warn_of_far_cells(data, problem, job)
        solver = PathSolver(problem, penalty.without_aliased(problem, job), job)
        alphas = _grid(self.alphas, solver, job)

        job.expect(len(folds) + 1, "paths")
        tasks = [partial(_whole_path, solver, alphas)]
        tasks += [
            partial(self._held_out_losses, solver, alphas, gappy, data, fold) for fold in folds
        ]
        path, *losses = map_on_threads(lambda task: task(), tasks, job)
        fold_weight = np.array([fold.test_weight(data).sum() for fold in folds])
        self.path_ = _tabulate(alphas, path, np.array(losses), fold_weight)

        deviance = self.path_["cv_deviance"]
        best = int(np.argmin(deviance))
        simplest = int(np.argmax(near_least(deviance, self.path_["cv_std"])))
        chosen = best if rule == "min" else simplest
        self.alpha_, self.alpha_min_, self.alpha_1se_ = alphas[[chosen, best, simplest]].tolist()
        self._store_penalised(problem, path.at(chosen), path.deviance[chosen])
        order = np.argsort(used := problem.columns[path.used])
        self._used, self._used_path = used[order], path.slopes().take(order, axis=2)
        self._spread_ = problem.in_design_order(path.spread / problem.scale)
        self._method = f"{describe_penalty(self.alpha_, penalty)}, by {len(folds)} folds"

    def _held_out_losses(
        self, solver: PathSolver, alphas: Floats, given: Data, data: Data, fold: Fold
    ) -> Any:
        """Return two rows: the weighted mean deviance and error of the test rows, at each alpha.

        `given` may have gaps, and `data` is the table that the solver reads.
        """
        problem, totals = solver.problem, np.zeros((2, len(alphas)))
        weight, tested = np.zeros((2, problem.n_rows))
        weight[fold.train], tested[fold.test] = fold.train_weight(given), fold.test_weight(given)
        with Job(None) as job:
            if not given.complete or (self._formula and self._formula.learns_numbers):
                data, problem = self._learn_in_fold(given, fold, problem, job)
                solver = PathSolver(problem, solver.penalty, job)
            path = solver.fit(alphas, weight, FOLD, job)
            for rows, scores in path.scores(data.X, fold.test, job):
                if problem.offset is not None:
                    scores += problem.offset[rows, np.newaxis, np.newaxis]
                totals += tested[rows] @ _losses(scores, problem.y[rows])
        return totals / tested[fold.test].sum()

    def _learn_in_fold(
        self, data: Data, fold: Fold, whole: Problem, job: Job
    ) -> tuple[Data, Problem]:
        """Pose all the rows with the medians, knots and polynomials of the training side."""
        weight = fold.train_weight(data)
        if not data.complete:
            medians = column_medians(data.X[fold.train], weight)
            if self._formula is not None:  # another median would be another level
                as_levels = self._formula.columns_as_levels
                medians[as_levels] = np.asarray(self._fill)[as_levels]
            data = replace(data, X=fill_missing(data.X, medians), complete=True)
        if self._formula is None:
            return data, Problem.of(data, job, whole.design.references)
        return pose(
            relearned(self._formula, Rows(data.X[fold.train], data.schema), weight), data, job
        )

    def _summary(self) -> Summary:
        rows = [np.argmax(self.path_["alpha"] == a) for a in (self.alpha_min_, self.alpha_1se_)]
        choices = Table({"rule": ["min", "1se"]} | self.path_[np.array(rows)].to_dict())
        return Summary(
            f"Cross-validated logistic regression: {self._method}",
            self._describe_scores(),
            (f"Choices among {len(self.path_)} alphas", choices),
            self._describe_nonzero(),
            self._describe_deviance(),
            *self._describe_ends(),
        )

    def _describe_ends(self) -> list[str]:
        alphas = self.path_["alpha"]
        if self.alpha_min_ == alphas[0] and not self.coef_.any():
            return [
                "The best alpha is the largest, at the end of the path where no column is used: "
                "the model predicts no better than a constant."
            ]
        if len(alphas) == 1 or self.alpha_min_ not in alphas[[0, -1]]:
            return []
        end, beyond = (
            ("largest", "larger") if self.alpha_min_ == alphas[0] else ("smallest", "smaller")
        )
        return [
            f"The best alpha is the {end}, at the end of the path, so a {beyond} one may be "
            f"better. Give alphas that go beyond {self.alpha_min_:.4g}."
        ]

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        require(tuple(self.path_.columns) == _PATH_COLUMNS, "its path lacks a column")
        for alpha in (self.alpha_, self.alpha_min_, self.alpha_1se_):
            require(alpha in self.path_["alpha"], "a chosen alpha is not on its path")
        require_array("the columns in use", self._used, np.intp, None)
        require_indices("the columns in use", self._used, self._design.width)
        require_array("the spreads of the terms", self._spread_, np.float64, self._design.width)
        shape = len(self.path_), len(self.coef_), len(self._used)
        require_array("the path of coefficients", self._used_path, np.float64, *shape)


def _grid(alphas: Any, solver: PathSolver, job: Job) -> Floats:
    if isinstance(alphas, Number | str) or alphas is None:
        count = check_integer("alphas", alphas, at_least=1, at_most=limits.MAX_ALPHAS)
        wide = solver.problem.n_rows < len(solver.problem.columns)
        # Where no column bears on the classes, any alpha gives the same fit.
        first = min(solver.first_alpha(job), LARGEST_ALPHA) or 1.0
        return first * np.geomspace(1, _WIDE_RANGE if wide else _TALL_RANGE, count)
    given = as_floats("alphas", alphas)
    if given.ndim != 1 or not 0 < len(given) <= limits.MAX_ALPHAS:
        raise ValueError(
            f"alphas has shape {given.shape}. Give a number of alphas, or a list of 1 to "
            f"{limits.MAX_ALPHAS:,}."
        )
    if not np.all(valid := (given > 0) & (given <= LARGEST_ALPHA)):
        raise ValueError(
            f"alphas holds {given[np.argmin(valid)]}. Each must be above 0 and at most "
            f"{LARGEST_ALPHA:g}; LogisticRegression fits alpha=0."
        )
    return np.unique(given)[::-1].copy()


def _whole_path(solver: PathSolver, alphas: Floats) -> Any:
    with Job(None) as job:
        return solver.fit(alphas, solver.problem.weight, PATH, job)


def _losses(scores: Floats, y: Any) -> Floats:
    y = y[:, np.newaxis]
    with np.errstate(over="ignore"):
        if scores.shape[2] == 1:
            wrong = (scores[..., 0] > 0) != y
            inverse_proba = 1 + np.exp(scores[..., 0] * (1 - 2 * y))
        else:
            wrong = scores.argmax(axis=2) != y
            own = np.take_along_axis(scores, y[..., np.newaxis], axis=2)
            inverse_proba = np.exp(scores - own).sum(axis=2)
    bounded = np.clip(inverse_proba, 1 / (1 - _LEAST_PROBA), 1 / _LEAST_PROBA)
    return np.stack([2 * np.log(bounded), wrong])


def _tabulate(alphas: Floats, path: Path, losses: Floats, fold_weight: Floats) -> Table:
    (deviance, error), (std, _) = mean_over_folds(losses, fold_weight)
    n_nonzero = np.count_nonzero(path.beta[..., :-1].any(axis=1), axis=1)
    return Table(dict(zip(_PATH_COLUMNS, (alphas, n_nonzero, deviance, std, error), strict=True)))
