"""The random forest."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from separatrix._base.data.training import Data
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.summary import Part, Summary
from separatrix._base.results.table import Table
from separatrix._base.support import limits
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing
from separatrix._base.support.settings import (
    check_choice,
    check_class_weight,
    check_integer,
    check_max_features,
    check_seed,
    is_entropy,
)
from separatrix._base.support.types import (
    Floats,
    Indices,
    Matrix,
    Progress,
    RandomState,
    TableLike,
    VectorLike,
)
from separatrix._core.nodes import LEAF, MOST_BINS, Bins
from separatrix._core.runtime import Run
from separatrix._core.trees import Plan, grow_forest, permutation_drops
from separatrix.ensembles.out_of_bag import Bootstrap, OutOfBag, importance_table
from separatrix.trees.importance import as_shares, leading_columns
from separatrix.trees.store import TreeStore

Voting = Literal["probability", "majority"]

_DROPS_AT_ONCE = 2**22
_LEAST_FACTOR = 1e-100  # keeps every vote above zero


class RandomForest(OutOfBag, Classifier):
    """Unpruned trees, each on a bootstrap sample and with columns drawn anew at every split.

    Categories are split into two sets of levels, and ordered ones are cut in order. A category of
    more than 8 levels gets credit only for the part of its gain that chance does not explain.
    Missing values go to the side that gains more.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : "sqrt", "log2", int, float or None
        The columns drawn at a split: a function of their number, a count, a share, or all. If none
        of them gives a split, more are drawn; a few more also replace categories that do no better
        than chance.
    min_samples_leaf : int
        The fewest distinct rows in a leaf; in a table of counts, the fewest cases drawn.
    max_depth : int, optional
        The most splits between the root and a leaf.
    max_bins : int, optional
        An approximation: cut numbers only between at most this many bins, set at quantiles. With
        None, or more than 256, every cut is considered.
    voting : "probability" or "majority"
        Whether a tree gives its leaf's class shares, or one vote.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows in splits and leaves. A tree's vote counts by
        the mean class weight in its leaf, so the weights still act when every leaf is pure.
    n_jobs : int, optional
        The number of threads; by default all cores.
    random_state : int, generator or None
        Draws the samples and the columns.
    progress : "auto" or bool
        Whether a long fit shows a bar.
    criterion : "gini" or "entropy"
        The impurity that splits reduce. "log_loss" is the entropy too.
    min_samples_split : int
        The fewest rows in a node that is split, counted as for `min_samples_leaf`.

    Attributes
    ----------
    oob_proba_ : array of shape (n_rows, n_classes)
        Each training row's probabilities from the trees that left it out; NaN if none did.
    oob_error_ : float
        The weighted error of those probabilities, over the rows that have them.
    oob_curve_ : Table
        That `error` for the first `n_trees` trees, and a column of it for each true class.
    feature_importances_ : array of shape (n_features,)
        Each column's share of the fall in impurity. It favours columns with many values, which
        `permutation_importance` does not.

    Notes
    -----
    R's randomForest counts votes, breaks ties at random and reads class weights as priors.
    """

    _missing_values = "native"
    _cuts_in_order = True
    _path_setting = "n_estimators"
    feature_importances_: Floats
    _trees_: TreeStore
    _n_tried_: int
    _voting_: str
    # Of the sample that reached each node, on a scale of each tree's own. Release 0.1 kept none.
    _node_weights_: NDArray[np.float32] | None

    _absent: ClassVar[Mapping[str, Any]] = {
        "_node_weights_": None,
        "criterion": "gini",
        "min_samples_split": 2,
    }

    def __init__(
        self,
        *,
        n_estimators: int = 500,
        max_features: Literal["sqrt", "log2"] | int | float | None = "sqrt",
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        max_bins: int | None = None,
        voting: Voting = "probability",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: Progress = "auto",
        criterion: Literal["gini", "entropy", "log_loss"] = "gini",
        min_samples_split: int = 2,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_bins = max_bins
        self.voting = voting
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress
        self.criterion = criterion
        self.min_samples_split = min_samples_split

    def permutation_importance(self, X: TableLike, y: VectorLike) -> Table:
        """Return how much accuracy the trees lose when a column is shuffled.

        Each tree is tested on the rows that its sample left out, so X and y must be those of
        training. The table has a row per `feature`, with the mean loss over the trees as
        `importance`, and its `std_error`.
        """
        self._require_fitted()
        with self._job() as job:
            return importance_table(self._drops(self._encode(X, job), y, job), self._schema.names)

    def _drops(self, X: Floats, y: VectorLike, job: Job) -> Iterator[Floats]:
        bootstrap, n_trees = self._bootstrap_, self._trees_.n_trees
        codes = bootstrap.recognise(X, len(X), y)
        rows = X if bootstrap.origin is None else X[bootstrap.origin], codes, bootstrap.sampler
        job.expect(n_trees, "trees")
        at_once = max(1, _DROPS_AT_ONCE // self.n_features_in_)
        for first in range(0, n_trees, at_once):
            last = min(first + at_once, n_trees)
            yield permutation_drops(job, self._trees_.walker, first, last, *rows)

    def _fit(self, data: Data, job: Job) -> None:
        n_trees, seed = check_members(self.n_estimators), check_seed(self.random_state)
        self._voting_ = check_voting(self.voting)
        self._n_tried_ = check_max_features(self.max_features, self.n_features_in_)
        plan, bootstrap = self._plan(data, job), Bootstrap.of(data, seed)
        job.expect(n_trees, "trees")
        arrays, self._node_weights_, gains, *out_of_bag = grow_forest(
            job, plan, bootstrap.sampler, n_trees, shares=self._voting_ == "probability"
        )
        self._trees_ = TreeStore(*arrays)
        self.feature_importances_ = as_shares(gains)
        self._keep_out_of_bag(data, bootstrap, *out_of_bag)

    def _plan(self, data: Data, run: Run) -> Plan:
        depth, n_bins = self.max_depth, self.max_bins
        depth = None if depth is None else check_integer("max_depth", depth, at_least=1)
        n_bins = None if n_bins is None else check_integer("max_bins", n_bins, at_least=2)
        min_leaf = check_integer("min_samples_leaf", self.min_samples_leaf, at_least=1)
        factor = None
        if self.class_weight is not None:
            factor = check_class_weight(self.class_weight, data.classes, data.class_totals)
            factor = np.maximum(factor / factor.max(), _LEAST_FACTOR)
        weight = None if data.unweighted else data.weight
        between_bins = n_bins is not None and n_bins <= MOST_BINS + 1  # one code is for NaN
        n_bins = min(n_bins or MOST_BINS, MOST_BINS)
        return Plan(
            Bins(run, data.X, data.schema.n_levels, weight, n_bins, ranked=not between_bins),
            data.y,
            data.weight,
            data.n_classes,
            entropy=is_entropy(self.criterion),
            min_split=check_integer("min_samples_split", self.min_samples_split, at_least=2),
            min_leaf=min_leaf,
            counts_cases=data.counts_cases,
            max_depth=depth,
            n_tried=self._n_tried_,
            between_bins=between_bins,
            split_factor=factor,
            risk_factor=factor,
        )

    def _proba(self, X: Matrix, run: Run) -> Floats:
        sums = np.zeros((len(X), len(self.classes_)))
        self._trees_.walker.add_leaves(run, X, sums, 0, self._trees_.n_trees)
        return _as_proba(sums)

    def _decide_along(
        self, data: Data, test: Matrix, values: Sequence[Any], job: Job
    ) -> tuple[Indices, Indices]:
        counts, positions = np.unique([check_members(v) for v in values], return_inverse=True)
        self.n_estimators = int(counts[-1])
        self._fit(data, job)

        def decide(X: Matrix) -> Indices:
            sums, decisions = np.zeros((len(X), data.n_classes)), []
            for first, last in zip([0, *counts], counts, strict=False):
                self._trees_.walker.add_leaves(job, X, sums, first, last)
                decisions.append(_as_proba(sums).argmax(axis=1))
            return np.array(decisions)[positions]

        return decide(data.X), decide(test)

    def _summary(self) -> Summary:
        title = (
            f"Random forest of {self._trees_.n_trees:,} trees, trying {self._n_tried_:,} of "
            f"{self.n_features_in_:,} columns at each split"
        )
        return Summary(title, *self._summary_parts())

    def _summary_parts(self) -> list[Part]:
        n_splits = np.count_nonzero(self._trees_.nodes[:, 0] & LEAF == 0)
        return [
            f"Classes {listing(self.classes_, 10)}; {self._voting_} voting; "
            f"{n_splits / self._trees_.n_trees + 1:,.1f} leaves in a tree on average",
            *self._out_of_bag_parts(),
            leading_columns(self.feature_importances_, self._schema),
        ]

    def _check_fitted_state(self) -> None:
        require(isinstance(self._trees_, TreeStore) and self._trees_.n_trees, "it has no trees")
        self._trees_.require_summable(self.n_features_in_, len(self.classes_))
        self._check_out_of_bag(self._trees_.n_trees)
        if (weights := self._node_weights_) is not None:
            require_array("the nodes' weights", weights, np.float32, len(self._trees_.values))
        require_array("the importances", self.feature_importances_, np.float64, self.n_features_in_)


def _as_proba(votes: Floats) -> Floats:
    proba: Floats = votes / votes.sum(axis=1, keepdims=True)
    return proba


def check_members(n_estimators: Any) -> int:
    return check_integer("n_estimators", n_estimators, at_least=1, at_most=limits.MAX_ROUNDS)


def check_voting(voting: Any) -> str:
    return check_choice("voting", voting, ("probability", "majority"))
