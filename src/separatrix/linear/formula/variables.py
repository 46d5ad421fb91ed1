"""What terms are products of. Each variable keeps, as plain data, what it learned from the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from separatrix._base.data.schema import Schema
from separatrix._base.results.stored import Stored, require, require_array
from separatrix._base.support import limits
from separatrix._base.support.exceptions import UnseenLevelWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Codes, Floats, Level
from separatrix._core.runtime import Run
from separatrix.linear.additive.basis import AdditiveBasis, ColumnPlan
from separatrix.linear.additive.splines import (
    FEWEST_KNOTS,
    MOST_KNOTS,
    polynomial_pieces,
    second_derivatives,
)
from separatrix.linear.formula.expressions import Expression, Rows, check_expression, columns_in
from separatrix.linear.formula.training import Column, Training, Values
from separatrix.linear.formula.words import Call

_MOST_DEGREE = 25
_LEAST_GAP = 1e-10  # between knots, as a share of their range


@dataclass(frozen=True, eq=False)
class NumberVariable(Stored):
    """A numeric column, or arithmetic on some."""

    name: str
    expression: Expression

    @property
    def labels(self) -> list[str]:
        return [self.name]

    def matrix(self, rows: Rows, run: Run) -> Floats:
        return rows.evaluate(self.expression, self.name)[:, np.newaxis]


class _Recurrence(NamedTuple):
    """A partition's values, scaled to [-1, 1], and its latest two polynomials."""

    u: Floats
    weight: Floats
    before: Floats  # of unit norm
    current: Floats  # not yet divided by its norm

    @classmethod
    def start(cls, part: Values, run: Run, middle: float, unit: float, constant: float) -> Self:
        u = (part.x - middle) / unit
        return cls(u, part.weight, np.zeros(len(u)), np.full(len(u), constant))

    def moments(self, run: Run) -> Floats:
        squares = self.weight * np.square(self.current)
        return np.array([squares.sum(), squares @ self.u])

    def following(self, run: Run, centre: float, norm: float) -> Self:
        current = self.current / norm
        return self._replace(
            before=current, current=(self.u - centre) * current - norm * self.before
        )


@dataclass(frozen=True, eq=False)
class PolynomialVariable(Stored):
    """R's ``poly``: the columns p[1], p[2], ... of the three-term recurrence

        p[k + 1] = ((x - centres[k]) * p[k] - norms[k - 1] * p[k - 1]) / norms[k]

    from p[0] = `constant` and p[-1] = 0. They are orthonormal over the training rows. If `raw`, the
    columns are the powers of x, and the other figures are not used.
    """

    name: str
    expression: Expression
    centres: Floats
    norms: Floats
    constant: float
    raw: bool

    @classmethod
    def learn(cls, call: Call, training: Training) -> Self:
        degree = whole_option(call, "degree", 1, 1, _MOST_DEGREE)
        centres, norms, constant = (
            np.zeros(degree),
            np.ones(degree),
            float(training.total_weight**-0.5),
        )
        if raw := bool(call.options.get("raw")):
            return cls(call.name, call.arguments[0], centres, norms, constant, raw)
        column, run = training.column(call.arguments[0], call.name), training.run
        require_distinct(call.name, column, degree + 1)
        low, high = column.ends()
        middle, unit = high / 2 + low / 2, high / 2 - low / 2
        parts = column.values.mapped(_Recurrence.start, middle, unit, constant, job=run)
        square, moment = parts.total(_Recurrence.moments, job=run)
        for k in range(degree):
            centres[k] = moment / square
            parts = parts.mapped(_Recurrence.following, centres[k], np.sqrt(square), job=run)
            square, moment = parts.total(_Recurrence.moments, job=run)
            norms[k] = np.sqrt(square)
            if not norms[k] > 1e-12:
                raise _too_few_values(call.name, degree + 1)
        return cls(
            call.name, call.arguments[0], middle + unit * centres, unit * norms, constant, raw
        )

    @property
    def labels(self) -> list[str]:
        return _numbered(self.name, len(self.centres))

    def matrix(self, rows: Rows, run: Run) -> Floats:
        x, degree = rows.evaluate(self.expression, self.name), len(self.centres)
        columns = np.empty((len(x), degree), order="F")
        before: Any = 0.0
        current: Any = 1.0 if self.raw else self.constant
        with np.errstate(all="ignore"):
            for k, (centre, norm) in enumerate(zip(self.centres, self.norms, strict=True)):
                back = 0 if self.raw else self.norms[k - 1] / norm * before
                columns[:, k] = (x - centre) / norm * current - back
                before, current = current, columns[:, k]
        return rows.check_finite(columns, self.name)

    def _check_state(self) -> None:
        require_array("a polynomial's centres", self.centres, np.float64, None)
        require_array("a polynomial's norms", self.norms, np.float64, len(self.centres))
        require(len(self.norms) and type(self.constant) is float, "a polynomial has no terms")


@dataclass(frozen=True, eq=False)
class SplineVariable(Stored):
    """Natural cubic splines: cubic between the knots, and straight beyond the outer two.

    Column k is the sum over i of ``weights[k, i]`` times the i-th cubic B-spline on `knots`.
    """

    name: str
    expression: Expression
    knots: Floats
    weights: Floats

    @classmethod
    def learn(cls, call: Call, training: Training) -> Self:
        """The basis is that of R's ``ns``, so that the coefficients are R's too."""
        if "knots" in call.options:
            knots = _given_knots(call)
        else:
            df = whole_option(call, "df", 4, FEWEST_KNOTS - 1, MOST_KNOTS - 1)
            knots = _quantile_knots(call.name, training.column(call.arguments[0], call.name), df)
        unit = unit_knots(knots)
        # The first B-spline is left to the intercept, and the ends may not bend.
        bends = second_derivatives(unit, polynomial_pieces(unit))[[0, -1], 1:]
        bends[0, 2:] = bends[1, :-3] = 0  # the sign of a rounding error would turn the basis
        natural = np.linalg.qr(bends.T, mode="complete")[0][:, 2:]
        weights = np.column_stack([np.zeros(len(knots) - 1), natural.T])
        return cls(call.name, call.arguments[0], knots, weights)

    @property
    def labels(self) -> list[str]:
        return _numbered(self.name, len(self.weights))

    @cached_property
    def pieces(self) -> Floats:
        """Coefficients by piece, power and column, in (x - knot) / (last knot - first knot).

        Piece i + 1 starts at knot i. Piece 0 lies before the first knot, and is measured from it.
        """
        splines = polynomial_pieces(unit_knots(self.knots))
        first = np.clip(np.arange(len(splines)) - 1, 0, len(self.knots) - 2)
        return np.asarray(splines @ self.weights.T[first[:, np.newaxis] + np.arange(4)])

    @cached_property
    def _basis(self) -> AdditiveBasis:
        scale = 0.5 / (self.knots[-1] / 2 - self.knots[0] / 2)
        return AdditiveBasis.of([ColumnPlan(0, self.knots[0], scale, knots=unit_knots(self.knots))])

    def matrix(self, rows: Rows, run: Run) -> Floats:
        basis, x = self._basis, rows.evaluate(self.expression, self.name)
        # The compiled basis wants splines that vanish at the first knot, and adds a constant.
        coef = np.zeros((len(self.weights), basis.width))
        coef[:, 0], coef[:, basis.span(0)] = self.weights[:, 0], self.weights - self.weights[:, :1]
        return basis.compiled.scores(run, x[:, np.newaxis], coef)

    def _check_state(self) -> None:
        require_array("a spline's knots", self.knots, np.float64, None)
        require(len(self.knots) >= FEWEST_KNOTS and _ascend(self.knots), "knots do not ascend")
        require_array("a spline's weights", self.weights, np.float64, None, len(self.knots) + 2)


@dataclass(frozen=True, eq=False)
class CategoryVariable(Stored):
    """A category, or with ``C`` the distinct values of a number. The reference level comes first.

    A level that training lacked is given `shares` in place of its indicators: the average effect.
    """

    name: str
    expression: Expression
    levels: tuple[Level, ...]  # None is the level of missing values
    values: Floats  # what the expression is for each level: its code in the schema, or the number
    shares: Floats  # of the training weight

    @classmethod
    def learn(
        cls, name: str, expression: Expression, training: Training, first: Mapping[int, Any]
    ) -> Self:
        """`first` has reference levels by column. Otherwise the order is as declared, or sorted."""
        schema, column = training.schema, expression[1]
        if column in schema.levels:
            levels, declared = schema.levels[column], schema.declared.get(column, ())
            values, totals = np.arange(float(len(levels))), training.level_totals[column]
        else:
            values, totals = training.column(expression, name).tally(limits.MAX_LEVELS)
            if len(values) > limits.MAX_LEVELS:
                more = "" if training.partitions.is_local else " or more"
                raise ValueError(
                    f"The term {name!r} has {len(values):,} levels{more}, past the limit of "
                    f"{limits.MAX_LEVELS:,}. Leave it a number, or group its values."
                )
            levels, declared = tuple(_level(v, column, schema) for v in values.tolist()), ()
        rank = {level: position for position, level in enumerate(declared)}
        if column in first:
            rank[first[column]] = -1
        order = sorted(range(len(levels)), key=lambda code: rank.get(levels[code], len(declared)))
        totals = totals[order]
        listed = tuple(levels[code] for code in order)
        return cls(name, expression, listed, values[order], totals / totals.sum())

    @property
    def level_names(self) -> list[str]:
        return ["(missing)" if level is None else str(level) for level in self.levels]

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}[{level}]" for level in self.level_names]

    def codes(self, rows: Rows) -> Codes:
        """Return each row's position in `levels`, or -1."""
        x = rows.evaluate(self.expression, self.name)
        order = np.argsort(self.values).astype(np.int32)
        if is_category(self.expression, rows.schema):  # whose reading warned of unseen levels
            return np.append(order, np.int32(-1))[x.astype(np.intp)]
        codes: Codes = order[np.searchsorted(self.values[order][:-1], x)]
        if (unseen := self.values[codes] != x).any():
            warn(
                f"The term {self.name!r} has the levels {listing(np.unique(x[unseen]))}, which "
                "training did not have; they are given the average effect. The known levels are "
                f"{listing(self.levels)}. Check the values, or fit again with these rows.",
                UnseenLevelWarning,
            )
            codes[unseen] = -1
        return codes

    def indicators(self, codes: Codes) -> Floats:
        """Return a column for every level."""
        columns = np.zeros((len(codes), len(self.levels)), order="F")
        columns[np.arange(len(codes)), codes] = 1
        columns[codes < 0] = self.shares
        return columns

    def _check_state(self) -> None:
        require(len(self.levels), "a category has no levels")
        require_array("a category's values", self.values, np.float64, len(self.levels))
        require_array("the shares of levels", self.shares, np.float64, len(self.levels))


Variable: TypeAlias = NumberVariable | PolynomialVariable | SplineVariable | CategoryVariable


def learn_variable(call: Call, training: Training, first: Mapping[int, Any]) -> Variable:
    (expression,) = call.arguments
    if call.function in ("", "C") and is_category(expression, training.schema):
        return CategoryVariable.learn(call.name, expression, training, first)
    require_numbers(call.name, expression, training.schema)
    if call.function == "C":
        return CategoryVariable.learn(call.name, expression, training, first)
    if call.function == "poly":
        return PolynomialVariable.learn(call, training)
    if call.function == "spline":
        return SplineVariable.learn(call, training)
    return NumberVariable(call.name, expression)


def check_variable(variable: Variable, schema: Schema) -> None:
    """After loading, `require` that it can be made from such columns."""
    require(isinstance(variable, Variable), "a term is of no known kind")
    require(type(variable.name) is str, "a term's name is not text")
    check_expression(variable.expression, schema.n_columns)
    if isinstance(variable, CategoryVariable):
        kind, j = variable.expression
        require(kind == "column", "a category is not a column")
        codes = (
            np.arange(len(schema.levels[j])) if j in schema.levels else np.unique(variable.values)
        )
        require(np.array_equal(np.sort(variable.values), codes), "a term's levels are unknown")


def is_category(expression: Expression, schema: Schema) -> bool:
    return expression[0] == "column" and expression[1] in schema.levels


def require_numbers(term: str, expression: Expression, schema: Schema) -> None:
    columns = list(columns_in(expression))
    if not columns:
        raise ValueError(
            f"The term {term!r} names no column. If a number there is a column's name, put it in "
            "backticks."
        )
    for j in columns:
        if j in schema.levels:
            raise ValueError(
                f"The term {term!r} needs numbers, but the column {schema.name(j)!r} is a "
                f"category, with the levels {listing(schema.levels[j])}. Convert it to numbers, or "
                "use it as it is."
            )


def whole_option(call: Call, name: str, default: int, least: int, most: int) -> int:
    value = call.options.get(name, float(default))
    if not (isinstance(value, float) and value.is_integer() and least <= value <= most):
        raise ValueError(
            f"In the term {call.name!r}, {name} must be a whole number from {least} to {most}."
        )
    return int(value)


def require_distinct(term: str, column: Column, fewest: int) -> None:
    if not column.has_distinct(fewest):
        raise _too_few_values(term, fewest)


def unit_knots(knots: Floats) -> Floats:
    halves = knots / 2 - knots[0] / 2  # which cannot overflow
    return np.asarray(halves / halves[-1])


def _too_few_values(term: str, fewest: int) -> ValueError:
    return ValueError(
        f"The term {term!r} needs at least {fewest} values that can be told apart, and its column "
        "has fewer in the training rows. Ask for a simpler curve, or make it a category with C(x)."
    )


def _given_knots(call: Call) -> Floats:
    knots = np.sort(np.array(call.options["knots"], dtype=np.float64, ndmin=1))
    if "df" in call.options or not (FEWEST_KNOTS <= len(knots) <= MOST_KNOTS and _ascend(knots)):
        raise ValueError(
            f"The term {call.name!r} needs either df, or from {FEWEST_KNOTS} to {MOST_KNOTS} "
            "distinct knots. The outer two are the boundary, beyond which the curve is straight."
        )
    return knots


def _quantile_knots(term: str, column: Column, df: int) -> Floats:
    knots = column.quantiles(np.linspace(0, 1, df + 1))
    knots[[0, -1]] = column.ends()
    if not _ascend(knots):  # many rows share a value
        require_distinct(term, column, df + 1)
        knots = column.distinct_quantiles(df + 1)
    if not _ascend(knots):
        raise _too_few_values(term, df + 1)
    return knots


def _ascend(knots: Floats) -> bool:
    wide = np.isfinite(knots).all() and knots[-1] / 2 - knots[0] / 2 > 1e-300
    return bool(wide and np.all(np.diff(unit_knots(knots)) > _LEAST_GAP))


def _level(value: float, column: int, schema: Schema) -> Level:
    if column in schema.time_kinds:
        return schema.format_time(column, value)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}[{k + 1}]" for k in range(count)]
