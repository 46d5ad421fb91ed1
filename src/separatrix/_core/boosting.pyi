from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from separatrix._core.nodes import Bins, Walker
from separatrix._core.runtime import Run

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Trees = tuple[_Codes, _Floats, NDArray[np.int64], _Codes]

def is_tall(n_rows: int, n_threads: int) -> bool: ...

class SparseBins:
    def __new__(
        cls,
        run: Run,
        values: _Floats,
        rows: _Codes,
        starts: NDArray[np.int64],
        n_rows: int,
        weight: _Floats | None,
        max_bins: int,
    ) -> SparseBins: ...

class Layout:
    def __new__(
        cls,
        run: Run,
        tables: Sequence[Bins | SparseBins],
        *,
        n_threads: int,
        tall: bool,
        after: Layout | None = None,
    ) -> Layout: ...

class CompiledBooster:
    def __new__(
        cls,
        run: Run,
        layout: Layout,
        y: _Codes,
        weight: _Floats | None,
        held_out_weight: _Floats | None,
        start: _Floats,
        *,
        loss: str,
        learning_rate: float,
        subsample: float,
        n_drawn_columns: int,
        l2: float,
        min_hessian: float,
        min_weight: float,
        row_weight: float,
        n_random_cuts: int,
        monotone: NDArray[np.int8] | None,
        seed: int,
        max_leaves: int,
        max_depth: int,
        histogram_bytes: int,
    ) -> CompiledBooster: ...
    @property
    def total_weight(self) -> float: ...
    def rest(self) -> None: ...
    def wake(
        self,
        run: Run,
        layout: Layout,
        weight: _Floats | None,
        held_out_weight: _Floats | None,
    ) -> None: ...
    def steer(self, learning_rate: float, max_leaves: int) -> None: ...
    def scores(self, rows: NDArray[np.intp]) -> _Floats: ...
    def export(self, n_trees: int) -> tuple[_Trees, _Floats, _Floats]: ...

def add_rounds(
    run: Run, boosters: list[CompiledBooster], n_rounds: int, samples: list[_Floats] | None
) -> _Floats: ...
def add_boosted_leaves(
    run: Run, trees: Walker, x: _Floats, sums: _Floats, first: int, last: int
) -> None: ...
def total_loss(run: Run, scores: _Floats, y: _Codes, weight: _Floats, loss: str) -> float: ...
def adaboost(
    run: Run, bins: Bins, y: _Codes, weight: _Floats, n_classes: int, n_rounds: int, max_depth: int
) -> tuple[_Trees, _Floats, _Floats, _Floats, _Floats]: ...
