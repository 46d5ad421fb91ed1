"""Separation: a direction in which the likelihood rises for ever.

Along it no row's own class loses to another, and some gain. Most fits need no search for one: if a
Newton step moves no log-odds by as much as 1, the residuals that it would leave keep their signs
and solve the score equations, which proves that there is none. Under separation the steps stay long
instead, and usually point that way themselves.

The definition is that of Albert and Anderson (1984), "On the existence of maximum likelihood
estimates in logistic regression models", and the linear program that of Konis's thesis (2007).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from separatrix._base.support.exceptions import SeparationWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Floats, Indices, Mask
from separatrix._core.runtime import Run
from separatrix.linear.problem import Problem, by_class

# What a row may lose along a direction, as a share of the largest gain, and still count as a tie.
_TIE = 1e-7
_LONG_MOVE = 0.5
# A linear program of more coefficients could take minutes, and would not stop for Ctrl-C.
_MOST_FOR_PROGRAM = 300
_LEAST_PROGRAM_GAIN = 1e-4


class _Range(NamedTuple):
    low: Floats
    high: Floats


class _Constraints(NamedTuple):
    """That a row's own class does not lose to a rival. The worst broken come first."""

    leads: Floats
    pairs: Indices  # row * n_classes + rival
    normals: Floats


def separating_columns(
    problem: Problem, beta: Floats, step: Floats, free: Mask, run: Run
) -> Indices:
    """Return the columns that separate the classes, given where Newton's method stopped."""
    alone = _separate_alone(problem, run) & free[-1, :-1]
    if alone.any():
        return np.flatnonzero(alone)[np.argsort(problem.columns[alone])]
    moves = _lead_range(problem, step, run)
    if _separates(moves, _LONG_MOVE):
        direction = step
    elif _separates(_lead_range(problem, beta, run), _LONG_MOVE):
        direction = beta
    elif np.count_nonzero(free) <= _MOST_FOR_PROGRAM:
        direction = _search(problem, beta, free, run)
    else:
        direction = step * (moves.high >= _LONG_MOVE)
    sizes = np.abs(direction[:, :-1]).max(axis=0)
    shares = sizes / (sizes.max() or 1)
    named = np.flatnonzero(shares > 1e-4)
    return named[np.argsort(-shares[named].round(3), kind="stable")]  # noise must not break ties


def warn_of_separation(terms: list[str]) -> None:
    warn(
        f"The columns {listing(terms, 10)} separate the classes: they predict some rows perfectly, "
        "so the maximum likelihood estimate is infinite. The coefficients are those at which the "
        "search stopped, and their tests mean nothing. Use firth=True, or penalise these columns "
        "with alpha > 0.",
        SeparationWarning,
    )


def _leads(problem: Problem, run: Run, beta: Floats) -> Floats:
    """Return by how much each row's own class leads each class."""
    scores = by_class(problem.scores(beta, run))
    own = np.take_along_axis(scores, problem.y[:, np.newaxis], axis=1)
    np.subtract(own, scores, out=scores)
    return scores


def _lead_range(problem: Problem, beta: Floats, run: Run) -> _Range:
    return problem.total(_ends_of_leads, beta, run=run, combine=_widest)


def _ends_of_leads(part: Problem, run: Run, beta: Floats) -> _Range:
    leads = _leads(part, run, beta)
    return _Range(leads.min(), leads.max())


def _widest(first: _Range, second: _Range) -> _Range:
    return _Range(np.minimum(first.low, second.low), np.maximum(first.high, second.high))


def _separates(leads: _Range, least_gain: float) -> bool:
    return bool(leads.high >= least_gain and leads.low >= -_TIE * np.minimum(leads.high, 1))


def _separate_alone(problem: Problem, run: Run) -> Mask:
    """Mark the columns in which some classes lie at or below a cut, and the others at or above."""
    low, high = problem.total(_class_ranges, run=run, combine=_widest)
    order = np.lexsort((high, low), axis=0)
    low, high = (np.take_along_axis(ends, order, axis=0) for ends in (low, high))
    parted: Mask = np.any(np.maximum.accumulate(high)[:-1] <= low[1:], axis=0)
    return parted


def _class_ranges(problem: Problem, run: Run) -> _Range:
    shape = problem.n_classes, len(problem.columns)
    low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
    numbers, first = problem.blocks.numbers, problem.blocks.n_sparse
    for rows in problem.parts(run, 1 + numbers.shape[1]):
        block = numbers[rows]
        for k in np.unique(problem.y[rows]):
            members = block[problem.y[rows] == k]
            low[k, first:] = np.minimum(low[k, first:], members.min(axis=0))
            high[k, first:] = np.maximum(high[k, first:], members.max(axis=0))
    n_zeros = np.outer(np.bincount(problem.y, minlength=shape[0]), np.arange(shape[1]) < first)
    for part, at, columns, values in problem.sparse_entries(run):
        cells = np.ravel_multi_index((problem.y[part][at], columns), shape)
        np.minimum.at(low.reshape(-1), cells, values)
        np.maximum.at(high.reshape(-1), cells, values)
        np.subtract.at(n_zeros.reshape(-1), cells, 1)
    zero = n_zeros > 0
    return _Range(
        np.where(zero, np.minimum(low, 0), low), np.where(zero, np.maximum(high, 0), high)
    )


def _search(problem: Problem, beta: Floats, free: Mask, run: Run) -> Floats:
    """Maximise the sum of the leads, none negative: Konis's program. Return 0 if nothing gains.

    Its constraints come in by batches, the worst broken first, so few rows ever reach the solver.
    """
    from scipy.optimize import linprog

    gain, size = problem.total(_gain, run=run), int(np.count_nonzero(free))

    def worst(direction: Floats, below: float, taken: Indices) -> _Constraints:
        wanted = direction, below, taken, free, 3 * size
        combine = partial(_worst_of_both, 3 * size)
        found: _Constraints = problem.total(_worst, *wanted, run=run, combine=combine)
        return found

    direction, taken, normals = np.zeros(free.shape), np.empty(0, np.intp), np.empty((0, size))
    batch = worst(beta, np.inf, taken)
    while len(batch.pairs):
        run.advance(0)
        taken, normals = np.append(taken, batch.pairs), np.vstack([normals, batch.normals])
        found = linprog(
            -gain[free] / problem.n_rows,
            -normals,
            np.zeros(len(normals)),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        direction[free] = found.x if found.success else 0
        batch = worst(direction, -1e-10, taken)
    return direction * _separates(_lead_range(problem, direction, run), _LEAST_PROGRAM_GAIN)


def _class_codes(problem: Problem) -> Floats:
    return np.eye(problem.n_classes)[:, -problem.shape[0] :]


def _gain(part: Problem, run: Run) -> Floats:
    gain, codes = np.zeros(part.shape), _class_codes(part)
    for rows in part.parts(run):
        gain += (part.n_classes * codes[part.y[rows]] - 1).T @ part.z(rows)
    return gain


def _worst(
    part: Problem, run: Run, direction: Floats, below: float, taken: Indices, free: Mask, most: int
) -> _Constraints:
    leads, first = _leads(part, run, direction), part.first_row * part.n_classes
    broken = (leads < below) & (part.y[:, np.newaxis] != np.arange(part.n_classes))
    broken.flat[taken[(taken >= first) & (taken < first + broken.size)] - first] = False
    pairs = np.flatnonzero(broken)
    pairs = pairs[np.argsort(leads.flat[pairs], kind="stable")[:most]]
    (rows, rival), codes = np.divmod(pairs, part.n_classes), _class_codes(part)
    normals = np.einsum("ik,ij->ikj", codes[part.y[rows]] - codes[rival], part.z(rows))
    return _Constraints(leads.flat[pairs], first + pairs, normals[:, free])


def _worst_of_both(most: int, first: _Constraints, second: _Constraints) -> _Constraints:
    both = [np.concatenate(pair) for pair in zip(first, second, strict=True)]
    order = np.argsort(both[0], kind="stable")[:most]
    return _Constraints._make(own[order] for own in both)
