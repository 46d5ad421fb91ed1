"""A table in parts, of which only small results travel. A table in memory is a single part."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from separatrix._core.runtime import Run

Part = TypeVar("Part")
Result = TypeVar("Result")


def add(first: Any, second: Any) -> Any:
    """Add numbers or arrays, or tuples and dicts of them entry by entry. None adds nothing."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, tuple):
        sums = [add(*pair) for pair in zip(first, second, strict=True)]
        return first._make(sums) if hasattr(first, "_make") else tuple(sums)
    if isinstance(first, dict):
        return {key: add(first.get(key), second.get(key)) for key in first | second}
    return first + second


class Partitions(Generic[Part]):
    """One part, which lies here. `DaskPartitions` does the same for many, on Dask's workers.

    Each method calls ``function(part, job, *arguments)``. The function must be picklable and pure,
    since Dask runs it again if a worker dies.
    """

    is_local = True

    def __init__(self, part: Part) -> None:
        self._part = part

    def __len__(self) -> int:
        return 1

    def total(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        job: Run,
        combine: Callable[[Result, Result], Result] = add,
    ) -> Result:
        """Combine the results in the order of the parts. `combine` must not write to its inputs."""
        return function(self._part, job, *arguments)

    def each(self, function: Callable[..., Result], *arguments: Any, job: Run) -> list[Result]:
        return [function(self._part, job, *arguments)]

    def mapped(
        self, function: Callable[..., Result], *arguments: Any, job: Run
    ) -> "Partitions[Result]":
        """Return the results as parts. On Dask, every pass makes them anew unless they are kept."""
        return Partitions(function(self._part, job, *arguments))

    def kept(self, n_bytes: int | None) -> "Partitions[Part]":
        """Hold the parts on the workers, if so many bytes fit there; with None, in any case."""
        return self
