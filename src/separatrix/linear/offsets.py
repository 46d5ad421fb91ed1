"""The model that has an offset and an intercept alone, which is then the null model, as in R."""

from typing import NamedTuple

import numpy as np

from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Array, Floats
from separatrix._core.runtime import Run
from separatrix.linear.problem import Problem


class _Rows(NamedTuple):
    sign: Floats  # of the class
    weight: Floats
    offset: Floats


def fit_intercept(y: Array, weight: Floats, offset: Floats) -> tuple[float, float]:
    """Return the intercept of the log-odds that y is 1, and the deviance."""
    return _fit(Partitions(_Rows(np.where(y, 1.0, -1.0), weight, offset)), Run(1))


def deviance_of_offset(problem: Problem) -> float:
    run = Run(1) if problem.elsewhere is None else problem.elsewhere.run
    rows = problem.partitions(run).mapped(_rows, job=run)
    return _fit(rows.kept(None), run)[1]


def _fit(rows: Partitions[_Rows], run: Run) -> tuple[float, float]:
    from scipy.optimize import brentq

    second, first, lows, highs = np.transpose(rows.each(_survey, job=run))
    log_odds = np.log(second.sum() / first.sum())
    bracket = log_odds - highs.max() - 1, log_odds - lows.min() + 1
    intercept = brentq(lambda at: rows.total(_score, at, job=run), *bracket, disp=False)
    return intercept, rows.total(_deviance, intercept, job=run)


def _rows(part: Problem, run: Run) -> _Rows:
    assert part.offset is not None
    return _Rows(2.0 * part.y - 1, part.weight, part.offset.copy())


def _survey(rows: _Rows, run: Run) -> list[float]:
    sign, weight, offset = rows
    return [weight[sign > 0].sum(), weight[sign < 0].sum(), offset.min(), offset.max()]


def _score(rows: _Rows, run: Run, intercept: float) -> float:
    from scipy.special import expit

    return float((rows.sign * rows.weight) @ expit(-rows.sign * (intercept + rows.offset)))


def _deviance(rows: _Rows, run: Run, intercept: float) -> float:
    return float(2 * rows.weight @ np.logaddexp(0, -rows.sign * (intercept + rows.offset)))
