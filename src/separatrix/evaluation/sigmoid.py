"""Logistic regression on one score: Platt's map to probabilities, and the calibration line."""

from functools import partial
from typing import NamedTuple

import numpy as np

from separatrix._base.numerics.newton import minimise
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Floats, Mask
from separatrix._core.runtime import Run


class Scores(NamedTuple):
    score: Floats
    target: Floats
    weight: Floats


class _Terms(NamedTuple):
    terms: Floats  # a row each
    target: Floats
    share: Floats
    offset: Floats | float = 0


def fit_sigmoid(score: Floats, positive: Mask, weight: Floats) -> tuple[float, float]:
    """Return Platt's slope and intercept: P(positive) = expit(slope * score + intercept).

    The targets are (n₊ + 1)/(n₊ + 2) and 1/(n₋ + 2), where n₊ and n₋ are weight totals, so the
    answer is finite even if the scores separate the classes or one class is absent. Scores must be
    finite, and some weight positive. The slope is 0 for constant scores, and may be negative.
    """
    n_positive, n_negative = weight[positive].sum(), weight[~positive].sum()
    target = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    return fit_logistic_line(score, target, weight)


def fit_logistic_line(score: Floats, target: Floats, weight: Floats) -> tuple[float, float]:
    """Return the slope and intercept of least cross-entropy against targets between 0 and 1."""
    used = weight > 0
    return fit_line_over(Partitions(Scores(score[used], target[used], weight[used])), Run(1))


def fit_line_over(parts: Partitions[Scores], run: Run) -> tuple[float, float]:
    """`fit_logistic_line` for rows of positive weight that lie in partitions."""
    lows, highs, totals = np.transpose(parts.each(_extent, job=run))
    low, high, total = lows.min(), highs.max(), totals.sum()
    if low == high:
        return 0.0, float(_fit(parts.mapped(_constant, total, job=run), 1, run)[0])
    size = max(-low, high)  # dividing first keeps the squares within range
    center = parts.total(_moment, total, size, 0.0, 1, job=run)
    spread = np.sqrt(parts.total(_moment, total, size, center, 2, job=run))
    slope, intercept = _fit(parts.mapped(_standard, total, size, center, spread, job=run), 2, run)
    return float(slope / spread / size), float(intercept - slope * center / spread)


def fit_terms(terms: Floats, target: Floats, share: Floats, offset: Floats | float = 0) -> Floats:
    """Minimise the cross-entropy of the log-odds ``coef @ terms + offset``; shares sum to 1."""
    return _fit(Partitions(_Terms(terms, target, share, offset)), len(terms), Run(1))


def information(terms: Floats, log_odds: Floats, weight: Floats) -> Floats:
    """Fisher's information about the terms' coefficients, whose inverse is their covariance."""
    return _hessian(terms, _expit(log_odds), weight)


def _extent(part: Scores, run: Run) -> tuple[float, float, float]:
    return part.score.min(initial=np.inf), part.score.max(initial=-np.inf), part.weight.sum()


def _moment(part: Scores, run: Run, total: float, size: float, center: float, power: int) -> float:
    return float(part.weight / total @ (part.score / size - center) ** power)


def _constant(part: Scores, run: Run, total: float) -> _Terms:
    return _Terms(np.ones((1, len(part.score))), part.target, part.weight / total)


def _standard(
    part: Scores, run: Run, total: float, size: float, center: float, spread: float
) -> _Terms:
    terms = np.stack([(part.score / size - center) / spread, np.ones(len(part.score))])
    return _Terms(terms, part.target, part.weight / total)


def _fit(parts: Partitions[_Terms], n_terms: int, run: Run) -> Floats:
    loss, derivatives = (partial(parts.total, of, job=run) for of in (_loss, _derivatives))
    return minimise(loss, derivatives, np.zeros(n_terms))  # type: ignore[arg-type]


def _loss(part: _Terms, run: Run, coef: Floats) -> float:
    log_odds = coef @ part.terms + part.offset
    # Several times faster than logaddexp, which has no vector form.
    softplus = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)
    return float(part.share @ (softplus - part.target * log_odds))


def _derivatives(part: _Terms, run: Run, coef: Floats) -> tuple[Floats, Floats]:
    terms, target, share, offset = part
    proba = _expit(coef @ terms + offset)
    return terms @ (share * (proba - target)), _hessian(terms, proba, share)


def _hessian(terms: Floats, proba: Floats, weight: Floats) -> Floats:
    return (terms * (weight * proba * (1 - proba))) @ terms.T


def _expit(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.minimum(-log_odds, 700))))
