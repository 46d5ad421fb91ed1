"""The classification tree."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from separatrix._base.data.folds import make_folds
from separatrix._base.data.training import Data
from separatrix._base.data.weight_kinds import describe_weights, kind_of_weights
from separatrix._base.numerics.category_terms import warn_of_noisy_categories
from separatrix._base.protocol.dask_prediction import row_by_row
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.exceptions import RareClassWarning, SuspiciousDataWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.settings import (
    check_class_weight,
    check_integer,
    check_loss,
    check_number,
    check_priors,
    check_seed,
    is_entropy,
)
from separatrix._base.support.types import (
    Array,
    Floats,
    FoldsLike,
    Indices,
    Matrix,
    Progress,
    RandomState,
    TableLike,
)
from separatrix._core.nodes import KEY, Bins
from separatrix._core.runtime import Run
from separatrix._core.trees import Plan, grow_tree
from separatrix.trees import printing
from separatrix.trees.importance import as_shares, leading_columns
from separatrix.trees.pruning import CP_COLUMNS, HeldOut, PrunedTree, assemble, choose_cp, cp_table
from separatrix.trees.store import TreeStore

# The other classes are rare if one has more of the weight than this.
_DOMINANT_SHARE = 0.75


class ClassificationTree(Classifier):
    """A CART tree: grown by exact greedy splits, then pruned by cost-complexity.

    The fitted tree is the subtree with the least ``risk + cp * root risk * splits``. A row goes
    left when ``x < cut``. Categories are split into two sets of levels, and ordered ones are cut in
    order. A row that lacks the column of a split follows its surrogates, and then the majority.

    Parameters
    ----------
    cp : float, "1se" or "min"
        The least share of the root's risk that a split must save. "min" takes the subtree with the
        least cross-validated error, and "1se" the smallest one within a standard error of that.
    cv : int, array, splitter or None
        The folds for `cp_table_`. None needs a number for `cp`.
    criterion : "gini" or "entropy"
        The impurity that splits reduce. "log_loss" is the entropy too.
    min_samples_split : int
        The fewest rows in a node that is split; in a table of counts, the fewest cases.
    min_samples_leaf : int, optional
        The same for a leaf; by default a third of `min_samples_split`.
    max_depth : int, optional
        The most splits between the root and a leaf.
    max_surrogates : int
        The most surrogates kept for each split.
    priors : sequence or dict, optional
        The classes' probabilities, if they are not the shares in the data.
    loss : array of shape (n_classes, n_classes), optional
        The cost of each prediction (columns) for each true class (rows).
    n_jobs : int, optional
        The number of threads; by default all cores.
    random_state : int, generator or None
        Deals the rows into folds.
    progress : "auto" or bool
        Whether a long fit shows a bar.
    class_weight : "balanced" or dict, optional
        A factor on the weights of each class, and so on its prior. "balanced" is equal priors.

    Attributes
    ----------
    cp_table_ : Table
        A row per subtree: the least `cp` that gives it, `n_splits`, and `rel_error`,
        `cv_rel_error` and `cv_rel_std` as shares of the null error; ``cv_error`` is
        ``cv_rel_error * null_error_``. Without `cv` the last three are NaN.
    null_error_ : float
        The error, or mean loss, of the root alone.
    cp_ : float
        The value at which the tree is pruned.
    n_leaves_ : int
        The leaves of the pruned tree.
    feature_importances_ : array of shape (n_features,)
        Each column's share of the fall in impurity, as a split or as a surrogate.

    Notes
    -----
    The formulas are those of R's rpart, but the pruning sequence is exact where rpart's is
    approximate. With three or more classes, a category with more than 12 levels in a node is split
    along the first principal component of the levels' class shares.
    """

    _missing_values = "native"
    _cuts_in_order = True
    _path_setting = "cp"
    cp_table_: Table
    cp_: float
    n_leaves_: int
    null_error_: float
    feature_importances_: Floats
    _tree_: PrunedTree

    _absent: ClassVar[Mapping[str, Any]] = {"class_weight": None}

    def __init__(
        self,
        *,
        cp: float | Literal["1se", "min"] = "1se",
        cv: FoldsLike = 10,
        criterion: Literal["gini", "entropy", "log_loss"] = "gini",
        min_samples_split: int = 20,
        min_samples_leaf: int | None = None,
        max_depth: int | None = None,
        max_surrogates: int = 5,
        priors: Any = None,
        loss: Any = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: Progress = "auto",
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
    ) -> None:
        self.cp = cp
        self.cv = cv
        self.criterion = criterion
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_surrogates = max_surrogates
        self.priors = priors
        self.loss = loss
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress
        self.class_weight = class_weight

    def prune(self, cp: float | Literal["1se", "min"]) -> Self:
        """Return a new model with the subtree for `cp`; this one does not change.

        Any row of `cp_table_` can be had, also a larger tree than this one. A value below the last
        row gives the tree of that row, since no more was grown.
        """
        self._require_fitted()
        pruned = copy.copy(self)
        pruned.cp = _check_cp(cp, not np.isnan(self.cp_table_["cv_error"][0]))
        pruned._prune_at(pruned.cp)
        return pruned

    def rules(self) -> Table:
        """Return a row per leaf: `node`, `prediction`, its `probability`, `rows` and `rule`.

        The cuts are exact, so the rules sort any complete row as `predict` does.
        """
        self._require_fitted()
        return printing.rules(self._tree_, self._schema, self.classes_)

    @row_by_row
    def apply(self, X: TableLike) -> Indices:
        """Return the node at which each row ends, numbered as in `summary` and `rules`.

        That is a leaf, unless nothing tells which way a row with missing values should go.
        """
        nodes = self._apply(self._nodes, X)
        return self._tree_.numbers[nodes]

    def _fit(self, data: Data, job: Job) -> None:
        cp = _check_cp(self.cp, self.cv is not None)
        self._grow(data, 0.0 if isinstance(cp, str) else cp, self.cv, job)
        self._prune_at(cp)
        if cp == "1se":
            self._warn_of_weights(data)
        if reason := self._why_no_split():
            warn(reason, RareClassWarning)
        if data.schema.levels:
            # Splits on noise are often pruned again, but they took the place of real ones.
            grown = replace(self._tree_, cp=0).importance(self.n_features_in_)
            warn_of_noisy_categories(data, as_shares(grown), "importance before pruning")

    def _warn_of_weights(self, data: Data) -> None:
        """The 1-SE rule takes the total weight for the number of cases."""
        kind = kind_of_weights(data)
        # Under groups, the spread of the folds keeps the standard error from being too small.
        if kind == "shares" or (kind == "survey weights" and data.units is None):
            std_error = self.cp_table_["cv_rel_std"] * np.sqrt(data.weight.mean())
            rescaled = Table(self.cp_table_.to_dict() | {"cv_rel_std": std_error})
            if choose_cp(rescaled, "1se") != self.cp_:
                amount = "much" if kind == "shares" else "little"
                warn(
                    f"{describe_weights(data)}, so the 1-SE rule prunes too {amount}. Divide the "
                    "weights by their mean.",
                    SuspiciousDataWarning,
                )

    def _why_no_split(self) -> str:
        """Explain a tree that a rare outcome left at its root. For any other, return ""."""
        label = self._tree_.label[0]
        share = self._tree_.proba[0, label]
        if self.n_leaves_ > 1 or share <= _DOMINANT_SHARE or self.cp_ >= 1:
            return ""
        return (
            f"The tree is pruned to its root, and always predicts {listing(self.classes_[[label]])}"
            f", which has {share:.1%} of the weight. Pruning keeps only splits that lower the "
            "error, and a split does that only if it finds rows where a rarer class is the "
            "majority. To find where the rarer classes are more likely, give equal priors, as in "
            f"priors=[1 / {len(self.classes_)}] * {len(self.classes_)}, or a loss that makes "
            "missing them cost more."
        )

    def _decide_along(
        self, data: Data, test: Matrix, values: Sequence[Any], job: Job
    ) -> tuple[Indices, Indices]:
        cps = [_check_cp(value, self.cv is not None) for value in values]
        numbers = [cp for cp in cps if not isinstance(cp, str)]
        needs_cv = len(numbers) < len(cps)
        self._grow(data, 0.0 if needs_cv else min(numbers), self.cv if needs_cv else None, job)
        on_data, on_test = [], []
        for cp in cps:
            self._prune_at(cp)
            on_data.append(self._decide(data.X, job))
            on_test.append(self._decide(test, job))
        return np.array(on_data, dtype=np.intp), np.array(on_test, dtype=np.intp)

    def _grow(self, data: Data, least_cp: float, cv: FoldsLike, job: Job) -> None:
        costs, seed = _costs(self._priors(data), self.loss, data), check_seed(self.random_state)
        plan = self._plan(data, costs, job)
        folds = [] if cv is None else make_folds(cv, data, seed)
        total = float(data.class_totals.sum())
        penalties = [costs.root_risk * fold.train_weight(data).sum() / total for fold in folds]
        job.expect(1 + len(folds), "trees")
        to_grow = []
        for fold, penalty in zip(folds, penalties, strict=True):
            train_weight, test_weight = fold.weights or (None, None)
            to_grow.append((fold.train, fold.test, train_weight, test_weight, least_cp * penalty))
        arrays, nodes, steps = grow_tree(job, plan, least_cp * costs.root_risk, to_grow)
        tested = [fold.test_weight(data).sum() for fold in folds]
        held_out = list(map(HeldOut, steps, penalties, tested))
        self._tree_ = assemble(TreeStore(*arrays), nodes, least_cp)
        self.cp_table_ = cp_table(
            self._tree_, nodes["stopped"], held_out, total, data.units is not None
        )
        self.null_error_ = float(self._tree_.risk[0] / total)

    def _priors(self, data: Data) -> Any:
        if self.class_weight is None:
            return self.priors
        totals = check_priors(self.priors, data.classes, data.class_totals)
        totals = totals * check_class_weight(self.class_weight, data.classes, totals)
        return totals / totals.sum()

    def _plan(self, data: Data, costs: "_Costs", run: Run) -> Plan:
        min_split = check_integer("min_samples_split", self.min_samples_split, at_least=1)
        leaf, depth = self.min_samples_leaf, self.max_depth
        leaf = max(1, round(min_split / 3)) if leaf is None else leaf
        settings: dict[str, Any] = {
            "entropy": is_entropy(self.criterion),
            "min_split": min_split,
            "min_leaf": check_integer("min_samples_leaf", leaf, at_least=1),
            "counts_cases": data.counts_cases,
            "max_depth": None if depth is None else check_integer("max_depth", depth, at_least=1),
            "max_surrogates": check_integer("max_surrogates", self.max_surrogates, at_least=0),
            "split_factor": costs.split_factor,
            "risk_factor": costs.risk_factor,
            "loss": costs.loss,
        }
        bins = Bins(run, data.X, data.schema.n_levels)
        return Plan(bins, data.y, data.weight, data.n_classes, **settings)

    def _prune_at(self, cp: float | str) -> None:
        table = self.cp_table_
        self.cp_ = choose_cp(table, cp) if isinstance(cp, str) else max(cp, float(table["cp"][-1]))
        self._tree_ = replace(self._tree_, cp=self.cp_)
        self.n_leaves_ = int(self._tree_.is_split.sum()) + 1
        self.feature_importances_ = as_shares(self._tree_.importance(self.n_features_in_))

    def _nodes(self, X: Matrix, run: Run) -> Array:
        return self._tree_.walker.apply(run, X)

    def _decide(self, X: Matrix, run: Run) -> Array:
        return self._tree_.label.take(self._nodes(X, run))

    def _proba(self, X: Matrix, run: Run) -> Floats:
        return self._tree_.proba.take(self._nodes(X, run), axis=0)

    def _outline(self) -> Table:
        return printing.outline(self._tree_, self._schema)

    def _outline_proba(self) -> Floats:
        return self._tree_.proba[self._tree_.preorder]

    def _summary(self) -> Summary:
        tree, table, schema = self._tree_, self.cp_table_, self._schema
        row = np.argmax(table["n_splits"] == self.n_leaves_ - 1)
        error = f"Training error: {table['rel_error'][row] * self.null_error_:.4g}"
        if np.isnan(table["cv_error"][row]):
            table = table[CP_COLUMNS[:3]]
        else:
            error += (
                f"\nCV error: {table['cv_rel_error'][row]:.4g} (relative) x {self.null_error_:.4g}"
                f" (null) = {table['cv_error'][row]:.4g}, standard error "
                f"{table['cv_rel_std'][row] * self.null_error_:.2g}"
            )
        used = [schema.names[j] for j in np.unique(tree.store.nodes[tree.is_split, 0] & KEY)]
        return Summary(
            f"Classification tree with {self.n_leaves_:,} "
            f"{'leaves' if used else 'leaf'}, pruned at cp = {self.cp_:.4g}",
            f"{tree.n_rows[0]:,} rows; classes {listing(self.classes_, 10)}\n"
            f"Columns used: {listing(used, 20) or 'none'}\n"
            f"Root node error: {tree.risk[0]:.7g}/{tree.risk[0] / self.null_error_:.7g} = "
            f"{self.null_error_:.4g}\n{error}",
            self._why_no_split(),
            ("Subtrees", table),
            leading_columns(self.feature_importances_, schema),
            ("Tree", printing.printed(tree, schema, self.classes_)),
        )

    def _check_fitted_state(self) -> None:
        require(isinstance(self._tree_, PrunedTree), "it lacks its tree")
        self._tree_.require_fit_for(self._schema, len(self.classes_))
        require(self.cp_table_.columns == CP_COLUMNS and len(self.cp_table_), "it lacks cp_table_")
        require_array("the importances", self.feature_importances_, np.float64, self.n_features_in_)


def _check_cp(cp: Any, has_cv: bool) -> Any:
    if not isinstance(cp, str):
        return check_number("cp", cp, at_least=0)
    if cp not in ("1se", "min"):
        raise ValueError(f"cp is {cp!r}. It must be '1se', 'min' or a number of at least 0.")
    if not has_cv:
        raise ValueError(
            f"cp is {cp!r}, which needs cross-validation, but cv is None. Give cv a number of "
            "folds, or cp a number: 0 keeps every split that saves an error."
        )
    return cp


class _Costs(NamedTuple):
    """Priors and loss as the builder takes them; None where they change nothing."""

    root_risk: float
    split_factor: Floats | None = None
    risk_factor: Floats | None = None
    loss: Floats | None = None


def _costs(given_priors: Any, given_loss: Any, data: Data) -> _Costs:
    totals = data.class_totals
    if given_priors is None and given_loss is None:
        return _Costs(float(np.sort(totals)[:-1].sum()))
    priors = check_priors(given_priors, data.classes, totals)
    loss = check_loss(given_loss, data.classes)
    risk_factor = None if given_priors is None else priors * totals.sum() / totals
    root_risks = (totals if risk_factor is None else totals * risk_factor) @ loss
    # Only what a wrong prediction adds to a class's loss can bear on a split.
    altered = priors * (loss - loss.min(axis=1, keepdims=True)).sum(axis=1)
    if not (root_risks.min() > 0 and altered.any()):
        raise ValueError(
            f"loss is {loss.tolist()}, so no tree can do better than always predicting "
            f"{listing(data.classes[[root_risks.argmin()]])}. Give every mistake a cost."
        )
    split_factor = altered / altered.sum() * totals.sum() / totals
    return _Costs(float(root_risks.min()), split_factor, risk_factor, loss)
