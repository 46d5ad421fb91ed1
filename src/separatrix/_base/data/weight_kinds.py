"""Telling counts from other weights, which models take for counts all the same."""

from typing import Literal

import numpy as np

from separatrix._base.data.counts import counts_cells, hash_rows
from separatrix._base.data.partitioned import Rows
from separatrix._base.data.training import Data
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import warn
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Array, Codes, Floats, Matrix
from separatrix._core.runtime import Run

WeightKind = Literal["counts", "shares", "survey weights", "fractions"]
Answered = tuple[list[Array], Codes, Floats]

# Whole weights with a larger mean are counts only in a table of cells.
_LARGEST_PLAIN_COUNT = 50
_SMALL_TABLE = 100
# The scale of the weights moves no estimate from scores, so only a large one is worth a warning.
_LARGEST_QUIET_MEAN = 10


def kind_of_weights(data: Rows) -> WeightKind:
    """Say what the weights look like.

    Shares add up to far fewer than the rows, and survey weights to far more. Fractions are not
    whole, but add up to about the number of rows, so they leave penalties and priors in scale.
    """
    if data.unweighted:
        return "counts"
    mean = data.total_weight / data.n_rows
    plain = mean <= _LARGEST_PLAIN_COUNT
    n_whole, n_counts = data.partitions.total(_verdicts, plain, job=Run(1))
    if n_whole == len(data.partitions):
        return "counts" if 2 * n_counts > n_whole else "survey weights"
    if mean < 0.5:
        return "shares"
    return "survey weights" if mean > 2 else "fractions"


def describe_weights(data: Rows) -> str:
    """Open a warning about weights that are not counts."""
    return _describe(data.total_weight, data.n_rows, kind_of_weights(data))


def warn_of_narrow_intervals(answers: list[Array], y: Codes, weight: Floats) -> None:
    """Call where intervals come from labels and `answers`, the scores or predicted codes."""
    warn_of_narrow_intervals_over(Partitions((answers, y, weight)), Run(1))


def warn_of_narrow_intervals_over(parts: Partitions[Answered], run: Run) -> None:
    total, n_rows, n_doubtful = parts.total(_doubts, job=run)
    if 2 * n_doubtful > n_rows:
        warn(
            f"{_describe(total, n_rows, 'survey weights')}, so the intervals and p-values are far "
            "too small. Divide the weights by their mean, unless they are counts; the estimates "
            "stay the same.",
            SuspiciousDataWarning,
        )


def _doubts(part: Answered, job: Run) -> tuple[float, int, int]:
    """Return the total weight, the rows, and the rows again if their weights are no counts."""
    answers, y, weight = part
    total, n_rows = float(weight.sum()), len(weight)
    quiet = total <= _LARGEST_QUIET_MEAN * n_rows
    if not quiet and np.all(weight == np.rint(weight)):
        plain = total <= _LARGEST_PLAIN_COUNT * n_rows or n_rows <= _SMALL_TABLE
        quiet = plain or _are_cells(np.column_stack(answers).astype(np.float64), y, weight)
    return total, n_rows, 0 if quiet else n_rows


def _verdicts(part: Data, job: Run, plain: bool) -> tuple[int, int]:
    """Whether the weights are whole, and whether they are counts."""
    if np.any(part.weight != np.rint(part.weight)):
        return 0, 0
    return 1, int(plain or _are_cells(part.X, part.y, part.weight, part.counts_cases))


def _describe(total: float, n_rows: int, kind: WeightKind) -> str:
    return (
        f"sample_weight adds up to {total:,.6g} in {n_rows:,} rows, so it looks "
        f"like {kind}, but weights are taken as counts"
    )


def _are_cells(X: Matrix, y: Codes, weight: Floats, tabulated: bool = False) -> bool:
    """A survey with coarse columns has mixed cells too, but many rows in each."""
    if not (tabulated or counts_cells(X, y, weight)):
        return False
    n_cells = len(np.unique(hash_rows(X) + y.astype(np.uint64)))
    return len(y) <= max(4 * n_cells, _SMALL_TABLE)
