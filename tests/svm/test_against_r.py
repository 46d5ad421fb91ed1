"""kernlab's and e1071's answers, and the published figures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.files import optional_data, reference

import separatrix as sx
from separatrix.svm.pairs import couple

R = reference("svm")
X = np.array(R["x"])
# kernlab keeps kernel values in float32.
SCORE_ERROR, OBJECTIVE_ERROR = 5e-4, 1e-5

SETTINGS = {
    "rbf": {"gamma": 0.4},
    "laplace": {"kernel": "laplace", "gamma": 0.4},
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly"},
    "scaled_poly": {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 2},
    "unscaled": {"gamma": 0.01, "standardize": False},
    "class_weight": {"gamma": 0.4, "class_weight": {"no": 0.5, "yes": 3}},
    "category": {"gamma": 0.4},
}


@pytest.mark.parametrize("case", SETTINGS)
def test_two_classes_match_kernlab(case, instruction_set):
    table = dict(zip("uvw", X.T, strict=True)) | {"site": R["site"]} if case == "category" else X
    model = sx.SVM(C=2, tol=1e-7, **SETTINGS[case]).fit(table, R["two"])
    assert_allclose(model.objective_, R[case]["objective"], rtol=OBJECTIVE_ERROR)
    assert_allclose(
        model.decision_function(table), R[case]["decision"], atol=SCORE_ERROR, rtol=SCORE_ERROR
    )
    assert_array_equal(model.predict(table), R[case]["predicted"])
    if case != "linear":  # whose intercept is in the original units
        assert_allclose(model.intercept_, R[case]["intercept"], atol=SCORE_ERROR)


def test_four_classes_match_kernlab():
    model, expected = sx.SVM(C=2, gamma=0.4, tol=1e-7).fit(X, R["y"]), R["four_classes"]
    assert_allclose(model.objective_, expected["objective"], rtol=OBJECTIVE_ERROR)
    assert_allclose(model.intercept_, expected["intercept"], atol=SCORE_ERROR)
    assert_allclose(model._apply(model._pair_scores, X), expected["decision"], atol=SCORE_ERROR)
    assert_array_equal(model.predict(X), expected["predicted"])


def test_coupling_matches_e1071():
    found = couple(np.array(R["coupling"]["log_odds"]), 4)
    assert_allclose(found, R["coupling"]["proba"], atol=2e-3)  # LIBSVM iterates, and stops early


def test_spam_gives_the_published_fit(spam, instruction_set):
    model = sx.SVM(C=2, gamma=0.0292851548010902).fit(*spam)
    assert model.objective_ == pytest.approx(-1304.522, abs=5e-4)
    assert 1 - model.score(*spam) == pytest.approx(0.040643, abs=5e-7)
    assert abs(len(model.support_) - 1332) < 40  # repeated rows can share their alpha in any way
    for line in ("Objective: -1304.522", "Training error: 187/4601 = 0.040643"):
        assert line in model.summary()


def test_spam_gives_the_published_cv_error(spam):
    found = sx.cross_validate(sx.SVM(C=2, gamma=0.0292851548010902), *spam, cv=5)
    assert found.error == pytest.approx(0.068, abs=0.004)  # the folds are random


def test_the_automatic_gamma_is_kernlabs(spam):
    gammas = [sx.SVM(C=0.001, tol=0.9, random_state=seed).fit(*spam).gamma_ for seed in (0, 1)]
    assert gammas[0] != gammas[1]
    assert_allclose(gammas, R["spam_sigma"]["mean"], atol=4 * R["spam_sigma"]["sd"])


def test_digits_give_the_published_error():
    X, y, X_test, y_test = sx.datasets.fetch_zip(optional_data("zip.train.gz").parent)
    model = sx.SVM(C=10, gamma=0.008, standardize=False).fit(X, y)
    assert 1 - model.score(X_test, y_test) == pytest.approx(0.0473, abs=6e-4)  # one digit
