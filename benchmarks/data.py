"""The benchmarks' data, with integer labels from 0. Simulated tables have fixed seeds."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special

import separatrix as sx

SOME_LEVELS = (2, 7, 16, 25, 50, 200)
MANY_LEVELS = (*SOME_LEVELS, 1000)


class Split(NamedTuple):
    X: Any  # an array, a pandas frame or a CSR matrix
    y: NDArray[np.intp]
    X_test: Any
    y_test: NDArray[np.intp]

    def thinned(self, step: int) -> "Split":
        return Split(*(part[::step].copy() for part in self))


def spam(standardized: bool = False) -> Split:
    table, labels = sx.datasets.load_spam()
    X, y = np.asarray(table), (labels == "spam").astype(np.intp)
    if standardized:
        X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    held_out = np.random.default_rng(1).random(len(y)) < 0.25
    return Split(X[~held_out], y[~held_out], X[held_out], y[held_out])


def default() -> Split:
    """Scored on its training rows."""
    table, labels = sx.datasets.load_default()
    X = np.column_stack([table["student"] == "Yes", table["balance"], table["income"]])
    y = (labels == "Yes").astype(np.intp)
    return Split(X, y, X, y)


def digits() -> Split:
    X, y, X_test, y_test = sx.datasets.fetch_zip(os.environ.get("SEPARATRIX_TEST_DATA"))
    return Split(np.asarray(X), y, np.asarray(X_test), y_test)


def with_arms(n_rows: int) -> Split:
    """`simulated`, with its first column cut into five arms that are numbered from 0."""
    split = simulated(n_rows)
    arms = [np.digitize(X[:, 0], [-1, -0.3, 0.3, 1]) for X in (split.X, split.X_test)]
    kept = [1, 2, 3, 4, 5, 17]
    X, X_test = (
        np.column_stack([arm, X[:, kept]])
        for arm, X in zip(arms, (split.X, split.X_test), strict=True)
    )
    return split._replace(X=X, X_test=X_test)


def simulated(
    n_rows: int, n_columns: int = 40, n_test: int = 20_000, dtype: type = np.float64, seed: int = 1
) -> Split:
    """Columns in correlated groups of four; the log-odds have slopes, bends and an interaction."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows + n_test, n_columns), dtype)
    for j in range(n_columns):
        if j % 4:
            X[:, j] *= 0.8
            X[:, j] += 0.6 * X[:, j - j % 4]
    bent, first, second, wavy = X.take([17, 22, 29, 35], axis=1, mode="wrap").T
    log_odds = X[:, :12] @ np.resize([1.0, -0.7, 0.4], 12)
    log_odds += 2 * np.abs(bent) - 1.6 + first * second + 1.5 * np.cos(2 * wavy)
    y = (rng.random(len(X)) < special.expit(log_odds)).astype(np.intp)
    return _cut(X, y, n_rows)


def blobs(n_rows: int, n_classes: int, n_test: int = 10_000) -> Split:
    """A Gaussian cloud for each class in 30 columns, close enough to overlap."""
    rng = np.random.default_rng(1)
    centres = rng.uniform(-1, 1, (n_classes, 30))
    y = rng.permutation(n_rows + n_test) % n_classes
    X = rng.normal(centres[y])
    return _cut(X, y, n_rows)


def frame(
    n_rows: int,
    levels: Sequence[int] = SOME_LEVELS,
    n_numbers: int = 12,
    raw: bool = False,
    n_test: int = 20_000,
) -> Split:
    """`simulated` numbers, and a category for each count in `levels`, with uneven shares.

    A `raw` frame has text in place of pandas categories, and a twentieth of its numbers missing.
    """
    rng = np.random.default_rng(2)
    numbers, y, _, _ = simulated(n_rows + n_test, n_numbers, n_test=0)
    if raw:
        numbers[rng.random(numbers.shape) < 0.05] = np.nan
    X = pd.DataFrame(numbers, columns=[f"x{j}" for j in range(n_numbers)])
    for j, n_levels in enumerate(levels):
        # Each class has its own shares of the levels, which adds a term per level to the log-odds.
        shares = rng.lognormal(0, 0.3, (2, n_levels)) / np.sqrt(np.arange(1, n_levels + 1))
        by_class = [rng.choice(n_levels, len(y), p=each / each.sum()) for each in shares]
        names = [f"c{j}-{code}" for code in range(n_levels)]
        column = pd.Categorical.from_codes(np.choose(y, by_class), names)
        X[f"c{j}"] = column.astype(str) if raw else column
    return _cut(X, y, n_rows)


def documents(
    n_rows: int, n_classes: int, n_words: int = 50_000, counts: bool = False, n_test: int = 5_000
) -> Split:
    """Tf-idf, or `counts`, of texts that average 150 words, drawn by Zipf's law.

    One word in eight comes from a ranking of the vocabulary that belongs to the text's class.
    """
    rng = np.random.default_rng(1)
    y = rng.integers(n_classes, size=n_rows + n_test)
    lengths = 1 + rng.negative_binomial(4, 4 / 153, len(y))
    n_drawn, flat_head = lengths.sum(), 20  # the very commonest words are left out, as is usual
    ranks = flat_head * (1 + n_words / flat_head) ** rng.random(n_drawn) - flat_head
    shifts = np.repeat(rng.integers(n_words, size=n_classes)[y], lengths)
    words = (ranks.astype(int) + shifts * (rng.random(n_drawn) < 1 / 8)) % n_words
    starts = np.append(0, lengths.cumsum())
    X = sparse.csr_matrix((np.ones(n_drawn), words, starts), shape=(len(y), n_words))
    X.sum_duplicates()
    if not counts:
        # Imported here, to keep it out of the memory that is measured on a Dask cluster.
        from sklearn.feature_extraction.text import TfidfTransformer

        X = TfidfTransformer().fit_transform(X)
    return _cut(X, y, n_rows)


def _cut(X: Any, y: NDArray[np.intp], n_rows: int) -> Split:
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])
