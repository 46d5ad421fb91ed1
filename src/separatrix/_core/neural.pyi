from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from separatrix._core.runtime import Run

_Floats = NDArray[np.float64]

@final
class Training:
    def __new__(
        cls,
        shape: tuple[int, int, bool],
        x: _Floats,
        shift: _Floats,
        scale: _Floats,
        y: NDArray[np.int32],
        weight: _Floats,
        decay: _Floats,
    ) -> Self: ...
    def objective(
        self, run: Run, weights: _Floats, single: bool = False
    ) -> tuple[float, _Floats]: ...
    def minimise(
        self, run: Run, weights: _Floats, max_iterations: int, tolerance: float, low_enough: float
    ) -> NDArray[np.void]: ...

def net_scores(
    run: Run,
    shape: tuple[int, int, bool],
    x: _Floats,
    shift: _Floats,
    scale: _Floats,
    weights: _Floats,
) -> _Floats: ...
