"""Labels beside a model's answers, in memory or in the partitions of Dask collections."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from separatrix._base.data.alignment import check_aligned
from separatrix._base.data.class_names import warn_of_default_positive
from separatrix._base.data.dask_tables import (
    Paired,
    UnlikePartitions,
    in_partition,
    is_dask,
    is_dask_frame,
    paired,
)
from separatrix._base.data.labels import check_largest_weight, read_labels, read_some_weights
from separatrix._base.support.exceptions import DataConversionWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import each_warning_once, warn
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Array, Codes, Floats, VectorLike
from separatrix._core.runtime import Run
from separatrix.evaluation.inputs import read_truth, unsorted_classes

Reader = Callable[[Any, int], Any]  # of the answers for so many rows


class Judged(NamedTuple):
    """Some of the rows, at least one."""

    classes: Array  # of all rows
    codes: Codes
    answer: Any
    weight: Floats


@contextmanager
def judged_rows(
    y: VectorLike,
    name: str,
    answer: Any,
    read: Reader,
    sample_weight: VectorLike | None,
    positive: Any,
) -> Iterator[tuple[Array, Partitions[Judged], Run]]:
    """Give the classes and the rows, which stay on Dask if all the arguments are there."""
    given = {"y": y, name: answer} | ({} if sample_weight is None else {"weight": sample_weight})
    if all(map(is_dask, given.values())):
        with Job(None, "auto", "Judging") as job:
            try:
                classes, parts = _on_dask(given, name, read, job)
            except UnlikePartitions as error:
                warn(f"{error} As it is, they are gathered in memory.", DataConversionWarning)
            else:
                if positive is None and is_dask_frame(y):
                    warn_of_default_positive(unsorted_classes(y._meta, classes))
                yield classes, parts, job
                return
    y, answer, weight = map(_in_memory, (y, answer, sample_weight))
    classes, codes, weight = read_truth(y, weight, {name: answer}, positive)
    yield classes, Partitions(Judged(classes, codes, read(answer, len(codes)), weight)), Run(1)


def _in_memory(given: Any) -> Any:
    return given.compute() if is_dask(given) else given


def _on_dask(
    given: dict[str, Any], name: str, read: Reader, job: Job
) -> tuple[Array, Partitions[Judged]]:
    # The answers are few bytes a row but may cost a whole prediction, so they are always kept.
    parts = paired(given, job).then(_read, name, read).kept(None)
    with each_warning_once():
        found = {k: of for k, of in enumerate(parts.each(_overview, job=job)) if of}
        if not found:
            raise ValueError("y has no rows, so there is nothing to judge.")
        classes = read_labels(np.concatenate([labels for labels, _ in found.values()]))[0]
    number, (_, heaviest) = max(found.items(), key=lambda entry: entry[1][1])
    with in_partition(number):
        check_largest_weight(*heaviest)
    return classes, parts.each_with(_among, dict.fromkeys(found, (classes,)))


def _read(part: Paired, job: Job, name: str, read: Reader) -> Judged | None:
    if not part.n_rows:
        return None
    check_aligned(part.tables)
    with in_partition(part.number):
        weight = read_some_weights(part.tables.get("weight"), part.n_rows)
        return Judged(*read_labels(part.tables["y"]), read(part.tables[name], part.n_rows), weight)


def _overview(part: Judged | None, job: Job) -> tuple[Array, tuple[float, int]] | None:
    return part and (part.classes, (float(part.weight.max()), int(part.weight.argmax())))


def _among(part: Judged, job: Job, classes: Array) -> Judged:
    codes = np.searchsorted(classes, part.classes).astype(np.int32)[part.codes]
    return part._replace(classes=classes, codes=codes)
