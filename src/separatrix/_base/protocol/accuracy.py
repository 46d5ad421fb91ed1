"""The share of right predictions, which a model's `score` gives."""

import numpy as np

from separatrix._base.data.alignment import check_aligned
from separatrix._base.data.class_names import warn_if_labels_differ
from separatrix._base.data.dask_tables import Paired, in_partition, is_dask_frame
from separatrix._base.data.labels import (
    check_largest_weight,
    distinct_values,
    read_some_weights,
    read_vector,
    read_weights,
)
from separatrix._base.data.partitioned import paired_rows
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Array, Mask, TableLike, VectorLike

_NO_ROWS = "X has no rows, so there is nothing to score."


def share_right(
    X: TableLike, predicted: Array, y: VectorLike, sample_weight: VectorLike | None, classes: Array
) -> float:
    if not is_dask_frame(predicted):
        right = _are_right(predicted, y, classes)
        check_aligned({"X": X, "y": y, "sample_weight": sample_weight})
        return float(np.average(right, weights=read_weights(sample_weight, len(right))))
    with Job(None, "auto", "score") as job:
        parts = paired_rows({"X": predicted, "y": y, "sample_weight": sample_weight}, job)
        n_rows, total, of_right = parts.total(_tally, classes, job=job)
    if not n_rows:
        raise ValueError(_NO_ROWS)
    if not total:
        check_largest_weight(total, 0)
    return of_right / total


def _tally(part: Paired, job: Job, classes: Array) -> tuple[int, float, float]:
    if not part.n_rows:
        return 0, 0.0, 0.0
    check_aligned(part.tables)
    with in_partition(part.number):
        right = _are_right(part.tables["X"].to_numpy(), part.tables["y"], classes)
        weight = read_some_weights(part.tables.get("sample_weight"), part.n_rows)
    return part.n_rows, float(weight.sum()), float(weight @ right)


def _are_right(predicted: Array, y: VectorLike, classes: Array) -> Mask:
    truth = read_vector("y", y, len(predicted))
    if not len(truth):
        raise ValueError(_NO_ROWS)
    if any(isinstance(truth[0], t) != isinstance(predicted[0], t) for t in (str, bytes)):
        raise ValueError(
            f"y starts {listing(truth[:3])}, but the classes are {listing(classes)}. "
            "Give labels of the same kind."
        )
    labels, known = distinct_values("y", truth)[0].tolist(), classes.tolist()
    if not set(labels) <= set(known):
        warn_if_labels_differ(labels, "the model", known, always=True)
    return np.asarray(predicted.astype(object) == truth.astype(object))
