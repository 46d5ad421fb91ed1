"""Predicted risks of one class beside what happened: the measures that a validation reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Floats, Indices, Mask
from separatrix._core.runtime import Run
from separatrix.evaluation.losses import LEAST_PROBABILITY
from separatrix.evaluation.measures import Brier, LogLoss
from separatrix.evaluation.precision_interval import average_precision_interval
from separatrix.evaluation.proportions import exact_interval, normal_quantile
from separatrix.evaluation.ranking import Ranking, rank_values
from separatrix.evaluation.sigmoid import Scores, fit_line_over, fit_terms, information

MEASURES = (
    *("auc", "average_precision", "brier", "log_loss"),
    *("slope", "in_the_large", "observed_expected"),
)


@dataclass(frozen=True, eq=False)
class Risks:
    """Rows with positive weight. They may be of one class, which leaves most measures NaN."""

    risk: Floats
    outcome: Mask
    weight: Floats

    def take(self, rows: Indices, weight: Floats | None = None) -> "Risks":
        return Risks(
            self.risk[rows], self.outcome[rows], self.weight[rows] if weight is None else weight
        )

    @cached_property
    def has_both_classes(self) -> bool:
        return bool(self.outcome.any() and not self.outcome.all())

    @cached_property
    def ranking(self) -> Ranking:
        return rank_values(self.risk, self.outcome, self.weight)

    @cached_property
    def log_odds(self) -> Floats:
        return clipped_log_odds(self.risk)

    @cached_property
    def as_two_classes(self) -> tuple[Indices, Floats, Floats]:
        """The arguments of a `Measure`."""
        return self.outcome.astype(np.intp), np.stack([1 - self.risk, self.risk]).T, self.weight

    @cached_property
    def line(self) -> tuple[float, float]:
        return calibration_line(Partitions(self), Run(1))

    @cached_property
    def in_the_large(self) -> float:
        """What must be added to every log-odds for the expected events to equal the observed."""
        if not self.has_both_classes:
            return np.nan
        ones, share = np.ones((1, len(self.risk))), self.weight / self.weight.sum()
        return float(fit_terms(ones, self.outcome.astype(np.float64), share, self.log_odds)[0])

    def estimates(self) -> Floats:
        """Return the value of each of `MEASURES`."""
        ranks = self.has_both_classes
        return np.array(
            [
                self.ranking.auc if ranks else np.nan,
                self.ranking.average_precision if ranks else np.nan,
                Brier().value(*self.as_two_classes),
                LogLoss().value(*self.as_two_classes),
                self.line[0],
                self.in_the_large,
                self._per_expected(self.weight @ self.outcome),
            ]
        )

    def limits(self, level: float) -> Floats:
        """Return a row of lower and upper limits for each of `MEASURES`."""
        reach, unknown = normal_quantile(level) * np.array([-1, 1]), np.full(2, np.nan)
        auc = precision = slope = in_the_large = unknown
        ones = np.ones(len(self.risk))
        if self.has_both_classes:
            auc = np.clip(self.ranking.auc + reach * np.sqrt(self.ranking.auc_variance), 0, 1)
            precision = np.array(average_precision_interval(self.ranking, level))
            moved = self.log_odds + self.in_the_large
            known = information(ones[np.newaxis], moved, self.weight)[0, 0]
            in_the_large = self.in_the_large + reach / np.sqrt(known)
        if np.isfinite(self.line[0]):
            # Standard units keep the matrix well conditioned when the risks hardly vary.
            spread = self.log_odds.std()
            terms = np.stack([(self.log_odds - self.log_odds.mean()) / spread, ones])
            known = information(terms, self.line[0] * self.log_odds + self.line[1], self.weight)
            slope = self.line[0] + reach * np.sqrt(np.linalg.pinv(known)[0, 0]) / spread
        brier, log_loss = (
            m.value(*self.as_two_classes) + reach * m.standard_error(*self.as_two_classes)
            for m in (Brier(), LogLoss())
        )
        total = self.weight.sum()
        events = total * np.array(exact_interval(self.weight @ self.outcome, total, level))
        losses = brier.clip(0, 1), log_loss.clip(0)
        return np.array([auc, precision, *losses, slope, in_the_large, self._per_expected(events)])

    def _per_expected(self, events: Any) -> Any:
        with np.errstate(divide="ignore", invalid="ignore"):  # every risk may be 0
            return events / (self.weight @ self.risk)


def calibration_line(parts: Partitions[Risks], run: Run) -> tuple[float, float]:
    """The slope and intercept of the logistic regression of the outcome on the log-odds."""
    ranges = np.array(parts.each(_range_by_outcome, job=run))
    low, high = ranges[:, :, 0].min(axis=0), ranges[:, :, 1].max(axis=0)
    if np.any(low > high) or low.min() == high.max():  # one class, or one risk
        return np.nan, np.nan
    if low[1] >= high[0]:
        return np.inf, np.nan
    if high[1] <= low[0]:
        return -np.inf, np.nan
    return fit_line_over(parts.mapped(_as_scores, job=run), run)


def _range_by_outcome(part: Risks, run: Run) -> list[tuple[float, float]]:
    sides = part.log_odds[~part.outcome], part.log_odds[part.outcome]
    return [(side.min(initial=np.inf), side.max(initial=-np.inf)) for side in sides]


def _as_scores(part: Risks, run: Run) -> Scores:
    return Scores(part.log_odds, part.outcome.astype(np.float64), part.weight)


def clipped_log_odds(risk: Floats) -> Floats:
    odds: Floats = np.maximum(risk, LEAST_PROBABILITY) / np.maximum(1 - risk, LEAST_PROBABILITY)
    return np.log(odds)
