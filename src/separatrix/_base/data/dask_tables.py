"""Telling Dask's collections, and pairing the partitions of several. Dask is imported only then."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from separatrix._base.support.dask_partitions import DaskPartitions
from separatrix._base.support.exceptions import DataConversionWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import warn

FIT_BY_PARTITION = (
    "LogisticRegression, LeastSquares, LDA, QDA, NaiveBayes and GradientBoosting can fit by "
    "partition"
)


class UnlikePartitions(ValueError):
    """Arguments that could be used if they were gathered."""


class Paired(NamedTuple):
    """One partition of each argument, by the argument's name. All have the same length."""

    number: int
    n_rows: int
    tables: dict[str, Any]


def is_dask_frame(candidate: object) -> bool:
    """A series counts as one."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(candidate, frames.DataFrame | frames.Series)


def is_dask_array(candidate: object) -> bool:
    arrays = sys.modules.get("dask.array")
    return arrays is not None and isinstance(candidate, arrays.Array)


def is_dask(candidate: object) -> bool:
    return "dask" in sys.modules and (is_dask_frame(candidate) or is_dask_array(candidate))


def has_unknown_columns(X: Any) -> bool:
    """As after a choice of an array's columns that depends on its values."""
    return is_dask_array(X) and math.isnan(X.shape[1])


def gathered(X: Any, reason: str) -> Any:
    """Return a Dask array as one in memory, with a warning. Refuse a Dask frame."""
    if is_dask_frame(X):
        raise ValueError(
            f"X is a lazy Dask frame, but {reason}. Collect it first, or a sample of it, with "
            f".compute(). {FIT_BY_PARTITION}."
        )
    warn(
        f"X is a Dask array, but {reason}, so it is gathered in this process's memory. Call "
        f".compute() to say so. {FIT_BY_PARTITION}.",
        DataConversionWarning,
    )
    return X.compute()


def paired(collections: Mapping[str, Any], job: Job) -> DaskPartitions[Paired]:
    """Pair partitions by their position. The first collection decides how arrays are cut."""
    import dask

    (lead_name, lead), *_ = collections.items()
    if is_dask_array(lead) and len(collections) > 1:
        collections = _cut_alike(collections)
        lead = collections[lead_name]
    n_parts = _n_partitions(lead)
    for name, collection in collections.items():
        if _n_partitions(collection) != n_parts:
            raise _unlike(f"{name} has {_n_partitions(collection)} partitions", lead_name, n_parts)

    frames = {name: c for name, c in collections.items() if is_dask_frame(c)}
    arrays = {name: c for name, c in collections.items() if name not in frames}
    inputs = [
        c.rechunk(dict.fromkeys(range(1, c.ndim), -1)).to_delayed(optimize_graph=False).ravel()
        for c in arrays.values()
    ]
    if frames:
        # As one expression, the frames share their reading and any shuffle. Tuning would merge
        # files by the columns in use, and so differently for each.
        with dask.config.set({"optimization.tune.active": False}):
            inputs.append(_zipped(list(frames.values())).to_delayed())
    graph = {key: task for parts in inputs for key, task in parts[0].dask.items()}
    name = f"separatrix_pair-{dask.base.tokenize(*(parts[0].key for parts in inputs), *frames)}"
    for k, parts in enumerate(zip(*inputs, strict=True)):
        pair = partial(_paired, k, lead_name, [*arrays, *frames], bool(frames))
        graph[name, k] = (pair, *(part.key for part in parts))
    return DaskPartitions.of(graph, [(name, k) for k in range(n_parts)], job)


@contextmanager
def in_partition(number: int) -> Iterator[None]:
    """Have an error say where it arose, since the rows that it names count from there."""
    try:
        yield
    except (ValueError, TypeError) as error:
        error.args = (f"In partition {number}: {error}",)
        raise


def _n_partitions(collection: Any) -> int:
    return int(collection.numblocks[0] if is_dask_array(collection) else collection.npartitions)


def _cut_alike(collections: Mapping[str, Any]) -> Mapping[str, Any]:
    """Cut the arrays as the first is cut, where their lengths are known and allow it."""
    lead = next(iter(collections.values()))
    arrays = {name: c for name, c in collections.items() if is_dask_array(c)}
    alike = {name: c for name, c in arrays.items() if c.shape[0] == lead.shape[0]}
    return {**collections, **{name: c.rechunk({0: lead.chunks[0]}) for name, c in alike.items()}}


def _zipped(frames: list[Any]) -> Any:
    import dask.dataframe

    as_they_are = {"enforce_metadata": False, "transform_divisions": False}
    return dask.dataframe.map_partitions(  # type: ignore[no-untyped-call]
        _together, *frames, meta=frames[0]._meta, align_dataframes=False, **as_they_are
    )


def _together(*frames: Any) -> tuple[Any, ...]:
    return frames


def _paired(number: int, lead: str, names: list[str], ends_in_frames: bool, *parts: Any) -> Paired:
    tables = dict(zip(names, (*parts[:-1], *parts[-1]) if ends_in_frames else parts, strict=True))
    n_rows = tables[lead].shape[0]
    for name, table in tables.items():
        if table.shape[0] != n_rows:
            raise _unlike(f"Partition {number} of {name} has {table.shape[0]} rows", lead, n_rows)
    return Paired(number, n_rows, tables)


def _unlike(found: str, lead: str, expected: int) -> UnlikePartitions:
    return UnlikePartitions(
        f"{found}, but {lead} has {expected}. Rows are paired partition by partition, so take both "
        "from one Dask frame, after any filter or repartition."
    )
