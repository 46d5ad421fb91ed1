"""Training data that stays on Dask's workers, as a `Data` for each partition."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np

from separatrix._base.data.alignment import (
    RowOrder,
    check_orders,
    index_of,
    order_of_part,
    order_of_parts,
)
from separatrix._base.data.columns import Column, as_level
from separatrix._base.data.dask_tables import Paired, in_partition, is_dask, paired
from separatrix._base.data.labels import (
    check_largest_weight,
    declared_classes,
    distinct_values,
    read_labels,
    read_some_weights,
    read_vector,
)
from separatrix._base.data.learning import read_columns, schema_of
from separatrix._base.data.schema import Schema, translate
from separatrix._base.data.sources import blank_source, open_table
from separatrix._base.data.split_matrix import SplitMatrix
from separatrix._base.data.survey import Survey, merged, survey, whole_column
from separatrix._base.data.suspicions import Finding, inspect_category
from separatrix._base.data.training import Data, Described, check_class_shares, check_two_classes
from separatrix._base.support.dask_partitions import DaskPartitions
from separatrix._base.support.job import Job
from separatrix._base.support.notices import each_warning_once, gather_warnings
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Array, Floats, Indices, TableLike, VectorLike
from separatrix._core.runtime import Run


@dataclass(frozen=True, eq=False)
class PartitionedData(Described):
    """What a `Data` knows of all its rows, without the rows.

    No partition is empty, but one may lack classes and levels: its codes are those of the whole.
    Its `origin` counts the rows of the whole. Its `groups` are 64-bit labels, not numbers from 0.
    """

    partitions: DaskPartitions[Data]
    schema: Schema
    classes: Array
    class_totals: Floats
    class_counts: Indices
    level_totals: dict[int, Floats]
    n_given: int
    n_bytes: int  # of all partitions
    complete: bool
    unweighted: bool
    has_groups: bool
    string_names: bool
    declared_labels: tuple[Any, ...]
    ordered_labels: bool
    findings: tuple[Finding, ...]
    resampled: bool = False  # never: folds and samples are drawn in memory

    @cached_property
    def n_rows(self) -> int:
        return int(self.class_counts.sum())

    @property
    def total_weight(self) -> float:
        return float(self.class_totals.sum())

    def with_ranks(self) -> "PartitionedData":
        schema = self.schema.with_ranks(np.empty((0, self.schema.n_columns)))[0]
        if schema is self.schema:
            return self
        totals = {j: self.level_totals[j] for j in schema.levels}
        partitions = self.partitions.then(_with_ranks)
        return replace(self, partitions=partitions, schema=schema, level_totals=totals)

    def ignoring(self, columns: tuple[int, ...]) -> "PartitionedData":
        assert columns == self.schema.ignored  # it was read for this very model
        return self

    def dense(self, *, in_place: bool = False) -> "PartitionedData":
        """It was read in the layout that its model takes."""
        return self

    def kept(self) -> "PartitionedData":
        return replace(self, partitions=self.partitions.kept(self.n_bytes))

    def remade(self, partitions: Partitions[Data], schema: Schema, job: Run) -> "PartitionedData":
        """Return the same rows with other columns. If some are categories, that takes a pass."""
        assert isinstance(partitions, DaskPartitions)
        totals = partitions.total(_level_totals, job=job) if schema.levels else {}
        return replace(self, partitions=partitions, schema=schema, level_totals=totals)


Rows: TypeAlias = Data | PartitionedData


def read_partitioned_data(
    X: TableLike,
    y: VectorLike,
    sample_weight: VectorLike | None,
    job: Job,
    *,
    keep_sparse: bool,
    in_place: bool,
    groups: VectorLike | None,
    unused: Callable[[Schema], tuple[int, ...]] | None,
) -> PartitionedData:
    """`read_training_data` for a Dask frame or array. One pass agrees on levels and classes."""
    names = tuple(map(str, X.columns)) if hasattr(X, "columns") else None
    ignored = unused(Schema(X.shape[1], names, {})) if unused else ()
    layout = {"keep_sparse": keep_sparse, "in_place": in_place}
    if y is None:
        read_labels(y)
    with each_warning_once():
        parts = paired_rows({"X": X, "y": y, "sample_weight": sample_weight, "groups": groups}, job)
        whole = parts.total(survey, ignored, layout, job=job, combine=merged)
        whole = merged(Survey([], []), whole)  # a lone partition has not met the limits yet
        if whole.labels is None:
            raise ValueError("X has no rows in any partition. A fit needs at least two.")
        check_largest_weight(*whole.heaviest)
        tallies = whole.labels.tallies
        classes = read_labels(np.array([*tallies], whole.label_type))[0]
        schema, findings = _agreed_schema(whole, ignored)
    classes = classes[[tallies[label].n_used > 0 for label in classes.tolist()]]
    listed = whole.labels.column
    declared = (listed.declared, listed.ordered) if is_dask(y) else declared_classes(y)
    shared = {
        "schema": schema,
        "classes": classes,
        "n_given": sum(whole.lengths),
        "complete": whole.complete,
        "string_names": whole.names is not None and all(isinstance(n, str) for n in whole.names),
        "declared_labels": declared[0],
        "ordered_labels": declared[1],
    }
    starts = list(accumulate(whole.lengths, initial=0))
    used = np.array([[found.get(label, 0) for label in classes.tolist()] for found in whole.used])
    earlier = used.cumsum(axis=0) - used
    own = {k: (starts[k], earlier[k], layout, shared) for k in range(len(used)) if used[k].any()}
    columns = whole.columns or {}
    data = PartitionedData(
        partitions=parts.each_with(_encoded, own),
        class_totals=np.array([tallies[label].weight for label in classes.tolist()]),
        class_counts=used.sum(axis=0),
        level_totals={
            j: np.array([columns[j].tallies[level].weight for level in levels])
            for j, levels in schema.levels.items()
        },
        n_bytes=whole.n_bytes,
        unweighted=whole.unweighted,
        has_groups=groups is not None,
        findings=findings,
        **shared,  # type: ignore[arg-type]
    )
    check_two_classes(data)
    check_class_shares(data)
    return data.kept()


def paired_rows(arguments: dict[str, Any], job: Job) -> DaskPartitions[Paired]:
    """A vector that is in memory is cut to the partitions' lengths, which takes a pass to learn."""
    arguments = {n: v.compute() if is_dask(v) and not v.ndim else v for n, v in arguments.items()}
    parts = paired({name: given for name, given in arguments.items() if is_dask(given)}, job)
    local = {name: v for name, v in arguments.items() if v is not None and not is_dask(v)}
    if not local:
        return parts
    is_indexed = any(index_of(vector) is not None for vector in local.values())
    lengths, orders = zip(*parts.each(_length_and_order, is_indexed, job=job), strict=True)
    edges = list(accumulate(lengths, initial=0))
    whole = order_of_parts(orders, edges[:-1]) if all(orders) else None
    for name, vector in local.items():
        check_orders("X", whole, name, order_of_part(index_of(vector)))
    vectors = {
        name: np.broadcast_to(v, edges[-1]) if np.isscalar(v) else read_vector(name, v, edges[-1])
        for name, v in local.items()
    }
    cuts = ({name: v[start:stop] for name, v in vectors.items()} for start, stop in pairwise(edges))
    return parts.each_with(_joined_by, {k: (cut,) for k, cut in enumerate(cuts)})


def _length_and_order(part: Paired, job: Job, with_order: bool) -> tuple[int, RowOrder | None]:
    return part.n_rows, order_of_part(index_of(part.tables["X"])) if with_order else None


def _joined_by(part: Paired, job: Job, vectors: dict[str, Array]) -> Paired:
    return part._replace(tables=part.tables | vectors)


def _agreed_schema(whole: Survey, ignored: tuple[int, ...]) -> tuple[Schema, tuple[Finding, ...]]:
    names = None if whole.names is None else tuple(map(str, whole.names))
    described, findings = {}, []
    for j, found in sorted((whole.columns or {}).items()):
        column = whole_column(found)
        if column.kind == "category":
            tallies = [found.tallies[level] for level in column.levels]
            first_rows = np.array([tally.first_row for tally in tallies])
            order = np.argsort(first_rows)
            examples = replace(column, values=order.astype(np.float64))  # a row of each level
            name, n_present = names[j] if names else f"x{j}", sum(t.n_rows for t in tallies)
            finding = inspect_category(name, examples, whole.library, n_present, first_rows[order])
            if finding:
                findings.append(finding)
                finding.warn()
            used = tuple(level for level in column.levels if found.tallies[level].n_used)
            column = replace(column, levels=used, kind="category" if used else "number")
        described[j] = column
    return replace(schema_of(whole.n_columns, names, described), ignored=ignored), tuple(findings)


def _encoded(
    part: Paired,
    job: Job,
    start: int,
    earlier: Indices,
    layout: dict[str, bool],
    shared: dict[str, Any],
) -> Data:
    given, schema = part.tables, shared["schema"]
    source = blank_source(open_table(given["X"]), schema.ignored)

    def in_agreed_levels(j: int) -> Column:
        column = source.column(j)
        if column.kind != "category":
            return column
        levels = schema.levels.get(j, ())
        codes = translate(column.values, column.levels, levels, np.nan)
        return Column(codes, "category", levels)

    with gather_warnings(), in_partition(part.number):  # the first pass gave those warnings
        agreed = replace(source, column=in_agreed_levels)
        X = read_columns(agreed, layout["keep_sparse"], layout["in_place"])[1]
        labels, y = read_labels(given["y"], part.n_rows)
        weight = read_some_weights(given.get("sample_weight"), part.n_rows)
        groups = _group_labels(given["groups"]) if "groups" in given else None
    position = {label: k for k, label in enumerate(shared["classes"].tolist())}
    y = np.array([position.get(label, -1) for label in labels.tolist()], np.int32)[y]
    origin = np.arange(start, start + part.n_rows)
    if not weight.all():
        rows = np.flatnonzero(weight)
        X = X.with_rows(rows) if isinstance(X, SplitMatrix) else X[rows]
        y, weight, origin = y[rows], weight[rows], origin[rows]
        groups = None if groups is None else groups[rows]
    return Data(X=X, y=y, weight=weight, origin=origin, groups=groups, earlier=earlier, **shared)


def _group_labels(groups: VectorLike) -> Array:
    """Return labels that agree between partitions: there may be too many groups to number."""
    distinct, codes = distinct_values("groups", read_vector("groups", groups))
    if distinct.dtype.kind in "biu":
        return distinct.astype(np.int64)[codes]
    return np.array([_as_label(as_level(group)) for group in distinct.tolist()], np.int64)[codes]


def _as_label(group: Any) -> int:
    if not isinstance(group, str) and group == int(group) and abs(group) < 2**63:
        return int(group)
    digest = hashlib.blake2b(repr(group).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def _with_ranks(part: Data, job: Job) -> Data:
    return part.with_ranks()


def _level_totals(part: Data, job: Job) -> dict[int, Floats]:
    return part.level_totals
