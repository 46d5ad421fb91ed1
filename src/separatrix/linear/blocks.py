"""A design as the blocks that the solvers read: numbers, coded categories and sparse columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from separatrix._base.data.split_matrix import SplitMatrix
from separatrix._base.numerics.design import Design
from separatrix._base.support.types import Codes, Floats, Indices, Mask, Matrix
from separatrix._core.glm import DesignView

# A sparse column with a larger share of entries is quicker dense.
FULL_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Blocks:
    """The columns of a design in the solvers' order, which csrc/glm/design.h gives.

    First come the indicators of the categories, the largest category foremost, or else the columns
    of a sparse matrix; together these are the sparse columns. Then come the numbers. A term of
    several columns is more of either kind: `columns` says where each lies in the design.
    """

    columns: Indices
    numbers: SplitMatrix
    codes: SplitMatrix | None = None
    column_of_level: tuple[Codes, ...] = ()  # for each column of codes; -1 where a level has none
    sparse: Any = None  # a csr_array of our own

    @classmethod
    def of(cls, design: Design, X: Matrix, full: Mask | None) -> Self:
        """Of a sparse X, `full` marks the columns that are to be numbers."""
        if full is not None:
            rare, common = np.flatnonzero(~full), np.flatnonzero(full)
            numbers = SplitMatrix.of(X[:, common].toarray())
            sparse = X[:, rare]
            # With the dtype of an unpickled array, NumPy's ufunc.at is twenty times slower.
            sparse.data = sparse.data.view(np.float64)
            return cls(np.append(rare, common), numbers, sparse=sparse)
        X = SplitMatrix.of(X)
        if not design.shares:
            return cls(np.arange(design.width), X)
        categories = sorted(design.shares, key=lambda j: -len(design.shares[j]))
        columns, tables, n_sparse = [], [], 0
        for j in categories:
            own = design.column_of_level(j)
            columns.append(own[own >= 0])
            tables.append(_renumber(own >= 0, n_sparse))
            n_sparse += len(columns[-1])
        numeric = np.flatnonzero(~design.is_indicator)
        numbers, codes = map(X.with_columns, (design.source[numeric], np.array(categories)))
        return cls(np.concatenate([*columns, numeric]), numbers, codes, tuple(tables))

    def holding(self, design: Design, X: Matrix) -> Self:
        """Return the same columns of other rows."""
        full = None
        if self.sparse is not None:
            full = np.isin(np.arange(design.width), self.columns[self.n_sparse :])
        blocks = self.of(design, X, full)
        if len(self.columns) == design.width:
            return blocks
        return blocks.with_columns(np.isin(blocks.columns, self.columns))

    def scale_sparse(self, scale: Floats) -> None:
        if self.sparse is not None:
            self.sparse.data *= scale[self.sparse.indices]

    @property
    def n_sparse(self) -> int:
        return len(self.columns) - self.numbers.shape[1]

    @property
    def n_exclusive(self) -> int:
        """The columns of the first category, of which no row has two."""
        return int(self.column_of_level[0].max()) + 1 if self.column_of_level else 0

    @property
    def sparse_entries_per_row(self) -> float:
        coded = len(self.column_of_level)
        return coded if self.sparse is None else float(self.sparse.nnz / len(self.numbers))

    def with_rows(self, rows: slice | Indices) -> Self:
        return replace(
            self,
            numbers=self.numbers.with_rows(rows),
            codes=None if self.codes is None else self.codes.with_rows(rows),
            sparse=None if self.sparse is None else self.sparse[rows],
        )

    def with_columns(self, chosen: Mask) -> Self:
        kept = chosen[: self.n_sparse]
        moved = np.append(_renumber(kept, 0), np.int32(-1))
        return replace(
            self,
            columns=self.columns[chosen],
            numbers=self.numbers.with_columns(np.flatnonzero(chosen[self.n_sparse :])),
            column_of_level=tuple(moved[table] for table in self.column_of_level),
            sparse=None if self.sparse is None else self.sparse[:, np.flatnonzero(kept)],
        )

    def entries(self) -> tuple[Indices, Indices, Floats]:
        """Return the rows, columns and values of what the sparse columns hold. Use on few rows."""
        if self.sparse is not None:
            rows = np.repeat(np.arange(len(self.numbers)), np.diff(self.sparse.indptr))
            return rows, self.sparse.indices.astype(np.intp), self.sparse.data
        found = np.empty((len(self.column_of_level), len(self.numbers)), np.intp)
        for c, table in enumerate(self.column_of_level):
            assert self.codes is not None
            found[c] = table[self.codes.column(c).astype(np.intp)]
        rows = np.nonzero(found >= 0)[1]
        return rows, found[found >= 0], np.ones(len(rows))

    def compiled(self, centre: Floats, scale: Floats) -> DesignView:
        """`centre` and `scale` are those of the numbers."""
        view = DesignView(self.numbers, centre, scale)
        if self.n_sparse and self.sparse is not None:
            X = self.sparse
            columns, starts = X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)
            view.set_sparse(self.n_sparse, X.data, columns, starts)
        elif self.n_sparse:
            starts = np.cumsum([0, *map(len, self.column_of_level)], dtype=np.int64)
            view.set_categories(self.codes, np.concatenate(self.column_of_level), starts)
        return view


def _renumber(kept: Mask, first: int) -> Codes:
    """Count the kept entries up from `first`, and give the others -1."""
    return np.where(kept, first - 1 + np.cumsum(kept), -1).astype(np.int32)
