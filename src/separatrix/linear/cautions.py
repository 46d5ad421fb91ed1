"""Warnings about data that a linear model can fit, but not as its user would expect."""

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.weight_kinds import describe_weights, kind_of_weights
from separatrix._base.numerics.far_cells import FarCells, find_far_cells, warn_of_cells
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import warn
from separatrix._core.runtime import Run
from separatrix.linear.problem import Problem

# A far cell makes its column's range at least 1e5 times the usual distance, so this share of the
# range can stand for the deviation, and spare the search of columns that are merely skewed.
_SHARE_OF_RANGE = 1e-2


def far_cells(data: Rows, problem: Problem, run: Run) -> FarCells:
    numeric = ~problem.design.is_indicator[problem.columns] & ~problem.constant
    columns = problem.design.source[problem.columns[numeric]]
    sample = None if problem.elsewhere is None else problem.elsewhere.few_rows
    return find_far_cells(data, columns, _SHARE_OF_RANGE / problem.scale[numeric], run, sample)


def warn_of_far_cells(data: Rows, problem: Problem, run: Run) -> None:
    warn_of_cells(data, far_cells(data, problem, run), run)


def warn_of_weights(data: Rows, also: str = "") -> None:
    """Call where standard errors are reported. `also` says what else the weights spoil."""
    if data.resampled or (kind := kind_of_weights(data)) not in ("shares", "survey weights"):
        return
    size = "large" if kind == "shares" else "small"
    warn(
        f"{describe_weights(data)}, so the standard errors and p-values are far too {size}"
        f"{also and ', and '}{also}. Divide the weights by their mean, unless they are counts.",
        SuspiciousDataWarning,
    )
