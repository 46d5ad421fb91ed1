"""Answering for the rows of a Dask table, partition by partition."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from separatrix._base.data.dask_tables import (
    Paired,
    has_unknown_columns,
    in_partition,
    is_dask,
    is_dask_frame,
    paired,
)
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.notices import gather_warnings, warn

Method = TypeVar("Method", bound=Callable[..., Any])

_BY_CLASS = ("predict_proba", "decision_function")
# By name, so that a worker calls the very method, and not a subclass's that has called it already.
_METHODS: dict[str, Callable[..., Any]] = {}


def row_by_row(method: Method) -> Method:
    """For a model's method that answers each row of X on its own, with an array or a `Table`.

    A Dask frame gets a lazy frame or series with its partitions and index. A Dask array gets what
    an array in memory would, though only the answers are gathered.
    """

    _METHODS[method.__qualname__] = method

    @wraps(method)
    def on_any_table(model: Any, X: Any, *arguments: Any, **named: Any) -> Any:
        if not (is_dask(X) and X.ndim == 2) or has_unknown_columns(X):
            return method(model, X, *arguments, **named)
        model._require_fitted()
        question = _Question(model, method.__qualname__, arguments, named)
        return _lazy(question, X) if is_dask_frame(X) else _gathered(question, X)

    return cast(Method, on_any_table)


class _Question:
    """A call that lacks only its rows, as one object that Dask does not look into."""

    def __init__(self, model: Any, method: str, arguments: Any, named: dict[str, Any]) -> None:
        self.model, self.name = model, method.rpartition(".")[2]
        self._method, self._arguments, self._named = method, arguments, named

    def answer(self, X: Any) -> Any:
        return _METHODS[self._method](self.model, X, *self._arguments, **self._named)


def _lazy(question: _Question, X: Any) -> Any:
    from dask.delayed import delayed

    # Answering for no rows checks the columns now, and tells Dask the types.
    with gather_warnings():
        meta = _labelled(question, X._meta)
    shared = delayed(question, traverse=False)  # one task, which each worker fetches once
    return X.map_partitions(_answer_frame, shared, meta=meta, enforce_metadata=False)


def _answer_frame(frame: Any, question: _Question, partition_info: Any = None) -> Any:
    # Dask runs a task on each core already.
    with gather_warnings() as notices, Job(1), in_partition(partition_info["number"]):
        answer = _labelled(question, frame)
    # A worker's own warnings would only reach its log.
    give = getattr(sys.modules.get("distributed"), "warn", warn)
    for notice in notices:
        give(*notice)
    return answer


def _labelled(question: _Question, frame: Any) -> Any:
    pandas, classes = sys.modules["pandas"], question.model.classes_
    answer = question.answer(frame)
    if isinstance(answer, Table):
        n_stacked = len(classes) if "class" in answer else 1  # a block of rows for each
        index = frame.index[np.tile(np.arange(len(frame)), n_stacked)]
        return pandas.DataFrame(answer.to_dict(), index)
    if question.name == "predict":
        return pandas.Series(answer, frame.index, pandas.Series(classes).dtype, "prediction")
    if answer.ndim == 1:
        return pandas.Series(answer, frame.index, name=question.name)
    by_class = question.name in _BY_CLASS and answer.shape[1] == len(classes)
    return pandas.DataFrame(answer, frame.index, classes if by_class else None)


def _gathered(question: _Question, X: Any) -> Any:
    with Job(getattr(question.model, "n_jobs", None)) as job:
        answers = paired({"X": X}, job).each(_answer_chunk, question, job=job)
    if not isinstance(answers[0], Table):
        return np.concatenate(answers)
    n_stacked = len(question.model.classes_) if "class" in answers[0] else 1
    return Table(
        {
            name: np.hstack([own[name].reshape(n_stacked, -1) for own in answers]).ravel()
            for name in answers[0].columns
        }
    )


def _answer_chunk(part: Paired, job: Job, question: _Question) -> Any:
    with in_partition(part.number):
        return question.answer(part.tables["X"])
