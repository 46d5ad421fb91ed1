"""Sums by group, where a group's rows may lie in any partitions."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.training import Data
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Array, Floats
from separatrix._core.runtime import Run

# There may be a group for every few rows, so their sums leave the workers this many at a time.
_CELLS_PER_PASS = 1 << 21
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class GroupSums(NamedTuple):
    labels: Array  # distinct
    sums: Floats  # a row for each


def whole_groups(partitions: Partitions[GroupSums], run: Run) -> Iterator[Floats]:
    """Yield the sums over all partitions, for some of the groups at a time."""
    partitions = partitions.kept(None)
    n_cells = 1 if partitions.is_local else partitions.total(_n_cells, job=run)
    n_batches = math.ceil(n_cells / _CELLS_PER_PASS)
    for batch in range(n_batches):
        yield partitions.total(_batch, batch, n_batches, job=run, combine=_merged).sums


def count_groups(data: Rows, run: Run) -> int:
    """Return 0 if none were given."""
    if not data.has_groups:
        return 0
    return sum(map(len, whole_groups(data.partitions.mapped(_labels, job=run), run)))


def _labels(part: Data, run: Run) -> GroupSums:
    assert part.groups is not None
    labels = np.unique(part.groups)
    return GroupSums(labels, np.empty((len(labels), 0)))


def _n_cells(part: GroupSums, run: Run) -> int:
    return part.labels.size + part.sums.size


def _batch(part: GroupSums, run: Run, batch: int, n_batches: int) -> GroupSums:
    if n_batches == 1:
        return part
    # Fibonacci hashing, since labels may all be multiples of some number.
    hashed = part.labels.astype(np.uint64) * _GOLDEN_RATIO >> np.uint64(32)
    chosen = hashed % np.uint64(n_batches) == batch
    return GroupSums(part.labels[chosen], part.sums[chosen])


def _merged(first: GroupSums, second: GroupSums) -> GroupSums:
    labels, places = np.unique(np.append(first.labels, second.labels), return_inverse=True)
    sums = np.zeros((len(labels), first.sums.shape[1]))
    sums[places[: len(first.labels)]] = first.sums
    sums[places[len(first.labels) :]] += second.sums
    return GroupSums(labels, sums)
