"""The first pass over a table on Dask: what each partition holds, and what all hold together."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from separatrix._base.data.alignment import check_aligned
from separatrix._base.data.columns import Column, sorted_levels
from separatrix._base.data.dask_tables import Paired, UnlikePartitions, in_partition
from separatrix._base.data.labels import declared_classes, read_labels, read_some_weights
from separatrix._base.data.learning import read_columns
from separatrix._base.data.schema import PLURAL, Schema
from separatrix._base.data.sources import blank_source, is_sparse, open_table
from separatrix._base.data.split_matrix import SplitMatrix
from separatrix._base.data.training import cells_where, check_shape, check_values
from separatrix._base.support import limits
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Array, Floats, Matrix


class Tally(NamedTuple):
    """Of one level or label."""

    n_rows: int
    n_used: int  # rows of positive weight
    weight: float
    first_row: int


class Found(NamedTuple):
    """A column that has some value, or the labels."""

    column: Column  # without values
    tallies: dict[Any, Tally]
    partition: int  # the first that has a value


@dataclass(frozen=True)
class Survey:
    lengths: list[int]  # of the partitions
    used: list[dict[Any, int]]  # their rows of positive weight, by label
    names: list[Any] | None = None
    n_columns: int = 0
    library: str = ""
    columns: dict[int, Found] | None = None
    labels: Found | None = None
    label_type: Any = None
    complete: bool = True
    unweighted: bool = True
    heaviest: tuple[float, int] = (0.0, 0)  # a weight, and its row
    n_bytes: int = 0  # once encoded


def survey(part: Paired, job: Job, ignored: tuple[int, ...], layout: dict[str, bool]) -> Survey:
    if not part.n_rows:
        return Survey([0], [{}])
    given = part.tables
    with in_partition(part.number):
        source = blank_source(open_table(given["X"]), ignored)
        check_shape(source)
        classes, y = read_labels(given["y"], part.n_rows)
        weight = read_some_weights(given.get("sample_weight"), part.n_rows)
        described, X = read_columns(source, layout["keep_sparse"], layout["in_place"])
        complete = check_values(X, Schema(source.shape[1], source.text_names, {}), job)
    check_aligned(given)
    n_missing = np.zeros(source.shape[1], np.intp)
    if not complete:
        rows, gappy = cells_where(X, np.isnan)
        n_missing, complete = np.bincount(gappy, minlength=len(n_missing)), not weight[rows].any()
    columns = {}
    for j in np.flatnonzero(n_missing < part.n_rows).tolist() if source.numbers is None else ():
        column = described.get(j, Column(np.empty(0)))
        tallies = _tallies(column.levels, X[:, j], weight) if column.levels else {}
        columns[j] = Found(replace(column, levels=()), tallies, part.number)
    declared, ordered = declared_classes(given["y"])
    labels = Column(np.empty(0), "category", declared=declared, ordered=ordered)
    tallies = _tallies(classes.tolist(), y, weight)
    return Survey(
        lengths=[part.n_rows],
        used=[{label: tally.n_used for label, tally in tallies.items()}],
        names=source.names,
        n_columns=source.shape[1],
        library=source.library,
        columns=columns,
        labels=Found(labels, tallies, part.number),
        label_type=classes.dtype,
        complete=complete,
        unweighted=bool(np.all((weight == 1) | (weight == 0))),
        heaviest=(float(weight.max()), int(weight.argmax())),
        n_bytes=_size(X) + y.nbytes + 3 * weight.nbytes,  # origins and groups too
    )


def merged(first: Survey, second: Survey) -> Survey:
    """Describe the rows of `first` followed by those of `second`."""
    start = sum(first.lengths)
    lengths, used = first.lengths + second.lengths, first.used + second.used
    if second.labels is None or second.columns is None:
        return replace(first, lengths=lengths, used=used)
    if start and first.names != second.names:
        raise UnlikePartitions(
            f"Partition {second.labels.partition} has the columns {listing(second.names or ())}, "
            f"but those before it have {listing(first.names or ())}. Select the same from all."
        )
    columns = dict(first.columns or {})
    for j, found in second.columns.items():
        name = second.names[j] if second.names else f"x{j}"
        columns[j] = _joined(f"Column {name!r}", columns.get(j), found, start, limits.MAX_LEVELS)
    return replace(
        second,
        lengths=lengths,
        used=used,
        columns=columns,
        labels=_joined("y", first.labels, second.labels, start, limits.MAX_CLASSES),
        label_type=_common_type(first.label_type, second.label_type),
        complete=first.complete and second.complete,
        unweighted=first.unweighted and second.unweighted,
        heaviest=max(first.heaviest, (second.heaviest[0], start + second.heaviest[1])),
        n_bytes=first.n_bytes + second.n_bytes,
    )


def whole_column(found: Found) -> Column:
    """Return the column with all its levels, in the order that a table in memory would give."""
    order = found.column.declared if found.column.ordered else None
    return replace(found.column, levels=sorted_levels(set(found.tallies), order))


def _tallies(levels: Any, codes: Array, weight: Floats) -> dict[Any, Tally]:
    rows = np.flatnonzero(codes >= 0)
    codes, weight, n = codes[rows].astype(np.intp), weight[rows], len(levels)
    first = np.zeros(n, np.intp)
    first[codes[::-1]] = rows[::-1]
    counts = np.bincount(codes, minlength=n), np.bincount(codes[weight > 0], minlength=n)
    facts = (array.tolist() for array in (*counts, np.bincount(codes, weight, n), first))
    return {level: Tally(*of) for level, *of in zip(levels, *facts, strict=True) if of[0]}


def _joined(subject: str, first: Found | None, second: Found, start: int, most: int) -> Found:
    first = first or Found(second.column, {}, second.partition)
    if first.column.kind != second.column.kind:
        raise UnlikePartitions(
            f"{subject} holds {PLURAL[first.column.kind]} in partition {first.partition}, but "
            f"{PLURAL[second.column.kind]} in partition {second.partition}. Give it one type, "
            "with astype or with dtype= in the reader."
        )
    tallies = dict(first.tallies)
    for level, new in second.tallies.items():
        old = tallies.get(level, Tally(0, 0, 0.0, start + new.first_row))
        sums = old.n_rows + new.n_rows, old.n_used + new.n_used, old.weight + new.weight
        tallies[level] = Tally(*sums, old.first_row)
    if len(tallies) > most:
        raise ValueError(
            f"{subject} has at least {len(tallies):,} different values, past the limit of "
            f"{most:,}. Drop it if it is an identifier, or else group its values."
        )
    return Found(_with_common_list(subject, first.column, second.column), tallies, first.partition)


def _with_common_list(subject: str, first: Column, second: Column) -> Column:
    """Partitions may each list only the levels that they have. Keep the list that fits both."""
    for longer, shorter in ((first, second), (second, first)):
        remaining = iter(longer.declared)
        if all(level in remaining for level in shorter.declared) and shorter.declared:
            return longer
    if first.ordered or second.ordered:
        raise UnlikePartitions(
            f"{subject} is ordered as {listing(first.declared)} in one partition and as "
            f"{listing(second.declared)} in another. Give it one CategoricalDtype."
        )
    return replace(first, declared=())


def _common_type(first: Any, second: Any) -> Any:
    if first is None:
        return second
    alike = first.kind == second.kind or {first.kind, second.kind} <= set("biuf")
    return np.result_type(first, second) if alike else np.dtype(object)


def _size(X: Matrix) -> int:
    if is_sparse(X):
        return int(X.data.nbytes + X.indices.nbytes + X.indptr.nbytes)
    return sum(part.nbytes for part in SplitMatrix.of(X).parts)
