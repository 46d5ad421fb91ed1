"""The additive model against mgcv's gam, with bs="cr" and method="REML"."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.files import reference

import separatrix as sx

MGCV = reference("additive")
SETTINGS = {
    "simulated": {},
    "five_knots": {"n_knots": 5, "smooth": ["wave", "count"]},
    "many_knots": {"n_knots": 30, "smooth": ["wave", "bowl"]},
    "default": {},
    "spam": {},
}
# The search stops when the criterion can gain under 1e-5, so log-penalties are good to its root.
CLOSE = 3e-3


@pytest.fixture(params=SETTINGS)
def fitted(request, instruction_set, default, spam):
    expected = MGCV[request.param]
    new = {name: values for name, values in expected["new"].items() if name != "_row"}
    simulated = sx.Table(MGCV["data"]), MGCV["data"]["y"]
    X, y = {"default": default, "spam": spam}.get(request.param, simulated)
    model = sx.AdditiveLogistic(**SETTINGS[request.param]).fit(X[list(new)], y)
    return model, expected, new


def test_the_fit_is_mgcvs_within_and_beyond_the_data(fitted):
    model, expected, new = fitted
    assert model.deviance_ == pytest.approx(expected["deviance"], abs=5 * CLOSE)
    assert_allclose(model.decision_function(new), expected["log_odds"], atol=CLOSE)


def test_the_terms_are_mgcvs(fitted):
    model, expected, _ = fitted
    smooth = model.terms_["kind"] == "smooth"
    assert_allclose(model.terms_["edf"][smooth], expected["edf"], atol=CLOSE)
    # Both integrate a mixture of chi-squares numerically, and mgcv gives 0 below about 1e-6.
    assert_allclose(model.terms_["p_value"][smooth], expected["p_value"], rtol=0.01, atol=1e-6)
    assert_allclose(model.terms_["p_value"][~smooth], expected["parametric_p_value"], rtol=CLOSE)


def test_the_partial_effects_are_mgcvs(fitted):
    model, expected, new = fitted
    for name in model.terms_["term"][model.terms_["kind"] == "smooth"]:
        table = model.partial(name, at=new[name])
        assert_allclose(table["effect"], expected["effect"][f"s({name})"], atol=CLOSE)
        error = expected["effect_error"][f"s({name})"]
        assert_allclose(table["std_error"], error, rtol=CLOSE, atol=CLOSE / 10)


def test_the_linear_coefficients_are_mgcvs(fitted):
    model, expected, _ = fitted
    table = dict(model.summary()._parts)["Linear coefficients"]
    assert_allclose(table["estimate"], expected["estimate"], atol=CLOSE)
    assert_allclose(table["std_error"], expected["std_error"], rtol=CLOSE)


def test_a_categorys_effects_are_mgcvs():
    X = dict(MGCV["data"])
    y = X.pop("y")
    table, expected = sx.AdditiveLogistic().fit(X, y).partial("site"), MGCV["simulated"]
    assert table["value"].tolist() == ["a", "b", "c"]
    assert_allclose(table["effect"], expected["effect"]["site"][:3], atol=CLOSE)
    assert_allclose(table["std_error"], expected["effect_error"]["site"][:3], rtol=CLOSE)


def test_default_needs_only_straight_lines(default):
    X, y = default
    model = sx.AdditiveLogistic().fit(X, y)
    assert np.sum(model.predict(X) != y) == 268
    assert model.terms_["kind"].tolist() == ["category", "smooth", "smooth"]
    assert_allclose(model.terms_["edf"], 1, atol=1e-5)
