"""Arguments are paired by position. A pandas index can show that this is not what was meant."""

import sys
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import warn

# Checksums of an index's labels when sorted, and as they stand.
RowOrder = tuple[int, int]


def index_of(argument: object) -> Any:
    """Return the index of a pandas frame or series, or of the first in a dict, and else None."""
    if isinstance(argument, Mapping):
        argument = next((column for column in argument.values() if hasattr(column, "iloc")), None)
    return argument.index if hasattr(argument, "iloc") else None  # type: ignore[attr-defined]


def check_aligned(arguments: Mapping[str, object]) -> Any:
    """Warn of any two whose indexes differ only in order, and return the first index, if any."""
    met: dict[str, Any] = {}
    for name, argument in arguments.items():
        index = index_of(argument)
        if index is not None and not any(map(index.equals, met.values())):
            for earlier, other in met.items():
                if len(other) == len(index):
                    check_orders(earlier, row_order(other), name, row_order(index))
            met[name] = index
    return next(iter(met.values()), None)


def row_order(index: Any) -> RowOrder | None:
    if index is None:
        return None
    hashes = _hashes(index)
    return zlib.crc32(np.sort(hashes).tobytes()), zlib.crc32(hashes.tobytes())


def order_of_part(index: Any) -> RowOrder | None:
    """Checksums that `order_of_parts` can join, as those of `row_order` cannot be."""
    if index is None:
        return None
    hashes = _hashes(index)
    return int(hashes.sum()), int(hashes @ np.arange(len(hashes), dtype=np.uint64))


def order_of_parts(parts: Sequence[RowOrder], starts: Sequence[int]) -> RowOrder:
    moved = (placed + start * total for (total, placed), start in zip(parts, starts, strict=True))
    return sum(total for total, _ in parts) % 2**64, sum(moved) % 2**64


def _hashes(index: Any) -> Any:
    if index.dtype.kind in "iuf":  # 1 and 1.0 are one label
        index = index.astype(np.float64)
    return sys.modules["pandas"].util.hash_pandas_object(index).to_numpy()


def check_orders(first: str, order: RowOrder | None, second: str, other: RowOrder | None) -> None:
    if order and other and order[0] == other[0] and order[1] != other[1]:
        warn(
            f"{first} and {second} have the same index in different orders, but rows are paired "
            f"by position. To pair them by index, reorder {second} with .loc and the index of "
            f"{first}; if position is meant, drop its index with .to_numpy().",
            SuspiciousDataWarning,
        )
