"""The penalised terms of a formula: ``s``, ``te`` and ``re``.

Each has coordinates in which its penalties are diagonal, and says how much each penalty weighs on
each coefficient. See Wood (2017), "Generalized Additive Models", second edition, chapter 5.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self, TypeAlias

import numpy as np

from separatrix._base.data.schema import Schema
from separatrix._base.results.stored import Stored, require, require_array
from separatrix._base.support.types import Floats
from separatrix._core.runtime import Run
from separatrix.linear.additive.basis import AdditiveBasis, plan_column
from separatrix.linear.additive.splines import FEWEST_KNOTS, MOST_KNOTS, natural_basis
from separatrix.linear.additive.terms import check_size
from separatrix.linear.formula.expressions import Expression, Rows, check_expression
from separatrix.linear.formula.terms import row_products
from separatrix.linear.formula.training import Training
from separatrix.linear.formula.variables import (
    CategoryVariable,
    NumberVariable,
    check_variable,
    learn_variable,
    require_numbers,
    whole_option,
)
from separatrix.linear.formula.words import Call

_TENSOR_KNOTS = 5  # as in mgcv


@dataclass(frozen=True, eq=False)
class SmoothMargin(Stored):
    """The natural cubic splines of one expression: the constant, a line, and then the curves."""

    expression: Expression
    basis: AdditiveBasis  # of that expression alone
    weights: Floats  # a row for each of those functions: a constant, and the B-splines' weights

    @classmethod
    def learn(cls, term: str, expression: Expression, rows: Rows, n_knots: int) -> Self:
        """A curve's roughness is the sum of the squares of its coefficients."""
        require_numbers(term, expression, rows.schema)
        x = rows.evaluate(expression, term)
        plan = plan_column(x[:, np.newaxis], 0, n_knots, FEWEST_KNOTS)
        if plan.knots is None:
            raise ValueError(
                f"The term {term!r} needs at least {FEWEST_KNOTS} values that can be told apart, "
                "and has fewer in the training rows. Name the column alone, and it stays linear."
            )
        basis = AdditiveBasis.of([plan])
        weights = np.zeros((len(plan.knots), len(plan.knots) + 3))
        weights[0, 0], weights[1:, 1:] = 1, natural_basis(plan.knots, *basis.pieces_by_smooth).T
        return cls(expression, basis, weights)

    def for_tensor(self) -> tuple[Self, Floats]:
        """Return functions whose values at the knots are orthogonal, and each one's roughness.

        A tensor product penalises the roughness along one axis at each knot of the other, and in
        these coordinates both of its penalties are diagonal.
        """
        knots = self.basis.knots
        in_own_units = replace(self.basis, anchors=np.zeros(1), scales=np.ones(1))
        at_knots = replace(self, basis=in_own_units).at(knots, Run(1))
        orthogonal = np.linalg.qr(np.column_stack([np.ones(len(knots)), knots]), "complete")[0]
        mixtures = np.linalg.solve(at_knots, orthogonal * np.sqrt(len(knots)))
        _, roots, rotation = np.linalg.svd(mixtures[2:, 2:])
        mixtures[:, 2:] = mixtures[:, 2:] @ rotation.T
        roughness = np.append([0, 0], np.square(np.maximum(roots / roots[0], 1e-16)))
        return replace(self, weights=mixtures.T @ self.weights), roughness

    def at(self, x: Floats, run: Run) -> Floats:
        coef = np.zeros((len(self.weights), self.basis.width))
        coef[:, 0], coef[:, self.basis.span(0)] = self.weights[:, 0], self.weights[:, 1:]
        return self.basis.compiled.scores(run, x[:, np.newaxis], coef)

    def _check_state(self) -> None:
        require(self.basis.columns.tolist() == [0] and self.basis.n_linear == 0, "no margin")
        n_knots = len(self.basis.knots)
        require_array("a margin's weights", self.weights, np.float64, n_knots, n_knots + 3)


@dataclass(frozen=True, eq=False)
class SmoothTerm(Stored):
    """A curve or a surface, perhaps times a number or the indicator of one level.

    Its functions are the products of the margins', less their `means`. The constant is among them
    only if `by` is a number.
    """

    name: str
    margins: tuple[SmoothMargin, ...]
    means: Floats  # over all the training rows, as in mgcv
    penalties: Floats  # a row for each margin
    by: NumberVariable | CategoryVariable | None = None
    level: int = 0  # of a category

    @property
    def size(self) -> int:
        return len(self.means)

    @property
    def kind(self) -> str:
        return "smooth" if len(self.margins) == 1 else "tensor"

    @property
    def is_plain(self) -> bool:
        return len(self.margins) == 1 and self.by is None

    def functions(self, rows: Rows, run: Run) -> Floats:
        """Return the columns before `by` multiplies them."""
        values = (own.at(rows.evaluate(own.expression, self.name), run) for own in self.margins)
        return reduce(row_products, values)[:, -self.size :] - self.means

    def matrix(self, rows: Rows, run: Run) -> Floats:
        columns = self.functions(rows, run)
        if isinstance(self.by, CategoryVariable):
            codes = self.by.codes(rows)
            columns *= np.where(codes < 0, self.by.shares[self.level], codes == self.level)[:, None]
        elif self.by is not None:
            with np.errstate(over="ignore"):
                columns *= self.by.matrix(rows, run)
        return rows.check_finite(columns, self.name)

    def check_against(self, schema: Schema) -> None:
        require(len(self.margins) in (1, 2), "a smooth has no margins")
        for margin in self.margins:
            check_expression(margin.expression, schema.n_columns)
        size = int(np.prod([len(margin.weights) for margin in self.margins]))
        size -= not isinstance(self.by, NumberVariable)
        require_array("a smooth's means", self.means, np.float64, size)
        require_array("a smooth's penalties", self.penalties, np.float64, len(self.margins), size)
        if self.by is not None:
            check_variable(self.by, schema)
            require(type(self.level) is int, "a smooth's level is unknown")
            require(0 <= self.level < len(self.by.labels), "a smooth's level is unknown")


@dataclass(frozen=True, eq=False)
class RandomTerm(Stored):
    """A normal intercept for each level. One that training lacked gets 0, the population's mean."""

    name: str
    groups: CategoryVariable

    @property
    def size(self) -> int:
        return len(self.groups.levels)

    @property
    def kind(self) -> str:
        return "random"

    @property
    def penalties(self) -> Floats:
        return np.ones((1, self.size))

    def check_against(self, schema: Schema) -> None:
        require(isinstance(self.groups, CategoryVariable), "a random term has no levels")
        check_variable(self.groups, schema)


Penalised: TypeAlias = SmoothTerm | RandomTerm


def learn_penalised(
    call: Call, rows: Rows, weight: Floats, first: Mapping[int, Any], n_knots: int, run: Run
) -> Iterator[Penalised]:
    """Yield the term, or one for each level of a category that is given as `by`."""
    training = Training.of_rows(rows, weight)
    if call.function == "re":
        groups = CategoryVariable.learn(call.name, call.arguments[0], training, first)
        if len(groups.levels) < 2:
            raise ValueError(f"The term {call.name!r} has only one level in the training rows.")
        yield RandomTerm(call.name, groups)
        return
    term = _tensor(call, rows) if call.function == "te" else _curve(call, rows, n_knots)
    by = None if call.by is None else learn_variable(call.by, training, first)
    if isinstance(by, NumberVariable):
        # In the units of `by`, so that they do not matter.
        (margin,), size = term.margins, np.abs(by.matrix(rows, run)).max() or 1.0
        margin = replace(margin, weights=margin.weights / size)
        yield replace(term, margins=(margin,), by=by)
        return
    means = weight @ term.functions(rows, run)[:, 1:] / weight.sum()
    term = replace(term, means=means, penalties=term.penalties[:, 1:].copy())
    if isinstance(by, CategoryVariable):
        check_size(term.size * len(by.levels))
        for level, name in enumerate(by.level_names):
            yield replace(term, name=f"{call.name}[{name}]", by=by, level=level)
    else:
        yield term


def _curve(call: Call, rows: Rows, n_knots: int) -> SmoothTerm:
    n_knots = whole_option(call, "k", n_knots, FEWEST_KNOTS, MOST_KNOTS)
    margin = SmoothMargin.learn(call.name, call.arguments[0], rows, n_knots)
    curved = np.arange(len(margin.weights)) >= 2
    return SmoothTerm(call.name, (margin,), np.zeros(len(curved)), np.array([curved], float))


def _tensor(call: Call, rows: Rows) -> SmoothTerm:
    given = call.options.get("k", float(_TENSOR_KNOTS))
    sizes = given if isinstance(given, tuple) and len(given) == 2 else (given, given)
    counts = [
        whole_option(call._replace(options={"k": k}), "k", 0, FEWEST_KNOTS, MOST_KNOTS)
        for k in sizes
    ]
    if call.arguments[0] == call.arguments[1]:
        raise ValueError(f"The term {call.name!r} names the same column twice. Use s(x).")
    check_size(counts[0] * counts[1] - 1)
    (first, along_first), (second, along_second) = (
        SmoothMargin.learn(call.name, expression, rows, count).for_tensor()
        for expression, count in zip(call.arguments, counts, strict=True)
    )
    penalties = np.array(
        [np.tile(along_first, len(along_second)), np.repeat(along_second, len(along_first))]
    )
    return SmoothTerm(call.name, (first, second), np.zeros(penalties.shape[1]), penalties)
