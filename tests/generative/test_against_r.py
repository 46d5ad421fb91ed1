"""MASS's and e1071's numbers. Both sides are closed forms, so only rounding separates them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support.files import optional_data, reference

import separatrix as sx

R = reference("generative")
X, y = sx.Table(R["X"]), R["y"]
SHOWN = X[:12]


def assert_same(found, expected):
    assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("key", "priors"), [("lda", None), ("lda_with_priors", R["priors"])])
def test_lda(key, priors, instruction_set):
    model, expected = sx.LDA(priors=priors).fit(X, y), R[key]
    signs = np.sign(model.scalings_[0] / expected["scaling"][0])
    assert_same(model.means_, expected["means"])
    assert_same(model.scalings_ * signs, expected["scaling"])
    assert_same(model.explained_variance_ratio_, expected["trace"])
    assert_same(model.transform(SHOWN) * signs, expected["scores"])
    assert_same(model.predict_proba(SHOWN), expected["posterior"])
    reduced = sx.LDA(priors=priors, n_components=1).fit(X, y)
    assert_same(reduced.predict_proba(SHOWN), expected["posterior_in_one"])
    assert_same(reduced.explained_variance_ratio_, expected["trace"][:1])


def test_lda_with_more_columns_than_rows():
    wide = np.array(R["wide"]["X"])
    with pytest.warns(sx.AliasedColumnWarning, match="20 columns.*12 rows.*shrinkage"):
        model = sx.LDA().fit(wide[:12], R["wide"]["y"])
    assert_same(model.predict_proba(wide[12:]), R["wide"]["posterior"])


def test_lda_on_spam(spam):
    assert_same(sx.LDA().fit(*spam).predict_proba(spam[0][::200])[:, 1], R["spam_lda"])


@pytest.mark.parametrize(("key", "priors"), [("qda", None), ("qda_with_priors", R["priors"])])
def test_qda(key, priors, instruction_set):
    assert_same(sx.QDA(priors=priors).fit(X, y).predict_proba(SHOWN), R[key])


@pytest.mark.parametrize(("key", "smoothing"), [("bayes", 0), ("bayes_smoothed", 1)])
def test_naive_bayes(key, smoothing, instruction_set):
    assert_same(sx.NaiveBayes(smoothing=smoothing).fit(X, y).predict_proba(SHOWN), R[key])


def test_bandwidths():
    table = sx.NaiveBayes(density="kernel").fit(X, y)._number_table()
    assert_same(table["bandwidth"].reshape(3, 4).T, R["bandwidths"])


@pytest.mark.parametrize(
    ("key", "model"), [("lda", sx.LDA), ("qda", sx.QDA), ("bayes", sx.NaiveBayes)]
)
def test_errors_on_default(key, model, default):
    X, y = default
    assert np.sum(model().fit(X, y).predict(X) != y) == R["default_errors"][key]


@pytest.mark.parametrize(("model", "errors"), [(sx.LDA, 257), (sx.QDA, 244)])
def test_errors_on_vowels(model, errors):
    train, test = (pd.read_csv(optional_data(f"vowel_{part}.csv.gz")) for part in ("train", "test"))
    fitted = model().fit(train.drop(columns="y"), train["y"])
    assert np.sum(fitted.predict(test) != test["y"]) == errors


def test_errors_on_digits():
    train, test = (np.loadtxt(optional_data(f"zip.{part}.gz")) for part in ("train", "test"))
    assert np.sum(sx.LDA().fit(train[:, 1:], train[:, 0]).predict(test[:, 1:]) != test[:, 0]) == 230
