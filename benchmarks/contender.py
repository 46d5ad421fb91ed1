"""One contender in a process of its own: ``python -m benchmarks.contender KEY NAME FOLDER``.

It prints "start" before each run and "seconds S" after it, and "error E" once, after the first.
It repeats until it is stopped.
"""

import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import Split
from benchmarks.workloads import WORKLOADS, InPython

_WARM_UP_ROWS = 500


def write_split(split: Split, folder: Path) -> None:
    """As raw doubles, row by row, which R reads too."""
    for name, values in split._asdict().items():
        np.asarray(values, dtype=np.float64).tofile(folder / name)


def read_split(folder: Path) -> Split:
    X, y, X_test, y_test = (np.fromfile(folder / name) for name in Split._fields)
    return Split(X.reshape(len(y), -1), y.astype(int), X_test.reshape(len(y_test), -1), y_test)


def timed(work: Callable[[], Any]) -> Any:
    print("start", flush=True)
    before = time.perf_counter()
    result = work()
    print("seconds", time.perf_counter() - before, flush=True)
    return result


def main(key: str, name: str, folder: str) -> None:
    workload = WORKLOADS[key]
    contender = workload.contenders[name]
    assert isinstance(contender, InPython)
    X, y, X_test, y_test = read_split(Path(folder))
    warnings.simplefilter("ignore")
    sample = slice(None, None, max(1, len(y) // _WARM_UP_ROWS))
    model = contender.build().fit(X[sample], y[sample])
    if workload.times_prediction:
        model.fit(X, y)

    def work() -> Any:
        return model.predict(X_test) if workload.times_prediction else contender.build().fit(X, y)

    result = timed(work)
    answers = result if workload.times_prediction else result.predict(X_test)
    # Rounding turns glum's probabilities into labels.
    print("error", np.mean(np.round(answers) != y_test), flush=True)
    while True:
        timed(work)


if __name__ == "__main__":
    main(*sys.argv[1:])
