"""A design with its labels, and the working units in which the solvers see it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.numerics.aliasing import find_aliased, find_aliased_with_levels
from separatrix._base.numerics.design import Design
from separatrix._base.support import limits
from separatrix._base.support.partitions import Partitions, add
from separatrix._base.support.types import Array, Codes, Floats, Indices, Mask
from separatrix._core import glm
from separatrix._core.runtime import Run
from separatrix.linear.blocks import FULL_SHARE, Blocks
from separatrix.linear.cases import SAMPLE_EVERY, Cases, Elsewhere, Ranges, as_it_is
from separatrix.linear.factor import Bordered

Result = TypeVar("Result")

_CELLS_PER_BLOCK = 1 << 18
# Beyond these a coefficient, which is about 1 over its column's range, could leave float64.
_NARROWEST, _WIDEST = 1e-280, 1e280
_MEDIAN_ROWS = 31
_MEDIAN_SHARES = (np.arange(_MEDIAN_ROWS) + 0.5) / _MEDIAN_ROWS
_SAMPLE_ROWS_PER_COEFFICIENT = 50
_FEWEST_SAMPLE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Problem:
    """Stands for the rows z = ((x - centre) * scale, 1), which lie within [-1, 1].

    The columns are in the order of the blocks. The sparse ones have a centre of 0, and the blocks
    hold them already scaled. Coefficients of z have a row per score and the intercept last. Two
    classes have one score, the log-odds of the second; more have a score each.

    If the rows lie `elsewhere`, the blocks hold one blank row, which gives their layout, and the
    arrays by row are empty. Code that serves both cases reads rows through `total`.
    """

    blocks: Blocks
    y: Codes
    weight: Floats
    class_totals: Floats
    design: Design
    centre: Floats
    scale: Floats
    constant: Mask
    means: Floats  # of all the design's columns, in its order
    offset: Floats | None = None  # of two classes: added to each row's log-odds
    groups: Array | None = None
    elsewhere: Elsewhere | None = None
    first_row: int = 0  # of a partition, in the user's table

    @classmethod
    def of(cls, data: Rows, run: Run, references: dict[int, int] | None = None) -> Self:
        cases = data.partitions.mapped(Cases.of, job=run)
        return cls.of_cases(
            learn_design(data, references), cases, data.class_totals, data.n_rows, run
        )

    @classmethod
    def of_cases(
        cls, design: Design, cases: Partitions[Cases], class_totals: Floats, n_rows: int, run: Run
    ) -> Self:
        if cases.is_local:
            here = cases.total(as_it_is, job=run)
            elsewhere, ranges = None, Ranges.of(here, run)
        else:
            elsewhere, ranges = Elsewhere.surveyed(cases, len(class_totals), n_rows, run)
            here = Cases.blank(ranges)
        full = None if ranges.filled is None else ranges.filled > FULL_SHARE
        blocks = Blocks.of(design, here.X, full)
        centre, scale, constant = _units(blocks, design, ranges)
        blocks.scale_sparse(scale)
        return cls(
            blocks=blocks,
            y=here.y,
            weight=here.weight,
            class_totals=class_totals,
            design=design,
            centre=centre,
            scale=scale,
            constant=constant,
            means=design.means(ranges.mean),
            offset=here.offset,
            groups=here.groups,
            elsewhere=elsewhere,
        )

    def total(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        run: Run,
        combine: Callable[[Result, Result], Result] = add,
    ) -> Result:
        """Make a pass: combine ``function(part, run, *arguments)`` of each partition's problem."""
        if self.elsewhere is None:
            return function(self, run, *arguments)
        return self.partitions(run).total(function, *arguments, job=run, combine=combine)

    def partitions(self, run: Run) -> Partitions["Problem"]:
        """Each has its own rows, and the columns, units and class totals of the whole."""
        if self.elsewhere is None:
            return Partitions(self)
        return self.elsewhere.cases.mapped(_posed_as, replace(self, elsewhere=None), job=run)

    @property
    def n_rows(self) -> int:
        return len(self.y) if self.elsewhere is None else self.elsewhere.n_rows

    @property
    def least_weight(self) -> float:
        return float(self.weight.min()) if self.elsewhere is None else self.elsewhere.least_weight

    @property
    def has_offset(self) -> bool:
        return (self.offset if self.elsewhere is None else self.elsewhere.mean_offset) is not None

    @property
    def sparse_entries_per_row(self) -> float:
        if self.elsewhere is None or self.elsewhere.filled is None:
            return self.blocks.sparse_entries_per_row
        return float(self.elsewhere.filled[self.columns[: self.blocks.n_sparse]].sum())

    @property
    def n_classes(self) -> int:
        return len(self.class_totals)

    @property
    def columns(self) -> Indices:
        """Where each column lies in the design."""
        return self.blocks.columns

    @property
    def shape(self) -> tuple[int, int]:
        """Of the coefficients."""
        return 1 if self.n_classes == 2 else self.n_classes, len(self.columns) + 1

    @cached_property
    def total_weight(self) -> float:
        return float(self.class_totals.sum())

    @cached_property
    def null_deviance(self) -> float:
        totals = self.class_totals
        others = totals[::-1] if len(totals) == 2 else (1 - np.eye(len(totals))) @ totals
        return float(2 * totals @ np.log1p(others / totals))

    @cached_property
    def compiled(self) -> glm.DesignView:
        return self.blocks.compiled(*self.units_of_numbers)

    @property
    def units_of_numbers(self) -> tuple[Floats, Floats]:
        """The centres and scales of the columns that are not sparse."""
        return self.centre[self.blocks.n_sparse :], self.scale[self.blocks.n_sparse :]

    def terms(self, positions: Indices) -> list[str]:
        return [self.design.terms[j] for j in self.columns[positions]]

    def in_design_order(self, by_column: Array) -> Array:
        """Rearrange the last axis. Columns that the problem lacks get 0."""
        result = np.zeros((*by_column.shape[:-1], self.design.width), by_column.dtype)
        result[..., self.columns] = by_column
        return result

    def null_coefficients(self) -> Floats:
        beta = np.zeros(self.shape)
        beta[:, -1] = np.log(self.class_totals / self.class_totals[0])[-len(beta) :]
        if self.offset is not None:
            beta[:, -1] -= np.average(self.offset, weights=self.weight)
        elif self.elsewhere is not None:
            beta[:, -1] -= self.elsewhere.mean_offset or 0
        return beta

    @cached_property
    def sample(self) -> "Problem | None":
        """Evenly spaced rows that can stand in for all, if there are many and it has each class."""
        enough = max(_FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS_PER_COEFFICIENT * math.prod(self.shape))
        if self.n_rows < SAMPLE_EVERY * enough:
            return None
        if self.elsewhere is not None:
            some, totals = self.elsewhere.sample, self.elsewhere.sample.class_totals
            return replace(self, elsewhere=some, class_totals=totals) if totals.all() else None
        rows = slice(None, None, SAMPLE_EVERY)
        y, weight = self.y[rows].copy(), self.weight[rows].copy()
        totals = np.bincount(y, weight, self.n_classes).astype(np.float64)
        blocks = self.blocks.with_rows(rows)
        offset = None if self.offset is None else self.offset[rows].copy()
        sample = replace(
            self, blocks=blocks, y=y, weight=weight, class_totals=totals, offset=offset
        )
        return sample if totals.all() else None

    def about_median(self) -> "Problem":
        """Centre on the median of a few rows, for a fit in which outlying rows may cease to count.

        A mean that they had drawn away would leave the column nearly the same as the intercept's.
        """
        if not self.blocks.numbers.shape[1]:
            return self
        some = self.sample or self
        running = _MEDIAN_SHARES * some.total_weight
        if (rows := some.elsewhere) is None:
            numbers = _numbers_at(some, None, {some.first_row: running})
        else:
            wanted = rows.within_partitions(running)
            numbers = np.vstack(some.partitions(rows.run).each(_numbers_at, wanted, job=rows.run))
        medians = np.sort(numbers, axis=0)[_MEDIAN_ROWS // 2]
        return replace(self, centre=np.concatenate([np.zeros(self.blocks.n_sparse), medians]))

    def only(self, chosen: Mask) -> "Problem":
        """Return the problem of some of the columns."""
        kept = {name: getattr(self, name)[chosen] for name in ("centre", "scale", "constant")}
        return replace(self, blocks=self.blocks.with_columns(chosen), **kept)

    def check_size(self, n_scores: int, *, whole: bool = False) -> None:
        """Refuse to form the products of too many coefficients.

        Unless the `whole` matrix is needed, a lone score's largest category does not count.
        """
        n_leading = 0 if whole or n_scores > 1 else self.blocks.n_exclusive
        size = n_scores * self.shape[1] - n_leading
        cure = "Use LogisticRegression with alpha > 0, or fewer columns, levels or classes."
        if size > limits.MAX_UNPENALISED_COEFFICIENTS:
            raise ValueError(
                f"The model would have {size + n_leading:,} coefficients, past the limit of "
                f"{limits.MAX_UNPENALISED_COEFFICIENTS:,} for a fit without a penalty. {cure}"
            )

    def moments(self, run: Run, *, diagonal: bool = False) -> tuple[Floats, Floats]:
        """Return each class's weighted sum of z, and the products of z about its mean."""
        if not len(self.columns):
            return np.empty((self.n_classes, 0)), np.empty(0 if diagonal else (0, 0))
        sums, second = self.total(_moments_about_centre, diagonal, run=run)
        total = sums.sum(axis=0)
        mean = total / self.total_weight
        return sums, second - (total * mean if diagonal else np.outer(total, mean))

    def aliased(self, run: Run) -> Mask:
        """Mark each column that those before it in the design explain."""
        if self.blocks.n_sparse:
            products, longest_sum = self.total(_products, run=run, combine=_added_products)
            rounding = longest_sum * float(np.finfo(np.float64).eps) / 4
            return find_aliased_with_levels(*products, self.columns, rounding)
        # Columns that are independent in some of the rows are so in all, which saves a pass.
        if self.sample is not None:
            centred = self.sample.moments(run)[1]
            # A column that is constant in the sample alone leaves rounding errors there.
            varies = centred.diagonal() > 1e-9 * self.sample.total_weight
            if np.array_equal(find_aliased(centred) | ~varies, self.constant):
                return self.constant
        return find_aliased(self.moments(run)[1])

    def scores(self, beta: Floats, run: Run) -> Floats:
        """Return z times each row of `beta`, without the offset."""
        (centre, scale), n_sparse = self.units_of_numbers, self.blocks.n_sparse
        scores = np.tile(beta[:, -1], (self.n_rows * (len(centre) == 0), 1))
        if len(centre):
            slope = np.ascontiguousarray(beta[:, n_sparse:-1] * scale)
            scores = glm.linear_scores(run, self.blocks.numbers, centre, slope, beta[:, -1].copy())
        for part, rows, columns, values in self.sparse_entries(run):
            for own, coefficients in zip(scores[part].T, beta, strict=True):
                own += np.bincount(rows, values * coefficients[columns], len(own))
        return scores

    def sparse_entries(self, run: Run) -> Iterator[tuple[slice, Indices, Indices, Floats]]:
        """Yield parts of the rows, each with its sparse entries' rows in it, columns and values."""
        if self.blocks.n_sparse:
            for part in self.parts(run, 1 + self.blocks.sparse_entries_per_row):
                yield part, *self.blocks.with_rows(part).entries()

    def parts(self, run: Run, cells_per_row: float | None = None) -> Iterator[slice]:
        """Part the rows, so that arrays over them stay small and Ctrl-C is seen."""
        step = max(4, int(_CELLS_PER_BLOCK / (cells_per_row or self.shape[0] * max(self.shape))))
        for start in range(0, self.n_rows, step):
            run.advance(0)
            yield slice(start, start + step)

    def z(self, rows: slice | Indices) -> Floats:
        """Return a few rows in full."""
        blocks, (centre, scale) = self.blocks.with_rows(rows), self.units_of_numbers
        z = np.zeros((len(blocks.numbers), self.shape[1]))
        z[:, blocks.n_sparse : -1], z[:, -1] = (np.asarray(blocks.numbers) - centre) * scale, 1
        at, columns, values = blocks.entries()
        z[at, columns] = values
        return z


def learn_design(data: Rows, references: dict[int, int] | None = None) -> Design:
    return Design.learn(data, baseline=True, references=references, most_levels=limits.MAX_LEVELS)


def by_class(scores: Array) -> Array:
    """Give a lone score the column of zeros that stands for the first class."""
    lone = scores.shape[-1] == 1
    return np.concatenate([np.zeros_like(scores), scores], axis=-1) if lone else scores


def _units(blocks: Blocks, design: Design, ranges: Ranges) -> tuple[Floats, Floats, Mask]:
    """Return each column's centre and scale, and whether it is constant."""
    source, n_sparse = design.source[blocks.columns], blocks.n_sparse
    low, high, centre = ranges.low[source], ranges.high[source], ranges.mean[source]
    centre[:n_sparse] = 0
    if coded := n_sparse and blocks.sparse is None:
        low[:n_sparse], high[:n_sparse] = design.schema.n_levels[source[:n_sparse]] == 1, 1
    half_range, constant = high / 2 - low / 2, low == high
    extreme = ~constant & ((half_range < _NARROWEST) | (half_range > _WIDEST))
    if extreme.any():
        j = np.argmax(extreme)
        raise ValueError(
            f"Column {design.terms[blocks.columns[j]]!r} runs from {low[j]:g} to {high[j]:g}. "
            f"Rescale it so that its range lies between {_NARROWEST:g} and {_WIDEST:g}."
        )
    scale = np.ldexp(0.5, -np.frexp(half_range)[1])
    if coded:
        scale[:n_sparse] = 1
    return centre, scale, constant


def _posed_as(cases: Cases, run: Run, whole: Problem) -> Problem:
    blocks = whole.blocks.holding(whole.design, cases.X)
    blocks.scale_sparse(whole.scale)
    rows = {name: getattr(cases, name) for name in ("y", "weight", "offset", "groups")}
    return replace(whole, blocks=blocks, first_row=int(cases.origin[0]), **rows)


def _numbers_at(part: Problem, run: Run | None, running: dict[int, Floats]) -> Floats:
    """Return the rows in which the running weight passes those that are wanted of this part."""
    rows = part.weight[:-1].cumsum().searchsorted(running.get(part.first_row, []), side="right")
    return np.asarray(part.blocks.numbers[rows])


def _products(part: Problem, run: Run) -> tuple[Bordered, int]:
    """Return the sum of weight z z', and the length of its longest sum, which bounds rounding."""
    parts, longest_sum = glm.design_products(run, part.compiled, part.weight)
    return Bordered(*parts), longest_sum


def _added_products(a: tuple[Bordered, int], b: tuple[Bordered, int]) -> tuple[Bordered, int]:
    return add(a[0], b[0]), max(a[1], b[1]) + 1


def _moments_about_centre(part: Problem, run: Run, diagonal: bool) -> tuple[Floats, Floats]:
    (centre, scale), n_sparse = part.units_of_numbers, part.blocks.n_sparse
    sums = second = np.empty((part.n_classes, 0))
    if len(centre):
        rows = part.blocks.numbers, part.y, part.weight, np.tile(centre, (part.n_classes, 1))
        sums, second = glm.cross_products(run, *rows, scale, diagonal or n_sparse > 0)
    if n_sparse:
        sums, second = np.concatenate([_sparse_moments(part, run), [sums, second]], axis=2)
    if diagonal:
        return sums, second.sum(axis=0)
    if n_sparse:
        upper = _products(part, run)[0].dense()[:-1, :-1]
        second = upper + np.triu(upper, 1).T
    return sums, second


def _sparse_moments(problem: Problem, run: Run) -> Floats:
    """Return each class's weighted sums of the sparse columns, and of their squares."""
    n_sparse = problem.blocks.n_sparse
    moments = np.zeros((2, problem.n_classes * n_sparse))
    for part, rows, columns, values in problem.sparse_entries(run):
        cells = problem.y[part][rows].astype(np.intp) * n_sparse + columns
        weighted = (problem.weight[part][rows] * values).view(np.float64)
        np.add.at(moments[0], cells, weighted)
        np.add.at(moments[1], cells, weighted * values)
    return moments.reshape(2, problem.n_classes, n_sparse)
