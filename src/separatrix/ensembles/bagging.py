"""Bagging of any classifier."""

from functools import partial
from typing import Any

import numpy as np

from separatrix._base.data.training import Data, Encoded
from separatrix._base.numerics.missing import impute
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.protocol.fitting import has_proba, which_are_ours
from separatrix._base.protocol.foreign import EncodedWithTable, in_training_order, indexable
from separatrix._base.protocol.wrapper import Wrapper
from separatrix._base.results.stored import require
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.notices import each_warning_once, listing
from separatrix._base.support.parallel import map_on_backend, map_on_threads
from separatrix._base.support.settings import check_seed
from separatrix._base.support.types import (
    Codes,
    Floats,
    Matrix,
    Progress,
    RandomState,
    TableLike,
    VectorLike,
)
from separatrix._core.runtime import Run
from separatrix.ensembles.forest import RandomForest, Voting, check_members, check_voting
from separatrix.ensembles.members import Member, fit_member, rows_of, with_column_shuffled
from separatrix.ensembles.out_of_bag import Bootstrap, OutOfBag, count_errors, importance_table

_MOST_COPIES = 16


class Bagging(OutOfBag, Wrapper):
    """Copies of a classifier, each fitted to a bootstrap sample, that decide together.

    Parameters
    ----------
    estimator : classifier, optional
        One of separatrix's or scikit-learn's. Each copy gets its own `random_state`. The default
        is unpruned trees: a `RandomForest` that tries every column.
    n_estimators : int
        The number of copies.
    voting : "probability" or "majority"
        Whether to average the copies' probabilities or count their votes. A classifier without
        probabilities always votes.
    n_jobs : int, optional
        The number of threads; by default all cores.
    random_state : int, generator or None
        Draws the samples and seeds the copies.
    progress : "auto" or bool
        Whether a long fit shows a bar.

    Attributes
    ----------
    oob_proba_ : array of shape (n_rows, n_classes)
        Each training row's probabilities from the copies that left it out; NaN if none did.
    oob_error_ : float
        The weighted error of those probabilities, over the rows that have them.
    oob_curve_ : Table
        That `error` for the first `n_trees` copies, and a column of it for each true class.
    feature_importances_ : array of shape (n_features,)
        Each column's share of the fall in impurity; only if the classifier has these.
    """

    _forest_: RandomForest | None
    _members_: list[Member]
    feature_importances_: Floats
    _reads_table_: bool
    _voting_: str

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 100,
        voting: Voting = "probability",
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: Progress = "auto",
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.voting = voting
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def permutation_importance(self, X: TableLike, y: VectorLike) -> Table:
        """Return how much accuracy the copies lose when a column is shuffled.

        Each copy is tested on the rows that its sample left out, so X and y must be those of
        training. The table has a row per `feature`, with the mean loss over the copies as
        `importance`, and its `std_error`.
        """
        self._require_fitted()
        with each_warning_once(), self._job() as job:
            if self._forest_ is not None:
                return self._forest_.permutation_importance(X, y)
            table = self._encode(X, job)
            values = table.X if self._reads_table_ else None
            codes = self._bootstrap_.recognise(values, _count_rows(table), y)
            job.expect(len(self._members_), "models")
            measure = partial(self._drops, table, codes)
            drops = map_on_threads(measure, range(len(self._members_)), job)
        return importance_table([np.array(drops)], self._schema.names)

    def _drops(self, table: TableLike, y: Codes, position: int) -> Floats:
        bootstrap, member = self._bootstrap_, self._members_[position]
        weight = bootstrap.sampler.draw(position)[1]
        out, rng = np.flatnonzero(weight), np.random.default_rng([bootstrap.seed, position])
        if len(out) == 0:
            return np.full(self.n_features_in_, np.nan)
        if bootstrap.counts_cases:
            # A few copies of a row stand for its cases, and each takes the values of a random case.
            copies = np.minimum(weight, _MOST_COPIES).astype(np.intp)
            out = out.repeat(copies[out])
            weight = weight[out] / copies[out]
            order = rng.choice(len(out), len(out), p=weight / weight.sum())
        else:
            weight, order = weight[out], rng.permutation(len(out))
        rows = rows_of(table, bootstrap.rows[out])

        def accuracy(X: TableLike) -> float:
            right = member.decide(X, len(out), self.classes_) == y[out]
            return float(np.average(right, weights=weight))

        shuffled = (with_column_shuffled(rows, j, order) for j in range(self.n_features_in_))
        return accuracy(rows) - np.fromiter(map(accuracy, shuffled), np.float64)

    def _fit(self, data: Data, job: Job) -> None:
        n_members, seed = check_members(self.n_estimators), check_seed(self.random_state)
        self._voting_ = check_voting(self.voting)
        self._reads_table_ = all(which_are_ours([self]))
        self._forest_, self._members_ = None, []
        if self.estimator is None:
            self._fit_forest(data, seed, job)
            return
        if not has_proba(self.estimator):
            self._voting_ = "majority"
        settings = self.estimator.get_params()
        if self._reads_table_ and any(
            name.rpartition("__")[2] == "missing" and settings[name] == "impute"
            for name in settings
        ):
            self.imputed_ = impute(data)[2]
        job.expect(n_members, "models")
        bootstrap = Bootstrap.of(data, seed)
        shared = self.estimator, data, bootstrap, self._voting_
        fitted = map_on_backend(fit_member, range(n_members), job, *shared)
        self._members_ = [member for member, _, _ in fitted]
        self._keep_out_of_bag(data, bootstrap, *count_errors(data, (found[1:] for found in fitted)))
        models = [member.model for member in self._members_ if member.model is not None]
        if models and hasattr(models[0], "feature_importances_"):
            self.feature_importances_ = np.mean([m.feature_importances_ for m in models], axis=0)

    def _fit_forest(self, data: Data, seed: int, job: Job) -> None:
        forest = RandomForest(
            n_estimators=self.n_estimators, max_features=None, voting=self.voting, random_state=seed
        )
        self._forest_ = forest._fit_in_job(data, job)
        for name in ("oob_error_", "oob_proba_", "oob_curve_", "feature_importances_"):
            setattr(self, name, getattr(forest, name))

    def _encode(self, table: TableLike, run: Run) -> Matrix:
        """Read a table once for all of our own models."""
        if self._forest_ is not None:
            return self._forest_._encode(table, run)
        if self._reads_table_:
            return Encoded(Classifier._encode(self, table, run), self._schema)
        if isinstance(table, EncodedWithTable):
            return table
        return indexable(in_training_order(table, self._schema, type(self).__name__))

    def _proba(self, X: Matrix, run: Run) -> Floats:
        if self._forest_ is not None:
            return self._forest_._proba(X, run)
        n_rows = _count_rows(X)
        with each_warning_once():
            shares = (m.shares(X, n_rows, self.classes_, self._voting_) for m in self._members_)
            return np.asarray(sum(shares), np.float64) / len(self._members_)

    def _wrapped(self) -> list[Any]:
        return [RandomForest()] if self.estimator is None else super()._wrapped()

    def _fitted_model(self) -> Any:
        return next((m.model for m in self._members_ if m.model is not None), self._forest_)

    def _allows_missing(self) -> bool:
        return self.estimator is None or super()._allows_missing()

    def _summary(self) -> Summary:
        if self._forest_ is not None:
            title = f"Bagging of {len(self.oob_curve_):,} unpruned trees"
            return Summary(title, *self._forest_._summary_parts())
        return Summary(
            f"Bagging of {len(self._members_):,} copies of {type(self._fitted_model()).__name__}",
            f"Classes {listing(self.classes_, 10)}; {self._voting_} voting",
            *self._out_of_bag_parts(),
        )

    def _check_fitted_state(self) -> None:
        if self._forest_ is not None:
            require(isinstance(self._forest_, RandomForest), "it lacks its trees")
            super()._check_fitted_state()
            return
        require(self._members_ and self._voting_, "it has no members")
        for member in self._members_:
            member.require_fit_for(self.classes_, self.n_features_in_)
        self._check_out_of_bag(len(self._members_))


def _count_rows(table: TableLike) -> int:
    rows = table.X if isinstance(table, Encoded) else table
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)
