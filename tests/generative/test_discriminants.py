import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from support.models import numbers

import separatrix as sx
from separatrix._base.support import limits

ALL_FORMS = [
    sx.LDA(),
    sx.LDA(covariance="diagonal"),
    sx.LDA(shrinkage="auto"),
    sx.QDA(),
    sx.QDA(shrinkage="auto"),
    sx.NaiveBayes(),
    sx.NaiveBayes(density="kernel"),
]
every_form = pytest.mark.parametrize("model", ALL_FORMS, ids=repr)


def correlated(n_rows=90, n_columns=5, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    noise = rng.normal(size=(n_rows, n_columns)) @ rng.random((n_columns, n_columns))
    return noise * (1 + y[:, None] / 2) + rng.normal(size=(3, n_columns))[y], y


def residuals(X, y):
    return X - np.array([X[y == k].mean(axis=0) for k in range(3)])[y]


def pooled(X, y):
    return residuals(X, y).T @ residuals(X, y) / (len(y) - 3)


def posterior(X, y, covariances):
    logs = [
        multivariate_normal(X[y == k].mean(axis=0), covariances[k]).logpdf(X)
        + np.log(np.mean(y == k))
        for k in range(3)
    ]
    return softmax(np.column_stack(logs), axis=1)


@pytest.mark.parametrize(
    ("settings", "amount"),
    [({}, 0), ({"shrinkage": 0.3}, 0.3), ({"shrinkage": 1}, 1), ({"covariance": "diagonal"}, 1)],
)
def test_lda_is_bayes_rule_for_its_gaussians(settings, amount):
    X, y = correlated()
    covariance = (1 - amount) * pooled(X, y) + amount * np.diag(pooled(X, y).diagonal())
    model = sx.LDA(**settings).fit(X, y)
    assert_allclose(model.covariance_, covariance)
    assert_allclose(model.predict_proba(X), posterior(X, y, [covariance] * 3), atol=1e-10)


@pytest.mark.parametrize("amount", [0, 0.3, 1])
def test_qda_is_bayes_rule_for_its_gaussians(amount):
    X, y = correlated()
    target = np.diag(pooled(X, y).diagonal())
    covariances = [(1 - amount) * np.cov(X[y == k].T) + amount * target for k in range(3)]
    model = sx.QDA(shrinkage=amount).fit(X, y)
    assert_allclose(model.covariance_, covariances)
    assert_allclose(model.predict_proba(X), posterior(X, y, covariances), atol=1e-10)


def test_the_projection_reproduces_the_decisions():
    X, y = correlated()
    model = sx.LDA(priors=[0.6, 0.3, 0.1]).fit(X, y)
    projected, centroids = model.transform(X), model.transform(model.means_)
    distances = np.square(projected[:, None] - centroids).sum(axis=2)
    assert_allclose(pooled(projected, y), np.eye(2), atol=1e-10)
    assert_allclose(softmax(np.log(model.priors_) - distances / 2, axis=1), model.predict_proba(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_coefficients_give_the_decision_function(n_classes):
    X, y = numbers(n_classes=n_classes)
    model = sx.LDA().fit(X + 10, y)
    assert_allclose((X @ model.coef_.T + model.intercept_).squeeze(), model.decision_function(X))


def test_automatic_shrinkage_is_the_ratio_of_variance_to_distance():
    X, y = correlated(30, 6)
    z = residuals(X, y) / np.sqrt(pooled(X, y).diagonal())
    products, off = z[:, :, None] * z[:, None], ~np.eye(6, dtype=bool)
    expected = products.var(axis=0)[off].sum() / 27 / np.square(products.mean(axis=0))[off].sum()
    assert sx.LDA(shrinkage="auto").fit(X, y).shrinkage_ == pytest.approx(expected)
    by_class = [products[y == k] for k in range(3)]
    expected = [p.var(axis=0).sum() / 9 / np.square(p.mean(axis=0) - ~off).sum() for p in by_class]
    assert_allclose(sx.QDA(shrinkage="auto").fit(X, y).shrinkage_, np.clip(expected, 1 / 10, 1))


@pytest.mark.parametrize("kind", [sx.LDA, sx.QDA])
def test_automatic_shrinkage_helps_when_rows_are_few(kind):
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    X = rng.normal(size=(3000, 25)) + 0.5 * y[:, None]
    plain, shrunk = (kind(shrinkage=s).fit(X[:56], y[:56]).score(X, y) for s in (None, "auto"))
    assert shrunk > plain + 0.03


@every_form
@pytest.mark.parametrize("values", [(0.1, 0.2, 0.7), (0, 1, 1e6), (-1e200, 0, 1e200)])
def test_a_column_that_is_constant_within_classes_decides(model, values):
    X, y = correlated()
    table = {"dose": X[:, 0], "ward": np.array(values, dtype=float)[y], "age": X[:, 1]}
    with pytest.warns(sx.SeparationWarning, match="'ward'"):
        assert model.fit(table, y).score(table, y) == 1


@pytest.mark.parametrize("model", [sx.LDA(), sx.QDA()], ids=repr)
def test_a_combination_that_is_constant_within_classes_decides(model):
    X, y = correlated()
    X[:, 4] = X[:, 0] - 2 * X[:, 1] + y
    with pytest.warns(sx.SeparationWarning, match="'x4'"):
        assert model.fit(X, y).score(X, y) == 1


def test_other_columns_decide_between_classes_that_share_a_constant():
    X, y = correlated()
    with pytest.warns(sx.SeparationWarning):
        found = sx.LDA().fit(wider := np.column_stack([X, y == 2.0]), y).decision_function(wider)
    expected = sx.LDA().fit(X, y).decision_function(X)
    # Scores near 1e6 carry rounding errors of 1e-10, multiplied by the conditioning.
    assert_allclose(np.diff(found[:, :2]), np.diff(expected[:, :2]), atol=1e-6)


@pytest.mark.parametrize("kind", [sx.LDA, sx.QDA])
def test_aliased_columns_are_named_and_change_nothing(kind):
    X, y = correlated()
    wider = np.column_stack([np.full(len(y), 0.1), X, 3 * X[:, 0] - X[:, 2] + 7])
    with pytest.warns(sx.AliasedColumnWarning, match="'x0', 'x6'"):
        model = kind().fit(wider, y)
    assert_allclose(model.predict_proba(wider), kind().fit(X, y).predict_proba(X), atol=1e-10)
    assert_allclose(model.means_[:, 0], 0.1)
    assert "'x0', 'x6'" in model.summary()


@every_form
def test_constant_columns_alone_give_the_priors(model):
    with pytest.warns(sx.AliasedColumnWarning):
        model.fit(np.ones((8, 2)), [0, 0, 0, 0, 0, 0, 1, 1])
    assert_allclose(model.predict_proba([[1, 5]]), [[0.75, 0.25]])
    assert "0.75" in model.summary()


def test_qda_names_the_cause_and_the_cure_of_a_singular_class():
    X, y = correlated(12, 20)
    with pytest.raises(ValueError, match=r"Class 0 has 4 rows.*20 columns.*shrinkage"):
        sx.QDA().fit(X, y)
    assert sx.QDA(shrinkage="auto").fit(X, y).score(X, y) > 0.6
    X, y = correlated()
    X[y == 1, 2] = 4
    with pytest.raises(ValueError, match=r"class 1 is singular.*'x2'.*shrinkage"):
        sx.QDA().fit(X, y)
    assert sx.QDA(shrinkage=0.01).fit(X, y).score(X, y) > 0.6


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_default_qda_fails_only_the_checks_whose_table_it_refuses():
    results = check_estimator(sx.QDA(), on_fail=None)
    failed = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    assert sorted(failed) == [
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ]
    assert all("too few for the covariance of 30 columns" in reason for reason in failed.values())

    # What those two ask, on a table with enough rows.
    X, y = correlated()
    weight = np.random.default_rng(0).integers(4, size=len(y))
    repeated = sx.QDA().fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(sx.QDA().fit(X, y, weight).predict_proba(X), repeated.predict_proba(X))


@pytest.mark.parametrize("model", [m for m in ALL_FORMS if repr(m) != "QDA()"], ids=repr)
@pytest.mark.parametrize("n_rare", [1, 2])
def test_a_class_may_be_rare(model, n_rare):
    X, y = correlated()
    y[:n_rare] = 3
    assert np.isfinite(model.fit(X, y).predict_proba(X)).all()


def test_one_row_per_class_is_refused():
    with pytest.raises(ValueError, match="more rows than classes"):
        sx.LDA().fit([[0.0], [1.0]], [0, 1])


@every_form
@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e300, 0), (1, 2.0**30)])
def test_extreme_units_change_nothing(model, scale, shift):
    X, y = correlated()
    X = np.round(X * 1024) / 1024  # so that the shift is exact
    expected = model.fit(X, y).predict_proba(X)
    moved = X * scale + shift
    assert_allclose(model.fit(moved, y).predict_proba(moved), expected, atol=1e-9)


def test_rows_of_little_weight_far_from_the_rest_cost_no_accuracy():
    X, y = correlated()
    far = np.vstack([X + 1e7, X + 1e7, X])
    weight = np.repeat([1e-30, 1e-30, 1e6], len(y))
    expected = sx.LDA().fit(X, y, np.full(len(y), 1e6))
    assert_allclose(sx.LDA().fit(far, np.tile(y, 3), weight).covariance_, expected.covariance_)


@every_form
def test_any_finite_row_gets_probabilities(model):
    X, y = correlated()
    proba = model.fit(X * 1e-8, y).predict_proba(np.finfo(float).max * np.sign(X[:20]))
    assert_allclose(proba.sum(axis=1), 1)


def test_a_column_wider_than_float64_is_refused():
    X, y = correlated()
    X[:2, 3] = np.finfo(float).max, -np.finfo(float).max
    with pytest.raises(ValueError, match=r"'x3'.*Rescale"):
        sx.LDA().fit(X, y)


def test_too_many_columns_need_the_diagonal():
    X, y = np.random.default_rng(0).normal(size=(6, limits.MAX_COVARIANCE_COLUMNS + 1)), [0, 1] * 3
    for model in (sx.LDA(), sx.QDA()):
        with pytest.raises(ValueError, match=r"10,001 columns.*diagonal"):
            model.fit(X, y)
    assert sx.LDA(covariance="diagonal").fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("settings", [{"n_components": 3}, {"shrinkage": 1.5}, {"priors": [1, 0]}])
def test_settings_out_of_range_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        sx.LDA(**settings).fit(*correlated())


@pytest.mark.parametrize("model", ALL_FORMS[:3], ids=repr)
def test_lda_does_not_copy_x(model):
    X, y = correlated(60_000, 50)
    model.fit(X[:300], y[:300])  # loads what is imported lazily
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize("form", ["array", "frame", "frame with a category"])
def test_lda_reads_float32_and_frames_where_they_lie(form):
    X, y = correlated(60_000, 50)
    X[:, 7] = 0
    given = X = X.astype(np.float32)
    plain = X.astype(np.float64)
    if form != "array":
        given = pd.DataFrame(X)
    if form == "frame with a category":
        given[3] = pd.Categorical(np.arange(len(y)) % 2)
        plain[:, 3] = np.arange(len(y)) % 2
    with pytest.warns(sx.AliasedColumnWarning):
        expected = sx.LDA(shrinkage="auto").fit(plain, y)
    tracemalloc.start()
    with pytest.warns(sx.AliasedColumnWarning):
        model = sx.LDA(n_jobs=1).fit(given, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    with pytest.warns(sx.AliasedColumnWarning):
        model.set_params(shrinkage="auto").fit(given, y)
    assert_array_equal(model.covariance_, expected.covariance_)
    assert_allclose(model.transform(given[:50]), expected.transform(plain[:50]))
    assert_allclose(model.predict_proba(given), expected.predict_proba(plain))


def test_the_projection_can_come_as_a_frame():
    X, y = correlated()
    frame = pd.DataFrame(X, index=np.arange(len(y)) + 100)
    pipeline = sklearn.clone(make_pipeline(sx.LDA()).set_output(transform="pandas"))
    projected = pipeline.fit_transform(frame, y)
    assert list(projected) == ["LD1", "LD2"]
    assert_array_equal(projected.index, frame.index)
    assert_allclose(sx.LDA().set_output(transform="polars").fit_transform(X, y), projected)
