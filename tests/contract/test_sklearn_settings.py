"""Settings that carry scikit-learn's names have its meaning, and the others are answered."""

import numpy as np
import pytest
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, svm, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.models import mixed, numbers

import separatrix as sx

CLASS_WEIGHTS = [None, "balanced", {0: 3.0, 1: 0.5}]


def uneven(n_classes):
    """Classes of different sizes, in columns of different units that float32 holds exactly."""
    X, y = numbers(300, n_classes)
    kept = (y > 0) | (np.arange(len(y)) % 3 == 0)
    X = (X * [1, 4, 0.5, 2] + [0, 3, 0, -1]).astype(np.float32).astype(float)
    return X[kept], y[kept]


@pytest.mark.parametrize("class_weight", CLASS_WEIGHTS)
@pytest.mark.parametrize("cost", [0.05, np.inf])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_regression_with_a_cost_and_class_weights(n_classes, cost, class_weight):
    X, y = uneven(n_classes)
    ours = sx.LogisticRegression(C=cost, class_weight=class_weight, standardize=False).fit(X, y)
    theirs = linear_model.LogisticRegression(
        C=min(cost, 1e12), class_weight=class_weight, tol=1e-10, max_iter=1000
    )
    # Their solver stops when the loss settles, which leaves the coefficients good to its root.
    np.testing.assert_allclose(ours.predict_proba(X), theirs.fit(X, y).predict_proba(X), atol=1e-5)


def test_the_cost_of_a_lasso_counts_weights_and_standardised_columns():
    X, y = uneven(2)
    weight = np.arange(len(y)) % 3 + 1
    rows = np.repeat(np.arange(len(y)), weight)
    ours = sx.LogisticRegression(C=0.02, l1_ratio=1).fit(X, y, weight)
    same = sx.LogisticRegression(alpha=1 / (0.02 * len(rows)), l1_ratio=1).fit(X[rows], y[rows])
    np.testing.assert_allclose(ours.coef_, same.coef_, atol=1e-6)  # the solver's tolerance


def test_a_cost_and_alpha_exclude_each_other():
    X, y = uneven(2)
    with pytest.raises(ValueError, match=r"C is 1 and alpha is 0\.1"):
        sx.LogisticRegression(C=1, alpha=0.1).fit(X, y)
    with pytest.raises(ValueError, match="each decides the other"):
        sx.Tuned(sx.LogisticRegression(C=1), {"alpha": [0.1, 1]}, metric="error").fit(X, y)


def test_class_weights_leave_no_standard_errors_and_hold_along_a_grid():
    X, y = uneven(2)
    model = sx.LogisticRegression(class_weight="balanced").fit(X, y)
    assert np.isnan(model.coef_table_["std_error"]).all()
    assert "with class weights" in str(model.summary())
    with pytest.raises(ValueError, match="class_weight"):
        model.odds_ratios()
    tuned = sx.Tuned(model, {"alpha": [0.1, 1]}, cv=3, metric="error").fit(X, y)
    alone = sx.cross_validate(model.set_params(alpha=1), X, y, cv=3)
    assert tuned.results_["cv_error"][1] == pytest.approx(alone.error)


@pytest.mark.parametrize("class_weight", CLASS_WEIGHTS[1:])
@pytest.mark.parametrize("criterion", ["gini", "log_loss"])
def test_a_tree_with_class_weights(criterion, class_weight):
    X, y = uneven(3)
    settings = {"criterion": criterion, "class_weight": class_weight, "min_samples_leaf": 10}
    ours = sx.ClassificationTree(cp=0, cv=None, max_depth=3, **settings).fit(X, y)
    theirs = tree.DecisionTreeClassifier(max_depth=3, random_state=0, **settings).fit(X, y)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("settings", [{"criterion": "entropy"}, {"min_samples_split": 40}])
def test_each_tree_of_a_forest_is_that_of_its_bootstrap_sample(settings):
    X, y = uneven(3)
    limits = {"max_features": None, "max_depth": 3, "min_samples_leaf": 8}
    ours = sx.RandomForest(n_estimators=1, **limits, **settings).fit(X, y)
    drawn = ours._bootstrap_.counts(0)
    theirs = tree.DecisionTreeClassifier(random_state=0, **limits, **settings).fit(X, y, drawn)
    rows = X[drawn > 0]
    np.testing.assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), atol=1e-6)
    plain = sx.RandomForest(n_estimators=1, **limits).fit(X, y)
    assert not np.allclose(ours.predict_proba(rows), plain.predict_proba(rows))


def test_a_forest_on_entropy_finds_the_category_that_beats_a_number():
    columns, y = mixed(300)
    columns["site"] = np.where(np.arange(300) % 10 == 0, "both", y)
    stumps = sx.RandomForest(n_estimators=10, criterion="entropy", max_features=None, max_depth=1)
    columns["age"] = np.where(np.arange(300) % 6 == 0, 0.0, (y == "ill") - 0.5)
    columns = {name: columns[name] for name in ("age", "site")}
    assert stumps.fit(columns, y).feature_importances_[1] > 0.8


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("standardize", [False, True])
def test_gamma_by_scale(kernel, standardize):
    X, y = uneven(2)
    settings = {"kernel": kernel, "gamma": "scale", "coef0": 1.0, "tol": 1e-6}
    ours = sx.SVM(standardize=standardize, **settings).fit(X, y)
    theirs = make_pipeline(*[StandardScaler()] * standardize, svm.SVC(**settings)).fit(X, y)
    # Both keep kernel values in float32.
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize(
    ("ours", "theirs", "unanswered"),
    [
        (sx.LogisticRegression, linear_model.LogisticRegression, []),
        (sx.LogisticRegressionCV, linear_model.LogisticRegressionCV, ["use_legacy_attributes"]),
        (sx.ClassificationTree, tree.DecisionTreeClassifier, []),
        (sx.RandomForest, ensemble.RandomForestClassifier, []),
        (sx.Bagging, ensemble.BaggingClassifier, []),
        (sx.AdaBoost, ensemble.AdaBoostClassifier, []),
        (sx.GradientBoosting, ensemble.GradientBoostingClassifier, []),
        (sx.GradientBoosting, ensemble.HistGradientBoostingClassifier, ["interaction_cst"]),
        (sx.SVM, svm.SVC, []),
        (sx.LinearSVM, svm.LinearSVC, []),
        (sx.LDA, discriminant_analysis.LinearDiscriminantAnalysis, []),
        (sx.QDA, discriminant_analysis.QuadraticDiscriminantAnalysis, []),
        (sx.NaiveBayes, naive_bayes.BernoulliNB, []),
    ],
)
def test_every_other_setting_is_answered(ours, theirs, unanswered):
    for name in theirs().get_params().keys() - ours().get_params().keys() - set(unanswered):
        with pytest.raises(TypeError, match=rf"argument '{name}'\. (?!Its settings|Is it)"):
            ours(**{name: 1})


def test_the_answer_comes_wherever_a_setting_is_given():
    X, y = numbers()
    with pytest.raises(TypeError, match="Use l2"):
        sx.GradientBoosting(reg_lambda=1)
    with pytest.raises(ValueError, match="Use l2"):
        sx.Calibrated(sx.GradientBoosting()).set_params(estimator__reg_lambda=1)
    with pytest.raises(ValueError, match="Use l2"):
        sx.Tuned(sx.GradientBoosting(), {"reg_lambda": [1, 2]}).fit(X, y)
    with pytest.raises(TypeError, match="Use grid"):
        sx.Tuned(sx.LDA(), param_grid={})
    with pytest.raises(TypeError, match="Is it 'n_estimators'"):
        sx.RandomForest(n_estimator=5)


def test_a_users_subclass_may_take_other_settings():
    class Mine(sx.LDA):
        def __init__(self, verbose=False, **settings):
            super().__init__(**settings)
            self.verbose = verbose

    assert Mine(verbose=True, shrinkage=0.5).shrinkage == 0.5
