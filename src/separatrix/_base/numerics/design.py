"""The numeric design matrix: numbers as they are, and a 0/1 column for each level."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.schema import Schema
from separatrix._base.data.suspicions import looks_like_identifier
from separatrix._base.results.stored import Stored, require, require_array
from separatrix._base.support import limits
from separatrix._base.support.types import Floats, Indices, Mask, Matrix


@dataclass(frozen=True, eq=False)
class Design(Stored):
    """Turns complete encoded rows into a design matrix, which has no column for the intercept."""

    schema: Schema
    baseline: bool  # one level of each category has no column: R's treatment coding
    # By column, each level's share of the training weight. An unseen level gets these as its row.
    shares: dict[int, Floats]
    # By column, the code of that level where it is not the first.
    references: dict[int, int] = field(default_factory=dict)
    labels: tuple[str, ...] = ()  # the columns' names, where a formula has given them

    _absent: ClassVar[Mapping[str, Any]] = {"references": {}, "labels": ()}

    @classmethod
    def learn(
        cls,
        data: Rows,
        *,
        baseline: bool,
        references: dict[int, int] | None = None,
        most_levels: int = limits.MAX_INDICATOR_LEVELS,
    ) -> Self:
        shares = {}
        for j, levels in data.schema.levels.items():
            _check_levels(data.schema.names[j], len(levels), data.n_rows, most_levels)
            totals = data.level_totals[j]
            shares[j] = totals / totals.sum()
        return cls(data.schema, baseline, shares, references or {})

    @cached_property
    def source(self) -> Indices:
        """For each design column, the column of X that it comes from."""
        widths = np.ones(self.schema.n_columns, dtype=np.intp)
        for j in self.shares:
            widths[j] = len(self._kept_levels(j))
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def width(self) -> int:
        return len(self.source)

    @property
    def is_indicator(self) -> Mask:
        return self.schema.n_levels[self.source] > 0

    @cached_property
    def terms(self) -> list[str]:
        """The design columns' names: ``balance``, ``student[Yes]``."""
        if self.labels:
            return list(self.labels)
        terms: list[str] = []
        for j, name in enumerate(self.schema.names):
            if j in self.shares:
                levels = self.schema.level_names(j)
                terms.extend(f"{name}[{levels[code]}]" for code in self._kept_levels(j).tolist())
            else:
                terms.append(name)
        return terms

    def matrix(self, X: Matrix) -> Matrix:
        """Return X itself, sparse or dense, if it has no categories."""
        if not self.shares:
            return X
        limits.check_cells("The design matrix", len(X), self.width, "Group the rarer levels.")
        design = np.zeros((len(X), self.width))
        numbers = ~self.is_indicator
        design[:, numbers] = X[:, self.source[numbers]]
        for j, shares in self.shares.items():
            codes, own = X[:, j].astype(np.intp), self.column_of_level(j)
            rows = np.flatnonzero((codes >= 0) & (own[codes] >= 0))
            design[rows, own[codes[rows]]] = 1
            design[np.ix_(codes < 0, own[own >= 0])] = shares[own >= 0]
        return design

    def means(self, of_columns: Floats) -> Floats:
        """Return the design columns' training means, given those of the numeric columns of X."""
        means = of_columns[self.source]
        for j, shares in self.shares.items():
            own = self.column_of_level(j)
            means[own[own >= 0]] = shares[own >= 0]
        return means

    def column_of_level(self, column: int) -> Indices:
        """Return the design column of each level of a category, or -1 for its reference."""
        kept, found = self._kept_levels(column), np.full(len(self.shares[column]), -1)
        found[kept] = np.searchsorted(self.source, column) + np.arange(len(kept))
        return found

    def level_effects(self, slopes: Floats, centre: Floats) -> dict[int, Floats]:
        """Return what each category adds to ``(matrix - centre) @ slopes``, by its code.

        The last row, which the code UNSEEN picks, is the mean over the training rows.
        """
        effects = {}
        for j, shares in self.shares.items():
            own = self.column_of_level(j)
            table = np.where((own >= 0)[:, np.newaxis], slopes[own], 0)
            table -= centre[own] @ table
            effects[j] = np.vstack([table, shares @ table])
        return effects

    def _kept_levels(self, column: int) -> Indices:
        codes = np.arange(len(self.shares[column]))
        # A lone level keeps its column, to be reported as constant rather than vanish.
        if not self.baseline or len(codes) == 1:
            return codes
        return np.delete(codes, self.references.get(column, 0))

    def _check_state(self) -> None:
        require(self.shares.keys() == self.schema.levels.keys(), "a category has no shares")
        for j, levels in self.schema.levels.items():
            require_array("the shares of levels", self.shares[j], np.float64, len(levels))
        for j, code in self.references.items():
            require(type(code) is int and 0 <= code < len(self.shares[j]), "a reference is unknown")
        require(len(self.labels) in (0, self.width), "its columns' names do not match")


def _check_levels(name: str, n_levels: int, n_rows: int, most_levels: int) -> None:
    identifier = looks_like_identifier(n_levels, n_rows)
    limit = limits.MAX_IDENTIFIER_INDICATORS if identifier else most_levels
    if n_levels > limit:
        cure = "It looks like an identifier: drop it." if identifier else "Group its rarer levels."
        raise ValueError(
            f"Column {name!r} has {n_levels:,} levels in {n_rows:,} rows, past the limit of "
            f"{limit:,} for a model that gives each level a column. {cure}"
        )
