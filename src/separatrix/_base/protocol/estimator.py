"""The protocol that every model follows."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache, wraps
from typing import Any, ClassVar, Literal, Self, TypeVar, cast

import numpy as np

from separatrix._base.data.by_time import ByTime, following
from separatrix._base.data.class_names import warn_if_by_position
from separatrix._base.data.dask_tables import (
    UnlikePartitions,
    gathered,
    has_unknown_columns,
    is_dask,
    is_dask_frame,
)
from separatrix._base.data.partitioned import PartitionedData, Rows, read_partitioned_data
from separatrix._base.data.records import Record, as_records
from separatrix._base.data.schema import UNSEEN, Schema
from separatrix._base.data.sources import as_float_matrix, blank_columns, is_sparse, open_table
from separatrix._base.data.training import (
    Data,
    Encoded,
    check_two_classes,
    check_values,
    read_training_data,
)
from separatrix._base.numerics.missing import fill_missing, impute, refuse_gaps, refuse_missing
from separatrix._base.protocol.accuracy import share_right
from separatrix._base.protocol.dask_prediction import row_by_row
from separatrix._base.protocol.one_fit import answer_from_one_fit, of_one_fit
from separatrix._base.protocol.routing import Routed
from separatrix._base.results.stored import State, require, require_array
from separatrix._base.results.summary import Part, Summary
from separatrix._base.results.table import Table
from separatrix._base.support.exceptions import NotFittedError
from separatrix._base.support.job import Job
from separatrix._base.support.notices import known_to_sklearn
from separatrix._base.support.settings import check_choice
from separatrix._base.support.types import Array, Floats, Indices, Matrix, TableLike, VectorLike
from separatrix._core.runtime import Run

Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])

# Below this, setting up threads and limiting BLAS would cost more than the prediction.
_FEW_ROWS = 8


def _offered_unless(objection: str) -> Callable[[Method], Method]:
    """Hide a method from ``hasattr``, as scikit-learn expects, when the model cannot serve it."""

    def decorate(method: Method) -> Method:
        offered = of_one_fit(method)

        class Offer:
            def __get__(self, model: "Classifier | None", owner: type) -> Any:
                if model is not None and (reason := getattr(model, objection)()):
                    raise AttributeError(f"{owner.__name__} has no {method.__name__}: {reason}")
                return offered.__get__(model, owner)

        return cast(Method, wraps(method)(Offer()))  # type: ignore[arg-type]

    return decorate


class Classifier(Routed):
    """The base of every model.

    A model stores its settings in ``__init__`` and supplies `_fit`, `_summary`,
    `_check_fitted_state` and at least one of `_proba`, `_margin` and `_decide`. These see encoded,
    checked rows only. Prediction relies on what `_fit` stored, never on settings, which may have
    changed since.
    """

    # "setting": the model has a `missing` setting and sees no NaN; unseen levels are UNSEEN.
    # "native": it sees NaN, for unseen levels too. "delegated": it wraps models, and sees both.
    _missing_values: ClassVar[Literal["setting", "native", "delegated"]] = "setting"
    # Whether ordered categories reach the model as numbers: see `Schema.ranked`.
    _cuts_in_order: ClassVar[bool] = False
    # Whether X may reach the model as a `SplitMatrix`, which saves the copy to float64.
    _reads_in_place: ClassVar[bool] = False
    _takes_sparse_partitions: ClassVar[bool] = True
    # The setting along which `_decide_along` shares work.
    _path_setting: ClassVar[str | None] = None

    _estimator_type = "classifier"  # what scikit-learn read before it had tags

    classes_: Array
    n_features_in_: int
    feature_names_in_: Array
    _schema: Schema
    _fill: Floats | None
    imputed_: Table | None
    _rows_and_weight: tuple[int, float] | None  # of weighted training data

    _absent: ClassVar[Mapping[str, Any]] = {"imputed_": None, "_rows_and_weight": None}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for kind in cls.__mro__:  # mixins too, but not users' classes
            if kind.__module__.startswith("separatrix.") and kind not in Routed.__mro__:
                answer_from_one_fit(kind)

    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        groups: VectorLike | None = None,
    ) -> Self:
        """Fit the model. If that fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X : table
            An array, list of rows, sparse matrix, `Table`, or pandas, polars or Arrow frame. Text,
            categorical and boolean columns are categories. A wrapper takes what its model takes.
            Some models fit a Dask frame or array partition by partition, without gathering it.
        y : array-like
            One label per row.
        sample_weight : array-like, optional
            How many times each row counts.
        groups : array-like, optional
            A label per row, such as the patient. Every fold and sample keeps a group together.
        """
        with self._job() as job:
            if is_dask(X):
                return self._fit_on_dask(X, y, sample_weight, groups, job)
            return self._fit_in_job(self._read(X, y, sample_weight, groups, job), job)

    @row_by_row
    def predict(self, X: TableLike) -> Array:
        """Return the predicted label of each row. For a Dask frame, every answer is lazy."""
        codes = self._apply(self._decide, X)
        return self.classes_[codes]

    @_offered_unless("_why_no_proba")
    @row_by_row
    def predict_proba(self, X: TableLike) -> Floats:
        """Return each row's class probabilities, in the order of `classes_`."""
        return self._apply(self._proba, X)

    @_offered_unless("_why_no_margin")
    @row_by_row
    def decision_function(self, X: TableLike) -> Floats:
        """Return a score per row, positive for ``classes_[1]``; or else a score per class."""
        return self._apply(self._margin, X)

    def score(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> float:
        """Return the share of rows that are predicted correctly."""
        return share_right(X, self.predict(X), y, sample_weight, self.classes_)

    def summary(self) -> Summary:
        """Return an account of the fit, which prints as text and renders in a notebook."""
        self._require_fitted()
        summary = self._summary()
        notes: list[Part] = []
        if self._rows_and_weight:
            n_rows, total = self._rows_and_weight
            note = f"Fitted to {n_rows:,} rows with a total weight of {total:,.10g}."
            if note not in summary:  # a wrapper may show it for the model inside
                notes.append(note)
        if self.imputed_:
            inner = self._missing_values == "delegated"
            caption = "Imputed values" + " (each copy takes its own sample's medians)" * inner
            notes.append((caption, self.imputed_[["column", "missing", "filled_with"]]))
        return summary._followed_by(*notes)

    # What a model supplies.

    def _fit(self, data: Data, job: Job) -> None:
        """Check the settings and set the fitted attributes. `self` is a scratch copy."""
        raise NotImplementedError

    def _summary(self) -> Summary:
        raise NotImplementedError

    def _check_fitted_state(self) -> None:
        """After loading, `require` every shape and index that prediction relies on."""
        raise NotImplementedError

    def _proba(self, X: Matrix, run: Run) -> Floats:
        raise NotImplementedError

    def _margin(self, X: Matrix, run: Run) -> Floats:
        raise NotImplementedError

    def _decide(self, X: Matrix, run: Run) -> Array:
        """Return positions in `classes_`."""
        if type(self)._margin is Classifier._margin:
            return np.asarray(self._proba(X, run).argmax(axis=1))
        return decide_by_margin(self._margin(X, run))

    def _decide_along(
        self, data: Data, test: Matrix, values: Sequence[Any], job: Job
    ) -> tuple[Indices, Indices]:
        """Return what fits at each value of `_path_setting` would decide for `data` and for `test`.

        Both have a row per value, in the order given. `self` is a scratch copy, as in `_fit`.
        """
        raise NotImplementedError

    def _why_no_proba(self) -> str | None:
        return "it gives no probabilities." if type(self)._proba is Classifier._proba else None

    def _why_no_margin(self) -> str | None:
        return "use predict_proba." if type(self)._margin is Classifier._margin else None

    def _why_not_by_partition(self) -> str | None:
        """None if, with its present settings, `_fit` also takes `PartitionedData`."""
        return f"{type(self).__name__} needs all rows at once"

    def _keeps_sparse(self) -> bool:
        """Whether X may reach the model as a ``csr_array``."""
        return False

    def _takes_kernel_matrix(self) -> bool:
        return False

    def _unused_columns(self, schema: Schema) -> tuple[int, ...]:
        """Return the columns that the `formula` setting leaves out; only their names are known."""
        raise NotImplementedError

    def _read(
        self, X: TableLike, y: VectorLike, weight: VectorLike, groups: VectorLike, job: Job
    ) -> Data:
        return read_training_data(X, y, weight, job, groups=groups, **self._reading())

    # What the package calls.

    def _fit_data(self, data: Data) -> Self:
        """Fit to rows that are encoded already, such as a fold."""
        with self._job() as job:
            return self._fit_in_job(data, job)

    def _predict_along(
        self, data: Data, test: Encoded, values: Sequence[Any]
    ) -> tuple[Indices, Indices]:
        """`_decide_along` for a fold; the results are positions in ``data.classes``."""
        with self._job() as job:
            scratch, data = self._prepare(data)
            return scratch._decide_along(data, scratch._encode(test, job), values, job)

    def _apply(self, method: Callable[[Matrix, Run], Result], X: TableLike) -> Result:
        """Encode a table as in training, and call `method` on it."""
        self._require_fitted()
        if (type(X) is np.ndarray and X.ndim == 2 and len(X) <= _FEW_ROWS) or _few_records(X):
            run = Run(1)
            return method(self._encode(X, run), run)
        with Job(getattr(self, "n_jobs", None)) as job:
            return method(self._encode(X, job), job)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            message = f"This {type(self).__name__} is not fitted yet. Call fit first."
            raise known_to_sklearn(NotFittedError)(message)

    # Private to this class.

    def _reading(self) -> dict[str, Any]:
        return {
            "keep_sparse": self._keeps_sparse(),
            "in_place": self._reads_in_place,
            "unused": None if vars(self).get("formula") is None else self._unread_columns,
        }

    def _fit_on_dask(
        self, X: TableLike, y: VectorLike, weight: VectorLike, groups: VectorLike, job: Job
    ) -> Self:
        data: Rows | None = None
        if X.ndim == 2 and (reason := self._why_gathered(X)) is None:
            try:
                data = read_partitioned_data(X, y, weight, job, groups=groups, **self._reading())
            except UnlikePartitions:
                if is_dask_frame(X):
                    raise
                reason = "its chunks do not match those of the other arguments, or each other"
        if data is None:
            X = gathered(X, reason or "") if X.ndim == 2 else np.empty((0,) * X.ndim)
            data = self._read(X, y, weight, groups, job)
        return self._fit_in_job(data, job)

    def _why_gathered(self, X: TableLike) -> str | None:
        if has_unknown_columns(X):
            return "its number of columns is unknown"
        if is_sparse(X._meta) and not self._takes_sparse_partitions:
            return f"{type(self).__name__} needs all rows of a sparse matrix at once"
        return self._why_not_by_partition()

    def _unread_columns(self, schema: Schema) -> tuple[int, ...]:
        cv = vars(self).get("cv")
        time = cv._column_among(schema) if isinstance(cv, ByTime) else None
        return tuple(j for j in self._unused_columns(schema) if j != time)

    def _job(self) -> AbstractContextManager[Job]:
        progress = getattr(self, "progress", False)
        return Job(getattr(self, "n_jobs", None), progress, type(self).__name__)

    def _fit_in_job(self, data: Rows, job: Job) -> Self:
        scratch, data = self._prepare(data)  # type: ignore[arg-type]
        if isinstance(data, PartitionedData):
            data = data.kept()
        scratch._fit(data, job)  # see `_why_not_by_partition`
        self.__dict__ = vars(scratch)  # one step, so that Ctrl-C cannot leave half of each fit
        return self

    def _prepare(self, data: Data) -> tuple[Self, Data]:
        """Return an unfitted copy that knows the columns and classes, and the data it is to see."""
        check_two_classes(data)
        data = following(vars(self).get("cv"), data)
        if vars(self).get("formula") is not None:
            data = data.ignoring(self._unused_columns(data.schema))
        scratch = object.__new__(type(self))
        vars(scratch).update({k: v for k, v in self._state().items() if not self._is_learned(k)})
        scratch._fill = scratch.imputed_ = None
        weighted = not data.unweighted
        scratch._rows_and_weight = (data.n_rows, data.total_weight) if weighted else None
        if declared := data.declared_labels and data.unsorted_classes:
            for name in ("priors", "loss"):
                warn_if_by_position(name, vars(self).get(name), data.classes, declared)
        if not self._keeps_sparse():
            data = data.dense(in_place=self._reads_in_place)
        if self._cuts_in_order:
            data = data.with_ranks()
        if self._missing_values == "setting":
            if check_choice("missing", vars(self)["missing"], ("error", "impute")) == "impute":
                data, scratch._fill, scratch.imputed_ = impute(data)
            else:
                refuse_gaps(data, type(self).__name__)
        scratch._schema = data.schema
        scratch.classes_ = data.classes
        scratch.n_features_in_ = data.schema.n_columns
        if data.string_names:
            scratch.feature_names_in_ = np.array(data.schema.names, dtype=object)
        return scratch, data

    @classmethod
    @cache
    def _is_learned(cls, name: str) -> bool:
        """Fitted attributes end in an underscore, or are private and declared on the class."""
        declared = (inspect.get_annotations(kind) for kind in cls.__mro__)
        return name.endswith("_") or (name[0] == "_" and any(name in names for names in declared))

    def _encode(self, table: TableLike, run: Run) -> Matrix:
        schema, owner, keep_sparse = self._schema, type(self).__name__, self._keeps_sparse()
        unseen = np.nan if self._missing_values == "native" else UNSEEN
        if isinstance(table, Encoded):
            X = as_float_matrix(schema.recode(table.X, table.schema, unseen), keep_sparse)
            X = blank_columns(X, schema.ignored)
        elif not (records := _few_records(table)) or (X := schema.encode_plain(records)) is None:
            X = schema.encode(open_table(table), owner, unseen, keep_sparse, self._reads_in_place)
        if check_values(X, schema, run) or self._missing_values != "setting":
            return X
        if self._fill is None:
            refuse_missing(X, schema, owner)
            return X
        return fill_missing(X, self._fill)

    @classmethod
    def _older_values(cls, state: State) -> State:
        values = super()._older_values(state)
        fitted = "classes_" in state
        return {name: values[name] for name in values if fitted or not cls._is_learned(name)}

    def _check_state(self) -> None:
        self.get_params(deep=False)
        if not self.__sklearn_is_fitted__():
            return
        require(isinstance(self._schema, Schema), "it does not describe its columns")
        require(0 < self.n_features_in_ == self._schema.n_columns, "its counts of columns differ")
        require(self.classes_.ndim == 1 and len(self.classes_) > 1, "it lacks its classes")
        require(isinstance(self.imputed_, Table | None), "its imputed values are not a table")
        require(len(self._rows_and_weight or (0, 0)) == 2, "its total weight is malformed")
        if self._fill is not None:
            require_array("the imputed values", self._fill, np.float64, self.n_features_in_)
            require(np.isfinite(self._fill).all(), "an imputed value is not finite")
            for j, levels in self._schema.levels.items():
                require(self._fill[j] in (UNSEEN, len(levels) - 1), "an imputed level is unknown")
        self._check_fitted_state()

    def _repr_html_(self) -> str:
        shown = (
            self.summary() if self.__sklearn_is_fitted__() else Summary(repr(self), "Not fitted.")
        )
        return shown._repr_html_()

    def __sklearn_is_fitted__(self) -> bool:
        return "classes_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        from separatrix._base.support.sklearn_bridge import classifier_tags

        return classifier_tags(
            allow_nan=self._allows_missing(), pairwise=self._takes_kernel_matrix()
        )

    def _allows_missing(self) -> bool:
        return self._missing_values != "setting" or vars(self)["missing"] == "impute"


def _few_records(X: TableLike) -> Sequence[Record] | None:
    short = isinstance(X, dict) or (isinstance(X, list) and len(X) <= _FEW_ROWS)
    return as_records(X) if short else None


def decide_by_margin(margin: Floats) -> Indices:
    """Return positions in `classes_`; ties go to the first class."""
    return (margin > 0).astype(np.intp) if margin.ndim == 1 else np.asarray(margin.argmax(axis=1))
