"""Exact medians and quantiles of values that lie in partitions.

Each pass counts the values in bins of a bracket that holds a wanted rank, and the bin in which the
rank falls is the next bracket. Bins are runs of floating-point numbers of equal length, so no
outlier can slow the search. It usually takes four passes.

``read(part, job, *arguments)`` gives a pair of values and weights for each column; NaN is left out.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from separatrix._base.numerics.moments import equal_weight_cuts, weighted_median, weighted_quantiles
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Array, Floats, Indices, Mask
from separatrix._core.runtime import Run

Reader = Callable[..., Iterable[tuple[Floats, Floats]]]
# From a column's total weight and number of values: the wanted running weights, and whether to
# take the value on the right where one falls just between two.
Ranks = Callable[[float, int], tuple[Floats, Mask]]

_BINS_PER_PASS = 2**19
_MOST_BINS, _FEWEST_BINS = 2**12, 2**4
_ROUNDING = 1e-13  # of a sum of weights, as a share of their total
_LAST = 2**64 - 1
_SIGN = np.uint64(2**63)


class _Bins(NamedTuple):
    weight: Floats
    n_values: Indices
    low: Array  # the least and greatest key in each
    high: Array


def medians(partitions: Partitions[Any], read: Reader, *arguments: Any, job: Run) -> Floats:
    """`weighted_median` of each column; NaN for one without values."""
    if partitions.is_local:
        columns = partitions.total(_present, read, arguments, job=job)
        return np.array([weighted_median(x, w) if len(x) else np.nan for x, w in columns])

    def middle(total: float, count: int) -> tuple[Floats, Mask]:
        return np.full(2, total / 2), np.array([False, True])

    low, high = np.transpose(values_at(partitions, read, middle, *arguments, job=job))
    return np.asarray(np.where(low == high, low, low / 2 + high / 2))


def quantiles(
    partitions: Partitions[Any], read: Reader, shares: Floats, *arguments: Any, job: Run
) -> list[Floats]:
    """`weighted_quantiles` of each column, whose weights must be counts."""
    if partitions.is_local:
        return [weighted_quantiles(*of, shares) for of in _ranked(partitions, read, arguments, job)]
    fractions = []

    def around(total: float, count: int) -> tuple[Floats, Mask]:
        positions = (total - min(1.0, total / max(count, 1))) * shares
        whole = np.floor(positions)
        fractions.append(positions - whole)
        return np.concatenate([whole, whole + 1]), np.ones(2 * len(shares), bool)

    pairs = [np.split(ends, 2) for ends in values_at(partitions, read, around, *arguments, job=job)]
    return [low + part * (high - low) for (low, high), part in zip(pairs, fractions, strict=True)]


def cuts(
    partitions: Partitions[Any], read: Reader, n_parts: int, *arguments: Any, job: Run
) -> list[Floats]:
    """`equal_weight_cuts` of each column."""
    if partitions.is_local:
        return [equal_weight_cuts(*of, n_parts) for of in _ranked(partitions, read, arguments, job)]

    def evenly(total: float, count: int) -> tuple[Floats, Mask]:
        return np.arange(1, n_parts) * total / n_parts, np.zeros(n_parts - 1, bool)

    return values_at(partitions, read, evenly, *arguments, job=job)


def values_at(
    partitions: Partitions[Any], read: Reader, ranks: Ranks, *arguments: Any, job: Run
) -> list[Floats]:
    """Return for each column the values at which its running weight passes those of `ranks`."""

    def counted(brackets: Any, n_bins: int) -> dict[tuple[int, int, int], _Bins]:
        return partitions.total(_count, read, arguments, brackets, n_bins, job=job, combine=_merged)

    bins = counted(None, _FEWEST_BINS)
    found = []
    # By column and position: the bracket, the weight still to pass within it, and the side.
    sought: dict[tuple[int, int], tuple[int, int, float, bool]] = {}
    for (j, low, high), of_column in bins.items():
        total = float(of_column.weight.sum())
        positions, right = ranks(total, int(of_column.n_values.sum()))
        found.append(np.full(len(positions), np.nan))
        positions = positions + np.where(right, 1, -1) * _ROUNDING * total
        for k in range(len(positions) if total else 0):
            sought[j, k] = low, high, positions[k], bool(right[k])
    while sought:
        for (j, k), (low, high, position, is_right) in list(sought.items()):
            within = bins[j, low, high]
            filled = np.flatnonzero(within.n_values)
            running = np.cumsum(within.weight[filled])
            passed = int(running.searchsorted(position, "right" if is_right else "left"))
            place = min(passed, len(filled) - 1)
            low, high = int(within.low[filled[place]]), int(within.high[filled[place]])
            sought[j, k] = low, high, position - (running[place - 1] if place else 0), is_right
            if low == high:
                found[j][k] = _value_of(low)
                del sought[j, k]
        brackets: dict[int, set[tuple[int, int]]] = {}
        for (j, _), (low, high, _, _) in sought.items():
            brackets.setdefault(j, set()).add((low, high))
        if n_brackets := sum(map(len, brackets.values())):
            bins = counted(
                brackets, min(max(_BINS_PER_PASS // n_brackets, _FEWEST_BINS), _MOST_BINS)
            )
    return found


def _ranked(
    local: Partitions[Any], read: Reader, arguments: tuple[Any, ...], job: Run
) -> Iterable[tuple[Floats, Floats]]:
    for values, weight in local.total(_present, read, arguments, job=job):
        if np.all(weight == weight[:1]):  # sorting values alone is several times quicker
            yield np.sort(values), weight
        else:
            order = np.argsort(values)
            yield values[order], weight[order]


def _present(
    part: Any, job: Run, read: Reader, arguments: tuple[Any, ...]
) -> Iterable[tuple[Floats, Floats]]:
    for values, weight in read(part, job, *arguments):
        present = ~np.isnan(values)
        yield (values, weight) if present.all() else (values[present], weight[present])


def _count(
    part: Any,
    job: Run,
    read: Reader,
    arguments: tuple[Any, ...],
    brackets: dict[int, set[tuple[int, int]]] | None,
    n_bins: int,
) -> dict[tuple[int, int, int], _Bins]:
    counted = {}
    for j, (values, weight) in enumerate(_present(part, job, read, arguments)):
        if not (wanted := [(0, _LAST)] if brackets is None else sorted(brackets.get(j, ()))):
            continue
        bits = (values + 0.0).view(np.uint64)  # -0 is 0
        keys = np.where(bits >= _SIGN, ~bits, bits | _SIGN)  # in the order of the values
        for low, high in wanted:
            inside = np.flatnonzero((keys >= np.uint64(low)) & (keys <= np.uint64(high)))
            own, length = keys[inside], np.uint64((high - low) // n_bins + 1)
            place = ((own - np.uint64(low)) // length).astype(np.intp)
            least, greatest = np.full(n_bins, _LAST, np.uint64), np.zeros(n_bins, np.uint64)
            np.minimum.at(least, place, own)
            np.maximum.at(greatest, place, own)
            sums = np.bincount(place, weight[inside], n_bins), np.bincount(place, minlength=n_bins)
            counted[j, low, high] = _Bins(*sums, least, greatest)  # type: ignore[arg-type]
    return counted


def _merged(first: dict[Any, _Bins], second: dict[Any, _Bins]) -> dict[Any, _Bins]:
    def both(a: _Bins, b: _Bins) -> _Bins:
        ends = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
        return _Bins(a.weight + b.weight, a.n_values + b.n_values, *ends)

    return {bracket: both(bins, second[bracket]) for bracket, bins in first.items()}


def _value_of(key: int) -> float:
    bits = key - 2**63 if key >= 2**63 else _LAST - key
    return float(np.array(bits, np.uint64).view(np.float64))
