"""The kernel function, with the encoding and scaling of the rows that it compares."""

import math
from dataclasses import dataclass, replace

import numpy as np

from separatrix._base.data.training import Data
from separatrix._base.numerics.design import Design
from separatrix._base.numerics.far_cells import warn_of_far_cells
from separatrix._base.numerics.moments import column_moments, degrees_of_freedom
from separatrix._base.results.stored import Stored, require, require_array
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Floats, Indices
from separatrix._core.svm import KERNELS, Function, Points

MAX_DEGREE = 1000
_MOST_PAIRS = 5000
_CELLS_PER_BLOCK = 1 << 16
_SAMPLE_ROWS = 64


@dataclass(frozen=True, eq=False)
class Kernel(Stored):
    """Compares rows of the design matrix in the units ``(row - center) / scale``."""

    kind: str
    gamma: float | None
    degree: int
    coef0: float
    design: Design
    center: Floats
    scale: Floats  # infinite for a column that is ignored

    @property
    def is_radial(self) -> bool:
        """Whether it depends on distances alone. Only such a kernel may work in float32."""
        return self.kind in ("rbf", "laplace")

    def function(self, single: bool, table: Floats | None = None) -> Function:
        return Function(self.kind, single, self.degree, self.coef0, table)

    def points(self, matrix: Floats, rows: Indices) -> Points:
        return Points(matrix, rows, self.center, self.scale, self._factor())

    def scaled_points(self, scaled: Floats) -> Points:
        """Like `points`, for rows that are in the kernel's units already."""
        n_rows, width = scaled.shape
        return Points(scaled, np.arange(n_rows), np.zeros(width), np.ones(width), self._factor())

    def scaled(self, matrix: Floats, rows: Indices) -> Floats:
        scaled: Floats = np.ascontiguousarray(matrix[rows])
        scaled /= 2  # so that the difference cannot overflow
        scaled -= self.center / 2
        scaled /= self.scale
        scaled *= 2
        return scaled

    def typical_value(self, data: Data, matrix: Floats) -> float:
        """Return the median of k(x, x) over some of the training rows."""
        if self.is_radial:
            return 1.0
        rows = _spread_rows(data.n_rows)
        if self.kind == "precomputed":
            return float(np.median(matrix[rows, data.origin[rows]]))
        with np.errstate(over="ignore"):
            square = np.median(np.square(self.scaled(matrix, rows)).sum(axis=1))
            if self.gamma is None:
                return float(square)
            return float((self.gamma * square + abs(self.coef0)) ** self.degree)

    def _factor(self) -> float:
        """What takes the place of gamma: see csrc/svm/kernel.h."""
        if self.gamma is None:
            return 1.0
        if self.kind == "laplace":
            return self.gamma
        return math.sqrt(self.gamma) * (math.sqrt(2) if self.kind == "rbf" else 1)

    def _check_state(self) -> None:
        require(self.kind in KERNELS, "its kernel is unknown")
        require(self.gamma is None or self.gamma > 0, "its gamma is not positive")
        require(type(self.degree) is int and 1 <= self.degree <= MAX_DEGREE, "its degree is wrong")
        require(math.isfinite(self.coef0), "its coef0 is not finite")
        require_array("the kernel's center", self.center, np.float64, self.design.width)
        require_array("the kernel's scale", self.scale, np.float64, self.design.width)
        require(np.isfinite(self.center).all() and np.all(self.scale > 0), "its scaling is wrong")


def learn_kernel(
    data: Data,
    kind: str,
    gamma: float | str,
    degree: int,
    coef0: float,
    standardize: bool,
    rng: np.random.Generator,
) -> tuple[Kernel, Floats]:
    """Return the kernel and the design matrix. `gamma` is a number, "auto" or "scale"."""
    if kind == "precomputed":
        _check_kernel_matrix(data)
    design = Design.learn(data, baseline=False)
    matrix = design.matrix(data.X)
    center, scale = np.zeros(design.width), np.ones(design.width)
    if standardize and kind != "precomputed":
        mean, spread = column_moments(matrix, data.weight, degrees_of_freedom(data.weight))
        center = np.where(design.is_indicator, 0, mean)
        scale = np.where(design.is_indicator, 1, np.where(spread > 0, spread, np.inf))
        numbers = ~design.is_indicator
        warn_of_far_cells(data, design.source[numbers], spread[numbers])
    elif kind in ("rbf", "laplace", "linear"):
        # A shift changes none of these machines, and an offset would cost them their digits.
        sample = np.sort(matrix[_spread_rows(len(matrix))], axis=0)
        center = sample[len(sample) // 2].copy()

    kernel = Kernel(kind, None, degree, coef0, design, center, scale)
    if kind in ("linear", "precomputed"):
        return kernel, matrix
    if gamma == "scale":
        gamma = _gamma_by_variance(kernel, matrix, data.weight, standardize)
    elif isinstance(gamma, str):
        gamma = _typical_gamma(kernel, matrix, rng) if kernel.is_radial else 1.0
    return replace(kernel, gamma=gamma), matrix


def _spread_rows(n_rows: int) -> Indices:
    return np.arange(0, n_rows, math.ceil(n_rows / _SAMPLE_ROWS))


def _typical_gamma(kernel: Kernel, matrix: Floats, rng: np.random.Generator) -> float:
    """The mean of the gammas that put the exponent at 1 for a near and for a far pair of rows."""
    n_rows, width = matrix.shape
    pairs = rng.integers(n_rows, size=(min(2 * n_rows + 20, _MOST_PAIRS), 2))
    squares = []
    with np.errstate(all="ignore"):
        for block in np.array_split(
            pairs, min(len(pairs), len(pairs) * width // _CELLS_PER_BLOCK + 1)
        ):
            apart = kernel.scaled(matrix, block[:, 0]) - kernel.scaled(matrix, block[:, 1])
            squares.append(np.einsum("ij,ij->i", apart, apart)[apart.any(axis=1)])
        exponents = np.concatenate(squares) ** (1 if kernel.kind == "rbf" else 0.5)
        gamma = float(np.mean(1 / np.quantile(exponents, [0.1, 0.9]))) if len(exponents) else 1.0
    return _usable(gamma, "auto")


def _gamma_by_variance(kernel: Kernel, matrix: Floats, weight: Floats, standardize: bool) -> float:
    """One over the number of columns times the variance of all the cells together."""
    mean, spread = column_moments(matrix, weight, float(weight.sum()))
    with np.errstate(all="ignore"):
        if standardize:
            mean, spread = (mean - kernel.center) / kernel.scale, spread / kernel.scale
        gamma = 1 / (spread @ spread + len(mean) * mean.var()) if spread.any() else 1.0
    return _usable(math.sqrt(gamma) if kernel.kind == "laplace" else float(gamma), "scale")


def _usable(gamma: float, rule: str) -> float:
    if not 0 < gamma < math.inf:
        raise ValueError(
            f"The distances between the rows of X are too large or too small for gamma={rule!r}. "
            "Use standardize=True, or rescale the columns."
        )
    return gamma


def _check_kernel_matrix(data: Data) -> None:
    """A fold has some of the rows of the matrix that was given, and all of its columns."""
    if data.schema.levels:
        names = [data.schema.names[j] for j in data.schema.levels]
        raise ValueError(
            f"With kernel='precomputed' X must hold numbers only, but the columns {listing(names)} "
            "are categories."
        )
    if data.schema.n_columns != data.n_given:
        raise ValueError(
            "With kernel='precomputed' X must be the square matrix of kernel values among the "
            f"training rows, but it has shape {(data.n_given, data.schema.n_columns)}."
        )
    # Two products with a random vector find what comparing every pair of cells would.
    probe = np.random.default_rng(0).standard_normal(data.n_rows) / data.n_rows
    by_row = data.X @ np.bincount(data.origin, probe, data.n_given)
    by_column = (probe @ data.X)[data.origin]
    if np.abs(by_row - by_column).max() > 1e-4 * np.abs(by_row).max():
        raise ValueError(
            "With kernel='precomputed' X must be symmetric, and it is not. Give the kernel values "
            "among the training rows, with rows and columns in the same order."
        )
