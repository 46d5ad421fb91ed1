import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

import separatrix as sx


@pytest.mark.parametrize("shape", ["linear", "quadratic", "spiral"])
@pytest.mark.parametrize("priors", [[0.8, 0.2], [0.2, 0.3, 0.5]])
def test_the_probabilities_are_those_of_the_labels(shape, priors):
    X, y, proba = sx.datasets.simulate(40_000, shape=shape, n_classes=len(priors), priors=priors)
    assert_allclose(np.bincount(y) / len(y), priors, atol=0.01)  # 4 standard errors
    # If they are right, the residuals are uncorrelated with any function of the row.
    residual = np.eye(len(priors))[y] - proba
    a, b = np.asarray(X).T
    for f in (np.ones_like(a), a, b, a * a, a * b, np.sin(2 * b), *proba.T):
        terms = residual * f[:, None]
        assert np.abs(terms.sum(axis=0) / np.linalg.norm(terms, axis=0)).max() < 4


def test_the_linear_population_has_the_textbook_bayes_error():
    _, _, proba = sx.datasets.simulate(100_000, shape="linear")
    assert sx.bayes_error(proba) == pytest.approx(ndtr(-1), abs=0.002)  # 4 standard errors


def test_the_seed_draws_the_rows_and_noise_only_adds_columns():
    X, y, _ = sx.datasets.simulate(50, random_state=3)
    noisy, same_y, _ = sx.datasets.simulate(50, n_noise=2, random_state=3)
    assert noisy.columns == ["x0", "x1", "x2", "x3"]
    assert_array_equal(np.asarray(noisy)[:, :2], X)
    assert_array_equal(same_y, y)
    assert not np.array_equal(sx.datasets.simulate(50)[1], y)


@pytest.mark.parametrize("name", ["n_rows", "shape", "n_classes", "n_noise", "priors"])
def test_a_bad_setting_is_named(name):
    with pytest.raises(ValueError, match=name):
        sx.datasets.simulate(**{name: -1})
