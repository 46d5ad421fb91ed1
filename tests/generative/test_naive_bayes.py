import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import norm
from support.models import mixed

import separatrix as sx


def log_kernel_sum(x, sample):
    spread = min(sample.std(ddof=1), np.ptp(np.quantile(sample, [0.25, 0.75])) / 1.34)
    bandwidth = 0.9 * (spread or sample.std(ddof=1)) * len(sample) ** -0.2
    return logsumexp(norm.logpdf(x[:, None], sample, bandwidth), axis=1) - np.log(len(sample))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy", "standard_exponential"])
def test_the_kernel_table_is_close_to_the_sum_over_rows(draw, seed):
    y = np.arange(400) % 2
    x = getattr(np.random.default_rng(seed), draw)(400) * (1 + y) + y
    expected = log_kernel_sum(x, x[y == 1]) - log_kernel_sum(x, x[y == 0])
    found = sx.NaiveBayes(density="kernel").fit(x[:, None], y).decision_function(x[:, None])
    # A grid of an eighth of a bandwidth widens the kernel by 0.3%, which shows most in its tails.
    assert_allclose(found, expected, atol=0.01, rtol=0.02)


def test_a_kernel_finds_what_a_gaussian_cannot():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    x = np.where(y, rng.choice([-1, 1], 2000) + rng.normal(0, 0.1, 2000), rng.normal(size=2000))
    X = {"noise": rng.normal(size=2000), "x": x}
    assert sx.NaiveBayes().fit(X, y).score(X, y) < 0.6
    by_name, by_position = (sx.NaiveBayes(density={k: "kernel"}).fit(X, y) for k in ("x", 1))
    assert by_name.score(X, y) > 0.8
    assert_array_equal(by_name.predict_proba(X), by_position.predict_proba(X))
    assert by_name._number_table()["density"].tolist() == ["gaussian"] * 2 + ["kernel"] * 2


def test_the_kernel_model_does_not_keep_the_rows():
    x = np.random.default_rng(0).normal(size=(200_000, 1))
    model = sx.NaiveBayes(density="kernel").fit(x, np.arange(len(x)) % 2)
    assert len(pickle.dumps(model)) < 50_000


@pytest.mark.parametrize("density", ["gaussian", "kernel"])
def test_an_outlier_goes_to_the_wider_class(density):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 1)) * (1 + 4 * y[:, None])
    assert_array_equal(sx.NaiveBayes(density=density).fit(X, y).predict([[1e4], [-1e9]]), 1)


def test_thousands_of_columns_do_not_underflow():
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 5000)) + 0.3 * y[:, None]
    assert_allclose(sx.NaiveBayes().fit(X, y).predict_proba(X)[:, 1], y, atol=1e-9)


def test_levels_are_counted_and_an_unseen_one_gets_their_average_effect():
    model = sx.NaiveBayes(smoothing=0.5, priors=[0.5, 0.5])
    model.fit({"site": list("aaabab")}, [0, 0, 0, 0, 1, 1])
    log_odds = np.log([(1.5 / 3) / (3.5 / 5), (1.5 / 3) / (1.5 / 5)])
    with pytest.warns(sx.UnseenLevelWarning):
        found = model.decision_function({"site": list("abc")})
    assert_allclose(found, [*log_odds, log_odds @ [4 / 6, 2 / 6]])


@pytest.mark.parametrize(
    ("density", "message"),
    [({"dosage": "kernel"}, "'dosage'"), ({"site": "kernel"}, "counts"), ({"age": "t"}, "'age'")],
)
def test_a_bad_density_is_named(density, message):
    with pytest.raises(ValueError, match=message):
        sx.NaiveBayes(density=density).fit(*mixed())
