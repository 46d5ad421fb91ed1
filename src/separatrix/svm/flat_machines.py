"""Where one side is rare and overlaps the other, the least hinge loss is often a constant's."""

import numpy as np

from separatrix._base.data.training import Data
from separatrix._base.support.exceptions import RareClassWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Floats
from separatrix.svm.linear_rows import ScaledRows

# A machine is flat if these shares of its heavier and its lighter side score this near the heavier
# side's edge of the margin.
_FLAT_SHARES, _NEAR = np.array([0.9, 2 / 3]), 0.1


def warn_of_flat_machines(
    data: Data, rows: ScaledRows, bound: Floats, solutions: Floats, objectives: Floats
) -> None:
    """`bound` is C times each row's weight, and a solution is a machine's slopes and intercept."""

    def scores(solution: Floats) -> Floats:
        slopes = solution[:-1]
        return np.asarray(rows.matrix @ slopes + (solution[-1] - rows.offset @ slopes))

    totals = np.bincount(data.y, bound)
    codes = np.arange(data.n_classes)[-len(solutions) :]
    flat = []
    for code, solution, objective in zip(codes, solutions, objectives, strict=True):
        own_is_lighter = 2 * totals[code] < totals.sum()
        sides = np.sort([totals.sum() - totals[code], totals[code]])[::-1]
        # The slack of a flat machine's lighter side alone is this much, so most need no scores.
        if objective >= _FLAT_SHARES[1] * (2 - _NEAR) * sides[1]:
            near = np.abs(scores(solution) - (-1 if own_is_lighter else 1)) <= _NEAR
            by_side = np.bincount((data.y == code) == own_is_lighter, bound * near)
            if np.all(by_side >= _FLAT_SHARES * sides):
                flat.append(code)
    if len(flat) == 1 and data.n_classes > 2:
        # One constant among machines that vary still wins the rows that they all reject.
        own = scores(solutions[flat[0]])
        wins = data.y == flat[0]
        for rival in np.delete(solutions, flat[0], axis=0):
            wins &= own > scores(rival)
        if bound @ wins > (1 - _FLAT_SHARES[1]) * totals[flat[0]]:
            return
    if flat and data.n_classes == 2:
        warn(
            "LinearSVM is nearly constant: almost all rows get about the same score, and so do "
            f"most of those of the class {listing(data.classes[[totals.argmin()]])}, which has "
            f"{100 * totals.min() / totals.sum():.2g}% of the weight. The hinge loss is least if "
            "that class is ignored. Use class_weight='balanced' or loss='squared_hinge'.",
            RareClassWarning,
        )
    elif flat:
        warn(
            f"LinearSVM is nearly constant for {listing(data.classes[flat])} against the rest: "
            "almost all rows get about the same score. The hinge loss is least if a class that "
            "overlaps the rest is ignored. Use loss='squared_hinge', or if the class is rare, "
            "class_weight='balanced'.",
            RareClassWarning,
        )
