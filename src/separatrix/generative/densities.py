"""One-dimensional class densities, from which naive Bayes is made."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from separatrix._base.data.training import Data
from separatrix._base.results.stored import Stored, require
from separatrix._base.support.types import Floats
from separatrix.generative.bayes import require_finite, require_positive

_STEPS_PER_BANDWIDTH = 8
_BANDWIDTHS_TABULATED = 6
_BANDWIDTHS_SUMMED = 8  # more, so that the ends of the table, where tails start, lack nothing
_FARTHEST_STEP = 2.0**50  # beyond it, float64 could not count steps
_SHORT_GRID = 10_000
# The probability of a level that a class never showed, when there is no smoothing; as in e1071.
_UNSEEN_PROBABILITY = 1e-3

Grid: TypeAlias = tuple[Floats, Floats]  # points in steps from an origin, and the mass at each


@dataclass(frozen=True, eq=False)
class KernelDensity(Stored):
    """A Gaussian kernel estimate, tabulated on those points of a grid that are near data.

    Leaving out the empty stretches keeps the grid fine however far the outliers lie.
    """

    origin: float
    bandwidth: float
    knots: Floats  # in steps from the origin
    log_values: Floats

    @classmethod
    def of(cls, grid: Grid, origin: float, bandwidth: float) -> Self:
        """`grid` holds a total mass of 1."""
        knots, values = _smooth(*grid)
        return cls(float(origin), float(bandwidth), knots, np.log(values / bandwidth))

    def log_density(self, x: Floats) -> Floats:
        at = _steps(x, self.origin, self.bandwidth)
        start, values, slopes = self._main_stretch
        along = at - start
        cell = along.astype(np.intp)
        logs = values.take(cell, mode="clip") + (along - cell) * slopes.take(cell, mode="clip")
        beyond = np.flatnonzero((along < 0) | (cell >= len(slopes)))
        if len(beyond):
            logs[beyond] = self._search(at[beyond])
        return np.asarray(logs)

    @cached_property
    def _main_stretch(self) -> tuple[float, Floats, Floats]:
        """The first knot, values and slopes of the unbroken grid round the mode: most rows need no
        search."""
        stretch = self.knots - np.arange(len(self.knots))
        main = stretch == stretch[np.argmax(self.log_values)]
        values = self.log_values[main]
        return self.knots[main][0], values, np.diff(values)

    def _search(self, at: Floats) -> Floats:
        right = np.searchsorted(self.knots, at).clip(1, len(self.knots) - 1)
        past_left, before_right = at - self.knots[right - 1], self.knots[right] - at
        low, high = self.log_values[right - 1], self.log_values[right]
        tabulated = (past_left >= 0) & (before_right >= 0) & (past_left + before_right < 1.5)
        in_tail = np.maximum(low - _tail_drop(past_left), high - _tail_drop(before_right))
        return np.asarray(np.where(tabulated, low + past_left * (high - low), in_tail))

    def _check_state(self) -> None:
        require_finite("the origin of a density", np.array(self.origin))
        require_positive("a bandwidth", np.array(self.bandwidth))
        require_finite("the knots of a density", self.knots, None)
        require_finite("the values of a density", self.log_values, len(self.knots))
        require(len(self._main_stretch[1]) > 1, "a density has no grid")


def silverman_bandwidth(spread: Floats, interquartile: Floats, n_rows: Floats) -> Floats:
    """As in R, from the deviation and the interquartile range."""
    scale = np.where(interquartile > 0, np.minimum(spread, interquartile / 1.34), spread)
    return np.maximum(0.9 * scale * n_rows**-0.2, np.minimum(spread, 1) / _FARTHEST_STEP)


def onto_grid(x: Floats, mass: Floats, origin: float, bandwidth: float) -> Grid:
    """Share the mass of each value between the two grid points beside it."""
    if not len(x):
        return x, mass
    at = _steps(x, origin, bandwidth)
    below = np.floor(at)
    upward, lowest = mass * (at - below), below.min()
    if (n_points := int(below.max() - lowest) + 2) < len(x) + _SHORT_GRID:  # counting beats sorting
        points, index = lowest + np.arange(n_points), (below - lowest).astype(np.intp)
    else:
        distinct = np.unique(below)
        points = np.union1d(distinct, distinct + 1)
        index = points.searchsorted(below)
    totals = np.bincount(index, mass - upward, len(points)) + np.bincount(index + 1, upward)
    return points[totals > 0], totals[totals > 0].astype(np.float64)


def add_grids(first: Grid, second: Grid) -> Grid:
    """Return the points that have mass in either, in ascending order."""
    points, index = np.unique(np.append(first[0], second[0]), return_inverse=True)
    totals = np.bincount(index, np.append(first[1], second[1]))
    return points[totals > 0], totals[totals > 0].astype(np.float64)


def count_levels(part: Data, column: int) -> Floats:
    """Return the weights in a category, with a row per level and a column per class."""
    n_levels, n_classes = len(part.schema.levels[column]), part.n_classes
    cells = part.X[:, column].astype(np.intp) * n_classes + part.y
    counts = np.bincount(cells, part.weight, n_levels * n_classes)
    return counts.astype(np.float64, copy=False).reshape(n_levels, n_classes)


def log_level_probabilities(counts: Floats, smoothing: float) -> Floats:
    """Return log P(level | class), and in a last row its average over the training rows."""
    smoothed = counts + smoothing
    probabilities = smoothed / smoothed.sum(axis=0)
    logs = np.log(np.where(probabilities > 0, probabilities, _UNSEEN_PROBABILITY))
    return np.vstack([logs, np.average(logs, axis=0, weights=counts.sum(axis=1))])


def _steps(x: Floats, origin: float, bandwidth: float) -> Floats:
    return np.clip(
        (x - origin) * (_STEPS_PER_BANDWIDTH / bandwidth), -_FARTHEST_STEP, _FARTHEST_STEP
    )


def _smooth(cells: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return the grid points within reach of the cells, and the density there per bandwidth."""
    reach = _STEPS_PER_BANDWIDTH * _BANDWIDTHS_SUMMED
    # Closing up the stretches that no kernel reaches lets one convolution do it all.
    gaps = np.minimum(np.diff(cells), 2 * reach + 1)
    packed = np.append(0, np.cumsum(gaps)).astype(np.intp)
    offsets = np.arange(-reach, reach + 1) / _STEPS_PER_BANDWIDTH
    values = np.convolve(np.bincount(packed, mass), np.exp(-(offsets**2) / 2) / np.sqrt(2 * np.pi))
    shifts = np.repeat(cells - packed, np.append(2 * reach + 1, gaps).astype(np.intp))
    near = np.convolve(np.bincount(packed), np.abs(offsets) <= _BANDWIDTHS_TABULATED) > 0
    return (np.flatnonzero(near) - reach + shifts[near]), values[near].clip(np.finfo(float).tiny)


def _tail_drop(steps: Floats) -> Floats:
    """Return how far the log of a kernel falls over these steps beyond the end of its table."""
    beyond = np.abs(steps) / _STEPS_PER_BANDWIDTH
    return beyond * (_BANDWIDTHS_TABULATED + beyond / 2)
