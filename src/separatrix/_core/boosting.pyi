import numpy as np
from numpy.typing import NDArray

from separatrix._core.nodes import Bins
from separatrix._core.runtime import Run

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Trees = tuple[_Codes, _Floats, NDArray[np.int64], _Codes]

def boost_gradient(
    run: Run,
    bins: Bins,
    y: _Codes,
    weight: _Floats | None,
    start: _Floats,
    *,
    loss: str,
    n_rounds: int,
    n_credited: int,
    learning_rate: float,
    subsample: float,
    seed: int,
    max_leaves: int,
    max_depth: int,
    histogram_bytes: int,
) -> tuple[_Trees, _Floats, _Floats]: ...
def total_loss(run: Run, scores: _Floats, y: _Codes, weight: _Floats, loss: str) -> float: ...
def adaboost(
    run: Run, bins: Bins, y: _Codes, weight: _Floats, n_classes: int, n_rounds: int, max_depth: int
) -> tuple[_Trees, _Floats, _Floats, _Floats]: ...
