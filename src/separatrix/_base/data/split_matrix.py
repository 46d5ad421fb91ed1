"""A table of numbers that is read where it lies, whatever the types of its columns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from separatrix._base.support import limits
from separatrix._base.support.types import Array, Floats, Indices

# Those of csrc/runtime/table.h.
_READABLE = frozenset(map(np.dtype, ("f8", "f4", "i8", "i4", "u2", "u1")))


def is_readable(array: Array) -> bool:
    return array.dtype in _READABLE and array.flags.aligned


class SplitMatrix:
    """Matrices side by side, which stand for the float64 matrix of all their columns.

    The parts may be the caller's own memory. Compiled code reads them as they are. Indexing gives
    float64 arrays, so no sum is ever taken in a narrower type; never write to those either.
    """

    def __init__(self, parts: Sequence[Array], n_rows: int) -> None:
        self.parts = tuple(parts)
        self._edges = list(accumulate((part.shape[1] for part in parts), initial=0))
        self.shape = n_rows, self._edges[-1]

    @classmethod
    def of(cls, X: "Array | SplitMatrix") -> "SplitMatrix":
        return X if isinstance(X, SplitMatrix) else cls([X], len(X))

    def __len__(self) -> int:
        return self.shape[0]

    def __sizeof__(self) -> int:
        """Dask asks, to know when to spill."""
        return sum(part.nbytes for part in self.parts)

    def __getitem__(self, key: Any) -> Any:
        """Take ``[rows]`` or ``[rows, columns]``; two arrays pick a block, as ``np.ix_`` does."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if isinstance(columns, int | np.integer):
            return self.column(int(columns))[rows].astype(np.float64, copy=False)
        chosen = self if key is rows else self.with_columns(np.arange(self.shape[1])[columns])
        if isinstance(rows, int | np.integer):
            return np.asarray(chosen.with_rows(np.array([rows])))[0]
        return np.asarray(chosen.with_rows(rows))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        limits.check_cells("X as float64", *self.shape, "Use fewer rows or columns.")
        if len(self.parts) == 1:
            return self.parts[0].astype(np.float64)
        X = np.empty(self.shape, order="F")
        for start, part in zip(self._edges, self.parts, strict=False):
            X[:, start : start + part.shape[1]] = part
        return X

    def column(self, j: int) -> Array:
        """Return a view in the column's own type."""
        part = int(self._part_of[j])
        return self.parts[part][:, j % self.shape[1] - self._edges[part]]

    def with_rows(self, rows: slice | Array) -> "SplitMatrix":
        """A slice copies nothing."""
        n_rows = len(np.empty((len(self), 0))[rows])
        return SplitMatrix([part[rows] for part in self.parts], n_rows)

    def with_columns(self, columns: Indices) -> "SplitMatrix":
        """Return views of these columns, with a part for each run of neighbours."""
        if not len(columns):
            return SplitMatrix([], len(self))
        owners = self._part_of[columns]
        breaks = (columns[1:] != columns[:-1] + 1) | (owners[1:] != owners[:-1])
        starts = [0, *(breaks.nonzero()[0] + 1).tolist(), len(columns)]
        parts = []
        for start, end in pairwise(starts):
            first = columns[start] - self._edges[owners[start]]
            parts.append(self.parts[owners[start]][:, first : first + end - start])
        return SplitMatrix(parts, len(self))

    @cached_property
    def _part_of(self) -> Indices:
        return np.arange(len(self.parts)).repeat([part.shape[1] for part in self.parts])
