"""R's answers, from tests/reference/linear.R, and the lectures' figures."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from support.files import optional_data, reference

import separatrix as sx

R = reference("linear")
X, TWO, THREE, WEIGHT = (np.array(R[key]) for key in ("X", "two", "three", "weight"))
WIDE = np.array(R["wide"]), np.array(R["wide_y"])
FACTORS = [0, 1, 2, np.inf, 0.5, 1]
# By the name of R's path: the data and the settings.
PATHS = {
    "lasso": ((X, TWO), {"l1_ratio": 1}),
    "ridge": ((X, TWO, WEIGHT), {"l1_ratio": 0}),
    "net": ((X, TWO, WEIGHT), {"l1_ratio": 0.4}),
    "factors": ((X, TWO), {"l1_ratio": 0.7, "penalty_factor": FACTORS}),
    "ridge_factors": ((X, TWO), {"l1_ratio": 0, "penalty_factor": FACTORS}),
    "raw": ((X, TWO), {"l1_ratio": 0.5, "standardize": False}),
    "raw_ridge": ((X, TWO), {"l1_ratio": 0, "standardize": False}),
    "wide": (WIDE, {"l1_ratio": 0.9}),
    "wide_ridge": (WIDE, {"l1_ratio": 0}),
    "multinomial": ((X, THREE, WEIGHT), {"l1_ratio": 1}),
    "multinomial_ridge": ((X, THREE), {"l1_ratio": 0}),
}


def estimates(model):
    return np.column_stack([model.intercept_, model.coef_])


def assert_inference(model, expected):
    table, wanted = model.coef_table_, np.array(expected["table"])
    assert_allclose(table["estimate"], wanted[:, 0], rtol=1e-8)
    # Like R's, the errors come from the weights that entered the last step.
    assert_allclose(np.asarray(table[["std_error", "z"]]), wanted[:, 1:3], rtol=1e-5)
    assert_allclose(np.log(table["p_value"]), np.log(wanted[:, 3]), rtol=2e-5)
    assert_allclose(table["odds_ratio"], np.exp(wanted[:, 0]), rtol=1e-7)
    assert_allclose(np.asarray(table[["lower", "upper"]]), expected["limits"], rtol=1e-4)
    for name in ("deviance", "null_deviance", "aic"):
        assert getattr(model, f"{name}_") == pytest.approx(expected[name], rel=1e-12)


def test_default_is_glm(default, instruction_set):
    model = sx.LogisticRegression().fit(*default)
    assert_inference(model, R["default"])
    assert list(model.coef_table_["term"]) == ["intercept", "student[Yes]", "balance", "income"]
    assert_allclose(estimates(model), [[-10.869045, -0.64677581, 0.0057365053, 3.0334501e-6]])
    assert model.deviance_ == pytest.approx(1571.544828, abs=1e-6)


def test_weights_are_those_of_glm():
    assert_inference(sx.LogisticRegression().fit(X, TWO, WEIGHT), R["weighted"])


def test_spam_has_an_estimate_though_probabilities_reach_0_and_1(spam, instruction_set):
    model = sx.LogisticRegression().fit(*spam)
    assert model.deviance_ == pytest.approx(1815.765477, abs=1e-6)
    assert 1 - model.score(*spam) == pytest.approx(0.06868, abs=5e-6)
    # R holds probabilities within 2e-16 of 0 and 1, which moves the least certain terms.
    assert_allclose(np.asarray(model.coef_table_[["estimate", "std_error"]]), R["spam"], rtol=1e-5)


def test_firth_is_brglm():
    table = sx.LogisticRegression(firth=True).fit(X, TWO, WEIGHT).coef_table_
    assert_allclose(np.asarray(table[["estimate", "std_error"]]), R["firth"], rtol=1e-7)


def test_many_classes_are_multinom(instruction_set):
    model, expected = sx.LogisticRegression().fit(X, THREE, WEIGHT), R["multinomial"]
    table = model.coef_table_
    assert_array_equal(table["class"], np.repeat([1, 2], 7))
    assert not estimates(model)[0].any()
    # multinom stops on the fall of the deviance, which leaves it half the digits.
    assert_allclose(table["estimate"], np.ravel(expected["coef"]), rtol=1e-5, atol=1e-6)
    assert_allclose(table["std_error"], np.ravel(expected["std_error"]), rtol=1e-5)
    assert_allclose([model.deviance_, model.aic_], [expected["deviance"], expected["aic"]])


def test_least_squares_is_lm(instruction_set):
    two, three = (sx.LeastSquares().fit(X, y, WEIGHT) for y in (TWO, THREE))
    assert_allclose(estimates(two)[0], R["least_squares"]["two"], rtol=1e-10)
    assert_allclose(estimates(three), R["least_squares"]["three"], rtol=1e-10)
    assert f"{R['least_squares']['r_squared']:.4f}" in two.summary()
    assert not hasattr(two, "predict_proba")


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("name", PATHS)
def test_a_penalised_fit_is_glmnet(name, form):
    ((table, *rest), settings), expected = PATHS[name], R["paths"][name]
    for t, alpha in enumerate(expected["alphas"]):
        model = sx.LogisticRegression(alpha=alpha, **settings).fit(form(table), *rest)
        wanted = np.array(expected["coef"])[:, t]
        # glmnet's threshold bounds the square of a sweep's change.
        assert_allclose(estimates(model), wanted, rtol=1e-6, atol=1e-7)
        assert_array_equal(model.coef_ == 0, wanted[:, 1:] == 0)
        assert model.deviance_ == pytest.approx(expected["deviance"][t], rel=1e-7)


@pytest.mark.parametrize("name", PATHS)
def test_the_path_and_its_grid_are_glmnet_s(name):
    (data, settings), expected = PATHS[name], R["paths"][name]
    model = sx.LogisticRegressionCV(alphas=expected["alphas"], cv=3, **settings).fit(*data)
    wanted = np.array(expected["coef"])[..., 1:].swapaxes(0, 1).squeeze()
    assert_allclose(model.coef_path_, wanted, rtol=1e-6, atol=1e-7)
    if name == "ridge_factors":
        return  # for ridge alone, glmnet finds its first alpha without fitting the free columns
    alphas = sx.LogisticRegressionCV(alphas=3, cv=3, **settings).fit(*data).path_["alpha"]
    ratios = [1, 0.1, 0.01] if name.startswith("wide") else [1, 0.01, 1e-4]
    assert_allclose(alphas, expected["first_alpha"] * np.array(ratios), rtol=1e-8)


@pytest.mark.parametrize(("name", "y"), [("two", TWO), ("three", THREE)])
def test_the_search_is_cv_glmnet(name, y, instruction_set):
    expected = R["searches"][name]
    model = sx.LogisticRegressionCV(alphas=expected["alphas"], cv=R["fold"]).fit(X, y, WEIGHT)
    # The folds' tolerance, magnified in a standard error by the differences that it is made of.
    assert_allclose(model.path_["cv_deviance"], expected["cv_deviance"], rtol=1e-5)
    assert_allclose(model.path_["cv_std"], expected["cv_std"], rtol=2e-4)
    assert_allclose(model.path_["cv_error"], expected["cv_error"])
    assert model.alpha_min_ == pytest.approx(expected["alpha_min"])
    assert model.alpha_ == model.alpha_1se_ == pytest.approx(expected["alpha_1se"])
    assert model.set_params(rule="min").fit(X, y, WEIGHT).alpha_ == model.alpha_min_


@pytest.mark.parametrize(("kind", "errors"), [(sx.LeastSquares, 308), (sx.LogisticRegression, 237)])
def test_errors_on_vowels(kind, errors):
    train, test = (pd.read_csv(optional_data(f"vowel_{part}.csv.gz")) for part in ("train", "test"))
    model = kind().fit(train.drop(columns="y"), train["y"])
    assert np.sum(model.predict(test) != test["y"]) == errors
