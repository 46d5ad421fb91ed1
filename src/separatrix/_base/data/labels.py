"""Reading the vectors that go with a table: labels, weights, groups and fold labels."""

import sys
from typing import Any

import numpy as np

from separatrix._base.data.columns import as_level, factorize, is_missing, is_number, read_array
from separatrix._base.data.sources import as_frame, declared_levels, is_sparse
from separatrix._base.data.suspicions import look_alikes
from separatrix._base.results.table import Table, as_column
from separatrix._base.support import limits
from separatrix._base.support.exceptions import DataConversionWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Array, Codes, Floats, VectorLike

_COUNTING_RANGE = 1 << 16


def read_vector(name: str, vector: VectorLike, n_rows: int | None = None) -> Array:
    """Return one value per row, none missing, in the type that the values came in."""
    values = _comparable(_as_array(name, vector))
    if values.ndim == 2 and values.shape[1] == 1:
        if name == "y":
            warn(
                "A column-vector y was passed when a 1d array was expected. It was read as one "
                "label per row; pass y.ravel() to say so.",
                DataConversionWarning,
            )
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, one value a row; got shape {values.shape}.")
    if n_rows is not None and len(values) != n_rows:
        raise ValueError(f"{name} has {len(values)} values, but there are {n_rows} rows.")
    if values.dtype.kind in "fMmO":
        gaps = _missing_objects(name, values) if values.dtype == object else ~np.isfinite(values)
        if gaps.any():
            row = int(np.argmax(gaps))
            infinite = values.dtype.kind == "f" and np.isinf(values[row])
            raise ValueError(
                f"{name} is {'infinite' if infinite else 'missing (NaN)'} in row {row}, and in "
                f"{gaps.sum():,} rows in all. Fill in those values or drop the rows."
            )
    if values.dtype == object and not any(isinstance(value, str) for value in values[:1]):
        return as_column(values.tolist())
    return values


def distinct_values(name: str, values: Array) -> tuple[Array, Codes]:
    """Return the sorted distinct values of a vector, and each row's position among them."""
    if values.dtype == object:
        distinct, codes = factorize(name, values.tolist())
        try:
            order = sorted(range(len(distinct)), key=distinct.__getitem__)
        except TypeError:
            if any(isinstance(value, str) for value in distinct):
                fault = f"mixes text with other values: {listing(distinct)}. Use one kind."
            else:
                fault = f"has values without an order: {listing(distinct)}. Convert them to text."
            raise ValueError(f"{name} {fault}") from None
        return np.array(distinct, dtype=object)[order], np.argsort(order).astype(np.int32)[codes]
    if values.dtype.kind in "biu" and len(values):
        low, high = int(values.min()), int(values.max())
        if high == low + 1:  # two classes, as a rule: nothing lies between them
            return np.array([low, high], values.dtype), (values != low).astype(np.int32)
        if low > -_COUNTING_RANGE and high < _COUNTING_RANGE:  # counting beats sorting
            offsets = values.astype(np.intp) - low
            present = np.bincount(offsets) > 0
            found = (np.flatnonzero(present) + low).astype(values.dtype)
            return found, (np.cumsum(present, dtype=np.int32) - 1)[offsets]
    found, positions = np.unique(values, return_inverse=True)
    return found, positions.astype(np.int32)


def read_labels(y: VectorLike, n_rows: int | None = None) -> tuple[Array, Codes]:
    """Return the sorted classes, and each row's position among them."""
    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    values = read_vector("y", y, n_rows)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: y holds complex numbers.")
    decimals = values.dtype == object and all(map(is_number, values))
    if (decimals or values.dtype.kind == "f") and np.any(fractional := values % 1 != 0):
        raise ValueError(
            f"Unknown label type: y looks continuous, with values such as "
            f"{values[np.argmax(fractional)]}. Classification needs labels: cut y into classes."
        )
    classes, codes = distinct_values("y", values)
    if len(classes) > limits.MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, past the limit of {limits.MAX_CLASSES:,}. If it "
            "is a measurement or an identifier, it is not the column to classify by."
        )
    if classes.dtype.kind in "OSU" and (alike := look_alikes("y", map(as_level, classes), False)):
        alike.warn()
    return classes, codes


def declared_classes(y: VectorLike) -> tuple[tuple[Any, ...], bool]:
    """Return the labels as a categorical y lists them, if it does, and whether they rank."""
    if isinstance(y, list | tuple | Table) or isinstance(getattr(y, "dtype", None), np.dtype):
        return (), False
    if hasattr(y, "categories"):  # a bare pandas Categorical, or an index of one
        return tuple(y.categories.tolist()), bool(y.ordered)
    if (arrow := sys.modules.get("pyarrow")) and isinstance(y, arrow.Array):
        y = arrow.chunked_array([y])  # narwhals reads only these
    if (frame := as_frame(y, "y")) is None:
        return (), False
    labels, ordered = declared_levels(frame if len(frame.shape) == 1 else frame[:, 0])
    return tuple(labels), ordered


def order_if_unsorted(declared: tuple[Any, ...], classes: Array) -> list[Any]:
    """Return the classes in their declared order, or nothing if that is their sorted order."""
    labels = classes.tolist()
    occurring = set(labels)
    order = [label for label in declared if label in occurring]
    return order if len(order) == len(labels) and order != labels else []


def read_weights(sample_weight: VectorLike | None, n_rows: int) -> Floats:
    """Return a fresh array of weights: finite, not negative and not all zero."""
    weight = read_some_weights(sample_weight, n_rows)
    if sample_weight is not None:
        check_largest_weight(weight.max(initial=0), int(np.argmax(weight)) if n_rows else 0)
    return weight


def read_some_weights(sample_weight: VectorLike | None, n_rows: int) -> Floats:
    """`read_weights` for a part of the rows, in which all may be zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    if is_number(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    values = read_vector("sample_weight", sample_weight, n_rows)
    column = read_array("sample_weight", values + 0 if values.dtype == bool else values)
    if column.kind != "number":
        raise ValueError(f"sample_weight must hold numbers, but starts {listing(values[:3])}.")
    weight = np.array(column.values)
    if np.any(negative := weight < 0):
        row = np.argmax(negative)
        raise ValueError(
            f"sample_weight is negative, {weight[row]}, in row {row}. Weights are counts."
        )
    return weight


def check_largest_weight(largest: float, row: int) -> None:
    if largest == 0:
        raise ValueError("sample_weight is zero in every row, from row 0 on. Give some row weight.")
    if not limits.MIN_WEIGHT <= largest <= limits.MAX_WEIGHT:
        raise ValueError(
            f"The largest sample_weight is {largest:g}, in row {row}. Rescale the weights so that "
            f"it lies between {limits.MIN_WEIGHT:g} and {limits.MAX_WEIGHT:g}."
        )


def _as_array(name: str, vector: VectorLike) -> Array:
    if isinstance(vector, np.ma.MaskedArray):
        return as_column(vector.tolist())
    if is_sparse(vector):
        raise ValueError(f"{name} is a sparse matrix. Give one value per row.")
    if isinstance(vector, Table) and len(vector.columns) == 1:
        return vector[vector.columns[0]]
    plain = isinstance(vector, np.ndarray | list | tuple)
    if plain or (frame := as_frame(vector, name)) is None:
        return as_column(vector)
    if len(frame.shape) == 2:
        if frame.shape[1] != 1:
            raise ValueError(f"{name} has the columns {listing(frame.columns)}. Give just one.")
        frame = frame.get_column(frame.columns[0])
    # NumPy has no integers of 128 bits.
    if frame.dtype.is_numeric() and not frame.null_count() and "128" not in str(frame.dtype):
        return np.asarray(frame.to_numpy())
    return np.array(frame.to_list(), dtype=object)


def _comparable(values: Array) -> Array:
    """Return an array whose ``tolist`` gives values that equal its own."""
    if values.dtype.kind == "T":
        return values.astype(object)
    if values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] == "ns":
        coarse = values.astype(f"{values.dtype.kind}8[us]")  # nanoseconds would become integers
        return coarse if np.array_equal(coarse, values, equal_nan=True) else values
    return values


def _missing_objects(name: str, values: Array) -> Array:
    distinct, codes = factorize(name, values.tolist())
    return np.array([is_missing(value) for value in distinct], dtype=bool)[codes]
