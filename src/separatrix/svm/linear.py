"""The linear support vector classifier, for many rows and for sparse X."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np

from separatrix._base.data.sources import is_sparse
from separatrix._base.data.training import Data
from separatrix._base.numerics.design import Design
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support import limits
from separatrix._base.support.exceptions import ConvergenceWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import warn
from separatrix._base.support.settings import (
    check_choice,
    check_class_weight,
    check_flag,
    check_number,
    check_seed,
)
from separatrix._base.support.types import Floats, Matrix, Missing, Progress, RandomState
from separatrix._core.glm import linear_scores
from separatrix._core.rows import Rows, solve_linear_svm
from separatrix._core.runtime import Run
from separatrix.svm.flat_machines import warn_of_flat_machines
from separatrix.svm.linear_rows import scale_rows
from separatrix.svm.machines import check_scores
from separatrix.svm.weights import check_bounds, warn_of_weights

_LOSSES = ("hinge", "squared_hinge")
_LEAST_STEPS, _STEPS_PER_ROW = 5_000_000, 1000
_MOST_TERMS_SHOWN, _TERMS_PER_CLASS = 100, 10


class LinearSVM(Classifier):
    r"""A linear support vector machine, each class against the rest for more than two.

    With labels of -1 and +1 and a score :math:`f(x) = w \cdot x + b`, it minimises LIBLINEAR's
    objective by dual coordinate descent:

    .. math:: \tfrac12 (\|w\|^2 + b^2) + C \sum_i v_i \max(0, 1 - y_i f(x_i)),

    where :math:`v_i` is the weight of row i times that of its class. Unlike that of `SVM`, this
    penalises the intercept. Time grows with the nonzeros of X, and a sparse X stays sparse.

    Parameters
    ----------
    C : float, default 1
        The cost of slack.
    loss : {"hinge", "squared_hinge"}, default "hinge"
        Whether each row's slack counts as it is, or squared.
    standardize : bool, default True
        Give each column of numbers mean 0 and variance 1 (divisor n - 1), and ignore constant ones.
        Word counts are usually left as they are, since this magnifies the rare words. A category
        always becomes a 0/1 column per level.
    class_weight : "balanced" or dict, optional
        Multiplies the weight of a class's rows, in every machine.
    tol : float, default 1e-4
        The duality gap at which to stop, as a share of the objective.
    missing : {"error", "impute"}, default "error"
        "impute" uses the training median, or a level of its own.
    n_jobs : int, optional
        The number of threads, which share out the classes; all cores by default. It does not change
        the result.
    random_state : int, Generator or None, default 0
        Seeds the order in which rows are visited, which matters only within `tol`.
    progress : bool or "auto", default "auto"
        Whether a long fit shows a progress bar.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_terms), or (n_classes, n_terms) for more than two classes
        In the original units of X.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    objective_ : float, or ndarray of shape (n_classes,) for more than two classes
        The objective above, in standardised units if `standardize` is true.
    duality_gap_ : float, or ndarray of shape (n_classes,) for more than two classes
        `objective_` is at most this far above the least possible.

    Examples
    --------
    >>> import separatrix as sx
    >>> X, y = sx.datasets.load_spam()
    >>> round(sx.LinearSVM().fit(X, y).score(X, y), 2)
    0.93
    """

    coef_: Floats
    intercept_: Floats
    objective_: float | Floats
    duality_gap_: float | Floats
    _design: Design
    _spread: Floats  # by term, what it was divided by; 0 if it was ignored
    _cost: float
    _loss: str
    _term_means: Floats | None  # over the training rows

    _absent: ClassVar[Mapping[str, Any]] = {"_term_means": None}

    def __init__(
        self,
        *,
        C: float = 1.0,
        loss: Literal["hinge", "squared_hinge"] = "hinge",
        standardize: bool = True,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        tol: float = 1e-4,
        missing: Missing = "error",
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: Progress = "auto",
    ) -> None:
        self.C = C
        self.loss = loss
        self.standardize = standardize
        self.class_weight = class_weight
        self.tol = tol
        self.missing = missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def _keeps_sparse(self) -> bool:
        return True

    def _fit(self, data: Data, job: Job) -> None:
        self._cost = check_number("C", self.C, above=0)
        self._loss = check_choice("loss", self.loss, _LOSSES)
        standardize = check_flag("standardize", self.standardize)
        tolerance = check_number("tol", self.tol, above=0, below=1)
        seed = check_seed(self.random_state)
        factors = check_class_weight(self.class_weight, data.classes, data.class_totals)
        weight = data.weight * factors[data.y]
        check_bounds(self._cost, weight)
        warn_of_weights(data, self._cost)
        self._design = Design.learn(data, baseline=False)
        two = data.n_classes == 2
        if not two:
            cure = "Use fewer columns or classes."
            limits.check_cells("The coefficients", data.n_classes, self._design.width, cure)
            job.expect(data.n_classes, "classes")

        scaled = scale_rows(data, self._design, standardize)
        found, objective, gap = solve_linear_svm(
            job,
            Rows(scaled.matrix, data.y, data.n_classes),
            scaled.offset,
            self._cost * weight,
            self._loss == "squared_hinge",
            tolerance,
            _LEAST_STEPS + _STEPS_PER_ROW * data.n_rows,
            seed,
        )
        _check_convergence(objective, gap, tolerance, standardize)
        if self._loss == "hinge" and not data.resampled:
            warn_of_flat_machines(data, scaled, self._cost * weight, found, objective)
        self.coef_ = found[:, :-1] / scaled.spread
        self.intercept_ = found[:, -1] - self.coef_ @ scaled.centre
        self._term_means = self._design.means((data.weight / data.weight.sum()) @ data.X)
        self._spread = np.where(np.isinf(scaled.spread), 0, scaled.spread)
        self.objective_ = float(objective[0]) if two else objective
        self.duality_gap_ = float(gap[0]) if two else gap

    @np.errstate(over="ignore", invalid="ignore")  # check_scores reports that
    def _margin(self, X: Matrix, run: Run) -> Floats:
        scores: Floats = (
            X @ self.coef_.T + self.intercept_ if is_sparse(X) else self._dense_scores(X, run)
        )
        check_scores(scores, range(len(scores)))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def _dense_scores(self, X: Floats, run: Run) -> Floats:
        design, slopes = self._design, self.coef_
        if design.shares:
            first = np.searchsorted(design.source, np.arange(X.shape[1]))
            slopes = np.ascontiguousarray(slopes[:, first] * ~design.is_indicator[first])
        scores = linear_scores(run, X, np.zeros(X.shape[1]), slopes, self.intercept_)
        for j, shares in design.shares.items():
            effects = self.coef_[:, first[j] : first[j] + len(shares)].T
            # The code of an unseen level is -1, and it gets the average effect.
            scores += np.vstack([effects, shares @ effects])[X[:, j].astype(np.intp)]
        return scores

    def _summary(self) -> Summary:
        title = "Linear support vector machine"
        lines = f"Loss: {self._loss.replace('_', ' ')}\nCost: C = {self._cost:.6g}"
        if len(self.classes_) == 2:
            lines += f"\nObjective: {self.objective_:.5g}, duality gap {self.duality_gap_:.1g}"
            return Summary(title, lines, self._coefficient_table())
        machines = {"class": self.classes_, "objective": self.objective_, "gap": self.duality_gap_}
        return Summary(
            f"{title}, each class against the rest",
            lines,
            ("Machines", Table(machines)),
            self._coefficient_table(),
        )

    def _coefficient_table(self) -> tuple[str, Table]:
        terms, classes = np.array(self._design.terms), self.classes_[-len(self.coef_) :]
        if len(terms) <= _MOST_TERMS_SHOWN:
            by_class = np.column_stack([self.intercept_, self.coef_])
            columns = {f"for {label}": row for label, row in zip(classes, by_class, strict=True)}
            return "Coefficients", Table({"term": ["(Intercept)", *terms.tolist()], **columns})
        largest = np.argsort(-np.abs(self.coef_ * self._spread), kind="stable")
        largest = largest[:, :_TERMS_PER_CLASS]
        shown = {
            "class": np.repeat(classes, _TERMS_PER_CLASS),
            "term": terms[largest.ravel()],
            "coefficient": np.take_along_axis(self.coef_, largest, axis=1).ravel(),
        }
        return f"The strongest of {len(terms):,} terms", Table(shown)

    def _check_fitted_state(self) -> None:
        design, n_classes = self._design, len(self.classes_)
        n_machines = 1 if n_classes == 2 else n_classes
        same_columns = np.array_equal(design.schema.n_levels, self._schema.n_levels)
        require(same_columns and not design.baseline, "its design has other columns")
        require(self._loss in _LOSSES, "its loss is unknown")
        require_array("coef_", self.coef_, np.float64, n_machines, design.width)
        require_array("intercept_", self.intercept_, np.float64, n_machines)
        require_array("the deviations", self._spread, np.float64, design.width)
        if self._term_means is not None:
            require_array("the means", self._term_means, np.float64, design.width)
        for values in (self.objective_, self.duality_gap_):
            require_array("the objectives", np.atleast_1d(values), np.float64, n_machines)
        for values in (self.coef_, self.intercept_):
            require(np.isfinite(values).all(), "a coefficient is not finite")


def _check_convergence(objective: Floats, gap: Floats, tolerance: float, scaled: bool) -> None:
    cure = "Lower C" if scaled else "Use standardize=True, or lower C"
    if not np.isfinite(objective + gap).all():
        raise ValueError(f"The values of X, times C, are too large for floating point. {cure}.")
    if (worst := (gap / objective).max()) > tolerance:
        warn(
            f"LinearSVM did not converge: the duality gap is {worst:.2g} of the objective, and tol "
            f"is {tolerance:g}. {cure}, or raise tol.",
            ConvergenceWarning,
        )
