"""Separation: a direction in which the likelihood rises for ever.

Along it no row's own class loses to another, and some gain. Newton's method finds one unasked: its
steps stay long while the deviance goes flat. If instead a step moves no log-odds by as much as 1,
the residuals that it would leave keep their signs and solve the score equations, which proves that
there is none.
"""

import numpy as np

from separatrix._base.exceptions import SeparationWarning
from separatrix._base.notices import listing, warn
from separatrix._base.types import Floats, Mask
from separatrix._core.runtime import Run
from separatrix.linear.problem import Problem, by_class

_LONG_MOVE = 0.5
# Relative to the largest gain: what the converged part of a step may still move.
_STILL = 1e-6


def find_separation(
    problem: Problem, beta: Floats, step: Floats, aliased: Mask, run: Run
) -> list[str]:
    """Return the terms that separate the classes, if the fit or its next step shows that any do."""
    worst, best = _margins(problem, step, run)
    if best >= _LONG_MOVE and worst >= -_STILL * best:
        direction = step
    elif _margins(problem, beta, run)[0] > 0:
        direction = beta
    else:
        return []
    columns = np.flatnonzero(_separate_alone(problem, run) & ~aliased)
    if not len(columns):
        sizes = np.abs(direction[:, :-1]).max(axis=0)
        columns = np.argsort(-sizes, kind="stable")[: np.sum(sizes > 1e-4 * sizes.max())]
    terms = problem.terms
    return [terms[j] for j in columns]


def warn_of_separation(terms: list[str]) -> None:
    warn(
        f"The columns {listing(terms, 10)} separate the classes: they predict some rows perfectly, "
        "so the maximum likelihood estimate is infinite. The coefficients are those at which the "
        "search stopped, and their tests mean nothing. Use firth=True, or a penalty: alpha > 0.",
        SeparationWarning,
    )


def _margins(problem: Problem, beta: Floats, run: Run) -> tuple[float, float]:
    """Return the least and the most by which a row's own class leads another."""
    worst, best = np.inf, -np.inf
    for rows in problem.blocks(run):
        scores = by_class(problem.scores(beta, run, rows))
        own = problem.y[rows, np.newaxis] == np.arange(problem.n_classes)
        leads = (scores[own][:, np.newaxis] - scores)[~own]
        worst, best = min(worst, leads.min()), max(best, leads.max())
    return worst, best


def _separate_alone(problem: Problem, run: Run) -> Mask:
    """Mark the columns in which some classes lie at or below a cut, and the others at or above."""
    shape = problem.n_classes, len(problem.columns)
    low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
    for rows in problem.blocks(run):
        for k in np.unique(problem.y[rows]):
            members = problem.X[rows][problem.y[rows] == k]
            low[k] = np.minimum(low[k], members.min(axis=0))
            high[k] = np.maximum(high[k], members.max(axis=0))
    order = np.lexsort((high, low), axis=0)
    low, high = (np.take_along_axis(ends, order, axis=0) for ends in (low, high))
    parted: Mask = np.any(np.maximum.accumulate(high)[:-1] <= low[1:], axis=0)
    return parted
