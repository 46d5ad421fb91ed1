"""Training data, checked and encoded once. Folds and samples are rows of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix._base.data.alignment import check_aligned
from separatrix._base.data.counts import could_be_counts, counts_cells
from separatrix._base.data.labels import (
    declared_classes,
    distinct_values,
    order_if_unsorted,
    read_labels,
    read_vector,
    read_weights,
)
from separatrix._base.data.learning import learn_schema
from separatrix._base.data.schema import Schema
from separatrix._base.data.sources import (
    Source,
    as_float_matrix,
    blank_source,
    is_sparse,
    open_table,
)
from separatrix._base.data.split_matrix import SplitMatrix
from separatrix._base.data.suspicions import Finding
from separatrix._base.data.timeline import Timeline
from separatrix._base.support import limits
from separatrix._base.support.notices import listing
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import (
    Array,
    Codes,
    Floats,
    Indices,
    Matrix,
    TableLike,
    VectorLike,
)
from separatrix._core.runtime import Run, all_finite

if TYPE_CHECKING:
    from separatrix._base.data.partitioned import Rows


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows that need no more checks. The `predict` methods take them in place of a table."""

    X: Matrix
    schema: Schema


class Described:
    """What is known of training rows as a whole, whether they lie here or in partitions."""

    classes: Array
    declared_labels: tuple[Any, ...]

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def unsorted_classes(self) -> list[Any]:
        """The classes in the order that y declares, if that is not the order of `classes`."""
        return order_if_unsorted(self.declared_labels, self.classes)


@dataclass(frozen=True, eq=False)
class Data(Described):
    """Every row has positive weight, and every class and level has a row.

    X may be the caller's own array, in any layout and read-only: never write to it.
    """

    X: Matrix
    schema: Schema
    y: Codes
    classes: Array
    weight: Floats
    complete: bool  # X is known to hold no NaN
    origin: Indices  # each row's position in the table that the user gave
    n_given: int  # the rows of that table
    groups: Codes | None = None  # rows of one group stay in one fold
    string_names: bool = False  # scikit-learn sets feature_names_in_ only then
    timeline: Timeline | None = None  # under `ByTime`: no fold may train on later rows
    tabulated: bool | None = None  # `counts_cases`, where these rows alone must not decide it
    is_sample: bool = False  # these are the training rows of a fold or a bootstrap sample
    declared_labels: tuple[Any, ...] = ()  # as a categorical y lists them, with or without rows
    ordered_labels: bool = False  # that list is a ranking
    resampled: bool = False  # these rows are a fold or sample, whose fit the user will not read
    findings: tuple[Finding, ...] = ()  # what reading the columns warned of
    index: Any = None  # of the user's pandas table, to hold fold labels and times against
    earlier: Indices | None = None  # of a partition: the rows of each class in those before it

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def partitions(self) -> "Partitions[Data]":
        return Partitions(self)

    @property
    def has_groups(self) -> bool:
        return self.groups is not None

    @cached_property
    def total_weight(self) -> float:
        return float(self.n_rows if self.unweighted else self.weight.sum())

    @cached_property
    def class_counts(self) -> Indices:
        if self.unweighted:
            return self.class_totals.astype(np.intp)
        return np.bincount(self.y, minlength=self.n_classes)

    @cached_property
    def level_totals(self) -> dict[int, Floats]:
        """By column, the weight of each level's rows."""
        totals = {}
        for j, levels in self.schema.levels.items():
            codes, weight = self.X[:, j], self.weight
            if not (known := codes >= 0).all():
                codes, weight = codes[known], weight[known]
            totals[j] = np.bincount(codes.astype(np.intp), weight, len(levels)).astype(np.float64)
        return totals

    @cached_property
    def class_totals(self) -> Floats:
        if self.n_classes == 2 and self.unweighted:
            n_second = np.count_nonzero(self.y)
            return np.array([self.n_rows - n_second, n_second], np.float64)
        return np.bincount(self.y, self.weight, self.n_classes).astype(np.float64, copy=False)

    @cached_property
    def unweighted(self) -> bool:
        return bool(np.all(self.weight == 1))

    def with_ranks(self) -> "Data":
        schema, X = self.schema.with_ranks(self.X)
        return self if schema is self.schema else replace(self, X=X, schema=schema)

    def ignoring(self, columns: tuple[int, ...]) -> "Data":
        if columns == self.schema.ignored:
            return self
        schema, X = self.schema.ignoring(columns, self.X)
        return replace(self, X=X, schema=schema, tabulated=self.counts_cases)

    @cached_property
    def has_copies(self) -> bool:
        """Whether a sample repeats some row of the user's table."""
        ascending = np.all(self.origin[1:] > self.origin[:-1])
        return not ascending and bool(np.bincount(self.origin).max() > 1)

    @cached_property
    def units(self) -> Codes | None:
        """Numbers from 0 for the rows that every draw keeps together; None if each stands alone."""
        if self.groups is not None:
            return distinct_values("groups", self.groups)[1]
        return distinct_values("rows", self.origin)[1] if self.has_copies else None

    @cached_property
    def counts_cases(self) -> bool:
        """Whether each row stands for `weight` separate cases, which draws share out."""
        if self.unweighted or self.units is not None or self.tabulated is False:
            return False
        if self.tabulated:  # unless a model has rescaled the weights
            return could_be_counts(self.weight)
        return counts_cells(self.X, self.y, self.weight)

    def encoded(self, rows: Indices | slice = slice(None)) -> Encoded:
        return Encoded(self.X[rows], self.schema)

    def take(self, rows: Indices, weight: Floats | None = None) -> "Data":
        """Return these rows as if they were all that had been given, with `weight` if any.

        Classes and levels that they lack are dropped, so one class may be all that is left.
        """
        schema, X = self.schema.without_unused_levels(self.X[rows])
        present, y = distinct_values("y", self.y[rows])
        return replace(
            self,
            X=X,
            schema=schema,
            y=y,
            classes=self.classes[present],
            weight=self.weight[rows] if weight is None else weight,
            origin=self.origin[rows],
            resampled=True,
            groups=None if self.groups is None else self.groups[rows],
            timeline=None if self.timeline is None else self.timeline.take(rows),
            tabulated=self.counts_cases,
        )

    def dense(self, *, in_place: bool = False) -> "Data":
        """Make X a float64 array; or with `in_place`, only if it is sparse."""
        X = as_float_matrix(self.X, keep_sparse=False, in_place=in_place)
        return self if X is self.X else replace(self, X=X)


def read_training_data(
    X: TableLike,
    y: VectorLike,
    sample_weight: VectorLike | None,
    run: Run,
    *,
    keep_sparse: bool = False,
    in_place: bool = False,
    groups: VectorLike | None = None,
    unused: Callable[[Schema], tuple[int, ...]] | None = None,
) -> Data:
    """`unused` picks, by the names alone, the columns that are not to be read."""
    source = open_table(X)
    check_shape(source)
    ignored: tuple[int, ...] = ()
    if unused is not None:
        ignored = unused(Schema(source.shape[1], source.text_names, {}))
        source = blank_source(source, ignored)
    n_rows = source.shape[0]
    classes, codes = read_labels(y, n_rows)
    weight = read_weights(sample_weight, n_rows)
    if (given := groups) is not None:
        groups = distinct_values("groups", read_vector("groups", groups, n_rows))[1]
    schema, matrix = learn_schema(source, keep_sparse, in_place=in_place)
    declared_labels, ordered_labels = declared_classes(y)
    data = Data(
        X=matrix,
        schema=replace(schema, ignored=ignored) if ignored else schema,
        y=codes,
        classes=classes,
        weight=weight,
        complete=check_values(matrix, schema, run),
        origin=np.arange(n_rows),
        n_given=n_rows,
        groups=groups,
        string_names=source.names is not None and all(isinstance(n, str) for n in source.names),
        declared_labels=declared_labels,
        ordered_labels=ordered_labels,
        findings=tuple(source.findings),
        index=check_aligned({"X": X, "y": y, "sample_weight": sample_weight, "groups": given}),
    )
    if sample_weight is not None and not weight.all():
        data = replace(data.take(np.flatnonzero(weight)), resampled=False)
    check_two_classes(data)
    if sample_weight is not None:
        check_class_shares(data)
    return data


def check_two_classes(data: "Rows") -> None:
    if data.n_classes < 2:
        among = "" if data.n_rows == data.n_given else " among the rows in use"
        raise ValueError(
            f"y has only 1 class{among}, {listing(data.classes)}. Classification needs rows of "
            "more than one class."
        )


def check_values(X: Matrix, schema: Schema, run: Run) -> bool:
    """Refuse infinities, and return whether X is free of NaN too."""
    if all_finite(run, X.data[np.newaxis] if is_sparse(X) else X):
        return True
    rows, columns = cells_where(X, np.isinf)
    if len(rows):
        raise ValueError(
            f"Column {schema.names[columns[0]]!r} is infinite (inf) in row {rows[0]}. Replace "
            "infinities with a finite value, or with NaN to mark them as missing."
        )
    return False


def cells_where(X: Matrix, holds: np.ufunc) -> tuple[Indices, Indices]:
    """Return the rows and columns, by row, of the cells that meet a test which zero fails."""
    if isinstance(X, np.ndarray):
        rows, columns = np.nonzero(holds(X))
        return rows, columns
    if isinstance(X, SplitMatrix):
        found = [np.flatnonzero(holds(X.column(j))) for j in range(X.shape[1])]
        rows, columns = np.concatenate(found), np.repeat(range(len(found)), list(map(len, found)))
        order = np.argsort(rows, kind="stable")
        return rows[order], columns[order]
    entries = np.flatnonzero(holds(X.data))
    return np.searchsorted(X.indptr, entries, side="right") - 1, X.indices[entries]


def check_class_shares(data: "Rows") -> None:
    slight = data.class_totals < limits.MIN_CLASS_SHARE * data.class_totals.sum()
    if slight.any():
        raise ValueError(
            f"sample_weight leaves the classes {listing(data.classes[slight])} less than "
            f"{limits.MIN_CLASS_SHARE:g} of the total. Give their rows more weight, or none."
        )


def check_shape(source: Source) -> None:
    n_rows, n_columns = source.shape
    if n_columns == 0:
        raise ValueError(
            f"X has no columns: 0 feature(s) (shape={source.shape}) while a minimum of 1 is "
            "required."
        )
    if n_rows == 0:
        raise ValueError(f"X has no rows (shape={source.shape}). A fit needs at least two.")
    if n_rows > limits.MAX_ROWS or n_columns > limits.MAX_COLUMNS:
        raise ValueError(
            f"X has shape {source.shape}, past the limit of {limits.MAX_ROWS:,} rows and "
            f"{limits.MAX_COLUMNS:,} columns."
        )
