"""Gradient boosting of small trees."""

from collections.abc import Mapping
from numbers import Number
from typing import Any, ClassVar, Literal

import numpy as np

from separatrix._base.data.partitioned import PartitionedData
from separatrix._base.data.training import Data
from separatrix._base.data.weight_kinds import describe_weights, kind_of_weights
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support import limits
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import warn
from separatrix._base.support.settings import (
    check_choice,
    check_class_weight,
    check_integer,
    check_max_features,
    check_number,
    check_seed,
)
from separatrix._base.support.types import Floats, FoldsLike, Matrix, Progress, RandomState
from separatrix._core.runtime import Run
from separatrix.ensembles.booster import (
    Booster,
    check_rounds,
    importance_part,
    landmarks,
)
from separatrix.ensembles.course import Schedule, boost_in_memory
from separatrix.ensembles.monotone import (
    Monotone,
    by_name,
    check_monotone,
    describe_monotone,
)
from separatrix.ensembles.rounds import (
    Plan,
    column_gains,
    weight_of_a_row,
)
from separatrix.ensembles.sharding import boost_by_partition
from separatrix.trees.importance import as_shares


class GradientBoosting(Booster):
    r"""Adds up small trees, each fitted to what the earlier ones got wrong.

    Each round fits a tree to the negative gradient of the loss, weighing rows by its Hessian,
    gives every leaf a Newton step times `learning_rate`, and adds it to the score. With two classes
    the score :math:`f` is the log-odds, and a row with :math:`y = \pm 1` loses
    :math:`\log(1 + e^{-yf})` or :math:`e^{-yf/2}`. With more, each class has a score and a tree in
    every round, and the probabilities are their softmax.

    Parameters
    ----------
    n_estimators : int, default 200
        The number of rounds, or with `patience` the most.
    learning_rate : float, default 0.1
        The share of each Newton step that is taken; above 0 and at most 1.
    max_leaf_nodes : int or None, default 8
        The most leaves in a tree. The leaf that gains most is split first. None allows 4,096.
    max_depth : int, optional
        The most splits between the root and a leaf. `max_leaf_nodes` applies as well.
    subsample : float, default 1
        The share of the rows, drawn afresh without replacement, that each round learns from. With
        groups or a table of counts, each group or case is drawn with this probability.
    loss : {"log", "exponential"}, default "log"
    cv : int, array-like or splitter, optional
        The folds that choose the number of rounds to predict with. On Dask, a number of folds.
    patience : int, optional
        Stop after so many rounds without a new low in the held-out loss: that of the folds of `cv`,
        or else of a fifth of the rows. The model is then fitted to all rows.
    min_samples_leaf : int, default 1
        The fewest rows in a leaf, of those that the round learns from. A row counts as its weight,
        times its `class_weight`. With 1 there is no limit.
    l2 : float, default 0
        The penalty on a leaf's squared value. It is added to the leaf's sum of Hessians.
    max_features : {"sqrt", "log2"}, int, float or None, default None
        The columns drawn for each split: a function of their number, a count, a share, or all.
    monotone : dict, optional
        Maps a column's name or position to 1 or -1. As that column rises, the probability of the
        second of two classes never falls (1), or never rises (-1). The column may hold numbers,
        times, booleans or an ordered category.
    class_weight : "balanced" or dict, optional
        A factor on the weights of each class. The probabilities are then those of the reweighted
        rows.
    random_state : int, generator or None, default 0
        Seeds the folds, the subsamples and the draws of columns.
    n_jobs : int, optional
        The number of threads; by default all cores. It changes no result.
    progress : bool or "auto", default "auto"

    Attributes
    ----------
    risk_ : Table
        For each `round`, from 1, the mean loss on the training rows (`train`) and on held-out rows
        (`cv`), with its standard error over the folds (`cv_std`). Without `cv` or `patience`
        those two are NaN.
    best_round_ : int
        The round of least cross-validated loss, or else the last. `predict` stops there, while
        `staged_predict` goes through all rounds.
    feature_importances_ : ndarray
        Each column's share of the splits' gains, up to `best_round_`.

    Notes
    -----
    A column is split between at most 255 bins. Missing values go to the side that gains more. An
    ordered category is cut in order, and any other by a subset of its levels. Past 8 levels in a
    node, a subset's gain is lessened by what it could have reached by chance.

    Two safeguards keep a round from raising the loss of the rows that it learned from: a row's
    Hessian counts as at least a quarter of the size of its gradient, and no step is longer than
    1.75. R's gbm has neither, and leaves the Hessian out of the choice of splits.
    """

    _reads_in_place = True

    risk_: Table
    best_round_: int
    _loss: str
    _directions: dict[str, int]

    _absent: ClassVar[Mapping[str, Any]] = {
        "patience": None,
        "min_samples_leaf": 1,
        "l2": 0.0,
        "max_features": None,
        "monotone": None,
        "class_weight": None,
        "_directions": {},
    }

    _takes_sparse_partitions = False  # shards are dense

    def __init__(
        self,
        *,
        n_estimators: int = 200,
        learning_rate: float = 0.1,
        max_leaf_nodes: int | None = 8,
        max_depth: int | None = None,
        subsample: float = 1.0,
        loss: Literal["log", "exponential"] = "log",
        cv: FoldsLike = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
        patience: int | None = None,
        min_samples_leaf: int = 1,
        l2: float = 0.0,
        max_features: Literal["sqrt", "log2"] | float | None = None,
        monotone: Monotone = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.subsample = subsample
        self.loss = loss
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress
        self.patience = patience
        self.min_samples_leaf = min_samples_leaf
        self.l2 = l2
        self.max_features = max_features
        self.monotone = monotone
        self.class_weight = class_weight

    def _why_not_by_partition(self) -> str | None:
        if self.cv is None or isinstance(self.cv, Number | str):
            return None
        return "GradientBoosting needs all rows at once for a cv that is not a number of folds"

    def _fit(self, data: Data | PartitionedData, job: Job) -> None:
        factors = check_class_weight(self.class_weight, data.classes, data.class_totals)
        plan, n_rounds = self._plan(data, factors), check_rounds(self.n_estimators)
        patience = self.patience
        if patience is not None:
            patience = check_integer("patience", patience, at_least=1)
        schedule = Schedule(n_rounds, patience, self.cv)
        if isinstance(data, PartitionedData):
            course = boost_by_partition(data, factors, plan, schedule, job)
        else:
            course = boost_in_memory(data, factors, plan, schedule, job)
        self._boosted, n_rounds = course.trees, course.trees.n_rounds
        cv, cv_std = course.held_out or np.full((2, n_rounds), np.nan)
        rounds = np.arange(1, n_rounds + 1)
        self.risk_ = Table({"round": rounds, "train": course.train, "cv": cv, "cv_std": cv_std})
        self.best_round_ = _best_round(cv)
        n_credited = self.best_round_ * self._boosted.trees_per_round
        gains = column_gains(self._boosted.trees, course.gains, n_credited, data.schema.n_columns)
        self.feature_importances_ = as_shares(gains)
        self._loss, self._directions = plan.loss, by_name(plan.monotone, data)

    def _plan(self, data: Data | PartitionedData, class_factors: Floats) -> Plan:
        leaves = depth = most = limits.MAX_BOOSTED_LEAVES
        if self.max_leaf_nodes is not None:
            leaves = check_integer("max_leaf_nodes", self.max_leaf_nodes, at_least=2, at_most=most)
        if self.max_depth is not None:
            depth = min(check_integer("max_depth", self.max_depth, at_least=1), most)
        min_leaf = check_integer("min_samples_leaf", self.min_samples_leaf, at_least=1)
        l2 = check_number("l2", self.l2, at_least=0)
        if (l2 > 0 or min_leaf > 1) and kind_of_weights(data) in ("shares", "survey weights"):
            warn(
                f"{describe_weights(data)}, against which l2 and min_samples_leaf are measured. "
                "Divide the weights by their mean.",
                SuspiciousDataWarning,
            )
        return Plan(
            loss=check_choice("loss", self.loss, ("log", "exponential")),
            learning_rate=check_number("learning_rate", self.learning_rate, above=0, at_most=1),
            subsample=check_number("subsample", self.subsample, above=0, at_most=1),
            max_leaves=min(leaves, 2**depth, data.n_rows),
            max_depth=depth,
            n_drawn_columns=check_max_features(self.max_features, data.schema.n_columns),
            seed=check_seed(self.random_state),
            l2=l2,
            min_weight=min_leaf if min_leaf > 1 else 0,
            row_weight=weight_of_a_row(data, class_factors) if data.schema.levels else 1,
            monotone=check_monotone(self.monotone, data),
        )

    def _margin(self, X: Matrix, run: Run) -> Floats:
        return self._boosted.scores_after(X, self.best_round_, run)

    def _keeps_sparse(self) -> bool:
        return True

    def _rounds_used(self, n_estimators: int) -> int:
        return _best_round(self.risk_["cv"][:n_estimators])

    def _summary(self) -> Summary:
        boosted, risk = self._boosted, self.risk_
        leaves = (np.diff(boosted.trees.starts).mean() + 1) / 2
        trees = "one tree" if boosted.trees_per_round == 1 else "a tree for each class"
        if np.isnan(risk["cv"]).all():
            risk, choice = risk[["round", "train"]], "Set cv to choose the number of rounds."
        elif self.best_round_ == len(risk):
            choice = "The cross-validated loss is least in the last round, so more may do better."
        else:
            choice = f"Predicts at round {self.best_round_:,}, of least cross-validated loss."
        return Summary(
            f"Gradient boosting with {self._loss} loss, {len(self.classes_):,} classes",
            f"{len(risk):,} rounds of {trees}, with {leaves:.1f} leaves on average.\n{choice}",
            ("Mean loss", risk[landmarks(len(risk), self.best_round_)]),
            describe_monotone(self._directions),
            importance_part(self.feature_importances_, self._schema),
        )

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        n_rounds = self._boosted.n_rounds
        require(
            type(self.best_round_) is int and 1 <= self.best_round_ <= n_rounds,
            "its best round is out of range",
        )
        require_array("the risk curve", self.risk_["cv"], np.float64, n_rounds)


def _best_round(cv_risks: Floats) -> int:
    return len(cv_risks) if np.isnan(cv_risks[0]) else int(cv_risks.argmin()) + 1
