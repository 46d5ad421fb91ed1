"""The multinomial and Bernoulli densities, for columns that count words or mark their presence."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.schema import Schema
from separatrix._base.data.training import Data
from separatrix._base.results.stored import Stored, require, require_array, require_indices
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.types import Array, Floats, Indices, Matrix
from separatrix._core import rows as compiled
from separatrix.generative.bayes import require_finite

COUNT_FORMS = ("multinomial", "bernoulli")
# Without smoothing, a word that a class never showed must still have a finite logarithm.
_LEAST_SMOOTHING = 1e-10
_COLUMNS_PER_CLASS = 10


@dataclass(frozen=True, eq=False)
class CountDensity(Stored):
    """The log density of class k is ``x @ coefficients[:, k] + constants[k]``, up to a term in x.

    For the Bernoulli form x is 1 where a column is positive, and 0 elsewhere.
    """

    form: str
    columns: Indices
    # Booleans arrive as the codes of a category. By position in `columns`, the value of each code.
    booleans: dict[int, Floats]
    coefficients: Floats
    constants: Floats

    @classmethod
    def learn(
        cls, form: str, columns: Indices, counts: Floats, data: Rows, smoothing: float
    ) -> Self:
        """`counts` is the total of `count_words`, and is overwritten."""
        smoothing = smoothing or _LEAST_SMOOTHING
        if form == "bernoulli":
            totals = data.class_totals[:, np.newaxis]
            absent = np.log((totals - counts).clip(min=0) + smoothing)
            constants = (absent - np.log(totals + 2 * smoothing)).sum(axis=1)
            logs = np.log(counts + smoothing) - absent
        else:
            counts += smoothing
            with np.errstate(over="ignore"):
                totals = counts.sum(axis=1, keepdims=True)
            if not np.isfinite(totals).all():
                raise ValueError("The counts in X add up to more than floating point can hold.")
            logs, constants = np.log(counts, out=counts), np.zeros(data.n_classes)
            logs -= np.log(totals)
        booleans = _boolean_values(data.schema, columns)
        return cls(form, columns, booleans, np.ascontiguousarray(logs.T), constants)

    def log_density(self, X: Matrix) -> Floats:
        X = _select(X, self.columns, self.booleans)
        if self.form == "bernoulli":
            X = (X > 0).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            logs: Floats = X @ self.coefficients + self.constants
        if not np.isfinite(logs).all():
            raise ValueError("A row of X has counts too large for floating point. Check its units.")
        return logs

    def table(self, schema: Schema, classes: Array) -> tuple[str, Table]:
        """List for each class the columns that speak for it most: likely there, and rare elsewhere.

        The rank is a column's term in the divergence of the class from the average class.
        """
        logs = self.coefficients
        probability = np.exp(logs if self.form == "multinomial" else -np.logaddexp(0, -logs))
        ratio = probability / probability.mean(axis=1, keepdims=True).clip(min=1e-300)
        evidence = probability * np.log(ratio.clip(min=1e-300))
        best = np.argsort(-evidence.T, kind="stable")[:, :_COLUMNS_PER_CLASS]
        rows, of_class = best.ravel(), np.repeat(np.arange(len(classes)), best.shape[1])
        shown = {
            "class": classes[of_class],
            "column": [schema.names[j] for j in self.columns[rows].tolist()],
            "probability": probability[rows, of_class],
            "times_average": ratio[rows, of_class],
        }
        title = f"{self.form.capitalize()} density of {len(self.columns):,} columns"
        return f"{title}: the most telling for each class", Table(shown)

    def require_within(self, schema: Schema, n_classes: int) -> None:
        require_indices("the counted columns", self.columns, schema.n_columns)
        require(len(self.constants) == n_classes, "its counts are for other classes")
        n_levels = schema.n_levels[self.columns]
        require(sorted(self.booleans) == np.flatnonzero(n_levels).tolist(), "its booleans differ")
        for i, values in self.booleans.items():
            require_finite("the values of a boolean", values, n_levels[i] + 1)

    def _check_state(self) -> None:
        require(self.form in COUNT_FORMS, "its density is unknown")
        require_array("the counted columns", self.columns, np.intp, None)
        require_finite("the constants of counts", self.constants, None)
        shape = len(self.columns), len(self.constants)
        require_finite("the coefficients of counts", self.coefficients, *shape)


def count_words(part: Data, form: str, columns: Indices, job: Job) -> Floats:
    """Return by class each column's total, or for the Bernoulli form the rows that have it."""
    X = _select(part.X, columns, _boolean_values(part.schema, columns))
    rows = compiled.Rows(X, part.y, part.n_classes)
    counts, any_negative = compiled.class_counts(job, rows, part.weight, form == "bernoulli")
    if any_negative and form == "multinomial":
        _refuse_negative(X, columns, part)
    return counts


def is_boolean(schema: Schema, column: int) -> bool:
    return all(isinstance(level, bool | np.bool_) for level in schema.levels[column])


def _boolean_values(schema: Schema, columns: Indices) -> dict[int, Floats]:
    booleans = {}
    for i in np.flatnonzero(schema.n_levels[columns]).tolist():
        levels = schema.levels[columns[i]]
        # An unseen level, whose code is -1, is the other of the two.
        booleans[i] = np.array([*levels, len(levels) == 1 and not levels[0]], np.float64)
    return booleans


def _select(X: Matrix, columns: Indices, booleans: dict[int, Floats]) -> Matrix:
    if len(columns) < X.shape[1] or booleans:
        X = X[:, columns]
    for i, values in booleans.items():
        X[:, i] = values[X[:, i].astype(np.intp)]
    return X


def _refuse_negative(X: Matrix, columns: Indices, data: Data) -> None:
    row, i = (side[0] for side in (X < 0).nonzero())
    raise ValueError(
        f"Negative values in data cannot be counts, and column {data.schema.names[columns[i]]!r} "
        f"is {X[row, i]:g} in row {data.origin[row]}. Give it another density, such as 'gaussian'."
    )
