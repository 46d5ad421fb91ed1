"""The support vector classifier."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from separatrix._base.data.resampling import draw_folds
from separatrix._base.data.training import Data
from separatrix._base.numerics.softmax import softmax
from separatrix._base.protocol.estimator import Classifier, decide_by_margin
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.exceptions import ConvergenceWarning, SeparatrixWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import warn
from separatrix._base.support.settings import (
    check_choice,
    check_class_weight,
    check_flag,
    check_integer,
    check_number,
    check_seed,
)
from separatrix._base.support.types import (
    Array,
    Floats,
    Indices,
    Matrix,
    Missing,
    Progress,
    RandomState,
)
from separatrix._core.runtime import Run
from separatrix._core.svm import KERNELS
from separatrix.svm.budget import cost_for_budget
from separatrix.svm.kernel import MAX_DEGREE, learn_kernel
from separatrix.svm.machines import KernelMachines
from separatrix.svm.pairs import count_pairs, couple, vote
from separatrix.svm.problem import Problem, Solution, solve
from separatrix.svm.summary import summarize, tabulate_classes
from separatrix.svm.weights import warn_of_weights

_PROBABILITY_FOLDS = 3
# The rows squared times the work of a kernel value. From about here a linear fit takes seconds.
_LONG_LINEAR_WORK = 2e10


class SVM(Classifier):
    r"""A support vector machine, one against one for more than two classes.

    With labels of -1 and +1 and a score :math:`f(x) = w \cdot \phi(x) + b`, it minimises

    .. math:: \tfrac12 \|w\|^2 + C \sum_i v_i \max(0, 1 - y_i f(x_i)),

    where :math:`v_i` is the weight of row i times that of its class.

    Parameters
    ----------
    C : float, default 1
        The cost of slack. ``inf`` asks for the hard margin, and is an error if the classes are not
        separable.
    budget : float, optional
        Set this instead of `C` to get the widest margin whose weighted slack, over all pairs of
        classes, is at most this much. A larger budget is a smaller cost; 0 is the hard margin.
    kernel : {"rbf", "linear", "poly", "laplace", "precomputed"}, default "rbf"
        ``exp(-gamma |x - z|²)``, ``x·z``, ``(gamma x·z + coef0)^degree`` or
        ``exp(-gamma |x - z|)``, with Euclidean distances. With "precomputed", X holds kernel
        values, with a column for each row given to `fit`. For a linear boundary on many rows or
        sparse X, use `LinearSVM`.
    gamma : float, "auto" or "scale", default "auto"
        "auto" is 1 for "poly". For "rbf" it is the mean of the reciprocals of the 10% and 90%
        quantiles of the squared distance between random rows, as in kernlab; for "laplace", of the
        distance itself. "scale" is scikit-learn's rule, ``1 / (n_columns * X.var())``, of X as the
        kernel sees it; for "laplace", the root of that.
    degree : int, default 3
        Of the polynomial kernel.
    coef0 : float, default 1
        The constant in the polynomial kernel.
    standardize : bool, default True
        Give each column of numbers mean 0 and variance 1 (divisor n - 1), and ignore constant ones.
        A category always becomes a 0/1 column per level.
    class_weight : "balanced" or dict, optional
        Multiplies the weight of a class's rows, in the probabilities too.
    probability : bool, default False
        Fit Platt's sigmoid to 3-fold held-out scores, and offer `predict_proba`. `predict` then
        gives the most probable class, and `decision_function` the log-odds (for more than two
        classes, the log-probabilities), so that all three agree.
    tol : float, default 1e-3
        The largest violation of the optimality conditions that a pair of rows may have.
    cache_size : float, default 1000
        The most memory for kernel values, in MiB. It changes the time, never the result.
    missing : {"error", "impute"}, default "error"
        "impute" uses the training median, or a level of its own.
    n_jobs : int, optional
        The number of threads; all cores by default. It does not change the result.
    random_state : int, Generator or None, default 0
        Seeds the automatic gamma and the folds of the probabilities.
    progress : bool or "auto", default "auto"
        Whether a long fit shows a progress bar.

    Attributes
    ----------
    support_ : ndarray of shape (n_vectors,)
        The support vectors' positions among the rows given to `fit`, ascending.
    dual_coef_ : ndarray of shape (n_classes - 1, n_vectors)
        Each vector's y times alpha against each other class, in the order of `classes_`. It is
        positive where the vector's own class is the later of the two.
    intercept_ : ndarray of shape (n_pairs,)
        Pairs are in the order (0, 1), (0, 2), ..., and a positive score favours the later class.
    coef_ : ndarray of shape (n_pairs, n_terms)
        For the linear kernel only. It and `intercept_` are then in the original units of X.
    objective_ : float, or ndarray of shape (n_pairs,) for more than two classes
        The dual objective in its minimised form, so negative.
    margin_ : float, or ndarray of shape (n_pairs,) for more than two classes
        ``1 / |w|``: from the boundary to either edge of the margin, in the kernel's space.
    slack_ : ndarray of shape (n_rows,), or (n_rows, n_classes - 1) for more than two classes
        ``max(0, 1 - y f(x))``: 0 outside the margin, and above 1 on the wrong side of the boundary.
        A row of weight zero has 0.
    C_ : float
        The cost that was given, or that meets the budget.
    gamma_ : float or None
        None for a kernel that has no gamma.

    Examples
    --------
    >>> import separatrix as sx
    >>> X, y = sx.datasets.load_spam()
    >>> round(sx.SVM(C=2, gamma=0.0292851548).fit(X, y).objective_, 2)
    -1304.52
    """

    _path_setting = "C"

    support_: Indices
    dual_coef_: Floats
    intercept_: Floats
    coef_: Floats
    objective_: float | Floats
    margin_: float | Floats
    slack_: Floats
    C_: float
    gamma_: float | None
    _machines_: KernelMachines
    _sigmoids_: Floats | None  # by pair: the slope and intercept of the log-odds
    _by_class_: Table

    def __init__(
        self,
        *,
        C: float = 1.0,
        budget: float | None = None,
        kernel: Literal["rbf", "linear", "poly", "laplace", "precomputed"] = "rbf",
        gamma: float | Literal["auto", "scale"] = "auto",
        degree: int = 3,
        coef0: float = 1.0,
        standardize: bool = True,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 1000,
        missing: Missing = "error",
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: Progress = "auto",
    ) -> None:
        self.C = C
        self.budget = budget
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.standardize = standardize
        self.class_weight = class_weight
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.missing = missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def _fit(self, data: Data, job: Job) -> None:
        problem = self._pose(data)
        if problem.kernel.kind == "linear" and self.budget is None and np.inf != self.C:
            _suggest_linear_svm(data, problem.kernel.design.width)
        [solution] = _solve_or_warn(problem, [self._cost(self.C, problem, job)], job)
        if self.budget is None:
            warn_of_weights(data, solution.cost)
        self._machines_ = machines = KernelMachines.gather(problem, [solution])
        self._sigmoids_ = solution.sigmoid
        [decided] = _decide_training(problem, [solution], machines, job)
        self._by_class_ = tabulate_classes(problem, solution, decided)

        support = np.flatnonzero(solution.coefficient.any(axis=0))
        slack = np.zeros((data.n_given, data.n_classes - 1))
        slack[data.origin] = solution.slack.T
        linear = problem.kernel.kind == "linear"
        squared_norm, objective = solution.norms_and_objectives()
        with np.errstate(divide="ignore", over="ignore"):
            if linear:
                squared_norm = np.square(machines.vectors).sum(axis=1)
            margin = 1 / np.sqrt(np.maximum(squared_norm, 0))
        two = data.n_classes == 2
        self.C_, self.gamma_ = solution.cost, problem.kernel.gamma
        self.support_ = data.origin[support]
        self.dual_coef_ = solution.coefficient[:, support]
        self.intercept_ = solution.intercept.copy()
        self.objective_ = float(objective[0]) if two else objective
        self.margin_ = float(margin[0]) if two else margin
        self.slack_ = slack.ravel() if two else slack
        if linear:
            with np.errstate(over="ignore", invalid="ignore"):  # prediction does not use these
                self.coef_ = machines.vectors / problem.kernel.scale
                self.intercept_ -= self.coef_ @ problem.kernel.center

    def _decide_along(
        self, data: Data, test: Matrix, values: Sequence[Any], job: Job
    ) -> tuple[Indices, Indices]:
        problem = self._pose(data)
        costs, positions = np.unique(
            [self._cost(value, problem, job) for value in values], return_inverse=True
        )
        solutions = _solve_or_warn(problem, costs.tolist(), job)
        machines = KernelMachines.gather(problem, solutions)
        decide, matrix = _decider(solutions, data.n_classes), problem.kernel.design.matrix(test)
        on_test = machines.apply(decide, matrix, np.arange(len(test)), job).T
        return _decide_training(problem, solutions, machines, job)[positions], on_test[positions]

    def _pose(self, data: Data) -> Problem:
        rng = np.random.default_rng(check_seed(self.random_state))
        rule = isinstance(self.gamma, str) and check_choice("gamma", self.gamma, ("auto", "scale"))
        tolerance = check_number("tol", self.tol, above=0, below=1)
        cache_bytes = check_number("cache_size", self.cache_size, at_least=0) * 2**20
        factors = check_class_weight(self.class_weight, data.classes, data.class_totals)
        probability = check_flag("probability", self.probability)
        kernel, matrix = learn_kernel(
            data,
            check_choice("kernel", self.kernel, KERNELS),
            rule or check_number("gamma", self.gamma, above=0),
            check_integer("degree", self.degree, at_least=1, at_most=MAX_DEGREE),
            check_number("coef0", self.coef0),
            check_flag("standardize", self.standardize),
            rng,
        )
        folds = draw_folds(data, _PROBABILITY_FOLDS, rng) if probability else None
        return Problem(data, kernel, matrix, factors, tolerance, cache_bytes, folds)

    def _cost(self, given: Any, problem: Problem, job: Job) -> float:
        cost = check_number("C", given, above=0, infinite=True)
        if self.budget is None:
            return cost
        budget = check_number("budget", self.budget, at_least=0)
        if cost != 1:
            raise ValueError(
                f"C is {cost:g} and budget is {budget:g}, but each decides the other. Set only one."
            )
        return cost_for_budget(problem, budget, job)

    def _from_scores(self, combine: Callable[[Floats], Array], X: Matrix, run: Run) -> Array:
        matrix = self._machines_.kernel.design.matrix(X)
        return self._machines_.apply(combine, matrix, np.arange(len(matrix)), run)

    def _pair_scores(self, X: Matrix, run: Run) -> Floats:
        """Return f(x), with a column for each pair of classes."""
        return self._from_scores(np.asarray, X, run)

    def _margin(self, X: Matrix, run: Run) -> Floats:
        n_classes = len(self.classes_)
        return self._from_scores(lambda f: _combine(f, self._sigmoids_, n_classes), X, run)

    def _proba(self, X: Matrix, run: Run) -> Floats:
        return softmax(self._margin(X, run))

    def _why_no_proba(self) -> str | None:
        fitted = self.__sklearn_is_fitted__()
        offered = self._sigmoids_ is not None if fitted else self.probability
        return None if offered else "fit it with probability=True."

    def _takes_kernel_matrix(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _summary(self) -> Summary:
        return summarize(
            self._machines_.kernel,
            self.C_,
            self._by_class_,
            np.atleast_1d(self.objective_),
            np.atleast_1d(self.margin_),
            self._sigmoids_,
        )

    def _check_fitted_state(self) -> None:
        n_classes = len(self.classes_)
        n_pairs = count_pairs(n_classes)
        require(isinstance(self._machines_, KernelMachines), "it lacks its machines")
        columns = self._machines_.kernel.design.schema._state()
        require(columns == self._schema._state(), "its kernel is for other columns")
        require(len(self._machines_.intercepts) == n_pairs, "its machines do not match its classes")
        require(len(self._by_class_) == n_classes, "its summary does not match its classes")
        require_array("support_", self.support_, np.intp, None)
        require_array("dual_coef_", self.dual_coef_, np.float64, n_classes - 1, len(self.support_))
        require_array("intercept_", self.intercept_, np.float64, n_pairs)
        if self._sigmoids_ is not None:
            require_array("the sigmoids", self._sigmoids_, np.float64, n_pairs, 2)
            require(np.isfinite(self._sigmoids_).all(), "a sigmoid is not finite")


def _suggest_linear_svm(data: Data, width: int) -> None:
    if data.n_rows**2 * (width + 50) >= _LONG_LINEAR_WORK:
        warn(
            "The time of SVM(kernel='linear') grows with the square of the rows. On a table this "
            "large, LinearSVM fits nearly the same model far more quickly.",
            SeparatrixWarning,
        )


def _solve_or_warn(problem: Problem, costs: list[float], job: Job) -> list[Solution]:
    solutions = solve(problem, costs, job)
    for solution in solutions:
        if solution.violation.max() > problem.tolerance:
            warn(
                f"The SVM did not converge at C={solution.cost:g}: the optimality conditions are "
                f"violated by {solution.violation.max():.2g}, and tol is {problem.tolerance:g}. "
                "The usual cause is the scaling of the columns: use standardize=True. Otherwise "
                "lower C or raise tol.",
                ConvergenceWarning,
            )
    return solutions


def _combine(scores: Floats, sigmoids: Floats | None, n_classes: int) -> Floats:
    """Return what `decision_function` gives."""
    if sigmoids is None:
        return scores[:, 0] if n_classes == 2 else vote(scores, n_classes)
    log_odds = scores * sigmoids[:, 0] + sigmoids[:, 1]
    logs = log_odds[:, 0] if n_classes == 2 else np.log(couple(log_odds, n_classes))
    # Logs closer than this could give equal probabilities, and yet another prediction.
    return np.clip(logs, -1e290, 1e290).round(13)


def _decider(solutions: list[Solution], n_classes: int) -> Callable[[Floats], Indices]:
    """From the scores of all the solutions' machines to a column of classes for each solution."""

    def decide(scores: Floats) -> Indices:
        parts = zip(np.split(scores, len(solutions), axis=1), solutions, strict=True)
        margins = (_combine(part, solution.sigmoid, n_classes) for part, solution in parts)
        return np.column_stack([decide_by_margin(margin) for margin in margins])

    return decide


def _decide_training(
    problem: Problem, solutions: list[Solution], machines: KernelMachines, job: Job
) -> Indices:
    """Return a row of classes for each solution, from the solver's own scores where they tell."""
    y, n_classes = problem.data.y, problem.data.n_classes
    decide = _decider(solutions, n_classes)
    if n_classes == 2:
        return decide(np.column_stack([solution.score[0] for solution in solutions])).T
    agreement = np.stack([solution.agreement for solution in solutions])
    # A row that wins all its contests wins the vote.
    doubtful = np.flatnonzero((agreement <= 0).any(axis=(0, 1)) | (problem.folds is not None))
    decided = np.tile(y.astype(np.intp), (len(solutions), 1))
    decided[:, doubtful] = machines.apply(decide, problem.matrix, doubtful, job).T
    return decided
