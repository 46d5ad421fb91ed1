import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import separatrix as sx


def test_the_bayes_rule_has_the_least_expected_loss():
    rng = np.random.default_rng(0)
    proba, loss = rng.dirichlet(np.ones(4), size=100), rng.random((4, 4))
    risks = [[sum(p[k] * loss[k, j] for k in range(4)) for j in range(4)] for p in proba]
    assert_array_equal(sx.bayes_rule(proba, loss), np.argmin(risks, axis=1))
    assert_allclose(sx.bayes_error(proba, loss), np.min(risks, axis=1).mean())
    assert_array_equal(sx.bayes_rule(proba), proba.argmax(axis=1))
    assert_allclose(sx.bayes_error(proba), np.mean(1 - proba.max(axis=1)))


def test_one_column_is_the_second_class_and_ties_go_to_the_first():
    assert sx.bayes_rule([0.1, 0.5, 0.6]).tolist() == [0, 0, 1]
    assert sx.bayes_rule([0.1, 0.25, 0.3], loss=[[0, 1], [3, 0]]).tolist() == [0, 0, 1]
    assert sx.bayes_rule([[0.1, 0.3, 0.3, 0.3]]).tolist() == [1]
    with pytest.raises(ValueError, match=r"loss has shape \(3, 3\)"):
        sx.bayes_rule([0.1], np.ones((3, 3)))


def test_the_margin_losses_follow_their_formulas_and_bound_the_error():
    at_half = np.asarray(sx.margin_losses(0.5))[0]
    assert_allclose(at_half, [0.5, 0, 0.5, math.exp(-0.5), math.log2(1 + math.exp(-0.5)), 0.25])
    table = sx.margin_losses([-1e4, *np.linspace(-3, 3, 13), 1e4])
    for name in ("hinge", "exponential", "logistic", "squared"):
        assert np.all(table[name] >= table["zero_one"])
    assert table["logistic"][0] == pytest.approx(1e4 / math.log(2))
