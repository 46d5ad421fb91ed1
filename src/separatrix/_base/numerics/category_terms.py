"""What the category encoder encodes: single categories, and the crosses of two that matter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separatrix._base.data.training import Data
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import warn
from separatrix._base.support.types import Floats, Indices, Matrix

_MOST_SHARES = 12
# In rows: the least and the most that the overall share weighs in a cell's own.
_SMOOTHING = (2.0, 100.0)
# Only so many categories, those that say most alone, are tried in pairs.
_MOST_CROSSED = 10
# In standard errors. The statistic is skewed, and is tried on dozens of pairs.
_LEAST_EVIDENCE = 4.0
_MANY_LEVELS = 32
_NOTABLE_IMPORTANCE = 0.1


@dataclass(frozen=True, eq=False)
class Term:
    columns: tuple[int, ...]
    n_levels: tuple[int, ...]
    keys: NDArray[np.int64]  # of the cells that have rows, ascending
    cells: NDArray[np.unsignedinteger[Any]]  # of each row, as a position in `keys`
    smoothing: float = _SMOOTHING[1]


def cell_keys(X: Matrix, columns: Sequence[int], n_levels: Sequence[int]) -> NDArray[np.int64]:
    """Number each combination of levels. A missing value follows the last; an unseen one is -1."""
    keys = np.zeros(len(X), np.int64)
    for j, n in zip(columns, n_levels, strict=True):
        codes = np.fmin(X[:, j], n).astype(np.int64)
        keys = np.where((codes < 0) | (keys < 0), -1, keys * (n + 1) + codes)
    return keys


def class_indicators(n_classes: int) -> Floats:
    """Return a row for each class, and a column for each share that a term is to have.

    Two classes need one share. Very many get those of a few fixed, arbitrary halves of the classes,
    which still tell any two of them apart.
    """
    if n_classes <= _MOST_SHARES:
        return np.eye(n_classes)[:, int(n_classes == 2) :]
    scrambled = np.arange(n_classes) * 2531 % 2**_MOST_SHARES  # an odd factor keeps them distinct
    return np.array(scrambled[:, np.newaxis] >> np.arange(_MOST_SHARES) & 1, np.float64)


def choose_terms(
    data: Data,
    weight: Floats,
    units: Indices | None,
    columns: Sequence[int],
    crossed: Sequence[int],
    n_crosses: int,
) -> list[Term]:
    """Return a term for each of `columns`, and the best crosses of those in `crossed`."""
    crossed = crossed if n_crosses and len(crossed) > 1 else ()
    residuals, judge = _residuals(data), _Judge(weight, units)
    alone = {j: judge(_term(data, (j,)), residuals) for j in dict.fromkeys([*columns, *crossed])}
    terms = [alone[j][0] for j in columns]

    # A cross must say something that its columns, and the others, do not say alone.
    leading = sorted(crossed, key=lambda j: -alone[j][1])[:_MOST_CROSSED]
    remainder = residuals.copy()
    for j in leading:
        term = alone[j][0]
        sizes = np.bincount(term.cells, weight) + term.smoothing
        for row in remainder:
            row -= (np.bincount(term.cells, weight * row) / sizes)[term.cells]
    pairs = list(combinations(sorted(leading), 2))
    evidence = np.array([judge(_term(data, pair), remainder)[1] for pair in pairs])
    best = [i for i in np.argsort(-evidence)[:n_crosses] if evidence[i] > _LEAST_EVIDENCE]
    return terms + [judge(_term(data, pairs[i]), residuals)[0] for i in best]


def warn_of_noisy_categories(data: Data, importance: Floats, what: str = "importance") -> None:
    """For a model that takes any subset of levels: name the categories that it leans on, though
    their levels differ more by chance than in truth."""
    named = {finding.column for finding in data.findings}
    for j, levels in data.schema.levels.items():
        if len(levels) <= _MANY_LEVELS or importance[j] < _NOTABLE_IMPORTANCE:
            continue
        if data.schema.name(j) in named:  # as an identifier
            continue
        weight = data.weight if data.counts_cases else data.weight / data.weight.mean()
        term, _ = _Judge(weight, None)(_term(data, (j,)), _residuals(data))
        if term.smoothing > weight.sum() / len(levels):
            warn(
                f"Column {data.schema.name(j)!r} has {len(levels):,} levels in {data.n_rows:,} "
                f"rows, which differ mostly by chance, yet it has {importance[j]:.0%} of the "
                f"{what}: subsets of so many levels fit noise. Group its levels, drop it, or "
                "use AutoBoosting.",
                SuspiciousDataWarning,
            )


def _residuals(data: Data) -> Floats:
    """The class indicators less their means, by class and row."""
    indicators = class_indicators(data.n_classes)
    centred: Floats = indicators - data.class_totals @ indicators / data.class_totals.sum()
    return np.ascontiguousarray(centred.T[:, data.y])


def _term(data: Data, columns: tuple[int, ...]) -> Term:
    n_levels = tuple(len(data.schema.levels[j]) for j in columns)
    keys = cell_keys(data.X, columns, n_levels)
    if keys.max() > 4 * len(keys):
        keys, cells = np.unique(keys, return_inverse=True)
    else:
        occurs = np.bincount(keys) > 0
        keys, cells = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[keys]
    return Term(
        columns, n_levels, keys.astype(np.int64), cells.astype(np.min_scalar_type(len(keys)))
    )


@dataclass(frozen=True, eq=False)
class _Judge:
    """Measures how alike the residuals of a cell are, over pairs of rows from different units.

    The mean product in such pairs estimates the variance between cells. Empirical Bayes then gives
    the smoothing: the variance within cells over that between them.
    """

    weight: Floats
    units: Indices | None

    def __call__(self, term: Term, residuals: Floats) -> tuple[Term, float]:
        """Return the term with its smoothing, and the products' sum in standard errors."""
        cells, weight, amounts = term.cells.astype(np.intp), self.weight, residuals * self.weight
        variance = float((amounts * residuals).sum() / weight.sum())
        if self.units is not None:
            pairs, at = np.unique(self.units * len(term.keys) + cells, return_inverse=True)
            cells, weight = pairs % len(term.keys), np.bincount(at, weight).astype(np.float64)
            amounts = np.array([np.bincount(at, row) for row in amounts])
        sizes = np.bincount(cells, weight)
        # A large cell has many pairs, but they all measure one effect.
        emphasis = 1 / (sizes + _SMOOTHING[0])
        products = null_variance = 0.0
        for row in amounts:
            squares = np.bincount(cells, row**2)
            products += emphasis @ (np.bincount(cells, row) ** 2 - squares)
            null_variance += 2 * emphasis**2 @ (squares**2 - np.bincount(cells, (row**2) ** 2))
        if products <= 0 or null_variance <= 0:
            return term, 0.0
        between = products / (emphasis @ (sizes**2 - np.bincount(cells, weight**2)))
        smoothing = float(np.clip(variance / between - 1, *_SMOOTHING))
        return replace(term, smoothing=smoothing), float(products / np.sqrt(null_variance))
