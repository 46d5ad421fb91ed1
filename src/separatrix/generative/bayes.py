"""What the generative models share: priors, and the way from class scores to predictions."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.sources import is_sparse
from separatrix._base.numerics.softmax import softmax
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.parallel import map_on_threads
from separatrix._base.support.settings import check_priors
from separatrix._base.support.types import Floats, Matrix
from separatrix._core.runtime import Run

_CELLS_PER_BLOCK = 1 << 17
_FEWEST_ROWS_PER_BLOCK = 128


class BayesClassifier(Classifier):
    """A model that supplies `_learn` and `_scores`."""

    priors_: Floats

    def _why_not_by_partition(self) -> str | None:
        return None

    def _fit(self, data: Rows, job: Job) -> None:
        self.priors_ = check_priors(vars(self)["priors"], data.classes, data.class_totals)
        self._learn(data, job)
        # This fills the caches, since scikit-learn wants prediction to change nothing.
        self._all_scores(np.empty((0, self.n_features_in_)), job)

    def _learn(self, data: Rows, job: Job) -> None:
        """Estimate the class densities."""
        raise NotImplementedError

    def _scores(self, X: Floats) -> Floats:
        """Return log prior plus log density per row and class, up to a constant per row."""
        raise NotImplementedError

    def _trial(self) -> Self:
        """Return a twin of a half-fitted model, on which to try scores without filling caches."""
        twin = object.__new__(type(self))
        vars(twin).update(self._state())
        return twin

    def _width(self) -> int:
        """The most columns that `_scores` works on at once."""
        return max(self.n_features_in_, len(self.classes_))

    def _by_blocks(self, function: Callable[[Matrix], Floats], X: Matrix, run: Run) -> Floats:
        """Apply a function of rows, block by block on the job's threads."""
        n_rows = X.shape[0]
        # A slice of a sparse matrix is a slow copy, so its blocks are long.
        width = 1 + X.nnz // (8 * n_rows + 1) if is_sparse(X) else self._width()
        if not isinstance(run, Job) or len(blocks := row_blocks(n_rows, width)) <= 1:
            return function(X)
        return np.concatenate(map_on_threads(lambda rows: function(X[rows]), blocks, run))

    def _all_scores(self, X: Floats, run: Run) -> Floats:
        return self._by_blocks(self._scores, X, run)

    def _margin(self, X: Floats, run: Run) -> Floats:
        scores = self._all_scores(X, run)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _proba(self, X: Floats, run: Run) -> Floats:
        return softmax(self._margin(X, run))

    def _prior_table(self) -> Table:
        return Table({"class": self.classes_, "prior": self.priors_})

    def _by_class(self, heading: str, rows: Sequence[str], values: Floats) -> Table:
        """Return a table with a column per class, from values with a row per class."""
        columns = dict(zip(map(str, self.classes_), values, strict=True))
        while heading in columns:
            heading += "_"
        return Table({heading: rows, **columns})

    def _check_fitted_state(self) -> None:
        require_positive("priors_", self.priors_, len(self.classes_))


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Return runs of rows that fit in the cache."""
    step = max(_FEWEST_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // width)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def require_finite(name: str, array: Floats, *shape: int | None) -> None:
    require_array(name, array, np.float64, *shape)
    require(np.isfinite(array).all(), f"a value in {name} is not finite")


def require_positive(name: str, array: Floats, *shape: int | None) -> None:
    require_finite(name, array, *shape)
    require((array > 0).all(), f"a value in {name} is not positive")
