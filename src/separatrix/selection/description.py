"""The data and the measure of a comparison, in tables and words."""

from typing import Any

import numpy as np

from separatrix._base.data.training import Data, cells_where
from separatrix._base.results.formatting import counted
from separatrix._base.results.table import Table
from separatrix._base.support.notices import listing
from separatrix.evaluation.measures import AveragePrecision, LogLoss, is_higher_better
from separatrix.selection.judge import Judge
from separatrix.selection.splits import Splits

WIDTH = 100


def count_classes(data: Data) -> Table:
    shares = data.class_totals / data.class_totals.sum()
    return Table({"class": data.classes, "rows": np.bincount(data.y), "share": shares})


def describe_columns(data: Data) -> Table:
    """Empty where the table was left unread."""
    schema = data.schema
    kinds = np.where(schema.n_levels > 0, "category", "number")
    kinds[list(schema.times)] = "time"
    gaps = np.zeros(0, dtype=np.intp) if data.complete else cells_where(data.X, np.isnan)[1]
    columns = {
        "column": np.array(schema.names, dtype=object),
        "kind": kinds,
        "levels": schema.n_levels,
        "missing": np.bincount(gaps, minlength=schema.n_columns),
    }
    return Table(columns)[: data.X.shape[1]]


def describe(splits: Splits, columns: Table, has_loss: bool) -> str:
    data = splits.data
    text = f"{data.n_rows:,} rows, {counted(data.schema.n_columns, 'column')}"
    details = []
    if n_categories := int(np.count_nonzero(columns["levels"])):
        details.append(counted(n_categories, "category", "categories"))
    if n_missing := int(columns["missing"].sum()):
        details.append(counted(n_missing, "missing value"))
    text += f" ({', '.join(details)})" if details else ""
    text += f" and {data.n_classes:,} classes. Every model was tested on the same rows: {splits}."
    return text + (" The errors are mean losses under the loss matrix." if has_loss else "")


def say_measure(judge: Judge, metric: Any) -> str:
    """What the name of the measure leaves unsaid, if anything."""
    data = judge.splits.data
    if isinstance(judge.measure, LogLoss) and metric == "auto":
        k = data.class_totals.argmax()
        return (
            f"The class {listing(data.classes[[k]])} makes up "
            f"{data.class_totals[k] / data.class_totals.sum():.1%} of the data, so the error says "
            "little, and log loss is the measure; metric= chooses another."
        )
    if isinstance(judge.measure, AveragePrecision) and data.n_classes == 2:
        return f"The average precision is that of finding {listing(data.classes[1:])}."
    return ""


def say_calibrated(names: list[str]) -> str:
    if not names:
        return ""
    gives, it = ("gives", "it was") if len(names) == 1 else ("give", "each was")
    return (
        f"{listing(names, len(names))} {gives} no probabilities, so for this measure {it} "
        "calibrated within its training rows."
    )


def leads_baseline(metric: str, score: float, baseline: float) -> bool:
    """Whether a score is better than the constant rule's by more than rounding."""
    lead = score - baseline if is_higher_better(metric) else baseline - score
    return bool(lead > 1e-9 * abs(baseline))
