"""Gradient boosting against NumPy, against R's gbm, and on hard inputs."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from support.boosting import best_split, candidate_splits, varied_table
from support.files import reference

import separatrix as sx
from separatrix.ensembles import binning, rounds

LOSSES = ["log", "exponential"]


def derivatives(scores, y, loss):
    """Each row's loss, and its negative gradient and Hessian in every class's score."""
    own = np.eye(scores.shape[1], dtype=bool)[y]
    ahead = scores - scores[own][:, None]
    if loss == "log":
        proba = np.exp(ahead) / np.exp(ahead).sum(axis=1, keepdims=True)
        return (
            -np.log(proba[own]),
            own - proba,
            np.maximum(proba * (1 - proba), abs(own - proba) / 4),
        )
    terms = np.where(own, 0, np.exp(ahead / 2))
    gradient = np.where(own, terms.sum(axis=1, keepdims=True), -terms) / 2
    return terms.sum(axis=1), gradient, np.abs(gradient) / 2


def grow(splits, target, weight, max_leaves, max_depth, gains):
    masks, columns = splits
    leaves = [(np.ones(len(target), dtype=bool), 0)]
    while len(leaves) < max_leaves:
        found = [
            best_split(masks, target[:, None], weight * rows) if depth < max_depth else (0, 0)
            for rows, depth in leaves
        ]
        gain, split = max(found)
        if gain < 1e-12:
            break
        rows, depth = leaves.pop(found.index((gain, split)))
        leaves += [(rows & masks[split], depth + 1), (rows & ~masks[split], depth + 1)]
        gains[columns[split]] += gain
    return [rows for rows, _ in leaves]


def numpy_boosting(X, y, weight, loss, rate, n_rounds, max_leaves, max_depth=99):
    """Return the scores and the risk after each round, and the importances."""
    k, splits, gains = y.max() + 1, candidate_splits(X), np.zeros(X.shape[1])
    scores = np.tile(np.log(np.bincount(y, weight) / weight.sum()), (len(y), 1))
    rate, longest = (rate, 1.75) if k == 2 else (min(rate * (k - 1) / k, 0.5), 0.875)
    stages, risks = [], []
    for _ in range(n_rounds):
        _, gradient, hessian = derivatives(scores, y, loss)
        for c in [1] if k == 2 else range(k):
            steps, weighted_hessian = gradient[:, c] / hessian[:, c], weight * hessian[:, c]
            for rows in grow(splits, steps, weighted_hessian, max_leaves, max_depth, gains):
                newton = np.average(steps[rows], weights=weighted_hessian[rows])
                scores[rows, c] += np.clip(rate * newton, -longest, longest)
        stages.append(scores[:, 1] - scores[:, 0] if k == 2 else scores.copy())
        risks.append(np.average(derivatives(scores, y, loss)[0], weights=weight))
    return stages, risks, gains / gains.sum()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("rate", "leaves", "depth"), [(0.1, 6, 99), (1, 4, 99), (0.5, 7, 3)])
def test_rounds_match_numpy(loss, n_classes, rate, leaves, depth, instruction_set):
    X, y, weight = varied_table(301, n_classes, seed=leaves)
    stages, risks, importances = numpy_boosting(X, y, weight, loss, rate, 5, leaves, depth)
    model = sx.GradientBoosting(
        n_estimators=5, learning_rate=rate, max_leaf_nodes=leaves, max_depth=depth, loss=loss
    ).fit(X, y, weight)
    # The same splits, so only rounding differs.
    assert_allclose(list(model.staged_decision_function(X)), stages, atol=1e-10)
    assert_allclose(model.risk_["train"], risks, rtol=1e-10)
    assert_allclose(model.feature_importances_, importances, atol=1e-10)


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_many_rows_match_numpy(n_jobs):
    """One or two threads share these by rows, and five by columns."""
    X, y, weight = varied_table(25_000, 2, seed=0)
    stages, _, _ = numpy_boosting(X, y, weight, "log", 0.1, 1, 4)
    model = sx.GradientBoosting(n_estimators=1, max_leaf_nodes=4, n_jobs=n_jobs).fit(X, y, weight)
    assert_allclose(model.decision_function(X), stages[0], atol=1e-10)


@pytest.mark.parametrize("n_columns", [1, 7, 13, 64, 75])
def test_every_column_of_a_dense_table_is_searched(n_columns, instruction_set):
    rng = np.random.default_rng(n_columns)
    X = rng.integers(20, size=(500, n_columns)).astype(float)
    for j in range(n_columns):
        model = sx.GradientBoosting(n_estimators=1, learning_rate=1).fit(X, X[:, j] < 10)
        assert model.feature_importances_[j] == model.score(X, X[:, j] < 10) == 1


def test_the_first_round_is_that_of_gbm():
    stored = reference("boosting")
    X = sx.Table(stored["X"])
    model = sx.GradientBoosting(n_estimators=1, max_leaf_nodes=12)
    model.fit(X, stored["y"], stored["weight"])
    assert_allclose(model.decision_function(X), stored["scores"], atol=1e-10)
    assert 2 * model.risk_["train"][0] == pytest.approx(stored["deviance"], rel=1e-10)
    assert_allclose(model.feature_importances_, stored["influence"], atol=1e-10)


def flipped_labels(n_classes):
    rng = np.random.default_rng(0)
    X = rng.random((1000, 3))
    y = (X[:, 0] * n_classes).astype(int)
    y[:10] = (y[:10] + 1) % n_classes
    return X, y


def one_in_a_thousand(n_classes):
    X = np.round(np.random.default_rng(0).normal(size=(2000, 3)))
    return X, np.where(np.arange(2000) < 2, n_classes - 1, np.arange(2000) % (n_classes - 1))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("make_data", [flipped_labels, one_in_a_thousand])
def test_full_steps_never_raise_the_loss(make_data, n_classes, loss):
    X, y = make_data(n_classes)
    model = sx.GradientBoosting(n_estimators=500, learning_rate=1, loss=loss).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    risks = model.risk_["train"]
    assert np.all(risks[1:] <= risks[:-1] * (1 + 1e-14))  # the rounding of a sum
    assert risks[-1] < risks[0]


@pytest.mark.parametrize("loss", LOSSES)
def test_separable_classes_can_be_boosted_for_ever(loss):
    X, y = np.arange(6.0)[:, None], [0, 0, 0, 1, 1, 1]
    model = sx.GradientBoosting(n_estimators=3000, learning_rate=1, loss=loss).fit(X, y)
    assert_allclose(model.predict_proba(X), np.eye(2)[y], atol=1e-100)


@pytest.mark.parametrize("shape", [(40_000, 7), (700, 150), (300, 900)])
def test_threads_and_spare_histograms_change_no_bit(shape, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < rng.choice([0.3, 0.3, 1], shape[1]))
    y = X[:, :7].sum(axis=1) + X[:, -1] > rng.normal(size=len(X))

    def scores(n_jobs):
        model = sx.GradientBoosting(n_estimators=4, max_leaf_nodes=20, subsample=0.8, n_jobs=n_jobs)
        return model.fit(X, y).decision_function(X)

    expected = scores(1)
    for n_jobs in (2, 3, 5):
        assert_array_equal(scores(n_jobs), expected)
    monkeypatch.setattr(rounds, "_HISTOGRAM_BYTES", 0)
    assert_array_equal(scores(2), expected)


@pytest.mark.parametrize("share", [0.01, 0.3])
def test_a_round_learns_from_its_share_of_the_rows(share):
    """With nothing to split on, the one step reveals the share of positives in the sample."""
    n, y = 9000, np.arange(9000) < 4500
    models = (
        sx.GradientBoosting(n_estimators=1, learning_rate=1, subsample=share, random_state=seed)
        for seed in range(20)
    )
    steps = np.array([m.fit(np.zeros((n, 1)), y).decision_function([[0]])[0] for m in models])
    n_positive = (steps / 4 + 0.5) * share * n
    assert_allclose(n_positive, np.round(n_positive), atol=1e-9)
    assert len(set(n_positive)) > 1
    assert abs(n_positive.mean() / (share * n) - 0.5) < 0.03


def test_rows_outside_the_subsample_are_scored_as_prediction_scores_them():
    X, y, weight = varied_table(5000, 3, seed=0)
    model = sx.GradientBoosting(n_estimators=10, subsample=0.02).fit(X, y, weight)
    losses = -np.log(model.predict_proba(X)[np.arange(len(y)), y])
    assert model.risk_["train"][-1] == pytest.approx(np.average(losses, weights=weight), rel=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_risk_curve_is_that_of_separate_fits(loss, n_classes):
    X, y, weight = varied_table(400, n_classes, seed=1)
    folds, settings = np.arange(400) % 4, {"learning_rate": 0.3, "loss": loss}
    model = sx.GradientBoosting(n_estimators=40, cv=folds, **settings).fit(X, y, weight)

    def held_out_risks(test):
        fitted = sx.GradientBoosting(n_estimators=40, **settings)
        stages = fitted.fit(X[~test], y[~test], weight[~test]).staged_predict_proba(X[test])
        losses = [derivatives(np.log(proba), y[test], loss)[0] for proba in stages]
        return np.average(losses, axis=1, weights=weight[test])

    risks = np.array([held_out_risks(folds == fold) for fold in range(4)])
    shares = np.bincount(folds, weight) / weight.sum()
    assert_allclose(model.risk_["cv"], shares @ risks, rtol=1e-10)
    assert_allclose(model.risk_["cv_std"] ** 2, shares @ (risks - shares @ risks) ** 2 / 3)
    assert 1 < model.best_round_ == model.risk_["round"][np.argmin(shares @ risks)] < 40

    stopped = sx.GradientBoosting(n_estimators=model.best_round_, **settings).fit(X, y, weight)
    assert_array_equal(model.predict_proba(X), stopped.predict_proba(X))
    assert_array_equal(model.feature_importances_, stopped.feature_importances_)
    assert len(list(model.staged_predict(X))) == 40
    assert f"Predicts at round {model.best_round_}," in model.summary()


def test_without_folds_the_last_round_predicts():
    model = sx.GradientBoosting(n_estimators=7).fit(*varied_table(100, 2, seed=0))
    assert model.best_round_ == 7
    assert_array_equal(model.risk_["round"], range(1, 8))
    assert np.isnan([model.risk_["cv"], model.risk_["cv_std"]]).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_of_one_row_leaves_the_risks_finite(n_classes):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = np.r_[n_classes - 1, np.arange(59) % (n_classes - 1)]
    with pytest.warns(sx.RareClassWarning) as caught:
        model = sx.GradientBoosting(n_estimators=20, cv=10).fit(X, y)
    assert len(caught) == 1
    assert np.isfinite(np.asarray(model.risk_)).all()


def test_depth_and_leaves_both_limit_a_tree():
    rng = np.random.default_rng(0)
    X, y, weight = rng.normal(size=(3000, 5)), rng.integers(2, size=3000), rng.random(3000)

    def n_leaves(**limits):
        model = sx.GradientBoosting(n_estimators=1, learning_rate=1, **limits).fit(X, y, weight)
        return (len(model._boosted.trees.nodes) + 1) // 2

    assert n_leaves(max_depth=2) == 4
    assert n_leaves(max_depth=20) == 8
    assert n_leaves(max_leaf_nodes=None) > 300


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("n_estimators", 0),
        ("n_estimators", 10**9),
        ("learning_rate", 0),
        ("learning_rate", 1.5),
        ("max_leaf_nodes", 1),
        ("max_leaf_nodes", 10**5),
        ("max_depth", 0),
        ("subsample", 0),
        ("cv", 1),
    ],
)
def test_a_setting_out_of_range_is_named(setting, value):
    with pytest.raises(ValueError, match=f"{setting} is {value}"):
        sx.GradientBoosting(**{setting: value}).fit([[0], [1]], [0, 1])


def test_spam_is_classified_as_well_as_by_gbm(spam):
    X, y = spam
    model = sx.GradientBoosting(max_depth=4, max_leaf_nodes=None)
    orders = (np.random.default_rng(seed).permutation(len(y)) for seed in range(5))
    splits = (np.split(order, [3450]) for order in orders)
    errors = [1 - model.fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits]
    assert np.mean(errors) == pytest.approx(0.047, abs=0.01)  # five splits of gbm's own


def sparse_table(n_rows):
    """Columns from empty to full, with negative, missing, repeated and stored zero values."""
    rng = np.random.default_rng(0)
    shares = np.r_[0, 1, 1, 0.9, 1 / n_rows, rng.random(25) ** 3]
    X = rng.normal(size=(n_rows, 30)) * (rng.random((n_rows, 30)) < shares)
    X[:, 2], X[:, 5:15] = 7, X[:, 5:15].round()
    y = np.digitize(X[:, 1] + X[:, 3:].sum(axis=1) + rng.normal(size=n_rows), [-1, 1])
    X[(rng.random(X.shape) < 0.1) & (np.arange(30) % 3 == 1) & (y == 0)[:, None]] = np.nan
    sparse = scipy.sparse.csr_array(np.where(rng.random(X.shape) < 0.01, np.pi, X))
    sparse.data[sparse.data == np.pi] = 0
    return sparse, y, rng.integers(1, 4, n_rows)


@pytest.mark.parametrize(
    "settings",
    [{}, {"cv": 2, "subsample": 0.5}, {"patience": 3, "min_samples_leaf": 9, "max_features": 9}],
    ids=str,
)
@pytest.mark.parametrize("n_rows", [300, 9000])
def test_a_sparse_table_gives_the_bits_of_the_dense_one(n_rows, settings):
    X, y, weight = sparse_table(n_rows)
    found, expected = (
        sx.GradientBoosting(n_estimators=5, max_leaf_nodes=12, **settings).fit(table, y, weight)
        for table in (X, X.toarray())
    )
    assert_array_equal(found.decision_function(X), expected.decision_function(X.toarray()))
    assert_array_equal(list(found.staged_predict(X)), list(expected.staged_predict(X.toarray())))
    assert_array_equal(found.risk_, expected.risk_)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"learning_rate": 1, "loss": "exponential"},
        {"min_samples_leaf": 6, "subsample": 0.7},
        {"l2": 2, "max_features": 0.5},
        {"monotone": dict.fromkeys(range(0, 400, 3), 1)},
    ],
    ids=lambda settings: " ".join(settings),
)
@pytest.mark.parametrize("values", ["ones", "counts", "signed"])
def test_no_rare_column_is_ruled_out_wrongly(values, settings):
    """Most splits here are of rare columns, within their bands, and many are ties."""
    rng = np.random.default_rng(len(values))
    X = rng.normal(size=(1200, 400)) * (rng.random((1200, 400)) < 6 / np.arange(15, 415) ** 1.1)
    y = np.sign(X - 0.7) @ rng.normal(size=400) + rng.logistic(size=1200)
    X, y = {"ones": X != 0, "counts": np.ceil(2 * abs(X)), "signed": X}[values], y > np.median(y)
    found, expected = (
        sx.GradientBoosting(n_estimators=12, max_leaf_nodes=20, **settings).fit(table, y)
        for table in (scipy.sparse.csr_array(X, dtype=float), X.astype(float))
    )
    assert_array_equal(found.risk_["train"], expected.risk_["train"])
    assert_array_equal(found.feature_importances_, expected.feature_importances_)


def test_a_table_too_large_to_be_made_dense_is_boosted():
    rows = np.arange(60_000)
    y = rows % 2
    X = scipy.sparse.csr_array((np.ones(60_000), (rows, np.where(y, 10**6 - 1, rows % 999))))
    assert sx.GradientBoosting(n_estimators=2).fit(X, y).score(X, y) == 1


def test_narrow_types_give_the_bits_of_float64(monkeypatch):
    monkeypatch.setattr(binning, "_BUFFER_CELLS", 2000)
    X = np.random.default_rng(0).normal(size=(600, 11)).astype(np.float32)
    found, expected = (
        sx.GradientBoosting(n_estimators=9).fit(table, X[:, 9] > X[:, 1]).predict_proba(table)
        for table in (X, X.astype(float))
    )
    assert_array_equal(found, expected)
