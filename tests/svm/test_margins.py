"""The hard margin, the slack budget, and the results that describe the margin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from support.models import numbers
from support.svm import KERNELS, assert_optimal, curved

import separatrix as sx
from separatrix.svm import budget as search
from separatrix.svm.problem import solve


def test_a_hard_margin_worked_by_hand():
    X, y = [[0, 0], [-1, 5], [2, 0], [2, 1], [9, 9]], [0, 0, 1, 1, 1]
    model = sx.SVM(kernel="linear", C=np.inf, standardize=False, tol=1e-9).fit(X, y)
    assert_allclose(model.coef_, [[1, 0]], atol=1e-8)
    assert_allclose([*model.intercept_, model.margin_, model.objective_], [-1, 1, -0.5], atol=1e-8)
    assert_array_equal(model.slack_, 0)
    assert "hard margin" in model.summary()


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_hard_margin_is_optimal_and_is_a_budget_of_nothing(kernel):
    X, _ = curved(200)
    y = (X[:, 0] + X[:, 1] > 0).astype(int)
    settings = {"kernel": kernel, "standardize": False}
    model = sx.SVM(C=np.inf, **settings).fit(X, y)
    assert_optimal(model, X, y)
    assert_array_equal(sx.SVM(budget=0, **settings).fit(X, y).dual_coef_, model.dual_coef_)
    assert sx.SVM(C=1e12, **settings).fit(X, y).margin_ == pytest.approx(model.margin_, rel=2e-3)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_overlapping_classes_have_no_hard_margin(kernel):
    with pytest.raises(ValueError, match="classes 0, 1 are not separable"):
        sx.SVM(kernel=kernel, C=np.inf).fit(*curved(150, 1))


@pytest.mark.parametrize("kernel", KERNELS)
def test_no_kernel_separates_equal_rows(kernel):
    with pytest.raises(ValueError, match="classes 'b', 'c' are not separable"):
        sx.SVM(kernel=kernel, C=np.inf).fit([[0], [5], [5]], ["a", "b", "c"])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("budget", [20, 150])
def test_a_budget_is_spent_and_names_its_cost(budget, n_classes):
    X, y = numbers(120, n_classes)
    weight = np.random.default_rng(0).integers(4, size=len(y))
    model = sx.SVM(budget=budget, kernel="laplace").fit(X, y, weight)
    assert budget * (1 - model.tol) <= np.sum(weight @ model.slack_) <= budget
    twin = sx.SVM(C=model.C_, kernel="laplace").fit(X, y, weight)
    assert_array_equal(twin.dual_coef_, model.dual_coef_)


def test_a_budget_gives_the_widest_margin_that_it_allows():
    X, y = curved(30, 2, noise=0.1)
    terms, budget = np.c_[X, np.ones(30)] * (2 * y - 1)[:, np.newaxis], 20
    primal = minimize(
        lambda v: v[:2] @ v[:2] / 2,
        np.zeros(33),
        bounds=[(None, None)] * 3 + [(0, None)] * 30,
        constraints={
            "type": "ineq",
            "fun": lambda v: np.r_[terms @ v[:3] + v[3:] - 1, budget - v[3:].sum()],
        },
        tol=1e-12,
    )
    model = sx.SVM(budget=budget, kernel="linear", standardize=False, tol=1e-6).fit(X, y)
    assert_allclose(model.coef_[0], primal.x[:2], atol=1e-4)  # SLSQP's accuracy


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budget": 1, "kernel": "linear"}, "least total slack"),
        ({"budget": 60}, "ignores X needs only 60"),
        ({"budget": 5, "C": 2}, "Set only one"),
    ],
)
def test_a_budget_that_cannot_be_met_says_why(settings, message):
    with pytest.raises(ValueError, match=message):
        sx.SVM(**settings).fit(*curved(60, 2))


def test_linear_coefficients_are_in_the_original_units():
    X, y = numbers(n_classes=3)
    X = X * [1, 100, 0.01, 5] + 50
    model = sx.SVM(kernel="linear").fit(X, y)
    assert_allclose(
        X @ model.coef_.T + model.intercept_, model._apply(model._pair_scores, X), atol=1e-9
    )
    assert not hasattr(sx.SVM().fit(X, y), "coef_")


def test_rows_keep_their_positions_when_some_have_no_weight():
    X, y = curved(100)
    weight = np.arange(100) % 3
    assert_optimal(sx.SVM(standardize=False).fit(X, y, weight), X, y, weight)


def test_balanced_class_weights_are_row_weights():
    X, y = curved(200)
    y[:120] = 0
    weight = 100 / np.bincount(y)[y]
    model = sx.SVM(class_weight="balanced", standardize=False).fit(X, y)
    assert_optimal(model, X, y, weight)


def test_a_tiny_budget_is_found_in_few_fits(monkeypatch):
    calls = []
    monkeypatch.setattr(search, "solve", lambda *given: calls.append(1) or solve(*given))
    model = sx.SVM(budget=1e-100, kernel="laplace").fit(*numbers(60))
    assert not model.slack_.any()
    assert len(calls) < 40
