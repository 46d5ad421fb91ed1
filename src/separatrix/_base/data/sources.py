"""Arrays, lists, sparse matrices and frames behind one way of asking for a column."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from separatrix._base.data.alignment import check_aligned
from separatrix._base.data.columns import (
    Column,
    factorize,
    read_array,
    read_categorical,
    read_distinct,
    read_objects,
)
from separatrix._base.data.dask_tables import gathered, is_dask
from separatrix._base.data.records import Record, as_records, cells_of, keys_of
from separatrix._base.data.split_matrix import SplitMatrix, is_readable
from separatrix._base.data.suspicions import Finding
from separatrix._base.results.table import Table, as_column
from separatrix._base.support import limits
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Array, Codes, Matrix, TableLike

_SHORT_COLUMN = 2000


@dataclass(slots=True)
class Source:
    """A table of which nothing has been read but its shape and names."""

    shape: tuple[int, int]
    names: list[Any] | None
    column: Callable[[int], Column]
    numbers: Matrix | None = None  # the whole of it, where it is one numeric matrix
    library: str = ""  # of a frame
    findings: list[Finding] = field(default_factory=list)  # what `learn_schema` warned of

    @property
    def text_names(self) -> tuple[str, ...] | None:
        return None if self.names is None else tuple(map(str, self.names))


def default_name(position: int) -> str:
    return f"x{position}"


def is_sparse(X: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def open_table(X: TableLike) -> Source:
    if isinstance(X, np.ndarray):
        return _open_array(X)
    if isinstance(X, Table):
        return _open_columns(X.to_dict())
    if is_sparse(X):
        return _open_sparse(X)
    if isinstance(X, Source):
        return X
    if is_dask(X):
        return open_table(gathered(X, "this needs all rows at once"))
    if records := as_records(X):
        return _open_records(records)
    if isinstance(X, Mapping):
        check_aligned({f"column {name!r}": values for name, values in X.items()})
        return _open_columns(Table(X).to_dict())
    if not isinstance(X, list | tuple) and (frame := as_frame(X, "X")) is not None:
        return _open_frame(frame)
    return _open_array(_rows_as_array(X))


def as_frame(candidate: object, argument: str) -> Any:
    """Return a narwhals frame or series, or None if `candidate` is neither."""
    import narwhals.stable.v2 as nw

    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(candidate, arrow.RecordBatch):
        candidate = arrow.Table.from_batches([candidate])  # as an array it would lose its names
    if arrow is not None and isinstance(candidate, arrow.DictionaryArray):
        candidate = arrow.chunked_array([candidate])  # and this its order
    try:
        frame = nw.from_native(candidate, pass_through=True, allow_series=True)
    except nw.exceptions.DuplicateError:
        _check_unique(list(getattr(candidate, "column_names", None) or candidate.columns))  # type: ignore[attr-defined]
        raise
    if isinstance(frame, nw.LazyFrame):
        raise ValueError(f"{argument} is a lazy frame. Collect it first.")
    return frame if isinstance(frame, nw.DataFrame | nw.Series) else None


def declared_levels(series: Any) -> tuple[list[Any], bool]:
    """Return the levels as the author of a narwhals series listed them, and whether they rank.

    The list is empty where its order is an accident, as in an Arrow dictionary or polars'
    Categorical, which follow the rows.
    """
    import narwhals.stable.v2 as nw

    if series.dtype not in (nw.Categorical, nw.Enum):
        return [], False
    native = getattr(series.to_native(), "dtype", None)
    if hasattr(native, "pyarrow_dtype"):
        # pandas has no accessor for the levels of an Arrow dictionary.
        series = nw.from_native(series.to_frame().to_arrow().column(0), series_only=True)
    ordered = series.dtype == nw.Enum or nw.is_ordered_categorical(series)
    listed = ordered or hasattr(native, "ordered")  # only pandas' own categoricals have that
    return (series.cat.get_categories().to_list() if listed else []), ordered


def _open_frame(frame: Any) -> Source:
    if len(frame.shape) != 2:
        raise _not_two_dimensional(frame.shape)
    names = frame.columns
    _check_unique(names)

    def column(j: int) -> Column:
        return _read_series(frame.get_column(names[j]))

    return Source(frame.shape, names, column, library=str(frame.implementation))


def _read_series(series: Any) -> Column:
    import narwhals.stable.v2 as nw

    name, dtype = str(series.name), series.dtype
    if dtype.is_float() and (values := series.to_numpy()).dtype.kind == "f":
        return read_array(name, values)
    if dtype.is_float():
        return read_array(name, series.cast(nw.Float64).to_numpy())
    if dtype in (nw.Int128, nw.UInt128):
        return Column(series.cast(nw.Float64).to_numpy(), cells=series.to_list)
    if dtype.is_integer():
        # Through NumPy, since Arrow refuses to cast integers that float64 would round.
        if not series.null_count():
            return read_array(name, series.to_numpy())
        values = np.where(series.is_null().to_numpy(), np.nan, series.fill_null(0).to_numpy())
        return Column(values, cells=series.to_list)
    if dtype in (nw.Categorical, nw.Enum):
        return read_categorical(*_factorize_categorical(series), *declared_levels(series))
    if dtype in (nw.Datetime, nw.Duration):
        return replace(read_array(name, series.to_numpy()), zone=getattr(dtype, "time_zone", None))
    if hasattr(getattr(native := series.to_native(), "dtype", None), "storage"):  # pandas' text
        codes, texts = native.factorize(use_na_sentinel=False)
        return read_distinct(name, texts.tolist(), codes)
    return read_objects(name, series.to_list())


def _factorize_categorical(series: Any) -> tuple[list[Any], Codes]:
    """Return the cells that occur, and each row's position among them, from the frame's codes."""
    # For a short column, asking the frame for its codes costs more than it saves.
    native: Any = series.to_native() if len(series) > _SHORT_COLUMN else None
    if hasattr(getattr(native, "dtype", None), "ordered"):  # pandas' own
        codes = native.cat.codes.to_numpy()
    elif hasattr(native, "to_physical"):  # polars
        codes = native.to_physical().cast(int).fill_null(-1).to_numpy()
    else:
        return factorize(str(series.name), series.to_list())
    codes = codes.astype(np.intp) + 1  # missing values were -1
    example = np.full(codes.max(initial=0) + 1, -1)
    example[codes] = np.arange(len(codes))
    positions = np.cumsum(example >= 0, dtype=np.int32) - 1
    return series[example[example >= 0]].to_list(), positions[codes]


def _open_columns(columns: dict[str, Array]) -> Source:
    names, arrays = list(columns), list(columns.values())
    shape = (len(arrays[0]) if arrays else 0, len(arrays))
    return Source(shape, names, lambda j: read_array(names[j], arrays[j]))


def _open_records(records: Sequence[Record]) -> Source:
    names = keys_of(records)
    _check_unique(names)
    shape = len(records), len(names)
    return Source(shape, names, lambda j: read_objects(str(names[j]), cells_of(records, names[j])))


def _open_array(array: Array) -> Source:
    if array.dtype.names and array.ndim == 1:
        return _open_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise _not_two_dimensional(array.shape)
    masked = type(array) is not np.ndarray and hasattr(array, "mask")
    array = array if masked else np.asarray(array)
    numbers = array if array.dtype.kind in "iuf" and not masked else None
    return Source(array.shape, None, lambda j: read_array(default_name(j), array[:, j]), numbers)


def _open_sparse(matrix: Any) -> Source:
    if matrix.ndim != 2:
        raise _not_two_dimensional(matrix.shape)
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported: X is a sparse matrix of complex numbers.")

    def column(j: int) -> Column:
        return Column(matrix.tocsc()[:, [j]].toarray().ravel().astype(np.float64))

    return Source(matrix.shape, None, column, matrix)


def as_float_matrix(numbers: Matrix, keep_sparse: bool, in_place: bool = False) -> Matrix:
    """Return float64 values, without a copy where they are that already, and dense or CSR.

    With `in_place`, a dense array of another type becomes a `SplitMatrix` of its own memory.
    """
    if isinstance(numbers, SplitMatrix):
        return numbers if in_place else np.asarray(numbers)
    n_rows, n_columns = numbers.shape
    if isinstance(numbers, np.ndarray):
        if numbers.dtype == np.float64 and numbers.flags.aligned:
            return numbers
        if in_place and is_readable(numbers):
            return SplitMatrix.of(numbers)
        limits.check_cells("X as float64", n_rows, n_columns, "Use fewer rows or columns.")
        return numbers.astype(np.float64)
    import scipy.sparse

    if not keep_sparse:
        cure = (
            "LinearSVM, penalised logistic regression and multinomial or Bernoulli naive Bayes "
            "keep it sparse."
        )
        limits.check_cells("The sparse X, made dense,", n_rows, n_columns, cure)
    # A CSR matrix of float64 lends its arrays, unless they must be put in order.
    sparse = scipy.sparse.csr_array(numbers.astype(np.float64, copy=numbers.format != "csr"))
    sparse.check_format()
    arrays = sparse.data, sparse.indices, sparse.indptr
    if not (sparse.has_canonical_format and all(array.flags.c_contiguous for array in arrays)):
        sparse = sparse.copy()
        sparse.sum_duplicates()
    return sparse if keep_sparse else sparse.toarray()


def blank_source(source: Source, columns: tuple[int, ...]) -> Source:
    """Return the table with zeros for these columns, which are then never read."""
    if not columns:
        return source
    blanks, zeros = set(columns), Column(np.broadcast_to(0.0, source.shape[0]))
    numbers = None if source.numbers is None else blank_columns(source.numbers, columns)
    return replace(
        source, column=lambda j: zeros if j in blanks else source.column(j), numbers=numbers
    )


def blank_columns(X: Matrix, columns: tuple[int, ...]) -> Matrix:
    """Return a matrix like X with zeros in these columns."""
    if not columns:
        return X
    blank = np.zeros(X.shape[1], dtype=bool)
    blank[list(columns)] = True
    if isinstance(X, SplitMatrix):
        zeros = np.zeros(len(X), np.uint8)
        kept = (zeros if is_blank else X.column(j) for j, is_blank in enumerate(blank))
        return SplitMatrix([column[:, np.newaxis] for column in kept], len(X))
    if isinstance(X, np.ndarray):
        return np.where(blank, 0, X)
    X = X.tocsr(copy=True)
    X.data[blank[X.indices]] = 0
    return X


def _rows_as_array(rows: Any) -> Array:
    if isinstance(rows, str | os.PathLike):
        raise ValueError(f"X is {rows!r}, not a table. Read the file with pandas or polars first.")
    try:
        array = as_column(rows)
    except ValueError:
        raise ValueError("The rows of X differ in length. Give every row every column.") from None
    listed = isinstance(rows, list | tuple) and array.ndim == 2 and array.size
    # NumPy would turn a column of booleans into numbers.
    if listed and any(isinstance(cell, bool | np.bool_) for cell in rows[0]):
        return np.array(rows, dtype=object)
    return array


def _check_unique(names: list[Any]) -> None:
    repeated = [name for name, count in Counter(map(str, names)).items() if count > 1]
    if repeated:
        raise ValueError(f"Several columns are named {listing(repeated)}. Rename or drop one.")


def _not_two_dimensional(shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"X must be a table of rows and columns, but has shape {shape}. Reshape your data with "
        "reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
    )
