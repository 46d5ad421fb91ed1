"""LinearSVM against LIBLINEAR, and against itself on other forms of the same table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.svm import LinearSVC
from support.models import mixed, numbers

import separatrix as sx
from separatrix.svm import model as kernel_model


def primal(model, X, y, weight, cost, loss):
    positive = y[:, np.newaxis] == model.classes_[-len(model.coef_) :]
    slack = np.maximum(0, 1 - np.where(positive, 1, -1) * (X @ model.coef_.T + model.intercept_))
    norm = np.square(model.coef_).sum(axis=1) + model.intercept_**2
    return norm / 2 + cost * weight @ slack ** (1 if loss == "hinge" else 2)


def words(n_rows=200, n_columns=300, n_classes=3):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    return rng.poisson(rng.gamma(0.3, 0.3, (n_classes, n_columns))[y]).astype(float), y


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("cost", [0.01, 1, 20])
@pytest.mark.parametrize("table", [numbers(150), numbers(150, 3), words()], ids=["2", "3", "wide"])
def test_it_reaches_the_objective_of_liblinear(table, cost, loss):
    X, y = table
    weight = np.random.default_rng(0).uniform(0.5, 1.5, len(y))
    model = sx.LinearSVM(C=cost, loss=loss, standardize=False).fit(X, y, weight)
    peer = LinearSVC(C=cost, loss=loss, tol=1e-7, max_iter=10**7, random_state=0).fit(X, y, weight)
    ours, theirs = (primal(fit, X, y, weight, cost, loss) for fit in (model, peer))
    assert_allclose(model.objective_, ours.squeeze(), rtol=1e-10)
    assert_allclose(ours, theirs, rtol=1e-4)
    # The gap is a true bound: no rival gets under the dual objective.
    assert np.all(ours - model.duality_gap_ <= theirs * (1 + 1e-10))
    assert np.all(model.duality_gap_ <= 1e-4 * ours)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_large_cost_on_many_overlapping_rows_converges(loss, instruction_set):
    X, y = numbers(20_000)
    model = sx.LinearSVM(C=1e4, loss=loss).fit(X, y)
    easy = sx.LinearSVM(C=1, loss=loss).fit(X, y)
    assert model.duality_gap_ <= 1e-4 * model.objective_
    assert_allclose(model.coef_, easy.coef_, atol=0.02)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_squared_hinge_converges_on_long_tails(form):
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 2, (3000, 1)) * rng.poisson(3, (3000, 10))
    y = rng.logistic(size=3000) < np.log1p(X[:, 0]) - 2
    model = sx.LinearSVM(C=10, loss="squared_hinge").fit(form(X), y)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    peer = LinearSVC(C=10, dual=False, tol=1e-10).fit(scaled, y)
    expected = primal(peer, scaled, y, np.ones(3000), 10, "squared_hinge")
    assert model.objective_ == pytest.approx(expected[0], rel=1e-6)
    assert_allclose(model.decision_function(X), peer.decision_function(scaled), 0.01, 0.01)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, np.asfortranarray])
def test_any_layout_gives_the_same_fit(form, standardize):
    X, y = words(n_columns=40)
    X[:, 0], X[:, 1] = 0, 3
    if standardize:
        X[:, 2], X[:, 3] = X[:, 2] + 1e9, X[:, 3] * 1e200
    weight = 1 + np.arange(len(y)) % 3
    model = sx.LinearSVM(C=0.1, standardize=standardize, tol=1e-9)
    expected = model.fit(X, y, weight).decision_function(X)
    given = form(X)
    assert_allclose(model.fit(given, y, weight).decision_function(given), expected, atol=1e-3)
    assert_array_equal(sparse.csr_array(given).toarray(), X)


def test_a_sparse_matrix_is_never_made_dense():
    n = 200_000
    y = np.arange(n) % 2
    X = sparse.csr_array((np.ones(n), 2 * (np.arange(n) // 4) + y, np.arange(n + 1)), (n, n))
    assert sx.LinearSVM(standardize=False).fit(X, y).score(X, y) == 1


def test_standardizing_is_a_fit_to_standardized_columns_and_indicators():
    columns, y = mixed(n_classes=3)
    model = sx.LinearSVM(tol=1e-9).fit(columns, y)
    scaled = [(columns[j] - columns[j].mean()) / columns[j].std(ddof=1) for j in ("dose", "age")]
    levels = [columns[j] == level for j in ("site", "smoker") for level in np.unique(columns[j])]
    X = np.column_stack(scaled + levels)
    plain = sx.LinearSVM(standardize=False, tol=1e-9).fit(X, y)
    assert_allclose(model.decision_function(columns), plain.decision_function(X), atol=1e-3)

    X[:, 2:5] = X[:, 2:5].mean(axis=0)
    with pytest.warns(sx.UnseenLevelWarning):
        found = model.decision_function(columns | {"site": ["west"] * len(y)})
    assert_allclose(found, plain.decision_function(X), atol=1e-3)


def test_a_class_weight_is_a_weight_on_its_rows():
    X, y = numbers(150, 3)
    model = sx.LinearSVM(standardize=False)
    expected = model.fit(X, y, np.where(y == 1, 3, 1)).coef_
    assert_array_equal(model.set_params(class_weight={1: 3}).fit(X, y).coef_, expected)


def test_trouble_is_named():
    X, y = numbers(60)
    with pytest.warns(sx.ConvergenceWarning, match="standardize=True"):
        sx.LinearSVM(standardize=False).fit(X + 1e6, y)
    with pytest.raises(ValueError, match="too large for floating point"):
        sx.LinearSVM(standardize=False).fit(X * 1e200, y)
    with pytest.raises(ValueError, match="Row 1 of X lies so far"):
        sx.LinearSVM().fit(X / 100, y).predict([[0, 0, 0, 0], [1e308, 0, 0, 0]])
    with pytest.warns(sx.SuspiciousDataWarning, match="acts as C"):
        sx.LinearSVM().fit(X, y, np.full(60, 1 / 60))


def test_the_summary_of_a_wide_fit_lists_the_strongest_terms():
    X, y = words()
    X[:, 77] = 5 * (y == 2)
    text = str(sx.LinearSVM(standardize=False).fit(sparse.csr_array(X), y).summary())
    assert "strongest of 300 terms" in text
    assert "x77" in text
    assert len(text.splitlines()) < 50


def test_the_kernel_svm_points_here_when_it_would_be_slow(monkeypatch):
    monkeypatch.setattr(kernel_model, "_LONG_LINEAR_WORK", 1e6)
    sx.SVM(kernel="linear").fit(*numbers(100))
    sx.SVM().fit(*numbers(200))
    with pytest.warns(sx.SeparatrixWarning, match="LinearSVM"):
        sx.SVM(kernel="linear").fit(*numbers(200))


def rare_outcome(shift):
    rng = np.random.default_rng(0)
    y = rng.random(1500) < 0.06
    return rng.normal(size=(1500, 4)) + shift * y[:, np.newaxis], np.where(y, "claim", "none")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_constant_score_on_a_rare_outcome_warns_and_the_cures_work(form):
    X, y = rare_outcome(0.4)
    X = form(X * (X > -1))
    with pytest.warns(sx.RareClassWarning, match=r"constant.*'claim'.*\d% .*'squared_hinge'"):
        flat = sx.LinearSVM().fit(X, y)
    assert flat.decision_function(X).std() < 0.01
    for cure in ({"class_weight": "balanced"}, {"loss": "squared_hinge"}):
        assert sx.LinearSVM(**cure).fit(X, y).decision_function(X).std() > 0.05


def test_a_rare_outcome_that_is_learned_draws_no_warning():
    X, y = rare_outcome(1.5)
    assert sx.LinearSVM().fit(X, y).score(X, y) > 0.96
    # Nearly every row has one score, and rightly.
    flag = (y == "claim")[:, np.newaxis].astype(float)
    assert sx.LinearSVM().fit(flag, y).score(flag, y) == 1


def test_among_many_classes_a_constant_machine_warns_only_if_it_loses_its_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 2))
    middle = np.digitize(X[:, 0], [-0.45, 0.45])
    model = sx.LinearSVM(C=100).fit(X, middle)
    assert model.decision_function(X)[:, 1].std() < 0.01
    assert model.score(X, middle) > 0.9
    with pytest.warns(sx.RareClassWarning, match="constant for 2 against the rest"):
        sx.LinearSVM().fit(X, np.where(rng.random(900) < 0.05, 2, X[:, 0] > 0))
