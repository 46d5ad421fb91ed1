from typing import Self

import numpy as np
from numpy.typing import NDArray

from separatrix._core.runtime import Run

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Starts = NDArray[np.int64]

MOST_BINS: int
KEY: int
LEAF: int
SUBSET: int
MISSING_RIGHT: int
MISSING_STOPS: int
REVERSED: int

class Bins:
    def __new__(
        cls,
        run: Run,
        x: _Floats,
        n_levels: _Codes,
        weight: _Floats | None = None,
        max_bins: int = ...,
        for_boosting: bool = False,
        ranked: bool = True,
    ) -> Self: ...
    def codes(self, column: int) -> NDArray[np.uint8]: ...

class Walker:
    def __new__(
        cls,
        nodes: _Codes,
        values: _Floats,
        starts: _Starts,
        levels: _Codes,
        surrogate_starts: _Starts | None = None,
        surrogate_rules: _Codes | None = None,
        surrogate_values: _Floats | None = None,
    ) -> Self: ...
    @property
    def n_columns(self) -> int: ...
    @property
    def n_outputs(self) -> int: ...
    def add_leaves(self, run: Run, x: _Floats, sums: _Floats, first: int, last: int) -> None: ...
    def apply(self, run: Run, x: _Floats, tree: int = 0) -> _Codes: ...
