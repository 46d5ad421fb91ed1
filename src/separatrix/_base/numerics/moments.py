"""Means, spreads and quantiles in which a weight is a count."""

from typing import Literal

import numpy as np

from separatrix._base.support.types import Floats

_CELLS_PER_BLOCK = 1 << 16
# The error of a running sum of counts: as a share of their total, and in rows.
_ROUNDING, _LARGEST_ROUNDING = 1e-10, 1e-3


def degrees_of_freedom(weight: Floats, n_estimated: int = 1) -> float:
    return spare_weight(float(weight.sum()), len(weight), n_estimated)


def spare_weight(total: float, n_rows: int, n_estimated: int = 1) -> float:
    """Return the divisor of an unbiased variance: the total weight less the means estimated.

    Weights that total less than their number cannot be counts, and that difference could be zero
    or negative. They are read as relative, and give the variance that they would at a mean of one.
    """
    return total - n_estimated * min(1.0, total / n_rows)


def column_moments(X: Floats, weight: Floats, divisor: float) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, which is exactly 0 if it is constant.

    X is read in blocks, never copied, and no square overflows or vanishes whatever the units.
    """
    low, high = X.min(axis=0), X.max(axis=0)
    middle = low / 2 + high / 2
    unit = np.ldexp(1.0, np.frexp(high / 2 - low / 2)[1] - 1)
    step = max(16, _CELLS_PER_BLOCK // X.shape[1])
    blocks = [slice(start, start + step) for start in range(0, len(X), step)]

    def scaled(rows: slice) -> Floats:
        block: Floats = np.divide(X[rows] - middle, unit, order="C")
        return block

    offset = sum(weight[rows] @ scaled(rows) for rows in blocks) / weight.sum()
    squares = sum(weight[rows] @ np.square(scaled(rows) - offset) for rows in blocks)
    constant = low == high
    with np.errstate(over="ignore"):  # values at both ends of float64 can spread wider than it
        spread = np.minimum(np.sqrt(squares / divisor) * unit, np.finfo(np.float64).max)
    return np.where(constant, low, middle + offset * unit), np.where(constant, 0.0, spread)


def weighted_median(values: Floats, weight: Floats) -> float:
    """Return the median of the values, each repeated as often as its weight says."""
    if np.all(weight == weight[0]):
        middle = [(len(values) - 1) // 2, len(values) // 2]
        low, high = np.partition(values, middle)[middle]
    else:
        order = np.argsort(values)
        ranked = values[order], weight[order]
        low, high = equal_weight_cuts(*ranked, 2)[0], equal_weight_cuts(*ranked, 2, "right")[0]
    return float(low if low == high else low / 2 + high / 2)


def equal_weight_cuts(
    ascending: Floats, weight: Floats, n_parts: int, side: Literal["left", "right"] = "left"
) -> Floats:
    """Return the values at which the running weight passes each multiple of 1 / `n_parts`.

    Where that happens just between two values, `side` picks one; "left" is R's quantile of type 1.
    """
    running = np.cumsum(weight)
    positions = running.searchsorted(np.arange(1, n_parts) * running[-1] / n_parts, side)
    cuts: Floats = ascending.take(positions)
    return cuts


def weighted_quantiles(ascending: Floats, counts: Floats, shares: Floats) -> Floats:
    """Return R's default quantiles of the values, each repeated as often as its count says."""
    positions = degrees_of_freedom(counts) * shares
    whole = np.floor(positions)
    running = np.cumsum(counts)
    running -= min(_ROUNDING * running[-1], _LARGEST_ROUNDING)  # ten tenths make one
    rows = np.searchsorted(running, [whole, whole + 1], side="right")
    below, above = ascending[rows.clip(max=len(ascending) - 1)]
    return np.asarray(below + (positions - whole) * (above - below))
