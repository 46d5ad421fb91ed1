import numpy as np
from numpy.typing import NDArray

from separatrix._core.runtime import Run

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]

def cross_products(
    run: Run,
    x: _Floats,
    y: _Codes,
    weight: _Floats,
    shift: _Floats,
    scale: _Floats,
    diagonal: bool = False,
) -> tuple[_Floats, _Floats]: ...
