"""A logistic fit without the rows that have far cells, and whether it is the fit to all."""

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.numerics.design import Design
from separatrix._base.numerics.far_cells import FarCells, rows_with_far_cells
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Array, Floats
from separatrix._core.runtime import Run
from separatrix.linear.cases import Cases
from separatrix.linear.problem import Problem, by_class

# A row whose class leads by these log-odds adds nothing to the likelihood or its derivatives.
_CERTAIN = 750


class FarRows:
    def __init__(self, data: Rows, problem: Problem, far: FarCells, run: Run) -> None:
        self._problem, self._far, self._run = problem, far, run
        self._cases: Partitions[Cases] = (
            data.partitions.mapped(Cases.of, problem.offset, job=run)
            if problem.elsewhere is None
            else problem.elsewhere.cases
        )

    def others(self) -> Problem | None:
        """Return the problem of the other rows, unless they lack a class or a level."""
        design, run = self._problem.design, self._run
        cases = self._cases.mapped(_near, self._far, job=run)
        class_totals, *of_levels = cases.total(_totals, self._problem.n_classes, design, job=run)
        if all(totals.all() for totals in (class_totals, *of_levels)):
            return Problem.of_cases(design, cases, class_totals, self._problem.n_rows, run)
        return None

    def are_certain(self, coef: Floats, intercept: Floats) -> bool:
        model = self._problem.design, coef, intercept
        return not self._cases.total(_count_doubts, self._far, *model, job=self._run)


def _near(cases: Cases, run: Run, far: FarCells) -> Cases:
    return cases.take(np.flatnonzero(~rows_with_far_cells(cases.X, far)))


def _totals(cases: Cases, run: Run, n_classes: int, design: Design) -> tuple[Floats, ...]:
    def totals(codes: Array, size: int) -> Floats:
        return np.bincount(codes.astype(np.intp), cases.weight, size).astype(np.float64)

    of_levels = (totals(cases.X[:, j], len(shares)) for j, shares in design.shares.items())
    return totals(cases.y, n_classes), *of_levels


def _count_doubts(
    cases: Cases, run: Run, far: FarCells, design: Design, coef: Floats, intercept: Floats
) -> int:
    rows = np.flatnonzero(rows_with_far_cells(cases.X, far))
    with np.errstate(over="ignore", invalid="ignore"):
        scores = design.matrix(cases.X[rows]) @ coef.T + intercept
        scores = by_class(scores + (0 if cases.offset is None else cases.offset[rows, np.newaxis]))
        leads = np.take_along_axis(scores, cases.y[rows, np.newaxis], axis=1) - scores
    return int(leads.size - len(rows) - np.count_nonzero(leads > _CERTAIN))
