"""What a model is lowered to: a graph of float64 values, each computed for every row.

A format implements the operations below, and knows nothing of models.

==============  ===============  ===================================================================
Operation       Detail           Result
==============  ===============  ===================================================================
input           `Input`          The column: a number, or text that only a lookup may read
constant        float            NaN stands for a missing value
sum, max, min                    Of any number of operands
``- * /``, pow                   Of two
abs, floor,                      Of one. No operand is outside the domain, since databases raise
exp, log, sqrt                   errors there
if_less                          The third operand if the first is below the second, else the fourth
coalesce                         The first operand that is not missing
argmax                           The position of the first operand, after the first, to equal it
lookup          `Lookup`         The entry for an exact key
steps           `Steps`          The entry for an interval
trees           `Trees`          The sum of the leaves reached; the operands are the columns
product         matrix           The operands, side by side, times a matrix: several values a row
pick            int              One of those
==============  ===============  ===================================================================

A missing operand gives a missing result in arithmetic, and an unspecified one in max, min and
argmax. A format for *scalar* graphs meets a product only as the operand of a pick.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from separatrix._base.data.times import TimeKind
from separatrix._base.support.types import Array, Floats

LARGEST = float(np.finfo(np.float64).max)
# Within these, exp and log have results that are neither infinite nor rounded to zero.
MOST_EXPONENT, _LEAST_POSITIVE = 700.0, 1e-307

Operand: TypeAlias = "Value | float"


class Input(NamedTuple):
    name: str
    kind: Literal["number", "boolean", "text"] | TimeKind
    levels: tuple[str, ...] = ()  # of text


class Lookup(NamedTuple):
    keys: list[Any]  # all numbers or all text, distinct and ascending
    entries: Floats
    other: float
    missing: float


class Steps(NamedTuple):
    """Entry i holds from ``edges[i - 1]`` up to ``edges[i]``. A missing value stays missing."""

    edges: Floats
    entries: Floats


class Value:
    __slots__ = ("detail", "operands", "operation")
    __array_ufunc__ = None  # so that a NumPy number on the left leaves the operation to us

    def __init__(self, operation: str, *operands: Operand, detail: Any = None) -> None:
        self.operation, self.detail = operation, detail
        self.operands = tuple(map(as_value, operands))

    def __add__(self, other: Operand) -> "Value":
        return self if other == 0 else Value("sum", self, other)

    def __sub__(self, other: Operand) -> "Value":
        return self if other == 0 else Value("-", self, other)

    def __mul__(self, other: Operand) -> "Value":
        return self if other == 1 else Value("*", self, other)

    def __truediv__(self, other: Operand) -> "Value":
        return self if other == 1 else Value("/", self, other)

    def __rsub__(self, other: float) -> "Value":
        return Value("-", other, self)

    def __rtruediv__(self, other: float) -> "Value":
        return Value("/", other, self)

    def __pow__(self, other: Operand) -> "Value":
        return self if other == 1 else Value("pow", self, other)

    def __neg__(self) -> "Value":
        return 0 - self

    def __abs__(self) -> "Value":
        return Value("abs", self)

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True)
class Description:
    """A whole model. Every result is missing in a row that `predict` would refuse."""

    name: str
    inputs: list[Value]
    classes: Array
    decision: Value  # a position in `classes`
    outputs: list[Value]  # by class; or one score, for the second of two
    are_probabilities: bool


def as_value(operand: Operand) -> Value:
    return operand if isinstance(operand, Value) else Value("constant", detail=float(operand))


def in_order(results: Iterable[Value]) -> list[Value]:
    """Return all that the results need, each after its operands, depth first."""
    ordered, seen = [], set()
    pending = [(value, False) for value in results][::-1]
    while pending:
        value, ready = pending.pop()
        if ready:
            ordered.append(value)
        elif value not in seen:
            seen.add(value)
            pending.append((value, True))
            pending.extend((operand, False) for operand in reversed(value.operands))
    return ordered


def total(terms: Iterable[Operand]) -> Value:
    kept = [term for term in terms if term != 0] or [0.0]
    return as_value(kept[0]) if len(kept) == 1 else Value("sum", *kept)


def maximum(*operands: Operand) -> Value:
    return Value("max", *operands)


def minimum(*operands: Operand) -> Value:
    return Value("min", *operands)


def clip(x: Value, low: float, high: float) -> Value:
    return minimum(maximum(x, low), high)


def floor(x: Value) -> Value:
    return Value("floor", x)


def exp(x: Value) -> Value:
    return Value("exp", clip(x, -MOST_EXPONENT, MOST_EXPONENT))


def log(x: Value, least: float = _LEAST_POSITIVE) -> Value:
    return Value("log", maximum(x, least))


def sqrt(x: Value) -> Value:
    return Value("sqrt", maximum(x, 0))


def if_less(x: Operand, limit: Operand, then: Operand, otherwise: Operand) -> Value:
    return Value("if_less", x, limit, then, otherwise)


def coalesce(*operands: Operand) -> Value:
    return Value("coalesce", *operands)


def argmax(values: Sequence[Value]) -> Value:
    return Value("argmax", maximum(*values), *values)


def lookup(
    x: Value, keys: Iterable[Any], entries: ArrayLike, other: float, missing: float | None = None
) -> Value:
    given = [key if isinstance(key, str) else float(key) for key in keys]
    order = sorted(range(len(given)), key=given.__getitem__)
    ascending, entries = [given[i] for i in order], np.asarray(entries, np.float64)[order]
    missing = other if missing is None else missing
    return Value("lookup", x, detail=Lookup(ascending, entries, float(other), float(missing)))


def take(position: Value, entries: ArrayLike) -> Value:
    """As in NumPy, the position -1 picks the last entry. It is the code of an unseen level."""
    entries = np.asarray(entries, np.float64)
    return lookup(position, range(len(entries)), entries, entries[-1])


def steps(x: Value, edges: ArrayLike, entries: ArrayLike) -> Value:
    detail = Steps(np.asarray(edges, np.float64), np.asarray(entries, np.float64))
    return Value("steps", x, detail=detail)


def product(values: Sequence[Value], matrix: Floats) -> Value:
    return Value("product", *values, detail=matrix)


def combinations(values: Sequence[Value], matrix: Floats) -> list[Value]:
    """Return the columns of ``values @ matrix``."""
    if not values:
        return [as_value(0)] * matrix.shape[1]
    whole = product(values, matrix)
    return [Value("pick", whole, detail=k) for k in range(matrix.shape[1])]


def piecewise(x: Value, knots: Floats, coefficients: Floats) -> list[Value]:
    """Polynomials in x - knot from each knot on, with coefficients by piece, power and result.

    There is one more piece, the first, which lies before the first knot and is measured from it.
    """
    along, results = x - steps(x, knots, np.append(knots[0], knots)), []
    for by_power in coefficients.T:
        result = steps(x, knots, by_power[-1])
        for lower in by_power[-2::-1]:
            result = result * along + steps(x, knots, lower)
        results.append(result)
    return results


def expit(x: Value) -> Value:
    return 1 / (1 + exp(-x))


def as_shares(values: Sequence[Value]) -> list[Value]:
    whole = total(values)
    return [value / whole for value in values]


def softmax(scores: Sequence[Value]) -> list[Value]:
    """One score is the log-odds of the second of two classes."""
    if len(scores) == 1:
        return [1 / (1 + exp(scores[0])), expit(scores[0])]
    top = maximum(*scores)
    return as_shares([exp(score - top) for score in scores])


def one_against_rest(log_odds: Sequence[Value]) -> list[Value]:
    """Each class's probability against the rest, as a share of their sum."""
    if len(log_odds) == 1:
        return softmax(log_odds)
    return softmax([minimum(x, 0) - log(1 + exp(-abs(x))) for x in log_odds])
