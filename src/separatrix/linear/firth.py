"""Firth's estimate: minimise the deviance less the log determinant of the information."""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from separatrix._base.softmax import softmax
from separatrix._base.types import Floats, Mask
from separatrix._core.runtime import Run
from separatrix.linear.newton import NewtonFit, newton
from separatrix.linear.problem import Problem, by_class

_MOST_STEPS, _MOST_HALVINGS, _REMEMBERED = 500, 40, 10
_FLAT = 1e-20  # as a share of the null deviance
_ROUNDING = 1e-12
# The objective need not be convex, and a longer step could leap past the nearest minimum.
_LONGEST_STEP = 10.0


class _Point(NamedTuple):
    fit: NewtonFit
    objective: float


def firth(problem: Problem, penalty: Floats, run: Run) -> NewtonFit:
    """Fit the coefficients whose penalty is 0, by Fisher scoring with BFGS corrections."""
    free = np.isfinite(penalty)
    here = _evaluate(problem, problem.null_coefficients(), penalty, run)
    step, n_steps, converged = np.zeros(penalty.shape), 0, False
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED)
    score = _modified_score(problem, here.fit, free, run) if here.objective < np.inf else None
    while score is not None and n_steps < _MOST_STEPS:
        step[free] = _corrected_solve(here.fit.factor, history, score)
        converged = bool(step[free] @ score < _FLAT * problem.null_deviance)
        there = None if converged else _descend(problem, here, step, penalty, run)
        if there is None:
            break
        before, score = score, _modified_score(problem, there.fit, free, run)
        moved = (there.fit.beta - here.fit.beta)[free]
        if moved @ (before - score) > 0:
            history.append((moved, before - score))
        else:
            history.clear()
        here, n_steps = there, n_steps + 1
        run.advance()
    return here.fit._replace(step=step, n_steps=n_steps, converged=converged)


def _evaluate(problem: Problem, beta: Floats, penalty: Floats, run: Run) -> _Point:
    fit = newton(problem, beta, penalty, run, flat=-np.inf, most_steps=0)
    pivots = fit.factor.diagonal()
    singular = np.isinf(pivots).any()
    return _Point(fit, np.inf if singular else fit.deviance - 2 * float(np.log(pivots).sum()))


def _descend(
    problem: Problem, here: _Point, step: Floats, penalty: Floats, run: Run
) -> _Point | None:
    # The determinant of nearly dependent columns is known to few digits.
    factor = here.fit.factor
    conditioning = np.sum(np.sum(factor**2, axis=0) / factor.diagonal() ** 2)
    allowed = here.objective + _ROUNDING * (abs(here.objective) + conditioning)
    reach = max(np.abs(problem.scores(step, run, rows)).max() for rows in problem.blocks(run))
    length = _LONGEST_STEP / max(reach, _LONGEST_STEP)
    for halvings in range(_MOST_HALVINGS):
        there = _evaluate(problem, here.fit.beta + step * (length / 2**halvings), penalty, run)
        if there.objective <= allowed:
            return there
    return None


def _modified_score(problem: Problem, fit: NewtonFit, free: Mask, run: Run) -> Floats:
    """Return the gradient of the log-likelihood plus half the log determinant.

    With V the covariance of a row's scores and p its probabilities, the second part adds
    (diag(p) - pp') (diag(V) / 2 - V p) to its residuals. For two classes that is h (1/2 - p).
    """
    n_scores, width = free.shape
    covariance = np.zeros((free.size, free.size))
    inverse = cho_solve((fit.factor, False), np.eye(len(fit.factor)))
    covariance[np.ix_(free.ravel(), free.ravel())] = inverse
    score = np.zeros(free.shape)
    for rows in problem.blocks(run):
        z = problem.z(rows)
        p = softmax(by_class(z @ fit.beta.T))[:, -n_scores:]
        pull = np.empty_like(p)
        for k, with_k in enumerate(covariance.reshape(n_scores, width, -1)):
            variance = np.einsum("ilj,ij->il", (z @ with_k).reshape(-1, n_scores, width), z)
            pull[:, k] = variance[:, k] / 2 - np.sum(variance * p, axis=1)
        own = problem.y[rows, np.newaxis] == np.arange(problem.n_classes)[-n_scores:]
        residual = own - p + p * (pull - np.sum(p * pull, axis=1, keepdims=True))
        score += (residual.T * problem.weight[rows]) @ z
    return score[free]


def _corrected_solve(
    factor: Floats, history: deque[tuple[Floats, Floats]], score: Floats
) -> Floats:
    """The two loops of L-BFGS, around a solve with the information."""
    step, shares = score.copy(), []
    for moved, change in reversed(history):
        shares.append(moved @ step / (moved @ change))
        step -= shares[-1] * change
    step = cho_solve((factor, False), step)
    for (moved, change), share in zip(history, reversed(shares), strict=True):
        step += (share - change @ step / (moved @ change)) * moved
    return step
