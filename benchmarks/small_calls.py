"""The cost of small things: predicting one row, a pickle, the import."""

import compileall
import pickle
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import separatrix as sx
from benchmarks import data
from benchmarks.machine import MEGABYTE
from benchmarks.run import Result
from benchmarks.scaling import median_seconds

N_IMPORTS = 7


def measure(divisor: int) -> Result:
    X, y, X_test, _ = data.spam(standardized=True).thinned(divisor)
    forests = sx.RandomForest(n_estimators=500), RandomForestClassifier(500)
    pairs = {
        "tree": (sx.ClassificationTree(), DecisionTreeClassifier(min_samples_leaf=7)),
        "logistic regression": (sx.LogisticRegression(alpha=1e-3), LogisticRegression()),
        "forest of 500": forests,
    }
    rows = [["Measure", "separatrix", "Compared with", "Theirs", "Theirs / ours"]]
    for name, pair in pairs.items():
        times = [1e6 * median_seconds(partial(m.fit(X, y).predict, X_test[:1])) for m in pair]
        rows.append(_compared(f"Predicting one row, {name}, µs", "scikit-learn", *times))
    sizes = [len(pickle.dumps(forest)) / MEGABYTE for forest in forests]
    rows.append(_compared("Pickled forest of 500, MB", "scikit-learn", *sizes))
    # pip compiles what it installs, but an editable install saves no bytecode.
    compileall.compile_dir(Path(sx.__file__).parent, quiet=1)
    # Taking turns spreads a machine's slow spells over both.
    both = "separatrix", "numpy, scipy.linalg"
    turns = [list(map(_import_seconds, both)) for _ in range(max(1, N_IMPORTS // divisor))]
    imports = [1e3 * statistics.median(found) for found in zip(*turns, strict=True)]
    rows.append(_compared("Import, ms", "NumPy and `scipy.linalg`", *imports))
    for row in rows:
        print(" ", " | ".join(row))
    return {"rows": rows}


def _import_seconds(names: str) -> float:
    # An editable install looks for changed sources when it is first asked for the package.
    program = (
        "import importlib.util, time; importlib.util.find_spec('separatrix');"
        f"before = time.perf_counter(); import {names}; print(time.perf_counter() - before)"
    )
    return float(subprocess.check_output([sys.executable, "-c", program]))


def _compared(measure: str, other: str, ours: float, theirs: float) -> list[str]:
    return [measure, f"{ours:,.1f}", other, f"{theirs:,.1f}", f"{theirs / ours:.1f}"]
