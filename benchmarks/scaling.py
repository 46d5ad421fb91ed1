"""Memory, growth with rows and threads, and the cost of small calls. Memory is read on Linux."""

import compileall
import multiprocessing
import pickle
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from sklearn import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import separatrix as sx
from benchmarks import data
from benchmarks.workloads import THREADS

Rows = list[list[str]]  # the first is the header
MEGABYTE = 1e6

# Each with the number of rows at which it is measured.
LARGE_FITS = {
    "Logistic": (sx.LogisticRegression(), 1_000_000),
    "LDA": (sx.LDA(), 1_000_000),
    "Tree with cp table": (sx.ClassificationTree(cp=1e-4, max_surrogates=0), 1_000_000),
    "Boosting, 50 rounds": (sx.GradientBoosting(n_estimators=50, max_leaf_nodes=31), 1_000_000),
    "Forest of 20": (sx.RandomForest(n_estimators=20), 200_000),
    "SVM, 200 MB cache": (sx.SVM(gamma=0.02, cache_size=200), 30_000),
}


def large_fits() -> Rows:
    rows = [["Model", "Rows", "X, MB", "Peak above X, MB", "Seconds", "Growth", "Threads"]]
    for name, (_, n_rows) in LARGE_FITS.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            rows.append([name, f"{n_rows:,}", *fresh.submit(_measure_large_fit, name).result()])
        print(*rows[-1], sep=" | ")
    return rows


def small_calls() -> Rows:
    X, y, X_test, _ = data.spam(standardized=True)
    forests = sx.RandomForest(n_estimators=500), RandomForestClassifier(500)
    pairs = {
        "tree": (sx.ClassificationTree(), DecisionTreeClassifier(min_samples_leaf=7)),
        "logistic regression": (sx.LogisticRegression(alpha=1e-3), LogisticRegression()),
        "forest of 500": forests,
    }
    rows = [["Measure", "separatrix", "Compared with", "Theirs", "Theirs / ours"]]
    for name, pair in pairs.items():
        times = [1e6 * _seconds(partial(model.fit(X, y).predict, X_test[:1])) for model in pair]
        rows.append(_compared(f"Predicting one row, {name}, µs", "scikit-learn", *times))
    sizes = [len(pickle.dumps(forest)) / MEGABYTE for forest in forests]
    rows.append(_compared("Pickled forest of 500, MB", "scikit-learn", *sizes))
    # pip compiles what it installs, but an editable install saves no bytecode.
    compileall.compile_dir(Path(sx.__file__).parent, quiet=1)
    both = [partial(_import_seconds, names) for names in ("separatrix", "numpy, scipy.linalg")]
    imports = [1e3 * seconds for seconds in _in_turns(both, 15)]
    rows.append(_compared("Import, ms", "NumPy and `scipy.linalg`", *imports))
    for row in rows:
        print(*row, sep=" | ")
    return rows


def _measure_large_fit(name: str) -> list[str]:
    model, n_rows = LARGE_FITS[name]
    X, y, _, _ = data.simulated(n_rows, n_columns=50, n_test=0)

    def fit(n_used: int, n_jobs: int) -> Callable[[], Any]:
        return partial(clone(model).set_params(n_jobs=n_jobs).fit, X[:n_used], y[:n_used])

    fit(1000, THREADS)()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak_bytes()
    fit(n_rows, THREADS)()
    peak = _peak_bytes() - before
    fits = fit(n_rows, THREADS), fit(n_rows // 10, THREADS), fit(n_rows, 1)
    whole, tenth, alone = _in_turns([partial(_seconds, work) for work in fits], 3)
    sizes = [f"{size / MEGABYTE:,.0f}" for size in (X.nbytes, peak)]
    return [*sizes, f"{whole:.2f}", f"{whole / tenth:.1f}", f"{alone / whole:.2f}"]


def _peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def _in_turns(measures: list[Callable[[], float]], n_turns: int) -> list[float]:
    """The median of each. Taking turns spreads a machine's slow spells over all of them."""
    turns = [[measure() for measure in measures] for _ in range(n_turns)]
    return [statistics.median(found) for found in zip(*turns, strict=True)]


def _seconds(work: Callable[[], Any]) -> float:
    """The median over about a second's calls."""
    runs: list[float] = []
    while sum(runs) < 1 and len(runs) < 5000:
        runs.append(timeit.timeit(work, number=1))
    return statistics.median(runs)


def _import_seconds(names: str) -> float:
    # An editable install looks for changed sources when it is first asked for the package.
    program = (
        "import importlib.util, time; importlib.util.find_spec('separatrix');"
        f"before = time.perf_counter(); import {names}; print(time.perf_counter() - before)"
    )
    return float(subprocess.check_output([sys.executable, "-c", program]))


def _compared(measure: str, other: str, ours: float, theirs: float) -> list[str]:
    return [measure, f"{ours:,.1f}", other, f"{theirs:,.1f}", f"{theirs / ours:.1f}"]
