"""AdaBoost against NumPy and scikit-learn, and the ways it can end."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from support.boosting import best_split, candidate_splits, varied_table

import separatrix as sx


def tree_labels(masks, indicators, weight, depth):
    totals = weight @ indicators
    if depth == 0 or np.count_nonzero(totals) == 1:
        return np.full(len(weight), totals.argmax())
    left = masks[best_split(masks, indicators, weight)[1]]
    sides = (tree_labels(masks, indicators, weight * side, depth - 1) for side in (left, ~left))
    return np.where(left, *sides)


def numpy_adaboost(X, y, weight, n_rounds, depth):
    k, masks = y.max() + 1, candidate_splits(X)[0]
    votes, errors, alphas = np.zeros((len(y), k)), [], []
    for _ in range(n_rounds):
        labels = tree_labels(masks, np.eye(k)[y], weight, depth)
        errors.append(np.average(labels != y, weights=weight))
        alphas.append(np.log((1 - errors[-1]) / errors[-1]) + np.log(k - 1))
        weight = weight * np.exp(alphas[-1] * (labels != y))
        votes += alphas[-1] * np.eye(k)[labels]
    return errors, alphas, votes


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_errors_alphas_and_votes_match_numpy(n_classes, depth, seed, instruction_set):
    X, y, weight = varied_table(400, n_classes, seed)
    errors, alphas, votes = numpy_adaboost(X, y, weight, 25, depth)
    model = sx.AdaBoost(n_estimators=25, max_depth=depth).fit(X, y, weight)
    # The same trees, so only rounding differs.
    assert_allclose(model.errors_, errors, rtol=1e-10)
    assert_allclose(model.alphas_, alphas, rtol=1e-10)
    margin = votes[:, 1] - votes[:, 0] if n_classes == 2 else votes
    assert_allclose(model.decision_function(X), margin, atol=1e-10)
    assert_allclose(model.predict_proba(X).T, np.exp(votes.T) / np.exp(votes).sum(axis=1))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_stumps_on_many_distinct_values_match_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    y, weight = rng.integers(n_classes, size=3000), rng.uniform(0.5, 2, 3000)
    # scikit-learn rounds to float32.
    X = (rng.normal(size=(3000, 6)) + np.outer(y, [1, 0.5, -0.3, 0, 0, 0])).astype(np.float32)
    X[:, :3] *= rng.random((3000, 3)) < [0.3, 0.6, 0.9]
    ours = sx.AdaBoost(n_estimators=30).fit(X, y, weight)
    theirs = AdaBoostClassifier(n_estimators=30).fit(X, y, weight)
    assert_allclose(ours.errors_, theirs.estimator_errors_, rtol=1e-10)
    assert_allclose(ours.alphas_, theirs.estimator_weights_, rtol=1e-10)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-10)
    assert_array_equal(ours.predict(X + 0.01), theirs.predict(X + 0.01))


def test_a_perfect_first_tree_ends_the_fit():
    model = sx.AdaBoost().fit([[1], [2], [3], [4]], list("aabb"))
    assert_array_equal(model.errors_, [0])
    assert_allclose(model.predict_proba([[0], [5]]), np.eye(2), atol=1e-15)
    assert "no mistake" in model.summary()


def test_a_perfect_later_tree_outvotes_the_others():
    rng = np.random.default_rng(0)
    X = rng.random((60, 2))
    y = (X[:, 0] < 0.5) ^ (X[:, 1] < 0.5)
    model = sx.AdaBoost(max_depth=3).fit(X, y)
    assert 1 < len(model.errors_) < 200
    assert model.errors_[-1] == 0
    assert model.alphas_[:-1].sum() < model.alphas_[-1] < np.inf
    assert model.score(X, y) == 1


def test_a_tree_no_better_than_chance_is_dropped():
    model = sx.AdaBoost().fit(np.zeros((7, 1)), [0, 0, 1, 1, 1, 1, 1])
    assert_allclose(model.errors_, [2 / 7])
    assert_allclose(model.predict_proba([[0]]), [[2 / 7, 5 / 7]])
    assert "no better than chance" in model.summary()


def test_a_model_without_trees_still_predicts():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = pickle.loads(pickle.dumps(sx.AdaBoost().fit(X, [0, 1, 1, 0])))
    assert len(model.alphas_) == 0
    assert_array_equal(model.predict_proba(X), 0.5)
    assert list(model.staged_predict(X)) == []
    assert "no better than chance" in model.summary()


@pytest.mark.parametrize("depth", [1, 2])
def test_weights_that_decay_for_ever_do_no_harm(depth):
    X = np.random.default_rng(0).random((80, 3))
    y = X.sum(axis=1) > 1.5
    model = sx.AdaBoost(n_estimators=8000, max_depth=depth).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert model.score(X, y) == 1


@pytest.mark.parametrize("seed", range(4))
def test_threads_that_share_the_columns_change_no_bit(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(6000, 48))
    y = X[:, ::7].sum(axis=1) + rng.logistic(size=len(X)) > 0
    one, three = (sx.AdaBoost(n_estimators=25, max_depth=4, n_jobs=n).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(one.feature_importances_, three.feature_importances_)
    np.testing.assert_array_equal(one.decision_function(X), three.decision_function(X))
