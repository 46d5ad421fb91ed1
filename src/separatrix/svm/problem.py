"""Solving the dual problem of every pair of classes, for one cost or several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix._base.data.resampling import Fold
from separatrix._base.data.training import Data
from separatrix._base.support import limits
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Array, Floats, Indices
from separatrix._core.svm import OUTCOMES, Function, Points, solve_pairs
from separatrix.svm.kernel import Kernel
from separatrix.svm.pairs import count_pairs, pair_of_contest
from separatrix.svm.platt import fit_sigmoids
from separatrix.svm.weights import MOST_BOUND, check_bounds

_LARGE_PAIR_CELLS = 1_000_000  # a pair this large keeps several threads busy
# For a bound times k(x, x). A radial kernel's matrix has full rank, which keeps more costs easy.
_EASY_BOUND, _EASY_RADIAL_BOUND = 30, 1000


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a fit needs but the cost."""

    data: Data
    kernel: Kernel
    matrix: Floats  # the design matrix, or the precomputed kernel
    class_weight: Floats
    tolerance: float
    cache_bytes: float
    folds: list[Fold] | None  # if probabilities are wanted

    @cached_property
    def weight(self) -> Floats:
        """That of the row times that of its class."""
        return self.data.weight * self.class_weight[self.data.y]

    @cached_property
    def kernel_size(self) -> float:
        return abs(self.kernel.typical_value(self.data, self.matrix))

    @cached_property
    def easy_cost(self) -> float:
        size = self.kernel_size * float(self.weight.mean())
        easy = _EASY_RADIAL_BOUND if self.kernel.is_radial else _EASY_BOUND
        return max(easy / size, 1 / MOST_BOUND) if size > 0 else math.inf


@dataclass(frozen=True, eq=False)
class Solution:
    """The machines for one cost. pairs.py gives the order of pairs and of contests."""

    problem: Problem
    cost: float
    # By contest and row: y alpha, and f(x).
    coefficient: Floats
    score: Floats
    # By pair.
    intercept: Floats
    violation: Floats
    single: Array
    sigmoid: Floats | None

    @cached_property
    def agreement(self) -> Floats:
        """By contest and row, y f(x)."""
        y = self.problem.data.y
        return np.where(np.arange(len(self.score))[:, np.newaxis] < y, self.score, -self.score)

    @cached_property
    def slack(self) -> Floats:
        """By contest and row. Short of the bound, a shortfall is only the solver's tolerance."""
        shortfall = 1 - self.agreement
        at_bound = np.abs(self.coefficient) >= self.cost * self.problem.weight
        return np.where(shortfall > np.where(at_bound, 0, 2 * self.problem.tolerance), shortfall, 0)

    @cached_property
    def terms(self) -> tuple[Indices, Indices, Indices]:
        """Of each coefficient that is not 0: its place in the flat array, its row and its pair."""
        data, used = self.problem.data, self.coefficient != 0
        places = np.flatnonzero(used)
        contests = np.repeat(np.arange(len(used)), np.count_nonzero(used, axis=1))
        rows = places - contests * data.n_rows
        return places, rows, pair_of_contest(data.y[rows], contests, data.n_classes)

    def norms_and_objectives(self) -> tuple[Floats, Floats]:
        """Return each pair's squared norm of w, and its dual objective."""
        places, _, pairs = self.terms
        coefficient = self.coefficient.take(places)
        products = coefficient * (self.score.take(places) - self.intercept[pairs])
        squared_norm = np.bincount(pairs, products, len(self.violation)).astype(np.float64)
        return squared_norm, squared_norm / 2 - np.bincount(
            pairs, np.abs(coefficient), len(self.violation)
        )


def solve(problem: Problem, costs: Sequence[float], job: Job) -> list[Solution]:
    """Return a solution per cost. Each starts from the one before, so they must ascend."""
    _check_size(problem, costs)
    data, folds = problem.data, problem.folds
    weights = np.zeros((1 + len(folds or ()), data.n_rows))
    weights[0] = problem.weight
    for weight, fold in zip(weights[1:], folds or (), strict=True):
        weight[fold.train] = fold.train_weight(data) * problem.class_weight[data.y[fold.train]]
    pair_per_thread = _gives_each_thread_a_pair(problem, job.n_threads)
    if pair_per_thread:
        job.expect(count_pairs(data.n_classes), "pairs")
    coefficients, scores, intercepts, violations, single, outcomes = solve_pairs(
        job,
        *_function_and_points(problem),
        np.bincount(data.y),
        weights,
        np.array(costs, dtype=np.float64),
        problem.easy_cost,
        problem.kernel_size,
        problem.tolerance,
        problem.cache_bytes,
        pair_per_thread,
    )
    _raise_failure(outcomes, data.classes)
    return [
        Solution(
            problem,
            cost,
            coefficients[k],
            scores[0, k],
            intercepts[k],
            violations[k],
            single[k],
            None
            if folds is None
            else fit_sigmoids(data, problem.class_weight, folds, scores[:, k], job),
        )
        for k, cost in enumerate(costs)
    ]


def _function_and_points(problem: Problem) -> tuple[Function, Points]:
    kernel, matrix, data = problem.kernel, problem.matrix, problem.data
    by_class = np.argsort(data.y, kind="stable")
    if kernel.kind != "precomputed":
        return kernel.function(kernel.is_radial), kernel.points(matrix, by_class)
    cells = np.column_stack([np.arange(data.n_rows), data.origin]).astype(float)
    if matrix.flags.f_contiguous:  # it is symmetric, so read it the fast way
        matrix, cells = matrix.T, cells[:, ::-1]
    return kernel.function(False, matrix), Points(cells, by_class, np.zeros(2), np.ones(2), 1)


def _raise_failure(outcomes: Array, classes: Array) -> None:
    if not outcomes.any():
        return
    pair = np.flatnonzero(outcomes)[0]
    if OUTCOMES[outcomes[pair]] == "overflowed":
        raise ValueError(
            "The kernel's values, times C, are too large for floating point. Use "
            "standardize=True, or a smaller C, gamma or degree."
        )
    rivals = classes[[side[pair] for side in np.triu_indices(len(classes), 1)]]
    raise ValueError(
        f"The classes {listing(rivals)} are not separable with this kernel, or only by a margin "
        "too narrow to find, so there is no hard margin. Give a finite C, or a positive budget."
    )


def _gives_each_thread_a_pair(problem: Problem, n_threads: int) -> bool:
    n_classes, width = problem.data.n_classes, problem.kernel.design.width
    rows_per_pair = 2 * problem.data.n_rows / n_classes
    if n_classes == 2:
        return False
    # The pairs in progress must not hold more than a copy of X between them, unless that is little.
    return n_classes >= 2 * n_threads or rows_per_pair * (width + 256) < _LARGE_PAIR_CELLS


def _check_size(problem: Problem, costs: Sequence[float]) -> None:
    n_rows, n_classes = problem.data.n_rows, problem.data.n_classes
    limits.check_cells(
        "The dual coefficients", n_rows, len(costs) * (n_classes - 1), "Use fewer rows or classes."
    )
    for cost in filter(math.isfinite, costs):
        check_bounds(cost, problem.weight)
