"""The result of `explain`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix._base.results.formatting import counted
from separatrix._base.results.summary import Part, Summary
from separatrix._base.results.table import Table
from separatrix._base.support.notices import listing
from separatrix._base.support.settings import check_integer
from separatrix._base.support.types import Array, Floats, Indices
from separatrix.evaluation.result import Result
from separatrix.explaining.cells import Cells

_MOST_COLUMNS_SHOWN = 15


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """What `explain` returns: ``base + values.sum(axis=1)`` is each row's score.

    Attributes
    ----------
    values : ndarray
        By row and column, and with more than two classes by class. Of two classes, a value above 0
        speaks for the second.
    base : float or ndarray
        The score when no column is known; one for each class if there are more than two.
    scale : str
        "log-odds" or "margin" for ``decision_function``, and otherwise "probability". For a model
        that has neither it is "prediction": 1 for the class that is predicted, and 0 for others.
    classes : ndarray
    """

    values: Floats
    base: float | Floats
    scale: str
    classes: Array
    _cells: Cells
    _caveat: str
    _n_background: int

    @property
    def exact(self) -> bool:
        """Whether these are the Shapley values to rounding. If not, printing says why."""
        return not self._caveat

    @property
    def columns(self) -> list[str]:
        """The names of the columns of `values`."""
        return list(self._cells.schema.names)

    def top(self, k: int = 3, *, of_class: Any = None) -> Table:
        """Return each row's `k` largest reasons, for or against.

        Parameters
        ----------
        k : int, default 3
        of_class : label, optional
            The class that a contribution above 0 speaks for. By default the second of two, or of
            more the one with the row's highest score.

        Returns
        -------
        Table
            The ``row``'s position in X, the reason's ``rank`` from 1, its ``column``, the ``value``
            that the row has there (None for a gap) and its ``contribution``. With more than two
            classes, also the ``class``.
        """
        positions, values, _ = self._for_class(of_class)
        k = min(check_integer("k", k, at_least=1), values.shape[1])
        columns = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :k].ravel()
        rows, cells = np.arange(len(values)).repeat(k), np.empty(len(columns), object)
        for j in np.unique(columns):
            own = columns == j
            cells[own] = self._cells.objects(j, rows[own])
        classes = {"class": self.classes[positions[rows]]} if self.values.ndim == 3 else {}
        return Table(
            {"row": rows, **classes, "rank": np.tile(np.arange(1, k + 1), len(values))}
            | {"column": np.array(self.columns, object)[columns], "value": cells}
            | {"contribution": values[rows, columns]}
        )

    def to_shap(self) -> Any:
        """Return a ``shap.Explanation``, for that package's plots."""
        import shap

        cells, labelled = self._cells, None
        if cells.schema.levels or cells.schema.times:
            labelled = cells.codes.astype(object)
            for j in (*cells.schema.levels, *cells.schema.times):
                labelled[:, j] = [cells.text(row, j) for row in range(len(labelled))]
        return shap.Explanation(
            self.values,
            base_values=np.full((len(self.values), *np.shape(self.base)), self.base),
            data=cells.codes,
            display_data=labelled,
            feature_names=self.columns,
            output_names=list(map(str, self.classes)) if self.values.ndim == 3 else None,
        )

    def summary(self) -> Summary:
        """Return the account that printing shows."""
        n_rows, n_columns = self.values.shape[:2]
        two = self.values.ndim == 2
        subject = listing(self.classes[1:]) if two else f"each of {len(self.classes):,} classes"
        source = "the training rows"
        if self._n_background:
            source = f"a background of {counted(self._n_background, 'row')}"
        account = f"The values are {'exact' if self.exact else 'not exact, but add up'}."
        if two:
            account = f"They add to a base of {self.base:.4g}, from {source}. {account}"
        else:
            account = f"They add to a base for each class, from {source}. {account}"
        names = np.array(self.columns, object)
        part: Part
        if n_rows == 1:
            position, values, base = self._for_class(None)
            caption = f"The row's {self.scale} of {listing(self.classes[position])}"
            order = np.argsort(-np.abs(values[0]), kind="stable")[:_MOST_COLUMNS_SHOWN]
            cells = [self._cells.text(0, j) for j in order]
            table = Table(
                {"column": names[order], "value": cells, "contribution": values[0, order]}
            )
            part = f"{caption} is {round(base[0] + values.sum(), 12) + 0:.4g}", table
        else:
            sizes = self._sizes()
            order = np.argsort(-sizes, kind="stable")[:_MOST_COLUMNS_SHOWN]
            table = Table({"column": names[order], "mean_size": sizes[order]})
            part = "Columns by the mean size of their values", table
        return Summary(
            f"Shapley values of {counted(n_rows, 'row')}, for the {self.scale} of {subject}",
            f"{account} {self._caveat}".strip(),
            part,
            f"{n_columns - len(table):,} more columns have smaller values."
            * (n_columns > len(table)),
        )

    def _sizes(self) -> Floats:
        """Each column's mean absolute value, over the rows and any classes."""
        return np.asarray(np.abs(self.values).mean(axis=(0, 2)[: self.values.ndim - 1]))

    def _for_class(self, label: Any) -> tuple[Indices, Floats, Floats]:
        """Return for each row a class's position, and the values and base that speak for it."""
        n_rows, labels = len(self.values), self.classes.tolist()
        if label is not None and label not in labels:
            raise ValueError(f"of_class is {label!r}, but the classes are {listing(labels, 20)}.")
        if self.values.ndim == 2:
            if label is None or labels.index(label) == 1:
                return np.ones(n_rows, np.intp), self.values, np.full(n_rows, self.base)
            base = (self.scale in ("probability", "prediction")) - self.base
            return np.zeros(n_rows, np.intp), -self.values, np.full(n_rows, base)
        if label is None:
            positions = np.argmax(self.base + self.values.sum(axis=1), axis=1)
        else:
            positions = np.full(n_rows, labels.index(label))
        return (
            positions,
            self.values[np.arange(n_rows), :, positions],
            np.take(self.base, positions),
        )
