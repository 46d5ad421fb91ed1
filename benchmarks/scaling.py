"""The memory of large fits, and how their time grows with rows, levels, words and threads."""

import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import clone

import separatrix as sx
from benchmarks import data, machine, page
from benchmarks.machine import MEGABYTE
from benchmarks.methods import THREADS
from benchmarks.page import rounded
from benchmarks.run import Result, Results

ENOUGH_SECONDS = 0.5


class Bound(NamedTuple):
    """The most that a fit should need above its input."""

    inputs: float
    coefficients: float = 0  # of 8 bytes, one for each column and class


class Wider(NamedTuple):
    what: str
    settings: dict[str, Any]  # of the loader


@dataclass(frozen=True)
class LargeFit:
    title: str
    model: Any
    load: Callable[..., data.Split]  # given the number of rows
    n_rows: int
    bound: Bound | None = None
    wider: Wider | None = None
    on_one_thread: bool = True  # whether that is worth its time


numbers = partial(data.simulated, n_columns=50)
float32 = partial(numbers, dtype=np.float32)
topics = partial(data.documents, n_classes=20)
TEXT = Bound(inputs=3, coefficients=10)
WORDS = Wider("words", {"n_words": 500_000})

LARGE_FITS = {
    "memory-logistic": LargeFit(
        "Logistic, float32", sx.LogisticRegression(), float32, 1_000_000, Bound(0.25)
    ),
    "memory-lda": LargeFit("LDA, float32", sx.LDA(), float32, 1_000_000, Bound(0.25)),
    "memory-levels": LargeFit(
        "Logistic, 1,300 levels",
        sx.LogisticRegression(),
        partial(data.frame, levels=data.MANY_LEVELS),
        500_000,
        Bound(1),
        Wider("levels", {"levels": [10 * count for count in data.MANY_LEVELS]}),
    ),
    "memory-text-logistic": LargeFit(
        "Ridge logistic, texts in 20 classes",
        sx.LogisticRegression(alpha=1e-5, standardize=False),
        topics,
        20_000,
        TEXT,
        WORDS,
    ),
    "memory-text-svm": LargeFit(
        "Linear SVM, texts in 20 classes",
        sx.LinearSVM(standardize=False),
        topics,
        20_000,
        TEXT,
        WORDS,
    ),
    "memory-text-bayes": LargeFit(
        "Multinomial naive Bayes, texts in 20 classes",
        sx.NaiveBayes(density="multinomial"),
        partial(topics, counts=True),
        100_000,
        TEXT,
        WORDS,
    ),
    "memory-text-boosting": LargeFit(
        "Boosting, 20 x 31 leaves, texts",
        sx.GradientBoosting(n_estimators=20, max_leaf_nodes=31),
        partial(data.documents, n_classes=2),
        20_000,
        TEXT,
        WORDS,
    ),
    "memory-boosting": LargeFit(
        "Boosting, 20 x 31 leaves",
        sx.GradientBoosting(n_estimators=20, max_leaf_nodes=31),
        numbers,
        1_000_000,
    ),
    "memory-auto": LargeFit(
        "`AutoBoosting`, 44 numbers and 6 categories",
        sx.AutoBoosting(),
        partial(data.frame, n_numbers=44),
        500_000,
        Bound(2),
        on_one_thread=False,
    ),
    "memory-tree": LargeFit(
        "Tree with cp table", sx.ClassificationTree(cp=1e-4, max_surrogates=0), numbers, 300_000
    ),
    "memory-forest": LargeFit("Forest of 20", sx.RandomForest(n_estimators=20), numbers, 200_000),
    "memory-svm": LargeFit(
        "SVM, 200 MB cache", sx.SVM(gamma=0.02, cache_size=200), numbers, 30_000
    ),
}


def measure(key: str, divisor: int) -> Result:
    result = machine.in_fresh_process(_measure_fit, key, divisor)
    print(" ", " | ".join(_memory_row(key, result)[1:] + _growth_row(key, result)[1:]))
    return result


def write(results: Results, manual: Path) -> None:
    memory = [["Fit", "Rows", "Input, MB", "Peak above it, MB", "Our bound, MB"]]
    growth = [["Fit", "Seconds", "Ten times the rows", "Ten times the width", "One thread"]]
    for name, rows, row in (("memory", memory, _memory_row), ("growth", growth, _growth_row)):
        rows += [row(key, results[key]) for key in LARGE_FITS]
        page.replace(manual, name, page.table(rows))


def median_seconds(work: Callable[[], Any], *earlier: float) -> float:
    runs = list(earlier)
    while sum(runs) < ENOUGH_SECONDS:
        runs.append(_seconds(work))
    return statistics.median(runs)


def _seconds(work: Callable[[], Any]) -> float:
    before = time.perf_counter()
    work()
    return time.perf_counter() - before


def _measure_fit(key: str, divisor: int) -> Result:
    case = LARGE_FITS[key]
    n_rows = case.n_rows // divisor
    warnings.simplefilter("ignore")

    def fit(X: Any, y: Any, n_jobs: int = THREADS) -> Callable[[], Any]:
        return partial(clone(case.model).set_params(n_jobs=n_jobs, progress=False).fit, X, y)

    X, y, _, _ = case.load(n_rows, n_test=0)
    # The small fit comes first, so that the imports are done before memory is read.
    tenth = median_seconds(fit(X[: n_rows // 10], y[: n_rows // 10]))
    machine.reset_peak()
    before = machine.peak_bytes()
    first = _seconds(fit(X, y))
    result = {"rows": n_rows, "input": _n_bytes(X), "peak": machine.peak_bytes() - before}
    result |= {"seconds": median_seconds(fit(X, y), first), "tenth": tenth}
    if case.bound:
        n_classes = len(np.unique(y))
        coefficients = 8 * X.shape[1] * (n_classes if n_classes > 2 else 1)
        result["bound"] = float(np.dot(case.bound, [result["input"], coefficients]))
    if case.on_one_thread:
        result["one_thread"] = median_seconds(fit(X, y, n_jobs=1))
    if case.wider:
        X, y, _, _ = case.load(n_rows, n_test=0, **case.wider.settings)
        result["wider"] = median_seconds(fit(X, y))
    return result


def _n_bytes(X: Any) -> int:
    if sparse.issparse(X):
        return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    return int(X.memory_usage(deep=True).sum()) if isinstance(X, pd.DataFrame) else X.nbytes


def _memory_row(key: str, result: Result) -> list[str]:
    sizes = [f"{result[name] / MEGABYTE:,.0f}" for name in ("input", "peak")]
    bound = ""
    if "bound" in result:
        verdict = "met" if result["peak"] < result["bound"] else "**exceeded**"
        bound = f"{result['bound'] / MEGABYTE:,.0f}, {verdict}"
    return [LARGE_FITS[key].title, f"{result['rows']:,}", *sizes, bound]


def _growth_row(key: str, result: Result) -> list[str]:
    case, seconds = LARGE_FITS[key], result["seconds"]
    wider = f"{result['wider'] / seconds:.1f} ({case.wider.what})" if case.wider else ""
    alone = f"{result['one_thread'] / seconds:.1f}" if case.on_one_thread else ""
    return [case.title, rounded(seconds), f"{seconds / result['tenth']:.1f}", wider, alone]
