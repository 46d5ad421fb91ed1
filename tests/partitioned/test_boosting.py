import pickle
import random

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import KFold
from support.partitions import cut

import separatrix as sx
from separatrix.ensembles import agreed_bins, shard, sharded_rounds

SIZES = [0, 40, 350, 0, 1, 200]


def table(n_rows=900, n_classes=2, seed=0):
    """Sorted by class, with gaps, and with columns and levels that some partitions lack."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    town = rng.integers(12, size=n_rows)
    score = X.a + X.b * X.c + np.sin(town) + rng.logistic(size=n_rows) / 2
    y = pd.Series(pd.qcut(score, n_classes, labels=False), name="y")
    X["town"] = np.where((y == 1) & (town == 0), "late", np.array([*"abcdefghijkl"])[town])
    X["rare"] = ((y == 1) & (rng.random(n_rows) < 0.2)) * rng.random(n_rows)
    X["flag"], X["same"], X["void"] = X.a + rng.normal(size=n_rows) > 0, 1.0, np.nan
    X.loc[rng.random(n_rows) < 0.1, ["b", "town"]] = None
    X.loc[(y == 1) & (rng.random(n_rows) < 0.1), "c"] = np.nan
    order = np.argsort(y.to_numpy(), kind="stable")
    return X.iloc[order].reset_index(drop=True), y.iloc[order].reset_index(drop=True)


def on_dask(X, y, sizes=SIZES, weight=None, groups=None, **settings):
    model = sx.GradientBoosting(**{"n_estimators": 5, "n_jobs": 3} | settings)
    return model.fit(cut(X, sizes), cut(y, sizes), weight, groups=groups)


def assert_same_trees(first, second):
    for name in ("nodes", "starts", "levels"):
        ours, theirs = (getattr(model._boosted.trees, name) for model in (first, second))
        np.testing.assert_array_equal(ours, theirs)
    # Only totals of weights and of losses are rounded differently.
    close = {"rtol": 1e-9, "atol": 1e-12}
    np.testing.assert_allclose(first._boosted.trees.values, second._boosted.trees.values, **close)
    np.testing.assert_allclose(first._boosted.node_weights, second._boosted.node_weights, **close)
    np.testing.assert_allclose(first.feature_importances_, second.feature_importances_, **close)
    for name in ("train", "cv"):
        np.testing.assert_allclose(first.risk_[name], second.risk_[name], **close)


@pytest.mark.parametrize(
    ("n_classes", "weighted", "settings"),
    [
        (2, False, {"max_leaf_nodes": 31, "learning_rate": 0.7}),
        (3, True, {"class_weight": {0: 2}, "l2": 1, "min_samples_leaf": 15}),
        (2, False, {"monotone": {"a": 1, "b": -1, "flag": 1}, "loss": "exponential"}),
        (2, True, {"max_leaf_nodes": None, "max_depth": 3}),
    ],
)
def test_the_trees_are_those_of_the_fit_in_memory(n_classes, weighted, settings):
    X, y = table(n_classes=n_classes)
    weight = np.random.default_rng(1).integers(5, size=len(y)) / 2 if weighted else None
    local = sx.GradientBoosting(n_estimators=5, **settings).fit(X, y, weight)
    assert_same_trees(on_dask(X, y, weight=weight, **settings), local)


def test_the_trees_are_the_same_with_no_room_for_histograms(monkeypatch):
    monkeypatch.setattr(shard, "_KEPT_HISTOGRAM_BYTES", 0)
    monkeypatch.setattr(sharded_rounds, "_BYTES_PER_ANSWER", 0)
    X, y = table()
    local = sx.GradientBoosting(n_estimators=2).fit(X, y)
    assert_same_trees(on_dask(X, y, n_estimators=2), local)


def test_a_category_with_more_levels_than_bins():
    rng = np.random.default_rng(0)
    level = rng.zipf(1.1, 3000) % 400
    X = pd.DataFrame({"level": [f"shop {k}" for k in level]})
    y = pd.Series(rng.random(3000) < 0.1 + 0.8 * (level % 2))
    local = sx.GradientBoosting(n_estimators=2).fit(X, y)
    assert_same_trees(on_dask(X, y, n_estimators=2), local)


def test_an_array_is_fitted_by_chunk_unless_it_is_sparse():
    X, y = table()
    X, y = X[["a", "rare"]].to_numpy(), y.to_numpy()
    chunked = da.from_array(X, chunks=(400, 2))
    local = sx.GradientBoosting(n_estimators=2).fit(X, y)
    assert_same_trees(sx.GradientBoosting(n_estimators=2).fit(chunked, y), local)
    with pytest.warns(sx.DataConversionWarning, match="all rows of a sparse matrix"):
        model = sx.GradientBoosting(n_estimators=2).fit(chunked.map_blocks(sparse.csr_matrix), y)
    assert_same_trees(model, local)


def test_a_small_table_gets_the_very_bins_that_it_would_in_memory():
    X, y = table(9000)
    assert_same_trees(on_dask(X, y), sx.GradientBoosting(n_estimators=5).fit(X, y))


@pytest.mark.parametrize("seed", range(3))
def test_bins_from_thinned_summaries_lose_little(seed):
    # Not `table`, whose pure interaction is found by luck: 20 rows can move its loss by 1%.
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(100_000, 3)), columns=["a", "b", "c"])
    y = (X.a + np.sin(3 * X.b) + X.a * X.c.abs() > rng.logistic(size=len(X))).astype(int)
    rows, new = y[:70_000].sort_values().index, X.index[70_000:]
    settings = {"n_estimators": 30, "learning_rate": 0.3}
    models = (
        on_dask(X.loc[rows], y[rows], [0, 9000, 50, 36_000], **settings),
        sx.GradientBoosting(**settings).fit(X.loc[rows], y[rows]),
    )
    ours, theirs = (-np.log(m.predict_proba(X)[new, y[new]]).mean() for m in models)
    assert 0 < abs(ours / theirs - 1) < 0.005


def test_thinning_keeps_heavy_values_and_enough_of_the_others():
    values = np.arange(50_000.0)
    weights = np.where(values == 777, 1e9, 1.0)
    kept, totals = agreed_bins._thinned(values, weights, 4096)
    assert 1000 < len(kept) <= 4096
    assert totals[kept == 777] == 1e9
    assert totals.sum() == weights.sum()
    assert np.abs(np.cumsum(totals) - np.cumsum(weights)[kept.astype(int)]).max() < 50


@pytest.mark.parametrize("most", [64, 4096])
def test_a_summary_without_weights_is_that_with_weights_of_one(most):
    column = np.random.default_rng(0).normal(size=3000).round(2).clip(-1)
    for values in (column, np.where(column > 2, np.nan, column), np.full(3, np.nan)):
        found = agreed_bins._sketch(values, None, 0, most)
        expected = agreed_bins._sketch(values, np.ones(len(values)), 0, most)
        np.testing.assert_equal(tuple(found), tuple(expected))


def test_draws_depend_on_the_seed_and_not_on_the_partitions():
    X, y = table()
    settings = {"subsample": 0.5, "max_features": 3, "cv": 2, "n_estimators": 3}
    model = on_dask(X, y, **settings)
    assert_same_trees(model, on_dask(X, y, [], n_jobs=1, **settings))
    for other in ({"random_state": 1}, {"subsample": 1}, {"max_features": None}):
        assert on_dask(X, y, [], **settings | other).risk_["train"][-1] != model.risk_["train"][-1]


def test_held_out_losses_are_those_of_the_same_folds_in_memory():
    X, y = table()
    groups = np.arange(len(y)) % 3  # so that each is a fold, however they are dealt
    settings = {"cv": 3, "patience": 2, "learning_rate": 1, "n_estimators": 50}
    model = on_dask(X, y, groups=groups.astype(str), **settings)
    local = sx.GradientBoosting(**settings).fit(X, y, groups=groups)
    assert len(model.risk_) == model.best_round_ + 2 < 50
    assert_same_trees(model, local)
    np.testing.assert_allclose(model.risk_["cv_std"], local.risk_["cv_std"])


def test_patience_holds_out_whole_groups():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(100), 8))
    X, y = pd.DataFrame({"x": rng.random(100)[groups]}), pd.Series(rng.random(100)[groups] < 0.5)
    settings = {"patience": 2, "n_estimators": 8, "learning_rate": 0.5, "n_jobs": 1}
    assert on_dask(X, y, **settings).best_round_ == 8  # each group's label is learned by heart
    assert on_dask(X, y, groups=groups, **settings).best_round_ <= 2
    with pytest.raises(ValueError, match="groups has one value only"):
        on_dask(X, y, groups=groups * 0, **settings)


def test_a_lone_class_and_a_table_of_counts_are_warned_of():
    X, y = table(60)
    with pytest.warns(sx.RareClassWarning, match="no row of the classes 2"):
        on_dask(X[["a"]], y.mask(y.index == 59, 2), [], cv=2, n_estimators=1)
    cells = pd.DataFrame({"x": np.repeat(np.arange(10.0), 2)})
    with pytest.warns(sx.SeparatrixWarning, match="table of counts"):
        on_dask(cells, pd.Series([0, 1] * 10), [], np.arange(1, 21), cv=2, n_estimators=1)


def test_a_splitter_is_refused():
    with pytest.raises(ValueError, match="not a number of folds"):
        on_dask(*table(), cv=KFold(3))


def test_a_shard_may_be_lost_stale_or_asked_twice(monkeypatch):
    X, y = table(n_classes=3)
    settings = {"subsample": 0.7, "patience": 9, "n_jobs": 2}
    expected = on_dask(X, y, **settings)
    answer, rng, past = shard.Shard.answer, random.Random(0), {}

    def unreliably(self, job, request):
        states, requests = past.setdefault(self, ([], []))
        states.append(pickle.dumps(self))
        requests.append(request)
        mishap = rng.random()
        if mishap < 0.4:
            self.__setstate__(pickle.loads(rng.choice(states)).__getstate__())
        elif mishap < 0.8:
            answer(self, job, rng.choice([request, rng.choice(requests)]))
        return answer(self, job, request)

    monkeypatch.setattr(shard.Shard, "answer", unreliably)
    assert_same_trees(on_dask(X, y, **settings), expected)
    assert any(len(r.last_rounds) > 1 for _, requests in past.values() for r in requests)


def test_a_tree_takes_a_pass_for_each_level_and_requests_do_not_grow(monkeypatch):
    answer, sizes = shard.Shard.answer, []

    def counting(self, job, request):
        sizes.append(len(pickle.dumps(request)))
        return answer(self, job, request)

    monkeypatch.setattr(shard.Shard, "answer", counting)
    on_dask(*table(n_classes=3), n_estimators=10, max_depth=4, max_leaf_nodes=16, n_jobs=1)
    assert len(sizes) <= 10 * 4 + 4  # and the last losses, and changes of scale
    assert max(sizes[-8:]) < 1.2 * max(sizes[:12])


def test_the_model_is_an_ordinary_one(tmp_path):
    X, y = table()
    model = on_dask(X, y)
    sx.save(model, tmp_path / "model.npz")
    loaded, local = sx.load(tmp_path / "model.npz"), sx.GradientBoosting(n_estimators=5).fit(X, y)
    assert str(loaded.summary()) == str(local.summary())
    np.testing.assert_allclose(sx.explain(loaded, X[:5]).values, sx.explain(local, X[:5]).values)


def test_killing_a_worker_changes_nothing(cluster, monkeypatch):
    X, y = table()
    grow, killed = sharded_rounds.ShardedBoosters._grow_trees, []

    def killing_in_the_fourth_round(self):
        if len(self._rounds) == 3:
            holders = cluster.who_has(list(self._shards._graph.values()))
            killed.extend(sorted({workers[0] for workers in holders.values()}))
            cluster.restart_workers(killed[:1])
        return grow(self)

    monkeypatch.setattr(sharded_rounds.ShardedBoosters, "_grow_trees", killing_in_the_fourth_round)
    model = on_dask(X, y)
    assert len(killed) == 2  # each worker had a shard
    assert_same_trees(model, sx.GradientBoosting(n_estimators=5).fit(X, y))
