"""Imputed values, moments and the design matrix."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from separatrix._base.data.schema import UNSEEN
from separatrix._base.data.training import read_training_data
from separatrix._base.numerics.design import Design
from separatrix._base.numerics.missing import impute
from separatrix._base.numerics.moments import column_moments, degrees_of_freedom, weighted_median
from separatrix._core.runtime import Run


def read(X, n_rows, **options):
    return read_training_data(X, np.arange(n_rows) % 2, None, Run(1), **options)


@pytest.mark.parametrize("seed", range(10))
def test_weighted_statistics_are_those_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    X, counts = rng.normal(size=(9, 3)), rng.integers(1, 4, size=9)
    weight, repeated = counts.astype(float), np.repeat(X, counts, axis=0)
    mean, spread = column_moments(X, weight, degrees_of_freedom(weight))
    assert_allclose(mean, repeated.mean(axis=0), atol=1e-15)
    assert_allclose(spread, repeated.std(axis=0, ddof=1), rtol=1e-14)
    assert weighted_median(X[:, 0], weight) == pytest.approx(np.median(repeated[:, 0]), rel=1e-15)


def test_moments_survive_any_units():
    x = np.array([1.0, 2, 6])
    X = np.column_stack([x * 1e-300, x * 1e300, x + 1e15, np.full(3, 0.1)])
    _, spread = column_moments(X, np.ones(3), 2)
    assert_allclose(spread, np.sqrt(7) * np.array([1e-300, 1e300, 1, 0]), rtol=1e-14)


def test_weights_that_sum_to_one_give_the_ordinary_variance():
    x, weight = np.array([[1.0], [2], [6], [7]]), np.full(4, 0.25)
    assert_allclose(column_moments(x, weight, degrees_of_freedom(weight))[1], x.std(ddof=1))


def test_numbers_get_the_median_and_categories_a_level():
    X = {"n": [1, None, 9, 2], "gappy": ["a", None, "b", "a"], "whole": ["u", "v", "u", "v"]}
    data, fill, _ = impute(read(X, 4))
    assert_array_equal(fill, [2, 2, UNSEEN])
    assert_array_equal(data.X[1], [2, 2, 1])
    assert data.schema.level_names(1) == ["a", "b", "(missing)"]


def test_sparse_and_dense_columns_get_one_median():
    X = np.array([[0, 3, np.nan], [0, np.nan, 0], [5, 4, 2], [0, 8, np.nan], [np.nan, 0, 0]])
    sparse, fill, _ = impute(read(scipy.sparse.csr_array(X), 5, keep_sparse=True))
    assert_array_equal(fill, np.nanmedian(X, axis=0))
    assert_array_equal(sparse.X.toarray(), impute(read(X, 5))[0].X)


def test_an_unseen_level_gets_the_average_row():
    data = read({"site": ["a", "b", "c", "c"], "age": [1, 2, 3, 4]}, 4)
    design = Design.learn(data, baseline=True)
    assert design.terms == ["site[b]", "site[c]", "age"]
    assert_array_equal(design.matrix(data.X), [[0, 0, 1], [1, 0, 2], [0, 1, 3], [0, 1, 4]])
    assert_array_equal(design.matrix(np.array([[UNSEEN, 7]])), [[0.25, 0.5, 7]])
    assert Design.learn(data, baseline=False).terms == ["site[a]", "site[b]", "site[c]", "age"]
