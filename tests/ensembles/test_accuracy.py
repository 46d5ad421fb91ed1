"""On real data the ensembles err no more than their peers."""

import numpy as np
import pandas as pd
import pytest
from support.files import optional_data, reference

import separatrix as sx


def test_a_forest_on_spam_has_the_errors_of_r(spam):
    X, y = spam
    errors = []
    for seed in range(5):
        train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [3450])
        forest = sx.RandomForest(max_features=10).fit(X[train], y[train])
        errors.append((1 - forest.score(X[test], y[test]), forest.oob_error_))
    test_error, oob_error = np.mean(errors, axis=0)
    assert test_error == pytest.approx(0.049, abs=0.01)
    assert oob_error == pytest.approx(0.048, abs=0.005)


def test_a_forest_reads_digits():
    X, y, X_test, y_test = sx.datasets.fetch_zip(optional_data("zip.train.gz").parent)
    assert 1 - sx.RandomForest().fit(X, y).score(X_test, y_test) <= 0.065


@pytest.mark.parametrize(
    ("model", "peer_error"),
    [
        (sx.RandomForest(), reference("forest")["credit_error"]),
        # LightGBM 4.7 on the same folds: LGBMClassifier(n_estimators=200, num_leaves=8).
        (sx.GradientBoosting(), 0.19735),
    ],
    ids=["ranger", "LightGBM"],
)
def test_credit_needs_no_preparing(model, peer_error):
    X = pd.read_csv(optional_data("credit.csv.gz"))
    y = X.pop("Status")
    assert sx.cross_validate(model, X, y, cv=np.arange(len(y)) % 5).error <= peer_error + 0.01
