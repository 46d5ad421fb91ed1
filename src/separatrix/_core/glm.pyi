from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from separatrix._core.runtime import Run

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Offsets = NDArray[np.int64]
_Parts = tuple[_Floats, _Floats, _Floats]
_Table = Any  # an array or a SplitMatrix

def cross_products(
    run: Run,
    x: _Table,
    y: _Codes,
    weight: _Floats,
    shift: _Floats,
    scale: _Floats,
    diagonal: bool = False,
) -> tuple[_Floats, _Floats]: ...
def column_ranges(run: Run, x: _Table, weight: _Floats) -> _Floats: ...
def linear_scores(
    run: Run, x: _Table, centre: _Floats, slope: _Floats, at_centre: _Floats
) -> _Floats: ...

class DesignView:
    def __new__(cls, numbers: _Table, centre: _Floats, scale: _Floats) -> Self: ...
    def set_categories(self, codes: _Table, column_of_level: _Codes, starts: _Offsets) -> None: ...
    def set_sparse(
        self, n_columns: int, values: _Floats, columns: _Codes, starts: _Offsets
    ) -> None: ...

def design_products(run: Run, design: DesignView, weight: _Floats) -> tuple[_Parts, int]: ...
def partition_sums(
    run: Run,
    design: DesignView,
    y: _Codes,
    weight: _Floats,
    offset: _Floats | None,
    n_scores: int,
    kind: int,
    beta: _Floats,
    direction: _Floats | None,
) -> _Floats: ...
def newton(
    run: Run,
    design: DesignView,
    y: _Codes,
    weight: _Floats,
    offset: _Floats | None,
    start: _Floats,
    penalty: _Floats,
    tolerance: float,
    enough: float,
    most_steps: int,
    most_products: int,
    gives_up: bool,
    total: Callable[[int, _Floats, _Floats | None], _Floats] | None = None,
) -> tuple[_Floats, _Floats, _Parts, float, int, bool, bool]: ...
