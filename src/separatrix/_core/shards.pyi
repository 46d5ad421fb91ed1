import numpy as np
from numpy.typing import NDArray

from separatrix._core.boosting import CompiledBooster
from separatrix._core.nodes import Bins
from separatrix._core.runtime import Run

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Bytes = NDArray[np.uint8]

def cuts_between(bins: Bins) -> _Floats: ...
def rank_values(x: _Floats, cuts: _Floats, ranks: _Bytes) -> None: ...
def uniform_by_key(keys: NDArray[np.int64], seed: int, draw: int) -> _Floats: ...

class CodedTable:
    def __new__(cls, run: Run, codes: _Bytes, n_bins: _Codes) -> CodedTable: ...

class CompiledShard:
    scores: _Floats
    def __new__(
        cls,
        table: CodedTable,
        y: _Codes,
        weight: _Floats | None,
        held_out_weight: _Floats | None,
        start: _Floats,
        *,
        loss: str,
        min_weight: float,
    ) -> CompiledShard: ...
    def start_round(
        self, sample: _Floats | None, with_squares: bool
    ) -> tuple[_Floats, _Floats]: ...
    def split(self, score: int, splits: _Codes) -> None: ...
    def n_sampled(self, score: int, node: int) -> int: ...
    def histogram(self, score: int, node: int, loss: float, total_weight: float) -> _Floats: ...
    def step(self, score: int, nodes: _Codes, steps: _Floats) -> _Floats: ...

class Lookahead:
    def __new__(
        cls,
        run: Run,
        booster: CompiledBooster,
        n_bins: _Codes,
        *,
        round: int,
        score: int,
        loss: float,
        total_weight: float,
        squares: _Floats,
    ) -> Lookahead: ...
    def search(self, node: int, histogram: _Floats) -> None: ...
    def look_ahead(self, most_wanted: int) -> list[int]: ...
    @property
    def splits(self) -> _Codes: ...
    def leaves(self) -> tuple[_Codes, _Floats]: ...
    def record(self, weights: _Floats) -> None: ...
