"""Errors that do not rest on the model being right, or on the rows of a group being independent.

See Zeileis, Koell and Graham (2020), "Various versatile variances".
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import lapack

from separatrix._base.numerics.softmax import softmax
from separatrix._base.support import limits
from separatrix._base.support.types import Floats, Mask
from separatrix._core import glm
from separatrix._core.runtime import Run
from separatrix.linear.factor import Bordered
from separatrix.linear.inference.covariance import Covariance
from separatrix.linear.inference.groups import GroupSums, whole_groups
from separatrix.linear.newton import factor_at, free_coefficients
from separatrix.linear.problem import Problem, by_class


def check_size(problem: Problem) -> None:
    if (size := (problem.n_classes - 1) * problem.shape[1]) > limits.MAX_ROBUST_COEFFICIENTS:
        raise ValueError(
            f"The model would have {size:,} coefficients, past the limit of "
            f"{limits.MAX_ROBUST_COEFFICIENTS:,} for errors='robust'. Use fewer columns or levels."
        )


def covariance(
    problem: Problem, beta: Floats, penalty: Floats, clustered: bool, run: Run
) -> Covariance:
    """HC0, in which a row of weight 2 is two independent rows; or for G groups, G / (G - 1) times
    the same of the groups' sums.
    """
    free, factor = free_coefficients(problem, penalty), factor_at(problem, beta, penalty, run)
    if clustered:
        meat, n_groups = np.zeros((factor.size, factor.size)), 0
        by_partition = problem.partitions(run).mapped(_sums_by_group, beta, free, job=run)
        for sums in whole_groups(by_partition, run):
            meat, n_groups = meat + sums.T @ sums, n_groups + len(sums)
        meat *= n_groups / (n_groups - 1)
    else:
        meat = problem.total(_products_of_rows, beta, free, run=run)
    # Cholesky's factor with pivoting, since few groups leave the matrix singular.
    root, pivots, rank, _ = lapack.dpstrf(factor.whiten(factor.whiten(meat).T))
    spread = np.zeros(meat.shape)
    spread[:rank, pivots - 1] = np.triu(root[:rank])
    return replace(Covariance.of(problem, factor, free), spread=spread)


def fitted_probabilities(problem: Problem, beta: Floats, run: Run) -> Floats:
    offset = 0 if problem.offset is None else problem.offset[:, np.newaxis]
    return softmax(by_class(problem.scores(beta, run) + offset))


def weighted_products(problem: Problem, weight: Floats, run: Run) -> Floats:
    """Return the sum of weight z z', for weights of either sign."""
    upper = np.zeros((problem.shape[1],) * 2)
    for sign in (1, -1):
        if (part := np.maximum(sign * weight, 0)).any():
            upper += sign * Bordered(*glm.design_products(run, problem.compiled, part)[0]).dense()
    return np.triu(upper) + np.triu(upper, 1).T


def _residuals(problem: Problem, beta: Floats, run: Run) -> Floats:
    own = problem.y[:, np.newaxis] == np.arange(problem.n_classes)
    proba = fitted_probabilities(problem, beta, run)
    return np.where(own, np.sum(proba * ~own, axis=1, keepdims=True), -proba)[:, -len(beta) :]


def _products_of_rows(problem: Problem, run: Run, beta: Floats, free: Mask) -> Floats:
    residuals = _residuals(problem, beta, run)
    scores, kept = np.flatnonzero(free[:, -1]), free[-1]
    meat = np.empty((len(scores), np.count_nonzero(kept)) * 2)
    for (a, k), (b, other) in combinations_with_replacement(enumerate(scores), 2):
        weight = problem.weight * residuals[:, k] * residuals[:, other]
        meat[a, :, b] = meat[b, :, a] = weighted_products(problem, weight, run)[np.ix_(kept, kept)]
    return meat.reshape(np.count_nonzero(free), -1)


def _sums_by_group(problem: Problem, run: Run, beta: Floats, free: Mask) -> GroupSums:
    assert problem.groups is not None
    labels, groups = np.unique(problem.groups, return_inverse=True)
    residuals, shape = _residuals(problem, beta, run), (len(labels), int(np.count_nonzero(free)))
    limits.check_cells("The groups' scores", *shape, "Use fewer columns or groups.")
    sums, order = np.zeros(shape), np.argsort(groups, kind="stable")
    for part in problem.parts(run):
        rows = order[part]
        weighted = residuals[rows] * problem.weight[rows, np.newaxis]
        scores = (weighted[:, :, np.newaxis] * problem.z(rows)[:, np.newaxis])[:, free]
        found, starts = np.unique(groups[rows], return_index=True)
        sums[found] += np.add.reduceat(scores, starts)
    return GroupSums(labels, sums)
