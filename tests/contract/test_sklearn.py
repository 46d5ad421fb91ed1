"""Every model is at home in scikit-learn."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support.models import make, numbers, outputs

import separatrix as sx

WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]


def differs_by_design(name):
    """The checks that a model may fail, each with its reason."""
    if name in ("forest", "binned-forest", "bagging", "bagged-bayes"):
        reason = "a bootstrap sample draws rows, as in scikit-learn's forests"
    elif name in ("tree", "lasso-cv", "tuned", "calibrated", "linear-svm"):
        reason = "folds are drawn by row"
    elif name == "svm":
        reason = "the automatic gamma draws rows"
    elif name == "logistic":
        reason = "the check has more columns than rows, which is refused without a penalty"
    else:
        return {}
    return dict.fromkeys(WEIGHT_CHECKS, reason)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator(name):
    # The check of class weights needs more votes than the quick forests have.
    model = make(name, n_estimators=50) if "forest" in name else make(name)
    results = check_estimator(model, expected_failed_checks=differs_by_design(name), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed
    assert sum(result["status"] == "passed" for result in results) > 50


def test_a_model_works_in_pipelines_searches_and_wrappers(name):
    X, y = numbers()
    pipeline = make_pipeline(StandardScaler(), make(name))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__n_jobs": [1, 2]}, cv=2)
    calibrated = CalibratedClassifierCV(make(name), cv=2)
    stacked = StackingClassifier([("ours", make(name))], cv=2)
    for wrapper in (search, calibrated, stacked):
        assert wrapper.fit(X, y).score(X, y) > 0.7
    importance = permutation_importance(make(name).fit(X, y), X, y, random_state=0)
    assert importance.importances_mean.argmax() == 0


def test_weights_are_routed():
    X, y = numbers()
    weight = np.random.default_rng(0).random(len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = sklearn.clone(make_pipeline(sx.LDA().set_fit_request(sample_weight=True)))
        routed.fit(X, y, sample_weight=weight)
    assert_array_equal(outputs(routed[-1], X), outputs(sx.LDA().fit(X, y, weight), X))


def test_scikit_learn_can_split_a_table(default):
    assert cross_val_score(sx.LDA(), *default, cv=3).min() > 0.96
