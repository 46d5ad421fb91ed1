from typing import Literal

from separatrix._base.types import Floats, Indices
from separatrix._core.runtime import Run

KERNELS: tuple[str, ...]

_Outcome = Literal["solved", "unfinished", "imprecise", "inseparable", "overflowed"]

class Points:
    def __init__(
        self, x: Floats, rows: Indices, center: Floats, scale: Floats, factor: float
    ) -> None: ...

class Function:
    def __init__(
        self, kind: str, single: bool, degree: int, offset: float, table: Floats | None
    ) -> None: ...

class Dual:
    def __init__(
        self, run: Run, function: Function, points: Points, y: Floats, cache_bytes: float
    ) -> None: ...
    def solve(
        self, bound: Floats, growth: float, tolerance: float, most_steps: int
    ) -> tuple[_Outcome, Floats, Floats, float, float, int]: ...

class Expansion:
    def __init__(
        self, vectors: Points, starts: Indices, vector_of_term: Indices, factor_of_term: Floats
    ) -> None: ...
    def at(self, run: Run, function: Function, points: Points) -> Floats: ...
