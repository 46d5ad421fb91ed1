"""A fitted formula: its terms, and the table of numbers and codes that they make of X."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from separatrix._base.data.schema import UNSEEN, Schema
from separatrix._base.data.split_matrix import SplitMatrix
from separatrix._base.numerics.design import Design
from separatrix._base.results.stored import Stored, require
from separatrix._base.support import limits
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Array, Floats, Indices, Matrix
from separatrix._core.runtime import Run
from separatrix.linear.formula.expressions import Rows, columns_in
from separatrix.linear.formula.grammar import Parsed
from separatrix.linear.formula.training import Training
from separatrix.linear.formula.variables import (
    CategoryVariable,
    NumberVariable,
    PolynomialVariable,
    SplineVariable,
    Variable,
    check_variable,
    learn_variable,
    require_numbers,
)

# Past this many columns for the slopes of levels, mostly zeros, a sparse table is the quicker.
_MOST_DENSE_SLOPES = 50


class Term(NamedTuple):
    """What is tested, explained or dropped as one. A model without a formula has one per column."""

    name: str
    columns: tuple[int, ...]  # of the user's table, that it reads
    span: slice  # of the design's columns, among which the intercept does not count
    variables: frozenset[int]  # a term is marginal to each term that has all its variables


def terms_of_columns(design: Design) -> list[Term]:
    edges = np.searchsorted(design.source, np.arange(design.schema.n_columns + 1)).tolist()
    return [
        Term(name, (j,), slice(edges[j], edges[j + 1]), frozenset({j}))
        for j, name in enumerate(design.schema.names)
    ]


# A variable's position, and how many of its first columns the term leaves out: 1 for a category
# that is contrasted with its reference level, or else 0.
_Factor = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Formula(Stored):
    """A term's columns are the products of its factors' columns, the first varying fastest."""

    text: str
    variables: tuple[Variable, ...]
    products: tuple[tuple[_Factor, ...], ...]  # one for each term
    offsets: tuple[NumberVariable, ...]  # added to the log-odds as they are
    sparse: bool = False  # the table of terms is a sparse matrix of all the design's columns

    _absent: ClassVar[Mapping[str, Any]] = {"sparse": False}

    @classmethod
    def learn(cls, text: str, parsed: Parsed, training: Training, first: Mapping[int, Any]) -> Self:
        """`first` has the reference levels that were asked for, by column."""
        used = {v: k for k, v in enumerate(sorted({v for term in parsed.terms for v in term}))}
        variables = tuple(learn_variable(parsed.variables[v], training, first) for v in used)
        terms = [tuple(used[v] for v in term) for term in parsed.terms]
        for call in parsed.offsets:
            require_numbers(call.name, call.arguments[0], training.schema)
        offsets = tuple(NumberVariable(call.name, call.arguments[0]) for call in parsed.offsets)
        formula = cls(text, variables, tuple(_with_contrasts(terms, variables)), offsets)
        if formula.width > limits.MAX_FORMULA_COLUMNS:
            widest = max(formula.terms, key=lambda term: term.span.stop - term.span.start)
            raise ValueError(
                f"The formula expands past the limit of {limits.MAX_FORMULA_COLUMNS:,} columns; "
                f"its widest term is {widest.name[:200]!r}. Cross fewer terms, or group levels."
            )
        return replace(formula, sparse=True) if formula._has_many_slopes() else formula

    @cached_property
    def terms(self) -> list[Term]:
        terms, start = [], 0
        for factors in self.products:
            own = [self.variables[v] for v, _ in factors]
            columns = dict.fromkeys(j for variable in own for j in columns_in(variable.expression))
            span = slice(start, start := start + math.prod(self._sizes(factors)))
            name = ":".join(variable.name for variable in own)
            terms.append(Term(name, tuple(columns), span, frozenset(v for v, _ in factors)))
        return terms

    @property
    def width(self) -> int:
        return self.terms[-1].span.stop if self.terms else 0

    @property
    def cells_per_row(self) -> int:
        """Of `Evaluation.table`."""
        return sum(map(self._n_entries, self.products)) if self.sparse else self.schema.n_columns

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The design columns' names: ``age``, ``spline(age)[2]``, ``arm[high]:age``."""
        return tuple(
            label
            for factors in self.products
            for label in _crossed([self._labels[v][skipped:] for v, skipped in factors])
        )

    @cached_property
    def schema(self) -> Schema:
        """Of `Evaluation.table`. A coded term's level 0 stands for none of its columns."""
        names: list[str] = []
        levels = {}
        for term, factors in zip(self.terms, self.products, strict=True):
            if coded := self.is_coded(factors) and not self.sparse:
                levels[len(names)] = tuple(range(1 + term.span.stop - term.span.start))
            names += [term.name] if coded else self.labels[term.span]
        return Schema(len(names), tuple(names), levels)  # type: ignore[arg-type]

    @property
    def references(self) -> dict[str, str]:
        """The level with which each category's others are contrasted."""
        contrasted = sorted({v for factors in self.products for v, skipped in factors if skipped})
        own = (self.variables[v] for v in contrasted)
        return {v.name: v.level_names[0] for v in own if isinstance(v, CategoryVariable)}

    def describe(self) -> str:
        """Say what a reader needs to rebuild the terms."""
        lines = [f"Formula: {self.text}."]
        if references := [f"{name}[{level}]" for name, level in self.references.items()]:
            lines.append(f"Reference levels: {listing(references, 20)}.")
        for spline in self.variables:
            if isinstance(spline, SplineVariable):
                knots = ", ".join(f"{knot:.6g}" for knot in spline.knots)
                lines.append(f"Knots of {spline.name}: {knots}.")
        return " ".join(lines)

    def check_classes(self, n_classes: int) -> None:
        if self.offsets and n_classes > 2:
            raise ValueError(
                f"The term {self.offsets[0].name!r} adds to one log-odds, but y has {n_classes} "
                "classes. An offset needs two."
            )

    @property
    def learns_numbers(self) -> bool:
        return any(map(self.is_learned, self.variables))

    @property
    def columns_as_levels(self) -> list[int]:
        return [own.expression[1] for own in self.variables if isinstance(own, CategoryVariable)]

    @staticmethod
    def is_learned(variable: Variable) -> bool:
        return isinstance(variable, PolynomialVariable | SplineVariable)

    def is_coded(self, factors: Sequence[_Factor]) -> bool:
        """Whether the term is of categories alone, so that no row has two of its columns."""
        categories = all(isinstance(self.variables[v], CategoryVariable) for v, _ in factors)
        return categories and any(len(self._labels[v]) > 1 for v, _ in factors)

    def check_against(self, schema: Schema) -> None:
        """After loading, `require` that the terms can be made from such columns."""
        require(type(self.text) is str, "its formula is not text")
        for variable in (*self.variables, *self.offsets):
            check_variable(variable, schema)
        for factors in self.products:
            require(len(factors), "a term has no variables")
            for v, skipped in factors:
                require(type(v) is int and 0 <= v < len(self.variables), "a variable is unknown")
                contrasted = isinstance(self.variables[v], CategoryVariable)
                most = contrasted and len(self._labels[v]) > 1
                require(type(skipped) is int and 0 <= skipped <= most, "a contrast is unknown")
        require(self.width <= limits.MAX_FORMULA_COLUMNS, "its formula has too many columns")

    @cached_property
    def _labels(self) -> list[list[str]]:
        return [variable.labels for variable in self.variables]

    def _has_many_slopes(self) -> bool:
        """Whether terms such as ``site:age`` make most of the columns, and many."""
        n_slopes = sum(
            math.prod(self._sizes(factors)) - self._n_entries(factors)
            for factors in self.products
            if not self.is_coded(factors)
        )
        return n_slopes > max(_MOST_DENSE_SLOPES, 4 * sum(map(self._n_entries, self.products)))

    def _n_entries(self, factors: Sequence[_Factor]) -> int:
        """Return how many of a term's columns one row can have."""
        numeric = [
            own for own in factors if not isinstance(self.variables[own[0]], CategoryVariable)
        ]
        return math.prod(self._sizes(numeric))

    def _sizes(self, factors: Sequence[_Factor]) -> list[int]:
        return [len(self._labels[v]) - skipped for v, skipped in factors]


class Evaluation:
    """A formula's variables on some rows, from which the terms are put together."""

    def __init__(self, formula: Formula, rows: Rows, run: Run) -> None:
        self._formula, self._rows, self._run = formula, rows, run
        width = formula.cells_per_row
        limits.check_cells("The formula's terms", len(rows), width, "Use fewer terms or rows.")
        self._values: list[Array] = [
            v.codes(rows) if isinstance(v, CategoryVariable) else v.matrix(rows, run)
            for v in formula.variables
        ]

    def table(self) -> Matrix:
        """Return a column of codes for each term of categories, and the columns of other terms.

        It cannot say all that is known of the rows in `partly_unseen`.
        """
        if self._formula.sparse:
            return self._sparse_table()
        parts = []
        for term, factors in zip(self._formula.terms, self._formula.products, strict=True):
            self._run.advance(0)
            coded = self._formula.is_coded(factors)
            parts.append(self._codes(factors) if coded else self._columns(term, factors))
        return SplitMatrix(parts, len(self._rows))

    def matrix(self, chosen: Indices | slice = slice(None)) -> Floats:
        """Return the design's columns in full."""
        formula, n_rows = self._formula, len(np.empty((len(self._rows), 0))[chosen])
        limits.check_cells("The design matrix", n_rows, formula.width, "Group the rarer levels.")
        design = np.empty((n_rows, formula.width), order="F")
        for term, factors in zip(formula.terms, formula.products, strict=True):
            design[:, term.span] = self._columns(term, factors, chosen)
        return design

    def offset(self) -> Floats | None:
        values = [self._rows.evaluate(own.expression, own.name) for own in self._formula.offsets]
        return np.ascontiguousarray(reduce(np.add, values)) if values else None

    def partly_unseen(self) -> Indices:
        """Return the rows with an unseen level where the table cannot stand for one."""
        formula = self._formula
        crossed = (
            own
            for own in formula.products
            if formula.sparse or (len(own) > 1 and formula.is_coded(own))
        )
        variables = {v for factors in crossed for v, _ in factors}
        unseen = (self._values[v] < 0 for v in variables if self._values[v].ndim == 1)
        return np.flatnonzero(reduce(np.logical_or, unseen, np.zeros(len(self._rows), bool)))

    def _sparse_table(self) -> Matrix:
        from scipy.sparse import csr_array

        formula, n_rows = self._formula, len(self._rows)
        entries = list(map(self._entries, formula.terms, formula.products))
        columns, values = (np.hstack(parts) for parts in zip(*entries, strict=True))
        starts = np.arange(n_rows + 1) * columns.shape[1]
        table = csr_array((values.ravel(), columns.ravel(), starts), (n_rows, formula.width))
        table.eliminate_zeros()
        return table

    def _entries(self, term: Term, factors: Sequence[_Factor]) -> tuple[Array, Floats]:
        """Return the design columns that each row can have in a term, and its values there."""
        self._run.advance(0)
        n_rows, step = len(self._rows), 1
        first, within, values = (
            np.zeros(n_rows, np.int32),
            np.zeros(1, np.int32),
            np.ones((n_rows, 1)),
        )
        for (v, skipped), size in zip(factors, self._formula._sizes(factors), strict=True):
            own = self._values[v]
            if own.ndim == 1:
                first += np.maximum(own - skipped, 0) * step
                values[own < skipped] = 0
            else:
                within = np.add.outer(np.arange(size, dtype=np.int32) * step, within).ravel()
                with np.errstate(over="ignore", invalid="ignore"):
                    values = row_products(values, own)
            step *= size
        columns = term.span.start + first[:, np.newaxis] + within
        return columns, self._rows.check_finite(values, term.name)

    def _codes(self, factors: Sequence[_Factor]) -> Array:
        if len(factors) == 1 and factors[0][1]:
            return self._values[factors[0][0]][:, np.newaxis]
        n_rows, step = len(self._rows), 1
        codes, in_a_column = np.ones(n_rows, np.int32), np.ones(n_rows, bool)
        for (v, skipped), size in zip(factors, self._formula._sizes(factors), strict=True):
            codes += (self._values[v] - skipped) * step
            in_a_column &= self._values[v] >= skipped
            step *= size
        codes *= in_a_column
        for v, _ in factors:
            codes[self._values[v] < 0] = UNSEEN
        return codes[:, np.newaxis]

    def _columns(
        self, term: Term, factors: Sequence[_Factor], chosen: Indices | slice = slice(None)
    ) -> Floats:
        blocks = []
        for v, skipped in factors:
            variable, values = self._formula.variables[v], self._values[v][chosen]
            if isinstance(variable, CategoryVariable):
                values = variable.indicators(values)[:, skipped:]
            blocks.append(values)
        if len(blocks) == 1:
            return blocks[0]
        with np.errstate(over="ignore", invalid="ignore"):
            return self._rows.check_finite(reduce(row_products, blocks), term.name)


def row_products(first: Floats, second: Floats) -> Floats:
    """Multiply each column of one by each of the other, the first varying fastest."""
    n_rows, width = first.shape
    products = np.empty((n_rows, width * second.shape[1]), order="F")
    for k, column in enumerate(second.T):
        np.multiply(first, column[:, np.newaxis], out=products[:, k * width : (k + 1) * width])
    return products


def _crossed(labels: list[list[str]]) -> Iterator[str]:
    return (":".join(reversed(parts)) for parts in product(*reversed(labels)))


def _with_contrasts(
    terms: list[tuple[int, ...]], variables: Sequence[Variable]
) -> Iterator[tuple[_Factor, ...]]:
    """R's rule: a category drops its first level if an earlier term has all the other variables."""
    earlier: dict[int, set[int]] = defaultdict(set)  # by variable, the terms that have it

    def is_contrasted(v: int, term: tuple[int, ...]) -> bool:
        variable = variables[v]
        # A lone level keeps its column, to be reported as constant rather than vanish.
        if not isinstance(variable, CategoryVariable) or len(variable.levels) == 1:
            return False
        others = sorted((earlier[other] for other in term if other != v), key=len)
        return not others or any(all(t in own for own in others) for t in others[0])

    for position, term in enumerate(terms):
        yield tuple((v, int(is_contrasted(v, term))) for v in term)
        for v in term:
            earlier[v].add(position)
