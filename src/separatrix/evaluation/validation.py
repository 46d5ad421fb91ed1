"""What a paper reports of a prediction model on new rows: discrimination and calibration."""

import os
import textwrap
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from separatrix._base.data.alignment import check_aligned
from separatrix._base.data.labels import distinct_values, read_vector
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support import limits
from separatrix._base.support.exceptions import RareClassWarning
from separatrix._base.support.notices import each_warning_once, listing, warn
from separatrix._base.support.types import VectorLike
from separatrix.evaluation.inputs import check_level
from separatrix.evaluation.proportions import as_counts
from separatrix.evaluation.result import Result
from separatrix.evaluation.risks import MEASURES, Risks
from separatrix.evaluation.scored import read_risks
from separatrix.evaluation.smooth_calibration import smooth_calibration

_WIDTH = 100
# The usual rule of thumb: a validation needs so many rows of each class.
_ENOUGH_EVENTS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """What `validate` returns.

    Attributes
    ----------
    positive : label
    table : Table
        ``group``, ``measure``, ``estimate``, ``lower`` and ``upper``. The first group is "all".
    groups : Table
        Each ``group``'s ``rows``, its ``events`` and the number ``expected``.
    level : float
        The confidence of the intervals.
    """

    positive: Any
    table: Table
    groups: Table
    level: float
    _risks: Risks

    @cached_property
    def curve(self) -> Table:
        """The smooth calibration curve: ``predicted``, ``observed``, ``lower`` and ``upper``."""
        return smooth_calibration(self._risks, self.level)

    @property
    def verdict(self) -> str:
        """What the intervals of all rows show, in a few sentences."""
        overall = self.table[: len(MEASURES)]
        auc, slope, ratio, shift = (
            overall[overall["measure"] == name]
            for name in ("auc", "slope", "observed_expected", "in_the_large")
        )
        found = [f"The AUC is {_with_limits(auc)}."]
        if auc["upper"][0] < 0.5:
            return (
                f"{found[0]} These risks rank the rows backwards. They are taken as those of "
                f"{self.positive!r}; if they are another class's, name it with positive=."
            )
        if auc["lower"][0] <= 0.5:
            found.append("These risks are not shown to rank the rows better than chance.")
        faults = []
        if ratio["lower"][0] > 1 or ratio["upper"][0] < 1:
            side = "low" if ratio["lower"][0] > 1 else "high"
            faults.append(f"too {side}, with {_with_limits(ratio)} events for each one expected")
        elif shift["lower"][0] > 0 or shift["upper"][0] < 0:  # the ratio's interval is the wider
            side = "low" if shift["lower"][0] > 0 else "high"
            faults.append(f"too {side}, with calibration in the large of {_with_limits(shift)}")
        if slope["lower"][0] > 1 or slope["upper"][0] < 1:
            side = "cautious" if slope["lower"][0] > 1 else "extreme"
            faults.append(f"too {side}, with a calibration slope of {_with_limits(slope)}")
        found.append(
            f"The risks are {'; and '.join(faults)}."
            if faults
            else "Neither their mean nor their spread is shown to be wrong."
        )
        rows, events = self.groups["rows"][0], self.groups["events"][0]
        if (fewer := min(events, rows - events)) < _ENOUGH_EVENTS:
            found.append(
                f"The rarer class has only {fewer:,.4g} rows; firm answers need {_ENOUGH_EVENTS}."
            )
        return " ".join(found)

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the validation as one self-contained page, with pictures. It needs matplotlib."""
        from separatrix.plot.validation_report import write_validation

        write_validation(self, path)

    def summary(self) -> Summary:
        """Return the verdict and the measures, as printing shows them."""
        shown = {
            n: v.round(4) if v.dtype.kind == "f" else v for n, v in self.table.to_dict().items()
        }
        return Summary(
            f"Validation of the risk of {self.positive!r}",
            textwrap.fill(self.verdict, _WIDTH),
            Table(self.groups.to_dict() | {"expected": self.groups["expected"].round(1)}),
            (f"Measures, with {100 * self.level:g}% intervals", Table(shown)),
        )


def validate(
    y: VectorLike,
    proba: Any,
    positive: Any = None,
    by: VectorLike | None = None,
    sample_weight: VectorLike | None = None,
    *,
    level: float = 0.95,
) -> Validation:
    """Measure how well predicted risks discriminate and are calibrated, with intervals.

    The measures are ``auc``, ``average_precision``, ``brier``, ``log_loss``, the calibration
    ``slope`` (ideally 1), calibration ``in_the_large`` (ideally 0), and the ratio
    ``observed_expected`` of events (ideally 1). Give rows that the model was not fitted to.

    Parameters
    ----------
    y : array-like
        The true labels.
    proba : array-like
        The probability of the positive class; or a column per class in sorted order, as
        `predict_proba` gives them.
    positive : label, optional
        The class to set against the rest. Of two classes, the second in sorted order by default.
    by : array-like, optional
        A label per row, such as the sex or the hospital. Each subgroup is also measured alone.
    sample_weight : array-like, optional
        How many times each row counts.
    level : float, default 0.95
        The confidence of the intervals.
    """
    level = check_level(level)
    check_aligned({"y": y, "by": by})
    label, risks, used = read_risks(y, proba, positive, sample_weight)
    subgroups = {} if by is None else _subgroups(risks, read_vector("by", by, len(used))[used])
    everyone = "all"
    while everyone in subgroups:
        everyone = f"({everyone})"
    groups = {everyone: risks} | subgroups
    if one_sided := [name for name, group in groups.items() if not group.has_both_classes]:
        warn(
            f"The subgroups {listing(one_sided)} have rows of one class only, so most of their "
            "measures are unknown (NaN). Merge them with others.",
            RareClassWarning,
        )
    names = np.fromiter(groups, dtype=object, count=len(groups))
    with each_warning_once():
        lower, upper = np.concatenate([group.limits(level) for group in groups.values()]).T
    table = {
        "group": names.repeat(len(MEASURES)),
        "measure": np.tile(MEASURES, len(groups)),
        "estimate": np.concatenate([group.estimates() for group in groups.values()]),
        "lower": lower,
        "upper": upper,
    }
    rows, events, expected = np.transpose(
        [(g.weight.sum(), g.weight @ g.outcome, g.weight @ g.risk) for g in groups.values()]
    )
    sizes = {"rows": as_counts(rows), "events": as_counts(events), "expected": expected}
    return Validation(label, Table(table), Table({"group": names} | sizes), level, risks)


def _subgroups(risks: Risks, by: Any) -> dict[Any, Risks]:
    labels, codes = distinct_values("by", by)
    if len(labels) > limits.MAX_SUBGROUPS:
        raise ValueError(
            f"by has {len(labels):,} different values, past the limit of {limits.MAX_SUBGROUPS:,} "
            "subgroups. Cut a number, such as the age, into a few ranges."
        )
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(labels.tolist(), map(risks.take, members), strict=True))


def _with_limits(row: Table) -> str:
    return f"{row['estimate'][0]:.3f} ({row['lower'][0]:.3f} to {row['upper'][0]:.3f})"
