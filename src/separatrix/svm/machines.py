"""Fitted decision functions: weighted sums of kernel values, plus intercepts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from separatrix._base.results.stored import Stored, require, require_array, require_indices
from separatrix._base.support.types import Array, Floats, Indices
from separatrix._core.runtime import Run
from separatrix._core.svm import Expansion
from separatrix.svm.kernel import Kernel
from separatrix.svm.pairs import count_pairs
from separatrix.svm.problem import Problem, Solution

_SCORES_PER_BLOCK = 1 << 19


@dataclass(frozen=True, eq=False)
class KernelMachines(Stored):
    """Machine m has the terms from ``starts[m]`` up to ``starts[m + 1]``."""

    kernel: Kernel
    single: bool  # float32 is precise enough
    # In the kernel's units: the support vectors, or for the linear kernel each machine's sum of
    # them. For a precomputed kernel, a column's number and 0.
    vectors: Floats
    starts: Indices
    vector_of_term: Indices
    factor_of_term: Floats
    intercepts: Floats

    @classmethod
    def gather(cls, problem: Problem, solutions: Sequence[Solution]) -> Self:
        """Return a machine for each solution and pair, in that order."""
        kernel, n_classes = problem.kernel, problem.data.n_classes
        intercepts = np.concatenate([solution.intercept for solution in solutions])
        places, rows, pairs = zip(*(solution.terms for solution in solutions), strict=True)
        factors = np.concatenate(
            [s.coefficient.take(at) for s, at in zip(solutions, places, strict=True)]
        )
        machine = np.concatenate([k * count_pairs(n_classes) + of for k, of in enumerate(pairs)])
        order = np.argsort(machine.astype(np.min_scalar_type(len(intercepts))), kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(machine, minlength=len(intercepts))))
        row, factors = np.concatenate(rows)[order], factors[order]
        is_support = np.bincount(row, minlength=problem.data.n_rows) > 0
        support, vector = np.flatnonzero(is_support), (np.cumsum(is_support) - 1)[row]

        if kernel.kind == "precomputed":
            vectors = np.column_stack([problem.data.origin[support], np.zeros(len(support))])
        else:
            vectors = kernel.scaled(problem.matrix, support)
        if kernel.kind == "linear":
            from scipy.sparse import csr_array

            vectors = (
                csr_array((factors, vector, starts), (len(intercepts), len(support))) @ vectors
            )
            starts, factors = np.arange(len(vectors) + 1), np.ones(len(vectors))
            vector = np.arange(len(vectors))
        single = all(solution.single.all() for solution in solutions)
        return cls(kernel, single, vectors, starts, vector, factors, intercepts)

    def apply(
        self, combine: Callable[[Floats], Array], matrix: Floats, rows: Indices, run: Run
    ) -> Array:
        """Return ``combine(scores)`` for rows of a design matrix, a block of them at a time."""
        step = max(1, _SCORES_PER_BLOCK // len(self.intercepts))
        blocks = (rows[start : start + step] for start in range(0, max(1, len(rows)), step))
        return np.concatenate([combine(self._scores(matrix, block, run)) for block in blocks])

    def _scores(self, matrix: Floats, rows: Indices, run: Run) -> Floats:
        kernel = self.kernel
        if kernel.kind == "precomputed":
            function = kernel.function(False, matrix.T)
            points = kernel.scaled_points(np.column_stack([np.zeros(len(rows)), rows]))
        else:
            function, points = kernel.function(self.single), kernel.points(matrix, rows)
        scores = self._expansion.at(run, function, points)
        check_scores(scores, rows)
        return scores + self.intercepts

    @cached_property
    def _expansion(self) -> Expansion:
        vectors = self.kernel.scaled_points(self.vectors)
        return Expansion(vectors, self.starts, self.vector_of_term, self.factor_of_term)

    def _check_state(self) -> None:
        kernel = self.kernel
        require(isinstance(kernel, Kernel), "it lacks its kernel")
        require(
            self.single is False or (self.single is True and kernel.is_radial),
            "its precision is wrong",
        )
        tabulated = kernel.kind == "precomputed"
        require_array(
            "the vectors", self.vectors, np.float64, None, 2 if tabulated else kernel.design.width
        )
        require_array("the intercepts", self.intercepts, np.float64, None)
        require_array("the starts of terms", self.starts, np.intp, len(self.intercepts) + 1)
        require_array("the vectors of terms", self.vector_of_term, np.intp, self.starts[-1])
        require_array("the factors of terms", self.factor_of_term, np.float64, self.starts[-1])
        require_indices("the starts of terms", self.starts, len(self.vector_of_term) + 1)
        require(self.starts[0] == 0 and np.all(np.diff(self.starts) >= 0), "its terms are unsorted")
        require_indices("the vectors of terms", self.vector_of_term, len(self.vectors))
        if tabulated:
            require_indices("the support vectors", self.vectors, kernel.design.width)
        for values in (self.vectors, self.factor_of_term, self.intercepts):
            require(np.isfinite(values).all(), "a coefficient is not finite")


def check_scores(scores: Floats, rows: Indices | range) -> None:
    if not np.isfinite(scores).all():
        row = rows[int(np.isfinite(scores).all(axis=1).argmin())]
        raise ValueError(
            f"Row {row} of X lies so far from the training rows that its score is too large for "
            "floating point. Check its values and units."
        )
