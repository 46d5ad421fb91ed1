"""Judging probabilities: do the events that are given 30% happen 30% of the time?"""

import math
from dataclasses import dataclass
from numbers import Number
from typing import Any, Literal

import numpy as np

from separatrix._base.data.weight_kinds import Answered, warn_of_narrow_intervals_over
from separatrix._base.numerics.ranks import cuts
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.settings import (
    as_floats,
    check_choice,
    check_integer,
)
from separatrix._base.support.types import Array, Floats, VectorLike
from separatrix._core.runtime import Run
from separatrix.evaluation.inputs import (
    check_level,
    column_of,
    columns_by_class,
    need_positive,
    read_proba,
)
from separatrix.evaluation.judged import Judged, judged_rows
from separatrix.evaluation.measures import Brier, LogLoss
from separatrix.evaluation.proportions import as_counts, exact_interval
from separatrix.evaluation.result import Result
from separatrix.evaluation.risks import Risks, calibration_line

_MOST_BINS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """What `calibration` returns.

    Attributes
    ----------
    positive : label or None
        None if there are more than two classes and none was chosen.
    table : Table
        A row per bin that is not empty: its edges ``from`` and ``to``, its ``rows``, their mean
        ``predicted`` probability, the ``observed`` share of positives, and that share's exact
        interval ``lower`` to ``upper``. Without a positive class it starts with ``class``.
    brier : float
        The mean squared error of the positive class's probability, or else summed over classes.
    log_loss : float
        The mean of -ln(probability of what happened), taking no probability as less than 1e-15.
    slope, intercept : float or ndarray
        Of the logistic regression of the outcome on the predicted log-odds; one per class without
        a positive class. Ideally 1 and 0: a smaller slope means that the probabilities are too
        extreme. If they separate the classes the slope is infinite, and if they are all the same
        it is NaN; the intercept is then NaN.
    level : float
        The confidence of the intervals.
    """

    positive: Any
    table: Table
    brier: float
    log_loss: float
    slope: Any
    intercept: Any
    level: float

    def summary(self) -> Summary:
        """Return the scores and the bins, as printing shows them."""
        scores = f"Brier score {self.brier:.4f}, log loss {self.log_loss:.4f}"
        bins = (f"Bins, with exact {100 * self.level:g}% intervals", self.table)
        if self.positive is None:
            classes = np.unique(self.table["class"])
            lines = Table({"class": classes, "slope": self.slope, "intercept": self.intercept})
            return Summary("Calibration of each class against the rest", scores, lines, bins)
        line = f"Slope {self.slope:.3f} (ideally 1), intercept {self.intercept:.3f} (ideally 0)"
        return Summary(f"Calibration of {self.positive!r}", f"{scores}\n{line}", bins)


def calibration(
    y: VectorLike,
    proba: Any,
    bins: Any = 10,
    positive: Any = None,
    sample_weight: VectorLike | None = None,
    *,
    spacing: Literal["uniform", "quantile"] = "uniform",
    level: float = 0.95,
) -> Calibration:
    """Set predicted probabilities beside how often the class occurs.

    Parameters
    ----------
    y : array-like
        The true labels.
    proba : array-like
        The probability of the positive class; or a column per class in sorted order, as
        `predict_proba` gives them. Dask collections are summed where they lie.
    bins : int or array-like, default 10
        The number of bins, or their edges from 0 to 1. A bin includes its upper edge.
    positive : label, optional
        The class to set against the rest. Of two classes, the second in sorted order by default;
        of more, each in turn.
    sample_weight : array-like, optional
        How many times each row counts.
    spacing : {"uniform", "quantile"}, default "uniform"
        Bins of equal width, or of about equal weight, which suits a rare class.
    level : float, default 0.95
        The confidence of the intervals.
    """
    level = check_level(level)
    spacing = check_choice("spacing", spacing, ("uniform", "quantile"))
    with judged_rows(y, "proba", proba, read_proba, sample_weight, positive) as judged:
        classes, parts, run = judged
        parts = parts.mapped(_weighty, job=run)
        warn_of_narrow_intervals_over(parts.mapped(_answered, job=run), run)
        # One row in which each column holds its own position tells which column is a class's.
        shape = parts.each(_shape_of_row, job=run)[0]
        layout = np.arange(math.prod(shape), dtype=np.float64).reshape(1, *shape)

        def against_the_rest(column: int, position: int) -> Calibration:
            risks = parts.mapped(_risks, column, position, job=run)
            edges = _edges(bins, spacing, risks, run)
            by_bin, brier, log_loss = risks.total(_sums, edges, job=run)
            return Calibration(
                classes.tolist()[position],
                _binned(by_bin, edges, level),
                float(brier / by_bin[0].sum()),
                float(log_loss / by_bin[0].sum()),
                *calibration_line(risks, run),
                level,
            )

        if positive is not None or len(classes) <= 2 or not shape:
            position = need_positive(positive, classes)
            column = int(column_of("proba", proba, layout, classes, position)[0])
            return against_the_rest(column, position)
        columns = columns_by_class("proba", proba, layout, classes)
        each = [against_the_rest(column, k) for k, column in enumerate(columns)]
        total, log_loss, of_absent_classes = parts.total(_sums_over_classes, columns, job=run)
    return Calibration(
        positive=None,
        table=_stacked(classes, [one.table for one in each]),
        brier=sum(one.brier for one in each) + float(of_absent_classes / total),
        log_loss=float(log_loss / total),
        slope=np.array([one.slope for one in each]),
        intercept=np.array([one.intercept for one in each]),
        level=level,
    )


def _weighty(part: Judged, run: Run) -> Judged:
    if (used := part.weight > 0).all():
        return part
    return Judged(part.classes, part.codes[used], part.answer[used], part.weight[used])


def _answered(part: Judged, run: Run) -> Answered:
    return [part.answer], part.codes, part.weight


def _shape_of_row(part: Judged, run: Run) -> tuple[int, ...]:
    return tuple(part.answer.shape[1:])


def _risks(part: Judged, run: Run, column: int, position: int) -> Risks:
    risk = part.answer if part.answer.ndim == 1 else part.answer[:, column]
    return Risks(risk, part.codes == position, part.weight)


def _sums(part: Risks, run: Run, edges: Floats) -> tuple[Floats, float, float]:
    """Return by bin the weight, events and expected events; and the totals of the two losses."""
    bins, (y, proba, weight) = np.searchsorted(edges[1:-1], part.risk), part.as_two_classes
    by_bin = [np.bincount(bins, weight * v, len(edges) - 1) for v in (1, part.outcome, part.risk)]
    brier, log_loss = (float(weight @ m.losses(y, proba)) for m in (Brier(), LogLoss()))
    return np.array(by_bin, np.float64), brier, log_loss


def _sums_over_classes(part: Judged, run: Run, columns: list[int]) -> Floats:
    """Return the weight, the log loss, and the Brier loss in the columns of absent classes."""
    squares = np.sum(np.delete(part.answer, columns, axis=1) ** 2, axis=1)
    losses = LogLoss().losses(part.codes, part.answer[:, columns])
    return np.array([part.weight.sum(), part.weight @ losses, part.weight @ squares])


def _edges(bins: Any, spacing: str, risks: Partitions[Risks], run: Run) -> Floats:
    if not isinstance(bins, Number):
        edges = as_floats("bins", bins)
        rising = edges.ndim == 1 and len(edges) > 1 and np.all(np.diff(edges) > 0)
        if not (rising and edges[0] == 0 and edges[-1] == 1):
            raise ValueError(f"bins is {bins!r}. Give a number, or edges that rise from 0 to 1.")
        return edges
    n_bins = check_integer("bins", bins, at_least=1, at_most=_MOST_BINS)
    edges = np.arange(n_bins + 1) / n_bins
    if spacing == "quantile":
        edges[1:-1] = cuts(risks, _weighted_risks, n_bins, job=run)[0]
    return edges


def _weighted_risks(part: Risks, run: Run) -> list[tuple[Floats, Floats]]:
    return [(part.risk, part.weight)]


def _binned(by_bin: Floats, edges: Floats, level: float) -> Table:
    filled = np.flatnonzero(by_bin[0])
    total, count, expected = by_bin[:, filled]
    lower, upper = exact_interval(count, total, level)
    return Table(
        {
            "from": edges[filled],
            "to": edges[filled + 1],
            "rows": as_counts(total),
            "predicted": expected / total,
            "observed": count / total,
            "lower": lower,
            "upper": upper,
        }
    )


def _stacked(classes: Array, tables: list[Table]) -> Table:
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    return Table({"class": classes.repeat([len(table) for table in tables])} | columns)
