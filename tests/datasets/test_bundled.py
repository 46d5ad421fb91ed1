import numpy as np


def test_spam(spam):
    X, y = spam
    assert np.asarray(X).shape == (4601, 57)
    assert np.asarray(X).dtype == np.float64
    assert (y == "spam").sum() == 1813


def test_default(default):
    X, y = default
    assert X.columns == ["student", "balance", "income"]
    assert ((y == "Yes").sum(), (X["student"] == "Yes").sum(), len(y)) == (333, 2944, 10_000)
