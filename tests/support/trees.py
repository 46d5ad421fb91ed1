"""Splits found by trying all of them, in exact arithmetic, and small tables full of ties."""

from fractions import Fraction
from itertools import combinations
from math import log

import numpy as np

import separatrix as sx


def full_tree(**settings):
    unlimited = {"cp": 0, "cv": None, "min_samples_split": 2, "min_samples_leaf": 1}
    return sx.ClassificationTree(**unlimited | settings)


def impurity(y, weight, criterion):
    """The total weight times its impurity; exact for Gini with whole weights."""
    totals = [total for total in np.bincount(y, weight).tolist() if total]
    if criterion == "entropy":
        return -sum(total * log(total / sum(totals)) for total in totals)
    totals = list(map(Fraction, totals))
    return sum(totals) - sum(total**2 for total in totals) / sum(totals)


def gain(left, y, weight, criterion):
    parts = (impurity(y[side], weight[side], criterion) for side in (left, ~left))
    return impurity(y, weight, criterion) - sum(parts)


def every_split(column):
    """Yield the rows that go left, from the lowest cut up or for every subset of levels."""
    values = sorted(set(column.tolist()))
    if column.dtype.kind == "f":
        yield from (column < value for value in values[1:])
        return
    for size in range(1, len(values)):
        yield from (np.isin(column, subset) for subset in combinations(values[1:], size))


def best_split(columns, y, weight, criterion, min_leaf):
    """Return the gain, column and left rows of the first best split, or a gain of zero."""
    best = 0, None, None
    for name, column in columns.items():
        for left in every_split(column):
            if min_leaf <= left.sum() <= len(y) - min_leaf:
                found = gain(left, y, weight, criterion)
                best = (found, name, left) if found > best[0] + 1e-11 else best
    return best


def tied_table(seed, n_rows=70, categories=True):
    """Return columns by name, classes and weights; the seed also picks the kind of each."""
    rng = np.random.default_rng(seed)
    columns = {
        "few": rng.integers(4, size=n_rows).astype(float),
        "many": rng.normal(size=n_rows).round(1),
        "sparse": rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.3),
    }
    if categories:
        columns["site"] = rng.choice(list("abcde"), n_rows)
    n_classes = 2 + seed % 3
    signal = (columns["few"] + (columns["many"] > 0)).astype(int)
    y = np.where(rng.random(n_rows) < 0.5, signal, rng.integers(12, size=n_rows)) % n_classes
    weights = np.ones(n_rows), rng.integers(1, 5, n_rows) * 1.0, rng.uniform(0.1, 3, n_rows)
    return columns, y, weights[seed // 3 % 3]
