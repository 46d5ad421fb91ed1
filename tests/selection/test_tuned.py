import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from support.models import mixed, numbers
from support.spies import Echo, Memorizer

import separatrix as sx

X, y = numbers()
FOLDS = np.arange(len(y)) % 4


def test_the_results_match_scikit_learns_search():
    grid = [{"C": [0.1, 1, 10], "gamma": np.array([0.01, 1])}, {"kernel": ["linear"]}]
    found = sx.Tuned(SVC(), grid, cv=FOLDS).fit(X, y)
    search = GridSearchCV(SVC(), grid, cv=PredefinedSplit(FOLDS), return_train_score=True).fit(X, y)
    expected = search.cv_results_
    assert_allclose(found.results_["cv_error"], 1 - expected["mean_test_score"])
    assert_allclose(found.results_["train_error"], 1 - expected["mean_train_score"])
    assert_allclose(found.results_["cv_std"], expected["std_test_score"] / np.sqrt(3))
    assert found.results_["kernel"].tolist() == [None] * 6 + ["linear"]
    assert found.best_params_ == search.best_params_
    assert_array_equal(found.decision_function(X), search.decision_function(X))
    assert_array_equal(pickle.loads(pickle.dumps(found)).predict(X), search.predict(X))
    assert not hasattr(found, "predict_proba")


# The last entry is the share of rows that a solver's tolerance may put on the other side.
PATHS = {
    "SVM": ({"missing": "impute"}, {"gamma": [0.1, 1], "C": [10, 0.1, 1]}, 0.005),
    "LogisticRegression": (
        {"missing": "impute"},
        {"alpha": [0.01, 0.2, 0], "l1_ratio": [0, 1]},
        0.005,
    ),
    "AdaBoost": ({}, {"n_estimators": [9, 1, 25]}, 0),
    "GradientBoosting": ({}, {"max_leaf_nodes": [2, 4], "n_estimators": [9, 1, 25]}, 0),
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", PATHS)
def test_shared_work_gives_the_errors_of_separate_fits(kind, n_classes, monkeypatch):
    settings, grid, tolerance = PATHS[kind]
    model = getattr(sx, kind)(**settings)
    table, labels = mixed(n_classes=n_classes, gaps=True)
    weight = np.arange(len(labels)) % 3
    fits = []
    fit = type(model)._fit_in_job
    monkeypatch.setattr(type(model), "_fit_in_job", lambda *a: (fits.append(1), fit(*a))[1])
    shared = sx.Tuned(model, grid, cv=3).fit(table, labels, weight).results_
    assert len(fits) == 1
    monkeypatch.setattr(type(model), "_path_setting", None)
    separate = sx.Tuned(model, grid, cv=3).fit(table, labels, weight).results_
    assert len(fits) == 2 + 3 * len(separate)
    for name in ("train_error", "cv_error"):
        assert_allclose(shared[name], separate[name], atol=tolerance)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("model", "name", "values", "simplest"),
    [
        (sx.SVM(), "C", [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100], min),
        (KNeighborsClassifier(), "n_neighbors", [1, 3, 5, 7, 9, 15, 61, 179], max),
    ],
)
def test_the_one_standard_error_rule_takes_the_simplest(model, name, values, simplest, order):
    table, labels, _ = sx.datasets.simulate(240, shape="quadratic", random_state=2)
    found = sx.Tuned(model, {name: values[::order]}, cv=FOLDS, rule="1se").fit(table, labels)
    results = found.results_
    least = results["cv_error"].argmin()
    near = results["cv_error"] <= results["cv_error"][least] + results["cv_std"][least]
    assert 1 < near.sum() < len(values)
    assert found.best_params_ == {name: simplest(results[name][near])}
    assert found.best_estimator_.get_params()[name] == results[name][found.best_index_]


def test_an_unknown_setting_is_taken_to_be_listed_from_simple_to_complex():
    wrong = np.arange(240)[:, None] < [40, 6, 5]  # three columns of labels, with so many mistakes
    table, grid = y[:, None] ^ wrong, {"column": [0, 1, 2]}
    chosen = [sx.Tuned(Echo(), grid, rule=r).fit(table, y).best_params_ for r in ("min", "1se")]
    assert chosen == [{"column": 2}, {"column": 1}]


def test_a_loss_matrix_changes_the_choice():
    grid = {"priors": [(0.5, 0.5), (0.1, 0.9)]}
    assert sx.Tuned(sx.LDA(), grid).fit(X, y).best_index_ == 0
    assert sx.Tuned(sx.LDA(), grid, loss=[[0, 1], [9, 0]]).fit(X, y).best_index_ == 1


def test_with_shuffled_labels_a_tuned_model_has_chance_error():
    model = make_pipeline(SelectKBest(), sx.LDA())
    tuned = sx.Tuned(model, {"selectkbest__k": [3, 10]}, cv=3)
    errors, flattering = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        noise, labels = rng.normal(size=(100, 500)), rng.permutation(100) % 2
        errors.append(sx.cross_validate(tuned, noise, labels, cv=4).error)
        chosen_on_all_rows = SelectKBest(k=10).fit_transform(noise, labels)
        flattering.append(sx.cross_validate(sx.LDA(), chosen_on_all_rows, labels, cv=4).error)
    assert np.mean(errors) == pytest.approx(0.5, abs=0.08)  # 3 standard errors
    assert np.mean(flattering) < 0.3  # so a leak would show


def test_groups_reach_the_inner_folds():
    groups, labels = np.arange(120) // 4, np.arange(120) // 4 % 3 == 0
    tuned = sx.Tuned(Memorizer(), {}, cv=3)
    assert_allclose(tuned.fit(groups[:, None], labels, groups=groups).results_["cv_error"], 1 / 3)
    assert tuned.fit(groups[:, None], labels).results_["cv_error"] > 0.6


def test_a_grid_can_choose_between_models_and_leaves_them_unchanged():
    lda = sx.LDA()
    grid = [
        {"estimator": [KNeighborsClassifier(1)]},
        {"estimator": [lda], "estimator__shrinkage": [0.2]},
    ]
    found = sx.Tuned(sx.MinimumRisk(KNeighborsClassifier(), None), grid).fit(X, y)
    assert_array_equal(found.predict(X), sx.LDA(shrinkage=0.2).fit(X, y).predict(X))
    assert vars(lda) == vars(sx.LDA())


def test_a_failing_point_is_named():
    with pytest.raises(ValueError, match=r"(?s)shrinkage is 7.*Tuned was trying shrinkage=7"):
        sx.Tuned(sx.LDA(), {"shrinkage": [0.1, 7]}).fit(X, y)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"C": 1}, "grid has 1 for 'C'"),
        ({"kernel": "rbf"}, "Give a list"),
        ({"C": []}, "Give a list"),
        ([], "must map names"),
        ({"cost": [1]}, "Invalid parameter 'cost'"),
        ({"C": range(10**6), "gamma": range(10**6)}, "past the limit"),
    ],
)
def test_a_bad_grid_is_named(grid, message):
    with pytest.raises(ValueError, match=message):
        sx.Tuned(sx.SVM(), grid).fit(X, y)
