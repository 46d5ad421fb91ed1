"""Data and settings that an SVM finds hard."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.svm import KERNELS, curved

import separatrix as sx

X, y = curved(100)


def test_an_unscaled_column_ends_with_a_warning_that_names_scaling():
    with pytest.warns(sx.ConvergenceWarning, match="scaling.*standardize=True"):
        model = sx.SVM(kernel="linear", standardize=False).fit(X * [1, 1e6, 1, 1], y)
    assert np.isfinite(model.coef_).all()


def test_a_cost_so_large_that_rounding_decides_gives_a_warning():
    with pytest.warns(sx.ConvergenceWarning, match="lower C"):
        sx.SVM(C=1e20).fit([[0], [0], [1], [2]], [0, 1, 0, 1])


def test_a_constant_column_is_ignored_and_the_others_are_still_scaled():
    model = sx.SVM(gamma=0.3).fit(np.c_[X * 1000, np.full(100, 7)], y)
    expected = sx.SVM(gamma=0.3).fit(X, y).decision_function(X)
    found = model.decision_function(np.c_[X * 1000, np.arange(100)])
    assert np.abs(found - expected).max() < 5e-3  # a few tol


@pytest.mark.parametrize("kernel", KERNELS)
def test_rows_that_are_all_alike_give_the_larger_class(kernel):
    model = sx.SVM(kernel=kernel).fit(np.ones((7, 2)), [0, 0, 1, 1, 1, 1, 1])
    assert_array_equal(model.predict([[1, 1], [3, 0]]), 1)


@pytest.mark.parametrize("kernel", ["rbf", "laplace"])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_automatic_gamma_follows_the_units(kernel, unit):
    model = sx.SVM(kernel=kernel, standardize=False)
    expected = model.fit(X, y).decision_function(X)
    assert np.abs(model.fit(X * unit, y).decision_function(X * unit) - expected).max() < 5e-3


@pytest.mark.parametrize("kernel", ["rbf", "laplace"])
def test_a_row_far_from_all_others_scores_the_intercept(kernel):
    model = sx.SVM(kernel=kernel).fit(X, y)
    far = np.outer([1e4, -1e20, 1e308], np.ones(4))
    assert model.decision_function(far) == pytest.approx(np.repeat(model.intercept_, 3), abs=1e-20)


@pytest.mark.parametrize(
    ("settings", "unit", "message"),
    [
        ({"kernel": "linear"}, 1e200, "too large for floating point"),
        ({"kernel": "poly", "degree": 400}, 10, "too large for floating point"),
        ({"gamma": 1}, 1e200, "too large for floating point"),
        ({}, 1e200, "gamma='auto'"),
        ({}, 1e-200, "gamma='auto'"),
        ({"C": 1e308, "class_weight": {0: 10}}, 1, "C times the weights"),
        ({"C": 1e-320, "class_weight": {0: 1e-9}}, 1, "C times the weights"),
    ],
)
def test_values_past_floating_point_are_named(settings, unit, message):
    with pytest.raises(ValueError, match=message):
        sx.SVM(standardize=False, **settings).fit(X * unit, y)


def test_a_score_past_floating_point_names_its_row():
    with pytest.raises(ValueError, match="Row 1 of X"):
        sx.SVM(kernel="poly").fit(X, y).predict([[0, 0, 0, 0], [1e200, 0, 0, 0]])


@pytest.mark.parametrize(
    "setting",
    [
        {"C": 0},
        {"C": np.nan},
        {"budget": -1},
        {"gamma": 0},
        {"degree": 0},
        {"tol": 2},
        {"cache_size": -1},
    ],
)
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} is"):
        sx.SVM(**setting).fit(X, y)
