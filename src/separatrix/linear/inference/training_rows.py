"""The rows of a fit, given again to its model, and read with that model's columns and classes."""

from dataclasses import replace

import numpy as np

from separatrix._base.data.alignment import check_aligned
from separatrix._base.data.labels import read_labels, read_weights
from separatrix._base.data.partitioned import PartitionedData, read_partitioned_data
from separatrix._base.data.training import Data, Encoded
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Array, Codes, Matrix, TableLike, VectorLike
from separatrix._core.runtime import Run


def read_again(
    model: Classifier, classes: Array, X: TableLike, y: VectorLike, weight: VectorLike, run: Run
) -> Data:
    """`classes` are the model's, in the order in which its fit numbered them."""
    encoded, vectors = model._encode(X, run), {"y": y, "sample_weight": weight}
    n_rows = encoded.shape[0]
    (labels, codes), weight = read_labels(y, n_rows), read_weights(weight, n_rows)
    check_aligned({"X": X} | vectors)
    codes, rows = _positions(labels, classes)[codes], np.flatnonzero(weight)
    if len(rows) < n_rows:
        encoded, codes, weight = encoded[rows], codes[rows], weight[rows]
    _check_classes(np.unique(codes), labels, model)
    _check_levels(encoded, model)
    return Data(encoded, model._schema, codes, classes, weight, True, rows, n_rows)


def read_partitions_again(
    model: Classifier, classes: Array, X: TableLike, y: VectorLike, weight: VectorLike, job: Job
) -> PartitionedData:
    schema = model._schema
    if len(names := tuple(map(str, X.columns))) != schema.n_columns:
        raise other_rows(f"X has the columns {listing(names)}, not {listing(schema.names)}")
    if sorted(names) == sorted(schema.names):
        X = X[[X.columns[names.index(name)] for name in schema.names]]
    layout = {"keep_sparse": False, "in_place": False}
    data = read_partitioned_data(
        X, y, weight, job, groups=None, unused=lambda _: schema.ignored, **layout
    )
    positions = _positions(data.classes, classes)
    _check_classes(np.sort(positions), data.classes, model)
    partitions = data.partitions.then(_as_fitted, model, classes, positions).kept(data.n_bytes)
    order = np.argsort(positions)
    return replace(
        data.remade(partitions, schema, job),
        classes=classes,
        class_totals=data.class_totals[order],
        class_counts=data.class_counts[order],
        complete=True,
    )


def other_rows(found: str) -> ValueError:
    return ValueError(
        f"These are not the rows to which the model was fitted: {found}. Give the X, y and "
        "sample_weight of the fit."
    )


def _positions(labels: Array, classes: Array) -> Codes:
    known = {label: k for k, label in enumerate(classes.tolist())}
    return np.array([known.get(label, -1) for label in labels.tolist()], np.int32)


def _check_classes(positions: Array, labels: Array, model: Classifier) -> None:
    if not np.array_equal(positions, np.arange(len(model.classes_))):
        raise other_rows(f"y has the classes {listing(labels)}, not {listing(model.classes_)}")


def _check_levels(X: Matrix, model: Classifier) -> None:
    if any(X[:, j].min() < 0 for j in model._schema.levels):
        raise other_rows("X has levels that training did not have")


def _as_fitted(part: Data, run: Run, model: Classifier, classes: Array, positions: Codes) -> Data:
    X = model._encode(Encoded(part.X, part.schema), run)
    _check_levels(X, model)
    return replace(part, X=X, schema=model._schema, y=positions[part.y], classes=classes)
