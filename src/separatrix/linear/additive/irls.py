"""Penalised IRLS: the coefficients that minimise the deviance plus a given diagonal penalty."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from separatrix._base.job import Job
from separatrix._base.types import Floats, Mask
from separatrix._core.additive import Likelihood
from separatrix.linear.additive.coordinates import Coordinates

_MOST_STEPS = 200
# The line search's shortest step, and how closely it places every row's log-odds.
_LEAST_SHARE, _FINE = 1e-20, 0.1
# The gain that Newton's method still expects at the end, as a share of the null deviance.
_TOLERANCE = 1e-16
_ROUNDING = 1e-13
# The information costs many times what the score does, and is kept while steps shrink this fast.
_GOOD_SHRINKAGE = 0.05


@dataclass(frozen=True)
class Fit:
    """The likelihood at some coefficients, with a penalty on their squares."""

    coef: Floats
    deviance: float
    score: Floats
    information: Floats
    penalty: Floats
    factor: Floats  # Cholesky's, lower, of the information plus the penalty
    up_to_date: bool = True  # or else the information is that of earlier coefficients
    converged: bool = True

    @property
    def penalised_deviance(self) -> float:
        return self.deviance + float(self.penalty @ np.square(self.coef))

    @cached_property
    def covariance(self) -> Floats:
        """The posterior covariance: the inverse of the information plus the penalty."""
        return invert(self.factor)

    @cached_property
    def step(self) -> Floats:
        """Newton's."""
        return self.solve(self.score - self.penalty * self.coef)

    def with_penalty(self, penalty: Floats) -> "Fit":
        factor = factorise(self.information, penalty)
        return replace(self, penalty=penalty, factor=factor, converged=True)

    def solve(self, vector: Floats) -> Floats:
        solution: Floats = lapack.dpotrs(self.factor, vector, lower=True)[0]
        return solution


class TwoClasses:
    """The rows of one two-class problem."""

    def __init__(self, space: Coordinates, X: Floats, y: Mask, weight: Floats, job: Job) -> None:
        self.space, self.job = space, job
        self._X, self._y, self._weight = X, y, weight
        self._likelihood = Likelihood(space.basis.compiled, X, y.view(np.uint8), weight)
        totals = np.bincount(y, weight)
        self.total_weight = float(totals.sum())
        self.null_coef = np.zeros(space.size)
        self.null_coef[0] = log_odds = np.log(totals[1] / totals[0])
        self.null_deviance = float(2 * totals @ np.logaddexp(0, [log_odds, -log_odds]))

    def evaluate(self, coef: Floats, with_information: bool) -> tuple[float, Floats, Floats | None]:
        """Return the deviance, the score and, if it is wanted, the information."""
        space = self.space
        deviance, score, half = self._likelihood.at(self.job, space.expand(coef), with_information)
        if half is None:
            return deviance, space.reduce(score), None
        half = space.reduce(space.reduce(half).T)
        return deviance, space.reduce(score), half + half.T

    def log_determinant_gradient(self, fit: Fit) -> Floats:
        """Return the gradient by the coefficients of log det(information + penalty)."""
        space = self.space
        covariance = space.expand(space.expand(fit.covariance).T)
        gradient = self._likelihood.trace_gradient(self.job, space.expand(fit.coef), covariance)
        return space.reduce(gradient)

    def minimise(self, fit: Fit, tolerance: float = 0) -> Fit:
        """Go on until less gain is expected. The information is up to date before and after."""
        tolerance += _TOLERANCE * self.null_deviance
        last_gain = np.inf
        for _ in range(_MOST_STEPS):
            gain = float(fit.step @ (fit.score - fit.penalty * fit.coef))
            if gain < tolerance and fit.up_to_date:
                return fit
            moved = self._descend(fit, gain < tolerance or gain > _GOOD_SHRINKAGE * last_gain)
            if moved is None:
                break
            fit, last_gain = moved, np.inf if moved.up_to_date else gain
        return replace(fit, converged=False)

    def _descend(self, fit: Fit, with_information: bool) -> Fit | None:
        """Take Newton's step or, if that does harm, the best part of it."""
        ceiling = fit.penalised_deviance + _ROUNDING * self.null_deviance
        moved = self._fit_at(fit.coef + fit.step, fit, with_information, ceiling)
        return moved or self._fit_at(
            fit.coef + self._best_share(fit) * fit.step, fit, True, ceiling
        )

    def _fit_at(self, coef: Floats, old: Fit, with_information: bool, ceiling: float) -> Fit | None:
        deviance, score, information = self.evaluate(coef, with_information)
        if not deviance + old.penalty @ np.square(coef) <= ceiling:
            return None
        if information is None:
            return Fit(coef, deviance, score, old.information, old.penalty, old.factor, False)
        factor = factorise(information, old.penalty)
        return Fit(coef, deviance, score, information, old.penalty, factor)

    def _best_share(self, fit: Fit) -> float:
        """Bisect for the minimum along the step.

        The usual obstacle is a far outlier, fitted so well that it has no weight, which the step
        throws to the wrong side. Halving would stop short of it, and the next step do the same.
        """
        margin, change = self.log_odds(fit.coef, fit.step).T * np.where(self._y, 1.0, -1.0)
        pull = fit.penalty * fit.step
        short, long = _LEAST_SHARE, 1.0
        while (long - short) * np.abs(change).max() > _FINE and long > short * (1 + _ROUNDING):
            share = np.sqrt(short * long)
            wrong = np.exp(-np.logaddexp(0, margin + share * change))
            if (self._weight * wrong) @ change > pull @ (fit.coef + share * fit.step):
                short = share
            else:
                long = share
            self.job.advance(0)
        return short

    def log_odds(self, *coefs: Floats) -> Floats:
        """Return a column for each set of coefficients."""
        expanded = np.array([self.space.expand(coef) for coef in coefs])
        return self.space.basis.compiled.scores(self.job, self._X, expanded)


def factorise(information: Floats, penalty: Floats) -> Floats:
    """Return Cholesky's lower factor of the sum, nudging the diagonal if rounding has spoilt it."""
    diagonal = np.abs(information.diagonal()) + penalty
    for nudge in (0, *10.0 ** np.arange(-14, 7, 2)):
        matrix = information.copy().T
        np.fill_diagonal(matrix, diagonal * (1 + nudge))
        factor: Floats
        factor, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
        if not failed:
            return factor
    raise ValueError(
        "AdditiveLogistic cannot solve for its coefficients, since the columns or the weights span "
        "too many orders of magnitude. Transform the most skewed columns, or even out the weights."
    )


def invert(factor: Floats) -> Floats:
    """Return the inverse of the matrix that has this factor."""
    lower = lapack.dpotri(factor, lower=True)[0]
    both: Floats = lower + lower.T
    np.fill_diagonal(both, lower.diagonal())
    return both.T
