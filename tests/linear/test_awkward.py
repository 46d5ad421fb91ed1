"""Aliasing, separation, bad scaling, wide and sparse tables, and bad settings."""

import tracemalloc
import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from support.models import mixed, numbers

import separatrix as sx

x = np.arange(1.0, 9)
y = np.array([0, 1, 0, 0, 1, 0, 1, 1])
g = np.array([0, 0, 0, 0, 0, 0, 1, 1.0])


def test_a_multiple_of_a_column_is_aliased():
    with pytest.warns(sx.AliasedColumnWarning, match="'twice'"):
        model = sx.LogisticRegression().fit({"x": x, "twice": 2 * x}, y)
    table = model.coef_table_
    assert_allclose(table["estimate"], [-1.94940664, 0.43320148, np.nan], atol=1e-8)
    assert np.isnan(np.asarray(table[2][table.columns[1:]])).all()
    assert model.coef_[0, 1] == 0
    assert model.aic_ == model.deviance_ + 4
    assert np.isfinite(model.predict_proba({"x": x, "twice": x})).all()
    assert "Aliased, and left out: 'twice'" in model.summary()


@pytest.mark.parametrize("kind", [sx.LeastSquares, sx.LogisticRegression])
@pytest.mark.parametrize("n_rows", [240, 20_000])
def test_constant_and_dependent_columns_change_no_prediction(kind, n_rows):
    X, labels = numbers(n_rows, 3)
    padded = np.column_stack([np.full(n_rows, 0.1), X, X[:, 0] - 3 * X[:, 2] + 7])
    with pytest.warns(sx.AliasedColumnWarning, match="columns 'x0', 'x5' are"):
        model = kind().fit(padded, labels)
    expected = kind().fit(X, labels).decision_function(X)
    assert_allclose(model.decision_function(padded), expected, atol=1e-9)


def test_separation_is_named_and_firth_cures_it():
    with pytest.warns(sx.SeparationWarning, match=r"columns 'g' separate.*firth=True.*alpha"):
        model = sx.LogisticRegression().fit({"x": x, "g": g}, y)
    assert "separated by 'g'" in model.summary()
    cured = sx.LogisticRegression(firth=True).fit({"g": g}, y)
    assert_allclose(cured.coef_table_["estimate"], [-0.5877867, 2.197225], atol=1e-6)
    assert np.abs(sx.LogisticRegression(alpha=0.1).fit({"g": g}, y).coef_) < 5


def test_columns_that_separate_only_together_are_named():
    a, b, noise = np.random.default_rng(0).integers(4, size=(3, 200)).astype(float)
    labels = np.where(a == b, np.arange(200) % 2, a > b)
    with pytest.warns(sx.SeparationWarning, match="columns ('a', 'b'|'b', 'a') separate"):
        sx.LogisticRegression().fit({"a": a, "noise": noise, "b": b}, labels)


def test_a_column_without_a_penalty_can_still_separate():
    for l1_ratio in (0, 1):
        model = sx.LogisticRegression(alpha=0.1, l1_ratio=l1_ratio, penalty_factor={"g": 0})
        with pytest.warns(sx.SeparationWarning, match="'g'"):
            model.fit({"x": x, "g": g}, y)


def is_separated(X, labels):
    """Konis's linear program, on all rows at once."""
    Z, codes = np.column_stack([np.ones(len(X)), X]), np.eye(labels.max() + 1)
    A = np.array([np.kron(codes[k] - c, z) for z, k in zip(Z, labels, strict=True) for c in codes])
    return -linprog(-A.sum(axis=0), -A, np.zeros(len(A)), bounds=(-1, 1)).fun > 1e-6


def test_the_warning_comes_exactly_when_a_linear_program_finds_separation():
    verdicts = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        n, n_classes = rng.choice([15, 40, 100]), rng.choice([2, 2, 3, 4])
        skewed = rng.exponential(size=n) ** 3 * (rng.random(n) < 0.3)
        X = np.column_stack([rng.normal(size=(n, 2)), rng.integers(3, size=n), skewed])
        scores = X @ rng.normal(size=(4, n_classes)) * rng.choice([0.3, 1, 4])
        drawn = np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
        labels = np.unique(drawn, return_inverse=True)[1]
        if labels.max() == 0 or not skewed.any():
            continue
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            sx.LogisticRegression().fit(X, labels, rng.integers(1, 50, n))
        verdicts.append(is_separated(X, labels))
        assert [w.category for w in caught] == [sx.SeparationWarning] * int(verdicts[-1]), seed
    assert 30 < sum(verdicts) < len(verdicts) - 30


@pytest.mark.parametrize("kind", [sx.LeastSquares, sx.LogisticRegression])
def test_a_large_offset_costs_no_digits(kind):
    X, labels = numbers()
    X = np.round(X * 64)
    moved = X * [1e-200, 1, 1e200, 1] + [0, 2.0**50, 0, -1e9]
    expected = kind().fit(X, labels).decision_function(X)
    assert_allclose(kind().fit(moved, labels).decision_function(moved), expected, atol=1e-12)


@pytest.mark.parametrize("kind", [sx.LeastSquares, sx.LogisticRegression])
def test_powers_of_the_year_fit_like_powers_of_the_centred_year(kind):
    rng = np.random.default_rng(0)
    t = rng.integers(-25, 26, size=(500, 1)).astype(float)
    labels = rng.logistic(size=500) < np.sin(t[:, 0] / 8)
    raw, centred = (2000 + t) ** [1, 2, 3], t ** [1, 2, 3]
    expected = kind().fit(centred, labels).decision_function(centred)
    # The columns' condition number is 1e5, and the normal equations alone would square it.
    assert_allclose(kind().fit(raw, labels).decision_function(raw), expected, atol=1e-9)


def test_one_far_value_on_the_right_side_changes_nothing():
    X, labels = numbers()
    expected = sx.LogisticRegression().fit(X, labels).coef_table_
    found = sx.LogisticRegression().fit(np.vstack([X, [1e9, 0, 0, 0]]), [*labels, 1]).coef_table_
    assert_allclose(found["estimate"], expected["estimate"], rtol=1e-9)
    assert_allclose(found["std_error"], expected["std_error"], rtol=1e-5)


def test_more_columns_than_rows():
    X, labels = np.random.default_rng(0).normal(size=(20, 50)), np.arange(20) % 2
    for model in (sx.LogisticRegression(), sx.LogisticRegression(firth=True)):
        with pytest.raises(ValueError, match=r"more columns than rows.*alpha > 0"):
            model.fit(X, labels)
    assert sx.LogisticRegression(alpha=0.01).fit(X, labels).score(X, labels) == 1
    with pytest.warns(sx.AliasedColumnWarning, match="'x19'.*21 more"):
        assert sx.LeastSquares().fit(X, labels).score(X, labels) == 1


def test_a_sparse_table_too_large_to_make_dense():
    rng = np.random.default_rng(0)
    n, p = 30_000, 100_000
    labels = rng.integers(2, size=n)
    columns = np.column_stack([labels ^ (rng.random(n) < 0.1), rng.integers(2, p, size=(n, 3))])
    X = scipy.sparse.csr_array((np.ones(4 * n), columns.ravel(), 4 * np.arange(n + 1)), (n, p))
    for model in (
        sx.LogisticRegression(alpha=0.01, l1_ratio=1),
        sx.LogisticRegressionCV(alphas=[0.1, 0.02], cv=2),
    ):
        assert model.fit(X, labels).score(X, labels) == pytest.approx(0.9, abs=0.01)
        assert not model.coef_[0, 2:].any()


@pytest.mark.parametrize(
    "model", [sx.LeastSquares(), sx.LogisticRegression(), sx.LogisticRegression(alpha=0.1)]
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_x_is_not_copied(model, order):
    rng = np.random.default_rng(0)
    X, labels = np.asarray(rng.random((20_000, 50)), order=order), rng.integers(2, size=20_000)
    model.fit(X[:500], labels[:500])
    tracemalloc.start()
    model.fit(X, labels).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize("model", [sx.LogisticRegression(alpha=0.02), sx.LogisticRegressionCV()])
def test_a_penalised_fit_reports_no_tests(model):
    table = model.fit(*mixed()).coef_table_
    assert np.isnan(np.asarray(table[["std_error", "z", "p_value", "lower", "upper"]])).all()
    assert_array_equal(table["estimate"], [*model.intercept_, *model.coef_[0]])
    assert "p_value" not in model.summary()


def test_an_unseen_level_gets_the_average_effect():
    columns, labels = mixed()
    model = sx.LogisticRegression().fit(columns, labels)
    levels, counts = np.unique(columns["site"], return_counts=True)
    known = [model.decision_function(columns | {"site": [s] * len(labels)}) for s in levels]
    with pytest.warns(sx.UnseenLevelWarning):
        unseen = model.decision_function(columns | {"site": ["west"] * len(labels)})
    assert_allclose(unseen, np.average(known, axis=0, weights=counts))


def test_the_levels_of_a_category_share_its_penalty_factor():
    model = sx.LogisticRegression(alpha=10, l1_ratio=1, penalty_factor={"site": 0})
    table = model.fit(*mixed()).coef_table_
    assert list(table["term"][table["estimate"] != 0]) == [
        "intercept",
        "site[north]",
        "site[south]",
    ]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_with_one_row_can_be_cross_validated(n_classes):
    X, labels = numbers(60)
    labels = labels * (n_classes - 2)
    labels[0] = n_classes - 1
    with pytest.warns(sx.RareClassWarning) as caught:
        model = sx.LogisticRegressionCV().fit(X, labels)
    assert len(caught) == 1
    assert np.isfinite(np.asarray(model.path_)).all()
    assert model.predict_proba(X).shape == (60, n_classes)


def test_constant_columns_alone_give_the_class_shares():
    model = sx.LogisticRegressionCV(cv=2).fit(np.ones((8, 2)), [0, 0, 0, 0, 0, 0, 1, 1])
    assert_allclose(model.predict_proba([[1, 5]]), [[0.75, 0.25]])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (sx.LogisticRegression(alpha=-1), "alpha is -1"),
        (sx.LogisticRegression(alpha=1, firth=True), "one penalty or the other"),
        (sx.LogisticRegression(l1_ratio=1.5), "l1_ratio is 1.5"),
        (sx.LogisticRegression(penalty_factor=[1, 1]), "X has 4 columns"),
        (sx.LogisticRegression(penalty_factor=[1, -1, 1, 1]), "-1.0 for 'x1'"),
        (sx.LogisticRegression(penalty_factor=[1, np.nan, 1, 1]), "nan for 'x1'"),
        (sx.LogisticRegression(penalty_factor={"age": 0}), "names 'age'"),
        (sx.LogisticRegressionCV(penalty_factor=[0, 0, 0, 0]), "no column penalised"),
        (sx.LogisticRegressionCV(alphas=[0.1, 0]), "alphas holds 0"),
        (sx.LogisticRegressionCV(alphas=[]), "alphas has shape"),
        (sx.LogisticRegressionCV(alphas=10**6), "alphas is 1000000"),
    ],
)
def test_a_bad_setting_is_explained(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*numbers())


def test_values_past_float64_are_refused():
    X, labels = numbers()
    with pytest.raises(ValueError, match=r"'x1' runs from.*Rescale"):
        sx.LogisticRegression().fit(X * [1, 1e-300, 1, 1], labels)
    with pytest.raises(ValueError, match=r"Row 1 .* overflows"):
        sx.LogisticRegression().fit(X / 10, labels).predict_proba([[0] * 4, [1e308] * 4])


def test_too_many_coefficients_are_refused():
    with pytest.raises(ValueError, match="limit of 10,000"):
        sx.LogisticRegression().fit(np.ones((400, 100)), np.arange(400) % 200)
