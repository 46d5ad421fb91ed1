"""The elastic-net penalty on glmnet's scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from separatrix._base.numerics.aliasing import warn_of_aliased
from separatrix._base.support.notices import listing
from separatrix._base.support.settings import as_floats, by_label, check_flag, check_number
from separatrix._base.support.types import Floats, Indices, Mask
from separatrix._core.runtime import Run
from separatrix.linear.newton import maximum_likelihood
from separatrix.linear.problem import Problem

LARGEST_ALPHA = 1e100
# Past these a penalty is as good as infinite, or none, and its square would leave float64.
_SMALLEST_UNIT, _LARGEST_UNIT = 1e-50, 1e50


@dataclass(frozen=True, eq=False)
class Penalty:
    """alpha * sum of factor * (l1_ratio |b| + (1 - l1_ratio) b^2 / 2) over the design columns.

    b is the coefficient of a column of unit variance if `standardize`, or else of the column as it
    was given.
    """

    l1_ratio: float
    factor: Floats  # in the design's order; infinite for a column that is left out
    standardize: bool

    @classmethod
    def checked(cls, problem: Problem, l1_ratio: Any, factor: Any, standardize: Any) -> Self:
        return cls(
            check_number("l1_ratio", l1_ratio, at_least=0, at_most=1),
            _factors(factor, problem),
            check_flag("standardize", standardize),
        )

    def without_aliased(self, problem: Problem, run: Run) -> "Penalty":
        """Columns with no penalty can still be aliased or separate the classes; warn if so."""
        free: Mask = self.factor[problem.columns] == 0
        if not free.any():
            return self
        part = problem.only(free).about_median()
        part.check_size(problem.n_classes - 1)
        aliased = part.aliased(run)
        warn_of_aliased(part.design.terms, part.in_design_order(aliased))
        maximum_likelihood(part, aliased, run)
        factor = self.factor.copy()
        factor[part.columns[aliased]] = np.inf
        return Penalty(self.l1_ratio, factor, self.standardize)

    def centre_free(self, beta: Floats, columns: Indices) -> None:
        """Make these design columns' unpenalised coefficients sum to 0 over many classes, in place.

        Only their differences matter.
        """
        if beta.shape[-2] > 1:
            free = np.flatnonzero(self.factor[columns] == 0)
            beta[..., free] -= beta[..., free].mean(axis=-2, keepdims=True)

    def given_units(self, problem: Problem) -> Floats | None:
        """Return b over the coefficient of z, unless that is the spread of z."""
        return None if self.standardize else np.clip(problem.scale, _SMALLEST_UNIT, _LARGEST_UNIT)

    def ridge(self, problem: Problem, run: Run) -> Floats:
        """Return what multiplies alpha and a squared coefficient of z, beside the deviance."""
        units = self.given_units(problem)
        if units is None:
            squares = problem.moments(run, diagonal=True)[1]
        else:
            squares = problem.total_weight * units**2
        left_out = problem.constant | (squares <= 0)
        return np.where(
            left_out, np.inf, self.factor[problem.columns] * np.where(left_out, 1, squares)
        )


def describe_penalty(alpha: float, penalty: Penalty) -> str:
    kind = {0.0: "ridge", 1.0: "lasso"}.get(penalty.l1_ratio)
    return f"{kind or f'elastic net (l1_ratio = {penalty.l1_ratio:g})'} at alpha = {alpha:.4g}"


def read_factors(given: Any, names: Sequence[str], kind: Literal["column", "term"]) -> Floats:
    """Return `penalty_factor` with an entry for each of `names`."""
    owner, owned = (
        ("X", "the columns") if kind == "column" else ("the formula", "the formula's terms")
    )
    if isinstance(given := by_label(given), Mapping):
        if strangers := sorted(given.keys() - set(names), key=str):
            raise ValueError(
                f"penalty_factor names {listing(strangers)}, but {owned} are {listing(names, 20)}."
            )
        given = [given.get(name, 1) for name in names]
    factors = as_floats("penalty_factor", given)
    if factors.shape != (len(names),):
        raise ValueError(
            f"penalty_factor has shape {factors.shape}, but {owner} has {len(names)} {kind}s: "
            f"{listing(names, 20)}. Give one factor per {kind}, or a dict by name; a category's "
            "levels share its factor."
        )
    return factors


def _factors(given: Any, problem: Problem) -> Floats:
    """Return one per design column, rescaled as glmnet does to a mean of 1."""
    design = problem.design
    if given is None:
        return np.ones(design.width)
    names = design.schema.names
    factor = read_factors(given, names, "column")
    if not np.all(factor >= 0):
        j = np.argmin(factor >= 0)
        raise ValueError(f"penalty_factor is {factor[j]} for {names[j]!r}. It must be at least 0.")
    factor = factor[design.source]
    if not np.any(np.isfinite(factor) & (factor > 0)):
        raise ValueError(
            "penalty_factor leaves no column penalised. Give one a finite factor above 0, or fit "
            "LogisticRegression(alpha=0)."
        )
    counted = np.where(np.isinf(factor), 1, factor)
    return np.asarray(factor / np.sum(counted / len(counted)))
