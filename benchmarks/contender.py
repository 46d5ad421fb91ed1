"""One contender in a process of its own: ``python -m benchmarks.contender FOLDER fit|predict``.

It prints "start" before each run and "seconds S" after it, and "error E" once, after the first.
It repeats until it is stopped. FOLDER holds the pickled contender and its data.
"""

import pickle
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

_WARM_UP_ROWS = 200


def timed(work: Callable[[], Any]) -> Any:
    print("start", flush=True)
    before = time.perf_counter()
    result = work()
    print("seconds", time.perf_counter() - before, flush=True)
    return result


def main(folder: str, part: str) -> None:
    build = pickle.loads(Path(folder, "contender").read_bytes())
    with Path(folder, "split").open("rb") as file:
        X, y, X_test, y_test = pickle.load(file)
    warnings.simplefilter("ignore")
    model = build()
    if part == "predict":
        model.fit(X, y).predict(X_test[:_WARM_UP_ROWS])
    else:
        # So few rows can leave a class out or a design singular. The imports are done by then.
        sample = slice(None, None, max(5, len(y) // _WARM_UP_ROWS))
        with suppress(Exception):
            model.fit(X[sample], y[sample])

    def work() -> Any:
        return model.predict(X_test) if part == "predict" else build().fit(X, y)

    result = timed(work)
    answers = result if part == "predict" else result.predict(X_test)
    # Rounding turns the probabilities of glum and YDF into labels.
    print("error", np.mean(np.round(answers) != y_test), flush=True)
    while True:
        timed(work)


if __name__ == "__main__":
    main(*sys.argv[1:])
