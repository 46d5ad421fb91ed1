"""Maximum likelihood and ridge estimates by Newton's method, and their standard errors.

A penalty here has an entry for each column of z, the intercept too, as in csrc/glm/newton.h.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from separatrix._base.support.exceptions import ConvergenceWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Floats, Indices, Mask
from separatrix._core import glm
from separatrix._core.runtime import Run
from separatrix.linear.factor import Factor
from separatrix.linear.problem import Problem
from separatrix.linear.separation import separating_columns, warn_of_separation

# As shares of the null deviance. At the first, the steps of a separated fit are still accurate
# enough to prove it; the second is the limit of float64.
_FLAT, _FLAT_TO_ROUNDING = 1e-11, 1e-16
_MOST_STEPS = 100
# A deviance of this much of the least weight gives every row's class a probability above 0.95. The
# classes are then separated, and more steps would only make the coefficients larger.
_ALL_SEPARATED = 0.1
# Below this, rounding could have made a long step look short.
_TRUSTED_REMAINDER = 1e-9
# Keeps the estimate from a sample finite where only the sample is separated.
_SAMPLE_RIDGE = 1e-3
# A truncated step takes about this many products with the Hessian. On ill-conditioned columns it
# takes far more, so truncated steps give way once one has cost more than an exact step.
_USUAL_PRODUCTS, _MOST_PRODUCTS = 30, 1000
# A fit that needs no standard errors never takes a larger Hessian than this, in cells.
_LARGEST_OPTIONAL_HESSIAN = 1 << 24
# What any pass costs on Dask, in the units of `_step_times`: to start, by partition and by cell.
_PASS_TIME, _PARTITION_TIME, _CELL_TIME = 5e8, 1e8, 100


class NewtonFit(NamedTuple):
    """The fields of ``sx_newton_fit``."""

    beta: Floats
    step: Floats
    factor: Factor  # empty after truncated steps
    deviance: float
    n_steps: int
    converged: bool
    settled: bool


def newton(
    problem: Problem,
    start: Floats,
    penalty: Floats,
    run: Run,
    flat: float = _FLAT,
    most_steps: int = _MOST_STEPS,
    most_products: int = 0,
    gives_up: bool = False,
) -> NewtonFit:
    """Minimise the deviance plus sum(penalty * beta^2); by truncated steps, given any products."""
    unpenalised = not penalty[np.isfinite(penalty)].any()
    enough = all_separated(problem) if unpenalised else 0.0
    stops = flat * problem.null_deviance, enough, most_steps, most_products, gives_up
    design, y, weight, offset = problem.compiled, problem.y, problem.weight, problem.offset
    total = None
    if problem.elsewhere is not None:
        total = partial(problem.partitions(run).total, _partition_sums, job=run)
    found = glm.newton(run, design, y, weight, offset, start, penalty, *stops, total)
    return NewtonFit(found[0], found[1], Factor(*found[2]), *found[3:])


def _partition_sums(
    part: Problem, run: Run, kind: int, beta: Floats, direction: Floats | None
) -> Floats:
    rows = part.compiled, part.y, part.weight, part.offset
    return glm.partition_sums(run, *rows, part.shape[0], kind, beta, direction)


def all_separated(problem: Problem) -> float:
    """Return the deviance at which a plain fit stops, since it could be brought to 0."""
    return 0.0 if problem.has_offset else _ALL_SEPARATED * min(1.0, problem.least_weight)


def factor_at(problem: Problem, beta: Floats, penalty: Floats, run: Run) -> Factor:
    return newton(problem, beta, penalty, run, flat=-np.inf, most_steps=0).factor


def holding(aliased: Mask) -> Floats:
    """Return the penalty of a plain fit without these columns."""
    return np.concatenate([np.where(aliased, np.inf, 0), [0.0]])


def free_coefficients(problem: Problem, penalty: Floats) -> Mask:
    """Of many classes, what no penalty pins down stays 0 in the first."""
    free = np.isfinite(penalty)[np.newaxis].repeat(problem.shape[0], axis=0)
    if len(free) > 1:
        free[0] &= penalty != 0
    return free


def minimise_ridge(problem: Problem, by_column: Floats, run: Run) -> NewtonFit:
    penalty = np.append(by_column, 0)
    fit = _minimise(problem, penalty, run, needs_factor=False)
    return _finish(problem, fit, penalty, run, needs_factor=False)


def maximum_likelihood(
    problem: Problem, aliased: Mask, run: Run, *, may_separate: bool = True
) -> tuple[NewtonFit, list[str]]:
    """Return the fit, and the terms that separate the classes if some do. Warn of trouble."""
    penalty = holding(aliased)
    fit = _minimise(problem, penalty, run, needs_factor=True)
    fit, columns = maximum_from(problem, fit, penalty, run, may_separate=may_separate)
    if separating := problem.terms(columns):
        warn_of_separation(separating)
    else:
        warn_unless_converged(problem, fit)
    return fit, separating


def maximum_from(
    problem: Problem, fit: NewtonFit, penalty: Floats, run: Run, *, may_separate: bool = True
) -> tuple[NewtonFit, Indices]:
    """Finish a plain fit, or return it with the columns that separate the classes."""
    if may_separate and not (fit.settled and fit.factor.least_remainder() >= _TRUSTED_REMAINDER):
        free = free_coefficients(problem, penalty)
        if len(columns := separating_columns(problem, fit.beta, fit.step, free, run)):
            return fit, columns
    return _finish(problem, fit, penalty, run, needs_factor=True), np.empty(0, np.intp)


def _minimise(problem: Problem, penalty: Floats, run: Run, *, needs_factor: bool) -> NewtonFit:
    """Start from the fit to a sample of the rows, where there are many."""
    sample = problem.sample
    if sample is not None:
        share = sample.total_weight / problem.total_weight
        ridge = _SAMPLE_RIDGE * problem.total_weight / problem.n_rows
        start = _minimise(sample, penalty * share + ridge, run, needs_factor=False).beta
        if len(start) > 1:
            start -= np.where(penalty == 0, start[0], start.mean(axis=0))
        fit = _descend(problem, start, penalty, run, _FLAT, needs_factor)
        if fit.converged:
            return fit
    return _descend(problem, problem.null_coefficients(), penalty, run, _FLAT, needs_factor)


def _finish(
    problem: Problem, fit: NewtonFit, penalty: Floats, run: Run, *, needs_factor: bool
) -> NewtonFit:
    """Go on where the steps are still long, but known to end."""
    if fit.settled or not (fit.converged or fit.factor.size):
        return fit
    further = _descend(problem, fit.beta, penalty, run, _FLAT_TO_ROUNDING, needs_factor)
    return further._replace(n_steps=fit.n_steps + further.n_steps)


def _descend(
    problem: Problem, start: Floats, penalty: Floats, run: Run, flat: float, needs_factor: bool
) -> NewtonFit:
    """Take truncated steps where they are the cheaper kind, and then exact ones if need be."""
    exact, product, n_cells = _step_times(problem)
    exact_is_possible = needs_factor or n_cells <= _LARGEST_OPTIONAL_HESSIAN
    if exact / product > _USUAL_PRODUCTS or not exact_is_possible:
        # Dear passes may make these steps exact too. Both stages still run, as they do in memory,
        # so that the standard errors come from the same point.
        cost = (exact + _pass_time(problem)) / (product + _pass_time(problem))
        most = min(math.ceil(1.5 * cost), _MOST_PRODUCTS) if cost > _USUAL_PRODUCTS else 0
        most = most if exact_is_possible else _MOST_PRODUCTS
        fit = newton(problem, start, penalty, run, flat, _MOST_STEPS, most, exact_is_possible)
        if not exact_is_possible or (fit.settled and not needs_factor):
            return fit
        if (fit := newton(problem, fit.beta, penalty, run, flat)).converged:
            return fit
    return newton(problem, start, penalty, run, flat)


def _pass_time(problem: Problem) -> float:
    if problem.elsewhere is None:
        return 0.0
    n_cells = problem.n_rows * (problem.blocks.numbers.shape[1] + problem.sparse_entries_per_row)
    return _PASS_TIME + _PARTITION_TIME * len(problem.elsewhere.cases) + _CELL_TIME * n_cells


def _step_times(problem: Problem) -> tuple[float, float, int]:
    """Return the times of an exact step and of a product with the Hessian, and the Hessian's size.

    Times are in multiplications of a dense matrix product. Reading a number costs some 10 of those,
    a sparse entry 30, and a vector's cell or a row's score 100.
    """
    (n_scores, width), blocks = problem.shape, problem.blocks
    dense, sparse = width - blocks.n_sparse, problem.sparse_entries_per_row
    n_pairs = max(1, n_scores * (n_scores - 1) // 2)
    n_leading = blocks.n_exclusive if n_scores == 1 else 0
    side = n_scores * width - n_leading
    by_row = n_pairs * (dense * (dense / 2 + 8) + sparse * (15 * sparse + 4 * dense))
    exact = problem.n_rows * by_row + side**2 * (side / 5 + n_leading / 2)
    by_row = dense * (10 + 3 * n_scores) + 2 * sparse * max(30, 4 * n_scores) + 100 * n_scores
    product = problem.n_rows * by_row + 100 * n_scores * width
    return exact, product, side * (side + n_leading)


def warn_unless_converged(problem: Problem, fit: NewtonFit) -> None:
    if not fit.converged:
        moving = problem.terms(np.argsort(-np.abs(fit.step[:, :-1]).max(axis=0))[:3])
        warn(
            f"Newton's method stopped after {fit.n_steps} steps without converging; the "
            f"coefficients of {listing(moving)} moved most. Look there for extreme values or "
            "columns that nearly repeat others, or use a larger alpha.",
            ConvergenceWarning,
        )


def standard_errors(problem: Problem, factor: Factor, free: Mask, run: Run) -> Floats:
    """Return them in the design's order and units, the intercept first; NaN where not `free`."""
    errors = np.full(free.shape, np.nan)
    errors[free] = factor.errors(run)
    # The intercept is the score where x is 0, a combination of all its coefficients.
    score, column = np.nonzero(free)
    at_zero = np.concatenate([-problem.centre * problem.scale * ~problem.constant, [1.0]])
    known = np.flatnonzero(np.isfinite(errors[:, -1]))
    errors[known, -1] = factor.errors_of((score[:, np.newaxis] == known) * at_zero[column, None])
    with np.errstate(over="ignore"):
        slopes = problem.in_design_order(errors[:, :-1] * problem.scale)
    return np.concatenate([errors[:, -1:], slopes], axis=1)
