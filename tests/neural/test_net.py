"""The net against nnet, finite differences and logistic regression."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax
from support.files import optional_data, reference
from support.models import numbers

import separatrix as sx
from separatrix._core.neural import Training
from separatrix._core.runtime import Run
from separatrix.neural.layout import NetLayout

NNET = reference("neural")
nnet_cases = pytest.mark.parametrize(
    "case", NNET["cases"], ids="{0[label]}-{0[hidden]}-{0[skip]}".format
)


def nnet_rows(case):
    data = NNET["data"]
    X = {name: data[name] for name in ("a", "b", "site")}
    weight = np.ones(len(X["a"])) if case["standardize"] else np.array(data["weight"], float)
    return X, np.array(data[case["label"]]), weight


def training(layout, X, y, weight, decay):
    p = X.shape[1]
    decays = np.full(layout.n_weights, decay)
    return Training(layout.shape, X, np.zeros(p), np.ones(p), y.astype(np.int32), weight, decays)


def plain_scores(layout, weights, X):
    to_hidden, to_outputs = layout.split(weights)
    ones = np.ones((len(X), 1))
    hidden = expit(np.hstack([ones, X]) @ to_hidden.T)
    scores = np.hstack([ones, hidden, X[:, : layout.skip * X.shape[1]]]) @ to_outputs.T
    return np.hstack([0 * ones, scores]) if layout.n_outputs == 1 else scores


@nnet_cases
def test_the_objective_at_given_weights_is_nnets(case, instruction_set):
    X, y, weight = nnet_rows(case)
    numeric = np.column_stack([X["a"], X["b"]])
    if case["standardize"]:
        numeric = (numeric - numeric.mean(axis=0)) / numeric.std(axis=0, ddof=1)
    inputs = np.column_stack([numeric, np.array(X["site"])[:, None] == ["q", "r"]])
    classes, codes = np.unique(y, return_inverse=True)
    layout = NetLayout.from_settings(4, case["hidden"], len(classes), case["skip"])
    problem = training(layout, inputs, codes, weight, 0.3)
    value, _ = problem.objective(Run(1), np.array(case["start"]))
    assert value == pytest.approx(case["start_objective"], rel=1e-12)


@nnet_cases
def test_the_best_minimum_is_nnets(case):
    X, y, weight = nnet_rows(case)
    settings = {name: case[name] for name in ("hidden", "skip", "standardize")}
    model = sx.NeuralNet(decay=0.3, n_restarts=20, **settings).fit(X, y, weight)
    # Stopping on a relative gain of 1e-8 leaves the weights good to about its square root.
    assert model.objective_ == pytest.approx(case["objective"], rel=1e-8)
    proba = model.predict_proba(X)[:8]
    assert_allclose(proba[:, -len(case["proba"][0]) :], case["proba"], atol=1e-4)
    # Hidden units can trade places.
    assert_allclose(np.sort(model.weights_), np.sort(case["weights"]), atol=1e-3)


@pytest.mark.parametrize("seed", range(14))
def test_the_gradient_matches_finite_differences(seed, instruction_set):
    rng = np.random.default_rng(seed)
    n, p, n_classes = rng.choice([3, 64, 130, 700]), rng.integers(1, 8), rng.choice([2, 3, 8])
    layout = NetLayout.from_settings(p, seed, n_classes, seed % 3 == 0)
    X, y, weight = rng.normal(size=(n, p)), rng.integers(n_classes, size=n), rng.random(n)
    weights = rng.normal(size=layout.n_weights)

    def objective(at):
        own = log_softmax(plain_scores(layout, at, X), axis=1)[np.arange(n), y]
        return -weight @ own + 0.2 * at @ at

    value, gradient = training(layout, X, y, weight, 0.2).objective(Run(2), weights)
    assert value == pytest.approx(objective(weights), rel=1e-13)
    steps = 1e-5 * np.eye(len(weights))
    differences = [(objective(weights + h) - objective(weights - h)) / 2e-5 for h in steps]
    # Rounding in the objective, over the step, is about 1e-11 of it.
    assert_allclose(gradient, differences, atol=1e-9 * value)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_stored_weights_give_the_objective_and_the_probabilities(n_classes, standardize):
    X, y = numbers(700, n_classes)
    X = X * [1, 30, 0.01, 1] + [0, 5, 0, -2]
    model = sx.NeuralNet(hidden=2, skip=True, decay=0.5, standardize=standardize).fit(X, y)
    inputs = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1) if standardize else X
    layout = NetLayout.from_settings(4, 2, n_classes, True)
    logs = log_softmax(plain_scores(layout, model.weights_, inputs), axis=1)
    assert_allclose(model.predict_proba(X), np.exp(logs), atol=1e-12)
    expected = -logs[np.arange(len(y)), y].sum() + 0.5 * model.weights_ @ model.weights_
    assert model.objective_ == pytest.approx(expected, rel=1e-12)


def assert_is_logistic_regression(X, y, **settings):
    net = sx.NeuralNet(hidden=0, skip=True, decay=0, **settings).fit(X, y)
    logistic = sx.LogisticRegression().fit(X, y)
    assert 2 * net.objective_ == pytest.approx(logistic.deviance_, rel=1e-11)
    assert_allclose(net.predict_proba(X), logistic.predict_proba(X), atol=1e-6)
    return net


@pytest.mark.parametrize("standardize", [True, False])
def test_without_hidden_units_or_decay_it_is_logistic_regression(default, standardize):
    assert_is_logistic_regression(*default, standardize=standardize)
    assert_is_logistic_regression(*numbers(n_classes=3), standardize=standardize)


def test_it_is_multinomial_regression_on_vowels():
    train, test = (pd.read_csv(optional_data(f"vowel_{part}.csv.gz")) for part in ("train", "test"))
    net = assert_is_logistic_regression(train.drop(columns="y"), train.y)
    assert np.sum(net.predict(test) != test.y) == 237


def test_spam_has_the_lectures_errors(spam):
    X, y = spam
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [3450])
    model = sx.NeuralNet().fit(X[train], y[train])
    # The lecture has 0.022 and 0.060; a test error's standard error is 0.007.
    assert 1 - model.score(X[train], y[train]) < 0.03
    assert 1 - model.score(X[test], y[test]) < 0.075


def test_more_starts_include_the_first_and_keep_the_best():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = np.sin(3 * X[:, 0]) > X[:, 1]
    found = [sx.NeuralNet(hidden=4, n_restarts=n).fit(X, y).objective_ for n in (1, 4, 16)]
    assert found == sorted(found, reverse=True)
    assert found[-1] < found[0] - 0.1


@pytest.mark.parametrize("seed", range(8))
def test_float32_gives_the_objective_and_gradient_to_its_rounding(seed, instruction_set):
    rng = np.random.default_rng(seed)
    n, p, n_classes = rng.choice([3, 256, 1700]), rng.integers(1, 30), rng.choice([2, 3, 8])
    layout = NetLayout.from_settings(p, 3 * seed, n_classes, seed % 3 == 0)
    X, y, weight = rng.normal(size=(n, p)), rng.integers(n_classes, size=n), rng.random(n)
    problem, weights = training(layout, X, y, weight, 0.2), rng.normal(size=layout.n_weights)
    value, gradient = problem.objective(Run(1), weights)
    rough_value, rough_gradient = problem.objective(Run(2), weights, single=True)
    assert rough_value == pytest.approx(value, rel=1e-6)
    assert 0 < np.abs(rough_gradient - gradient).max() < 1e-5 * np.abs(gradient).max()


@pytest.mark.parametrize(("max_iter", "unit"), [(5, 1), (1000, 1), (1000, 1e-40), (1000, 1e40)])
@pytest.mark.filterwarnings("ignore::separatrix.SeparatrixWarning")
def test_a_search_that_begins_in_float32_ends_in_float64(max_iter, unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 140))
    y = X[:, 0] > rng.logistic(size=2000)
    settings = {"hidden": 0, "skip": True, "decay": 0, "max_iter": max_iter}
    net, threaded = (
        sx.NeuralNet(n_jobs=n_jobs, **settings).fit(X, y, np.full(2000, unit)) for n_jobs in (1, 3)
    )
    assert_array_equal(net.weights_, threaded.weights_)
    loss = -np.log(net.predict_proba(X)[np.arange(2000), y.astype(int)]).sum()
    assert net.objective_ / unit == pytest.approx(loss, rel=1e-12)
    if max_iter > 5:
        assert 2 * loss == pytest.approx(sx.LogisticRegression().fit(X, y).deviance_, rel=1e-12)


def test_the_seed_picks_the_start():
    X, y = numbers()
    first, again, other = (sx.NeuralNet(random_state=s).fit(X, y).weights_ for s in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_stopping_early_warns():
    with pytest.warns(sx.ConvergenceWarning, match="max_iter=3"):
        model = sx.NeuralNet(max_iter=3).fit(*numbers())
    assert model.n_iter_ == 3
    assert "not converged" in model.summary()


def test_a_perfect_fit_without_decay_warns():
    X, y = np.arange(8.0)[:, None], np.arange(8) > 3
    with pytest.warns(sx.SeparationWarning, match="decay"):
        model = sx.NeuralNet(hidden=0, skip=True, decay=0).fit(X, y)
    assert_array_equal(model.predict(X), y)


def test_more_columns_than_rows_fit():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 300)), np.arange(20) % 2
    assert sx.NeuralNet().fit(X, y).score(X, y) == 1


def test_a_constant_column_has_no_effect_whatever_it_holds_later():
    X, y = numbers()
    model = sx.NeuralNet().fit(np.c_[X, np.full(len(y), 0.1)], y)
    assert_array_equal(*(model.predict_proba(np.c_[X, np.full(len(y), v)]) for v in (0.1, 1e9)))


def test_an_unseen_level_is_the_average_of_the_known():
    X, y = {"site": ["a"] * 6 + ["b"] * 2}, [0, 0, 0, 0, 1, 1, 0, 1]
    model = sx.NeuralNet(hidden=0, skip=True).fit(X, y)
    with pytest.warns(sx.UnseenLevelWarning):
        a, b, unseen = model.decision_function({"site": ["a", "b", "c"]})
    assert unseen == pytest.approx(0.75 * a + 0.25 * b)


def test_rows_far_outside_the_data_get_finite_probabilities():
    model = sx.NeuralNet(skip=True).fit(*numbers(n_classes=3))
    assert_allclose(model.predict_proba([[1.7e308, -1.7e308, 0, 1e300]]).sum(), 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": 0}, "skip=True"),
        ({"hidden": -1}, "hidden is -1"),
        ({"decay": -0.1}, "decay is -0.1"),
        ({"n_restarts": 0}, "n_restarts is 0"),
        ({"hidden": 10**9}, "past the limit of 1,000,000"),
        ({"n_restarts": 10**8}, "n_restarts"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        sx.NeuralNet(**settings).fit(*numbers())


def test_the_summary_shows_the_layers_and_the_links(default):
    summary = sx.NeuralNet(hidden=2, skip=True).fit(*default).summary()
    for text in ("3-2-1 with 14 weights, skip layer, decay 0.1", "student[Yes]", "to h2", "to Yes"):
        assert text in summary
